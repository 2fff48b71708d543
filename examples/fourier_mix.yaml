# Needs the step in fourier_mix.py.
variables:
  strength: 0.5
steps:
  - random resized crop: {size: 128, scale: [0.5, 1]}
  - fourier mix: {strength: [0, $strength], band: 0.1}
  - horizontal flip
data:
  batch size: 4
  shuffle: true
