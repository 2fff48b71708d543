"""ImageNet's two recipes on each kind of file, beside decoders that also skip what the crop does not need."""

import functools
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from crop_decoders import crop_decoders
from inputs import BATCHES, CONFIGS, Inputs
from peers import MEAN, STD, Field, ours
from PIL import ExifTags, Image
from timing import BATCH

VALIDATION = f"""
steps:
  - resize: {{shorter side: 256}}
  - center crop: {{size: 224}}
  - rescale: {{to: [0, 1]}}
  - normalize: {{mean: {list(MEAN)}, std: {list(STD)}}}
outputs: {{image: {{layout: chw}}}}
"""
PHONE_WIDTH, PHONE_HEIGHT, PHONE_FILES = 4032, 3024, 4
# A phone that is held upright stores its picture on its side, and says so.
UPRIGHT, ON_ITS_SIDE = 1, 6


def as_they_are(inputs: Inputs) -> list[Path]:
    return sorted(inputs.dataset().glob("images/*.jpg"))


@functools.cache
def saved(inputs: Inputs, name: str, mode: str = "RGB", **options: object) -> list[Path]:
    paths = [inputs.scratch / f"{number}-{name}" for number in range(len(inputs.files))]
    for path, file in zip(paths, inputs.files, strict=True):
        photo = Image.open(io.BytesIO(file))
        photo.convert(mode).save(path, "WEBP" if path.suffix == ".webp" else "JPEG", **options)
    return paths


@functools.cache
def from_a_phone(inputs: Inputs, orientation: int) -> list[Path]:
    """Tiled from the photographs, because an enlarged one has too little detail to decode."""
    rng = np.random.default_rng(0)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    paths = [inputs.scratch / f"{number}-phone-{orientation}.jpg" for number in range(PHONE_FILES)]
    for path in paths:
        tiles = inputs.photos[rng.integers(len(inputs.photos), size=(9, 9))]
        whole = np.vstack([np.hstack(row) for row in tiles])[:PHONE_HEIGHT, :PHONE_WIDTH]
        Image.fromarray(whole).save(path, quality=88, subsampling="4:2:0", exif=exif)
    return paths * (BATCHES * BATCH // PHONE_FILES)


def turned(inputs: Inputs) -> list[Path]:
    return from_a_phone(inputs, ON_ITS_SIDE)


def upright(inputs: Inputs) -> list[Path]:
    return from_a_phone(inputs, UPRIGHT)


def progressive(inputs: Inputs) -> list[Path]:
    return saved(inputs, "progressive.jpg", quality=90, subsampling="4:2:0", progressive=True)


def grey(inputs: Inputs) -> list[Path]:
    return saved(inputs, "grey.jpg", "L", quality=95)


def webp(inputs: Inputs) -> list[Path]:
    return saved(inputs, "lossy.webp", quality=80)


def row(files: Callable[[Inputs], list[Path]], training: bool = True) -> Callable[[Inputs], Field]:
    def field(inputs: Inputs) -> Field:
        paths = files(inputs)
        recipe = CONFIGS / "imagenet.yaml" if training else VALIDATION
        return {"augspec": ours(recipe, image=paths), **crop_decoders(paths, training)}

    return field


FILE_KINDS: dict[str, Callable[[Inputs], Field]] = {
    "imagenet": row(as_they_are),
    "imagenet, validation": row(as_they_are, training=False),
    "12 MP": row(upright),
    "12 MP turned": row(turned),
    "12 MP turned, validation": row(turned, training=False),
    "progressive": row(progressive),
    "grey": row(grey),
    "WebP": row(webp),
}
