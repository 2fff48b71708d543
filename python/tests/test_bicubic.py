"""Bicubic warps, against PyTorch's `grid_sample`."""

import numpy as np
import pytest
import torch
from helpers import load

MARGIN = 64
PADDING = {"fill: 9": {"constant_values": 9}, "border: edge": {"mode": "edge"}, "border: mirror": {"mode": "reflect"}}


def turned(image, degrees, padding):
    (height, width), angle = image.shape[:2], np.radians(degrees)
    padded = np.pad(image.astype(float), [(MARGIN, MARGIN)] * 2 + [(0, 0)], **padding)
    y, x = np.meshgrid(np.arange(height) + 0.5 - height / 2, np.arange(width) + 0.5 - width / 2, indexing="ij")
    places = np.stack([x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)], -1)
    grid = torch.from_numpy(2 * places / padded.shape[1::-1])[None]
    planes = torch.from_numpy(padded).permute(2, 0, 1)[None]
    return torch.nn.functional.grid_sample(planes, grid, "bicubic", align_corners=False)[0].permute(1, 2, 0).numpy()


@pytest.mark.parametrize("outside", PADDING)
@pytest.mark.parametrize("size", [(37, 50), (3, 19), (1, 1)])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint8", 1), ("uint16", 5), ("float32", 3)])
def test_every_border_and_type(outside, size, dtype, channels):
    image = np.random.default_rng(0).integers(0, 256, (*size, channels)).astype(dtype)
    steps = f"rotate: {{angle: [23, 23], interpolation: bicubic, {outside}}}"
    inputs = f"image: {{kind: image, dtype: {dtype}, channels: {channels}}}"
    found = load(steps, inputs, "outputs: {image: {dtype: float32}}")(image=image)["image"]
    np.testing.assert_allclose(found, turned(image, 23, PADDING[outside]), atol=0.02)


def test_a_window_reads_all_its_taps():
    image = np.random.default_rng(0).integers(0, 256, (60, 60, 3), "u1")
    steps = "invert, rotate: {angle: [10, 10], interpolation: bicubic, border: mirror}"
    whole = load(steps)(image=image)["image"]
    for left, top in [(0, 0), (25, 30), (55, 55)]:
        part = load(f"{steps}, crop: {{box: {[left, top, left + 5, top + 5]}}}")(image=image)["image"]
        assert np.abs(part.astype(int) - whole[top : top + 5, left : left + 5]).max() <= 1


def test_a_map_is_cubic_where_both_it_and_the_step_are():
    depth = np.random.default_rng(0).random((20, 20, 1), "f4")

    def moved(own, step):
        steps = f"rotate: {{angle: [23, 23], interpolation: {step}, border: edge}}"
        return load(steps, f"depth: {{kind: map, interpolation: {own}}}")(depth=depth)["depth"]

    np.testing.assert_allclose(moved("bicubic", "bicubic"), turned(depth, 23, {"mode": "edge"}), atol=1e-4)
    assert np.array_equal(moved("bicubic", "bilinear"), moved("bilinear", "bicubic"))


@pytest.mark.parametrize(("angle", "most"), [(90, 1), (23, 18)])
def test_nan_spreads_no_farther_than_the_taps(angle, most):
    image = np.ones((20, 20, 1), "f4")
    image[9, 9] = np.nan
    steps = f"rotate: {{angle: [{angle}, {angle}], interpolation: bicubic}}"
    found = load(steps, "image: {kind: image, dtype: float32, channels: 1}")(image=image)["image"]
    assert 1 <= np.isnan(found).sum() <= most
