"""Starts a studio, and makes the calls that its page makes."""

import contextlib
import http.client
import io
import json
import subprocess
from urllib.parse import urlsplit

import numpy as np
from helpers import COMMAND
from PIL import Image

VIEW = {"layout": "samples", "index": 0, "epoch": 0, "count": 2, "side": 32, "bands": None}


class Refused(Exception):
    pass


def as_edits(changes):
    """From `{"steps.0.gamma.gamma": 2}`. A key of a mapping that is a number is written `'30`."""

    def key(part):
        return int(part) if part.isdigit() else part.lstrip("'")

    return [{"path": [key(part) for part in path.split(".")], "value": value} for path, value in changes.items()]


class Client:
    def __init__(self, url):
        self.url = url
        self.port, self.home = urlsplit(url).port, urlsplit(url).path

    def request(self, method, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    def call(self, name, **body):
        status, answer, _ = self.request("POST", self.home + name, json.dumps(body))
        if status != 200:
            raise Refused(answer.decode())
        return answer if name == "pictures" else json.loads(answer)

    def state(self, after=None):
        return self.call("state", revision=after and after["revision"])

    def pictures(self, changes=None, **view):
        """Each picture gets its `pixels`."""
        body = io.BytesIO(self.call("pictures", edits=as_edits(changes or {}), view=VIEW | view))
        answer = json.loads(body.read(int.from_bytes(body.read(4), "little")))
        for shot in answer["shots"] + answer["inputs"]:
            for picture in shot["pictures"]:
                picture["pixels"] = np.asarray(Image.open(io.BytesIO(body.read(picture["bytes"]))))
        assert not body.read()
        return answer

    def values(self, answer, at, shot=0, panel=0):
        return dict(self.call("values", frame=answer["frame"], shot=shot, panel=panel, at=at))

    def save(self, changes, state=None):
        return self.call("save", revision=(state or self.state())["revision"], edits=as_edits(changes))


@contextlib.contextmanager
def studio(*arguments):
    command = [*COMMAND, "studio", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), process.stderr.read()
            yield Client(url)
        finally:
            process.kill()
        assert "panicked" not in process.stderr.read()
