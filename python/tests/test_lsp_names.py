"""The language server's completion, hover, definitions and hints. `|` marks the cursor."""

import pytest
from helpers import save
from lsp_client import started

BASE = """\
variables: {größe: 32, strength: {by epoch: {0: 1, 9: 2}}}
inputs:
  image: {kind: image}
  maske 猫: {kind: mask, fill: 0}
steps:
  - resize: {size: $größe, id: klein}
  - sequence: {steps: [invert, invert, gamma: {gamma: $strength}]}
"""
HEIR = "inherit: base.yaml\n"
VIEWS = HEIR + "steps:\n  - views: {from: image, into: crops, steps: [resize: {size: 8}]}\n"
NESTED = "steps:\n  - one of:\n      steps:\n        - "


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    save((folder := tmp_path_factory.mktemp("größe")) / "base.yaml", BASE)
    with started(folder) as client:
        client.type("steps: [invert]")
        yield client


def labels(editor, text, name="config.yaml"):
    return [item["label"] for item in editor.at_cursor("completion", text, name) or []]


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("seed: 1\n|", "steps", "seed"),
        ("seed: 1\nda|\nsteps: []", "data", "steps"),
        (NESTED + "|", "gaussian blur", "p"),
        (NESTED + "random re|\n  - invert", "random resized crop", "p"),
        ("steps: [invert, |", "resize", "p"),
        (NESTED + "resize:\n            |", "shorter side", "resize"),
        (NESTED + "resize:\n            inter|\n            size: 8", "interpolation", "size"),
        ("steps:\n  - resize: {size: 8, |\n  - invert", "antialias", "size"),
        ("steps:\n  - resize: {size: [8,\n  - rotate:\n      oops\n      angle: 3\n  - gamma: {|}", "gamma", "size"),
        ("steps:\n  - Resize: {interpolation: |}", "lanczos", "size"),
        ("steps:\n  - resize: {<<: &shared {antialias: |}}", "false", "lanczos"),
        ("steps:\n  - rotate: {angle: {name: |", "log uniform", "mean"),
        ("steps:\n  - rotate: {angle: {name: normal, |", "std", "name"),
        ("inputs:\n  image:\n    kind: |", "boxes", "channels"),
        ("dest size: 8\nsubsample:\n  sampling: |", "halton", "N"),
        (HEIR + "set:\n  steps.klein.|", "size", "klein"),
        (HEIR + "set:\n  steps.klein.interpolation: |", "bicubic", "size"),
        (HEIR + "set: {data.batch|: 8}", "batch size", "data"),
        (HEIR + "set:\n  |", "steps", "inherit"),
    ],
)
def test_completion_from_the_schema(text, offered, not_offered, editor):
    found = labels(editor, text)
    assert offered in found and not_offered not in found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEIR + "steps:\n  - invert: {fields: [image, |", ["maske 猫", "$größe", "$strength"]),
        (HEIR + "steps:\n  - resize: {size: $|}", ["größe", "strength"]),
        (HEIR + "steps:\n  - resize: {size: $(0.5 * gr|", ["größe", "strength"]),
        (HEIR + "inputs: {depth: {kind: map, like: |}}", ["image", "maske 猫", "depth"]),
        (VIEWS + "keep: [|]", ["image", "maske 猫", "crops"]),
        (VIEWS + "outputs:\n  crops: {layout: chw}\n  |", ["image", "maske 猫"]),
        (VIEWS + "data: {source: {|}}", ["image", "maske 猫"]),
        ("steps:\n  - views: {into: a}\n  - views: {into: b, from: |}\n  - views: {into: c}", ["image", "a"]),
        ("steps:\n  - patch mask: {fields: |}", ["image"]),
        (
            "inputs: {a: {kind: image}, b: {kind: image}}\nsteps: [views: {from: b, into: c, steps: [invert: {fields: |",
            ["b"],
        ),
        (HEIR + "set:\n  steps.|", ["klein", "sequence", "gamma"]),
        (HEIR + "set:\n  variables.|\n  seed: 1", ["größe", "strength"]),
        ("steps:\n  - invert  # a |", []),
        ("steps:\n  - resize:\n    |", []),
        ("steps:\n  - invert: {p: 0.|}", []),
    ],
)
def test_completion_of_what_no_schema_knows(text, expected, editor):
    assert labels(editor, text) == expected


@pytest.mark.parametrize(
    ("text", "label", "result"),
    [
        ("steps:\n  - hori|", "horizontal flip", "steps:\n  - horizontal flip"),
        ("steps:\n  - &a center c|", "center crop", "steps:\n  - &a center crop: "),
        ("steps:\n  - cen|tre crop: {size: 8}", "center crop", "steps:\n  - center crop: {size: 8}"),
        ("steps: [invert: {id: 𝛼, en|}]", "enabled", "steps: [invert: {id: 𝛼, enabled: }]"),
        (HEIR + "keep: [maske |]", "maske 猫", HEIR + "keep: [maske 猫]"),
        (HEIR + "keep: ['ma|']", "maske 猫", HEIR + "keep: ['maske 猫']"),
        (HEIR + "steps: [invert: {p: $(1 / st|)}]", "strength", HEIR + "steps: [invert: {p: $(1 / strength)}]"),
        (HEIR + "set: {steps.k|.size: 8}", "klein", HEIR + "set: {steps.klein.size: 8}"),
    ],
)
def test_a_completion_replaces_its_word(text, label, result, editor):
    (item,) = [item for item in editor.at_cursor("completion", text) if item["label"] == label]
    assert editor.edited(text.replace("|", ""), item["textEdit"]) == result


