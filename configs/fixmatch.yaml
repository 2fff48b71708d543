# yaml-language-server: $schema=../schemas/pipeline.schema.json
# FixMatch on CIFAR: the `weak` view gives the pseudo-label that the `strong` one learns. Labelled samples use `weak`.
steps:
  - resize: {size: 32}   # CIFAR's pictures pass unchanged
  - views:
      into: weak
      steps:
        - &shift
          sequence:
            steps:
              - horizontal flip
              - pad: {padding: [4, 4, 4, 4], border: mirror}
              - random crop: {size: 32}
  - views:
      into: strong
      steps:
        - *shift
        - rand augment: {count: 2, magnitude: [0, 30]}
        # Cutout's square has its centre anywhere, so it may overhang.
        - pad: {padding: [8, 8, 7, 7]}
        - coarse dropout: {holes: 1, height: 16, width: 16, fill: 127}
        - crop: {margins: [8, 8, 7, 7]}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
outputs:
  weak: {layout: chw}
  strong: {layout: chw}
data:
  shuffle: true
