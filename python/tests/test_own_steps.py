"""Steps of the user's own, as Python functions."""

import multiprocessing
import pickle
import re
import runpy
import subprocess
import traceback
from typing import Literal

import augspec
import numpy as np
import pytest
from helpers import GREY, ROOT, as_bytes, cli, noise, photos, python, refused, save
from PIL import Image

IMAGE = noise(12, 16, 3)
EXAMPLE = ROOT / "examples/fourier_mix.py"


def load(steps, *own, inputs="image: {kind: image}", rest="", **options):
    return augspec.load(f"inputs: {{{inputs}}}\nsteps: [{steps}]\n{rest}\n", steps=own, **options)


@augspec.step
def sea_haze(image, *, density: float = 0.3, rng):
    """Blends the picture towards white.

    Args:
        density: How far.
    """
    return image + (255 - image) * density * rng.uniform(0.5, 1)


def returning(make, **options):
    return augspec.step(name="mine", **options)(lambda image: make(image))


def test_a_step_sits_between_fused_ones():
    halve = returning(lambda image: image.astype("f8")[::-1] / 2)
    out = load("horizontal flip: {p: 1}, mine, rescale: {to: [0, 1]}", halve)(image=IMAGE)["image"]
    assert out.dtype == "f4" and np.allclose(out, IMAGE[::-1, ::-1] / 510, atol=1e-6)
    in_bytes = returning(lambda image: ~image, dtype="uint8")
    out = load("rescale: {to: [-1, 1]}, mine", in_bytes)(image=IMAGE)["image"]
    assert np.allclose(out, 1 - IMAGE / 127.5, atol=1e-6)


def test_keys_are_typed_drawn_and_traced():
    seen = []

    @augspec.step
    def probe(image, *, a_b: float, n: int = 2, on=True, mode: Literal["x", "y"] = "x", at: "list[int] | None" = None):
        seen.append((a_b, n, on, mode, at))
        return image

    pipeline = load("probe: {a b: [1, 2], n: [3, 4], mode: y, at: [5, 6], p: 0.5}", probe)
    pipeline.batch(image=[IMAGE] * 200, epoch=0, index=range(200))
    assert 70 < len(seen) == len({keys[0] for keys in seen}) < 130 and all(1 <= keys[0] <= 2 for keys in seen)
    assert {repr(keys[1:]) for keys in seen} == {"(3, True, 'y', [5, 6])", "(4, True, 'y', [5, 6])"}
    (drawn,) = load("probe: {a b: 1}", probe).parameters(image=IMAGE, epoch=0, index=0)
    assert drawn["draws"] == {"a b": 1.0, "n": 2, "on": True, "mode": "x", "at": None}
    for keys, said in [("{}", "a b"), ("{a b: 1, mode: z}", "`x`"), ("{a b: 1, n: 1.5}", "1.5"), ("{a c: 1}", "`a b`")]:
        with pytest.raises(augspec.ConfigError, match=said):
            load(f"probe: {keys}", probe)


def test_draws_are_keyed_by_sample_epoch_step_and_view():
    def levels(steps, epoch=0, index=(0, 1), **options):
        pipeline = load(steps, sea_haze, inputs="image: {kind: image, dtype: float32, range: [0, 255]}", **options)
        out = pipeline.batch(image=np.zeros((len(index), 2, 2, 3), "f4"), epoch=epoch, index=index)
        return out.get("v", out.get("image"))[..., 0, 0, 0].ravel().tolist()

    first = levels("sea haze", threads=1)
    assert levels("sea haze", threads=2) == first and levels("horizontal flip, sea haze", index=[1]) == first[1:]
    assert len({*first, *levels("sea haze", epoch=1), *levels("sea haze: {id: other}")}) == 6
    assert len(set(levels("views: {into: v, count: 3, steps: [one of: {steps: [sea haze]}]}"))) == 6


