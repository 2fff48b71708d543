"""Times contenders in turns, so that a machine's drift touches them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping

# Makes batch number `n`.
Contender = Callable[[int], object]
BATCH = 32


def calls_per_second(
    contenders: Mapping[str, Contender],
    rounds: int = 5,
    seconds: float = 0.2,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """The median over the rounds, after one more to warm up."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    numbers = dict.fromkeys(contenders, 0)
    for _ in range(1 + rounds):
        for name, call in contenders.items():
            first = numbers[name]
            start = clock()
            while (elapsed := clock() - start) < seconds:
                call(numbers[name])
                numbers[name] += 1
            rates[name].append((numbers[name] - first) / elapsed)
    return {name: statistics.median(found[1:]) for name, found in rates.items()}
