"""Operators whose meaning is a distribution or a rule, and not another library's values."""

import augspec
import numpy as np
import pytest
from helpers import CONFIGS, GREY, cli, load, noise, save

FLAT = np.full((200, 200, 3), 100, "u1")


def as_floats(steps, image=FLAT, inputs="image: {kind: image}"):
    return load(steps, inputs, "outputs: {image: {dtype: float32}}")(image=image, epoch=0, index=0)["image"]


def draws(steps, count=2000, inputs=GREY, **fields):
    pipeline, fields = load(steps, inputs), fields or {"image": noise(20, 30)}
    return [pipeline.parameters(epoch=0, index=index, **fields) for index in range(count)]


def test_gaussian_noise_is_normal_and_independent():
    added = as_floats("gaussian noise: {std: 10, mean: 2}") - 102
    assert np.allclose(np.quantile(added, [0.00135, 0.1587, 0.5, 0.8413, 0.99865]), [-30, -10, 0, 10, 30], atol=0.8)
    for axis in range(3):
        assert abs(np.mean(added * np.roll(added, 1, axis))) < 1.5
    assert np.ptp(as_floats("gaussian noise: {std: 10, per channel: false}"), axis=2).max() == 0


def test_other_noises():
    factors = as_floats("multiplicative noise: {factor: [0.5, 1.5]}") / 100
    assert np.allclose(np.quantile(factors, [0, 0.25, 1]), [0.5, 0.75, 1.5], atol=0.01)
    deviation = as_floats("sensor noise: {shot: 0.01, read: 0.05}").std() / 255
    assert deviation == pytest.approx((0.01 * 100 / 255 + 0.05**2) ** 0.5, rel=0.02)


def test_elastic_shifts_have_the_documented_size():
    ramp = np.tile(np.arange(400, dtype="f4"), (400, 1))
    warped = as_floats(
        "elastic: {alpha: 100, sigma: 6, border: edge}", ramp, "image: {kind: image, channels: 1, dtype: float32}"
    )
    assert (warped[..., 0] - ramp)[:, 20:-20].std() == pytest.approx(0.08 * 100 / 6, rel=0.12)


def test_holes():
    assert (as_floats("grid mask: {cells: 4, count: 5}") == 0).mean() == 5 / 16
    assert (as_floats("grid mask: {cells: 10, fraction: 0.3, fill: [1, 2, 3]}") == [1, 2, 3]).all(2).mean() == 0.3
    assert (as_floats("coarse dropout: {holes: 1, height: 7, width: 0.1}") == 0).sum() == 7 * 20 * 3
    assert (as_floats("erasing: {scale: 0.25, ratio: 1}") == 0).mean() == 0.25


def test_channels():
    pixel = np.uint8([[[10, 20, 30]]])
    assert as_floats("select channels: {channels: [2, 0, 0, 1]}", pixel).ravel().tolist() == [30, 10, 10, 20]
    assert np.allclose(as_floats("channel shift: {shift: 0.2, weights: [1, 0, -1]}", pixel), [61, 20, 0])
    shuffled = load("channel shuffle").batch(image=[pixel] * 99, epoch=0, index=range(99))["image"].reshape(99, 3)
    assert len(np.unique(shuffled, axis=0)) == 6 and (np.sort(shuffled) == [10, 20, 30]).all()


def test_downscale_is_two_resizes():
    image = noise(20, 30, 3)
    assert np.array_equal(
        as_floats("downscale: {scale: 0.5}", image),
        as_floats("resize: {size: [10, 15]}, resize: {size: [20, 30]}", image),
    )


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_remap(dtype):
    def remapped(keys):
        return load(f"remap: {{{keys}}}", f"mask: {{kind: mask, dtype: {dtype}}}")(mask=np.array([[0, 1, 7]], dtype))[
            "mask"
        ]

    assert remapped("from: [0], to: [255], shift: -1").tolist() == [[255, 0, 6]]
    assert remapped("from: [7, 1], to: [1, 2], others: 9").tolist() == [[9, 2, 1]]


def test_max_class_fraction_finds_the_boundary():
    mask = np.zeros((8, 40), "u1")
    mask[:, 20:] = 1

    def mixed(key):
        pipeline = load(f"random crop: {{size: 8{key}}}", "mask: {kind: mask}")
        return (
            np.abs(pipeline.batch(mask=[mask] * 300, epoch=0, index=range(300))["mask"].mean((1, 2)) - 0.5) <= 0.25
        ).mean()

    assert mixed("") < 0.25 and mixed(", max class fraction: 0.75") > 0.75


