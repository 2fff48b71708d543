"""Steps and keys for objects: fitted boxes, copy-paste, crops around objects, and padded batches."""

import json

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from helpers import CONFIGS, ROOT, as_bytes, load, noise, python, refused, save
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.rpn import AnchorGenerator
from torchvision.ops import masks_to_boxes
from torchvision.transforms.v2 import functional as F

INSTANCES = "image: {kind: image}, masks: {kind: mask, of: boxes, fill: 0}, ids: {kind: label, of: boxes}"
FITTED, LOOSE = (f"{INSTANCES}, boxes: {{kind: boxes{fit}}}" for fit in (", fit: mask", ""))
BOXES = "image: {kind: image}, boxes: {kind: boxes}"


def extents(masks):
    return masks_to_boxes(torch.from_numpy(masks)).numpy() + [0, 0, 1, 1]


def discs(seed, count=4):
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:48, :64]
    masks = np.array(
        [np.hypot(x - rng.integers(64), y - rng.integers(48)) < rng.integers(3, 16) for _ in range(count)], "u1"
    )
    return {
        "image": noise(48, 64, 3, seed=seed),
        "masks": masks,
        "ids": np.arange(count) + 10 * seed,
        "boxes": extents(masks),
    }


def coco(folder, count=4):
    rng, images, annotations = np.random.default_rng(0), [], []
    for i in range(count):
        height, width = map(int, rng.integers(90, 160, 2))
        save(folder / f"images/{i}.jpg", noise(height, width, 3, seed=i))
        images.append({"id": 7 * i + 1, "file_name": f"{i}.jpg", "height": height, "width": width})
        for category in 1, 2, 1:
            outline = (
                rng.uniform(0, 0.4, 2) * (width, height)
                + rng.uniform(0, 8, (4, 2))
                + [[0, 10], [30, 0], [40, 35], [5, 40]]
            )
            box = [*outline.min(0), *np.ptp(outline, axis=0)]
            fields = {"bbox": box, "area": box[2] * box[3], "segmentation": [outline.ravel().tolist()], "iscrowd": 0}
            annotations.append({"id": len(annotations) + 1, "image_id": 7 * i + 1, "category_id": category} | fields)
    categories = [{"id": 1, "name": "kite"}, {"id": 2, "name": "sail"}]
    save(
        folder / "annotations.json",
        json.dumps({"images": images, "annotations": annotations, "categories": categories}),
    )
    return folder


@pytest.mark.parametrize("index", range(8))
def test_a_fitted_box_is_its_masks_extent(index):
    steps = "rotate: {angle: [-90, 90]}, resize: {scale: [0.6, 2]}, random crop: {size: 28}, horizontal flip"
    sample = discs(index, 8)
    out, loose = (load(steps, inputs)(epoch=0, index=index, **sample) for inputs in (FITTED, LOOSE))
    shown = loose["masks"].any((1, 2))
    assert np.array_equal(out["masks"], loose["masks"][shown]) and np.array_equal(out["ids"], loose["ids"][shown])
    assert np.array_equal(out["boxes"], extents(out["masks"]))


def test_fit_needs_masks():
    with pytest.raises(augspec.ConfigError, match="no instance masks to fit"):
        load("", "image: {kind: image}, boxes: {kind: boxes, fit: mask}")


@pytest.mark.parametrize(
    "steps", ["", "resize: {scale: 2}, pad: {size: 140}, horizontal flip,", "rotate: {angle: [-30, 30]}, gamma,"]
)
def test_copy_paste_by_hand(steps):
    samples = [discs(seed) | {"scene": noise(48, 64, seed=seed).astype("i2")} for seed in range(3)]
    inputs = LOOSE + ", scene: {kind: mask, dtype: int16, fill: -1}"
    rest = "outputs: {image: {layout: chw}, masks: {stack: false}, boxes: {stack: false}, ids: {stack: false}}"
    fields = {name: [sample[name] for sample in samples] for name in samples[0]}
    before, after = (
        load(steps + last, inputs, rest).batch(epoch=0, index=range(3), **fields) for last in ("", "copy paste")
    )
    pasted = 0
    for own, other in (0, 2), (1, 0), (2, 1):
        taken = np.isin(before["ids"][other], after["ids"][own])
        covered, pasted = before["masks"][other][taken].any(0), pasted + taken.sum()
        for name in "image", "scene":
            assert np.array_equal(after[name][own], np.where(covered, before[name][other], before[name][own]))
        left = before["masks"][own] * ~covered
        shrunk = (left != before["masks"][own]).any((1, 2))
        kept, boxes = left.any((1, 2)) | ~shrunk, before["boxes"][own].copy()
        boxes[shrunk & kept] = extents(left[shrunk & kept])
        for name, mine in ("masks", left), ("boxes", boxes), ("ids", before["ids"][own]):
            assert np.array_equal(after[name][own], np.concatenate([mine[kept], before[name][other][taken]]))
    assert 2 < pasted < 10


