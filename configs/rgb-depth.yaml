# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Photographs with depth maps. Depth follows the geometry, keeps its values, and is 0 where there is none.
inputs:
  image: {kind: image}
  depth: {kind: map, dtype: float32, fill: 0}   # 16-bit PNG files are widened exactly
steps:
  - resize: {shorter side: 256}
  - rotate: {angle: [-5, 5]}
  - random crop: {size: 224}
  - horizontal flip
  - gamma: {gamma: [0.9, 1.1]}
  - color jitter: {brightness: 0.25, saturation: 0.2}
  - rescale: {to: [0, 1]}
outputs:
  image: {layout: chw}
  depth: {layout: chw}
data:
  source: {image: images, depth: depth}
  shuffle: true
