"""Tells whether two random transforms do the same. It needs only NumPy, so it runs beside any release of a library.

A transform is a function from a sample and a seed to a sample. A sample has an `image` `[H, W, C]`, and may have a
`mask` and `boxes` in `xyxy`.
"""

import collections
from typing import NamedTuple

import numpy as np

HEIGHT, WIDTH = 64, 80
# How many standard errors apart two means, or two deviations, may lie.
ERRORS = 4.5, 3.5
# So many equal results show that a transform draws nothing.
ENOUGH_ALIKE = 12
# Differences that rounding explains: in levels of 255, as a share, and in pixels.
LEVELS = 1.0
SHARE = 0.02
PIXELS = 0.15


def scene():
    """Ramps, edges and grain, short of black and white. Each pixel has its own id in the mask, from 1000."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    image = np.stack([60 + 1.8 * x, 190 - 1.9 * y, 110 + 55 * np.sin(x / 7 + y / 11)], -1)
    boxes = np.array([[6, 8, 30, 26], [44, 30, 72, 58], [34, 4, 42, 12]], np.float32)
    for (left, top, right, bottom), colour in zip(
        boxes.astype(int), [(215, 60, 45), (35, 80, 170), (225, 220, 205)], strict=True
    ):
        image[top:bottom, left:right] = colour
    image += ((x * x * 7 + y * y * 13 + x * y * 5)[..., None] + np.arange(3) * (x + 3 * y)[..., None]) % 23 - 11
    return {"image": image.round().astype(np.uint8), "mask": (1000 + y * WIDTH + x).astype(np.uint16), "boxes": boxes}


def _share(part, whole):
    return part / whole if whole > 1e-9 else 0.0


def _of_image(before, after):
    """Each measure, with the difference that does not count."""
    height, width, channels = after.shape
    if after.shape != before.shape:
        rows, columns = np.arange(height) * len(before) // height, np.arange(width) * before.shape[1] // width
        before = before[rows][:, columns][..., np.arange(channels) % before.shape[2]]
    # Planes make the sums fast.
    planes, change = (np.ascontiguousarray(one.transpose(2, 0, 1)) for one in (after, after - before))
    size = np.abs(change)
    # What rounding may have done is left out of the change's shape, and a small change has little shape.
    strong = np.where(size > 2, change, 0)
    energy = np.vdot(strong, strong) + 2 * strong.size
    weight = np.abs(strong).sum(0)
    total = weight.sum() + strong.size / 2
    means = change.mean((1, 2))
    return {
        "height": (height, PIXELS),
        "width": (width, PIXELS),
        "channels": (channels, 0),
        "size of the change": (np.sqrt(np.vdot(change, change) / change.size), LEVELS),
        "share changed strongly": (np.count_nonzero(size > 12.5) / size.size, 2 * SHARE),
        **{f"shift of channel {k}": (means[k % channels], LEVELS) for k in range(3)},
        "contrast": (planes.std(), LEVELS),
        "colourfulness": (np.abs(planes[0] - planes[-1]).mean(), LEVELS),
        "roughness across": (_share(np.abs(np.diff(planes, axis=2)).sum(), planes.size), LEVELS / 2),
        "roughness down": (_share(np.abs(np.diff(planes, axis=1)).sum(), planes.size), LEVELS / 2),
        "likeness of changes across": ((strong[..., 1:] * strong[..., :-1]).sum() / energy, 4 * SHARE),
        "likeness of changes down": ((strong[:, 1:] * strong[:, :-1]).sum() / energy, 4 * SHARE),
        "likeness of channels' changes": (channels * np.vdot(strong[0], strong[-1]) / energy, 4 * SHARE),
        "place of the change across": (weight.sum(0) @ np.linspace(-0.5, 0.5, width) / total, SHARE),
        "place of the change down": (weight.sum(1) @ np.linspace(-0.5, 0.5, height) / total, SHARE),
    }


def _of_mask(mask):
    """The ids tell where each pixel came from. An affine map is fitted to that."""
    ids = mask.astype(np.int64) - 1000
    is_inside = (ids >= 0) & (ids < HEIGHT * WIDTH)
    y, x = np.nonzero(is_inside)
    places = np.stack([x - (mask.shape[1] - 1) / 2, y - (len(mask) - 1) / 2, np.ones(len(x))])
    sources = np.stack(np.divmod(ids[is_inside], WIDTH)[::-1]) - [[(WIDTH - 1) / 2], [(HEIGHT - 1) / 2]]
    fit = np.linalg.solve(places @ places.T + 1e-6 * np.eye(3), places @ sources.T).T
    slopes = zip(["x by x", "x by y", "y by x", "y by y"], fit[:, :2].ravel(), strict=True)
    return {
        "mask's share outside": (1 - is_inside.mean(), SHARE),
        "mask's fill": (_share(mask[~is_inside].sum(dtype=float), mask.size), 2 * LEVELS),
        "mask's shift across": (fit[0, 2], PIXELS),
        "mask's shift down": (fit[1, 2], PIXELS),
        **{f"mask's slope of {name}": (slope, SHARE / 2) for name, slope in slopes},
        "mask's bending": (np.sqrt(_share(np.square(sources - fit @ places).sum(), sources.size)), PIXELS),
    }


def _of_boxes(boxes):
    corners = np.asarray(boxes, float).reshape(-1, 4)
    means = zip(["left", "top", "right", "bottom"], corners.sum(0) / max(len(corners), 1), strict=True)
    return {"count of boxes": (len(corners), SHARE)} | {f"boxes' {edge}": (at, 2 * PIXELS) for edge, at in means}


def figures(transform, sample, runs=64, level=1.0, before=None):
    """The mean and deviation of each measure of the results, as JSON could hold them, and fixed results' `pixels`.

    `level` is one level of 255 in the results' units. `before` is the image in those units, if the sample's is not.
    """
    before = np.atleast_3d(np.asarray(sample["image"] if before is None else before, np.float32)) / np.float32(level)
    rows = []
    first = None
    is_fixed = True
    for seed in range(runs):
        result = transform(sample, seed)
        image = np.atleast_3d(np.asarray(result["image"], np.float32)) / np.float32(level)
        first = image if first is None else first
        is_fixed = is_fixed and np.array_equal(image, first)
        is_changed = image.shape != before.shape or np.abs(image - before).max() > 1.5
        row = {"share of samples changed": (is_changed, SHARE)} | _of_image(before, image)
        row |= _of_mask(np.asarray(result["mask"])) if "mask" in result else {}
        rows.append(row | (_of_boxes(result["boxes"]) if "boxes" in result else {}))
        # One that has changed nothing so far may only be rare.
        if is_fixed and len(rows) >= ENOUGH_ALIKE * (1 if is_changed else 3):
            break
    values = np.array([[value for value, _ in row.values()] for row in rows], float)
    return {
        "runs": len(rows),
        "dtype": np.asarray(result["image"]).dtype.name,
        "measures": {name: [values[:, k].mean(), values[:, k].std()] for k, name in enumerate(rows[0])},
        "pixels": first.ravel() if is_fixed else None,
    }


def _thinned(pixels, count):
    return np.asarray(pixels)[np.linspace(0, len(pixels) - 1, count).astype(int)]


def compact(found):
    """Figures to store: four digits of each, and a hundred of the pixels."""
    pixels = None if found["pixels"] is None else _thinned(found["pixels"], 100).round().astype(int).tolist()
    measures = {name: [float(f"{one:.4g}") for one in pair] for name, pair in found["measures"].items()}
    return found | {"measures": measures, "pixels": pixels}


def _floors():
    sample = scene()
    image = sample["image"].astype(np.float32)
    row = _of_image(image, image) | _of_mask(sample["mask"]) | _of_boxes(sample["boxes"])
    return {"share of samples changed": SHARE} | {name: floor for name, (_, floor) in row.items()}


FLOORS = _floors()


class Gap(NamedTuple):
    """A figure that differs by more than chance and rounding explain."""

    # The spread of a measure goes by the measure's name.
    measure: str
    phrase: str
    # How much of the difference they leave unexplained, in the measure's units.
    excess: float


def gaps(theirs, ours):
    """The figures that differ. `theirs` may be compact."""
    found = []
    if theirs["dtype"] != ours["dtype"]:
        found.append(Gap("dtype", f"dtype: {theirs['dtype']}, and ours {ours['dtype']}", 1))
    chance = np.sqrt(1 / theirs["runs"] + 1 / ours["runs"])
    for name, wanted in theirs["measures"].items():
        got = ours["measures"][name]
        error = max(wanted[1], got[1]) * chance
        # A share's spread follows from it.
        for k, what in enumerate([name] if name == "share of samples changed" else [name, f"spread of {name}"]):
            explained = ERRORS[k] * error + max(FLOORS[name], abs(wanted[k]) / 1000)
            excess = abs(wanted[k] - got[k]) - explained
            if not excess <= 0:
                found.append(Gap(name, f"{what}: {wanted[k]:.3g}, and ours {got[k]:.3g}", excess))
    is_same_shape = not any(gap.phrase.startswith(("height", "width", "channels")) for gap in found)
    are_fixed = theirs["pixels"] is not None and ours["pixels"] is not None
    if are_fixed and is_same_shape:
        apart = np.abs(_thinned(ours["pixels"], len(theirs["pixels"])) - theirs["pixels"])
        # OpenCV places samples to a 32nd of a pixel, which shows at an edge.
        if not (apart.mean() <= LEVELS and np.quantile(apart, 0.98) <= 4):
            phrase = f"pixels: {apart.mean():.2f} levels apart on average, and {apart.max():.0f} at most"
            found.append(Gap("pixels", phrase, max(apart.mean() - LEVELS, 0)))
    return found


def differences(theirs, ours):
    """A phrase for each gap."""
    return [gap.phrase for gap in gaps(theirs, ours)]


def is_near(theirs, ours):
    """What is asked even of a stated approximation: the same type, and a change about as large and as frequent."""
    is_faint = theirs["measures"]["size of the change"][0] < 2 * LEVELS
    names = ["height", "width", "channels"] + ["share of samples changed"] * (not is_faint)
    # A result of another size has no pixel of the input to be measured from.
    is_resized = (theirs["measures"]["height"][0], theirs["measures"]["width"][0]) != (HEIGHT, WIDTH)
    names.append("contrast" if is_resized else "size of the change")
    pairs = [(theirs["measures"][name][0], ours["measures"][name][0], FLOORS[name]) for name in names]
    return theirs["dtype"] == ours["dtype"] and all(max(a, b) <= 2 * (min(a, b) + floor) for a, b, floor in pairs)


def counts(verdicts):
    """One line, such as `3 agree, 1 own step`."""
    return ", ".join(f"{count} {verdict}" for verdict, count in collections.Counter(verdicts).most_common())
