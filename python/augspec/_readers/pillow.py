"""Whatever else Pillow opens, with the plug-ins that the program has registered."""

import struct
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from .. import _native
from .._errors import DataError
from .._lazy import Lazy, picture_facts
from . import jpeg2000
from .file import binary_file

# EPS is a program, which Pillow would have Ghostscript run. It gives FITS unscaled, and the others it only recognises.
LEFT_OUT = {"EPS", "FITS", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
LOSSY = {"AVIF", "HEIF"}
# A file that starts as one of these is one. Other signatures are short, or shared as these of AVIF's are with HEIC.
UNMISTAKABLE = {"AVIF", "JPEG2000", "PSD", "QOI", "DDS"}
SHARED_BRANDS = (b"mif1", b"msf1")
# What tells a file's depth lies within so many bytes.
HEAD = 16 << 10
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


def _scaled_from(image: Image.Image, head: bytes) -> int | None:
    """The bits of a file whose values Pillow scales to 8."""
    bits = image.info.get("bit_depth", 8)
    if image.format == "AVIF":
        flags = int.from_bytes(head.partition(b"av1C")[2][2:3], "big")
        bits = 8 if not flags & 0x40 else 12 if flags & 0x20 else 10
    elif image.format == "SGI":
        bits = 8 * head[3]
    elif image.format == "SUN" and image.mode == "L":
        bits = head[15]
    elif image.format == "DDS" and str(getattr(image, "pixel_format", "")).startswith("BC6"):
        bits = 16
    return None if bits == 8 or image.mode.startswith(("I", "F")) else int(bits)


class Picture(Lazy):
    """Its first frame. Pillow decodes it whole, once a part is asked for."""

    def __init__(self, image: Image.Image, head: bytes, samples: jpeg2000.Samples | None) -> None:
        self._image = image
        self._samples = samples
        self._mode = image.mode if image.mode in MODES else "RGBA" if image.has_transparency_data else "RGB"
        dtype, channels = MODES[self._mode]
        bits = 1 if self._mode == "1" else samples.bits if samples and not samples.is_signed else 8
        orientation: Any = image.getexif().get(ExifTags.Base.Orientation)
        self.facts = picture_facts(
            orientation=orientation if orientation in range(1, 9) else 1,
            is_lossy=image.format in LOSSY,
            few_bits=bits if bits < 8 else None,
            scaled_from=_scaled_from(image, head),
            palette=_palette(image) if self._mode == "P" else None,
        )
        super().__init__((image.height, image.width, channels), samples.dtype if samples else dtype)

    def take(self, box: tuple[slice, ...]) -> Any:
        rows, columns, channels = box
        size = columns.stop - columns.start, rows.stop - rows.start
        # As `crop`, without Pillow's limit on sizes.
        part = self._image.resize(size, Image.Resampling.NEAREST, (columns.start, rows.start, columns.stop, rows.stop))
        pixels = np.asarray(part if part.mode == self._mode else part.convert(self._mode))
        pixels = self._samples.stored(pixels) if self._samples else pixels.astype(self.dtype, copy=False)
        return np.atleast_3d(pixels)[..., channels]


def _open(file: IO[bytes]) -> Image.Image:
    """As `Image.open`, without Pillow's limit on sizes, since augspec has its own."""
    Image.init()
    start = file.read(16)
    for name in Image.ID:
        opener, accepts = Image.OPEN[name]
        try:
            # A text says why Pillow was built without the format.
            verdict = name not in LEFT_OUT and (accepts is None or accepts(start))
            if verdict and not isinstance(verdict, str):
                file.seek(0)
                return opener(file, "")
        except (SyntaxError, IndexError, TypeError, struct.error) as error:
            if name in UNMISTAKABLE and start[8:12] not in SHARED_BRANDS:
                raise DataError(
                    f"it is truncated, damaged, or of a kind that Pillow does not read ({error}); replace or convert it",
                    "damaged",
                ) from None
    raise DataError(
        "Pillow does not recognise it; register a plug-in for its format, give a reader, or convert it", "unsupported"
    )


def read(file: _native.File) -> Picture:
    stream = binary_file(file)
    head = stream.read(HEAD)
    samples = jpeg2000.samples_of(stream, head)
    stream.seek(0)
    return Picture(_open(samples.source(stream) if samples else stream), head, samples)
