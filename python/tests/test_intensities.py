"""Windows, percentiles, and the keys that value steps share, against NumPy."""

import pickle

import augspec
import numpy as np
import pytest
from helpers import cli, load, noise, save

cases = pytest.mark.parametrize


def floats(channels=3, more=""):
    return f"image: {{kind: image, channels: {channels}, dtype: float32{more}}}"


def scan(channels=3, size=(23, 37), seed=0):
    """Skewed, around 0, and with another spread in each channel."""
    values = np.random.default_rng(seed).gamma(2, 1, (*size, channels)) - 2
    return (values * np.arange(1, channels + 1)).astype(np.float32)


def run(steps, image, index=0, inputs=None):
    """The result, and the first step's draws."""
    pipeline = load(steps, inputs or floats(image.shape[2]))
    draws = pipeline.parameters(image=image, epoch=0, index=index)[0]["draws"]
    return pipeline(image=image, epoch=0, index=index)["image"], draws


def windowed(image, low, high):
    return np.clip((image.astype(float) - low) / (high - low), 0, 1)


def assert_close(found, wanted, atol=2e-5):
    np.testing.assert_allclose(found, wanted, rtol=0, atol=atol)


def test_a_window_needs_no_range_and_gives_one():
    ct = np.int16([[-3024, -160, 40, 240, 3071]])
    pipeline = load(
        "rescale: {low: -160, high: 240, to: [-1, 1]}, invert", "image: {kind: image, channels: 1, dtype: int16}"
    )
    assert_close(pipeline(image=ct)["image"].ravel(), [1, 1, 0, -1, -1])


def test_one_end_comes_from_the_range():
    image = noise(5, 7, 3)
    assert_close(load("rescale: {high: 100, to: [0, 1]}")(image=image)["image"], windowed(image, 0, 100))
    assert_close(load("rescale: {low: 100, to: [0, 1]}")(image=image)["image"], windowed(image, 100, 255))


@cases("per_channel", [False, True])
def test_a_drawn_window(per_channel):
    image = scan()
    found, draws = run(
        f"rescale: {{low: [-2, -1], high: [1, 3], to: [0, 1], per channel: {per_channel}}}".lower(), image
    )
    low, high = np.transpose(draws)
    assert len(set(low)) == (3 if per_channel else 1) and all((low < -1) & (high > 1))
    assert_close(found, windowed(image, low, high))


def test_a_window_after_a_z_score_can_be_normalised_again():
    image = scan(1)
    steps = "instance normalize, rescale: {low: -1, high: 2, to: [0, 1]}, normalize: {mean: 0.5, std: 0.5}"
    assert_close(run(steps, image)[0], windowed((image - image.mean()) / image.std(ddof=1), -1, 2) * 2 - 1)


@cases("per_channel", [False, True])
@cases("ends", [[2, 98], [0, 100], [0.5, 50], [49.9, 99.99]])
@cases("dtype", ["uint8", "uint16", "int16", "float32"])
def test_percentiles_are_numpys(dtype, ends, per_channel):
    image = scan(5)
    image = (
        image
        if dtype == "float32"
        else (image * 3 + 40 if dtype == "uint8" else image * 300 + 3000 * (dtype == "uint16")).astype(dtype)
    )
    step = f"rescale: {{percentiles: {ends}, to: [0, 1], per channel: {per_channel}}}".lower()
    found, _ = run(step, image, inputs=f"image: {{kind: image, channels: 5, dtype: {dtype}}}")
    assert_close(
        found, windowed(image, *np.percentile(image.astype(float), ends, axis=(0, 1) if per_channel else None))
    )


@cases("size", [(1, 2), (1, 3), (2, 2)])
def test_percentiles_between_few_values(size):
    image = scan(1, size)
    assert_close(
        run("rescale: {percentiles: [10, 80], to: [0, 1]}", image)[0], windowed(image, *np.percentile(image, [10, 80]))
    )


def test_percentiles_are_drawn_and_precede_a_crop():
    image = scan()
    found, [ends] = run("rescale: {percentiles: [[0, 10], [90, 100]], to: [0, 1]}, crop: {box: [0, 0, 9, 9]}", image)
    assert 0 < ends[0] < 10 and 90 < ends[1] < 100
    assert_close(found, windowed(image, *np.percentile(image, ends))[:9, :9])


