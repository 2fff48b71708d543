"""The value steps of the nnU-Net recipe, against batchgeneratorsv2 with the arguments that nnU-Net gives it."""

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
from batchgeneratorsv2.transforms.utils.deep_supervision_downsampling import DownsampleSegForDSTransform
from helpers import CONFIGS
from scipy.stats import ks_2samp

RECIPE = CONFIGS / "nnunet-2d.yaml"
STEPS = {
    keys["id"]: step
    for step in yaml.safe_load(RECIPE.read_text())["steps"]
    if isinstance(step, dict)
    for keys in step.values()
    if "id" in keys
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
IMAGE = (np.random.default_rng(0).gamma(2, 1, (29, 38, 3)) * [0.7, 1, 0.4] - 1.3).astype(np.float32)


def ours(name, **changes):
    [(operator, keys)] = STEPS[name].items()
    inputs = {"image": {"kind": "image", "channels": 3, "dtype": "float32"}}
    return augspec.load({"inputs": inputs, "steps": [{operator: keys | {"p": 1} | changes}]})


def theirs(name, parameters=None):
    image, original = torch.tensor(IMAGE).permute(2, 0, 1).contiguous(), ORIGINALS[name]
    out = original(image=image) if parameters is None else original.apply({"image": image}, **parameters)
    return out["image"].permute(1, 2, 0).numpy()


def their_parameters(name, draws):
    chosen = torch.tensor([own is not None for own in draws])
    draws = [own for own in draws if own is not None]
    if name == "blur":
        return {"apply_to_channel": chosen, "sigmas": [own["sigma"] for own in draws]}
    amounts = torch.tensor([own["contrast"] if name == "contrast" else own for own in draws])
    return {
        "apply_to_channel": chosen.nonzero().flatten(),
        "multipliers": amounts,
        "scales": amounts[:, None].repeat(1, 2),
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
def test_the_same_parameters_give_the_same_values(name, changes, tolerance):
    pipeline, most_change = ours(name, **changes), 0
    for index in range(12):
        [step] = pipeline.parameters(image=IMAGE, epoch=0, index=index)
        found = pipeline(image=IMAGE, epoch=0, index=index)["image"]
        np.testing.assert_allclose(found, theirs(name, their_parameters(name, step["draws"])), rtol=0, atol=tolerance)
        most_change = max(most_change, np.abs(found - IMAGE).max())
    assert most_change > 0.2


def effects(images):
    """Measures of how each sample changed: of one channel, of two together, and of the axes against each other."""
    change = np.stack(images) - IMAGE
    size = change.std((1, 2))
    along = (change * IMAGE**2).mean((1, 2))
    down, across = (np.diff(np.stack(images)[..., 0], axis=axis).std((1, 2)) for axis in (1, 2))
    measures = size[:, 0], along[:, 0], np.abs(size[:, 0] - size[:, 1]), (size > 1e-4).sum(1), down / across
    return [measure.round(3) for measure in measures]


@pytest.mark.parametrize("name", ORIGINALS)
def test_drawn_parameters_agree_in_distribution(name):
    count = 600
    np.random.seed(0)
    torch.manual_seed(0)
    found = ours(name).batch(image=[IMAGE] * count, epoch=0, index=range(count))["image"]
    for own, other in zip(effects(found), effects([theirs(name) for _ in range(count)]), strict=True):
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
