"""What ranks fetch together, and the disk cache that they share."""

import json
import os
import subprocess
import sys
import time

import pytest
import remote
from helpers import as_bytes, cli, refused, save
from remote import config, pipeline

data, server = remote.data, remote.server
pytestmark = pytest.mark.filterwarnings("ignore:.*they are shuffled alike")
SAMPLES = 256


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    root = tmp_path_factory.mktemp("larger")
    remote.write_shards(root / "shards", 2, SAMPLES // 2, side=160)
    for i in range(SAMPLES):
        save(root / f"photos/{i % 2}/{i}.jpg", remote.picture(i, 160))
    return root


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def entries(cache):
    return [path for path in cache.glob("*/*/*/*") if path.is_file()]


def wait_until(is_written):
    """Entries are written after their bytes are handed on."""
    deadline = time.time() + 60
    while not is_written():
        assert time.time() < deadline
        time.sleep(0.01)


RANK = """
import json, os, sys, augspec
for input, config in json.loads(sys.argv[1]).items():
    indices = [int(index) for batch in augspec.load(config, threads=2).loader(input) for index in batch["index"]]
    with open(f"{os.path.basename(input)}-{os.environ['RANK']}.json", "w") as file:
        json.dump(indices, file)
"""


def test_four_ranks_fetch_the_data_about_once(larger, server, tmp_path):
    (server.root / "larger").symlink_to(larger)
    index = server.root / "own/index"
    cli("index", "s3://larger/shards", "-o", index)
    configs = {
        "s3://larger/photos": config("photos", split=None, batch_size=2),
        "s3://larger/shards": config("shards", shuffle_buffer=64, batch_size=2, index="s3://own/index"),
    }
    server.requests.clear()
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=4", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launcher, save(tmp_path / "rank.py", RANK), json.dumps(configs)], cwd=tmp_path, check=True)
    for name in ("photos", "shards"):
        indices = [index for rank in range(4) for index in json.loads((tmp_path / f"{name}-{rank}.json").read_text())]
        assert sorted(indices) == list(range(SAMPLES))
        own = [one for one in server.requests if name in one.path or (name == "shards" and one.path == "/own/index")]
        print(name, ratio := sum(request.sent for request in own) / size_of(larger / name))
        assert 0.9 < ratio <= 1.3


@pytest.mark.parametrize("name", ["photos", "shards"])
def test_a_cache_of_half_the_data_spares_about_half(name, larger, server, tmp_path):
    (server.root / "larger").symlink_to(larger)
    half = size_of(larger / name) // 2
    keys = {"split": None, "disk_cache": {"path": str(tmp_path / "cache"), "size": f"{half} B"}}
    if name == "shards":
        cli("index", "s3://larger/shards", "-o", tmp_path / "index")
        keys["index"] = str(tmp_path / "index")
    near = pipeline(name, split=None).loader(larger / name)
    ranks = [pipeline(name, 1, **keys).loader(f"s3://larger/{name}", rank=rank, world_size=2) for rank in (0, 1)]
    fetched = []
    for _ in range(3):
        server.requests.clear()
        assert sum(len(batch["index"]) for pair in zip(*ranks, strict=True) for batch in pair) == SAMPLES
        fetched.append(server.sent())
        wait_until(lambda: sum(path.stat().st_size for path in entries(tmp_path / "cache")) > 0.85 * half)
    print(name, [each / fetched[0] for each in fetched])
    assert max(fetched[1:]) <= 0.6 * fetched[0] and size_of(tmp_path / "cache") <= half
    assert as_bytes(pipeline(name, **keys).loader(f"s3://larger/{name}")) == as_bytes(near)


ENDLESS = """
import json, sys, augspec
for batch in augspec.load(json.loads(sys.argv[1]), threads=1).loader("s3://larger/photos").repeat():
    pass
"""


def test_kills_and_damage_cost_the_cache_only_speed(larger, server, tmp_path):
    (server.root / "larger").symlink_to(larger)
    size = size_of(larger / "photos") * 3 // 4
    keys = {"split": None, "disk_cache": {"path": str(cache := tmp_path / "cache"), "size": f"{size} B"}}
    for count in (10, 60, 110):
        command = [sys.executable, "-c", ENDLESS, json.dumps(config("photos", requests=4, **keys))]
        ranks = [subprocess.Popen(command) for _ in range(2)]
        while len(entries(cache)) < count and all(rank.poll() is None for rank in ranks):
            time.sleep(0.001)
        for rank in ranks:
            rank.kill()
        assert [rank.wait() for rank in ranks] == [-9, -9]
    # As after a loss of power.
    first, second, *_ = entries(cache)
    first.write_bytes(bytes(first.stat().st_size))
    second.write_bytes(b"")
    expected = as_bytes(pipeline("photos", split=None).loader(larger / "photos"))
    server.requests.clear()
    assert as_bytes(pipeline("photos", 1, **keys).loader("s3://larger/photos")) == expected
    assert server.sent() < size and sum(path.stat().st_size for path in entries(cache)) <= size


def test_the_cache_follows_changes_and_makes_room_for_other_data(data, server, tmp_path):
    keys = {"labels": None, "split": None, "disk_cache": {"path": str(cache := tmp_path / "cache"), "size": "40 KiB"}}

    def read(url, until):
        batches = as_bytes(pipeline("photos", **keys).loader(url))
        wait_until(until)
        return batches

    for number in (0, 1):
        file = save(server.root / "own/one/a.jpg", remote.picture(number))
        far = read("s3://own/one", lambda number=number: len(entries(cache)) == number + 1)
        assert far == as_bytes(pipeline("photos", **keys).loader(file.parent))
    old = set(entries(cache))
    for path in old:
        os.utime(path, (time.time() - 3600,) * 2)
    read("s3://data/coco/images", lambda: not old & set(entries(cache)))
    assert 0 < len(entries(cache)) <= 10


def test_a_cache_that_cannot_be_used_is_told(server, tmp_path):
    with refused("correct `data.disk cache`"):
        cache = {"path": str(save(tmp_path / "file", "")), "size": "1 GB"}
        list(pipeline("photos", disk_cache=cache, on_error="skip").loader("s3://data/photos"))
