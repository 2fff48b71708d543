"""Memory that does not grow with the steps, work in step with the job, and Ctrl-C."""

import os
import resource
import signal
import subprocess
import sys
import threading

import augspec
import numpy as np
import pytest
from helpers import GREY, as_bytes, cli, load, noise, photos, python, refused, save

PEAK = """
import sys, augspec, numpy as np
peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
pipeline = augspec.load(f"steps: [{sys.argv[1]}]", threads=1)
images = np.full((int(sys.argv[2]), 1500, 2000, 3), 9, "u1")
before = peak()
pipeline.batch(image=images)
print(peak() - before)
"""


def capped(gib):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (int(gib * 2**30),) * 2)

    return {"preexec_fn": cap, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}}


@pytest.mark.parametrize(
    ("steps", "samples"),
    [("rotate: {angle: [1, 9]}, auto contrast, ", 1), ("gaussian blur, median blur: {size: 3}, ", 1), ("mixup, ", 2)],
)
def test_memory_does_not_grow_with_the_steps(steps, samples):
    few, many = (int(python(PEAK, steps * count, samples)) for count in (3, 9))
    assert many < 1.15 * few


def test_a_batch_is_written_without_a_second_copy(tmp_path):
    config = save(tmp_path / "c.yaml", "steps: [resize: {size: 5000, interpolation: nearest}]")
    assert "8 samples" in cli("run", config, "--output", tmp_path / "out", "--threads", 2, **capped(1.1))
    assert (tmp_path / "out/batch-000000.npz").stat().st_size > 8 * 5000 * 5000 * 3


@pytest.mark.parametrize(
    "steps", ["resize: {size: 9000}", "resize: {size: 9000}, instance normalize, resize: {size: 9}"]
)
def test_memory_that_runs_out_is_an_error_and_no_bad_file(steps, tmp_path):
    config = save(tmp_path / "c.yaml", f"steps: [{steps}]\ndata: {{on error: skip}}")
    message = cli("run", config, "--output", tmp_path / "out", "--threads", 2, status=1, **capped(0.8))
    assert "out of memory" in message and "left out" not in message


def test_the_limits_hold_for_outputs_and_over_views():
    with pytest.raises(augspec.ConfigError, match="AUGSPEC_MAX_IMAGE"):
        load("resize: {size: 20000}")
    with refused("AUGSPEC_MAX_IMAGE"):
        load("resize: {scale: 2000}")(image=noise(10, 10, 3))
    points = "views: {into: v, count: 1000, steps: [cropping: {dest size: 2, subsample: {N: %d}}]}"
    with pytest.raises(augspec.ConfigError, match="limit of 16777216 points"):
        load(points % 20_000)
    with refused("too many points"):
        load(points % 16_000).batch(image=noise(32, 4, 4, 3))


@pytest.mark.parametrize("bad", [noise(4, 4), noise(24, 32).astype("u2")], ids=["too small", "another dtype"])
def test_a_long_run_of_bad_files_is_replaced_and_each_is_named(bad, tmp_path):
    photos(tmp_path, 200)
    for i in range(2, 190):
        save(tmp_path / f"{i:03}.png", bad)
    pipeline = load("random crop: {size: 8}", GREY, "data: {on error: replace, batch size: 16}")
    loader = pipeline.loader(tmp_path)
    with pytest.warns(augspec.DataWarning):
        images = np.concatenate([batch["image"] for batch in loader])
    assert sorted(reason.split(")")[0] for reason in loader.skipped) == sorted(
        f"sample {i} ({tmp_path}/{i:03}.png" for i in range(2, 190)
    )
    for index in (2, 77, 189):
        assert np.array_equal(images[index], pipeline(image=tmp_path / "190.png", epoch=0, index=index)["image"])


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_a_cache_does_not_change_which_samples_come(policy, tmp_path):
    photos(tmp_path, 3, "jpg", (160, 64))
    content = bytearray((tmp_path / "001.jpg").read_bytes())
    content[len(content) * 8 // 10 : len(content) * 8 // 10 + 16] = b"\xff\x00" * 8
    save(tmp_path / "001.jpg", bytes(content))

    def epochs(cache):
        loader = load("random crop: {size: 16}", rest=f"data: {{on error: {policy}{cache}}}").loader(tmp_path)
        return [batch for _ in range(30) for batch in loader], loader.skipped

    (plain, skipped), (cached, _) = epochs(""), epochs(", cache: 1 MiB")
    assert as_bytes(plain) == as_bytes(cached) and len(skipped) == 1
    assert policy == "replace" or {len(batch["index"]) for batch in plain} == {2, 3}


INTERRUPTED = """
import signal, sys, augspec, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)
steps = "resize: {size: 2000}, " + "gaussian blur: {sigma: 9}, " * 200 + "resize: {size: 2}"
pipeline = augspec.load(f"steps: [{steps}]", threads=int(sys.argv[2]))
try:
    print(flush=True)
    %s
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "call", ["next(iter(pipeline.loader(sys.argv[1])))", "pipeline.batch(image=np.zeros((999, 4, 4, 3), 'u1'))"]
)
def test_ctrl_c_ends_work_that_would_take_minutes(call, threads, tmp_path):
    command = [sys.executable, "-c", INTERRUPTED % call, photos(tmp_path, 32), str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        threading.Event().wait(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            process.kill()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_state_can_be_taken_by_another_thread_or_a_signal_handler(threads, tmp_path):
    steps = "resize: {size: 900}, gaussian blur: {sigma: 9}, resize: {size: 2}"
    loader, states = load(steps, threads=threads).loader(photos(tmp_path, 64), batch_size=16), []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: states.append(loader.state_dict()))
    done = threading.Event()

    def watch():
        while not done.wait(0.01):
            states.append(loader.state_dict())
            signal.raise_signal(signal.SIGUSR1)

    (watcher := threading.Thread(target=watch)).start()
    batches = len(list(loader))
    done.set()
    watcher.join()
    signal.signal(signal.SIGUSR1, earlier)
    assert batches == 4 and {0, 1, 2, 3} == {state["batch"] for state in states}
