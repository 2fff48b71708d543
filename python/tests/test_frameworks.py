"""PyTorch's real DataLoader, torchrun and Ray, all on loopback."""

import itertools
import json
import os
import socket
import subprocess
import sys

import augspec.torch
import numpy as np
import pytest
import torch
from helpers import GREY, ROOT, load, noise, photos, python, save
from torch.utils.data import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


def noisy():
    return load("random crop: {size: 8}, gaussian noise: {std: 9}", rest="seed: 7")


def wrapped(count):
    return augspec.torch.Dataset([(noise(16, 16, 3, seed=i), i) for i in range(count)], noisy())


def by_label(batches):
    return {
        int(label): image.numpy().tobytes()
        for batch in batches
        for label, image in zip(batch["label"], batch["image"], strict=True)
    }


class Flipped(torch.utils.data.Dataset):
    pipeline = load("horizontal flip", GREY)

    def __len__(self):
        return 64

    def __getitem__(self, _):
        return int(self.pipeline(image=np.uint8([[1, 2]]))["image"].flat[0])


def test_without_a_seed_workers_and_epochs_differ():
    Flipped()[0]
    loader = DataLoader(Flipped(), 32, num_workers=2)
    assert len({tuple(batch.tolist()) for _ in range(2) for batch in loader}) == 4


def test_workers_change_no_byte():
    dataset = wrapped(16)
    runs = [
        by_label(DataLoader(dataset, 2, sampler=dataset.sampler(), num_workers=workers)) for workers in (0, 1, 2, 8)
    ]
    assert all(run == runs[0] for run in runs) and len(runs[0]) == 16


def test_a_sample_is_the_same_alone_and_in_a_shuffled_batch():
    dataset = wrapped(40)
    alone = noisy()(image=noise(16, 16, 3, seed=32), epoch=0, index=32)["image"]
    assert by_label(DataLoader(dataset, 7, sampler=dataset.sampler(shuffle=True)))[32] == alone.tobytes()


def test_persistent_workers_follow_the_epoch_and_resume():
    dataset = wrapped(20)
    sampler = dataset.sampler(shuffle=True)
    loader = DataLoader(dataset, 2, sampler=sampler, num_workers=2, persistent_workers=True)
    first, second = list(loader), list(loader)
    assert by_label(first)[5] != by_label(second)[5] == dataset[1, 5]["image"].numpy().tobytes()
    sampler.set_epoch(1, skip=6)
    assert list(by_label(loader).items()) == list(by_label(second[3:]).items())


def test_the_loader_gives_tensors(tmp_path):
    (tensors,), (arrays,) = augspec.torch.Loader(noisy(), photos(tmp_path, 3)), noisy().loader(tmp_path)
    assert all(torch.equal(tensors[name], torch.from_numpy(arrays[name])) for name in ("image", "index"))
    assert python("import augspec, sys; print('torch' in sys.modules)").strip() == "False"


RANK = """
import augspec, augspec.torch, json, os, sys, torch
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
loader = augspec.torch.Loader(augspec.load({"steps": [], "data": {"shuffle": True}}), sys.argv[1], batch_size=2)
seen = []
for batch in loader:
    model(batch["image"].float()).mean().backward()
    seen.append(batch["index"].tolist())
names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
found = {"seen": seen, "state": loader.state_dict(), "threads": sum("augspec" in name for name in names)}
json.dump(found | {"gradient": model.module.weight.grad.tolist()}, open(f"rank{os.environ['RANK']}.json", "w"))
torch.distributed.destroy_process_group()
"""


@pytest.mark.slow
def test_torchrun(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [*launch, save(tmp_path / "rank.py", RANK), photos(tmp_path / "in", 9)]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2))
    assert len(first["seen"]) == len(second["seen"]) == 3 and set(
        itertools.chain(*first["seen"], *second["seen"])
    ) == set(range(9))
    assert (first["state"], first["gradient"]) == (second["state"], second["gradient"])
    assert first["threads"] <= len(os.sched_getaffinity(0)) // 2


@pytest.mark.slow
def test_ray(tmp_path):
    assert "equal to one process: True" in python(
        "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')",
        ROOT / "examples/ray_data.py",
        timeout=600,
    )


@pytest.mark.slow
def test_a_killed_training_run_ends_with_the_same_weights(tmp_path):
    def train(name):
        return [
            sys.executable,
            ROOT / "examples/coordinate_network.py",
            "--steps",
            "40",
            "--checkpoint",
            tmp_path / name,
        ]

    losses = [float(line.split()[-1]) for line in subprocess.check_output(train("whole"), text=True).splitlines()]
    assert losses[-1] < 0.8 * losses[0]
    with subprocess.Popen(train("broken"), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    assert torch.load(tmp_path / "broken")["step"] < 40
    subprocess.run(train("broken"), check=True)
    whole, resumed = (torch.load(tmp_path / name)["model"] for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_dataset_takes_items_and_a_loader_columns():
    pipeline = augspec.load("steps: []")
    images = np.full((2, 4, 4, 3), 7, "u1")
    with pytest.raises(augspec.DataError, match="a column for each field; give it to augspec.torch.Loader"):
        augspec.torch.Dataset({"image": images}, pipeline)
    assert (next(iter(augspec.torch.Loader(pipeline, {"image": images})))["image"] == 7).all()
    assert (augspec.torch.Dataset(dict(enumerate(images)), pipeline)[1]["image"] == 7).all()
