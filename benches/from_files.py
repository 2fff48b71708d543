"""Whole pipelines from files on disk, with no cache. Each contender reads every file that it uses."""

import collections
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import albumentations as A
import augspec
import cv2
import detection
import numpy as np
import tifffile
from crop_decoders import crop_decoders
from inputs import BATCHES, CONFIGS, Array, Inputs, pick, read
from peers import MEAN, STD, Field, collated, in_planes, write_planes
from timing import BATCH, Contender
from workloads import IMAGENET, channels_first

SEGMENTATION = f"""
inputs: {{image: {{kind: image}}, mask: {{kind: mask, fill: 255}}}}
steps:
  - resize: {{shorter side: 512}}
  - resize: {{scale: [0.5, 2]}}
  - rotate: {{angle: [-30, 30]}}
  - random crop: {{size: 512, if smaller: pad}}
  - horizontal flip
  - color jitter: {{brightness: 0.2, contrast: 0.2, saturation: 0.2, hue: 0.1, p: 0.5}}
  - rescale: {{to: [0, 1]}}
  - normalize: {{mean: {list(MEAN)}, std: {list(STD)}}}
outputs: {{image: {{layout: chw}}}}
data: {{source: {{image: images, mask: masks}}}}
"""


def loading(config: Any, data: Any, batch_size: int = BATCH) -> Contender:
    """It stays in the first epochs, where a recipe's steps all apply."""
    loader = augspec.load(config, threads=1).loader(data, batch_size=batch_size)
    batches = loader.repeat()

    def run(number: int) -> object:
        if loader.epoch >= 80:
            loader.set_epoch(0)
        # Only the first call's outputs are looked at. Later, each batch is let go, as by the peers and a training loop.
        made = collections.deque(itertools.islice(batches, BATCH // batch_size), None if number == 0 else 0)
        return {f"{name} {i}": array for i, batch in enumerate(made) for name, array in batch.items()}

    return run


def imagenet(inputs: Inputs) -> Field:
    folder = inputs.dataset() / "images"
    paths = sorted(folder.glob("*.jpg"))
    return {
        "augspec": loading(CONFIGS / "imagenet.yaml", folder),
        "Albumentations": collated(lambda path: channels_first(IMAGENET, read(path)), paths),
        **crop_decoders(paths),
    }


def simclr(inputs: Inputs) -> Field:
    """The peer decodes the whole picture once, which costs less than a crop for each view."""
    folder = inputs.dataset() / "images"
    colours = [A.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8), A.ToGray(p=0.2), A.GaussianBlur(0, (0.1, 2.0), p=0.5)]
    view = A.Compose([A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), *colours])

    def two_views(path: Path) -> list[Array]:
        image = read(path)
        return [view(image=image)["image"] for _ in range(2)]

    return {
        "augspec": loading(CONFIGS / "simclr.yaml", folder),
        "Albumentations": in_planes(two_views, sorted(folder.glob("*.jpg"))),
    }


def segmentation(inputs: Inputs) -> Field:
    root = inputs.dataset()
    geometry = [A.SmallestMaxSize(512), A.RandomScale((-0.5, 1), p=1), A.Rotate((-30, 30), fill_mask=255, p=1)]
    crop = [A.RandomCrop(512, 512, pad_if_needed=True, fill_mask=255), A.HorizontalFlip()]
    jitter = A.ColorJitter(0.2, 0.2, 0.2, 0.1, p=0.5)
    library = A.Compose([*geometry, *crop])
    paths = sorted(root.glob("images/*.jpg"))
    rng = np.random.default_rng(0)
    images = np.empty((BATCH, 3, 512, 512), np.float32)
    masks = np.empty((BATCH, 512, 512), np.uint8)

    def one_warp(image: Array, mask: Array) -> dict[str, Array]:
        size = np.array(mask.shape[::-1])
        scale = 512 / size.min() * rng.uniform(0.5, 2)
        matrix = cv2.getRotationMatrix2D((size / 2).tolist(), rng.uniform(-30, 30), scale)
        matrix[:, 2] += 256 - size / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(scale * size - 512, 0)
        if rng.random() < 0.5:
            matrix[0] = (0, 0, 511) - matrix[0]
        return {
            "image": cv2.warpAffine(image, matrix, (512, 512)),
            "mask": cv2.warpAffine(mask, matrix, (512, 512), flags=cv2.INTER_NEAREST, borderValue=255),
        }

    def peer(move: Callable[..., dict[str, Array]]) -> Contender:
        def run(number: int) -> None:
            for i, path in enumerate(pick(paths, number)):
                mask = cv2.imread(str(root / f"masks/{path.stem}.png"), cv2.IMREAD_UNCHANGED)
                sample = move(image=read(path), mask=mask)
                write_planes(cv2.split(jitter(image=sample["image"])["image"]), images[i], MEAN, STD)
                masks[i] = sample["mask"]

        return run

    return {"augspec": loading(SEGMENTATION, root), "OpenCV": peer(one_warp), "Albumentations": peer(library)}


