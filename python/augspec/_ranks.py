"""This process's place among those that share a dataset."""

import os
import sys
from types import ModuleType

from . import _native
from ._values import optional_count


def _process_group() -> ModuleType | None:
    """`torch.distributed`, once the program has started it."""
    group = sys.modules.get("torch.distributed")
    return group if group and group.is_available() and group.is_initialized() else None


def own_rank() -> int:
    """For draws that must differ between ranks which were seeded alike. A DataLoader's worker has its parent's."""
    if group := _process_group():
        return int(group.get_rank())
    told = os.environ.get("RANK") or os.environ.get("LOCAL_RANK") or "0"
    return int(told) if told.isdigit() else 0


# Stored pickles of samplers name this class, its module and its attributes.
class Ranks:
    """The arguments, else PyTorch's process group, else RANK and WORLD_SIZE.

    Lightning makes its process group after the script has made its loaders, so the answer may change once.
    """

    def __init__(self, rank: int | None, world_size: int | None) -> None:
        self._given = optional_count("rank", rank), optional_count("world_size", world_size)
        self._settled: tuple[int, int] | None = None

    def now(self) -> tuple[int, int]:
        rank, world_size = self._given
        may_change = not self._settled and world_size != 1
        if may_change and (group := _process_group()):
            world_size = group.get_world_size() if world_size is None else world_size
            self._settled = _native.ranks(group.get_rank() if rank is None else rank, world_size)
        return self._settled or _native.ranks(rank, world_size)

    def on_this_machine(self) -> int | None:
        """How many ranks share its cores, where a process group knows them and no launcher has said it."""
        if not self._settled or "LOCAL_WORLD_SIZE" in os.environ or not (group := _process_group()):
            return None
        world_size: int = group.get_world_size()
        if os.environ.get("MASTER_ADDR", "localhost") in ("localhost", "127.0.0.1", "::1"):
            return world_size
        # Across machines, it is usual to have a rank for each GPU.
        return min(world_size, sys.modules["torch"].cuda.device_count() or 1)

    def so_far(self) -> tuple[int, int]:
        """As `now`, but a process whose launcher has not told it its rank yet stands alone."""
        is_waiting = self._given == (None, None) and "LOCAL_RANK" in os.environ and "RANK" not in os.environ
        return (0, 1) if is_waiting else self.now()
