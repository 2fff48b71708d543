# yaml-language-server: $schema=../schemas/pipeline.schema.json
# nnU-Net's default training pipeline in two dimensions. `target` is a list for each sample: its mask at four scales.
variables:
  patch: 256
inputs:
  image: {kind: image, channels: 1, dtype: float32}
  mask: {kind: mask, fill: 0}
steps:
  - instance normalize
  - pad: {size: $patch}
  # A turn and a zoom have a chance of 0.2 each. As branches, they take one resampling when both apply.
  - one of:
      p: 0.36
      weights: [16, 16, 4]
      steps:
        - affine: {angle: [-180, 180]}
        # Nearly 1 / [0.7, 1.4], since nnU-Net's larger scales shrink.
        - affine: {scale: &zoom {name: exponential, rate: 2, min: 0.714, max: 1.429}}
        - affine: {angle: [-180, 180], scale: *zoom}
  - random crop: {size: $patch, containing: {field: mask, ids: balanced, p: 0.33}}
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
  - horizontal flip
  - vertical flip
  - views:
      from: mask
      into: target
      each:
        - []
        - [resize: {scale: 0.5}]
        - [resize: {scale: 0.25}]
        - [resize: {scale: 0.125}]
outputs:
  image: {layout: chw}
  target: {dtype: int64, stack: false}
data:
  source: {image: images, mask: labels}
  batch size: 32
  shuffle: true
