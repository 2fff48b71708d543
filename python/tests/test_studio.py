"""The studio's server: who may ask, and what it shows."""

import json
import os
import socket
import subprocess
from urllib.parse import urlsplit

import augspec
import numpy as np
import pytest
from helpers import COMMAND, CONFIGS, cli, cut_in_half, noise, photos, save
from studio_client import Client, Refused, as_edits, studio


def controls_of(groups):
    for group in groups:
        yield from filter(None, [group["switch"]])
        yield from (control for row in group["rows"] for control in row["controls"])
        yield from controls_of(group["groups"])


def pixels(shot):
    return shot["pictures"][0]["pixels"]


def test_the_browser_is_not_given_the_token(tmp_path):
    os.mkfifo(told := tmp_path / "told")
    save(tmp_path / "xdg-open", f'#!/bin/sh\necho "$1" > "{told}"').chmod(0o755)
    command = [*COMMAND, "studio", str(save(tmp_path / "a.yaml", "steps: []"))]
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            client = Client(process.stdout.readline().strip())
            first_visit = urlsplit(told.read_text().strip()).path
            status, _, headers = client.request("GET", first_visit)
            assert (status, headers["Location"]) == (303, client.home) and first_visit not in client.home
            assert client.request("GET", first_visit)[0] == 403
        finally:
            process.kill()


def test_only_its_own_page_is_answered(tmp_path):
    config = save(tmp_path / "a.yaml", text := "steps: [gamma: {gamma: 2}]")
    with studio(config) as client:
        saving = json.dumps({"revision": client.state()["revision"], "edits": as_edits({"steps.0.gamma.gamma": 3})})
        own = f"127.0.0.1:{client.port}"
        wrong_token = "/" + "0" * (len(client.home) - 2) + "/"
        for method, name, body in [("GET", "", None), ("GET", "main.js", None), ("POST", "save", saving)]:
            for home in ["/", wrong_token, client.home[:-2] + "/", "//"]:
                status, answer, _ = client.request(method, home + name, body)
                assert status == 403 and b"token" in answer and client.home[1:-1].encode() not in answer
            for origin in ["http://example.org", "null", "http://127.0.0.1:1", f"https://{own}"]:
                assert client.request(method, client.home + name, body, Origin=origin)[0] == 403
            for host in ["example.org", f"127.0.0.1.example.org:{client.port}", f"example.org@{own}", ""]:
                assert client.request(method, client.home + name, body, Host=host, Origin=f"http://{host}")[0] == 403
        assert config.read_text() == text

        for name in ["a.yaml", "../a.yaml", "%2e%2e/a.yaml", str(config)]:
            assert client.request("GET", client.home + name)[0] == 404
        status, _, headers = client.request("GET", client.home)
        assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
        # A tunnel has a port of its own.
        tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
        assert client.request("POST", client.home + "save", saving, **tunnel)[0] == 200
        assert config.read_text() == text.replace("2", "3")


def test_no_request_chooses_a_file(tmp_path):
    photos(tmp_path / "mine", 2), photos(tmp_path / "other", 3)
    config = save(tmp_path / "a.yaml", "variables: {folder: mine}\nsteps: []\ndata: {input: $folder}")
    with studio(config) as client:
        assert client.pictures()["samples"] == 2
        for path in ["variables.folder", "data.input"]:
            with pytest.raises(Refused, match="fits no control"):
                client.pictures({path: "other"})
        # Now a step uses it too, so it has a control.
        state = client.state()
        text = "variables: {folder: mine}\nsteps: [invert: {id: $folder}]\ndata: {input: $folder}"
        save(tmp_path / "next", text).replace(config)
        client.state(after=state)
        assert client.pictures({"variables.folder": "other"})["samples"] == 2
        with pytest.raises(Refused, match="nothing was saved"):
            client.save({"variables.folder": "other"})


