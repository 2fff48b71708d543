"""Runs the docs. A page's blocks run in order, in an empty folder with a few `photos`.

A block's second word says how: `yaml step` is a list of steps, `yaml part` needs `steps`, `yaml bad` must give the
error that follows it, a file's name is where it is saved, and `setup` marks what cannot run in such a folder.
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import augspec
import pytest
import yaml
from helpers import CONFIGS, ROOT, cli, photos, python, save

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"remap": "mask: {kind: mask}", "iou crop": "boxes: {kind: boxes}"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    photos(tmp_path / "photos/cat", 3, "jpg", (240, 320)), photos(tmp_path / "photos/dog", 3, "jpg", (300, 260))
    (tmp_path / "configs").symlink_to(CONFIGS)
    text, program = page.read_text(), ""
    for language, how, block in re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```", text, re.MULTILINE):
        if how == "setup" or (how in ("jax", "tensorflow") and not importlib.util.find_spec(how)):
            continue
        if how == "bad":
            assert cli("check", save(tmp_path / "bad.yaml", block).name, status=1).rsplit("\n\n", 1)[0] in text
        elif how == "step":
            more = next((field for name, field in NEEDS.items() if name in block), "")
            assert yaml.safe_load(
                augspec.load(f"inputs: {{image: {{kind: image}}, {more}}}\nsteps:\n{block}").to_yaml()
            )["steps"]
        elif language == "yaml":
            config = save(tmp_path / (how if "." in how else "block.yaml"), block + "steps: []" * (how == "part"))
            assert "0 errors, 0 warnings" in cli("check", config)
        elif language == "sh":
            subprocess.run(["sh", "-e", "-c", block], check=True, stdout=subprocess.DEVNULL)
        elif language == "python" and how.endswith(".py"):
            save(tmp_path / how, block)
        elif language == "python":
            program += block
    python(program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in [
            title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        ]


@pytest.mark.parametrize("page", ["limits.md", "reproducibility.md"])
def test_each_promise_names_a_test_that_exists(page):
    sources = "".join(path.read_text() for path in [*ROOT.glob("tests/suite/*.rs"), *ROOT.glob("python/tests/*.py")])
    rows = re.findall(r"^\|.* \| (`.*) \|$", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    names = {name for row in rows for name in re.findall(r"`(\w+)`", row)}
    assert len(names) > 10 and [name for name in names if f" {name}(" not in sources] == []


def test_the_operator_reference_is_current():
    assert (ROOT / "docs/operators.md").read_text() == cli("ops", "--markdown"), (
        "renew it: augspec ops --markdown > docs/operators.md"
    )


def test_ops_init_and_completions(tmp_path):
    assert "shorter side" in cli("ops", "Resize") and "did you mean `resize`" in cli("ops", "resise", status=1)
    assert "--batch-size" in cli("completions", "bash")
    mine = save(tmp_path / "pipeline.yaml", "mine")
    assert "exists" in cli("init", cwd=tmp_path, status=1) and mine.read_text() == "mine"
