"""Trains a small network to tell the colour at any position of a crop, from the crop's 64×64 `src`.

It takes about a minute on a CPU. Kill it and run it again: it goes on from its checkpoint, to the same weights.
"""

import argparse
import itertools
from pathlib import Path

import augspec.torch
import numpy as np
import torch
from torch import nn

CONFIG = Path(__file__).parent.parent / "configs/ultra-grid.yaml"


class CoordinateNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1))
        self.decoder = nn.Sequential(nn.Linear(18, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 3))

    def forward(self, src: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        features = nn.functional.grid_sample(self.encoder(src), positions[:, None] * 2 - 1, align_corners=False)
        within_pixel = positions * src.shape[-1] % 1 - 0.5
        colours: torch.Tensor = self.decoder(torch.cat([features[:, :, 0].transpose(1, 2), within_pixel], -1))
        return colours


def write_waves(path: Path) -> Path:
    y, x = np.mgrid[:128, :128]
    rates = np.random.default_rng(0).normal(0, 0.08, (2, 64, 1, 1, 3))
    np.save(path, (127.5 + 127 * np.sin(rates[0] * y[..., None] + rates[1] * x[..., None])).astype(np.uint8))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, help="a folder of images; default: generated waves")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--checkpoint", type=Path, default=Path("out/coordinate-network.pt"))
    arguments = parser.parse_args()
    checkpoint: Path = arguments.checkpoint
    checkpoint.parent.mkdir(parents=True, exist_ok=True)

    changes = {
        "steps": [{"rescale": {"to": [-1, 1]}}],
        "outputs": {"src": {"layout": "chw"}},
        "data": {"shuffle": True},
    }
    pipeline = augspec.load([CONFIG, changes, {"keep": ["src", "positions", "sampled"]}])
    loader = augspec.torch.Loader(
        pipeline, arguments.photos or write_waves(checkpoint.with_suffix(".npy")), batch_size=16
    )
    torch.manual_seed(0)
    model, done, records = CoordinateNetwork(), 0, []
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])
        done = saved["step"]

    for step, batch in enumerate(itertools.islice(loader.repeat(), max(arguments.steps - done, 0)), done + 1):
        loss = nn.functional.mse_loss(model(batch["src"], batch["positions"]), batch["sampled"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        records.append({"loss": loss.item()})
        if step % 10 == 0 or step == arguments.steps:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "loader": loader.state_dict()}
            torch.save(state | {"step": step}, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            print(
                f"step {step}, epoch {loader.epoch}, loss {augspec.mean_metrics(records[-10:])['loss']:.5f}", flush=True
            )


if __name__ == "__main__":
    main()
