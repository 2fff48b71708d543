"""The caller's readers, and objects that slice as arrays do."""

import gc
import io
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref

import augspec
import fsspec
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from helpers import GREY, as_bytes, cli, load, noise, python, refused, save, write_tar

CROP = "random crop: {size: 8}"
CLIP = "image: {kind: image, frames: any}"


class Watched:
    """An array that notes what is sliced out of it, and has no `__array__`."""

    def __init__(self, array):
        self.shape, self.dtype, self._array, self.asked = array.shape, array.dtype, array, []

    def __len__(self):
        return len(self._array)

    def __getitem__(self, box):
        self.asked.append(box)
        return self._array[box]

    def elements(self):
        return [self._array[box].size for box in self.asked]


def read_h5(file):
    return h5py.File(file)["image"]


def h5(pixels, **options):
    with h5py.File(file := io.BytesIO(), "w") as opened:
        opened.create_dataset("image", data=pixels, **options)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


PICTURES = [noise(20, 30, 3, seed=i) for i in range(4)]


def h5_folder(folder):
    for i, picture in enumerate(PICTURES):
        save(folder / f"{i}.{'H5' if i % 2 else 'h5'}", h5(picture))
    return folder


def cropped():
    return as_bytes(load(CROP).loader({"image": PICTURES}, batch_size=2))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("source", ["folder", "paths", "bytes", "tar", "parquet", "csv", "file system"])
def test_a_reader_gets_the_files_of_every_source(source, threads, tmp_path):
    files = [h5(picture) for picture in PICTURES]
    paths = sorted(h5_folder(tmp_path / "all").iterdir())
    save(tmp_path / "all/notes.bin", "no sample")
    pq.write_table(pa.table({"image": files}), tmp_path / "a.parquet")
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/readers/{i}.h5": file for i, file in enumerate(files)})
    data = {
        "folder": tmp_path / "all",
        "paths": {"image": paths},
        "bytes": {"image": files},
        "tar": write_tar(tmp_path / "a.tar", [(f"{i}.scan.h5", file) for i, file in enumerate(files)]),
        "parquet": tmp_path / "a.parquet",
        "csv": save(tmp_path / "a.csv", "image\n" + "".join(f"all/{path.name}\n" for path in paths)),
        "file system": "memory://readers",
    }[source]
    rest = "data: {source: {image: scan.h5}}" if source == "tar" else ""
    pipeline = load(CROP, rest=rest, threads=threads, readers={".other": np.load, ".h5": read_h5})
    assert as_bytes(pipeline.loader(data, batch_size=2)) == cropped()


def test_the_longest_suffix_counts_and_pairs_files(tmp_path):
    mask = noise(20, 30, seed=9)
    save(tmp_path / "images/a.1.RAW.GZ", npy(PICTURES[0]))
    save(tmp_path / "images/a.1_seg.raw.gz", npy(mask))
    save(tmp_path / "depth/a.1.png", mask)
    inputs = "image: {kind: image}, mask: {kind: mask}, depth: {kind: map}"
    rest = "data: {source: {image: images, mask: {path: images, suffix: _seg}, depth: depth}}"
    (batch,) = load("", inputs, rest, readers={"gz": lambda file: 1 / 0, ".raw.gz": np.load}).loader(tmp_path)
    assert (batch["image"] == PICTURES[0]).all() and (batch["mask"] == mask).all()
    assert (batch["depth"][..., 0] == mask).all()


def test_a_reader_comes_before_a_decoder_and_gets_a_real_file(tmp_path):
    def read(file):
        assert file.name == str(path) and file.read(4) == b"\x89PNG" and file.tell() == 4
        assert file.seek(-4, io.SEEK_END) == path.stat().st_size - 4 and file.read() == path.read_bytes()[-4:]
        assert file.seek(1 << 40) and file.read(1) == b""
        return PICTURES[1]

    path = save(tmp_path / "a.png", PICTURES[0])
    assert (load("", readers={".png": read})(image=path)["image"] == PICTURES[1]).all()


def test_bytes_without_a_name_go_to_each_reader_in_turn():
    pipeline = load("", readers={".h5": read_h5, ".raw": lambda file: np.load(io.BytesIO(file.read()[1:]))})
    assert (pipeline(image=b"?" + npy(PICTURES[0]))["image"] == PICTURES[0]).all()
    with refused("the reader for `.h5`: OSError"):
        pipeline(image=b"neither")


