"""What the policies draw, against what torchvision and timm draw."""

import collections
import random

import augspec
import numpy as np
import pytest
from helpers import load, noise
from PIL import Image

PICTURE, DRAWS = noise(20, 31, 3), 3000
FACTORS = ("brightness", "color", "contrast", "sharpness")


def drawn(step, count=DRAWS):
    pipeline = load(step)
    return [pipeline.parameters(image=PICTURE, epoch=0, index=i)[0]["draws"] for i in range(count)]


def distance(one, other):
    """Kolmogorov and Smirnov's, in units that exceed 2.3 by chance once in 20,000 times."""
    one, other = np.sort(np.round(one, 4)), np.sort(np.round(other, 4))
    both = np.concatenate([one, other])
    gaps = np.searchsorted(one, both, "right") / len(one) - np.searchsorted(other, both, "right") / len(other)
    return np.abs(gaps).max() / np.sqrt(1 / len(one) + 1 / len(other))


def assert_alike(ours, theirs):
    """Each is a list of rows of changes."""
    assert distance(*([len(row) for row in rows] for rows in (ours, theirs))) < 2.3
    pairs = [collections.Counter(tuple(change for change, _ in row[:2]) for row in rows) for rows in (ours, theirs)]
    for pair in pairs[0] | pairs[1]:
        assert abs(pairs[0][pair] - pairs[1][pair]) <= 4.5 * np.sqrt(pairs[0][pair] + pairs[1][pair]), pair
    for name in {change for row in ours + theirs for change, _ in row}:
        amounts = [[amount for row in rows for change, amount in row if change == name] for rows in (ours, theirs)]
        assert distance(*amounts) < 2.3, name


def snake(name):
    return "".join(f"_{letter}" if letter.isupper() else letter for letter in name).lower()[1:]


def torchvisions(transform, count=DRAWS):
    torch = pytest.importorskip("torch")
    rows = []

    def record(image, name, amount, **_):
        change = snake(name)
        rows[-1].append((change, int(amount) if "translate" in change else amount + (change in FACTORS)))
        return image

    transform._apply_image_or_video_transform = record
    torch.manual_seed(0)
    for _ in range(count):
        rows.append([])
        transform(torch.from_numpy(PICTURE).permute(2, 0, 1))
    return rows


@pytest.mark.parametrize("policy", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_draws_as_torchvision(policy):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    theirs = torchvisions(v2.AutoAugment(v2.AutoAugmentPolicy(policy)))
    assert_alike(drawn(f"auto augment: {{policy: {policy}}}"), theirs)


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [("", {}), (", severity: 10, depth: 2, all changes: false", {"severity": 10, "chain_depth": 2, "all_ops": False})],
)
def test_augmix_draws_as_torchvision(keys, arguments):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    ours = [draws["chains"][0] for draws in drawn(f"augmix: {{width: 1{keys}}}", 2000)]
    assert_alike(ours, torchvisions(v2.AugMix(mixture_width=1, **arguments), 2000))


def test_augmix_shares_follow_beta_and_dirichlet():
    ours, rng = (
        np.array([draws["shares"] for draws in drawn("augmix: {alpha: 0.6, width: 4}")]),
        np.random.default_rng(0),
    )
    own = rng.beta(0.6, 0.6, (DRAWS, 1))
    theirs = np.hstack([own, (1 - own) * rng.dirichlet([0.6] * 4, DRAWS)])
    assert np.allclose(ours.sum(1), 1)
    assert max(map(distance, ours.T, theirs.T)) < 2.3


def timms(preset, monkeypatch):
    timm = pytest.importorskip("timm.data.auto_augment")
    rows, picture = [], Image.fromarray(PICTURE)

    def recorder(name):
        def record(image, amount=0, **_):
            change = snake(name.removesuffix("Increasing").removesuffix("Original").removesuffix("Rel"))
            change, amount = {
                "solarize": (change, amount / 255),
                "posterize": (change, min(max(amount, 0), 8)),
                "translate_x": (change, amount * picture.width),
                "translate_y": (change, amount * picture.height),
                "desaturate": ("color", 1 - amount),
                "gaussian_blur": ("blur", amount),
                "gaussian_blur_rand": ("blur", random.uniform(0.1, 2 * amount)),
            }.get(change, (change, amount))
            rows[-1].append((change, amount))
            return image

        return record

    monkeypatch.setattr(timm, "NAME_TO_OP", {name: recorder(name) for name in timm.NAME_TO_OP})
    factory = pytest.importorskip("timm.data").create_transform
    transform = factory(is_training=True, auto_augment=preset, separate=True)[1].transforms[0]
    random.seed(0)
    np.random.seed(0)
    for _ in range(DRAWS):
        rows.append([])
        transform(picture)
    return rows


PRESETS = {
    "rand augment": "rand rand-m9-mstd0.5-inc1 rand-m7-n3-p0.8-mstd101 rand-m14-mmax20-mstd3-inc1 rand-m14-mmax30 "
    "rand-m5-tweights rand-m8-t3a rand-m6-n3-t3aw",
    "auto augment": "original originalr-mstd0.5 v0 v0r 3a",
    "augmix": "augmix-w1 augmix-m8-w1-d2-mstd1",
}


@pytest.mark.parametrize(("step", "preset"), [(step, one) for step, all in PRESETS.items() for one in all.split()])
def test_a_preset_draws_as_timm(step, preset, monkeypatch):
    theirs, ours = timms(preset, monkeypatch), drawn(f"{step}: {{preset: {preset}}}")
    assert_alike([draws["chains"][0] for draws in ours] if step == "augmix" else ours, theirs)


