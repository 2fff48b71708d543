# yaml-language-server: $schema=../schemas/pipeline.schema.json
# nnU-Net's default training pipeline on CT scans. `target` is a list for each sample: its mask at four scales.
variables:
  spacing: [1, 1, 1]   # [z, y, x] in millimetres: the median of your scans
  patch: 128
  # Of the foreground's voxels: their 0.5th and 99.5th percentiles, their mean and their deviation.
  low: -200
  high: 250
  mean: 80
  std: 70
inputs:
  image: {kind: image, dimensions: 3, channels: 1, dtype: float32}
  mask: {kind: mask, dimensions: 3, fill: 0, interpolation: smooth}
steps:
  # These are one resampling, of only the voxels that reach the patch.
  - resize: {spacing: $spacing}
  - random crop:
      size: $patch
      margin: 40
      containing: {field: mask, ids: balanced, p: 0.33}
      if smaller: pad
      fill: $mean
  - affine: {id: turn, p: 0.2, angle: [-30, 30], angle x: [-30, 30], angle y: [-30, 30], fill: $mean}
  # Nearly 1 / [0.7, 1.4], since nnU-Net's larger scales shrink.
  - affine: {id: zoom, p: 0.2, scale: {name: exponential, rate: 2, min: 0.714, max: 1.429}, fill: $mean}
  - center crop: {size: $patch}
  - horizontal flip
  - vertical flip
  - depth flip

  - clip: {min: $low, max: $high}
  - normalize: {mean: $mean, std: $std}
  - gaussian noise: {id: noise, p: 0.1, std: [0, 0.1]}
  - gaussian blur: {id: blur, p: 0.2, sigma: [0.5, 1], per axis: true, p per channel: 0.5}
  - multiplicative noise: {id: brightness, p: 0.15, factor: [0.75, 1.25], per pixel: false}
  - color jitter: {id: contrast, p: 0.15, contrast: [0.75, 1.25], range: sample, per channel: true}
  - downscale: {id: resolution, p: 0.25, scale: [0.5, 1], down interpolation: nearest, p per channel: 0.5}
  - gamma:
      id: inverted
      p: 0.1
      gamma: {name: two sided, min: 0.7, max: 1.5}
      invert: true
      range: sample
      keep stats: true
      per channel: true
  - gamma:
      id: gamma
      p: 0.3
      gamma: {name: two sided, min: 0.7, max: 1.5}
      range: sample
      keep stats: true
      per channel: true
  - views:
      from: mask
      into: target
      each:
        - []
        - [resize: {scale: 0.5, interpolation: nearest}]
        - [resize: {scale: 0.25, interpolation: nearest}]
        - [resize: {scale: 0.125, interpolation: nearest}]
outputs:
  image: {layout: chw}
  target: {dtype: int64, stack: false}
data:
  source: {image: {path: imagesTr, suffix: _0000}, mask: labelsTr}
  batch size: 2
  shuffle: true
  cache: 8 GiB   # a .nii.gz is then unpacked once
