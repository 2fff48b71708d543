"""The loader on data that lives in Python, beside a folder of the same files and beside PyTorch's DataLoader."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from from_files import loading
from inputs import CONFIGS, Array, Inputs
from peers import MEAN, STD, Field
from PIL import Image
from timing import BATCH, Contender
from torchvision import transforms
from torchvision.transforms import v2

RECIPE = CONFIGS / "imagenet.yaml"
CIFAR = f"""
inputs: {{image: {{kind: image}}, label: {{kind: label}}}}
steps:
  - pad: {{padding: [4, 4, 4, 4]}}
  - random crop: {{size: 32}}
  - horizontal flip
  - rescale: {{to: [0, 1]}}
  - normalize: {{mean: {list(MEAN)}, std: {list(STD)}}}
outputs: {{image: {{layout: chw}}}}
data: {{shuffle: true, drop last: true}}
"""


class Mapped(torch.utils.data.Dataset[Any]):
    def __init__(self, length: int, item: Callable[[int], Any]) -> None:
        self.length, self.item = length, item

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        return self.item(index)


def data_loader(dataset: Mapped) -> Contender:
    loader = torch.utils.data.DataLoader(dataset, BATCH, shuffle=True, drop_last=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    return lambda _: next(batches)


def hugging_face(paths: list[Path]) -> Any:
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    import datasets

    cells = [{"bytes": path.read_bytes(), "path": path.name} for path in paths]
    return datasets.Dataset.from_dict({"image": cells}, datasets.Features({"image": datasets.Image()}))


def beside_folder(make: Callable[[list[Path]], Any]) -> Callable[[Inputs], Field]:
    def field(inputs: Inputs) -> Field:
        folder = inputs.dataset() / "images"
        return {"augspec": loading(RECIPE, make(sorted(folder.glob("*.jpg")))), "a folder": loading(RECIPE, folder)}

    return field


def cifar_by_hand(images: Array) -> Contender:
    """It crops from one padded copy of the dataset, which it makes before the clock starts."""
    padded = np.pad(images.transpose(0, 3, 1, 2), [(0, 0), (0, 0), (4, 4), (4, 4)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (32, 32), axis=(2, 3))
    gain = (1 / (255 * np.array(STD, np.float32)))[:, None, None]
    offset = (-np.array(MEAN, np.float32) / np.array(STD, np.float32))[:, None, None]
    out = np.empty((BATCH, 3, 32, 32), np.float32)
    rng = np.random.default_rng(0)

    def run(_: int) -> None:
        tops, lefts = rng.integers(9, size=(2, BATCH))
        crops = windows[rng.integers(len(images), size=BATCH), :, tops, lefts]
        flipped = rng.random(BATCH) < 0.5
        crops[flipped] = crops[flipped, ..., ::-1]
        np.multiply(crops, gain, out=out)
        np.add(out, offset, out=out)

    return run


def cifar(inputs: Inputs, as_items: bool = False) -> Field:
    """The peers' datasets do what `torchvision.datasets.CIFAR10` does."""
    images, labels = np.resize(inputs.sized(32, 32), (50_000, 32, 32, 3)), [i % 10 for i in range(50_000)]

    def peer(module: Any, *to_float: Any) -> Contender:
        geometry = [module.RandomCrop(32, padding=4), module.RandomHorizontalFlip()]
        steps = module.Compose([*geometry, *to_float, module.Normalize(MEAN, STD)])
        return data_loader(Mapped(len(images), lambda i: (steps(Image.fromarray(images[i])), labels[i])))

    data = Mapped(len(images), lambda i: (images[i], labels[i])) if as_items else {"image": images, "label": labels}
    return {
        "augspec": loading(CIFAR, data),
        "torchvision": peer(transforms, transforms.ToTensor()),
        "torchvision v2": peer(v2, v2.ToImage(), v2.ToDtype(torch.float32, scale=True)),
        **({} if as_items else {"NumPy": cifar_by_hand(images)}),
    }


IN_MEMORY: dict[str, Callable[[Inputs], Field]] = {
    "a list of paths": beside_folder(lambda paths: {"image": paths}),
    "a list of bytes": beside_folder(lambda paths: {"image": [path.read_bytes() for path in paths]}),
    "Hugging Face": beside_folder(hugging_face),
    "CIFAR's arrays": cifar,
    "CIFAR's items": lambda inputs: cifar(inputs, as_items=True),
}