def test_a_bad_start(tmp_path):
    assert "cannot read `none.yaml`" in cli("studio", "none.yaml", "--no-browser", status=1, cwd=tmp_path)
    config = save(tmp_path / "a.yaml", "inherit: base.yaml")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("studio", config, "--no-browser", "--port", taken.getsockname()[1], status=1)
    with studio(config, tmp_path / "photos") as client:
        assert "base.yaml" in (state := client.state())["problem"]
        save(tmp_path / "next", "steps: [invert]").replace(tmp_path / "base.yaml")
        assert client.state(after=state)["problem"] is None
        with pytest.raises(Refused, match="photos"):
            client.pictures()
        photos(tmp_path / "photos", 3)
        assert client.pictures()["samples"] == 3
        for view, message in [({"side": 0}, "pixels"), ({"count": 0}, "up to 64"), ({"bands": [3]}, "bands")]:
            with pytest.raises(Refused, match=message):
                client.pictures(**view)


@pytest.mark.parametrize("step", ["invert", "gaussian blur: {shared: true}", "mixup: {alpha: 4}"])
def test_it_shows_what_a_loader_delivers(tmp_path, step):
    text = f"steps: [random crop: {{size: 16}}, {step}]\ndata: {{shuffle: true, batch size: 3, repeats: 2}}"
    config, folder = save(tmp_path / "a.yaml", text), photos(tmp_path / "in", 4)
    loader = augspec.load(config).loader(folder)
    loader.set_epoch(5)
    delivered = [pair for batch in loader for pair in zip(batch["index"].tolist(), batch["image"], strict=True)]
    with studio(config, folder) as client:
        answer = client.pictures(index=delivered[2][0], epoch=5, count=8, side=16)
    for shot, (index, image) in zip(answer["shots"], delivered[2:] + delivered[:2], strict=True):
        assert shot["index"] == index and np.array_equal(pixels(shot), image)


def test_other_steps_keep_their_draws(tmp_path):
    blur = "gaussian blur: {sigma: [0.1, 2]}"
    config = save(tmp_path / "a.yaml", f"steps: [{blur}, sequence: {{steps: [{blur}]}}, random crop: {{size: 8}}]")
    with studio(config, photos(tmp_path / "in", 2)) as client:

        def draws(changes=None):
            return client.pictures(changes)["shots"][1]["draws"]

        first, second, crop = draws()
        assert first != second
        assert draws({"steps.0.gaussian blur.enabled": False}) == [second, crop]
        moved = draws({"steps.0.gaussian blur.sigma.1": 1})
        assert moved[0] != first and moved[1:] == [second, crop]


