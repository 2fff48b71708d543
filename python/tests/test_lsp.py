"""The language server's protocol, diagnostics and fixes."""

import json
import os
import random

import pytest
from helpers import CONFIGS, ROOT, cli, save
from lsp_client import ENCODINGS, running, started

NORMALIZE = "normalize: {mean: 0.5, std: 0.2}"
RESCALE = "rescale: {to: [0, 1]}"
BANDS = "kind: image, dtype: uint16"
STEPS_FILE = '''
import os, pathlib, augspec
print("loading")
os.write(1, b"from a library\\n")
pathlib.Path("ran").touch()

@augspec.step
def sea_haze(image, *, density: float = 0.5):
    """Adds <b>haze</b>; see ![this](x.png)."""
    return image
'''


@pytest.fixture
def editor(tmp_path):
    (folder := tmp_path / "größe 50% #1").mkdir()
    with started(folder) as client:
        yield client


@pytest.mark.parametrize("path", sorted((ROOT / "tests/diagnostics").glob("*.yaml")), ids=lambda path: path.stem)
def test_it_says_what_check_says(path):
    status = 0 if path.stem in ("no-effect", "respelled") else 1
    expected = json.loads(cli("check", path, "--format", "json", status=status))
    with started(path.parent) as editor:
        editor.type("steps: [invert]", path.name)
        editor.type(path.read_text(), path.name)
        found = editor.diagnostics(path.name)
    assert len(found) == len(expected) > 0
    for one, said in zip(found, expected, strict=True):
        assert one["message"].endswith(f"{said['message']}\nfix: {said['fix']}")
        assert one["severity"] == {"error": 1, "warning": 2}[said["severity"]]
        place = one["relatedInformation"][0]["location"] if said["file"] != str(path) else one
        assert place["range"]["start"] == {"line": said["line"] - 1, "character": said["column"] - 1}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("start", ["", "\ufeff", "\ufeff# größe\r\n"])
def test_columns_are_in_the_agreed_encoding(encoding, start, tmp_path):
    text = start + "steps: [invert: {id: 𝛼 größe 猫}, resise: {size: 8}]\r\n"
    with started(tmp_path, general={"positionEncodings": [encoding]}) as editor:
        assert editor.encoding == encoding
        editor.type(text)
        (found,) = editor.diagnostics()
        assert editor.covered(text, found["range"]) == "resise"
        (action,) = editor.actions()
        text = editor.edited(text, action["edit"]["changes"][editor.uri("config.yaml")][0])
        assert text == start + "steps: [invert: {id: 𝛼 größe 猫}, resize: {size: 8}]\r\n"
        hover = editor.at_cursor("hover", text.replace("{size", "{s|ize"))
        assert editor.covered(text, hover["range"]) == "size"
        (hint,) = editor.hints()
        assert text[editor.offset(text, hint["position"]) :] == "]\r\n"


def test_a_change_of_an_inherited_file_checks_its_heirs_again(tmp_path):
    base = save(tmp_path / "base.yaml", "steps: [resize: {size: 8}]")
    (tmp_path / "runs").mkdir()
    save(tmp_path / "middle.yaml", "inherit: base.yaml")
    abilities = {"didChangeWatchedFiles": {"dynamicRegistration": True}, "inlayHint": {"refreshSupport": True}}
    with started(tmp_path, workspace=abilities) as editor:
        editor.type("inherit: ../middle.yaml\nset: {steps.resize.size: 6}", "runs/small.yaml")
        assert editor.messages("runs/small.yaml") == []
        editor.type("steps: [invert]", "base.yaml")
        assert editor.messages("runs/small.yaml") == ["there is no step `resize`"]
        editor.close("base.yaml")
        assert editor.messages("runs/small.yaml") == []
        base.write_text("steps: [resize: {size: 8}, invrt]")
        editor.send(method="workspace/didChangeWatchedFiles", params={"changes": [{"uri": base.as_uri(), "type": 2}]})
        assert editor.messages("runs/small.yaml") == ["base.yaml:1:28: unknown operator `invrt`"]
        editor.close("runs/small.yaml")
        assert editor.messages("runs/small.yaml") == []
        assert set(editor.asked_by_server) == {"client/registerCapability", "workspace/inlayHint/refresh"}


def test_files_need_never_have_been_saved(editor):
    editor.type(text := "inherit: [new.yaml]\nseed: 1", "untitled:Untitled-1")
    assert "cannot read `new.yaml`" in editor.messages("untitled:Untitled-1")[0]
    editor.type(f"steps: [{NORMALIZE}]", "new.yaml")
    (found,) = editor.diagnostics("untitled:Untitled-1")
    assert "these means are for values in 0..1" in found["message"]
    assert editor.covered(text, found["range"]) == "new.yaml"
    assert found["relatedInformation"][0]["location"]["uri"] == editor.uri("new.yaml")


