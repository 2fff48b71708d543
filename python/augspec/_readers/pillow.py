"""Whatever else Pillow opens, with the plug-ins that the program has registered."""

from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from .. import _native
from .._errors import DataError
from .._lazy import Lazy, picture_facts
from .file import binary_file

# EPS is a program, which Pillow would have Ghostscript run. It gives FITS unscaled, and the others it only recognises.
LEFT_OUT = {"EPS", "FITS", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
LOSSY = {"AVIF", "HEIF"}
# The dtype and the channels of the modes that stay as they are.
MODES = {
    "1": ("u1", 1),
    "L": ("u1", 1),
    "P": ("u1", 1),
    "LA": ("u1", 2),
    "RGB": ("u1", 3),
    "RGBA": ("u1", 4),
    "I;16": ("u2", 1),
    "I;16L": ("u2", 1),
    "I;16B": ("u2", 1),
    "I": ("i4", 1),
    "F": ("f4", 1),
}


def _palette(image: Image.Image) -> list[list[int]]:
    """Each index's colour and alpha."""
    indices = image.crop((0, 0, 256, 1))
    indices.frombytes(bytes(range(256)))
    colours: list[list[int]] = np.asarray(indices.convert("RGBA"))[0].tolist()
    return colours


class Picture(Lazy):
    """Its first frame. Pillow decodes it whole, once a part is asked for."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self._mode = image.mode if image.mode in MODES else "RGBA" if image.has_transparency_data else "RGB"
        dtype, channels = MODES[self._mode]
        orientation: Any = image.getexif().get(ExifTags.Base.Orientation)
        self.facts = picture_facts(
            orientation=orientation if orientation in range(1, 9) else 1,
            is_lossy=image.format in LOSSY,
            is_bilevel=self._mode == "1",
            palette=_palette(image) if self._mode == "P" else None,
        )
        super().__init__((image.height, image.width, channels), dtype)

    def take(self, box: tuple[slice, ...]) -> Any:
        rows, columns, channels = box
        part = self._image.crop((columns.start, rows.start, columns.stop, rows.stop))
        pixels = np.asarray(part if part.mode == self._mode else part.convert(self._mode))
        return np.atleast_3d(pixels.astype(self.dtype, copy=False))[..., channels]


def read(file: _native.File) -> Picture:
    Image.init()
    try:
        image = Image.open(binary_file(file), formats=[name for name in Image.ID if name not in LEFT_OUT])
    except UnidentifiedImageError:
        raise DataError(
            "Pillow does not recognise it; register a plug-in for its format, give a reader, or convert it",
            "unsupported",
        ) from None
    return Picture(image)
