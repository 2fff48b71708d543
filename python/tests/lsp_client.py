"""A small editor, which drives `augspec lsp` over its standard input and output."""

import contextlib
import itertools
import json
import re
import subprocess
import tempfile

from helpers import COMMAND

# For each of the protocol's encodings: Python's name for it, and the bytes in a column.
ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
WHOLE_TEXT = {"start": {"line": 0, "character": 0}, "end": {"line": 100_000, "character": 0}}


class Client:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.numbers = itertools.count(1)
        self.encoding = "utf-16"
        self.texts = {}
        self.published = {}
        self.asked_by_server = []

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0"} | message).encode())

    def next_response(self):
        while True:
            header = re.fullmatch(rb"Content-Length: (\d+)\r\n", line := self.process.stdout.readline())
            assert header and self.process.stdout.readline() == b"\r\n", line
            message = json.loads(self.process.stdout.read(int(header[1])))
            if "method" not in message:
                return message
            if "id" in message:
                self.asked_by_server.append(message["method"])
                self.send(id=message["id"], result=None)
            else:
                self.published[message["params"]["uri"]] = message["params"]

    def respond_to(self, method, params=None):
        self.send(id=(number := next(self.numbers)), method=method, params=params)
        response = self.next_response()
        assert response["id"] == number
        return response

    def ask(self, method, params=None):
        response = self.respond_to(method, params)
        assert "error" not in response, response
        return response["result"]

    def start(self, capabilities):
        self.encoding = self.ask("initialize", {"capabilities": capabilities})["capabilities"]["positionEncoding"]
        self.send(method="initialized", params={})

    def uri(self, name):
        return name if name.startswith("untitled:") else (self.folder / name).as_uri()

    def type(self, text, name="config.yaml"):
        """Opens the file or changes it, and saves nothing."""
        file = {"uri": self.uri(name), "version": next(self.numbers)}
        if file["uri"] in self.texts:
            self.send(
                method="textDocument/didChange", params={"textDocument": file, "contentChanges": [{"text": text}]}
            )
        else:
            opened = file | {"languageId": "yaml", "text": text}
            self.send(method="textDocument/didOpen", params={"textDocument": opened})
        self.texts[file["uri"]] = text
        return file["version"]

    def close(self, name):
        del self.texts[self.uri(name)]
        self.send(method="textDocument/didClose", params={"textDocument": {"uri": self.uri(name)}})

    def diagnostics(self, name="config.yaml"):
        """`None` if the server has never spoken of the file."""
        # It publishes what is due before it answers any request.
        self.respond_to("augspec/nothing")
        return self.published.get(self.uri(name), {}).get("diagnostics")

    def messages(self, name="config.yaml"):
        return [found["message"].split("\n")[0] for found in self.diagnostics(name)]

    def position_after(self, text):
        codec, size = ENCODINGS[self.encoding]
        *lines, last = re.split(r"\r\n|\n", text)
        return {"line": len(lines), "character": len(last.encode(codec)) // size}

    def offset(self, text, position):
        codec, size = ENCODINGS[self.encoding]
        lines = re.split(r"(?<=\n)", text)
        line = lines[position["line"]].rstrip("\r\n").encode(codec)
        assert position["character"] * size <= len(line), "past the end of its line"
        return sum(map(len, lines[: position["line"]])) + len(line[: position["character"] * size].decode(codec))

    def covered(self, text, span):
        return text[self.offset(text, span["start"]) : self.offset(text, span["end"])]

    def edited(self, text, edit):
        start, end = (self.offset(text, edit["range"][side]) for side in ("start", "end"))
        return text[:start] + edit["newText"] + text[end:]

    def about(self, method, name="config.yaml", **params):
        return self.ask(f"textDocument/{method}", {"textDocument": {"uri": self.uri(name)}} | params)

    def at_cursor(self, method, text, name="config.yaml"):
        """`|` marks the cursor."""
        before, after = text.split("|")
        self.type(before + after, name)
        return self.about(method, name, position=self.position_after(before))

    def actions(self, name="config.yaml"):
        return self.about("codeAction", name, range=WHOLE_TEXT, context={"diagnostics": []})

    def hints(self, name="config.yaml"):
        return self.about("inlayHint", name, range=WHOLE_TEXT)


@contextlib.contextmanager
def running(folder, *arguments):
    """A server that has not been initialized. It must not panic."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen([*COMMAND, "lsp", *arguments], cwd=folder, stderr=log, **pipes) as process:
            try:
                yield Client(process, folder)
            finally:
                process.kill()
        log.seek(0)
        assert b"panicked" not in log.read()


@contextlib.contextmanager
def started(folder, *arguments, **capabilities):
    with running(folder, *arguments) as client:
        client.start(capabilities)
        yield client
