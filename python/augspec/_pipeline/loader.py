"""Batches from a dataset, epoch after epoch."""

import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from .._data.source import Source
from .._errors import DataWarning
from .._native import Loader as NativeLoader
from .._ranks import Ranks
from .._values import config_text, count


class LoaderSampler:
    """Where Lightning and its kin look for `set_epoch`."""

    def __init__(self, loader: "Loader") -> None:
        self.set_epoch = loader.set_epoch


class Loader:
    """Batches from a dataset, for one rank. Make one with `Pipeline.loader`.

    Each `for` gives what is left of an epoch, and the next `for` gives the next epoch. A batch is a dict of arrays,
    with `index`: the samples' positions in the dataset.
    """

    __module__ = "augspec"

    def __init__(self, native: NativeLoader, ranks: Ranks, source: Source | None = None) -> None:
        self._opened = native
        self._ranks = ranks
        self._sharded_as = ranks.so_far()
        self._source = source
        self._reported = 0

    @property
    def _native(self) -> NativeLoader:
        if (ranks := self._ranks.now()) != self._sharded_as:
            self._opened.set_ranks(ranks)
            self._sharded_as = ranks
        return self._opened

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self._batches(endless=False)

    def repeat(self) -> Iterator[dict[str, Any]]:
        """Batches without end, epoch after epoch."""
        return self._batches(endless=True)

    def __len__(self) -> int:
        """The batches in an epoch."""
        return len(self._native)

    @property
    def epoch(self) -> int:
        """The epoch of the next batch."""
        return self._native.epoch()

    batch_sampler = None
    """Trainers that find a `sampler` ask for this too."""

    @property
    def sampler(self) -> LoaderSampler:
        """Its `set_epoch` is the loader's, so that a trainer's epochs are the loader's."""
        return LoaderSampler(self)

    @property
    def samples(self) -> int:
        """The samples in the dataset, on all ranks together."""
        return self._opened.samples()

    @property
    def classes(self) -> list[str]:
        """The names of the classes, in the order of their labels."""
        return self._opened.classes()

    @property
    def skipped(self) -> list[str]:
        """Why each sample that was skipped or replaced so far could not be used."""
        return self._native.skipped(0)

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch. Just after `load_state_dict`, the state's own epoch keeps its position."""
        self._native.set_epoch(count("epoch", epoch))

    def state_dict(self) -> dict[str, Any]:
        """The position of the next batch that will be delivered. It is the same on every rank."""
        self._probe()
        return dict(json.loads(self._native.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes to a saved position. It refuses one from another config, dataset, or batch size times world size."""
        self._probe()
        self._native.load_state(config_text(state))

    def _probe(self) -> None:
        """Here, and not within the binding, Ctrl-C can stop it."""
        if self._source is not None:
            self._source.digest()

    def __repr__(self) -> str:
        return repr(self._opened)

    def __reduce__(self) -> Any:
        raise TypeError("a loader cannot be pickled; store its `state_dict()`, and make a loader in each process")

    def _batches(self, endless: bool) -> Iterator[dict[str, Any]]:
        if not endless:
            self._native.begin_pass()
        epoch = self.epoch
        while endless or self.epoch == epoch:
            batch = self._native.advance()
            for reason in self._native.skipped(self._reported):
                self._reported += 1
                warnings.warn(f"left out {reason}", DataWarning, stacklevel=2)
            if batch is not None:
                yield self._deliver(batch)

    def _deliver(self, batch: dict[str, Any]) -> dict[str, Any]:
        return batch