def test_an_inherited_pipe_is_not_read(editor):
    os.mkfifo(editor.folder / "pipe.yaml")
    editor.type("inherit: pipe.yaml")
    assert editor.messages()[0].endswith("it is no regular file")


def fixed(editor, text, name="config.yaml"):
    """The text after each of the fixes that are offered."""
    editor.type("steps: [invert]", name)
    editor.type(text, name)
    edits = [action["edit"]["changes"][editor.uri(name)] for action in editor.actions(name)]
    return [editor.edited(text, edit) for (edit,) in edits]


@pytest.mark.parametrize(
    ("text", "written", "meant"),
    [
        ("steps:\n  - @   # half of the time", "horizontl flip", "horizontal flip"),
        ("steps: [@]", "RandomHorizontalFlip", "horizontal flip"),
        ("steps: [invert: {@: 0.5}]", "prob", "p"),
        ("steps: [resize: {@}]", "size:8", "size: 8"),
        ("steps: [resize: {size: 8, interpolation: @}]", "cubic", "bicubic"),
        ("steps:\n  - resize:\n      size: @  # 'px'", "'8'", "8"),
        ("steps: [invert]\ndata: {@: 4}", "batch_size", "batch size"),
        ("steps: [invert]\ndata: {shuffle: @}", "yes", "true"),
        ("inputs: {größe: {kind: image}, b: {kind: image}}\nsteps: [invert: {fields: [b, @]}]", "gröse", "größe"),
        ("inputs: {'a, b': {kind: image}}\nsteps: [invert]\nkeep: [@]", "a b", '"a, b"'),
        ("steps: [invert]\noutputs: {@: {layout: chw}}", "imgae", "image"),
        ("inputs: {image: {kind: image}, b: {kind: boxes}, c: {kind: label, of: @}}\nsteps: []", "bb", "b"),
        ("variables: {größe: 8}\nsteps: [resize: {size: $@}]", "gröse", "größe"),
        ("variables: {sides: 8}\nsteps: [resize: {size: $(sides + @)}]", "side", "sides"),
        ("steps: [resize: {size: 8, id: small}]\nset: {steps.@.size: 4}", "smal", "small"),
        (f"steps:\n  - invert\n  @- {NORMALIZE}  # ImageNet", "", f"- {RESCALE}\n  "),
        (f"steps:\r\n@- &last\r\n  {NORMALIZE}\r\n", "", f"- {RESCALE}\r\n"),
        (f"steps:\n- views:\n    into: a\n    each:\n    - @- {NORMALIZE}", "", f"- {RESCALE}\n      "),
        (f"steps: [@{NORMALIZE}]", "", f"{{{RESCALE}}}, "),
        (f"steps: [invert@, &last {{{NORMALIZE}}}]", "", f", {{{RESCALE}}}"),
        (
            "inputs: {a: {kind: image}, b: {kind: image}}\nsteps:\n@- normalize: {mean: 0.5, std: 1, fields: b}",
            "",
            "- rescale: {to: [0, 1], fields: [b]}\n",
        ),
    ],
)
def test_a_fix_changes_only_the_mistake(text, written, meant, editor):
    assert fixed(editor, text.replace("@", written)) == [text.replace("@", meant)]
    editor.type(text.replace("@", meant))
    assert editor.messages() == []


@pytest.mark.parametrize(
    ("text", "added"),
    [
        (f"inputs:\n  image: {{{BANDS}@}}  # 13\nsteps: [{RESCALE}]", ", range: "),
        (f"inputs:\n  image:\n    kind: image\n    dtype: uint16  # 13@\nsteps: [{RESCALE}]", "\n    range: "),
        (f"set:\n  inputs.image.dtype: uint16@\nsteps: [{RESCALE}]", "\n  inputs.image.range: "),
        (
            f"inputs: {{a: {{kind: image}}, b: {{{BANDS}@}}}}\nsteps: [views: {{from: b, into: c}}, {RESCALE}]",
            ", range: ",
        ),
    ],
)
def test_a_missing_range_is_declared(text, added, editor):
    expected = [text.replace("@", added + ends) for ends in ("[0, 10000]", "[0, 65535]")]
    assert fixed(editor, text.replace("@", "")) == expected


