"""Which samples make an epoch, and what a batch tells of them."""

import collections
import itertools

import augspec
import numpy as np
import pytest
from helpers import as_bytes, cli, cut_in_half, load, noise, photos, refused, save

CROP = "random crop: {size: 8}"
IMAGE = "image: {kind: image}"


def loader(input, data, steps=CROP, inputs=IMAGE, **options):
    return load(steps, inputs, f"data: {{{data}}}", threads=2).loader(input, **options)


def column(batches, name="index"):
    return [value for batch in batches for value in np.asarray(batch[name]).tolist()]


@pytest.fixture
def classes(tmp_path):
    photos(tmp_path / "in/a", 18), photos(tmp_path / "in/b", 6)
    return tmp_path / "in"


@pytest.mark.parametrize(
    "keys",
    [
        "shuffle: true",
        "weights: balanced, repeats: 2, cache: 1 MiB",
        "shuffle: true, repeats: {count: 3, together: true}",
        "shuffle buffer: 5, repeats: 2, split: [0%, 50%]",
        "shuffle: true, windows: {size: 16}, limit: 48, metadata: [path, window]",
    ],
)
def test_ranks_share_and_resume_one_order(keys, classes):
    data = f"labels: folders, {keys}"
    alone = loader(classes, data, batch_size=4)
    whole = list(itertools.islice(alone.repeat(), 2 * len(alone)))
    alone.set_epoch(0)
    next(iter(alone))
    for rank in range(2):
        share = loader(classes, data, batch_size=2, rank=rank, world_size=2)
        share.load_state_dict(alone.state_dict())
        expected = [{name: values[rank::2] for name, values in batch.items()} for batch in whole[1:]]
        got = list(itertools.islice(share.repeat(), len(expected)))
        assert all(np.array_equal(a[name], b[name]) for a, b in zip(got, expected, strict=True) for name in b)


def test_only_and_limit(classes):
    def paths(keys):
        return column(loader(classes, f"metadata: [path], {keys}"), "source path")

    save(classes / "list.txt", "\ufeffb\\001\r\n\r\n./a/002.png\r\n017\r\n")
    assert paths("only: list.txt") == ["a/002.png", "a/017.png", "b/001.png"]
    assert paths("only: list.txt, limit: 2") == ["a/002.png", "a/017.png"]
    for text, reason in (("001", "fits both"), ("017\nnone", "line 2, `none`"), ("", "lists no sample")):
        save(classes / "list.txt", text)
        with refused(reason):
            paths("only: list.txt")


def test_weights(classes, tmp_path):
    balanced = loader(classes, "labels: folders, weights: balanced, repeats: 100")
    assert np.mean(column(balanced, "label")) == pytest.approx(0.5, abs=0.04)
    np.savez(tmp_path / "a.npz", image=noise(3, 8, 8, 3), w=[1, 0, 3])
    seen = collections.Counter()
    for index in column(loader(tmp_path / "a.npz", "weights: w, repeats: 800")):
        assert index // 3 == seen[index % 3]
        seen[index % 3] += 1
    assert seen[1] == 0 and seen[2] / 2400 == pytest.approx(0.75, abs=0.04)
    np.savez(tmp_path / "b.npz", image=noise(2, 8, 8, 3), w=[1, -1])
    with refused("sample 1 has the weight -1"):
        loader(tmp_path / "b.npz", "weights: w")
    with refused("no columns"):
        loader(classes, "weights: w")


def test_repeats_have_their_own_draws(tmp_path):
    (batch,) = loader(photos(tmp_path, 4), "repeats: 3")
    assert batch["index"].tolist() == list(range(12))
    pictures = [noise(24, 32, 3, seed=i % 4) for i in range(12)]
    assert np.array_equal(batch["image"], load(CROP).batch(image=pictures, epoch=0, index=range(12))["image"])
    first, second, third, other = column(loader(tmp_path, "shuffle: true, repeats: {count: 3, together: true}"))
    assert (second, third) == (first + 4, first + 8) and first != other < 4


