"""Threads, the loader, the cost of a call, and growth with the work."""

import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import albumentations as A
import augspec
import cv2
import many_shards
import numpy as np
import torch.utils.data
import waiting_calls
import yaml
from by_hand import maybe_flipped, random_box
from crop_decoders import decode_crop, read_header
from inputs import CONFIGS, Array, Inputs, decode, pick
from peers import MEAN, STD, ours, write_planes
from timing import BATCH, Contender, calls_per_second
from workloads import CROPS

CONFIG = CONFIGS / "imagenet.yaml"
Line = tuple[str, str]


class Photos(torch.utils.data.Dataset[Any]):
    def __init__(self, paths: list[Path]) -> None:
        self.headers = [read_header(path) for path in paths]

    def __len__(self) -> int:
        return 16 * BATCH

    def __getitem__(self, index: int) -> Any:
        header = self.headers[index % len(self.headers)]
        crop = maybe_flipped(decode_crop(header, random_box(header.width, header.height), keep_grey=False))
        out = np.empty((3, *crop.shape[:2]), np.float32)
        write_planes(cv2.split(crop)[::-1], out, MEAN, STD)
        return torch.from_numpy(out)


def _compare(label: str, first: Contender, second: Contender, scale: float = BATCH, seconds: float = 0.5) -> Line:
    rates = [rate * scale for rate in calls_per_second({"a": first, "b": second}, seconds=seconds).values()]
    return label, f"{rates[0]:,.0f} against {rates[1]:,.0f} a second: {rates[0] / rates[1]:.2f}×"


def _loading(inputs: Inputs, batches: int, threads: int, **data: Any) -> Contender:
    """It goes back to an epoch's start, so that it gains nothing by prefetching in another's turn."""
    overrides = {f"data.{key}": value for key, value in (data | {"drop last": True}).items()}
    loader = augspec.load(CONFIG, overrides, threads).loader(inputs.folder, batch_size=BATCH)

    def run(number: int) -> None:
        loader.set_epoch(number * 1000)
        for _ in zip(range(batches), loader.repeat(), strict=False):
            pass
        loader.set_epoch(0)

    return run


def _busy_cores(inputs: Inputs) -> Line:
    batches = augspec.load(CONFIG, threads=2).loader(inputs.folder, batch_size=1).repeat()
    next(batches)
    start = time.perf_counter()
    spent = time.process_time()
    for _ in zip(range(4000), batches, strict=False):
        pass
    cores = (time.process_time() - spent) / (time.perf_counter() - start)
    return "Cores that two threads keep busy at batch size 1, from JPEG", f"{cores:.2f}×"


def _waiting_step() -> Line:
    command = ["cargo", "bench", "--locked", "--quiet", "--bench", "waiting_step"]
    printed = subprocess.run(command, cwd=CONFIGS.parent, check=True, stdout=subprocess.PIPE, text=True).stdout
    return "64 threads against one at batch size 2, with a Rust step that sleeps for 20 ms", printed.strip()


def on_two_cores(inputs: Inputs) -> Iterator[Line]:
    two, one = (ours(CONFIG, threads=threads, image=inputs.files) for threads in (2, 1))
    yield _compare("Two threads against one, from JPEG", two, one)
    # Two virtual cores may share one real core, so this is the most that two threads can give.
    with ThreadPoolExecutor(2) as pool:
        label = "The limit for that: two separate one-thread pipelines against one"
        other = ours(CONFIG, image=inputs.files)
        yield _compare(
            label, lambda n: list(pool.map(lambda run: run(n), (one, other))), lambda n: (one(n), other(n)), 2 * BATCH
        )
    theirs = torch.utils.data.DataLoader(Photos(inputs.paths), BATCH, True, num_workers=2, persistent_workers=True)
    label = "The loader against a DataLoader with two OpenCV workers"
    yield _compare(label, _loading(inputs, 16, 2), lambda _: [len(batch) for batch in theirs], 16 * BATCH)
    yield _busy_cores(inputs)
    yield _waiting_step()
    yield from waiting_calls.lines()
    yield from many_shards.lines(inputs.scratch)


