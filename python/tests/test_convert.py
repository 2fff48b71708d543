"""`augspec.convert` on Albumentations' live pipelines: what becomes a step, what an own step, and what is said."""

import contextlib
import inspect
import json
import pickle
import random
import threading
import warnings

import augspec
import numpy as np
import pytest
import torch
import yaml
from albumentations_cases import NEEDED, A, classes
from augspec import _native
from augspec._convert import translate
from comparison import scene
from helpers import noise
from PIL import Image, ImageFont
from torchvision import tv_tensors
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore")
IMAGE, MASK, BOXES = scene().values()
WITH_MASK = {"mask": {"kind": "mask", "dtype": "uint16"}}


METADATA = {
    "FDA": {"fda_metadata": [IMAGE[::-1], IMAGE[:40]]},
    "HistogramMatching": {"hm_metadata": [IMAGE // 2]},
    "Mosaic": {"mosaic_metadata": [{"image": IMAGE // 2}]},
    "OverlayElements": {"overlay_metadata": [{"image": IMAGE[:9, :9] // 2, "bbox": (0.1, 0.25, 0.5, 0.75)}]},
    "PixelDistributionAdaptation": {"pda_metadata": np.stack([IMAGE // 2])},
    "RandomCropNearBBox": {"cropping_bbox": [10, 10, 40, 40]},
    "TextImage": {"textimage_metadata": {"bbox": [0.1, 0.1, 0.8, 0.5], "text": "two words"}},
}


def without_arguments():
    found = {}
    for name, kind in classes().items():
        with contextlib.suppress(ValueError, TypeError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found[name] = kind()
    return found


def saved_without_arguments():
    """Albumentations refuses to save the others."""
    unsaved = "FDA", "HistogramMatching", "Lambda", "PixelDistributionAdaptation"
    return {name: A.to_dict(one)["transform"] for name, one in without_arguments().items() if name not in unsaved}


def imported(saved):
    """The config of a saved transform, or `None` if it is refused."""
    with contextlib.suppress(augspec.ConfigError):
        described = {"library": "Albumentations", "version": A.__version__, "transform": saved}
        return json.loads(_native.translate(json.dumps(described), None))["config"]


def test_most_transforms_import_as_built_in_steps():
    configs = {name: imported(saved) for name, saved in saved_without_arguments().items()}
    assert len(configs) == 94 and {name for name, config in configs.items() if not config} == {
        *("Mosaic", "OverlayElements", "PiecewiseAffine", "RandomCropFromBorders", "RandomCropNearBBox"),
        *("SafeRotate", "Superpixels", "ThinPlateSpline"),
    }


def test_an_argument_that_is_left_out_has_its_default():
    for name, saved in saved_without_arguments().items():
        assert imported({"__class_fullname__": name}) == imported(saved), name


@pytest.mark.parametrize("name", classes())
def test_every_transform_converts_and_repeats(name, tmp_path):
    kind, font = classes()[name], tmp_path / "font.ttf"
    font.write_bytes(ImageFont.load_default().font_bytes)
    values = NEEDED | {"font_path": font, "image": lambda image, **_: image[::-1]}
    transform = kind(**{key: values[key] for key in inspect.signature(kind).parameters if key in values}, p=1)
    pipeline = augspec.convert(A.Compose([transform]), threads=1)
    fields = METADATA.get(name) or {
        "FromFloat": {"image": IMAGE.astype("f4") / 255},
        **{name: {"bboxes": BOXES / 80} for name in ["BBoxSafeRandomCrop", "RandomSizedBBoxSafeCrop"]},
        **{name: {"mask": IMAGE[..., 0] // 200} for name in ["CropNonEmptyMaskIfExists", "MaskDropout"]},
    }.get(name, {})
    one, again = (pipeline(**{"image": IMAGE} | fields, epoch=0, index=3)["image"] for _ in range(2))
    assert one.ndim == 3 and one.any() and np.array_equal(one, again)


def test_metadata_reaches_the_original_in_a_batch():
    original, (given,) = A.Compose([A.OverlayElements(p=1)]), METADATA["OverlayElements"].values()
    batch = augspec.convert(original).batch(image=[IMAGE] * 2, overlay_metadata=[given, given * 2])
    wanted = original(image=IMAGE, overlay_metadata=given)["image"]
    assert np.array_equal(batch["image"], [wanted] * 2) and not np.array_equal(wanted, IMAGE)
    with pytest.raises(augspec.DataError, match="use augspec's `mosaic` step"):
        augspec.convert(A.Mosaic(p=1))(image=IMAGE, mosaic_metadata=[{"image": IMAGE, "bboxes": BOXES}])


def test_an_own_step_draws_from_the_samples_seed_alone():
    pipeline = augspec.convert(A.Compose([A.ThinPlateSpline(p=1)]), inputs=WITH_MASK, threads=2)
    state = random.getstate(), np.random.get_state()[1].tobytes()
    batch = pipeline.batch(image=[IMAGE] * 3, mask=[MASK] * 3, epoch=1, index=[4, 5, 4])
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == state
    copy = pickle.loads(pickle.dumps(pipeline))(image=IMAGE, mask=MASK, epoch=1, index=4)
    for name in ("image", "mask"):
        assert np.array_equal(batch[name][0], batch[name][2]) and np.array_equal(batch[name][0], copy[name])
        assert not np.array_equal(batch[name][0], batch[name][1])


def test_an_own_step_moves_boxes_and_drops_their_labels():
    crop = A.CropAndPad(px=(0, 0, 0, -32), keep_size=False)
    original = A.Compose([crop], bbox_params=A.BboxParams("coco", label_fields=["ids"]))
    given = {"image": IMAGE, "bboxes": BOXES - np.pad(BOXES[:, :2], [(0, 0), (2, 0)]), "ids": [7, 8, 9]}
    ours, theirs = augspec.convert(original)(**given), original(**given)
    assert ours["ids"].tolist() == theirs["ids"] == [8, 9] and np.array_equal(ours["image"], theirs["image"])
    assert np.allclose(ours["bboxes"], theirs["bboxes"], atol=1e-3)


@pytest.mark.parametrize("least", [(71, 95), (300, 300)])
def test_an_own_step_that_pads_takes_small_and_large_pictures(least):
    original = A.PadIfNeeded(*least, position="bottom_right")
    pipeline = augspec.convert(A.Compose([original]))
    for image in IMAGE, np.tile(IMAGE, (5, 5, 1)):
        assert np.array_equal(pipeline(image=image)["image"], original(image=image)["image"])


def test_a_subclass_is_not_taken_for_its_base():
    class HorizontalFlip(A.HorizontalFlip):
        def apply(self, image, **_):
            return image[::-1]

    assert np.array_equal(augspec.convert(HorizontalFlip(p=1))(image=IMAGE)["image"], IMAGE[::-1])


def test_one_warning_lists_what_differs_and_strict_refuses_it():
    original = A.Compose([A.Superpixels(), A.HorizontalFlip(), A.MotionBlur()])
    with pytest.warns(augspec.ConfigWarning) as said:
        augspec.convert(original)
    (lines,) = [str(one.message).splitlines() for one in said if one.category is augspec.ConfigWarning]
    assert len(lines) == 3 and "Superpixels runs in Python" in lines[1] and "Approximates MotionBlur" in lines[2]
    with pytest.raises(augspec.ConfigError, match="Superpixels"):
        augspec.convert(original, strict=True)


def test_a_usual_pipeline_converts_strictly_with_its_dtype_and_layout():
    original = A.Compose([A.SmallestMaxSize(48), A.CenterCrop(41, 41), A.Normalize(), A.ToTensorV2()])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ours = augspec.convert(original, strict=True)(image=IMAGE)["image"]
    theirs = original(image=IMAGE)["image"].numpy()
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype) and np.abs(ours - theirs).max() < 0.02


def test_a_step_that_would_take_another_white_is_not_used():
    config, steps, _ = translate(A.Compose([A.ToFloat(100), A.InvertImg(p=1)]))
    assert len(steps) == 1 and list(yaml.safe_load(config)["steps"][1]) == ["original invert img"]


@augspec.step
def brighten(image, *, by: float = 10):
    return image + by


def test_a_converted_pipeline_is_a_layer_that_brings_its_own_steps():
    converted = augspec.convert(A.Compose([A.Lambda(image=lambda image, **_: image // 2)]), threads=1)
    assert augspec.load(converted).fingerprint == converted.fingerprint

    edited = yaml.safe_load(converted.to_yaml())
    with pytest.raises(augspec.ConfigError, match=r"augspec.load\(\[pipeline, CONFIG\]\)"):
        augspec.load(edited)
    edited["steps"].append("brighten")
    pipeline = augspec.load([converted, edited, {"data": {"limit": 2}}], steps=[brighten])
    (batch,) = pipeline.loader({"image": [IMAGE] * 5})
    np.testing.assert_array_equal(batch["image"], [IMAGE // 2 + 10] * 2)


def test_a_step_that_is_given_wins_over_a_layers():
    first = augspec.load("steps: [brighten]", steps=[brighten])

    @augspec.step(name="brighten")
    def darken(image, *, by: float = 10):
        return image * 0

    assert first(image=IMAGE)["image"].any()
    assert not augspec.load(first, steps=[darken])(image=IMAGE)["image"].any()


def test_an_own_step_inside_the_original_is_refused_with_the_way_to_add_it():
    from torchvision import transforms

    with pytest.raises(augspec.ConfigError, match="add `- brighten` to the pipeline's YAML"):
        augspec.convert(transforms.Compose([transforms.Resize(8), brighten]))


def test_an_original_never_draws_while_the_training_loop_does():
    is_training, overlapped = threading.Event(), threading.Event()

    def shifted(image, **_):
        if is_training.is_set():
            overlapped.set()
        return image // 2 + np.uint8(np.random.randint(100))

    def trained(threads):
        loader = augspec.convert(A.Lambda(image=shifted), threads=threads).loader(
            {"image": [IMAGE] * 64}, batch_size=16
        )
        np.random.seed(0)
        for batch in loader:
            is_training.set()
            overlapped.wait(0.05)
            yield batch["image"].tobytes(), np.random.rand()
            is_training.clear()

    assert list(trained(2)) == list(trained(1))
    assert not overlapped.is_set()


def test_what_depends_on_a_pictures_class_or_on_a_hook():
    picture = Image.fromarray(noise(6, 6, 3))
    fills = {tv_tensors.Image: 9, torch.Tensor: 50, "others": 200}
    hooked = v2.Normalize([0.5] * 3, [0.5] * 3)
    hooked.register_forward_hook(lambda _, __, result: result + 1)
    cases = [
        [v2.Pad(2, fills), v2.PILToTensor()],
        [v2.PILToTensor(), v2.Pad(2, fills)],
        [v2.ToImage(), v2.Pad(2, fills)],
        [v2.Pad(2, {Image.Image: 7, tv_tensors.Image: 9}), v2.PILToTensor()],
        [v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True), v2.PILToTensor()],
        [v2.ToDtype(torch.float32), v2.ToTensor()],
        [v2.ToTensor(), hooked],
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for parts in cases:
            theirs, ours = (
                v2.Compose(parts)(picture).numpy(),
                augspec.convert(v2.Compose(parts))(image=picture)["image"],
            )
            assert (ours.dtype, ours) == (theirs.dtype, pytest.approx(theirs, abs=1e-6)), parts
    with pytest.warns(augspec.ConfigWarning, match="mode HSV"):
        augspec.convert(v2.Compose([v2.Lambda(lambda image: image.convert("HSV")), v2.Resize(4), v2.PILToTensor()]))


@pytest.mark.parametrize("keys", [{"kind": "imag"}, {"channels": "x"}, {"kind": "image", "nodata": [1]}])
def test_a_wrong_input_is_told_by_its_path(keys):
    with pytest.raises(augspec.ConfigError, match=rf"inputs\.image\.{list(keys)[-1]}"):
        augspec.convert(A.Compose([A.HorizontalFlip()]), inputs={"image": keys})


def test_uint16_has_the_originals_range():
    pipeline = augspec.convert(A.Compose([A.InvertImg(p=1)]), inputs={"image": {"dtype": "uint16"}})
    assert pipeline(image=np.uint16([[[0, 5, 65535]]]))["image"].tolist() == [[[65535, 65530, 0]]]