def test_a_shuffle_buffer_reads_nearly_in_order(classes):
    order = column(loader(classes, "shuffle buffer: 4, shard size: 24"))
    assert sorted(order) == list(range(24)) != order and all(index < turn + 4 for turn, index in enumerate(order))


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_windows_cut_every_field(extension, tmp_path):
    image, mask = noise(20, 30, 3), noise(20, 30, seed=1)
    save(tmp_path / f"i/a.{extension}", image), save(tmp_path / f"m/a.{extension}", mask)
    save(tmp_path / "b/a.txt", "0 0.1 0.5 0.2 1")
    data = "source: {image: i, mask: m, boxes: {path: b, format: yolo}}, windows: {size: 16, stride: 10}"
    inputs = IMAGE + ", mask: {kind: mask}, boxes: {kind: boxes}"
    (batch,) = loader(tmp_path, data + ", metadata: [size, window]", "", inputs)
    windows = [[x, y, x + 16, y + 16] for y in (0, 4) for x in (0, 10, 14)]
    assert batch["source window"].tolist() == windows and batch["source size"].tolist() == [[20, 30]] * 6
    for name, whole in (("image", image), ("mask", mask)):
        assert np.array_equal(batch[name], [whole[y0:y1, x0:x1] for x0, y0, x1, y1 in windows])
    assert batch["boxes count"].tolist() == [1, 0, 0] * 2 and np.allclose(batch["boxes"][3], [[0, 0, 6, 16]])


def test_bad_files_among_windows_and_repeats(tmp_path):
    cut_in_half(photos(tmp_path, 3) / "001.png")
    with pytest.warns(augspec.DataWarning, match="001.png"):
        batches = list(loader(tmp_path, "windows: {size: 24}, repeats: 2, on error: replace, metadata: [path]"))
    assert column(batches, "source path") == (["000.png"] * 2 + ["002.png"] * 3) * 2


def test_a_changed_array_file_is_one_error(tmp_path):
    np.save(tmp_path / "a.npy", noise(4, 8, 8, 3))
    opened = loader(tmp_path / "a.npy", "on error: skip")
    np.save(tmp_path / "a.npy", noise(5, 8, 8, 3))
    with refused("was changed"):
        list(opened)
    assert opened.skipped == []


def test_a_run_holds_its_metadata(classes, tmp_path):
    save(classes / "b/é.png", noise(9, 9, 3)), save(classes / "list.txt", "é\n017")
    config = save(tmp_path / "a.yaml", f"steps: [{CROP}]\ndata: {{only: list.txt, repeats: 2, metadata: [path, size]}}")
    cli("run", config, classes, "--output", tmp_path / "out")
    cli("verify", tmp_path / "out")
    stored = np.load(tmp_path / "out/batch-000000.npz")
    assert stored["source path"].tolist() == ["a/017.png", "b/é.png"] * 2
    assert column(loader(tmp_path / "out/batch-000000.npz", "")) == [0, 1, 2, 3]


def test_torchs_sampler_has_the_loaders_order(classes):
    import augspec.torch
    import torch

    class Items(list):
        targets = [0] * 18 + [1] * 6

    items = Items((noise(24, 32, 3, seed=i % 18), int(i >= 18)) for i in range(24))
    pipeline = load(CROP, rest="data: {labels: folders, weights: balanced, repeats: 2}")
    dataset = augspec.torch.Dataset(items, pipeline)
    batches = torch.utils.data.DataLoader(dataset, 32, sampler=dataset.sampler())
    assert as_bytes(batches) == as_bytes({n: b[n] for n in ("image", "label")} for b in pipeline.loader(classes))
    with_paths = augspec.torch.Loader(load(CROP, rest="data: {metadata: [path]}"), classes)
    assert next(iter(with_paths))["source path"][0] == "a/000.png"


@pytest.mark.parametrize(
    ("data", "inputs", "reason"),
    [
        ("weights: balanced", IMAGE, "needs one `label`"),
        ("repeats: {count: 2, together: true}", IMAGE, "shuffle: true"),
        ("repeats: 0", IMAGE, "at least 1"),
        ("windows: {size: 8}", "image: {kind: image, size: 16}", "declared size"),
        ("metadata: [id]", IMAGE + ", source id: {kind: label}", "rename yours"),
    ],
)
def test_keys_that_cannot_work(data, inputs, reason):
    with pytest.raises(augspec.ConfigError, match=reason):
        load("", inputs, f"data: {{{data}}}")
