"""Trains with Ultralytics on batches of the `yolo` recipe. Validation stays Ultralytics' own.

python examples/ultralytics_trainer.py data.yaml
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import augspec.torch
import torch
from ultralytics.models.yolo.detect import DetectionTrainer

RECIPE = Path(__file__).parents[1] / "configs/yolo.yaml"


class Batches(augspec.torch.Loader):
    """Ultralytics wants the objects of all pictures in one table, each with the number of its picture."""

    def __iter__(self) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        for batch in super().__iter__():
            is_object = torch.arange(batch["boxes"].shape[1]) < batch["boxes count"][:, None]
            yield {
                "img": batch["image"],
                "bboxes": batch["boxes"][is_object],
                "cls": batch["classes"][is_object, None].float(),
                "batch_idx": is_object.nonzero()[:, 0].float(),
                "im_file": batch["source path"],
            }

    def reset(self) -> None:
        """The trainer calls this to close the mosaic, which the recipe does by itself."""


class Trainer(DetectionTrainer):  # type: ignore[misc]
    def get_dataloader(self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train") -> Any:
        if mode != "train":
            return super().get_dataloader(dataset_path, batch_size, rank, mode)
        root = Path(self.data["path"])
        images = Path(dataset_path).relative_to(root)
        overrides = {
            # The trainer divides by 255 itself. A second time, the model would see only black.
            "steps.rescale.enabled": False,
            "outputs.image.dtype": "uint8",
            "variables.epochs": self.epochs,
            "steps.resize.longer side": self.args.imgsz,
            "steps.mosaic.size": 2 * self.args.imgsz,
            "steps.affine.size": self.args.imgsz,
            "seed": self.args.seed,
            "data.source.image": images,
            "data.source.boxes.path": Path(*("labels" if part == "images" else part for part in images.parts)),
            "data.metadata": ["path"],
        }
        batches = Batches(augspec.load(RECIPE, overrides), root, batch_size=batch_size, pin_memory=True)
        # The trainer counts and plots the labels of its own dataset.
        batches.dataset = self.build_dataset(dataset_path, mode, batch_size)
        self.add_callback("on_train_epoch_start", lambda trainer: batches.set_epoch(trainer.epoch))
        return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="Ultralytics' data.yaml, whose `train` is a folder")
    parser.add_argument("--model", default="yolo11n.yaml")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--imgsz", type=int, default=640)
    parser.add_argument("--batch", type=int, default=16)
    Trainer(overrides=vars(parser.parse_args())).train()


if __name__ == "__main__":
    main()
