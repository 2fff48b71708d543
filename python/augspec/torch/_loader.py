"""The loader as a DataLoader, for trainers that take nothing else."""

import weakref
from collections.abc import Iterator
from typing import Any

import torch.utils.data

from .. import _trainers
from .._data import Input
from .._pipeline import Pipeline, loader
from . import _accelerate
from ._device import Transfer


# Lightning and Fabric share any other kind of sampler among the ranks a second time.
class _Sampler(loader.LoaderSampler, torch.utils.data.DistributedSampler[int]):
    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return self.loader._ranks.now()[1]


class _Planned(list[int]):
    """A batch's indices, with its place in the run."""

    position: loader.Position


class _BatchSampler(torch.utils.data.BatchSampler):
    """Hugging Face's Trainer resumes with a DataLoader of its own, over this and `_Samples`."""

    sampler: _Sampler

    def set_epoch(self, epoch: int) -> None:
        self.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.sampler.loader)

    def __iter__(self) -> Iterator[list[int]]:
        epoch, round, _ = self.sampler.loader._native.position()
        for number, indices in enumerate(self.sampler.loader._shares()):
            if planned := _Planned(indices):
                planned.position = epoch, round, number
                yield planned


class _Samples(torch.utils.data.Dataset[Any]):
    """It gives whole batches, which the loader goes on making ahead."""

    def __init__(self, owner: "Loader") -> None:
        self.loader = weakref.proxy(owner)
        self._length = owner.samples

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {name: value[0] for name, value in self.__getitems__([range(self._length)[index]]).items()}

    def __getitems__(self, indices: list[int]) -> Any:
        native = self.loader._native
        epoch = native.position()[0]
        if isinstance(indices, _Planned):
            epoch = indices.position[0]
            if native.position() != indices.position:
                native.resume_at(indices.position)
            while native.position() == indices.position:
                if (batch := self.loader._advance()) is not None:
                    return batch
        return self.loader._deliver(native.make(epoch, indices, None)[0])


def _as_it_is(batch: Any) -> Any:
    return batch


class Loader(loader.Loader, torch.utils.data.DataLoader[Any]):  # type: ignore[misc]
    """`pipeline.loader(input, **options)`, giving tensors. It needs no DataLoader around it, and copies nothing.

    `pin_memory` puts them into pinned memory, and `device` onto that device, while the step before runs.
    """

    __module__ = "augspec.torch"

    # What trainers ask a DataLoader.
    collate_fn = staticmethod(_as_it_is)
    drop_last = False
    generator = multiprocessing_context = prefetch_factor = worker_init_fn = None
    persistent_workers = False
    timeout = 0

    # The accelerator that has prepared it, and where that wants the batches.
    _prepared_by: tuple[Any, Any] | None = None

    def __init__(self, pipeline: Pipeline, input: Input | None = None, **options: Any) -> None:
        # To predict, Lightning makes a copy with a DataLoader's arguments.
        parts = options.get("dataset"), getattr(options.get("batch_sampler"), "sampler", None)
        if original := next(([part.loader] for part in parts if isinstance(part, (_Samples, _Sampler))), None):
            pipeline, input, options = original[0].pipeline, original[0]._input, dict(original[0]._options)
        placing = {"pin_memory": bool(options.pop("pin_memory", False)), "device": options.pop("device", None)}
        self.pin_memory = placing["pin_memory"]
        self._transfer = Transfer(**placing)
        loader.Loader.__init__(self, pipeline, input, **options)
        self._options |= placing
        if original:
            self._opened.set_variables(original[0]._opened.variables())
        self.dataset = _Samples(self)
        # Lightning expects to have noted this argument of every DataLoader that a hook made.
        vars(self)["__dataset"] = self.dataset

    @property
    def _is_accelerate_prepared(self) -> bool:
        """It is shared among the ranks already, so Accelerate must leave it as it is."""
        self._prepared_by = _trainers.preparing_accelerator() or self._prepared_by
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, _: bool) -> None:
        pass

    def __iter__(self) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        if evaluating := _trainers.evaluating_accelerator():
            return _accelerate.batches(self, evaluating, None, is_gathered=True)
        if self._prepared_by:
            return _accelerate.batches(self, *self._prepared_by, is_gathered=False)
        return loader.Loader.__iter__(self)

    @property
    def sampler(self) -> _Sampler:  # type: ignore[override]
        """Its `set_epoch` is the loader's, so that a trainer's epochs are the loader's."""
        return _Sampler(self)

    @property
    def batch_sampler(self) -> _BatchSampler:  # type: ignore[override]
        return _BatchSampler(self.sampler, self.batch_size, False)

    @property
    def num_workers(self) -> int:  # type: ignore[override]
        """It has threads, and no processes. Lightning would advise adding some."""
        return max(self.pipeline._native.threads(), 2) if _trainers.is_called_by(*_trainers.LIGHTNING) else 0

    def _deliver(self, batch: dict[str, Any]) -> dict[str, Any]:
        return self._transfer.now(batch)

    def _deliver_next(self, batch: dict[str, Any]) -> dict[str, Any]:
        delivered = self._transfer.finish(batch)
        if self._transfer.has_work and (outputs := self._opened.take_next_outputs()):
            self._transfer.begin(outputs)
        return delivered
