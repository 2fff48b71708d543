# yaml-language-server: $schema=../schemas/pipeline.schema.json
# SDXL: aspect-ratio buckets, a caption beside each picture, and what its size and crop conditioning needs.
variables:
  size: {by aspect: {side: 1024, multiple: 64, max ratio: 4}}
inputs:
  image: {kind: image}
  caption: {kind: text}
steps:
  - resize: {size: $size, fit: around, interpolation: lanczos}
  - random crop: {size: $size}
  - rescale: {to: [-1, 1]}
outputs:
  image: {name: pixel_values, layout: chw, matrix: true}   # the matrix tells where the crop lies
data:
  metadata: [size]   # the original size
  batch size: 4
  shuffle: true
