"""Describes torchvision's and timm's live transforms, and calls those that have no counterpart."""

import importlib
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .originals import Arrays, Caller, Inputs, Picture, Result, check_movable, comes_from, plain

PICKLED_AS = "augspec._torchvision"

CONTAINERS = {"Compose", "RandomApply", "RandomChoice", "RandomOrder"}
# The scripts in torchvision's `references` folder, which is not installed, keep a Compose under `transforms`.
REFERENCE_PRESETS = {"ClassificationPresetTrain", "ClassificationPresetEval"}
# An own step gets one picture, so it cannot stand for these.
NOT_FOR_ONE_PICTURE = {
    *("MixUp", "CutMix", "Mixup", "FastCollateMixup", "FiveCrop", "TenCrop"),
    *("UniformTemporalSubsample", "VideoClassification", "OpticalFlow", "Patchify"),
}
PLAIN_MODES = ("L", "LA", "RGB", "RGBA")


class Transforms:
    """Neighbours of the user's own. They are called together, as what they hand on may be anything."""

    __module__ = PICKLED_AS

    def __init__(self, parts: list[Any]) -> None:
        self.parts = parts

    def __call__(self, image: Any) -> Any:
        for part in self.parts:
            image = part(image)
        return image


def _has_hooks(transform: Any) -> bool:
    """They may change anything, so the original is called."""
    return bool(getattr(transform, "_forward_hooks", None) or getattr(transform, "_forward_pre_hooks", None))


def _is_theirs(transform: Any) -> bool:
    return type(transform).__module__.startswith(("torchvision.", "timm."))


def _is_v2(transform: Any) -> bool:
    return any(base.__module__.startswith("torchvision.transforms.v2.") for base in type(transform).__mro__)


def _is_users(transform: Any) -> bool:
    is_function = not _is_theirs(transform) or type(transform).__name__ == "Lambda"
    return is_function and not _is_v2(transform) and _children(transform) is None


def _children(transform: Any) -> list[Any] | None:
    kind = type(transform)
    if _has_hooks(transform):
        return None
    if kind.__name__ == "Sequential" and kind.__module__.startswith("torch."):
        return list(transform)
    if kind.__name__ in REFERENCE_PRESETS and owns(getattr(transform, "transforms", None)):
        return [transform.transforms]
    return list(transform.transforms) if _is_theirs(transform) and kind.__name__ in CONTAINERS else None


def owns(transform: Any) -> bool:
    parts = getattr(transform, "_modules", {}).values() if _has_hooks(transform) else _children(transform)
    return comes_from(transform, "torchvision", "timm") or any(map(owns, parts or []))


def _takes_one_picture(transform: Any) -> bool:
    needs_more = _is_theirs(transform) and type(transform).__name__ in NOT_FOR_ONE_PICTURE
    return not needs_more and all(map(_takes_one_picture, _children(transform) or []))


def _class_name(key: Any) -> str:
    """Pillow's class is called as torchvision's is."""
    is_pillows = getattr(key, "__module__", "") == "PIL.Image"
    return "PIL" if is_pillows else getattr(key, "__name__", str(key))


def _argument(value: Any) -> Any:
    """v2 keys some arguments by class."""
    if isinstance(value, Mapping):
        return {_class_name(key): _argument(item) for key, item in value.items()}
    is_dtype = type(value).__module__ == "torch" and type(value).__name__ == "dtype"
    return str(value).removeprefix("torch.") if is_dtype else plain(value)


def _timms_set(transform: Any) -> str | None:
    """The start of the policy string that gives these changes, since timm does not keep it."""
    timm = importlib.import_module("timm.data.auto_augment")

    def changes(one: Any) -> Any:
        if hasattr(one, "policy"):
            return [[(op.name, op.prob, op.magnitude) for op in pair] for pair in one.policy]
        return [op.name for op in one.ops], plain(getattr(one, "choice_weights", None))

    make, starts = {
        "RandAugment": (timm.rand_augment_transform, "rand rand-inc1 rand-tweights rand-t3a rand-t3aw"),
        "AutoAugment": (timm.auto_augment_transform, "original originalr v0 v0r 3a"),
        "AugMixAugment": (timm.augment_and_mix_transform, "augmix"),
    }[type(transform).__name__]
    return next((start for start in starts.split() if changes(make(start, {"": None})) == changes(transform)), None)


def _timms_policy(transform: Any) -> dict[str, Any]:
    """Each change carries the policy's settings."""
    is_searched = hasattr(transform, "policy")
    names = ["magnitude_std", "magnitude_max", *([] if is_searched else ["prob", "magnitude"])]
    first, *others = (
        {**{name: getattr(op, name) for name in names}, **op.kwargs, "translate_pct": op.hparams.get("translate_pct")}
        for op in (itertools.chain(*transform.policy) if is_searched else transform.ops)
    )
    return {"set": _timms_set(transform) if all(other == first for other in others) else None, **first}


def _arguments(transform: Any) -> dict[str, Any]:
    given = {name: value for name, value in getattr(transform, "__dict__", {}).items() if not name.startswith("_")}
    left_out = {"training", "transforms", "policies"}
    if type(transform).__module__ == "timm.data.auto_augment" and given.keys() & {"ops", "policy"}:
        given |= _timms_policy(transform)
        left_out = {"ops", "choice_weights", "policy"}
    return {name: _argument(value) for name, value in given.items() if name not in left_out}


def _name(transform: Any) -> str:
    if isinstance(transform, Transforms):
        return f"The run of {', '.join(map(_name, transform.parts))}"
    if _has_hooks(transform):
        return f"{type(transform).__name__} with a forward hook"
    return f"{type(transform).__module__}.{getattr(transform, '__name__', type(transform).__name__)}"


