"""labelme's shapes, against shapely."""

import base64
import json

import augspec
import numpy as np
import pytest
from helpers import CONFIGS, encoded, load, noise, refused, save
from shapely import LineString, MultiPoint, Point, Polygon, box
from test_polygons import TRIANGLE, painted, shape_of

PATCH = np.array([[1, 1, 0], [0, 1, 1]], "u1")
TURNED = [[40, 30], [52, 39], [49, 43], [37, 34]]
PICTURE = box(0, 0, 80, 60)


def shape(label, kind, points, group=None, **more):
    return {"label": label, "shape_type": kind, "points": points, "group_id": group, "flags": {}, **more}


def stroke(*points):
    return LineString(points).buffer(5, cap_style="flat")


SHAPES = [
    (shape("polygon", "polygon", TRIANGLE), Polygon(TRIANGLE)),
    ({"label": "polygon", "points": TRIANGLE}, Polygon(TRIANGLE)),
    (shape("rectangle", "rectangle", [[30, 20], [10, 5]]), box(10, 5, 30, 20)),
    (shape("rectangle", "oriented_rectangle", TURNED), Polygon(TURNED)),
    (shape("circle", "circle", [[75, 50], [75, 41]]), Point(75, 50).buffer(9) & PICTURE),
    (shape("line", "line", [[10, 30], [30, 45]]), stroke((10, 30), (30, 45))),
    (shape("line", "linestrip", [[9, 9], [40, 9], [40, 30]]), stroke((9, 9), (40, 9)) | stroke((40, 9), (40, 30))),
    (shape("point", "point", [[20, 50]]), Point(20, 50).buffer(5)),
    (shape("point", "points", [[20, 50], [50, 50]]), MultiPoint([(20, 50), (50, 50)]).buffer(5)),
    (
        shape("mask", "mask", [[4, 6], [6, 7]], mask=base64.b64encode(encoded(PATCH)).decode()),
        box(4, 6, 6, 7) | box(5, 7, 7, 8),
    ),
]


def write(folder, shapes, name="a"):
    save(folder / f"{name}.png", noise(60, 80, 3))
    document = {"shapes": shapes, "imagePath": f"{name}.png", "imageData": None, "imageHeight": 60, "imageWidth": 80}
    save(folder / f"{name}.json", json.dumps(document))
    return folder


def loader(folder, inputs, keys="", rest=""):
    """The files lie beside the pictures, where labelme saves them. The first input is read from them."""
    source = f"{{image: ., {inputs.split(':')[0]}: {{path: ., format: labelme, {keys}}}}}"
    return load("", f"image: {{kind: image}}, {inputs}", f"data: {{source: {source}, {rest}}}").loader(folder)


def read(*arguments, **options):
    return next(iter(loader(*arguments, **options)))


def test_each_shape_as_a_box_a_polygon_and_a_mask(tmp_path):
    inputs = "boxes: {kind: boxes}, polygons: {kind: polygons, of: boxes}, masks: {kind: mask, of: boxes}"
    opened = loader(write(tmp_path, [one for one, _ in SHAPES]), inputs + ", classes: {kind: label, of: boxes}")
    (batch,) = opened
    assert [opened.classes[number] for number in batch["classes"][0]] == [one["label"] for one, _ in SHAPES]
    for row, (_, expected) in enumerate(SHAPES):
        np.testing.assert_allclose(batch["boxes"][0, row], expected.bounds, atol=1e-4)
        assert (shape_of(batch["polygons"][0, row]) ^ expected).area < 1e-3
        assert (batch["masks"][0, row] != painted(expected)).sum() <= painted(expected.boundary.buffer(1e-6)).sum()
    oriented = read(write(tmp_path, [SHAPES[3][0]]), "boxes: {kind: boxes, format: xyxyxyxy}")["boxes"]
    np.testing.assert_allclose(oriented.reshape(4, 2), TURNED, atol=1e-4)


def test_a_group_is_one_object_and_ignored_regions_are_crowds(tmp_path):
    corners = [[[0, 0], [10, 10]], [[20, 0], [30, 10]], [[40, 0], [50, 10]], [[60, 0], [70, 10]]]
    labels = ["cat", "dog", "cat", "__ignore__"]
    write(tmp_path, [shape(label, "rectangle", one, 1) for label, one in zip(labels, corners, strict=True)])
    inputs = "polygons: {kind: polygons}, classes: {kind: label, of: polygons}"
    batch = read(tmp_path, inputs)
    assert [shape_of(row).area for row in batch["polygons"][0]] == [200, 100] and batch["classes"].tolist() == [[0, 1]]
    assert read(tmp_path, inputs, "crowds: keep", "classes: [cat, dog]")["polygons crowd"].tolist() == [[0, 0, 1]]


