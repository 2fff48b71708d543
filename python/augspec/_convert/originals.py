"""Own steps that call another library's transform."""

import contextlib
import copy
import enum
import hashlib
import importlib
import inspect
import json
import math
import os
import random
import re
import threading
import warnings
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._errors import ConfigError
from .._steps import Step
from .._values import config_text

PICKLED_AS = "augspec._originals"

Arrays = dict[str, NDArray[Any]]
Inputs = Mapping[str, Mapping[str, Any]]
# The images before a transform: `dtype`, `range`, `normalized`, `channels`, `channels_first` and `is_tensor`.
Picture = Mapping[str, Any]
# The second pair is for a transform that refuses small pictures.
TRIAL_SIZES = ([(96, 128), (131, 101)], [(1100, 1240), (1333, 1151)])
TRIAL_DRAWS = 3
TINY = (7, 9)


class Result(NamedTuple):
    """The fields are as augspec has them. The rest tells how the original gave its images."""

    fields: Arrays
    channels_first: bool = False
    is_tensor: bool = False


# From the fields that it reads, with images `[H, W, C]` in the original's dtype, and a seed below 2**32.
Caller = Callable[[Arrays, int], Result]


class Library(Protocol):
    """A module that describes one library's transforms, and calls them."""

    PICKLED_AS: str

    def owns(self, transform: Any) -> bool: ...

    def describe(self, transform: Any, number: Callable[[Any], int]) -> dict[str, Any]:
        """`{library, version, transform}`. Each transform has `__class_fullname__`, and `__id__` from `number`."""

    def needs(self, transform: Any) -> list[str]:
        """The further arguments of its calls."""

    def reads(self, transform: Any, inputs: Inputs) -> list[str]:
        """The fields that it may need or change, an image first."""

    def caller(self, transform: Any, inputs: Inputs, image: Picture) -> Caller:
        """`transform` is a copy, and `inputs` has only what it reads."""


def plain(value: Any) -> Any:
    """An argument as JSON. What JSON cannot hold becomes a mapping that no translation reads."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if hasattr(value, "tolist") and math.prod(getattr(value, "shape", ())) <= 4096:
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    return {"object": getattr(value, "__name__", type(value).__name__)}


def comes_from(transform: Any, *packages: str) -> bool:
    """Also for a subclass of the user's."""
    return any(base.__module__.partition(".")[0] in packages for base in type(transform).__mro__)


