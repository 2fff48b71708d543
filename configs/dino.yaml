# yaml-language-server: $schema=../schemas/pipeline.schema.json
# DINO's multi-crop: two global views of 224 and eight local ones of 96.
variables:
  strength: 1   # of the colour distortion
steps:
  - views:
      into: first
      steps:
        - &global
          random resized crop: {size: 224, scale: [0.4, 1.0], interpolation: bicubic}
        - &recolour
          sequence:
            steps:
              - horizontal flip
              - color jitter:
                  p: 0.8
                  brightness: $(0.4 * strength)
                  contrast: $(0.4 * strength)
                  saturation: $(0.2 * strength)
                  hue: $(0.1 * strength)
              - grayscale: {p: 0.2}
        - gaussian blur: {sigma: [0.1, 2.0]}
  - views:
      into: second
      steps:
        - *global
        - *recolour
        - gaussian blur: {p: 0.1, sigma: [0.1, 2.0]}
        - solarize: {p: 0.2}
  - views:
      into: local
      count: 8
      steps:
        - random resized crop: {size: 96, scale: [0.05, 0.4], interpolation: bicubic}
        - *recolour
        - gaussian blur: {p: 0.5, sigma: [0.1, 2.0]}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  first: {layout: chw}
  second: {layout: chw}
  local: {layout: chw}
data:
  shuffle: true
  drop last: true
