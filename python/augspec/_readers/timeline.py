"""Which of a video's packets holds which frame, without decoding any.

Frames count in the order in which they are shown. No frame rate is used, and no count from a header.
"""

import collections
import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._errors import DataError
from .damage import all_packets

# No more frames than this are decoded before a frame and shown after it.
MOST_REORDERED = 16
# Their packets are one frame each. Others have packets that show nothing, unless each stands alone.
COUNTABLE_CODECS = ("h264", "hevc", "vp9", "av1", "mpeg4", "mpeg2video")
# Such a packet of MPEG-4 only says that nothing has changed, and gives no frame.
LONGEST_PLACEHOLDER = 8


class Keyframe(NamedTuple):
    # How many frames the packets before it hold.
    frames_before: int
    # Its place in the file, by which it is known again.
    position: int
    # Seeking to this most likely lands on it.
    timestamp: int


class Timeline(NamedTuple):
    frames: int
    keyframes: list[Keyframe]


def _from_index(container: Any, stream: Any, file_size: int) -> Timeline | None:
    """An MP4 lists all its packets, unless it comes in fragments."""
    entries = stream.index_entries
    if "mp4" not in container.format.name or not 0 < len(entries) <= stream.frames or not entries[0].is_keyframe:
        return None
    last = entries[len(entries) - 1]
    if last.timestamp - entries[0].timestamp + 0.5 / stream.time_base < (stream.duration or 0):
        return None
    if last.pos + last.size > file_size:
        raise DataError(f"it is truncated to {file_size} bytes; replace or remove it", "damaged")
    frames = 0
    position = -1
    starts = []
    for place, entry in enumerate(entries):
        # An edit list may play a part twice.
        if entry.pos <= position:
            return None
        position = entry.pos
        if entry.is_keyframe:
            starts.append((place, frames, position))
        frames += not entry.is_discard
    # The index has the times of decoding, and seeking goes by those of showing, which are a little later.
    ends = [place for place, _, _ in starts[1:]] + [len(entries)]
    keyframes = [Keyframe(*start[1:], entries[end - 1].timestamp) for start, end in zip(starts, ends, strict=True)]
    return Timeline(frames, keyframes)


def _from_packets(container: Any, stream: Any) -> Timeline | None:
    codec = stream.codec_context
    # AVI and ASF do not say when a frame is shown.
    if container.format.name in ("avi", "asf") and codec.has_b_frames:
        return None
    frames = 0
    keyframes: list[Keyframe] = []
    for packet in all_packets(container, stream):
        is_placeholder = codec.name == "mpeg4" and packet.size <= LONGEST_PLACEHOLDER
        # What is shown before the first keyframe refers to frames that the file lacks.
        is_orphan = not packet.is_keyframe and (not keyframes or (packet.pts or 0) < keyframes[0].timestamp)
        if packet.pts is None or is_placeholder or is_orphan:
            return None
        if packet.is_keyframe:
            if packet.pos is None or (keyframes and (packet.pos <= keyframes[-1].position)):
                return None
            keyframes.append(Keyframe(frames, packet.pos, packet.pts))
        frames += not packet.is_discard
    return Timeline(frames, keyframes) if frames else None


def packets_of(container: Any, stream: Any) -> Iterator[Any]:
    """From where the container stands, without the empty one that ends them."""
    return (packet for packet in container.demux(stream) if packet.size)


def timeline_of(container: Any, stream: Any, file_size: int) -> Timeline | None:
    """Of a container that was just opened. `None` if only decoding tells its frames."""
    codec = stream.codec_context.codec
    if codec.canonical_name not in COUNTABLE_CODECS and not codec.intra_only:
        return None
    return _from_index(container, stream, file_size) or _from_packets(container, stream)


def numbered(packets: Iterable[Any], first: int) -> Iterator[tuple[Any, int | None]]:
    """Packets from a keyframe on, in their order, each with its frame's number, or `None` if that is not shown."""
    numbers = itertools.count(first)
    # Each is a packet, and its number once that is known.
    waiting: collections.deque[list[Any]] = collections.deque()
    unnumbered: list[tuple[int, int, list[Any]]] = []
    for place, packet in enumerate(packets):
        waiting.append([packet, None] if packet.is_discard else [packet])
        if not packet.is_discard:
            heapq.heappush(unnumbered, (packet.pts, place, waiting[-1]))
        if len(unnumbered) > MOST_REORDERED:
            heapq.heappop(unnumbered)[-1].append(next(numbers))
        while waiting and len(waiting[0]) == 2:
            packet, number = waiting.popleft()
            yield packet, number
    for *_, entry in sorted(unnumbered):
        entry.append(next(numbers))
    yield from ((packet, number) for packet, number in waiting)
