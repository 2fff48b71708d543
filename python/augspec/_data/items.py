"""An object with `__len__` and `__getitem__`, such as a torch dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

from .._errors import DataError
from . import hugging_face, wrappers
from .fields import LABEL, Fields, pick, roots
from .source import Source


def _has_transform(dataset: Any) -> bool:
    inner = [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    return any(getattr(dataset, name, None) for name in ("transform", "transforms")) or any(map(_has_transform, inner))


def _told(dataset: Any, attribute: str) -> Any:
    """As torchvision's datasets have it. A `target_transform` may make other labels of their `targets`."""
    return None if getattr(dataset, "target_transform", None) else getattr(dataset, attribute, None)


def common_classes(fields: Fields, lists: Sequence[Sequence[str]]) -> list[str]:
    """The classes of datasets that are joined, and that each number their own."""
    longest = max(lists, key=len)
    if all(list(names) == list(longest[: len(names)]) for names in lists):
        return list(longest)
    if fields.class_fields and not fields.data["classes"]:
        shown = " and ".join(dict.fromkeys(f"{list(names)!s:.80}" for names in lists if names))
        raise DataError(f"the joined datasets number their classes as {shown}; list all in `data.classes`", "mismatch")
    return sorted({name for names in lists for name in names})


class Items(Source):
    # An item may be slow to make.
    PROBED_ROWS = 16

    def __init__(self, fields: Fields, dataset: Any, warns: bool = True) -> None:
        super().__init__(fields, len(dataset))
        self._dataset = dataset
        self._warns = warns
        self.fetched = list(fields.inputs)
        self.may_reuse_arrays = not isinstance(dataset, (list, tuple))
        self.is_inert = type(dataset) in (list, tuple)
        self.takes_fetchers = not self.is_inert
        self._chosen: dict[tuple[Any, ...], dict[str, Any]] = {}
        leaves = wrappers.leaves(dataset)
        lists = [self._classes_of(leaf) for leaf in leaves]
        self.classes = common_classes(fields, lists)
        if self.classes and hasattr(leaves[0], "samples") and isinstance(root := _told(leaves[0], "root"), str):
            self.class_folder = root
        # The names that an item's numbers stand for, where they are to be numbered anew.
        self._names: Sequence[str] = lists[0] if fields.declares_classes else ()
        self._names_by_row: Sequence[Sequence[str]] | None = None
        if fields.data["classes"] and any(names != lists[0] for names in lists):
            self._names_by_row = wrappers.gather(dataset, lambda leaf: [self._classes_of(leaf)] * len(leaf))

    def _column_for(self, name: str) -> str:
        source = self.fields.options.get(name, {}).get("path") or self.fields.data["source"].get(name)
        return source if isinstance(source, str) else name

    def _label_column(self) -> str:
        return self._column_for(next(iter(self.fields.class_fields), LABEL))

    def _classes_of(self, leaf: Any) -> list[str]:
        if hugging_face.is_dataset(leaf):
            return hugging_face.label_names(leaf, self._label_column())
        classes = _told(leaf, "classes")
        is_list = isinstance(classes, (list, tuple)) and all(isinstance(name, str) for name in classes)
        return list(classes) if is_list else []

    def _names_in(self, number: int) -> Sequence[str]:
        return self._names if self._names_by_row is None else self._names_by_row[number]

    def item(self, number: int) -> tuple[Mapping[str, Any], dict[str, str]]:
        """Its parts by name. A tuple's go by their places and, where `data.source` names none, by the order of the
        inputs, which is told second."""
        item = self._dataset[number]
        if isinstance(item, Mapping):
            return item, {}
        parts = item if isinstance(item, (tuple, list)) else (item,)
        named = {str(place): part for place, part in enumerate(parts)}
        by_place = any(source in named for source in self.fields.data["source"].values() if isinstance(source, str))
        places = {} if by_place else dict(zip(self.fields.inputs, list(named), strict=False))
        named |= {name: named[place] for name, place in places.items()}
        for part in parts:
            if isinstance(part, Mapping) and "bytes" not in part:
                named = {name: value for name, value in named.items() if value is not part} | dict(part)
        return named, places

    def chosen(self, item: Mapping[str, Any], places: Mapping[str, str]) -> dict[str, Any]:
        if (chosen := self._chosen.get(keys := tuple(item))) is None:
            chosen = self.fields.columns(keys)
            taken = [place for name, place in places.items() if name in roots(chosen)]
            if self._warns:
                self.fields.warn_of_losses(chosen, [key for key in keys if key not in taken and key not in places])
            self._chosen[keys] = chosen
        return chosen

    def cells(self, number: int, item: Mapping[str, Any], chosen: Mapping[str, Any]) -> list[Any]:
        def cell(name: str) -> Any:
            names = self._names_in(number) if name in self.fields.class_fields else ()
            return self.fields.cell(name, pick(chosen[name], item, item.__getitem__), names)

        return [cell(name) if name in chosen else None for name in self.fetched]

    def row(self, number: int) -> list[Any]:
        item, places = self.item(number)
        return self.cells(number, item, self.chosen(item, places))

    def _gather(self, column: str, attribute: str) -> Sequence[Any] | None:
        """A Hugging Face dataset's column, or another's list with a value for each item."""

        def of_leaf(leaf: Any) -> Any:
            if hugging_face.is_dataset(leaf):
                return hugging_face.column_values(leaf, column)
            values: Any = _told(leaf, attribute) if attribute == "targets" else getattr(leaf, attribute, None)
            values = values.tolist() if hasattr(values, "tolist") else values
            return values if isinstance(values, Sized) and not isinstance(values, (str, Mapping)) else None

        return wrappers.gather(self._dataset, of_leaf)

    def labels(self) -> list[Any]:
        def label(number: int, target: Any) -> Any:
            names = self._names_in(number)
            return names[target] if isinstance(target, int) and 0 <= target < len(names) else target

        return [label(*target) for target in enumerate(self._gather(self._label_column(), "targets") or ())]

    def column(self, name: str, key: str) -> Sequence[Any]:
        if (values := self._gather(name, name)) is None:
            raise DataError(
                f"`{key}` needs a value of `{name}` for each item; give the dataset a list "
                f"`{'targets' if name == LABEL else name}`, or give a mapping of fields",
                "mismatch",
            )
        return values

    def field(self, name: str) -> Sequence[Any] | None:
        if self.fields.is_raster(name):
            return None
        return self._gather(self._column_for(name), "targets" if name == LABEL else name)

    def names(self) -> list[str | None]:
        def of_leaf(leaf: Any) -> Sequence[Any] | None:
            if hugging_face.is_dataset(leaf):
                return hugging_face.picture_names(leaf, self._column_for(next(iter(self.fields.pictures), "")))
            # A list's items cost nothing to read, and an `ImageFolder` lists its files.
            items = leaf if isinstance(leaf, (list, tuple)) else getattr(leaf, "samples", None)
            return [self._path_in(item) for item in items] if isinstance(items, (list, tuple)) else None

        return list(wrappers.gather(self._dataset, of_leaf) or ())

    def _path_in(self, item: Any) -> str | None:
        if isinstance(item, Mapping):
            item = item.get(self._column_for(next(iter(self.fields.pictures), "")))
        elif isinstance(item, (tuple, list)) and item:
            item = item[0]
        return os.fsdecode(item) if isinstance(item, (str, os.PathLike)) else None

    def probes(self) -> Iterator[bytes]:
        """What the dataset draws at random is left out."""
        may_vary = _has_transform(self._dataset)
        for name, first, again in zip(self.fetched, self.probe_rows(), self.probe_rows(), strict=True):
            if first == again and (self.fields.is_label(name) or not may_vary):
                yield from first

    def label_probes(self) -> Iterator[bytes]:
        yield from super().label_probes()
        if wrappers.leaves(self._dataset)[0] is not self._dataset:
            yield repr(wrappers.rows(self._dataset)).encode()


class WrappedHuggingFace(hugging_face.HuggingFace):
    """One under `Subset`, whose pictures stay undecoded."""

    def __init__(self, fields: Fields, data: Any) -> None:
        super().__init__(fields, wrappers.leaves(data)[0].select(wrappers.rows(data)))
        self._data = data

    def probes(self) -> Iterator[bytes]:
        # Saved states know it by its items.
        return Items(self.fields, self._data, warns=False).probes()

    def label_probes(self) -> Iterator[bytes]:
        yield from super().label_probes()
        yield repr(wrappers.rows(self._data)).encode()
