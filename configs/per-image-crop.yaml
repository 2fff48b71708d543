# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Each image gets a crop of its own size and place, as a small `src` and a large `dest`.
dest size: 64
random crop: true
shared crops: false
crop size: 128       # the target size: the side of `dest`
min crop size: 0.25  # a float is a fraction of the target size: 32 pixels
max crop size: 1.0   # write 1.0, for 1 would be one pixel
