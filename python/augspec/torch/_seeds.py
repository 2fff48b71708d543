"""Seeds that follow torch's generator, and never move it."""

import functools
import hashlib
import threading
from typing import Any

import torch


class _Seen(threading.local):
    state = b""
    seedings = 0
    digest = b""
    calls = 0


_seen = _Seen()
_seedings = 0


def next_seed() -> int:
    """A hash of the generator's state, and of how many seeds were taken since it was seeded or last moved."""
    state = torch.get_rng_state().numpy().tobytes()
    if state != _seen.state or _seedings != _seen.seedings:
        _seen.state = state
        _seen.seedings = _seedings
        _seen.calls = 0
        # Threads share the generator, and must not repeat each other's draws.
        is_main = threading.current_thread() is threading.main_thread()
        _seen.digest = hashlib.sha256(state + (b"" if is_main else threading.current_thread().name.encode())).digest()
    _seen.calls += 1
    return int.from_bytes(hashlib.sha256(_seen.digest + b"%d" % _seen.calls).digest()[:8], "little")


def _count_seedings() -> None:
    """Seeding again with the same number leaves no trace in an unmoved generator, and torch has no hook for it.

    But `torch.manual_seed`, under whatever name it was imported, calls this function, even without CUDA.
    """
    original = torch.cuda.manual_seed_all

    @functools.wraps(original)
    def manual_seed_all(*arguments: Any, **keys: Any) -> None:
        global _seedings
        _seedings += 1
        original(*arguments, **keys)

    torch.cuda.manual_seed_all = manual_seed_all


_count_seedings()
