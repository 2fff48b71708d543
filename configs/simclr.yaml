# yaml-language-server: $schema=../schemas/pipeline.schema.json
# SimCLR: two independent views of each photograph, as `views` of shape [B, 2, 3, 224, 224].
variables:
  strength: 1   # of the colour distortion; the paper uses 0.5 on CIFAR
steps:
  - views:
      into: views
      count: 2
      steps:
        - random resized crop: {size: 224}
        - horizontal flip
        - color jitter:
            p: 0.8
            brightness: $(0.8 * strength)
            contrast: $(0.8 * strength)
            saturation: $(0.8 * strength)
            hue: $(0.2 * strength)
        - grayscale: {p: 0.2}
        - gaussian blur: {p: 0.5, sigma: [0.1, 2.0]}
  - rescale: {to: [0, 1]}
outputs:
  views: {layout: chw}
data:
  shuffle: true
  drop last: true
