# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Real-ESRGAN for 4×: `low` is the photograph after two rounds of blur, resizing, noise and JPEG.
# The pixel and perceptual losses compare with `sharp`, and the discriminator sees `image`.
steps:
  - pad: {size: 256, border: mirror, position: top left}
  - random crop: {size: 256}
  - horizontal flip
  - rotate 90
  - views:
      into: sharp
      steps:
        - unsharp mask: {sigma: 8, amount: 0.5, threshold: 10}
        - &clip {clip: {min: 0, max: 255}}
  - views:
      from: sharp
      into: low
      steps:
        - one of:
            weights: &kernels [0.405, 0.225, 0.054, 0.054, 0.0135, 0.0135, 0.054, 0.054, 0.0135, 0.0135, 0.0375, 0.0625]
            steps:
              - convolve: &round {size: [7, 21], sigma: [0.2, 3]}
              - convolve: &oval {<<: *round, sigma y: [0.2, 3]}
              - convolve: {<<: *round, beta: [0.5, 1]}
              - convolve: {<<: *round, beta: [1, 4]}
              - convolve: {<<: *oval, beta: [0.5, 1]}
              - convolve: {<<: *oval, beta: [1, 4]}
              - convolve: {<<: *round, kernel: plateau}
              - convolve: {<<: *round, kernel: plateau, beta: [1, 2]}
              - convolve: {<<: *oval, kernel: plateau}
              - convolve: {<<: *oval, kernel: plateau, beta: [1, 2]}
              - convolve: &small_sinc {kernel: sinc, size: [7, 11], cutoff: [1.0472, 3.1416]}
              - convolve: &large_sinc {kernel: sinc, size: [13, 21], cutoff: [0.6283, 3.1416]}
        - one of:
            p: 0.9
            weights: [2, 2, 2, 7, 7, 7]
            steps:
              - resize: {scale: [1, 1.5], <<: &area {interpolation: area}}
              - resize: {scale: [1, 1.5], <<: &bilinear {antialias: false}}
              - resize: {scale: [1, 1.5], <<: &bicubic {interpolation: bicubic, antialias: false}}
              - resize: {scale: [0.15, 1], <<: *area}
              - resize: {scale: [0.15, 1], <<: *bilinear}
              - resize: {scale: [0.15, 1], <<: *bicubic}
        - one of:
            weights: [3, 2, 5]
            steps:
              - gaussian noise: {std: [1, 30]}
              - gaussian noise: {std: [1, 30], per channel: false}
              # The square of an even draw up to 3, over 256 levels.
              - sensor noise: {read: 0, shot: {name: beta, alpha: 0.5, beta: 1, max: 0.0352}}
        - *clip
        - &jpeg {jpeg compression: {quality: [30, 95]}}

        - one of:
            p: 0.8
            weights: *kernels
            steps:
              - convolve: &narrow {size: [7, 21], sigma: [0.2, 1.5]}
              - convolve: &narrow_oval {<<: *narrow, sigma y: [0.2, 1.5]}
              - convolve: {<<: *narrow, beta: [0.5, 1]}
              - convolve: {<<: *narrow, beta: [1, 4]}
              - convolve: {<<: *narrow_oval, beta: [0.5, 1]}
              - convolve: {<<: *narrow_oval, beta: [1, 4]}
              - convolve: {<<: *narrow, kernel: plateau}
              - convolve: {<<: *narrow, kernel: plateau, beta: [1, 2]}
              - convolve: {<<: *narrow_oval, kernel: plateau}
              - convolve: {<<: *narrow_oval, kernel: plateau, beta: [1, 2]}
              - convolve: *small_sinc
              - convolve: *large_sinc
        - one of:
            weights: [3, 3, 3, 4, 4, 4, 3, 3, 3]
            steps:
              - resize: {shorter side: [64, 76], <<: *area}
              - resize: {shorter side: [64, 76], <<: *bilinear}
              - resize: {shorter side: [64, 76], <<: *bicubic}
              - resize: {shorter side: [19, 63], <<: *area}
              - resize: {shorter side: [19, 63], <<: *bilinear}
              - resize: {shorter side: [19, 63], <<: *bicubic}
              - resize: {size: 64, <<: *area}
              - resize: {size: 64, <<: *bilinear}
              - resize: {size: 64, <<: *bicubic}
        - one of:
            weights: [3, 2, 5]
            steps:
              - gaussian noise: {std: [1, 25]}
              - gaussian noise: {std: [1, 25], per channel: false}
              - sensor noise: {read: 0, shot: {name: beta, alpha: 0.5, beta: 1, max: 0.0244}}
        - *clip

        # The last resize and its ringing come before the second JPEG, or after it.
        - one of:
            steps:
              - sequence:
                  steps:
                    - &shrink
                      one of:
                        steps:
                          - resize: {size: 64, <<: *area}
                          - resize: {size: 64, <<: *bilinear}
                          - resize: {size: 64, <<: *bicubic}
                    - &ring {convolve: {p: 0.8, kernel: sinc, size: [7, 21], cutoff: [1.0472, 3.1416]}}
                    - *clip
                    - *jpeg
              - sequence: {steps: [*jpeg, *shrink, *ring, *clip]}
        - posterize: {bits: 8}
  - rescale: {to: [0, 1]}
keep: [low, sharp, image]
outputs:
  low: {layout: chw}
  sharp: {layout: chw}
  image: {layout: chw}
data:
  batch size: 12
  shuffle: true
