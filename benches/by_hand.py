"""CroppingAugm's two random modes, written by hand with OpenCV into reused float32 batches."""

import math

import cv2
import numpy as np
from inputs import Array, pick
from timing import BATCH, Contender

DEST, SMALLEST, POINTS = 64, 32, 1024


def _read_points(image: Array, positions: Array) -> Array:
    at = (positions * np.float32(len(image)) - np.float32(0.5))[None]
    return np.asarray(cv2.remap(image, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)[0])


def ultra_grid(images: Array) -> Contender:
    rng, side = np.random.default_rng(0), math.ceil(math.sqrt(BATCH))
    height, width = images.shape[1:3]
    mosaic = np.empty((side * height, side * width, 3), np.uint8)
    src = np.empty((BATCH, DEST, DEST, 3), np.float32)
    sampled, sobel = np.empty((BATCH, POINTS, 3), np.float32), np.empty((BATCH, POINTS, 3, 2), np.float32)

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
        return src, sampled, positions, sobel.reshape(BATCH, POINTS, 6)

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
