"""Epochs and ranks, as real training loops set them. All processes talk on loopback."""

import json
import os
import socket

import augspec.torch
import numpy as np
import pytest
from helpers import load, noise, photos, save
from helpers import python as run_python
from torch.utils.data import ConcatDataset, DataLoader, WeightedRandomSampler

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")

LIGHTNING = """
import json, sys
import augspec.torch, lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), {}

    def note(self, stage, batch):
        self.seen.setdefault(f"{stage} {self.current_epoch}", []).extend(batch["index"].tolist())

    def training_step(self, batch, _):
        self.note("train", batch)
        return self.weight.sum()

    def validation_step(self, batch, _):
        self.note("sanity" if self.trainer.sanity_checking else "validate", batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

folder, devices = sys.argv[1], int(sys.argv[2])
pipeline = augspec.load("{steps: [], data: {shuffle: true, batch size: 64}}", threads=1)
loaders = [augspec.torch.Loader(pipeline, f"{folder}/samples.npy") for _ in range(2)]
quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer = lightning.Trainer(accelerator="cpu", devices=devices, max_epochs=3, limit_train_batches=3, **quiet)
trainer.fit(model := Model(), *loaders)
with open(f"{folder}/seen-{trainer.global_rank}.json", "w") as file:
    json.dump(model.seen, file)
"""

SPAWNED = """
import json, sys
import augspec.torch, torch

def work(rank, folder):
    early = augspec.load("steps: []").loader(f"{folder}/samples.npy")
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
    late = augspec.load("steps: []").loader(f"{folder}/samples.npy")
    sampler = augspec.torch.Dataset(range(6), augspec.load("steps: []")).sampler()
    seen = [[int(i) for batch in loader for i in batch["index"]] for loader in (early, late)]
    with open(f"{folder}/seen-{rank}.json", "w") as file:
        json.dump([*seen, [index for _, index in sampler]], file)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.spawn(work, (sys.argv[1],), 2)
"""


def run_script(text, folder, samples, processes):
    """Returns what each process saw."""
    np.save(folder / "samples.npy", noise(samples, 2, 2, 3))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "GLOO_SOCKET_IFNAME": "lo"}
    launch = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True, timeout=300)"
    run_python(launch, save(folder / "script.py", text), folder, processes, env=os.environ | loopback, cwd=folder)
    return [json.loads((folder / f"seen-{rank}.json").read_text()) for rank in range(processes)]


@pytest.mark.parametrize("processes", [1, 2])
def test_lightning_validates_every_sample_in_each_epoch(processes, tmp_path):
    seen = run_script(LIGHTNING, tmp_path, 512, processes)
    pipeline = load("", rest="data: {shuffle: true, batch size: 64}")
    for epoch in range(3):
        assert sorted(index for rank in seen for index in rank[f"validate {epoch}"]) == list(range(512))
        for rank, stages in enumerate(seen):
            loader = pipeline.loader(tmp_path / "samples.npy", rank=rank, world_size=processes)
            loader.set_epoch(epoch)
            assert stages[f"train {epoch}"] == [index for batch in loader for index in batch["index"]][:192]


def test_a_process_group_gives_the_ranks(tmp_path):
    assert run_script(SPAWNED, tmp_path, 6, 2) == [[[0, 2, 4]] * 3, [[1, 3, 5]] * 3]


@pytest.mark.filterwarnings("error")
def test_what_the_for_after_a_break_does(tmp_path):
    def second_pass(restart):
        loader = load("").loader(photos(tmp_path, 6), batch_size=2, restart=restart)
        next(iter(loader))
        state = loader.state_dict()
        after_break = len(list(loader)), loader.epoch
        loader.load_state_dict(state)
        assert len(list(loader)) == 2
        return after_break

    assert (second_pass(True), second_pass(False)) == ((3, 2), (2, 1))
    with pytest.warns(augspec.DataWarning, match="restart") as caught:
        assert second_pass(None) == (2, 1)
    assert len(caught) == 1


def mixing(step):
    pipeline = load(step, "image: {kind: image}, label: {kind: label, classes: 8}", threads=1)
    return augspec.torch.Dataset([(noise(4, 4, 3), i) for i in range(8)], pipeline)


@pytest.mark.parametrize("workers", [{}, {"multiprocessing_context": "fork"}, {"multiprocessing_context": "spawn"}])
def test_set_epoch_serves_other_samplers(workers):
    dataset = mixing("mixup: {alpha: 9, epochs: [0, 1]}")
    options = workers | {"num_workers": 1, "persistent_workers": True} if workers else {}
    loader, mixed = DataLoader(dataset, 8, sampler=WeightedRandomSampler([1] * 8, 8, False), **options), []
    for epoch in range(4):
        dataset.set_epoch(epoch)
        mixed += [bool(batch["label"].max() < 1) for batch in loader]
    assert mixed == [True, True, False, False]


def test_a_dataset_that_cannot_follow_its_config_warns():
    with pytest.warns(augspec.DataWarning, match="never told the epoch"):
        next(iter(DataLoader(mixing("mixup: {epochs: [0, 1]}"), 8)))
    with pytest.warns(augspec.DataWarning, match="ConcatDataset"):
        next(iter(DataLoader(ConcatDataset([mixing("mixup")] * 2), 8)))
