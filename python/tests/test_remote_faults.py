"""Servers that fail, objects that change, and what must stay secret or be refused."""

import itertools
import json
import pickle
import random
import shutil
import signal
import subprocess
import sys
import time

import augspec
import fsspec
import pytest
import remote
from helpers import as_bytes, cli, python, refused, save
from remote import Server, config, pipeline

data, server = remote.data, remote.server
pytestmark = pytest.mark.filterwarnings("ignore:.*they are shuffled alike")
FAULTS = [503, 429, "reset", "short", "stall"]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv("AUGSPEC_RETRY_SECONDS", "0.1")


def url_of(server, scheme, path):
    return f"s3://{path}" if scheme == "s3" else f"{server.url}/{path}"


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_a_tenth_of_the_requests_fail_and_no_sample_is_lost(scheme, data, server):
    turns = itertools.cycle([fault for each in FAULTS for fault in [each] + [None] * 9])
    met = []
    server.fault = lambda _: met.append(next(turns)) or met[-1]
    for name in [name for name in remote.DATASETS if scheme == "s3" or "." in name]:
        loader = pipeline(name, on_error="skip").loader(url_of(server, scheme, f"data/{name}"))
        near = pipeline(name, on_error="skip").loader(data / name)
        assert loader.state_dict() == near.state_dict()
        assert as_bytes(loader) == as_bytes(near) and not loader.skipped
    assert set(met) == {None, *FAULTS}


@pytest.mark.parametrize("name", ["photos", "table.parquet", "shards", "coco", "scene.tif"])
def test_an_outage_at_any_moment_is_an_error_and_never_other_data(name, data, server, monkeypatch, tmp_path):
    monkeypatch.setenv("AUGSPEC_RETRY_SECONDS", "0")
    caches = (str(tmp_path / f"cache-{number}") for number in itertools.count())

    def epoch(input):
        monkeypatch.setenv("AUGSPEC_CACHE", next(caches))
        loader = pipeline(name, on_error="skip", requests=1).loader(input)
        return loader.state_dict(), as_bytes(loader)

    expected = epoch(data / name)
    assert epoch(f"s3://data/{name}") == expected
    kinds = sorted({(one.method, one.path, one.query, one.headers.get("range", "")) for one in server.requests})
    for kind in random.Random(0).sample(kinds, min(len(kinds), 12)):
        server.fault = lambda one, kind=kind: (
            503 if (one.method, one.path, one.query, one.headers.get("range", "")) == kind else None
        )
        try:
            assert epoch(f"s3://data/{name}") == expected
        except augspec.DataError as error:
            assert error.kind == "system" and "out of service" in str(error), error


@pytest.mark.parametrize("threads", [1, 2])
def test_an_outage_leaves_a_state_that_resumes(threads, data, server):
    expected = as_bytes(pipeline("table.csv", on_error="skip").loader(data / "table.csv"))
    loader = pipeline("table.csv", threads, on_error="skip").loader(f"{server.url}/data/table.csv")
    third = pipeline("table.csv", metadata=["path"]).loader(data / "table.csv")
    later = [name for batch in list(third)[2:] for name in batch["source path"]]
    server.fault = lambda request: 503 if request.path.removeprefix("/data/") in later else None
    delivered = []
    with refused(r"the store is out of service \(the server answers 503.*resume once it is back"):
        delivered.extend(loader)
    server.fault = lambda _: "reset"
    state = loader.state_dict()
    assert state["batch"] == len(delivered) <= 2 and not loader.skipped
    server.fault = lambda _: None
    resumed = pipeline("table.csv", on_error="skip").loader(f"{server.url}/data/table.csv")
    resumed.load_state_dict(state)
    assert as_bytes([*delivered, *resumed]) == as_bytes([*delivered, *loader]) == expected


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_each_lasting_failure_has_its_own_message(scheme, data, server):
    own = shutil.copytree(data, server.root / "own", dirs_exist_ok=True)

    def opened(name, **keys):
        return pipeline(name, **{"on_error": "skip"} | keys).loader(url_of(server, scheme, f"own/{name}"))

    loader = opened("table.csv")
    server.fault = lambda _: 403
    for attempt in (lambda: list(loader), lambda: opened("table.csv"), lambda: opened("shards/{0..2}.tar")):
        with refused(r"access is denied \(the server answers 403.*check the credentials"):
            attempt()

    server.fault = lambda _: "no ranges"
    with refused("the server ignores `Range`"):
        list(opened("scene.tif"))

    server.fault = lambda _: None
    changed, removed = opened("table.csv", split=None), opened("table.csv", split=None)
    file = next(own.glob("photos/cat/*"))
    file.write_bytes(file.read_bytes()[::-1])
    with refused("the object was changed during the run"):
        list(changed)
    file.unlink()
    with refused("the object was removed during the run"):
        list(removed)
    with refused("table.csv, line .*there is no such object"):
        list(opened("table.csv", split=None, on_error="fail"))
    with pytest.warns(augspec.DataWarning, match="there is no such object"):
        assert sum(len(batch["index"]) for batch in opened("table.csv", split=None)) == remote.COUNT - 1


