# yaml-language-server: $schema=../schemas/pipeline.schema.json
# DINOv2: two global views of 224, each with iBOT's mask over its patches of 14, and eight local ones of 98.
steps:
  - views:
      into: first
      steps:
        - &global
          random resized crop: {size: 224, scale: [0.32, 1.0], interpolation: bicubic}
        - &recolour
          sequence:
            steps:
              - clip: {min: 0, max: 255}   # as Pillow cuts the cubic's overshoot
              - horizontal flip
              - color jitter: {p: 0.8, brightness: 0.4, contrast: 0.4, saturation: 0.2, hue: 0.1}
              - grayscale: {p: 0.2}
        - gaussian blur: {p: 1, size: 9}
  - patch mask:
      <<: &ibot {p: 0.5, shape: blocks, mask ratio: [0.1, 0.5], mask patch size: 14, model patch size: 14}
      fields: first
      into: first mask
  - views:
      into: second
      steps:
        - *global
        - *recolour
        - gaussian blur: {p: 0.1, size: 9}
        - solarize: {p: 0.2}
  - patch mask: {<<: *ibot, fields: second, into: second mask}
  - views:
      into: local
      count: 8
      steps:
        - random resized crop: {size: 98, scale: [0.05, 0.32], interpolation: bicubic}
        - *recolour
        - gaussian blur: {p: 0.5, size: 9}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  first: {layout: chw}
  second: {layout: chw}
  local: {layout: chw}
data:
  shuffle: true
  drop last: true
