# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Progressive resizing: small, mildly changed crops at first, and larger, stronger ones later.
variables:
  size: {by epoch: {0: 128, 30: 176, 60: 224}}
  magnitude: {by epoch: {0: 5, 90: 15}, between: linear}
steps:
  - random resized crop: {size: $size}
  - horizontal flip
  - rand augment: {magnitude: $magnitude}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}
data:
  shuffle: true