def test_whole_files_need_no_ranges(data, server):
    server.fault = lambda _: "no ranges"
    far = pipeline("table.csv").loader(f"{server.url}/data/table.csv")
    assert as_bytes(far) == as_bytes(pipeline("table.csv").loader(data / "table.csv"))


def test_fsspec_is_retried_and_its_changes_are_noticed(data, tmp_path):
    calls = itertools.count()

    class Flaky(fsspec.get_filesystem_class("file")):
        def cat_file(self, *arguments, **options):
            if next(calls) % 3 == 0:
                raise ConnectionResetError
            return super().cat_file(*arguments, **options)

    own = shutil.copytree(data / "photos", tmp_path / "photos")
    loader = pipeline("photos", on_error="skip", split=None, requests=1).loader(own, filesystem=Flaky())
    assert as_bytes(loader) == as_bytes(pipeline("photos", split=None).loader(own))
    loader = pipeline("photos", on_error="skip", split=None, requests=1).loader(own, filesystem=Flaky())
    save(next(own.glob("cat/*")), remote.picture(99))
    with refused("the object was changed during the run"):
        list(loader)


STALLED = """
import json, signal, sys, time, augspec
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
pipeline = augspec.load(json.loads(sys.argv[1]), threads=int(sys.argv[2]))
try:
    list(pipeline.loader(sys.argv[3]))
except KeyboardInterrupt:
    print(time.time())
"""


