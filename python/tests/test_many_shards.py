"""Tars are scanned once, and under `shuffle buffer` nothing is read of one until it is reached."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import EXPECTED, as_bytes, cli, column, encoded, load, noise, numbered, refused, save, write_tar

fcntl, pty = (pytest.importorskip(name) for name in ("fcntl", "pty"))
pytestmark = [
    pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="only Linux counts what a process reads"),
    pytest.mark.filterwarnings("error", "ignore:this loader and"),
]

SHARDS, EACH = 48, 400
NAME = ".augspec-index"
BUFFER = "shuffle buffer: 50"
PICTURE = encoded(numbered(7))


def write(path, numbers, label=lambda number: number):
    def members(number):
        caption = f"sample {number}, {'and more ' * (number % 12)}\n"
        contents = {"png": PICTURE, "cls": b"%d\n" % label(number), "txt": caption.encode()}
        return [(f"{number:06}.{extension}", content) for extension, content in contents.items()]

    path.parent.mkdir(exist_ok=True)
    return write_tar(path, itertools.chain(*map(members, numbers)))


def loader(path, data="", label="cls", declared="kind: label", image="png", **options):
    inputs = f"image: {{kind: image}}, label: {{{declared}}}"
    pipeline = load("", inputs, f"data: {{source: {{image: {image}, label: '{label}'}}, {data}}}", threads=2)
    return pipeline.loader(path, **{"batch_size": 8, "prefetch": 0} | options)


@contextlib.contextmanager
def counting_reads():
    """The local store reads by system calls, whose bytes the kernel counts."""

    def so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    read, before = [], so_far()
    yield read
    read.append(so_far() - before)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUGSPEC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for shard in range(SHARDS):
        write(folder / f"{shard:02}.tar", range(shard * EACH, (shard + 1) * EACH))
    cli("index", folder, "--output", folder.with_suffix(".index"))
    return folder


@pytest.fixture
def few(tmp_path):
    for shard in range(3):
        write(tmp_path / f"few/{shard}.tar", range(shard * 200, (shard + 1) * 200))
    return tmp_path / "few"


@pytest.mark.parametrize("kept_in", ["index", "cache"])
@pytest.mark.parametrize(("label", "declared"), [("cls", "kind: label"), ("txt", "kind: text")])
def test_only_the_shards_that_are_reached_are_read(many, kept_in, label, declared, cache):
    index = f"index: {many.with_suffix('.index')}," * (kept_in == "index")
    whole = loader(many, index, label, declared)
    members = many.with_suffix(".index").stat().st_size
    with counting_reads() as at_the_start:
        loader(many, index, label, declared)
    assert at_the_start[0] > 0.9 * members

    ranks = {"rank": 2, "world_size": 4}
    with counting_reads() as first:
        lazy = loader(many, index + BUFFER, label, declared, **ranks)
        next(iter(lazy))
        state = lazy.state_dict() | {"batch": len(lazy) // 2}
    with counting_reads() as resumed:
        lazy = loader(many, index + BUFFER, label, declared, **ranks)
        lazy.load_state_dict(state)
        batch = next(iter(lazy))
    assert max(first + resumed) < members / 4
    assert state["dataset"] == whole.state_dict()["dataset"]
    assert [int(str(value).removeprefix("sample ").split(",")[0]) for value in batch["label"]] == list(batch["index"])
    assert bool(entries(cache)) == (kept_in == "cache")


def test_a_resumed_rank_goes_on_as_if_all_had_been_read(few):
    """`only` looks at every sample."""
    everything = save(few.parent / "all.txt", "".join(f"{number:06}\n" for number in range(600)))
    expected = as_bytes(loader(few, f"{BUFFER}, only: {everything}", rank=1, world_size=3))
    for _ in ("from the cache", "from the index"):
        first, second = (loader(few, BUFFER, rank=1, world_size=3, prefetch=4) for _ in range(2))
        begun = list(itertools.islice(first, 11))
        second.load_state_dict(first.state_dict())
        assert as_bytes([*begun, *second]) == expected
        cli("index", few)


@pytest.mark.parametrize(
    ("label", "declared", "data"),
    [
        ("cls", "kind: label", ""),
        ("cls", "kind: label, dtype: float32", ""),
        ("cls", "kind: text", ""),
        ("txt", "kind: text", ""),
        ("cls", "kind: label", "classes: [a, b, c]"),
        ("cls", "kind: label", "classes: [a, b]"),
        ("cls", "kind: label", "classes: ['2', '0', '1'], integer labels: names"),
        ("cls", "kind: label", "classes: auto"),
    ],
)
def test_a_summary_gives_the_identity_that_the_cells_give(tmp_path, label, declared, data):
    """No summary speaks for a choice of extensions."""
    write(tmp_path / "a/0.tar", range(30), lambda number: number % 3)
    write(tmp_path / "a/1.tar", range(30, 50), lambda number: number % 2)
    summarised, read = (loader(tmp_path / "a", f"{BUFFER}, {data}", one, declared) for one in (label, f"{label};no"))
    assert summarised.state_dict()["dataset"] == read.state_dict()["dataset"]


@pytest.mark.parametrize(
    ("label", "declared", "identity"),
    [
        ("cls", "kind: label", "ed55bf7803d5a8300929ead2e22b9ee8"),
        ("txt", "kind: text", "c25a313312065c433335a256e1e1fa78"),
    ],
)
def test_an_index_of_format_1_is_used_and_renewed(tmp_path, cache, label, declared, identity):
    """The identities are from when there were no summaries."""
    tar = Path(shutil.copy(EXPECTED / "index_format_1/a.tar", tmp_path))
    shutil.copy(EXPECTED / "index_format_1/a.index", tmp_path / NAME)
    os.utime(tar, (10**9, 10**9))
    results = []
    for _ in ("as it was", "renewed"):
        opened = loader(tar, BUFFER, label, declared, "jpg")
        results.append(as_bytes(opened))
        assert opened.state_dict()["dataset"] == identity
        assert "3 files, 3 unchanged" in cli("index", tar)
    assert not entries(cache) and b"augspec index\n" in (tmp_path / NAME).read_bytes()[1:]
    (tmp_path / NAME).unlink()
    assert results == [as_bytes(loader(tar, BUFFER, label, declared, "jpg"))] * 2


def test_a_scan_is_kept_until_its_tar_changes(few, cache):
    size = sum(path.stat().st_size for path in few.iterdir())
    with counting_reads() as first:
        loader(few)
    (few.parent / "link").symlink_to(few)
    with counting_reads() as again:
        opened = loader(few.parent / "link")
    assert first[0] > 0.8 * size and again[0] < 0.2 * size
    assert column(opened, "label") == list(range(600))
    write(few / "1.tar", range(200, 400), lambda number: 599 - number)
    for data in (BUFFER, ""):
        assert sorted(column(loader(few, data), "label")) == list(range(600))
    assert column(loader(few), "label")[200] == 399 and len(entries(cache)) == 4


@pytest.mark.parametrize("kept_in", ["index", "cache"])
def test_a_change_that_keeps_size_and_time_is_noticed(few, kept_in):
    cli("index", few) if kept_in == "index" else loader(few)
    before = (few / "1.tar").stat()
    os.utime(write(few / "1.tar", range(200, 400)[::-1]), ns=(before.st_atime_ns, before.st_mtime_ns))
    warning = pytest.warns(match="tar is new or has changed") if kept_in == "index" else contextlib.nullcontext()
    with warning:
        with refused(r"1\.tar: it has changed.*`touch` it"):
            list(loader(few, f"{BUFFER}, on error: skip"))
        assert column(loader(few), "label")[200] == 399


@pytest.mark.parametrize("data", ["", BUFFER])
def test_a_damaged_or_unwritable_cache_does_no_harm(few, cache, data, monkeypatch):
    def everything():
        opened = loader(few, data, batch_size=200)
        return as_bytes(opened), opened.state_dict()

    expected = everything()
    entry = entries(cache)[0]
    sound = entry.read_bytes()
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (7, 40, len(sound) - 9)]
    for damaged in (b"", sound[:20], sound[:-1], entries(cache)[1].read_bytes(), *flipped):
        entry.write_bytes(damaged)
        assert everything() == expected and entry.read_bytes() == sound
    opened = loader(few, data, batch_size=200)
    shutil.rmtree(cache)
    assert as_bytes(opened) == expected[0]
    monkeypatch.setenv("AUGSPEC_CACHE", str(few / "0.tar"))
    assert everything() == expected


def test_the_cache_is_in_the_users_folder(few, tmp_path, monkeypatch):
    monkeypatch.delenv("AUGSPEC_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "mine"))
    loader(few)
    assert len(entries(tmp_path / "mine/augspec")) == 3


def test_a_damaged_part_of_the_index_costs_a_scan(few):
    expected = as_bytes(loader(few, BUFFER))
    cli("index", few)
    save(few / NAME, (few / NAME).read_bytes().replace(b"000300", b"999999"))
    with pytest.warns(match="damaged"):
        assert as_bytes(loader(few, BUFFER)) == expected


def test_opening_an_index_reads_nothing_for_each_picture(tmp_path):
    def shard(number):
        pictures = [encoded(noise(200, 264, 3, seed=10 * number + i), "JPEG") for i in range(3)]
        write_tar(tmp_path / f"{number}.tar", [(f"{i}.jpg", picture) for i, picture in enumerate(pictures)])

    def batches():
        pipeline = load("random crop: {size: 16}", rest=f"data: {{source: {{image: jpg}}, {BUFFER}}}")
        return as_bytes(pipeline.loader(tmp_path))

    shard(0), shard(1)
    expected = batches()
    assert "6 files, 0 unchanged" in cli("index", tmp_path)
    assert "3 files, 3 unchanged" in cli("index", tmp_path / "1.tar")
    assert batches() == expected
    # The members and the pictures of each tar, the summaries, and the sizes.
    assert int.from_bytes((tmp_path / NAME).read_bytes()[-16:-8], "little") == 6
    # A picture's entry points are in use, so damage to them is told.
    sound = (tmp_path / NAME).read_bytes()
    at = sound.index(b"augspec index\n", 1) + 20
    save(tmp_path / NAME, sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
    with pytest.warns(match="damaged"):
        assert batches() == expected


RANK = """
import augspec, sys
pipeline = augspec.load("{steps: [], data: {source: {image: png}}}")
read = lambda: int(open("/proc/self/io").read().split()[1])
before = read()
print(flush=True)
print(pipeline.loader(sys.argv[1]).samples, read() - before)
"""


@contextlib.contextmanager
def ranks_that_wait(few, cache, count, **options):
    """As if another rank had begun to scan each tar. It ends, as a killed one does, when the files are closed."""
    loader(few)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(entry.open("wb")) for entry in entries(cache)]
        for file in files:
            fcntl.flock(file, fcntl.LOCK_EX)
        command = [sys.executable, "-c", RANK, few]
        ranks = [
            stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, **options)) for _ in range(count)
        ]
        stack.callback(lambda: [rank.kill() for rank in ranks])
        for rank in ranks:
            rank.stdout.readline()
        yield ranks, files


def is_waiting(rank, cache):
    with contextlib.suppress(FileNotFoundError):
        return any(cache in path.readlink().parents for path in Path(f"/proc/{rank.pid}/fd").iterdir())


def wait_for(ranks, cache):
    for rank in ranks:
        while not is_waiting(rank, cache):
            assert rank.poll() is None
            time.sleep(0.01)


def test_ranks_share_one_scan(few, cache):
    with ranks_that_wait(few, cache, 3) as (ranks, files):
        wait_for(ranks, cache)
        for file in files:
            file.close()
        samples, read = zip(*(map(int, rank.stdout.read().split()) for rank in ranks), strict=True)
    assert samples == (600,) * 3
    assert sum(read) < 1.6 * sum(path.stat().st_size for path in few.iterdir())


def test_ctrl_c_ends_the_wait_for_another_rank(few, cache):
    with ranks_that_wait(few, cache, 1, stderr=subprocess.PIPE) as ([rank], _):
        wait_for([rank], cache)
        rank.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in rank.communicate(timeout=60)[1]


def test_a_scan_shows_a_bar_on_a_terminal(few, cache):
    screen, terminal = pty.openpty()
    with ranks_that_wait(few, cache, 1, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as ([rank], files):
        os.close(terminal)
        wait_for([rank], cache)
        for file in files:
            file.close()
        shown = b""
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"0/3 shards scanned" in shown