def test_a_mask_of_classes(tmp_path):
    corners = {"dog": [[0, 0], [30, 20]], "cat": [[20, 10], [50, 40]], "__ignore__": [[0, 50], [9, 60]]}
    write(tmp_path, [shape(label, "rectangle", one) for label, one in corners.items()])
    save(tmp_path / "b.png", noise(60, 80, 3))
    expected = np.zeros((2, 60, 80), "u1")
    expected[0, :20, :30], expected[0, 10:40, 20:50], expected[0, 50:, :9] = 2, 1, 3
    mask = "mask: {kind: mask, fill: 255}"
    opened = loader(tmp_path, mask, "missing: empty")
    assert opened.classes == ["_background_", "cat", "dog"]
    np.testing.assert_array_equal(next(iter(opened))["mask"], np.array([0, 1, 2, 255])[expected])
    listed = read(tmp_path, mask, "missing: empty", "classes: [dog, cat, background]")
    np.testing.assert_array_equal(listed["mask"], np.array([2, 1, 0, 255])[expected])
    with refused("put `_background_` first"):
        read(tmp_path, mask, "missing: empty", "classes: [dog, cat]")
    with refused("a.json.*`fill: 255`"):
        read(tmp_path, "mask: {kind: mask}", "missing: empty")


def test_keypoints(tmp_path):
    people = [shape("person", "rectangle", [[0, 0], [70, 50]], 1), shape("person", "rectangle", [[40, 5], [60, 40]])]
    marks = [
        shape("nose", "point", [[50, 9]], 1),
        shape("nose", "point", [[45, 8]]),
        shape("arm", "line", [[1, 2], [3, 4]]),
    ]
    write(tmp_path, marks + people), write(tmp_path, people[:1], "b")
    opened = loader(
        tmp_path, "boxes: {kind: boxes}, points: {kind: keypoints, of: boxes}, classes: {kind: label, of: boxes}"
    )
    (batch,) = opened
    hidden = [0, 0, 0]
    assert batch["points"][0].tolist() == [[[1, 2, 2], [3, 4, 2], [50, 9, 2]], [hidden, hidden, [45, 8, 2]]]
    assert not batch["points"][1].any() and opened.classes == ["person"]
    alone = read(tmp_path, "points: {kind: keypoints}, classes: {kind: label, of: points}", rest="classes: [nose, arm]")
    assert alone["points"][0, :, :2].tolist() == [[50, 9], [45, 8], [1, 2], [3, 4]]
    assert alone["classes"][0].tolist() == [0, 0, 1, 1]
    with refused("shape 2 is a keypoint of no object"):
        read(
            write(tmp_path, [*people, shape("nose", "point", [[5, 5]], 7)]),
            "boxes: {kind: boxes}, p: {kind: keypoints, of: boxes}",
        )


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (shape("a", "polygon", [[1, 1], [2, 2]]), "shape 1: this polygon has 2 points, and needs three or more"),
        (shape("a", "cuboid", [[1, 1]]), "shape 1: its `shape_type` is `cuboid`"),
        (shape("a", "mask", [[1, 1], [2, 2]], mask="!"), "shape 1: its `mask` is no PNG"),
        ({"label": "a"}, "missing field `points`"),
    ],
)
def test_bad_shapes(bad, message, tmp_path):
    with refused(f"a.json.*{message}"):
        read(write(tmp_path, [SHAPES[0][0], bad]), "polygons: {kind: polygons}")


def test_the_recipe_for_text_keeps_a_word(tmp_path):
    write(tmp_path / "labels", [shape("EXIT", "polygon", [[30, 25], [40, 25], [40, 30], [30, 30]])])
    save(tmp_path / "images/a.png", noise(60, 80, 3))
    (batch,) = augspec.load(CONFIGS / "text-detection.yaml").loader(tmp_path)
    assert batch["words"][0].shape == (1, 4, 2) and batch["image"].shape == (1, 3, 640, 640)


@pytest.mark.parametrize("classes", ["labels.txt", "[__ignore__, _background_, cat, dog]"])
def test_labelmes_own_list_numbers_as_its_converters_do(classes, tmp_path):
    write(
        tmp_path, [shape("dog", "rectangle", [[0, 0], [10, 10]]), shape("__ignore__", "rectangle", [[20, 0], [30, 9]])]
    )
    save(tmp_path / "labels.txt", "__ignore__\n_background_\ncat\ndog\n")
    masks = loader(tmp_path, "mask: {kind: mask, fill: 255}", rest=f"classes: {classes}")
    assert list(masks.classes) == ["_background_", "cat", "dog"]
    assert next(iter(masks))["mask"][0, 5, [5, 15, 25]].tolist() == [2, 0, 255]


def test_the_error_says_how_to_name_the_input_folder(tmp_path):
    inputs = "image: {kind: image}, boxes: {kind: boxes}"
    with refused(r"input folder itself is `\.`"):
        load("", inputs, "data: {source: {boxes: {format: labelme}}}").loader(write(tmp_path, []))