def _node(transform: Any, number: Callable[[Any], int]) -> dict[str, Any]:
    kind = type(transform)
    name = _name(transform)
    children = _children(transform)
    identity = number(transform) if _takes_one_picture(transform) else None
    if children is None:
        return {"__class_fullname__": name, "__id__": identity, **_arguments(transform)}
    if kind.__name__ not in ("RandomChoice", "RandomOrder"):
        runs = [(is_users, list(run)) for is_users, run in itertools.groupby(children, _is_users)]
        children = [one for is_users, run in runs for one in ([Transforms(run)] if is_users and run[1:] else run)]
    return {
        "__class_fullname__": name if _is_theirs(transform) else "torchvision.Compose",
        "__id__": identity,
        "p": plain(getattr(transform, "p", None)),
        "transforms": [_node(child, number) for child in children],
    }


def describe(transform: Any, number: Callable[[Any], int]) -> dict[str, Any]:
    version = importlib.import_module("torchvision").__version__
    return {"library": "torchvision", "version": version, "transform": _node(transform, number)}


def needs(transform: Any) -> list[str]:
    return []


def reads(transform: Any, inputs: Inputs) -> list[str]:
    if _is_v2(transform):
        check_movable(transform, inputs)
    kinds = ["image", "mask", "boxes", "keypoints"] if _is_v2(transform) else ["image"]
    return [name for kind in kinds for name, declared in inputs.items() if declared.get("kind") == kind]


class _Call:
    def __init__(self, transform: Any, inputs: Inputs, image: Picture) -> None:
        self.transform = transform
        self.inputs = inputs
        self.image = image
        self.differences: set[str] = set()
        self.torch = importlib.import_module("torch")
        self.tv_tensors = importlib.import_module("torchvision.tv_tensors")

    def __call__(self, fields: Arrays, seed: int) -> Result:
        size = next(iter(fields.values())).shape[:2]
        given = [self._given(self.inputs[name], array, size) for name, array in fields.items()]
        with self.torch.random.fork_rng(devices=[]):
            if _is_v2(self.transform) and len(given) > 1:
                self.torch.default_generator.manual_seed(seed)
                done = self.transform(*given)
            else:
                # Each image gets the same draws.
                done = [self.torch.default_generator.manual_seed(seed) and self.transform(one) for one in given]
        first, channels_first = self._picture(done[0])
        taken = {
            name: self._taken(name, fields[name], one, first.shape) for name, one in zip(fields, done, strict=True)
        }
        return Result(taken, channels_first, hasattr(done[0], "detach"))

    def _given(self, declared: Mapping[str, Any], array: NDArray[Any], size: tuple[int, ...]) -> Any:
        kind = declared["kind"]
        if kind == "mask":
            return self.tv_tensors.Mask(array.copy())
        if kind == "boxes":
            pixels = (array * _unit(declared, size)).astype(np.float32)
            return self.tv_tensors.BoundingBoxes(pixels, format=declared.get("format", "xyxy"), canvas_size=size)
        if kind == "keypoints":
            # torchvision counts pixels.
            return self.tv_tensors.KeyPoints(array[..., :2] - 0.5, canvas_size=size)
        array = array.transpose(2, 0, 1).copy() if self.image["channels_first"] else array.copy()
        if self.image["is_tensor"]:
            return self.tv_tensors.Image(array) if _is_v2(self.transform) else self.torch.from_numpy(array)
        fits_pillow = array.dtype == np.uint8 and array.shape[2] <= 4
        if self.image["channels_first"] or not fits_pillow:
            return array
        return importlib.import_module("PIL.Image").fromarray(array[..., 0] if array.shape[2] == 1 else array)

    def _picture(self, picture: Any) -> tuple[NDArray[Any], bool]:
        """As `[H, W, C]`, and whether it had its channels first."""
        if hasattr(picture, "getbands") and picture.mode not in PLAIN_MODES and picture.mode[0] not in "IF":
            self.differences.add(
                f"{_name(self.transform)} leaves a picture in Pillow's mode {picture.mode}, whose numbers later steps "
                "take for grey or RGB; convert it back there"
            )
        is_array = hasattr(picture, "detach") or hasattr(picture, "getbands") or isinstance(picture, np.ndarray)
        array = np.asarray(picture.detach() if hasattr(picture, "detach") else picture if is_array else 0)
        if array.ndim not in (2, 3):
            raise TypeError(f"{type(self.transform).__name__} gave no single picture; call it after the pipeline")
        array = np.atleast_3d(array)
        is_planar = array.shape[0] <= 4 < array.shape[2]
        is_interleaved = array.shape[2] <= 4 < array.shape[0]
        is_tensor = hasattr(picture, "detach") and picture.ndim == 3
        # Where the shape does not tell, a tensor is taken to follow torch's custom.
        is_first = is_planar or (is_tensor and not is_interleaved)
        return (array.transpose(1, 2, 0) if is_first else array), is_first

    def _taken(self, name: str, before: NDArray[Any], done: Any, size: tuple[int, ...]) -> NDArray[Any]:
        declared = self.inputs[name]
        if declared["kind"] == "image":
            return self._picture(done)[0]
        array: NDArray[Any] = np.asarray(done)
        if declared["kind"] == "keypoints":
            array = np.concatenate([array + 0.5, before[..., 2:]], axis=-1)
        return (array / _unit(declared, size) if declared["kind"] == "boxes" else array).astype(before.dtype)


def _unit(declared: Mapping[str, Any], size: tuple[int, ...]) -> NDArray[Any]:
    return np.array([size[1], size[0]] * 2 if declared.get("normalized") else [1] * 4, np.float32)


def caller(transform: Any, inputs: Inputs, image: Picture) -> Caller:
    return _Call(transform, inputs, image)
