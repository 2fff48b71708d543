"""Zarr, from a folder on a disk or in a bucket."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
import zarr
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype

from .. import _native
from .._errors import DataError
from .._lazy import Lazy, Sliced

CHANNEL_AXES = ("c", "channel", "channels", "band", "bands")
MICROMETRES = {"nanometer": 1e-3, "micrometer": 1.0, "millimeter": 1e3, "centimeter": 1e4, "meter": 1e6}


class FolderStore(Store):
    """It only reads, and only keys that are asked for by name."""

    supports_writes = False
    supports_deletes = False
    supports_listing = False

    def __init__(self, folder: _native.File) -> None:
        super().__init__(read_only=True)
        self._folder = folder

    def __eq__(self, other: object) -> bool:
        return self is other

    def __repr__(self) -> str:
        return f"FolderStore({self._folder.name()!r})"

    def _read(self, key: str, wanted: ByteRequest | None) -> bytes | None:
        if (file := self._folder.member(key)) is None:
            return None
        if wanted is None:
            return file.read(0, file.size())
        if isinstance(wanted, RangeByteRequest):
            return file.read(wanted.start, wanted.end - wanted.start)
        start = wanted.offset if isinstance(wanted, OffsetByteRequest) else max(file.size() - wanted.suffix, 0)
        return file.read(start, file.size())

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        data = await asyncio.to_thread(self._read, key, byte_range)
        return None if data is None else prototype.buffer.from_bytes(data)

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return list(await asyncio.gather(*(self.get(key, prototype, wanted) for key, wanted in key_ranges)))

    async def exists(self, key: str) -> bool:
        return await asyncio.to_thread(self._folder.member, key) is not None

    def _refuse(self) -> NoReturn:
        raise NotImplementedError("a reader's store is neither changed nor listed; ask for an array by its name")

    async def set(self, key: str, value: Buffer) -> None:
        self._refuse()

    async def delete(self, key: str) -> None:
        self._refuse()

    def list(self) -> AsyncIterator[str]:
        self._refuse()

    def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        self._refuse()

    def list_dir(self, prefix: str) -> AsyncIterator[str]:
        self._refuse()


class ChannelsLast(Lazy):
    """An array whose axes have names. Those of length 1 before its rows and columns are left out."""

    def __init__(self, array: Any, names: Sequence[str | None]) -> None:
        self._array = array
        channels = [axis for axis, name in enumerate(names) if str(name).lower() in CHANNEL_AXES]
        others = [axis for axis in range(array.ndim) if axis not in channels]
        in_space = [axis for axis in others if str(names[axis]).lower() in ("x", "y", "z")]
        in_order = iter(sorted(in_space, key=lambda axis: str(names[axis]).lower(), reverse=True))
        others = [next(in_order) if axis in in_space else axis for axis in others]
        self._axes = [axis for axis in others[:-2] if array.shape[axis] > 1] + others[-2:] + channels
        super().__init__([array.shape[axis] for axis in self._axes], array.dtype)

    def take(self, box: tuple[slice, ...]) -> Any:
        wanted = dict(zip(self._axes, box, strict=True))
        stored = self._array[tuple(wanted.get(axis, 0) for axis in range(self._array.ndim))]
        return stored.transpose(np.argsort(np.argsort(self._axes)))


class Pyramid(ChannelsLast):
    """A level of an OME-Zarr."""

    def __init__(self, group: Any, level: int = 0) -> None:
        self._group = group
        pyramids = group.attrs.get("ome", group.attrs).get("multiscales")
        if not pyramids:
            raise DataError(
                'it is a group of arrays; pick one with a reader, as in `{".zarr": lambda store: zarr.open(store, '
                'mode="r")["image"]}`, or by a path such as `a.zarr/image`',
                "mismatch",
            )
        levels = pyramids[0]["datasets"]
        if level >= len(levels):
            raise DataError(f"it has no level {level}, only 0 to {len(levels) - 1}; correct `level`", "mismatch")
        # The first versions had five axes, and no names.
        axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramids[0].get("axes", "tczyx")]
        super().__init__(group[levels[level]["path"]], [axis["name"] for axis in axes])
        scales = [
            *levels[level].get("coordinateTransformations", []),
            *pyramids[0].get("coordinateTransformations", []),
        ]
        sides = np.prod([one["scale"] for one in scales if "scale" in one], axis=0) * np.ones(len(axes))
        units = {place: str(axes[place].get("unit")) for place in self._axes if axes[place].get("type") == "space"}
        if units and all(unit in MICROMETRES for unit in units.values()):
            self.spacing = [float(sides[place]) * MICROMETRES[unit] for place, unit in units.items()]

    def level(self, level: int) -> Lazy:
        return Pyramid(self._group, level)


def _only_series(group: Any) -> Any:
    """bioformats2raw puts each picture of a file in a numbered group."""
    if "bioformats2raw.layout" not in group.attrs.get("ome", group.attrs):
        return group
    series = list(itertools.takewhile(group.__contains__, map(str, itertools.count())))
    if len(series) > 1:
        raise DataError(
            f"it holds the series 0 to {series[-1]}; name one by its path, such as `a.zarr/0`, and for a loader list "
            "such paths in a table",
            "mismatch",
        )
    return group[series[0]] if series else group


def read(folder: _native.File) -> Lazy:
    opened = zarr.open(FolderStore(folder), mode="r")
    if isinstance(opened, zarr.Group):
        return Pyramid(_only_series(opened))
    names: Any = getattr(opened.metadata, "dimension_names", None) or opened.attrs.get("_ARRAY_DIMENSIONS")
    return ChannelsLast(opened, names) if names else Sliced(opened)
