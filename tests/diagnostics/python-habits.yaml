steps:
  - random resized crop:
      size: 224x224
      scale: (0.08, 1.0)
      ratio: [3/4, 4/3]
  - horizontal flip:
      p: 0,5
  - resize:
    size: 64
