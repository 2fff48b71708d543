"""`.npy` and `.npz` inputs: files that change or are damaged, their layouts, and keys that they have no use for."""

import hashlib
import os
import warnings
import zipfile

import augspec
import numpy as np
import pytest
from helpers import load, noise, python, refused, save

WRITERS = {"a.npy": np.save, "a.npz": np.savez, "packed.npz": np.savez_compressed}
PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def loader(path, data="", inputs="image: {kind: image}", threads=1):
    return load("", inputs, f"data: {{{data}}}", threads=threads).loader(path)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("count", [2, 8, 20], ids=["shorter", "as long", "longer"])
@pytest.mark.parametrize("stored", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("side", [8, 120])
def test_saving_over_an_open_file_is_an_error(name, count, stored, side, tmp_path):
    images, path = noise(8, side, side, 3), tmp_path / name
    WRITERS[name](path, stored(images))
    batches = iter(loader(path, "batch size: 4"))
    assert np.array_equal(next(batches)["image"], images[:4])
    WRITERS[name](path, stored(noise(count, side, side, 3, seed=1)))
    with refused(f"{name}.*was changed"):
        next(batches)


def test_saving_while_threads_read_gives_no_other_data(tmp_path):
    path = tmp_path / "a.npy"
    for _ in range(10):
        np.save(path, np.full((64, 128, 128, 3), 1, "u1"))
        batches = loader(path, "batch size: 16", threads=2).repeat()
        next(batches)
        np.save(path, np.full((64, 128, 128, 3), 2, "u1"))
        with refused("was changed"):
            for _ in range(20):
                assert (next(batches)["image"] == 1).all()


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be replaced")
def test_a_file_that_is_replaced_whole_is_read_to_its_end(tmp_path):
    images = noise(4, 8, 8, 3)
    np.save(tmp_path / "a.npy", images)
    opened = loader(tmp_path / "a.npy")
    np.save(tmp_path / "b.npy", images[::-1])
    os.replace(tmp_path / "b.npy", tmp_path / "a.npy")
    assert np.array_equal(next(iter(opened))["image"], images)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_readers_do_not_disturb_each_other(tmp_path):
    np.savez(tmp_path / "a.npz", noise(300, 8, 8, 3))
    code = """
import augspec, os, sys, numpy as np
images = np.load(sys.argv[1])["arr_0"]
loader = augspec.load("steps: []\\ndata: {shuffle: true}", threads=1).loader(sys.argv[1])
child = os.fork()
right = all(np.array_equal(batch["image"], images[batch["index"]]) for _ in range(5) for batch in loader)
if not child:
    os._exit(not right)
print(right, os.waitpid(child, 0)[1])
"""
    assert python(code, tmp_path / "a.npz").split() == ["True", "0"]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_no_changed_byte_of_an_npz_gives_other_values(write, tmp_path):
    arrays, path = {"image": noise(2, 3, 3, 3), "id": np.array([5, 6])}, tmp_path / "a.npz"
    write(path, **arrays)
    whole, pipeline = path.read_bytes(), load("", "image: {kind: image}, id: {kind: label}", threads=1)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        os.utime(path, (1, 1))
        try:
            (batch,) = pipeline.loader(path)
        except augspec.DataError:
            continue
        assert all(np.array_equal(batch[name], array) for name, array in arrays.items()), at


def test_a_changed_pixel_is_refused_as_numpy_refuses_it(tmp_path):
    np.savez(path := tmp_path / "a.npz", image=noise(40, 64, 64, 3))
    damaged = bytearray(path.read_bytes())
    damaged[400_000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(zipfile.BadZipFile), np.load(path) as archive:
        archive["image"]
    with refused("a.npz.*damaged.*`image`.*checksum"):
        loader(path)


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs /proc")
def test_memory_does_not_grow_with_an_npz(tmp_path):
    code = f"import augspec, sys\nfor _ in augspec.load({{'steps': []}}, threads=1).loader(sys.argv[1]): pass\n{PEAK}"
    peaks = []
    for count in (64, 4096):
        np.savez(tmp_path / "a.npz", np.zeros((count, 128, 128, 3), "u1"))
        peaks.append(int(python(code, tmp_path / "a.npz")))
    assert peaks[1] < peaks[0] + 30_000


@pytest.mark.parametrize("shape", [(3, 150, 140, 3), (5000, 2, 3, 3)], ids=["few samples", "many samples"])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "<f4"])
def test_fortran_order_past_the_limit_is_read_in_place(shape, dtype, tmp_path):
    images = noise(*shape, dtype=dtype)
    np.save(tmp_path / "a.npy", np.asfortranarray(images))
    code = f"""
import augspec, sys, warnings, numpy as np
config = "inputs: {{image: {{kind: image, dtype: {images.dtype.name}}}}}\\nsteps: []\\ndata: {{shuffle: true}}"
with warnings.catch_warnings(record=True) as caught:
    batch = next(iter(augspec.load(config).loader(sys.argv[1])))
print(np.array_equal(batch["image"], np.load(sys.argv[1])[batch["index"]]), *(each.message for each in caught))
"""
    said = python(code, tmp_path / "a.npy", env=os.environ | {"AUGSPEC_MAX_IMAGE": str(images.nbytes - 1)})
    assert said.startswith("True") and "ascontiguousarray" in said


