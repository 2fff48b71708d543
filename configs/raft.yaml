# yaml-language-server: $schema=../schemas/pipeline.schema.json
# RAFT's augmentation of dense optical flow, with its numbers for Sintel's 436×1024 frames.
inputs:
  first: {kind: image}
  second: {kind: image}
  flow: {kind: map, holds: flow, interpolation: bilinear}
steps:
  - one of:
      weights: [0.8, 0.2]
      steps:
        - color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.16}
        - sequence:
            steps:
              - color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.16, fields: first}
              - color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.16, fields: second}
  - coarse dropout: {p: 0.5, holes: [1, 2], height: [0.115, 0.23], width: [0.049, 0.098], fill: 114, fields: second}
  - one of:
      weights: [0.8, 0.2]
      steps:
        # A zoom of 2^-0.2 to 2^0.6, with each axis stretched by up to 2^±0.2.
        - random resized crop:
            size: [368, 768]
            scale: {name: log uniform, min: 0.28, max: 0.84}
            ratio: [1.58, 2.75]
            antialias: false
        - random crop: {size: [368, 768], if smaller: pad}
  - horizontal flip
  - vertical flip: {p: 0.1}
  # Padding has no flow. The loss counts only the pixels where `valid` is 1.
  - replace nan: {value: 0, into: valid, fields: flow}
outputs:
  first: {layout: chw, dtype: float32}
  second: {layout: chw, dtype: float32}
  flow: {layout: chw}
data:   # or a CSV with these three columns of paths
  source: {first: first, second: second, flow: flow}
  batch size: 6
  shuffle: true
