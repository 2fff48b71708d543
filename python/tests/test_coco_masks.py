"""COCO's run-length masks and crowds, and the file as one that is read piece by piece."""

import itertools
import json

import augspec
import numpy as np
import pytest
from helpers import load, photos, refused, save
from pycocotools import mask as reference

BOXES = "image: {kind: image}, boxes: {kind: boxes}, ids: {kind: label, of: boxes}"
MASKS = f"{BOXES}, masks: {{kind: mask, of: boxes}}"
SIZE = (150, 230)
SQUARE = [2, 1, 6, 1, 6, 4, 2, 4]
# pycocotools' own, under NumPy 2.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def document(*changes):
    plain = {"image_id": 1, "category_id": 5, "bbox": [2, 1, 4, 3]}
    return {"images": [{"id": 1, "file_name": "000.png"}], "annotations": [plain | change for change in changes]}


def opened(folder, content, inputs=MASKS, keys="", steps="", pictures=1):
    photos(folder / "images", pictures, size=SIZE)
    save(folder / "a.json", json.dumps(content) if isinstance(content, dict) else content)
    source = f"image: images, boxes: {{path: a.json, format: coco, {keys}}}"
    return load(steps, inputs, f"data: {{source: {{{source}}}}}", threads=1).loader(folder)


def compressed(mask):
    encoded = reference.encode(np.asfortranarray(mask, "u1"))
    return encoded | {"counts": encoded["counts"].decode()}


def uncompressed(mask):
    runs = [len(list(run)) for _, run in itertools.groupby(mask.ravel("F"))]
    return {"size": list(mask.shape), "counts": [0] * int(mask[0, 0]) + runs}


def decoded(segmentation):
    is_text = isinstance(segmentation, dict) and isinstance(segmentation["counts"], str)
    mask = reference.decode(segmentation if is_text else reference.frPyObjects(segmentation, *SIZE))
    return mask.reshape(*SIZE, -1).max(axis=2)


def test_masks_equal_pycocotools(tmp_path):
    random, (y, x) = np.random.default_rng(0), np.indices(SIZE)
    masks = [random.random(SIZE) < share for share in (0, 0.0002, 0.01, 0.5, 0.999, 1)]
    masks += [np.hypot(y - 70, x - 200) < 50, (x == 229) & (y == 149), x + y == 0]
    segmentations = [form(mask) for mask in masks for form in (compressed, uncompressed)]
    segmentations[3:3] = [[SQUARE], [uncompressed(masks[2]), uncompressed(masks[6])]]
    both = [SQUARE, compressed(masks[6])]
    (batch,) = opened(tmp_path, document(*({"segmentation": each} for each in [*segmentations, both])))
    expected = [*map(decoded, segmentations), decoded([SQUARE]) | decoded(both[1])]
    assert np.array_equal(batch["masks"][0], expected)


def test_a_finer_mask(tmp_path):
    coarse, fine = (np.random.default_rng(0).random((150 * k, 230 * k)) < 0.5 for k in (1, 2))
    inputs = f"{BOXES}, masks: {{kind: mask, of: boxes, like: image, scale: 2}}"
    (batch,) = opened(tmp_path, document(*({"segmentation": compressed(mask)} for mask in (coarse, fine))), inputs)
    assert np.array_equal(batch["masks"][0], [coarse.repeat(2, 0).repeat(2, 1), fine])


@pytest.mark.parametrize(
    ("segmentation", "reason"),
    [
        ({"size": SIZE, "counts": [5, 5]}, "annotation 0.*cover 10 pixels"),
        ({"size": SIZE, "counts": [34501, -1]}, "annotation 0.*whole numbers from 0"),
        ({"size": SIZE, "counts": "b'52203'"}, "annotation 0.*no run lengths"),
        ({"size": SIZE, "counts": "o" * 40}, "annotation 0.*no run lengths"),
        ({"counts": [34500]}, "annotation 0.*`size`"),
        ({"size": SIZE[::-1], "counts": [34500]}, r"object 0.*\[height, width\]"),
        ([], "object 0 has no polygon or run lengths"),
    ],
)
def test_a_bad_mask(segmentation, reason, tmp_path):
    content = document({"segmentation": segmentation})
    with refused(reason):
        list(opened(tmp_path, content))
    (batch,) = opened(tmp_path, content, BOXES)
    assert batch["boxes"].tolist() == [[[2, 1, 6, 4]]]


def test_kept_crowds_follow_their_boxes(tmp_path):
    mask = np.indices(SIZE)[1] > 100
    crowd = {"iscrowd": 1, "category_id": 7, "bbox": [101, 0, 129, 150], "segmentation": uncompressed(mask)}
    content = document({"segmentation": [SQUARE]}, crowd)
    (batch,) = opened(tmp_path, content)
    assert batch["ids"].tolist() == [[5]] and "boxes crowd" not in batch
    (batch,) = opened(tmp_path, content, keys="crowds: keep")
    assert (batch["ids"].tolist(), batch["boxes crowd"].tolist()) == ([[5, 7]], [[0, 1]])
    assert np.array_equal(batch["masks"][0, 1], mask)
    (batch,) = opened(tmp_path, content, keys="crowds: keep", steps="center crop: {size: 100}")
    assert (batch["ids"].tolist(), batch["boxes crowd"].tolist()) == ([[7]], [[1]])
    with pytest.raises(augspec.ConfigError, match="`crowds` needs a `format`"):
        load("", BOXES, "data: {source: {image: images, boxes: {path: labels, format: yolo, crowds: keep}}}")


@pytest.mark.parametrize(("encoding", "indent"), [("utf-8", None), ("utf-8-sig", 2), ("utf-16", "\t")])
def test_scattered_annotations_before_their_images(encoding, indent, tmp_path):
    annotations = [{"note": "é}],", "image_id": i % 3, "category_id": i, "bbox": [1, 1, 2, 2]} for i in range(3000)]
    content = {"annotations": annotations, "images": [{"id": 2 - i, "file_name": f"{i:03}.png"} for i in range(3)]}
    text = json.dumps(content, indent=indent, ensure_ascii=False).replace("\n", "\r\n")
    (batch,) = opened(tmp_path, text.encode(encoding), BOXES, pictures=3)
    assert batch["ids"].tolist() == [list(range(first, 3000, 3)) for first in (2, 1, 0)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"images": []}', "missing field `annotations`"),
        ('{"images": [],\n"annotations": [{"image_id"', "EOF.*line 2"),
        ('{"images": [],\n“annotations”: []}', "line 2.*curly quote"),
        (b'{"annotations": [],\n"images": [{"id": 1, "file_name": "\xe9.png"}]}', "line 2 is not UTF-8"),
        ('{"annotations": [], "images": [{"id": 1, "file_name": "a"}, {"id": 1.0, "file_name": "b"}]}', "two images"),
    ],
)
def test_a_bad_file(text, reason, tmp_path):
    with refused(reason):
        opened(tmp_path, text)


def test_a_file_that_changes_is_not_misread(tmp_path):
    loader = opened(tmp_path, document({}), BOXES)
    save(tmp_path / "a.json", json.dumps(document({"category_id": 6})))
    with refused("a.json.*was changed"):
        list(loader)
