"""The label that reaches the trainer is the sample's own, or there is an error."""

import decimal
import json
import unicodedata

import augspec
import datasets
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torchvision
from helpers import (
    LABELLED,
    NUMBERED,
    cli,
    column,
    encoded,
    load,
    noise,
    numbered,
    numbers_of,
    refused,
    save,
    write_tar,
)
from PIL import Image
from torch.utils.data import ConcatDataset, Subset

OBJECTS = "image: {kind: image}, boxes: {kind: boxes}, classes: {kind: label, of: boxes}"
COCO = "source: {image: images, boxes: {path: coco.json, format: coco}}"
CAPTIONED = "image: {kind: image}, caption: {kind: text}"
pytestmark = pytest.mark.filterwarnings("error::augspec.DataWarning")


def loader(data, source, inputs=LABELLED):
    return load("", inputs, f"data: {{{data}}}").loader(source)


def labels(data, source, inputs=LABELLED):
    return column(loader(data, source, inputs), "label")


def folders(root, names):
    for name in names:
        save(root / name / "0.png", numbered(0))
    return root


def table(folder, cells, kind="csv"):
    """One picture for each cell of the column `label`."""
    frame = pd.DataFrame({"image": [str(save(folder / f"{i}.png", numbered(i))) for i in range(len(cells))]})
    frame["label"] = pd.Series(cells, dtype="category" if kind == "categorical" else None)
    if kind in ("frame", "categorical"):
        return frame
    getattr(frame, f"to_{kind}")(path := folder / f"table.{kind}", index=False)
    return path


def coco(folder, annotations, categories=({"id": 1, "name": "cat"},), name="a.png", **more):
    save(folder / "images/a.png", noise(100, 100, 3))
    objects = [
        {"id": i, "image_id": 1, "category_id": 1, "bbox": [20, 45, 60, 10]} | one for i, one in enumerate(annotations)
    ]
    images = [{"id": 1, "file_name": name, **more}]
    save(folder / "coco.json", json.dumps({"images": images, "annotations": objects, "categories": list(categories)}))
    return folder


@pytest.mark.parametrize("kind", ["folders", "csv", "parquet", "categorical", "coco"])
def test_a_class_that_validation_lacks_shifts_no_label(kind, tmp_path):
    def opened(part, names, classes="auto"):
        if kind == "coco":
            categories = [{"id": i + 1, "name": name} for i, name in enumerate(names)]
            return loader(f"classes: {classes}, {COCO}", coco(tmp_path / part, [{}], categories), OBJECTS)
        if kind == "folders":
            return loader(f"classes: {classes}, labels: folders", folders(tmp_path / part, names))
        return loader(f"classes: {classes}", table(tmp_path / part, names, kind))

    training = opened("a", ["cat", "dog", "fox"])
    with refused("`fox` is class 1 here, and class 2 in .*`data.classes`"):
        opened("b", ["cat", "fox"])
    assert opened("b", ["cat", "fox"], "[cat, dog, fox]").classes == training.classes
    assert opened("c", ["ant", "bee", "cat"]).classes == ["ant", "bee", "cat"]


def test_class_folders_are_held_to_the_split_beside_them(tmp_path):
    folders(tmp_path, ["train/cat", "train/dog", "train/fox", "val/cat", "val/fox"])
    for source in tmp_path / "val", torchvision.datasets.ImageFolder(tmp_path / "val"):
        with refused("class 2 in .*train"):
            loader("labels: folders", source)
    assert labels("labels: folders, classes: [cat, dog, fox]", tmp_path / "val") == [0, 2]


