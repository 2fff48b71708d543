"""The translator against torchvision and timm.

The tests take each transform at its defaults, and a spread of the other cases. As a script, this takes all, and prints
the counts:

    python python/tests/test_torchvision.py [PATTERN]
"""

import inspect
import random
import re
import sys
import warnings

import augspec
import notes
import numpy as np
import pytest
import torch
from augspec._convert import translate
from comparison import counts, figures, gaps, is_near, scene
from notes import Bounds
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision_cases import APART, AUGMENTING, MEAN, NOT_AUGMENTING, STD, WHOLE, build, calls

RUNS, SPREAD = 48, 9
GOOD = "agree", "difference stated", "own step"
OBJECTS = {"mask": {"kind": "mask", "dtype": "int32"}, "boxes": {"kind": "boxes"}}
# v2's policies refuse masks and boxes.
FOR_IMAGES = "AutoAugment|RandAugment|TrivialAugment|AugMix"
# What single cases add to their notes' bounds. Among normalised values, a fill of 200 is over 11000 levels.
EXTREME = {r"ElasticTransform.*200\) normalized": Bounds(levels=110)}


def cases():
    """A source and what it is given: `pillow`, a `tensor` with a mask and boxes, or one that is `normalized`."""
    for name in AUGMENTING:
        yield from ((source, "tensor") for source in calls(name, "v2"))
        yield from ((source, "normalized") for source in calls(name, "v2") if name not in ("JPEG", "RandomIoUCrop"))
        yield from ((source, "pillow") for source in calls(name, "v1") if name != "RandomErasing")
    yield from ((source, "pillow") for source in WHOLE)


def prepared(source, given):
    transform, sample = build(source), scene()
    sample["mask"] = sample["mask"].astype(np.int32)
    if given == "normalized":
        transform = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD), transform])
    if given != "tensor" or re.search(FOR_IMAGES, source):
        return transform, {"image": sample["image"]}
    if "padding_mode" in source:
        return transform, {name: sample[name] for name in ("image", "mask")}
    return v2.Compose([transform, v2.SanitizeBoundingBoxes(labels_getter=None)]), sample


def original(transform, given):
    def run(sample, seed):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        image = sample["image"]
        image = Image.fromarray(image) if given == "pillow" else tv_tensors.Image(image.transpose(2, 0, 1).copy())
        if "mask" not in sample:
            return {"image": np.asarray(transform(image))}
        fields = {"image": image, "mask": tv_tensors.Mask(sample["mask"].copy())}
        if "boxes" in sample:
            fields["boxes"] = tv_tensors.BoundingBoxes(
                sample["boxes"].copy(), format="xyxy", canvas_size=image.shape[1:]
            )
        done = transform(fields)
        return {name: np.asarray(value) for name, value in done.items()}

    return run


def measured(run, sample, runs):
    """Both sides are read in the original's layout, so that another shows as a difference."""
    first = np.asarray(run(sample, 0)["image"])
    is_planar = first.ndim == 3 and len(first) <= 3

    def upright(sample, seed):
        done = run(sample, seed)
        return done | {"image": done["image"].transpose(1, 2, 0) if is_planar else done["image"]}

    return is_planar, lambda **units: figures(upright, sample, runs, **units)


def units(source, given, sample, dtype):
    if dtype == np.uint8 or "timm.ToTensor" in source:
        return {}
    if "SSD300" in source:
        return {"level": 1 / 255, "before": sample["image"] / 255}
    return {"level": 1 / 58, "before": (sample["image"] / 255 - MEAN) / STD}


def verdict(source, given, runs):
    transform, sample = prepared(source, given)
    theirs = original(transform, given)
    try:
        dtype = theirs(sample, 0)["image"].dtype
    except (TypeError, ValueError, RuntimeError, NotImplementedError) as error:
        return "the original refuses", [str(error)]
    config, own, said = translate(transform, {name: OBJECTS[name] for name in sample if name in OBJECTS})
    pipeline = augspec.load(config, steps=own, threads=1)
    if said and given != "normalized" and not source.startswith("!"):
        return "not strict", said
    ours = lambda sample, seed: pipeline(epoch=0, index=seed, **sample)
    (is_planar, wanted), (are_ours, got) = (measured(run, sample, runs // 3 if own else runs) for run in (theirs, ours))
    try:
        wanted = wanted(**units(source, given, sample, dtype))
    except (TypeError, ValueError, RuntimeError, NotImplementedError) as error:
        return "the original refuses", [str(error)]
    got = got(**units(source, given, sample, dtype))
    apart = gaps(wanted, got)
    allowed = notes.stated(notes.TORCHVISION, "\n".join([config, *said]))
    if allowed:
        allowed += notes.of_case(EXTREME, f"{source} {given}")
    if unexplained := notes.unexplained(apart, allowed) + ["layout"] * (is_planar != are_ours):
        return "difference not stated", unexplained
    if not apart:
        return "own step" if own else "agree", []
    found = [gap.phrase for gap in apart]
    # Changes of size are measured from torchvision's `nearest`, so there it has none to be near.
    is_baseline = "nearest-exact" in config
    return "difference stated" if is_baseline or is_near(wanted, got) else "stated, but far", found


def some_cases():
    defaults = {(next(calls(name, "v2")), "tensor") for name in AUGMENTING}
    return [case for place, case in enumerate(cases()) if case in defaults or place % SPREAD == 0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("source", "given"), some_cases())
def test_it_does_what_the_original_does(source, given):
    said, found = verdict(source, given, RUNS)
    assert said in GOOD or (said == "the original refuses" and given == "normalized"), found


def test_no_transform_is_forgotten():
    classes = {name for name, kind in vars(v2).items() if inspect.isclass(kind) and issubclass(kind, v2.Transform)}
    assert classes == AUGMENTING.keys() | APART | NOT_AUGMENTING


@pytest.mark.filterwarnings("error::augspec.ConfigWarning")
def test_all_convert_strictly_and_without_a_warning():
    sources = [source for name in AUGMENTING for version in ("v1", "v2") for source in calls(name, version)] + WHOLE
    for source in sources:
        if source.startswith("!"):
            assert translate(build(source))[2], source
        else:
            assert "original" not in augspec.convert(build(source), strict=True).to_yaml().replace(
                "preset: original", ""
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    verdicts = []
    for source, given in cases():
        if re.search(sys.argv[1] if sys.argv[1:] else "", f"{source} {given}"):
            said, found = verdict(source, given, RUNS)
            verdicts.append(said)
            if said not in ("agree", "own step"):
                print(f"{source} on {given}: {said}: {'; '.join(found)[:400]}", flush=True)
    print(counts(verdicts))
