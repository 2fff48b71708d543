# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Colourisation by a coordinate network: it sees a grey `src` with holes, and learns the colours at points.
dest size: 64
random crop: true
shared crops: false
min crop size: 0.3
subsample: {N: 1024, sampling: halton}
steps:
  - grayscale: {channels: 1, fields: src}
  - rescale: {to: [-1, 1]}
  - grid mask: {cells: [4, 8, 16], fraction: [0.0, 0.5], fields: src}   # 0 is mid-grey by now
data:
  shuffle: true