_turns = [threading.RLock()]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _turns.__setitem__(0, threading.RLock()))


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Originals draw from generators that the whole process shares, so they take turns, and put them back."""
    with _turns[0]:
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


class Effects(NamedTuple):
    """What a transform does to types. `size` is `None` if it stays, and `[]` if it varies."""

    size: list[int] | None
    image: Picture


Effects.__module__ = PICKLED_AS


def _images(inputs: Inputs) -> list[str]:
    return [name for name, declared in inputs.items() if declared.get("kind") == "image"]


def _trial_fields(inputs: Inputs, image: Picture, size: tuple[int, int]) -> Arrays:
    height, width = size
    black, white = image["range"] or (0, 1)
    pixels = np.random.default_rng(0).uniform(black, white, (height, width, image["channels"]))

    def field(declared: Mapping[str, Any]) -> NDArray[Any]:
        rows = (1,) if declared.get("of") else ()
        sides = [1, 1] if declared.get("normalized") else [width, height]
        made: dict[str, NDArray[Any]] = {
            "image": pixels.astype(image["dtype"]),
            "mask": np.ones((*rows, *size), declared.get("dtype", "uint8")),
            "map": np.ones((*size, declared.get("channels", 1)), np.float32),
            "boxes": np.array([[0.3, 0.3, 0.5, 0.5]], np.float32) * np.tile(sides, 2),
            "keypoints": np.ones((*rows, 1, 3), np.float32),
        }
        return made.get(declared.get("kind", ""), np.zeros(rows, np.int64))

    return {name: field(declared) for name, declared in inputs.items()}


def _holds(call: Caller, inputs: Inputs, image: Picture, size: list[int] | None) -> bool:
    """Padding to a least size seems to keep the size of large pictures, and to fix that of small ones."""
    if size == []:
        return True
    given = TINY if size is None else (size[0] + 1, size[1] + 1)
    with contextlib.suppress(Exception):
        picture = call(_trial_fields(inputs, image, given), 0).fields[_images(inputs)[0]]
        return list(picture.shape[:2]) == list(size or given)
    return True


def _effects(call: Caller, inputs: Inputs, image: Picture) -> Effects:
    """Nothing declares them, so the transform is tried on a few pictures."""
    first = _images(inputs)[0]
    for sizes in TRIAL_SIZES:
        trials = [size for size in sizes for _ in range(TRIAL_DRAWS)]
        # It may need what cannot be made up. If it cannot run at all, the first sample will tell.
        with contextlib.suppress(Exception), warnings.catch_warnings(), _seeded(0):
            warnings.simplefilter("ignore")
            results = [call(_trial_fields(inputs, image, size), seed) for seed, size in enumerate(trials)]
            pictures = [result.fields[first] for result in results]
            shapes = [picture.shape[:2] for picture in pictures]
            dtype = "float32" if pictures[0].dtype.kind == "f" else pictures[0].dtype.name
            is_unit = all(picture.min() >= 0 and picture.max() <= 1 for picture in pictures)
            after = {
                "dtype": dtype,
                "channels": np.atleast_3d(pictures[0]).shape[2],
                "channels_first": results[0].channels_first,
                "is_tensor": results[0].is_tensor,
            }
            if dtype != image["dtype"]:
                after["range"] = [0, 1] if is_unit and dtype == "float32" else None
            size = None if shapes == trials else list(shapes[0]) if len(set(shapes)) == 1 else []
            return Effects(size if _holds(call, inputs, image, size) else [], {**image, **after})
    return Effects([], image)


class Original(Step):
    """Calls a transform that has no counterpart."""

    __module__ = PICKLED_AS
    _seeds_globally = True
    # What its trials showed that the steps after it do otherwise than the original's.
    differences: Sequence[str] = ()

    def __init__(
        self, module: str, transform: Any, name: str, version: int, inputs: Inputs, image: Picture, effects: Effects
    ) -> None:
        self._state = (module, transform, name, version, inputs, image, effects)
        self._call: Caller = importlib.import_module(module).caller(copy.deepcopy(transform), inputs, image)
        self._metadata = importlib.import_module(module).needs(transform)
        self._inputs = inputs
        self._dtype = np.dtype(image["dtype"])
        after = effects.image
        self._parameters = {field: field.replace(" ", "_") for field in inputs}
        in_bytes = image["dtype"] == after["dtype"] == "uint8" and image["range"] == [0, 255]
        declared = {"kind": "image", "channels": after["channels"]}
        if after["dtype"] != image["dtype"]:
            declared |= {"dtype": after["dtype"], "range": after["range"]}
        is_changed = "dtype" in declared or after["channels"] != image["channels"]
        self._leaves_as = after["dtype"] if in_bytes or "dtype" in declared else "float32"

        def function(*arrays: NDArray[Any], rng: np.random.Generator) -> Arrays:
            return self._apply(arrays, int(rng.integers(2**32)))

        function.__doc__ = f"Calls {type(transform).__name__}."
        fields = [inspect.Parameter(one, inspect.Parameter.POSITIONAL_ONLY) for one in self._parameters.values()]
        vars(function)["__signature__"] = inspect.Signature(
            [*fields, inspect.Parameter("rng", inspect.Parameter.KEYWORD_ONLY)]
        )
        returns = {self._parameters[field]: declared for field in _images(inputs) if is_changed}
        super().__init__(function, name, version, "uint8" if in_bytes else "float32", False, returns)
        more = {"size": effects.size, "channels_first": after["channels_first"], "is_tensor": after["is_tensor"]}
        self._signature = config_text(json.loads(self._signature) | more)

    def __reduce__(self) -> tuple[Any, ...]:
        return Original, self._state

    def _apply(self, arrays: tuple[NDArray[Any], ...], seed: int) -> Arrays:
        fields = dict(zip(self._inputs, arrays, strict=True))
        images = _images(self._inputs)
        for name in images:
            if self._dtype.kind != "f" and fields[name].dtype != self._dtype:
                limits = np.iinfo(self._dtype.name)
                fields[name] = fields[name].round().clip(limits.min, limits.max).astype(self._dtype)
        with _seeded(seed):
            given = self._call(fields, seed).fields
        given |= {name: given[name].astype(self._leaves_as, copy=False) for name in images if name in given}
        return {self._parameters[name]: array for name, array in given.items()}


def check_movable(transform: Any, inputs: Inputs) -> None:
    """For a transform that may move the picture. The libraries know only some kinds, and would leave others behind."""
    for name, declared in inputs.items():
        if declared.get("kind") in ("polygons", "intrinsics") or "normals" in (declared.get("holds") or ""):
            raise ConfigError(
                f"`{type(transform).__name__}` has no counterpart, and may move the picture without `{name}`; remove "
                "it, or write it as a step of your own"
            )


def adopt(library: Library, transform: Any, inputs: Inputs, image: Picture, taken: Container[str]) -> Original:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+", " ", type(transform).__name__)
    # No built-in step begins so, and so none is hidden.
    base = " ".join(["original", *words.lower().split()])
    name = next(name for count in range(1, 2**31) if (name := f"{base} {count}".removesuffix(" 1")) not in taken)
    # The arguments are no keys, so they enter the fingerprint by the version.
    described = config_text(library.describe(transform, lambda _: 0))
    version = int.from_bytes(hashlib.sha256(described.encode()).digest()[:4], "little")
    read = {field: inputs[field] for field in library.reads(transform, inputs)}
    call = library.caller(copy.deepcopy(transform), read, image)
    step = Original(
        library.PICKLED_AS, copy.deepcopy(transform), name, version, read, image, _effects(call, read, image)
    )
    step.differences = sorted(getattr(call, "differences", ()))
    return step
