"""The time from a keystroke in the longest recipe to its diagnostics, beside that of loading it in-process.

python benches/diagnostics.py
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import augspec
from timing import calls_per_second

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
TARGET_RATIO = 3


class Editor:
    """It has one recipe open."""

    def __init__(self, server: subprocess.Popen[bytes], recipe: Path) -> None:
        assert server.stdin and server.stdout
        self.to_server = server.stdin
        self.from_server = server.stdout
        self.uri = recipe.as_uri()
        self.text = recipe.read_text()
        self.send(id=0, method="initialize", params={"capabilities": {}})
        self.receive()
        self.send(method="initialized", params={})
        file = {"uri": self.uri, "languageId": "yaml", "version": -1, "text": self.text}
        self.send(method="textDocument/didOpen", params={"textDocument": file})
        self.receive()

    def send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.to_server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.to_server.flush()

    def receive(self) -> Any:
        length = int(self.from_server.readline().split(b":")[1])
        self.from_server.readline()
        return json.loads(self.from_server.read(length))

    def type(self, version: int) -> None:
        """Changes the seed, and waits for that version's diagnostics."""
        file = {"uri": self.uri, "version": version}
        changes = [{"text": f"{self.text}seed: {version}\n"}]
        self.send(method="textDocument/didChange", params={"textDocument": file, "contentChanges": changes})
        assert self.receive()["params"] == file | {"diagnostics": []}


def main() -> None:
    recipe = max(CONFIGS.glob("*.yaml"), key=lambda path: path.stat().st_size)
    command = [sys.executable, "-m", "augspec", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        editor = Editor(server, recipe)
        rates = calls_per_second({"load": lambda _: augspec.load(recipe), "diagnostics": editor.type}, rounds=15)
    print(f"{recipe.name}, {len(editor.text.splitlines())} lines")
    for name, rate in rates.items():
        print(f"{name:12}{1000 / rate:6.2f} ms")
    print(f"ratio       {rates['load'] / rates['diagnostics']:6.2f}, and the target is at most {TARGET_RATIO}")


if __name__ == "__main__":
    main()
