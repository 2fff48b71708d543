# yaml-language-server: $schema=../schemas/pipeline.schema.json
# CLIP from WebDataset shards, as OpenCLIP trains it. Each sample is KEY.jpg and KEY.txt.
inputs:
  image: {kind: image}
  caption: {kind: text}
steps:
  - random resized crop: {size: 224, scale: [0.9, 1], interpolation: bicubic, id: crop}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.48145466, 0.4578275, 0.40821073], std: [0.26862954, 0.26130258, 0.27577711]}
outputs:
  image: {layout: chw}
data:
  source: {image: jpg, caption: txt}
  shuffle buffer: 5000
  batch size: 256
  drop last: true
  on error: replace   # a crawl has bad files, and the loss wants whole batches
