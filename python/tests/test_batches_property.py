"""Random combinations of the keys that form batches, on any ranks, stopped anywhere."""

import itertools
import json
import math
import os
import random
from collections import Counter

import augspec
import numpy as np
import pytest
from helpers import as_bytes, encoded, save, write_tar

EFFORT = int(os.environ.get("AUGSPEC_TEST_EFFORT", "1"))
SIZES = [(12, 12), (8, 16), (9, 20), (18, 10), (13, 12)]
SHAPES = [[6, 6], [4, 8], [8, 4], [1, 16]]
EPOCHS = 3
# Each sample shows its number, which also gives its size, its label and its caption.
PARTS = {"web": range(41), "own": range(100, 113), "large": range(150, 250)}


def size_of(number):
    return SIZES[number * 7 % 11 % len(SIZES)]


def label_of(number):
    return number * 3 % 8


def bucket_of(number):
    height, width = size_of(number)
    return min(SHAPES, key=lambda shape: abs(math.log(shape[0] / shape[1]) - math.log(height / width)))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The keys of each part, as shards and as a table of files."""
    root = tmp_path_factory.mktemp("parts")
    found = {}
    for name, numbers in PARTS.items():
        pictures = {number: encoded(np.full((*size_of(number), 3), number, "u1")) for number in numbers}
        for shard in range(0, len(numbers), 10):
            members = [
                (f"{number}.{extension}", content)
                for number in numbers[shard : shard + 10]
                for extension, content in [
                    ("png", pictures[number]),
                    ("txt", f"café {number}".encode()),
                    ("cls", b"%d" % label_of(number)),
                ]
            ]
            write_tar(root / f"{name}-{shard:03}.tar", members)
        for number, picture in pictures.items():
            save(root / name / f"{number}.png", picture)
        rows = "".join(f"{number}.png,café {number},{label_of(number)},{1 + number % 3}\n" for number in numbers)
        table = save(root / name / "table.csv", "image,caption,label,weight\n" + rows)
        shards = {"input": str(root / f"{name}-*.tar"), "source": {"image": "png", "caption": "txt", "label": "cls"}}
        found[name] = [shards, {"input": str(table)}]
    return found


def draw_part(rng, forms, may_weigh=True):
    keys = dict(rng.choice(forms))
    keys |= rng.choice([{}, {"shuffle": True}, {"shuffle buffer": rng.randint(1, 15)}])
    keys |= rng.choice([{}, {}, {}, {"repeats": 2}])
    if may_weigh and "source" not in keys and rng.random() < 0.3:
        keys["weights"] = "weight"
    return keys


def draw_case(rng, inputs):
    """The config, and the size of a global batch."""
    kind = rng.choice(["plain", "mix", "mix", "groups"])
    data = draw_part(rng, inputs["web"])
    batch = rng.choice([4, 6, 8, 12])
    if kind == "mix":
        names = ["web", *rng.sample(["own", "large"], rng.randint(1, 2))]
        data = {"mix": {name: draw_part(rng, inputs[name]) | {"share": rng.choice([1, 2, 0.7])} for name in names}}
    elif kind == "groups":
        data = rng.choice(inputs["web"]) | {"groups": {"by": "label", "size": 2}}
    data |= {"drop last": rng.random() < 0.2, "uneven ranks": rng.choice(["shorten"] * 3 + ["pad", "keep"])}
    sizes = [[5, 5], {"by batch": [[5, 5], [3, 7], [7, 7]]}] + [{"by aspect": SHAPES}] * 2 * (kind != "groups")
    config = {
        "seed": rng.randrange(1000),
        "inputs": {"image": {"kind": "image"}, "caption": {"kind": "text"}, "label": {"kind": "label"}},
        "variables": {"size": rng.choice(sizes)},
        "steps": [
            {"resize": {"size": "$size", "fit": "around"}},
            {"random crop": {"size": "$size"}},
            # The other channels keep the number.
            {"channel shift": {"shift": [-0.3, 0.3], "weights": [0, 0, 1], "p": 1}},
        ],
        "data": data,
    }
    return config, batch


def draw_ranks(rng, config, batch):
    unit = config["data"].get("groups", {"size": 1})["size"]
    return rng.choice([ranks for ranks in (1, 2, 3, 4) if batch % (ranks * unit) == 0])


def open_ranks(rng, config, batch, ranks):
    pipeline = augspec.load(config, threads=rng.randint(1, 3))
    return [pipeline.loader(batch_size=batch // ranks, rank=rank, world_size=ranks) for rank in range(ranks)]


def numbers_in(batches):
    return [int(image[0, 0, 0]) for batch in batches for image in batch["image"]]


def check_step(config, batch_size, step):
    """`step` has each rank's batch."""
    data, size = config["data"], config["variables"]["size"]
    numbers = numbers_in(step)
    assert [caption for batch in step for caption in batch["caption"]] == [f"café {number}" for number in numbers]
    assert [label for batch in step for label in batch["label"]] == list(map(label_of, numbers))
    (shape,) = {batch["image"].shape[1:3] for batch in step}
    if "by aspect" in size:
        assert all(bucket_of(number) == list(shape) for number in numbers)
    elif "mix" in data and len(numbers) == batch_size and data["uneven ranks"] == "keep":
        total = sum(part["share"] for part in data["mix"].values())
        for name, part in data["mix"].items():
            assert abs(sum(number in PARTS[name] for number in numbers) - batch_size * part["share"] / total) < 1.5
    if "groups" in data:
        assert len(set(numbers)) == len(numbers) == batch_size
        assert set(Counter(map(label_of, numbers)).values()) == {2}
        assert all((batch["label"][::2] == batch["label"][1::2]).all() for batch in step)


