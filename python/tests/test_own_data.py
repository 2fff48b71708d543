"""Data that lives in Python: mappings, torch's datasets and Hugging Face's. A folder says what they must give."""

import itertools
import os
import shutil
import threading
import time

import augspec
import numpy as np
import pytest
import torch
from helpers import as_bytes, cut_in_half, load, noise, python, refused, save
from PIL import Image

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
import datasets

STEPS, LABELLED = "random resized crop: {size: 16}, horizontal flip", "image: {kind: image}, label: {kind: label}"
NAMES = ["cat", "dog", "eel"]
LABELS = [i // 4 for i in range(12)]
BACKWARDS = list(range(11, -1, -1))


def classifier(data="", **options):
    return load(STEPS, rest=f"data: {{labels: folders, shuffle: true, batch size: 5, {data}}}", **options)


def epochs(loader, count=2):
    return as_bytes(batch for _ in range(count) for batch in loader)


def gathered(loader, name="label"):
    return [value for _, value in sorted(row for b in loader for row in zip(b["index"], b[name].tolist(), strict=True))]


class Made:
    def __init__(self, make, length=12):
        self.make, self.length = make, length

    def __len__(self):
        return self.length

    def __getitem__(self, i):
        return self.make(i)


@pytest.fixture
def paths(tmp_path):
    return [save(tmp_path / f"all/{NAMES[LABELS[i]]}/{i:02}.jpg", noise(40, 48, 3, seed=i)) for i in range(12)]


def pixels(paths):
    plain = load("")
    return np.stack([plain(image=path)["image"] for path in paths])


def hugging_face(cells):
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=NAMES)})
    return datasets.Dataset.from_dict({"image": cells, "label": LABELS}, features)


def labelled(images):
    return {"image": images, "label": LABELS}


