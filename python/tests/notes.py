"""What each of the translators' notes explains, and up to how much, on the scene of `comparison`.

A note goes by a few of its words. One that is not listed explains nothing.
"""

import re
from math import inf
from typing import NamedTuple


class Bounds(NamedTuple):
    """For each kind of measure, how far beyond chance and rounding it may differ."""

    dtype: float = 0
    # In levels of 255.
    levels: float = 0
    roughness: float = 0
    pixels: float = 0
    mask_fill: float = 0
    # As shares.
    frequency: float = 0
    area: float = 0
    likeness: float = 0
    place: float = 0
    mask_outside: float = 0
    mask_slope: float = 0
    # In pixels.
    mask_shift: float = 0
    mask_bending: float = 0
    box_edges: float = 0
    # In boxes.
    box_count: float = 0


# The measures of each kind. A result's height, width and channels are of none, so nothing explains them.
KINDS = {
    "dtype": "dtype",
    "levels": "size of the change|shift of channel|contrast|colourfulness",
    "roughness": "roughness",
    "pixels": "pixels",
    "mask_fill": "mask's fill",
    "frequency": "share of samples changed",
    "area": "share changed strongly",
    "likeness": "likeness",
    "place": "place of the change",
    "mask_outside": "mask's share outside",
    "mask_slope": "mask's slope",
    "mask_shift": "mask's shift",
    "mask_bending": "mask's bending",
    "box_edges": "boxes'",
    "box_count": "count of boxes",
}

# The change of a resized picture is measured from the pixels under the corners, so those under the centres are far off.
OTHER_NEAREST = Bounds(levels=25, pixels=20, area=0.3, likeness=0.8, place=0.01)
OTHER_TABLE = Bounds(levels=0.5, pixels=0.5)

ALBUMENTATIONS = {
    # Colours
    "Lab is exact": Bounds(pixels=4),
    "the table is Pillow's": OTHER_TABLE,
    "the original may give float64": Bounds(dtype=inf),
    "the count of photons is normal": Bounds(levels=30, area=0.05, likeness=0.09),
    # Filters
    "nothing is rounded inside the codec": Bounds(pixels=0.5),
    "the line is whole, even, and centred": Bounds(levels=1),
    "each pixel copies a neighbour": Bounds(levels=6.5, roughness=1.2, area=0.07),
    "the threshold is a hard one": Bounds(roughness=0.3),
    "the original may clip them": Bounds(levels=20, roughness=2.5, pixels=15, area=0.1, place=0.04),
    "the original's bytes wrap around": Bounds(levels=50, roughness=25, area=0.5, likeness=0.9, place=0.02),
    "normalised values are clipped": Bounds(levels=60, roughness=25, area=0.02, likeness=0.9, place=0.04),
    # Weather
    "the fog is smooth clouds": Bounds(levels=1.5, roughness=2, area=0.12, likeness=0.02),
    "the streaks' ends and edges": Bounds(levels=0.5),
    "the drops are even blots": Bounds(levels=8, roughness=1, area=0.08, likeness=0.12),
    "the gravel is blots": Bounds(levels=1, likeness=0.3, place=0.02),
    "noise summed over scales": Bounds(roughness=7, levels=12, area=0.1),
    # Resizes, pads and crops
    "masks are read under a pixel's centre": Bounds(mask_shift=0.8),
    "nearest sampling reads under a pixel's centre": OTHER_NEAREST,
    "the mirror does not repeat the edge": Bounds(levels=0.5, pixels=1.5, mask_bending=0.1),
    "a mirrored box may lie a pixel apart": Bounds(box_count=2, box_edges=16),
    "does not save its `position`": Bounds(
        levels=18,
        pixels=40,
        area=0.2,
        likeness=0.1,
        place=0.13,
        mask_slope=0.07,
        mask_shift=6.5,
        mask_bending=2.2,
        box_edges=9,
    ),
    "a single box is eroded too": Bounds(box_count=0.05),
    "the boxes' union is eroded": Bounds(box_count=0.05),
    # Warps
    "bicubically, and not by Lanczos": Bounds(roughness=1),
    "boxes turn about the picture's centre": Bounds(box_edges=0.2),
    "the corners move evenly": Bounds(box_count=0.04),
    "the original may resample twice": Bounds(roughness=0.7),
    "the original may lean to the top left": Bounds(levels=0.5, area=0.01, mask_shift=2, box_edges=1.2),
    "the bands are scaled": Bounds(levels=13, roughness=1.3, area=0.03, likeness=0.7, place=0.07, mask_outside=0.02),
    "the noise is about as strong": Bounds(levels=5, roughness=0.6, area=0.02, mask_bending=0.05),
    "within `sigma` of an edge": Bounds(frequency=1, mask_bending=0.15),
    "not also shifted by half a pixel": Bounds(
        levels=11,
        roughness=3.2,
        pixels=6.5,
        area=0.14,
        likeness=0.14,
        place=0.02,
        mask_shift=0.5,
        mask_bending=0.1,
    ),
    "boxes follow their outlines": Bounds(box_count=0.04, box_edges=0.7),
    "boxes stay as they are": Bounds(box_edges=32),
    # Holes
    "does not save its `fill_value`": Bounds(levels=26, roughness=1.2, likeness=2.3),
    "cells fill the picture": Bounds(levels=7, roughness=4, pixels=28, mask_fill=2.5, likeness=0.5),
    "a box that is wholly covered goes": Bounds(box_count=0.3, box_edges=4.5),
    "boxes are not cut to whole pixels": Bounds(box_count=0.05, box_edges=0.5),
}

# Most are comments in the config, with no warning.
TORCHVISION = {
    "`nearest` is torchvision's `nearest-exact`": OTHER_NEAREST,
    "half a pixel from that": Bounds(mask_shift=1.8),
    "blend once with the fill": Bounds(pixels=0.5),
    "equally near": Bounds(pixels=0.5),
    "cubic is that of": Bounds(pixels=0.5),
    "a level from libjpeg's": Bounds(pixels=0.5),
    "a pixel beside it": Bounds(box_edges=1),
    "stronger towards the edges": Bounds(levels=2, mask_bending=0.05),
}


def stated(notes, text):
    """The bounds of the notes that are in `text`."""
    return [bounds for words, bounds in notes.items() if words in text]


def of_case(patterns, case):
    """The bounds of the patterns that match `case`."""
    return [bounds for pattern, bounds in patterns.items() if re.search(pattern, case)]


def unexplained(gaps, allowed):
    """A phrase for each gap that the bounds in `allowed`, added up, do not cover."""

    def bound(gap):
        kinds = [kind for kind, measures in KINDS.items() if re.match(measures, gap.measure)]
        return sum(getattr(bounds, kind) for bounds in allowed for kind in kinds)

    return [gap.phrase for gap in gaps if not gap.excess < bound(gap)]
