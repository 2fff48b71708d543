"""What converted torchvision and timm pipelines take and give: crops, batches, dtypes and own steps."""

import pickle

import augspec
import numpy as np
import pytest
import timm.data
import torch
from helpers import CONFIGS, load, noise, refused
from PIL import Image, ImageOps
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision_cases import MEAN, STD

pytestmark = pytest.mark.filterwarnings("error::augspec.ConfigWarning")
PHOTO = noise(40, 50, 3)


def with_own_step(transform, **options):
    with pytest.warns(augspec.ConfigWarning, match="as an own step"):
        return augspec.convert(transform, **options)


@pytest.mark.parametrize("crops", [v2.FiveCrop(21), v2.TenCrop((20, 31)), v1.TenCrop(24, vertical_flip=True)])
def test_crops_come_in_torchvisions_order(crops):
    finish = v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD)])
    ours = augspec.convert(v1.Compose([crops, finish]), strict=True)(image=PHOTO)["crops"]
    assert ours == pytest.approx(np.stack([finish(crop) for crop in crops(Image.fromarray(PHOTO))]), abs=1e-5)


def test_a_function_of_all_crops_is_refused():
    with pytest.raises(augspec.ConfigError, match="list the transforms of one crop"):
        augspec.convert(v1.Compose([v1.TenCrop(20), v1.Lambda(lambda crops: crops[0])]))


def mixed(call, runs=300):
    """For each batch of flat pictures: the first's own weight, and its share of each picture, and whether it is flat."""
    images = np.eye(4, dtype="f4")[:, None, None, :3] * np.ones((16, 16, 1), "f4")
    results = [call(images.copy(), np.arange(4), seed) for seed in range(runs)]
    return np.array([[*labels[0], *image[0].mean((1, 2)), image[0, 0].std() < 1e-6] for image, labels in results])


@pytest.mark.parametrize(
    "mix",
    [
        v2.MixUp(alpha=0.2, num_classes=4),
        v2.CutMix(num_classes=4),
        v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=4), v2.CutMix(num_classes=4)]),
        timm.data.Mixup(0.8, 1.0, num_classes=4),
        timm.data.Mixup(0.8, 1.0, prob=0.5, switch_prob=0.8, mode="elem", label_smoothing=0.3, num_classes=4),
    ],
)
def test_batches_are_mixed_alike(mix):
    pipeline = augspec.convert(mix, inputs={"image": {"dtype": "float32"}}, strict=True)

    def theirs(images, labels, seed):
        torch.default_generator.manual_seed(seed)
        np.random.seed(seed)
        return [one.numpy() for one in mix(torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels))]

    def ours(images, labels, seed):
        done = pipeline.batch(image=images, label=labels, epoch=seed, index=range(4))
        return done["image"], done["label"]

    wanted, got = mixed(theirs), mixed(ours)
    assert np.all(np.abs(wanted.mean(0) - got.mean(0)) <= 4 * wanted.std(0) * np.sqrt(2 / len(got)) + 1e-5)
    assert got.std(0) == pytest.approx(wanted.std(0), abs=0.06)


def test_mixing_that_has_no_counterpart_is_refused():
    with pytest.raises(augspec.ConfigError, match="`mode: pair` has no counterpart"):
        augspec.convert(timm.data.Mixup(mode="pair"))
    with pytest.raises(augspec.ConfigError, match="needs `classes`"):
        augspec.convert(v2.CutMix())


def test_timms_recipe_is_what_timm_converts_to():
    policy = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}
    original = v1.Compose([timm.data.create_transform(224, True, **policy), timm.data.Mixup(0.8, 1.0)])
    fields = {"image": noise(8, 60, 70, 3), "label": np.arange(8), "epoch": 0, "index": range(8)}
    converted, recipe = augspec.convert(original, strict=True), augspec.load(CONFIGS / "imagenet-timm.yaml")
    for name, array in recipe.batch(**fields).items():
        assert np.abs(converted.batch(**fields)[name] - array).mean() < 1e-4


