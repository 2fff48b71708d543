"""The noises behind colours and weather, what they do to NaN, and what they refuse."""

import math

import augspec
import numpy as np
import pytest
from helpers import GREY, load, noise

FLOATS = "image: {kind: image, dtype: float32, range: [0, 255]}"
FLAT = np.full((160, 200, 3), 100, "f4")
CLEAN = noise(32, 32, 3, dtype="f4")


def run(steps, image=FLAT, index=0):
    return load(steps, FLOATS)(image=image, epoch=0, index=index)["image"]


def likeness(values, step=1):
    return np.corrcoef(values[:, step:].ravel(), values[:, :-step].ravel())[0, 1]


@pytest.mark.parametrize(
    ("shape", "quantiles"),
    [("uniform", [-0.98 * 3**0.5, -(3**0.5) / 2]), ("laplace", [math.log(0.02) / 2**0.5, math.log(0.5) / 2**0.5])],
)
def test_other_shapes_of_noise(shape, quantiles):
    added = (run(f"gaussian noise: {{std: 10, distribution: {shape}}}") - 100) / 10
    wanted = [*quantiles, -quantiles[1], -quantiles[0]]
    assert np.quantile(added, [0.01, 0.25, 0.75, 0.99]) == pytest.approx(wanted, rel=0.03)


def test_coarse_noise():
    added = run("gaussian noise: {std: 10, resolution: 0.125, per channel: false}") - 100
    # Between two samples, linear interpolation keeps 2/3 of the variance, along each axis.
    assert added.std() == pytest.approx(10 * 2 / 3, rel=0.1)
    assert likeness(added) > 0.95 and abs(likeness(added, 16)) < 0.15 and np.ptp(added, axis=2).max() == 0


@pytest.mark.parametrize("per_channel", [False, True])
def test_impulses_have_their_chances(per_channel):
    out = run(f"impulse noise: {{amount: 0.2, salt: 0.25, per channel: {per_channel}}}")
    assert [(out == level).mean() for level in (0, 100, 255)] == pytest.approx([0.15, 0.8, 0.05], abs=0.006)
    assert np.ptp(out, axis=2).any() == per_channel and abs(likeness(out)) < 0.02


@pytest.mark.parametrize(("specks", "step", "mean"), [(False, 1 / 255, 255 * 0.4 * 0.2), (True, 0.4, 0.4 * 0.2)])
def test_iso_noise_counts_as_poisson(specks, step, mean):
    image = np.zeros_like(FLAT)
    image[80:] = 0.4 * 255
    counts = run(f"iso noise: {{intensity: 0.4, hue: 0, specks: {specks}}}", image)[:80, :, 0] / 255 / step
    assert [counts.mean(), counts.var()] == pytest.approx([mean, mean], rel=0.08)


def test_iso_noise_turns_the_hue():
    hsv = run("iso noise: {intensity: 0.5, hue: 0.04}, color space: {to: hsv}", FLAT * np.float32([0.5, 2, 0.5])) / 255
    assert [hsv[..., 0].mean(), hsv[..., 0].std()] == pytest.approx([1 / 3, 0.02], rel=0.02)


def test_fog_spans_its_depths_smoothly():
    depth = -np.log(1 - run("fog: {density: 0.5, variation: 0.6, color: 1}", 0 * FLAT)[..., 0] / 255)
    assert [depth.min(), depth.max()] == pytest.approx([0.2, 0.8], abs=1e-3) and likeness(depth) > 0.98


def test_rougher_clouds_have_finer_detail():
    steps = [f"uneven light: {{pattern: plasma, gain: 1, roughness: {roughness}}}" for roughness in (0.5, 1, 3)]
    smooth, middling, grainy = (likeness(run(step)) for step in steps)
    assert smooth > 0.98 > middling > 0.5 > grainy


@pytest.mark.parametrize("step", ["spatter: {amount: 0.2, size: 2, opacity: 1, color: 1}", "snow: {flakes: 0.2}"])
def test_blots_cover_their_share(step):
    assert np.mean([run(step, 0 * FLAT, index).mean() / 255 for index in range(4)]) == pytest.approx(0.2, abs=0.015)


