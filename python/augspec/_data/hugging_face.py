"""A Hugging Face `Dataset`, whose pictures are taken as the files that they are."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .._errors import DataError
from .columns import class_names
from .fields import LABEL, Fields, pick, roots
from .source import Source


def is_plain_dataset(data: Any) -> bool:
    """One with a transform must be asked for its items."""
    datasets = sys.modules.get("datasets")
    is_dataset = isinstance(data, getattr(datasets, "Dataset", ()))
    return is_dataset and bool(getattr(data, "format", {})["type"] != "custom")


def _names(feature: Any, parts: Sequence[str]) -> list[str]:
    """Those of a `ClassLabel`, which may lie in lists and structs."""
    if hasattr(feature, "feature"):
        return _names(feature.feature, parts)
    if parts and isinstance(feature, dict):
        return _names(feature.get(parts[0]), parts[1:])
    return list(getattr(feature, "names", []))


class HuggingFace(Source):
    def __init__(self, fields: Fields, dataset: Any) -> None:
        super().__init__(fields, len(dataset))
        self._whole = dataset.with_format(None)
        self._chosen = fields.columns(dataset.column_names)
        fields.warn_of_losses(self._chosen, {LABEL, "labels"}.intersection(dataset.column_names))
        self.fetched = list(self._chosen)
        self._read = [column for column in roots(self._chosen) if column in dataset.column_names]
        # As Arrow's tables, nothing is decoded.
        self._table = self._whole.select_columns(self._read).with_format("arrow")
        self._renamed: dict[str, list[str]] = {}
        self._label = next((name for name in fields.class_fields if isinstance(self._chosen.get(name), str)), None)
        if self._label:
            wanted = self._chosen[self._label]
            self.classes = _names(dataset.features, [wanted] if wanted in self._read else wanted.split("."))
            self._renamed = {self._label: self.classes} if fields.declares_classes else {}
            if not self.classes and fields.data.get("classes") == "auto":
                self.classes = class_names(self._values(wanted))

    def _values(self, wanted: str) -> list[Any]:
        column = wanted if wanted in self._whole.column_names else wanted.partition(".")[0]
        values = self._whole.select_columns([column]).with_format("arrow")[:][column].to_pylist()
        return [pick(wanted, [column], {column: value}.__getitem__) for value in values]

    def _cells(self, item: dict[str, Any]) -> list[Any]:
        return [
            self.fields.cell(name, pick(wanted, item, item.__getitem__), self._renamed.get(name, ()))
            for name, wanted in self._chosen.items()
        ]

    def row(self, number: int) -> list[Any]:
        return self._cells(self._table[number].to_pylist()[0])

    def fetch(self, numbers: Sequence[int]) -> Iterator[Sequence[Any] | Exception]:
        try:
            return iter([self._cells(item) for item in self._table[list(numbers)].to_pylist()])
        except Exception:  # noqa: BLE001 (one by one, the bad rows show)
            return super().fetch(numbers)

    def column(self, name: str) -> Any:
        if name not in (columns := self._whole.column_names):
            raise DataError(f"the data has no `{name}`, only {columns}; correct `data.weights`", "mismatch")
        return self._values(name)

    def labels(self) -> list[Any]:
        if not self._label:
            return []
        names = dict(enumerate(self._renamed.get(self._label, ())))
        return [names.get(label, label) for label in self._values(self._chosen[self._label])]

    def names(self) -> list[str | None]:
        column = next((self._chosen[name] for name in self.fields.pictures), None)
        if column not in self._read:
            return []
        names: list[str | None] = []
        for table in self._table.iter(256):
            values = table[column].combine_chunks()
            paths = (values.field("path") if values.type.num_fields == 2 else values).to_pylist()
            names += [path if isinstance(path, str) else None for path in paths]
        return names
