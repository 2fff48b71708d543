"""The time of a training step on a GPU, by how its batch gets there.

python benches/device.py
"""

import statistics
import time
from typing import Any

import augspec.torch
import numpy as np
import torch

CONFIG = "{steps: [horizontal flip, rescale: {to: [0, 1]}], outputs: {image: {layout: chw}}, data: {drop last: true}}"
BATCH, STEPS = 256, 40
WAYS: dict[str, dict[str, Any]] = {
    "`.to(device)` in the loop": {},
    "`pin_memory`, and `.to(device, non_blocking=True)`": {"pin_memory": True},
    "`device`": {"device": "cuda"},
}


def step(images: torch.Tensor, weights: torch.Tensor) -> float:
    """It waits for its result, as a loop that logs its loss does."""
    for _ in range(24):
        product = weights @ weights
    return (images.mean() + product[0, 0]).item()


def milliseconds(batches: Any, weights: torch.Tensor) -> float:
    times = []
    for _, batch in zip(range(STEPS), batches, strict=False):
        step(batch["image"].to("cuda", non_blocking=True), weights)
        times.append(time.perf_counter())
    return 1000 * float(statistics.median(np.diff(times)))


def main() -> None:
    images = np.random.default_rng(0).integers(0, 256, (8 * BATCH, 224, 224, 3), np.uint8)
    weights = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    there = [{"image": torch.zeros(BATCH, 3, 224, 224, device="cuda")}] * STEPS
    print(f"{torch.cuda.get_device_name()}: the step alone takes {milliseconds(there, weights):.1f} ms")
    for name, options in WAYS.items():
        loader = augspec.torch.Loader(augspec.load(CONFIG), images, batch_size=BATCH, **options)
        print(f"{name}: {milliseconds(loader.repeat(), weights):.1f} ms")


if __name__ == "__main__":
    main()
