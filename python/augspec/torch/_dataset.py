"""A pipeline around a torch dataset, for a DataLoader."""

import json
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch.utils.data

from .. import _native, _trainers
from .._data.fields import LABEL, Fields, roots
from .._data.items import Items
from .._errors import DataError, DataWarning
from .._pipeline import Pipeline, load
from .._pipeline.batch_sampler import SAMPLING_KEYS
from .._pipeline.loader import FORMED_BY_CALLER, open_native
from .._ranks import Ranks
from .._values import count
from ._common import Unkeyed, next_seed, tensors

# An index that fills a rank's short batch up, so that a DataLoader cuts the next one where the other ranks do.
FILLER = -1


class _First(int):
    """The first index of a rank's batch. It knows that of all ranks, which draws the variables `by batch`."""

    global_first: int | None


class _Parts(Items):
    """Items whose parts `names` names. Those that fill no input are kept, to pass through."""

    def __init__(self, pipeline: Pipeline, dataset: Any, names: Sequence[str]) -> None:
        super().__init__(Fields(pipeline._native), dataset, warns=False)
        self._pipeline = pipeline
        self._part_names = names
        self.rest: dict[int, dict[str, Any]] = {}

    def item(self, number: int) -> tuple[Mapping[str, Any], dict[str, str]]:
        item = self._dataset[number]
        if not isinstance(item, Mapping):
            parts = item if isinstance(item, (tuple, list)) else (item,)
            if len(parts) > len(self._part_names):
                counts = f"an item has {len(parts)} parts, and `fields` names {len(self._part_names)}"
                raise DataError(f"{counts}; name each part", "mismatch")
            item = dict(zip(self._part_names, parts, strict=False))
        packed = {name: self._pipeline._convert(name, item[name]) for name in self._pipeline._metadata if name in item}
        return {**item, **packed}, {}

    def row(self, number: int) -> list[Any]:
        item, places = self.item(number)
        chosen = self.chosen(item, places)
        used = roots(chosen)
        self.rest[number] = {name: value for name, value in item.items() if name not in used}
        return self.cells(number, item, chosen)


def _holds_columns(data: Any) -> bool:
    """A mapping from numbers to items is a dataset."""
    if isinstance(data, Mapping):
        return isinstance(next(iter(data), None), str)
    return type(data).__module__.partition(".")[0] in ("pandas", "pyarrow", "polars") and hasattr(data, "columns")


class Dataset(Unkeyed, torch.utils.data.Dataset[dict[str, Any]]):
    """Runs a pipeline on the items of a dataset, and gives dicts of tensors.

    It has the samples and the labels that a loader over that dataset has. An item is a dict of fields, or a tuple whose
    parts `fields` names, or a single image. Parts that are no inputs of the pipeline pass through. With `sampler()`,
    the draws follow the seed; with any other, they follow `torch.manual_seed`, and `set_epoch` tells the epoch.
    """

    # Stored pickles name it so.
    __module__ = "augspec.torch"

    _opened: tuple[_Parts, _native.Loader] | None = None

    def __init__(self, dataset: Any, pipeline: Pipeline, fields: Sequence[str] = ("image", "label")) -> None:
        if isinstance(dataset, (str, os.PathLike)):
            raise DataError("a Dataset wraps a dataset, and this is a path; give it to augspec.torch.Loader")
        if _holds_columns(dataset):
            raise DataError(
                "a Dataset wraps a dataset of items, and this has a column for each field; give it to augspec.torch.Loader"
            )
        super().__init__(pipeline)
        self.dataset = dataset
        self.fields = tuple(fields)
        self._open()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_opened"}

    def _open(self) -> tuple[_Parts, _native.Loader]:
        """Again in each process that unpickles it, and for a dataset that has grown."""
        if (
            self._opened is None
            or self._opened[0]._dataset is not self.dataset
            or self._opened[0].length != len(self.dataset)
        ):
            pipeline = self.pipeline
            if json.loads(pipeline._native.data())["classes"] and not pipeline._native.class_fields():
                # The label would pass through with its old number.
                pipeline = load(pipeline, {"data.labels": "folders"}) if LABEL in self.fields else pipeline
            if json.loads(pipeline._native.data())["mix"]:
                raise DataError("a Dataset wraps one dataset, so it cannot follow `data.mix`; use augspec.torch.Loader")
            parts = _Parts(pipeline, self.dataset, self.fields)
            self._opened = parts, open_native(pipeline, parts, FORMED_BY_CALLER, (0, 1), 0, True)
        return self._opened

    @property
    def classes(self) -> list[str]:
        """The names of the classes, in the order of their labels."""
        return self._open()[1].classes()

    def sampler(self, shuffle: bool | None = None, rank: int | None = None, world_size: int | None = None) -> "Sampler":
        """`shuffle` defaults to the config's; `rank` and `world_size` as for `Pipeline.loader`."""
        ranks = Ranks(rank, world_size)
        ranks.so_far()
        return Sampler(self, shuffle, ranks)

    def __len__(self) -> int:
        return self._open()[1].samples()

    def __getitem__(self, key: Any) -> dict[str, Any]:
        if self.pipeline._native.reads_batch():
            if _trainers.is_called_by("torch.utils.data."):
                raise DataError(
                    "a step reads other samples, and a ConcatDataset fetches them one by one, so nothing would be "
                    "mixed; wrap the ConcatDataset in one augspec.torch.Dataset, and not its parts"
                )
            warnings.warn("a step that reads other samples got one alone, so nothing is mixed", DataWarning, 2)
        return self.__getitems__([key])[0]

    # A DataLoader calls this with a whole batch, so that shared and batch steps see it.
    def __getitems__(self, keys: Sequence[Any]) -> list[dict[str, Any]]:
        parts, native = self._open()
        if isinstance(keys[0], tuple):
            indices = [index for _, index in keys if index != FILLER]
            first = getattr(indices[0], "global_first", None)
            batch, origins, reasons = native.make(keys[0][0], indices, None, first, splits_rows=True)
        else:
            indices = self._unkeyed_indices(keys)
            epoch = self._told_epoch(", or use its `sampler()`")
            batch, origins, reasons = native.make(epoch, indices, next_seed(), splits_rows=True)
        for reason in reasons:
            warnings.warn(f"left out {reason}", DataWarning, stacklevel=2)
        del batch["index"]
        outputs = tensors(batch)
        rests = [parts.rest.get(row, {}) for _, row in origins]
        # A sample in the cache is not read again.
        if not parts.fields.data["cache"]:
            for _, row in origins:
                parts.rest.pop(row, None)
        return [rest | {name: value[i] for name, value in outputs.items()} for i, rest in enumerate(rests)]

    def _unkeyed_indices(self, keys: Sequence[Any]) -> list[int]:
        data = self._open()[0].fields.data
        key = next((key for key in SAMPLING_KEYS if data[key] is not None), None)
        if key and _trainers.is_called_by("torch.utils.data."):
            raise DataError(
                f"another sampler cannot follow `data.{key}`; give the DataLoader `sampler=dataset.sampler()`, or load "
                f'the config with `{{"data.{key}": None}}`'
            )
        positions = range(length := len(self))
        # As later appearances, so that a sample which comes twice gets other draws.
        return [positions[operator.index(index)] + place * length for place, index in enumerate(keys)]


