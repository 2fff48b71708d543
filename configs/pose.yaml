# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Top-down pose, as HRNet trains on COCO: one person in each crop.
variables:
  margin: {name: normal, mean: 1.25, std: 0.44, min: 0.81, max: 1.69}   # 1.25 times 1 ± 0.35
inputs:
  image: {kind: image}
  boxes: {kind: boxes, outside: clip}
  keypoints:
    kind: keypoints
    of: boxes
    flip pairs: [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10], [11, 12], [13, 14], [15, 16]]
steps:
  - horizontal flip
  - one of:
      weights: [0.4, 0.6]
      steps:
        - box crop: {size: [256, 192], scale: $margin}
        - box crop: {size: [256, 192], scale: $margin, angle: {name: normal, mean: 0, std: 45, min: -90, max: 90}}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}
data:
  source:
    image: images
    boxes: {path: annotations.json, format: coco, missing: skip}
  shuffle: true