def test_steps_epochs_values_and_histograms(tmp_path):
    image = noise(8, 8, 3)
    text = "variables: {g: {by epoch: {0: 1, 2: 2}}}\nsteps: [invert, sequence: {steps: [gamma: {gamma: $g}, invert]}]"
    with studio(save(tmp_path / "a.yaml", text), save(tmp_path / "a.png", image)) as client:
        answer = client.pictures(layout="steps", side=16)
        assert [shot["title"] for shot in answer["shots"]] == ["invert", "gamma", "invert"]
        assert np.array_equal(pixels(answer["shots"][0])[::2, ::2], 255 - image)
        assert client.values(answer, [0.3, 1], shot=2) == {"x, y": "2, 7", "image": ", ".join(map(str, image[7, 2]))}
        (histogram,) = answer["histograms"]
        expected = [np.bincount(image[..., channel].ravel() // 4, minlength=64).tolist() for channel in range(3)]
        assert histogram["counts"] == expected and histogram["mean"] == pytest.approx(image.mean())

        shots = client.pictures(layout="epochs", count=3, side=16)["shots"]
        assert [np.array_equal(pixels(shot)[::2, ::2], image) for shot in shots] == [True, True, False]
        passes = client.call("passes", edits=[])
        assert passes["samples"] == 3 and any(
            "invert" in one["name"] and one["seconds"] > 0 for one in passes["passes"]
        )


def test_own_steps_have_controls(tmp_path):
    code = "import augspec\n\n@augspec.step\ndef lift(image, *, by: int = 1):\n    return image + by\n"
    config, picture = save(tmp_path / "a.yaml", "steps: [lift]"), save(tmp_path / "a.png", np.zeros((4, 4, 3), "u1"))
    with studio(config, picture, "--steps", save(tmp_path / "steps.py", code)) as client:
        shots = client.pictures({"steps.0.lift.by": 7}, layout="epochs", index=2**63)["shots"]
        assert [np.unique(pixels(shot)).tolist() for shot in shots] == [[7], [7]]
        client.save({"steps.0.lift.by": 7})
    assert config.read_text() == "steps: [{lift: {by: 7}}]"


def test_a_bad_sample_spoils_only_its_own_card(tmp_path):
    cut_in_half(photos(tmp_path / "in", 3) / "001.png")
    with studio(save(tmp_path / "a.yaml", "steps: [invert]"), tmp_path / "in") as client:
        shots = client.pictures(count=3)["shots"]
        assert [len(shot["pictures"]) for shot in shots] == [1, 0, 1] and "001.png" in shots[1]["problem"]
        assert client.call("passes", edits=[])["samples"] == 2


def test_every_kind_of_field(tmp_path):
    inputs = """
  image: {kind: image, channels: 5, dtype: uint16}
  mask: {kind: mask}
  boxes: {kind: boxes}
  classes: {kind: label, of: boxes}
  joints: {kind: keypoints}
  depth: {kind: map}
  label: {kind: label}
  caption: {kind: text}"""
    with studio(
        save(
            tmp_path / "a.yaml",
            f"inputs:{inputs}\nsteps: [resize: {{size: 64}}, patch mask: {{into: hidden, mask patch size: 16}}]",
        )
    ) as client:
        assert pixels(client.pictures(count=1, side=640)["shots"][0]).shape == (640, 640, 3)
        answer = client.pictures(count=1, bands=[4, 0, 2])
        notes = dict(answer["shots"][0]["notes"])
        assert (notes["caption"], notes["label"], notes["boxes"]) == ("scene 0", "label 0", "3 rows")
        assert len(answer["histograms"]) == 9 and len(answer["histograms"][0]["counts"]) == 5
        places = [[x / 20, y / 20] for x in range(20) for y in range(20)]
        found = {name for at in places for name in client.values(answer, at)}
        assert {"image", "mask", "boxes[2]", "classes"} <= found and any(name.startswith("joints") for name in found)
        assert "depth" in client.values(answer, [0.5, 0.5], panel=1)


@pytest.mark.parametrize("recipe", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_recipes_are_shown_and_saved(tmp_path, recipe):
    """With every number of the recipe changed that can be, all at once."""
    for other in CONFIGS.glob("*.yaml"):
        save(tmp_path / other.name, other.read_bytes())
    config = tmp_path / recipe.name
    with studio(config) as client:
        answer = client.pictures(count=1)
        assert answer["shots"][0]["problem"] is None and answer["shots"][0]["pictures"] and answer["histograms"]
        assert all(client.values(answer, [0.5, 0.5], panel=i) for i in range(len(answer["shots"][0]["pictures"])))
        controls = controls_of(client.state()["groups"])
        shares = [one for one in controls if one["kind"] == "number" and 0 < (one["value"] or 0) < 1]
        edits = [{"path": one["path"], "value": one["value"] * 0.5} for one in shares]
        after = client.call("save", revision=client.state()["revision"], edits=edits)
        now = [{"path": one["path"], "value": one["value"]} for one in controls_of(after["groups"])]
        assert all(edit in now for edit in edits)
        comments = [line.split("#", 1)[1] for line in recipe.read_text().splitlines() if "#" in line]
        assert all(comment in config.read_text() for comment in comments)
