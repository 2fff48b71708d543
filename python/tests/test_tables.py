"""Tables and shards, as `datasets`, `webdataset`, pyarrow and spreadsheets write them, against a folder."""

import gzip
import io
import itertools
import json
import os
import socket
import subprocess
import sys
import tarfile

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import as_bytes, cli, cut_in_half, load, noise, python, refused, save

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")
pytestmark = pytest.mark.filterwarnings("error::augspec.DataWarning")

CLASSES = ["cat", "dog", "fox"]
NAMES = [f"{CLASSES[i // 8]}/{i:02}.jpg" for i in range(24)]
LABELS = [i // 8 for i in range(24)]
STEPS = "random resized crop: {size: 16}, horizontal flip"
TAR = "source: {image: jpg, label: cls}"
INPUTS = {
    "table.csv": "",
    "table.tsv": "",
    "table.jsonl": "",
    "hub/*.parquet": "",
    "hub": "",
    "shards/train-*.tar": TAR,
    "shards/train-{0..2}.tar": TAR,
    "shards": TAR,
}


def pipeline(data="", inputs="label: {kind: label}", steps=STEPS):
    return load(steps, f"image: {{kind: image}}, {inputs}", f"seed: 3\ndata: {{{data}}}")


def batches(path, data="", **options):
    return as_bytes(pipeline(f"shuffle: true, {data}").loader(path, batch_size=4, **options))


def column(path, data="", name="label", inputs="label: {kind: label}"):
    return np.concatenate([batch[name] for batch in pipeline(data, inputs).loader(path)])


def pack(path, members, **options):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w", **options) as tar:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    import datasets
    import webdataset

    root = tmp_path_factory.mktemp("tables")
    files = [save(root / "photos" / name, noise(96, 128, 3, seed=i)).read_bytes() for i, name in enumerate(NAMES)]
    rows = [(f"photos/{name}", name[:3]) for name in NAMES]
    save(root / "table.csv", "image,label\n" + "".join(f"{path},{label}\n" for path, label in rows))
    save(root / "table.tsv", "label\timage\n" + "".join(f"{label}\t{path}\n" for path, label in rows))
    save(root / "table.jsonl", "".join(json.dumps({"image": path, "label": label}) + "\n" for path, label in rows))
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=CLASSES)})
    images = [{"bytes": file, "path": name} for file, name in zip(files, NAMES, strict=True)]
    whole = datasets.Dataset.from_dict({"image": images, "label": LABELS}, features)
    (root / "hub").mkdir(), (root / "shards").mkdir()
    for part in range(2):
        whole.shard(2, part).to_parquet(root / f"hub/train-{part}.parquet", batch_size=5)
    with webdataset.ShardWriter(str(root / "shards/train-%d.tar"), maxcount=10, verbose=0) as shards:
        for name, file, label in zip(NAMES, files, LABELS, strict=True):
            shards.write({"__key__": name[:-4], "jpg": file, "cls": label, "json": {"half": label / 2}})
    return root


@pytest.fixture(scope="module")
def files(root):
    return [(root / "photos" / name).read_bytes() for name in NAMES]


@pytest.fixture(scope="module")
def expected(root):
    return batches(root / "photos", "labels: folders")


def test_a_pattern_adds_a_folder_and_an_extension_to_a_cell(root, expected):
    table = save(root / "ids.csv", "id,label\n" + "".join(f"{name[:-4]},{name[:3]}\n" for name in NAMES))
    source = "source: {image: {path: id, pattern: photos/*.jpg}}"
    assert batches(table, source) == expected
    with refused("line 2.*`{path: id, pattern: images/\\*.jpg}` in `data.source.image`"):
        batches(table, "source: {image: id}, limit: 1")
    with refused("`pattern` in `data.source.image` is for tables"):
        batches(root / "photos", "source: {image: {path: ., pattern: a/*}, label: .}")
    with refused("put whole paths in `id`"):
        batches({"id": NAMES, "label": LABELS}, source)
    with pytest.raises(augspec.ConfigError, match="no place for the cell"):
        pipeline("source: {image: {path: id, pattern: photos}}")


def test_a_pattern_takes_numbers_and_its_files_are_a_runs_inputs(tmp_path):
    pictures = [noise(8, 8, 3, seed=i) for i in (7, 12)]
    paths = [save(tmp_path / f"images/{i}.png", picture) for i, picture in zip((7, 12), pictures, strict=True)]
    table = save(tmp_path / "table.jsonl", '{"id": 7}\n{"id": 12}\n')
    config = save(tmp_path / "config.yaml", "steps: []\ndata: {source: {image: {path: id, pattern: images/*.png}}}")
    np.testing.assert_array_equal(next(iter(augspec.load(config).loader(table)))["image"], pictures)
    cli("run", config, table, "--output", tmp_path / "out")
    save(paths[1], pictures[0])
    assert "12.png" in cli("verify", tmp_path / "out", status=1)