def test_several_fields_new_fields_and_redirection():
    @augspec.step(returns={"edges": {"kind": "map", "channels": 1, "dtype": "float32"}})
    def outline(image, mask):
        return {"edges": np.gradient(image[..., 0], axis=1), "mask": mask + 1}

    inputs = "image: {kind: image}, mask: {kind: mask}"
    out = load("outline, vertical flip: {p: 1}", outline, inputs=inputs)(image=IMAGE, mask=IMAGE[..., 1] // 9)
    assert np.array_equal(out["edges"][::-1, :, 0], np.gradient(IMAGE[..., 0].astype("f4"), axis=1))
    assert np.array_equal(out["mask"][::-1], IMAGE[..., 1] // 9 + 1) and np.array_equal(out["image"][::-1], IMAGE)
    with pytest.raises(augspec.ConfigError, match="reads `mask`"):
        load("outline", outline)
    pair = load("mine: {fields: [b]}", returning(lambda image: image * 0), inputs="a: {kind: image}, b: {kind: image}")
    out = pair(a=IMAGE, b=IMAGE)
    assert np.array_equal(out["a"], IMAGE) and not out["b"].any()


def test_a_step_sees_and_moves_boxes():
    @augspec.step
    def first_only(boxes, ids):
        return {"boxes": boxes[:1] + 1, "ids": ids[:1]}

    inputs = f"{GREY}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}"
    given = {"image": noise(20, 20), "boxes": [[0, 0, 2, 2], [6, 6, 9, 9], [7, 7, 9, 9]], "ids": [1, 2, 3]}
    out = load("center crop: {size: 10}, first only", first_only, inputs=inputs)(**given)
    assert (out["boxes"].tolist(), out["ids"].tolist()) == ([[2, 2, 5, 5]], [2])
    with refused("`boxes` has 1 rows, and `ids` has 3"):
        load("fewer", augspec.step(name="fewer")(lambda boxes: boxes[:1]), inputs=inputs)(**given)


def test_a_batch_step_gets_the_stack():
    images = noise(4, 6, 6, 3)
    pipeline = load("mine", returning(lambda image: image[::-1], batch=True))
    assert np.array_equal(pipeline.batch(image=images)["image"], images[::-1])
    with refused("mine"):
        pipeline.batch(image=[IMAGE, images[0]])


OBJECTS = f"{GREY}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}"
THREE = {
    "image": noise(3, 20, 20),
    "boxes": [[[1, 1, 4, 4], [2, 2, 6, 6], [3, 3, 8, 8]], [], [[5, 5, 9, 9]]],
    "ids": [[1, 2, 3], [], [4]],
}


def on_objects(function, steps="mine", inputs=OBJECTS, given=THREE):
    return load(steps, augspec.step(name="mine", batch=True)(function), inputs=inputs).batch(**given)


@pytest.mark.parametrize("steps", ["mine", "mine: {per sample: true}"])
@pytest.mark.parametrize("order", [[2, 1, 0], [1, 2, 0], [0, 0, 2]])
def test_objects_keep_their_counts_when_a_batch_step_reorders_samples(order, steps):
    out = on_objects(lambda image, boxes, ids: {"image": image[order], "boxes": boxes[order], "ids": ids[order]}, steps)
    for name in "boxes", "ids":
        got = [rows[:count].tolist() for rows, count in zip(out[name], out["boxes count"], strict=True)]
        assert got == [THREE[name][origin] for origin in order]


def test_polygons_keep_their_counts_too():
    given = {"image": noise(2, 20, 20), "polygons": [[[1, 1, 9, 1, 9, 9], [2, 2, 8, 2, 8, 8, 2, 8]], []]}
    out = on_objects(lambda polygons: polygons[::-1], inputs=f"{GREY}, polygons: {{kind: polygons}}", given=given)
    assert out["polygons count"].tolist() == [0, 2]


@pytest.mark.parametrize("shift", [1, np.arange(3).reshape(3, 1, 1), np.arange(9).reshape(3, 3, 1) / 4], ids=np.size)
def test_arithmetic_on_the_padding_of_a_batch_makes_no_objects(shift):
    out = on_objects(lambda boxes: boxes + shift)
    assert out["boxes count"].tolist() == [3, 0, 1]
    assert np.array_equal(out["boxes"][0], (on_objects(lambda boxes: boxes)["boxes"] + shift)[0])


def test_counts_that_cannot_follow_a_batch_step_are_an_error():
    with refused("moved `boxes` between samples and also changed them"):
        on_objects(lambda boxes, ids: {"boxes": boxes[::-1] + 1, "ids": ids[::-1]})
    with refused("moved `boxes` between samples and also changed them"):
        on_objects(lambda boxes, ids: {"boxes": boxes[::-1] * 2, "ids": ids[::-1]})
    with refused("padded to 3 rows and gave 6"):
        on_objects(lambda boxes: np.concatenate([boxes, boxes[::-1]], axis=1))
    with refused("`boxes` has 1 rows, and `ids` has 3"):
        on_objects(lambda boxes: boxes[::-1])


def test_what_a_function_keeps_or_changes_is_its_own(tmp_path):
    kept = []

    @augspec.step(dtype="uint8")
    def vandal(image):
        for old in kept:
            old[:] = 7
        image += 1
        kept.append(image[:])
        return image

    steps = "views: {into: v, count: 2, steps: [vandal]}"
    loader = load(steps, vandal, rest="data: {cache: 1 MiB}\nkeep: [image, v]").loader(photos(tmp_path, 3))
    clean = np.stack([noise(24, 32, 3, seed=i) for i in range(3)])
    for batch in [batch for _ in range(3) for batch in loader]:
        assert np.array_equal(batch["image"], clean) and np.array_equal(batch["v"], np.stack([clean + 1] * 2, 1))
    given = IMAGE.copy()
    load("vandal", vandal)(image=given)
    assert np.array_equal(given, IMAGE)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda image: image[1:], "[11, 16, 3], and not float32 [12, 16, 3]"),
        (lambda image: image.astype("i4"), "as int32"),
        (lambda image: {"imag": image}, "`imag`"),
        (lambda image: None, "return an array"),
        (lambda image: "text", "give numbers"),
    ],
)
def test_a_wrong_result_names_the_step(make, said):
    with pytest.raises(augspec.DataError) as caught:
        load("mine", returning(make))(image=IMAGE)
    told = "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])])
    assert said in told and "`mine`" in told


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()], ids=repr)
def test_an_exception_arrives_as_it_is(error, threads, tmp_path):
    def fail(image):
        raise error

    pipeline = load("invert, mine", returning(fail), rest="data: {on error: skip}", threads=threads)
    with pytest.raises(type(error)) as caught:
        list(pipeline.loader(photos(tmp_path, 3)))
    assert caught.value is error and traceback.extract_tb(error.__traceback__)[-1].name == "fail"
    assert re.search(r"000\.png.*`mine`.*:2:", error.__notes__[-1])


