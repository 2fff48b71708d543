"""The schema in yaml-language-server, the engine of VS Code's YAML extension, driven over LSP."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
from helpers import CONFIGS, ROOT, cli

SERVER = Path(__file__).with_name("editor") / "node_modules/.bin/yaml-language-server"
SETTINGS = {
    "yaml": {
        "schemaStore": {"enable": False},
        "kubernetesCRDStore": {"enable": False},
        "validate": True,
        "hover": True,
        "completion": True,
    }
}
NESTED = "steps:\n  - one of:\n      steps:\n        - sequence:\n            steps:\n              - "


class Editor:
    def __init__(self, process, folder):
        self.process, self.folder, self.numbers = process, folder, itertools.count()
        self.modeline = (folder / "pipeline.yaml").read_text().splitlines()[0]
        self.ask(
            "initialize",
            {"processId": None, "rootUri": folder.as_uri(), "capabilities": {"workspace": {"configuration": True}}},
        )
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, is_wanted):
        while True:
            headers = dict(line.split(b": ") for line in iter(self.process.stdout.readline, b"\r\n"))
            message = json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))
            if "method" in message and "id" in message:
                sections = (message.get("params") or {}).get("items", [])
                self.send(id=message["id"], result=[SETTINGS.get(item["section"], {}) for item in sections])
            elif is_wanted(message):
                return message

    def ask(self, method, params):
        self.send(id=(number := next(self.numbers)), method=method, params=params)
        return self.wait_for(lambda message: message.get("id") == number)["result"]

    def marks(self, text, folder=None):
        self.uri = ((folder or self.folder) / f"open{next(self.numbers)}.yaml").as_uri()
        text = text if folder else f"{self.modeline}\n{text}"
        self.send(
            method="textDocument/didOpen",
            params={"textDocument": {"uri": self.uri, "languageId": "yaml", "version": 1, "text": text}},
        )
        found = self.wait_for(lambda message: message.get("params", {}).get("uri") == self.uri)["params"]["diagnostics"]
        return [(mark["range"]["start"]["line"], mark["message"]) for mark in found]

    def at_cursor(self, method, text):
        self.marks(text.replace("|", ""))
        lines = text.split("|")[0].split("\n")
        return self.ask(
            f"textDocument/{method}",
            {"textDocument": {"uri": self.uri}, "position": {"line": len(lines), "character": len(lines[-1])}},
        )


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    cli("init", cwd=(folder := tmp_path_factory.mktemp("project")))
    (folder / "pipeline.schema.json").write_text(cli("schema", "--steps", ROOT / "examples/fourier_mix.py"))
    with subprocess.Popen([SERVER, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Editor(process, folder)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("|", {"steps", "dest size", "inputs"}),
        ("steps:\n  - |", {"random resized crop", "horizontal flip", "one of"}),
        (NESTED + "|", {"gaussian blur", "resize", "fourier mix"}),
        (NESTED + "fourier mix:\n                  |", {"strength", "band", "p"}),
        (NESTED + "resize:\n                  |", {"shorter side", "antialias", "p"}),
        (NESTED + "resize:\n                  interpolation: |", {"bicubic", "lanczos"}),
        ("steps:\n  - rotate:\n      angle:\n        name: |", {"normal", "log uniform"}),
        ("steps:\n  - rotate:\n      angle:\n        name: normal\n        |", {"mean", "std"}),
        ("dest size: 8\nsubsample:\n  sampling: |", {"halton", "structured noisy"}),
    ],
)
def test_completion(text, offered, editor):
    assert offered <= {item["label"] for item in editor.at_cursor("completion", text)["items"]}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (NESTED + "ra|ndom resized crop: {}", ["random area and shape", "Example", "{size: 32"]),
        ("steps:\n  - gaussian blur:\n      si|gma: 1", ["In pixels", "Default: `[0.1, 2.0]`", "Example"]),
        ("steps:\n  - fourier mix:\n      ba|nd: 1", ["highest frequency", "Default: `0.1`"]),
    ],
)
def test_hover(text, shown, editor):
    hover = editor.at_cursor("hover", text)["contents"]["value"]
    assert all(part in hover for part in shown), hover


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (NESTED + "resize:\n                  size: 8\n                  antialais: true", "antialais"),
        (NESTED + "resize:\n                  size: 8\n                  p: 1.5", "maximum of 1"),
        ("steps:\n  - invert\n  - resise: {size: 8}", "resise"),
        ("steps:\n  - resize:\n      size: 0", "minimum of 1"),
        ("steps:\n  - resize:\n      size: 8\n      interpolation: cubik", "bicubic"),
        ("steps:\n  - fourier mix:\n      strength: much", "number"),
        ("steps:\n  - rotate:\n      angle:\n        name: normal\n        mean: 0\n        std: -1", "minimum of 0"),
        ("dest size: 8\nsubsample:\n  N: 4\n  sampling: sobol", "halton"),
    ],
)
def test_a_mistake_gets_one_mark_on_its_line(text, said, editor):
    ((line, message),) = editor.marks(text)
    assert line == text.count("\n") + 1 and said in message and len(message) < 200


def test_a_variable_may_stand_for_any_value(editor):
    steps = "[resize: {size: $size, interpolation: $how}, fourier mix: {strength: [0, $(size / 9)]}, $more]"
    assert (
        editor.marks(f"variables: {{size: {{by epoch: {{0: 8}}}}, how: bicubic, more: invert}}\nsteps: {steps}") == []
    )


def test_every_config_is_clean(editor):
    assert {path.name: marks for path in CONFIGS.iterdir() if (marks := editor.marks(path.read_text(), CONFIGS))} == {}
    assert editor.marks((CONFIGS / "imagenet.yaml").read_text() + "sede: 1", CONFIGS)
