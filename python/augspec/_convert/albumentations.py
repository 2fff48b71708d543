"""Describes Albumentations' live transforms, and calls those that have no counterpart."""

import contextlib
import enum
import importlib
import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import DataError
from .._steps.metadata import unpack
from .originals import Arrays, Caller, Inputs, Picture, Result, check_movable, comes_from, plain

PICKLED_AS = "augspec._albumentations"

USUAL_TARGETS = {"image", "mask", "masks", "bboxes", "keypoints"}
TARGET_OF_KIND = {"image": "image", "mask": "mask", "map": "mask", "boxes": "bboxes", "keypoints": "keypoints"}


def _library() -> Any:
    return importlib.import_module("albumentations")


def owns(transform: Any) -> bool:
    return comes_from(transform, "albumentations")


def _children(transform: Any) -> list[Any] | None:
    return list(transform.transforms) if isinstance(transform, _library().BaseCompose) else None


def needs(transform: Any) -> list[str]:
    """The further arguments of its calls, such as `cropping_bbox`."""
    own = [name for name in getattr(transform, "targets_as_params", []) if name not in USUAL_TARGETS]
    return own + [name for child in _children(transform) or [] for name in needs(child)]


def _changed(transform: Any) -> dict[str, Any]:
    """Old releases forget to save some arguments, such as `position`. They keep them as attributes."""
    kept = {name: value for name, value in vars(transform).items() if isinstance(value, (enum.Enum, str, bool))}
    parameters = inspect.signature(type(transform)).parameters
    return {
        name: kept[name] for name, one in parameters.items() if plain(kept.get(name, one.default)) != plain(one.default)
    }


def _arguments(transform: Any) -> dict[str, Any]:
    """Those that it would save, without its children."""
    if _children(transform) is None:
        # Not every transform can be saved.
        with contextlib.suppress(Exception):
            return {**_changed(transform), **transform.get_base_init_args(), **transform.get_transform_init_args()}
        return {"p": getattr(transform, "p", 1), "arguments": "hidden"}
    arguments = {name: getattr(transform, name, None) for name in ("p", "n", "replace", "channels")}
    for target, saved in (("bboxes", "bbox_params"), ("keypoints", "keypoint_params")):
        if target in getattr(transform, "processors", {}) and isinstance(transform, _library().Compose):
            arguments[saved] = vars(transform.processors[target].params)
    return arguments | {"additional_targets": getattr(transform, "additional_targets", None)}


def _node(transform: Any, number: Callable[[Any], int]) -> dict[str, Any]:
    kind = type(transform)
    children = _children(transform)
    is_theirs = kind.__module__.startswith("albumentations.")
    node = {
        "__class_fullname__": kind.__name__ if is_theirs else f"{kind.__module__}.{kind.__name__}",
        "__id__": number(transform),
        "__needs__": needs(transform),
        **plain(_arguments(transform)),
    }
    return node if children is None else node | {"transforms": [_node(child, number) for child in children]}


