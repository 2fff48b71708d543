"""The benchmarks' inputs: three batches of each kind, so that they do not sit in a core's own cache."""

import atexit
import functools
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from timing import BATCH

Array = NDArray[Any]
CONFIGS = Path(__file__).parent.parent / "configs"
BATCHES = 3


def pick(items: Any, number: int) -> Any:
    start = number % BATCHES * BATCH
    return items[start : start + BATCH]


def decode(file: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB))


def read(path: Path) -> Array:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        if not self.paths:
            raise SystemExit(f"{folder} has no JPEG files; name a folder of photographs")
        self.files = [path.read_bytes() for path in itertools.islice(itertools.cycle(self.paths), BATCHES * BATCH)]

    def sized(self, height: int, width: int) -> Array:
        return np.stack(
            [cv2.resize(decode(file), (width, height), interpolation=cv2.INTER_AREA) for file in self.files]
        )

    @functools.cached_property
    def photos(self) -> Array:
        return self.sized(375, 500)

    @functools.cached_property
    def scratch(self) -> Path:
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder)
        return folder

    def dataset(self, indexed: bool = False) -> Path:
        """The files in `images`, each with a mask in `masks` and seven boxes in `labels`."""
        root = self.scratch / ("indexed" if indexed else "plain")
        if root.exists():
            return root
        for name in ("images", "masks", "labels"):
            (root / name).mkdir(parents=True)
        for i, file in enumerate(self.files):
            (root / f"images/{i:02}.jpg").write_bytes(file)
            cv2.imwrite(str(root / f"masks/{i:02}.png"), cv2.blur(decode(file)[..., 0], (41, 41)) // 48)
            (root / f"labels/{i:02}.txt").write_text("".join(f"{k} 0.{k + 2} 0.5 0.2 0.3\n" for k in range(7)))
        if indexed:
            subprocess.run([sys.executable, "-m", "augspec", "index", root / "images"], check=True, capture_output=True)
        return root

    @functools.cached_property
    def coco(self) -> Path:
        """The dataset, with `annotations.json`. A picture has seven outlines of 30 points, as on average in COCO."""
        root, rng, turn = self.dataset(), np.random.default_rng(0), np.linspace(0, 2 * np.pi, 30, endpoint=False)
        images, annotations = [], list[dict[str, Any]]()
        for i, file in enumerate(self.files):
            height, width = decode(file).shape[:2]
            images.append({"id": i, "file_name": f"{i:02}.jpg", "height": height, "width": width})
            for radius in rng.uniform(0.02, 0.25, 7):
                spokes = np.c_[np.cos(turn), np.sin(turn)] * rng.uniform(0.7, 1, (30, 1)) * radius
                outline = (rng.uniform(radius, 1 - radius, 2) + spokes) * (width, height)
                shape = {"bbox": [*outline.min(0), *np.ptp(outline, axis=0)], "segmentation": [list(outline.flat)]}
                annotations.append({"id": len(annotations), "image_id": i, "category_id": 1, "iscrowd": 0} | shape)
        contents = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "object"}]}
        (root / "annotations.json").write_text(json.dumps(contents))
        return root

    def bands(self, side: int, count: int) -> Array:
        return np.ascontiguousarray(self.sized(side, side)[..., np.arange(count) % 3])
