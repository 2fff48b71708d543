"""What holes, safe crops, grid shuffle and the drawn filters do to each kind of field."""

import augspec
import numpy as np
import pytest
from helpers import GREY, load, noise

IMAGE = "image: {kind: image}"
WHITE = np.full((40, 60, 3), 255, "u1")
LEFT_HALF = "holes: 1, height: 40, width: 30, offset: [0, 0]"


def samples(pipeline, count, **fields):
    return [pipeline(epoch=0, index=index, **fields) for index in range(count)]


@pytest.mark.parametrize(
    "objects, rules, boxes",
    [
        ("keep", "", [[2, 2, 9, 9], [20, 5, 60, 9], [0, 20, 40, 30]]),
        ("drop", "", [[20, 5, 60, 9], [0, 20, 40, 30]]),
        ("drop", ", min visibility: 0.5", [[20, 5, 60, 9]]),
        ("shrink", "", [[30, 5, 60, 9], [30, 20, 40, 30]]),
    ],
)
def test_objects_under_a_hole(objects, rules, boxes):
    inputs = f"{IMAGE}, boxes: {{kind: boxes{rules}}}, ids: {{kind: label, of: boxes}}, points: {{kind: keypoints}}"
    given = [[2, 2, 9, 9], [20, 5, 60, 9], [0, 20, 40, 30]]
    out = load(f"coarse dropout: {{{LEFT_HALF}, objects: {objects}}}", inputs)(
        image=WHITE, boxes=np.float32(given), ids=np.arange(3), points=np.float32([[29.5, 3, 2], [30.5, 3, 2]])
    )
    assert out["boxes"].tolist() == boxes
    assert [given[row][1] for row in out["ids"]] == [box[1] for box in boxes]
    assert out["points"][:, 2].tolist() == [2 * (objects == "keep"), 2]


@pytest.mark.parametrize("least, count", [(0.12, 1), (0.13, 0)])
def test_an_oriented_box_loses_its_own_area(least, count):
    # An eighth of this diamond shows, and a quarter of the upright box around it.
    inputs = f"{IMAGE}, boxes: {{kind: boxes, format: xyxyxyxy, min visibility: {least}}}"
    diamond = np.float32([[22, 4, 38, 20, 22, 36, 6, 20]])
    out = load(f"coarse dropout: {{{LEFT_HALF}, objects: shrink}}", inputs)(image=WHITE, boxes=diamond)
    assert len(out["boxes"]) == count
    assert np.allclose(out["boxes"], np.float32([[30, 12, 38, 20, 30, 28, 22, 20]])[:count], atol=0.8)


def test_holes_lie_in_the_objects_with_the_ids():
    inputs = f"{IMAGE}, mask: {{kind: mask}}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}"
    mask = np.zeros((40, 60), "u1")
    mask[4:14, 4:14], mask[20:36, 30:46] = 1, 2
    fields = {"mask": mask, "boxes": np.float32([[4, 4, 14, 14], [30, 20, 46, 36]]), "ids": np.array([1, 2])}
    for inside in "ids", "mask":
        step = f"coarse dropout: {{inside: {inside}, ids: [2], holes: 1, height: 0.25, width: 0.25}}"
        holes = np.array([out["image"][..., 0] == 0 for out in samples(load(step, inputs), 30, image=WHITE, **fields)])
        assert (holes.sum((1, 2)) == 16).all()
        assert (holes[:, mask == 2].sum(1) >= (16 if inside == "ids" else 4)).all()


def test_stripes_and_regular_grids():
    step = "coarse dropout: {stripes: vertical, holes: 1, width: [0, 2], whole pixels: true}"
    holes = [out["image"][..., 0] == 0 for out in samples(load(step), 40, image=WHITE)]
    assert {hole.sum() for hole in holes} == {0, 40, 80}
    assert all((hole == hole[0]).all() for hole in holes)
    image = load("coarse dropout: {cell size: 10, regular: true, holes: 1, height: 0.5, width: 0.3}")(image=WHITE)
    assert np.array_equal(image["image"], np.tile(image["image"][:10, :10], (4, 6, 1)))
    assert (image["image"] == 0).mean() == 0.15


@pytest.mark.parametrize("kind, colours", [("holes", range(1, 2)), ("pixels", range(1190, 1201))])
def test_random_fills(kind, colours):
    image = load(f"coarse dropout: {{{LEFT_HALF}, random fill: {kind}}}")(image=WHITE)["image"]
    assert len(np.unique(image[:, :30].reshape(-1, 3), axis=0)) in colours
    assert (image[:, 30:] == 255).all()
    assert (image[:, :30] != 255).any()


