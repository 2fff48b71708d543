"""What the binding asks of data that lives in Python."""

import abc
import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._errors import DataError
from .fields import Fields

# A dataset's identity hashes this many pieces of a value, each of this many numbers. Saved states depend on both.
PIECES = 4
PIECE = 1024


def _pieces(values: Any) -> bytes:
    step = max(len(values) // PIECES, PIECE)
    return b"".join(values[start : start + PIECE].tobytes() for start in range(0, len(values), step))


def _probe(cell: Any) -> bytes:
    if isinstance(cell, np.ndarray):
        return f"{cell.dtype}{cell.shape}".encode() + _pieces(cell.reshape(-1))
    if isinstance(cell, bytes):
        return b"%d" % len(cell) + _pieces(memoryview(cell))
    if isinstance(cell, str):
        # Moving the files does not change them.
        return os.fsencode(f"{os.path.basename(cell)} {os.path.isfile(cell) and os.path.getsize(cell)}")
    return repr([str(name) for name in cell or ()]).encode()


class Source(abc.ABC):
    """A row has a cell of `Fields.cell`, or None, for each of the inputs in `fetched`."""

    # So many rows enter its identity.
    PROBED_ROWS = 128

    def __init__(self, fields: Fields, length: int) -> None:
        self.fields = fields
        self.length = length
        self.fetched: list[str] = []
        self.classes: list[str] = []
        self._digest: bytes | None = None
        self._locks: dict[int, Any] = {}

    @abc.abstractmethod
    def row(self, number: int) -> list[Any]: ...

    def fetch(self, numbers: Sequence[int]) -> Iterator[Sequence[Any] | Exception]:
        """Each row, or what reading it raised. One is read at a time: datasets often share an open file."""
        # A forked child must not wait for a thread of its parent.
        lock = self._locks.setdefault(os.getpid(), threading.RLock())
        for number in numbers:
            try:
                with lock:
                    row = self.row(number)
            except Exception as error:  # noqa: BLE001 (the loader raises or reports it)
                yield error
            else:
                yield row

    def plain_columns(self) -> list[tuple[str, Any]]:
        """The inputs that are not fetched: lists of paths, lists of bytes, and arrays of a few numbers a sample."""
        return []

    def column(self, name: str) -> Any:
        """All its values, or None if they are not known without reading the samples."""
        return None

    def labels(self) -> list[Any]:
        """Each sample's class, as a number or a name."""
        return []

    def names(self) -> list[str | None]:
        return []

    def numbers(self, name: str) -> list[float] | None:
        if (values := self.column(name)) is None:
            return None
        try:
            return [float(value) for value in values]
        except (TypeError, ValueError) as error:
            raise DataError(f"`{name}` needs one number for each sample: {error}", "mismatch") from None

    def check_destination(self, path: os.PathLike[str]) -> None:
        if os.path.exists(path):
            target = os.path.realpath(path)
            if any(name and os.path.realpath(name) == target for name in self.paths()):
                raise DataError(f"{path} is an input, and an input is never overwritten; choose another", "output")

    def paths(self) -> Sequence[str | None]:
        return self.names()

    def digest(self) -> bytes:
        if self._digest is None:
            self._digest = hashlib.sha256(b"".join(self.probes())).digest()
        return self._digest

    def probed(self) -> range:
        return range(0, self.length, -(-self.length // self.PROBED_ROWS))

    def probe_rows(self) -> list[list[bytes]]:
        """For each fetched input, something of each probed row."""
        rows = [[None] * len(self.fetched) if isinstance(row, Exception) else row for row in self.fetch(self.probed())]
        return [[_probe(cell) for cell in cells] for cells in zip(*rows, strict=True)]

    def probes(self) -> Iterator[bytes]:
        for _, values in self.plain_columns():
            if isinstance(values, np.ndarray):
                yield values.tobytes()
                continue
            yield from (_probe(values[number]) for number in self.probed())
            is_paths = isinstance(values[0], str)
            yield os.fsencode("\0".join(map(os.path.basename, values))) if is_paths else b"%d" % sum(map(len, values))
        for cells in self.probe_rows():
            yield from cells
