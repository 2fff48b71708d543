# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Ten-crop evaluation: the corners and the centre, then those of the mirror image. `crops` is [B, 10, C, H, W].
steps:
  - resize: {shorter side: 256}
  - views:
      into: crops
      each:
        - [crop: {size: 224, anchor: top left}]
        - [crop: {size: 224, anchor: top right}]
        - [crop: {size: 224, anchor: bottom left}]
        - [crop: {size: 224, anchor: bottom right}]
        - [crop: {size: 224, anchor: center}]
        - [horizontal flip: {p: 1}, crop: {size: 224, anchor: top left}]
        - [horizontal flip: {p: 1}, crop: {size: 224, anchor: top right}]
        - [horizontal flip: {p: 1}, crop: {size: 224, anchor: bottom left}]
        - [horizontal flip: {p: 1}, crop: {size: 224, anchor: bottom right}]
        - [horizontal flip: {p: 1}, crop: {size: 224, anchor: center}]
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  crops: {layout: chw}
