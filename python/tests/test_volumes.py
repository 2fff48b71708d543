"""Volumes in memory: their geometry against SciPy and NumPy, their values, and what is refused."""

import pickle

import augspec
import numpy as np
import pytest
from helpers import load
from scipy import ndimage
from scipy.spatial.transform import Rotation

IMAGE = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}"
MASK = "mask: {kind: mask, dimensions: 3, fill: 9}"
BOTH = f"{IMAGE}, {MASK}"
VOXELS = np.random.default_rng(0).normal(size=(13, 18, 37)).astype(np.float32)
IDS = np.digitize(ndimage.gaussian_filter(VOXELS, 1), [-0.1, 0, 0.1]).astype(np.uint8)


def run(steps, inputs=IMAGE, index=0, **fields):
    return load(steps, inputs)(**(fields or {"image": VOXELS}), epoch=0, index=index)


def places(size, forward, spacing=(1, 1, 1), shift=(0, 0, 0), source=VOXELS.shape):
    """Where each voxel of the result lies in the source. `forward` acts on `(x, y, z)` in millimetres."""
    centred = np.indices(size).reshape(3, -1).T - (np.array(size) - 1) / 2 - shift
    back = (centred * spacing)[:, ::-1] @ np.linalg.inv(forward).T
    return (back[:, ::-1] / spacing + (np.array(source) - 1) / 2).T.reshape(3, *size)


TURN = "angle: [25, 25], angle y: [-10, -10], angle x: [40, 40], scale: 1.2, scale z: 0.9"
TURNED = Rotation.from_euler("xyz", [40, -10, 25], degrees=True).as_matrix() @ np.diag([1.2, 1.2, 0.9])


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 0.8, 0.7)])
@pytest.mark.parametrize(
    ("border", "mode"), [("constant, fill: 2", "grid-constant"), ("edge", "nearest"), ("mirror", "mirror")]
)
def test_an_affine_is_map_coordinates_in_millimetres(spacing, border, mode):
    step = f"affine: {{{TURN}, translate z: [2, 2], translate x: [-3, -3], whole pixels: true, size: [9, 20, 33], border: {border}}}"
    found = run(step, f"{IMAGE[:-1]}, spacing: {list(spacing)}}}, {MASK}", image=VOXELS, mask=IDS)
    at = places((9, 20, 33), TURNED, spacing, (2, 0, -3))
    np.testing.assert_allclose(
        found["image"][..., 0], ndimage.map_coordinates(VOXELS, at, order=1, mode=mode, cval=2), atol=1e-4
    )
    # Within a thousandth of a voxel of halfway, the later one is taken.
    assert (found["mask"] != ndimage.map_coordinates(IDS, at, order=0, mode=mode, cval=9)).mean() < 0.003


def test_smooth_labels_are_the_id_with_the_most_weight():
    found = run(f"affine: {{{TURN}}}", f"{MASK[:-1]}, interpolation: smooth}}", mask=IDS)["mask"]
    at, ids = places(IDS.shape, TURNED), np.array([0, 1, 2, 3, 9])
    weights = [
        ndimage.map_coordinates((IDS == id) * 1.0, at, order=1, mode="grid-constant", cval=id == 9) for id in ids
    ]
    second, first = np.sort(weights, axis=0)[-2:]
    is_clear = first - second > 0.002
    assert is_clear.mean() > 0.99 and np.array_equal(found[is_clear], ids[np.argmax(weights, axis=0)][is_clear])
    assert (found != run(f"affine: {{{TURN}}}", MASK, mask=IDS)["mask"]).mean() > 0.02


