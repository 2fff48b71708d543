"""What Pillow does to the values of JPEG 2000, and how to undo it."""

import dataclasses
import io
import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._errors import DataError

CODESTREAM = b"\xff\x4f\xff\x51"
# The colour space that GDAL gives to bands that are no colours.
GREY = b"\x01\0\0\0\0\0\x11"


def _read(file: IO[bytes], layout: str) -> tuple[Any, ...]:
    data = file.read(struct.calcsize(layout))
    if len(data) < struct.calcsize(layout):
        raise DataError("it is truncated; replace or remove it", "damaged")
    return struct.unpack(layout, data)


def _boxes(file: IO[bytes]) -> Iterator[bytes]:
    """Each box's type, with the file at its content. The header's boxes follow the header's own."""
    while True:
        start = file.tell()
        length, name = _read(file, ">I4s")
        length = _read(file, ">Q")[0] if length == 1 else length
        yield name
        if not 8 <= length < 1 << 60:
            raise DataError("it has no pixels; replace or remove it", "damaged")
        if name != b"jp2h":
            file.seek(start + length)


@dataclasses.dataclass
class Samples:
    """As the codestream's SIZ segment describes them."""

    bits: int
    is_signed: bool
    # Pillow misjudges the boxes of some files, and reads their bare codestream well.
    bare_start: int | None

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{'i' if self.is_signed else 'u'}{1 if self.bits <= 8 else 2}")

    def source(self, file: IO[bytes]) -> IO[bytes]:
        """What Pillow is to open."""
        file.seek(self.bare_start or 0)
        return file if self.bare_start is None else io.BytesIO(file.read())

    def stored(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Pillow makes them unsigned, and shifts them up to fill 8 or 16 bits."""
        if self.is_signed:
            pixels = pixels ^ (1 << (8 * self.dtype.itemsize - 1))
        stored: NDArray[Any] = pixels.astype(self.dtype, copy=False) >> (8 * self.dtype.itemsize - self.bits)
        return stored


def samples_of(file: IO[bytes], start: bytes) -> Samples | None:
    """`None` unless a file that starts so is JPEG 2000."""
    is_grey = False
    file.seek(0)
    if start[4:8] == b"jP  ":
        for name in _boxes(file):
            if name == b"jp2c":
                break
            is_grey |= name == b"colr" and file.read(len(GREY)) == GREY
    elif not start.startswith(CODESTREAM):
        return None
    codestream = file.tell()
    marker, count = _read(file, ">4s36xH")
    if marker != CODESTREAM or not count:
        raise DataError("its codestream is damaged; replace or remove it", "damaged")
    depths = set(_read(file, ">" + "B2x" * count))
    bits, is_signed = max(depth & 0x7F for depth in depths) + 1, max(depths) >= 0x80
    if bits > 16 or count > 4 or (count > 1 and depths != {7}):
        raise DataError(
            f"it has {count} band{'s' * (count > 1)} of {bits} bits{' with a sign' * is_signed}, and Pillow keeps the "
            "values of one band of up to 16 bits, or of up to four of uint8; convert it, as in "
            "`gdal_translate -of COG a.jp2 a.tif`",
            "unsupported",
        )
    is_misjudged = bits == 9 or (is_grey and count == 3)
    return Samples(bits, is_signed, codestream if is_misjudged else None)
