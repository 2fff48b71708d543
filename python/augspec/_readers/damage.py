"""Signs that a video is truncated or damaged. FFmpeg passes over both, and gives the frames that are left."""

import io
from collections.abc import Iterator
from typing import Any

from .._errors import DataError

# An AVI's header may count this share of frames too many, and a few more.
COUNT_SLACK = 0.1
FEW_FRAMES = 2
# An AVI that was written to a pipe has this for its count.
UNKNOWN_COUNT = 1 << 30
# Matroska's elements that hold the frames, and whose size a live recording leaves open.
SEGMENT = 0x18538067
CLUSTER = 0x1F43B675


def damaged(what: str) -> DataError:
    return DataError(f"{what}; replace or remove it", "damaged")


def _element_at(file: io.BufferedReader, position: int) -> tuple[int, int, int | None] | None:
    """A Matroska element's id, and where its content starts and ends. `None` if the file ends within its head."""
    file.seek(position)
    head = file.read(12)
    # The leading zeros of an id, and of the size after it, tell how many more bytes it has.
    id_length = 9 - head[0].bit_length()
    length = 9 - head[id_length].bit_length() if id_length < len(head) else 1
    if id_length > 4 or length > 8:
        raise damaged(f"it is damaged at byte {position}")
    if id_length + length > len(head):
        return None
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(head[id_length : id_length + length], "big") & unknown
    start = position + id_length + length
    return int.from_bytes(head[:id_length], "big"), start, None if size == unknown else start + size


def check_matroska(file: io.BufferedReader, file_size: int) -> None:
    """Each element must start where the last one ends.

    Times would not tell: a gap may be a still scene, and the sound may outlast the picture.
    """
    position = 0
    segment_end = None
    while position < (segment_end or file_size) and (element := _element_at(file, position)):
        name, start, end = element
        if name == SEGMENT:
            # A recording that was never closed says 0, or that it does not know. It may stop anywhere.
            segment_end = end if end != start else None
        if segment_end and segment_end > file_size:
            raise damaged(f"it is truncated to {file_size} of {segment_end} bytes")
        if segment_end and end and end > segment_end:
            raise damaged(f"it is damaged at byte {position}")
        position = start if name in (SEGMENT, CLUSTER) or end is None else end


def all_packets(container: Any, stream: Any) -> Iterator[Any]:
    """Those of a container that was just opened. The last is followed by an error if some are missing."""
    listed = len(stream.index_entries)
    found = 0
    reached = 0
    for packet in container.demux(stream):
        # In MPEG-TS the flag also marks where two sound recordings were joined.
        if packet.is_corrupt and container.format.name != "mpegts":
            raise damaged(f"it is truncated or damaged after {found} frames")
        if packet.size:
            found += 1
            reached = (packet.dts or 0) + 1
            yield packet
    if container.format.name != "avi":
        return
    if found < listed:
        raise damaged(f"it has only {found} of the {listed} frames that its index lists")
    # The index lies at the end, and is lost with it. The header also counts frames that repeat the one before.
    if listed < found and reached + FEW_FRAMES < stream.frames * (1 - COUNT_SLACK) and stream.frames < UNKNOWN_COUNT:
        raise damaged(f"it is truncated to {reached} of {stream.frames} frames")


def sound(frame: Any) -> Any:
    """The frame, unless the decoder has made up a part of it."""
    if frame.is_corrupt:
        raise damaged("one of its frames is damaged")
    return frame