def test_a_fix_may_lie_in_an_inherited_file(editor):
    base = save(editor.folder / "base.yaml", text := "inputs: {image: {kind: image}, mask: {kind: mask}}")
    editor.type("inherit: base.yaml\nsteps: [rotate: {angle: [-9, 9]}]")
    first, _ = editor.actions()
    assert first["title"] == "Declare `fill: 255` for `mask`, in base.yaml"
    assert editor.edited(text, first["edit"]["changes"][base.as_uri()][0]).endswith("{kind: mask, fill: 255}}")


def test_a_fix_keeps_json_valid(editor):
    (text,) = fixed(editor, json.dumps({"steps": [{"normalize": {"mean": 0.5, "std": 1}}]}, indent=2), "config.json")
    assert json.loads(text)["steps"][0] == {"rescale": {"to": [0, 1]}}


def test_only_fixes_that_help_and_were_asked_for_are_offered(editor):
    assert fixed(editor, f"steps: [one of: {{steps: [{NORMALIZE}]}}]") == []
    assert "these means" in editor.messages()[0]
    editor.type("steps:\n  - invrt\n  - equalise")
    last_line = {"start": {"line": 2, "character": 0}, "end": {"line": 2, "character": 0}}
    (action,) = editor.about("codeAction", range=last_line, context={"diagnostics": []})
    assert action["title"] == "Write `equalize`" and action["diagnostics"] == editor.diagnostics()[1:]
    assert editor.about("codeAction", range=last_line, context={"diagnostics": [], "only": ["refactor"]}) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "on: push\njobs:\n  test:\n    steps:\n      - run: make",
        "steps:\n  - script: make\n  - checkout: self\n  - task: Cache@2",
        "name: setup\ninputs:\n  version: {required: true}\nruns: {using: composite}",
        "inherit: base.yaml\nlr: 0.1\nmodel: resnet",
        "language: en\nmodel: small\nsteps: [normalize, tokenize]",
        "# yaml-language-server: $schema=https://example.org/pipeline.schema.json\nsteps:\n  - command: make",
        "{{- if .Values.steps }}\nkind: [Pod\n{{- end }}",
    ],
)
def test_other_yaml_files_are_left_alone(text, editor):
    assert editor.at_cursor("completion", text + "\n|") is None
    assert editor.at_cursor("hover", "|" + text) is None
    assert [editor.hints(), editor.actions(), editor.diagnostics()] == [None] * 3


@pytest.mark.parametrize(
    "text", ["# augspec\nsede: 1", "steps: [resise: {size: 8", "dest size: x", "inputs: {a: {kind: mask}}"]
)
def test_a_config_is_known_by_its_content(text, editor):
    editor.type(text)
    assert editor.diagnostics()


def test_beside_the_schema_it_says_the_rest(tmp_path):
    cli("init", cwd=tmp_path)
    link = "# yaml-language-server: $schema=./pipeline.schema.json\n"
    text = "steps:\n  - resize: {size: 8}\n  - normalize: {mean: [1, 2], std: 1}\n  - invrt\n"
    text += "set: {steps.resize.size: 4}\n"
    type_error = "`mean` has 2 values, but `image` has 3 channels"
    with started(tmp_path, "--beside-schema") as editor:
        editor.type(link + text.replace("size: 4", "sise: 4"))
        assert editor.messages() == [type_error, "unknown key `sise` in `resize`"]
        assert [action["title"] for action in editor.actions()] == ["Write `invert`", "Write `size`"]
        assert editor.at_cursor("completion", link + "steps:\n  - |") == []
        assert [item["label"] for item in editor.at_cursor("completion", link + text + "keep: [|]")] == ["image"]
        for flow, offered in ("- resize: {|}", "size"), ("- one of: {steps: [gau|]}", "gaussian blur"):
            assert offered in [item["label"] for item in editor.at_cursor("completion", f"{link}steps:\n  {flow}")]
        assert editor.at_cursor("completion", link + "steps:\n  - resize: {si|}") == []
        assert editor.at_cursor("hover", link + text.replace("{size", "{si|ze")) is None
        for unlinked in ("", link.replace("./", "./missing/")):
            editor.type(unlinked + text)
            assert editor.messages() == [type_error, "unknown operator `invrt`"]


def test_own_steps_are_run_only_when_named_and_may_print(tmp_path):
    save(tmp_path / "steps.py", STEPS_FILE)
    text = "steps: [invert, sea haze: {density: 0.2}]"
    with started(tmp_path) as editor:
        editor.type(text)
        assert editor.messages() == ["unknown operator `sea haze`"] and not (tmp_path / "ran").exists()
    with started(tmp_path, "--steps", "steps.py") as editor:
        editor.type(text)
        assert editor.messages() == [] and (tmp_path / "ran").exists()
        assert "sea haze" in [item["label"] for item in editor.at_cursor("completion", "steps: [se|")]
        assert editor.at_cursor("completion", "steps: [sea haze: {|")[0]["label"] == "density"
        hover = editor.at_cursor("hover", text.replace("sea", "s|ea"))["contents"]["value"]
        assert hover.startswith(r"Adds \<b\>haze\<\/b\>\; see \!\[this\]\(x\.png\)\.")


