"""The detection recipes from files, by Albumentations, with OpenCV for what it lacks."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import albumentations as A
import cv2
import numpy as np
from inputs import Array, pick, read
from peers import MEAN, STD, write_planes
from timing import BATCH, Contender

DETR_BATCH, DETR_LONGEST = 2, 1333
PASTE_BATCH, PASTE_SIDE = 8, 1024


class Example(NamedTuple):
    path: Path
    boxes: Array
    outlines: list[Array]


def examples(root: Path) -> list[Example]:
    contents = json.loads((root / "annotations.json").read_text())
    found = []
    for image in contents["images"]:
        objects = [one for one in contents["annotations"] if one["image_id"] == image["id"]]
        boxes = np.array([[*one["bbox"], one["category_id"]] for one in objects], np.float32)
        outlines = [np.reshape(one["segmentation"], (-1, 2)).round().astype(np.int32) for one in objects]
        found.append(Example(root / "images" / image["file_name"], boxes, outlines))
    return found


def in_batches(dataset: list[Example], number: int, size: int) -> Iterator[list[Example]]:
    chosen = pick(dataset, number)
    return (chosen[start : start + size] for start in range(0, BATCH, size))


class CropOfDrawnSize(A.RandomCrop):  # type: ignore[misc]
    def get_params_dependent_on_data(self, params: Any, data: Any) -> Any:
        self.height, self.width = (random.randint(min(384, side), min(600, side)) for side in params["shape"][:2])
        return super().get_params_dependent_on_data(params, data)


class ShorterSideWithCap(A.SmallestMaxSize):  # type: ignore[misc]
    def get_params_dependent_on_data(self, params: Any, data: Any) -> Any:
        scale = super().get_params_dependent_on_data(params, data)["scale"]
        return {"scale": min(scale, DETR_LONGEST / max(params["shape"][:2]))}


def detr(root: Path) -> Contender:
    crop = A.Sequential([A.SmallestMaxSize([400, 500, 600]), CropOfDrawnSize(384, 384)], p=0.5)
    steps = [A.HorizontalFlip(), crop, ShorterSideWithCap(list(range(480, 801, 32)))]
    transform = A.Compose(steps, A.BboxParams("coco", clip=True))
    dataset = examples(root)
    memory = np.empty(DETR_BATCH * 3 * DETR_LONGEST**2, np.float32)

    def run(number: int) -> None:
        for batch in in_batches(dataset, number, DETR_BATCH):
            images = [transform(image=read(one.path), bboxes=one.boxes)["image"] for one in batch]
            shape = (DETR_BATCH, 3, *np.max([image.shape[:2] for image in images], axis=0))
            for image, slot in zip(images, memory[: np.prod(shape)].reshape(shape), strict=True):
                height, width = image.shape[:2]
                write_planes(cv2.split(image), slot[:, :height, :width], MEAN, STD)
                slot[:, height:] = 0
                slot[:, :height, width:] = 0

    return run


def copy_paste(root: Path) -> Contender:
    """A picture's masks travel as the bits of one, which is far cheaper than a plane for each."""
    resize = A.LongestMaxSize(list(range(102, 2049)))
    pad = A.PadIfNeeded(PASTE_SIDE, PASTE_SIDE, position="top_left")
    transform = A.Compose([resize, pad, A.RandomCrop(PASTE_SIDE, PASTE_SIDE), A.HorizontalFlip()])
    dataset = examples(root)
    out = np.empty((PASTE_BATCH, 3, PASTE_SIDE, PASTE_SIDE), np.float32)
    masks = np.empty((PASTE_BATCH, 16, PASTE_SIDE, PASTE_SIDE), np.uint8)

    def jittered(example: Example) -> tuple[Array, Array]:
        image = read(example.path)
        bits = np.zeros(image.shape[:2], np.uint8)
        for place, outline in enumerate(example.outlines):
            bits |= cv2.fillPoly(np.zeros_like(bits), [outline], [1 << place])
        done = transform(image=image, mask=bits)
        return done["image"], np.ascontiguousarray(done["mask"])

    def write_masks(bits: Array, planes: Iterator[Array]) -> list[Any]:
        """Gives the boxes of those that still show."""
        showing = np.bitwise_or.reduce(bits, axis=None)
        flags = [1 << place for place in range(8) if showing >> place & 1]
        return [cv2.boundingRect(np.bitwise_and(bits, flag, out=next(planes))) for flag in flags]

    def run(number: int) -> None:
        for batch in in_batches(dataset, number, PASTE_BATCH):
            samples = [jittered(one) for one in batch]
            for i, (image, bits) in enumerate(samples):
                other_image, other_bits = samples[i - 1]
                share = random.random()
                added = other_bits & sum(1 << place for place in range(8) if random.random() < share)
                write_planes(cv2.split(cv2.copyTo(other_image, added, image.copy())), out[i])
                planes = iter(masks[i])
                write_masks(bits * (added == 0), planes)
                write_masks(added, planes)

    return run
