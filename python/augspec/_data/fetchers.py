"""Threads that read a dataset's rows, several at a time."""

import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from numbers import Integral
from typing import Any

from .. import _native
from .._errors import DataError

MOST_FETCHERS = 1024

Row = Sequence[Any] | Exception
Read = Callable[[int], Row]
# `None` ends a thread.
Tasks = queue.SimpleQueue[tuple[Future[Row], Read, int] | None]


def checked_fetchers(count: Any) -> int:
    if not isinstance(count, Integral) or not 1 <= int(count) <= MOST_FETCHERS:
        raise DataError(f"`fetchers` is {count!r}; give a whole number from 1 to {MOST_FETCHERS}")
    return int(count)


def _run_next(tasks: Tasks) -> bool:
    if (task := tasks.get()) is None:
        return False
    future, read, number = task
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(_native.call_unless_exiting(read, number))
        except BaseException as error:  # noqa: BLE001 (whoever waits for the row raises it)
            future.set_exception(error)
    return True


def _work(tasks: Tasks) -> None:
    while _run_next(tasks):
        pass


def _stop(tasks: Tasks, count: int) -> None:
    for _ in range(count):
        tasks.put(None)


class Fetchers:
    """They are Python's own threads, so that a `threading.local` lasts from row to row. A `ThreadPoolExecutor` would
    read every waiting row before it let Python exit."""

    def __init__(self, count: int) -> None:
        self.process = os.getpid()
        self._tasks: Tasks = queue.SimpleQueue()
        # The rows that are read before they are asked for.
        self._ahead: dict[int, Future[Row]] = {}
        weakref.finalize(self, _stop, self._tasks, count)
        for _ in range(count):
            threading.Thread(target=_work, args=(self._tasks,), name="augspec-fetcher", daemon=True).start()

    def _begin(self, read: Read, number: int) -> Future[Row]:
        future: Future[Row] = Future()
        self._tasks.put((future, read, number))
        return future

    def keep_only(self, numbers: Sequence[int]) -> None:
        """Forgets all other rows that were begun ahead."""
        for number in set(self._ahead).difference(numbers):
            if future := self._ahead.pop(number, None):
                future.cancel()

    def begin(self, read: Read, numbers: Sequence[int]) -> None:
        for number in numbers:
            if number not in self._ahead:
                self._ahead[number] = self._begin(read, number)

    def fetch(self, read: Read, numbers: Sequence[int]) -> Iterator[Row]:
        begun = [self._ahead.pop(number, None) for number in numbers]
        futures = [future or self._begin(read, number) for future, number in zip(begun, numbers, strict=True)]
        try:
            for future in futures:
                yield future.result()
        finally:
            for future in futures:
                future.cancel()