def test_a_crop_reads_little_of_a_large_file(tmp_path):
    class Counted(io.RawIOBase):
        def __init__(self, file):
            self.seek, self.tell, self._file = file.seek, file.tell, file

        def readinto(self, buffer):
            sizes.append(len(buffer))
            return self._file.readinto(buffer)

    sizes, scene = [], noise(2000, 2000, 3)
    pipeline = load("center crop: {size: 64}", readers={".h5": lambda file: read_h5(Counted(file))})
    crop = pipeline(image=save(tmp_path / "a.h5", h5(scene, chunks=(64, 64, 3))))["image"]
    assert (crop == scene[968:1032, 968:1032]).all() and sum(sizes) < 100_000


def test_a_scene_larger_than_memory_is_cut_into_windows(tmp_path):
    scene = Watched(np.broadcast_to(np.uint8(7), (500_000, 500_000)))
    pipeline = load(
        "", GREY, "data: {windows: {size: 16, stride: 400000}}", threads=1, readers={".x": lambda file: scene}
    )
    (batch,) = pipeline.loader(save(tmp_path / "a.x", "?"), batch_size=16)
    assert batch["image"].shape == (9, 16, 16, 1) and scene.elements() == [256] * 9


@augspec.step
def keep(image):
    return image


@pytest.mark.parametrize("then", ["", ", keep"])
def test_a_clip_is_asked_for_its_frames_and_its_crop_at_once(then, tmp_path):
    frames = noise(50, 20, 30, 3)
    clip = Watched(frames)
    steps = "sample frames: {count: 4, stride: 3, start: 0}, center crop: {size: 8}" + then
    save(tmp_path / "cat/a.x", "?")
    pipeline = load(steps, CLIP, "data: {labels: folders}", steps=[keep], threads=1, readers={".x": lambda file: clip})
    (batch,) = pipeline.loader(tmp_path)
    assert (batch["image"][0] == frames[0:10:3, 6:14, 11:19]).all()
    assert clip.asked == [np.s_[0:10:3, 6:14, 11:19, 0:3]]


@pytest.mark.parametrize("is_file", [False, True])
def test_a_volume_is_asked_for_its_patch_and_tells_its_spacing(is_file, tmp_path):
    voxels = noise(20, 30, 40)
    volume = Watched(voxels)
    volume.spacing = (2, 1, 1)
    given = save(tmp_path / "a.nrrd", "?") if is_file else volume
    inputs = "image: {kind: image, dimensions: 3, channels: 1}"
    options = {"readers": {".nrrd": lambda file: volume}}
    patch = load("center crop: {size: [4, 6, 8]}", inputs, **options)(image=given)["image"]
    assert (patch[..., 0] == voxels[8:12, 12:18, 16:24]).all() and volume.asked == [np.s_[8:12, 12:18, 16:24]]
    even = load("resize: {spacing: [1, 1, 1]}", inputs, **options)
    assert next(iter(even.loader(tmp_path if is_file else [{"image": volume}])))["image"].shape == (1, 40, 30, 40, 1)


def test_a_crop_finds_its_class_in_a_mask_that_is_read(tmp_path):
    mask = np.zeros((1500, 1500), np.uint8)
    mask[1234, 77] = 3
    steps = "random crop: {size: 16, containing: {field: mask, ids: [3]}}"
    pipeline = load(steps, "mask: {kind: mask}", readers={".h5": read_h5})
    for given in save(tmp_path / "a.h5", h5(mask)), Watched(mask):
        assert pipeline(mask=given)["mask"].max() == 3


def test_a_preview_of_a_long_clip_reads_only_the_frames_that_it_shows(tmp_path):
    clip = Watched(np.broadcast_to(np.uint8(7), (1000, 8, 8, 3)))
    pipeline = load("sample frames: {count: 2}", CLIP, readers={".x": lambda file: clip})
    pipeline.preview(save(tmp_path / "a.x", "?"), draws=1).save(tmp_path / "a.html")
    assert max(clip.elements()) == 4 * 8 * 8 * 3 and np.s_[0:751:250, 0:8, 0:8, 0:3] in clip.asked
    assert "image[750]" in (tmp_path / "a.html").read_text()


def test_frames_that_are_repeated_or_unevenly_spaced():
    frames = noise(12, 4, 4, 3)
    steps = "views: {into: clips, count: 3, steps: [sample frames: {count: 5, stride: [1, 4], if smaller: pad}]}"
    pipeline = load(steps, CLIP)
    for index in range(8):
        lazy, plain = (pipeline(image=clip, epoch=0, index=index) for clip in (Watched(frames), frames))
        assert as_bytes([lazy]) == as_bytes([plain])