def test_steps_compose_into_one_resampling():
    steps = (
        f"resize: {{spacing: [2, 1, 0.5]}}, affine: {{{TURN}}}, center crop: {{size: [5, 6, 10]}}, depth flip: {{p: 1}}"
    )
    pipeline = load(steps, f"{IMAGE[:-1]}, spacing: [2, 1, 1]}}")
    at = places((5, 6, 10), TURNED, (2, 1, 0.5), source=(13, 18, 74))[:, ::-1]
    at[2] = (at[2] + 0.5) / 2 - 0.5
    found = pipeline(image=VOXELS, epoch=0, index=0)["image"][..., 0]
    np.testing.assert_allclose(found, ndimage.map_coordinates(VOXELS, at, order=1), atol=1e-4)
    matrix = pipeline.geometry(image=VOXELS, epoch=0, index=0)["image"].matrix
    np.testing.assert_allclose(matrix @ [3.5, 2.5, 1.5, 1], [*at[::-1, 1, 2, 3] + 0.5, 1])
    assert pipeline.explain().count("resample voxels") == 1


def test_a_turn_sees_nothing_beyond_an_earlier_crop():
    found = run(f"crop: {{size: [9, 10, 11], anchor: top left}}, affine: {{{TURN}}}")["image"][..., 0]
    at = places((9, 10, 11), TURNED, source=(9, 10, 11))
    np.testing.assert_allclose(
        found, ndimage.map_coordinates(VOXELS[2:11, :10, :11], at, order=1, mode="grid-constant"), atol=1e-4
    )


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        ("depth flip: {p: 1}", VOXELS[::-1]),
        ("vertical flip: {p: 1}", VOXELS[:, ::-1]),
        ("horizontal flip: {p: 1}", VOXELS[..., ::-1]),
        ("transpose", VOXELS.transpose(0, 2, 1)),
        ("rotate 90: {turns: 1}", np.rot90(VOXELS, 1, (1, 2))),
        ("rotate 90: {turns: 3, about: y}", np.rot90(VOXELS, 3, (0, 2))),
        ("rotate 90: {turns: 1, about: x}", np.rot90(VOXELS, 1, (0, 1))),
        ("center crop: {size: [3, 4, 5]}", VOXELS[5:8, 7:11, 16:21]),
        ("crop: {box: [1, 2, 6, 9]}", VOXELS[:, 2:9, 1:6]),
        ("pad: {size: [17, 1, 39], fill: 0.5}", np.pad(VOXELS, [(2, 2), (0, 0), (1, 1)], constant_values=0.5)),
        ("pad: {multiple: 8, border: mirror, position: top left}", np.pad(VOXELS, [(0, 3), (0, 6), (0, 3)], "reflect")),
        (
            "resize: {size: [26, 9, 50]}",
            ndimage.zoom(VOXELS, (2, 0.5, 50 / 37), order=1, mode="nearest", grid_mode=True),
        ),
        ("rotate: {angle: [30, 30]}", ndimage.rotate(VOXELS, 30, (1, 2), False, order=1, mode="grid-constant")),
        ("gaussian blur: {sigma: 1}", ndimage.gaussian_filter(VOXELS, 1, mode="mirror", radius=3)),
        ("box blur: {size: 3}", ndimage.uniform_filter(VOXELS, 3, mode="mirror")),
        ("instance normalize", (VOXELS - VOXELS.mean()) / VOXELS.std(ddof=1)),
        ("rescale: {percentiles: [0, 100], to: [0, 1]}", (VOXELS - VOXELS.min()) / np.ptp(VOXELS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_step_agrees_with_numpy_or_scipy_and_a_crop_after_it_changes_no_value(step, wanted):
    np.testing.assert_allclose(run(step)["image"][..., 0], wanted, atol=1e-4)
    first = round((len(wanted) - 1) / 2)
    part = run(f"{step}, crop: {{size: [1, 3, 4], anchor: bottom right}}")["image"][..., 0]
    np.testing.assert_allclose(part, wanted[first : first + 1, -3:, -4:], atol=1e-4)


def test_a_step_for_pictures_takes_each_slice_with_one_draw():
    step = "motion blur: {size: [3, 9]}"
    flat = load(step, "image: {kind: image, channels: 1, dtype: float32}")
    np.testing.assert_allclose(
        run(step)["image"], [flat(image=one, epoch=0, index=0)["image"] for one in VOXELS], atol=1e-5
    )


def test_noise_differs_between_slices():
    noise = run("gaussian noise: {std: [1, 1]}", image=np.zeros_like(VOXELS))["image"].reshape(13, -1)
    assert abs(noise.std() - 1) < 0.03 and np.abs(np.corrcoef(noise) - np.eye(13)).max() < 0.2


def test_elastic_shifts_are_as_strong_and_as_smooth_along_each_axis_in_millimetres():
    size, spacing = (40, 80, 80), np.array([2, 1, 1])
    grid = np.indices(size, np.float32).transpose(1, 2, 3, 0)
    inputs = "image: {kind: image, dimensions: 3, dtype: float32, spacing: [2, 1, 1]}"
    shifts = (run("elastic: {alpha: 50, sigma: 4, border: edge}", inputs, image=grid)["image"] - grid)[
        4:-4, 8:-8, 8:-8
    ] * spacing
    np.testing.assert_allclose(shifts.std((0, 1, 2)), 0.08 * 50 / 4, rtol=0.15)
    # Under a Gaussian, noise that is 2σ apart has a correlation of 1/e.
    for a, b in (shifts[4:], shifts[:-4]), (shifts[:, :, 8:], shifts[:, :, :-8]):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1] - np.exp(-1)) < 0.1


