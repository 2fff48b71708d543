# yaml-language-server: $schema=../schemas/pipeline.schema.json
# AutoAugment on CIFAR: shift and flip, the searched policy, then Cutout.
steps:
  - resize: {size: 32}   # CIFAR's pictures pass unchanged
  - pad: {padding: [4, 4, 4, 4]}
  - random crop: {size: 32}
  - horizontal flip
  - auto augment: {policy: cifar10, fill: 128}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
  # Cutout's square has its centre anywhere, so it may overhang.
  - pad: {padding: [8, 8, 7, 7]}
  - coarse dropout: {holes: 1, height: 16, width: 16}
  - crop: {margins: [8, 8, 7, 7]}
outputs:
  image: {layout: chw}
data:
  shuffle: true