@pytest.mark.parametrize("names", [["Cat", "cat"], [unicodedata.normalize(form, "bébé") for form in ("NFC", "NFD")]])
def test_names_that_differ_only_in_spelling(names, tmp_path):
    for source in table(tmp_path, names), table(tmp_path, names, "frame"):
        with refused("differ only"):
            loader("classes: auto", source)
    with refused("differ only"):
        loader("labels: folders", folders(tmp_path / "folders", names))
    assert labels("classes: [Cat, cat, bébé]", table(tmp_path, names)) == ([0, 1] if "cat" in names else [2, 2])


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("word", ["N/A", "nan", "NULL"])
def test_words_for_no_value_are_no_classes(word, kind, tmp_path):
    source = table(tmp_path, ["cat", word, "dog"], kind)
    with refused("missing: skip"):
        labels("classes: auto", source)
    assert labels("classes: auto, source: {label: {path: label, missing: skip}}", source) == [0, 1]
    assert labels(f"classes: [cat, dog, '{word}']", source) == [0, 2, 1]


def test_numbered_class_folders(tmp_path):
    folders(tmp_path, map(str, range(12)))
    in_order = sorted(range(12), key=str)
    for source in tmp_path, torchvision.datasets.ImageFolder(tmp_path):
        with refused("`numbers`.*`auto`"):
            loader("labels: folders", source)
        assert labels("labels: folders, classes: numbers", source) == in_order
        assert labels("labels: folders, classes: auto", source) == list(range(12))
    assert labels("classes: numbers", table(tmp_path / "table", [7, 3])) == [7, 3]


def test_folders_of_tools_are_no_classes(tmp_path):
    folders(tmp_path, ["cat", "dog"])
    save(tmp_path / "__MACOSX/cat/._0.png", b"\0")
    assert labels("", torchvision.datasets.ImageFolder(tmp_path)) == [0, 1]
    save(tmp_path / "__pycache__/a.pyc", b"\0")
    assert labels("labels: folders", tmp_path) == [0, 1]


def test_an_integer_is_an_index(tmp_path):
    classes = f"classes: {sorted(map(str, range(12)))}"
    tar = write_tar(tmp_path / "a.tar", [("0.png", encoded(numbered(0))), ("0.cls", b"2")])
    assert labels(f"{classes}, source: {{image: png, label: cls}}", tar) == [2]
    assert labels(f"{classes}, source: {{image: png, label: cls}}, integer labels: names", tar) == [4]
    assert [labels(classes, table(tmp_path, [cell], "parquet")) for cell in (2, "2")] == [[2], [4]]
    assert labels("classes: [7, 3]", table(tmp_path, [3, 7])) == [1, 0]


def hugging_face(names, cells, feature=lambda label: label):
    features = datasets.Features({"image": datasets.Image(), "label": feature(datasets.ClassLabel(names=names))})
    pictures = [{"bytes": encoded(numbered(i)), "path": None} for i in range(len(cells))]
    return datasets.Dataset.from_dict({"image": pictures, "label": cells}, features)


def test_a_class_label_is_numbered_anew_under_any_wrapper():
    dog_first = hugging_face(["dog", "cat"], [0, 1])
    transformed = dog_first.with_transform(lambda items: items)
    for source in transformed, Subset(dog_first, [0, 1]), Subset(transformed, [0, 1]), ConcatDataset([dog_first]):
        assert labels("classes: [cat, dog]", source) == [1, 0]
    joined = ConcatDataset([dog_first, hugging_face(["cat", "dog"], [0, 1])])
    assert labels("classes: [cat, dog]", joined) == [1, 0, 0, 1]
    with refused("number their classes as"):
        loader("", joined)
    assert labels("classes: [cat, dog]", hugging_face(["dog", "cat"], [[0], [1]], datasets.Sequence)) == [[1], [0]]


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_several_classes_in_a_cell(kind, tmp_path):
    source = table(tmp_path, ["rust", "scab", "rust scab", None], kind)
    with refused('`separator: " "`'):
        loader("classes: auto", source)
    batch = next(iter(loader("source: {label: {path: label, separator: ' '}}", source)))
    assert (batch["label"].tolist(), batch["label"].dtype) == ([[1, 0], [0, 1], [1, 1], [0, 0]], np.float32)


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_captions_are_text(kind, tmp_path):
    captions = [f'Ein Bär, "Nr." {i}.png' for i in range(120)]
    source = table(tmp_path, captions, kind)
    with refused("`kind: text`"):
        labels("", source)
    assert column(loader("source: {caption: label}", source, CAPTIONED), "caption") == captions


