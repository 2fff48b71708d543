# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Chest X-rays from DICOM files, as CLASS/NAME.dcm. It needs `pip install 'augspec[dicom]'`.
inputs:
  image: {kind: image, channels: 1, dtype: float32}   # holds the values of any detector, of 8 to 16 bits
steps:
  - resize: {shorter side: 512}
  - rescale: {percentiles: [0.5, 99.5], to: [0, 1]}   # each picture's own black and white, whatever its exposure
  - affine: {angle: [-10, 10], scale: [0.9, 1.1]}     # no flip: the heart lies on the left
  - random crop: {size: 448}
  - gamma: {gamma: [0.8, 1.25]}
  - normalize: {mean: 0.5, std: 0.25}
outputs:
  image: {layout: chw}
data:
  labels: folders
  batch size: 16
  shuffle: true
