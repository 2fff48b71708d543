"""`augspec import` on CroppingAugm dictionaries inside training configs."""

import json

import augspec
import numpy as np
import pytest
import yaml
from helpers import cli, photos, save

WHITE = np.full((16, 30, 40, 3), 255, np.uint8)


def imported(folder, *documents, key="dataset.train", status=0):
    files = [save(folder / f"configs/{i}.json", json.dumps(document)) for i, document in enumerate(documents)]
    return cli("import", *files, *(["--key", key] if key else []), status=status)


def training(**keys):
    return {"dataset": {"name": "faces", "image_size": 12, "batch_size": 4, "train": keys}}


def test_files_are_layered_over_what_they_inherit(tmp_path):
    save(tmp_path / "configs/dataset/faces.json", json.dumps(training(repeat=2, shuffle=3, limit=9)["dataset"]))
    save(tmp_path / "configs/points.json", '{"N": 16, "sampling": "halton"}')
    base = {
        "dataset": {"inherit": "configs/dataset/faces.json", "test": {"limit": 2, "batch_size": 64}},
        "model": {"inherit": "configs/not-needed.json"},
    }
    crops = {"random crop": True, "shared crops": False, "min crop size": 0.5, "crop size": None, "limit": 6}
    experiment = {"dataset": {"toGrayscale": True, "train": crops | {"subsample": "from:points.json"}}}
    config = imported(tmp_path, base, experiment)
    assert yaml.safe_load(config)["data"] == {"batch size": 4, "limit": 6, "shuffle": True, "repeats": 2}
    batches = list(augspec.load(config).loader(photos(tmp_path / "photos", 8)))
    assert [(batch["src"].shape, batch["sampled"].shape) for batch in batches] == [((4, 12, 12, 1), (4, 16, 3))] * 3
    assert yaml.safe_load(imported(tmp_path, base, key="dataset.test"))["data"] == {"batch size": 64, "limit": 2}


@pytest.mark.parametrize(
    ("fewest", "most", "counts"), [(1, 3, [1, 2, 3]), (0.3, 0.6, [2, 3, 4, 5]), (6, -2, [6, 7]), (7, 20, [7, 8])]
)
def test_masking_blanks_whole_cells_of_src(tmp_path, fewest, most, counts):
    masking = {"name": "grid", "size": 3, "min": fewest, "max": most, "mask value": -0.5}
    done = augspec.load(imported(tmp_path, training(masking=masking), {"dataset": {"toGrayscale": False}})).batch(
        image=WHITE.repeat(8, 0), epoch=0, index=range(128)
    )
    assert np.allclose(done["dest"], 1) and set(done["src"].round(4).ravel()) == {-0.5, 1}
    assert np.unique((done["src"][..., 0] < 0).sum((1, 2)) / 16).tolist() == counts


def test_a_batch_shares_its_size_of_grid_and_not_its_cells(tmp_path):
    pipeline = augspec.load(imported(tmp_path, training(masking={"name": "grid", "size": [2, 4], "min": 1, "max": 1})))
    holes = [pipeline.batch(image=WHITE, epoch=epoch, index=range(16))["src"][..., 0] == 0 for epoch in range(12)]
    assert {tuple(np.unique(batch.sum((1, 2)))) for batch in holes} == {(36,), (9,)}
    assert all(len(np.unique(batch, axis=0)) > 1 for batch in holes)


@pytest.mark.parametrize(
    ("document", "key", "message"),
    [
        (training(), None, "choose a dictionary with --key: it has `dataset.train`"),
        (training(), "dataset", "it has `dataset.train`"),
        (training(), "dataset.trian", "it has `dataset.train`"),
        ({"dataset": {"train": {"random crop": True}}}, "dataset.train", "there is no `image_size`"),
        (training(**{"random crops": True}), "dataset.train", "random crops"),
        (training(masking={"name": "blobs"}), "dataset.train", "needs `name: grid`"),
        (training(masking={"name": "grid", "size": 2, "min": 3, "max": 0.5}), "dataset.train", "from 3 to 2 of 2×2"),
        (training(masking={"name": "grid", "size": 2, "min": 0}), "dataset.train", "`masking.max` is null"),
        ({"dataset": {"inherit": "lost.json"}}, "dataset.train", "it includes `lost.json`"),
        ({"inherit": "0.json"}, "dataset.train", "includes itself"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, document, key, message):
    said = imported(tmp_path, document, key=key, status=1)
    assert message in said and "0.json" in said