def _resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _growth(label: str, make: Any) -> Line:
    """`make(factor)` gives a pipeline and its images."""
    calls, sizes = {}, []
    for factor in (1, 10):
        pipeline, images = make(factor)
        calls[str(factor)] = lambda n, run=pipeline.batch, x=images: run(image=x, epoch=n, index=range(len(x)))
        before = _resident_mib()
        kept = calls[str(factor)](0)
        sizes.append(
            f"{max(_resident_mib() - before, 0):.0f} MiB for {sum(a.nbytes for a in kept.values()) / 2**20:.0f}"
        )
    small, large = calls_per_second(calls).values()
    return f"Ten times the {label}", f"{small / large:.1f}× the time; memory grows by {sizes[1]} MiB of outputs"


@augspec.step
def unchanged(image: Array) -> Array:
    return image


def _openness(inputs: Inputs) -> Iterator[Line]:
    recipe = yaml.safe_load(CONFIG.read_text())
    crop, *rest = recipe["steps"]
    schedule = {"size": {"by epoch": {0: 224, 10**6: 256}}}
    configs = {
        "plain": recipe,
        "own": recipe | {"steps": [crop, "unchanged", *rest]},
        "scheduled": recipe
        | {"variables": schedule, "steps": [{"random resized crop": {"size": "$size", "id": "crop"}}, *rest]},
    }

    def running(config: Any) -> Contender:
        pipeline = augspec.load(config, threads=1, steps=[unchanged])
        return lambda n: pipeline.batch(image=pick(inputs.photos, n), epoch=n, index=range(BATCH))

    written, read = np.ones((2, BATCH, 224, 224, 3), np.float32)
    contenders = {name: running(config) for name, config in configs.items()}
    rates = calls_per_second(contenders | {"copy": lambda _: np.copyto(written, read)}, seconds=0.5)
    plain, own, scheduled, copy = (1e6 / BATCH / rate for rate in rates.values())
    label = "What an own step that returns its input adds to ImageNet, against one copy of that image"
    yield label, f"{own - plain:.0f} against {copy:.0f} µs a sample: {(own - plain) / copy:.2f}×"
    yield (
        "ImageNet with a schedule, against without",
        f"{scheduled:.0f} against {plain:.0f} µs: {scheduled / plain:.2f}×",
    )


def on_one_core(inputs: Inputs) -> Iterator[Line]:
    yield from _openness(inputs)
    decoded = ours(CONFIG, image=[decode(file) for file in inputs.files])
    yield _compare("A cached epoch against decoded arrays", _loading(inputs, 1, 1, cache="1 GiB"), decoded)

    tiny, theirs = inputs.sized(64, 64)[0], A.Compose([A.HorizontalFlip()])
    flip = augspec.load({"steps": ["horizontal flip"]})
    label = "One 64×64 sample through a flip, against Albumentations"
    yield _compare(label, lambda n: flip(image=tiny, epoch=0, index=n), lambda _: theirs(image=tiny), 1, 0.2)

    sizes = []
    for number in range(100_000 // BATCH):
        decoded(number)
        sizes.append(_resident_mib())
    yield "Memory from sample 1,000 to sample 100,000", f"{sizes[-1] - sizes[1000 // BATCH]:+.1f} MiB"

    def load(config: Any) -> augspec.Pipeline:
        return augspec.load(config, threads=1)

    faces, photos = inputs.sized(218, 178)[:BATCH], inputs.photos[:BATCH]
    grid = CROPS | {"ultra grid": True, "extras": ["sobel"]}
    yield _growth("batch", lambda k: (load(CONFIG), np.concatenate([photos] * k)))
    yield _growth("points", lambda k: (load(grid | {"subsample": {"N": 1024 * k}}), faces))
    yield _growth("source pixels", lambda k: (load(CONFIG), inputs.sized(int(375 * k**0.5), int(500 * k**0.5))[:BATCH]))
