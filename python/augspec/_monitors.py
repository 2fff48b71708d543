"""Two checks for training loops."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, SupportsFloat

from . import _native
from ._values import plain_array


# Stored pickles name this class and its module.
class GradientCheck(NamedTuple):
    """`mean` is the mean, over the arrays, of the absolute value of each array's mean."""

    vanished: bool
    exploded: bool
    mean: float


def mean_metrics(records: Iterable[Mapping[str, SupportsFloat]]) -> dict[str, float]:
    """The mean of each key over some records of metrics, which must all have the same keys."""
    return dict(_native.mean_metrics([[(key, float(value)) for key, value in record.items()] for record in records]))


def _leaves(tree: Any) -> Iterator[Any]:
    is_leaf = hasattr(tree, "shape") or isinstance(tree, (str, bytes))
    if isinstance(tree, Mapping):
        yield from _leaves(tree.values())
    elif isinstance(tree, Iterable) and not is_leaf:
        for branch in tree:
            yield from _leaves(branch)
    elif tree is not None:
        yield plain_array("gradients", tree)


def check_gradients(gradients: Any, *, min: float, max: float) -> GradientCheck:
    """Tells whether arrays, nested in any lists and dicts, have vanished or exploded. NaN counts as exploded."""
    return GradientCheck(*_native.check_gradients(list(_leaves(gradients)), min, max))
