"""`data.classes` gives a class the same number in every folder and format."""

import json

import augspec
import numpy as np
import pytest
from helpers import load, noise, photos, refused, save

BOXES = "image: {kind: image}, boxes: {kind: boxes}, ids: {kind: label, of: boxes}"
NAMES = ["dog", "cat", "bird"]
LISTS = {
    "names.txt": "dog\ncat\nbird\n",
    "windows.txt": "\ufeffdog \r\ncat\r\nbird\r\n\r\n",
    "wide.names": "dog\ncat\nbird".encode("utf-16"),
    "list.yaml": "nc: 3\nnames: ['dog', 'cat', 'bird']\ntrain: ../train",
    "map.yml": "names:\n  2: bird\n  0: dog\n  1: cat\ndownload: |\n  anything",
}


def opened(folder, data, inputs="image: {kind: image}", steps=""):
    return load(steps, inputs, f"data: {{{data}}}", threads=1).loader(folder)


def values(loader, name="label"):
    (batch,) = loader
    return batch[name].tolist()


@pytest.fixture
def folders(tmp_path):
    for name in ("bird", "dog"):
        photos(tmp_path / name, 1)
    return tmp_path


@pytest.mark.parametrize("classes", ["[dog, cat, bird]", *LISTS])
def test_a_folder_that_lacks_a_class_keeps_the_numbers(classes, folders):
    for name, text in LISTS.items():
        save(folders / name, text)
    loader = opened(folders, f"labels: folders, classes: {classes}")
    assert (loader.classes, values(loader)) == (NAMES, [2, 0])


def test_auto_and_names_that_are_numbers(tmp_path):
    for name in ("10", "9"):
        photos(tmp_path / name, 1)
    assert values(opened(tmp_path, "labels: folders, classes: auto")) == [0, 1]
    assert values(opened(tmp_path, "labels: folders, classes: [8, 9, 10]")) == [2, 1]


def test_an_unknown_folder_is_refused_unless_it_is_empty(folders):
    (folders / "notes").mkdir()
    assert values(opened(folders, "labels: folders, classes: [dog, bird]")) == [1, 0]
    with refused("bird.*lacks the class `bird`, but has `Bird`"):
        opened(folders, "labels: folders, classes: [dog, Bird], on error: skip")


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("other.txt", None, "neither the input folder nor"),
        ("a.txt", "\n", "names no class"),
        ("a.txt", "dog\n\nbird", "blank line stands for class 1"),
        ("a.txt", "dog\nbird\ndog", "lists `dog` twice"),
        ("a.yaml", "names: {0: dog, 2: bird}", "lacks class 1"),
        ("a.yaml", "nc: 3\nnames: [dog, bird]", "`nc` is 3"),
        ("a.yaml", "just words", "no list of `names`"),
    ],
)
def test_a_bad_list(name, text, reason, folders):
    if text:
        save(folders / name, text)
    with refused(reason):
        opened(folders, f"labels: folders, classes: {name}")


def test_the_count_must_agree(folders):
    inputs = "image: {kind: image}, label: {kind: label, classes: 5}"
    with pytest.raises(augspec.ConfigError, match="`classes: 5`, but this lists 3"):
        opened(folders, "labels: folders, classes: [dog, cat, bird]", inputs)
    save(folders / "names.txt", LISTS["names.txt"])
    for classes, count in (("names.txt", 3), ("auto", 2)):
        with refused(f"`classes: 5`, but there are {count}"):
            opened(folders, f"labels: folders, classes: {classes}", inputs)


def test_mixing_takes_its_count_from_the_list(folders):
    mixed = np.array(values(opened(folders, "labels: folders, classes: [dog, cat, bird]", steps="mixup")))
    assert mixed.shape == (2, 3) and not mixed[:, 1].any() and np.allclose(mixed.sum(axis=1), 1)


def test_a_state_does_not_resume_with_another_list(folders):
    save(folders / "names.txt", "dog\nbird")
    state = opened(folders, "labels: folders, classes: names.txt").state_dict()
    save(folders / "names.txt", "bird\ndog")
    with refused("dataset"):
        opened(folders, "labels: folders, classes: names.txt").load_state_dict(state)


def test_coco(tmp_path):
    photos(tmp_path / "images", 1)
    categories = [{"id": 18, "name": "dog"}, {"id": 90, "name": "unused"}, {"id": 3, "name": "bird"}]
    annotations = [{"image_id": 1, "category_id": id, "bbox": [1, 1, 4, 4]} for id in (18, 3)]
    file = {"annotations": annotations, "images": [{"id": 1, "file_name": "000.png"}], "categories": categories}
    save(tmp_path / "a.json", json.dumps(file))

    def read(classes):
        source = "source: {image: images, boxes: {path: a.json, format: coco}}"
        loader = opened(tmp_path, f"{source}, classes: {classes}", BOXES)
        return loader.classes, values(loader, "ids")[0]

    assert read("null") == ([], [18, 3])
    assert read("auto") == (["bird", "dog", "unused"], [1, 0])
    assert read("[dog, cat, bird]") == (NAMES, [0, 2])
    with refused("annotation 1.*lacks the class `bird`"):
        read("[dog, cat]")
    save(tmp_path / "a.json", json.dumps(file | {"categories": categories[:2]}))
    with refused("annotation 1.*is 3, which `categories` lacks"):
        read("auto")


def test_yolo(tmp_path):
    photos(tmp_path / "images", 1)
    save(tmp_path / "labels/000.txt", "0 .5 .5 .2 .2\n2 .5 .5 .2 .2")
    save(tmp_path / "data.yaml", LISTS["list.yaml"])
    save(tmp_path / "two.txt", "dog\ncat")
    source = "source: {image: images, boxes: {path: labels, format: yolo}}"
    for classes in ("data.yaml", "auto"):
        loader = opened(tmp_path, f"{source}, classes: {classes}", BOXES)
        assert (loader.classes, values(loader, "ids")) == (NAMES, [[0, 2]])
    with refused("000.txt.*line 2: the class is 2, but `data.classes` names 2"):
        list(opened(tmp_path, f"{source}, classes: two.txt", BOXES))


def test_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", image=noise(2, 4, 4, 3), label=[2, 0])
    inputs = "image: {kind: image}, label: {kind: label}"
    save(tmp_path / "names.txt", LISTS["names.txt"])
    loader = opened(tmp_path / "a.npz", "classes: names.txt", inputs)
    assert (loader.classes, values(loader)) == (NAMES, [2, 0])
    save(tmp_path / "names.txt", "dog\ncat")
    with refused("the class is 2"):
        list(opened(tmp_path / "a.npz", "classes: names.txt", inputs))