def test_a_preset_brings_timms_fill_and_interpolation_unless_they_are_given():
    implied, given = (
        load(f"rand augment: {{preset: rand{keys}}}") for keys in ("", ", interpolation: nearest, fill: 0")
    )
    assert (
        implied.fingerprint == load("rand augment: {preset: rand, random interpolation: true, fill: 128}").fingerprint
    )
    assert "random interpolation: false" in given.to_yaml()
    assert [augspec.load(one.to_yaml()).fingerprint for one in (implied, given)] == [
        implied.fingerprint,
        given.fingerprint,
    ]


def test_bicubic_changes_stay_in_the_range():
    pipeline = load("rand augment: {preset: rand-p1}", rest="outputs: {image: {dtype: float32}}")
    images = pipeline.batch(image=[(PICTURE > 128) * np.uint8(255)] * 60, epoch=0, index=range(60))["image"]
    assert images.min() >= -1e-3 and images.max() <= 255.001


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("rand augment: {preset: v0}", "give it to `auto augment`"),
        ("auto augment: {preset: v9}", "`original`"),
        ("rand augment: {preset: rand-x3}", "`x3` is no part"),
        ("rand augment: {preset: rand-}", "no part"),
        ("rand augment: {preset: rand-mstd}", "follow `mstd` with a number"),
        ("rand augment: {preset: rand-n99}", "from 0 to 16"),
        ("rand augment: {preset: rand-n16-tweights}", "lower `n`"),
        ("augmix: {preset: augmix-a0}", "follow `a`"),
        ("label smoothing", "no field"),
        ("patch mask: {input size: 64, shape: blocks}", "no room for blocks"),
        ("patch mask: {input size: 64, mask ratio: [0.5, 2]}", "out of range"),
    ],
)
def test_mistakes_are_named(step, said):
    with pytest.raises(augspec.ConfigError, match=said):
        load(step)


def test_a_key_beside_a_preset_draws_a_warning():
    with pytest.warns(augspec.ConfigWarning, match="`magnitude` has no effect beside `preset`"):
        load("rand augment: {preset: rand-m9, magnitude: 20}")


def masks(keys, count=400, epoch=0):
    pipeline = load(f"patch mask: {{input size: 224, mask patch size: 14, model patch size: 14, {keys}}}")
    return pipeline.batch(image=[PICTURE] * count, epoch=epoch, index=range(count))["mask"]


def test_blocks_are_as_full_and_as_joined_as_dinov2s():
    blocks = masks("shape: blocks, mask ratio: 0.3")
    assert blocks.sum((1, 2)).max() == 76
    # Its algorithm, run in NumPy, gave these for 76 of 16×16 patches, in 20,000 draws.
    assert blocks.sum((1, 2)).mean() == pytest.approx(75.93, abs=0.2)
    assert (blocks[:, 1:] != blocks[:, :-1]).mean() == pytest.approx(0.1098, rel=0.06)
    assert blocks[:, 6:10, 6:10].mean() == pytest.approx(0.527, abs=0.05)


@pytest.mark.parametrize("shape", ["scattered", "blocks"])
def test_a_skipped_mask_is_empty_and_a_ratio_is_drawn(shape):
    shares = masks(f"shape: {shape}, mask ratio: [0.1, 0.5], p: 0.5").mean((1, 2))
    assert 0.42 < (shares == 0).mean() < 0.58
    assert distance(shares[shares > 0], np.linspace(0.1, 0.5, 1000)) < 2.3
    assert [masks(f"shape: {shape}, epochs: [1, 1]", 2, epoch).any() for epoch in (0, 1)] == [False, True]


def test_timms_mixing_pairs_opposite_samples_and_smooths():
    timm, torch = pytest.importorskip("timm.data.mixup"), pytest.importorskip("torch")
    inputs, images = "image: {kind: image}, label: {kind: label, classes: 7}", noise(6, 8, 8, 3)
    for mix in ("mixup", "cutmix"):
        pipeline = load(f"{mix}: {{partner: opposite}}, label smoothing", inputs, "outputs: {image: {dtype: float32}}")
        batch = pipeline.batch(image=images, label=np.arange(6), epoch=0, index=range(6))
        share = (batch["label"][0, 0] - 0.1 / 7) / 0.9
        assert 0 < share < 1
        assert np.allclose(batch["label"], timm.mixup_target(torch.arange(6), 7, share, 0.1), atol=1e-6)
        blend = share * images + (1 - share) * images[::-1]
        pasted = (batch["image"] == images) | (batch["image"] == images[::-1])
        assert np.allclose(batch["image"], blend, atol=1e-3) if mix == "mixup" else pasted.all()


def test_erasing_with_one_drawn_colour():
    pipeline = load("erasing: {noise: 2, fill: 9, per pixel: false}", "image: {kind: image, dtype: float32}")
    images = pipeline.batch(image=np.zeros((300, 20, 20, 3), "f4"), epoch=0, index=range(300))["image"]
    colours = np.concatenate([np.unique(image[image.any(2)], axis=0) for image in images])
    assert len(colours) == 300
    assert (colours.mean(), colours.std()) == pytest.approx((9, 2), abs=0.2)


def test_per_sample_frees_a_step_from_a_shared_choice():
    branches = ", ".join(f"{{channel shift: {{shift: [{low}, {low + 0.2}], per sample: true}}}}" for low in (0.1, 0.6))
    pipeline = load(f"one of: {{shared: true, steps: [{branches}]}}")
    batches = [pipeline.batch(image=np.zeros((8, 1, 1, 3), "u1"), epoch=i, index=range(8))["image"] for i in range(12)]
    assert {(batch.min() > 100, batch.max() > 100) for batch in batches} == {(False, False), (True, True)}
    assert all(len(np.unique(batch, axis=0)) > 4 for batch in batches)