def test_mistakes_in_a_definition_and_a_missing_step():
    with pytest.raises(augspec.ConfigError, match=r"steps=\[.*--steps"):
        load("sea haze")
    for function, said in [
        (lambda image, gain=1: image, "put `\\*` before"),
        (lambda image, **keys: image, "name each"),
        (lambda image, *, gain: image, "annotate"),
        (lambda image, *, p=0.5: image, "rename"),
        (lambda *, gain=1: 0, "reads no field"),
    ]:
        with pytest.raises(augspec.ConfigError, match=said):
            load("mine", augspec.step(name="mine")(function))
    with pytest.raises(augspec.ConfigError, match=r"@augspec\.step"):
        load("invert", print)
    with pytest.raises(augspec.ConfigError, match="mapp"):
        load("mine", returning(abs, returns={"edges": {"kind": "mapp"}}))


def test_names_and_versions():
    assert not load("invert", augspec.step(name="invert")(lambda image: image * 0))(image=IMAGE)["image"].any()
    prints = [load("invert", augspec.step(name="invert", version=v)(sea_haze.__wrapped__)).fingerprint for v in (1, 2)]
    assert len({*prints, load("invert").fingerprint}) == 3
    assert load("invert", sea_haze).fingerprint == load("invert").fingerprint
    assert load("sea haze", sea_haze).fingerprint == load("sea_haze: {density: 0.3}", sea_haze).fingerprint