@pytest.mark.parametrize("name", INPUTS)
def test_every_source_gives_a_folders_bytes_and_resumes(root, expected, name):
    def loader(**options):
        return pipeline(f"shuffle: true, {INPUTS[name]}").loader(root / name, **options)

    first = loader(batch_size=4)
    assert first.classes == ([] if INPUTS[name] else CLASSES)
    assert as_bytes(itertools.islice(first, 2)) == expected[:2]
    again, ranks = loader(batch_size=4), [loader(batch_size=2, rank=rank, world_size=2) for rank in range(2)]
    for other in [again, *ranks]:
        other.load_state_dict(first.state_dict())
    rest = list(again)
    assert as_bytes(rest) == expected[2:]

    def samples(parts):
        return {
            int(i): image.tobytes() for part in parts for i, image in zip(part["index"], part["image"], strict=True)
        }

    assert [samples(step) for step in zip(*ranks, strict=True)] == [samples([batch]) for batch in rest]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "row_group_size": 7},
        {"dictionary_pagesize_limit": 1, "data_page_size": 1, "write_batch_size": 5},
        {"data_page_version": "2.0", "use_dictionary": False},
        {"compression": "zstd", "data_page_version": "2.0"},
        {"compression": "gzip"},
        {"compression": "none", "use_dictionary": False, "column_encoding": {"image": "DELTA_BYTE_ARRAY"}},
        {"use_dictionary": False, "column_encoding": {"image": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
    ids=str,
)
def test_parquet_however_it_is_encoded(tmp_path, files, expected, options):
    table = pa.table({"image": [None, *files[:9], None, *files[9:]], "label": [0, *LABELS[:9], None, *LABELS[9:]]})
    pq.write_table(table, tmp_path / "a.parquet", **options)
    assert batches(tmp_path / "a.parquet", "source: {image: {path: image, missing: skip}}") == expected


def test_a_picture_without_bytes_is_read_from_its_path(root, files, expected):
    images = [{"bytes": files[i] if i % 2 else None, "path": f"photos/{name}"} for i, name in enumerate(NAMES)]
    pq.write_table(pa.table({"image": images, "label": [name[:3] for name in NAMES]}), root / "mixed.parquet")
    assert batches(root / "mixed.parquet") == expected


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "csv", "tar"])
def test_boxes_and_their_classes(root, files, kind):
    boxes = [[[1.0, 2, 30, 40.5 + k] for k in range(count)] for count in (9, 0, 1)]
    names = [["dog", "cat", "fox"] * 3, [], ["fox"]]
    objects = [{"bbox": bbox, "name": name} for bbox, name in zip(boxes, names, strict=True)]
    rows = [{"image": f"photos/{NAMES[0]}", "objects": one} for one in objects]
    path, source = root / f"boxes.{kind}", "boxes: objects.bbox, classes: objects.name"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif kind == "jsonl":
        save(path, "\ufeff" + "\r\n".join(map(json.dumps, rows)))
    elif kind == "csv":
        lines = [f'photos/{NAMES[0]},"{one["bbox"]}","{one["name"]}"' for one in objects]
        save(path, "\n".join(["image,objects.bbox,objects.name", *lines]))
    else:
        members = [[(f"{i}.image", files[0]), (f"{i}.json", json.dumps(objects[i]).encode())] for i in range(3)]
        pack(path, itertools.chain(*members))
        source = source.replace("objects", "json")
    inputs = "boxes: {kind: boxes}, classes: {kind: label, of: boxes}"
    (batch,) = pipeline(f"source: {{{source}}}", inputs, steps="").loader(path)
    for i, count in enumerate(batch["boxes count"]):
        assert batch["boxes"][i, :count].tolist() == boxes[i]
        assert [CLASSES[number] for number in batch["classes"][i, :count]] == names[i]


def test_numbers_lists_and_lists_of_columns(root):
    rows = [f'photos/{NAMES[0]},1,{b},"[1, {b}]",{2**60 + 1}' for b in (0, 0.5)]
    path = save(root / "numbers.csv", "\n".join(["image,a,b,both,id", *rows]))
    for source, values, dtype in [
        ("a", [1, 1], "int64"),
        ("b", [0, 0.5], "float32"),
        ("id", [2**60 + 1] * 2, "int64"),
        ("both", [[1, 0], [1, 0.5]], "float32"),
        ("[b, a]", [[0, 1], [0.5, 1]], "float32"),
    ]:
        found = column(path, f"source: {{label: {source}}}")
        assert (found.tolist(), found.dtype) == (values, dtype)
    assert column(root / "shards", "source: {image: jpg, label: json.half}").tolist() == [n / 2 for n in LABELS]


