"""Where the time goes. Slow parts sleep, so their seconds have a floor on any machine."""

import json
import time

import augspec
import numpy as np
import pytest
from helpers import cli, cut_in_half, load, noise, photos, save

NAP = 0.1
NAPPING = f"import time\nimport augspec\n@augspec.step\ndef nap(image):\n    time.sleep({NAP})\n    return image\n"
STEPS = "{random resized crop: {size: 16}}, horizontal flip, nap, {rescale: {to: [0, 1]}}"
KEYS = ["samples", "fetch", "decode", "plan", "plan_by_step", "passes", "collate", "wait"]


@augspec.step
def nap(image):
    time.sleep(NAP)
    return image


def config(tmp_path, steps, data="batch size: 4"):
    return save(tmp_path / "config.yaml", f"steps: [{steps}]\ndata: {{{data}}}\n")


def profile(*arguments):
    return json.loads(cli("profile", *arguments, "--seconds", 0, "--format", "json"))


def steps_of(timings):
    return {step for one in timings["passes"] for step in one["steps"]}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_a_loader_names_its_slow_step_first(tmp_path, threads, extension):
    loader = load(STEPS, steps=[nap], threads=threads).loader(photos(tmp_path, 8, extension), batch_size=4)
    assert loader.timings()["samples"] == 0 and loader.timings()["passes"] == []
    assert len(list(loader)) == 2
    timings = loader.timings()
    assert list(timings) == KEYS and timings["samples"] == 8
    first, *others = timings["passes"]
    assert first["steps"] == ["nap"] and first["own"] and first["seconds"] >= 8 * NAP
    assert sorted(one["steps"] for one in others) == [["random resized crop", "horizontal flip"], ["rescale"]]
    assert all(0 < timings[part] < first["seconds"] for part in ("fetch", "decode", "plan", "collate"))
    assert set(timings["plan_by_step"]) == steps_of(timings)
    assert timings["wait"] >= 4 * NAP


def test_a_slow_dataset_is_fetch_and_a_slow_caller_does_not_wait():
    class Slow:
        def __len__(self):
            return 4

        def __getitem__(self, index):
            time.sleep(NAP)
            return {"image": noise(8, 8, 3)}

    loader = load("invert", threads=2).loader(Slow(), batch_size=2)
    batches = iter(loader)
    next(batches)
    first = loader.timings()
    time.sleep(10 * NAP)
    assert loader.timings() == first, "what was only made ahead does not count"
    next(batches)
    both = loader.timings()
    assert both["fetch"] >= 4 * NAP > both["decode"] + both["plan"] + both["collate"]
    assert both["wait"] - first["wait"] < 2 * NAP <= first["wait"]


def test_a_fast_loader_accounts_for_all_its_samples():
    loader = load("invert", threads=1).loader(np.zeros((20_000, 2, 3, 3), "u1"), batch_size=20)
    totals = []
    for _ in loader:
        totals.append(loader.timings()["plan"])
    assert loader.timings()["samples"] == 20_000 and steps_of(loader.timings()) == {"invert"}
    assert len(set(totals)) == len(totals), "batches that were not timed count too"


def test_the_torch_loader_has_timings(tmp_path):
    from augspec.torch import Loader

    loader = Loader(load("{resize: {size: 8}}"), photos(tmp_path, 3))
    list(loader)
    assert loader.timings()["samples"] == 3 and steps_of(loader.timings()) == {"resize"}


@pytest.mark.parametrize("has_input", [True, False])
def test_a_planted_step_is_the_first_line(tmp_path, has_input):
    arguments = [config(tmp_path, STEPS), *([photos(tmp_path / "photos", 4)] if has_input else [])]
    text = cli("profile", *arguments, "--steps", save(tmp_path / "nap.py", NAPPING), "--seconds", 0)
    assert text.splitlines()[0].endswith("your step: nap")
    assert "The speed is bound by your step `nap`." in text and "more threads do not help" in text
    assert ("  decode\n" in text) == has_input and ("built-in scenes" in text) != has_input


def test_a_slow_built_in_step_is_the_first_line(tmp_path):
    steps = "{resize: {size: 256}}, {gaussian blur: {sigma: 100, p: 1, id: slow}}, {resize: {size: 64}}"
    text = cli("profile", config(tmp_path, steps), photos(tmp_path / "photos", 4), "--seconds", 0.5)
    assert "pass: gaussian blur (slow)" in text.splitlines()[0]


def test_json_is_the_timings_and_the_advice(tmp_path):
    photos(tmp_path / "photos", 4)
    found = profile(config(tmp_path, "invert", "input: photos"), "--threads", 2)
    assert list(found) == [*KEYS, "elapsed", "threads", "scenes", "advice"]
    assert (found["samples"], found["threads"], found["scenes"]) == (4, 2, False)
    assert found["decode"] > 0 and "speed" in found["advice"][0]


def test_a_small_input_stays_in_its_epoch(tmp_path):
    steps = "{invert: {p: 1, epochs: [0, 0]}}, {gamma: {gamma: 2, p: 1, epochs: [1, null]}}"
    arguments = [
        "profile",
        config(tmp_path, steps),
        photos(tmp_path / "photos", 2),
        "--seconds",
        0.5,
        "--format",
        "json",
    ]
    first, later = (json.loads(cli(*arguments, "--epoch", epoch)) for epoch in (0, 7))
    assert first["samples"] > 2 and (steps_of(first), steps_of(later)) == ({"invert"}, {"gamma"})


def test_bad_input(tmp_path):
    path = config(tmp_path, "invert")
    assert "nowhere" in cli("profile", path, tmp_path / "nowhere", status=1)
    assert "give a number of seconds" in cli("profile", path, "--seconds", "nan", status=2)
    cut_in_half(photos(tmp_path / "photos", 3) / "001.png")
    assert "001.png" in cli("profile", path, tmp_path / "photos", status=1)
    assert profile(path, tmp_path / "photos", "--set", "data.on error=skip")["samples"] == 2
