"""Variables, arithmetic and schedules."""

import pickle
import re

import augspec
import numpy as np
import pytest
from helpers import CONFIGS, as_bytes, cli, load, noise, photos, save

IMAGE = noise(40, 40, 3)
SIZES = "size: {by epoch: {0: 8, 3: 12}}"


def using(steps, variables, **options):
    return load(steps, rest=f"variables: {{{variables}}}", **options)


def result(pipeline, epoch=0):
    return as_bytes([pipeline.batch(image=[IMAGE] * 3, epoch=epoch, index=range(3))])


@pytest.mark.parametrize(
    ("steps", "variables", "plain"),
    [
        ("resize: {size: $size}", "size: [8, 9]", "resize: {size: [8, 9]}"),
        ("resize: {size: $(long side * 0.875)}", "long side: 10", "resize: {size: 9}"),
        ("rotate: {angle: [$(-a), $(1 + a * (3 - 1) / 4)]}", "a: 10", "rotate: {angle: [-10, 6]}"),
        ("resize: {size: 8, interpolation: $how}", "how: bicubic", "resize: {size: 8, interpolation: bicubic}"),
        (
            "$tail, invert: {enabled: $on}",
            "tail: {gamma: {gamma: 2}}, on: false",
            "gamma: {gamma: 2}, invert: {enabled: false}",
        ),
    ],
)
def test_a_variable_is_its_value(steps, variables, plain):
    pipeline = using(steps, variables)
    assert (pipeline.fingerprint, result(pipeline)) == (load(plain).fingerprint, result(load(plain)))
    assert augspec.load(pipeline.to_yaml()).fingerprint == pipeline.fingerprint


def test_a_schedule_changes_values_and_not_draws():
    steps = "random resized crop: {size: %s}, rotate: {angle: [0, %s]}"
    pipeline = using(steps % ("$size", "$most"), SIZES + ", most: {by epoch: {0: 10, 4: 30}, between: linear}")
    for epoch, values in {0: (8, 10), 2: (8, 20), 3: (12, 25), 4: (12, 30), 10**9: (12, 30)}.items():
        expected = result(load(steps % values), epoch)
        assert result(pipeline, epoch) == result(pickle.loads(pickle.dumps(pipeline)), epoch) == expected
    other = using(steps % ("$size", "$most"), SIZES + ", most: {by epoch: {0: 10, 5: 30}, between: linear}")
    assert other.fingerprint != pipeline.fingerprint


def test_a_loader_follows_a_schedule(tmp_path):
    loader = using("resize: {size: $size}", SIZES, threads=2).loader(photos(tmp_path, 2))
    assert [batch["image"].shape[1] for _ in range(5) for batch in loader] == [8, 8, 8, 12, 12]


def test_epochs_may_have_no_end():
    pipeline = load("invert: {p: 1, epochs: [5, null]}")
    inverted = [np.array_equal(pipeline(image=IMAGE, epoch=at, index=0)["image"], ~IMAGE) for at in (4, 5, 10**12)]
    assert inverted == [False, True, True]


@pytest.mark.parametrize(
    ("variable", "use", "line", "said"),
    [
        ("size: 8", "$sise", 4, "`size`"),
        ("size: 8", "$(size +)", 4, ""),
        ("size: 8", "$size * 2", 4, "$(size * 2)"),
        ("size: 8", "$(1 / (size - 8))", 4, "by 0"),
        ("size: 8", "$(" + "(" * 40 + "1" + ")" * 41, 4, "limit"),
        ("size: 8", "$(size" + " + 1" * 99 + ")", 4, "limit"),
        ("size: big", "$(size)", 4, "no number"),
        ("size: {by epoch: {0: 8, 7: 0}}", "$size", 2, "at epoch 7"),
        ("size: {by epoch: {0: 8, 8: 0}, between: linear}", "$(size - 2)", 4, "at epoch 6"),
        ("size: {by epoch: {1: 8}}", "$size", 2, "epoch 0"),
        ("size: {0: 8, 5: 9}", "$size", 2, "by epoch"),
        ("size: {by epoch: {0: 8, 999999999: 9}, between: linear}", "$size", 2, "limit"),
    ],
)
def test_a_mistake_is_told_on_its_line(variable, use, line, said):
    with pytest.raises(augspec.ConfigError) as caught:
        augspec.load(f"variables:\n  {variable}\nsteps:\n  - resize: {{size: {use}}}\n")
    assert re.match(rf"<config>:{line}:", str(caught.value)) and said in str(caught.value)


def test_only_sizes_may_change_and_only_with_variables():
    with pytest.raises(augspec.ConfigError, match="at epoch 2"):
        using("select channels: {channels: $bands}", "bands: {by epoch: {0: [0], 2: [0, 1]}}")
    with pytest.raises(augspec.ConfigError, match="variables"):
        load("resize: {size: $size}")
    assert "$mine" in load("invert: {id: $mine}").to_yaml()


def test_overrides_and_unused_variables(tmp_path):
    changed = using("resize: {size: $long side}", "long side: 8", overrides=["variables.long_side=5"])
    assert changed(image=IMAGE)["image"].shape == (5, 5, 3)
    assert using("resize: {size: $size}", SIZES, overrides={"variables.size": 6})(image=IMAGE)["image"].shape[0] == 6
    with pytest.warns(augspec.ConfigWarning, match="nothing uses the variable `strenght`"):
        augspec.load(CONFIGS / "simclr.yaml", {"variables.strenght": 1})
    config = save(tmp_path / "a.yaml", "steps: [resize: {size: 8, id: fit}]")
    cli("preview", config, "--vary", "steps.fit.size=[8,16],32", "--output", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "size [8,16]" in page and "size 32" in page and "32×32" in page
    assert "at least 1" in cli("preview", config, "--vary", "steps.fit.size=4,0", "-o", tmp_path / "b.png", status=1)


def test_min_and_max_keep_a_short_training_valid():
    for epochs, last in (10, 0), (100, 89):
        pipeline = augspec.load(CONFIGS / "yolo.yaml", {"variables.epochs": epochs})
        written = augspec.load(CONFIGS / "yolo.yaml", {"steps.mosaic.epochs": [0, last]})
        assert pipeline.fingerprint == written.fingerprint


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("gamma: {p: $(min(e, 1))}", "in quotes"),
        ("gamma: {gamma: [1, $(max(e, 2))]}", "in quotes"),
        ("gamma: {p: $e, 5}", "the comma before this ends the value"),
        ("gamma: {p: $e, id: a,1}", "the comma before this ends the value"),
    ],
)
def test_a_value_that_a_comma_cuts_is_refused(step, said):
    with pytest.raises(augspec.ConfigError, match=said):
        augspec.load(f"variables: {{e: 0.5}}\nsteps: [{step}]")
