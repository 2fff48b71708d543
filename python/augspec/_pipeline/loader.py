"""Batches from a dataset, epoch after epoch."""

import gc
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, SupportsIndex, cast

from .. import _trainers
from .._data import Input, Opened, as_input, sources_in
from .._data.fetchers import checked_fetchers
from .._data.items import Items
from .._errors import ConfigError, DataError, DataWarning
from .._filesystems import for_pickle
from .._native import Loader as NativeLoader
from .._native import count_open_loaders
from .._ranks import Ranks
from .._values import config_text, count, optional_count
from .batch_sampler import SampledLoader, check_alone

# The epoch, the round in it, and the batch in that.
Position = tuple[int, int, int]
# In place of a batch size: the caller forms the batches.
FORMED_BY_CALLER = 0


def _frees_a_loader() -> bool:
    before = count_open_loaders()
    if before:
        gc.collect()
    return count_open_loaders() < before


def open_native(pipeline: Any, source: Opened, *options: Any) -> NativeLoader:
    """A loader is held to the other open ones. One that only a cycle of garbage keeps alive must not count."""
    if isinstance(source, Items) and source.fields.data["shuffle"]:
        # Comparing their orders would read some items.
        _frees_a_loader()
    try:
        opened: NativeLoader = pipeline._native.loader(source, *options)
    except DataError:
        if not _frees_a_loader():
            raise
        opened = pipeline._native.loader(source, *options)
    return opened


class LoaderSampler:
    """Where Lightning and its kin look for `set_epoch`. It gives this rank's indices in the loader's epoch."""

    def __init__(self, loader: "Loader") -> None:
        self.loader = loader

    def set_epoch(self, epoch: int) -> None:
        if not _trainers.only_counts_passes():
            self.loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[int]:
        return (index for batch in self.loader._shares() for index in batch)

    def __len__(self) -> int:
        return sum(map(len, self.loader._shares()))


