inputs:
  image: {kind: image, channels: 13, dtype: uint16, size: 64}
  mask: {kind: mask}
steps:
  - center crop: {size: 128}
  - rotate: {angle: [30, -30]}
  - color jitter: {saturation: 0.2}
  - normalize: {mean: [1, 2, 3, 4, 5], std: 0}
  - instance normalize
