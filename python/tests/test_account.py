"""One account of an epoch, for every way of feeding under every trainer. The processes talk on loopback."""

import itertools
import json
import os
import socket
import subprocess
import sys

import account
import pytest
from account import EPOCHS, FEEDS, KEYED, SAMPLES

TRAINERS = ["plain", "lightning", "lightning_spawn", "fabric", "accelerate", "hugging_face"]
# The others start their own processes.
UNDER_TORCHRUN = ["plain", "accelerate", "hugging_face"]
# Each trainer is tried once by `tests/run`, and in both ways by `tests/run all`.
QUICK = [("plain", 2), ("lightning", 2), ("fabric", 1), ("accelerate", 2), ("hugging_face", 1)]
RUNS = [
    pytest.param(*run, marks=() if run in QUICK else pytest.mark.slow) for run in itertools.product(TRAINERS, [1, 2])
]


def train(trainer, ranks, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    loopback = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
    torchrun = [
        "-m",
        "torch.distributed.run",
        f"--nproc-per-node={ranks}",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    launcher = torchrun if ranks > 1 and trainer in UNDER_TORCHRUN else []
    command = [sys.executable, *launcher, account.__file__, trainer, str(folder), str(ranks)]
    done = subprocess.run(
        command,
        env=os.environ | loopback | offline,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-6000:]


def check(feed, unbroken, resumed):
    """Each has every rank's batches."""
    assert len({len(batches) for batches in unbroken}) == 1, "the ranks have equally many batches"
    batches = [batch for of_rank in unbroken for batch in of_rank]
    for epoch in range(EPOCHS):
        shown = [sample for batch in batches if batch["epoch"] == epoch for sample in batch["shown"]]
        assert sorted(number for number, _, _ in shown) == list(range(SAMPLES)), "each sample comes once"
        assert {scheduled for _, _, scheduled in shown} == {epoch}, "the schedule follows the trainer"
    assert all([number for number, _, _ in batch["shown"]] == batch["labels"] for batch in batches)
    assert len({draw for batch in batches for _, draw, _ in batch["shown"]}) == EPOCHS * SAMPLES, "no draw repeats"
    for whole, rest in zip(unbroken, resumed, strict=True):
        assert rest == whole[len(whole) // EPOCHS + (feed in KEYED) :], "a resume continues the unbroken run"


@pytest.mark.parametrize(("trainer", "ranks"), RUNS)
def test_the_account_of_an_epoch(trainer, ranks, tmp_path, subtests):
    train(trainer, ranks, tmp_path)
    for feed in FEEDS:
        with subtests.test(feed):
            runs = [
                [tmp_path / f"{feed}-{run}-{rank}.json" for rank in range(ranks)] for run in ("unbroken", "resumed")
            ]
            check(feed, *([json.loads(path.read_text()) for path in paths] for paths in runs))