FORMS = {
    "paths": labelled,
    "texts": lambda paths: {"image": np.array(list(map(str, paths))), "label": np.array(LABELS)},
    "bytes": lambda paths: labelled([path.read_bytes() for path in paths]),
    "one array": lambda paths: labelled(pixels(paths)),
    "a strided array": lambda paths: labelled(np.asfortranarray(pixels(paths))),
    "tensors": lambda paths: {"image": torch.from_numpy(pixels(paths)), "label": torch.tensor(LABELS)},
    "a list of arrays": lambda paths: labelled(list(pixels(paths))),
    "PIL": lambda paths: labelled(list(map(Image.fromarray, pixels(paths)))),
    "mixed": lambda paths: labelled([*paths[:4], *(p.read_bytes() for p in paths[4:8]), *pixels(paths[8:])]),
    "tuples": lambda paths: list(zip(pixels(paths), LABELS, strict=True)),
    "dicts": lambda paths: Made(lambda i: {"label": LABELS[i], "image": paths[i], "caption": "unused"}),
    "Hugging Face bytes": lambda paths: hugging_face([{"bytes": path.read_bytes(), "path": None} for path in paths]),
    "Hugging Face paths": lambda paths: hugging_face(list(map(str, paths))).with_format("torch"),
    "Hugging Face, selected": lambda paths: hugging_face(list(map(str, paths))).select(BACKWARDS).select(BACKWARDS),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("threads", [1, 2])
def test_each_form_gives_a_folders_bytes_and_resumes(paths, form, threads):
    pipeline, data, folder = classifier(threads=threads), FORMS[form](paths), paths[0].parents[1]
    for ranks in ({}, {"rank": 1, "world_size": 2}):
        assert epochs(pipeline.loader(data, **ranks)) == epochs(pipeline.loader(folder, **ranks))
    first, second = pipeline.loader(data), pipeline.loader(FORMS[form](paths))
    list(itertools.islice(first.repeat(), 4))
    second.load_state_dict(first.state_dict())
    assert epochs(second, 1) == epochs(pipeline.loader(folder))[4:]


@pytest.mark.parametrize("form", FORMS)
def test_a_state_notices_other_data(paths, form):
    state = classifier().loader(FORMS[form](paths)).state_dict()
    save(paths[0], noise(40, 48, 3, seed=99) // 2)
    with refused("another dataset"):
        classifier().loader(FORMS[form](paths)).load_state_dict(state)


def test_a_state_survives_moved_files_and_random_items(paths, tmp_path):
    state = classifier().loader(labelled(paths)).state_dict()
    moved = shutil.move(tmp_path / "all", tmp_path / "moved")
    assert classifier().loader(labelled(sorted(moved.rglob("*.jpg")))).state_dict() == state
    rng = np.random.default_rng()
    varying = [Made(lambda i, k=k: (rng.integers(0, 256, (8, 8, 3), "u1"), i + k)) for k in (0, 0, 1)]
    one, same, other = (classifier().loader(data).state_dict() for data in varying)
    assert one == same != other


def test_statistics_and_previews(paths):
    pipeline, array = classifier(), pixels(paths)
    for data in (labelled(array), FORMS["tuples"](paths)):
        assert np.allclose(pipeline.statistics(data)["image"]["mean"], array.mean((0, 1, 2)))
    assert pipeline.preview(labelled(array))._repr_png_() == pipeline.preview(FORMS["tuples"](paths))._repr_png_()
    assert pipeline.preview(labelled(array))._repr_png_() != pipeline.preview(labelled(array[::-1]))._repr_png_()
    picture = save(paths[0].with_suffix(".png"), array[0])
    with refused("is an input"):
        load("").preview([picture]).save(picture)


def test_class_names(paths):
    names = [NAMES[label] for label in LABELS]
    table = datasets.Dataset.from_dict({"image": list(map(str, paths)), "label": names})
    for data in ({"image": paths, "label": names}, table):
        loader = classifier("classes: auto").loader(data)
        assert (loader.classes, gathered(loader)) == (NAMES, LABELS)
        with refused("`eel`"):
            list(classifier("classes: [cat, dog]").loader(data))
        with refused("`data.classes`"):
            list(classifier().loader(data))
    del loader
    numbered = Made(lambda i: (paths[i], LABELS[i]))
    numbered.classes = NAMES
    for data in (list(zip(paths, names, strict=True)), numbered, FORMS["Hugging Face bytes"](paths)):
        assert gathered(classifier("classes: [ant, eel, dog, cat]").loader(data)) == [3 - label for label in LABELS]


def test_source_names_columns_parts_and_places():
    image, inputs = noise(8, 8, 3), "image: {kind: image}, boxes: {kind: boxes}, label: {kind: label, of: boxes}"
    objects = [{"bbox": [[1, 2, 5, 6]], "name": ["dog"]}, {"bbox": [], "name": []}]
    rows = [{"photo": Image.fromarray(image), "objects": one} for one in objects]
    by_name = "source: {image: photo, boxes: objects.bbox, label: objects.name}"
    cases = [
        (by_name, rows),
        (by_name, {"photo": [image, image], "objects": objects}),
        (by_name, datasets.Dataset.from_list(rows)),
        ("source: {image: '2', boxes: '0', label: '1'}", [(one["bbox"], one["name"], image) for one in objects]),
        ("", [(image, {"boxes": one["bbox"], "label": one["name"]}) for one in objects]),
    ]
    for source, data in cases:
        (batch,) = load("horizontal flip: {p: 1}", inputs, f"data: {{classes: [cat, dog], {source}}}").loader(data)
        assert batch["boxes count"].tolist() == [1, 0]
        assert (batch["boxes"][0, 0].tolist(), batch["label"][0, 0]) == ([3, 2, 7, 6], 1)
        assert np.array_equal(batch["image"][1], image[:, ::-1])


def test_numbers_become_labels():
    columns = {"image": list(map(Image.fromarray, noise(2, 4, 4, 3))), "x": [0.5, 2.0], "y": [1, 3]}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for data in (columns, rows, datasets.Dataset.from_dict(columns)):
        (batch,) = load("", LABELLED, "data: {source: {label: x}}").loader(data)
        assert (batch["label"].dtype, batch["label"].tolist()) == ("float32", [0.5, 2])
        small = "image: {kind: image}, y: {kind: label, dtype: uint8}, x: {kind: label, dtype: uint8}"
        with refused("`x` has a value that is no uint8"):
            list(load("", small).loader(data))


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_large_pictures_are_cropped_in_place(dtype):
    images, masks = noise(2, 2100, 2000, 3), noise(2, 2100, 2000, dtype=dtype)
    pipeline = load(
        "random crop: {size: 40}, rotate: {angle: [-9, 9]}", "image: {kind: image}, mask: {kind: mask, fill: 0}"
    )
    (batch,) = pipeline.loader({"image": images, "mask": masks})
    expected = pipeline.batch(image=images, mask=masks.astype("u1"), epoch=0, index=range(2))
    assert all(np.array_equal(batch[name], expected[name]) for name in expected)


def test_an_array_is_not_copied():
    images = np.zeros((3, 8, 8, 3), "u1")
    loader = load("", threads=1).loader(images)
    images[1] = 7
    assert next(iter(loader))["image"].max((1, 2, 3)).tolist() == [0, 7, 0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (5, "a int; give a path"),
        (iter([]), "`__len__`"),
        ({"img": [1], "label": [1]}, r"no `image`, only \['img', 'label'\].*source"),
        ({"image": noise(3, 8, 8, 3), "label": [1, 2]}, "equally many"),
        ({"image": "a.jpg", "label": [1]}, "a value for each sample"),
        ({"image": [], "label": []}, "no samples"),
        ({"image": [noise(8, 8, 3), None], "label": [0, 1]}, "sample 1.*`image` is None"),
        ({"image": ["nowhere.jpg"], "label": [0]}, "nowhere.jpg.*cannot be read"),
        ([noise(8, 8, 3)], "sample 0.*no `label`"),
        ([(noise(3, 8, 8), 0)], "move the channels last"),
    ],
)
def test_what_is_refused(data, message):
    with refused(message):
        list(load("", LABELLED).loader(data))


def test_a_field_that_no_batch_will_have_is_told():
    for data in ({"image": noise(2, 8, 8, 3), "label": [0, 1]}, [(noise(8, 8, 3), 0)]):
        with pytest.warns(augspec.DataWarning, match="no input for"):
            list(load("").loader(data))


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_bad_samples_go_as_in_a_folder(paths, policy):
    def raising(i):
        return (paths[i], LABELS[i]) if i != 6 else 1 / 0

    cut_in_half(paths[6])
    pipeline, forms = classifier(f"on error: {policy}"), ("paths", "bytes", "Hugging Face bytes")
    for data in (Made(raising), *(FORMS[form](paths) for form in forms)):
        with pytest.warns(augspec.DataWarning, match="left out sample 6"):
            assert epochs(loader := pipeline.loader(data)) == epochs(pipeline.loader(paths[0].parents[1]))
        assert len(loader.skipped) == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_arrives_as_it_is(threads):
    def raising(error):
        def item(i):
            if i == 7:
                raise error
            return noise(8, 8, 3), i

        return Made(item)

    with pytest.raises(KeyError) as caught:
        list(classifier(threads=threads).loader(raising(error := KeyError("gone"))))
    assert caught.value is error
    assert error.__notes__ == ["in augspec: sample 7 (row 7)"]
    with pytest.raises(KeyboardInterrupt):
        list(classifier("on error: skip", threads=threads).loader(raising(KeyboardInterrupt())))


def test_items_are_read_once_and_one_at_a_time():
    seen, busy = [], threading.Lock()

    def item(i):
        assert busy.acquire(blocking=False)
        time.sleep(0.001)
        seen.append(i)
        busy.release()
        return noise(8, 8, 3), i

    loader = classifier("cache: 1 MiB", threads=4).loader(Made(item), prefetch=0)
    epochs(loader)
    assert sorted(seen) == list(range(12))


def test_exit_and_fork_while_a_dataset_is_read():
    code = """
import augspec, os, time, numpy as np
class Slow:
    def __len__(self): return 10_000
    def __getitem__(self, i): return time.sleep(0.01) or np.full((4, 4, 3), i % 256, "u1")
batches = augspec.load("steps: []", threads=2).loader(Slow(), batch_size=4).repeat()
next(batches)
if os.fork() == 0:
    os._exit(int(next(batches)["image"][0, 0, 0, 0]))
print(os.waitstatus_to_exitcode(os.wait()[1]), next(batches)["index"][0])
"""
    assert python(code, timeout=60).split() == ["4", "4"]


def test_weights(paths):
    balanced, few = classifier("weights: balanced"), paths[3:]
    for path in paths[:3]:
        path.unlink()
    items = Made(lambda i: (few[i], LABELS[3 + i]), 9)
    items.targets, columns = LABELS[3:], {"image": list(map(str, few)), "label": LABELS[3:]}
    for data in (columns, items, datasets.Dataset.from_dict(columns)):
        assert epochs(balanced.loader(data)) == epochs(balanced.loader(few[0].parents[1]))
    columns["share"] = [float(i == 4) for i in range(9)]
    for data in (columns, datasets.Dataset.from_dict(columns)):
        assert gathered(classifier("weights: share").loader(data)) == [1] * 9
