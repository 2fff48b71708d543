"""Compares the sum of a profile's parts with the processor time that the run took. Run it on an idle machine.

The parts go by the clock, so the time in which a thread had no core is in them, and not in the processor time.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import augspec

CONFIGS = Path(__file__).parents[1] / "configs"
RECIPES = ["planted", "imagenet", "progressive", "dino"]
PLANTED = "steps: [{random resized crop: {size: 224}}, planted, horizontal flip]\ndata: {batch size: 8}\n"
TOLERANCE = 0.1


@augspec.step
def planted(image: Any) -> Any:
    """Keeps the processor busy for 20 ms."""
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        pass
    return image


def total(timings: dict[str, Any]) -> float:
    passes = sum(one["seconds"] for one in timings["passes"])
    return float(passes + sum(timings[part] for part in ("fetch", "decode", "plan", "collate")))


def command(*arguments: object) -> tuple[str, float]:
    """What it printed, and its processor time."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    printed = subprocess.check_output(
        [sys.executable, "-m", "augspec", *map(str, arguments), "--steps", __file__], text=True
    )
    return printed, used() - before


def of_command(config: Path, photos: Path, threads: int, seconds: float) -> float:
    _, starting = command("check", config)
    printed, used = command("profile", config, photos, "--threads", threads, "--seconds", seconds, "--format", "json")
    return total(json.loads(printed)) / (used - starting)


def of_loader(config: Path, photos: Path, threads: int, seconds: float) -> float:
    loader = augspec.load(config, threads=threads, steps=[planted]).loader(photos)
    start = time.process_time()
    end = time.perf_counter() + seconds
    for _ in loader.repeat():
        if time.perf_counter() > end:
            break
    return total(loader.timings()) / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("--recipes", nargs="+", default=RECIPES)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=5)
    arguments = parser.parse_args()

    print("| Parts / processor time | Threads | `augspec profile` | `loader.timings()` |\n|---|--:|--:|--:|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "planted.yaml").write_text(PLANTED)
        for recipe, threads in itertools.product(arguments.recipes, arguments.threads):
            config = Path(folder if recipe == "planted" else CONFIGS, f"{recipe}.yaml")
            run = config, arguments.photos, threads, arguments.seconds
            ratios += [of_command(*run), of_loader(*run)]
            print(f"| {recipe} | {threads} | {ratios[-2]:.2f} | {ratios[-1]:.2f} |", flush=True)
    if any(abs(ratio - 1) > TOLERANCE for ratio in ratios):
        sys.exit(f"the parts are not all within {TOLERANCE:.0%} of the processor time")


if __name__ == "__main__":
    main()
