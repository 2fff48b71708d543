"""Masks in colours, and COCO's panoptic files."""

import json

import augspec
import numpy as np
import pytest
import tifffile
from helpers import CONFIGS, encoded, load, noise, refused, save
from PIL import Image

COLOURS = np.array([[255, 255, 255], [0, 0, 255], [0, 255, 255], [255, 0, 0]], "u1")
IDS = (noise(8, 10) % 4).repeat(4, 0).repeat(4, 1)
MASK = f"mask: {{kind: mask, colors: {COLOURS.tolist()}}}"


def with_palette(ids):
    """Its own indices are in another order than the config's."""
    picture = Image.fromarray(3 - ids)
    picture.putpalette(COLOURS[::-1].tobytes())
    return picture


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_colours_become_ids(dtype, tmp_path):
    rgb = COLOURS[IDS]
    with_palette(IDS).save(tmp_path / "palette.png")
    tifffile.imwrite(tmp_path / "tiled.tif", rgb, tile=(16, 16))
    np.save(tmp_path / "a.npy", rgb)
    files = [save(tmp_path / name, rgb) for name in ("a.png", "a.bmp")] + [tmp_path / "palette.png", tmp_path / "a.npy"]
    rgba = encoded(np.dstack([rgb, np.full_like(IDS, 255)]))
    pipeline = load("crop: {box: [5, 3, 25, 23]}", MASK.replace("kind: mask", f"kind: mask, dtype: {dtype}"))
    for given in *files, tmp_path / "tiled.tif", rgba, rgb, Image.fromarray(rgb), with_palette(IDS), IDS.astype(dtype):
        (batch,) = pipeline.loader({"mask": [given]}, batch_size=1)
        for result in pipeline(mask=given)["mask"], batch["mask"][0]:
            np.testing.assert_array_equal(result, IDS[3:23, 5:25].astype(dtype), strict=True)


def test_a_grey_file_has_colours_too():
    pipeline = load("", "mask: {kind: mask, colors: [[255, 255, 255], [0, 0, 0]]}")
    np.testing.assert_array_equal(pipeline(mask=encoded(IDS % 2 * 255))["mask"], 1 - IDS % 2)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_colour_that_is_not_listed(name, tmp_path):
    rgb = COLOURS[IDS]
    rgb[7, 9] = [1, 2, 3]
    save(tmp_path / "images/a.png", rgb), save(tmp_path / "masks" / name, rgb)
    pipeline = load("", f"image: {{kind: image}}, {MASK}", "data: {source: {image: images, mask: masks}}")
    with refused(rf"masks/{name}.*the colour \[1, 2, 3\].*which `colors` lacks; add it"):
        list(pipeline.loader(tmp_path))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("colors: [[1, 2, 3]], threshold: 9", "neither `threshold`"),
        ("colors: [[1, 2, 300]]", "300"),
        (f"colors: {[[i % 256, i // 256, 0] for i in range(257)]}", "too few ids"),
    ],
    ids=range(3),
)
def test_bad_lists_of_colours(keys, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load("", f"mask: {{kind: mask, {keys}}}")


# By id: the category, and whether it is a crowd.
SEGMENTS = {70_000: (7, 0), 300: (200, 0), 5: (7, 1)}
SEGMENT_IDS = np.array([0, *SEGMENTS])[IDS]


def panoptic(folder, segments=SEGMENTS):
    save(folder / "images/a.jpg", noise(*IDS.shape, 3))
    save(folder / "panoptic/a.png", np.stack([SEGMENT_IDS >> shift & 255 for shift in (0, 8, 16)], -1).astype("u1"))
    listed = [
        {"id": id, "category_id": category, "iscrowd": is_crowd, "bbox": [1, 2, 3, 4]}
        for id, (category, is_crowd) in segments.items()
    ]
    document = {
        "images": [{"id": 9, "file_name": "a.jpg", "height": 32, "width": 40}],
        "annotations": [{"image_id": 9, "file_name": "a.png", "segments_info": listed}],
        "categories": [{"id": 7, "name": "train", "isthing": 1}, {"id": 200, "name": "rug", "isthing": 0}],
    }
    save(folder / "panoptic.json", json.dumps(document))
    return folder


def read(folder, inputs, sources, rest=""):
    sources = ", ".join(
        f"{name}: {{path: panoptic.json, format: coco panoptic{keys}}}" for name, keys in sources.items()
    )
    pipeline = load("", f"image: {{kind: image}}, {inputs}", f"data: {{source: {{image: images, {sources}}}, {rest}}}")
    return {name: values[0] for name, values in next(iter(pipeline.loader(folder))).items()}


OBJECTS = "boxes: {kind: boxes}, classes: {kind: label, of: boxes}, masks: {kind: mask, of: boxes}"


def test_panoptic_segments(tmp_path):
    inputs = OBJECTS + ", mask: {kind: mask, fill: 255}"
    sample = read(panoptic(tmp_path), inputs, {"boxes": "", "mask": ""})
    np.testing.assert_array_equal(sample["masks"], [IDS == 1, IDS == 2])
    np.testing.assert_array_equal(sample["mask"], np.array([255, 7, 200, 7])[IDS])
    assert sample["classes"].tolist() == [7, 200]
    for corners, mask in zip(sample["boxes"], sample["masks"], strict=True):
        assert corners.tolist() == [*np.argwhere(mask).min(0)[::-1], *np.argwhere(mask).max(0)[::-1] + 1]
    numbered = read(tmp_path, inputs, {"boxes": ", crowds: keep", "mask": ""}, "classes: auto")
    assert numbered["classes"].tolist() == [0, 1, 0] and numbered["boxes crowd"].tolist() == [0, 0, 1]
    np.testing.assert_array_equal(numbered["mask"], np.array([255, 0, 1, 0])[IDS])
    (batch,) = augspec.load(CONFIGS / "panoptic.yaml", {"steps.resize.longer side": 400}).loader(tmp_path)
    assert batch["masks"][0].sum((1, 2)).tolist() == [100 * (IDS == id).sum() for id in (1, 2)]


def test_panoptic_files_that_disagree(tmp_path):
    with refused(r"annotation 0 \(a.png\): its PNG has the id 5, which `segments_info` lacks"):
        read(panoptic(tmp_path, dict(list(SEGMENTS.items())[:2])), OBJECTS, {"boxes": ""})
    with refused("segment 3: no pixel has its id, 6"):
        read(panoptic(tmp_path, SEGMENTS | {6: (7, 0)}), OBJECTS, {"boxes": ""})
    (tmp_path / "panoptic/a.png").unlink()
    with refused("panoptic/a.png"):
        read(tmp_path, OBJECTS, {"boxes": ""})
    assert read(tmp_path, "boxes: {kind: boxes}", {"boxes": ""})["boxes"].tolist() == [[1, 2, 4, 6]] * 3
    with pytest.raises(augspec.ConfigError, match="some pixels without a class"):
        read(tmp_path, "mask: {kind: mask}", {"mask": ""})


def test_a_repeated_colour_has_its_first_id_and_moves_no_other():
    colours = [[0, 0, 0], [0, 0, 0], [153, 153, 153], [153, 153, 153], [0, 0, 142]]
    mask = load("", f"mask: {{kind: mask, colors: {colours}}}")(mask=np.uint8([colours]))["mask"]
    assert mask.tolist() == [[0, 0, 2, 2, 4]]
