"""Past a limit: exit 1, under a 2 GiB cap on memory, with the limit named. And odd input that is within them."""

import io
import json
import os
import re
import resource
import struct
import zlib

import augspec
import numpy as np
import pytest
from helpers import cli, load, noise, photos, refused, save
from PIL import Image

BOMB = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 8}]\n" for i in range(12))
NESTED = "views: {into: image, count: 200, steps: [views: {into: image, count: 200, steps: [invert]}]}"
CLEAN = {"steps": [{"random crop": {"size": 8, "id": "my crop"}}, "invert"], "seed": 4}
YAML = 'steps:\n  - random crop:\n      size: 8\n      id: "my crop"\n  - invert\nseed: 4\n'


def capped(*arguments, status=1, **variables):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    return cli(
        *arguments,
        "--threads",
        2,
        status=status,
        preexec_fn=cap,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        timeout=60,
    )


@pytest.mark.parametrize(
    ("config", "limit"),
    [
        ("steps: []\n" + "#" * 2**20, "limit of 1048576 bytes"),
        ("steps: " + "[" * 9999 + "]" * 9999, "limit of 64"),
        (BOMB, "limit of 100000"),
        ("inherit: a.yaml", "cycle"),
        ("steps: [" + "invert, " * 257 + "]", "limit of 256 steps"),
        ("steps: [views: {into: a, count: 1025, steps: []}]", "at most 1024"),
        (f"steps: [{NESTED}]", "limit of 16384"),
        ("dest size: 8\nsubsample: {N: 16777217}", "at most 16777216"),
        ("dest size: 8\nsubsample: {N: 16777216}\nextras: [sobel]", "too many points"),
        ("inputs: {image: {kind: image, channels: 4097}}\nsteps: []", "at most 4096"),
        ("steps: [resize: {size: 1048577}]", "at most 1048576"),
        ("steps: [resize: {scale: 99999}]", "limit for a side"),
        ("steps: [resize: {size: 99999}]", "AUGSPEC_MAX_IMAGE"),
        ("steps: [resize: {size: 99999}, equalize, center crop: {size: 1}]", "AUGSPEC_MAX_IMAGE"),
        ("steps: [box blur: {size: 2051}]", "from 1 to 2049"),
    ],
    ids=lambda text: text[:30],
)
def test_configs(config, limit, tmp_path):
    assert limit in capped("run", save(tmp_path / "a.yaml", config), "--output", tmp_path / "out")


def test_a_chain_of_inherit(tmp_path):
    for i in range(33):
        save(tmp_path / f"{i}.yaml", f"inherit: {i - 1}.yaml" if i else "steps: []")
    cli("check", tmp_path / "31.yaml")
    assert "limit of 32 files" in cli("check", tmp_path / "32.yaml", status=1)


def lying(kind):
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), kind)
    data = bytearray(file.getvalue())
    if kind == "PNG":
        data[16:24] = struct.pack(">II", 60000, 60000)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    else:
        at, order = {"JPEG": (data.find(b"\xff\xc0") + 5, ">HH"), "BMP": (18, "<II"), "GIF": (6, "<HH")}[kind]
        struct.pack_into(order, data, at, 60000, 60000)
    return bytes(data)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF"])
def test_a_header_that_claims_too_much(kind, tmp_path):
    config, picture = save(tmp_path / "a.yaml", "steps: []"), save(tmp_path / "a.png", lying(kind))
    assert "AUGSPEC_MAX_IMAGE" in capped("run", config, picture, "--output", tmp_path / "out")


@pytest.mark.parametrize("variable", ["AUGSPEC_MAX_IMAGE", "AUGSPEC_MAX_BATCH"])
def test_the_limits_on_memory_can_be_changed(variable, tmp_path):
    run = ["run", save(tmp_path / "a.yaml", "steps: []"), photos(tmp_path / "in", 1), "--output", tmp_path / "out"]
    assert variable in capped(*run, **{variable: "2 KiB"}) and "write a size" in capped(*run, **{variable: "lots"})
    capped(*run, status=0, **{variable: "3 KiB"})


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("steps: [gamma: {gamma: .nan}]", "finite"),
        ("steps: [rotate: {angle: [0, .inf]}]", "finite"),
        ("steps: [normalize: {mean: 100, std: 0}]", "0"),
        ("steps: [rotate: {angle: [9, -9]}]", "backwards"),
        ("", "steps"),
    ],
)
def test_senseless_values(config, reason, tmp_path):
    (found,) = json.loads(cli("check", "--format", "json", save(tmp_path / "a.yaml", config), status=1))
    assert found["line"] == 1 and reason in found["message"] + found["fix"]


def test_an_empty_image():
    with refused("sample 7.*0×4"):
        load("invert")(image=noise(0, 4, 3), epoch=0, index=7)


def test_one_pixel_passes_every_operator():
    examples = [line for line in cli("ops", "--markdown").splitlines() if line.startswith("- ")]
    inputs, ran = "inputs: {image: {kind: image}}\nsteps:\n", 0
    for example in examples:
        try:
            ran += bool(augspec.load(inputs + example).batch(image=noise(2, 1, 1, 3)))
        except ValueError as error:
            assert re.search("the crop needs|there is no (field|clip)|there are none", str(error)), error
    assert ran > 80


def test_nan_pixels_stay_where_they_are():
    image, inputs = np.ones((9, 9), "f4"), "image: {kind: image, channels: 1, dtype: float32, range: [0, 1]}"
    image[0, 0] = np.nan
    steps = (
        "horizontal flip: {p: 1}, affine: {translate y: 0.11}, gamma, brightness contrast, normalize: {mean: 0, std: 2}"
    )
    assert np.argwhere(np.isnan(load(steps, inputs)(image=image)["image"])).tolist() == [[1, 8, 0]]
    assert load("rescale: {to: [0, 255]}", inputs, "outputs: {image: {dtype: uint8}}")(image=image)["image"][
        0, :2, 0
    ].tolist() == [0, 255]


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends(name, encoding, tmp_path):
    text = YAML if name == "a.yaml" else json.dumps(CLEAN, indent="\t")
    path = save(tmp_path / name, text.replace("\n", "\r\n").encode(encoding))
    assert augspec.load(path).fingerprint == augspec.load(CLEAN).fingerprint


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_its_mark(encoding, tmp_path):
    marked = save(tmp_path / "a.yaml", f"\ufeff{YAML}".encode(encoding))
    assert augspec.load(marked).fingerprint == augspec.load(CLEAN).fingerprint
    with pytest.raises(augspec.ConfigError, match=r"(?s)line 1 is not UTF-8.*save it as UTF-8"):
        augspec.load(save(tmp_path / "b.yaml", YAML.encode(encoding)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  - invert", "\t- invert", "tabs"),
        ("size: 8", "size:\u00a08", "non-breaking"),
        ('"my crop"', "\u201cmy crop\u201d", "curly"),
        ("seed: 4", "seed: 4\nseed: 5", "duplicate"),
    ],
)
def test_what_editors_put_in_is_named(old, new, cause, tmp_path):
    (found, *_) = json.loads(
        cli("check", "--format", "json", save(tmp_path / "a.yaml", YAML.replace(old, new)), status=1)
    )
    assert cause in found["message"] and found["line"] > 1