@pytest.mark.parametrize("write", [np.save, np.savez])
@pytest.mark.parametrize("width", [300, 3000], ids=["whole rows", "parts of rows"])
@pytest.mark.parametrize(
    ("field", "axes", "dtype"),
    [
        ("{kind: image}", (3,), "u1"),
        ("{kind: image, channels: 1, dtype: uint16}", (), ">u2"),
        ("{kind: map, channels: 2, dtype: float32}", (2,), "f4"),
        ("{kind: mask, dtype: int32}", (), "i4"),
    ],
)
def test_a_crop_reads_only_its_part(write, width, field, axes, dtype, tmp_path):
    arrays = noise(3, 90, width, *axes, dtype=dtype)
    write(tmp_path / "a", arrays)
    code = f"""
import augspec, sys, numpy as np
config = "inputs: {{x: {field}}}\\nsteps: [{{center crop: {{size: 10}}}}]"
print(next(iter(augspec.load(config).loader(sys.argv[1])))["x"].ravel().tolist())
"""
    cropped = python(code, next(tmp_path.iterdir()), env=os.environ | {"AUGSPEC_MAX_IMAGE": str(arrays[0].nbytes - 1)})
    assert cropped.strip() == str(arrays[:, 40:50, width // 2 - 5 : width // 2 + 5].ravel().tolist())


@pytest.mark.parametrize("count", [1, 50, 3000])
def test_the_identity_in_states_of_format_1(count, tmp_path):
    np.save(path := tmp_path / "a.npy", noise(count, 13, 11, 3))
    whole = path.read_bytes()
    step = -(-len(whole) // 256)
    pieces = b"".join(whole[at : at + min(step, 4096)] for at in range(0, len(whole), step))
    expected = hashlib.sha256(b"a.npy" + len(whole).to_bytes(8, "little") + pieces).hexdigest()[:32]
    # As 0.2.0 wrote it for this config.
    state = {"version": 1, "config": "6c3da283cf70e3e7cd1d7bc89ea17559", "epoch": 0, "batch": 0}
    state |= {"batch_size": 32, "world_size": 1}
    loader(path).load_state_dict(state | {"dataset": expected})
    with refused("dataset"):
        loader(path).load_state_dict(state | {"dataset": expected[::-1]})


@pytest.mark.parametrize("count", [-1, 0.5, np.nan])
def test_a_count_that_is_no_count(count, tmp_path):
    np.savez(tmp_path / "a.npz", image=noise(1, 8, 8, 3), boxes=[[[1.0, 1, 5, 5]]], **{"boxes count": [count]})
    with refused("`boxes count` is"):
        list(loader(tmp_path / "a.npz", inputs="image: {kind: image}, boxes: {kind: boxes, format: xyxy}"))


@pytest.mark.parametrize(
    ("name", "idle"),
    [
        ("a.npy", ["source", "labels", "exif"]),
        ("labelled.npz", ["source", "exif"]),
        ("a.png", ["source", "labels"]),
    ],
)
def test_keys_without_effect_warn(name, idle, tmp_path):
    np.save(tmp_path / "a.npy", noise(1, 4, 4, 3))
    np.savez(tmp_path / "labelled.npz", image=noise(1, 4, 4, 3), label=[3])
    save(tmp_path / "a.png", noise(4, 4, 3))
    for data, expected in (("source: {image: x}, labels: folders, exif: ignore, cache: 1 MB", idle), ("", [])):
        inputs = "image: {kind: image}" + ", label: {kind: label}" * (name == "labelled.npz")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            list(loader(tmp_path / name, data, inputs))
        assert [str(each.message).split("`")[1] for each in caught] == [f"data.{key}" for key in expected]
