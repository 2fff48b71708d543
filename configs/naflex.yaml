# yaml-language-server: $schema=../schemas/pipeline.schema.json
# SigLIP 2's NaFlex: each picture keeps its aspect ratio, and becomes a padded sequence of patches.
variables:
  patch: 16
  patches: 256
steps:
  - resize: {multiple: $patch, max patches: $patches}
  - rescale: {to: [-1, 1]}
outputs:
  image:
    name: pixel_values
    patches: {size: $patch, rows: $patches}
    extras: {mask: pixel_attention_mask, mask dtype: int32, grid: spatial_shapes}
data:
  shuffle: true
