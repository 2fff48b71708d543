"""An object with `__len__` and `__getitem__`, such as a torch dataset."""

from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import DataError
from .fields import LABEL, Fields, pick, roots
from .source import Source


def _told(dataset: Any, attribute: str) -> Any:
    """As torchvision's datasets have it. A `target_transform` may make other labels of their `targets`."""
    if type(dataset).__name__ == "Subset" and hasattr(dataset, "indices"):
        values = _told(dataset.dataset, attribute)
        return [values[i] for i in dataset.indices] if values is not None and attribute == "targets" else values
    return None if getattr(dataset, "target_transform", None) else getattr(dataset, attribute, None)


def _has_transform(dataset: Any) -> bool:
    inner = [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", [])
    return any(getattr(dataset, name, None) for name in ("transform", "transforms")) or any(map(_has_transform, inner))


class Items(Source):
    # An item may be slow to make.
    PROBED_ROWS = 16

    def __init__(self, fields: Fields, dataset: Any) -> None:
        super().__init__(fields, len(dataset))
        self._dataset = dataset
        self.fetched = list(fields.inputs)
        classes = _told(dataset, "classes")
        if isinstance(classes, (list, tuple)) and all(isinstance(name, str) for name in classes):
            self.classes = list(classes)
        self._renamed = {name: self.classes for name in fields.class_fields if fields.declares_classes}
        self._chosen: dict[tuple[Any, ...], dict[str, Any]] = {}

    def _parts(self, item: Any) -> tuple[Mapping[str, Any], dict[str, str]]:
        """A tuple's parts go by their places and, where `data.source` names none, by the order of the inputs."""
        if isinstance(item, Mapping):
            return item, {}
        parts = item if isinstance(item, (tuple, list)) else (item,)
        named = {str(place): part for place, part in enumerate(parts)}
        sources = self.fields.data.get("source") or {}
        by_place = any(source in named for source in sources.values() if isinstance(source, str))
        places = {} if by_place else dict(zip(self.fields.inputs, list(named), strict=False))
        named |= {name: named[place] for name, place in places.items()}
        for part in parts:
            if isinstance(part, Mapping) and "bytes" not in part:
                named = {name: value for name, value in named.items() if value is not part} | dict(part)
        return named, places

    def row(self, number: int) -> list[Any]:
        item, places = self._parts(self._dataset[number])
        if (chosen := self._chosen.get(keys := tuple(item))) is None:
            chosen = self.fields.columns(keys)
            taken = [place for name, place in places.items() if name in roots(chosen)]
            spare = [key for key in keys if (key == LABEL or str(key).isdigit()) and key not in taken]
            self.fields.warn_of_losses(chosen, spare)
            self._chosen[keys] = chosen
        cell = self.fields.cell
        renamed = self._renamed
        return [
            cell(name, pick(chosen[name], item, item.__getitem__), renamed.get(name, ())) if name in chosen else None
            for name in self.fetched
        ]

    def labels(self) -> list[Any]:
        targets = _told(self._dataset, "targets")
        if targets is None or len(targets) != self.length:
            return []
        is_renamed = self.fields.declares_classes and self.classes
        return [self.classes[target] if is_renamed and not isinstance(target, str) else target for target in targets]

    def column(self, name: str) -> Any:
        raise DataError(
            f"`data.weights` names the column `{name}`, and this dataset has no columns; give a mapping of fields",
            "mismatch",
        )

    def probes(self) -> Iterator[bytes]:
        """What the dataset draws at random is left out."""
        may_vary = _has_transform(self._dataset)
        for name, first, again in zip(self.fetched, self.probe_rows(), self.probe_rows(), strict=True):
            if first == again and (self.fields.is_label(name) or not may_vary):
                yield from first
