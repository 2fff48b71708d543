"""What 0.2.0 stored resumes with its own samples and labels, by the key that the refusal names."""

import json
import pickle
import re
from pathlib import Path

import augspec
import pytest
import yaml
from earlier_states import STORED, config, make_data, open_loader, seen
from helpers import cli, refused, save

STATES = [json.loads(line) for line in (STORED / "0.2.0.jsonl").read_text().splitlines()]
KEYS = {
    "split table": "by: listing",
    "split list": "by: row",
    "buffer": "shard size: 36",
    "two ranks": "uneven ranks: pad",
    "integer labels": "integer labels: names",
    "row for each box": "sample per: row",
    "mirror": "mirrored: ignore",
}


@pytest.fixture(params=STATES, ids=lambda stored: stored["case"])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


def resumed(stored, pipeline):
    loader = open_loader(stored["case"], pipeline)
    loader.load_state_dict(stored["state"])
    return seen(loader)


def test_a_state_resumes_with_the_key_that_is_named(stored):
    case, overrides = stored["case"], {}
    if case == "numbered folders":
        with refused("`auto` for that order"):
            resumed(stored, augspec.load(config(case)))
        with refused("`classes: auto`"):
            resumed(stored, augspec.load(config(case), {"data.classes": "numbers"}))
        overrides = {"data.classes": "auto"}
    elif case in KEYS:
        with refused(KEYS[case]) as caught:
            resumed(stored, augspec.load(config(case)))
        key, section = re.search(r"set `(.*)` in `(.*)`", str(caught.value)).groups()
        overrides = {section: yaml.safe_load(key)}
    assert resumed(stored, augspec.load(config(case), overrides)) == stored["rest"]


def test_a_pickle_keeps_its_samples(stored):
    pipeline = pickle.loads(stored["pickle"].encode("latin-1"))
    if stored["case"] == "numbered folders":
        pipeline = augspec.load(pipeline, {"data.classes": "auto"})
    assert resumed(stored, pipeline) == resumed(stored, pickle.loads(pickle.dumps(pipeline))) == stored["rest"]


@pytest.mark.parametrize(
    "stored", [one for one in STATES if "manifest" in one], ids=lambda one: one["case"], indirect=True
)
def test_a_manifest_is_computed_again_as_it_was(stored):
    """Only the hashes of its batches are stored, and not their files."""
    make_data()
    manifest = stored["manifest"] | {"batches": [batch | {"files": []} for batch in stored["manifest"]["batches"]]}
    save(Path("run/manifest.json"), json.dumps(manifest, indent=2))
    assert "verified" in cli("verify", "run")
