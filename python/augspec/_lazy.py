"""Array-like objects, of which the binding slices out only what the steps need. It imports this module by its name."""

import contextlib
import json
import math
import operator
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError

Bounds = Sequence[tuple[int, int]]
# A dtype's name, a shape, and the bytes.
Part = tuple[str, tuple[int, ...], NDArray[np.uint8]]

RASTERS = ("image", "mask", "map")
THREAD_SAFE_LIBRARIES = ("h5py", "numpy", "zarr")
# By process, since a forked child must not wait for a thread of its parent.
_common_locks: dict[int, Any] = {}


def is_array_like(value: Any) -> bool:
    """Whether it is a stand-in for stored numbers. What has `__dlpack__` is in memory already."""
    if isinstance(value, np.ndarray):
        return isinstance(value, np.memmap)
    dtype = getattr(value, "dtype", None)
    is_sliced = hasattr(value, "shape") and hasattr(value, "__getitem__")
    is_other = hasattr(value, "__dlpack__") or hasattr(value, "iloc")
    return is_sliced and not is_other and isinstance(dtype, (np.dtype, str, type))


def is_lazy_field(declared: Mapping[str, Any] | None, value: Any) -> bool:
    return (declared or {}).get("kind") in RASTERS and is_array_like(value)


def _native_order(array: Any) -> NDArray[Any]:
    plain = np.asarray(array)
    return np.require(plain, plain.dtype.newbyteorder("="), ["C", "A"])


def _part(array: Any) -> Part:
    plain = _native_order(array)
    return plain.dtype.name, plain.shape, plain.reshape(-1).view(np.uint8)


def _even_runs(numbers: Sequence[int]) -> Iterator[slice]:
    """The fewest slices that take these rising numbers."""
    first = 0
    while first < len(numbers):
        last = min(first + 1, len(numbers) - 1)
        step = max(numbers[last] - numbers[first], 1)
        while last + 1 < len(numbers) and numbers[last + 1] - numbers[last] == step:
            last += 1
        yield slice(numbers[first], numbers[last] + 1, step)
        first = last + 1


class Lazy:
    """An array that is read in parts, by one thread at a time."""

    spacing: Sequence[float] | None = None
    # What a picture's file says beyond its numbers. `picture_facts` makes it.
    facts: Mapping[str, Any] | None = None

    def __init__(self, shape: Sequence[int], dtype: Any) -> None:
        self.shape = tuple(operator.index(axis) for axis in shape)
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self.lock: contextlib.AbstractContextManager[Any] = threading.Lock()
        if self.dtype.kind not in "buif" or self.dtype.itemsize > 8:
            raise DataError(f"it holds {self.dtype}, and not plain numbers; give integers or floats", "mismatch")

    def take(self, box: tuple[slice, ...]) -> Any:
        raise NotImplementedError

    def take_frames(self, numbers: Sequence[int], box: tuple[slice, ...]) -> Iterator[Any]:
        for run in _even_runs(numbers):
            yield from np.asarray(self.take((run, *box)))

    def level(self, level: int) -> "Lazy | None":
        """A smaller level of its pyramid, if it has one."""
        return None

    def describe(self) -> tuple[tuple[int, ...], str, Sequence[float] | None, str | None]:
        return self.shape, self.dtype.name, self.spacing, None if self.facts is None else json.dumps(self.facts)

    def read(self, bounds: Bounds) -> Part:
        with self.lock:
            return _part(self.take(tuple(slice(*axis) for axis in bounds)))

    def read_frames(self, numbers: Sequence[int], bounds: Bounds) -> list[Part]:
        with self.lock:
            return [_part(frame[None]) for frame in self.take_frames(numbers, tuple(slice(*axis) for axis in bounds))]

    def flat(self, start: int, stop: int, outer: tuple[slice, ...] = ()) -> NDArray[Any]:
        """As `array.reshape(-1)[start:stop]`, from little more than that. `outer` picks one place on the first axes."""
        inner = self.shape[len(outer) + 1 :]
        row = math.prod(inner)
        rows = range(start // row, min(-(-stop // row), self.shape[len(outer)]))
        if row > stop - start:
            spans = ((max(start - i * row, 0), min(stop - i * row, row), (*outer, slice(i, i + 1))) for i in rows)
            return np.concatenate([self.flat(*span) for span in spans])
        with self.lock:
            taken = _native_order(self.take((*outer, slice(rows.start, rows.stop), *map(slice, inner))))
        return taken.reshape(-1)[start - rows.start * row : stop - rows.start * row]


def picture_facts(
    *,
    orientation: int = 1,
    is_lossy: bool = False,
    few_bits: int | None = None,
    scaled_from: int | None = None,
    palette: list[list[int]] | None = None,
    holds_measurements: bool = False,
    position: list[list[float]] | None = None,
    frame_positions: Sequence[list[list[float]]] = (),
) -> dict[str, Any]:
    """The fields of `PictureFacts` in Rust."""
    return {
        "orientation": orientation,
        "is_lossy": is_lossy,
        "few_bits": few_bits,
        "scaled_from": scaled_from,
        "palette": palette,
        "holds_measurements": holds_measurements,
        "position": position,
        "frame_positions": frame_positions,
    }


class Sliced(Lazy):
    """Anything with `shape`, `dtype` and slicing, or the sample at `row` of one that holds many."""

    def __init__(self, array: Any, row: int | None = None) -> None:
        self._array = array
        self._row = () if row is None else (row,)
        super().__init__(array.shape[len(self._row) :], array.dtype)
        if (spacing := getattr(array, "spacing", None)) is not None:
            self.spacing = [float(distance) for distance in spacing]

    def take(self, box: tuple[slice, ...]) -> Any:
        return self._array[(*self._row, *box)]


def as_field(array: Any, row: int | None = None) -> Lazy:
    """A caller's objects often share an open file, so all are sliced in turn unless their library is known to be safe."""
    lazy = Sliced(array, row)
    if type(array).__module__.partition(".")[0] not in THREAD_SAFE_LIBRARIES:
        lazy.lock = _common_locks.setdefault(os.getpid(), threading.RLock())
    return lazy
