"""DICOM, through pydicom."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import iter_pixels, pixel_array

from .. import _native
from .._errors import DataError
from .._lazy import Lazy, picture_facts
from .file import binary_file

# By whether the file's values have no stated type, and are little-endian.
PLAIN_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
# DICOM counts to the left and the back.
TO_RAS = np.array([-1.0, -1.0, 1.0])


def _of_frame(header: Any, frame: int, group: str) -> Any:
    """An enhanced file keeps some attributes in a functional group: the frame's own, or the one that all share."""
    own = (header.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *(header.get("SharedFunctionalGroupsSequence") or [])]
    return next((one.get(group)[0] for one in groups if one.get(group)), header)


def _slope_and_intercept(header: Any, frame: int) -> tuple[float, float]:
    scaling = _of_frame(header, frame, "PixelValueTransformationSequence")
    return float(scaling.get("RescaleSlope") or 1), float(scaling.get("RescaleIntercept") or 0)


def _spacing(header: Any, frames: int) -> list[float] | None:
    measures = _of_frame(header, 0, "PixelMeasuresSequence")
    within = measures.get("PixelSpacing") or header.get("ImagerPixelSpacing")
    between = [measures.get("SpacingBetweenSlices") or measures.get("SliceThickness")] if frames > 1 else []
    is_told = isinstance(within, Sequence) and len(within) == 2 and all(between) and all(within)
    return [abs(float(distance)) for distance in (*between, *within)] if is_told else None


def _corner(header: Any, frame: int) -> NDArray[Any] | None:
    corner = _of_frame(header, frame, "PlanePositionSequence").get("ImagePositionPatient")
    return np.array(corner, float) if np.shape(corner) == (3,) else None


def _position(header: Any, frame: int) -> NDArray[Any] | None:
    """The steps to the next column and row, and its first pixel."""
    corner = _corner(header, frame)
    spacing = _spacing(header, frames=1)
    directions = _of_frame(header, frame, "PlaneOrientationSequence").get("ImageOrientationPatient")
    if corner is None or np.shape(directions) != (6,) or spacing is None:
        return None
    steps = np.array(directions, float).reshape(2, 3) * [[spacing[1]], [spacing[0]]]
    position: NDArray[Any] = np.vstack([steps, corner]) * TO_RAS
    return position


def _slice_position(header: Any) -> Any:
    """A slice that cannot be placed may still tell its order. It then has steps of zero."""
    if (position := _position(header, 0)) is not None:
        return position.tolist()
    if (corner := _corner(header, 0)) is not None:
        return [[0, 0, 0], [0, 0, 0], corner.tolist()]
    number = header.get("InstanceNumber")
    return [[0, 0, 0], [0, 0, 0], [0, 0, int(number)]] if isinstance(number, int) else None


def _frame_positions(header: Any, frames: int) -> Any:
    """Empty unless its frames say where they lie, and that is not all in one place."""
    positions = [position for frame in range(frames) if (position := _position(header, frame)) is not None]
    if len(positions) < frames:
        return []
    stack = np.array(positions)
    # A dose gives only its first frame's position, and how far the others are along its normal.
    if np.shape(offsets := header.get("GridFrameOffsetVector")) == (frames,) and not np.ptp(stack, axis=0).any():
        normal = np.cross(stack[0, 0], stack[0, 1])
        stack[:, 2] += np.outer(np.array(offsets, float) - offsets[0], normal / (np.linalg.norm(normal) or 1))
    return stack.tolist() if np.ptp(stack[:, 2], axis=0).any() else []


def _stored_dtype(header: Any) -> np.dtype[Any]:
    kind = {0: "u", 1: "i", None: "f"}[header.get("PixelRepresentation")]
    return np.dtype(f"{kind}{max(header.BitsAllocated // 8, 1)}")


def _inverted(values: NDArray[Any], bits: int) -> NDArray[Any]:
    """Mirrored within what so many bits hold."""
    if values.dtype.kind == "f":
        return -values
    return ~values if values.dtype.kind == "i" else ~values & ((1 << bits) - 1)