def describe(transform: Any, number: Callable[[Any], int]) -> dict[str, Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {"library": "Albumentations", "version": _library().__version__, "transform": _node(transform, number)}


def _moves(transform: Any) -> bool:
    children = _children(transform)
    return not isinstance(transform, _library().ImageOnlyTransform) if children is None else any(map(_moves, children))


def reads(transform: Any, inputs: Inputs) -> list[str]:
    if _moves(transform):
        check_movable(transform, inputs)
    kinds = TARGET_OF_KIND if _moves(transform) else ["image"]
    spatial = [name for kind in kinds for name, declared in inputs.items() if declared.get("kind") == kind]
    owned = [name for name, declared in inputs.items() if declared.get("of") in spatial]
    return list(dict.fromkeys([*spatial, *owned, *(name for name in needs(transform) if name in inputs)]))


def _unit(declared: Mapping[str, Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.ones(4) if declared.get("normalized") else np.array([shape[1], shape[0]] * 2, float)


def _to_corners(declared: Mapping[str, Any]) -> NDArray[Any]:
    """The matrix that takes rows of boxes to `xyxy`."""
    along_an_axis = {"xyxy": [[1, 0], [0, 1]], "xywh": [[1, 1], [0, 1]], "cxcywh": [[1, 1], [-0.5, 0.5]]}
    return np.kron(np.array(along_an_axis[declared.get("format", "xyxy")], float), np.eye(2))


def _numbered(rows: NDArray[Any]) -> list[list[float]]:
    """The last column tells afterwards which rows are left."""
    return [[*row, place] for place, row in enumerate(rows.tolist())]


def _metadata(name: str, label: NDArray[Any]) -> Any:
    value = unpack(label)
    if any(isinstance(one, dict) and {"bboxes", "keypoints"} & set(one) for one in value):
        raise DataError(f"`{name}` has boxes or keypoints, which an own step cannot add; use augspec's `mosaic` step")
    return value


class _Call:
    def __init__(self, transform: Any, inputs: Inputs) -> None:
        library = _library()
        self.inputs = inputs
        self.keys: dict[str, str] = {}
        more: dict[str, str] = {}
        for name, declared in inputs.items():
            target = TARGET_OF_KIND.get(declared["kind"])
            target = "masks" if target == "mask" and declared.get("of") else target
            if target:
                self.keys[name] = f"{target} {name}" if target in self.keys.values() else target
                more |= {self.keys[name]: target} if self.keys[name] != target else {}
        boxes = next((declared for declared in inputs.values() if declared["kind"] == "boxes"), None)
        visibility = (boxes or {}).get("min visibility", 0)
        has_points = "keypoints" in self.keys.values()
        # The step draws the `p`, unless it chooses a branch.
        if not isinstance(transform, library.OneOrOther):
            transform.p = 1.0
        self.transform = transform
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.compose = library.Compose(
                [transform],
                bbox_params=boxes and library.BboxParams("albumentations", min_visibility=visibility),
                keypoint_params=library.KeypointParams("xy") if has_points else None,
                additional_targets=more,
            )

    def __call__(self, fields: Arrays, seed: int) -> Result:
        if hasattr(self.compose, "set_random_seed"):
            self.compose.set_random_seed(seed)
        shape = next(iter(fields.values())).shape
        data = {key: self._given(self.inputs[name], fields[name], shape) for name, key in self.keys.items()}
        for name in needs(self.transform):
            data |= {name: _metadata(name, fields[name])} if name in fields else {}
        done = self.compose(**data)
        is_tensor = hasattr(done["image"], "detach")
        if is_tensor:
            images = [key for name, key in self.keys.items() if self.inputs[name]["kind"] == "image"]
            done |= {key: done[key].permute(1, 2, 0).numpy() for key in images}
        return Result(self._taken(fields, done), is_tensor, is_tensor)

    @staticmethod
    def _given(declared: Mapping[str, Any], array: NDArray[Any], shape: tuple[int, ...]) -> Any:
        if declared["kind"] == "boxes":
            corners = array @ _to_corners(declared)
            return _numbered((corners / _unit(declared, shape)).clip(0, 1))
        if declared["kind"] == "keypoints":
            # Albumentations counts pixels, and refuses a point outside.
            points = array.reshape(-1, array.shape[-1])[:, :2] - 0.5
            return _numbered(points.clip(0, [shape[1] - 1, shape[0] - 1]))
        if declared.get("of"):
            return list(array) or [np.zeros(shape[:2], array.dtype)]
        return array[..., 0] if array.shape[2:] == (1,) else array

    def _taken(self, fields: Arrays, done: dict[str, Any]) -> Arrays:
        taken = {}
        kept = {}
        for name, key in self.keys.items():
            declared = self.inputs[name]
            before = fields[name]
            if declared["kind"] == "boxes":
                rows = np.array(done[key], float).reshape(-1, 5)
                corners = rows[:, :4] * _unit(declared, done["image"].shape)
                kept[name] = rows[:, 4].astype(int)
                taken[name] = (corners @ np.linalg.inv(_to_corners(declared))).astype(np.float32)
            elif declared["kind"] == "keypoints":
                rows = np.array(done[key], float).reshape(-1, 3)
                places = rows[:, 2].astype(int)
                points = before.reshape(-1, before.shape[-1]).copy()
                if before.shape[-1] == 2 and not declared.get("of"):
                    taken[name] = (rows[:, :2] + 0.5).astype(np.float32)
                    kept[name] = places
                    continue
                # A mirrored border shows a point twice, and the first is the one that moved.
                points[places[::-1], :2] = rows[::-1, :2] + 0.5
                points[np.setdiff1d(np.arange(len(points)), places), 2:] = 0
                taken[name] = points.reshape(before.shape)
            else:
                array = np.asarray(done[key])
                taken[name] = array if declared["kind"] == "image" else array.astype(before.dtype, copy=False)
        for name, declared in self.inputs.items():
            if declared.get("of") in kept:
                taken[name] = taken.get(name, fields[name])[kept[declared["of"]]]
        return taken


def caller(transform: Any, inputs: Inputs, image: Picture) -> Caller:
    return _Call(transform, inputs)
