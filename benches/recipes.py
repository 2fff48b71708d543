"""Two whole recipes beside their peers, on 500×375 photographs."""

from typing import Any

import albumentations as A
import cv2
import numpy as np
import torch
from inputs import CONFIGS, Inputs, pick
from peers import MEAN, STD, collated, in_planes, ours, tensors
from PIL import Image
from timing import Contender
from timm.data import Mixup, create_transform
from torchvision.transforms import v2

BICUBIC = v2.InterpolationMode.BICUBIC
NORMALIZE = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]


def dino(inputs: Inputs) -> dict[str, Contender]:
    def view(size: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> Any:
        crop = [A.RandomResizedCrop((size, size), scale, interpolation=cv2.INTER_CUBIC), A.HorizontalFlip()]
        colour = [A.ColorJitter(0.4, 0.4, 0.2, 0.1, p=0.8), A.ToGray(p=0.2)]
        return A.Compose([*crop, *colour, A.GaussianBlur(0, (0.1, 2.0), p=blur), A.Solarize(p=solarize)])

    views = [view(224, (0.4, 1), 1), view(224, (0.4, 1), 0.1, 0.2), *[view(96, (0.05, 0.4), 0.5)] * 8]
    theirs = in_planes(lambda image: [one(image=image)["image"] for one in views], inputs.photos, MEAN, STD)
    return {"augspec": ours(CONFIGS / "dino.yaml", image=inputs.photos), "Albumentations": theirs}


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
