"""What a training loop may tell a loader: variables, a batch sampler, a batch by its number, and a device."""

import itertools
import json
import pickle

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from helpers import as_bytes, column, load, noise, numbered, numbers_of, refused
from torch.utils.data import BatchSampler, DistributedSampler

IMAGES = noise(24, 6, 6, 3)
NUMBERED = np.stack([numbered(number) for number in range(10)])
VARIABLES = "variables: {p: 0, size: 4, count: 24, later: {by epoch: {0: 1, 3: 2}}}\n"
STEPS = "random crop: {size: $size}, invert: {p: $p}, gamma: {gamma: [$later, 3]}"
THREADS = pytest.mark.parametrize("threads", [1, 3])


def adaptive(threads=2, **variables):
    overrides = {f"variables.{name}": value for name, value in variables.items()}
    rest = VARIABLES + "data: {shuffle: true, limit: $count, batch size: 4}"
    return load(STEPS, rest=rest, threads=threads, overrides=overrides)


@THREADS
@pytest.mark.parametrize("data", [IMAGES, [{"image": image} for image in IMAGES]], ids=["array", "items"])
def test_variables_change_from_the_next_batch_and_resume(threads, data):
    loader = adaptive(threads).loader(data)
    batches = []
    for batch in loader:
        batches.append(batch)
        if len(batches) == 2:
            loader.set_variables(p=torch.tensor(0.5))
            loader.set_variables(size=np.int64(5))
            state, copy = json.dumps(loader.state_dict()), pickle.dumps(loader)
    before, after = (list(adaptive(**values).loader(data)) for values in ({}, {"p": 0.5, "size": 5}))
    assert as_bytes(batches) == as_bytes(before[:2] + after[2:])
    resumed = adaptive().loader(data)
    start = resumed.state_dict()
    resumed.load_state_dict(json.loads(state))
    assert as_bytes(resumed) == as_bytes(pickle.loads(copy)) == as_bytes(after[2:])
    resumed.load_state_dict(start)
    assert as_bytes(resumed) == as_bytes(before)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"p": 2}, "at most 1"),
        ({"p": float("nan")}, "no number"),
        ({"sise": 3}, "did you mean `size`"),
        ({"later": 1}, "plain value"),
        ({"size": {"by batch": [3, 4]}}, "plain value"),
        ({"count": 3}, "would change `data`"),
    ],
)
def test_a_refused_value_changes_nothing(values, message):
    loader = adaptive().loader(IMAGES)
    with pytest.raises(augspec.ConfigError, match=message):
        loader.set_variables(**{"size": 5} | values)
    assert as_bytes(loader) == as_bytes(adaptive().loader(IMAGES))


@THREADS
def test_a_batch_by_its_number_does_not_move_the_loader(threads):
    whole = adaptive().loader(IMAGES)
    epochs = [as_bytes(whole) for _ in range(2)]
    loader = adaptive(threads).loader([{"image": image} for image in IMAGES])
    for number, batch in enumerate(loader):
        assert as_bytes([batch, loader.batch(1, 5 - number)]) == [epochs[0][number], epochs[1][5 - number]]
    with refused("there is no batch 6; an epoch has 6"):
        loader.batch(0, 6)


@THREADS
def test_a_batch_sampler_forms_the_batches(threads):
    lists = [[3, 1, 3], np.array([9]), torch.tensor([3, 0])]
    pipeline = load("channel shift: {weights: [0, 0, 1], p: 1}", threads=threads)
    loader = pipeline.loader(NUMBERED, batch_sampler=lists)
    for epoch in range(2):
        batches = list(loader)
        assert numbers_of(batches) == [3, 1, 3, 9, 3, 0] and len(loader) == len(batches) == 3
        assert column(batches, "index") == [3, 1, 13, 9, 23, 0] and loader.epoch == epoch + 1
        called = pipeline.batch(image=NUMBERED[[3, 0]], epoch=epoch, index=[23, 0])
        assert np.array_equal(batches[2]["image"], called["image"])


