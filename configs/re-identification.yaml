# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The strong baseline for re-identification: batches of 16 identities with 4 pictures each. Each has a folder.
steps:
  - resize: {size: [256, 128]}
  - horizontal flip
  - pad: {padding: [10, 10, 10, 10]}
  - random crop: {size: [256, 128]}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - erasing: {scale: [0.02, 0.4], p: 0.5}
outputs:
  image: {layout: chw}
data:
  labels: folders
  classes: auto   # identities are often numbers, and are counted from 0 all the same
  groups: {by: label, size: 4, too few: repeat}
  batch size: 64
