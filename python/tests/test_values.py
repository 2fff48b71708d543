"""NaN, draws for each sample of a batch step, and configs that would do something else than was meant."""

import re

import augspec
import numpy as np
import pytest
from helpers import GREY, cli, load, noise, save

FLOATS = "image: {kind: image, dtype: float32, range: [0, 255]}"
CLEAN = noise(32, 32, 3, dtype="f4")
HOLED = CLEAN.copy()
HOLED[9, 20] = np.nan


@pytest.mark.parametrize(
    "step",
    [
        "instance normalize",
        "color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.2}",
        "auto contrast",
        "equalize",
        "clahe: {tiles: 2}",
        "jpeg compression",
        "posterize",
        "solarize",
        "gamma",
        "hue saturation value: {hue: [0.1, 0.2], saturation: [0.1, 0.2], value: [0.1, 0.2]}",
        "sensor noise",
        "resize: {size: 32}, grayscale, equalize",
    ],
)
def test_one_nan_pixel_stays_one(step):
    clean, holed = (load(step, FLOATS)(image=image, epoch=0, index=0)["image"] for image in (CLEAN, HOLED))
    assert np.argwhere(np.isnan(holed)).tolist() == [[9, 20, channel] for channel in range(3)]
    assert np.nanmean(np.abs(holed - clean)) < 0.01 * np.ptp(clean)


@pytest.mark.parametrize("channel", range(3))
@pytest.mark.parametrize("step", ["hue saturation value: {value: [0.1, 0.2]}", "color jitter: {hue: 0.2}"])
def test_a_pixel_that_lacks_a_channel_has_no_hue(step, channel):
    image = CLEAN.copy()
    image[9, 20, channel] = np.nan
    holed = load(step, FLOATS)(image=image, epoch=0, index=0)["image"]
    assert np.argwhere(np.isnan(holed)).tolist() == [[9, 20, each] for each in range(3)]


def test_statistics_pass_over_nan():
    image = CLEAN.copy()
    image[:, :16] = np.nan
    out = load("channel stats: {epsilon: 0}", FLOATS)(image=image)
    assert np.allclose([out["mean"], out["std"]], [np.nanmean(image, (0, 1)), np.nanstd(image, (0, 1), ddof=1)])
    for step in ("equalize", "clahe: {tiles: 1, clip limit: 2}", "instance normalize"):
        whole, half = (load(step, FLOATS)(image=one)["image"] for one in (image, image[:, 16:]))
        assert np.allclose(whole[:, 16:], half, atol=1e-4), step
    assert np.isnan(load("channel stats", FLOATS)(image=image * np.nan)["mean"]).all()


def mixed_shares(step, epoch):
    images = np.arange(8, dtype="f4").reshape(8, 1, 1) * np.ones((8, 20, 20), "f4")
    pipeline = load(step, "image: {kind: image, channels: 1, dtype: float32}, label: {kind: label, classes: 8}")
    out = pipeline.batch(image=images, label=np.arange(8), epoch=epoch, index=range(8))
    assert np.allclose(out["label"] @ np.arange(8), out["image"].mean((1, 2, 3)), atol=1e-4)
    assert ((out["label"] > 0).sum(1) <= 2).all()
    return out["label"].diagonal()


@pytest.mark.parametrize("step", ["mixup: {p: 0.5", "cutmix: {p: 0.5", "one of: {steps: [mixup, cutmix], p: 0.5"])
def test_a_batch_step_can_draw_for_each_sample(step):
    together, alone = (
        np.array([mixed_shares(step + key, epoch) for epoch in range(60)]) for key in ("}", ", per sample: true}")
    )
    assert np.ptp(together, axis=1).max() == 0
    assert 0.4 < (alone < 1).mean() < 0.6 and np.mean([len(set(shares)) for shares in alone]) > 4


def test_an_alpha_of_0_mixes_nothing():
    assert (mixed_shares("mixup: {alpha: 0}, cutmix: {alpha: 0}", 0) == 1).all()