def test_a_new_file_gets_its_first_operator_and_no_marks(editor):
    assert "resize" in labels(editor, "steps:\n  - |", "new.yaml")
    assert editor.diagnostics("new.yaml") is None


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            NESTED + "ra|ndom resized crop: {size: 8",
            ["random area and shape", "{size: 32", "`image: image H×W×3 uint8"],
        ),
        ("steps:\n  - resize: {size: 8}\n  - inv|ert", ["image 8×8×3 uint8 0..255"]),
        ("steps:\n  - gaussian blur:\n      si|gma: 1", ["In pixels", "Default: `[0.1, 2.0]`"]),
        ("steps: []\noutputs: {image: {layout: c|hw}}", ["as PyTorch has them"]),
        (HEIR + "steps: [resize: {size: $gr|öße}]", ["`größe: 32`"]),
        (HEIR + "steps: [resize: {size: '$(2 * stre|ngth + größe)'}]", ["`strength: {by epoch: "]),
        (HEIR + "keep: [mas|ke 猫]", ["`maske 猫: mask 32×32 uint8`"]),
        (VIEWS + "  - invert: {fields: cr|ops}", ["`crops: image 8×8×3 uint8 0..255`"]),
        (VIEWS.replace("crops", "cr|ops"), ["`crops: image 8×8×3 uint8 0..255`"]),
        ("steps: [invert: {id: fi|rst}]", ["`steps.first`"]),
        (HEIR + "set: {steps.kl|ein.size: 8}", ["`resize`", "Before this step"]),
        (HEIR + "set: {steps.klein.anti|alias: false}", ["Default: `true`"]),
        ('inputs: {"a`` <b>\\n": {kind: image}}\nsteps: [inv|ert]', ["``` a`` <b>\\u000a: image"]),
    ],
)
def test_hover(text, shown, editor):
    hover = editor.at_cursor("hover", text)["contents"]["value"]
    assert all(part in hover for part in shown), hover


@pytest.mark.parametrize(
    ("text", "name", "defined"),
    [
        (HEIR + "steps: [resize: {size: $(2 * gr|öße)", "base.yaml", "größe: 32"),
        ("steps: [invert: {p: $|p}]\nvariables: {𝛼: 1, p: 0.5}", "config.yaml", "p: 0.5"),
        (HEIR + "outputs: {mas|ke 猫: {dtype: int64}}", "base.yaml", "maske 猫: {kind"),
        (VIEWS + "keep: [cr|ops]", "config.yaml", "crops, steps"),
        (VIEWS.replace("from: im", "from: i|m"), "base.yaml", "image: {kind"),
        ("steps: [resize: {size: 64}, patch mask]\nkeep: [m|ask]", "config.yaml", "patch mask]"),
        (HEIR + "set: {steps.kl|ein.size: 8}", "base.yaml", "klein}"),
        (HEIR + "set: {steps.gam|ma.p: 0.5}", "base.yaml", "gamma: {gamma"),
        ("inherit: [./ba|se.yaml]", "base.yaml", "variables"),
    ],
)
def test_definition(text, name, defined, editor):
    location = editor.at_cursor("definition", text)
    assert location["uri"] == editor.uri(name)
    there = BASE if name == "base.yaml" else text.replace("|", "")
    assert there[editor.offset(there, location["range"]["start"]) :].startswith(defined)


@pytest.mark.parametrize("text", ["inherit: miss|ing.yaml", "steps: [invert: {p: $no|ne}]", "steps: []\nkeep: [no|ne]"])
def test_what_is_not_defined_has_no_definition(text, editor):
    assert editor.at_cursor("definition", text) is None


@pytest.mark.parametrize(
    "hinted",
    [
        """\
steps:
  - &crop
    random resized crop: {size: 224}«224×224×3 uint8 0..255»  # größe
  - horizontal flip
  - rescale:
      to: [0, 1]«224×224×3 float32 0..1»
  - resize: {size: 8}«8×8×3 float32 0..1»
  - *crop«224×224×3 float32 0..1»
  - instance normalize:«224×224×3 float32 normalised»

keep: [image]
""",
        HEIR + "steps: [resize: {size: $größe}«image: 32×32×3 uint8 0..255, maske 猫: 32×32 uint8», invert]",
        """\
steps:
- views:«crops: 2×8×8×3 uint8 0..255»
    into: crops
    count: 2
    steps:
    - resize: {size: 8}«8×8×3 uint8 0..255»
""",
        "steps:\n  - resize: {size: 8}«8×8×3 uint8 0..255»\n  - rescale: {to: [0, 1«8×8×3 float32 0..1»",
        "steps:\n  - resize: {size: 8}«8×8×3 uint8 0..255»\n  - cro\n  - rescale: {to: [0, 1]}",
        HEIR + "seed: 1",
    ],
)
def test_hints_follow_the_steps_that_change_types(hinted, editor):
    text = "".join(part.split("»")[-1] for part in hinted.split("«"))
    editor.type(text)
    for hint in reversed(editor.hints()):
        place = editor.offset(text, hint["position"])
        text = f"{text[:place]}«{hint['label']}»{text[place:]}"
    assert text == hinted


def test_hints_keep_to_the_lines_that_are_asked_for(editor):
    editor.type("steps:\n  - resize: {size: 8}\n  - resize: {size: 4}\n")
    lines = {"start": {"line": 2, "character": 0}, "end": {"line": 3, "character": 0}}
    assert [hint["label"] for hint in editor.about("inlayHint", range=lines)] == ["4×4×3 uint8 0..255"]
