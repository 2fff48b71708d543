"""Video files, against the frames that PyAV gives when it decodes them from start to end."""

import io
from fractions import Fraction

import augspec
import av
import fsspec
import numpy as np
import pytest
from augspec._readers.video import Video
from helpers import CONFIGS, as_bytes, cut_in_half, load, noise, refused, save, write_tar

CLIP = "image: {kind: image, frames: any}"
B_FRAMES = {"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GROUPS = {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
COUNT = 50


def write(path, codec="libx264", options=B_FRAMES, times=range(COUNT), muxing=None, turn=None, pixel_format="yuv420p"):
    """A pattern that moves, so that each frame differs from all others. x265 overruns its memory on a smaller one."""
    scene = np.kron(noise(16, 40 + len(times) // 4, 3), np.ones((4, 4, 1), np.uint8))
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, rate=25, options=options, width=96, height=64, pix_fmt=pixel_format)
        stream.codec_context.thread_count = 1
        if turn:
            stream.set_display_rotation(**turn)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(scene[:, number : number + 96]))
            frame.pts = time
            frame.time_base = Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decoded(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


UNEVEN = np.cumsum(noise(COUNT) % 7 + 1).tolist()
# Each file, and whether it can be read without decoding it from its start.
VIDEOS = {
    "b-frames.mp4": ({}, True),
    "open-groups.mp4": ({"options": OPEN_GROUPS}, True),
    "open-groups.mkv": ({"options": OPEN_GROUPS}, True),
    "uneven.mp4": ({"times": UNEVEN}, True),
    "uneven.mkv": ({"times": UNEVEN}, True),
    # The header counts frames that an edit list hides, or only the first fragment's, or none.
    "trimmed.mp4": ({"times": range(-7, COUNT - 7)}, True),
    "fragments.mp4": ({"muxing": {"movflags": "frag_keyframe"}}, True),
    "stream.ts": ({}, True),
    "hevc.mov": ({"codec": "libx265", "options": {"x265-params": "keyint=12:pools=none:log-level=none"}}, True),
    "vp9.webm": ({"codec": "libvpx-vp9", "options": {"g": "12", "deadline": "realtime"}}, True),
    "gaps.avi": ({"codec": "mpeg4", "options": {"g": "12"}, "times": UNEVEN}, True),
    "motion-jpeg.avi": ({"codec": "mjpeg", "options": {}, "pixel_format": "yuvj420p"}, True),
    "b-frames.avi": ({"codec": "mpeg4", "options": {"g": "12", "bf": "2"}}, False),
    "vp8.webm": ({"codec": "libvpx", "options": {"deadline": "realtime"}}, False),
}


@pytest.mark.parametrize("name", VIDEOS)
def test_clips_agree_with_pyav(name, tmp_path, monkeypatch):
    options, seeks = VIDEOS[name]
    path = write(tmp_path / name, **options)
    frames = decoded(path)
    assert len(np.unique(frames, axis=0)) == len(frames) == COUNT - 7 * (name == "trimmed.mp4")
    if seeks:
        monkeypatch.setattr(Video, "_by_counting", None)
    assert np.array_equal(load("", CLIP)(image=path)["image"], frames)
    single = load("sample frames: {count: 1}", CLIP)
    several = load("sample frames: {count: 3, stride: [1, 15]}, random crop: {size: 20}", CLIP)
    for pipeline in single, several:
        got, expected = (pipeline.batch(image=[clip] * 30, epoch=0, index=range(30)) for clip in (path, frames))
        assert as_bytes([got]) == as_bytes([expected])


@pytest.mark.parametrize("degrees", [90, 180, -90])
@pytest.mark.parametrize("hflip", [False, True])
def test_a_video_is_turned_upright(degrees, hflip, tmp_path):
    path = write(tmp_path / "a.mp4", times=range(3), turn={"degrees": degrees, "hflip": hflip})
    upright = np.rot90(decoded(path), degrees // 90, (1, 2))[:, :, :: -1 if hflip else 1]
    assert np.array_equal(load("", CLIP)(image=path)["image"], upright)
    assert np.array_equal(load("crop: {box: [2, 1, 11, 9]}", CLIP)(image=path)["image"], upright[:, 1:9, 2:11])


def test_only_the_group_of_a_clip_is_decoded(tmp_path):
    path = write(tmp_path / "a.mp4")
    frames = decoded(path)
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in list(container.demux(video=0))[12:36]:
            data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)
    assert np.array_equal(load("sample frames: {count: 8, start: 1}", CLIP)(image=path)["image"], frames[-8:])
    with refused("read as a video") as caught:
        load("sample frames: {count: 8, start: 0.5}", CLIP)(image=path)
    assert caught.value.kind == "damaged"


def test_videos_in_folders_tars_and_other_stores(tmp_path):
    paths = [write(tmp_path / "in" / name, times=range(9)) for name in ("cat/a.MP4", "cat/b.mkv", "dog/c.mp4")]
    save(tmp_path / "in/cat/a.jpg", noise(8, 8, 3))
    expected = np.stack([decoded(path) for path in paths])
    fsspec.filesystem("memory").put(str(tmp_path / "in"), "/videos", recursive=True)
    for data in tmp_path / "in", "memory://videos":
        (batch,) = load("", CLIP, "data: {labels: folders, cache: 1 MiB}", threads=2).loader(data, batch_size=4)
        assert np.array_equal(batch["image"], expected) and batch["label"].tolist() == [0, 0, 1]
    shard = write_tar(tmp_path / "a.tar", [(f"{i}.mp4", path.read_bytes()) for i, path in enumerate(paths)])
    (batch,) = load("", CLIP, "data: {source: {image: mp4}}").loader(shard, batch_size=4)
    assert np.array_equal(batch["image"], expected)
    assert next(iter(augspec.load(CONFIGS / "kinetics-video.yaml").loader(tmp_path / "in")))["image"].shape == (
        (3, 8, 3, 224, 224)
    )


def test_a_video_beside_its_frames_or_among_photographs_is_no_sample(tmp_path):
    for name in "a.mp4", "b/source.mp4":
        write(tmp_path / name, times=range(3))
    for name in "a/1.png", "a/2.png", "b/1.png", "b/2.png":
        save(tmp_path / name, noise(8, 8, 3))
    assert next(iter(load("", CLIP).loader(tmp_path, batch_size=9)))["image"].shape == (2, 2, 8, 8, 3)
    assert next(iter(load("").loader(tmp_path, batch_size=9)))["image"].shape == (4, 8, 8, 3)


def test_a_video_that_does_not_fit_its_field(tmp_path):
    path = write(tmp_path / "a.mp4", times=range(3))
    for attempt in lambda: load("")(image=path), lambda: load("").loader(tmp_path):
        with refused("`frames: any`"):
            attempt()
    with refused("lossy"):
        load("", "mask: {kind: mask, frames: any}")(mask=path)


@pytest.mark.parametrize("muxing", [{}, {"movflags": "faststart"}], ids=str)
def test_a_truncated_video_is_a_bad_file(muxing, tmp_path):
    write(tmp_path / "a.mp4", muxing=muxing)
    cut_in_half(write(tmp_path / "b.mp4", muxing=muxing))
    with pytest.warns(augspec.DataWarning, match="b.mp4"):
        (batch,) = load("sample frames: {count: 1, start: 0}", CLIP, "data: {on error: skip}").loader(tmp_path)
    assert batch["index"].tolist() == [0]


def test_a_playlist_and_a_sound_are_no_videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "other.mkv", times=range(3))
    with refused("PyAV cannot read it"):
        load("", CLIP)(image=save(tmp_path / "a.mp4", "ffconcat version 1.0\nfile other.mkv\n"))
    with av.open(sound := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    with refused("no video stream"):
        load("", CLIP)(image=sound.getvalue())


@pytest.mark.parametrize("damage", ["cut", "cut between packets", "hole"])
@pytest.mark.parametrize("name", ["vp9.webm", "vp8.webm", "uneven.mkv", "gaps.avi", "motion-jpeg.avi", "b-frames.avi"])
def test_a_damaged_video_is_no_shorter_one(name, damage, tmp_path):
    path = write(tmp_path / name, **VIDEOS[name][0])
    data = path.read_bytes()
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    start, end = packets[25][0] + packets[25][1] // 2, packets[30][0]
    hole = data[:start] + bytes(end - start) + data[end:]
    path.write_bytes({"cut": data[:start], "cut between packets": data[: sum(packets[25])], "hole": hole}[damage])
    with refused("truncated|damaged|index lists") as caught:
        load("sample frames: {count: 1, start: 0}", CLIP)(image=path)
    assert caught.value.kind == "damaged"


def test_a_frame_that_the_decoder_patches_up_is_damage(tmp_path):
    path = write(tmp_path / "a.avi", codec="mpeg4", options={"g": "12"})
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[24]
    data[packet.pos + packet.size // 2 : packet.pos + packet.size] = bytes(packet.size - packet.size // 2)
    path.write_bytes(data)
    assert len(decoded(path)) == COUNT
    with refused("one of its frames is damaged"):
        load("sample frames: {count: 1, start: 0.6}", CLIP)(image=path)


def test_sound_videos_with_odd_headers(tmp_path):
    def check(path, data):
        assert np.array_equal(load("", CLIP)(image=save(path, data))["image"], decoded(path))

    live = write(tmp_path / "live.webm", **VIDEOS["vp8.webm"][0], muxing={"live": "1"})
    check(live, live.read_bytes())
    check(live, live.read_bytes()[:-5])
    closed = write(tmp_path / "closed.mkv")
    check(closed, closed.read_bytes() + bytes(100))
    avi = write(tmp_path / "a.avi", codec="mpeg4", options={})
    data = avi.read_bytes()
    at = data.index(b"strh") + 40
    for count in 0, COUNT + 3, 1 << 30:
        miscounted = data[:at] + count.to_bytes(4, "little") + data[at + 4 :]
        check(avi, miscounted)
        check(avi, miscounted[: miscounted.rindex(b"idx1")])
