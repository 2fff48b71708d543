# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The largest centre square of each image, at two sizes. Nothing is drawn, so it suits validation.
steps:
  - resize: {shorter side: 128}   # so that `dest` has one size, whatever the photograph's
  - cropping: {dest size: 64}     # `src` is 64×64 and `dest` is 128×128
