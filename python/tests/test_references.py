"""Values that other libraries computed. `expected/make_values*.py` and `make_files.py` renew them."""

import json

import augspec
import numpy as np
import pytest
from helpers import EXPECTED, GREY, cli, cut_in_half, load, noise, refused, save
from PIL import Image

CASES = [
    pytest.param(name, case, path.with_suffix(".npz"), id=name)
    for path in sorted(EXPECTED.glob("values*.json"))
    for name, case in json.loads(path.read_text()).items()
]
DECODED = np.load(EXPECTED / "files.npz")
FILES = sorted((EXPECTED / "files").iterdir())


def reader_for(path):
    wanted = DECODED[path.name]
    return load("", f"image: {{kind: image, channels: {wanted.shape[2]}, dtype: {wanted.dtype}}}")


@pytest.mark.parametrize("name, case, path", CASES)
def test_values(name, case, path):
    arrays = np.load(path)
    samples = [case["fields"], *case.get("others", ())]
    fields = {field: [arrays[sample[field]] for sample in samples] for field in case["fields"]}
    batch = augspec.load(case["config"]).batch(
        epoch=0, index=range(case["index"], case["index"] + len(samples)), **fields
    )
    outputs = {field: rows[0] for field, rows in batch.items()}
    wanted = {key.split("/")[1]: arrays[key] for key in arrays if key.startswith(f"{name}/")}
    assert wanted
    for field, values in wanted.items():
        assert outputs[field].shape == values.shape
        gap = (np.mean if case.get("on_average") else np.max)(np.abs(outputs[field] - values))
        assert gap <= (0 if field == "mask" else case["within"] * np.ptp(values)), f"{field}, against {case['by']}"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_formats(path):
    image, wanted = reader_for(path)(image=path.read_bytes())["image"], DECODED[path.name]
    assert (image.dtype, image.shape) == (wanted.dtype, wanted.shape)
    assert np.abs(image.astype(float) - wanted).max() <= (2 if path.suffix == ".jpg" else 0)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_truncated_file_is_named(path, tmp_path):
    copy = save(tmp_path / path.name, path.read_bytes())
    cut_in_half(copy)
    with refused(path.name):
        reader_for(path)(image=copy)


def test_nothing_is_narrowed():
    with refused("dtype: uint16"):
        load("")(image=EXPECTED / "files/wide.png")


def test_grey_has_pillows_weights():
    path = EXPECTED / "files/rgb.png"
    assert np.array_equal(load("", GREY)(image=path)["image"][..., 0], Image.open(path).convert("L"))


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}])
def test_a_jpeg_that_is_decoded_in_part_equals_its_array(subsampling, options, tmp_path):
    path = save(tmp_path / "a.jpg", noise(101, 67, 3), subsampling=subsampling, **options)
    array = load("")(image=path)["image"]
    steps = "vertical flip, rotate 90, random resized crop: {size: 9, scale: [0.01, 1]}, color jitter: {contrast: 0.3}"
    both = [load(steps).batch(image=[image] * 60, epoch=0, index=range(60))["image"] for image in (path, array)]
    assert np.array_equal(*both)


@pytest.mark.parametrize("path", sorted((EXPECTED / "albumentations").iterdir()), ids=lambda path: path.stem)
def test_an_imported_pipeline_agrees_with_albumentations(path):
    image, wanted = (
        augspec.load(cli("import", path))(image=DECODED["rgb.png"])["image"],
        DECODED[f"albumentations/{path.stem}"],
    )
    assert (image.dtype, image.shape) == (wanted.dtype, wanted.shape)
    # It rounds after each step, and within its conversion to HSV.
    assert np.abs(image.astype(float) - wanted).max() <= (0.02 if wanted.dtype == "f4" else 3)