def test_bad_messages_get_errors_and_the_server_goes_on(tmp_path):
    with running(tmp_path) as editor:
        assert editor.respond_to("textDocument/hover")["error"]["code"] == -32002
        editor.start({"general": "odd"})
        for body in (b"{", b"[]", b"\xff"):
            editor.send_bytes(body)
            assert editor.next_response()["error"]["code"] == -32700
        assert editor.respond_to("initialize", {})["error"]["code"] == -32600
        assert editor.respond_to("textDocument/rename", {})["error"]["code"] == -32601
        assert editor.respond_to("textDocument/hover", {"position": -1})["error"]["code"] == -32602
        editor.send(method="textDocument/didOpen", params={"textDocument": 1})
        far = {"line": 2**32 - 1, "character": 2**32 - 1}
        assert editor.about("hover", "never opened.yaml", position=far) is None
        editor.type("steps: [invert, " + "[" * 5000 + "\n" * 5000)
        editor.type("steps:\n  - invert")
        assert editor.about("hover", position=far)["range"]["start"] == {"line": 1, "character": 4}
        editor.type("#" * 2**21)
        assert "larger than the limit" in editor.messages()[0] and not editor.hints()
        assert editor.ask("shutdown") is None
        assert editor.respond_to("textDocument/hover")["error"]["code"] == -32600
        editor.send(method="exit")
        assert editor.process.wait() == 0


def test_it_ends_when_its_editor_does(editor):
    editor.process.stdin.close()
    assert editor.process.wait() == 0


RECIPES = [
    pytest.param(path, id=path.stem, marks=pytest.mark.slow if number % 4 else ())
    for number, path in enumerate(sorted(CONFIGS.glob("*.yaml"), key=lambda path: path.stat().st_size))
]


@pytest.mark.parametrize("path", RECIPES)
def test_typing_a_recipe_letter_by_letter(path):
    whole = path.read_text()
    with started(CONFIGS) as editor:
        editor.type(whole, path.name)
        for length in range(len(whole) + 1):
            text = whole[:length]
            version = editor.type(text, path.name)
            # Each prefix is checked, and gets one of the requests in turn.
            method = ["completion", "hover", "definition", "inlayHint", "codeAction"][length % 5]
            end = editor.position_after(text)
            everything = {"start": editor.position_after(""), "end": end}
            answer = editor.about(method, path.name, position=end, range=everything, context={"diagnostics": []})
            published = editor.published[editor.uri(path.name)]
            assert published["version"] == version
            for found in published["diagnostics"]:
                assert "\n" not in editor.covered(text, found["range"])
            if method == "completion" and answer:
                assert text.endswith(editor.covered(text, answer[0]["textEdit"]["range"]))
        assert published["diagnostics"] == []


def test_slips_in_the_middle_of_recipes():
    slips = [*"[]{}:,-#&*$(.'\"\t\n\\é𝛼", "", ": ", "- ", "\r\n", "\n  ", "$(", "? ", "|\n", "<<: "]
    recipes = sorted(CONFIGS.glob("*.yaml"))
    chance = random.Random(0)
    fixes = 0
    with started(CONFIGS) as editor:
        editor.type("steps: [invert]")
        for _ in range(100 * int(os.environ.get("AUGSPEC_TEST_EFFORT", "1"))):
            whole = chance.choice(recipes).read_text()
            place = chance.randrange(whole.index("\n"), len(whole))
            before = whole[:place] + chance.choice(slips)
            editor.type(text := before + whole[place + chance.randrange(3) :])
            cursor = editor.position_after(before)
            editor.about("definition", position=cursor)
            if hover := editor.about("hover", position=cursor):
                editor.covered(text, hover["range"])
            for item in (editor.about("completion", position=cursor) or [])[:1]:
                start, end = (item["textEdit"]["range"][side] for side in ("start", "end"))
                assert editor.offset(text, start) <= len(before) <= editor.offset(text, end)
            assert all(editor.offset(text, hint["position"]) > 0 for hint in editor.hints() or [])
            for action in editor.actions()[:1]:
                editor.type(editor.edited(text, action["edit"]["changes"][editor.uri("config.yaml")][0]))
                assert "syntax" not in [found["code"] for found in editor.diagnostics()]
                fixes += 1
    assert fixes > 5