@pytest.mark.parametrize("when", ["opened", "sliced"])
def test_an_exception_is_a_bad_file(when, tmp_path):
    class Torn(Watched):
        def __getitem__(self, box):
            raise KeyError("torn")

    def read(file):
        if not file.name.endswith("2.h5"):
            return read_h5(file)
        return Torn(PICTURES[0]) if when == "sliced" else Torn(PICTURES[0])[0]

    folder = h5_folder(tmp_path)
    with refused(r"2\.h5.*the reader for `.h5`: KeyError: 'torn' \(at .*test_readers.py"):
        list(load(CROP, readers={".h5": read}).loader(folder))
    with pytest.warns(augspec.DataWarning, match="torn"):
        (batch,) = load(CROP, rest="data: {on error: skip}", readers={".h5": read}).loader(folder, batch_size=4)
    assert batch["index"].tolist() == [0, 1, 3]


def test_a_failure_of_the_system_is_no_bad_file(tmp_path):
    def read(file):
        raise OSError(24, "Too many open files")

    with refused("Too many open files"):
        list(load(CROP, rest="data: {on error: skip}", readers={".h5": read}).loader(h5_folder(tmp_path)))


def test_a_file_that_changes_is_the_cause_of_what_a_reader_makes_of_it(tmp_path):
    def read(file):
        path.write_text("longer")
        with pytest.raises(OSError):
            file.read()
        return PICTURES[0]

    path = save(tmp_path / "a.x", "?")
    with refused("changed while it was read"):
        load("", readers={".x": read})(image=path)


class Lying(Watched):
    def __getitem__(self, box):
        return self._array


@pytest.mark.parametrize(
    ("result", "told"),
    [
        (noise(3, 20, 30), r"uint8 \[3, 20, 30\].*move the channels last"),
        (noise(20, 30, 4), "set `channels: 4`"),
        (noise(2, 20, 30, 3), "`frames: any`"),
        (noise(20), r"\[H, W, C\]"),
        (noise(0, 30, 3), "no pixels"),
        (noise(20, 30, 3, dtype="u2"), "uint16.*dtype: uint16"),
        (np.full((20, 30, 3), "a"), "not plain numbers"),
        ({"image": 1}, "gave a dict"),
        (Lying(noise(20, 30, 3)), r"gave uint8 \[20, 30, 3\] for a part of \[8, 8, 3\]"),
    ],
)
def test_a_wrong_result_names_the_reader(result, told, tmp_path):
    with refused(f"the reader for `.x`: .*{told}") as caught:
        load(CROP, readers={".x": lambda file: result})(image=save(tmp_path / "a.x", "?"))
    assert caught.value.kind == "mismatch"


@pytest.mark.parametrize("readers", [read_h5, {".h5": "image"}, {"": read_h5}, {"*.h5": read_h5}, {5: read_h5}])
def test_readers_that_are_none(readers):
    with pytest.raises(augspec.ConfigError, match="a function for each suffix"):
        load("", readers=readers)


def test_other_kinds_are_read_whole_and_converted(tmp_path):
    boxes = np.float32([[1, 2, 8, 9]])
    depth = noise(20, 30, dtype=">f8")
    files = {name: save(tmp_path / f"{name}.x", npy(array)) for name, array in {"boxes": boxes, "depth": depth}.items()}
    sample = load("", "depth: {kind: map}, boxes: {kind: boxes}", readers={".x": np.load})(**files)
    assert (sample["boxes"] == boxes).all() and (sample["depth"][..., 0] == depth).all()


def test_readers_stay_with_a_pipeline_and_do_not_keep_it(tmp_path):
    pipeline = load(CROP, readers={".h5": read_h5})
    for other in pickle.loads(pickle.dumps(pipeline)), augspec.load([pipeline, {"seed": 0}]):
        assert as_bytes(other.loader(h5_folder(tmp_path), batch_size=2)) == cropped()

    class Owner:
        def __init__(self):
            self.pipeline = load("", readers={".h5": lambda file: self})

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


