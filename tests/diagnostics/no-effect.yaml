dest size: 64
ultra grid: true
crop size: 1
steps:
  - pad: {size: 80, border: edge, fill: 3, fields: src}