def test_iou_crop_keeps_the_boxes_whose_centres_it_holds():
    boxes = np.float32([[10, 10, 60, 60], [70, 70, 99, 99]])
    pipeline = load("iou crop: {overlaps: [0.5]}", f"{GREY}, boxes: {{kind: boxes}}")
    for index in range(50):
        given = {"image": noise(100, 100), "boxes": boxes, "epoch": 0, "index": index}
        window = pipeline.parameters(**given)[0]["draws"]
        start, size = np.array(window["corner"][::-1] * 2), np.array(window["size"][::-1] * 2)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 - start[:2]
        kept = np.clip(boxes - start, 0, size)[((centres > 0) & (centres < size[:2])).all(1)]
        assert len(kept) and np.array_equal(pipeline(**given)["boxes"], kept)


def test_a_mosaic_has_the_boxes_of_its_four_pictures():
    images = np.zeros((5, 20, 20), "u1")
    images[:, 4:12, 6:16] = np.arange(1, 6)[:, None, None]
    inputs = f"{GREY}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}"
    fields = {"image": images, "boxes": [[[6, 4, 16, 12]]] * 5, "ids": [[i] for i in range(1, 6)]}
    out = load("mosaic: {size: 40, center: [0.4, 0.6]}", inputs).batch(epoch=0, index=range(5), **fields)
    for own, (image, boxes, ids) in enumerate(zip(out["image"], out["boxes"], out["ids"], strict=True), 1):
        assert own in ids and len(set(ids)) == 4
        for box, number in zip(boxes, ids, strict=True):
            ys, xs, _ = np.nonzero(image == number)
            assert box.tolist() == [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]


def test_the_ultra_grid_is_the_batch_in_rows():
    images = noise(3, 4, 4, 3)
    keys = "random crop: true, shared crops: false, ultra grid: true, min crop size: 1.0"
    whole = load(f"cropping: {{dest size: 8, {keys}}}").batch(image=images)["src"][1]
    assert np.array_equal(whole, np.vstack([np.hstack(images[:2]), np.hstack(images[[2, 0]])]))


def test_a_fine_field_follows_its_coarse_one():
    low = noise(12, 14, 3)
    out = load(
        "random crop: {size: 5}, rotate 90, horizontal flip",
        "low: {kind: image}, high: {kind: image, like: low, scale: 3}",
    ).batch(low=[low] * 20, high=[low.repeat(3, 0).repeat(3, 1)] * 20)
    assert np.array_equal(out["high"], out["low"].repeat(3, 1).repeat(3, 2))


def test_truncation_piles_up_no_mass():
    angles = np.array(
        [steps[0]["draws"] for steps in draws("rotate: {angle: {name: normal, mean: 0, std: 10, min: 0, max: 10}}")]
    )
    assert 0 < angles.min() and angles.max() < 10 and np.median(angles) == pytest.approx(4.42, abs=0.3)


def test_containers_pick_as_told():
    chosen = [
        [entry["step"] for entry in steps]
        for steps in draws("one of: {weights: [3, 1], steps: [invert, gamma], p: 0.8}")
    ]
    assert np.allclose([chosen.count(one) / 2000 for one in (["invert"], ["gamma"], [])], [0.6, 0.2, 0.2], atol=0.03)
    some = {
        tuple(entry["step"] for entry in steps)
        for steps in draws("some of: {count: 2, steps: [invert, gamma, equalize]}", 50)
    }
    assert some == {("invert", "gamma"), ("invert", "equalize"), ("gamma", "equalize")}


def test_epochs_bound_a_step():
    pipeline = load("invert: {epochs: [1, 2]}", GREY)
    assert [pipeline(image=np.uint8([[0]]), epoch=epoch, index=0)["image"].item() for epoch in range(4)] == [
        0,
        255,
        255,
        0,
    ]


@pytest.mark.parametrize("path", sorted(CONFIGS.iterdir()), ids=lambda path: path.stem)
def test_each_recipe_starts_runs_and_previews(path, tmp_path):
    cli("init", path.stem, cwd=tmp_path)
    # These two take four crops or windows of each of the eight scenes.
    count = 32 if path.stem in ("sentinel-2", "slide-patches") else 8
    assert f"{count} samples" in cli("run", path.name, "--output", "out", cwd=tmp_path)
    # NaN fills up a polygon that has fewer corners than another.
    arrays = [array for name, array in np.load(tmp_path / "out/batch-000000.npz").items() if "words" not in name]
    assert all(np.isfinite(array).all() for array in arrays if array.dtype.kind != "U")
    assert augspec.load(tmp_path / path.name).preview(samples=1, draws=1)._repr_png_().startswith(b"\x89PNG")


def test_the_yolo_recipe_closes_its_mosaic(tmp_path):
    for i in range(4):
        save(tmp_path / f"images/{i}.jpg", noise(48, 64, 3))
        save(tmp_path / f"labels/{i}.txt", "7 0.5 0.5 0.6 0.6\n")
    loader = augspec.load(CONFIGS / "yolo.yaml").loader(tmp_path)
    assert next(iter(loader))["boxes count"].max() > 1
    loader.set_epoch(90)
    assert next(iter(loader))["classes"].tolist() == [[7]] * 4
