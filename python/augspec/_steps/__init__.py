"""Steps of your own."""

import atexit
import functools
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import ConfigError, DataError
from .._readers import OwnReader, checked_readers
from .._values import array_of_kind, config_text, text_array
from .keys import key_of

Function = Callable[..., Any]
Returns = Mapping[str, Mapping[str, Any]]

atexit.register(_native.finish_calls)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forget_calls)


def _has_any_size(declared: Any) -> bool:
    return isinstance(declared, Mapping) and isinstance(declared.get("size"), str) and declared["size"] == "any"


def _declared(returns: Returns, reads: Sequence[str]) -> Returns:
    """Without `size: any`. A field that is read and says no more than that keeps its type."""
    declared = dict(returns)
    for name in filter(lambda name: _has_any_size(returns[name]), returns):
        declared[name] = {key: value for key, value in returns[name].items() if key != "size"}
        if name in reads and not declared[name]:
            del declared[name]
    return declared


# Stored pickles name this class and its module.
class Step:
    """A function that configs may use. Calling it calls the function."""

    # The fields that it takes as any nest of lists, dicts and arrays.
    _metadata: Sequence[str] = ()
    # Whether it borrows the generators that the whole process shares.
    _seeds_globally = False

    def __init__(
        self,
        function: Function,
        name: str | None,
        version: int,
        dtype: str,
        batch: bool,
        returns: Returns | None,
        parallel: bool = False,
        clip: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._options = (name, version, dtype, batch, returns, parallel, clip)
        self._name = name or getattr(function, "__name__", "").replace("_", " ").strip()
        if dtype not in ("float32", "uint8"):
            raise ConfigError(f"{self}: `dtype` is {dtype!r}; give 'float32' or 'uint8'")
        if type(version) is not int or not 0 <= version < 2**32:
            raise ConfigError(f"{self}: `version` is {version!r}; give a whole number")
        parameters = inspect.signature(function).parameters.values()
        if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters):
            raise ConfigError(f"{self} takes `*` or `**` arguments, which cannot be checked; name each field and key")
        for one in parameters:
            looks_like_key = one.default is not one.empty or one.name == "rng"
            if looks_like_key and one.kind != one.KEYWORD_ONLY:
                raise ConfigError(f"{self} would read `{one.name}` as a field; put `*` before its keys and `rng`")
        self._reads = [one.name for one in parameters if one.kind != one.KEYWORD_ONLY]
        self._takes_rng = any(one.name == "rng" for one in parameters)
        keys = [one for one in parameters if one.kind == one.KEYWORD_ONLY and one.name != "rng"]
        self._keys = [key.name for key in keys]
        self._returns = returns or {}
        doc = inspect.getdoc(function) or ""
        signature = {
            "name": self._name,
            "version": version,
            "doc": " ".join(doc.split("\n\n")[0].split()),
            "reads": self._reads,
            "keys": [key_of(function, key, doc) for key in keys],
            "returns": _declared(self._returns, self._reads),
            "any_size": [name for name, declared in self._returns.items() if _has_any_size(declared)],
            "batch": bool(batch),
            "clip": bool(clip),
            "uint8": dtype == "uint8",
            "serial": not parallel,
        }
        self._signature = config_text(signature)

    def __call__(self, /, *fields: Any, **keys: Any) -> Any:
        return self._function(*fields, **keys)

    def __repr__(self) -> str:
        return f"<step `{self._name}`>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # As a decorator, it has taken the function's name in its module.
        name: str = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Step, (self._function, *self._options))

    def _run(self, arrays: list[Any], values: list[Any], seed: int, texts: list[int]) -> dict[str, NDArray[Any]]:
        for place in texts:
            arrays[place] = arrays[place].tobytes().decode(errors="replace")
        keys = dict(zip(self._keys, values, strict=True))
        if self._takes_rng:
            keys["rng"] = np.random.Generator(np.random.PCG64(seed))
        result = self._function(*arrays, **keys)
        if result is arrays[0] and not texts and result.flags.c_contiguous:
            return {self._reads[0]: result}
        if result is None or isinstance(result, tuple):
            raise DataError(f"{self} gave a {type(result).__name__}; return an array, or a dict by field", "step")
        results = result if isinstance(result, Mapping) else {self._reads[0]: result}
        return {name: self._plain(name, value, arrays) for name, value in results.items()}

    def _plain(self, name: str, value: Any, arrays: list[NDArray[Any]]) -> NDArray[Any]:
        """NumPy widens floats at every turn, so any float stands for the field's."""
        given = dict(zip(self._reads, arrays, strict=True)).get(name)
        is_text = isinstance(given, str) or self._returns.get(name, {}).get("kind") == "text"
        kind = self._returns.get(name, {}).get("kind")
        array = text_array(value) if isinstance(value, str) and is_text else array_of_kind(name, value, kind)
        wanted = self._returns.get(name, {}).get("dtype") or getattr(given, "dtype", "float32")
        return array.astype(wanted, copy=False) if array.dtype.kind == np.dtype(wanted).kind == "f" else array


@overload
def step(function: Function, /) -> Step: ...
@overload
def step(
    *,
    name: str | None = None,
    version: int = 1,
    dtype: Literal["float32", "uint8"] = "float32",
    batch: bool = False,
    returns: Returns | None = None,
    parallel: bool = False,
    clip: bool = False,
) -> Callable[[Function], Step]: ...
def step(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    version: int = 1,
    dtype: str = "float32",
    batch: bool = False,
    returns: Returns | None = None,
    parallel: bool = False,
    clip: bool = False,
) -> Step | Callable[[Function], Step]:
    """Makes a function a step, for `augspec.load(config, steps=[...])`.

    Its positional parameters are the fields that it reads, and its keyword-only ones are its keys; `rng` gets a
    NumPy generator. It returns an array for the first field, or a dict by field. Images come as `dtype`, and with
    `batch` they are stacked, as a clip's frames are with `clip`. `returns` declares new or changed fields, in the words
    of `inputs` and with `"size": "any"`. Raise `version` when the results change: it enters the fingerprint. With
    `parallel`, all of the pipeline's threads call it at once.
    """
    make = functools.partial(
        Step, name=name, version=version, dtype=dtype, batch=batch, returns=returns, parallel=parallel, clip=clip
    )
    return make if function is None else make(function)


def checked_steps(steps: Iterable[Step]) -> list[Step]:
    given = list(steps) if isinstance(steps, Iterable) and not isinstance(steps, str) else [steps]
    for one in given:
        if not isinstance(one, Step):
            raise ConfigError(f"{one!r} is no step; give functions that are decorated with `@augspec.step`")
    return given


def read_steps(path: str) -> tuple[list[Step], list[OwnReader]]:
    """Runs a file as a module, and gives the steps among its names, and its `readers`."""
    file = Path(path).resolve()
    spec = importlib.util.spec_from_file_location(f"augspec_steps_{file.stem}", file)
    if spec is None or spec.loader is None or not file.is_file():
        raise ConfigError("this is no Python file; name one that ends in .py")
    sys.path.insert(0, str(file.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    steps = list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Step)))
    readers = checked_readers(vars(module).get("readers"))
    if not steps and not readers:
        raise ConfigError("it has no step; decorate a function with `@augspec.step`, or define `readers`")
    return steps, readers
