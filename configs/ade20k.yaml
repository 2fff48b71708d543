# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Semantic segmentation on ADE20K. Id 0 means unlabelled: it and the padding become the ignore index, 255.
inputs:
  image: {kind: image}
  mask: {kind: mask, fill: 255}
steps:
  - remap: {from: [0], to: [255], shift: -1}
  - resize: {shorter side: 512, max size: 2048}
  - resize: {scale: [0.5, 2.0]}
  - random crop: {size: 512, if smaller: pad, fill: [124, 116, 104], max class fraction: 0.75}
  - horizontal flip
  - color jitter: {p: 0.5, brightness: 0.125, contrast: 0.5, saturation: 0.5, hue: 0.1}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}
  mask: {dtype: int64}
data:
  source: {image: images, mask: annotations}
  batch size: 16
  shuffle: true
