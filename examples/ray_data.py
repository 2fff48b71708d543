"""A loader's batches as the blocks of a Ray Data dataset, on a local Ray. They are those of one process, byte for byte.

Ray shares out only the batches' numbers. Each actor opens the data itself, so on a cluster all must be able to reach it.
"""

import io
import os
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

CONFIG = {
    "inputs": {"image": {"kind": "image"}, "label": {"kind": "label"}},
    "steps": [{"random resized crop": {"size": 32}}, "horizontal flip", "mixup"],
    "data": {"classes": ["cat", "dog", "fox"], "shuffle": True, "batch size": 5},
}


class MakeBatch:
    """An actor. Ray gives each one core."""

    def __init__(self, dataset: Path) -> None:
        self.loader = augspec.load(CONFIG, threads=1).loader(dataset, rank=0, world_size=1)

    def __call__(self, numbers: dict[str, Any], epoch: int) -> Iterator[dict[str, Any]]:
        for number in numbers["id"]:
            # Under `on error: skip`, a batch may lose all its samples.
            if (batch := self.loader.batch(epoch, number)) is not None:
                yield batch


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
        table = pa.table({"image": [file.getvalue() for file in files], "label": numbers % 3})
        pq.write_table(table, folder / f"part-{part}.parquet")


def main(dataset: Path) -> None:
    import ray

    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    loader = augspec.load(CONFIG).loader(dataset)
    # One number in each block, so that each block becomes one batch.
    numbers = ray.data.range(len(loader), override_num_blocks=len(loader)).materialize()
    batches = numbers.map_batches(
        MakeBatch,
        fn_constructor_args=(dataset,),
        fn_kwargs={"epoch": 0},
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=2),
    )
    # Without a `batch_size`, Ray hands over its blocks as they are.
    spread = list(batches.iter_batches(batch_size=None))
    ray.shutdown()

    pairs = zip(spread, loader, strict=True)
    print("equal to one process:", all(np.array_equal(one[name], own[name]) for one, own in pairs for name in own))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_ray_on_this_machine(Path(folder))
        write_parquet(Path(folder) / "dataset")
        main(Path(folder) / "dataset")
