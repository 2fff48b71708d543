"""Captions, buckets, groups and mixes: their speed, and what they cost before the first batch.

python benches/batches.py PHOTOS
"""

import argparse
import io
import itertools
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import albumentations as A
import augspec
import cv2
import numpy as np
import torch
import yaml
from inputs import BATCHES, CONFIGS, Array, Inputs, decode
from peers import tensors, write_planes
from PIL import Image
from timing import BATCH, Contender, calls_per_second
from torchvision.transforms import v2

MILLION = 1_000_000
SDXL_BATCH = 4
# Photographs for SDXL are at least as large as its buckets.
SDXL_AREA = 2_000_000
OPENING = """
import augspec, re, sys, time
start = time.perf_counter()
next(iter(augspec.load(sys.argv[1]).loader(sys.argv[2])))
print(time.perf_counter() - start, int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024)
"""


def loading(config: Any, data: Any, batch_size: int, samples: int) -> Contender:
    """Each call takes that many samples."""
    batches = augspec.load(config, threads=1).loader(data, batch_size=batch_size).repeat()
    ahead = 0

    def run(_: int) -> None:
        nonlocal ahead
        while ahead < samples:
            ahead += len(next(batches)["index"])
        ahead -= samples

    return run


def clip(inputs: Inputs) -> dict[str, Contender]:
    shard = inputs.scratch / "clip.tar"
    with tarfile.open(shard, "w") as archive:
        for (key, file), extension in itertools.product(enumerate(inputs.files), ("jpg", "txt")):
            content = file if extension == "jpg" else b"a photograph of something or other"
            about = tarfile.TarInfo(f"{key:04}.{extension}")
            about.size = len(content)
            archive.addfile(about, io.BytesIO(content))
    with tarfile.open(shard) as archive:
        members = [(member.offset_data, member.size) for member in archive]
    keys = yaml.safe_load((CONFIGS / "clip.yaml").read_text())["steps"][-1]["normalize"]
    out = np.empty((BATCH, 3, 224, 224), np.float32)
    crop = A.RandomResizedCrop((224, 224), scale=(0.9, 1), interpolation=cv2.INTER_CUBIC)
    theirs = A.Compose([crop])

    def by_pillow(file: bytes) -> Array:
        image = Image.open(io.BytesIO(file)).convert("RGB")
        box = crop.get_params_dependent_on_data({"shape": image.size[::-1]}, {})["crop_coords"]
        return np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC, box))

    def peer(picture: Callable[[bytes], Array]) -> Contender:
        def run(number: int) -> None:
            with shard.open("rb") as file:
                for place, slot in enumerate(out):
                    first = 2 * (number % BATCHES * BATCH + place)
                    jpeg, caption = ((file.seek(at), file.read(size))[1] for at, size in members[first : first + 2])
                    caption.decode()
                    write_planes(cv2.split(picture(jpeg)), slot, keys["mean"], keys["std"])

        return run

    return {
        "augspec": loading(CONFIGS / "clip.yaml", shard, BATCH, BATCH),
        "Albumentations": peer(lambda file: theirs(image=decode(file))["image"]),
        "Pillow": peer(by_pillow),
    }


