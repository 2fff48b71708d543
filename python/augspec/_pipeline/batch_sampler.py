"""Batches that the caller's `batch_sampler` forms."""

import dataclasses
import json
import operator
import os
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from .. import _native
from .._errors import DataError

# These say which samples form a batch, so no sampler of the caller's can follow them.
SAMPLING_KEYS = ("weights", "repeats", "shuffle buffer", "groups", "mix")

Made = tuple[dict[str, Any], list[list[int]], list[str]]


def check_alone(pipeline: _native.Pipeline, options: dict[str, Any]) -> None:
    data = json.loads(pipeline.data())
    if key := next((key for key in SAMPLING_KEYS if data[key] is not None), None):
        raise DataError(f'a `batch_sampler` cannot follow `data.{key}`; load the config with `{{"data.{key}": None}}`')
    if name := next((name for name in ("batch_size", "rank", "world_size") if options[name] is not None), None):
        raise DataError(f"a `batch_sampler` decides each rank's batches, so `{name}` has no say; leave it out")


def _is_truth(value: Any) -> bool:
    return isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))


@dataclasses.dataclass
class _Planned:
    indices: list[int]
    made: Future[Made] | None = None


class SampledLoader:
    """Stands for the native loader, which still keeps the position and the state."""

    def __init__(
        self, native: _native.Loader, batch_sampler: Any, pipeline: _native.Pipeline, prefetch: int | None
    ) -> None:
        self._native = native
        self._batch_sampler = batch_sampler
        self._pipeline = pipeline
        self._prefetch = prefetch
        self._skipped: dict[str, None] = {}
        # Where the planned batches begin.
        self._position: tuple[int, int, int] | None = None
        self._delivered: tuple[tuple[int, int, int], list[int]] | None = None
        self._planned: deque[_Planned] = deque()
        self._rest: Iterator[list[int]] = iter(())
        self._leaders: tuple[int, ThreadPoolExecutor] | None = None
        self._told_epoch = getattr(self._shuffler(), "epoch", None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._native, name)

    def __repr__(self) -> str:
        return repr(self._native)

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _shuffler(self) -> Any:
        """Whichever takes the epoch."""
        own = self._batch_sampler
        return next((one for one in (own, getattr(own, "sampler", None)) if hasattr(one, "set_epoch")), None)

    def _indices(self, epoch: int, round: int) -> Iterator[list[int]]:
        # A program that sets its sampler's epochs itself is left to it.
        if (shuffler := self._shuffler()) is not None and getattr(shuffler, "epoch", None) == self._told_epoch:
            shuffler.set_epoch(epoch)
            self._told_epoch = getattr(shuffler, "epoch", None)
        samples = self._native.samples()
        appearances: Counter[int] = Counter()

        def index(given: Any) -> int:
            position = operator.index(given) if hasattr(given, "__index__") and not _is_truth(given) else -1
            if not 0 <= position < samples:
                raise DataError(f"the `batch_sampler` gives {given!r}; give positions from 0 to {samples - 1}")
            appearances[position] += 1
            # As under `repeats`, a sample that comes again gets other draws.
            return position + (appearances[position] - 1 + (round << 20)) * samples

        for batch in self._batch_sampler:
            if not hasattr(batch, "__iter__") or not (indices := list(map(index, batch))):
                raise DataError(f"the `batch_sampler` gives {batch!r}; give a list of positions for each batch")
            yield indices

    def _forget_made(self) -> None:
        for planned in self._planned:
            if planned.made is not None and self._leaders and self._leaders[0] == os.getpid():
                planned.made.cancel()
            planned.made = None

    def _plan(self, count: int) -> None:
        self._planned.extend(map(_Planned, islice(self._rest, max(count - len(self._planned), 0))))

    def _make_ahead(self, epoch: int, number: int) -> None:
        may_be_ahead, at_once = self._native.works_ahead()
        if not may_be_ahead:
            return
        # As the loader's own: two samples for each thread, and a batch that is being delivered.
        enough = -(-2 * self._pipeline.threads() // len(self._planned[0].indices)) + 1 if at_once else 2
        if self._leaders is None or self._leaders[0] != os.getpid():
            self._forget_made()
            start = _native.Loader.only_wait_on_this_thread if at_once else None
            self._leaders = os.getpid(), ThreadPoolExecutor(enough if at_once else 1, "augspec-loader", start)
        self._plan(1 + (self._prefetch or enough))
        for later, planned in enumerate(self._planned, number):
            planned.made = planned.made or self._leaders[1].submit(self._make, epoch, later, planned.indices)

    def _make(self, epoch: int, number: int, indices: list[int]) -> Made:
        # Of its batches, all ranks have only their numbers in common, so those draw the variables `by batch`.
        return self._native.make(epoch, indices, None, number)

    def advance(self) -> dict[str, Any]:
        epoch, round, number = position = self._native.position()
        if self._delivered and self._delivered[0] == position:
            # After a look at one batch. A generator could not give it again.
            self._planned.appendleft(_Planned(self._delivered[1]))
        elif position != self._position:
            self._forget_made()
            self._planned.clear()
            self._rest = islice(self._indices(epoch, round), number, None)
        # After an error of the sampler's own, it is begun again.
        self._position = self._delivered = None
        # The second tells whether the first is the last.
        self._plan(2)
        if not self._planned:
            raise DataError(
                f"the `batch_sampler` has no batch {number} in epoch {epoch}; give one that can be gone through again "
                "in each epoch, such as a list"
            )
        self._make_ahead(epoch, number)
        self._position = position
        first = self._planned[0]
        try:
            batch, _, reasons = first.made.result() if first.made else self._make(epoch, number, first.indices)
        except Exception:
            self._forget_made()
            raise
        self._skipped.update(dict.fromkeys(reasons))
        self._delivered = position, self._planned.popleft().indices
        self._native.count_callers_batch(not self._planned)
        self._position = self._native.position() if self._planned else None
        return batch

    def skipped(self, start: int) -> list[str]:
        return list(islice(self._skipped, start, None)) if start < len(self._skipped) else []

    def set_variables(self, json: str) -> None:
        self._native.set_variables(json)
        self._forget_made()

    def load_state(self, json: str) -> None:
        self._native.load_state(json)
        self._forget_made()

    def shares(self, place: tuple[int, int, int], sampling: object) -> list[tuple[list[int], int | None]]:
        return [(indices, None) for indices in self._indices(*place[:2])]

    def batch(self, epoch: int, number: int) -> None:
        raise DataError("a `batch_sampler` gives its batches only in turn; go through the loader")
