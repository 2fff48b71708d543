"""Cases for whichever release of Albumentations is installed, and what that release makes of them.

A case is the source of a list's items. As a script, this stores the saved pipelines and their figures:

    uv run --no-project --python 3.11 --with albumentations==1.3.1 --with 'numpy<2' python/tests/albumentations_cases.py
"""

import contextlib
import inspect
import json
import lzma
import os
import random
import typing
import warnings
from pathlib import Path

import numpy as np
from comparison import compact, figures, scene

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
import albumentations as A

STORED = Path(__file__).parent / "expected" / "albumentations_releases"
BASES = {"BasicTransform", "DualTransform", "ImageOnlyTransform"}
# Values for the arguments that have no default, or none that fits the scene.
NEEDED = {
    "height": 41,
    "width": 51,
    "size": (41, 51),
    "min_max_height": (30, 50),
    "max_size": 50,
    "x_max": 60,
    "y_max": 50,
    "min_height": 71,
    "min_width": 95,
    "num_grid_xy": (4, 4),
    "magnitude": 3,
    "px": 4,
}
# Other values, where a default suggests none.
OTHERS = {
    **{key: [114, (10, 120, 240)] for key in ["fill", "value", "cval", "pad_val", "fill_value", "drop_value"]},
    **{key: [255] for key in ["fill_mask", "mask_value", "cval_mask", "mask_pad_val", "mask_fill_value"]},
    **{key: [0, 1, 2, 4] for key in ["border_mode", "pad_mode"]},
    "interpolation": [0, 2, 3, 4],
    "mask_interpolation": [1, 6],
    "blur_limit": [4, (5, 5), (3, 9)],
    "x_min": [7],
    "y_min": [5],
    "padding": [3, (2, 5), (1, 2, 3, 4)],
    "max_size": [100, [40, 60]],
    "sigma_limit": [(1.5, 1.5), 2],
    "num_output_channels": [1],
    "max_value": [510],
    "num_bits": [2, (3, 6)],
    "quality_range": [(20, 20)],
    "mean_range": [(0.1, 0.2)],
    "cutoff": [5],
    "ignore": [60],
    "erosion_rate": [0.3],
    "position": ["top_left", "bottom_right", "random"],
    "channel_drop_range": [(1, 2)],
    "w2h_ratio": [1.5],
}
WRITTEN = """
Affine(rotate=(20, 20), p=1)
Affine(shear={'x': (15, 15), 'y': (0, 0)}, p=1)
Affine(shear={'x': (0, 0), 'y': (15, 15)}, p=1)
Affine(shear=(-15, 15), rotate=(10, 30), p=1)
Affine(scale={'x': (1.3, 1.3), 'y': (0.8, 0.8)}, rotate=(20, 20), p=1)
Affine(scale=(0.7, 1.3), p=1)
Affine(scale=(0.7, 1.3), keep_ratio=True, p=1)
Affine(scale=(0.5, 2), balanced_scale=True, p=1)
Affine(translate_px={'x': (5, 5), 'y': (-3, -3)}, p=1)
Affine(translate_px=(0, 2), p=1)
Affine(translate_percent={'x': (0.1, 0.1), 'y': (-0.25, -0.25)}, p=1)
Affine(rotate=(30, 30), mode=4, p=1)
Affine(rotate=(30, 30), border_mode=4, p=1)
Affine(rotate=(30, 30), cval=114, cval_mask=255, p=1)
Affine(rotate=(30, 30), fill=114, fill_mask=255, p=1)
Rotate((30, 30), border_mode=0, value=114, mask_value=255, p=1)
Rotate((30, 30), interpolation=2, p=1)
ShiftScaleRotate((0, 0), (0.2, 0.2), (20, 20), p=1)
ShiftScaleRotate((0, 0), (-0.3, 0.3), (0, 0), p=1)
PadIfNeeded(71, 95, border_mode=0, value=114, mask_value=255)
PadIfNeeded(None, None, 24, 24)
RandomCrop(70, 70, pad_if_needed=True)
CenterCrop(71, 51, pad_if_needed=True)
ElasticTransform(120, 6, p=1)
ElasticTransform(120, 50, approximate=True, p=1)
ElasticTransform(120, 6, alpha_affine=0, p=1)
ElasticTransform(60, 4, noise_distribution='uniform', p=1)
OpticalDistortion((0.5, 0.5), p=1)
RGBShift((0.1, 0.1), (-0.2, -0.2), (30, 30), p=1)
GaussNoise(var_limit=(100, 100), mean=10, p=1)
AdditiveNoise('gaussian', 'per_pixel', p=1)
AdditiveNoise('laplace', 'shared', p=1)
AdditiveNoise('uniform', 'constant', {'ranges': [(0, 0.1), (-0.2, -0.1), (0, 0)]}, p=1)
GaussianBlur(blur_limit=(3, 3), sigma_limit=0, p=1)
Sharpen((0.4, 0.4), (0.7, 0.7), p=1)
Downscale(scale_range=(0.5, 0.5), interpolation_pair={'upscale': 1, 'downscale': 1}, p=1)
ImageCompression(quality_lower=20, quality_upper=20, p=1)
ColorJitter((1.3, 1.3), (1, 1), (1, 1), (0, 0), p=1)
ColorJitter((1, 1), (1.3, 1.3), (1, 1), (0, 0), p=1)
ColorJitter((1, 1), (1, 1), (0.5, 0.5), (0, 0), p=1)
ColorJitter((1, 1), (1, 1), (1, 1), (0.1, 0.1), p=1)
HueSaturationValue((10, 10), (20, 20), (-15, -15), p=1)
RandomBrightnessContrast((0.1, 0.1), (-0.2, -0.2), p=1)
CoarseDropout(num_holes_range=(1, 1), hole_height_range=(50, 50), hole_width_range=(60, 60), p=1)
XYMasking(num_masks_x=(1, 3), num_masks_y=2, mask_x_length=(5, 10), mask_y_length=8, p=1)
ToGray(num_output_channels=1, p=1), ToRGB()
ToFloat(), GaussNoise(p=1), FromFloat('uint8')
ToFloat(), RGBShift(0.1, 0.1, 0.1, p=1), FromFloat('uint8')
ToFloat(), Solarize(threshold=0.4, p=1), FromFloat('uint8')
ToFloat(510), InvertImg(p=1), FromFloat('uint8')
Sequential([InvertImg(p=1)], p=0.2)
Compose([InvertImg(p=1), VerticalFlip(always_apply=True)], p=0.2)
OneOf([InvertImg(p=0.1), VerticalFlip(p=0.7)], p=0.6)
OneOf([SomeOf([InvertImg(p=1)], 1, p=0.2)], p=1)
OneOf([Sequential([InvertImg(p=1)], p=0.2)], p=1)
OneOrOther(InvertImg(p=0.1), VerticalFlip(), p=0.2)
SomeOf([InvertImg(p=0.2), VerticalFlip(p=0.2)], 1)
SomeOf([InvertImg(p=0.9), VerticalFlip(p=0.1), Posterize(2, p=0.5)], 2, replace=False)
SomeOf([InvertImg(p=0.9), VerticalFlip(p=0.1), Posterize(2, p=0.5)], 2, replace=True)
RandomOrder([InvertImg(p=1), RandomGamma((300, 300), p=1)], 2)
""".strip().splitlines()