@cases("hole", [-9999, np.nan])
def test_missing_pixels_do_not_count(hole):
    image = scan()
    image[:9, :, :2] = image[..., 2] = np.nan
    given = np.nan_to_num(image, nan=hole)
    inputs = floats(more="" if np.isnan(hole) else f", nodata: {hole}")
    found, _ = run(
        "rescale: {percentiles: [5, 95], to: [0, 1], per channel: true}, replace nan: {value: -1}", given, inputs=inputs
    )
    wanted = windowed(image[..., :2], *np.nanpercentile(image[..., :2], [5, 95], axis=(0, 1)))
    assert_close(found[..., :2], np.nan_to_num(wanted, nan=-1))
    assert (found[..., 2] == -1).all()
    found, _ = run(
        "gamma: {gamma: 2, range: sample, keep stats: true}, replace nan: {value: -99}", given, inputs=inputs
    )
    assert np.array_equal(found == -99, np.isnan(image))
    assert_close([found[found != -99].mean(), found[found != -99].std()], [np.nanmean(image), np.nanstd(image)])


@cases("background", [0, 700, -3.3])
def test_equal_percentiles_keep_what_stands_out(background):
    image = np.full((20, 20, 1), background, np.float32)
    assert not run("rescale: {percentiles: [2, 98], to: [0, 1]}", image)[0].any()
    image[3, 4] += 1
    assert np.array_equal(run("rescale: {percentiles: [2, 98], to: [0, 1]}", image)[0], image > image.min())


