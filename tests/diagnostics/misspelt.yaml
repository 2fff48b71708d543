steps:
  - random resized crop: {size: 224, scael: [0.5, 1]}
  - horizontl flip
  - resize: {size: 64, interpolation: cubic}
  - color jitter: {brightness: 0.4, p: 1.5}
data: {batchsize: 0, shufle: true}
