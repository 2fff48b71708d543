"""Kinetics clips from .mp4 files, beside a PyAV dataset that seeks, with torchvision's transforms, on one core.

    python benches/video.py PHOTOS

It makes the videos from the photographs, with x264's defaults. Each contender opens a file, draws a start, takes 8
frames 8 apart, and does the recipe's steps. Then it shows the memory that clips take from ever longer videos.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import augspec
import av
import numpy as np
from PIL import Image
from timing import Contender, calls_per_second

RECIPE = Path(__file__).parents[1] / "configs/kinetics-video.yaml"
BATCH = 4
FRAMES = 8
STRIDE = 8
RATE = 30
# Kinetics as it is usually stored, and as it is downloaded.
SIZES = [(256, 340), (720, 1280)]
SECONDS = 10
MINUTES = [1 / 6, 5, 30]

PEAK_MEMORY = """
import augspec, itertools, re, sys
loader = augspec.load(sys.argv[1], threads=1).loader(sys.argv[2], batch_size=1)
for _ in itertools.islice(loader.repeat(), 20): pass
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write_video(path: Path, photo: Path, size: tuple[int, int]) -> None:
    """A camera that pans and zooms over a photograph, with a sensor's noise."""
    height, width = size
    scene = Image.open(photo).convert("RGB").resize((2 * width, 2 * height))
    grain = np.random.default_rng(0).normal(0, 2, (2 * height, width, 3)).astype(np.int16)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream("libx264", rate=RATE, width=width, height=height)
        for number in range(SECONDS * RATE):
            left = width * (0.25 + 0.25 * np.sin(number / 40))
            top = height * (0.25 + 0.25 * np.cos(number / 55))
            zoom = 1.25 + 0.2 * np.sin(number / 70)
            box = left, top, left + zoom * width, top + zoom * height
            pixels = np.asarray(scene.resize((width, height), Image.Resampling.BILINEAR, box))
            pixels = (pixels + grain[number * 37 % height :][:height]).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())


def repeat_video(short: Path, path: Path, times: int) -> None:
    path.parent.mkdir(parents=True)
    with av.open(str(path), "w") as container:
        stream = None
        for turn in range(times):
            with av.open(str(short)) as source:
                video: Any = source.streams.video[0]
                stream = stream or container.add_stream_from_template(video)
                packets: Any = source.demux(video)
                for packet in (packet for packet in packets if packet.size):
                    packet.pts += turn * video.duration
                    packet.dts += turn * video.duration
                    packet.stream = stream
                    container.mux(packet)


def seek_and_decode(path: Path) -> list[Any]:
    """It trusts the header's count and rate, and converts only the frames that it keeps."""
    with av.open(str(path)) as container:
        stream: Any = container.streams.video[0]
        stream.thread_count = 1
        ticks = 1 / (stream.average_rate * stream.time_base)
        start = random.randrange(stream.frames - (FRAMES - 1) * STRIDE)
        wanted = {round((start + i * STRIDE) * ticks) + stream.start_time for i in range(FRAMES)}
        container.seek(min(wanted), stream=stream)
        reformatter = av.video.reformatter.VideoReformatter()
        frames = []
        decoded: Any = container.decode(stream)
        for frame in decoded:
            if frame.pts in wanted:
                frames.append(reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray())
            if len(frames) == FRAMES:
                break
    assert len(frames) == FRAMES
    return frames


def theirs(files: list[Path]) -> Contender:
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    geometry = [v2.RandomResize(256, 321, antialias=False), v2.RandomCrop(224), v2.RandomHorizontalFlip()]
    values = [v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.45] * 3, [0.225] * 3, inplace=True)]
    transform = v2.Compose([*geometry, *values])

    def clip(path: Path) -> Any:
        # Bytes with the channels last in memory are what torch resizes fastest.
        return transform(tv_tensors.Video(torch.from_numpy(np.stack(seek_and_decode(path))).permute(0, 3, 1, 2)))

    return lambda _: torch.stack([clip(path) for path in files])


def ours(folder: Path) -> Contender:
    batches = augspec.load(RECIPE, {"data.on error": "fail"}, threads=1).loader(folder, batch_size=BATCH).repeat()
    return lambda _: next(batches)


def compare_speed(photos: list[Path], root: Path, sizes: list[tuple[int, int]], seconds: float) -> None:
    print("| Clips/s | augspec | PyAV and torchvision | Ratio |\n|---|--:|--:|--:|")
    for size in sizes:
        folder = root / str(size[0])
        files = [folder / f"class/{number}.mp4" for number in range(BATCH)]
        for file, photo in zip(files, photos, strict=False):
            if not file.exists():
                write_video(file, photo, size)
        calls = calls_per_second({"augspec": ours(folder), "peer": theirs(files)}, seconds=seconds)
        own, peer = (calls[name] * BATCH for name in ("augspec", "peer"))
        print(f"| {size[1]}×{size[0]} | {own:.1f} | {peer:.1f} | {own / peer:.2f}× |", flush=True)


def compare_memory(short: Path) -> None:
    print("\n| Frames | File, MiB | Peak memory, MiB |\n|--:|--:|--:|")
    for minutes in MINUTES:
        times = round(minutes * 60 / SECONDS)
        with tempfile.TemporaryDirectory() as folder:
            repeat_video(short, path := Path(folder, "class/long.mp4"), times)
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, RECIPE, folder])) / 1024
            print(f"| {times * SECONDS * RATE:,} | {path.stat().st_size / 2**20:.1f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help=f"a folder of at least {BATCH} JPEG files")
    parser.add_argument("--seconds", type=float, default=2, help="for each contender in each of five rounds")
    parser.add_argument("--videos", type=Path, help="a folder in which the videos are kept for the next run")
    parser.add_argument("--small", action="store_true", help="leave out 1280×720, which takes minutes to encode")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-1:])
    with tempfile.TemporaryDirectory() as temporary:
        root = arguments.videos or Path(temporary)
        sizes = SIZES[:1] if arguments.small else SIZES
        compare_speed(sorted(arguments.photos.rglob("*.jpg")), root, sizes, arguments.seconds)
        compare_memory(root / f"{SIZES[0][0]}/class/0.mp4")


if __name__ == "__main__":
    main()
