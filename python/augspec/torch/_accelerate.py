"""What Accelerate's own wrapper does for a DataLoader, for a loader that is shared among the ranks already."""

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

from .._errors import DataError
from .._pipeline.loader import Loader


@dataclasses.dataclass(eq=False)
class _Progress:
    """Accelerate steps the optimizer on an epoch's last batch, and gathers only `remainder` of its samples."""

    end_of_dataloader: bool = False
    remainder: int = -1


def _for_gathering(loader: Loader, progress: _Progress) -> Iterator[dict[str, Any]]:
    """The ranks' batches are equally long, and joined they are in the epoch's order, with repeats only at the end."""
    native = loader._native
    rank, world_size = loader._sharded_as
    epoch = loader.epoch
    planned = native.shares((epoch, 0, 0), (None, loader.batch_size * world_size, False, (0, 1)))
    loader.set_epoch(epoch + 1)
    for indices, first in planned:
        length = -(-len(indices) // world_size)
        batch, _, reasons = native.make(epoch, (indices * world_size)[rank * length :][:length], None, first)
        if len(batch["index"]) < length:
            raise DataError(f"left out {reasons[0]}, so the ranks cannot gather; set `data.on error` to `replace`")
        progress.end_of_dataloader = indices is planned[-1][0]
        progress.remainder = len(indices)
        yield loader._deliver(batch)


def _for_training(loader: Loader, progress: _Progress) -> Iterator[dict[str, Any]]:
    for batch in loader._batches(endless=False):
        _, _, next_batch = loader._native.position()
        progress.end_of_dataloader = next_batch == 0
        yield batch


def batches(loader: Loader, accelerator: Any, device: Any, is_gathered: bool) -> Iterator[dict[str, Any]]:
    """One epoch. `is_gathered` if the caller joins the ranks' tensors, as Hugging Face's Trainer does to evaluate."""
    send_to_device = sys.modules["accelerate.utils"].send_to_device
    progress = _Progress()
    is_shared_by_loader = accelerator.num_processes > 1 and loader._options["batch_sampler"] is None
    epoch = _for_gathering if is_gathered and is_shared_by_loader else _for_training
    accelerator.gradient_state._add_dataloader(progress)
    try:
        for batch in epoch(loader, progress):
            yield batch if device is None else send_to_device(batch, device)
    finally:
        accelerator.gradient_state._remove_dataloader(progress)