@THREADS
def test_a_batch_sampler_gets_the_epochs_and_resumes(threads):
    def opened():
        sampler = BatchSampler(DistributedSampler(IMAGES, num_replicas=2, rank=1), 4, False)
        return augspec.torch.Loader(adaptive(threads), IMAGES, batch_sampler=sampler)

    loader, resumed = opened(), opened()
    first, second = list(loader), []
    for batch in loader:
        second.append(batch)
        loader.set_variables(p=len(second) / 4)
        if len(second) == 1:
            resumed.load_state_dict(loader.state_dict())
    assert column(first, "index") != column(second, "index")
    assert as_bytes([next(iter(resumed))]) == as_bytes(second[1:2])
    with refused("saved with a `batch_sampler`"):
        adaptive().loader(IMAGES).load_state_dict(loader.state_dict())


def test_a_batch_sampler_may_be_endless():
    loader = load("").loader(NUMBERED, batch_sampler=([number % 10] for number in itertools.count()))
    next(iter(loader))
    assert numbers_of(itertools.islice(loader, 25)) == [number % 10 for number in range(25)]


def test_batch_samplers_that_cannot_work():
    for lists, message in [
        ([[True]], "gives True"),
        ([[10]], "from 0 to 9"),
        ([[-1]], "gives -1"),
        ([1, 2], "a list"),
        ([], "has no batch 0"),
    ]:
        with refused(message):
            list(load("").loader(NUMBERED, batch_sampler=lists))
    with refused("cannot follow `data.repeats`"):
        load("", rest="data: {repeats: 2}").loader(NUMBERED, batch_sampler=[[0]])
    with refused("`batch_size` has no say"):
        load("").loader(NUMBERED, batch_sampler=[[0]], batch_size=2)


def steered(loader):
    """Moves it in every way while batches are made ahead."""
    batches = []
    for number, batch in enumerate(loader):
        batches += [batch, loader.batch(2, 0)]
        if number == 1:
            state = loader.state_dict()
            loader.set_variables(size=3)
    loader.load_state_dict(state)
    batches.append(next(iter(loader)))
    loader.set_epoch(5)
    return [*batches, *loader, *pickle.loads(pickle.dumps(loader))]


@THREADS
@pytest.mark.parametrize("device", ["cpu", "meta", "cuda"])
def test_a_device_gets_the_same_batches(threads, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("it needs a GPU")
    plain = steered(augspec.torch.Loader(adaptive(threads), IMAGES))
    placed = steered(augspec.torch.Loader(adaptive(threads), IMAGES, device=device, pin_memory=True))
    for one, other in zip(plain, placed, strict=True):
        assert other["image"].device.type == device and other["image"].shape == one["image"].shape
        assert device == "meta" or torch.equal(other["image"].cpu(), one["image"])


def test_memory_is_pinned_where_there_is_a_gpu():
    loader = augspec.torch.Loader(adaptive(), IMAGES, pin_memory=True)
    assert {batch["image"].is_pinned() for batch in loader} == {torch.cuda.is_available()}
    with refused("`device` is 'nowhere'"):
        augspec.torch.Loader(adaptive(), IMAGES, device="nowhere")


def test_a_step_turns_captions_into_tokens():
    @augspec.step(returns={"tokens": {"kind": "label", "dtype": "int64"}})
    def tokenize(caption):
        return {"tokens": np.array([*caption.encode()[:4].ljust(4, b"\0")])}

    pipeline = load("tokenize", "image: {kind: image}, caption: {kind: text}", steps=[tokenize])
    (batch,) = pipeline.loader({"image": NUMBERED[:2], "caption": ["a", "é, b"]})
    assert batch["tokens"].tolist() == [[97, 0, 0, 0], [195, 169, 44, 32]]
