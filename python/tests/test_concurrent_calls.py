"""A dataset's `__getitem__` on `fetchers` threads, and a `parallel` step on the pipeline's."""

import collections
import gc
import pickle
import threading

import augspec
import augspec.torch
import numpy as np
import pytest
from helpers import LABELLED, as_bytes, column, load, noise, numbers_of, photos, python, refused

STEPS = "random resized crop: {size: 8}, horizontal flip"
# A failing test waits so long. A passing one never does.
PATIENCE = 20


class Photos:
    """Each thread fills one array anew for each item. `before` is called with the item's number."""

    def __init__(self, length=40, before=lambda number: None):
        self.length, self.before, self.offset = length, before, 0
        self.asked = []
        self.local = threading.local()

    def __len__(self):
        return self.length

    def __getitem__(self, number):
        self.asked.append(number)
        self.before(number)
        pixels = vars(self.local).setdefault("pixels", np.empty((12, 12, 3), np.uint8))
        pixels[:] = noise(12, 12, 3, seed=number)
        return pixels, number + self.offset


def pipeline(data="", steps=STEPS, **options):
    return load(steps, LABELLED, f"data: {{{data}}}", **options)


def meeting(count):
    """The first `count` calls return only once all of them are under way."""
    barrier, calls = threading.Barrier(count), iter(range(10**6))
    return lambda *_: next(calls) < count and barrier.wait(PATIENCE)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("data", ["shuffle: true", "shuffle: true, repeats: 2", "cache: 1 MiB", "windows: {size: 6}"])
def test_fetchers_change_no_byte_and_no_state(data, threads):
    results = []
    for fetchers in (1, 5):
        loader = pipeline(data, threads=threads).loader(Photos(), batch_size=3, fetchers=fetchers)
        results.append((as_bytes([*loader, *loader]), loader.state_dict()))
    assert results[0] == results[1]


@pytest.mark.parametrize("make", [augspec.Pipeline.loader, augspec.torch.Loader])
@pytest.mark.parametrize(("batch_size", "threads"), [(1, 1), (3, 2), (32, 2)])
def test_all_fetchers_work_at_once_and_read_each_item_once(make, batch_size, threads):
    meet, callers = meeting(8), set()
    dataset = Photos(before=lambda _: (callers.add(threading.get_ident()), meet()))
    loader = make(pipeline("shuffle: true", threads=threads), dataset, batch_size=batch_size, fetchers=8)
    assert sorted(column(loader, "label")) == sorted(dataset.asked) == list(range(40))
    assert len(callers) == 8


def test_fetchers_work_ahead_on_a_part_of_a_mix():
    data = "mix: {own: {share: 1}, other: {share: 3}}"
    other = [(noise(12, 12, 3), 100)] * 50
    alone = pipeline(data).loader({"own": Photos(), "other": other}, batch_size=4)
    many = pipeline(data).loader({"own": Photos(before=meeting(8)), "other": other}, batch_size=4, fetchers=8)
    assert as_bytes(many) == as_bytes(alone)


def test_fetchers_read_only_the_batch_that_is_asked_for():
    dataset = Photos(before=meeting(4))
    pipeline().loader(dataset, batch_size=4, fetchers=8).batch(0, 2)
    assert sorted(dataset.asked) == [8, 9, 10, 11]


def test_fetchers_read_nothing_ahead_with_a_prefetch_of_0():
    dataset = Photos()
    next(iter(pipeline().loader(dataset, batch_size=4, prefetch=0, fetchers=8)))
    assert sorted(dataset.asked) == [0, 1, 2, 3]


@pytest.mark.parametrize("threads", [1, 2])
def test_what_was_fetched_ahead_does_not_outlive_its_epoch(threads):
    dataset = Photos()
    loader = pipeline(threads=threads).loader(dataset, batch_size=2, fetchers=4)
    assert column(loader, "label") == list(range(40))
    dataset.offset = 100
    batches = iter(loader)
    assert column([next(batches), next(batches)], "label") == [100, 101, 102, 103]
    dataset.offset = 200
    loader.set_epoch(1)
    assert column(loader, "label") == list(range(200, 240))


