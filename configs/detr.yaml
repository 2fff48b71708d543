# yaml-language-server: $schema=../schemas/pipeline.schema.json
# DETR: multi-scale training, padded to each batch's largest picture. `image size` tells each sample's own.
variables:
  sides: {name: choice, values: [480, 512, 544, 576, 608, 640, 672, 704, 736, 768, 800]}
inputs:
  image: {kind: image}
  boxes: {kind: boxes, format: cxcywh, normalized: true, outside: clip}
  classes: {kind: label, of: boxes}
steps:
  - horizontal flip
  - sequence:
      p: 0.5
      steps:
        - resize: {shorter side: {name: choice, values: [400, 500, 600]}}
        - random crop: {height: [384, 600], width: [384, 600]}
  - resize: {shorter side: $sides, max size: 1333}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw, stack: pad}
data:
  source:
    image: images
    boxes: {path: annotations.json, format: coco, missing: empty}
  batch size: 2
  shuffle: true
