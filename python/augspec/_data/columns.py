"""A mapping of fields to arrays or lists."""

import copy
import math
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import DataError
from .._lazy import as_field, is_array_like
from .._values import plain_array
from .fields import Fields, is_plain, pick, roots
from .source import Source, lasting_name, probe

# A column with no more than this for each sample is copied once, so that reading it needs no GIL.
MOST_PLAIN_BYTES = 64
# From this size on, a sample of a stored array is sliced only where it is needed. A smaller one is quicker read whole.
SMALLEST_SLICED = 256 << 10


def is_indexed(data: Any) -> bool:
    return hasattr(data, "__len__") and hasattr(data, "__getitem__")


def is_of_pandas(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] == "pandas"


def _length(values: Any) -> int:
    """Zarr's arrays have no `len`."""
    return int(values.shape[0]) if is_array_like(values) else len(values)


def _has_large_rows(values: Any) -> bool:
    return is_array_like(values) and math.prod(values.shape[1:]) * np.dtype(values.dtype).itemsize >= SMALLEST_SLICED


def _indexable(name: str, values: Any) -> Any:
    if hasattr(values, "iloc") or (is_of_pandas(values) and hasattr(values, "to_numpy")):
        return values.to_numpy()
    if hasattr(values, "to_pylist") or hasattr(values, "to_list"):
        return values.to_pylist() if hasattr(values, "to_pylist") else values.to_list()
    is_one_value = isinstance(values, (str, bytes, Mapping)) or getattr(values, "ndim", 1) == 0
    if is_one_value or not (is_indexed(values) or is_array_like(values)):
        raise DataError(
            f"`{name}` is a {type(values).__name__}; give a list or an array with a value for each sample", "mismatch"
        )
    if hasattr(values, "detach") and values.is_contiguous():
        return plain_array(name, values)
    return np.asarray(values) if isinstance(values, np.memmap) and not _has_large_rows(values) else values


def file_name(cell: Any) -> str | None:
    """Of a path, or of a picture that Pillow has opened."""
    path = getattr(cell, "filename", None) or cell
    return os.fsdecode(path) if isinstance(path, (str, os.PathLike)) else None


def _all_are(values: Any, kinds: type | tuple[type, ...]) -> bool:
    return _is_list(values) and all(isinstance(value, kinds) for value in values)


def class_names(values: Any, separator: str | None) -> list[str]:
    """Those that a column uses, in sorted order."""
    cells = (value if isinstance(value, (list, tuple, np.ndarray)) else [value] for value in values)
    names = {str(name) for cell in cells for name in cell if isinstance(name, str)}
    if not separator:
        return sorted(names)
    parts = {part.strip() for name in names for part in name.split(separator)} - {""}
    return sorted(parts, key=int if all(part.isdecimal() for part in parts) else str)


def _is_list(values: Any) -> bool:
    return isinstance(values, (list, tuple, range)) or (isinstance(values, np.ndarray) and values.dtype.kind in "OU")


