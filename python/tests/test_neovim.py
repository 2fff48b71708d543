"""Headless Neovim, set up with the manual's own lines."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, save

SCRIPT = Path(__file__).with_name("editor") / "fix_in_neovim.lua"


def neovim():
    """The one that `tests/run` installs, or else the user's."""
    program = shutil.which("nvim", path=ROOT / "target/neovim/bin") or shutil.which("nvim")
    check = ["--clean", "--headless", "-c", 'if has("nvim-0.11") | quit | else | cquit | endif']
    if not program or subprocess.run([program, *check], check=False).returncode:
        pytest.skip("it needs Neovim 0.11")
    return program


def test_an_unsaved_buffer_gets_a_type_error_and_its_fix(tmp_path):
    (lines,) = re.findall(r"^```lua.*\n((?s:.*?))^```", (ROOT / "docs/editors.md").read_text(), re.MULTILINE)
    folders = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    environment = os.environ | folders | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [neovim(), "--headless", "-n", "-u", save(tmp_path / "init.lua", lines), "-l", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["message"].startswith("these means are for values in 0..1, but `image` is in 0..255")
    assert seen["marked"] == ["mean"]
    assert seen["lines"][1:3] == ["  - resize: {size: 8}", "  - rescale: {to: [0, 1]}"]
    assert seen["hints"] == ["8×8×3 float32 0..1", "8×8×3 float32 normalised", "8×8×3 uint8 0..255"]
    assert not (tmp_path / "new.yaml").exists()
