"""The manual's table of counterparts is what the translator makes. As a script, this prints the page."""

import inspect
import re
import warnings

import albumentations_cases
import augspec
import pytest
import torch
import yaml
from albumentations_cases import A
from augspec._convert import translate
from helpers import ROOT
from timm import data as timm_data
from timm.data import auto_augment, random_erasing, transforms
from torchvision.transforms import v2

INTRODUCTION = """# Counterparts

What [`augspec.convert`](migrating.md) makes of each transform of Albumentations 2.0.8, torchvision and timm. This page
is generated from the translator. Arguments that are not shown have their defaults. An own step calls the original.

## Where defaults differ

A step applies always, a flip half of the time, and resizes and warps are bilinear. `convert` writes the keys that
keep the original's meaning. When you port by hand, mind these:
"""
DEFAULTS = {
    "RandomErasing()": "`p` is 0.5 there, and 1 here.",
    "RandomGrayscale()": "`p` is 0.1 there, and 1 here.",
    "Resize(32)": "One number is the shorter side there. `size: 32` is a square.",
    "RandomRotation(30)": "Warps are nearest there. One number is ±30 there, and always 30 here.",
    "RandomAffine(30)": "As above. It turns clockwise, and `rotate` anticlockwise.",
    "A.Resize(32, 32)": "OpenCV does not antialias.",
    "A.ToGray()": "Most of Albumentations' transforms have a `p` of 0.5.",
    "A.Normalize()": "`normalize` works in the image's current units.",
    "A.GaussNoise()": "Noise is in the image's current units, and is not clamped.",
}
# For the arguments that have no default, and the defaults that change nothing.
TORCHVISION_ARGUMENTS = {
    "size": 32,
    "degrees": 30,
    "kernel_size": 5,
    "padding": 4,
    "bits": 4,
    "threshold": 128,
    "sharpness_factor": 2,
    "min_size": 32,
    "max_size": 64,
    "target_size": (32, 32),
    "quality": (50, 90),
    "mean": [0.5],
    "std": [0.25],
}
TORCHVISION_CALLS = {
    "ColorJitter": "ColorJitter(0.4, 0.4, 0.4, 0.1)",
    "ToDtype": "ToDtype(torch.float32, scale=True)",
    "MixUp": "MixUp(num_classes=10)",
    "CutMix": "CutMix(num_classes=10)",
    "Lambda": "Lambda(abs)",
    "RandomApply": "RandomApply([Grayscale(3)])",
    "RandomChoice": "RandomChoice([Grayscale(3), RandomInvert(1)])",
    "RandomOrder": "RandomOrder([Grayscale(3), RandomInvert(1)])",
}
ON_FLOATS = {"Normalize", "GaussianNoise"}
TIMM_CALLS = [
    "RandomResizedCropAndInterpolation(224)",
    "ResizeKeepRatio(224)",
    "CenterCropOrPad(224)",
    "RandomCropOrPad(224)",
    "MaybeToTensor()",
    "RandomErasing(mode='pixel', device='cpu')",
    "rand_augment_transform('rand-m9-mstd0.5-inc1', {})",
    "auto_augment_transform('original', {})",
    "augment_and_mix_transform('augmix-m3', {})",
    "Mixup(num_classes=10)",
    "create_transform(224)",
    "create_transform(224, is_training=True, auto_augment='rand-m9-mstd0.5-inc1', re_prob=0.25, re_mode='pixel')",
]
ALBUMENTATIONS_CONTAINERS = [
    f"{name}([InvertImg(), ToGray()])" for name in ("Sequential", "OneOf", "SomeOf", "RandomOrder")
]
LONGEST = 150


def call(name, kind, values):
    needed = [key for key, one in inspect.signature(kind).parameters.items() if one.default is one.empty]
    needed += [key for key in ("max_size", "px") if name.endswith("MaxSize" if key == "max_size" else "AndPad")]
    return all(key in values for key in needed) and f"{name}({', '.join(f'{key}={values[key]}' for key in needed)})"


def names(steps):
    for step in steps:
        ((name, keys),) = step.items()
        yield name
        yield from names(keys.get("steps", []))


def counterpart(source, scope):
    """The steps, and what differs."""
    name = source.partition("(")[0]
    floats = name in ON_FLOATS and scope is TORCHVISION
    try:
        transform = eval(source, dict(scope))
    except ValueError:  # It needs files of the user's.
        return "own step", ""
    try:
        config, own, said = translate(transform, {"image": {"kind": "image", "dtype": "float32"}} if floats else None)
    except augspec.ConfigError:
        return "none", ""
    if own:
        return "own step", ""
    document = yaml.safe_load(config)
    lines = re.findall(r"^  - (.*)", config, re.MULTILINE)
    if "steps:" in config.partition("\nsteps:")[2] or len("".join(lines)) > LONGEST:
        lines = dict.fromkeys(names(document["steps"]))
    layout = ["layout: chw"] * (not lines and "chw" in config)
    notes = [re.sub(r"^Approximates \w+: (.)", lambda found: found[1].upper(), one) for one in said]
    return ", ".join(f"`{line}`" for line in [*lines, *layout]) or "no step is needed", " ".join(notes)


def table(heading, rows):
    return [
        "",
        f"| {heading} |",
        "|---|---|---|",
        *(f"| `{a}` | {b} | {c} |".replace("|  |", "| |") for a, b, c in rows),
    ]


TORCHVISION = vars(v2) | {"torch": torch, "A": A}


def page():
    theirs = {name: kind for name, kind in sorted(vars(v2).items()) if inspect.isclass(kind)}
    theirs = {name: kind for name, kind in theirs.items() if issubclass(kind, v2.Transform) and name != "Transform"}
    flat = albumentations_cases.classes()
    libraries = {
        "Albumentations": (
            vars(A),
            [call(name, kind, albumentations_cases.NEEDED) for name, kind in flat.items()] + ALBUMENTATIONS_CONTAINERS,
        ),
        "torchvision": (
            TORCHVISION,
            [TORCHVISION_CALLS.get(name) or call(name, kind, TORCHVISION_ARGUMENTS) for name, kind in theirs.items()],
        ),
        "timm": (vars(timm_data) | vars(auto_augment) | vars(transforms) | vars(random_erasing), TIMM_CALLS),
    }
    rows = [(source, counterpart(source, TORCHVISION)[0], why) for source, why in DEFAULTS.items()]
    lines = [INTRODUCTION.rstrip(), *table("There | Here | Mind", rows)]
    for library, (scope, sources) in libraries.items():
        rows = [(source, *counterpart(source, scope)) for source in sources if source]
        lines += ["", f"## {library}", *table("Transform | Steps | What differs", rows)]
    return "\n".join(lines)


@pytest.mark.filterwarnings("ignore")
def test_the_table_of_counterparts_is_current():
    assert (ROOT / "docs/counterparts.md").read_text() == page() + "\n", (
        "renew it: python python/tests/test_counterparts.py > docs/counterparts.md"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(page())
