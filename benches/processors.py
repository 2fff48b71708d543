"""Converted Hugging Face processors beside the library's own, from JPEG files, on one thread.

    python benches/processors.py PHOTOS

Each contender reads and decodes every file. The library runs on both of its backends, with the decoder that suits each.
"""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import augspec
import torch
import transformers
from PIL import Image
from timing import Contender, calls_per_second
from torchvision.io import decode_image

BATCH = 8
# Each class, with the keys of a well-known model where those are not its defaults.
PROCESSORS: dict[str, tuple[str, dict[str, Any]]] = {
    "ViT": ("ViT", {}),
    "CLIP": ("CLIP", {}),
    "SigLIP": ("Siglip", {}),
    "NaFlex": ("Siglip2", {}),
    "DINOv2": ("Bit", {"size": {"shortest_edge": 256}}),
    "DINOv3": ("DINOv3ViT", {}),
    "ConvNeXt": ("ConvNext", {"size": {"shortest_edge": 224}}),
    "BEiT": ("Beit", {}),
    "DETR": ("Detr", {}),
    "RT-DETR": ("RTDetr", {}),
    "SegFormer": ("Segformer", {}),
    "SAM": ("Sam", {}),
    "DPT": ("DPT", {}),
    "Qwen2-VL": ("Qwen2VL", {}),
}


def theirs(processor: Any, read: Callable[[Path], Any], files: list[Path]) -> Contender:
    batches = itertools.cycle([files[start : start + BATCH] for start in range(0, len(files), BATCH)])
    return lambda _: processor([read(file) for file in next(batches)], return_tensors="pt")


def contenders(name: str, keys: dict[str, Any], files: list[Path]) -> dict[str, Contender]:
    fast = getattr(transformers, f"{name}ImageProcessor")(**keys)
    batches = augspec.convert(fast, threads=1).loader({"image": files}, batch_size=BATCH).repeat()
    found: dict[str, Contender] = {
        "augspec": lambda _: next(batches),
        "torchvision": theirs(fast, lambda file: decode_image(str(file), "RGB"), files),
    }
    if slow := getattr(transformers, f"{name}ImageProcessorPil", None):
        found["Pillow"] = theirs(slow(**keys), lambda file: Image.open(file).convert("RGB"), files)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder that like_imagenet.py has made")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each contender in each of five rounds")
    parser.add_argument("--only", nargs="+", choices=PROCESSORS, default=PROCESSORS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    files = sorted(arguments.photos.rglob("*.jpg"))
    files = files[: len(files) // BATCH * BATCH]
    print("| Processor | augspec, images/s | torchvision backend | Pillow backend | Lead |\n|---|---|---|---|---|")
    for title in arguments.only:
        calls = calls_per_second(contenders(*PROCESSORS[title], files), seconds=arguments.seconds)
        rates = [
            f"{calls[name] * BATCH:,.0f}" if name in calls else "" for name in ("augspec", "torchvision", "Pillow")
        ]
        lead = calls.pop("augspec") / max(calls.values())
        print(f"| {title} | {' | '.join(rates)} | {lead:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