def yolo(inputs: Inputs) -> Field:
    """The peer moves no boxes, and reads each file once for the four mosaics that show it."""
    root, rng = inputs.dataset(), np.random.default_rng(0)
    paths, out = sorted(root.glob("images/*.jpg")), np.empty((16, 3, 640, 640), np.float32)
    colours = A.Compose([A.HueSaturationValue(3, 70, 40, p=1), A.HorizontalFlip()])
    canvas = np.empty((1280, 1280, 3), np.uint8)

    def fitted(image: Array) -> Array:
        gain = 640 / max(image.shape[:2])
        return image if gain == 1 else cv2.resize(image, None, fx=gain, fy=gain)

    def mosaic(images: list[Array]) -> Array:
        canvas[:] = 114
        y, x = rng.integers(320, 960, 2)
        for i, image in enumerate(images):
            top, left = (y - image.shape[0] if i < 2 else y), (x if i % 2 else x - image.shape[1])
            part = image[max(-top, 0) : 1280 - top, max(-left, 0) : 1280 - left]
            canvas[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        scale = rng.uniform(0.5, 1.5)
        right, down = 320 - 640 * scale + rng.uniform(-64, 64, 2)
        matrix = np.array([[scale, 0, right], [0, scale, down]])
        return np.asarray(cv2.warpAffine(canvas, matrix, (640, 640), borderValue=(114, 114, 114)))

    def opencv(number: int) -> None:
        for batch in np.split(np.array(pick(paths, number)), BATCH // 16):
            images = [fitted(read(path)) for path in batch]
            for own, slot in enumerate(out):
                picture = colours(image=mosaic([images[i] for i in (own, *rng.integers(0, 16, 3))]))["image"]
                write_planes(cv2.split(picture), slot)

    return {"augspec": loading(CONFIGS / "yolo.yaml", root, 16), "OpenCV": opencv}


def from_coco(recipe: str, batch_size: int, peer: Callable[[Path], Contender]) -> Callable[[Inputs], Field]:
    return lambda inputs: {
        "augspec": loading(CONFIGS / f"{recipe}.yaml", inputs.coco, batch_size),
        "Albumentations": peer(inputs.coco),
    }


def tiff_window(inputs: Inputs) -> Field:
    path, rng = inputs.scratch / "scene.tif", np.random.default_rng(0)
    squares = inputs.bands(500, 4)[np.arange(256) % (BATCHES * BATCH)].reshape(16, 16, 500, 500, 4)
    scene = squares.swapaxes(1, 2).reshape(8000, 8000, 4)
    tifffile.imwrite(path, scene, photometric="minisblack", planarconfig="contig", tile=(256, 256), compression="zlib")
    pipeline = augspec.load(
        "{inputs: {image: {kind: image, channels: 4}}, steps: [random crop: {size: 256}]}", threads=1
    )

    def four_tiles(_: object) -> list[Array]:
        (row, top), (column, left) = (divmod(int(at), 256) for at in rng.integers(0, 8000 - 256, 2))
        tiles = []
        with tifffile.TiffFile(path) as file:
            page: Any = file.pages[0]
            for number in 32 * row + column + np.array([0, 1, 32, 33]):
                file.filehandle.seek(page.dataoffsets[number])
                tiles.append(page.decode(file.filehandle.read(page.databytecounts[number]), int(number))[0][0])
        return [np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])[top : top + 256, left : left + 256]]

    return {
        "augspec": lambda n: pipeline.batch(image=[path] * BATCH, epoch=n, index=range(BATCH)),
        "tifffile": collated(four_tiles, range(BATCHES * BATCH)),
    }


FROM_FILES: dict[str, Callable[[Inputs], Field]] = {
    "imagenet": imagenet,
    "yolo": yolo,
    "segmentation": segmentation,
    "simclr": simclr,
    "detr": from_coco("detr", detection.DETR_BATCH, detection.detr),
    "copy-paste": from_coco("copy-paste", detection.PASTE_BATCH, detection.copy_paste),
    "a window of a TIFF": tiff_window,
}