def test_mask_dropout_takes_an_object_with_its_box_and_label():
    inputs = (
        f"{IMAGE}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}, masks: {{kind: mask, of: boxes, fill: 0}}"
    )
    masks = np.zeros((2, 40, 60), "u1")
    masks[0, 4:14, 4:14], masks[1, 20:36, 30:46] = np.tri(10), np.tri(16)
    fields = {"masks": masks, "boxes": np.float32([[4, 4, 14, 14], [30, 20, 46, 36]]), "ids": np.arange(2)}
    outs = samples(load("mask dropout: {from: masks}", inputs), 12, image=WHITE, **fields)
    assert {int(out["ids"][0]) for out in outs} == {0, 1}
    for out in outs:
        assert np.array_equal(out["masks"], masks[out["ids"]])
        assert np.array_equal(out["image"][..., 0] == 0, masks[1 - out["ids"][0]])


def test_a_safe_crop_takes_every_margin_and_cuts_no_box():
    pipeline = load("safe crop", f"{IMAGE}, boxes: {{kind: boxes}}", "outputs: {image: {stack: false}, boxes: {}}")
    outs = samples(pipeline, 80, image=WHITE, boxes=np.float32([[3, 2, 10, 10], [40, 30, 57.5, 38]]))
    assert all(np.ptp(out["boxes"].reshape(4, 2), 0).tolist() == [54.5, 36] for out in outs)
    assert {out["boxes"][0, 0] for out in outs} == {1, 2, 3}
    assert {out["image"].shape[0] for out in outs} == {38, 39, 40}


def test_keypoints_and_frames_follow_a_grid_shuffle():
    image, pixels = noise(23, 31, 3), np.mgrid[:31:3, :23:3].reshape(2, -1).T
    inputs = f"{IMAGE}, points: {{kind: keypoints}}, clip: {{kind: image, frames: 2}}"
    out = load("grid shuffle: {cells: 4}", inputs)(image=image, points=pixels + 0.5, clip=np.stack([image, image]))
    x, y = out["points"].astype(int).T
    assert not np.array_equal(out["image"], image)
    assert np.array_equal(out["image"][y, x], image[pixels[:, 1], pixels[:, 0]])
    assert (out["clip"] == out["image"]).all()


@pytest.mark.parametrize(
    "step, other, message",
    [
        ("grid shuffle", "{kind: boxes}", "cannot follow"),
        ("grid shuffle", "{kind: map, channels: 2, holds: flow}", "cannot follow"),
        ("safe crop", "{kind: mask}", "there are none"),
        ("mask dropout: {from: other}", "{kind: boxes}", "marks no objects"),
        ("mask dropout: {from: other}", "{kind: mask, frames: 2}", "views or frames"),
        ("coarse dropout: {mask fill: 300}", "{kind: mask}", "cannot hold 300"),
        ("convolve: {weights: [[1, 1]]}", "{kind: mask}", "odd sides"),
        ("optical distortion: {red: 0.1}", "{kind: image, channels: 1}", "not RGB"),
    ],
)
def test_refusals(step, other, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(step, f"{IMAGE}, other: {other}")


@pytest.mark.parametrize("rounds", [1, 3])
def test_glass_scatters_evenly_and_independently(rounds):
    places = np.dstack([*np.mgrid[:200, :200], np.zeros((200, 200))]).astype("u1")
    image = load(f"glass blur: {{sigma: 0, distance: 3, rounds: {rounds}}}")(image=places)["image"]
    moves = (image.astype(int) - places)[9:-9, 9:-9, :2]
    assert np.abs(moves).max() == 3 * rounds
    assert np.allclose(moves.mean((0, 1)), 0, atol=0.1)
    beside = np.concatenate([moves[1:, 1:], moves[1:, :-1], moves[:-1, 1:]], 2).reshape(-1, 6)
    assert np.allclose(np.cov(beside.T) / rounds, 4 * np.eye(6), atol=0.2)


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float32"])
def test_morphology_is_the_same_in_each_dtype(dtype):
    image, step = noise(9, 37, 1), "morphology: {operation: close, size: 4}"
    wide = load(step, f"image: {{kind: image, channels: 1, dtype: {dtype}}}")(image=image.astype(dtype))["image"]
    assert np.array_equal(wide, load(step, GREY)(image=image)["image"])


@pytest.mark.parametrize("step", ["morphology", "convolve", "glass blur", "zoom blur", "grid shuffle"])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 1)])
def test_tiny_pictures(step, size):
    assert (load(step)(image=np.full((*size, 3), 7, "u1"))["image"] == 7).all()
