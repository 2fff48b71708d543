"""How many of a caller's slow functions a loader keeps under way. Ones that only sleep show it with few cores."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import augspec
import numpy as np

SECONDS = 0.02
IMAGES = np.full((10_000, 32, 32, 3), 128, np.uint8)


class Slow:
    def __len__(self) -> int:
        return len(IMAGES)

    def __getitem__(self, number: int) -> Any:
        time.sleep(SECONDS)
        return IMAGES[number]


def sleep(image: Any) -> Any:
    time.sleep(SECONDS)
    return image


def rate(loader: augspec.Loader, samples: int) -> float:
    """From the first batch that is asked for, so nothing was made ahead."""
    start = time.perf_counter()
    batches = itertools.islice(loader, -(-samples // loader.batch_size))
    return sum(len(batch["image"]) for batch in batches) / (time.perf_counter() - start)


def compared(label: str, many: float, one: float) -> tuple[str, str]:
    return label, f"{many:,.0f} against {one:,.0f} a second: {many / one:.1f}×"


def lines() -> Iterator[tuple[str, str]]:
    flip = augspec.load({"steps": ["horizontal flip"]})
    for size in (1, 32):
        many, one = (rate(flip.loader(Slow(), batch_size=size, fetchers=count), 64 * count) for count in (16, 1))
        yield compared(f"`fetchers=16` against 1 at batch size {size}, with items that take 20 ms", many, one)
    for size in (4, 32):
        rates = []
        for parallel in (True, False):
            pipeline = augspec.load({"steps": ["sleep"]}, threads=32, steps=[augspec.step(parallel=parallel)(sleep)])
            rates.append(rate(pipeline.loader({"image": IMAGES}, batch_size=size), 2048 if parallel else 64))
        label = f"`parallel=True` against none on 32 threads at batch size {size}, with a step that sleeps for 20 ms"
        yield compared(label, *rates)


if __name__ == "__main__":
    for line in lines():
        print("| {} | {} |".format(*line), flush=True)
