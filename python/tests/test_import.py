"""Saved Albumentations pipelines of older generations, and what cannot be carried over."""

import json

import augspec
import numpy as np
import pytest
import yaml
from helpers import cli, noise, save


def saved(*transforms, release="2.0.8", **more):
    return {"__version__": release, "transform": transform("Compose", transforms=transforms, **more)}


def transform(name, **arguments):
    return {"__class_fullname__": name, "p": 1} | arguments


@pytest.fixture
def imported(tmp_path):
    return lambda document, *options, status=0: cli(
        "import", save(tmp_path / "a.json", json.dumps(document)), *options, status=status
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            transform("albumentations.augmentations.transforms.Blur", always_apply=True, p=0.1, blur_limit=5),
            transform("Blur", blur_limit=[3, 5]),
        ),
        (transform("RandomResizedCrop", height=8, width=9), transform("RandomResizedCrop", size=[8, 9])),
        (
            transform("Rotate", border_mode=0, value=3, mask_value=255),
            transform("Rotate", fill=[3, 0, 0], fill_mask=255),
        ),
        (transform("Rotate", always_apply=False), transform("Rotate", border_mode=4)),
        (
            transform("Affine", mode=0, cval=3, cval_mask=255),
            transform("Affine", border_mode=0, fill=[3, 0, 0], fill_mask=255),
        ),
        (transform("GaussNoise", var_limit=[650.25, 2601]), transform("GaussNoise", std_range=[0.1, 0.2])),
        (
            transform("CoarseDropout", min_holes=2, max_holes=4, max_height=8, min_width=1, max_width=3, fill_value=5),
            transform(
                "CoarseDropout", num_holes_range=[2, 4], hole_height_range=[8, 8], hole_width_range=[1, 3], fill=5
            ),
        ),
        (
            transform("JpegCompression", quality_lower=40, quality_upper=60),
            transform("ImageCompression", quality_range=[40, 60]),
        ),
        (
            transform("RandomContrast", limit=0.3),
            transform("RandomBrightnessContrast", brightness_limit=0, contrast_limit=0.3),
        ),
    ],
    ids=lambda one: one["__class_fullname__"][-17:],
)
def test_generations_mean_the_same(old, new, imported):
    assert yaml.safe_load(imported(saved(old))) == yaml.safe_load(imported(saved(new)))


def test_a_mask_fill_and_boxes_become_inputs(imported):
    document = saved(transform("PadIfNeeded", min_height=8, min_width=8, border_mode=0, mask_value=255))
    document["transform"]["bbox_params"] = {"format": "yolo", "label_fields": ["ids"], "min_visibility": 0.3}
    inputs = yaml.safe_load(imported(document))["inputs"]
    assert (
        inputs["mask"]["fill"],
        inputs["bboxes"]["format"],
        inputs["bboxes"]["min visibility"],
        inputs["ids"]["of"],
    ) == (255, "cxcywh", 0.3, "bboxes")


def test_one_of_weighs_its_branches_and_always_applies_one(imported):
    branches = [transform("HorizontalFlip", p=0.2), transform("InvertImg", p=0.6)]
    (step,) = yaml.safe_load(imported(saved(transform("OneOf", p=0.3, transforms=branches))))["steps"]
    assert step == {
        "one of": {"weights": [0.2, 0.6], "p": 0.3, "steps": [{"horizontal flip": {"p": 1}}, {"invert": {}}]}
    }


def test_nothing_is_dropped_in_silence(imported):
    refusal = imported(
        saved(transform("Superpixels"), transform("Flip"), transform("Rotate", crop_border=True)), status=1
    )
    assert [line.split(":")[0].strip() for line in refusal.splitlines()[1:]] == [
        "Superpixels",
        "Rotate",
    ] and "crop_border" in refusal
    assert "# Approximates MotionBlur" in imported(saved(transform("MotionBlur")))


def test_a_key_chooses_among_several(imported):
    document = {"data": {"train": saved(transform("Cutout")), "test": saved()}}
    assert "`data.train`, `data.test`" in imported(document, status=1)
    assert "coarse dropout" in imported(document, "--key", "data.train")


IMAGE = noise(24, 32, 3)


@pytest.fixture
def loaded(imported):
    return lambda *transforms, **more: augspec.load(imported(saved(*transforms, **more)), threads=1)


def share_changed(pipeline):
    return (pipeline.batch(image=[IMAGE] * 400, epoch=0, index=range(400))["image"] != IMAGE).any((1, 2, 3)).mean()


