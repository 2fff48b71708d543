"""For PyTorch. `import augspec` alone never imports it."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import torch
import torch.utils.data

from . import _loader, _native
from ._convert import count, optional_count
from ._errors import DataError
from ._pipeline import Path, Pipeline

__all__ = ["Dataset", "Loader", "Sampler"]


def _tensors(arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: [torch.from_numpy(item) for item in value] if isinstance(value, list) else torch.from_numpy(value)
        for name, value in arrays.items()
    }


class Loader(_loader.Loader):
    """`pipeline.loader(input, **options)`, giving tensors. It needs no DataLoader around it, and copies nothing."""

    def __init__(self, pipeline: Pipeline, input: Path, **options: Any) -> None:
        super().__init__(pipeline.loader(input, **options)._native)

    def _deliver(self, batch: dict[str, Any]) -> dict[str, Any]:
        return _tensors(batch)


class Sampler(torch.utils.data.Sampler[tuple[int, int]]):
    """Gives `(epoch, index)` keys, which carry the epoch to every worker. Each pass is the next epoch.

    Make one with `Dataset.sampler`. Its order is that of `Pipeline.loader`.
    """

    def __init__(self, pipeline: Pipeline, samples: Sized, shuffle: bool | None, ranks: tuple[int, int]) -> None:
        self._pipeline, self._samples, self._shuffle, self._ranks = pipeline, samples, shuffle, ranks
        self._epoch = self._skip = 0

    def set_epoch(self, epoch: int, skip: int = 0) -> None:
        """Makes the next pass that of `epoch`, less the first `skip` samples of this rank."""
        self._epoch, self._skip = count("epoch", epoch), count("skip", skip)

    def _order(self) -> list[int]:
        return self._pipeline._native.order(len(self._samples), self._shuffle, self._ranks, self._epoch)[self._skip :]

    def __len__(self) -> int:
        return len(self._order())

    # A generator, because a DataLoader starts more iterators than it reads.
    def __iter__(self) -> Iterator[tuple[int, int]]:
        epoch, order = self._epoch, self._order()
        self.set_epoch(epoch + 1)
        for index in order:
            yield epoch, index


class Dataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Runs a pipeline on the items of a dataset, and gives dicts of tensors.

    An item is a dict of fields, or a tuple whose parts `fields` names, or a single image. Parts that are no inputs
    of the pipeline pass through. With `sampler()`, the draws follow the seed; with any other, they are fresh.
    """

    def __init__(self, dataset: Any, pipeline: Pipeline, fields: Sequence[str] = ("image", "label")) -> None:
        self.dataset, self.pipeline, self.fields = dataset, pipeline, tuple(fields)

    def sampler(self, shuffle: bool | None = None, rank: int | None = None, world_size: int | None = None) -> Sampler:
        """`shuffle` defaults to the config's; `rank` and `world_size` to RANK and WORLD_SIZE."""
        ranks = _native.ranks(optional_count("rank", rank), optional_count("world_size", world_size))
        return Sampler(self.pipeline, self.dataset, shuffle, ranks)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: Any) -> dict[str, Any]:
        return self.__getitems__([key])[0]

    # A DataLoader calls this with a whole batch, so that shared and batch steps see it.
    def __getitems__(self, keys: Sequence[Any]) -> list[dict[str, Any]]:
        is_keyed = isinstance(keys[0], tuple)
        indices = [key[1] for key in keys] if is_keyed else list(keys)
        items = [self._named(self.dataset[index]) for index in indices]
        fields = {name: [item.pop(name) for item in items] for name in self.pipeline._inputs if name in items[0]}
        epoch, index = (keys[0][0], indices) if is_keyed else (None, None)
        outputs = _tensors(self.pipeline.batch(epoch=epoch, index=index, **fields))
        return [item | {name: value[i] for name, value in outputs.items()} for i, item in enumerate(items)]

    def _named(self, item: Any) -> dict[str, Any]:
        if isinstance(item, Mapping):
            return dict(item)
        parts = item if isinstance(item, (tuple, list)) else (item,)
        if len(parts) > len(self.fields):
            raise DataError(f"an item has {len(parts)} parts, and `fields` names {len(self.fields)}; name each part")
        return dict(zip(self.fields, parts, strict=False))
