"""Workloads on arrays, written by hand with OpenCV into reused float32 batches."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from inputs import Array, pick
from timing import BATCH, Contender

DEST, SMALLEST, POINTS = 64, 32, 1024
SIGMAS = np.linspace(0.1, 3.1, 16)


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


def random_box(width: int, height: int) -> Box:
    """As torchvision's `RandomResizedCrop` draws it. Turning the picture does not change the odds."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = (4 / 3) ** random.uniform(-1, 1)
        across = round(math.sqrt(area * ratio))
        down = round(math.sqrt(area / ratio))
        if across <= width and down <= height:
            return Box(random.randint(0, width - across), random.randint(0, height - down), across, down)
    return centre_box(width, height, 1)


def centre_box(width: int, height: int, share: float) -> Box:
    side = round(share * min(width, height))
    return Box((width - side) // 2, (height - side) // 2, side, side)


def resized(image: Array, box: Box, side: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
    crop = image[box.top : box.top + box.height, box.left : box.left + box.width]
    return np.asarray(cv2.resize(crop, (side, side), interpolation=interpolation))


def random_resized_crop(image: Array, side: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
    return resized(image, random_box(image.shape[1], image.shape[0]), side, interpolation)


def maybe_flipped(image: Array) -> Array:
    return np.asarray(cv2.flip(image, 1)) if random.random() < 0.5 else image


def _read_points(image: Array, positions: Array) -> Array:
    at = (positions * np.float32(len(image)) - np.float32(0.5))[None]
    return np.asarray(cv2.remap(image, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)[0])


def _blur_reader() -> Callable[[Array, Array, Array], Array]:
    """Blurs at each level into one tall picture, with a row of zeros between them, so that one `remap` reads all."""
    kernels = [cv2.getGaussianKernel(2 * math.ceil(3 * sigma) + 1, sigma, cv2.CV_32F) for sigma in SIGMAS]
    stack = np.zeros((len(SIGMAS), DEST + 1, DEST, 3), np.float32)

    def read(image: Array, positions: Array, levels: Array) -> Array:
        for kernel, blurred in zip(kernels, stack, strict=True):
            cv2.sepFilter2D(image, -1, kernel, kernel, blurred[:DEST])
        at = positions * np.float32(DEST) - np.float32(0.5)
        at[:, 1] += levels * (DEST + 1)
        return np.asarray(cv2.remap(stack.reshape(-1, DEST, 3), at[None], None, cv2.INTER_LINEAR)[0])

    return read


def ultra_grid(images: Array, blur: bool = False) -> Contender:
    rng, side = np.random.default_rng(0), math.ceil(math.sqrt(BATCH))
    height, width = images.shape[1:3]
    mosaic = np.empty((side * height, side * width, 3), np.uint8)
    src = np.empty((BATCH, DEST, DEST, 3), np.float32)
    sampled, sobel = np.empty((BATCH, POINTS, 3), np.float32), np.empty((BATCH, POINTS, 3, 2), np.float32)
    blurred = np.empty_like(sampled)
    read_blurs = _blur_reader()

    def run(number: int) -> object:
        batch = pick(images, number)
        for tile in range(side * side):
            top, left = tile // side * height, tile % side * width
            mosaic[top : top + height, left : left + width] = batch[tile % BATCH]
        positions = rng.random((BATCH, POINTS, 2), np.float32)
        sizes = rng.integers(SMALLEST, min(mosaic.shape[:2]) + 1, BATCH)
        corners = rng.integers(0, np.subtract(mosaic.shape[:2], sizes[:, None]) + 1)
        for i, (size, (top, left)) in enumerate(zip(sizes.tolist(), corners.tolist(), strict=True)):
            crop = mosaic[top : top + size, left : left + size]
            src[i] = cv2.resize(crop, (DEST, DEST))
            sampled[i] = _read_points(crop, positions[i])
            sobel[i, ..., 0] = _read_points(cv2.Sobel(src[i], cv2.CV_32F, 0, 1), positions[i])
            sobel[i, ..., 1] = _read_points(cv2.Sobel(src[i], cv2.CV_32F, 1, 0), positions[i])
            if blur:
                blurred[i] = read_blurs(src[i], positions[i], rng.integers(len(SIGMAS), size=POINTS))
        return src, sampled, positions, sobel.reshape(BATCH, POINTS, 6), blurred

    return run


def per_image(images: Array) -> Contender:
    rng, target = np.random.default_rng(0), min(images.shape[1:3])
    src, dest = (np.empty((BATCH, side, side, 3), np.float32) for side in (DEST, target))

    def run(number: int) -> object:
        sizes = rng.integers(SMALLEST, target + 1, BATCH)
        corners = rng.integers(0, np.subtract(images.shape[1:3], sizes[:, None]) + 1).tolist()
        for i, (image, size, (top, left)) in enumerate(zip(pick(images, number), sizes.tolist(), corners, strict=True)):
            crop = image[top : top + size, left : left + size]
            src[i] = cv2.resize(crop, (DEST, DEST))
            dest[i] = cv2.resize(crop, (target, target))
        return src, dest

    return run
