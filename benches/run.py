"""Measures augspec beside its peers, on a folder of JPEG photographs, and prints Markdown tables."""

import argparse
import os
import re
import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from timing import BATCH, calls_per_second

Rates = dict[str, float]


def compare(
    table: Mapping[str, Callable[[Any], Any]], inputs: Any, runs: int, rounds: int, seconds: float
) -> dict[str, Rates]:
    """Prints a row for each entry: the run whose ratio is the median."""
    from peers import only_writing

    def best_peer(rates: Rates) -> str:
        return max((name for name in rates if name not in ("augspec", "limit")), key=rates.__getitem__)

    def ratio(rates: Rates) -> float:
        return rates["augspec"] / rates[best_peer(rates)]

    print("| Images/s | augspec | Peers, fastest first | Limit | Ratio |\n|---|--:|---|--:|--:|")
    results = {}
    for name, make in table.items():
        field = make(inputs)
        field.setdefault("limit", only_writing(field["augspec"]))
        found = sorted((calls_per_second(field, rounds, seconds, time.process_time) for _ in range(runs)), key=ratio)[
            (runs - 1) // 2
        ]
        rates = results[name] = {contender: rate * BATCH for contender, rate in found.items()}
        ranked = sorted(set(rates) - {"augspec", "limit"}, key=rates.__getitem__, reverse=True)
        peers = ", ".join(f"{peer} {rates[peer]:,.0f}" for peer in ranked)
        print(
            f"| {name} | {rates['augspec']:,.0f} | {peers} | {rates['limit']:,.0f} | {ratio(rates):.2f}× |", flush=True
        )
    print(f"\nGeometric mean: {statistics.geometric_mean(map(ratio, results.values())):.2f}×\n")
    return results


def compare_scaling(inputs: Any, cores: list[int], runs: int) -> None:
    """Prints a row for each measure: the run whose ratio, or whose only number, is the median."""
    import scaling

    def figure(line: tuple[str, str]) -> float:
        return float(re.findall(r"([\d.]+)(?:×| MiB$)", line[1])[0])

    print("| Measure | Result |\n|---|---|")
    for measure, allowed in ((scaling.on_one_core, cores[-1:]), (scaling.on_two_cores, cores[-2:])):
        os.sched_setaffinity(0, allowed)
        for lines in zip(*(list(measure(inputs)) for _ in range(runs)), strict=True):
            print("| {} | {} |".format(*sorted(lines, key=figure)[(runs - 1) // 2]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of at least 32 JPEG files")
    parser.add_argument(
        "--part",
        choices=["from_files", "file_kinds", "in_memory", "sources", "workloads", "scaling", "operators", "recipes"],
        default="from_files",
    )
    parser.add_argument("--only", nargs="+", metavar="ROW", help="the rows to measure")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--turns", type=int, default=5, help="how many each contender takes in a run")
    parser.add_argument("--seconds", type=float, default=0.2, help="the processor time of a turn, at least")
    parser.add_argument("--chart", type=Path, help="an .svg or .png to draw")
    arguments = parser.parse_args()

    # Libraries size their thread pools as they load, so this comes before they are imported.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", OMP_NUM_THREADS="1", TF_CPP_MIN_LOG_LEVEL="3", JAX_PLATFORMS="cpu")
    warnings.simplefilter("ignore")
    import cv2
    import inputs

    cv2.setNumThreads(0)
    photos = inputs.Inputs(arguments.photos)
    if arguments.part == "scaling":
        compare_scaling(photos, cores, arguments.runs)
        return
    table = getattr(__import__(arguments.part), arguments.part.upper())
    if unknown := set(arguments.only or ()) - set(table):
        parser.error(f"there is no row {sorted(unknown)}; choose from {list(table)}")
    rows = {name: table[name] for name in arguments.only or table}
    results = compare(rows, photos, arguments.runs, arguments.turns, arguments.seconds)
    if arguments.chart:
        import chart

        chart.draw(results, arguments.chart)


if __name__ == "__main__":
    main()