def failing(errors):
    def before(number):
        if number in errors:
            raise errors[number]

    return before


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("on_error", ["skip", "replace"])
def test_fetchers_follow_on_error(on_error):
    dataset = Photos(before=failing({5: KeyError("five"), 6: KeyError("six"), 39: KeyError("last")}))
    alone, many = (pipeline(f"on error: {on_error}").loader(dataset, batch_size=4, fetchers=n) for n in (1, 8))
    assert as_bytes(many) == as_bytes(alone)
    assert many.skipped == alone.skipped and len(many.skipped) == 3


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("error", "on_error"), [(KeyError(), "fail"), (ConnectionError(), "skip"), (KeyboardInterrupt(), "skip")]
)
def test_an_error_of_a_fetcher_comes_with_its_own_batch(error, on_error, threads):
    errors = {9: error}
    loader = pipeline(f"on error: {on_error}", threads=threads).loader(
        Photos(before=failing(errors)), batch_size=4, fetchers=8
    )
    labels = []
    with pytest.raises(type(error)):
        for batch in loader:
            labels += batch["label"].tolist()
    assert labels == list(range(8))
    errors.clear()
    assert column(loader, "label") == list(range(8, 40))


def test_fetchers_end_with_their_loader():
    before = set(threading.enumerate())
    loader = pipeline(threads=1).loader(Photos(), batch_size=4, fetchers=4)
    next(iter(loader))
    started = set(threading.enumerate()) - before
    del loader
    gc.collect()
    for thread in started:
        thread.join(PATIENCE)
    assert len(started) == 4 and not any(thread.is_alive() for thread in started)


def test_fetchers_are_checked_and_pickled_and_leave_files_alone(tmp_path):
    for wrong in (0, -1, 2.5, "4", None, 10**6):
        with refused("`fetchers` is .*from 1"):
            pipeline().loader(Photos(), fetchers=wrong)
    items = collections.UserList((noise(12, 12, 3, seed=number), number) for number in range(6))
    loader = pipeline().loader(items, fetchers=3)
    copy = pickle.loads(pickle.dumps(loader))
    assert as_bytes(copy) == as_bytes(loader) and copy._options["fetchers"] == 3
    folder = photos(tmp_path, 3)
    assert as_bytes(load(STEPS).loader(folder, fetchers=3)) == as_bytes(load(STEPS).loader(folder))


def haze(image, *, density: float = 0.3, rng):
    return image + (255 - image) * density * rng.uniform(0.5, 1)


def with_step(function, steps="mine", parallel=True, data="", **options):
    step = augspec.step(name="mine", parallel=parallel)(function)
    return augspec.load(f"{{steps: [{steps}], data: {{{data}}}}}", steps=[step], **options)


@pytest.mark.parametrize(
    "steps",
    [
        "horizontal flip, mine: {density: [0.1, 0.5], p: 0.6}, center crop: {size: 8}",
        "views: {count: 2, into: two, steps: [mine]}",
        "mine, mixup, mine",
    ],
)
def test_parallel_changes_no_byte_and_no_fingerprint(steps, tmp_path):
    folder = photos(tmp_path, 11)
    serial, parallel = (with_step(haze, steps, parallel, threads=4) for parallel in (False, True))
    parallel = pickle.loads(pickle.dumps(parallel))
    assert as_bytes(parallel.loader(folder, batch_size=4)) == as_bytes(serial.loader(folder, batch_size=4))
    assert parallel.fingerprint == serial.fingerprint


MEET = None


def after_meeting(image):
    MEET()
    return image


