# yaml-language-server: $schema=../schemas/pipeline.schema.json
# ImageNet as timm trains DeiT, Swin and ConvNeXt: RandAugment, erasing, then mixup or cutmix, with smoothed labels.
inputs:
  image: {kind: image}
  label: {kind: label, classes: 1000}
steps:
  - random resized crop: {size: 224, interpolation: bicubic}
  - clip: {min: 0, max: 255}   # as Pillow cuts the cubic's overshoot
  - horizontal flip
  - rand augment: {preset: rand-m9-mstd0.5-inc1, interpolation: bicubic, fill: [124, 116, 104]}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - erasing: {p: 0.25, scale: [0.02, 0.3333], ratio: [0.3, 3.3333], noise: 1}
  - one of:
      steps:
        - mixup: {alpha: 0.8, partner: opposite}
        - cutmix: {alpha: 1.0, partner: opposite}
  - label smoothing: {epsilon: 0.1}
outputs:
  image: {layout: chw}
data:
  labels: folders
  shuffle: true
  drop last: true
  # repeats: {count: 3, together: true}   # DeiT's repeated augmentation
