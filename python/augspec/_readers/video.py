"""Video, through PyAV. Frame `n` is the `n`-th that decoding the whole file gives, turned upright."""

import bisect
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from .. import _native
from .._errors import DataError
from .._lazy import Lazy, picture_facts
from .damage import all_packets, check_matroska, sound
from .file import RawFile, binary_file
from .timeline import Timeline, numbered, packets_of, timeline_of

# FFmpeg also opens playlists, which name other files and hosts.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,ogg,asf"


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    """FFmpeg's error numbers are about the data, and not the system."""
    try:
        yield
    except MemoryError:
        raise
    except av.FFmpegError as error:
        raise DataError(f"PyAV cannot read it ({error.strerror}); replace or remove it", "damaged") from None


def _display_matrix(frame: Any) -> NDArray[np.int32]:
    """Its upper left, which takes a stored `[x, y]` to the screen."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2, dtype=np.int32) if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


class Video(Lazy):
    def __init__(self, file: _native.File) -> None:
        self._file = file
        self._container: Any = None
        self._reopen()
        if "matroska" in self._stream.container.format.name:
            check_matroska(binary_file(file), file.size())
        self._timeline = timeline_of(self._container, self._stream, file.size())
        first = next(self._first_frames(), None)
        if first is None:
            raise DataError("it has no frame that can be decoded; replace or remove it", "damaged")
        self._width = first.width
        self._height = first.height
        matrix = _display_matrix(first)
        self._is_transposed = bool(abs(int(matrix[0, 1])) > abs(int(matrix[0, 0])))
        directions = (matrix[0, 1], matrix[1, 0]) if self._is_transposed else (matrix[1, 1], matrix[0, 0])
        self._flips = tuple(slice(None, None, -1 if direction < 0 else 1) for direction in directions)
        self._reformatter = VideoReformatter()
        self.facts = picture_facts(is_lossy=self._stream.codec_context.codec.lossy)
        frames = self._timeline.frames if self._timeline else sum(1 for _ in self._all_frames())
        size = (self._width, self._height) if self._is_transposed else (self._height, self._width)
        super().__init__((frames, *size, 3), np.uint8)

    def __del__(self) -> None:
        self._close()

    def _close(self) -> None:
        # A container and its streams refer to each other, so their memory would wait for the garbage collector.
        if self._container is not None:
            self._container.close()

    def _reopen(self) -> None:
        self._close()
        options = {"format_whitelist": CONTAINERS}
        self._container = av.open(RawFile(self._file), "r", container_options=options, metadata_errors="ignore")
        is_cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in self._container.streams.video if not stream.disposition & is_cover]
        if not streams or streams[0].codec_context is None:
            raise DataError("it has no video stream that PyAV can decode; convert or remove it", "unsupported")
        self._stream: Any = streams[0]
        # The pipeline's threads work on other samples.
        self._stream.codec_context.thread_count = 1

    def _all_frames(self) -> Iterator[Any]:
        self._reopen()
        for packet in itertools.chain(all_packets(self._container, self._stream), [None]):
            yield from map(sound, self._stream.decode(packet))

    def _first_frames(self) -> Iterator[Any]:
        """Only a decoded frame tells how the video is turned."""
        if self._timeline:
            packet = next(self._packets_from(self._timeline, 0))
            yield from self._stream.decode(packet) + self._stream.decode(None)
        yield from self._all_frames()

    def _packets_from(self, timeline: Timeline, key: int) -> Iterator[Any]:
        """From that keyframe on. Seeking is only a hint, so it goes by where the packets lie."""
        position = timeline.keyframes[key].position
        for start in [*reversed(timeline.keyframes[max(key - 1, 0) : key + 1]), None]:
            if start is None:
                self._reopen()
            else:
                self._container.seek(start.timestamp, stream=self._stream)
            packets = packets_of(self._container, self._stream)
            landed = next((packet for packet in packets if (packet.pos or 0) >= position), None)
            if landed is not None and landed.pos == position:
                return itertools.chain([landed], packets)
        raise DataError("a keyframe is not where its index says; replace or remove it", "damaged")

    def _decode_run(self, timeline: Timeline, key: int, wanted: Sequence[int]) -> Iterator[Any]:
        """Frames that lie between this keyframe and the next. Each comes with its number as its `pts`."""
        packets = numbered(self._packets_from(timeline, key), timeline.keyframes[key].frames_before)
        first = next(packets)
        if key > 0 and wanted[0] < (first[1] or 0):
            # It is stored after the keyframe and shown before it, so it refers to earlier frames.
            yield from self._decode_run(timeline, key - 1, wanted)
            return
        codec = self._stream.codec_context
        # In H.264, a frame that says that none refers to it can be left out without changing any other.
        unwanted = "NONREF" if codec.name == "h264" else "DEFAULT"

        def checked(frames: list[Any]) -> list[Any]:
            # What is shown before the keyframe lacks the frames that it refers to, and is not used.
            return [frame if frame.pts is None or frame.pts < (first[1] or 0) else sound(frame) for frame in frames]

        unsent = set(wanted)
        for packet, number in itertools.chain([first], packets):
            codec.skip_frame = "DEFAULT" if number in unsent else unwanted
            packet.pts = number
            yield from checked(codec.decode(packet))
            unsent.discard(number)
            if not unsent:
                break
        yield from checked(codec.decode(None))

    def _by_seeking(self, timeline: Timeline, numbers: Sequence[int]) -> Iterator[Any]:
        """It ends early if the frames do not come as their packets said."""
        starts = [keyframe.frames_before for keyframe in timeline.keyframes]
        for key, group in itertools.groupby(numbers, lambda number: bisect.bisect_right(starts, number) - 1):
            wanted = list(group)
            shown = -1
            for frame in self._decode_run(timeline, key, wanted):
                if frame.pts is not None and frame.pts <= shown:
                    return
                shown = shown if frame.pts is None else frame.pts
                if wanted and frame.pts == wanted[0]:
                    del wanted[0]
                    yield frame
            if wanted:
                return

    def _by_counting(self, numbers: Sequence[int]) -> Iterator[Any]:
        wanted = set(numbers)
        frames = enumerate(itertools.islice(self._all_frames(), numbers[-1] + 1))
        return (frame for number, frame in frames if number in wanted)

    def _upright(self, frame: Any, box: tuple[slice, ...]) -> NDArray[np.uint8]:
        # A stream may change its size on the way.
        converted = self._reformatter.reformat(frame, self._width, self._height, "rgb24", threads=1)
        pixels: Any = converted.to_ndarray()
        pixels = pixels.swapaxes(0, 1) if self._is_transposed else pixels
        return np.ascontiguousarray(pixels[self._flips][box])

    def take_frames(self, numbers: Sequence[int], box: tuple[slice, ...]) -> Iterator[Any]:
        with _as_damage():
            sought = self._by_seeking(self._timeline, numbers) if self._timeline else ()
            parts = [self._upright(frame, box) for frame in sought]
            if len(parts) < len(numbers):
                parts = [self._upright(frame, box) for frame in self._by_counting(numbers)]
        if len(parts) < len(numbers):
            raise DataError(f"frame {numbers[len(parts)]} cannot be decoded; replace or remove it", "damaged")
        return iter(parts)

    def take(self, box: tuple[slice, ...]) -> Any:
        return np.stack(list(self.take_frames(range(self.shape[0])[box[0]], box[1:])))


def read(file: _native.File) -> Video:
    with _as_damage():
        return Video(file)
