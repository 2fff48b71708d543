"""Cuts a large raster into overlapping windows, and stitches what a model makes of them into one array.

python examples/stitch_windows.py RASTER.tif RESULT.npy --channels 4 --dtype uint16

Only a batch's tiles are decoded, so memory holds the result and little else.
"""

import argparse
from typing import Any

import augspec
import numpy as np
from numpy.typing import NDArray

SIZE, MARGIN = 512, 32


def model(windows: NDArray[Any]) -> NDArray[Any]:
    """From `[B, H, W, C]` to as many pixels. This one changes nothing, so the result is the raster."""
    return windows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raster")
    parser.add_argument("result")
    parser.add_argument("--channels", type=int, default=3)
    parser.add_argument("--dtype", default="uint8")
    arguments = parser.parse_args()
    inputs = {"image": {"kind": "image", "channels": arguments.channels, "dtype": arguments.dtype}}
    data = {"windows": {"size": SIZE, "stride": SIZE - 2 * MARGIN}, "metadata": ["size", "window"], "batch size": 8}

    result = None
    for batch in augspec.load({"inputs": inputs, "steps": [], "data": data}).loader(arguments.raster):
        predictions = model(batch["image"])
        if result is None:
            result = np.empty((*batch["source size"][0], predictions.shape[-1]), predictions.dtype)
        for prediction, (left, top, right, bottom) in zip(predictions, batch["source window"], strict=True):
            # A model sees too little near a window's edges. Windows come row by row, so later ones cover the far
            # margins, and the near ones are left out here.
            above, beside = min(top, MARGIN), min(left, MARGIN)
            result[top + above : bottom, left + beside : right] = prediction[above:, beside:]
    np.save(arguments.result, np.asarray(result))


if __name__ == "__main__":
    main()
