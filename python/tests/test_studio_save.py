"""Saving changes the values, and no other byte."""

import codecs
import os

import pytest
from helpers import save
from studio_client import Refused, studio

BASE = """\
variables: {power: 2, size: {by epoch: {0: 8, 3: 16}}}
steps:
  - random crop: {size: $size, id: crop}
  - gamma: {gamma: $power}
  - gaussian blur
  - sequence: {steps: [gaussian blur: {sigma: 1}]}
  - views: {into: v, each: [[invert], [solarize]]}
"""
BLUR = "steps.0.gaussian blur"
FLIP_OFF = {"steps.0.horizontal flip.enabled": False}

# The text, with «old→new» wherever it changes, and the edits.
CASES = {
    "flow": ("steps:\n  -   gaussian blur: { sigma: [ 0.10,«2.0→1.5» ] }  # é 2.0\n", {f"{BLUR}.sigma.1": 1.5}),
    "block": ("# 🙂\nsteps:\n- gaussian blur:\n    sigma:\n    - «0.1→0.5» # low\n    - 2\n", {f"{BLUR}.sigma.0": 0.5}),
    "to a whole number": ("variables: {s: «2.5→3.0»}\nsteps: [gaussian blur: {sigma: $s}]", {"variables.s": 3}),
    "respelled": ("steps: [GaussianBlur: {Sigma: «'1'→3»}] # 'c'", {f"{BLUR}.sigma": 3}),
    "a default in braces": ("steps: [gaussian blur: {id: 'a''}'«→, p: 0.25» }]", {f"{BLUR}.p": 0.25}),
    "a default in a block": (
        'steps:\n  - gaussian blur:\n      id: "a"  # c«→\n      sigma: [0.1, 3]»\n\n  # next\n  - invert\n',
        {f"{BLUR}.sigma.1": 3},
    ),
    "a name alone": ("steps:\n  - horizontal flip«→: {enabled: false}»   # c\n", FLIP_OFF),
    "a name in brackets": ("steps: [«→{»horizontal flip«→: {enabled: false}}», invert]", FLIP_OFF),
    "a name and a colon": ("steps:\n  - horizontal flip:«→ {enabled: false}» # c\n  - invert", FLIP_OFF),
    "empty braces": ("steps:\n  - horizontal flip: {«→enabled: false»}\n", FLIP_OFF),
    "switched on": ("steps: [invert: {enabled: «no→true»}]", {"steps.0.invert.enabled": True}),
    "both ends": (
        "steps:\n  - gaussian blur«→: {sigma: [3, 4.5]}»\n",
        {f"{BLUR}.sigma.0": 3, f"{BLUR}.sigma.1": 4.5},
    ),
    "a word": (
        "steps: [resize: {size: «[8, 8]→9»«→, interpolation: nearest»}]",
        {"steps.0.resize.size": 9, "steps.0.resize.interpolation": "nearest"},
    ),
    "a size that becomes square": ("steps: [resize: {size: [8, «9→8»]}]", {"steps.0.resize.size.1": 8}),
    "a variable": ("variables:\n  g: «2→0.5»\nsteps: [gamma: {gamma: $(2 * g)}]", {"variables.g": 0.5}),
    "the short form": (
        "dest size: «8→16»\nsubsample: {N: «4→9»}«→\nrandom crop: true»\n",
        {"dest size": 16, "subsample.N": 9, "random crop": True},
    ),
    "an anchor": (
        "steps:\n  - &b {gaussian blur: {sigma: 1}}\n  - *b«→\nset:\n  steps.0.sigma: 2\n  steps.1.p: 0.25»\n",
        {f"{BLUR}.sigma": 2, "steps.1.gaussian blur.p": 0.25},
    ),
    "a merge": (
        "steps:\n  - gaussian blur: &b {sigma: 1}\n  - gaussian blur: {<<: *b«→, sigma: 2»}\n",
        {"steps.1.gaussian blur.sigma": 2},
    ),
    "its own set wins": (
        "steps: [gaussian blur: {sigma: 1}]\nset: {steps.gaussian_blur: {sigma: [1, «2→3»]}}",
        {f"{BLUR}.sigma.1": 3},
    ),
    "inherited": (
        "inherit: base.yaml  # c«→\nset:\n  steps.crop.enabled: false\n  steps.2.sigma: [0.1, 1]»\n",
        {"steps.0.random crop.enabled": False, "steps.2.gaussian blur.sigma.1": 1},
    ),
    "inherited and nested": (
        (
            "inherit: [base.yaml]\nset:\n    steps.gamma.p: «0.5→0.75»"
            "«→\n    steps.3.steps.0.sigma: 2\n    steps.solarize.p: 0.25»\ndata: {}\n"
        ),
        {
            "steps.1.gamma.p": 0.75,
            "steps.3.sequence.steps.0.gaussian blur.sigma": 2,
            "steps.4.views.each.1.0.solarize.p": 0.25,
        },
    ),
    "inherited variables": (
        "{inherit: base.yaml, variables: {power: «3→4»}«→, set: {variables.size.by epoch.3: 12}»}",
        {"variables.power": 4, "variables.size.by epoch.'3": 12},
    ),
}


