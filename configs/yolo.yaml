# yaml-language-server: $schema=../schemas/pipeline.schema.json
# YOLO-style detection: mosaics, and then letterboxed single images for the last 10 epochs.
variables:
  epochs: 100   # of the whole training
inputs:
  image: {kind: image}
  boxes: {kind: boxes, format: cxcywh, normalized: true, min size: 2, min visibility: 0.1}
  classes: {kind: label, of: boxes}
steps:
  - resize: {longer side: 640}
  - mosaic: {size: 1280, fill: 114, epochs: [0, "$(max(epochs - 11, 0))"]}
  # It looks at the middle of whatever comes, so a single image gets grey bars.
  - affine: {size: 640, scale: [0.5, 1.5], translate x: [-0.1, 0.1], translate y: [-0.1, 0.1], fill: 114}
  - hue saturation value: {hue: [-0.015, 0.015], saturation: [-0.7, 0.7], value: [-0.4, 0.4], relative: true}
  - horizontal flip
  - rescale: {to: [0, 1]}
outputs:
  image: {layout: chw}
data:
  source:
    image: images
    boxes: {path: labels, format: yolo, missing: empty}   # an image without a text file has no objects
  batch size: 16
  shuffle: true