def test_text_beside_pictures_in_shards_and_in_steps(tmp_path):
    save(tmp_path / "folder/a.png", numbered(0))
    save(tmp_path / "folder/a.txt", "\ufeffa cat\r\n")
    save(tmp_path / "folder/README.txt", "notes")
    tar = write_tar(tmp_path / "a.tar", [("a.png", encoded(numbered(0))), ("a.txt", b"a cat\n")])
    assert column(loader("", tmp_path / "folder", CAPTIONED), "caption") == ["a cat"]
    assert column(loader("source: {image: png, caption: txt}", tar, CAPTIONED), "caption") == ["a cat"]

    @augspec.step(returns={"tokens": {"kind": "label", "dtype": "int64"}})
    def tokens(caption):
        return {"caption": caption.upper(), "tokens": np.array([len(word) for word in caption.split()])}

    sample = load("horizontal flip, tokens", CAPTIONED, steps=[tokens])(image=numbered(0), caption="a cat")
    assert (sample["caption"], sample["tokens"].tolist()) == ("A CAT", [1, 3])
    config = save(tmp_path / "a.yaml", f"inputs: {{{CAPTIONED}}}\nsteps: []")
    cli("run", config, tmp_path / "folder", "--output", tmp_path / "out")
    assert np.load(tmp_path / "out/batch-000000.npz")["caption"].tolist() == ["a cat"]


def test_an_items_undeclared_keys_draw_a_warning():
    with pytest.warns(augspec.DataWarning, match="no input for .'caption'."):
        labels("", [{"image": numbered(0), "label": 1, "caption": "a cat"}])


@pytest.mark.parametrize("holder", [np.array, list])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_columns_that_are_shuffled_in_place_stay_paired(holder, sets_epoch):
    images, classes = np.stack([np.full((8, 8, 3), i, np.uint8) for i in range(64)]), holder(range(64))
    mine = load("", LABELLED, threads=2).loader({"image": images, "label": classes}, batch_size=8)
    for epoch in range(3):
        if sets_epoch:
            next(iter(mine))
        for values in images, classes:
            np.random.default_rng(epoch).shuffle(values)
        if sets_epoch:
            mine.set_epoch(epoch)
        batches = list(mine)
        assert numbers_of(batches) == column(batches, "label") == list(classes)


@pytest.mark.parametrize("side", [2, 1300])
def test_a_buffer_that_is_filled_anew_is_copied(side):
    class Items:
        buffer = np.zeros((side, side, 3), np.uint8)

        def __len__(self):
            return 4

        def __getitem__(self, index):
            self.buffer[:] = index
            return self.buffer

    assert numbers_of(load("").loader(Items())) == [0, 1, 2, 3]


def test_missing_skip_passes_over_nan_and_null(tmp_path):
    skip = "source: {label: {path: label, missing: skip}}"
    frame = table(tmp_path, [1.5, np.nan, 2.5], "frame")
    pq.write_table(pa.table({"image": list(frame["image"]), "label": [1.5, np.nan, 2.5]}), tmp_path / "nan.parquet")
    assert labels(skip, frame) == labels(skip, tmp_path / "nan.parquet") == [1.5, 2.5]
    contents = [b'{"label": null}', b"{}", b'{"label": NaN}', b'{"label": 3, "size": NaN, "note": "\\ud83d"}']
    members = [
        member
        for i, text in enumerate(contents)
        for member in ((f"{i}.png", encoded(numbered(i))), (f"{i}.json", text))
    ]
    assert labels(
        "source: {image: png, label: {path: json.label, missing: skip}}", write_tar(tmp_path / "a.tar", members)
    ) == [3]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_id_is_exact_or_an_error(kind, tmp_path):
    with refused("123456789.*`dtype: int64`"):
        labels("", table(tmp_path, [123456789.0], kind))
    assert labels("", table(tmp_path, [123456789.0], kind), LABELLED[:-1] + ", dtype: int64}") == [123456789]
    large = table(tmp_path, np.array([2**63 + 1], np.uint64), kind)
    with refused("exactly.*`kind: text`"):
        labels("", large)
    assert column(loader("source: {caption: label}", large, CAPTIONED), "caption") == [str(2**63 + 1)]
    with refused("`dtype: int64`"):
        labels("", {"image": [numbered(0)], "label": [123456789.0]})


