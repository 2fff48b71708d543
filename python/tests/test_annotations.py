"""YOLO and COCO files in the forms that tools write: each is read right, warned of, or refused."""

import json
import warnings

import augspec
import numpy as np
import pytest
from helpers import load, refused, save

BOXES = "image: {kind: image}, boxes: {kind: boxes, format: xyxy}, ids: {kind: label, of: boxes}"
POINTS = f"{BOXES}, points: {{kind: keypoints, of: boxes}}"
MASKS = f"{BOXES}, masks: {{kind: mask, of: boxes}}"
BLANK = np.zeros((100, 100, 3), "u1")
WHOLE = "0 .5 .5 .9 .9"
EITHER = "0 .5 .5 .2 .4 .45 .4 .55 .4 .5 .6"


def read(folder, source, inputs=BOXES, data=""):
    """The only batch, with numbers rounded, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (batch,) = load("", inputs, f"data: {{source: {{{source}}}, {data}}}", threads=1).loader(folder)
    lists = {name: np.round(array.astype(float), 3).tolist() for name, array in batch.items() if name != "image"}
    return lists, [str(each.message) for each in caught]


def yolo(folder, files, inputs=BOXES, keys=""):
    for i, text in enumerate(files):
        save(folder / f"images/{i}.png", BLANK)
        save(folder / f"labels/{i}.txt", text)
    return read(folder, f"image: images, boxes: {{path: labels, format: yolo, {keys}}}", inputs)


def flipping(pairs):
    return f"{BOXES}, points: {{kind: keypoints, of: boxes, flip pairs: {pairs}}}"


@pytest.mark.parametrize(
    ("tails", "inputs", "expected"),
    [
        ([".1 .2 .3 .4 .5 .6"], POINTS, [[10, 20, 1], [30, 40, 1], [50, 60, 1]]),
        ([".1 .2 .3 .4"], POINTS, [[10, 20, 1], [30, 40, 1]]),
        ([".1 .2 0 0 .5 .6"], POINTS, [[10, 20, 1], [0, 0, 0], [50, 60, 1]]),
        ([".1 .2 0 0 0 0", ".1 .2 .3 .4 .5 .6"], POINTS, [[10, 20, 1], [0, 0, 0], [0, 0, 0]]),
        ([".1 .2 1 .4 .5 1"], flipping([[1, 2]]), [[10, 20, 1], [100, 40, 1], [50, 100, 1]]),
        ([".1 .2 1 .4 .5 1"], flipping([[0, 1]]), [[10, 20, 1], [40, 50, 1]]),
        ([".1 .2 2 .4 .5 1"], POINTS, [[10, 20, 2], [40, 50, 1]]),
        ([".1 .2 1 0 0 0", ".1 .2 2 .4 .5 2"], POINTS, [[10, 20, 1], [0, 0, 0]]),
        ([".1 .2 1 .4 .5 1"] * 3, POINTS, [[10, 20, 1], [40, 50, 1]]),
        ([".1 .2 .75"], POINTS, [[10, 20, 0.75]]),
    ],
)
def test_poses_that_read_one_way(tails, inputs, expected, tmp_path):
    batch, said = yolo(tmp_path, [f"{WHOLE} {tail}" for tail in tails], inputs)
    assert (batch["points"][0], batch["boxes"][0], said) == ([expected], [[5, 5, 95, 95]], [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{WHOLE} .1 .2 0 0 0 0", [[10, 20, 0], [0, 0, 0]]),
        ("0 .3 .3 .4 .4 .2 .2 .9 .4 .3 .8", [[20, 20, 0.9], [40, 30, 0.8]]),
    ],
    ids=["zeros", "confidences"],
)
def test_poses_that_read_two_ways_need_lines(text, expected, tmp_path):
    with refused("0.txt.*`lines: poses` or `lines: poses without visibility`"):
        yolo(tmp_path, [text], POINTS)
    assert yolo(tmp_path, [text], POINTS, "lines: poses")[0]["points"][0][0] == expected


def test_a_short_pose_is_refused(tmp_path):
    with refused("0.txt.*line 2.*2 keypoints, and line 1 has 1"):
        yolo(tmp_path, [f"{WHOLE} .1 .2 2\n{WHOLE} .1 .2 2 .3 .4 2"], POINTS)


def test_one_broken_line_does_not_change_how_the_others_are_read(tmp_path):
    with refused("2.txt.*line 1.*9 numbers"):
        yolo(tmp_path, [f"{WHOLE} .1 .2 2 .4 .5 1"] * 2 + [f"{WHOLE} .1 .2 1 .4"], POINTS)


@pytest.mark.parametrize(
    ("files", "keys", "box"),
    [
        ([EITHER], "lines: polygons", [20, 40, 55, 60]),
        ([EITHER], "lines: poses without visibility", [40, 30, 60, 70]),
        ([EITHER], "lines: poses", [40, 30, 60, 70]),
        ([EITHER, f"{EITHER} .5 .55"], "", [20, 40, 55, 60]),
        (["0 .1 .1 .9 .1 .9 .8 .1 .8"], "", [10, 10, 90, 80]),
        (["0 .5 .5 .2 .4 .45 .4 2"], "", [40, 30, 60, 70]),
        (["0 .5 .5 .2 .4 .45 .4 1 0 0 0", "0 .5 .5 .2 .4 .45 .4 2 .5 .5 2"], "", [40, 30, 60, 70]),
    ],
)
def test_long_lines_when_only_boxes_are_declared(files, keys, box, tmp_path):
    batch, said = yolo(tmp_path, files, keys=keys)
    assert (batch["boxes"][0][0], said) == (box, [])


@pytest.mark.parametrize("files", [[EITHER], [EITHER, f"{EITHER}\n{WHOLE}"]])
def test_long_lines_that_read_two_ways_need_lines(files, tmp_path):
    with refused("`lines: polygons`"):
        yolo(tmp_path, files)


def test_declared_masks_mean_polygons(tmp_path):
    batch, said = yolo(tmp_path, ["0 .4 .4 .6 .4 .6 .6 .4 .6"], MASKS)
    assert (np.sum(batch["masks"]), said) == (400, [])


def test_lines_holds_for_every_source_of_a_folder(tmp_path):
    yolo(tmp_path, [WHOLE + " .1 .2 .3 .4 .5 .6"], keys="lines: poses")
    source = "image: images, boxes: {path: labels, format: yolo, lines: poses}, points: {path: labels, format: yolo}"
    batch, _ = read(tmp_path, source, f"{BOXES}, points: {{kind: keypoints}}")
    assert batch["points"] == [[[10, 20, 0.3], [40, 50, 0.6]]]


@pytest.mark.parametrize(
    ("lines", "good", "bad"),
    [
        ("boxes", WHOLE, EITHER),
        ("polygons", EITHER, WHOLE),
        ("polygons", EITHER, f"{EITHER} .5"),
        ("poses", f"{WHOLE} .1 .2 2", WHOLE),
        ("poses", f"{WHOLE} .1 .2 2", f"{WHOLE} .1 .2"),
        ("poses", f"{WHOLE} .1 .2 2", f"{WHOLE} .1 .2 2 .3 .4 2"),
        ("poses without visibility", f"{WHOLE} .1 .2", f"{WHOLE} .1 .2 2"),
        ("poses without visibility", f"{WHOLE} .1 .2", f"{WHOLE} .1 .2 .3 .4"),
    ],
)
def test_a_line_of_another_shape(lines, good, bad, tmp_path):
    with refused("0.txt.*line 3.*`lines`"):
        yolo(tmp_path, [f"{good}\n\n{bad}\n"], keys=f"lines: {lines}")


@pytest.mark.parametrize("text", ["0 50 50 20 20", f"{WHOLE} 10 20 2"])
def test_pixels_in_place_of_fractions(text, tmp_path):
    with refused("line 1.*not pixels"):
        yolo(tmp_path, [text], POINTS)


@pytest.mark.parametrize(
    ("source", "inputs", "reason"),
    [
        ("boxes: {path: a.json, format: coco, lines: boxes}", BOXES, "only for `format: yolo`"),
        ("image: {path: images, lines: boxes}", BOXES, "only for `format: yolo`"),
        ("boxes: {path: labels, format: yolo, lines: polygons}", POINTS, "cannot fill `points`"),
        ("boxes: {path: labels, format: yolo, lines: poses}", MASKS, "cannot fill `masks`"),
        (
            "boxes: {path: a, format: yolo, lines: boxes}, points: {path: a, format: yolo, lines: poses}",
            POINTS,
            "the same files",
        ),
    ],
)
def test_lines_that_cannot_be_meant(source, inputs, reason):
    with pytest.raises(augspec.ConfigError, match=reason):
        load("", inputs, f"data: {{source: {{{source}}}}}")


EMPTY = "image: images, boxes: {path: labels, format: yolo, missing: empty}"


@pytest.mark.parametrize("name", ["a.xml", "a.json", "b.txt", "a.png.txt", "train/a.txt", "train/a.xml"])
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_labels_that_pair_with_nothing(name, on_error, tmp_path):
    save(tmp_path / "images/a.png", BLANK)
    save(tmp_path / "labels" / name, WHOLE)
    with refused(f"nothing here was paired.*{name.split('/')[-1]}"):
        read(tmp_path, EMPTY, data=f"on error: {on_error}")


def test_labels_beside_their_pictures(tmp_path):
    source = EMPTY.replace("labels", "images")
    save(tmp_path / "images/a.png", BLANK)
    save(tmp_path / "images/classes.txt", "cat")
    batch, (said,) = read(tmp_path, source)
    assert batch["boxes count"] == [0] and "holds no labels" in said
    save(tmp_path / "images/a.xml", "<annotation/>")
    with refused("nothing here was paired"):
        read(tmp_path, source)
    save(tmp_path / "images/a.txt", WHOLE)
    batch, said = read(tmp_path, source)
    assert (batch["boxes"], said) == ([[[5, 5, 95, 95]]], [])


def test_an_empty_folder_of_labels_warns(tmp_path):
    save(tmp_path / "images/a.png", BLANK)
    (tmp_path / "labels").mkdir()
    batch, (said,) = read(tmp_path, EMPTY)
    assert batch["boxes count"] == [0] and "holds no labels" in said


SQUARE = {
    "id": 70,
    "image_id": 9,
    "category_id": 5,
    "bbox": [2, 1, 4, 3],
    "segmentation": [[2, 1, 6, 1, 6, 4, 2, 4]],
    "keypoints": [3, 2, 2, 5, 2, 1],
}


def coco(folder, changes=({},), image=None, inputs=BOXES, keys="", data="", **rest):
    save(folder / "set/val/a.png", BLANK)
    images = [{"id": 9} | (image or {"file_name": "a.png"})]
    annotations = [SQUARE | change for change in changes]
    save(folder / "a.json", json.dumps({"images": images, "annotations": annotations} | rest))
    return read(folder, f"image: set/val, boxes: {{path: a.json, format: coco, {keys}}}", inputs, data)


@pytest.mark.parametrize(
    "image",
    [
        *(
            {"file_name": name}
            for name in (
                "./a.png",
                ".\\a.png",
                ".//a.png",
                "x/../a.png",
                "val/a.png",
                "../set/val/a.png",
                "/home/someone/pictures/a.png",
                "C:\\pictures\\a.png",
            )
        ),
        {"coco_url": "http://example.org/val2017/a.png"},
        {"coco_url": "https://example.org/a.png?size=full", "file_name": None},
        {"coco_url": "http://example.org/b.png", "file_name": "a.png"},
        {"file_name": "a.png", "height": "100", "width": 100.0},
        {"file_name": "a.png", "id": "9"},
        {"file_name": "a.png", "id": "0009"},
    ],
    ids=str,
)
def test_spellings_of_an_image(image, tmp_path):
    batch, said = coco(tmp_path, image=image)
    assert (batch["boxes"], said) == ([[[2, 1, 6, 4]]], [])


def test_addresses_choose_among_folders(tmp_path):
    images = [{"id": i, "coco_url": f"http://example.org/{part}/a.png"} for i, part in ((1, "train"), (9, "val"))]
    batch, _ = coco(tmp_path, images=images, data="on error: skip")
    assert batch["boxes count"] == [1]
    save(tmp_path / "set/train/a.png", BLANK)
    batch, _ = read(tmp_path, "image: set, boxes: {path: a.json, format: coco}")
    assert batch["boxes count"] == [0, 1]


@pytest.mark.parametrize("name", ["train/a.png", "b.png"])
def test_the_annotations_of_other_pictures_are_refused(name, tmp_path):
    with refused(f"nothing here was paired.*{name}"):
        coco(tmp_path, image={"file_name": name}, keys="missing: empty", data="on error: skip")


def test_crowds_and_numbers_as_text(tmp_path):
    crowds = [{"iscrowd": flag, "category_id": 1} for flag in (1, 1.0, True, "1", "true", "1.0")]
    others = [{"iscrowd": flag} for flag in (0, 0.0, False, "0", "False", None)]
    as_text = {"image_id": "9", "category_id": "7", "bbox": ["2", "1", "4.0", "3"]}
    batch, _ = coco(tmp_path, [*crowds, *others, as_text])
    assert (batch["ids"], batch["boxes"]) == ([[5] * 6 + [7]], [[[2, 1, 6, 4]] * 7])


@pytest.mark.parametrize(
    ("change", "inputs", "reason"),
    [
        ({"bbox": [2, 1, 4]}, BOXES, "`bbox`"),
        ({"bbox": [2, 1, 4, 3, 45]}, BOXES, "`bbox`"),
        ({"bbox": []}, BOXES, "`bbox`"),
        ({"iscrowd": "perhaps"}, BOXES, "`iscrowd`"),
        ({"category_id": "cat"}, BOXES, "`category_id`"),
        ({"image_id": "10"}, BOXES, "`images` lacks"),
        ({"keypoints": [3, 2, 2, 5, 2, 1, 4]}, POINTS, "7 numbers"),
        ({"keypoints": [3, 2, 2]}, POINTS, "others have 6"),
        ({"keypoints": [3, 2, 5, 2, 4, 4]}, POINTS, "visibility of 5"),
        ({"segmentation": [[2, 1, 6, 1, 6, 4, 2]]}, MASKS, "7 numbers"),
        ({"segmentation": [[2, 1, 6, 4]]}, MASKS, "4 numbers"),
        ({"segmentation": [[2, 1], [6, 1], [6, 4]]}, MASKS, "2 numbers"),
        ({"segmentation": [[]]}, MASKS, "0 numbers"),
    ],
)
def test_a_bad_annotation_is_named(change, inputs, reason, tmp_path):
    with refused(rf"a.json.*annotation 1 \(id 71\).*{reason}"):
        coco(tmp_path, [{}, change | {"id": 71}], inputs=inputs)


def test_keypoints_follow_their_category(tmp_path):
    with refused("annotation 0.*names 3 points"):
        coco(tmp_path, inputs=POINTS, categories=[{"id": 5, "keypoints": ["nose", "left", "right"]}])


def test_lists_that_are_not_read_do_not_matter(tmp_path):
    batch, said = coco(tmp_path, [{"segmentation": [[]], "keypoints": [1]}])
    assert (batch["boxes"], said) == ([[[2, 1, 6, 4]]], [])


def test_an_object_without_keypoints_has_hidden_ones(tmp_path):
    batch, _ = coco(tmp_path, [{}, {"keypoints": []}], inputs=POINTS)
    assert batch["points"] == [[[[3, 2, 2], [5, 2, 1]], [[0, 0, 0], [0, 0, 0]]]]


def test_coco_boxes_in_fractions_are_refused(tmp_path):
    with refused("COCO's are pixels"):
        coco(tmp_path, [{"bbox": [0.2, 0.1, 0.4, 0.3]}])


def test_a_picture_whose_objects_all_lack_keypoints(tmp_path):
    save(tmp_path / "set/val/b.png", BLANK)
    images = [{"id": 9, "file_name": "a.png"}, {"id": 10, "file_name": "b.png"}]
    batch, _ = coco(tmp_path, [{}, {"image_id": 10, "keypoints": []}], inputs=POINTS, images=images)
    assert batch["points"] == [[[[3, 2, 2], [5, 2, 1]]], [[[0, 0, 0], [0, 0, 0]]]]
    batch, _ = yolo(tmp_path, [WHOLE, f"{WHOLE} .1 .2 2"], POINTS)
    assert batch["points"] == [[[[0, 0, 0]]], [[[10, 20, 2]]]]


def test_files_that_differ_in_their_count_of_keypoints(tmp_path):
    with refused("cannot be stacked; give every object in every sample equally many keypoints"):
        yolo(tmp_path, [f"{WHOLE} .1 .2 2", f"{WHOLE} .1 .2 2 .3 .4 2"], POINTS)
