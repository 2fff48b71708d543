"""Parquet through Ray Data, on a local Ray. Each row carries its index, so any partitioning gives the same bytes."""

import functools
import io
import os
import site
import tempfile
from pathlib import Path
from typing import Any

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image


def augment(rows: dict[str, Any], pipeline: augspec.Pipeline, epoch: int) -> dict[str, Any]:
    return pipeline.batch(image=rows["image"], epoch=epoch, index=rows["index"]) | {"index": rows["index"]}


def keep_ray_on_this_machine(home: Path) -> None:
    # Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=str(home), RAY_USAGE_STATS_ENABLED="0")
    # Despite its name, this makes Ray use loopback on Linux too.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


def write_parquet(folder: Path) -> None:
    """Four files of JPEGs, which stand in for a dataset of yours."""
    folder.mkdir()
    for part, numbers in enumerate(np.arange(24).reshape(4, 6)):
        files = [io.BytesIO() for _ in numbers]
        for i, file in zip(numbers, files, strict=True):
            Image.fromarray(np.random.default_rng(i).integers(0, 256, (40 + i, 64, 3), np.uint8)).save(file, "JPEG")
        table = pa.table({"image": [file.getvalue() for file in files], "index": numbers})
        pq.write_table(table, folder / f"part-{part}.parquet")


def main(dataset: Path) -> None:
    import ray

    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    # Ray gives each task one core.
    pipeline = augspec.load({"steps": [{"random resized crop": {"size": 32}}, "horizontal flip"]}, threads=1)
    rows = ray.data.read_parquet(str(dataset))
    done = rows.map_batches(functools.partial(augment, pipeline=pipeline, epoch=0), batch_size=5).take_all()
    ray.shutdown()

    spread = np.stack([row["image"] for row in sorted(done, key=lambda row: row["index"])])
    alone = np.concatenate([batch["image"] for batch in pipeline.loader(dataset)])
    print("equal to one process:", np.array_equal(spread, alone))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_ray_on_this_machine(Path(folder))
        write_parquet(Path(folder) / "dataset")
        main(Path(folder) / "dataset")
