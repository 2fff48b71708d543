"""What the transform and the dataset share: tensors, and draws for samples that come with no epoch and index."""

from collections.abc import Mapping
from typing import Any

import torch

from .. import _trainers
from .._errors import DataError
from .._pipeline import Pipeline
from .._ranks import own_rank
from .._values import count


def tensors(arrays: Mapping[str, Any]) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(item) for item in value]
        return value if isinstance(value, str) else torch.from_numpy(value)

    return {name: convert(value) for name, value in arrays.items()}


def next_seed() -> int:
    """From torch's generator, as torchvision's draws are. Ranks are often seeded alike, and must not draw alike."""
    return (int(torch.randint(2**63 - 1, (), device="cpu")) + own_rank()) % 2**64


def _no_epoch() -> torch.Tensor:
    """In memory that a DataLoader's workers share."""
    epoch = torch.tensor(-1, device="cpu")
    epoch.share_memory_()
    return epoch


class Unkeyed:
    """Runs a pipeline on samples that come with no epoch and index. Their draws follow `torch.manual_seed`."""

    # Whether the program itself sets the epochs.
    _is_told = False

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._epoch = _no_epoch()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"_epoch": _no_epoch()} | state)
        self._epoch.share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """For schedules and steps with `epochs`, unless `Dataset.sampler()` is used. Persistent workers follow it."""
        is_counted = _trainers.only_counts_passes()
        if not (is_counted and self._is_told):
            self._is_told = not is_counted
            self._epoch.fill_(count("epoch", epoch))

    def _told_epoch(self, other_fix: str = "") -> int:
        epoch = int(self._epoch)
        if epoch < 0 and self.pipeline._native.depends_on_epoch():
            raise DataError(
                f"the config has a schedule or a step with `epochs`, and this {type(self).__name__} was never told the "
                f"epoch; call its `set_epoch` before each epoch{other_fix}"
            )
        return max(epoch, 0)
