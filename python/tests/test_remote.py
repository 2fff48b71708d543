"""Remote data gives what the same data on a disk gives."""

import json
import os
import pickle
import shutil
import ssl
import subprocess
import zipfile

import augspec
import boto3
import fsspec
import pytest
import remote
from helpers import as_bytes, cli, column, python, refused, save
from moto.server import ThreadedMotoServer
from remote import DATASETS, config, pipeline, point_at
from studio_client import studio

data, server = remote.data, remote.server
pytestmark = pytest.mark.filterwarnings("ignore:.*they are shuffled alike")


@pytest.fixture(scope="module")
def s3_url(data):
    """moto's S3, or the one that tests/slow/buckets has started."""
    moto = None
    if not (url := os.environ.get("AUGSPEC_TEST_S3")):
        moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        moto.start()
        url = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as monkeypatch:
        point_at(monkeypatch, url)
        client = boto3.client("s3", endpoint_url=url, region_name="us-east-1")
        client.create_bucket(Bucket="data")
        # As a console marks a folder.
        client.put_object(Bucket="data", Key="photos/cat/", Body=b"")
        for path in filter(os.path.isfile, data.rglob("*")):
            client.put_object(Bucket="data", Key=path.relative_to(data).as_posix(), Body=path.read_bytes())
    yield url
    if moto:
        moto.stop()


@pytest.fixture
def s3(s3_url, monkeypatch):
    point_at(monkeypatch, s3_url)
    return "s3://data"


def check_twins(near, far):
    """Each goes on from the other's state, too."""
    start = near.state_dict()
    assert far.state_dict() == start and far.classes == near.classes
    expected = as_bytes(near) + as_bytes(near)
    assert len(expected) > 4 and as_bytes(far) + as_bytes(far) == expected
    for one, other in [(near, far), (far, near)]:
        one.load_state_dict(start)
        next(iter(one))
        other.load_state_dict(one.state_dict())
        assert as_bytes(other) == expected[1 : len(near)]


@pytest.mark.parametrize("name", DATASETS)
def test_s3_gives_what_the_disk_gives(name, data, s3):
    loaded = pipeline(name, metadata=[] if name == "arrays.npy" else ["path"])
    check_twins(loaded.loader(data / name), loaded.loader(f"{s3}/{name}"))


def test_s3_tells_what_is_missing(s3):
    with refused("s3://data/nothing: there is no such object"):
        pipeline("photos").loader(f"{s3}/nothing")
    with refused("no file matches `3.tar`"):
        pipeline("shards").loader(f"{s3}/shards/{{0..3}}.tar")
    with refused("there is no such object"):
        pipeline("photos").loader("s3://no-such-bucket/photos")
    with refused("there is no such bucket"):
        list(augspec.load("{steps: [], data: {on error: skip}}").loader(["s3://no-such-bucket/a.jpg"]))


@pytest.mark.parametrize("name", DATASETS)
def test_fsspec_gives_what_the_disk_gives(name, data, tmp_path):
    memory = fsspec.filesystem("memory")
    memory.put(str(data), f"/{tmp_path.name}", recursive=True)
    loaded = pipeline(name)
    check_twins(loaded.loader(data / name), loaded.loader(f"/{tmp_path.name}/{name}", filesystem=memory))
    # A scheme alone finds its file system.
    assert as_bytes(loaded.loader(f"memory://{tmp_path.name}/{name}")) == as_bytes(loaded.loader(data / name))
    memory.rm(f"/{tmp_path.name}", recursive=True)