class Dicom(Lazy):
    """Its values in the modality's units, with the brightest highest, or its colours as RGB."""

    def __init__(self, file: _native.File) -> None:
        self._file = binary_file(file)
        header = self._header = self._dataset(stop_before_pixels=True)
        if not all(header.get(name) for name in ("Rows", "Columns", "BitsAllocated")):
            raise DataError("it holds no picture; move it out of the dataset", "unsupported")
        decoder = get_decoder(header.file_meta.TransferSyntaxUID)
        is_beyond_pillow = (header.get("BitsStored") or 8) > 8 and (
            decoder.UID == uid.JPEGExtended12Bit or header.get("SamplesPerPixel") == 3
        )
        if not decoder.is_available or (is_beyond_pillow and decoder.available_plugins == ("pillow",)):
            raise DataError(
                f"it is compressed as {decoder.UID.name}; `pip install` one of pydicom's plug-ins for that: "
                + "; ".join(decoder.missing_dependencies),
                "unsupported",
            )
        self._frames = int(header.get("NumberOfFrames") or 1)
        self._only_frame: NDArray[Any] | None = None
        self._has_palette = header.get("PhotometricInterpretation") == "PALETTE COLOR"
        self._is_grey = (header.get("SamplesPerPixel") or 1) == 1 and not self._has_palette
        self.spacing = _spacing(header, self._frames)
        is_lossy = header.get("LossyImageCompression") == "01"
        self.facts = picture_facts(
            is_lossy=is_lossy,
            holds_measurements=True,
            position=_slice_position(header) if self._frames == 1 else None,
            frame_positions=_frame_positions(header, self._frames) if self._frames > 1 else [],
        )
        picture = header.Rows, header.Columns, 1 if self._is_grey else 3
        super().__init__(picture if self._frames == 1 else (self._frames, *picture), self._dtype())

    def _dataset(self, stop_before_pixels: bool) -> Any:
        self._file.seek(0)
        # Old files have no preamble, and do not name their syntax.
        dataset = pydicom.dcmread(self._file, force=True, stop_before_pixels=stop_before_pixels)
        syntax = dataset.file_meta.get("TransferSyntaxUID")
        self._is_read_by_frame = bool(syntax) and syntax != uid.DeflatedExplicitVRLittleEndian
        if not syntax:
            is_implicit, is_little_endian = dataset.original_encoding
            dataset.file_meta.TransferSyntaxUID = PLAIN_SYNTAXES[bool(is_implicit), bool(is_little_endian)]
        return dataset

    def _dtype(self) -> Any:
        header = self._header
        if self._has_palette:
            return "u1" if header.RedPaletteColorLookupTableDescriptor[2] == 8 else "u2"
        is_scaled = any(_slope_and_intercept(header, frame) != (1, 0) for frame in range(self._frames))
        return "f4" if self._is_grey and (is_scaled or header.get("ModalityLUTSequence")) else _stored_dtype(header)

    def _stored(self, numbers: Sequence[int]) -> Iterator[NDArray[Any]]:
        if self._frames == 1:
            # Kept for the other windows of this picture.
            if self._only_frame is None:
                self._only_frame = pixel_array(self._dataset(stop_before_pixels=False), index=0)
            return iter([self._only_frame])
        self._file.seek(0)
        source = self._file if self._is_read_by_frame else self._dataset(stop_before_pixels=False)
        return iter_pixels(source, indices=numbers)

    def _values(self, stored: NDArray[Any], frame: int) -> NDArray[Any]:
        header = self._header
        if not self._is_grey:
            return apply_color_lut(stored, header)[..., :3] if self._has_palette else stored
        is_negative = header.get("PhotometricInterpretation") == "MONOCHROME1"
        if tables := header.get("ModalityLUTSequence"):
            values = apply_modality_lut(stored, header)
            return _inverted(values, tables[0].LUTDescriptor[2]) if is_negative else values
        values = _inverted(stored, header.get("BitsStored") or header.BitsAllocated) if is_negative else stored
        slope, intercept = _slope_and_intercept(header, frame)
        return values if (slope, intercept) == (1, 0) else values * slope + intercept

    def take_frames(self, numbers: Sequence[int], box: tuple[slice, ...]) -> Iterator[Any]:
        rows, columns, channels = box
        for frame, stored in zip(numbers, self._stored(numbers), strict=True):
            values = self._values(stored[rows, columns], frame).astype(self.dtype, copy=False)
            yield np.atleast_3d(values)[..., channels]

    def take(self, box: tuple[slice, ...]) -> Any:
        if self._frames == 1:
            return next(self.take_frames([0], box))
        return np.stack(list(self.take_frames(range(self._frames)[box[0]], box[1:])))


def read(file: _native.File) -> Dicom:
    return Dicom(file)
