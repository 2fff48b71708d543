"""The first batch from one million and from ten million samples in indexed shards, under `shuffle buffer`.

Each run is a process of its own. Beyond the first ten, the shards are hard links, which spares 20 GB of disk.
"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import augspec

EACH = 10_000
DISTINCT = 10
CONFIG = {
    "inputs": {"image": {"kind": "image"}, "label": {"kind": "label"}},
    "steps": ["horizontal flip"],
    "data": {"source": {"image": "png", "label": "cls"}, "shuffle buffer": 10_000, "batch size": 256},
}
CASES = {
    "at the start": (1, False),
    "resumed in mid-epoch": (1, True),
    "resumed in mid-epoch, on one of 8 ranks": (8, True),
}


def write_shard(path: Path, first: int) -> None:
    from PIL import Image

    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for number in range(first, first + EACH):
            for extension, content in (("png", picture.getvalue()), ("cls", b"%d" % (number % 1000))):
                about = tarfile.TarInfo(f"{number:09}.{extension}")
                about.size = len(content)
                archive.addfile(about, io.BytesIO(content))


def write_dataset(folder: Path, samples: int) -> Path:
    if not (folder / ".augspec-index").exists():
        folder.mkdir()
        for shard in range(samples // EACH):
            original = folder.parent / f"{shard % DISTINCT}.original"
            if not original.exists():
                write_shard(original, shard * EACH)
            (folder / f"{shard:05}.tar").hardlink_to(original)
        subprocess.run([sys.executable, "-m", "augspec", "index", folder], check=True, stdout=subprocess.DEVNULL)
    return folder


def first_batch(folder: str, world_size: int, state: str) -> None:
    """Prints the seconds until a batch and a state are there, the process's peak memory, and a state for mid-epoch."""
    start = time.perf_counter()
    loader = augspec.load(CONFIG).loader(folder, rank=world_size - 1, world_size=world_size)
    if state:
        loader.load_state_dict(json.loads(state))
    next(iter(loader))
    middle = loader.state_dict() | {"batch": len(loader) // 2}
    seconds = time.perf_counter() - start
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(json.dumps([seconds, int(peak.split()[1]) / 1024, middle]))


def measure(folder: Path, world_size: int, resumes: bool) -> tuple[float, float]:
    state = ""
    for _ in range(1 + resumes):
        command = [sys.executable, __file__, str(folder), str(world_size), state]
        seconds, mib, middle = json.loads(subprocess.check_output(command))
        state = json.dumps(middle)
    return seconds, mib


def lines(scratch: Path) -> Iterator[tuple[str, str]]:
    folders = [write_dataset(scratch / f"{millions}-million", millions * 10**6) for millions in (1, 10)]
    for case, (world_size, resumes) in CASES.items():
        (_, small), (seconds, large) = (measure(folder, world_size, resumes) for folder in folders)
        yield (
            f"A batch and a state from ten million samples in shards, {case}",
            f"{seconds:.2f} s, in {large:.0f} MiB against {small:.0f} for one million: {large / small:.2f}×",
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        first_batch(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for line in lines(Path(scratch)):
                print("| {} | {} |".format(*line), flush=True)