def test_copy_paste_hides_keypoints_and_names_what_it_cannot_paste():
    masks = np.zeros((2, 1, 8, 8), "u1")
    masks[0, 0, :, :6] = masks[1, 0, :, 4:] = 1
    fields = {"image": noise(2, 8, 8, 3), "masks": masks, "boxes": [extents(one) for one in masks], "ids": [[0], [1]]}
    points = np.array([[[[1, 1, 2], [5, 1, 2]]], [[[5, 1, 2], [7, 1, 2]]]], "f4")
    out = load("copy paste: {share: 1}", LOOSE + ", points: {kind: keypoints, of: boxes}").batch(
        **fields, points=points
    )
    assert out["points"][..., 2].tolist() == [[[2, 0], [2, 2]], [[0, 2], [2, 2]]]
    for inputs, message in (
        (BOXES, "by their masks"),
        (LOOSE + ", points: {kind: keypoints}", "`points` cannot be pasted"),
    ):
        with pytest.raises(augspec.ConfigError, match=message):
            load("copy paste", inputs)


def test_mask_rcnn_computes_its_losses_on_the_recipe(tmp_path):
    sizes = {"steps.resize.longer side": [64, 200], "steps.pad.size": 128, "steps.random crop.size": 128}
    batches = [
        list(augspec.load(CONFIGS / "copy-paste.yaml", sizes, threads).loader(coco(tmp_path))) for threads in (1, 2)
    ]
    assert all(
        np.array_equal(a, b)
        for name in batches[0][0]
        for a, b in zip(batches[0][0][name], batches[1][0][name], strict=True)
    )
    (batch,) = augspec.torch.Loader(augspec.load(CONFIGS / "copy-paste.yaml", sizes), tmp_path)
    backbone = torch.nn.Conv2d(3, 8, 16, 16)
    backbone.out_channels = 8
    anchors = AnchorGenerator(((32, 64),), ((1.0,),))
    model = MaskRCNN(backbone, 3, min_size=128, max_size=128, rpn_anchor_generator=anchors, box_batch_size_per_image=8)
    targets = [
        dict(zip(("boxes", "labels", "masks"), each, strict=True))
        for each in zip(batch["boxes"], batch["classes"], batch["masks"], strict=True)
    ]
    losses = model(list(batch["image"]), targets)
    assert len(losses) == 5 and all(loss.isfinite() for loss in losses.values()) and losses["loss_mask"] > 0


def test_the_ground_truth_comes_back_through_the_source_matrix(tmp_path):
    printed = python(
        (ROOT / "examples/coco_evaluation.py").read_text(), coco(tmp_path) / "images", tmp_path / "annotations.json"
    )
    assert float(printed.split()[-1]) > 0.99


def test_a_padded_batch():
    images, masks = [noise(5, 9, 3), noise(7, 4, 3)], [noise(5, 9), noise(7, 4)]
    rest = "outputs: {image: {stack: pad, multiple: 4, layout: chw}, mask: {stack: pad}}"
    pipeline = load("", "image: {kind: image}, mask: {kind: mask, fill: 255}", rest)
    out = augspec.load(pipeline.to_yaml()).batch(image=images, mask=masks)
    assert out["image size"].tolist() == out["mask size"].tolist() == [[5, 9], [7, 4]]
    for i, (height, width) in enumerate(out["image size"]):
        assert np.array_equal(
            out["image"][i], np.pad(images[i].transpose(2, 0, 1), [(0, 0), (0, 8 - height), (0, 12 - width)])
        )
        assert np.array_equal(out["mask"][i], np.pad(masks[i], [(0, 7 - height), (0, 9 - width)], constant_values=255))
    for keys, message in (
        ("image: {multiple: 32}", "needs `stack: pad`"),
        ("boxes: {stack: pad}", "no image, mask or map"),
    ):
        with pytest.raises(augspec.ConfigError, match=message):
            load("", BOXES, f"outputs: {{{keys}}}")


def test_drawn_sides():
    def shapes(step):
        pipeline = load(step)
        return {pipeline(epoch=0, index=index, image=noise(10, 20, 3))["image"].shape[:2] for index in range(80)}

    assert shapes("resize: {shorter side: [5, 7], max size: 13}") == {(5, 10), (6, 12), (6, 13)}
    assert shapes("resize: {longer side: {name: choice, values: [8, 30]}}") == {(4, 8), (15, 30)}
    assert shapes("random crop: {height: [9, 99], width: [3, 4]}") == {(9, 3), (9, 4), (10, 3), (10, 4)}
    with refused("the crop needs 11×3"):
        shapes("random crop: {height: [11, 99], width: 3}")


def test_ten_crop_is_torchvisions():
    image = noise(256, 301, 3)
    crops = augspec.load(CONFIGS / "ten-crop.yaml", {"steps.normalize": {"mean": 0, "std": 1}})(image=image)["crops"]
    wanted = torch.stack(F.ten_crop(torch.from_numpy(image).permute(2, 0, 1), [224, 224]))
    np.testing.assert_allclose(crops * 255, wanted, atol=1e-3)


