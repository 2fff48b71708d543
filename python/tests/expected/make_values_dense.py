"""Writes values_dense.npz and .json: what NumPy and SciPy compute for the steps on objects, clips and missing pixels."""

import numpy as np
import scipy.ndimage as ndi
from cases import INPUTS, RGB, arrays, more_fields, save

y, x = np.mgrid[:22, :30]
arrays |= {
    "other": np.ascontiguousarray(INPUTS["rgb"][::-1, ::-1]),
    "clip": np.stack([np.roll(INPUTS["rgb"], t, 1)[:6, :8] for t in range(7)]),
    "gappy": np.where((x + y) % 7 == 0, 0, INPUTS["rgb"][..., 0] | 1).astype("u1")[..., None],
    "left box": np.array([[4, 5, 14, 15]], "f4"),
    "left mask": (np.hypot(x - 8.5, y - 9.5) < 5).astype("u1")[None],
    "right box": np.array([[10, 2, 26, 20]], "f4"),
    "right mask": ((abs(x - 17.5) < 8) & (abs(y - 10.5) < 9)).astype("u1")[None],
}
BOXES = {"boxes": {"kind": "boxes"}}

# The box's 10 pixels grow to 12 and fill 24, so each step is half a pixel.
rows, columns = np.mgrid[:24, :24] / 2 + np.reshape([3.75, 2.75], (2, 1, 1))
around = np.dstack([ndi.map_coordinates(plane, [rows, columns], order=1) for plane in RGB.transpose(2, 0, 1)])
more_fields(
    "box crop",
    "box crop: {size: 24, scale: 1.2}",
    {"image": "rgb", "boxes": "left box"},
    lambda _: {"image": around, "boxes": [[2, 2, 22, 22]]},
    inputs=BOXES,
)
covered = arrays["right mask"][0] > 0
more_fields(
    "copy paste",
    "copy paste: {share: 1}",
    {"image": "rgb", "boxes": "left box", "masks": "left mask"},
    lambda _: {
        "image": np.where(covered[..., None], arrays["other"], RGB),
        "masks": [arrays["left mask"][0] * ~covered, covered],
        "boxes": [[4, 5, 10, 15], [10, 2, 26, 20]],
    },
    others=[{"image": "other", "boxes": "right box", "masks": "right mask"}],
    inputs=BOXES | {"masks": {"kind": "mask", "of": "boxes", "fill": 0}},
)
more_fields(
    "sample frames",
    "sample frames: {count: 3, stride: 2, start: 1}",
    {"image": "clip"},
    lambda _: {"image": arrays["clip"][2::2]},
    inputs={"image": {"kind": "image", "frames": "any"}},
)
more_fields(
    "depth flip",
    "depth flip: {p: 1}",
    {"image": "clip"},
    lambda _: {"image": arrays["clip"][::-1]},
    inputs={"image": {"kind": "image", "dimensions": 3}},
)
more_fields(
    "replace nan",
    "replace nan: {value: 99, into: valid}",
    {"image": "gappy"},
    lambda _: {"image": np.where(arrays["gappy"], arrays["gappy"], 99), "valid": arrays["gappy"][..., 0] > 0},
    inputs={"image": {"kind": "image", "channels": 1, "nodata": 0}},
)
save("values_dense")