@pytest.mark.parametrize("way", ["call", "files", "arrays", "list", "dataset", "torch"])
def test_a_parallel_step_runs_on_all_threads(way, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "MEET", meeting(6))
    images = noise(24, 4, 4, 3)
    pipeline = with_step(after_meeting, threads=6)
    pipeline = pickle.loads(pickle.dumps(pipeline)) if way == "files" else pipeline
    # Only a dataset's own `__getitem__` gets one batch after another.
    ways = {
        "call": lambda: [pipeline.batch(image=images)],
        "files": lambda: pipeline.loader(photos(tmp_path, 24), batch_size=3),
        "arrays": lambda: pipeline.loader({"image": images}, batch_size=3),
        "list": lambda: pipeline.loader(list(images), batch_size=3),
        "dataset": lambda: pipeline.loader(collections.UserList(images), batch_size=6),
        "torch": lambda: augspec.torch.Loader(pipeline, photos(tmp_path, 24), batch_size=3),
    }
    assert sum(len(batch["image"]) for batch in ways[way]()) == 24


def test_arrays_may_change_between_epochs_under_a_parallel_step():
    images = np.zeros((12, 4, 4, 3), np.uint8)
    loader = with_step(lambda image: image, threads=4).loader({"image": images}, batch_size=2)
    for value in range(3):
        images[:] = value
        assert numbers_of(loader) == [value] * 12


def test_the_first_error_of_a_parallel_step_is_raised_whatever_on_error_says():
    def picky(image):
        if image.flat[0] >= 5:
            raise KeyError(int(image.flat[0]))
        return image

    images = np.arange(16, dtype=np.uint8).reshape(16, 1, 1, 1).repeat(3, 3)
    with pytest.raises(KeyError, match=r"^5") as raised:
        list(with_step(picky, data="on error: skip", threads=4).loader({"image": images}, batch_size=8))
    assert "row 5" in "".join(getattr(raised.value, "__notes__", ["row 5"]))


BUSY = """
import augspec, numpy as np, os, signal, sys, threading, time

under_way = set()
may_end = threading.Event()
may_end.set()

def busy():
    under_way.add(threading.get_ident())
    time.sleep(0.01)
    may_end.wait()
    under_way.discard(threading.get_ident())

class Slow:
    def __len__(self):
        return 10**5
    def __getitem__(self, number):
        busy()
        return np.full((2, 2, 3), number % 256, np.uint8)

@augspec.step(parallel=True)
def slow(image):
    busy()
    return image

steps = ["slow"] if sys.argv[1] == "step" else []
data = Slow() if sys.argv[1] == "fetchers" else {"image": np.arange(10**5).astype("u1").repeat(12).reshape(-1, 2, 2, 3)}
loader = augspec.load({"steps": steps}, steps=[slow], threads=4).loader(data, batch_size=4, fetchers=4)
batches = iter(loader)
first = lambda: int(next(batches)["image"][0, 0, 0, 0])
first()
"""


@pytest.mark.parametrize("busy", ["fetchers", "step"])
def test_python_may_fork_and_exit_while_calls_are_under_way(busy):
    # It runs after augspec's own, which was registered later.
    check = "import atexit; atexit.register(lambda: print(len(under_way)))"
    code = """
if os.fork() == 0:
    os._exit(first())
print(os.waitstatus_to_exitcode(os.wait()[1]), first())
"""
    assert python(check + BUSY + code, busy, timeout=60).split() == ["4", "4", "0"]


@pytest.mark.parametrize("busy", ["fetchers", "step"])
def test_ctrl_c_does_not_wait_for_calls_and_loses_no_batch(busy):
    code = """
may_end.clear()
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
seen = [0]
try:
    while True:
        seen.append(first())
except KeyboardInterrupt:
    may_end.set()
batches = iter(loader)
seen += [first(), first()]
print(seen == list(range(0, 4 * len(seen), 4)))
"""
    assert python(BUSY + code, busy, timeout=60).split() == ["True"]
