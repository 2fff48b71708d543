"""ImageNet's recipe from a server with latency, beside the same files on a disk, and beside webdataset.

The server gets the last core to itself, so that its time is left out. Each contender has all the others, for its
requests too. It needs Linux and two cores.
"""

import argparse
import functools
import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", OMP_NUM_THREADS="1")

import augspec
import cv2
import torch
import webdataset
from inputs import CONFIGS, decode
from object_server import environment
from workloads import IMAGENET, channels_first

BATCH = 64
SHARD = 1024
BUFFER = 1000
CLASSES = 8
SHARDS = {"source": {"image": "jpg", "label": "cls"}, "shuffle buffer": BUFFER}
FOLDERS = {"labels": "folders"}


def write(photos: Path, root: Path, samples: int) -> None:
    files = [path.read_bytes() for path in sorted(photos.glob("*.jpg"))]
    if not files:
        raise SystemExit(f"{photos} has no JPEG files; name a folder of photographs")
    for folder in ["shards", *(f"photos/{label}" for label in range(CLASSES))]:
        (root / folder).mkdir(parents=True)
    with webdataset.ShardWriter(str(root / "shards/%03d.tar"), maxcount=SHARD, verbose=0) as shards:
        for number, file in zip(range(samples), itertools.cycle(files)):
            (root / f"photos/{number % CLASSES}/{number}.jpg").write_bytes(file)
            shards.write({"__key__": str(number), "jpg": file, "cls": number % CLASSES})
    print(f"{samples} samples of {statistics.mean(map(len, files)) / 1000:.0f} KB, in shards of {SHARD}")


def augmented(sample: tuple[bytes, bytes]) -> tuple[Any, int]:
    return channels_first(IMAGENET, decode(sample[0]))[0], int(sample[1])


def theirs(urls: list[str], workers: int) -> Iterable[Any]:
    samples = webdataset.WebDataset(urls, shardshuffle=len(urls)).shuffle(BUFFER).to_tuple("jpg", "cls").map(augmented)
    context = multiprocessing.get_context("fork") if workers else None
    return torch.utils.data.DataLoader(
        samples.batched(BATCH), None, num_workers=workers, multiprocessing_context=context
    )


def ours(input: str | Path, data: dict[str, Any], threads: int) -> Iterable[Any]:
    pipeline = augspec.load([CONFIGS / "imagenet.yaml", {"data": data}], threads=threads)
    return pipeline.loader(input, batch_size=BATCH)


def epoch_seconds(make: Callable[[], Iterable[Any]]) -> tuple[float, float, float]:
    """To open the dataset, for an epoch from its very start, and of the processor in that epoch."""
    start = time.perf_counter()
    batches = make()
    opened = time.perf_counter()
    used = sum(os.times()[:4])
    for _ in batches:
        pass
    return opened - start, time.perf_counter() - opened, sum(os.times()[:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEG files, as like_imagenet.py writes them")
    parser.add_argument("--latency", type=float, default=0.05, help="in seconds")
    parser.add_argument("--samples", type=int, default=8192)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without-peer", action="store_true")
    arguments = parser.parse_args()
    *cores, last_core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores)
    cv2.setNumThreads(0)
    torch.set_num_threads(1)

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "bucket")
        write(arguments.photos, root, arguments.samples)
        serve = [sys.executable, str(Path(__file__).with_name("object_server.py")), scratch]
        with subprocess.Popen([*serve, f"--latency={arguments.latency}"], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                os.sched_setaffinity(server.pid, [last_core])
                url = server.stdout.readline().strip()
                os.environ.pop("AWS_SESSION_TOKEN", None)
                os.environ.update(environment(url), AUGSPEC_CACHE=f"{scratch}/cache")
                compare(root, url, len(cores), arguments)
            finally:
                server.kill()


def compare(root: Path, url: str, cores: int, arguments: argparse.Namespace) -> None:
    urls = [f"{url}/bucket/shards/{path.name}" for path in sorted(root.glob("shards/*.tar"))]
    contenders: dict[str, Callable[[], Iterable[Any]]] = {
        "shards, disk": lambda: ours(root / "shards", SHARDS, cores),
        "shards, S3": lambda: ours("s3://bucket/shards", SHARDS, cores),
        "files, disk": lambda: ours(root / "photos", FOLDERS, cores),
        "files, S3": lambda: ours("s3://bucket/photos", FOLDERS, cores),
    }
    # The peer counts with whichever number of workers suits it best.
    for workers in [] if arguments.without_peer else [0 if cores == 1 else cores, min(2 * cores, len(urls))]:
        contenders[f"webdataset, {workers} workers"] = functools.partial(theirs, urls, workers)
    rounds = [{name: epoch_seconds(make) for name, make in contenders.items()} for _ in range(arguments.rounds)]

    print(f"{cores} cores, {arguments.latency * 1000:.0f} ms of latency, the median of {arguments.rounds} epochs")
    rates = {}
    for name in contenders:
        each = [arguments.samples / one[name][1] for one in rounds]
        rates[name] = statistics.median(each)
        spread = f"{min(each):.0f} to {max(each):.0f}"
        each_takes = statistics.median(one[name][2] for one in rounds) / arguments.samples * 1e6
        spread += f", {each_takes:.0f} µs of processor each"
        print(f"{name:24} {rates[name]:6.0f} samples/s ({spread}), first opened in {rounds[0][name][0]:.2f} s")
    peer = max((rate for name, rate in rates.items() if name.startswith("webdataset")), default=None)
    for kind in ("shards", "files"):
        beside = f", {rates[f'{kind}, S3'] / peer:.2f} times webdataset" if peer else ""
        print(f"{kind}: {rates[f'{kind}, S3'] / rates[f'{kind}, disk']:.2f} of the rate from disk{beside}")


if __name__ == "__main__":
    main()