@pytest.mark.parametrize(
    ("cell", "values"), [(["dog", "cat"], [1, 0]), (["it's", "a (b)"], [3, 2]), ([(0, 1), (2, 3)], [[0, 1], [2, 3]])]
)
def test_a_list_as_python_prints_it(root, cell, values):
    quoted = str(cell).replace('"', '""')
    path = save(root / "lists.csv", f'image,label\nphotos/{NAMES[0]},"{quoted}"\n')
    assert column(path, """classes: [cat, dog, "a (b)", "it's"]""").tolist() == [values]


def test_classes(root):
    for name in ("table.csv", "hub"):
        assert column(root / name, "classes: [fox, ant, cat, dog]").tolist() == [[2, 3, 0][n] for n in LABELS]
    with refused(r"table.csv, line 10: `label`: `data.classes` lacks the class `dog`"):
        pipeline("classes: [cat, fox]").loader(root / "table.csv")
    with refused(r"train-0.parquet, row 8.*lacks the class `dog`"):
        column(root / "hub", "classes: [cat, fox]")
    path = save(root / "ids.csv", "image,label\n" + "".join(f"photos/{NAMES[0]},{n}\n" for n in (10, 2, 10, 7)))
    assert column(path).tolist() == [10, 2, 10, 7]
    assert column(path, "classes: auto").tolist() == [2, 0, 2, 1]
    assert column(path, "classes: [7, 10, 2]").tolist() == [1, 2, 1, 0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "Pets, by kind\n,\n\n" + text.replace("\n", "\n,\n\n"),
        lambda text: text.replace("image,label", '" Image",LABEL ').rstrip(),
        lambda text: text.replace("photos/", ".\\photos\\").replace(",", ", "),
        lambda text: text.replace("\n", ",caf\xe9\n").encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it(root, expected, change):
    assert batches(save(root / "saved.csv", change((root / "table.csv").read_text()))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,labels\nA,1", r"no column `label`, only `image`, `labels`.*`data.source.label: labels`"),
        ("image,label,label\nA,1,2", "two columns are called `label`"),
        ('image;label\nA;"0,5"', r"line 2: `label`: `0,5` is no number"),
        ("image,label\r\n\r\nA,1\r\nA,N/A", r"line 4: `label`: a value is missing"),
        ("image,label\n\n\nA,1\n\nA,", r"line 6: `label`: the sample has no `label`"),
        ("image,label\nA,0,5", "line 2: it has 3 cells, and the header 2"),
        ('image,label\nA,"cat\nA,dog\n', "line 2 opens a quote"),
        ("image,label\nC:\\photos\\a.jpg,1", "line 2.*Windows drive"),
        ("image,label\ngone.jpg,1", r"line 2\): `gone.jpg`: it cannot be read"),
        ("image,label\n", "it holds no sample"),
    ],
)
def test_a_bad_table_is_told_by_place_and_cause(root, text, message):
    with refused(message):
        column(save(root / "bad.csv", text.replace("A,", f"photos/{NAMES[0]},").replace("A;", f"photos/{NAMES[0]};")))


def test_a_bad_line_costs_one_sample(root):
    lines = (root / "table.jsonl").read_text().splitlines()
    path = save(root / "bad.jsonl", "\n".join([*lines[:3], lines[3][:-4], *lines[4:]]))
    with pytest.warns(augspec.DataWarning, match="line 4.*no JSON object"):
        assert column(path, "on error: skip", "index").tolist() == [0, 1, 2, *range(4, 24)]


def test_bad_shards(root, tmp_path):
    whole = (root / "shards/train-0.tar").read_bytes()
    with tarfile.open(root / "shards/train-0.tar") as tar:
        member = tar.getmember("cat/03.jpg")
    for end in (0, 100, member.offset, member.offset + 700, member.offset_data - 9, member.offset_data + 9):
        with refused(rf"cut.tar: it is cut short: it ends at byte {end}, "):
            column(save(tmp_path / "cut.tar", whole[:end]), TAR)
    for name in ("a.tar.gz", "b.tgz", "c.tar"):
        with refused(f"{name}: it is compressed.*gzip -d"):
            column(save(tmp_path / name / name, gzip.compress(whole)).parent, TAR)
    with refused("no member has the extension `image`.*`data.source.image: jpg`"):
        column(root / "shards")
    with refused("no file matches `train-3.tar`"):
        column(root / "shards/train-{0..3}.tar", TAR)
    cut_in_half(save(tmp_path / "a.parquet", (root / "hub/train-0.parquet").read_bytes()))
    with refused("a.parquet: it is cut short"):
        column(tmp_path / "a.parquet")


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_members_are_grouped_by_key_wherever_they_lie(tmp_path, files, expected, layout):
    keys = [f"./v1.0/{'long' * 40}/{i}" for i in range(24)]
    pictures = [(key + (".JPG" if i % 2 else ".jpeg"), files[i]) for i, key in enumerate(keys)]
    labels = [(f"{key}.cls", b"%d\n" % label) for key, label in zip(keys, LABELS, strict=True)]
    path = pack(tmp_path / "a.tar", [("._0.jpg", b"x"), ("LICENSE", b"x"), *pictures, *labels[::-1]], format=layout)
    assert batches(path, "source: {image: jpg;jpeg, label: cls}") == expected


