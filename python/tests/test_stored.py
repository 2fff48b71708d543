"""What each release stored still opens, with its draws and values. The files in `stored/` never change."""

import json
import os
import pickle
import shutil

import augspec
import numpy as np
import pytest
from golden import STORED, TAR_TIMES, captions_and_pixels, golden_lines, observe
from helpers import as_bytes, cli, files_of, refused

RELEASES = sorted(STORED.iterdir())
# The changelog's upgrade step for each stored config whose values were corrected, by its release and fingerprint.
UPGRADES = {("0.2.0", "f78e184a0df11e97b0935e933cf557e7"): ("nodata: tag", "nodata: ignore")}


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(request.param, tmp_path / "copy"))
    return copy


def stored_batches(release):
    return as_bytes(np.load(path) for path in sorted((release / "run").glob("*.npz")))


@pytest.mark.parametrize(
    "golden", golden_lines(), ids=lambda golden: f"{golden['release']}-{golden['fingerprint'][:8]}"
)
def test_draws_and_values(golden):
    size = golden.get("size", (240, 256))
    now = observe(golden["config"], size)
    assert (now["draws"], now["fingerprint"], list(now["outputs"])) == (
        golden["draws"],
        golden["fingerprint"],
        list(golden["outputs"]),
    )
    if upgrade := UPGRADES.get((golden["release"], golden["fingerprint"])):
        now = observe(golden["config"].replace(*upgrade), size)
    for name, then in golden["outputs"].items():
        size, dtype = max(1, np.abs(then["values"]).max()), then["type"].split()[0]
        allowed = {"float32": 2e-4 * size, "float16": 1e-3 * size}.get(dtype, int(name == "image"))
        assert now["outputs"][name]["type"] == then["type"]
        assert now["outputs"][name]["values"] == pytest.approx(then["values"], abs=allowed, rel=0), name


def test_a_run_verifies_and_resumes(release):
    before = files_of(release / "run")
    assert "verified 5 samples" in cli("verify", "run")
    (release / "run/batch-000001.npz").unlink()
    cli("run", "pipeline.yaml", "photos", "--output", "run", "--trace", "--resume")
    after = files_of(release / "run")
    assert all(after[name] == content for name, content in before.items() if name != "manifest.json")


def test_a_pickle_and_a_loader_state(release):
    pipeline = pickle.loads((release / "pipeline.pickle").read_bytes())
    assert as_bytes(pipeline.loader("photos")) == stored_batches(release)
    loader = pipeline.loader("photos")
    loader.load_state_dict(json.loads((release / "loader-state.json").read_text()))
    assert as_bytes(loader) == stored_batches(release)[1:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", sorted(STORED.glob("*/indexed/.augspec-index")), ids=lambda path: path.parts[-3])
def test_an_index_is_still_used(index, tmp_path):
    """One that is passed over draws a warning."""
    folder, pipeline = shutil.copytree(index.parent, tmp_path / "copy"), augspec.load("steps: [center crop: {size: 9}]")
    with_it = as_bytes(pipeline.loader(folder))
    (folder / index.name).unlink()
    assert with_it == as_bytes(pipeline.loader(folder))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("folder", sorted(STORED.glob("*/shards")), ids=lambda path: path.parts[-2])
def test_buckets_from_indexed_shards_resume(folder, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "copy")
    os.utime(folder / "data/000.tar", TAR_TIMES)
    loader = augspec.load(folder / "pipeline.yaml").loader(folder / "data")
    loader.load_state_dict(json.loads((folder / "loader-state.json").read_text()))
    assert captions_and_pixels(loader) == json.loads((folder / "rest.json").read_text())


def test_later_formats_are_refused(release):
    pipeline = augspec.load("pipeline.yaml")
    with refused("upgrade augspec"):
        pipeline.loader("photos").load_state_dict({"version": 99})
    with pytest.raises(augspec.ConfigError, match="upgrade augspec"):
        pipeline.__reduce__()[0](99, "whatever it holds by then")
    with pytest.raises(augspec.ConfigError, match="upgrade augspec"):
        augspec.load({"version": 99, "steps": []})
    (release / "run/manifest.json").write_text('{"format": "augspec run", "version": 99}')
    assert "upgrade augspec" in cli("verify", "run", status=1)