def classes():
    """The transforms of pictures, by name."""
    found = {name: kind for name, kind in sorted(vars(A).items()) if inspect.isclass(kind) and name not in BASES}
    is_flat = {name: not issubclass(kind, getattr(A, "Transform3D", ())) for name, kind in found.items()}
    is_flat |= {name: False for name in found if name.endswith("3D") or name.startswith("IAA")}
    return {name: kind for name, kind in found.items() if issubclass(kind, A.BasicTransform) and is_flat[name]}


def _literals(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [value for part in typing.get_args(annotation) for value in _literals(part)]


def _others(parameter):
    default, annotation = parameter.default, parameter.annotation
    if parameter.name in OTHERS:
        return [value for value in OTHERS[parameter.name] if value != default]
    if isinstance(default, bool):
        return [not default]
    if isinstance(default, (int, float)):
        return [default * 2 if isinstance(default, int) else default / 2] if default else []
    if isinstance(default, tuple) and len(default) == 2 and all(isinstance(end, (int, float)) for end in default):
        return [(default[1] * (2 if default[0] == default[1] else 1),) * 2] if default[1] else []
    if isinstance(annotation, str) and "Literal[" in annotation:
        annotation = eval(annotation[annotation.index("Literal[") :].partition("]")[0] + "]", vars(typing) | vars(A))
    return [value for value in _literals(annotation) if value != default]


def _source(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def cases():
    """The main cases, and those with another value of one argument, or after `Normalize`. Some cannot be built."""
    main, more = list(WRITTEN), []
    for name, kind in classes().items():
        parameters = {key: one for key, one in inspect.signature(kind).parameters.items() if key != "always_apply"}
        usual = {key: value for key, value in NEEDED.items() if key in parameters} | {"p": 1}
        if "size" in usual:
            usual = {key: value for key, value in usual.items() if key not in ("height", "width")}
        main.append(_source(name, usual))
        more.append(f"Normalize(), {main[-1]}")
        changes = [{key: value} for key, one in parameters.items() if key != "p" for value in _others(one)]
        more += [_source(name, usual | change) for change in changes]
    return list(dict.fromkeys(main)), [case for case in dict.fromkeys(more) if case not in main]


def build(case):
    """`None` if this release does not take the case, or cannot run it on the scene."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            transforms = eval(f"[{case}]", dict(vars(A)))
            moves = not all(isinstance(one, A.ImageOnlyTransform) for one in transforms)
            # Some transforms cannot move boxes.
            for boxes in [A.BboxParams("pascal_voc", label_fields=["labels"])] * moves + [None]:
                compose = A.Compose(transforms, bbox_params=boxes)
                try:
                    runner(compose)(sample_for(case, moves, bool(boxes)), 0)
                except NotImplementedError:
                    continue
                is_ignored = any("not valid" in str(warning.message) for warning in said)
                return None if is_ignored else (compose, {"has_mask": moves, "has_boxes": bool(boxes)})
        except Exception:  # noqa: BLE001 (a release refuses with any type)
            return None


def sample_for(case, has_mask, has_boxes):
    sample = scene()
    if case.startswith("FromFloat"):
        sample["image"] = sample["image"].astype(np.float32) / 255
    elif "ToFloat" in case and "510" in case:
        sample["image"] = sample["image"].astype(np.uint16)
    return {name: sample[name] for name in ["image"] + ["mask"] * has_mask + ["boxes"] * has_boxes}


def units(case):
    """The keywords of `figures`."""
    image = scene()["image"]
    if case.startswith("Normalize"):
        return {"level": 1 / 58, "before": (image - np.array([123.675, 116.28, 103.53])) / [58.395, 57.12, 57.375]}
    if case.startswith("ToFloat") and "FromFloat" not in case:
        return {"level": 1 / 255, "before": image / 255}
    return {"before": image}


def runner(compose):
    def run(sample, seed):
        random.seed(seed)
        np.random.seed(seed)
        if hasattr(compose, "set_random_seed"):
            compose.set_random_seed(seed)
        given = {name: array.copy() for name, array in sample.items() if name != "boxes"}
        objects = {"bboxes": sample["boxes"].tolist(), "labels": [0, 1, 2]} if "boxes" in sample else {}
        done = compose(**given, **objects)
        return {name: done["bboxes" if name == "boxes" else name] for name in sample}

    return run


def stored(release):
    return json.loads(lzma.decompress((STORED / f"{release}.json.xz").read_bytes()))


def store():
    warnings.simplefilter("ignore")
    found, (main, more) = {}, cases()
    for case in main + more:
        try:
            compose, fields = build(case)
            saved = json.loads(json.dumps(A.to_dict(compose)))
            # Some arguments are not saved, and the file is what counts.
            with contextlib.suppress(Exception):
                compose = A.from_dict(A.to_dict(compose))
            # It loops over the pixels in Python.
            runs = 4 if "PiecewiseAffine" in case or "Superpixels" in case else 100
            measured = compact(figures(runner(compose), sample_for(case, **fields), runs, **units(case)))
        except Exception:  # noqa: BLE001, S112 (the release cannot build, save or always run it)
            continue
        found[case] = {"is_main": case in main, "saved": saved, "fields": fields, "figures": measured}
    STORED.mkdir(exist_ok=True)
    (STORED / f"{A.__version__}.json.xz").write_bytes(lzma.compress(json.dumps(found).encode()))
    print(f"{A.__version__}: {len(found)} of {len(main + more)} cases")


if __name__ == "__main__":
    store()