def test_the_inputs_follow_from_the_transforms():
    mnist = v1.Compose([v1.ToTensor(), v1.Normalize((0.1307,), (0.3081,))])
    grey = Image.fromarray(PHOTO[..., 0])
    assert augspec.convert(mnist)(image=grey)["image"] == pytest.approx(mnist(grey).numpy(), abs=1e-5)

    with refused("mode RGB"):
        augspec.convert(mnist)(image=Image.fromarray(PHOTO))

    bands, floats = torch.nn.Sequential(v2.Normalize([1, 2, 3, 4, 5], [2] * 5)), noise(6, 7, 5, dtype="f4")
    assert augspec.convert(bands)(image=floats)["image"] == pytest.approx(bands(torch.tensor(floats).permute(2, 0, 1)))


def test_detection_gets_boxes_labels_and_dtypes():
    dtypes = v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, scale=True)
    original = v2.Compose([v2.CenterCrop(20), v2.SanitizeBoundingBoxes(min_size=4), dtypes])
    boxes = np.array([[16, 12, 30, 28], [0, 0, 18, 30], [0, 0, 5, 5]], "f4")
    ours = augspec.convert(original, inputs={"mask": {"kind": "mask"}}, strict=True)
    done = ours(image=PHOTO, mask=PHOTO[..., 0], boxes=boxes, labels=[7, 8, 9])
    wanted = original(
        {
            "image": tv_tensors.Image(PHOTO.transpose(2, 0, 1)),
            "mask": tv_tensors.Mask(PHOTO[..., 0]),
            "boxes": tv_tensors.BoundingBoxes(boxes, format="xyxy", canvas_size=(40, 50)),
            "labels": torch.tensor([7, 8, 9]),
        }
    )
    for name, tensor in wanted.items():
        assert done[name].dtype == tensor.numpy().dtype and done[name] == pytest.approx(tensor.numpy(), abs=1e-6)


def test_functions_get_what_the_original_gave_them():
    swaps = [ImageOps.invert, np.array, lambda array: array[..., ::-1].copy()]
    original = v1.Compose([v1.CenterCrop(30), *swaps, v1.ToTensor(), v1.Lambda(lambda tensor: tensor[:1] * 2)])
    ours = with_own_step(original)(image=PHOTO)["image"]
    assert ours == pytest.approx(original(Image.fromarray(PHOTO)).numpy(), abs=1e-6)


def test_an_own_step_is_seeded_and_leaves_torchs_generator_alone():
    pipeline = with_own_step(v2.RandomPerspective(0.9, p=1))
    state, first = torch.get_rng_state(), pipeline(image=PHOTO, epoch=0, index=0)["image"]
    assert np.array_equal(first, pickle.loads(pickle.dumps(pipeline))(image=PHOTO, epoch=0, index=0)["image"])
    assert not np.array_equal(first, pipeline(image=PHOTO, epoch=0, index=1)["image"])
    assert torch.equal(state, torch.get_rng_state())


def test_a_function_that_gives_no_picture_is_named():
    pipeline = with_own_step(v1.Compose([v1.ToTensor(), torch.flatten]))
    with pytest.raises(Exception, match="no single picture"):
        pipeline(image=PHOTO)


def test_a_reference_preset_converts_as_it_is():
    class ClassificationPresetEval:
        transforms = v1.Compose([v1.CenterCrop(8), v1.PILToTensor()])

    ours = augspec.convert(ClassificationPresetEval(), strict=True)(image=PHOTO)["image"]
    assert np.array_equal(ours, PHOTO[16:24, 21:29].transpose(2, 0, 1))


def test_margins_and_fits_refuse_what_cannot_be():
    with refused("the margins leave nothing of 40×50"):
        load("crop: {margins: [30, 0, 20, 0]}")(image=PHOTO)
    for step, message in [
        ("crop: {margins: [1, 1, 1, 1], size: 4}", "whole window"),
        ("resize: {fit: inside}", "no size"),
    ]:
        with pytest.raises(augspec.ConfigError, match=message):
            load(step)