def sdxl(inputs: Inputs) -> dict[str, Contender]:
    """The peers are told each file's bucket."""
    folder = inputs.scratch / "sdxl"
    folder.mkdir()
    paths = [folder / f"{number}.jpg" for number in range(BATCH)]
    for path, file in zip(paths, inputs.files, strict=False):
        image = Image.open(io.BytesIO(file))
        gain = (SDXL_AREA / (image.width * image.height)) ** 0.5
        image.resize((round(gain * image.width), round(gain * image.height))).save(path, quality=92)
        path.with_suffix(".txt").write_text("a photograph of something or other")
    pipeline = augspec.load(CONFIGS / "sdxl.yaml")
    outs = [pipeline(image=path, caption="")["pixel_values"].copy() for path in paths]
    shapes = {out.shape[1:] for out in outs}
    lanczos = cv2.INTER_LANCZOS4
    theirs = {size: A.Compose([A.SmallestMaxSize(None, size, lanczos), A.RandomCrop(*size, True)]) for size in shapes}
    rng = np.random.default_rng(0)

    def by_pillow(path: Path, size: tuple[int, ...]) -> Array:
        image = Image.open(path).convert("RGB")
        scale = min(image.height / size[0], image.width / size[1])
        top, left = rng.random(2) * np.maximum([image.height - scale * size[0], image.width - scale * size[1]], 0)
        box = left, top, min(left + scale * size[1], image.width), min(top + scale * size[0], image.height)
        return np.asarray(image.resize((size[1], size[0]), Image.Resampling.LANCZOS, box))

    def by_torchvision(path: Path, size: tuple[int, ...]) -> Array:
        image = tensors(decode(path.read_bytes())[None])
        scale = min(image.shape[2] / size[0], image.shape[3] / size[1])
        crop = v2.RandomCrop([int(scale * side) for side in size])(image)
        return np.asarray(v2.functional.resize(crop, list(size), v2.InterpolationMode.LANCZOS)[0].permute(1, 2, 0))

    def peer(picture: Callable[[Path, tuple[int, ...]], Array]) -> Contender:
        def run(_: int) -> None:
            for path, out in zip(paths, outs, strict=True):
                path.with_suffix(".txt").read_text()
                write_planes(cv2.split(picture(path, out.shape[1:])), out, [0.5] * 3, [0.5] * 3)

        return run

    return {
        "augspec": loading(CONFIGS / "sdxl.yaml", folder, SDXL_BATCH, BATCH),
        "Albumentations": peer(lambda path, size: theirs[size](image=decode(path.read_bytes()))["image"]),
        "torchvision": peer(by_torchvision),
        "Pillow": peer(by_pillow),
    }


def mix(inputs: Inputs) -> dict[str, Contender]:
    """Shards and a folder, in equal shares."""
    recipe = CONFIGS / "imagenet.yaml"
    parts = {"shards": inputs.scratch / "clip.tar", "folder": inputs.dataset() / "images"}
    keys: dict[str, Any] = {"shards": {"source": {"image": "jpg"}}, "folder": {}}
    layers = {name: {"seed": seed, "data": keys[name]} for seed, name in enumerate(parts)}
    alone = [loading([recipe, layers[name]], path, BATCH, BATCH) for name, path in parts.items()]
    return {
        "augspec": loading([recipe, {"data": {"mix": keys}}], parts, BATCH, BATCH),
        "its parts alone": lambda number: alone[number % 2](number),
    }


def opening_costs(inputs: Inputs) -> Iterator[str]:
    """A table of a million rows. Each figure is the least of three new processes."""
    images = inputs.dataset() / "images"
    sizes = [(path.name, *Image.open(path).size) for path in sorted(images.glob("*.jpg"))]
    table = images / "million.csv"
    rows = zip(range(MILLION), itertools.cycle(sizes))
    table.write_text("image,width,height,label\n" + "".join(f"{n},{w},{h},{i // 20}\n" for i, (n, w, h) in rows))

    def cost(size: str, data: str) -> Array:
        inputs = "{image: {kind: image}, label: {kind: label}}"
        config = f"{{inputs: {inputs}, variables: {{size: {size}}}, steps: [resize: {{size: $size}}], data: {data}}}"
        command = [sys.executable, "-W", "ignore", "-c", OPENING, config, str(table)]
        return np.array([subprocess.check_output(command).split() for _ in range(3)], float).min(0)  # type: ignore[no-any-return]

    plain = cost("256", "{shuffle: true}")
    for name, size, data in [
        ("Buckets", "{by aspect: {side: 256, multiple: 16}}", "{shuffle: true}"),
        ("Groups", "256", "{groups: {size: 4}}"),
    ]:
        seconds, memory = cost(size, data) - plain
        yield f"{name} add {seconds:.2f} s and {memory:.0f} MiB to {plain[0]:.2f} s and {plain[1]:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("--turns", type=int, default=5, help="how many each contender takes")
    parser.add_argument("--seconds", type=float, default=1, help="the processor time of a turn, at least")
    arguments = parser.parse_args()
    inputs = Inputs(arguments.photos)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for workload in clip, sdxl, mix:
        rates = calls_per_second(workload(inputs), arguments.turns, arguments.seconds, time.process_time)
        ratio = rates["augspec"] / max(rate for name, rate in rates.items() if name != "augspec")
        each = ", ".join(f"{name} {BATCH * rate:,.1f}" for name, rate in rates.items())
        print(f"{workload.__name__}: {each} a second: {ratio:.2f}×", flush=True)
    print(*opening_costs(inputs), sep="\n")


if __name__ == "__main__":
    main()
