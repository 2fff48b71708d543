"""The benchmarks' inputs: three batches of each kind, so that they do not sit in a core's own cache."""

import functools
import itertools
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

    def bands(self, side: int, count: int) -> Array:
        return np.ascontiguousarray(self.sized(side, side)[..., np.arange(count) % 3])