@cases(
    ("step", "message"),
    [
        ("rescale: {low: 0, to: [0, 1]}", "give `high` too"),
        ("rescale: {low: [0, 5], high: [4, 9], to: [0, 1]}", "black can be 5 and white 4"),
        ("rescale: {low: {name: normal, mean: 0, std: 1}, high: 9, to: [0, 1]}", "needs its `max`"),
        ("rescale: {percentiles: [98, 2], to: [0, 1]}", "first percentile can reach"),
        ("rescale: {percentiles: [2, 980], to: [0, 1]}", "from 0 to 100"),
        ("rescale: {percentiles: [2, 98], low: 0, to: [0, 1]}", "in place of"),
        ("instance normalize, gamma", "`range: sample`"),
        ("gamma: {keep stats: true}", "`range: sample`"),
        ("color jitter: {hue: 0.1, range: sample, per channel: true}", "`per channel` takes them apart"),
        ("gamma: {range: sample, p per channel: 2}", "p per channel"),
        ("gaussian blur: {range: sample}", "range"),
        ("gamma: {range: sample, gamma: {name: two sided, min: 2, max: 3}}", "give a `middle`"),
        ("gamma: {range: sample, gamma: {name: two sided, min: -1, max: 3}}", "out of range"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(step, floats())


COLOUR_STEPS = [
    "brightness contrast: {",
    "channel shift: {",
    "clahe: {",
    "color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1,",
    "equalize: {",
    "gamma: {",
    "hue saturation value: {hue: [0.1, 0.2],",
    "invert: {",
    "pca lighting: {",
    "posterize: {",
    "sharpen: {",
    "solarize: {",
    "stain jitter: {",
    "tone curve: {",
    "uneven light: {gain: [-0.7, -0.3],",
]


@cases("step", COLOUR_STEPS, ids=lambda step: step.split(":")[0])
def test_the_samples_range_is_as_if_it_were_declared(step):
    levels = noise(24, 32, 3)
    levels[0, :2, 0] = 0, 255
    image = levels / np.float32(32) - 3
    wanted, _ = run(step + "}", image, inputs=floats(more=f", range: [-3, {255 / 32 - 3}]"))
    assert np.abs(wanted - image).max() > 0.01
    assert_close(run(step + " range: sample}", image)[0], wanted, 1e-4)


@cases("per_channel", [False, True])
@cases("step", ["gamma: {gamma: 3,", "tone curve: {", "solarize: {"])
def test_keep_stats(step, per_channel):
    image, axis = scan(), (0, 1) if per_channel else None
    keys = f"{step} range: sample, per channel: {per_channel}".lower()
    changed = run(keys + "}", image)[0].astype(float)
    wanted = (changed - changed.mean(axis)) / changed.std(axis) * image.std(axis, float) + image.mean(axis, float)
    assert_close(run(keys + ", keep stats: true}", image)[0], wanted, 1e-4)


@cases("keys", ["", ", keep stats: true", ", keep stats: true, per channel: true, invert: true"])
def test_a_flat_image_stays(keys):
    image = np.full((9, 21, 2), -1.7, np.float32)
    assert_close(run(f"gamma: {{gamma: 0.5, range: sample{keys}}}", image)[0], image, 1e-6)


def test_the_darkest_pixels_stay_under_a_steep_curve():
    image = np.maximum(scan(1), 0) + np.float32(1000.3)
    found, _ = run("gamma: {gamma: 0.2, range: sample}", image)
    assert (found[image == image.min()] == image.min()).all()


@cases(
    "step",
    [
        "gamma: {{gamma: {}, range: sample, keep stats: true",
        "gamma: {{gamma: {}, range: sample, invert: true",
        "color jitter: {{contrast: [{0}, {0}], range: sample",
        "gaussian blur: {{sigma: {}",
        "downscale: {{scale: {}",
    ],
)
def test_each_channel_is_an_image_of_its_own(step):
    image = scan(6)
    drawn = step.replace("[{0}, {0}]", "{}").format("[0.3, 0.9]")
    found, draws = run(drawn + ", p per channel: 0.6, id: a}", image, index=1)
    assert None in draws and len({str(own) for own in draws}) > 2
    for channel, own in enumerate(draws):
        alone = image[..., [channel]]
        if own is None:
            assert np.array_equal(found[..., [channel]], alone)
        else:
            amount = next(iter(own.values())) if isinstance(own, dict) else own
            assert_close(found[..., [channel]], run(step.format(amount) + "}", alone)[0], 1e-4)


def test_fields_share_their_channels_draws():
    pipeline = load("gamma: {gamma: [0.5, 2], per channel: true}", "a: {kind: image}, b: {kind: image, channels: 1}")
    grey = noise(8, 8, 1)
    out = pipeline(a=grey.repeat(3, 2), b=grey)
    assert np.array_equal(out["a"][..., :1], out["b"]) and not np.array_equal(out["a"][..., 1:2], out["b"])


def test_colours_at_points_follow_their_picture():
    points = "cropping: {dest size: 16, subsample: {N: 64}}, "
    steps = "gamma: {gamma: [2, 3], range: sample, per channel: true}, rescale: {percentiles: [10, 90], to: [0, 1]}"
    image = noise(16, 16, 3)
    before, after = (load(points + more)(image=image, epoch=0, index=0) for more in ("", steps))
    [name] = [name for name, array in before.items() if array.shape == (64, 3)]
    for channel in range(3):
        order = np.argsort(before["src"][..., channel], axis=None)
        curve = [out["src"][..., channel].ravel()[order] for out in (before, after)]
        assert_close(after[name][:, channel], np.interp(before[name][:, channel], *curve), 0.01)


def test_the_keys_are_saved_and_explained(tmp_path):
    step = "gamma: {range: sample, keep stats: true, p per channel: 0.5}"
    pipeline, image = load(step, floats(9)), scan(9)
    wanted = pipeline(image=image, epoch=0, index=0)["image"]
    for copy in pickle.loads(pickle.dumps(pipeline)), augspec.load(pipeline.to_yaml(defaults=False)):
        assert np.array_equal(copy(image=image, epoch=0, index=0)["image"], wanted)
    explained = cli("explain", save(tmp_path / "a.yaml", pipeline.to_yaml()))
    assert "[the sample's range, keep stats, per channel, p 0.5 for each]" in explained


def test_statistics_span_a_volume():
    volume = scan(2, (5, 9, 21)) + np.arange(5, dtype=np.float32)[:, None, None, None]
    inputs, axes = floats(2, ", dimensions: 3"), (0, 1, 2)
    found, _ = run("rescale: {percentiles: [2, 98], per channel: true, to: [0, 1]}", volume, inputs=inputs)
    assert_close(found, windowed(volume, *np.percentile(volume, [2, 98], axes)))
    found, powers = run("gamma: {gamma: [0.5, 2], range: sample, per channel: true}", volume, inputs=inputs)
    low, high = volume.min(axes), volume.max(axes)
    assert_close(found, windowed(volume, low, high) ** powers * (high - low) + low, 1e-4)
