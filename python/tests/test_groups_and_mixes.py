"""`data.groups` and `data.mix`. test_batches_property.py has their combinations."""

import itertools
import pickle
import shutil
from collections import Counter

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from helpers import (
    CONFIGS,
    LABELLED,
    as_bytes,
    cli,
    column,
    encoded,
    load,
    numbered,
    numbers_of,
    refused,
    save,
    write_tar,
)

CAPTIONED = "image: {kind: image}, caption: {kind: text}"


def labelled(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    return {"image": np.stack([numbered(number % 256) for number in range(len(labels))]), "label": labels}


def grouped(keys, counts, data="", **options):
    return load("", LABELLED, f"data: {{groups: {{{keys}}}, {data}}}").loader(labelled(counts), **options)


def classes(root, first, **counts):
    numbers = itertools.count(first)
    for name, count in counts.items():
        for number in itertools.islice(numbers, count):
            save(root / name / f"{number}.png", numbered(number))
    return root


def mixed(parts, data="", inputs="image: {kind: image}", steps=""):
    return load(steps, inputs, f"data: {{mix: {{{parts}}}, {data}}}")


def pictures(numbers):
    return np.stack([numbered(number) for number in numbers])


@pytest.mark.parametrize(("counts", "batches"), [([4] * 6, 4), ([5, 7, 2, 3, 9], 3), ([40, 2, 2, 2, 2], 2)])
def test_groups_fill_as_many_batches_as_can_be_and_reach_every_sample(counts, batches):
    loader, seen = grouped("size: 2", counts, batch_size=6), set()
    for _ in range(100):
        epoch = list(loader)
        assert len(epoch) == len(loader) == batches and len(set(numbers_of(epoch))) == 6 * batches
        for batch in epoch:
            assert (batch["label"][::2] == batch["label"][1::2]).all() and len(set(batch["label"])) == 3
        seen |= set(numbers_of(epoch))
    assert len(seen) == sum(counts)


def test_values_meet_other_values_in_each_batch():
    batches = [frozenset(batch["label"]) for batch in grouped("size: 2", [8] * 60, batch_size=8)]
    pairs = Counter(pair for values in batches for pair in itertools.combinations(sorted(values), 2))
    assert len(pairs) > 0.85 * sum(pairs.values())


def test_a_value_with_too_few_samples():
    with refused("row 4: its `label` has 2 samples, which fill no group of 4.*too few"):
        grouped("size: 4", [4, 2, 4], batch_size=8)
    assert set(column(grouped("size: 4, too few: skip", [4, 2, 4], batch_size=8), "label")) == {0, 2}
    (batch,) = grouped("size: 4, too few: repeat", [4, 2, 4], batch_size=12)
    assert Counter(numbers_of([batch])) == Counter([*range(10), 4, 5]) and len(set(batch["index"])) == 12


def test_groups_that_cannot_be_formed():
    with refused("groups of 4 do not fill a batch of 6"):
        grouped("size: 4", [8] * 4, batch_size=6)
    with refused("needs 4 values of `label`, and 3 can be used"):
        grouped("size: 2", [8] * 3, batch_size=4, rank=0, world_size=2)
    for key in "weights: balanced", "shuffle buffer: 4", "mix: {a: {}}":
        with pytest.raises(augspec.ConfigError, match="cannot follow"):
            grouped("size: 2", [4], key)
    with pytest.raises(augspec.ConfigError, match="need one `label`"):
        load("", rest="data: {groups: {size: 2}}")


def test_groups_by_a_column(tmp_path):
    classes(tmp_path, 0, all=8)
    rows = [f"all/{number}.png,{'pq'[number % 2]}" for number in range(8)]
    table = save(tmp_path / "table.csv", "\n".join(["image,camera", *rows]))
    pipeline = load("", rest="data: {groups: {by: camera, size: 2}, batch size: 4}")
    loader = pipeline.loader(table)
    numbers = np.reshape(numbers_of(loader), (2, 2, 2)) % 2
    assert (numbers[..., 0] == numbers[..., 1]).all() and (numbers[:, 0] != numbers[:, 1]).all()
    state = loader.state_dict()
    save(table, table.read_text().replace("0.png,p", "0.png,q").replace("1.png,q", "1.png,p"))
    with refused("another dataset"):
        pipeline.loader(table).load_state_dict(state)
    with refused("line 4.*`data.groups.by` goes by it"):
        pipeline.loader(save(table, table.read_text().replace("2.png,p", "2.png,")))


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
def test_the_recipe_replaces_within_a_group_and_validation_drops_the_groups(tmp_path):
    save(classes(tmp_path, 0, a=4, b=4) / "a/3.png", b"bad")
    recipe = CONFIGS / "re-identification.yaml"
    (batch,) = augspec.load(recipe, {"data.on error": "replace"}).loader(tmp_path, batch_size=8)
    assert Counter(batch["label"].tolist()) == {0: 4, 1: 4}
    validation = augspec.load(recipe, {"data.shuffle": False, "data.on error": "replace"})
    assert column(validation.loader(tmp_path, batch_size=3), "index") == list(range(8))


class Labelled(list):
    targets = property(lambda items: [label for _, label in items])


def test_a_dataloader_gets_groups_only_from_the_sampler():
    pipeline = load("", LABELLED, "data: {groups: {size: 2}}")
    dataset = augspec.torch.Dataset(Labelled((numbered(number), number % 4) for number in range(16)), pipeline)
    for batch in torch.utils.data.DataLoader(dataset, 4, sampler=dataset.sampler()):
        assert sorted(Counter(batch["label"].tolist()).values()) == [2, 2]
    with refused("cannot follow `data.groups`"):
        list(torch.utils.data.DataLoader(dataset, 4))


@pytest.mark.parametrize(("shares", "size"), [((3, 1), 8), ((0.1, 0.2, 0.7), 10), ((1, 1, 1), 4), ((5, 2, 0.3), 3)])
def test_each_batch_holds_the_shares_as_nearly_as_it_can(shares, size):
    parts = {f"p{number}": share for number, share in enumerate(shares)}
    pipeline = mixed(", ".join(f"{name}: {{share: {share}}}" for name, share in parts.items()), "metadata: [part]")
    *batches, last = pipeline.loader(dict.fromkeys(parts, pictures(range(61))), batch_size=size)
    assert column([*batches, last], "source part").count("p0") == 61
    for name, share in parts.items():
        quota = size * share / sum(shares)
        counts = [batch["source part"].count(name) for batch in batches]
        assert np.abs(np.array(counts) - quota).max() < 1
        assert np.abs(np.cumsum(counts) - quota * np.arange(1, len(counts) + 1)).max() < 1.5


def test_each_part_has_its_own_order_epochs_and_draws():
    pipeline = mixed(
        "a: {}, b: {shuffle: true}, c: {}", "batch size: 6", steps="channel shift: {weights: [0, 0, 1], p: 1}"
    )
    loader = pipeline.loader({"a": pictures(range(6)), "b": pictures(range(100, 104)), "c": pictures(range(200, 215))})
    epochs = [list(loader) for _ in range(4)]
    a, b, c = np.reshape(numbers_of(itertools.chain(*epochs)), (-1, 3, 2)).swapaxes(0, 1).reshape(3, -1).tolist()
    assert a == [*range(6)] * 4 and c == ([*range(200, 215)] * 2)[:24]
    passes = [tuple(b[start : start + 4]) for start in range(0, 24, 4)]
    assert all(sorted(one) == [100, 101, 102, 103] for one in passes) and len(set(passes)) > 2
    assert all(len(set(column(epoch, "index"))) == 18 for epoch in epochs)


def test_the_fixmatch_recipe_fills_the_label_of_its_unlabelled_set(tmp_path):
    inputs = {"labelled": classes(tmp_path / "labelled", 0, cat=2, dog=1), "unlabelled": pictures(range(30))}
    loader = augspec.load(CONFIGS / "fixmatch-mix.yaml").loader(inputs, batch_size=16)
    labels = np.array([batch["label"] for batch in loader])
    assert loader.classes == ["cat", "dog"] and labels.shape == (2, 16)
    assert (labels[:, :14] == -1).all() and set(labels[:, 14:].flat) == {0, 1}
    unfilled = augspec.load(CONFIGS / "fixmatch-mix.yaml", {"data.mix.unlabelled.fill": None})
    for unlabelled in inputs["unlabelled"], inputs["labelled"]:
        with refused("part `unlabelled`.*`label`.*fill"):
            list(unfilled.loader(inputs | {"unlabelled": unlabelled}, batch_size=2))


def test_parts_with_other_classes(tmp_path):
    inputs = {"a": classes(tmp_path / "a", 0, cat=1, dog=1), "b": classes(tmp_path / "b", 2, dog=1, fox=1)}
    with refused("label 0 is `cat` in the part `a`, and `dog` in `b`.*data.classes"):
        mixed("a: {}, b: {}", "labels: folders").loader(inputs)
    (batch,) = mixed("a: {}, b: {}", "labels: folders, classes: [cat, dog, fox]").loader(inputs)
    assert batch["label"].tolist() == [0, 1, 1, 2]


def test_captions_that_are_missing_or_no_utf8(tmp_path):
    members = [("0.jpg", encoded(numbered(0), "JPEG")), ("0.txt", "été".encode())]
    shard = write_tar(tmp_path / "a.tar", members)
    inputs = {"web": shard, "own": classes(tmp_path / "own", 7, all=1)}
    web = "web: {source: {image: jpg, caption: txt}}"
    with refused("part `own`.*no .txt file for `caption`"):
        mixed(web + ", own: {}", inputs=CAPTIONED).loader(inputs)
    assert column(mixed(web + ", own: {fill: {caption: a dog}}", inputs=CAPTIONED).loader(inputs), "caption") == [
        "été",
        "a dog",
    ]
    save(tmp_path / "own/all/7.txt", "été".encode("latin-1"))
    with refused("part `own`.*7.txt.*UTF-8"):
        list(mixed(web + ", own: {}", inputs=CAPTIONED).loader(inputs))


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
def test_each_part_follows_its_own_on_error(tmp_path):
    inputs = {"a": classes(tmp_path / "a", 0, all=2), "b": classes(tmp_path / "b", 5, all=2)}
    save(tmp_path / "a/all/1.png", b"bad")
    assert numbers_of(mixed("a: {on error: replace}, b: {}").loader(inputs)) == [0, 0, 5, 6]
    with refused("part `a`.*1.png"):
        list(mixed("a: {}, b: {on error: skip}").loader(inputs))


@pytest.mark.parametrize(
    ("parts", "data", "message"),
    [
        ("", "", "has no part"),
        ("a: {share: 0}", "", "more than 0"),
        ("a: {batch size: 2}", "", "batch size"),
        ("a: {}", "input: photos", "its own `input`"),
        ("a: {source: {imag: jpg}}", "", "did you mean `image`"),
        ("a: {shard size: 2}", "", "is for `shuffle buffer`"),
        ("a: {fill: {image: 0}}", "", "only a text or a label"),
    ],
)
def test_mistakes_in_a_mix_are_found_at_load(parts, data, message):
    with pytest.raises(augspec.ConfigError, match=message):
        mixed(parts, data)


def test_inputs_that_do_not_fit_the_mix():
    pipeline, some = mixed("a: {}, b: {share: 0.01}"), pictures(range(4))
    for inputs, message in [
        (some, "one input is given"),
        ({"a": some, "c": some}, "no part `c`"),
        ({"a": some}, "part `b`: there is no input"),
        ({"a": some, "b": some}, "before `b` has given one"),
    ]:
        with refused(message):
            pipeline.loader(inputs)
    with refused("cannot follow `data.mix`"):
        augspec.torch.Dataset(list(some), pipeline)


def test_a_mix_moves_with_its_config_and_serves_every_command(tmp_path):
    classes(tmp_path / "here/a", 0, all=4), classes(tmp_path / "here/b", 100, all=3)
    config = save(tmp_path / "here/mix.yaml", "steps: []\ndata: {mix: {a: {input: a}, b: {input: b}}, batch size: 4}")
    loader = augspec.load(config).loader()
    next(iter(loader))
    state, copy = loader.state_dict(), pickle.loads(pickle.dumps(loader))
    moved = augspec.load(shutil.copytree(tmp_path / "here", tmp_path / "there") / "mix.yaml").loader()
    moved.load_state_dict(state)
    assert as_bytes(moved) == as_bytes(copy) == as_bytes([loader.batch(0, 1)])

    assert f"8 samples in 2 batches to {tmp_path}/out\n" in cli("run", config, "--output", tmp_path / "out")
    cli("verify", tmp_path / "out")
    assert "50.0% from `b`" in cli("explain", config)
    assert "built-in" not in cli("profile", config, "--seconds", 0.1)
    cli("preview", config, "--output", tmp_path / "page.html")
    assert "101.png" in (tmp_path / "page.html").read_text()
    assert "this is an input" in cli("preview", config, "--output", tmp_path / "here/b/all/100.png", status=1)
    assert augspec.load(config).statistics()["image"]["mean"] == pytest.approx([(6 + 303) / 7] * 3)


@pytest.mark.parametrize("as_layer", [True, False])
def test_a_later_layer_chooses_the_samples_of_every_part(as_layer):
    part = "{split: [0%, 80%], shuffle: true, repeats: 2}"
    training, inputs = mixed(f"a: {part}, b: {part}"), {"a": pictures(range(10)), "b": pictures(range(10, 20))}
    keys = {"shuffle": False, "split": ["80%", "100%"]}
    overrides = {f"data.{key}": value for key, value in keys.items()}
    validation = augspec.load([training, {"data": keys}]) if as_layer else augspec.load(training, overrides)
    left = sorted(set(range(20)) - set(numbers_of(training.loader(inputs))))
    assert numbers_of(validation.loader(inputs)) == left and len(left) == 4


def test_ranks_take_turns_at_a_small_share():
    inputs = {"a": pictures(range(28)), "b": pictures([200])}
    for rank in 0, 1:
        loader = mixed("a: {share: 7}, b: {}").loader(inputs, batch_size=4, rank=rank, world_size=2)
        assert numbers_of(loader).count(200) == 2


def test_numbered_labels_do_not_mix_with_gathered_names(tmp_path):
    inputs = {"a": classes(tmp_path, 0, cat=1, dog=1), "b": labelled([1, 1])}
    with refused("part `b`: it has no names for a `label`, and `a` has"):
        mixed("a: {labels: folders}, b: {}").loader(inputs)
    assert column(mixed("a: {labels: folders}, b: {}", "classes: [dog, cat]").loader(inputs), "label") == [1, 0, 0, 1]
