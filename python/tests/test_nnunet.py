"""The steps of the nnU-Net recipes, against batchgeneratorsv2 with the arguments that nnU-Net gives it."""

from unittest.mock import patch

import augspec
import numpy as np
import pytest
import torch
import yaml
from batchgeneratorsv2.transforms.intensity.brightness import MultiplicativeBrightnessTransform
from batchgeneratorsv2.transforms.intensity.contrast import BGContrast, ContrastTransform
from batchgeneratorsv2.transforms.intensity.gamma import GammaTransform
from batchgeneratorsv2.transforms.intensity.gaussian_noise import GaussianNoiseTransform
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.spatial.low_resolution import SimulateLowResolutionTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from batchgeneratorsv2.transforms.utils.deep_supervision_downsampling import DownsampleSegForDSTransform
from helpers import CONFIGS
from scipy.ndimage import gaussian_filter
from scipy.stats import ks_2samp

RECIPE = CONFIGS / "nnunet-2d.yaml"
STEPS = {
    axes: {
        keys["id"]: step
        for step in yaml.safe_load((CONFIGS / f"nnunet-{axes}d.yaml").read_text().replace("$mean", "0"))["steps"]
        if isinstance(step, dict)
        for keys in step.values()
        if "id" in keys
    }
    for axes in (2, 3)
}
ORIGINALS = {
    "noise": GaussianNoiseTransform((0, 0.1), p_per_channel=1, synchronize_channels=True),
    "blur": GaussianBlurTransform((0.5, 1.0), synchronize_channels=False, synchronize_axes=False, p_per_channel=0.5),
    "brightness": MultiplicativeBrightnessTransform(BGContrast((0.75, 1.25)), synchronize_channels=False),
    "contrast": ContrastTransform(BGContrast((0.75, 1.25)), preserve_range=True, synchronize_channels=False),
    "resolution": SimulateLowResolutionTransform((0.5, 1), False, True, ignore_axes=None, p_per_channel=0.5),
    "inverted": GammaTransform(BGContrast((0.7, 1.5)), 1, False, p_per_channel=1, p_retain_stats=1),
    "gamma": GammaTransform(BGContrast((0.7, 1.5)), 0, False, p_per_channel=1, p_retain_stats=1),
}
IMAGES = {
    len(size): (np.random.default_rng(0).gamma(2, 1, (*size, 3)) * [0.7, 1, 0.4] - 1.3).astype(np.float32)
    for size in [(29, 38), (9, 11, 13)]
}


def ours(axes, name, **changes):
    [(operator, keys)] = STEPS[axes][name].items()
    inputs = {"image": {"kind": "image", "dimensions": axes, "channels": 3, "dtype": "float32"}}
    return augspec.load({"inputs": inputs, "steps": [{operator: keys | {"p": 1} | changes}]})


def theirs(axes, name, parameters=None):
    image, original = torch.tensor(IMAGES[axes]).movedim(-1, 0).contiguous(), ORIGINALS[name]
    out = original(image=image) if parameters is None else original.apply({"image": image}, **parameters)
    return out["image"].movedim(0, -1).numpy()


def their_parameters(axes, name, draws):
    chosen = torch.tensor([own is not None for own in draws])
    draws = [own for own in draws if own is not None]
    if name == "blur":
        return {"apply_to_channel": chosen, "sigmas": [own["sigma"] for own in draws]}
    amounts = torch.tensor([own["contrast"] if name == "contrast" else own for own in draws])
    return {
        "apply_to_channel": chosen.nonzero().flatten(),
        "multipliers": amounts,
        "scales": amounts[:, None].repeat(1, axes),
        "gamma": amounts,
        "retain_stats": [True] * 3,
        "invert_image": [name == "inverted"] * 3,
    }


@pytest.mark.parametrize(
    ("name", "changes", "tolerance"),
    [(name, {}, 2e-5) for name in ("brightness", "contrast", "resolution", "inverted", "gamma")]
    # The original's kernel is mostly two pixels shorter, which leaves out up to 0.4% of the weight on each axis.
    + [("blur", {"sigma": [0.6, 0.9], "size": 5}, 2e-5), ("blur", {}, 0.02)],
)
@pytest.mark.parametrize("axes", IMAGES)
def test_the_same_parameters_give_the_same_values(axes, name, changes, tolerance):
    pipeline, image, most_change = ours(axes, name, **changes), IMAGES[axes], 0
    for index in range(12):
        [step] = pipeline.parameters(image=image, epoch=0, index=index)
        found = pipeline(image=image, epoch=0, index=index)["image"]
        wanted = theirs(axes, name, their_parameters(axes, name, step["draws"]))
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)
        most_change = max(most_change, np.abs(found - image).max())
    assert most_change > 0.2


def effects(images, image):
    """Measures of how each sample changed: of one channel, of two together, and of the axes against each other."""
    places = tuple(range(1, image.ndim))
    change = np.stack(images) - image
    size = change.std(places)
    along = (change * image**2).mean(places)
    first, last = (np.diff(np.stack(images)[..., 0], axis=axis).std(places) for axis in (1, -1))
    measures = size[:, 0], along[:, 0], np.abs(size[:, 0] - size[:, 1]), (size > 1e-4).sum(1), first / last
    return [measure.round(3) for measure in measures]


@pytest.mark.parametrize("name", ORIGINALS)
@pytest.mark.parametrize("axes", IMAGES)
def test_drawn_parameters_agree_in_distribution(axes, name):
    count, image = 600, IMAGES[axes]
    np.random.seed(0)
    torch.manual_seed(0)
    found = ours(axes, name).batch(image=[image] * count, epoch=0, index=range(count))["image"]
    wanted = [theirs(axes, name) for _ in range(count)]
    for own, other in zip(effects(found, image), effects(wanted, image), strict=True):
        assert ks_2samp(own, other, method="asymp").pvalue > 1e-3


