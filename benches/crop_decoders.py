"""ImageNet's recipes from files, by DALI's crop decoders and by OpenCV at libjpeg-turbo's reduced scales."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from by_hand import Box, centre_box, maybe_flipped, random_box, resized
from inputs import Array, pick
from peers import MEAN, STD, Field, dali_normalize, dali_pipeline, write_planes
from PIL import ExifTags, Image
from timing import BATCH, Contender

SIDE = 224
# Resizing the shorter side to 256 and cropping 224 keeps this share of it.
CENTRE = 224 / 256
COLOUR = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
TURNS = {3: cv2.ROTATE_180, 6: cv2.ROTATE_90_CLOCKWISE, 8: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Header(NamedTuple):
    path: str
    width: int
    height: int
    orientation: int
    is_jpeg: bool
    is_grey: bool


def read_header(path: Path) -> Header:
    with Image.open(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return Header(str(path), image.width, image.height, orientation, image.format == "JPEG", image.mode == "L")


def decode_crop(header: Header, box: Box, keep_grey: bool) -> Array:
    """Decodes at the smallest scale that leaves the crop the output's size, and turns only the output. It gives BGR."""
    # OpenCV reduces other formats by resizing the whole picture.
    most = max(min(box.width, box.height) // SIDE, 1) if header.is_jpeg else 1
    factor = next(factor for factor in COLOUR if factor <= most)
    flags = COLOUR[factor] & ~cv2.IMREAD_COLOR if keep_grey else COLOUR[factor]
    image = cv2.imread(header.path, flags | cv2.IMREAD_IGNORE_ORIENTATION)
    crop = resized(image, Box(*(length // factor for length in box)), SIDE)
    return np.asarray(cv2.rotate(crop, TURNS[header.orientation]) if header.orientation in TURNS else crop)


def by_opencv(headers: Sequence[Header], training: bool, keep_grey: bool = False) -> Contender:
    """It is told each file's header before the clock starts, and does not antialias."""
    out = np.empty((BATCH, 3, SIDE, SIDE), np.float32)

    def run(number: int) -> object:
        for header, slot in zip(pick(headers, number), out, strict=True):
            if training:
                crop = maybe_flipped(decode_crop(header, random_box(header.width, header.height), keep_grey))
            else:
                crop = decode_crop(header, centre_box(header.width, header.height, CENTRE), keep_grey)
            write_planes([crop] * 3 if keep_grey else cv2.split(crop)[::-1], slot, MEAN, STD)
        return [out]

    return run


def by_dali(paths: Sequence[Path], training: bool) -> Field:
    def graph(fn: Any, types: Any) -> list[Any]:
        files, _ = fn.readers.file(files=[str(path) for path in paths], prefetch_queue_depth=1)
        if training:
            crops = fn.decoders.image_random_crop(files, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3])
        else:
            shorter = fn.reductions.min(fn.peek_image_shape(files, dtype=types.FLOAT)[:2])
            crops = fn.decoders.image_crop(files, crop_h=CENTRE * shorter, crop_w=CENTRE * shorter)
        return [dali_normalize(fn, fn.resize(crops, size=[SIDE, SIDE]), flip=training)]

    return dali_pipeline(graph)


def crop_decoders(paths: Sequence[Path], training: bool = True) -> Field:
    headers = [read_header(path) for path in paths]
    field = {"OpenCV": by_opencv(headers, training), **by_dali(paths, training)}
    if all(header.is_grey for header in headers):
        field["OpenCV in grey"] = by_opencv(headers, training, keep_grey=True)
    return field