def test_the_members_of_a_tar(tmp_path):
    def tar(extension, *contents):
        members = [[(f"{i}.png", encoded(numbered(i))), (f"{i}.{extension}", one)] for i, one in enumerate(contents)]
        return write_tar(tmp_path / "a.tar", [member for sample in members for member in sample])

    assert labels("source: {image: png, label: json.WIDTH}", tar("json", b'{"width": 1, "WIDTH": 2}')) == [2]
    assert labels("source: {image: png, label: txt}", tar("txt", b"1", b"0.5")) == [1, 0.5]


def test_a_row_for_each_box(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.png", noise(20, 20, 3))
    rows = save(
        tmp_path / "boxes.csv", "image,x0,y0,x1,y1,classes\na.png,1,1,5,5,0\nb.png,2,2,6,6,1\na.png,3,3,7,7,2\n"
    )
    source = "source: {boxes: [x0, y0, x1, y1]}"
    batch = next(iter(loader(source, rows, OBJECTS)))
    assert (batch["boxes count"].tolist(), batch["classes"].tolist()) == ([2, 1], [[0, 2], [1, 0]])
    assert batch["boxes"][0].tolist() == [[1, 1, 5, 5], [3, 3, 7, 7]]
    assert loader(source + ", sample per: row", rows, OBJECTS).samples == 3
    with refused("line 4 has another object of this picture"):
        loader(source, rows, OBJECTS.replace(", of: boxes", ""))


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_cvats_rotation(format, tmp_path):
    coco(tmp_path, [{"attributes": {"occluded": False, "rotation": 90.0}}])
    box = "<bndbox><xmin>21</xmin><ymin>46</ymin><xmax>80</xmax><ymax>55</ymax></bndbox>"
    turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    save(tmp_path / "voc/a.xml", f"<annotation><object><name>cat</name>{box}{turn}</object></annotation>")
    source = COCO if format == "coco" else "source: {image: images, boxes: {path: voc, format: voc}}"
    assert column(loader(source, tmp_path, OBJECTS), "boxes") == [[[45, 20, 55, 80]]]
    oriented = OBJECTS.replace("kind: boxes", "kind: boxes, format: cxcywhr")
    assert column(loader(source, tmp_path, oriented), "boxes")[0][0] == pytest.approx([50, 50, 60, 10, -90])


def test_coco_as_tools_write_it(tmp_path):
    with refused("`crowds: keep`"):
        loader(COCO, coco(tmp_path, [{"iscrowd": 1}]), OBJECTS)
    assert column(loader(COCO.replace("coco}", "coco, crowds: keep}"), tmp_path, OBJECTS), "boxes count") == [1]

    names = [("cat", "none"), ("cat", "cat"), ("dog", "cat")]
    categories = [{"id": i, "name": name, "supercategory": above} for i, (name, above) in enumerate(names)]
    roboflow = loader(f"classes: auto, {COCO}", coco(tmp_path, [{}, {"category_id": 2}], categories), OBJECTS)
    assert (roboflow.classes, column(roboflow, "classes")) == (["cat", "dog"], [[0, 1]])

    slivers = {"segmentation": [[], [0, 0, 10, 0, 10, 10, 0, 10], [50, 50, 60, 60]], "area": np.nan}
    coco(tmp_path, [slivers], name="..\\..\\media\\upload\\4\\a.png", note="\ud83d")
    assert np.sum(column(loader(COCO, tmp_path, OBJECTS + ", masks: {kind: mask, of: boxes}"), "masks")) == 100


def test_yolo_as_ultralytics_reads_it(tmp_path):
    save(tmp_path / "images/a.png", noise(100, 200, 3))
    save(tmp_path / "labels/a.txt", "0 0.9 0.5 0.21 0.2\n0 0.9 0.5 0.21 0.2\n")
    source = "source: {image: images, boxes: {path: labels, format: yolo}}"
    assert column(loader(source, tmp_path, OBJECTS), "boxes") == [[[159, 40, 200, 60]]]
    with refused("the dataset's folder as the input, and this file as `data.classes`"):
        loader(source, save(tmp_path / "data.yaml", "names: [cat]"), OBJECTS)


@pytest.mark.parametrize(
    ("keys", "boxes"), [("", [[12, 2, 16, 6], [5, 2, 9, 6]]), (", mirrored: ignore", [[12, 2, 16, 6]])]
)
def test_a_mirrored_border_shows_boxes_again(keys, boxes):
    pipeline = load(
        "pad: {padding: [10, 0, 0, 0], border: mirror}", f"image: {{kind: image}}, boxes: {{kind: boxes{keys}}}"
    )
    assert pipeline(image=noise(20, 20, 3), boxes=[[2, 2, 6, 6]])["boxes"].tolist() == boxes


PARQUET = {
    "lz4": ([1, 2, 3], {"compression": "lz4"}),
    "decimal": ([decimal.Decimal(text) for text in ("1.25", "-2.50", "3.00")], {}),
    "decimal as integers": ([decimal.Decimal(text) for text in ("1.25", "-2.50")], {"store_decimal_as_integer": True}),
    "small dictionary pages": ([[i, i % 3] for i in range(40)], {"data_page_size": 1, "write_batch_size": 3}),
    "full dictionary": ([[i, i % 3] for i in range(40)], {"dictionary_pagesize_limit": 16, "write_batch_size": 4, "data_page_size": 1}),
    "small pages, v2": ([[i, 7] for i in range(40)], {"data_page_size": 1, "write_batch_size": 4, "data_page_version": "2.0"}),
    "a few rows": ([[i, i % 3] for i in range(40)], {"max_rows_per_page": 3}),
}  # fmt: skip


@pytest.mark.parametrize("case", PARQUET)
def test_parquet_as_it_is_written(case, tmp_path):
    cells, options = PARQUET[case]
    pictures = [encoded(numbered(i)) for i in range(len(cells))]
    pq.write_table(pa.table({"image": pictures, "label": cells}), tmp_path / "a.parquet", **options)
    assert labels("", tmp_path / "a.parquet") == cells


def test_partitions_and_tables_in_memory(tmp_path):
    rows = pa.table({"image": [encoded(numbered(i)) for i in range(4)], "label": [0, 0, 1, 2]})
    pq.write_to_dataset(rows, tmp_path, ["label"])
    for source in tmp_path, rows, polars.from_arrow(rows):
        batches = list(loader("", source))
        assert (numbers_of(batches), column(batches, "label")) == ([0, 1, 2, 3], [0, 0, 1, 2])


def test_wrappers_and_modes_give_the_same_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    save(tmp_path / "cat/a.png", pixels := noise(4, 6, 3), exif=exif)
    plain, decoding = (
        torchvision.datasets.ImageFolder(tmp_path, **keys) for keys in ({}, {"loader": torchvision.io.decode_image})
    )
    for source in plain, Subset(plain, [0]), ConcatDataset([plain]), decoding:
        assert column(loader("", source), "image") == [pixels[::-1, ::-1].tolist()]
    features = datasets.Features({"image": datasets.Image(mode="L")})
    grey = datasets.Dataset.from_dict({"image": [{"bytes": encoded(pixels), "path": None}]}, features)
    assert column(load("").loader(grey), "image") == [np.asarray(grey[0]["image"].convert("RGB")).tolist()]


def test_a_dictionary_page_offset_of_0_means_none(tmp_path):
    rows = pa.table({"image": [encoded(numbered(i)) for i in range(3)]})
    pq.write_table(rows, path := tmp_path / "a.parquet", use_dictionary=False, write_statistics=False)
    file = path.read_bytes()
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    # In Thrift: field 9, the data page at 4; then field 11, the dictionary's; then the next, two fields nearer.
    footer = file[start:-8].replace(b"\x26\x08\x49", b"\x26\x08\x26\x00\x29")
    save(path, file[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert pq.read_metadata(path).row_group(0).column(0).dictionary_page_offset == 0
    assert numbers_of(load("", NUMBERED).loader(path)) == [0, 1, 2]


@pytest.mark.parametrize("as_bytes", [False, True])
def test_the_rows_of_a_pictures_objects_count_together(as_bytes, tmp_path):
    files = [save(tmp_path / f"{i}.png", noise(8, 8, 3) // (i + 1)) for i in range(3)]
    cells = [{"bytes": file.read_bytes(), "path": file.name} if as_bytes else file.name for file in files]
    rows = {"image": [cells[i] for i in (0, 0, 1, 2)], "kind": ["cat", "dog", "cat", None]}
    rows |= {side: [start, start, start, None] for side, start in zip("abcd", (1, 1, 4, 4), strict=True)}
    pq.write_table(pa.table(rows), table := tmp_path / "a.parquet")
    source = "source: {boxes: [a, b, c, d], classes: kind}"
    assert column(loader(source, table, OBJECTS), "boxes count") == [2, 1, 0]
    assert column(loader(f"{source}, where: {{kind: dog}}", table, OBJECTS), "boxes count") == [2]


def test_splits_with_longer_names_are_held_together(tmp_path):
    for path in "seg_train/cat", "seg_train/dog", "seg_train/fox", "seg_test/cat", "seg_test/fox":
        save(tmp_path / "set" / path / "a.png", numbered(0))
    with refused("`fox` is class 1 here, and class 2"):
        loader("labels: folders", tmp_path / "set/seg_test")
    with refused("seem to be parts of a dataset"):
        loader("labels: folders", tmp_path / "set")
    for name in "bullet_train", "test_tube":
        save(tmp_path / "things" / name / "a.png", numbered(0))
    assert loader("labels: folders", tmp_path / "things").classes == ["bullet_train", "test_tube"]


@pytest.mark.parametrize("classes", ["auto", "[1, 2, 3]"])
def test_a_data_frames_integers_that_could_be_names(classes, tmp_path):
    table = pd.DataFrame({"image": [str(save(tmp_path / "a.png", numbered(0)))] * 2, "label": [1, 2]})
    with refused("names or their places"):
        loader(f"classes: {classes}", table)
    assert labels(f"classes: {classes}", table.astype(str)) == [0, 1]


def test_a_class_labels_column_keeps_its_names():
    table = datasets.Dataset.from_dict({"label": [0, 1]}).cast_column(
        "label", datasets.ClassLabel(names=["dog", "cat"])
    )
    assert labels("classes: [cat, dog]", {"image": [numbered(0)] * 2, "label": table["label"]}) == [1, 0]


def test_a_table_beside_annotations_is_not_the_dataset(tmp_path):
    save(tmp_path / "images/a.png", noise(8, 8, 3))
    save(tmp_path / "labels/a.txt", "0 .5 .5 .5 .5")
    pq.write_table(pa.table({"note": [1, 2]}), tmp_path / "meta.parquet")
    source = "source: {image: images, boxes: {path: labels, format: yolo}}"
    assert column(loader(source, tmp_path, OBJECTS), "boxes count") == [1]


def test_tiny_arrays_that_change_in_place_are_read_anew():
    data = {"image": np.zeros((2, 2, 2, 3), "u1"), "label": np.int64([0, 1])}
    batches = loader("", data)
    list(batches)
    data["image"] += 7
    batches.set_epoch(1)
    assert next(iter(batches))["image"].min() == 7
