# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Large-scale jitter with simple copy-paste, for instance segmentation.
inputs:
  image: {kind: image}
  boxes: {kind: boxes, fit: mask, outside: clip}
  classes: {kind: label, of: boxes}
  masks: {kind: mask, of: boxes, fill: 0}
steps:
  - resize: {longer side: [102, 2048]}   # 0.1 to 2 times the canvas
  - pad: {size: 1024, position: top left}
  - random crop: {size: 1024}
  - horizontal flip
  - copy paste: {share: [0, 1]}
  - rescale: {to: [0, 1]}
outputs:   # a list for each, as Mask R-CNN takes them
  image: {layout: chw}
  boxes: {stack: false}
  classes: {stack: false}
  masks: {stack: false}
data:
  source:
    image: images
    boxes: {path: annotations.json, format: coco, missing: empty}
  batch size: 8
  shuffle: true
