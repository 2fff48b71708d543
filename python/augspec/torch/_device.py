"""Brings batches to pinned memory and to a device, while the training step runs."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch

from .._errors import DataError
from ._common import tensors

# A batch, and the event after which its copies are done.
Sent = tuple[dict[str, Any], Any]


def _each_tensor(value: Any, change: Callable[[torch.Tensor], Any]) -> Any:
    if isinstance(value, dict):
        return {name: _each_tensor(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_tensor(item, change) for item in value]
    return change(value) if isinstance(value, torch.Tensor) else value


class Transfer:
    def __init__(self, pin_memory: bool, device: torch.device | str | int | None) -> None:
        try:
            # It also settles which GPU a bare "cuda" is, which another thread would not know.
            self._device = None if device is None else torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise DataError(f"`device` is {device!r}, which torch cannot use: {error}; give another") from None
        is_cuda = self._device is not None and self._device.type == "cuda"
        self._stream = torch.cuda.Stream(self._device) if is_cuda else None
        # Only from pinned memory does a copy run beside other work. Without a GPU there is none, as in a DataLoader.
        self._pins = (pin_memory or is_cuda) and torch.cuda.is_available()
        self._pins_for = self._device if is_cuda else torch.cuda.current_device() if self._pins else None
        self._sender: tuple[int, ThreadPoolExecutor] | None = None
        self._next: Future[Sent] | None = None

    @property
    def has_work(self) -> bool:
        return self._pins or (self._device is not None and self._device.type != "cpu")

    def _send(self, arrays: dict[str, Any]) -> Sent:
        batch = tensors(arrays)
        if self._pins:
            with torch.cuda.device(self._pins_for):
                batch = _each_tensor(batch, torch.Tensor.pin_memory)
        if self._device is None:
            return batch, None
        if self._stream is None:
            return _each_tensor(batch, lambda tensor: tensor.to(self._device)), None
        with torch.cuda.stream(self._stream):
            batch = _each_tensor(batch, lambda tensor: tensor.to(self._device, non_blocking=True))
        return batch, self._stream.record_event()

    def _receive(self, sent: Sent) -> dict[str, Any]:
        batch, copied = sent
        if copied is not None:
            stream = torch.cuda.current_stream(self._device)
            stream.wait_event(copied)
            # Or their memory could go to a later copy while the step still reads it.
            _each_tensor(batch, lambda tensor: tensor.record_stream(stream))
        return batch

    def now(self, arrays: dict[str, Any]) -> dict[str, Any]:
        return self._receive(self._send(arrays))

    def begin(self, arrays: dict[str, Any]) -> None:
        """For the batch that is to be delivered next."""
        if self._sender is None or self._sender[0] != os.getpid():
            self._sender = os.getpid(), ThreadPoolExecutor(1, "augspec-transfer")
        self._next = self._sender[1].submit(self._send, arrays)

    def finish(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """A batch that comes without outputs is the one that was begun. Any other has taken its place."""
        begun, self._next = self._next, None
        return self._receive(begun.result()) if begun and list(arrays) == ["index"] else self.now(arrays)