class Columns(Source):
    """The caller may change the columns between epochs, so they are read alike: all as they are then, or all as they
    were at the start. The second needs no GIL for paths and numbers, but is only for columns that are cheap to copy."""

    def __init__(self, fields: Fields, columns: Mapping[str, Any], classes: Sequence[str] = ()) -> None:
        self._all = columns
        self._chosen = fields.columns(list(columns))
        self._columns = {name: _indexable(name, columns[name]) for name in roots(self._chosen) if name in columns}
        lengths = {name: _length(values) for name, values in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise DataError(f"the fields have {lengths} samples; give equally many", "mismatch")
        super().__init__(fields, max(lengths.values(), default=0))
        fields.warn_of_losses(self._chosen, list(columns))
        plain = {name: self._plain(name) if self.length else None for name in self._chosen}
        self._plain_columns = {name: values for name, values in plain.items() if values is not None}
        others = {name: wanted for name, wanted in self._chosen.items() if name not in self._plain_columns}
        read = [column for column in roots(others) if column in self._columns]
        holds_pixels = any(
            fields.is_raster(name) and not isinstance(self._plain_columns.get(name), list) for name in self._chosen
        )
        self._is_live = holds_pixels or not all(_is_list(self._columns[one]) for one in read)
        if not self._is_live:
            self._columns = {name: copy.copy(values) for name, values in self._columns.items()}
        self.fetched = list(self._chosen if self._is_live else others)
        self._quick = [self._quick_reader(name) for name in self.fetched]
        self._sliced = {name for name in self.fetched if fields.is_raster(name) and _has_large_rows(self._whole(name))}
        # A column may be a stand-in for slow storage, as those of h5py and Zarr are.
        self.is_inert = all(_is_list(values) or isinstance(values, np.ndarray) for values in self._columns.values())
        self.takes_fetchers = not self.is_inert and not all(self._quick)
        self.classes = list(classes)
        if not classes and (labels := [name for name in others if fields.names_its_classes(name)]):
            names = [class_names(self._values(name), fields.option(name, "separator")) for name in labels]
            self.classes = names[0] if len(names) == 1 else sorted({name for some in names for name in some})
            self.gathers_classes = True

    def _whole(self, name: str) -> Any:
        """The one column that fills an input as it is."""
        wanted = self._chosen[name]
        return None if isinstance(wanted, list) else self._columns.get(wanted)

    def _quick_reader(self, name: str) -> Callable[[int], Any] | None:
        """For a column whose values are cells as they are."""
        values = self._whole(name)
        numbers = self._plain_columns.get(name)
        if isinstance(numbers, np.ndarray) and numbers.dtype == np.int64 and numbers.ndim == 1:
            return lambda number: operator.index(values[number])
        if is_plain(values):
            return values.__getitem__ if values.ndim > 1 else lambda number: values[number, ...]
        if isinstance(numbers, np.ndarray):
            return lambda number: np.array(values[number], numbers.dtype)
        return None

    def _plain(self, name: str) -> Any:
        values = self._whole(name)
        if self.fields.inputs[name]["kind"] == "text":
            return None
        if _all_are(values, (int, float, np.number, np.bool_)):
            return self.fields.numbers(name, list(values))
        if isinstance(values, np.ndarray) and values.dtype.kind in "buif":
            return plain_array(name, values) if values.nbytes <= MOST_PLAIN_BYTES * self.length else None
        if self.fields.is_label(name):
            return None
        if _all_are(values, (str, os.PathLike)):
            return [os.fsdecode(path) for path in values]
        return list(values) if _all_are(values, bytes) else None

    def _value(self, name: str, number: int) -> Any:
        return pick(self._chosen[name], self._columns, lambda column: self._columns[column][number])

    def _values(self, name: str) -> list[Any]:
        return [self._value(name, number) for number in range(self.length)]

    def row(self, number: int) -> list[Any]:
        readers = zip(self.fetched, self._quick, strict=True)
        return [read(number) if read else self._cell(name, number) for name, read in readers]

    def _cell(self, name: str, number: int) -> Any:
        # Fetchers are for waiting on whole samples.
        if name in self._sliced and self._fetcher_count == 1:
            return as_field(self._whole(name), number)
        return self.fields.cell(name, self._value(name, number))

    def fetch(self, numbers: Sequence[int]) -> Iterator[Sequence[Any] | Exception]:
        if all(self._quick):
            return zip(*(map(read, numbers) for read in self._quick if read), strict=True)
        return super().fetch(numbers)

    def plain_columns(self) -> list[tuple[str, Any]]:
        return [] if self._is_live else list(self._plain_columns.items())

    def column(self, name: str, key: str) -> Sequence[Any]:
        if name not in self._all:
            raise DataError(f"the data has no `{name}`, only {list(self._all)}; correct `{key}`", "mismatch")
        values: Sequence[Any] = _indexable(name, self._all[name])
        if _length(values) != self.length:
            raise DataError(
                f"`{name}` has {_length(values)} values for {self.length} samples; give one each", "mismatch"
            )
        return values

    def field(self, name: str) -> Sequence[Any] | None:
        # A picture in an array of them is never missing.
        is_stack = name not in self._chosen or getattr(self._whole(name), "ndim", 1) > 1
        return None if is_stack else self._values(name)

    def probes(self) -> Iterator[bytes]:
        for values in self._plain_columns.values():
            if isinstance(values, np.ndarray):
                yield values.tobytes()
                continue
            yield from (probe(values[number]) for number in self.probed())
            is_paths = isinstance(values[0], str)
            yield os.fsencode("\0".join(map(lasting_name, values))) if is_paths else b"%d" % sum(map(len, values))
        for name, cells in zip(self.fetched, self.probe_rows() if self.fetched else [], strict=True):
            yield from () if name in self._plain_columns else cells

    def labels(self) -> list[Any]:
        name = next((name for name in self.fields.class_fields if name in self._chosen), None)
        return [] if name is None else self._values(name)

    def names(self) -> list[str | None]:
        lists = [self._plain_columns.get(name) for name in self.fields.pictures]
        if paths := next((values for values in lists if isinstance(values, list) and isinstance(values[0], str)), None):
            return paths
        # A cell may be Hugging Face's `{bytes, path}`, or empty.
        cells = next((values for name in self.fields.pictures if _is_list(values := self._whole(name))), ())
        paths = [cell.get("path") if isinstance(cell, Mapping) else cell for cell in cells]
        return [file_name(path) for path in paths]

    def paths(self) -> list[str]:
        lists = (values for values in self._plain_columns.values() if isinstance(values, list))
        return [path for values in lists for path in values if isinstance(path, str)]
