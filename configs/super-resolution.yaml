# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Paired patches for 4× super-resolution, as in DIV2K: 0001x4.png goes with 0001.png.
inputs:
  low: {kind: image}
  high: {kind: image, like: low, scale: 4}
steps:
  - random crop: {size: 48}   # in pixels of `low`; `high` gets the same place, at 192
  - horizontal flip
  - rotate 90
  - rescale: {to: [0, 1]}
outputs:
  low: {layout: chw}
  high: {layout: chw}
data:
  source:
    low: {path: low, suffix: x4}
    high: high
  batch size: 16
  shuffle: true
