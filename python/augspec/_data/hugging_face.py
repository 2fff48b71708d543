"""A Hugging Face `Dataset`, whose pictures are taken as the files that they are."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._errors import DataError
from .columns import class_names
from .fields import LABEL, Fields, ListedClasses, pick, roots
from .source import Source


def is_dataset(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("datasets"), "Dataset", ()))


def is_plain_dataset(data: Any) -> bool:
    """One with a transform must be asked for its items."""
    return is_dataset(data) and bool(data.format["type"] != "custom")


def _names(feature: Any, parts: Sequence[str]) -> list[str]:
    if hasattr(feature, "feature") or isinstance(feature, list):
        return ListedClasses(_names(feature[0] if isinstance(feature, list) else feature.feature, parts))
    if parts and isinstance(feature, dict):
        return _names(feature.get(parts[0]), parts[1:])
    return list(getattr(feature, "names", []))


def label_names(dataset: Any, wanted: str) -> list[str]:
    """Those of a `ClassLabel`, which may lie in lists and structs."""
    return _names(dataset.features, [wanted] if wanted in dataset.column_names else wanted.split("."))


def with_class_names(fields: Fields, columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """A dataset's column of a `ClassLabel` gives its names, if the config numbers the classes itself."""
    named = {}
    for name, values in columns.items() if fields.declares_classes else ():
        if names := dict(enumerate(getattr(getattr(values, "features", None), "names", ()))):
            named[name] = [names.get(int(number), number) for number in values]
    return {**columns, **named} if named else columns


def column_values(dataset: Any, wanted: str) -> list[Any] | None:
    """Undecoded, and without the dataset's transform."""
    column = wanted if wanted in dataset.column_names else wanted.partition(".")[0]
    if column not in dataset.column_names:
        return None
    values = dataset.with_format(None).select_columns([column]).with_format("arrow")[:][column].to_pylist()
    return [pick(wanted, [column], {column: value}.__getitem__) for value in values]


def _arrays(dataset: Any, column: str) -> Iterator[Any]:
    """A column of pictures, a few at a time."""
    for table in dataset.with_format(None).select_columns([column]).with_format("arrow").iter(256):
        yield table[column].combine_chunks()


def picture_names(dataset: Any, column: str) -> list[str | None] | None:
    if column not in dataset.column_names:
        return None
    paths = (values.field("path") if values.type.num_fields == 2 else values for values in _arrays(dataset, column))
    return [path if isinstance(path, str) else None for some in paths for path in some.to_pylist()]


class HuggingFace(Source):
    is_inert = True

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
            self.classes = label_names(dataset, wanted)
            self._renamed = {self._label: self.classes} if fields.declares_classes else {}
            if not self.classes and fields.names_its_classes(self._label):
                self.classes = class_names(self._values(wanted), fields.option(self._label, "separator"))
                self.gathers_classes = True
        # Only Pillow can give these pictures the mode that their column asks for.
        self._converted = {name: kind for name in self._read if getattr(kind := dataset.features[name], "mode", None)}

    def _values(self, wanted: str) -> list[Any]:
        return column_values(self._whole, wanted) or []

    def _cells(self, item: dict[str, Any]) -> list[Any]:
        for name, feature in self._converted.items():
            item[name] = item[name] and feature.decode_example(item[name])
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

    def column(self, name: str, key: str) -> Sequence[Any]:
        if (values := column_values(self._whole, name)) is None:
            raise DataError(f"the data has no `{name}`, only {self._whole.column_names}; correct `{key}`", "mismatch")
        return values

    def field(self, name: str) -> Sequence[Any] | None:
        if not isinstance(wanted := self._chosen.get(name), str):
            return None
        if self.fields.is_raster(name) and wanted in self._read:
            return [valid or None for some in _arrays(self._whole, wanted) for valid in some.is_valid().to_pylist()]
        return self._values(wanted)

    def labels(self) -> list[Any]:
        if not self._label:
            return []
        names = dict(enumerate(self._renamed.get(self._label, ())))
        values = self._values(self._chosen[self._label])
        return [names.get(label, label) if isinstance(label, int) else label for label in values]

    def names(self) -> list[str | None]:
        column = next((self._chosen[name] for name in self.fields.pictures), "")
        return picture_names(self._whole, column) or []
