# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Overlapping windows of large GeoTIFFs, for prediction. `valid` is 0 where a file has no data.
inputs:
  image: {kind: image, channels: 4, dtype: uint16, nodata: tag}
steps:
  - pad: {size: 512, position: top left}   # for a raster that is smaller than a window
  - normalize: {mean: 1400, std: 900}      # `augspec stats` gives your own
  - replace nan: {value: 0, into: valid}
outputs:
  image: {layout: chw}
data:
  windows: {size: 512, stride: 448}
  metadata: [path, size, window]
  batch size: 8
