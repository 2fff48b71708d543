import itertools
import json
import os
import re

import augspec
import numpy as np
import pytest
import yaml
from helpers import GREY, as_bytes, cli, cut_in_half, load, noise, photos, python, refused, save

CROP = "random crop: {size: 8}"
PAIRED = "image: {kind: image}, mask: {kind: mask}"
DETECTION = "image: {kind: image}, boxes: {kind: boxes}, ids: {kind: label, of: boxes}"


def loader(folder, data="", steps=CROP, inputs="image: {kind: image}", threads=2, **options):
    return load(steps, inputs, f"data: {{{data}}}", threads=threads).loader(folder, **options)


def indices(batches):
    return [index for batch in batches for index in batch["index"].tolist()]


def test_listing(tmp_path):
    for name, level in (("b/x.PNG", 3), ("a/z/y.jpeg", 2), ("a/bare", 1), (os.fsdecode(b"b/\xff.png"), 4)):
        save(tmp_path / name, np.full((2, 2), level, "u1"), format="PNG")
    for name in ("a/.hidden.png", "a/._y.jpg", "a/Thumbs.db", "a/notes.txt", ".cache/c.png", "LICENSE"):
        save(tmp_path / name, "no picture")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = loader(tmp_path, "labels: folders", "", GREY)
    (batch,) = found
    assert (batch["image"][:, 0, 0, 0].tolist(), batch["label"].tolist(), found.classes) == (
        [1, 2, 3, 4],
        [0, 0, 1, 1],
        ["a", "b"],
    )


def test_splits_divide_whatever_the_seed(tmp_path):
    for i in range(50):
        save(tmp_path / f"{i}.png", np.uint8([[i]]))

    def part(start, end, seed=0):
        pipeline = load("", GREY, f"seed: {seed}\ndata: {{split: [{start}%, {end}%], shuffle: true}}")
        return {level for batch in pipeline.loader(tmp_path) for level in batch["image"].flat}

    parts = [part(0, 70), part(70, 80), part(80, 100)]
    assert [len(one) for one in parts] == [35, 5, 10] and len(set.union(*parts)) == 50
    assert part(70, 80, seed=5) == parts[1] != set(range(35, 40))


def test_each_epoch_has_its_own_order(tmp_path):
    shuffled = loader(photos(tmp_path, 10), "shuffle: true, batch size: 4")
    first, second = indices(shuffled), indices(shuffled)
    assert sorted(first) == sorted(second) == list(range(10)) and first != second and len(shuffled) == 3
    shuffled.set_epoch(0)
    assert indices(batch for _, batch in zip(range(6), shuffled.repeat(), strict=False)) == first + second
    assert len(indices(loader(tmp_path, "drop last: true", batch_size=4))) == 8


@pytest.mark.parametrize(
    ("uneven", "counts", "distinct"), [("pad", [4, 4, 4], 10), ("drop", [3, 3, 3], 9), ("keep", [4, 3, 3], 10)]
)
def test_ranks(uneven, counts, distinct, tmp_path):
    data = f"shuffle: true, uneven ranks: {uneven}, batch size: 3"
    shares = [list(loader(photos(tmp_path, 10), data, rank=rank, world_size=3)) for rank in range(3)]
    assert [len(indices(share)) for share in shares] == counts and len(
        set(indices(list(itertools.chain(*shares))))
    ) == distinct
    alone = np.concatenate([batch["image"] for batch in loader(tmp_path)])
    assert all(np.array_equal(batch["image"], alone[batch["index"]]) for batch in list(itertools.chain(*shares)))


def test_resuming_in_a_new_process_ignores_what_was_prefetched(tmp_path):
    config = save(tmp_path / "a.yaml", f"steps: [{CROP}]\ndata: {{shuffle: true, batch size: 2}}")
    folder = photos(tmp_path / "in", 20)
    unbroken, first = (
        list(augspec.load(config).loader(folder)),
        augspec.load(config, threads=2).loader(folder, prefetch=4),
    )
    assert len([batch for _, batch in zip(range(3), first, strict=False)]) == 3
    code = """if True:
        import augspec, json, sys
        loader = augspec.load(sys.argv[1]).loader(sys.argv[2])
        loader.load_state_dict(json.loads(sys.argv[3]))
        loader.set_epoch(0)
        print(*(batch["image"].tobytes().hex() for batch in loader))"""
    assert python(code, config, folder, json.dumps(first.state_dict())).split() == [
        batch["image"].tobytes().hex() for batch in unbroken[3:]
    ]


def test_a_state_fits_only_its_own_run(tmp_path):
    state = loader(photos(tmp_path, 4)).state_dict()
    loader(tmp_path, "cache: 1 MiB").load_state_dict(state)
    for other, reason in (
        (loader(tmp_path, "shuffle: true"), "config"),
        (loader(tmp_path, batch_size=2), "batch size"),
        (loader(tmp_path, rank=0, world_size=2), "world size"),
    ):
        with refused(reason):
            other.load_state_dict(state)
    with refused("upgrade"):
        loader(tmp_path).load_state_dict(state | {"version": 3})
    with refused("dataset"):
        loader(photos(tmp_path, 5)).load_state_dict(state)


