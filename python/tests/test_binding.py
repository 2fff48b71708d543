"""Arrays, habits, threads and processes."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc

import augspec
import numpy as np
import pytest
import torch
from helpers import CONFIGS, ROOT, as_bytes, cli, load, noise, photos, python, refused, save
from PIL import Image

CROP, KEY = "random resized crop: {size: 64}", {"epoch": 0, "index": 3}
COUNT_THREADS = "import augspec, os, sys, numpy as np\ndef threads(): return len(os.listdir('/proc/self/task'))\n"


def test_every_form_of_input(tmp_path):
    image = noise(20, 30, 3)
    path, frozen, pipeline = save(tmp_path / "a.png", image), image.copy(), load(CROP)
    frozen.flags.writeable = False
    forms = [
        frozen,
        np.asfortranarray(image),
        image.repeat(2, 1)[:, ::2],
        image[::-1].copy()[::-1],
        torch.from_numpy(image),
    ]
    forms += [
        Image.fromarray(image),
        Image.fromarray(image).convert("RGBA"),
        path,
        str(path),
        path.read_bytes(),
        bytearray(path.read_bytes()),
    ]
    wanted = pipeline(image=image, **KEY)["image"]
    assert all(np.array_equal(pipeline(image=form, **KEY)["image"], wanted) for form in forms)
    assert (pipeline.batch(image=forms, epoch=0, index=np.full(len(forms), 3))["image"] == wanted).all()


def test_nothing_is_copied_and_memory_is_reused_only_when_free():
    pipeline, images = load("invert"), noise(4, 300, 300, 3)
    tracemalloc.start()
    row = pipeline.batch(image=images)["image"][1, 5]
    assert tracemalloc.get_traced_memory()[1] < images.nbytes / 10
    tracemalloc.stop()
    other = pipeline.batch(image=images[::-1])["image"]
    assert np.array_equal(row, 255 - images[1, 5]) and row.flags.writeable
    address = other.ctypes.data
    del other
    assert pipeline.batch(image=images)["image"].ctypes.data == address


def test_the_gil_is_released():
    pipeline, images, ticks = load("median blur: {size: 15}", threads=1), noise(4, 200, 200, 3), 0
    interval = sys.getswitchinterval()
    # With no forced switch, this thread can run only while the worker is without the GIL.
    sys.setswitchinterval(1000)
    try:
        (worker := threading.Thread(target=lambda: pipeline.batch(image=images))).start()
        while worker.is_alive():
            ticks += 1
            worker.join(0.0001)
    finally:
        sys.setswitchinterval(interval)
    assert ticks > 0


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"image": noise(4, 4, 3, dtype="f4")}, "inputs: {image: {kind: image, channels: 3, dtype: float32}}"),
        ({"image": noise(4, 4, 5)}, "channels: 5"),
        ({"image": noise(3, 8, 8)}, "move the channels last"),
        ({"image": noise(4, 4, 3), "seg": noise(4, 4)}, "inputs: {seg: {kind: mask, dtype: uint8}}"),
        ({"image": noise(0, 4, 3)}, "a side must be from 1"),
        ({"image": None}, "give numbers"),
        ({"image": noise(4, 4, 3), "epoch": 1}, "together"),
        ({"image": noise(4, 4, 3), "epoch": 1, "index": -1}, "whole number"),
        ({}, "`image` is missing"),
    ],
)
def test_errors_show_the_fix(fields, fix):
    with pytest.raises(augspec.DataError) as caught:
        load("")(**fields)
    assert fix in str(caught.value) and isinstance(caught.value, ValueError)


def test_samples_of_unequal_size():
    images = [noise(4, 4, 3), noise(4, 5, 3)]
    with refused(r"sample 1.*\[4, 5, 3\].*sample 0.*stack: false"):
        load("").batch(image=images)
    assert [one.shape for one in load("", rest="outputs: {image: {stack: false}}").batch(image=images)["image"]] == [
        (4, 4, 3),
        (4, 5, 3),
    ]


def test_a_cropping_dictionary_loads_as_it_is():
    keys = {"random crop": True, "shared crops": False, "ultra grid": False, "crop size": None, "min crop size": 0.5}
    keys |= {"subsample": {"N": np.int64(16), "sampling": "halton"}, "extras": ("sobel",), "dest size": 8}
    pipeline = augspec.load(keys, overrides={"subsample.N": 25})
    assert pipeline(image=noise(20, 20, 3))["sobel"].shape == (25, 6) and "sobel: gradients" in repr(pipeline)
    with pytest.warns(augspec.ConfigWarning, match="write `dest size`"):
        assert (
            augspec.load({"dest_size": 8}).fingerprint
            == augspec.load({"dest size": 8}).fingerprint
            != pipeline.fingerprint
        )


def run_batch(pipeline):
    return as_bytes([pipeline.batch(image=noise(64, 80, 80, 3), epoch=0, index=range(64))])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pipeline_pickles(method):
    pipeline = load(CROP)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(run_batch, (pipeline,)).get(120) == run_batch(pipeline)
    assert pickle.loads(pickle.dumps(pipeline)).to_yaml() == pipeline.to_yaml()


def test_a_forked_child_goes_on(tmp_path):
    code = """