def run_once(pipeline):
    return as_bytes([pipeline.batch(image=[IMAGE] * 4, epoch=1, index=range(4))])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes(method, tmp_path):
    pipeline = load("sea haze: {density: [0, 1]}", sea_haze, threads=2)
    next(iter(loader := pipeline.loader(photos(tmp_path, 8), batch_size=1)))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(run_once, [pipeline]) == run_once(pipeline)
    assert b"sea_haze" in pickle.dumps(pipeline) and len(loader) == 8


def test_python_may_exit_while_a_loader_is_in_a_step(tmp_path):
    code = """
import sys, time, augspec
@augspec.step
def slow(image):
    for _ in range(20):
        time.sleep(0.005)
    return image
batches = augspec.load("steps: [slow]", threads=2, steps=[slow]).loader(sys.argv[1], batch_size=2).repeat()
print(len(next(batches)["image"]))
"""
    assert python(code, photos(tmp_path, 8)) == "2\n"


def test_the_command_takes_a_file_of_steps(tmp_path):
    config, given = EXAMPLE.with_suffix(".yaml"), ("--steps", EXAMPLE)
    assert "--steps" in cli("check", config, status=1) and "0 errors" in cli("check", config, *given)
    cli("run", config, "--output", tmp_path / "out", *given)
    assert "verified" in cli(*given, "verify", tmp_path / "out")
    assert "fourier mix" in cli("explain", config, *given)
    for text, said in [("x = 1", "no step"), ("\n1 / 0", "ZeroDivisionError.*bad.py:2"), ("def (", "SyntaxError")]:
        assert re.search(said, cli("schema", "--steps", save(tmp_path / "bad.py", text), status=1))


def test_the_examples_sweep_and_resume(tmp_path, capsys):
    folder, widths = photos(tmp_path / "in", 16), []
    for values in ("0,1", "0,0.5,1"):
        sweep = ("--vary", f"variables.strength={values}", "--output", tmp_path / "sweep.png")
        cli("preview", EXAMPLE.with_suffix(".yaml"), folder, "--steps", EXAMPLE, *sweep)
        widths.append(Image.open(tmp_path / "sweep.png").width)
    assert 3.8 < widths[1] / (widths[1] - widths[0]) < 4.3
    runpy.run_path(str(EXAMPLE))["main"](folder)
    assert capsys.readouterr().out.count(": same") == 2
    command = ["cargo", "run", "--locked", "--quiet", "--profile=test", "--example", "own_step", folder]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    mild, strong = map(float, re.findall(r"by ([\d.]+)", printed))
    assert printed.count(": same") == 2 and 0 < mild < strong


def test_errors_name_the_keys_that_the_user_wrote():
    step = augspec.step(lambda image: image, name="same", returns={"mask": {"kind": "mask", "frames": "all"}})
    with pytest.raises(augspec.ConfigError, match="(?s)step.returns.mask.frames.*any") as of_step:
        augspec.load({"steps": ["same"]}, steps=[step])
    with pytest.raises(augspec.ConfigError, match=r"config.steps.0.gamma.gamma") as of_mapping:
        augspec.load({"steps": [{"gamma": {"gamma": "high"}}]})
    assert "untagged" not in str(of_step.value) and '"gamma":' not in str(of_mapping.value)
