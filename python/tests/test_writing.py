"""No command replaces or hides an input, and none loses a finished run."""

import augspec
import numpy as np
import pytest
from helpers import cli, cut_in_half, files_of, load, noise, photos, refused, save

LABELLED = "steps: []\ndata: {labels: folders}\n"


@pytest.fixture(autouse=True)
def classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos(tmp_path / "in/cat", 1), photos(tmp_path / "in/dog", 1)
    save(tmp_path / "c.yaml", LABELLED)


@pytest.mark.parametrize(("made", "output"), [("in/aug", "in/aug"), ("in/aug", "in/aug/one"), ("in", "in/aug/one")])
def test_an_output_folder_is_no_class(made, output, tmp_path):
    (tmp_path / made).mkdir(exist_ok=True)
    cli("run", "c.yaml", "in", "--output", output)
    assert np.load(f"{output}/batch-000000.npz")["label"].tolist() == [0, 1]
    assert "verified" in cli("verify", output)
    assert augspec.load("c.yaml").loader("in").classes == ["cat", "dog"]


def test_an_empty_folder_is_still_a_class(tmp_path):
    (tmp_path / "in/cow").mkdir()
    assert next(iter(augspec.load("c.yaml").loader("in")))["label"].tolist() == [0, 2]


@pytest.mark.parametrize("output", ["in/cat", "in", "link", "in/dog/../cat", "elsewhere"])
def test_a_folder_that_holds_inputs_is_refused(output, tmp_path):
    (tmp_path / "link").symlink_to("in/cat")
    (tmp_path / "in/fox").symlink_to(photos(tmp_path / "elsewhere", 1))
    message = cli("run", "c.yaml", "in", "--output", output, "--overwrite", "--set", "data.split=[0%, 34%]", status=1)
    assert "holds inputs" in message
    assert augspec.load("c.yaml").loader("in").samples == 3


def test_a_folder_around_the_input_may_be_written():
    assert "2 samples" in cli("run", "c.yaml", "in", "--output", ".", "--overwrite")


@pytest.mark.parametrize("output", ["in/cat/000.png", "link/000.png", "elsewhere/000.png"])
def test_a_preview_replaces_no_input(output, tmp_path):
    (tmp_path / "link").symlink_to("in/cat")
    (tmp_path / "in/dog/more.png").symlink_to(photos(tmp_path / "elsewhere", 1) / "000.png")
    before = (tmp_path / output).read_bytes()
    assert "never overwritten" in cli("preview", "c.yaml", "in", "--output", output, status=1)
    with refused("never overwritten") as caught:
        augspec.load("c.yaml").preview("in").save(output)
    assert (tmp_path / output).read_bytes() == before and caught.value.kind == "output"


def test_a_preview_among_the_inputs_warns_and_can_be_renewed():
    for _ in range(2):
        with pytest.warns(augspec.DataWarning, match="may be read as a sample"):
            load("").preview("in").save("in/sheet.png")


def test_init_keeps_another_tools_schema(tmp_path):
    theirs = save(tmp_path / "pipeline.schema.json", "{}")
    assert "exists" in cli("init", status=1) and theirs.read_text() == "{}"


def test_the_earlier_run_stays_until_the_new_one_has_a_batch(tmp_path):
    cli("run", "c.yaml", "in", "--output", "out")
    before, too_large = files_of(tmp_path / "out"), "steps=[random crop: {size: 99}]"
    for policy in ("fail", "skip"):
        changes = ["--set", too_large, "--set", f"data.on error={policy}", "--batch-size", 1]
        assert "crop needs" in cli("run", "c.yaml", "in", "--output", "out", "--overwrite", *changes, status=1)
        assert files_of(tmp_path / "out") == before
    cut_in_half(tmp_path / "in/cat/000.png")
    cli("run", "c.yaml", "in", "--output", "out", "--overwrite", "--set", "data.on error=skip", "--batch-size", 1)
    assert "verified 1 sample" in cli("verify", "out")


def test_a_run_goes_on_after_its_bad_file_is_mended(tmp_path):
    command = ["run", save(tmp_path / "plain.yaml", "steps: []"), photos(tmp_path / "all", 6), "--batch-size", 2]
    cli(*command, "--output", "whole")
    cut_in_half(tmp_path / "all/004.png")
    assert "004.png" in cli(*command, "--output", "out", status=1)
    photos(tmp_path / "all", 6)
    save(tmp_path / "all/001.png", noise(24, 32, 3, seed=99))
    assert "`001.png` has changed" in cli(*command, "--output", "out", "--resume", status=1)
    photos(tmp_path / "all", 6)
    cli(*command, "--output", "out", "--resume")
    assert files_of(tmp_path / "out") == files_of(tmp_path / "whole")


def test_escape_codes_stay_text(tmp_path):
    save(tmp_path / "in/cat/\x1b[2J\nb\u202e.png", "no picture")
    message = cli("run", "c.yaml", "in", "--output", "out", status=1)
    assert "\\u001b[2J\\u000ab\\u202e.png" in message and "\x1b" not in message
    assert "\x1b" not in cli("check", save(tmp_path / "\x1b[2J.yaml", 'steps: ["\\e[2J"]'), status=1)


@pytest.mark.parametrize("name", ["a\u2028b", "a\x85b", "a\x7fb", "a\ufeffb", "a\x1bb"])
def test_any_name_of_a_field_survives(name, tmp_path):
    pipeline = augspec.load({"inputs": {name: {"kind": "image"}}, "steps": []})
    assert list(pipeline(**{name: noise(2, 2, 3)})) == [name]
    cli("run", save(tmp_path / "odd.yaml", pipeline.to_yaml()), "--output", "out")
    assert "verified" in cli("verify", "out") and name not in cli("explain", "odd.yaml")
