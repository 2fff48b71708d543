"""Runs the docs. A page's blocks run in order, in an empty folder with a few `photos`.

A block's second word says how: `yaml step` is a list of steps, `yaml part` needs `steps`, `yaml bad` must give the
error that follows it, a file's name is where it is saved, `foreign` before that name marks another tool's config, and
`setup` marks what cannot run in such a folder.
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import augspec
import numpy as np
import pages
import pytest
import yaml
from helpers import CONFIGS, ROOT, cli, photos, python, save
from operator_examples import examples, with_inputs
from PIL import Image

RENEW = "renew it: python python/tests/pages.py"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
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
            assert yaml.safe_load(augspec.load(with_inputs(block)).to_yaml())["steps"]
        elif how.startswith("foreign "):
            save(tmp_path / how.split()[1], block)
        elif language == "yaml":
            config = save(tmp_path / (how if "." in how else "block.yaml"), block + "steps: []" * (how == "part"))
            assert "0 errors, 0 warnings" in cli("check", config)
        elif language == "sh":
            subprocess.run(["sh", "-e", "-c", block], check=True, stdout=subprocess.DEVNULL)
        elif language == "python" and how.endswith(".py"):
            save(tmp_path / how, block)
        elif language == "python":
            program += block
        else:
            assert language == "text" or page.name == "rust.md", f"no test runs this block of {language}"
    python(program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        ]


@pytest.mark.parametrize("path", pages.GENERATED)
def test_generated_pages_are_current(path):
    assert (ROOT / path).read_text() == pages.GENERATED[path](), RENEW


def test_the_gallery_shows_what_the_operators_do():
    for name in examples():
        shown, now = (
            np.asarray(each, "f4") for each in (Image.open(pages.DOCS / pages.picture_path(name)), pages.picture(name))
        )
        # It is stored with loss, which the means of blocks barely feel.
        means = [np.asarray(Image.fromarray(each.astype("u1")).reduce(16), "f4") for each in (shown, now)]
        assert shown.shape == now.shape and np.abs(means[0] - means[1]).max() < 12, f"{name}: {RENEW}"


def test_ops_init_and_completions(tmp_path):
    assert "shorter side" in cli("ops", "Resize") and "did you mean `resize`" in cli("ops", "resise", status=1)
    assert "--batch-size" in cli("completions", "bash")
    mine = save(tmp_path / "pipeline.yaml", "mine")
    assert "exists" in cli("init", cwd=tmp_path, status=1) and mine.read_text() == "mine"
