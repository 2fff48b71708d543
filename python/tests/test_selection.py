"""Which samples there are: names, splits, conditions, and the shards of a folder."""

import collections
import json
import os
import pickle
import random

import augspec
import augspec.torch
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from helpers import (
    LABELLED,
    NUMBERED,
    cli,
    column,
    encoded,
    load,
    numbered,
    numbers_of,
    python,
    refused,
    save,
    write_tar,
)
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Subset
from torchvision.datasets import ImageFolder

CLASSES = ["cat", "dog", "fox"]
pytestmark = pytest.mark.filterwarnings("error::augspec.DataWarning")


@pytest.fixture
def paths(tmp_path):
    """150 pictures that show their numbers, 50 of each class."""
    return [save(tmp_path / "photos" / CLASSES[i // 50] / f"{i % 50}.png", numbered(i)) for i in range(150)]


def members(data, source, inputs=NUMBERED):
    return sorted(numbers_of(load("", inputs, f"data: {{{data}}}").loader(source)))


def test_names_start_below_the_only_subfolder(paths, tmp_path):
    split = "split: [80%, 100%]"
    assert members(split, tmp_path) == members(split, tmp_path / "photos") == members(split, paths)


@pytest.mark.parametrize(
    "other", ["split: {part: [80%, 100%], stratify: label}", "split: {folds: 5, fold: 4, by: row}"]
)
def test_splits_that_are_meant_apart_and_meet_are_refused(other, paths, tmp_path):
    def opened(data):
        return load("", NUMBERED, f"data: {{labels: folders, {data}}}").loader(tmp_path / "photos")

    training = opened("split: [0%, 80%]")
    with refused("shares .* samples with that of the open loader"):
        opened(other)
    assert (training.samples, opened("split: [80%, 100%]").samples, opened("split: [70%, 100%]").samples) == (
        120,
        30,
        45,
    )


def test_a_loader_that_only_garbage_holds_is_not_open(paths, tmp_path):
    pipeline = load("", NUMBERED, "data: {labels: folders}")
    cycle = [pipeline.loader(tmp_path / "photos")]
    cycle.append(cycle)
    del cycle
    for name in "cat", "fox":
        save(tmp_path / "fewer" / name / "a.png", numbered(0))
    assert pipeline.loader(tmp_path / "fewer").classes == ["cat", "fox"]


def test_a_sample_has_one_name_however_it_is_listed(paths, tmp_path, monkeypatch):
    split = "split: [80%, 100%]"
    wanted = members(split, tmp_path / "photos")
    assert len(wanted) == 30
    assert sorted(wanted + members("split: [0%, 80%]", tmp_path / "photos")) == list(range(150))
    shuffled = random.Random(0).sample(paths, len(paths))
    monkeypatch.chdir(tmp_path)
    relative = [os.path.relpath(path) for path in shuffled]
    folder = ImageFolder(tmp_path / "photos")
    ways = [
        shuffled,
        relative[:75] + shuffled[75:],
        [(path,) for path in shuffled],
        {"image": shuffled},
        save(tmp_path / "table.csv", "image\n" + "\n".join(relative)),
        save(tmp_path / "lists/table.csv", "image\n" + "\n".join("..\\" + path for path in relative)),
    ]
    for way in ways:
        assert members(split, way) == wanted
    with_transform = ImageFolder(tmp_path / "photos", transform=np.asarray)
    for way in (folder, with_transform, Subset(folder, range(149, -1, -1))):
        assert members(split, way, LABELLED) == wanted


@pytest.mark.parametrize("name", [lambda i: "", lambda i: "image.png", lambda i: f"{i // 50}.png"])
def test_names_that_tell_no_pictures_apart_go_by_row(name, tmp_path):
    rows = [{"image": {"bytes": encoded(numbered(i)), "path": name(i)}} for i in range(150)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet")
    by_row = members("split: [80%, 100%]", np.stack([numbered(i) for i in range(150)]))
    assert members("split: [80%, 100%]", tmp_path / "rows.parquet") == by_row
    assert members("split: [80%, 100%]", pd.DataFrame(rows)) == by_row
    assert min(collections.Counter(number // 50 for number in by_row).values()) >= 5


def test_the_rows_of_a_picture_stay_together(paths, tmp_path):
    table = save(tmp_path / "five.csv", "image\n" + "\n".join(str(path) for path in paths * 5))
    rows = [{"image": {"bytes": path.read_bytes(), "path": str(path)}} for path in paths * 5]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "five.parquet")
    wanted = sorted(members("split: [0%, 33%]", tmp_path / "photos") * 5)
    assert members("split: [0%, 33%]", table) == members("split: [0%, 33%]", tmp_path / "five.parquet") == wanted
    assert len(set(members("split: {part: [0%, 33%], by: row}", table))) > len(set(wanted))


@pytest.fixture(params=["csv", "jsonl", "parquet", "frame"])
def patients(request, paths, tmp_path):
    frame = pd.DataFrame({"image": [str(path) for path in paths], "label": [CLASSES[i // 50] for i in range(150)]})
    frame = frame.assign(patient=np.arange(150) // 5, width=np.arange(150) * 2, rejected=np.arange(150) % 10 == 0)
    if request.param == "frame":
        return lambda *columns: frame[["image", *columns]]
    path = tmp_path / f"patients.{request.param}"
    write = {"csv": frame.to_csv, "parquet": frame.to_parquet}.get(request.param)
    write(path) if write else frame.to_json(path, orient="records", lines=True)
    return lambda *_: path


def test_where_chooses_by_columns(patients):
    where = "where: {width: {min: 20, max: 240}, label: [cat, fox], rejected: false}"
    wanted = [i for i in range(10, 121) if i % 10 and not 50 <= i < 100]
    assert members(where, patients("width", "label", "rejected")) == wanted
    with refused("`where` leaves none.*`label` is such as `cat`"):
        members("where: {label: cow}", patients("label"))
    with refused("no (column )?`widht`.*data.where"):
        members("where: {widht: 2}", patients())


def test_folds_keep_groups_and_strata(patients):
    split = "split: {{folds: 5, {}: {}, by: patient, stratify: label}}".format
    folds = [members(split("fold", fold), patients("patient", "label")) for fold in range(5)]
    assert sorted(number for fold in folds for number in fold) == list(range(150))
    for place, fold in enumerate(folds):
        assert set(collections.Counter(number // 5 for number in fold).values()) == {5}
        assert collections.Counter(number // 50 for number in fold) == {0: 10, 1: 10, 2: 10}
        assert members(split("except", place), patients("patient", "label")) == sorted(set(range(150)) - set(fold))


def test_groups_and_labels_of_folders(paths, tmp_path):
    photos = tmp_path / "photos"
    assert len({number // 50 for number in members("split: {folds: 3, fold: 1, by: folder}", photos)}) == 1
    by_file = members(r"split: {part: [0%, 20%], by: {pattern: '(\d+)\.png'}}", photos)
    assert list(collections.Counter(number % 50 for number in by_file).values()) == [3] * 10
    strata = members("labels: folders, split: {part: [0%, 20%], stratify: label}", photos)
    assert collections.Counter(number // 50 for number in strata) == {0: 10, 1: 10, 2: 10}
    assert members("labels: folders, where: {label: dog}", photos) == list(range(50, 100))
    with refused("does not match the name `cat/0.png`"):
        members("split: {part: [0%, 20%], by: {pattern: dog}}", photos)


@pytest.mark.parametrize(
    ("split", "message"),
    [("{folds: 5}", "does not name one part"), ("{folds: 5, fold: 5}", "no fold 5"), ("{by: row}", "one part")],
)
def test_a_split_is_checked_at_load(split, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load("", rest=f"data: {{split: {split}}}")


def test_the_config_names_its_input_and_its_fold(paths, tmp_path, monkeypatch):
    text = "variables: {fold: 0, type: uint8}\nsteps: []\noutputs: {image: {dtype: $type}}\n"
    config = save(tmp_path / "configs/a.yaml", text + "data: {input: ../photos, split: {folds: 5, fold: $fold}}")
    monkeypatch.chdir(tmp_path / "photos/cat")
    pipeline = pickle.loads(pickle.dumps(augspec.load(config)))
    second = augspec.load(pipeline, {"variables.fold": 1, "variables.type": "float32"})
    assert sorted(numbers_of(second.loader())) == members("split: {folds: 5, fold: 1}", tmp_path / "photos")
    assert next(iter(second.loader()))["image"].dtype == np.float32
    assert pipeline.loader(tmp_path / "photos/cat").samples == 10
    assert pipeline.fingerprint == augspec.load(config, {"data.input": "elsewhere"}).fingerprint
    assert "30 samples" in cli("run", config, "--output", tmp_path / "out")
    with refused("data.input"):
        load("").loader()
    with pytest.raises(augspec.ConfigError, match="only `steps`"):
        augspec.load(config, {"variables.fold": {"by epoch": {0: 0, 1: 1}}})


@pytest.mark.parametrize("sampling", ["weights: balanced", "repeats: 2", "shuffle buffer: 4"])
def test_a_layer_for_validation_drops_the_sampling(sampling, paths, tmp_path):
    train = save(tmp_path / "train.yaml", f"steps: []\ndata: {{labels: folders, shuffle: true, {sampling}}}")
    validation = save(tmp_path / "validation.yaml", "inherit: train.yaml\ndata: {shuffle: false}")
    for pipeline in augspec.load(validation), augspec.load(train, {"data.shuffle": False}):
        assert numbers_of(pipeline.loader(tmp_path / "photos")) == numbers_of(load("").loader(tmp_path / "photos"))
    assert len(numbers_of(augspec.load(validation, {"data.repeats": 3}).loader(tmp_path / "photos"))) == 450


def test_a_shuffle_buffer_mixes_class_folders(paths, tmp_path):
    def order(data):
        return numbers_of(load("", rest=f"data: {{{data}}}").loader(tmp_path / "photos"))

    assert order("shuffle buffer: 4") == order("shuffle: true")
    assert len({number // 50 for number in order("shuffle buffer: 4, shard size: 150")[:32]}) == 1


@pytest.mark.parametrize("keys", ["split: [80%, 100%]", "limit: 7", "only: list.txt", "where: {label: fox}"])
def test_the_dataset_and_its_sampler_have_the_loaders_samples(keys, paths, tmp_path, monkeypatch):
    monkeypatch.chdir(save(tmp_path / "list.txt", "dog/3\nfox/4\n").parent)
    pipeline = load("", LABELLED, f"data: {{shuffle: true, classes: [fox, dog, cat], {keys}}}")
    items = ImageFolder(tmp_path / "photos", transform=np.asarray)
    dataset = augspec.torch.Dataset(items, pipeline)
    wanted = list(pipeline.loader(items))
    batches = list(DataLoader(dataset, 32, sampler=dataset.sampler()))
    assert (numbers_of(batches), column(batches, "label")) == (numbers_of(wanted), column(wanted, "label"))
    assert column(batches, "label") == [2 - number // 50 for number in numbers_of(batches)]
    assert sorted(numbers_of(DataLoader(dataset, 32, shuffle=True))) == sorted(numbers_of(wanted))
    assert len(dataset) < 150


def test_no_way_of_feeding_passes_over_a_key():
    items = [(numbered(i), i % 2) for i in range(4)]
    with refused("cannot follow `data.repeats`"):
        list(DataLoader(augspec.torch.Dataset(items, load("", rest="data: {repeats: 2}")), 2))
    with pytest.raises(augspec.ConfigError, match="cannot follow `data.split`"):
        augspec.torch.Transform(load("", rest="data: {split: [0%, 50%]}"))
    windows = augspec.torch.Dataset(items, load("", rest="data: {windows: {size: 1}, metadata: [row]}"))
    batch = next(iter(DataLoader(windows, 16)))
    assert (batch["source row"].tolist(), batch["label"].tolist()) == (
        sorted([0, 1, 2, 3] * 4),
        ([0] * 4 + [1] * 4) * 2,
    )


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
def test_the_row_is_that_of_the_delivered_sample(paths, tmp_path):
    paths[7].write_bytes(b"")
    table = "image,label\n" + "\n".join(f"{path},{'' if i % 3 == 0 else 1}" for i, path in enumerate(paths))
    data = "split: [0%, 90%], on error: replace, metadata: [row], source: {label: {path: label, missing: skip}}"
    batches = list(load("", LABELLED, f"data: {{{data}}}").loader(save(tmp_path / "table.csv", table)))
    assert column(batches, "source row") == numbers_of(batches) != column(batches, "index")


def shard(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tar":
        return write_tar(path, [(f"{number}.image", encoded(numbered(number))) for number in numbers])
    pq.write_table(pa.table({"image": [encoded(numbered(number)) for number in numbers]}), path)


def test_which_shards_of_a_folder_count(tmp_path):
    shard(tmp_path / "part-0.parquet", [1, 2])
    shard(tmp_path / "_temporary/0/part-0.parquet", [1, 2])
    save(tmp_path / "banner.png", numbered(9))
    assert members("", tmp_path) == members("", tmp_path / "**/*.parquet") == [1, 2]
    shard(tmp_path / "other.tar", [3])
    with refused("two formats"):
        members("", tmp_path)
    # A Parquet file of a tar's name describes it.
    (tmp_path / "other.tar").rename(tmp_path / "part-0.tar")
    shard(tmp_path / "part-0.tar", [3, 4])
    assert members("", tmp_path) == [3, 4]


@pytest.mark.parametrize("names", [("train-0", "test-0"), ("train/0", "validation/0"), ("a_val_0", "a_train_0")])
def test_shards_of_two_splits_are_no_dataset(names, tmp_path):
    for name in names:
        shard(tmp_path / f"{name}.parquet", [1])
    with refused("shards for both .* pattern"):
        members("", tmp_path)


def test_folders_of_splits_are_no_classes(tmp_path):
    for name in ("train/cat/0.png", "val/cat/0.png"):
        save(tmp_path / name, numbered(0))
    with refused("`train` and `val` would be classes"):
        members("labels: folders", tmp_path)


@pytest.mark.parametrize("extension", ["tga", "j2k", "hdr", "psd", "nef", "nii", "nii.gz"])
def test_a_picture_that_is_not_read_is_reported(extension, tmp_path):
    save(tmp_path / "a.png", numbered(0))
    save(tmp_path / "a.img.hdr", "ENVI\n")
    save(tmp_path / f"b.{extension}", b"\0" * 400)
    with refused(f"b.{extension}"):
        members("", tmp_path)


@pytest.mark.parametrize(("delimiter", "end"), [("\t", 'a 12" ruler'), ("\t", '12"'), (",", 'a 12" ruler')])
def test_a_stray_quote_loses_no_rows(delimiter, end, paths, tmp_path):
    captions = ["plain", '"Best cat ever', "plain", end, "plain"]
    lines = [
        f"image{delimiter}caption",
        *(f"{path}{delimiter}{text}" for path, text in zip(paths, captions, strict=False)),
    ]
    with refused("line 3 opens a quote"):
        members("", save(tmp_path / "table.tsv", "\n".join(lines)))


def test_a_tar_whose_keys_start_again(tmp_path):
    contents = [("0.png", encoded(numbered(10))), ("1.png", encoded(numbered(11))), ("1.cls", b"11")]
    contents += [("0.cls", b"20"), ("0.png", encoded(numbered(20)))]
    data = "data: {source: {image: png, label: {path: cls, missing: skip}}}"
    batches = list(load("", LABELLED, data).loader(write_tar(tmp_path / "a.tar", contents)))
    assert numbers_of(batches) == column(batches, "label") == [11, 20]


def test_a_state_knows_other_samples_and_other_labels(paths, tmp_path):
    def assert_refused(pipeline, saved_over, change):
        state = json.loads(json.dumps(pipeline.loader(saved_over).state_dict()))
        pipeline.loader(saved_over).load_state_dict(state)
        with refused("another dataset"):
            pipeline.loader(change() or saved_over).load_state_dict(state)

    items = ImageFolder(tmp_path / "photos", transform=np.asarray)
    one, other = (torch.utils.data.random_split(items, [149, 1], torch.manual_seed(seed))[0] for seed in (0, 1))
    assert_refused(load("", LABELLED), one, lambda: other)
    assert_refused(load("", LABELLED), ConcatDataset([one]), lambda: ConcatDataset([other]))
    assert_refused(load("", rest="data: {labels: folders}"), tmp_path / "photos", (tmp_path / "photos/ant").mkdir)

    def tar(odd):
        contents = [[(f"{i}.png", encoded(numbered(i))), (f"{i}.cls", b"%d" % (i == odd))] for i in range(200)]
        return write_tar(tmp_path / "a.tar", [member for sample in contents for member in sample])

    assert_refused(load("", LABELLED, "data: {source: {image: png, label: cls}}"), tar(10), lambda: tar(11))


@pytest.mark.parametrize("error", [OSError(24, "Too many open files"), OSError(5, "I/O error"), ConnectionError()])
def test_a_fault_of_the_system_is_no_bad_sample(error):
    class Items(list):
        def __getitem__(self, index):
            if index == 1:
                raise error
            return numbered(index)

    with pytest.raises(type(error)):
        members("on error: skip", Items([0, 1, 2]))


def test_too_many_open_files_is_no_bad_sample(paths, tmp_path):
    code = """
import augspec, os, resource, sys
loader = augspec.load("{steps: [], data: {on error: skip}}", threads=1).loader(sys.argv[1])
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
try:
    list(loader)
except augspec.DataError as error:
    print(error.kind, len(loader.skipped))
"""
    assert python(code, tmp_path / "photos") == "system 0\n"


def test_loaders_that_are_shuffled_in_step_say_so(paths, tmp_path):
    pipeline = load("", rest="data: {shuffle: true}")
    cats = [pipeline.loader(tmp_path / "photos/cat") for _ in range(2)]
    augspec.load(pipeline, {"seed": 1}).loader(tmp_path / "photos/dog")
    with pytest.warns(augspec.DataWarning, match="`seed`"):
        assert pipeline.loader(tmp_path / "photos/dog").samples == cats[0].samples


def test_pandas_arrays_and_opened_pictures_have_names(paths, tmp_path):
    split = "split: [80%, 100%]"
    column = pd.Series(map(str, paths[::-1]))
    for listing in {"image": column.values}, column.unique(), column, [Image.open(path) for path in paths[::-1]]:
        assert members(split, listing) == members(split, tmp_path / "photos")


def test_splits_of_two_listings_that_meet_are_refused(paths, tmp_path):
    training = load("", NUMBERED, "data: {split: [0%, 80%]}").loader(tmp_path / "photos")
    with refused("its split shares"):
        members("split: {part: [80%, 100%], by: row}", paths[::-1])
    assert training.samples == 120


def test_a_loop_over_folds_draws_no_warning(paths, tmp_path):
    config = "data: {{shuffle: true, split: {{folds: 3, except: {}}}}}"
    loaders = [load("", NUMBERED, config.format(fold)).loader(tmp_path / "photos") for fold in range(3)]
    assert [loader.samples for loader in loaders] == [100] * 3


def test_where_takes_lists_in_text_and_float32_as_written(paths, tmp_path):
    table = pd.DataFrame({"image": map(str, paths[:3]), "tags": [["a"], ["b", "a"], ["b"]]})
    table["score"] = np.float32([0.7, 0.1, 0.9])
    table.to_csv(tmp_path / "a.csv")
    table.to_parquet(tmp_path / "a.parquet")
    for source in tmp_path / "a.csv", tmp_path / "a.parquet":
        assert members("where: {tags: a}", source) == [0, 1]
        assert members("where: {score: {min: 0.7}}", source) == [0, 2]
        assert members("where: {score: 0.1}", source) == [1]


def test_only_takes_paths_from_the_working_folder(paths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "list.txt", "./photos/cat/3.png\nphotos/dog/0.png")
    assert members("only: list.txt", "photos") == [3, 50]
