# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Per-image crops with colours at 1024 points in place of `dest`, all in -1..1.
dest size: 64
random crop: true
shared crops: false
min crop size: 0.25
subsample: {N: 1024, sampling: structured noisy}   # a 32×32 lattice, each point shifted in its cell
extras:
  - sobel
  # Eight levels from 0 to 2, one for each sample, the low ones more often.
  - {name: blured, min: 0, max: 2.0, N: 8, shared: true, distribution: {name: beta, alpha: 1, beta: 3}}
steps:               # they follow the crop
  - rescale: {to: [-1, 1]}
