# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Kinetics clips, as for SlowFast's slow pathway: 8 frames, 8 apart. Each video is a folder of pictures: CLASS/VIDEO/1.jpg.
inputs:
  image: {kind: image, frames: any}
steps:
  - sample frames: {count: 8, stride: 8, if smaller: pad}
  - resize: {shorter side: [256, 320], antialias: false}
  - random crop: {size: 224}
  - horizontal flip
  - rescale: {to: [0, 1]}
  - normalize: {mean: 0.45, std: 0.225}
outputs:
  image: {layout: chw}   # [B, T, C, H, W]
data:
  labels: folders
  batch size: 8
  shuffle: true