pipeline = augspec.load({"steps": [{"random crop": {"size": 8}}]}, threads=3)
loader = pipeline.loader(sys.argv[1], batch_size=2)
def work(): return pipeline.batch(image=np.arange(64 * 99 * 99 * 3, dtype="u4").astype("u1").reshape(64, 99, 99, 3), epoch=0, index=range(64))["image"].sum(), next(iter(loader))["image"].sum()
work()
if child := os.fork(): os.waitpid(child, 0)
print(work(), flush=True)"""
    child, parent = python(COUNT_THREADS + code, photos(tmp_path, 6), timeout=60).splitlines()
    assert child == parent


def stack(folder):
    """One file. Files of their own are fetched by threads that only wait, whenever they seem slow to come."""
    np.save(folder / "stack.npy", noise(8, 24, 32, 3))
    return folder / "stack.npy"


def test_dropped_iterators_leave_nothing(tmp_path):
    code = """
pipeline = augspec.load({"steps": [{"resize": {"size": 128}}]}, threads=2)
for _ in range(2):
    for _ in range(500): next(iter(pipeline.loader(sys.argv[1], batch_size=4)))
    print(threads(), open("/proc/self/statm").read().split()[1])"""
    (threads, pages), (later_threads, later_pages) = (
        map(int, line.split()) for line in python(COUNT_THREADS + code, stack(tmp_path)).splitlines()
    )
    assert later_threads <= threads + 1 and later_pages < pages + 2000


def test_one_thread_means_no_more(tmp_path):
    code = """
for _ in range(3):
    if not os.fork(): break
else: [os.wait() for _ in range(3)]
before = threads()
batches = augspec.load({"steps": []}, threads=1).loader(sys.argv[1], batch_size=4).repeat()
next(batches), os.write(1, b"%d " % (threads() - before))"""
    assert python(COUNT_THREADS + code, stack(tmp_path)).split() == ["0"] * 4


def test_ctrl_c_interrupts_a_waiting_loader(tmp_path):
    code = """if True:
        import augspec, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        loader = augspec.load({"steps": [{"median blur": {"size": 31}}] * 200}, threads=2).loader(sys.argv[1])
        try: print(flush=True), next(iter(loader))
        except KeyboardInterrupt: del loader; sys.exit(7)"""
    with subprocess.Popen(
        [sys.executable, "-c", code, photos(tmp_path, 2, size=(999, 999))], stdout=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 7
        finally:
            process.kill()


def test_python_rust_and_the_command_give_the_same_bytes(tmp_path):
    sample, y, x, channel = np.mgrid[:8, :218, :178, :3]
    images, config = (31 * sample + y + 2 * x + 85 * channel).astype("u1"), CONFIGS / "ultra-grid.yaml"
    batch = augspec.load(config, {"seed": 5}).batch(image=images, epoch=0, index=range(8))
    np.save(tmp_path / "in.npy", images)
    cli("run", config, tmp_path / "in.npy", "--output", tmp_path / "out", "--seed", 5)
    assert as_bytes([np.load(tmp_path / "out/batch-000000.npz")]) == as_bytes([batch | {"index": np.arange(8)}])
    rust = subprocess.run(
        ["cargo", "run", "--locked", "--quiet", "--profile=test", "--example", "batch", config, "seed=5"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    checksums = [
        int(array.ravel().view("u1").astype("u8") @ np.arange(1, array.nbytes + 1, dtype="u8"))
        for array in batch.values()
    ]
    assert [int(line.split()[-1]) for line in rust.stdout.splitlines()] == checksums


def test_monitors():
    assert augspec.mean_metrics([{"loss": 1, "iou": torch.tensor(0.5)}, {"iou": 1.0, "loss": np.float32(2)}]) == {
        "loss": 1.5,
        "iou": 0.75,
    }
    with refused("`iou`"):
        augspec.mean_metrics([{"loss": 1}, {"loss": 1, "iou": 1}])
    gradients = {"a": [np.float32([1, -3]), None], "b": torch.full((2, 2), 5.0, requires_grad=True)}
    assert augspec.check_gradients(gradients, min=4, max=9) == (True, False, 3)
    assert augspec.check_gradients([np.float32([np.nan])], min=0, max=9).exploded
