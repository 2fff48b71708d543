# yaml-language-server: $schema=../schemas/pipeline.schema.json
# AugMix on ImageNet. `views` is [B, 3, C, H, W]: a crop and two mixes of it, for the Jensen-Shannon loss.
steps:
  - random resized crop: {size: 224}
  - horizontal flip
  - views:
      into: views
      each:
        - []
        - [augmix: &mix {severity: 3, all changes: false}]   # none of the changes that ImageNet-C tests
        - [augmix: *mix]
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  views: {layout: chw}
data:
  shuffle: true
