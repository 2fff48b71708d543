"""ImageNet's recipe from tables and shards, beside the same files in a folder, and beside each format's own library."""

import functools
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import augspec
import numpy as np
from inputs import CONFIGS, Inputs, decode
from timing import BATCH, Contender
from workloads import IMAGENET, Field, channels_first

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


def with_albumentations(epoch: Callable[[int], Iterable[tuple[bytes, Any]]]) -> Contender:
    """The peers leave decoding to OpenCV, which is faster than their Pillow."""
    samples = itertools.chain.from_iterable(map(epoch, itertools.count()))
    images, labels = np.empty((BATCH, 3, 224, 224), np.float32), np.empty(BATCH, np.int64)

    def run(_: int) -> None:
        for i, (file, label) in enumerate(itertools.islice(samples, BATCH)):
            images[i], labels[i] = channels_first(IMAGENET, decode(file))[0], int(label)

    return run


def beside_the_folder(name: str) -> Callable[[Inputs], Field]:
    return lambda inputs: {"augspec": ours(inputs, name), "augspec from a folder": ours(inputs, "photos")}


def beside_webdataset(inputs: Inputs) -> Field:
    import webdataset

    paths = [str(path) for path in sorted(written(inputs).glob("shards/*.tar"))]
    theirs = webdataset.WebDataset(paths, shardshuffle=len(paths)).shuffle(BATCH).to_tuple("jpg", "cls")
    return {"augspec": ours(inputs, "shards"), "webdataset": with_albumentations(lambda _: theirs)}


def beside_datasets(inputs: Inputs) -> Field:
    """The peer reads its own Arrow copy of the file, which it makes before the clock starts."""
    import datasets

    theirs = datasets.Dataset.from_parquet(str(written(inputs) / "datasets.parquet"), cache_dir=str(inputs.scratch))
    theirs = theirs.cast_column("image", datasets.Image(decode=False))

    def epoch(number: int) -> Iterator[tuple[bytes, int]]:
        for rows in np.random.default_rng(number).permutation(len(theirs)).reshape(-1, BATCH):
            batch = theirs[rows]
            yield from zip((image["bytes"] for image in batch["image"]), batch["label"], strict=True)

    return {"augspec": ours(inputs, "datasets.parquet"), "datasets": with_albumentations(epoch)}


SOURCES: dict[str, Callable[[Inputs], Field]] = {
    "CSV": beside_the_folder("table.csv"),
    "JSONL": beside_the_folder("table.jsonl"),
    "Parquet": beside_the_folder("datasets.parquet"),
    "Parquet with snappy": beside_the_folder("snappy.parquet"),
    "shards": beside_the_folder("shards"),
    "Parquet and datasets": beside_datasets,
    "shards and webdataset": beside_webdataset,
}
