# yaml-language-server: $schema=../schemas/pipeline.schema.json
# One random place for the whole batch. Images of different sizes share the relative offset.
dest size: 64        # the side of `src`
random crop: true
shared crops: true   # the default
crop size: 128       # an integer is pixels: the side of the crop and of `dest`
