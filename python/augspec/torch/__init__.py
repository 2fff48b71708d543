"""For PyTorch. `import augspec` alone never imports it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import torch
import torch.utils.data

from .._data import Input
from .._data.fields import Fields
from .._errors import ConfigError, DataError, DataWarning
from .._pipeline import Pipeline, loader
from .._ranks import Ranks
from .._values import count
from ._seeds import next_seed

__all__ = ["Dataset", "Loader", "Sampler", "Transform"]


def _tensors(arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: [item if isinstance(item, str) else torch.from_numpy(item) for item in value]
        if isinstance(value, list)
        else torch.from_numpy(value)
        for name, value in arrays.items()
    }


class Loader(loader.Loader):
    """`pipeline.loader(input, **options)`, giving tensors. It needs no DataLoader around it, and copies nothing."""

    def __init__(self, pipeline: Pipeline, input: Input, **options: Any) -> None:
        plain = pipeline.loader(input, **options)
        super().__init__(plain._opened, plain._ranks, plain._source)

    def _deliver(self, batch: dict[str, Any]) -> dict[str, Any]:
        return _tensors(batch)


def _weights_column(dataset: Any, weights: str | None) -> list[float] | None:
    """What `data.weights` goes by, without reading any item: an attribute, or a Hugging Face dataset's column."""
    if weights is None:
        return None
    attribute, column = ("targets", "label") if weights == "balanced" else (weights, weights)
    values = dataset[column] if column in getattr(dataset, "column_names", ()) else getattr(dataset, attribute, None)
    if not isinstance(values, Sized) or len(values) != len(dataset):
        raise DataError(f"`weights: {weights}` needs a number for each item; give the dataset a list `{attribute}`")
    return [float(value) for value in values]  # type: ignore[attr-defined]


class Sampler(torch.utils.data.Sampler[tuple[int, int]]):
    """Gives `(epoch, index)` keys, which carry the epoch to every worker. Each pass is the next epoch.

    Make one with `Dataset.sampler`. Its order is that of `Pipeline.loader`.
    """

    def __init__(self, pipeline: Pipeline, samples: Sized, shuffle: bool | None, ranks: Ranks) -> None:
        self._pipeline = pipeline
        self._samples = samples
        self._shuffle = shuffle
        self._ranks = ranks
        self._epoch = self._skip = 0
        self._column = _weights_column(samples, pipeline._native.weights())

    def set_epoch(self, epoch: int, skip: int = 0) -> None:
        """Makes the next pass that of `epoch`, less the first `skip` samples of this rank."""
        epoch = count("epoch", epoch)
        self._skip = count("skip", skip)
        self._epoch = epoch

    def _order(self) -> list[int]:
        order = self._pipeline._native.order(
            len(self._samples), self._shuffle, self._ranks.now(), self._epoch, self._column
        )
        return order[self._skip :]

    def __len__(self) -> int:
        return len(self._order())

    # A generator, because a DataLoader starts more iterators than it reads.
    def __iter__(self) -> Iterator[tuple[int, int]]:
        epoch = self._epoch
        order = self._order()
        self.set_epoch(epoch + 1)
        for index in order:
            yield epoch, index


def _no_epoch() -> torch.Tensor:
    """In memory that a DataLoader's workers share."""
    epoch = torch.tensor(-1, device="cpu")
    epoch.share_memory_()
    return epoch