def before_and_after(marked):
    parts = [part.split("→") for part in marked.replace("»", "«").split("«")]
    return ["".join(part[side] for part in parts) for side in (0, -1)]


@pytest.mark.parametrize("case", CASES)
def test_only_the_value_changes(tmp_path, case):
    marked, changes = CASES[case]
    before, after = before_and_after(marked)
    base, config = save(tmp_path / "base.yaml", BASE), save(tmp_path / "a.yaml", before)
    with studio(config) as client:
        client.save(changes)
    assert config.read_bytes().decode() == after
    assert base.read_text() == BASE and len(list(tmp_path.iterdir())) == 2


def test_json(tmp_path):
    before, after = before_and_after(
        '{\n\t"steps": [\n\t\t«"invert"→{"invert":{"p":0.25}}»,\n\t\t{"gamma": {\n\t\t\t"id": "\\ud83d\\ude42",\n'
        '\t\t\t"gamma": «2→3»«→,\n\t\t\t"enabled": false»\n\t\t}}\n\t]\n}\n'
    )
    with studio(config := save(tmp_path / "a.json", before)) as client:
        client.save({"steps.0.invert.p": 0.25, "steps.1.gamma.gamma": 3, "steps.1.gamma.enabled": False})
    assert config.read_text() == after


@pytest.mark.parametrize(
    ("mark", "encoding", "line_end"),
    [
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (b"", "utf-8", "\r"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_encodings_links_and_permissions(tmp_path, mark, encoding, line_end):
    texts = before_and_after("# größer 🙂\nsteps:\n  - gamma:\n      gamma: «2.125→3.0»«→\n      p: 0.25»\n")
    before, after = (mark + text.replace("\n", line_end).encode(encoding) for text in texts)
    real, link, twin = save(tmp_path / "real/a.yaml", before), tmp_path / "link.yaml", tmp_path / "twin.yaml"
    real.chmod(0o640), link.symlink_to(real), os.link(real, twin)
    with studio(link) as client:
        client.save({"steps.0.gamma.gamma": 3, "steps.0.gamma.p": 0.25})
    assert twin.read_bytes() == after and link.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_refusals_write_nothing(tmp_path):
    base = save(tmp_path / "base.yaml", "steps: [gamma: {gamma: 2}]")
    config, change = save(tmp_path / "a.yaml", "inherit: base.yaml"), {"steps.0.gamma.gamma": 3}
    with studio(config) as client:

        def refused(message, changes=change, state=None):
            before = config.read_bytes()
            with pytest.raises(Refused, match=message):
                client.save(changes, state)
            assert config.read_bytes() == before

        refused("out of range", {"steps.0.gamma.gamma": -1})
        config.chmod(0o444)
        refused("cannot save .*a.yaml")
        config.chmod(0o644)
        for changed in (config, base):
            state = client.state()
            changed.write_text(changed.read_text() + " # new")
            refused("changed meanwhile", state=state)
        config.write_text("inherit: [base.yaml")
        refused("has a mistake")


def test_a_text_that_would_load_to_something_else_is_not_written(tmp_path):
    # `steps.1` names the step with that id, and not the second one.
    save(tmp_path / "base.yaml", "steps: [gamma: {gamma: 2, id: '1'}, gamma: {gamma: 2}]")
    config = save(tmp_path / "a.yaml", "inherit: base.yaml")
    with studio(config) as client, pytest.raises(Refused, match="change it by hand:\n  steps.1.gamma.gamma: 3"):
        client.save({"steps.1.gamma.gamma": 3})
    assert config.read_text() == "inherit: base.yaml"