@pytest.mark.parametrize("name", ["table.csv", "photos", "shards/{0..2}.tar"])
def test_a_zip_is_a_file_system_that_survives_pickling(name, data, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in data.rglob("*"):
            archive.write(path, path.relative_to(data))
    zipped = augspec.load(config(name), filesystem=fsspec.filesystem("zip", fo=str(tmp_path / "all.zip")))
    check_twins(pipeline(name).loader(data / name), pickle.loads(pickle.dumps(zipped.loader(name))))


def test_a_list_of_paths_lies_in_the_file_system(data):
    plain = augspec.load({"steps": remote.STEPS})
    names = ["images/0.jpg", "images/1.jpg"]
    far = plain.loader(
        names, filesystem=fsspec.filesystem("dir", path=str(data / "coco"), fs=fsspec.filesystem("file"))
    )
    assert as_bytes(far) == as_bytes(plain.loader([data / "coco" / name for name in names]))


def test_what_fsspec_lacks_is_told():
    with refused("Protocol not known: nowhere"):
        pipeline("photos").loader("nowhere://photos")
    with pytest.raises(augspec.ConfigError, match="give a file system of fsspec"):
        augspec.load(config("photos"), filesystem="s3")


@pytest.mark.parametrize("name", [name for name in DATASETS if "." in name])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_web_server_gives_what_the_disk_gives(name, threads, data, server):
    check_twins(pipeline(name).loader(data / name), pipeline(name, threads).loader(f"{server.url}/data/{name}"))


@pytest.mark.parametrize("name", ["photos", "shards/*.tar"])
def test_a_web_server_lists_no_folder(name, server):
    with refused("a web server lists no folders; give a table"):
        pipeline("shards").loader(f"{server.url}/data/{name}")


def test_https_needs_a_certificate_that_is_trusted(data, server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with remote.Server(server.root, tls=tls) as secure:
        with refused("no secure connection can be made"):
            pipeline("table.csv").loader(f"{secure.url}/data/table.csv")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        far = pipeline("table.csv").loader(f"{secure.url}/data/table.csv")
        assert as_bytes(far) == as_bytes(pipeline("table.csv").loader(data / "table.csv"))


def test_a_pickle_keeps_a_url_that_is_only_a_value():
    loaded = pipeline("table.csv", where={"page": "https://a.test/?id=1"})
    assert pickle.loads(pickle.dumps(loaded)).fingerprint == loaded.fingerprint


def test_urls_in_a_config_in_cells_in_lists_and_in_calls(data, server, tmp_path):
    plain = {"steps": remote.STEPS, "data": {"batch size": 4}}
    paths = sorted(data.glob("coco/images/*"))
    urls = [f"{server.url}/data/{path.relative_to(data)}" for path in paths]
    expected = as_bytes(augspec.load(plain).loader(paths))
    file = save(
        tmp_path / "config.yaml", json.dumps(plain | {"data": {"batch size": 4, "input": "s3://data/coco/images"}})
    )
    assert as_bytes(augspec.load(file).loader()) == expected
    assert as_bytes(augspec.load(plain).loader(urls)) == expected
    table = save(tmp_path / "urls.csv", "\n".join(["image", *urls]))
    assert as_bytes(augspec.load(plain, {"data.hosts": [server.host]}).loader(table)) == expected
    one = [augspec.load(plain)(image=image, epoch=0, index=0) for image in (paths[0], urls[0])]
    assert as_bytes(one[:1]) == as_bytes(one[1:])

    source = {"image": "images", "boxes": {"path": f"{server.url}/data/coco/all.json", "format": "coco"}}
    beside = pipeline("coco", source=source).loader(data / "coco")
    assert as_bytes(beside) == as_bytes(pipeline("coco").loader(data / "coco"))


def test_a_split_is_the_same_under_any_signature(data, server, tmp_path):
    def chosen(cell, **keys):
        table = save(tmp_path / "a.csv", "\n".join(["image", *map(cell, range(remote.COUNT))]))
        keys |= {"split": ["0%", "50%"], "metadata": ["row"]}
        return column(augspec.load({"steps": remote.STEPS, "data": keys}).loader(table), "source row")

    signed = chosen(lambda i: f"{server.url}/data/coco/images/{i}.jpg?sig={i * 7}", hosts=["127.0.0.1"])
    assert signed == chosen(lambda i: f"{data}/coco/images/{i}.jpg")
    # Here only the query tells the pictures apart.
    assert len(chosen(lambda i: f"{server.url}/data/coco/images/0.jpg?id={i}", hosts=["127.0.0.1"])) == len(signed)


def test_no_key_of_access_enters_a_fingerprint(tmp_path):
    keys = {"requests": 3, "hosts": ["a.test"], "disk_cache": {"path": str(tmp_path), "size": "1 GiB"}}
    assert pipeline("photos", **keys).fingerprint == pipeline("photos").fingerprint


def test_a_mix_of_near_and_far_parts(data, server, tmp_path):
    def mixed(shards, table):
        parts = {"web": remote.SHARDS | {"input": shards}, "own": remote.LABELS | {"input": table}}
        return {"steps": remote.STEPS, "data": {"mix": parts, "batch size": 8}}

    near = augspec.load(mixed(f"{data}/shards", f"{data}/table.csv")).loader()
    far = mixed(f"{data}/shards", f"{server.url}/data/table.csv?sig=right")
    server.fault = lambda request: None if request.query == "sig=right" else 403
    check_twins(near, augspec.load(far).loader())
    cli("run", save(tmp_path / "mix.yaml", json.dumps(far)), "-o", tmp_path / "run")
    manifest = (tmp_path / "run/manifest.json").read_text()
    assert all(file["sha256"] for file in json.loads(manifest)["inputs"]) and "sig=" not in manifest


@pytest.mark.parametrize("name", ["photos", "shards", "table.parquet"])
def test_buckets_of_remote_pictures(name, data, server):
    steps = {"variables": {"size": {"by aspect": [[16, 16], [8, 32]]}}, "steps": [{"resize": {"size": "$size"}}]}
    loaded = augspec.load(config(name) | steps)
    check_twins(loaded.loader(data / name), loaded.loader(f"s3://data/{name}"))


def test_a_window_takes_only_its_tiles(data, server):
    loader = pipeline("scene.tif", limit=1).loader("s3://data/scene.tif")
    assert as_bytes(loader) == as_bytes(pipeline("scene.tif", limit=1).loader(data / "scene.tif"))
    assert server.sent() < (data / "scene.tif").stat().st_size / 10


def test_the_tiles_of_many_windows_are_on_their_way_at_once(server):
    loader = pipeline("scene.tif", threads=1).loader("s3://data/scene.tif")
    server.latency, server.most_waiting = 0.5, 0
    next(iter(loader))
    # One window has at most three rows of tiles.
    assert server.most_waiting > 3


def test_neighbours_come_in_one_request(server):
    remote.write_shards(server.root / "own/shards", 2, 100, side=96)
    cli("index", "s3://own/shards", "-o", index := server.root / "index")
    loader = pipeline("shards", threads=1, shuffle_buffer=8, index=str(index)).loader("s3://own/shards")
    server.requests.clear()
    assert sum(len(batch["index"]) for batch in loader) == 200 and len(server.requests) < 50


@pytest.mark.parametrize("requests", [2, None])
def test_one_thread_waits_for_many_requests_and_no_more_than_it_may(requests, server):
    loader = pipeline("photos", threads=1, requests=requests).loader("s3://data/photos")
    server.latency, server.most_waiting = 0.02 if requests else 1, 0
    next(iter(loader))
    assert server.most_waiting <= 2 if requests else server.most_waiting > loader.batch_size


def test_an_epoch_that_is_begun_again_is_fetched_ahead_too(server):
    loader = pipeline("photos", threads=1).loader("s3://data/photos")
    list(loader)
    loader.set_epoch(0)
    server.latency, server.most_waiting = 0.5, 0
    next(iter(loader))
    assert server.most_waiting > loader.batch_size


def test_a_batch_aside_fetches_only_its_own(server):
    loader = pipeline("photos").loader("s3://data/photos")
    server.requests.clear()
    assert len(loader.batch(3, 1)["index"]) == len(server.requests)


def test_the_studio(data, server, tmp_path):
    file = save(tmp_path / "config.yaml", json.dumps(config("shards")))
    with studio(file, f"{server.url}/data/shards/{{0..2}}.tar") as client:
        assert client.pictures()["samples"] == remote.COUNT


def test_the_commands(data, server, tmp_path):
    file = save(tmp_path / "config.yaml", json.dumps(config("photos")))
    assert cli("stats", file, "s3://data/photos") == cli("stats", file, data / "photos")
    cli("preview", file, "s3://data/photos", "-o", tmp_path / "sheet.png")
    assert "fetch" in cli("profile", file, "s3://data/photos")
    for name, input in {"near": data / "photos", "far": "s3://data/photos"}.items():
        cli("run", file, input, "-o", tmp_path / name)
    near, far = (json.loads((tmp_path / name / "manifest.json").read_text()) for name in ("near", "far"))
    assert far == near | {"input": "s3://data/photos"}
    cli("verify", tmp_path / "far")
    cli("verify", tmp_path / "near", "s3://data/photos")
    assert "writes to no URL" in cli("run", file, "s3://data/photos", "-o", "s3://own/run", status=1, cwd=tmp_path)


def test_an_index_is_made_here_and_read_from_there(server):
    remote.write_shards(own := server.root / "own/shards", 2, 100, side=96)
    assert "give a local --output" in cli("index", "s3://own/shards", status=1)
    assert "200 files, 0 unchanged, 0 bad" in cli("index", "s3://own/shards", "-o", server.root / "index")
    expected = as_bytes(pipeline("shards").loader(own))
    shutil.move(server.root / "index", own / ".augspec-index")
    server.requests.clear()
    loader = pipeline("shards").loader("s3://own/shards")
    assert server.sent() < (own / "0.tar").stat().st_size / 4
    assert as_bytes(loader) == expected


FORKED = """
import os, sys, json, augspec, fsspec, signal
signal.alarm(60)
digest = lambda loader: [batch["image"].tobytes() for batch in loader]
pipeline = augspec.load(json.loads(sys.argv[1]), threads=2)
for url in sys.argv[2:]:
    expected = digest(pipeline.loader(url))
    loader = pipeline.loader(url, restart=False)
    first = next(iter(loader))
    # Requests are on their way.
    if not (child := os.fork()):
        signal.alarm(30)
        os._exit(digest(loader) != expected[1:] or digest(pipeline.loader(url)) != expected)
    assert os.waitpid(child, 0)[1] == 0 and digest(loader) == expected[1:]
"""


def test_a_forked_process_fetches_for_itself(data, server):
    server.latency = 0.01
    urls = ["s3://data/table.csv", f"{server.url}/data/table.csv", f"file://{data}/table.csv"]
    python(FORKED, json.dumps(config("table.csv", requests=2)), *urls)
