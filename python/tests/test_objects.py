"""Boxes at the edges of the picture, in mirrors and in folds."""

import numpy as np
import pytest
from helpers import GREY, load, noise, refused

BLANK = np.zeros((100, 640), "u1")


def extent(mask):
    ys, xs = np.nonzero(mask)
    return np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])


def test_a_box_that_overhangs_can_be_clipped():
    with refused("outside: clip"):
        load("", f"{GREY}, boxes: {{kind: boxes}}")(image=BLANK, boxes=[[600, 10, 641, 50]])
    clipping = load("", f"{GREY}, boxes: {{kind: boxes, outside: clip}}, ids: {{kind: label, of: boxes}}")
    out = clipping(image=BLANK, boxes=[[700, 10, 720, 50], [600, 10, 641, 50]], ids=[1, 2])
    assert (out["boxes"].tolist(), out["ids"].tolist()) == ([[600, 10, 640, 50]], [2])
    with refused("not finite"):
        clipping(image=BLANK, boxes=[[np.nan, 1, 2, 3]], ids=[1])


def test_a_mirrored_border_copies_boxes():
    def padded(key):
        pipeline = load("pad: {padding: [5, 0, 0, 0], border: mirror}", f"{GREY}, boxes: {{kind: boxes{key}}}")
        return pipeline(image=BLANK, boxes=[[1, 4, 3, 6]])["boxes"].tolist()

    assert padded(", mirrored: ignore") == [[6, 4, 8, 6]]
    assert padded("") == padded(", mirrored: copy") == [[6, 4, 8, 6], [3, 4, 5, 6]]


@pytest.mark.parametrize(
    "step",
    [
        "pad: {size: 130, position: random, border: mirror}",
        "zoom out: {scale: [1, 4], border: mirror}, horizontal flip, pad: {size: 170, border: mirror}",
        "affine: {scale: [1, 1], translate x: [-0.9, 0.9], size: 130, interpolation: nearest, border: mirror}",
    ],
)
def test_each_copy_has_its_own_label_mask_and_keypoints(step):
    masks, boxes = np.zeros((2, 30, 40), "u1"), [[3, 4, 11, 9], [20, 14, 36, 27]]
    masks[0, 4:9, 3:11], masks[1, 14:27, 20:36] = 1, 1
    points = [[[x0, y0, 2], [x1, y0, 2]] for x0, y0, x1, _ in boxes]
    inputs = f"{GREY}, boxes: {{kind: boxes, mirrored: copy}}, ids: {{kind: label, of: boxes}}, "
    inputs += "masks: {kind: mask, of: boxes, fill: 0}, points: {kind: keypoints, of: boxes, flip pairs: [[0, 1]]}"
    for index in range(8):
        given = {"image": masks[0] * 5 + masks[1] * 9, "boxes": boxes, "ids": [5, 9], "masks": masks, "points": points}
        out = load(step, inputs)(epoch=0, index=index, **given)
        assert np.array_equal(np.tensordot(out["ids"], out["masks"], 1), out["image"][..., 0])
        for box, mask, (left, right) in zip(out["boxes"], out["masks"], out["points"], strict=True):
            assert np.array_equal(box, extent(mask))
            if box[2] - box[0] in (8, 16) and left[2] and right[2]:
                flips = int(left[1] == box[3]) + (left[0] == box[2])
                assert flips != 1 and {left[0], right[0]} == {box[0], box[2]}


@pytest.mark.parametrize(
    "step",
    [
        "elastic: {alpha: 200, sigma: 5}",
        "elastic: {alpha: 600, sigma: 3}",
        "optical distortion: {distortion: [-1, 10]}",
        "grid distortion: {cells: 30, distortion: [-0.9, 3]}",
    ],
)
def test_a_box_holds_its_object_where_the_picture_folds(step):
    mask = np.zeros((120, 120), "u1")
    mask[30:80, 40:90] = 1
    pipeline = load(step, "mask: {kind: mask, fill: 0}, boxes: {kind: boxes}")
    out = pipeline.batch(mask=[mask] * 100, boxes=[[[40, 30, 90, 80]]] * 100, epoch=0, index=range(100))
    for (box,), moved in zip(out["boxes"], out["mask"], strict=True):
        slack = (extent(moved) - box) * [1, 1, -1, -1]
        assert slack.min() >= -0.51 and np.median(slack) < 2


def test_mixing_cannot_gather_objects_without_end():
    pipeline = load("mixup, " * 30, f"{GREY}, boxes: {{kind: boxes}}")
    with refused("objects, and the limit is") as caught:
        pipeline.batch(image=noise(4, 8, 8), boxes=[[[1, 1, 5, 5]]] * 4)
    assert caught.value.kind == "limit"
