"""Two whole recipes beside torchvision, on 500×375 photographs."""

from typing import Any

import numpy as np
import torch
from inputs import CONFIGS, Inputs, pick
from peers import collated, ours, tensors
from PIL import Image
from timing import Contender
from timm.data import Mixup, create_transform
from torchvision.transforms import v2
from workloads import MEAN, STD

BICUBIC = v2.InterpolationMode.BICUBIC
NORMALIZE = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]


def dino(inputs: Inputs) -> dict[str, Contender]:
    def view(size: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> Any:
        crop = [v2.RandomResizedCrop(size, scale, interpolation=BICUBIC), v2.RandomHorizontalFlip()]
        colour = [v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), v2.RandomGrayscale(0.2)]
        return v2.Compose(
            [*crop, *colour, v2.RandomApply([v2.GaussianBlur(9)], blur), v2.RandomSolarize(128, solarize), *NORMALIZE]
        )

    views = [view(224, (0.4, 1), 1), view(224, (0.4, 1), 0.1, 0.2), *[view(96, (0.05, 0.4), 0.5)] * 8]
    theirs = collated(lambda image: [one(image) for one in views], tensors(inputs.photos))
    return {"augspec": ours(CONFIGS / "dino.yaml", image=inputs.photos), "torchvision": theirs}


def timm(inputs: Inputs) -> dict[str, Contender]:
    # One change that always applies is as much work as the config's two at half a chance each.
    policy = v2.RandAugment(1, 27, interpolation=v2.InterpolationMode.BILINEAR, fill=[124, 116, 104])
    crop = [v2.RandomResizedCrop(224, interpolation=BICUBIC), v2.RandomHorizontalFlip()]
    transform = v2.Compose([*crop, policy, *NORMALIZE, v2.RandomErasing(0.25, value="random", inplace=True)])
    mix = v2.RandomChoice([v2.MixUp(alpha=0.8, num_classes=1000), v2.CutMix(num_classes=1000)])
    labels, batch = np.arange(len(inputs.photos)), collated(lambda image: [transform(image)], tensors(inputs.photos))

    def theirs(number: int) -> Any:
        images: Any = batch(number)
        return mix(torch.from_numpy(images[0]), torch.from_numpy(pick(labels, number)))

    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}
    original, mixup = create_transform(224, is_training=True, **options), Mixup(0.8, 1.0)
    pictures = collated(lambda picture: [original(picture)], [Image.fromarray(photo) for photo in inputs.photos])

    def timms(number: int) -> Any:
        images: Any = pictures(number)
        return mixup(torch.from_numpy(images[0]), torch.from_numpy(pick(labels, number)))

    pipeline = ours(CONFIGS / "imagenet-timm.yaml", image=inputs.photos, label=labels)
    return {"augspec": pipeline, "torchvision": theirs, "timm": timms}


RECIPES = {"DINO": dino, "timm": timm}
