"""The example that feeds Ultralytics. tests/slow/trainers installs that, and keeps it off the network."""

import importlib.util
import os

import numpy as np
import pytest
from helpers import ROOT, python, save

PROGRAM = """
import runpy, sys
from ultralytics import settings
settings.update(sync=False)

class Watched(runpy.run_path(sys.argv[1])["Trainer"]):
    def preprocess_batch(self, batch):
        batch = super().preprocess_batch(batch)
        assert batch["img"].shape == (4, 3, 64, 64) and 0.4 < batch["img"].max() <= 1
        for picture, label, (x, y, *_) in zip(batch["batch_idx"], batch["cls"], batch["bboxes"] * 64):
            # Each class is a square that is bright in its own channel.
            assert batch["img"][int(picture), :, int(y), int(x)].argmax() == label
            print("object")
        return batch

Watched(overrides={"data": sys.argv[2] + "/data.yaml", "model": "yolo11n.yaml", "epochs": 2, "imgsz": 64, "batch": 4,
                   "device": "cpu", "amp": False, "workers": 0, "project": sys.argv[2]}).train()
"""


@pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="tests/slow/trainers runs it")
def test_its_trainer_gets_pictures_in_its_units_with_their_objects(tmp_path):
    for split in "train", "val":
        for number in range(8):
            picture = np.zeros((96, 128, 3), "u1")
            picture[24:72, 32:96, number % 3] = 255
            save(tmp_path / f"images/{split}/{number}.png", picture)
            save(tmp_path / f"labels/{split}/{number}.txt", f"{number % 3} 0.5 0.5 0.5 0.5\n")
    save(tmp_path / "data.yaml", f"path: {tmp_path}\ntrain: images/train\nval: images/val\nnames: [r, g, b]\n")
    # It would download its font.
    font = next((ROOT / "target/ultralytics").rglob("DejaVuSans.ttf"))
    save(tmp_path / "settings/Ultralytics/Arial.ttf", font.read_bytes())
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(tmp_path / "settings")}
    printed = python(
        PROGRAM, ROOT / "examples/ultralytics_trainer.py", tmp_path, env=os.environ | offline, cwd=tmp_path
    )
    assert printed.count("object\n") >= 16 and list(tmp_path.rglob("last.pt"))
