# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Scene text, much as DBNet trains: an outline for each word, straight or curved, and crops that hold some text.
inputs:
  image: {kind: image}
  words: {kind: polygons, min size: 4, min visibility: 0.3}
  # texts: {kind: label, of: words}   # each word's transcription, as its place in `loader.classes`
steps:
  - horizontal flip
  - rotate: {angle: [-10, 10]}
  - resize: {shorter side: [320, 1920]}   # 0.5 to 3 times the crop
  - pad: {size: 640, position: top left}
  - random crop: {size: 640, containing: words}
  - color jitter: {brightness: 0.125, saturation: 0.5}
  - rescale: {to: [0, 1]}
  - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
outputs:
  image: {layout: chw}
  words: {stack: false}
data:
  source:
    image: images
    words: {path: labels, format: labelme, missing: empty}   # `crowds: keep` adds the regions labelled `__ignore__`
  batch size: 16
  shuffle: true