def test_steps_in_each_branch_take_overrides_and_steps_of_your_own():
    @augspec.step
    def halve(image):
        return image // 2

    steps = "views: {into: pair, each: [[], [halve, {pad: {id: last, size: 9}}]]}"
    image, changed = noise(4, 4, 3), {"steps.last.size": 4}
    assert np.array_equal(load(steps, steps=[halve], overrides=changed)(image=image)["pair"], [image, image // 2])


@pytest.mark.parametrize("field", ["boxes", "mask", "points"])
def test_a_crop_contains_its_target_from_every_place_that_can(field):
    mask = np.zeros((20, 30), "u1")
    mask[1, 17], mask[15:] = 3, 255
    sample = {
        "image": noise(20, 30, 3),
        "mask": mask,
        "boxes": [[17, 1, 18, 2]],
        "points": [[17.5, 1.5, 2], [3, 18, 0]],
    }
    pipeline = load(
        f"random crop: {{size: 4, containing: {field}}}",
        BOXES + ", mask: {kind: mask, fill: 255}, points: {kind: keypoints}",
    )
    corners = {tuple(pipeline.parameters(epoch=0, index=i, **sample)[0]["draws"]["corner"]) for i in range(100)}
    assert corners == {(top, left) for top in (0, 1) for left in range(14, 18)}


def test_a_box_crop_takes_one_object_and_turns_it_upright():
    inputs = BOXES + ", points: {kind: keypoints, of: boxes}"
    sample = {
        "image": noise(60, 80, 3),
        "boxes": [[10, 10, 20, 30], [40, 20, 60, 30]],
        "points": [[[15, 10, 2]], [[60, 25, 1]]],
    }
    pipeline = load("box crop: {size: [40, 20], scale: 2}", inputs)
    outs = [pipeline(epoch=0, index=index, **sample) for index in range(10)]
    found = {(*out["boxes"].ravel(), *out["points"].ravel()) for out in outs}
    assert found == {(5, 10, 15, 30, 10, 10, 2), (5, 17.5, 15, 22.5, 15, 20, 1)}
    turned = load("box crop: {size: [10, 30]}", "image: {kind: image}, boxes: {kind: boxes, format: cxcywhr}")
    out = turned(image=sample["image"], boxes=[[25, 35, 30, 10, 90]])
    assert np.array_equal(out["image"], np.rot90(sample["image"][20:50, 20:30], -1))
    np.testing.assert_allclose(out["boxes"], [[15, 5, 30, 10, 0]], atol=1e-4)


DOTA = "imagesource:GoogleEarth\r\ngsd:0.15\r\n10 20 30 10 35 20 15 30 small vehicle 0\r\n-2 0 8 0 8 4 -2 4 plane 1\r\n"


def oriented(folder, text, form, source):
    save(folder / "images/a.png", noise(40, 50, 3))
    save(folder / "labels/a.txt", text)
    inputs = f"image: {{kind: image}}, boxes: {{kind: boxes, format: {form}}}, classes: {{kind: label, of: boxes}}"
    return load("", inputs, f"data: {{source: {{image: images, boxes: {{path: labels, {source}}}}}}}").loader(folder)


def test_dota_and_yolos_oriented_lines(tmp_path):
    corners = [[10, 20, 30, 10, 35, 20, 15, 30], [-2, 0, 8, 0, 8, 4, -2, 4]]
    loader = oriented(tmp_path, "\ufeff" + DOTA, "xyxyxyxy", "format: dota, crowds: keep")
    (batch,) = loader
    np.testing.assert_allclose(batch["boxes"], [corners], atol=1e-5)
    assert (loader.classes, batch["classes"].tolist(), batch["boxes crowd"].tolist()) == (
        ["plane", "small vehicle"],
        [[1, 0]],
        [[0, 1]],
    )
    with pytest.warns(augspec.DataWarning, match="difficult"):
        (batch,) = oriented(tmp_path, DOTA, "xyxy", "format: dota")
    assert batch["boxes"].tolist() == [[[10, 10, 35, 30]]]
    yolo = "".join(f"3 {' '.join(map(str, np.divide(row, [50, 40] * 4)))}\n" for row in corners)
    said, unsaid = (
        list(oriented(tmp_path, yolo, "cxcywhr", f"format: yolo{lines}")) for lines in (", lines: oriented", "")
    )
    assert as_bytes(said) == as_bytes(unsaid)
    np.testing.assert_allclose(
        said[0]["boxes"], [[[22.5, 20, 500**0.5, 125**0.5, 26.56505], [3, 2, 10, 4, 0]]], atol=1e-4
    )
    for text, source in ("1 2 3 4 plane 0", "format: dota"), ("0 0.5 0.5 0.1 0.1", "format: yolo"):
        with refused(r"a\.txt.*line 1: it has \d"):
            list(oriented(tmp_path, text, "cxcywhr", source))
