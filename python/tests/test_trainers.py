"""Epochs and ranks, as real training loops set them. All processes talk on loopback."""

import json
import os
import pickle
import socket

import account
import account_lightning
import augspec.torch
import lightning
import numpy as np
import pytest
import torch
from helpers import column, load, noise, numbered, numbers_of, photos, python, refused, save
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
        json.dump([*seen, [index for _, index in sampler], early.pipeline._native.threads()], file)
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


@pytest.mark.slow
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
    half = max(load("")._native.threads() // 2, 1)
    assert run_script(SPAWNED, tmp_path, 6, 2) == [[[0, 2, 4]] * 3 + [half], [[1, 3, 5]] * 3 + [half]]


@pytest.mark.filterwarnings("error")
def test_what_the_for_after_a_break_does(tmp_path):
    def second_pass(restart):
        loader = load("").loader(photos(tmp_path, 6), batch_size=2, restart=restart)
        for _ in zip(range(2), loader, strict=False):
            pass
        state = loader.state_dict()
        after_break = loader.epoch, len(list(loader)), loader.epoch
        loader.load_state_dict(state)
        assert (loader.epoch, len(list(loader))) == (0, 1)
        return after_break

    assert [second_pass(restart) for restart in (None, True, False)] == [(1, 3, 2), (1, 3, 2), (0, 1, 1)]


def test_a_look_at_one_batch_costs_nothing(tmp_path):
    def fresh():
        return load("", "image: {kind: image}", "data: {shuffle: true}").loader(photos(tmp_path, 12), batch_size=3)

    whole = fresh()
    first, second = column(whole, "index"), column(whole, "index")
    loader = fresh()
    next(iter(loader))
    assert (loader.epoch, column(loader, "index")) == (0, first)
    seen = []
    for batch in loader:
        seen += batch["index"].tolist()
        next(iter(loader))
    assert (seen, loader.epoch) == (second, 2)

    # A loop of looks still moves on.
    loader = fresh()
    assert [next(iter(loader))["index"].tolist() for _ in range(3)] == [first[:3], first[:3], second[:3]]


def test_accelerate_steps_on_an_epochs_last_batch(tmp_path):
    code = """
import accelerate, augspec.torch, sys
accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
loader = accelerator.prepare(augspec.torch.Loader(augspec.load("steps: []"), sys.argv[1], batch_size=1))
for batch in [0, 1]:
    for _ in loader:
        with accelerator.accumulate():
            print(int(accelerator.sync_gradients), end="")
"""
    assert python(code, photos(tmp_path, 5)) == "01011" * 2


def test_ctrl_c_loses_no_batch(tmp_path, monkeypatch):
    loader = load("").loader(photos(tmp_path, 6), batch_size=2)
    batches, seen = iter(loader), []
    next(batches)

    def interrupt(_):
        seen.append(loader.state_dict()["batch"])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loader, "_deliver", interrupt)
        next(batches)
    assert (seen, loader.state_dict()["batch"], column(loader, "index")) == ([1], 1, [2, 3, 4, 5])


@pytest.mark.parametrize("world_size", [2, 3, 5])
@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_ranks_get_each_sample_once_in_equally_many_batches(world_size, batch_size):
    pipeline = load("")
    for samples in range(1, 30):
        pictures = np.stack([numbered(number) for number in range(samples)])
        dataset = augspec.torch.Dataset(list(pictures), pipeline)
        ranks = [{"rank": rank, "world_size": world_size} for rank in range(world_size)]
        shares = [list(pipeline.loader(pictures, batch_size=batch_size, **rank)) for rank in ranks]
        steps = -(-samples // (batch_size * world_size))
        assert [len(share) for share in shares] == [steps] * world_size
        numbers = [number for share in shares for number in numbers_of(share)]
        assert (set(numbers), len(numbers)) == (set(range(samples)), max(samples, steps * world_size))
        for rank, share in zip(ranks, shares, strict=True):
            sampled = DataLoader(dataset, batch_size, sampler=dataset.sampler(**rank))
            assert (len(sampled), [numbers_of([one]) for one in sampled]) == (
                steps,
                [numbers_of([one]) for one in share],
            )


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
def test_a_rank_whose_batch_is_all_bad_stays_in_step(tmp_path):
    for number in 1, 3:
        save(photos(tmp_path, 8 * (number == 1)) / f"{number:03}.png", b"")
    pipeline = load("", rest="data: {on error: skip, batch size: 2, metadata: [row]}")
    rows = [
        [batch["source row"].tolist() for batch in pipeline.loader(tmp_path, rank=rank, world_size=2)]
        for rank in (0, 1)
    ]
    assert rows == [[[0, 2], [4, 6]], [[2], [5, 7]]]


@pytest.mark.parametrize("kind", account.KEYED)
def test_lightning_cycles_the_shorter_loader_within_its_epoch(kind):
    short, long = account.Feed(kind, samples=8), account.Feed("loader", samples=80)

    class Model(account_lightning.Model):
        def training_step(self, batch, number):
            return super().training_step(batch["a"], number)

        def on_train_end(self):
            pass

    trainer = lightning.Trainer(accelerator="cpu", max_epochs=5, **account_lightning.QUIET)
    model = Model(short, None, None)
    model.train_dataloader = lambda: {"a": short.loader, "b": long.loader}
    trainer.fit(model)
    assert len({draw for batch in short.seen for _, draw, _ in batch["shown"]}) == 400
    assert [batch["shown"][0][2] for batch in short.seen] == [step // 20 for step in range(100)]


@pytest.mark.parametrize("is_made_in_hook", [False, True])
def test_the_loader_stands_for_a_dataloader(is_made_in_hook, tmp_path):
    def make():
        return augspec.torch.Loader(load(""), photos(tmp_path, 5), batch_size=2)

    class Model(lightning.LightningModule):
        def predict_step(self, batch):
            return batch["index"].tolist()

        def predict_dataloader(self):
            return make()

    loader = make()
    assert (len(loader.sampler), len(loader.dataset), list(loader.batch_sampler)) == (5, 5, [[0, 1], [2, 3], [4]])
    trainer = lightning.Trainer(accelerator="cpu", **account_lightning.QUIET)
    assert trainer.predict(Model(), None if is_made_in_hook else loader) == [[0, 1], [2, 3], [4]]
    next(iter(loader))
    assert column(pickle.loads(pickle.dumps(loader)), "index") == [2, 3, 4]


def test_a_transform_takes_its_seed_from_torch():
    transform, picture = augspec.torch.Transform(load("random crop: {size: 4}")), noise(64, 64, 3)
    state = torch.get_rng_state()
    first, second = transform(picture), transform(picture)
    torch.set_rng_state(state)
    with torch.random.fork_rng():
        assert torch.equal(transform(picture), first)
    assert torch.equal(transform(picture), first)
    assert not torch.equal(first, second)
    assert torch.cuda.manual_seed_all.__code__.co_filename == torch.cuda.random.__file__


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


def test_a_dataset_that_cannot_follow_its_config_says_so():
    with refused("never told the epoch"):
        next(iter(DataLoader(mixing("mixup: {epochs: [0, 1]}"), 8)))
    with refused("ConcatDataset"):
        next(iter(DataLoader(ConcatDataset([mixing("mixup")] * 2), 8)))