@pytest.mark.parametrize("white", [65535, 4095])
def test_to_float_tells_the_inputs_dtype(white, loaded):
    pipeline = loaded(transform("ToFloat", max_value=white), transform("InvertImg"))
    assert np.allclose(pipeline(image=np.array([[[0, white, white // 5]]], "u2"))["image"], [1, 0, 0.8], atol=1e-6)


def test_noise_after_normalize_is_in_the_units_of_that_place(loaded):
    pipeline = loaded(transform("Normalize", mean=0, std=1), transform("GaussNoise", std_range=[0.1, 0.1]))
    assert pipeline(image=np.full((64, 64, 3), 128, "u1"), epoch=0, index=0)["image"].std() == pytest.approx(0.1, 0.05)


def test_a_negative_mask_fill_and_boxes_that_overhang(loaded):
    pad = transform("PadIfNeeded", min_height=26, min_width=32, fill_mask=-100)
    pipeline = loaded(pad, bbox_params={"format": "pascal_voc", "clip": True})
    done = pipeline(image=IMAGE, mask=np.ones((24, 32), "i4"), bboxes=[[-5, 2, 40, 10]])
    assert done["mask"][:2, 0].tolist() == [-100, 1] and done["bboxes"].tolist() == [[0, 3, 32, 11]]


@pytest.mark.parametrize(("name", "share"), [("RandomRotate90", 3 / 4), ("D4", 7 / 8)])
def test_turns_always_apply_unless_p_is_given(name, share, loaded):
    pipeline, square = loaded({"__class_fullname__": name}), IMAGE[:, :24]
    changed = [(pipeline(image=square, epoch=0, index=i)["image"] != square).any() for i in range(400)]
    assert np.mean(changed) == pytest.approx(share, abs=0.07)


def test_shift_limits_within_one_are_fractions(loaded):
    shift = transform("RGBShift", r_shift_limit=[0.2, 0.2], g_shift_limit=[20, 20], b_shift_limit=[0, 0])
    assert loaded(shift)(image=np.zeros((1, 1, 3), "u1"))["image"].tolist() == [[[51, 20, 0]]]


RARE = transform("InvertImg", p=0.2)


@pytest.mark.parametrize(
    ("release", "container", "share"),
    [
        (
            "2.0.6",
            transform("OneOf", transforms=[transform("SomeOf", p=0.2, transforms=[transform("InvertImg")])]),
            0.2,
        ),
        ("2.0.6", transform("SomeOf", transforms=[RARE, RARE]), 0.2),
        ("2.0.5", transform("SomeOf", transforms=[RARE, RARE]), 1),
        ("1.4.10", transform("SomeOf", replace=True, transforms=[RARE, transform("NoOp", p=0.6)]), 0.25),
        ("1.3.1", transform("Sequential", p=0.2, transforms=[transform("InvertImg")]), 1),
        ("1.4.10", transform("Sequential", p=0.2, transforms=[transform("InvertImg")]), 0.2),
        ("0.5.2", transform("Compose", p=0.2, transforms=[RARE | {"always_apply": True}]), 1),
    ],
)
def test_containers_apply_as_often_as_in_their_release(release, container, share, loaded):
    assert share_changed(loaded(container, release=release)) == pytest.approx(share, abs=0.07 * (share < 1))


@pytest.mark.parametrize(("release", "count"), [("2.0.8", 2), ("1.3.1", 1)])
def test_a_mirror_copies_boxes_if_the_release_did(release, count, loaded):
    pad = transform("PadIfNeeded", min_height=24, min_width=60, border_mode=4)
    pipeline = loaded(pad, release=release, bbox_params={"format": "pascal_voc"})
    assert len(pipeline(image=IMAGE, bboxes=[[2, 2, 8, 8]])["bboxes"]) == count


def test_a_covered_box_goes(loaded):
    hole = transform("CoarseDropout", hole_height_range=[22, 22], hole_width_range=[30, 30])
    assert len(loaded(hole, bbox_params={"format": "pascal_voc"})(image=IMAGE, bboxes=[[8, 8, 16, 16]])["bboxes"]) == 0


@pytest.mark.parametrize(
    ("release", "arguments", "pixels"),
    [("2.0.8", {"sigma": 50, "approximate": True}, 1.55), ("1.4.24", {"sigma": 6}, 7.7)],
)
def test_elastic_shifts_as_far_as_its_release(release, arguments, pixels, loaded):
    elastic = transform("ElasticTransform", alpha=120, **arguments)
    ramp = np.broadcast_to(np.arange(256, dtype="u1")[:, None], (256, 256, 3))
    shifts = loaded(elastic, release=release)(image=ramp, epoch=0, index=0)["image"] - ramp.astype(float)
    assert shifts[32:-32, 32:-32].std() == pytest.approx(pixels, rel=0.15)


@pytest.mark.parametrize(("release", "sign"), [("1.1.0", 1), ("1.2.1", -1), ("1.4.18", -1), ("1.4.19", 1)])
def test_a_shear_has_the_direction_of_its_release(release, sign, imported):
    config = imported(saved(transform("Affine", shear={"x": 15, "y": 0}), release=release))
    assert yaml.safe_load(config)["steps"][0]["affine"]["shear x"] == [15 * sign] * 2


@pytest.mark.parametrize(
    ("release", "given", "step"),
    [
        ("1.3.1", transform("Blur", blur_limit=[3, 4]), {"box blur": {"size": 3}}),
        ("1.4.24", transform("AutoContrast"), {"equalize": {}}),
        ("2.0.8", transform("AutoContrast", method="pil"), {"auto contrast": {}}),
    ],
)
def test_special_values_mean_what_they_did(release, given, step, imported):
    assert yaml.safe_load(imported(saved(given, release=release)))["steps"] == [step]