def spatial(chance):
    """Ours and theirs. Each of the turn and the zoom has this chance."""
    steps = [{"affine": STEPS[3][name]["affine"] | {"p": chance}} for name in ("turn", "zoom")]
    inputs = yaml.safe_load((CONFIGS / "nnunet-3d.yaml").read_text())["inputs"]
    keys = {"p_rotation": chance, "rotation": (-np.pi / 6, np.pi / 6), "p_scaling": chance, "scaling": (0.7, 1.4)}
    return (
        augspec.load({"inputs": inputs, "steps": [*steps, {"center crop": {"size": [12, 14, 16]}}]}),
        SpatialTransform((12, 14, 16), 0, False, p_synchronize_scaling_across_axes=1, **keys),
    )


def test_the_same_turn_and_zoom_give_the_same_voxels_and_labels():
    image = np.random.default_rng(0).normal(size=(20, 24, 28)).astype(np.float32)
    mask = np.digitize(gaussian_filter(image, 1), [-0.1, 0, 0.1]).astype(np.uint8)
    pipeline, original = spatial(1)
    for index in range(6):
        sample = {"image": image, "mask": mask, "epoch": 0, "index": index}
        turn, zoom, _ = (step["draws"] for step in pipeline.parameters(**sample))
        angles = np.radians([turn["angle"], turn["angle y"], turn["angle x"]])
        given = {"image": torch.tensor(image)[None], "segmentation": torch.tensor(mask)[None].short()}
        with patch(f"{SpatialTransform.__module__}.sample_scalar", side_effect=[*angles, 1 / zoom["scale"]]):
            wanted = original(**given)
        found = pipeline(**sample)
        np.testing.assert_allclose(found["image"][..., 0], wanted["image"][0], atol=1e-4)
        # It weighs the labels in float16.
        assert (found["mask"] != wanted["segmentation"][0].numpy()).mean() < 0.003


def test_turns_and_zooms_agree_in_distribution():
    count, image = 2000, np.zeros((20, 24, 28), np.float32)
    pipeline, original = spatial(0.2)
    sample = {"image": image, "mask": image.astype(np.uint8), "epoch": 0}
    found = [pipeline.geometry(**sample, index=index)["image"].matrix[2::-1, 2::-1] for index in range(count)]
    np.random.seed(0)
    drawn = (original.get_parameters(image=torch.tensor(image)[None])["affine"] for _ in range(count))
    wanted = [np.eye(3) if matrix is None else matrix for matrix in drawn]
    for own, other in zip(*(np.round(all, 9).reshape(-1, 9).T for all in (found, wanted)), strict=True):
        assert ks_2samp(own, other, method="asymp").pvalue > 1e-3


def test_two_sided_tosses_a_coin_first():
    inputs = {"image": {"kind": "image", "channels": 4000}}
    gamma = {"name": "two sided", "min": 0.7, "max": 1.5}
    pipeline = augspec.load({"inputs": inputs, "steps": [{"gamma": {"gamma": gamma, "per channel": True}}]})
    [step] = pipeline.parameters(image=np.zeros((1, 1, 4000), np.uint8), epoch=0, index=0)
    np.random.seed(0)
    assert ks_2samp(step["draws"], [BGContrast((0.7, 1.5))() for _ in range(4000)]).pvalue > 0.01
    assert ks_2samp(step["draws"], np.random.uniform(0.7, 1.5, 4000)).pvalue < 1e-9


def test_the_recipe_forces_foreground_and_gives_masks_for_deep_supervision():
    image = np.random.default_rng(0).normal(300, 50, (400, 400, 1)).astype(np.float32)
    mask = np.zeros((400, 400), np.uint8)
    mask[190:199, 170:177], mask[199:204, 175:185] = 1, 2
    count = 150
    pipeline = augspec.load(RECIPE, {"variables.patch": 32})
    batch = pipeline.batch(image=[image] * count, mask=[mask] * count, epoch=0, index=range(count))
    assert batch["image"].shape == (count, 1, 32, 32) and abs(batch["image"].std() - 1) < 0.2
    # By chance alone, one patch in fifty would show it.
    assert 0.24 < np.mean([levels[0].any() for levels in batch["target"]]) < 0.46
    shrink = DownsampleSegForDSTransform([1, 0.5, 0.25, 0.125])
    for levels in batch["target"]:
        wanted = shrink(segmentation=torch.tensor(levels[0])[None])["segmentation"]
        assert all(np.array_equal(own, other[0]) for own, other in zip(levels, wanted, strict=True))


def test_the_masks_for_deep_supervision_thin_out_the_turned_one():
    image = np.random.default_rng(0).normal(size=(30, 32, 34)).astype(np.float32)
    mask = np.digitize(gaussian_filter(image, 1), [-0.1, 0, 0.1]).astype(np.uint8)
    changes = {"variables.patch": 16, "inputs.image.spacing": [1.2, 1, 1], "steps.turn.p": 1}
    pipeline = augspec.load(CONFIGS / "nnunet-3d.yaml", changes)
    for levels in pipeline.batch(image=[image] * 4, mask=[mask] * 4, epoch=0, index=range(4))["target"]:
        wanted = DownsampleSegForDSTransform([1, 0.5, 0.25, 0.125])(segmentation=torch.tensor(levels[0])[None])
        assert all(np.array_equal(own, other[0]) for own, other in zip(levels, wanted["segmentation"], strict=True))