def test_replace_keeps_the_slots_draws_and_takes_the_label(tmp_path):
    photos(tmp_path / "a", 2), photos(tmp_path / "b", 1, size=(30, 30))
    cut_in_half(tmp_path / "b/000.png")
    with pytest.warns(augspec.DataWarning, match="b/000.png"):
        (batch,) = loader(tmp_path, "on error: replace, labels: folders")
    assert (batch["index"].tolist(), batch["label"].tolist()) == ([0, 1, 2], [0, 0, 0])
    assert np.array_equal(batch["image"][2], load(CROP)(image=tmp_path / "a/000.png", epoch=0, index=2)["image"])


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
@pytest.mark.parametrize("on_error", ["skip", "replace"])
@pytest.mark.parametrize("steps", [CROP, "random crop: {size: 99}"])
def test_a_folder_with_no_good_file_is_an_error(on_error, steps, tmp_path):
    photos(tmp_path, 5)
    for path in tmp_path.iterdir() if steps == CROP else ():
        cut_in_half(path)
    with refused("no sample can be used.*000.png"):
        next(loader(tmp_path, f"on error: {on_error}", steps, batch_size=2).repeat())


def test_an_empty_folder_and_a_vanished_file(tmp_path):
    with refused("there is no JPEG"):
        loader(tmp_path)
    listed = loader(photos(tmp_path, 3), threads=1, batch_size=1)
    (tmp_path / "001.png").rename(tmp_path / "away")
    with refused("001.png.*cannot be read"):
        list(listed)
    (tmp_path / "away").rename(tmp_path / "001.png")
    assert indices(listed) == [1, 2]


def test_the_cache_spares_the_files_within_its_size(tmp_path):
    wanted = loader(photos(tmp_path, 4, "jpg"))
    wanted, cached, small = (
        [*wanted, *wanted],
        loader(tmp_path, "cache: 1 MiB", threads=1),
        loader(tmp_path, "cache: 6 kB", threads=1),
    )
    first, _ = list(cached), list(small)
    for path in tmp_path.iterdir():
        path.unlink()
    assert as_bytes(first + list(cached)) == as_bytes(wanted)
    with refused("002.jpg"):
        list(small)


def test_pairs(tmp_path):
    def paired(missing="error"):
        return loader(tmp_path, f"source: {{image: ., mask: {{path: ., suffix: _m, missing: {missing}}}}}", "", PAIRED)

    for i in range(3):
        save(tmp_path / f"d/{i}.bmp", np.full((2, 2, 3), i, "u1"))
        save(tmp_path / f"d/{i}_m.png", np.full((2, 2), 10 + i, "u1"))
    assert next(iter(paired()))["mask"][:, 0, 0].tolist() == [10, 11, 12]
    (tmp_path / "d/1_m.png").unlink()
    with refused("1.bmp` has no partner"):
        paired()
    assert next(iter(paired("skip")))["image"][:, 0, 0, 0].tolist() == [0, 2]


@pytest.mark.parametrize(
    "stored", [lambda x: x, lambda x: x.astype(">u2"), np.asfortranarray], ids=["plain", "big-endian", "fortran"]
)
@pytest.mark.parametrize("write", [np.save, np.savez, np.savez_compressed])
def test_arrays(stored, write, tmp_path):
    images = noise(5, 3, 4, 2, dtype="u2")
    write(tmp_path / "a", stored(images))
    (batch,) = loader(next(tmp_path.iterdir()), "", "", "image: {kind: image, channels: 2, dtype: uint16}")
    assert np.array_equal(batch["image"], images)


def test_bad_arrays(tmp_path):
    path = tmp_path / "a.npy"
    for array, reason in (
        (np.array([{}]), "Python objects"),
        (np.zeros((0, 4, 4, 3), "u1"), "no sample"),
        (np.array(["a"]), "not plain numbers"),
    ):
        np.save(path, array)
        with refused(reason):
            loader(path)
    np.save(path, noise(4, 99, 99, 3))
    opened = loader(path, threads=1)
    os.truncate(path, 9999)
    for attempt, reason in ((lambda: list(opened), "cut short"), (lambda: loader(path), "truncated")):
        with refused(reason):
            attempt()


def test_a_large_array_is_mapped(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (20000, 256, 256, 3))
    code = "import augspec, sys; next(iter(augspec.load({'steps': []}).loader(sys.argv[1]))); print(open('/proc/self/status').read())"
    assert int(python(code, tmp_path / "a.npy").split("VmHWM:")[1].split()[0]) < 500_000


