steps:
  - one of:
      steps:
        - rescale: {to: [0, 1]}
        - invert
