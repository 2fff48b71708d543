# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Panoptic segmentation with large-scale jitter, as Mask2Former trains on COCO: a mask and a class for each segment.
inputs:
  image: {kind: image}
  boxes: {kind: boxes, fit: mask}
  classes: {kind: label, of: boxes}
  masks: {kind: mask, of: boxes, fill: 0}
steps:
  - horizontal flip
  - resize: {longer side: [102, 2048]}   # 0.1 to 2 times the canvas
  - pad: {size: 1024, position: top left, fill: 128}
  - random crop: {size: 1024}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}
  boxes: {stack: false}
  classes: {stack: false}
  masks: {stack: false}
data:
  source:
    image: images
    boxes: {path: panoptic.json, format: coco panoptic}   # its PNGs lie in the folder `panoptic`
  classes: auto   # the categories, numbered from 0
  batch size: 8
  shuffle: true
