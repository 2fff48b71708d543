# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Crops of whole Sentinel-2 scenes, from `scenes/NAME_B04.tif` and so on, with the land cover in `labels/NAME.tif`.
inputs:
  image: {kind: image, channels: 10, dtype: uint16, range: [0, 10000], outside: clip, nodata: 0}
  mask: {kind: mask, fill: 0}
steps:
  # Half of the crops show a class that is drawn evenly, however rare it is.
  - random crop: {size: 256, containing: {field: mask, ids: balanced, p: 0.5}}
  - rotate 90
  - horizontal flip
  - normalize: {mean: 1800, std: 1000}   # `augspec stats` gives your own
  - replace nan: {value: 0}              # `into: valid` adds a mask for the loss
outputs:
  image: {layout: chw}
  mask: {dtype: int64}
data:
  source:
    image: {path: scenes, bands: [B04, B03, B02, B08, B05, B06, B07, B8A, B11, B12]}   # the last six have 20 m
    mask: labels
  repeats: 4                             # crops of each scene in an epoch; about 1800 cover a whole tile
  shuffle: true
  batch size: 16
