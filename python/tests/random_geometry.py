"""Random pipelines of geometric steps, for pictures of about 60×80."""

import os

import numpy as np

EFFORT = int(os.environ.get("AUGSPEC_TEST_EFFORT", "1"))
AFFINE = [
    "horizontal flip",
    "vertical flip",
    "transpose: {shared: true}",
    "rotate 90: {shared: true}",
    "rotate: {angle: [-180, 180]}",
    "affine: {angle: [-30, 30], scale: [0.8, 1.2], shear x: [-15, 15]}",
    "resize: {size: [70, 66]}",
    "random crop: {size: [48, 52], if smaller: pad}",
    "random resized crop: {size: [56, 64], scale: [0.6, 1]}",
    "pad: {size: [90, 96]}",
    "perspective: {distortion: 0.3}",
    "perspective: {distortion: 0.2, zoom in: true}",
]


def pipelines(count, steps):
    """Each is the text of one to four steps."""
    for seed in range(count * EFFORT):
        rng = np.random.default_rng(seed)
        yield seed, ", ".join(f"{{{step}}}" if ":" in step else step for step in rng.choice(steps, rng.integers(1, 5)))