def test_the_logarithm_of_a_bias_field_is_a_cubic():
    field = np.log(run("uneven light: {pattern: bias, gain: 0.5}", image=np.ones_like(VOXELS))["image"]).ravel()
    z, y, x = (
        axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, side) for side in VOXELS.shape), indexing="ij")
    )
    terms = np.array([z**i * y**j * x**k for i, j, k in np.ndindex(4, 4, 4) if i + j + k <= 3]).T
    factors = np.linalg.lstsq(terms, field, rcond=None)[0]
    assert np.abs(terms @ factors - field).max() < 1e-4 and 0.35 < np.abs(factors).max() <= 0.5


@pytest.mark.parametrize(
    "before",
    ["", "depth flip, ", "resize: {scale: 1.3}, affine: {angle x: [-9, 9]}, elastic, ", "center crop: {size: 30}, "],
)
def test_a_crop_finds_a_rare_id_as_often_as_a_common_one(before):
    mask = np.zeros((40, 50, 60), np.uint8)
    mask[6:14, 11:20, 16:25], mask[30:32, 35:37, 40:42] = 1, 2
    pipeline = load(f"{before}random crop: {{size: 6, containing: {{field: mask, ids: balanced}}}}", MASK)
    found = pipeline.batch(mask=[mask] * 60, epoch=0, index=range(60))["mask"].reshape(60, -1)
    counts = [(found == id).any(1).sum() for id in (1, 2)]
    assert sum(counts) == 60 and min(counts) > 17


def test_a_margin_surrounds_the_same_window():
    for inputs, image, margin in (
        (IMAGE, VOXELS, [1, 0, 20]),
        (IMAGE.replace("dimensions: 3, ", ""), VOXELS[0], [2, 20]),
    ):
        plain = load("random crop: {size: 8}", inputs)
        corner = plain.parameters(image=image, epoch=0, index=0)[0]["draws"]["corner"]
        padded = np.pad(image, [(side, side) for side in margin], constant_values=3)
        wanted = padded[tuple(slice(at, at + 8 + 2 * side) for at, side in zip(corner, margin, strict=True))]
        assert np.array_equal(
            run(f"random crop: {{size: 8, margin: {margin}, fill: 3}}", inputs, image=image)["image"][..., 0], wanted
        )


def test_channels_come_first_under_chw_and_the_pipeline_survives_pickling():
    image = np.stack([VOXELS, -VOXELS], -1)
    pipeline = load(
        "random crop: {size: [4, 5, 6]}", IMAGE.replace("1", "2"), "outputs: {image: {layout: chw, matrix: true}}"
    )
    found = pickle.loads(pickle.dumps(pipeline))(image=image, epoch=0, index=0)
    x, y, z = found["image matrix"][:3, 3].astype(int)
    assert np.array_equal(found["image"], image[z : z + 4, y : y + 5, x : x + 6].transpose(3, 0, 1, 2))


