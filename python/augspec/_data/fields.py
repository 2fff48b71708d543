"""Which of a dataset's columns fills each input, and how its values become cells."""

import json
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._errors import DataError, DataWarning
from .._values import convert_input, plain_array, text_array

LABEL = "label"


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=6)


class ListedClasses(list[str]):
    """The names of a label that is a list of classes, and no weight for each."""


def is_blank(value: Any) -> bool:
    """None, NaN, or pandas' NA."""
    is_nan = isinstance(value, (float, np.floating)) and np.isnan(value)
    return value is None or bool(is_nan) or type(value).__name__ in ("NAType", "NaTType")


def is_plain(value: Any) -> bool:
    """Whether it is an array that the binding takes as it is."""
    if type(value) is not np.ndarray:
        return False
    flags = value.flags
    dtype = value.dtype
    return flags.c_contiguous and flags.aligned and dtype.isnative and dtype.kind in "buif"


class Fields:
    """What a config asks of a dataset in memory."""

    def __init__(self, native: _native.Pipeline) -> None:
        self.inputs: dict[str, dict[str, Any]] = {
            name: declared or {"kind": LABEL} for name, declared in json.loads(native.inputs()).items()
        }
        self.data: dict[str, Any] = json.loads(native.data())
        self.needed = [name for name in self.inputs if not (name == LABEL and self.data.get("labels"))]
        self.class_fields = native.class_fields()
        self.pictures = [name for name, declared in self.inputs.items() if declared["kind"] == "image"]
        self.declares_classes = self.data.get("classes") not in (None, "auto")
        self.deciding_columns = native.deciding_columns()
        # The sources that have options.
        self.options = {name: keys for name, keys in self.data["source"].items() if isinstance(keys, dict)}
        self._int64_labels = {
            name for name in self.inputs if self.is_label(name) and self.inputs[name].get("dtype") in (None, "int64")
        }
        self._texts = {name for name, declared in self.inputs.items() if declared["kind"] == "text"}

    def option(self, name: str, key: str) -> Any:
        return self.options.get(name, {}).get(key)

    def is_raster(self, name: str) -> bool:
        return self.inputs[name]["kind"] in ("image", "mask", "map")

    def names_its_classes(self, name: str) -> bool:
        """Whether the classes are the names that the label's own cells have."""
        is_gathered = self.data["classes"] in ("auto", "numbers")
        return self.is_label(name) and (is_gathered or (not self.data["classes"] and self.option(name, "separator")))

    def is_label(self, name: str) -> bool:
        return bool(self.inputs[name]["kind"] == LABEL)

    def columns(self, available: Collection[Any]) -> dict[str, Any]:
        """Each input's column, or list of columns. `objects.bbox` is the part `bbox` of the column `objects`."""

        def exists(column: str) -> bool:
            return column in available or column.partition(".")[0] in available

        chosen = {}
        for name in self.inputs:
            source = (self.data.get("source") or {}).get(name, name)
            wanted = source["path"] if isinstance(source, dict) else source
            if isinstance(source, dict) and source.get("bands") and name not in available:
                raise DataError(
                    f"`bands` in `data.source.{name}` is for a folder or a table's file; give one of those, or give "
                    f"`{name}` with all its channels",
                    "mismatch",
                )
            lacking = [column for column in (wanted if isinstance(wanted, list) else [wanted]) if not exists(column)]
            if not lacking and isinstance(source, dict) and source.get("pattern"):
                raise DataError(
                    f"`pattern` in `data.source.{name}` is for a table's file; give that file, or remove the pattern "
                    f"and put whole paths in `{wanted}`",
                    "mismatch",
                )
            # A config that names a folder for each input serves data in memory too.
            if not lacking or name in available:
                chosen[name] = name if lacking else wanted
            elif name in self.needed or wanted != name:
                raise DataError(
                    f"the data has no `{lacking[0]}`, only {list(available)}; give `{name}`, or name its column, as in "
                    f"`data: {{source: {{{name}: COLUMN}}}}`",
                    "mismatch",
                )
        return chosen

    def warn_of_losses(self, chosen: Mapping[str, Any], offered: Collection[Any]) -> None:
        """`offered` are the columns that were most likely meant to be used."""
        used = [*roots(chosen), *self.deciding_columns]
        if lost := [column for column in offered if column not in used]:
            warn(f"the config has no input for {lost} of the data, so no batch will have it; declare it in `inputs`")
        elif LABEL in self.inputs and LABEL not in chosen:
            warn("`data.labels` has no effect on this data, which has no `label`; give one, or remove the key")

    def cell(self, name: str, value: Any, names: Sequence[str] = ()) -> Any:
        """As the binding takes it. `names` are those of the dataset's own class numbers, if they are to be replaced."""
        if name in self.options and is_blank(value) and self.inputs[name]["kind"] not in ("image", "mask", "map"):
            return self._blank(name, value)
        is_plain_label = type(value) is int and name in self._int64_labels and abs(value) < 2**63
        if not names and (is_plain_label or is_plain(value)):
            return value
        if isinstance(value, Mapping) and "bytes" in value:
            value = value["bytes"] or value.get("path")
        if value is None:
            raise DataError(f"`{name}` is None; give it a value, or leave the sample out", "mismatch")
        if name in self._texts:
            if is_blank(value) or isinstance(value, (list, tuple, Mapping)):
                raise DataError(f"`{name}` is {value!r:.60}; give one text for each sample", "mismatch")
            return value if isinstance(value, bytes) else text_array(str(value))
        if self.is_label(name):
            return self._label(name, value, names)
        return value if isinstance(value, (str, bytes)) else convert_input(self.inputs, name, value)

    def _blank(self, name: str, value: Any) -> Any:
        owner = self.inputs[name].get("of")
        if self.option(name, "separator") or "empty" in (
            self.option(name, "missing"),
            self.option(owner or "", "missing"),
        ):
            return np.zeros(0, "uint8" if name in self._texts else self.inputs[name].get("dtype") or "int64")
        if self.option(name, "missing") == "skip":
            raise DataError(
                f"`{name}` is {value}, and `missing: skip` cannot tell that before an item is read; give a mapping of "
                "fields, or set `on error: skip`",
                "mismatch",
            )
        if not isinstance(value, (float, np.floating)) or name in self._texts:
            raise DataError(f"`{name}` is {value}; give it a value, or set `missing` in its source", "mismatch")
        return self.numbers(name, value)

    def numbers(self, name: str, value: Any) -> NDArray[Any]:
        """Python's own numbers have no dtype, so a label's get the declared one, and its floats are float32."""
        array = plain_array(name, value)
        if hasattr(value, "dtype") or not self.is_label(name):
            return array
        dtype = self.inputs[name].get("dtype") or ("float32" if array.dtype.kind == "f" else "int64")
        converted = array.astype(dtype, copy=False)
        if dtype == "float32" and not self.inputs[name].get("dtype"):
            may_be_ids = array[(abs(array) > 2**24) & (abs(array) <= 2.0**64) & (array == np.trunc(array))]
            if may_be_ids.size:
                raise DataError(
                    f"`{name}` has {may_be_ids[0]}, with more digits than float32 keeps; give the input `dtype: int64` "
                    "or `float64`, or `float32` if it may be rounded",
                    "mismatch",
                )
        must_be_exact = converted is not array and converted.dtype.kind != "f"
        if must_be_exact and not np.array_equal(array, converted):
            raise DataError(f"`{name}` has a value that is no {dtype}; correct it, or its `dtype`", "mismatch")
        return converted

    def _label(self, name: str, value: Any, names: Sequence[str]) -> Any:
        if isinstance(value, str):
            return (value,)
        if isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) == 1:
            if len(value) == 0 and not isinstance(value, np.ndarray):
                return np.zeros(0, self.inputs[name].get("dtype") or np.int64)
            if len(value) and all(isinstance(one, str) for one in value):
                return list(value)
        array = self.numbers(name, value)
        if not names:
            return array
        is_list = self.inputs[name].get("of") or self.option(name, "separator") or isinstance(names, ListedClasses)
        holds_classes = array.dtype.kind in "iu" and array.ndim == int(bool(is_list))
        if not holds_classes:
            return array
        if array.size and not 0 <= array.min() <= array.max() < len(names):
            raise DataError(f"`{name}` is {value}, but the dataset names {len(names)} classes; correct it", "mismatch")
        return [names[number] for number in array] if array.ndim else (names[int(array)],)


def roots(chosen: Mapping[str, Any]) -> list[str]:
    """The columns that may be read for these inputs."""
    columns = [column for wanted in chosen.values() for column in (wanted if isinstance(wanted, list) else [wanted])]
    return list(dict.fromkeys(name for column in columns for name in (column, column.partition(".")[0])))


def pick(wanted: Any, available: Collection[Any], get: Callable[[str], Any]) -> Any:
    """One sample's value for an entry of `Fields.columns`."""
    if isinstance(wanted, list):
        return [pick(column, available, get) for column in wanted]
    if wanted in available:
        return get(wanted)
    column, *parts = wanted.split(".")
    value = get(column)
    for part in parts:
        try:
            value = [one[part] for one in value] if isinstance(value, list) else value[part]
        except (KeyError, IndexError, TypeError):
            raise DataError(f"`{column}` has no part `{part}`; correct `data.source`", "mismatch") from None
    return value
