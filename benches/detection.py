"""The detection recipes from files, beside the same steps in torchvision's v2 transforms on uint8 tensors."""

import contextlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from inputs import BATCHES, pick
from timing import BATCH, Contender
from torchvision import datasets, tv_tensors
from torchvision.io import ImageReadMode, decode_image
from torchvision.ops import masks_to_boxes
from torchvision.transforms import v2
from workloads import MEAN, STD

Example = tuple[Any, dict[str, Any]]


class Coco(datasets.CocoDetection):  # type: ignore[misc]
    def _load_image(self, number: int) -> Any:
        path = Path(self.root, self.coco.loadImgs(number)[0]["file_name"])
        return tv_tensors.Image(decode_image(str(path), ImageReadMode.RGB))


def batches(root: Path, steps: list[Any], keys: list[str], size: int, join: Callable[[Any], Any]) -> Contender:
    with contextlib.redirect_stdout(io.StringIO()):
        files = Coco(root / "images", root / "annotations.json", transforms=v2.Compose(steps))
    dataset = datasets.wrap_dataset_for_transforms_v2(files, target_keys=keys)

    def run(number: int) -> None:
        for indices in torch.tensor(pick(range(BATCHES * BATCH), number)).split(size):
            join([dataset[int(index)] for index in indices])

    return run


class CropOfDrawnSize(torch.nn.Module):
    def forward(self, image: Any, target: Any) -> Any:
        size = [int(torch.randint(min(384, side), min(600, side) + 1, ())) for side in image.shape[1:]]
        return v2.RandomCrop(size)(image, target)


def detr(root: Path) -> Contender:
    def padded(examples: list[Example]) -> Any:
        images = [image for image, _ in examples]
        out = torch.zeros(len(images), 3, *(max(image.shape[axis] for image in images) for axis in (1, 2)))
        for image, slot in zip(images, out, strict=True):
            slot[:, : image.shape[1], : image.shape[2]] = image
        return out

    crop = v2.RandomApply([v2.RandomShortestSize([400, 500, 600]), CropOfDrawnSize()])
    geometry = [v2.RandomHorizontalFlip(), crop, v2.RandomShortestSize(list(range(480, 801, 32)), 1333)]
    values = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
    boxes = [v2.SanitizeBoundingBoxes(), v2.ConvertBoundingBoxFormat("CXCYWH")]
    return batches(root, [*geometry, *values, *boxes], ["boxes", "labels"], 2, padded)


def copy_paste(root: Path) -> Contender:
    """It pastes with hard edges, as the recipe does, which is cheaper than the blending of torchvision's reference."""

    def paste(own: Example, other: Example) -> Example:
        taken = torch.rand(len(other[1]["labels"])) < torch.rand(())
        added = {key: rows[taken] for key, rows in other[1].items()}
        covered = added["masks"].any(0).bool()
        masks = own[1]["masks"] * ~covered
        kept = masks.flatten(1).any(1).bool()
        left = {"masks": masks[kept], "labels": own[1]["labels"][kept]}
        left["boxes"] = masks_to_boxes(left["masks"])
        return torch.where(covered, other[0], own[0]), {key: torch.cat([left[key], added[key]]) for key in left}

    def pasted(examples: list[Example]) -> Any:
        images = [paste(own, examples[i - 1])[0] for i, own in enumerate(examples)]
        return torch.stack(images).float().div_(255)

    steps = [v2.ScaleJitter((1024, 1024)), v2.RandomCrop(1024, pad_if_needed=True), v2.RandomHorizontalFlip()]
    return batches(root, [*steps, v2.SanitizeBoundingBoxes()], ["boxes", "labels", "masks"], 8, pasted)