class Loader:
    """Batches from a dataset, for one rank. Make one with `Pipeline.loader`.

    Each `for` gives an epoch, and the next `for` the next one. A batch is a dict of arrays, with `index`, which fixes
    the samples' draws.
    """

    __module__ = "augspec"

    def __init__(
        self,
        pipeline: Any,
        input: Input | None = None,
        *,
        batch_size: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        fetchers: int = 1,
        restart: bool | None = None,
        batch_sampler: Iterable[Iterable[SupportsIndex]] | None = None,
    ) -> None:
        self.pipeline = pipeline
        self._input = input
        self._options: dict[str, Any] = {
            "batch_size": optional_count("batch_size", batch_size),
            "rank": rank,
            "world_size": world_size,
            "prefetch": optional_count("prefetch", prefetch),
            "fetchers": checked_fetchers(fetchers),
            "restart": restart,
            "batch_sampler": batch_sampler,
        }
        if self._options["batch_size"] == 0:
            raise DataError("the batch size is 0; give 1 or more")
        if batch_sampler is not None:
            check_alone(pipeline._native, self._options)
        self._ranks = Ranks(rank, world_size)
        self._sharded_as = self._ranks.so_far()
        self._share_cores()
        self._source = as_input(pipeline._native, input)
        # Such a step must run only while the training loop waits, or each would take the other's random numbers.
        ahead = 0 if any(step._seeds_globally for step in pipeline._steps) else self._options["prefetch"]
        for source in sources_in(self._source):
            source.use_fetchers(self._options["fetchers"], work_ahead=ahead != 0)
        self._opened = open_native(
            pipeline,
            self._source,
            self._options["batch_size"] if batch_sampler is None else FORMED_BY_CALLER,
            self._sharded_as,
            ahead,
            restart is None or bool(restart),
        )
        if batch_sampler is not None:
            self._opened = cast(NativeLoader, SampledLoader(self._opened, batch_sampler, pipeline._native, ahead))
        self._reported = 0
        self._was_loaded = False
        # How often a `for` has taken the loader over, and whether the last to do so was broken off.
        self._takeovers = 0
        self._was_left = False
        # Of a batch that has left the native loader, and not yet reached the caller.
        self._in_hand: Position | None = None

    def _share_cores(self) -> None:
        if ranks := self._ranks.on_this_machine():
            self.pipeline._native.share_cores(ranks)

    @property
    def _native(self) -> NativeLoader:
        if (ranks := self._ranks.now()) != self._sharded_as:
            self._share_cores()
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
        """The epoch of the next batch. After a `break`, that of the next `for`."""
        return self._native.epoch_of_next_pass() if self._was_left else self._native.position()[0]

    @property
    def batch_size(self) -> int:
        """The samples in a batch, on this rank."""
        given = self._options["batch_size"] or getattr(self._options["batch_sampler"], "batch_size", None)
        return int(given or json.loads(self.pipeline._native.data())["batch size"])

    batch_sampler: Any = None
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

    def set_variables(self, /, **values: Any) -> None:
        """Changes variables that have a plain value, from the next batch that is delivered.

        They are checked as at load, and are part of the state.
        """
        for name, value in values.items():
            if config_text(value) in ("NaN", "Infinity", "-Infinity"):
                raise ConfigError(f"`{name}` is {value}, which is no number; give a finite one")
        self._native.set_variables(config_text(values))

    def batch(self, epoch: int, number: int) -> dict[str, Any] | None:
        """That batch of that epoch, without moving the loader. `None` if it has no sample for this rank."""
        batch = self._native.batch(count("epoch", epoch), count("number", number))
        self._report_skipped()
        return None if batch is None else self._deliver(batch)

    def state_dict(self) -> dict[str, Any]:
        """The position of the next batch that will be delivered. It is the same on every rank."""
        self._probe()
        state = dict(json.loads(self._native.state()))
        if self._in_hand:
            epoch, round, batch = self._in_hand
            state |= {"epoch": epoch, "batch": batch} | ({"round": round} if round else {})
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes to a saved position. It refuses one from another config, dataset, or batch size times world size."""
        self._probe()
        self._native.load_state(config_text(state))
        self._was_loaded = True

    def timings(self) -> dict[str, Any]:
        """Where the time went, for the `samples` that were delivered so far.

        `fetch`, `decode`, `plan`, `collate` and the `passes` are seconds, summed over all threads. Each pass has its
        `steps` and its `seconds`, the slowest first. `wait` is how long the caller had to wait for batches. Past 500
        samples a second, only some batches are timed, and they stand for the others.
        """
        return dict(json.loads(self._opened.timings()))

    def _probe(self) -> None:
        """Here, and not within the binding, Ctrl-C can stop it."""
        for source in sources_in(self._source):
            source.digest()
            source.label_digest()

    def __repr__(self) -> str:
        return repr(self._opened)

    def __getstate__(self) -> dict[str, Any]:
        standing = {"position": self._opened.position(), "variables": self._opened.variables()}
        return {"pipeline": self.pipeline, "input": for_pickle(self._input), "options": self._options} | standing

    def __setstate__(self, state: dict[str, Any]) -> None:
        """It opens its input again, and takes the rank of its new process."""
        type(self).__init__(self, state["pipeline"], state["input"], **state["options"])
        self._opened.set_variables(state["variables"])
        self._opened.resume_at(state["position"])

    def _shares(self) -> list[list[int]]:
        return [indices for indices, _ in self._native.shares(self._native.position(), None)]

    def _begin_pass(self) -> None:
        if (told := _trainers.lightning_position()) is None:
            return self._native.begin_pass()
        epoch, done = told
        own_epoch, _, own_batch = self._native.position()
        if not (self._was_loaded and done and own_epoch == epoch and own_batch):
            self._native.resume_at((epoch, -(-done // max(len(self), 1)) if done else 0, 0))

    def _batches(self, endless: bool) -> Iterator[dict[str, Any]]:
        if not endless:
            self._begin_pass()
            self._takeovers += self._options["restart"] is not False
        self._was_loaded = self._was_left = False
        epoch = self.epoch
        while endless or self._opened.position()[0] == epoch:
            if (batch := self._advance()) is None:
                continue
            takeovers = self._takeovers
            position = self._opened.position()
            try:
                yield batch
            except GeneratorExit:
                self._was_left = not endless and takeovers == self._takeovers
                raise
            self._was_left = False
            # Another `for` inside this one, or a `next(iter(loader))`, must not end it.
            if takeovers != self._takeovers:
                self._takeovers += 1
                self._native.resume_at(position)

    def _advance(self) -> dict[str, Any] | None:
        """`None` if the batch is not ready yet, or lost all its samples."""
        native = self._native
        self._in_hand = position = native.position()
        try:
            batch = native.advance()
            self._report_skipped()
            return None if batch is None else self._deliver_next(batch)
        except BaseException as error:
            # Ctrl-C may come just after a batch is made. The caller never gets that one, so it comes again.
            if native.position() != position or not isinstance(error, Exception):
                native.resume_at(position)
            raise
        finally:
            self._in_hand = None

    def _report_skipped(self) -> None:
        for reason in self._opened.skipped(self._reported):
            self._reported += 1
            warnings.warn(f"left out {reason}", DataWarning, stacklevel=4)

    def _deliver_next(self, batch: dict[str, Any]) -> dict[str, Any]:
        return self._deliver(batch)

    def _deliver(self, batch: dict[str, Any]) -> dict[str, Any]:
        return batch