def test_to_input_marks_what_the_output_does_not_show():
    pipeline = load("rotate 90: {turns: 1, about: y}, center crop: {size: [5, 4, 3]}", BOTH)
    sample = {"image": VOXELS, "mask": IDS, "epoch": 0, "index": 0}
    out, way = pipeline(**sample), pipeline.geometry(**sample)["image"]
    back, ids = way.to_input(out["image"][..., 0], "map"), way.to_input(out["mask"], "mask")
    is_shown = ~np.isnan(back)
    assert is_shown.sum() == 60 and np.array_equal(back[is_shown], VOXELS[is_shown])
    assert np.array_equal(ids, np.where(is_shown, IDS, 9))
    assert np.array_equal(way.to_output(IDS, "mask"), out["mask"])


def test_a_label_gives_each_sample_its_spacing():
    pipeline = load("resize: {spacing: [1, 1, 1]}", f"{IMAGE[:-1]}, spacing: voxel}}, voxel: {{kind: label}}")
    assert pipeline(image=VOXELS, voxel=[2, 1, 0.5], epoch=0, index=0)["image"].shape == (26, 18, 18, 1)
    with pytest.raises(augspec.DataError, match="three numbers above 0"):
        pipeline(image=VOXELS, voxel=[2, 0, 1], epoch=0, index=0)


@pytest.mark.parametrize(
    ("steps", "inputs", "message"),
    [
        ("random crop: {size: [8, 8]}", IMAGE, "two sides, and a volume has three"),
        ("random crop: {size: [8, 8, 8]}", "image: {kind: image}", "three sides, and a picture has two"),
        ("affine: {angle x: [-9, 9]}", "image: {kind: image}", "`angle x` is for volumes"),
        ("depth flip", "image: {kind: image}", "a picture has no depth"),
        ("perspective", IMAGE, "does not take volumes"),
        ("resize: {shorter side: 8}", IMAGE, "`shorter side` is for pictures"),
        ("resize: {size: 8, interpolation: bicubic}", IMAGE, "no such interpolation"),
        ("affine: {angle: [-9, 9]}", f"{IMAGE}, mask: {{kind: mask, dimensions: 3}}", "has no `fill`"),
        ("center crop: {size: 9}", f"{IMAGE[:-1]}, size: [8, 20, 20]}}", "needs 9×9×9, but the volume is 8×20×20"),
        ("center crop: {size: 2000}", IMAGE, "limit for an image"),
        ("", f"{IMAGE}, mask: {{kind: mask}}", "add `dimensions: 3`"),
        ("", f"{IMAGE}, boxes: {{kind: boxes}}", "lies in a plane"),
        ("", "mask: {kind: mask, interpolation: smooth}", "is for volumes"),
        ("", f"{IMAGE[:-1]}, spacing: voxel}}", "must name a label"),
    ],
)
def test_mistakes_are_found_before_a_voxel_is_read(steps, inputs, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(steps, inputs)


@pytest.mark.parametrize(
    ("steps", "fields", "message"),
    [
        ("", {"image": VOXELS[None], "mask": IDS}, "move the channels last"),
        ("", {"image": VOXELS[0], "mask": IDS}, r"as \[D, H, W\]"),
        ("", {"image": VOXELS, "mask": IDS[1:]}, "`mask` is 12×18×37, but to go with `image` it must be 13×18×37"),
        ("resize: {spacing: [1, 1, 1]}", {"image": VOXELS, "mask": IDS}, "give `spacing` in `inputs`"),
        ("random crop: {size: 14}", {"image": VOXELS, "mask": IDS}, "the volume is 13×18×37"),
        ("resize: {scale: 900}", {"image": VOXELS, "mask": IDS}, "limit"),
    ],
)
def test_samples_that_do_not_fit_are_named(steps, fields, message):
    with pytest.raises(augspec.DataError, match=message):
        run(steps, BOTH, **fields)