# Lightning and Fabric share any other kind of sampler among the ranks a second time.
class Sampler(torch.utils.data.DistributedSampler[tuple[int, int]]):
    """Gives `(epoch, index)` keys, which carry the epoch to every worker. Each pass is the next epoch.

    Make one with `Dataset.sampler`. Its order is that of `Pipeline.loader`.
    """

    # Stored pickles name it so.
    __module__ = "augspec.torch"

    def __init__(self, dataset: Dataset, shuffle: bool | None, ranks: Ranks) -> None:
        self._dataset = dataset
        self._shuffle = shuffle
        self._ranks = ranks
        self._epoch = self._skip = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_samples" in state:
            # Up to 0.2.0, it held the dataset's two halves.
            state["_dataset"] = Dataset(state.pop("_samples"), state.pop("_pipeline"))
        self.__dict__.update(state)

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return self._ranks.now()[1]

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self._ranks.now()[0]

    def set_epoch(self, epoch: int, skip: int = 0) -> None:
        """Makes the next pass that of `epoch`, less the first `skip` samples of this rank."""
        if not _trainers.only_counts_passes():
            self._epoch, self._skip = count("epoch", epoch), count("skip", skip)

    def _batches(self, epoch: int, round: int) -> list[list[int]]:
        """As the DataLoader is to cut them."""
        parts, native = self._dataset._open()
        groups = parts.fields.data["groups"]
        batch_size, drop_last = _trainers.batching(self) or (groups["size"] if groups else 1, False)

        def shares(ranks: tuple[int, int]) -> list[list[int]]:
            planned = native.shares((epoch, round, 0), (self._shuffle, batch_size, drop_last, ranks))
            for indices, global_first in planned if ranks[0] else ():
                if indices:
                    indices[0] = first = _First(indices[0])
                    first.global_first = global_first
            return [indices for indices, _ in planned if indices]

        def filled(batches: Iterable[list[int]]) -> list[list[int]]:
            return [batch + [FILLER] * (batch_size - len(batch)) for batch in batches]

        dealer = _trainers.accelerates_dealer()
        is_shuffled = (parts.fields.data["shuffle"] or groups) if self._shuffle is None else self._shuffle
        # Accelerate fills the last batches with repeats. Only in evaluation does `gather_for_metrics` drop them again.
        if is_shuffled and hasattr(dealer, "num_processes") and not dealer.split_batches:
            of_ranks = [shares((rank, dealer.num_processes)) for rank in range(dealer.num_processes)]
            return filled(batch for step in zip(*of_ranks, strict=False) for batch in step)
        batches = shares(self._ranks.now() if dealer is None else (0, 1))
        return filled(batches[:-1]) + batches[-1:]

    def _unseen(self, batches: Sequence[Sequence[int]]) -> list[int]:
        order = [index for batch in batches for index in batch]
        if not self._skip:
            return order
        skip = self._skip * (1 if _trainers.accelerates_dealer() is None else self.num_replicas)
        samples = [place for place, index in enumerate(order) if index != FILLER]
        return order[samples[skip] :] if skip < len(samples) else []

    def __len__(self) -> int:
        return len(self._unseen(self._batches(self._epoch, 0)))

    # A generator, because a DataLoader starts more iterators than it reads.
    def __iter__(self) -> Iterator[tuple[int, int]]:
        epoch, done = _trainers.lightning_position() or (_trainers.hugging_faces_epoch() or self._epoch, 0)
        batches = self._batches(epoch, 0)
        round, done = divmod(done, len(batches) or 1)
        order = self._unseen((self._batches(epoch, round) if round else batches)[done:])
        self._epoch, self._skip = epoch + 1, 0
        for index in order:
            yield epoch, index
