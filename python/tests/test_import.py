"""Saved Albumentations pipelines of older generations, and what cannot be carried over."""

import json

import pytest
import yaml
from helpers import cli, save


def saved(*transforms):
    return {"__version__": "2.0.8", "transform": {"__class_fullname__": "Compose", "p": 1, "transforms": transforms}}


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
        (transform("Rotate", border_mode=0, value=3, mask_value=255), transform("Rotate", fill=3, fill_mask=255)),
        (transform("Rotate", always_apply=False), transform("Rotate", border_mode=4)),
        (transform("Affine", mode=0, cval=3, cval_mask=255), transform("Affine", border_mode=0, fill=3, fill_mask=255)),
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
    assert "# Approximates CLAHE" in imported(saved(transform("CLAHE")))


def test_a_key_chooses_among_several(imported):
    document = {"data": {"train": saved(transform("Cutout")), "test": saved()}}
    assert "`data.train`, `data.test`" in imported(document, status=1)
    assert "coarse dropout" in imported(document, "--key", "data.train")