class _Unkeyed:
    """Runs a pipeline on samples that come with no epoch and index. Their draws follow `torch.manual_seed`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._epoch = _no_epoch()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"_epoch": _no_epoch()} | state)
        self._epoch.share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """For steps with `epochs`, under a sampler other than `Dataset.sampler()`. Persistent workers follow it too."""
        self._epoch.fill_(count("epoch", epoch))

    def _run(self, fields: dict[str, Any], single: bool) -> dict[str, Any]:
        native = self.pipeline._native
        epoch = int(self._epoch)
        if epoch < 0 and native.depends_on_epoch():
            what, other_fix = ("transform", "") if single else ("dataset", ", or use its `sampler()`")
            warnings.warn(
                f"a step has `epochs`, but this {what} was never told the epoch, and stays in epoch 0; call its "
                f"`set_epoch` before each epoch{other_fix}",
                DataWarning,
                stacklevel=3,
            )
        return _tensors(
            native.run_from_seed((fields, max(epoch, 0), None, single, self.pipeline._convert), next_seed())
        )


class Transform(_Unkeyed):
    """One picture in, one tensor out, wherever a torchvision transform may stand.

    The picture is a PIL image, an array `[H, W, C]`, a tensor `[C, H, W]`, a path or a file's bytes. The tensor has the
    config's layout: say `outputs: {image: {layout: chw}}` for a model. The draws repeat under `torch.manual_seed`.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        needed = Fields(pipeline._native).needed
        if len(needed) != 1:
            raise ConfigError(f"a transform takes one picture, and the inputs are {needed}; use augspec.torch.Dataset")
        if pipeline._native.reads_batch():
            raise ConfigError(
                "a transform sees one picture at a time, and a step mixes samples; use augspec.torch.Dataset or Loader"
            )
        self._field = needed[0]

    def __call__(self, picture: Any) -> torch.Tensor:
        channels = self.pipeline._inputs[self._field].get("channels", 1)
        is_planar = isinstance(picture, torch.Tensor) and picture.ndim == 3 and picture.shape[0] == channels
        if is_planar:
            picture = picture.permute(1, 2, 0)
        outputs: dict[str, torch.Tensor] = self._run({self._field: picture}, single=True)
        if len(outputs) != 1:
            raise ConfigError(
                f"a transform gives one tensor, and the outputs are {list(outputs)}; name one in `keep`, or use "
                "augspec.torch.Dataset"
            )
        return outputs.popitem()[1]

    def __repr__(self) -> str:
        return f"augspec.torch.Transform({self.pipeline.fingerprint})"


class Dataset(_Unkeyed, torch.utils.data.Dataset[dict[str, Any]]):
    """Runs a pipeline on the items of a dataset, and gives dicts of tensors.

    An item is a dict of fields, or a tuple whose parts `fields` names, or a single image. Parts that are no inputs
    of the pipeline pass through. With `sampler()`, the draws follow the seed; with any other, they follow
    `torch.manual_seed`, and `set_epoch` tells the epoch.
    """

    def __init__(self, dataset: Any, pipeline: Pipeline, fields: Sequence[str] = ("image", "label")) -> None:
        super().__init__(pipeline)
        self.dataset = dataset
        self.fields = tuple(fields)

    def sampler(self, shuffle: bool | None = None, rank: int | None = None, world_size: int | None = None) -> Sampler:
        """`shuffle` defaults to the config's; `rank` and `world_size` as for `Pipeline.loader`."""
        ranks = Ranks(rank, world_size)
        ranks.so_far()
        return Sampler(self.pipeline, self.dataset, shuffle, ranks)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: Any) -> dict[str, Any]:
        if self.pipeline._native.reads_batch():
            warnings.warn(
                "a step that reads other samples got one alone, so nothing is mixed: a ConcatDataset, like indexing, "
                "fetches items one by one; wrap the ConcatDataset in one augspec.torch.Dataset, and not its parts",
                DataWarning,
                stacklevel=2,
            )
        return self.__getitems__([key])[0]

    # A DataLoader calls this with a whole batch, so that shared and batch steps see it.
    def __getitems__(self, keys: Sequence[Any]) -> list[dict[str, Any]]:
        is_keyed = isinstance(keys[0], tuple)
        indices = [key[1] for key in keys] if is_keyed else list(keys)
        # An item's later appearances in an epoch have indices past the dataset's length.
        items = [self._named(self.dataset[index % len(self) if is_keyed else index]) for index in indices]
        fields = {name: [item.pop(name) for item in items] for name in self.pipeline._inputs if name in items[0]}
        if is_keyed:
            outputs = _tensors(self.pipeline.batch(epoch=keys[0][0], index=indices, **fields))
        else:
            outputs = self._run(fields, single=False)
        return [item | {name: value[i] for name, value in outputs.items()} for i, item in enumerate(items)]

    def _named(self, item: Any) -> dict[str, Any]:
        if isinstance(item, Mapping):
            return dict(item)
        parts = item if isinstance(item, (tuple, list)) else (item,)
        if len(parts) > len(self.fields):
            raise DataError(f"an item has {len(parts)} parts, and `fields` names {len(self.fields)}; name each part")
        return dict(zip(self.fields, parts, strict=False))