STATISTICS = [
    "brightness contrast: {by mean: true, brightness: [0.2, 0.4]}",
    "instance normalize: {method: min max}",
    "instance normalize: {per channel: false}",
    "pca lighting: {shift: [1, 2], stretch: [3, 4]}",
    "clahe: {lab: true, tiles: 1}",
]


@pytest.mark.parametrize(
    "step",
    [
        *STATISTICS,
        *(f"color space: {{{way}: {space}}}" for way in ("to", "from") for space in ("hsv", "hls", "lab", "yuv")),
        *(f"grayscale: {{method: {method}}}" for method in ("mean", "max", "desaturate", "lab")),
        "color matrix: {matrix: sepia, temperature: 4000}",
        "tone curve",
        "tone curve: {per channel: true}",
        "stain jitter",
        "iso noise",
        "impulse noise: {amount: 1}",
        "gaussian noise: {std: 5, distribution: laplace, resolution: 0.5}",
        "fog",
        "rain: {drops: 50}",
        "snow: {flakes: 0.5}",
        "shadow: {darkness: 1, count: 9}",
        "sun flare",
        "spatter: {amount: 0.9, opacity: 1}",
        "uneven light: {pattern: plasma, contrast: 0.5}",
    ],
)
def test_one_nan_pixel_stays_one(step):
    image = CLEAN.copy()
    image[9, 20] = np.nan
    clean, holed = run(step, CLEAN), run(step, image)
    assert np.argwhere(np.isnan(holed)).tolist() == [[9, 20, channel] for channel in range(3)]
    assert np.nanmean(np.abs(holed - clean)) < 0.01 * np.ptp(clean)
    assert np.isnan(run(step, image * np.nan)).all()


@pytest.mark.parametrize("step", STATISTICS)
def test_statistics_pass_over_nan(step):
    image = CLEAN.copy()
    image[:, :16] = np.nan
    assert np.allclose(run(step, image)[:, 16:], run(step, image[:, 16:]), atol=1e-2)


def test_histograms_pass_over_nan():
    pair = [CLEAN.copy(), CLEAN[::-1] / 3]
    pair[0][:, :16] = pair[1][:, :16] = np.nan
    pipeline = load("match histogram: {amount: 1}", FLOATS)
    whole, half = (
        pipeline.batch(image=images, epoch=0, index=[0, 1])["image"] for images in (pair, [one[:, 16:] for one in pair])
    )
    assert np.isnan(whole[:, :, :16]).all() and np.array_equal(whole[:, :, 16:], half)
    assert np.quantile(half[0], [0.1, 0.9]) == pytest.approx(np.nanquantile(pair[1], [0.1, 0.9]), abs=1)


def test_a_flat_image_has_a_min_max_of_0():
    assert not run("instance normalize: {method: min max}", FLAT + 0.3).any()


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 1), (3, 17)])
def test_weather_on_tiny_images(size):
    steps = (
        "fog: {blur: 0.1}, rain: {drops: 100}, snow: {flakes: 0.3}, shadow: {blur: 2}, sun flare, spatter, iso noise"
    )
    out = run(f"{steps}, uneven light: {{pattern: plasma, contrast: 1}}, pca lighting", noise(*size, 3, dtype="f4"))
    assert out.shape == (*size, 3) and out.min() >= 0 and out.max() <= 255.001


@pytest.mark.parametrize(
    ("step", "inputs", "message"),
    [
        ("color matrix: {matrix: [[1, 0, 0], [1]]}", FLOATS, "differ in length"),
        ("color matrix: {matrix: [[1, 0, 0]], amount: 0.5}", FLOATS, "cannot be blended"),
        ("color matrix: {temperature: 3500, illuminant: daylight}", FLOATS, "4000"),
        ("color matrix: {matrix: sepia}", GREY, "3 channels"),
        ("stain jitter: {stains: [[1, 2, 3], [2, 4, 6]]}", FLOATS, "cannot be told apart"),
        ("channel shift: {limits: [0, 0]}", FLOATS, "limits"),
        ("shadow: {region: [0.8, 0, 0.2, 1]}", FLOATS, "no rectangle"),
        ("fog: {color: 200}", FLOATS, "fractions of the range"),
    ],
)
def test_refusals(step, inputs, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(step, inputs)
