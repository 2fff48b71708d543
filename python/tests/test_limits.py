"""Past a limit: exit 1, under a 2 GiB cap on memory, with the limit named. And odd input that is within them."""

import gc
import io
import json
import os
import re
import resource
import struct
import weakref
import zlib

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile
from helpers import LABELLED, cli, encoded, load, noise, photos, python, refused, save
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
            assert re.search("the crop needs|there is no (field|clip)|there are none|has no depth", str(error)), error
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


CAPPED = """
import augspec, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
class Endless:
    def __len__(self):
        return 10**12
    def __getitem__(self, index):
        import numpy
        return numpy.zeros((2, 2, 3), "u1")
try:
    loader = augspec.load(sys.argv[1], threads=1).loader(sys.argv[2] or Endless())
    print(len(next(iter(loader))["index"]), loader.state_dict()["batch"])
except ValueError as error:
    print(error)
"""


def first_batch(config, source=""):
    return python(CAPPED, config, source, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def huge_tiff(path, side):
    """Its tiles are left out of the file."""
    tifffile.imwrite(
        path,
        (b"" for _ in range((-(-side // 1024)) ** 2)),
        shape=(side, side, 3),
        dtype="u1",
        tile=(1024, 1024),
        compression="zlib",
    )
    return path


def test_counts_are_checked_before_memory_is_taken(tmp_path):
    assert first_batch("{steps: [], data: {limit: 100, shuffle: true}}") == "32 1\n"
    assert "to keep 1000000000000 samples in order" in first_batch("{steps: []}")

    rows = pa.table({"image": [encoded(noise(2, 2, 3))] * 1000})
    pq.write_table(rows, tmp_path / "a.parquet")
    file = (tmp_path / "a.parquet").read_bytes()
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    # Thrift's spellings of 1,000 and of 4,000,000,000.
    footer = file[start:-8].replace(b"\x16\xd0\x0f", b"\x16\x80\xa0\xd9\xe6\x1d")
    save(tmp_path / "a.parquet", file[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert "to keep 4000000000 samples in order" in first_batch("{steps: []}", tmp_path / "a.parquet")

    huge_tiff(save(tmp_path / "scenes/sea/a.tif", b""), 20000)
    windows = "{steps: [], data: {labels: folders, weights: balanced, windows: {size: 64, stride: 1}}}"
    assert "`windows`: to keep" in first_batch(windows, tmp_path / "scenes")

    steps = ", ".join(["gamma: {gamma: $x}"] * 256)
    line = "variables: {x: {by epoch: {0: 1.0, 9999: 2.0}, between: linear}}"
    assert "256 steps in each of 9999" in first_batch(f"{line}\nsteps: [{steps}]")

    save(tmp_path / "a.csv", 'image,label\na.png,"[' + "0," * 50_000_000 + '0]"')
    assert "to hold its values" in first_batch(f"{{inputs: {{{LABELLED}}}, steps: []}}", tmp_path / "a.csv")


def test_a_picture_past_the_limit_is_previewed_and_measured(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels := noise(2300, 2100, 3), tile=(256, 256))
    config = save(tmp_path / "a.yaml", "steps: [horizontal flip, random crop: {size: 64}]")
    small = {"env": os.environ | {"AUGSPEC_MAX_IMAGE": "13 MB"}}
    cli("preview", config, tmp_path / "a.tif", "--output", tmp_path / "page.html", "--draws", 1, **small)
    assert "input, its middle" in (tmp_path / "page.html").read_text()
    code = "import augspec, sys; print(augspec.load(sys.argv[1]).statistics(sys.argv[2])['image']['mean'][0])"
    assert float(python(code, config, tmp_path / "a.tif", **small)) == pytest.approx(pixels[..., 0].mean(), rel=1e-9)


def test_an_object_that_owns_its_loader_or_pipeline_is_freed():
    class Data:
        def __init__(self):
            self.pipeline = load("same", steps=[augspec.step(self.same)], threads=2)
            self.loader = self.pipeline.loader(self, batch_size=1)

        def same(self, image):
            return image

        def __len__(self):
            return 2

        def __getitem__(self, index):
            return noise(2, 2, 3)

    data = Data()
    assert len(list(data.loader)) == 2
    alive = weakref.ref(data)
    del data
    gc.collect()
    assert alive() is None
