"""Sees through torch's `Subset` and `ConcatDataset`, to the datasets inside."""

import sys
from collections.abc import Callable, Sequence
from typing import Any


def _is(data: Any, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("torch.utils.data"), name, ()))


def _inner(data: Any) -> list[Any]:
    if _is(data, "Subset"):
        return [data.dataset]
    return list(data.datasets) if _is(data, "ConcatDataset") else []


def leaves(data: Any) -> list[Any]:
    """The datasets that wrap no other."""
    return [leaf for inner in _inner(data) for leaf in leaves(inner)] or [data]


def only_picks(data: Any) -> bool:
    """Whether its wrappers leave the items as they are. A subclass may not."""
    inner = _inner(data)
    return not inner or (type(data).__module__ == "torch.utils.data.dataset" and all(map(only_picks, inner)))


def gather(data: Any, of_leaf: Callable[[Any], Sequence[Any] | None]) -> Sequence[Any] | None:
    """A value for each item, from one for each of a leaf's. `None` if a leaf has none."""
    if not (inner := _inner(data)):
        values = of_leaf(data)
        return values if values is not None and len(values) == len(data) else None
    parts = [values for one in inner if (values := gather(one, of_leaf)) is not None]
    if len(parts) < len(inner):
        return None
    if _is(data, "Subset"):
        return [parts[0][int(index)] for index in data.indices]
    return [value for values in parts for value in values]


def rows(data: Any) -> Sequence[int]:
    """Each item's place in its leaf."""
    return gather(data, lambda leaf: range(len(leaf))) or ()
