"""The way between an input and one of its outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._values import array_of_kind


class Placement:
    """How one output of one sample was cut, turned and scaled from its input. `Pipeline.geometry` makes it."""

    __module__ = "augspec"

    def __init__(self, native: _native.Placement) -> None:
        self._native = native

    @property
    def matrix(self) -> NDArray[np.float64] | None:
        """3×3, from `(x, y, 1)` in the output to the input, or a volume's 4×4. `None` if a step has bent it."""
        rows = self._native.matrix()
        return None if rows is None else np.array(rows)

    def to_input(self, array: Any, kind: str | None = None) -> NDArray[Any]:
        """Takes a `map`, `mask`, `image`, `boxes`, `polygons`, `keypoints` or `intrinsics` from the output to the input.

        Where the output shows nothing, a map is NaN, a mask its `fill` and an image 0. Channels come last, and all
        rows are kept. `kind` defaults to the field's own. Formats, fills and flip pairs are those of the config's
        first input of that kind.
        """
        return self._carry(array, kind, True)

    def to_output(self, array: Any, kind: str | None = None) -> NDArray[Any]:
        """Moves an array of the input's size as the pipeline moved this field. The rest is as for `to_input`."""
        return self._carry(array, kind, False)

    def _carry(self, value: Any, kind: str | None, is_back: bool) -> NDArray[Any]:
        array = array_of_kind("array", value, kind)
        if array.dtype.kind == "f" or kind == "map":
            array = array.astype(np.float32, copy=False)
        elif array.dtype.kind == "b":
            return self._native.carry(array.view(np.uint8), kind, is_back) == 1  # type: ignore[no-any-return]
        return self._native.carry(array, kind, is_back)

    def __repr__(self) -> str:
        return f"Placement(matrix={self._native.matrix()})"


def nested(views: Sequence[_native.Placement], depth: int = 0) -> Any:
    """A placement, or for a field of views a list for each axis."""
    if depth == len(axes := views[0].views()):
        return Placement(views[0])
    each = len(views) // axes[depth]
    return [nested(views[start : start + each], depth + 1) for start in range(0, len(views), each)]