def test_workers_are_forked_while_a_loader_reads(tmp_path):
    code = """if True:
        import augspec, augspec.torch, glob, h5py, sys, torch
        readers = {".h5": lambda file: h5py.File(file)["image"]}
        pipeline = augspec.load("steps: [center crop: {size: 8}]", threads=2, readers=readers)
        busy = pipeline.loader(sys.argv[1], batch_size=1).repeat()
        next(busy)
        dataset = augspec.torch.Dataset([{"image": path} for path in glob.glob(sys.argv[1] + "/*")], pipeline)
        workers = torch.utils.data.DataLoader(dataset, num_workers=2, multiprocessing_context="fork")
        print(sum(int(batch["image"].sum()) for batch in workers))"""
    expected = sum(int(picture[6:14, 11:19].sum()) for picture in PICTURES)
    assert int(python(code, h5_folder(tmp_path), timeout=300)) == expected


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_reader_and_is_no_bad_file(threads, tmp_path):
    code = """if True:
        import augspec, signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        def read(file):
            print(flush=True)
            while True:
                file.raw.read(1), time.sleep(0.01)
        config = "{steps: [], data: {on error: skip}}"
        loader = augspec.load(config, threads=int(sys.argv[2]), readers={".h5": read}).loader(sys.argv[1])
        try: next(iter(loader))
        except KeyboardInterrupt: del loader; sys.exit(7)"""
    command = [sys.executable, "-c", code, h5_folder(tmp_path), str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 7
        finally:
            process.kill()


def test_the_commands_take_readers_from_a_file_of_steps(tmp_path):
    own = save(tmp_path / "own.py", "import h5py\nreaders = {'.h5': lambda file: h5py.File(file)['image']}")
    config = save(tmp_path / "a.yaml", f"steps: [{CROP}]")
    folder = h5_folder(tmp_path / "in")
    assert "`--steps FILE.py`" in cli("run", config, folder, "--output", tmp_path / "none", status=1)
    cli("run", config, folder, "--steps", own, "--output", tmp_path / "out", "--batch-size", 2)
    assert as_bytes(map(np.load, sorted((tmp_path / "out").glob("*.npz")))) == cropped()
    cli("verify", tmp_path / "out", "--steps", own)


def stored(kind, array, tmp_path):
    if kind == "memmap":
        np.save(tmp_path / "a.npy", array)
        return np.load(tmp_path / "a.npy", mmap_mode="r")
    if kind == "zarr":
        return zarr.create_array({}, data=array)
    return read_h5(io.BytesIO(h5(array))) if kind == "h5py" else Watched(array)


@pytest.mark.parametrize("kind", ["h5py", "zarr", "memmap", "own"])
def test_an_array_like_is_a_field(kind, tmp_path):
    arrays = noise(3, 300, 200, 3, dtype="u2")
    # Out of range, and outside the crop, so that reading all would be an error.
    arrays[:, 0, 0] = 999
    pipeline = load("center crop: {size: 8}", "image: {kind: image, dtype: uint16, range: [0, 255]}")
    expected = arrays[:, 146:154, 96:104]
    one = stored(kind, arrays[0], tmp_path)
    assert (pipeline(image=one)["image"] == expected[0]).all()
    assert (next(iter(pipeline.loader([{"image": one}])))["image"] == expected[0]).all()
    (tmp_path / "all").mkdir()
    all_of_them = stored(kind, arrays, tmp_path / "all")
    assert (pipeline.batch(image=all_of_them)["image"] == expected).all()
    assert (next(iter(pipeline.loader({"image": all_of_them}, batch_size=3)))["image"] == expected).all()


@pytest.mark.parametrize("shape", [(5, 7, 3), (40, 900, 3), (900, 40, 3)])
def test_a_state_knows_an_array_like_by_its_numbers(shape):
    array = noise(*shape)
    lazy = Watched(array)
    loader = load("center crop: {size: 4}").loader([{"image": lazy}])
    loader.load_state_dict(load("center crop: {size: 4}").loader([{"image": array}]).state_dict())
    assert max(lazy.elements()) < 2000
    with refused("dataset"):
        loader.load_state_dict(load("center crop: {size: 4}").loader([{"image": array + 1}]).state_dict())


def test_objects_of_an_unknown_library_are_sliced_in_turn():
    class Shared(Watched):
        def __getitem__(self, box):
            assert in_use.acquire(blocking=False)
            time.sleep(0.002)
            in_use.release()
            return self._array[box]

    in_use = threading.Lock()
    batch = load("", threads=4).batch(image=[Shared(picture) for picture in PICTURES * 4])
    assert (batch["image"] == PICTURES * 4).all()