def test_yolo(tmp_path):
    def labelled(text, inputs=DETECTION, more=""):
        save(tmp_path / "labels/000.txt", text)
        source = f"image: images, boxes: {{path: labels, format: yolo, missing: empty}}{more}"
        return next(iter(loader(tmp_path, f"source: {{{source}}}", "", inputs)))

    photos(tmp_path / "images", 2, size=(10, 20))
    for text in (
        "3 0.5 0.5 0.5 0.2\n",
        "\ufeff3\t0.5 0.5 0.5 0.2\r\n\r\n".encode(),
        "3 .25 .4 .75 .4 .75 .6".encode("utf-16"),
    ):
        batch = labelled(text)
        assert (batch["boxes"][0].tolist(), batch["ids"][0].tolist(), batch["boxes count"].tolist()) == (
            [[5, 4, 15, 6]],
            [3],
            [1, 0],
        )
    pose = labelled(
        "0 .5 .5 .5 .2 .1 .2 2",
        f"{DETECTION}, points: {{kind: keypoints}}",
        ", points: {path: labels, format: yolo, missing: empty}",
    )
    assert pose["points"][0].tolist() == [[2, 2, 2]]
    owned = labelled("0 .5 .5 .5 .2 .1 .2 2", f"{DETECTION}, points: {{kind: keypoints, of: boxes}}")
    assert owned["points"][0].tolist() == [[[2, 2, 2]]]
    with pytest.raises(augspec.ConfigError, match="`area` is a second"):
        labelled("", f"{DETECTION}, area: {{kind: label, of: boxes}}")
    with refused("000.txt.*line 2.*decimals"):
        labelled("\n3 0,5 0,5 0,5 0,2")


def test_coco(tmp_path):
    photos(tmp_path / "images", 2, size=(10, 20))
    square = {
        "image_id": 9,
        "category_id": 5,
        "bbox": [2, 1, 4, 3],
        "segmentation": [[2, 1, 6, 1, 6, 4, 2, 4]],
        "keypoints": [3, 2, 2, 5, 2, 1],
    }
    images = [{"id": 9, "file_name": "001.png", "height": 10, "width": 20}, {"id": 4, "file_name": "000.png"}]
    save(
        tmp_path / "a.json",
        json.dumps(
            {
                "images": images,
                "annotations": [square, square | {"iscrowd": 1}, square | {"image_id": 9.0, "category_id": 5.0}],
            }
        ),
    )
    inputs = f"{DETECTION}, masks: {{kind: mask, of: boxes}}, points: {{kind: keypoints, flip pairs: [[0, 1]]}}"
    source = "source: {image: images, boxes: &coco {path: a.json, format: coco}, points: *coco}"
    (batch,) = loader(tmp_path, source, "horizontal flip: {p: 1}", inputs)
    assert (batch["boxes count"].tolist(), batch["boxes"][1, 0].tolist(), batch["ids"][1].tolist()) == (
        [0, 2],
        [14, 1, 18, 4],
        [5, 5],
    )
    assert batch["masks"][1, 0].sum() == batch["masks"][1, 0, 1:4, 14:18].sum() == 12
    assert batch["points"][1].tolist() == [[15, 2, 1], [17, 2, 2]] * 2


def test_statistics_and_the_steps_that_they_give(tmp_path):
    images, inputs = (
        np.random.default_rng(0).integers(0, 60000, (40, 9, 7, 2), "u2"),
        "image: {kind: image, channels: 2, dtype: uint16}",
    )
    np.save(path := tmp_path / "a.npy", images)
    found, values = (
        load("normalize: {mean: 9, std: 2}", inputs).statistics(path, percentiles=[0.1, 50, 99.9])["image"],
        images.reshape(-1, 2),
    )
    assert np.allclose(
        [found[key] for key in ("mean", "std", "min", "max")],
        [values.mean(0), values.std(0), values.min(0), values.max(0)],
    )
    assert np.allclose(found["percentiles"], np.percentile(values, [0.1, 50, 99.9], axis=0))
    steps = yaml.safe_load(
        cli("stats", save(tmp_path / "a.yaml", f"inputs: {{{inputs}}}\nsteps: []"), path, "--clip", "5,95")
    )
    after = augspec.load([tmp_path / "a.yaml", {"steps": steps}]).statistics(path, outputs=True)["image"]
    assert np.allclose(after["mean"], 0, atol=1e-4) and np.allclose(after["std"], 1, atol=1e-4)


def test_the_columns_of_statistics_line_up(tmp_path):
    np.save(path := tmp_path / "a.npy", np.random.default_rng(0).random((4, 9, 7, 2), "f4") * np.float32([1e-7, 1e4]))
    config = save(tmp_path / "a.yaml", "inputs: {image: {kind: image, channels: 2, dtype: float32}}\nsteps: []")
    titles, *rows = (
        [cell.end() for cell in re.finditer(r"\S+", line)] for line in cli("stats", config, path).splitlines()[1:4]
    )
    assert rows == [titles, titles]
