"""ImageNet's recipe from tables, shards and an index, beside the same files in a plain folder."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import augspec
from from_files import loading
from inputs import CONFIGS, Inputs
from peers import Field
from timing import BATCH, Contender

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")
DATA = {
    "photos": {"labels": "folders"},
    "shards": {"source": {"image": "jpg", "label": "cls"}},
}


@functools.cache
def written(inputs: Inputs) -> Path:
    """The same samples in each format."""
    import datasets
    import pyarrow as pa
    import pyarrow.parquet as pq
    import webdataset

    root = inputs.scratch / "sources"
    os.environ["AUGSPEC_CACHE"] = str(inputs.scratch / "cache")
    rows: list[dict[str, Any]] = [
        {"image": f"photos/{i // BATCH}/{i:02}.jpg", "label": i // BATCH} for i in range(len(inputs.files))
    ]
    (root / "shards").mkdir(parents=True)
    with webdataset.ShardWriter(str(root / "shards/%02d.tar"), maxcount=BATCH, verbose=0) as shards:
        for row, file in zip(rows, inputs.files, strict=True):
            (root / row["image"]).parent.mkdir(parents=True, exist_ok=True)
            (root / row["image"]).write_bytes(file)
            shards.write({"__key__": row["image"][:-4], "jpg": file, "cls": row["label"]})
    (root / "table.csv").write_text("image,label\n" + "".join("{image},{label}\n".format(**row) for row in rows))
    (root / "table.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    columns = {"image": inputs.files, "label": [row["label"] for row in rows]}
    datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image()).to_parquet(root / "datasets.parquet")
    pq.write_table(pa.table(columns), root / "snappy.parquet")
    return root


def ours(inputs: Inputs, name: str) -> Contender:
    layer = {"data": DATA.get(name, {"source": {"label": "label"}})}
    pipeline = augspec.load([CONFIGS / "imagenet.yaml", layer], threads=1)
    batches = pipeline.loader(written(inputs) / name, batch_size=BATCH).repeat()
    return lambda _: next(batches)


def beside_the_folder(name: str) -> Callable[[Inputs], Field]:
    return lambda inputs: {"augspec": ours(inputs, name), "augspec from a folder": ours(inputs, "photos")}


def with_an_index(inputs: Inputs) -> Field:
    recipe = CONFIGS / "imagenet.yaml"
    return {
        "augspec": loading(recipe, inputs.dataset(indexed=True) / "images"),
        "augspec without an index": loading(recipe, inputs.dataset() / "images"),
    }


SOURCES: dict[str, Callable[[Inputs], Field]] = {
    "CSV": beside_the_folder("table.csv"),
    "JSONL": beside_the_folder("table.jsonl"),
    "Parquet": beside_the_folder("datasets.parquet"),
    "Parquet with snappy": beside_the_folder("snappy.parquet"),
    "shards": beside_the_folder("shards"),
    "an index": with_an_index,
}
