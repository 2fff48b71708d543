"""`augspec.torch.Transform`, and draws that follow torch's seed."""

import pickle

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from helpers import as_bytes, load, noise, save
from PIL import Image
from torch import manual_seed
from torch.utils.data import DataLoader

CHW = "outputs: {image: {layout: chw}}"


def transform():
    return augspec.torch.Transform(load("random resized crop: {size: 8}, rescale: {to: [0, 1]}", rest=CHW))


@pytest.fixture
def folder(tmp_path):
    for i in range(16):
        save(tmp_path / f"{'ab'[i % 2]}/{i:02}.png", noise(24, 24, 3, seed=i) // 2 + np.uint8(i % 2 * 100))
    return tmp_path


def test_every_kind_of_picture(tmp_path):
    image, flip = noise(3, 5, 3), augspec.torch.Transform(load("horizontal flip: {p: 1}", rest=CHW))
    tensor = torch.from_numpy(image).permute(2, 0, 1)
    for picture in (image, Image.fromarray(image), tensor, save(tmp_path / "a.png", image)):
        assert torch.equal(pickle.loads(pickle.dumps(flip))(picture), tensor.flip(2))


def test_draws_follow_the_seed():
    image, crop = noise(32, 32, 3), transform()
    dataset = augspec.torch.Dataset([image], crop.pipeline)

    def draws(seed):
        manual_seed(seed)
        return [one.numpy().tobytes() for one in (crop(image), crop(image), dataset[0]["image"], transform()(image))]

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 8


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        pytest.param(
            {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": "spawn"}, marks=pytest.mark.slow
        ),
    ],
)
def test_workers_and_epochs_differ_and_runs_repeat(folder, options):
    picture = noise(32, 32, 3)
    for path in folder.rglob("*.png"):
        save(path, picture)
    dataset = pytest.importorskip("torchvision").datasets.ImageFolder(folder, transform=transform())

    def run():
        torch.manual_seed(3)
        loader = DataLoader(dataset, 4, **options)
        return [images.numpy().tobytes() for _ in range(2) for images, _ in loader]

    first = run()
    assert len(set(first)) == 8
    assert first == run()


def test_an_image_folder_trains(folder):
    dataset = pytest.importorskip("torchvision").datasets.ImageFolder(folder, transform=transform())

    def train():
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 8), torch.nn.Flatten())
        optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
        for _ in range(60):
            for images, labels in DataLoader(dataset, 16, shuffle=True):
                loss = torch.nn.functional.cross_entropy(model(images - 0.45), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
        return losses

    losses = train()
    assert losses[-1] < losses[0] / 5
    assert losses == train()


def test_an_image_folder_is_an_input(folder):
    kind = pytest.importorskip("torchvision").datasets.ImageFolder
    pipeline = load("random crop: {size: 8}", rest="data: {labels: folders, shuffle: true}")
    for dataset in (kind(folder), kind(folder, transform=np.asarray)):
        loader = augspec.torch.Loader(pipeline, dataset)
        assert (loader.classes, as_bytes(loader)) == (["a", "b"], as_bytes(pipeline.loader(folder)))


def test_epochs_and_what_is_no_transform():
    image, late = noise(4, 4, 3), augspec.torch.Transform(load("horizontal flip: {p: 1, epochs: [1, 9]}"))
    with pytest.raises(augspec.DataError, match="set_epoch"):
        late(image)
    late.set_epoch(0)
    assert np.array_equal(late(image), image)
    late.set_epoch(1)
    assert np.array_equal(late(image), image[:, ::-1])
    with pytest.raises(augspec.ConfigError, match="one picture"):
        augspec.torch.Transform(load("", "image: {kind: image}, mask: {kind: mask}"))
