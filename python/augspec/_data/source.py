"""What the binding asks of data that lives in Python."""

import abc
import hashlib
import math
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import DataError
from .._lazy import Lazy
from .fetchers import Fetchers, Row
from .fields import Fields, is_blank

# A dataset's identity hashes this many pieces of a value, each of this many numbers. Saved states depend on both.
PIECES = 4
PIECE = 1024


def _pieces(values: Any) -> bytes:
    step = max(len(values) // PIECES, PIECE)
    return b"".join(values[start : start + PIECE].tobytes() for start in range(0, len(values), step))


def _lazy_pieces(array: Lazy) -> bytes:
    """What `_pieces` gives for all its numbers. A part that cannot be read is reported when its sample is."""
    length = math.prod(array.shape)
    starts = range(0, length, max(length // PIECES, PIECE))
    try:
        return b"".join(array.flat(start, start + PIECE).tobytes() for start in starts)
    except Exception:  # noqa: BLE001
        return b""


def lasting_name(path: str) -> str:
    """Moving the file does not change it, nor does signing its URL again."""
    return os.path.basename(path.partition("?")[0] if path.startswith(("http://", "https://")) else path)


def probe(cell: Any) -> bytes:
    cell = np.array(cell, np.int64) if isinstance(cell, int) else cell
    if isinstance(cell, np.ndarray):
        return f"{cell.dtype}{cell.shape}".encode() + _pieces(cell.reshape(-1))
    if isinstance(cell, Lazy):
        return f"{cell.dtype}{cell.shape}".encode() + _lazy_pieces(cell)
    if isinstance(cell, bytes):
        return b"%d" % len(cell) + _pieces(memoryview(cell))
    if isinstance(cell, str):
        return os.fsencode(f"{lasting_name(cell)} {os.path.isfile(cell) and os.path.getsize(cell)}")
    return repr([str(name) for name in cell or ()]).encode()


def _scalar(value: Any) -> Any:
    """As the binding takes a column's value. What is no number, text or list is only known to be there."""
    if isinstance(value, np.generic) or (hasattr(value, "tolist") and getattr(value, "ndim", 2) == 0):
        value = value.item()
    if is_blank(value):
        return None
    if isinstance(value, (list, tuple)) or (getattr(value, "ndim", 0) == 1 and hasattr(value, "tolist")):
        return [_scalar(item) for item in value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return "?" if isinstance(value, (bytes, np.ndarray, Mapping)) else str(value).encode(errors="replace").decode()


class Source(abc.ABC):
    """A row has a cell of `Fields.cell`, or None, for each of the inputs in `fetched`."""

    # So many rows enter its identity.
    PROBED_ROWS = 128
    # Where its classes come from, if it does not list them itself.
    class_folder: str | None = None
    gathers_classes = False
    may_reuse_arrays = False
    # Whether its rows come from the caller's `__getitem__`, which may be slow.
    takes_fetchers = False
    # Whether reading a row runs none of the caller's code, so that the order does not matter.
    is_inert = False

    def __init__(self, fields: Fields, length: int) -> None:
        self.fields = fields
        self.length = length
        self.fetched: list[str] = []
        self.classes: list[str] = []
        self._digest: bytes | None = None
        self._label_digest: bytes | None = None
        self._locks: dict[int, Any] = {}
        self._fetcher_count = 1
        self._fetchers: Fetchers | None = None
        # So many rows beyond the batch in hand are to be announced.
        self.rows_ahead = 0

    @abc.abstractmethod
    def row(self, number: int) -> list[Any]: ...

    def use_fetchers(self, count: int, work_ahead: bool) -> None:
        if self.takes_fetchers and count > 1:
            self._fetcher_count = count
            # Two rows for each, so that a slow row leaves none of them idle.
            self.rows_ahead = 2 * count if work_ahead else 0

    @property
    def gives_reused_arrays(self) -> bool:
        return self.may_reuse_arrays and self._fetcher_count == 1

    def _started_fetchers(self) -> Fetchers:
        # A forked child has none of its parent's threads.
        if self._fetchers is None or self._fetchers.process != os.getpid():
            self._fetchers = Fetchers(self._fetcher_count)
        return self._fetchers

    def _own_row(self, number: int) -> Row:
        """A fetcher goes on to its next row at once, for which the dataset may fill the same arrays."""

        def own(cell: Any) -> Any:
            may_change = self.may_reuse_arrays and isinstance(cell, np.ndarray) and cell.flags.writeable
            return cell.copy() if may_change else cell

        try:
            return [own(cell) for cell in self.row(number)]
        except Exception as error:  # noqa: BLE001 (the loader raises or reports it)
            return error

    def announce(self, numbers: Sequence[int], goes_on: bool) -> None:
        """These rows come next. Unless it `goes_on` from the last call, the data may have changed since."""
        fetchers = self._started_fetchers()
        fetchers.keep_only(numbers if goes_on else ())
        fetchers.begin(self._own_row, numbers)

    def fetch(self, numbers: Sequence[int]) -> Iterator[Row]:
        """Each row, or what reading it raised."""
        if self._fetcher_count > 1:
            return self._started_fetchers().fetch(self._own_row, numbers)
        return self._fetch_in_turn(numbers)

    def _fetch_in_turn(self, numbers: Sequence[int]) -> Iterator[Row]:
        """One is read at a time: datasets often share an open file."""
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

    @abc.abstractmethod
    def column(self, name: str, key: str) -> Sequence[Any]:
        """All its values. `key` is the one that names it."""

    def field(self, name: str) -> Sequence[Any] | None:
        """All of an input's values, or None if they are not known without reading the samples."""
        return None

    def labels(self) -> list[Any]:
        """Each sample's class, as a number or a name."""
        return []

    def names(self) -> list[str | None]:
        return []

    def column_cells(self, name: str, key: str) -> list[Any]:
        return [_scalar(value) for value in self.column(name, key)]

    def field_cells(self, name: str) -> list[Any] | None:
        return None if (values := self.field(name)) is None else [_scalar(value) for value in values]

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

    def label_digest(self) -> bytes:
        if self._label_digest is None:
            self._label_digest = hashlib.sha256(b"".join(self.label_probes())).digest()
        return self._label_digest

    def label_probes(self) -> Iterator[bytes]:
        """What tells it from data that agrees in the probed rows."""
        yield repr([_scalar(label) for label in self.labels()]).encode()

    def probed(self) -> range:
        return range(0, self.length, -(-self.length // self.PROBED_ROWS))

    def probe_rows(self) -> list[list[bytes]]:
        """For each fetched input, something of each probed row."""
        # Fetchers copy the arrays that a dataset reuses, which would give it another identity.
        fetch = self.fetch if self._fetcher_count == 1 else self._fetch_in_turn
        rows = [[None] * len(self.fetched) if isinstance(row, Exception) else row for row in fetch(self.probed())]
        return [[probe(cell) for cell in cells] for cells in zip(*rows, strict=True)]

    def probes(self) -> Iterator[bytes]:
        for cells in self.probe_rows():
            yield from cells
