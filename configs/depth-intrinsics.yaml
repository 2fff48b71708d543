# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Metric depth. Depth keeps its values, and the camera follows, so that both still give the same scene, or its mirror image.
inputs:
  image: {kind: image}
  depth: {kind: map, dtype: float32, nodata: 0}   # along the optical axis; 0 where there is none
  camera: {kind: intrinsics, upright: true}   # the first pixel's centre is (0.5, 0.5): add 0.5 to OpenCV's cx and cy
steps:
  - resize: {shorter side: [480, 640]}
  - random crop: {size: [416, 480]}
  - horizontal flip   # an upright camera keeps fx positive, and agrees with normals; without `upright`, poses stay true
  - color jitter: {brightness: 0.25, contrast: 0.1, saturation: 0.2}
  - rescale: {to: [0, 1]}
  - replace nan: {fields: [depth]}   # the holes are 0 again
outputs:
  image: {layout: chw}
  depth: {layout: chw}
data:
  source: {image: images, depth: depth, camera: cameras}   # a .npy for each picture, or columns of a table
  shuffle: true