def test_more_shards_than_file_descriptors(tmp_path, files):
    for i in range(300):
        pack(tmp_path / f"{i:03}.tar", [("a.image", files[0]), ("a.label", b"%d" % i)])
    code = """
import augspec, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
config = "{inputs: {image: {kind: image}, label: {kind: label}}, steps: [], data: {shuffle: true}}"
print(sorted(int(n) for batch in augspec.load(config, threads=2).loader(sys.argv[1]) for n in batch["label"]))
"""
    assert json.loads(python(code, tmp_path)) == list(range(300))


def test_an_index_serves_only_the_tar_it_was_made_from(tmp_path, files, expected):
    def write(order):
        members = [[(f"{i:02}.jpg", files[i]), (f"{i:02}.cls", b"%d" % LABELS[i])] for i in order]
        return pack(tmp_path / "a.tar", itertools.chain(*members))

    path = write(reversed(range(24)))
    plain = batches(path, TAR)
    assert "24 files, 0 unchanged, 0 bad" in cli("index", tmp_path / "*.tar")
    assert batches(path, TAR) == batches(tmp_path, TAR) == plain
    with pytest.warns(augspec.DataWarning, match="tar is new or has changed"):
        assert batches(write(range(24)), TAR) == expected
    assert "24 files, 24 unchanged, 0 bad" in cli("index", tmp_path)
    assert batches(path, TAR) == expected


def test_a_state_does_not_fit_a_table_with_other_labels(root):
    text = (root / "table.csv").read_text()
    state = pipeline().loader(save(root / "edited.csv", text)).state_dict()
    with refused("dataset"):
        pipeline().loader(save(root / "edited.csv", text.replace(",dog", ",cat", 1))).load_state_dict(state)


@pytest.mark.parametrize("name", ["table.csv", "table.jsonl", "hub", "shards/train-*.tar"])
def test_the_commands(root, tmp_path, expected, name):
    text = f"inputs: {{image: {{kind: image}}, label: {{kind: label}}}}\nsteps: [{STEPS}]\ndata: {{{INPUTS[name]}}}"
    config, path = save(tmp_path / "config.yaml", text), root / name
    cli("run", config, path, "--output", tmp_path / "out")
    cli("verify", tmp_path / "out")
    cli("preview", config, path, "--output", tmp_path / "sheet.png")
    assert cli("stats", config, path) == cli("stats", config, root / "table.tsv", "--set", "data.source=null")
    assert "24 files, 0 unchanged, 0 bad" in cli("index", path, "--output", tmp_path / "index")
    assert batches(path, f"index: {tmp_path / 'index'}, {INPUTS[name]}") == expected


def test_a_picture_that_a_table_names_is_never_overwritten(tmp_path):
    picture, table = save(tmp_path / "a.png", noise(8, 8, 3)), save(tmp_path / "table.csv", "image\na.png\n")
    config = save(tmp_path / "config.yaml", "steps: []")
    assert "this is an input" in cli("preview", config, table, "--output", picture, status=1)


RANK = """
import augspec, augspec.torch, json, os, sys, torch
torch.distributed.init_process_group("gloo")
loader = augspec.torch.Loader(augspec.load(sys.argv[1]), sys.argv[2], batch_size=5)
seen = [[int(label) for batch in loader for label in batch["label"]] for _ in range(2)]
json.dump(seen, open(f"rank{os.environ['RANK']}.json", "w"))
torch.distributed.destroy_process_group()
"""


def test_two_ranks_cover_the_shards_once_in_each_epoch(tmp_path, files):
    for shard, numbers in enumerate([range(11), range(11, 14), range(14, 24)]):
        members = [[(f"{i}.jpg", files[i]), (f"{i}.cls", b"%d" % i)] for i in numbers]
        pack(tmp_path / f"train-{shard}.tar", itertools.chain(*members))
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    config = save(tmp_path / "config.yaml", f"steps: [{STEPS}]\ndata: {{shuffle: true, {TAR}}}")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place]
    command = [*launch, save(tmp_path / "rank.py", RANK), config, "train-*.tar"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    ranks = [json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2)]
    epochs = [first + second for first, second in zip(*ranks, strict=True)]
    assert epochs[0] != epochs[1] and sorted(epochs[0]) == sorted(epochs[1]) == list(range(24))