def check_counts(config, ranks, epochs):
    """`epochs` have steps, which have each rank's batch."""
    data = config["data"]
    first = data["mix"]["web"] if "mix" in data else data
    seen = Counter()
    for steps in epochs:
        once = {}
        for step in steps:
            indices = [index for batch in step for index in batch["index"].tolist()]
            is_repeat = len(set(indices)) < len(indices) or any(index in once for index in indices)
            # Only a rank that would get nothing, or less than the others under `pad`, gets a sample again.
            assert not is_repeat or (ranks > 1 and (data["uneven ranks"] == "pad" or len(indices) == ranks))
            once |= dict(zip(indices, numbers_in(step), strict=True))
        counts = Counter(once.values())
        seen += counts
        if "groups" in data:
            assert set(counts.values()) == {1} and len(counts) >= 24
        elif "weights" not in first:
            own = [counts[number] for number in PARTS["web"]]
            assert max(own) <= first.get("repeats", 1)
            assert data["drop last"] or min(own) == first.get("repeats", 1)
    is_whole = not (data["drop last"] and "by aspect" in config["variables"]["size"])
    for name, part in data.get("mix", {}).items():
        if name != "web" and "weights" not in part and is_whole:
            own = [seen[number] for number in PARTS[name]]
            assert 0 < max(own) <= min(own) + part.get("repeats", 1)


def steps_of(loaders, epoch):
    """By `batch`, which also tells where a rank has nothing."""
    steps = []
    for number in itertools.count():
        step = []
        for loader in loaders:
            try:
                step.append(loader.batch(epoch, number))
            except augspec.DataError as error:
                assert "there is no batch" in str(error)
        if not step:
            return steps
        steps.append([batch for batch in step if batch is not None])


def samples_of(step):
    return {
        (int(index), image.tobytes())
        for batch in step
        for index, image in zip(batch["index"], batch["image"], strict=True)
    }


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
@pytest.mark.parametrize("seed", range(120 * EFFORT))
def test_batches_keep_their_promises(inputs, seed):
    rng = random.Random(seed)
    config, batch = draw_case(rng, inputs)
    data = config["data"]
    ranks = draw_ranks(rng, config, batch)
    loaders = open_ranks(rng, config, batch, ranks)
    lengths = list(map(len, loaders))
    epochs = [steps_of(loaders, epoch) for epoch in range(EPOCHS)]
    for steps in epochs:
        delivered = [list(loader) for loader in loaders]
        in_turn = [one for step in steps for one in step]
        assert sorted(map(repr, as_bytes(in_turn))) == sorted(map(repr, as_bytes(itertools.chain(*delivered))))
        if data["uneven ranks"] != "keep":
            assert list(map(len, delivered)) == lengths == [len(steps)] * ranks
            assert as_bytes(in_turn) == as_bytes(itertools.chain(*zip(*delivered, strict=True)))
        for step in steps:
            check_step(config, batch, step)
    if not (data["uneven ranks"] == "keep" and data["drop last"]):
        check_counts(config, ranks, epochs)
    if data["uneven ranks"] == "keep":
        return

    # It stops twice, and each time goes on with any number of ranks.
    epoch = rng.randrange(EPOCHS)
    stops = sorted(rng.randrange(len(epochs[epoch])) for _ in range(2))
    is_plain = not ("mix" in data or "groups" in data or "by aspect" in config["variables"]["size"])
    loaders[-1].set_epoch(epoch)
    list(itertools.islice(loaders[-1], stops[0]))
    state = json.dumps(loaders[-1].state_dict())
    for start, end in zip(stops, [stops[1], len(epochs[epoch])], strict=True):
        is_same = is_plain or start == 0 or data["uneven ranks"] == "pad" or data["drop last"]
        loaders = open_ranks(rng, config, batch, ranks if is_same else draw_ranks(rng, config, batch))
        for loader in loaders:
            loader.load_state_dict(json.loads(state))
        steps = list(zip(*(list(itertools.islice(loader, end - start)) for loader in loaders), strict=True))
        assert list(map(samples_of, steps)) == list(map(samples_of, epochs[epoch][start:end]))
        if len(loaders) == ranks:
            assert list(map(as_bytes, steps)) == list(map(as_bytes, epochs[epoch][start:end]))
        (state,) = {json.dumps(loader.state_dict()) for loader in loaders}