@pytest.mark.parametrize("step", ["channel stats", "cropping: {dest size: 4}"])
def test_check_refuses_what_cannot_run_on_several_views(step):
    with pytest.raises(augspec.ConfigError, match="inside `views`"):
        load(f"views: {{into: image, count: 2, steps: []}}, {step}")
    assert load(f"views: {{into: two, count: 2, steps: [{step}]}}")(image=noise(8, 8, 3))


@pytest.mark.parametrize(
    ("steps", "warning", "meant"),
    [
        ("rescale: {to: [0, 1]}, pad: {size: 9, fill: 114}", "`fill` has 114", "pad: {size: 9, fill: 114}"),
        ("erasing: {fill: 0.5}", "`fill` has 0.5", "rescale: {to: [0, 1]}, erasing: {fill: 0.5}"),
        ("instance normalize, coarse dropout: {fill: 128}", "is normalised", "instance normalize, erasing: {noise: 1}"),
        ("gaussian noise: {std: 0.05}", "`std` has 0.05", "gaussian noise: {std: [0.05, 0.05]}"),
        ("rescale: {to: [0, 1]}, gaussian noise: {std: [3, 12]}", "`std` has 12", "gaussian noise: {std: [3, 12]}"),
        ("clip: {min: 0, max: 1}", "`max` has 1", "rescale: {to: [0, 1]}, clip: {min: 0, max: 1}"),
        ("rotate: {angle: 15}", "±15", "rotate: {angle: [15, 15]}"),
        ("affine: {shear x: 10}", "±10", "affine: {shear x: [-10, 10], scale: 2}"),
        ("brightness contrast: {contrast: 0.2}", "±0.2", "brightness contrast: {contrast: 0}"),
        (
            "sequence: {epochs: [0, 4], steps: [one of: {steps: [invert: {epochs: [5, 9]}]}]}",
            "never applies",
            "sequence: {epochs: [0, 5], steps: [invert: {epochs: [5, 9]}]}",
        ),
        ("invert: {per sample: true}", "no effect", "mixup: {per sample: true}"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_likely_slip_draws_a_warning(steps, warning, meant):
    with pytest.warns(augspec.ConfigWarning, match=warning):
        load(steps)
    assert load(meant).fingerprint != load("").fingerprint


@pytest.mark.parametrize(
    ("step", "hint"),
    [
        ("cutout", "`- coarse dropout: {"),
        ("ToTensorV2", "`- rescale: {to: [0, 1]}`, with `outputs: {image: {layout: chw}}`"),
        ("RandomHorizontalFlip", "`- horizontal flip"),
        ("rotate: {degrees: 15}", "calls it `angle`"),
        ("pad: {size: 9, value: 1}", "calls it `fill`"),
        ("center crop: 224", "`- center crop: {size: 224}`"),
        ("vertical flip: 0.2", "`- vertical flip: {p: 0.2}`"),
        ("one of: [invert, gamma]", "`- one of: {steps: [invert, gamma]}`"),
    ],
)
def test_another_librarys_words_get_ours(step, hint):
    with pytest.raises(augspec.ConfigError, match=re.escape(hint)):
        load(step)


def test_one_line_of_yaml_and_overrides_as_text(tmp_path):
    wanted = augspec.load({"steps": ["horizontal flip"], "seed": 1}).fingerprint
    assert augspec.load("steps: [horizontal flip]", ["seed=1"]).fingerprint == wanted
    assert augspec.load("{steps: [horizontal flip]}", "seed=1").fingerprint == wanted
    with pytest.raises(augspec.ConfigError, match="path=value"):
        load("", overrides=["seed"])
    config = save(tmp_path / "a: b.yaml", "steps: [random resized crop: {size: 8, id: crop}]")
    assert list(augspec.load(str(config))(image=noise(9, 9, 3))) == ["image"]
    resolved = cli("resolve", config, "--set", "steps.crop.scale.0=0.3", "--set", "steps.crop.size.1=6")
    assert "scale: [0.3, 1.0]" in resolved and "size: [8, 6]" in resolved
    with pytest.raises(augspec.ConfigError, match="set all of it"):
        load("color jitter: {hue: 0.1}", GREY, overrides={"steps.color jitter.hue.0": 0})
