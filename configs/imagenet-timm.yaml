# yaml-language-server: $schema=../schemas/pipeline.schema.json
# ImageNet in the manner of timm and DeiT: RandAugment, erasing, then mixup or cutmix, with soft labels.
inputs:
  image: {kind: image}
  label: {kind: label, classes: 1000}
steps:
  - random resized crop: {size: 224, interpolation: bicubic}
  - horizontal flip
  - rand augment:   # rand-m9-mstd0.5, on torchvision's scale of 30 and with its fourteen changes
      magnitude: {name: normal, mean: 27, std: 1.5}
      chance: 0.5
      interpolation: bilinear
      fill: [124, 116, 104]
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - erasing: {p: 0.25, noise: 1}
  - one of:
      steps:
        - mixup: {alpha: 0.8}
        - cutmix: {alpha: 1.0}
outputs:
  image: {layout: chw}
data:
  labels: folders
  shuffle: true
