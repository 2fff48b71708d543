"""A mapping of fields to arrays or lists."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import DataError
from .._values import plain_array
from .fields import Fields, is_plain, pick, roots
from .source import Source

# A column with no more than this for each sample is copied once, so that reading it needs no GIL.
MOST_PLAIN_BYTES = 64


def is_indexed(data: Any) -> bool:
    return hasattr(data, "__len__") and hasattr(data, "__getitem__")


def _indexable(name: str, values: Any) -> Any:
    if hasattr(values, "iloc"):
        return values.to_numpy()
    is_one_value = isinstance(values, (str, bytes, Mapping)) or getattr(values, "ndim", 1) == 0
    if is_one_value or not is_indexed(values):
        raise DataError(
            f"`{name}` is a {type(values).__name__}; give a list or an array with a value for each sample", "mismatch"
        )
    if hasattr(values, "detach") and values.is_contiguous():
        return plain_array(name, values)
    return np.asarray(values) if isinstance(values, np.memmap) else values


def _all_are(values: Any, kinds: type | tuple[type, ...]) -> bool:
    is_list = isinstance(values, (list, tuple, range)) or (isinstance(values, np.ndarray) and values.dtype.kind in "OU")
    return is_list and all(isinstance(value, kinds) for value in values)


def class_names(values: Any) -> list[str]:
    """Those that a column uses, in sorted order."""
    cells = (value if isinstance(value, (list, tuple, np.ndarray)) else [value] for value in values)
    return sorted({str(name) for cell in cells for name in cell if isinstance(name, str)})


class Columns(Source):
    def __init__(self, fields: Fields, columns: Mapping[str, Any], classes: Sequence[str] = ()) -> None:
        self._all = columns
        self._chosen = fields.columns(list(columns))
        self._columns = {name: _indexable(name, columns[name]) for name in roots(self._chosen) if name in columns}
        lengths = {name: len(values) for name, values in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise DataError(f"the fields have {lengths} samples; give equally many", "mismatch")
        super().__init__(fields, max(lengths.values(), default=0))
        fields.warn_of_losses(self._chosen, list(columns))
        plain = {name: self._plain(name) if self.length else None for name in self._chosen}
        self._plain_columns = {name: values for name, values in plain.items() if values is not None}
        self.fetched = [name for name in self._chosen if name not in self._plain_columns]
        wanted = [self._chosen[name] for name in self.fetched]
        self._stacks: list[Any] = [None if isinstance(one, list) else self._columns.get(one) for one in wanted]
        self._are_stacked = all(is_plain(stack) and stack.ndim > 1 for stack in self._stacks)
        self.classes = list(classes)
        if fields.data.get("classes") == "auto" and not classes:
            labels = [name for name in self.fetched if fields.is_label(name)]
            self.classes = class_names(self._value(name, i) for name in labels for i in range(self.length))

    def _plain(self, name: str) -> Any:
        wanted = self._chosen[name]
        values: Any = None if isinstance(wanted, list) else self._columns.get(wanted)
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

    def row(self, number: int) -> list[Any]:
        return [self.fields.cell(name, self._value(name, number)) for name in self.fetched]

    def fetch(self, numbers: Sequence[int]) -> Iterator[Sequence[Any] | Exception]:
        if self._are_stacked:
            # Their rows are cells as they are.
            return zip(*(map(stack.__getitem__, numbers) for stack in self._stacks), strict=True)
        return super().fetch(numbers)

    def plain_columns(self) -> list[tuple[str, Any]]:
        return list(self._plain_columns.items())

    def column(self, name: str) -> Any:
        if name not in self._all:
            raise DataError(f"the data has no `{name}`, only {list(self._all)}; correct `data.weights`", "mismatch")
        if len(values := _indexable(name, self._all[name])) != self.length:
            raise DataError(f"`{name}` has {len(values)} values for {self.length} samples; give one each", "mismatch")
        return values

    def labels(self) -> list[Any]:
        name = next((name for name in self.fields.class_fields if name in self._chosen), None)
        return [] if name is None else [self._value(name, number) for number in range(self.length)]

    def names(self) -> list[str | None]:
        lists = [self._plain_columns.get(name) for name in self.fields.pictures]
        return next((values for values in lists if isinstance(values, list) and isinstance(values[0], str)), [])

    def paths(self) -> list[str]:
        lists = (values for values in self._plain_columns.values() if isinstance(values, list))
        return [path for values in lists for path in values if isinstance(path, str)]
