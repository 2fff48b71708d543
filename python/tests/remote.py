"""Servers on loopback, and datasets to put on them."""

import json
import os
import runpy

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile
from helpers import ROOT, encoded, noise, save, write_tar

_server = runpy.run_path(str(ROOT / "benches/object_server.py"))
Server, environment = _server["Server"], _server["environment"]

COUNT = 24
STEPS = [{"random resized crop": {"size": 16}}, "horizontal flip"]
LABELS = {"source": {"label": "label"}}
SHARDS = {"source": {"image": "jpg", "label": "cls"}}
BOXES = {
    "image": {"kind": "image"},
    "boxes": {"kind": "boxes", "format": "xyxy"},
    "class": {"kind": "label", "of": "boxes"},
}
# Each input, with the keys of `data` and the other sections that it needs.
DATASETS = {
    "photos": ({"labels": "folders", "split": ["0%", "75%"]}, {}),
    "table.csv": (LABELS | {"split": ["0%", "75%"]}, {}),
    "table.parquet": (LABELS, {}),
    "paths.parquet": (LABELS, {}),
    "shards/{0..2}.tar": (SHARDS | {"shuffle buffer": 8}, {}),
    "shards": (SHARDS, {}),
    "coco": ({"source": {"image": "images", "boxes": {"path": "all.json", "format": "coco"}}}, {"inputs": BOXES}),
    "scene.tif": ({"windows": {"size": 100, "stride": 400}}, {}),
    "arrays.npy": ({}, {}),
}


def picture(number, side=48):
    return encoded(noise(side, side, 3, seed=number), "JPEG", quality=95)


def write_shards(folder, shards, each, side=48):
    folder.mkdir(parents=True)
    for shard in range(shards):
        numbers = range(shard * each, (shard + 1) * each)
        members = [((f"{i}.jpg", picture(i, side)), (f"{i}.cls", b"%d" % (i % 3))) for i in numbers]
        write_tar(folder / f"{shard}.tar", [member for pair in members for member in pair])


def write_datasets(root):

    # Names that a URL has to escape.
    names = [f"photos/{'cat' if i % 2 else 'a dög'}/{i} #+&.jpg" for i in range(COUNT)]
    labels = [i % 2 for i in range(COUNT)]
    for i, name in enumerate(names):
        save(root / name, picture(i))
        save(root / f"coco/images/{i}.jpg", picture(i))
    save(root / "table.csv", "image,label\n" + "".join(f"{name},{i % 2}\n" for i, name in enumerate(names)))
    pictures = pa.table({"image": [picture(i) for i in range(COUNT)], "label": labels})
    pq.write_table(pictures, root / "table.parquet", row_group_size=10, use_dictionary=False)
    pq.write_table(pa.table({"image": names, "label": labels}), root / "paths.parquet")
    write_shards(root / "shards", 3, COUNT // 3)
    objects = [{"id": i, "image_id": i % COUNT, "category_id": 1, "bbox": [i % 9, 4, 30, 35]} for i in range(50)]
    images = [{"id": i, "file_name": f"{i}.jpg", "width": 48, "height": 48} for i in range(COUNT)]
    coco = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "thing"}]}
    save(root / "coco/all.json", json.dumps(coco))
    tifffile.imwrite(root / "scene.tif", noise(1280, 1280, 3), tile=(64, 64), compression="zlib")
    np.save(root / "arrays.npy", noise(COUNT, 20, 20, 3))
    return root


def config(name, **data):
    keys, sections = DATASETS[name]
    data = {key.replace("_", " "): value for key, value in data.items()}
    return {"steps": STEPS, "data": {"shuffle": True, "batch size": 4} | keys | data} | sections


def pipeline(name, threads=2, **data):
    return augspec.load(config(name, **data), threads=threads)


def point_at(monkeypatch, url):
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_"))]:
        monkeypatch.delenv(name)
    for name, value in environment(url).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The bucket `data`, on a disk. No test changes it."""
    return write_datasets(tmp_path_factory.mktemp("buckets") / "data")


@pytest.fixture
def server(data, tmp_path, monkeypatch):
    """It has the bucket `data`, and a bucket `own` that is the test's to fill."""
    (tmp_path / "buckets/own").mkdir(parents=True)
    (tmp_path / "buckets/data").symlink_to(data)
    with Server(tmp_path / "buckets") as server:
        point_at(monkeypatch, server.url)
        yield server
