# How the target `datasets` reads each file that it may change. A file goes through every case that names it.
#
# The input is that file, unless `input` says otherwise. Beside it lie images/a.png, panoptic/a.png and shards/0.tar.
# URL is the input's own text, NAMES lists a folder's pictures, STATE changes a loader's state, and CACHED takes the
# place of every file in the caches.

- files: [a.csv, a.tsv, a.jsonl, a.parquet]
  config:
    inputs: {image: {kind: image}, label: {kind: label}, text: {kind: text}, tags: {kind: label}}
    data:
      source: {tags: {path: tags, separator: ";"}, label: {path: label, missing: skip}}
      where: {score: {min: 0}}
      weights: score
- files: [a.csv, a.jsonl, a.parquet]
  config:
    inputs: {image: {kind: image}, boxes: {kind: boxes}, label: {kind: label, of: boxes}}
    data: {source: {boxes: [x0, y0, x1, y1]}}
- files: [a.csv, a.jsonl, a.parquet]
  config:
    inputs: {image: {kind: image}, polygons: {kind: polygons}, boxes: {kind: boxes}}
    data: {source: {boxes: objects.bbox}}
- files: [a.tar]
  config:
    inputs: {image: {kind: image}, label: {kind: label}, text: {kind: text}, score: {kind: label}}
    data: {source: {image: png;pgm, label: cls, text: txt, score: json.score}}
- files: [a.npy, a.npz]
  config: {inputs: {image: {kind: image}}}

- files: [coco.json]
  input: ""
  config:
    inputs: &objects
      image: {kind: image}
      boxes: {kind: boxes, outside: clip}
      classes: {kind: label, of: boxes}
      masks: {kind: mask, of: boxes}
    data: {source: {image: images, boxes: {path: coco.json, format: coco, crowds: keep}}}
- files: [coco.json]
  input: ""
  config:
    inputs: {image: {kind: image}, outlines: {kind: polygons}, points: {kind: keypoints, of: outlines}}
    data: {source: {image: images, outlines: {path: coco.json, format: coco}}, classes: auto}
- files: [panoptic.json]
  input: ""
  config:
    inputs: {image: {kind: image}, boxes: {kind: boxes}, masks: {kind: mask, of: boxes}, ids: {kind: mask, fill: 255}}
    data:
      source:
        image: images
        boxes: {path: panoptic.json, format: coco panoptic}
        ids: {path: panoptic.json, format: coco panoptic}
- files: [labelme/a.json]
  input: ""
  config:
    inputs: *objects
    data: {source: {image: images, boxes: {path: labelme, format: labelme}}}
- files: [labelme/a.json]
  input: ""
  config:
    inputs: {image: {kind: image}, ids: {kind: mask, fill: 255}, points: {kind: keypoints}}
    data: {source: {image: images, ids: {path: labelme, format: labelme}, points: {path: labelme, format: labelme}}}
- files: [yolo/a.txt]
  input: ""
  config:
    inputs: &boxes {image: {kind: image}, boxes: {kind: boxes, format: cxcywh}, classes: {kind: label, of: boxes}}
    data: {source: {image: images, boxes: {path: yolo, format: yolo}}}
- files: [voc/a.xml]
  input: ""
  config: {inputs: *boxes, data: {source: {image: images, boxes: {path: voc, format: voc}}}}
- files: [dota/a.txt]
  input: ""
  config: {inputs: *boxes, data: {source: {image: images, boxes: {path: dota, format: dota}}}}

- files: [classes.txt]
  input: ""
  config: {data: {labels: folders, classes: classes.txt}}
- files: [data.yaml]
  input: ""
  config: {data: {labels: folders, classes: data.yaml}}
- files: [images/only.txt]
  input: images
  config: {data: {only: only.txt}}

# Sizes come from the headers, whatever the name says.
- files: [images/b.png]
  input: images
  config:
    variables: {size: {by aspect: [[4, 4], [4, 6]]}}
    steps: [center crop: {size: $size, if smaller: pad}]

- files: [shards/.augspec-index, CACHED]
  input: shards
  config:
    inputs: {label: {kind: label}, text: {kind: text}}
    data: {source: {label: cls, text: txt}, shuffle buffer: 2, disk cache: {path: CACHE FOLDER, size: 1 MiB}}
- files: [URL]
  config: {inputs: {label: {kind: label}}, data: {source: {label: cls}}}
- files: [NAMES]
  input: ""
  config: {inputs: {image: {kind: image, channels: 2}}, data: {source: {image: {bands: [B04, B08]}}}}
- files: [NAMES]
  input: ""
  config: {inputs: {image: {kind: image, frames: any}}, data: {labels: folders, batch size: 1}}
- files: [STATE]
  input: images
  config:
    variables: {side: 4}
    steps: [random crop: {size: $side}]
    data: {shuffle: true, repeats: 3, batch size: 2}
