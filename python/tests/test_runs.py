"""A run's folder: what is in it, and what survives."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import augspec
import numpy as np
import pytest
from helpers import COMMAND, cli, cut_in_half, files_of, photos, save
from PIL import Image

CONFIG = "steps: [random crop: {size: 16}, horizontal flip]\ndata: {shuffle: true, batch size: 4, on error: skip}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The start of a command, in a folder with a config and ten photographs, of which one is broken."""
    monkeypatch.chdir(tmp_path)
    cut_in_half(photos(tmp_path / "in", 10) / "004.png")
    return ["run", save(tmp_path / "a.yaml", CONFIG).name, "in", "--output"]


def test_the_manifest_and_the_trace(run, tmp_path):
    assert "wrote 18 samples in 6 batches" in cli(*run, "out", "--epochs", 2, "--seed", 3, "--trace")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    pipeline = augspec.load(manifest["config"])
    assert (manifest["version"], manifest["augspec"], manifest["seed"], manifest["fingerprint"]) == (
        2,
        augspec.__version__,
        3,
        pipeline.fingerprint,
    )
    assert len(manifest["inputs"]) == 10 and ["004.png" in one["reason"] for one in manifest["skipped"]] == [True]
    line = json.loads((tmp_path / "out/trace.jsonl").read_text().splitlines()[-1])
    again = {"image": line["source"], "epoch": line["epoch"], "index": line["index"]}
    assert np.array_equal(pipeline(**again)["image"], np.load("out/batch-000005.npz")["image"][-1])
    assert pipeline.parameters(**again) == line["steps"]


def test_threads_and_instruction_sets_change_no_file(run, tmp_path):
    cli(*run, "a", "--threads", 4)
    cli(*run, "b", "--threads", 1, env=os.environ | {"AUGSPEC_SIMD": "scalar"})
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b")


def test_png_loses_nothing(run):
    (
        cli(*run, "a"),
        cli(*run, "b", "--format", "png"),
        cli(*run, "c", "--format", "png", "--set", "steps=[rescale: {to: [-1, 1]}]"),
    )
    assert np.array_equal(Image.open("b/batch-000000-image-01.png"), np.load("a/batch-000000.npz")["image"][1])
    floats = np.load("c/batch-000000.npz")["image"][1]
    assert np.array_equal(Image.open("c/batch-000000-image-01.png"), np.rint((floats + 1) * 127.5))


def test_verify_names_what_differs(run, tmp_path):
    cli(*run, "out")
    assert "verified 9 samples" in cli("verify", "out")
    manifest = (path := tmp_path / "out/manifest.json").read_text()
    path.write_text(manifest.replace(json.loads(manifest)["batches"][2]["sha256"], "0"))
    assert "batch-000002 differs" in cli("verify", "out", status=1)
    path.write_text(manifest)
    cut_in_half(tmp_path / "out/batch-000001.npz")
    assert "batch-000001.npz" in cli("verify", "out", status=1)
    cli(*run, "out", "--resume")
    (tmp_path / "in").rename(tmp_path / "moved")
    cli("verify", "out", "moved")
    cut_in_half(tmp_path / "moved/007.png")
    assert "`007.png` has changed" in cli("verify", "out", "moved", status=1)


def test_kills_at_random_moments(run, tmp_path):
    """AUGSPEC_TEST_EFFORT=10 makes it a hundred."""
    options, dice = ["--epochs", "60", "--trace", "--resume"], random.Random(0)
    cli(*run, "whole", *options)
    whole = files_of(tmp_path / "whole")
    for attempt in range(10 * int(os.environ.get("AUGSPEC_TEST_EFFORT", "1"))):
        out = tmp_path / f"out{attempt}"
        moment = out / f"batch-{dice.randrange(180):06}.npz" if attempt % 5 else out
        with subprocess.Popen(
            [*COMMAND, *run, out, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while not moment.exists() and process.poll() is None:
                time.sleep(0.0001)
            process.send_signal(signal.SIGINT if attempt % 4 == 3 else signal.SIGKILL)
        assert all(content == whole[name] for name, content in files_of(out).items() if name.startswith("batch"))
        cli(*run, out, *options)
        assert files_of(out) == whole


@pytest.mark.parametrize("room", [100, 3000, 9000])
def test_a_full_disk(room, run, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "cannot write" in cli(*run, "out", "--epochs", 20, status=1, preexec_fn=limit)
    cli(*run, "out", "--epochs", 20, "--resume"), cli(*run, "whole", "--epochs", 20)
    assert files_of(tmp_path / "out") == files_of(tmp_path / "whole")


def test_a_folder_is_never_taken_by_surprise(run, tmp_path):
    cli(*run, "out", "--epochs", 2)
    save(tmp_path / "out/notes.txt", "mine")
    before = files_of(tmp_path / "out")
    assert "--resume" in cli(*run, "out", status=1)
    assert "seed 0" in cli(*run, "out", "--epochs", 2, "--resume", "--seed", 1, status=1)
    assert "another config" in cli(*run, "out", "--epochs", 2, "--resume", "--set", "data.shuffle=false", status=1)
    assert "never overwritten" in cli(
        "run", "a.yaml", "out/batch-000000.npz", "--output", "out", "--overwrite", status=1
    )
    assert "never overwritten" in cli(*run, "in", "--overwrite", status=1)
    cli(*run, "out", "--epochs", 2, "--resume")
    assert files_of(tmp_path / "out") == before
    cli(*run, "out", "--overwrite")
    assert list(files_of(tmp_path / "out")) == [
        *(f"batch-00000{i}.npz" for i in range(3)),
        "manifest.json",
        "notes.txt",
    ]
    save(tmp_path / "other/batch-000000.npz", "mine")
    assert "did not write it" in cli(*run, "other", "--overwrite", status=1)


def test_two_runs_cannot_share_a_folder(run, tmp_path):
    with subprocess.Popen([*COMMAND, *run, "out", "--epochs", "999999"], stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        first.send_signal(signal.SIGSTOP)
        try:
            assert "another run" in cli(*run, "out", "--overwrite", status=1)
        finally:
            first.kill()


def test_outputs_are_not_read_back(run):
    assert all("9 samples" in cli(*run, f"in/{name}", "--format", "png") for name in "ab")


def test_failures_write_nothing(run, tmp_path):
    cli(*run, "out", "--set", "steps.random crop.size=0", status=1)
    cli(*run, "out", "--set", "steps.random crop.size=99", status=1)
    cli(*run, "out", "--epochs", "none", status=2)
    assert not (tmp_path / "out").exists()


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "schema"], stdout=writer, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
