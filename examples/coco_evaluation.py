"""Scores a detector on letterboxed pictures with pycocotools. The ground truth stands in for its predictions.

python examples/coco_evaluation.py IMAGES ANNOTATIONS.json
"""

import argparse
from pathlib import Path
from typing import Any

import augspec
import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

CONFIG = """
inputs:
  image: {kind: image}
  boxes: {kind: boxes, outside: clip}
  classes: {kind: label, of: boxes}
steps:
  - resize: {longer side: 640}
  - pad: {size: 640, fill: 114}
outputs:
  boxes: {stack: false}
  classes: {stack: false}
data:
  metadata: [id, matrix]
"""


def predict(batch: dict[str, Any]) -> Any:
    """For each picture, `[x0, y0, x1, y1]` in the letterbox, and COCO's category ids. Your model goes here."""
    return zip(batch["boxes"], batch["classes"], strict=True)


def in_source(boxes: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    """As COCO's `[x, y, width, height]`."""
    corners = boxes.reshape(-1, 2, 2) @ matrix[:2, :2].T + matrix[:2, 2]
    return np.hstack([corners.min(1), np.ptp(corners, axis=1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("annotations", type=Path)
    arguments = parser.parse_args()
    boxes = {"path": arguments.annotations.resolve(), "format": "coco", "missing": "skip"}
    pipeline = augspec.load(CONFIG, {"data.source": {"image": ".", "boxes": boxes}})

    results = []
    for batch in pipeline.loader(arguments.images):
        for image, matrix, (found, classes) in zip(
            batch["source id"], batch["source matrix"], predict(batch), strict=True
        ):
            for box, category in zip(in_source(found, matrix).tolist(), classes.tolist(), strict=True):
                results.append({"image_id": int(image), "category_id": category, "bbox": box, "score": 1.0})

    truth = COCO(arguments.annotations)
    truth.dataset.setdefault("info", {})
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    print(f"AP {evaluation.stats[0]:.4f}")


if __name__ == "__main__":
    main()
