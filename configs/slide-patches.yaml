# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Patches of stained slides, on tissue only. A slide is a tiled TIFF, an OME-TIFF or an SVS with JPEG tiles.
inputs:
  image: {kind: image, level: 0}   # 1 is the next smaller level of the pyramid
steps:
  - rotate 90
  - horizontal flip
  - stain jitter
  - rescale: {to: [0, 1]}
outputs:
  image: {layout: chw}
data:
  windows: {size: 224, where: {field: image, min: 0.5, chroma: 0.08}}
  metadata: [path, window]
  shuffle: true
