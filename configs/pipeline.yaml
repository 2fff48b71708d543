# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A starter for RGB photographs. `augspec ops` lists the steps, and `augspec check` finds mistakes.
seed: 0                                # the same seed gives the same bytes
inputs:
  image: {kind: image, channels: 3, dtype: uint8}
steps:
  - random resized crop: {size: 224, scale: [0.3, 1.0]}   # [low, high] is drawn for each sample
  - horizontal flip                                       # half of the time
  - color jitter: {brightness: 0.3, contrast: 0.3, saturation: 0.3, p: 0.8}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}                 # as PyTorch has it; the default is hwc
data:
  batch size: 32
  shuffle: true
  # labels: folders                    # adds `label`, if there is a folder for each class
