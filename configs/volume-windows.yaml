# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Overlapping windows of CT scans, each in its eight mirror images, for prediction. examples/stitch_volumes.py uses it.
variables:
  patch: 128
  stride: 64
inputs:
  image: {kind: image, dimensions: 3, channels: 1, dtype: float32}
steps:
  - clip: {min: -200, max: 250}
  - normalize: {mean: 80, std: 70}
  - pad: {size: $patch}   # for a scan that is smaller than a window
  # Each `views` doubles them.
  - views: {from: image, into: image, each: [[], [horizontal flip: {p: 1}]]}
  - views: {from: image, into: image, each: [[], [vertical flip: {p: 1}]]}
  - views: {from: image, into: image, each: [[], [depth flip: {p: 1}]]}
outputs:
  image: {layout: chw}
data:
  windows: {size: $patch, stride: $stride}
  metadata: [size, matrix]
  batch size: 1
  cache: 4 GiB
