# yaml-language-server: $schema=../schemas/pipeline.schema.json
# YOLO with oriented boxes, for aerial pictures. For DOTA's own files, write `format: dota` in place of YOLO's keys.
variables:
  epochs: 100   # of the whole training
inputs:
  image: {kind: image}
  boxes: {kind: boxes, format: cxcywhr, normalized: true, outside: clip, min size: 2, min visibility: 0.1}
  classes: {kind: label, of: boxes}
steps:
  - resize: {longer side: 1024}
  - mosaic: {size: 2048, fill: 114, epochs: [0, "$(max(epochs - 11, 0))"]}
  - affine: {size: 1024, scale: [0.5, 1.5], translate x: [-0.1, 0.1], translate y: [-0.1, 0.1], fill: 114}
  - hue saturation value: {hue: [-0.015, 0.015], saturation: [-0.7, 0.7], value: [-0.4, 0.4], relative: true}
  - horizontal flip
  - rescale: {to: [0, 1]}
outputs:
  image: {layout: chw}
data:
  source:
    image: images
    boxes: {path: labels, format: yolo, lines: oriented, missing: empty}
  batch size: 16
  shuffle: true