@pytest.mark.parametrize(
    ("name", "stalls", "threads"),
    [("photos", ".jpg", 1), ("photos", ".jpg", 2), ("shards", "2.tar", 2), ("photos", "", 2)],
)
def test_ctrl_c_needs_no_answer_from_the_server(name, stalls, threads, server, monkeypatch):
    monkeypatch.setenv("AUGSPEC_RETRY_SECONDS", "3600")
    stalled = []
    server.fault = lambda request: (stalled.append(request) or "stall") if request.path.endswith(stalls) else None
    command = [sys.executable, "-c", STALLED, json.dumps(config(name)), str(threads), f"s3://data/{name}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            while not stalled and process.poll() is None:
                time.sleep(0.01)
            time.sleep(0.2)
            sent = time.time()
            process.send_signal(signal.SIGINT)
            print("answered after", float(process.communicate(timeout=30)[0]) - sent)
        finally:
            process.kill()
    assert process.returncode == 0


SECRET = "hunter2"


def test_no_secret_is_told_or_stored(server, tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, SECRET)
    own = server.root / "own"
    cells = [f"{server.url}/data/coco/images/{i}.jpg?sig={SECRET}" for i in (0, 1, 99)]
    save(own / "bad.jpg", "no picture")
    save(own / "table.csv", "\n".join(["image", *cells, "../data/coco/images/2.jpg", f"bad.jpg?sig={SECRET}"]))
    url = f"http://me:{SECRET}@{server.host}/own/table.csv?sig={SECRET}"
    server.fault = lambda request: None if SECRET in request.query + request.headers.get("authorization", "") else 403
    keys = {"input": url, "on error": "skip", "metadata": ["path"], "disk cache": {"path": "cache", "size": "1 MB"}}
    file = save(tmp_path / "config.yaml", json.dumps({"steps": remote.STEPS, "data": keys}))
    monkeypatch.chdir(tmp_path)

    loader = augspec.load(file).loader(url)
    with pytest.warns(augspec.DataWarning) as warned:
        batches = list(loader)
    assert len(batches[0]["index"]) == 3 and len(loader.skipped) == 2
    told = [
        [str(one.message) for one in warned],
        batches,
        loader,
        loader.skipped,
        loader.state_dict(),
        pickle.dumps(loader),
    ]
    with refused("its password or query was left out"):
        pickle.loads(pickle.dumps(loader))

    def tell(*arguments):
        done = subprocess.run([sys.executable, "-m", "augspec", *map(str, arguments)], capture_output=True, check=False)
        told.extend([done.stdout, done.stderr])
        return done.returncode

    assert tell("run", file, "-o", "out/run", "--trace") == tell("verify", "out/run", url) == 0
    assert tell("preview", file, "-o", "out/page.html") == tell("index", url, "-o", "out/index") == 0
    assert tell("verify", "out/run") == tell("check", file, "--set", "data.shuffle=7") == 1
    assert tell("check", save(tmp_path / "bad.yaml", file.read_text().replace("on error", "on eror"))) == 1
    for fault, input in itertools.product([400, 403, 404, 503, "reset"], [url, "s3://data/photos"]):
        server.fault = lambda _, fault=fault: fault
        with pytest.raises(augspec.DataError) as raised:
            augspec.load(file).loader(input)
        told.append(raised.value)
    written = [path for folder in ("out", "cache") for path in (tmp_path / folder).rglob("*") if path.is_file()]
    # The cache has the table itself, as it is.
    told += [path.read_bytes() for path in written if "cache" not in path.parts] + written
    assert len(written) > 5 and [item for item in told if SECRET in repr(item)] == []


SPAWNED = """
import augspec, multiprocessing, sys
loader = augspec.load("{steps: [resize: {size: 8}], data: {source: {image: jpg}}}").loader(sys.argv[1])
worker = multiprocessing.get_context("spawn").Process(target=list, args=[loader])
worker.start()
worker.join()
sys.exit(worker.exitcode)
"""


def test_a_worker_gets_the_query(server):
    server.fault = lambda request: None if SECRET in request.query else 403
    python(SPAWNED, f"{server.url}/data/shards/{{0..2}}.tar?sig={SECRET}")


def test_a_cell_or_a_redirect_leads_only_to_listed_hosts(data, server, tmp_path):
    def loader(input, **keys):
        return augspec.load({"steps": [], "data": {key.replace("_", " "): keys[key] for key in keys}}).loader(input)

    with Server(server.root) as other:
        url = f"{other.url}/data/coco/images/0.jpg"
        local = data / "coco/images/0.jpg"
        reasons = {url: f"`{other.host}`, which `data.hosts`", "s3://data/coco/images/0.jpg": "`s3://data`, which"}
        reasons |= {cell: "a remote table may not name a local file" for cell in (local, f"file://{local}")}
        for cell, reason in reasons.items():
            save(server.root / "own/table.csv", f"image\n{cell}\nfine.jpg")
            save(server.root / "own/fine.jpg", remote.picture(0))
            server.requests.clear()
            with refused(f"line 2.*{reason}"):
                loader("s3://own/table.csv")
            with pytest.warns(augspec.DataWarning, match=reason):
                assert len(next(iter(loader("s3://own/table.csv", on_error="skip")))["index"]) == 1
            assert all(request.path.startswith("/own") for request in server.requests)
        with refused("which `data.hosts` does not list"):
            loader(save(tmp_path / "local.csv", f"image\n{url}"))
        server.fault = lambda request: url if request.path == "/own/moved.jpg" else None
        moved = f"http://me:{SECRET}@{server.host}/own/moved.jpg?sig={SECRET}"
        with refused(f"redirects to `{other.host}`; add that to `data.hosts`"):
            loader(moved)
        with refused("the server answers 302"):
            loader("s3://own/moved.jpg", hosts=[other.host])
        assert other.requests == []

        save(server.root / "own/table.csv", f"image\n{url}")
        table = f"http://me:{SECRET}@{server.host}/own/table.csv?sig={SECRET}"
        for input in (moved, table):
            assert as_bytes(loader(input, hosts=[other.host])) == as_bytes(loader(local))
        assert all(not one.query and not {"authorization", "referer"} & set(one.headers) for one in other.requests)


def test_a_cell_is_a_path_on_the_web_too(server):
    own = server.root / "spelt"
    names = ["x%20y.jpg", "x y.jpg", "q?z.jpg"]
    for number, name in enumerate(names):
        save(own / name, remote.picture(number, 40))
    table = save(own / "table.csv", "\n".join(["image", *names]))
    plain = augspec.load("steps: [resize: {size: 8}]")
    assert as_bytes(plain.loader(f"{server.url}/spelt/table.csv")) == as_bytes(plain.loader(table))


def test_a_list_of_urls_resumes_when_they_are_signed_again(server):
    def opened(signature):
        urls = [f"{server.url}/data/coco/images/{i}.jpg?sig={signature}" for i in range(3)]
        return augspec.load("steps: [resize: {size: 8}]").loader({"image": urls})

    assert opened("first").state_dict() == opened("second").state_dict()


@pytest.mark.parametrize(("name", "value"), [("AWS_ENDPOINT_URL", "127.0.0.1:9"), ("AWS_ACCESS_KEY_ID", "key\r")])
def test_a_malformed_variable_is_named(server, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with refused(name):
        pipeline("photos").loader("s3://data/photos")


@pytest.mark.parametrize("key", ["hosts: [s3://a/b]", "disk cache: {path: ~/a, size: 1 GB}"])
def test_keys_that_would_not_mean_what_they_say(key):
    with pytest.raises(augspec.ConfigError, match="path"):
        augspec.load(f"{{steps: [], data: {{{key}}}}}")


def test_a_usage_error_keeps_the_secret():
    printed = cli("run", "a.yaml", "b", f"http://me:{SECRET}@127.0.0.1/c?sig={SECRET}", status=2)
    assert "127.0.0.1/c" in printed and SECRET not in printed
