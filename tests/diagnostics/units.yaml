steps:
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - color jitter: {brightness: 0.2}
keep: [imgae]
