"""Clips, missing pixels, and the files of flow."""

import struct

import augspec
import numpy as np
import pytest
import tifffile
from helpers import CONFIGS, ROOT, as_bytes, cli, cut_in_half, load, noise, python, refused, save
from PIL import Image

CLIP = "image: {kind: image, frames: any}"
RANDOM = "random resized crop: {size: 12}, horizontal flip, rotate: {angle: [-20, 20]}, color jitter: {hue: 0.3}"


def test_every_frame_gets_the_draws_of_a_picture():
    clip, masks, scene = noise(3, 20, 24, 3), noise(3, 20, 24, seed=1), noise(20, 24, seed=2)
    boxes, ids = np.array([[[6 + t, 6, 15, 14], [8, 7, 17 + t, 13]] for t in range(3)]), np.arange(6).reshape(3, 2)

    def run(frames, **fields):
        inputs = f"""image: {{kind: image{frames}}}, masks: {{kind: mask, fill: 9{frames}}}, scene: {{kind: mask, fill: 9}},
            boxes: {{kind: boxes{frames}}}, ids: {{kind: label, of: boxes}}"""
        return load(RANDOM, inputs, "outputs: {image: {layout: chw}}")(epoch=0, index=3, scene=scene, **fields)

    out = run(", frames: 3", image=clip, masks=masks, boxes=boxes, ids=ids)
    for t in range(3):
        for name, wanted in run("", image=clip[t], masks=masks[t], boxes=boxes[t], ids=ids[t]).items():
            assert np.array_equal(out[name] if name == "scene" else out[name][t], wanted), name


def test_each_frame_has_noise_of_its_own():
    first, second = load("gaussian noise: {std: 9}", CLIP)(image=np.full((2, 8, 8, 3), 100, "u1"))["image"]
    assert (first != second).mean() > 0.8


def test_sample_frames():
    def taken(keys, count=10):
        pipeline, clip = (
            load(f"sample frames: {{{keys}}}", CLIP),
            np.arange(count, dtype="u1").repeat(3).reshape(-1, 1, 1, 3),
        )
        return {tuple(pipeline(epoch=0, index=index, image=clip)["image"][:, 0, 0, 0]) for index in range(60)}

    assert taken("count: 3, stride: 3") == {(start, start + 3, start + 6) for start in range(4)}
    assert taken("count: 2, stride: [1, 2], start: 0") == {(0, 1), (0, 2)}
    assert taken("count: 4, start: 0.5") == {(3, 4, 5, 6)}
    assert taken("count: 4, stride: 2, if smaller: pad", 4) == {(0, 2, 3, 3)}
    with refused("need 7, but the clip has 4"):
        taken("count: 4, stride: 2", 4)


def test_clips_that_do_not_fit():
    with refused("`image` has 3 frames, but in sample 0 it has 2.*sample frames"):
        load("", CLIP).batch(image=[noise(2, 4, 4, 3), noise(3, 4, 4, 3)])
    with refused("put its frames on a first axis"):
        load("", CLIP)(image=noise(4, 4, 3))
    with refused("frames: any"):
        load("", "image: {kind: image, frames: 4}")(image=noise(3, 4, 4, 3))
    for step, message in ("mixup", "put `sample frames` before"), ("channel stats", "several views or frames"):
        with pytest.raises(augspec.ConfigError, match=message):
            load(step, CLIP)


def test_clips_mix_and_pass_steps_of_your_own_frame_by_frame():
    @augspec.step
    def lift(image, *, rng):
        return image + rng.uniform()

    clips = noise(2, 3, 8, 8, 3)
    whole = load("cutmix, lift", "image: {kind: image, frames: 3}", steps=[lift]).batch(
        epoch=0, index=[4, 5], image=clips
    )
    each = [
        load("cutmix, lift", steps=[lift]).batch(epoch=0, index=[4, 5], image=clips[:, t])["image"] for t in range(3)
    ]
    assert np.array_equal(whole["image"], np.stack(each, 1))


def test_a_clip_is_a_folder_an_array_or_pages(tmp_path):
    for number, name in enumerate(["run/v.1", "run/v.2", "walk/v.1"]):
        clip = noise(11 + number, 16, 20, 3, seed=number)
        for t, frame in enumerate(clip):
            save(tmp_path / f"folders/{name}/frame{t + 1}.png", frame)
        np.save(save(tmp_path / f"arrays/{name}.npy", b""), clip)
        tifffile.imwrite(save(tmp_path / f"pages/{name}.tif", b""), clip, photometric="rgb")

    def read(folder, keys="", data=""):
        steps, inputs = (
            "sample frames: {count: 4, stride: 3}, random crop: {size: 8}",
            f"image: {{kind: image, frames: any{keys}}}",
        )
        return as_bytes(load(steps, inputs, f"data: {{labels: folders{data}}}").loader(tmp_path / folder))

    assert (
        read("folders") == read("arrays") == read("pages", ", pages: frames") == read("folders", data=", cache: 1 MB")
    )
    assert np.array_equal(load("", CLIP)(image=tmp_path / "folders/walk/v.1")["image"], clip)
    cli("run", CONFIGS / "kinetics.yaml", tmp_path / "folders", "--output", tmp_path / "out")
    cli("verify", tmp_path / "out")

    cut_in_half(tmp_path / "folders/walk/v.1/frame2.png")
    assert np.array_equal(
        load("sample frames: {count: 3, stride: 2, start: 0}", CLIP)(image=tmp_path / "folders/walk/v.1")["image"],
        clip[:5:2],
    )
    save(tmp_path / "folders/walk/v.1/frame2.png", noise(4, 4, 3))
    with refused(r"frame2\.png.*the clip's first frame is uint8 \[16, 20, 3\]"):
        load("", CLIP)(image=tmp_path / "folders/walk/v.1")
    with refused("it is one picture"):
        load("", CLIP)(image=tmp_path / "folders/walk/v.1/frame1.png")


def with_holes(dtype="i2", nodata=-9999):
    raster = noise(30, 40, 2, dtype=dtype) + 1
    raster[10:14, 20:23], raster[0, 0, 1] = nodata, nodata
    return raster


@pytest.mark.parametrize(
    "steps",
    [
        "resize: {scale: 0.6}",
        "resize: {scale: 1.7, interpolation: bicubic}",
        "gaussian blur: {sigma: 0.5}",
        "instance normalize",
        "auto contrast",
        "rotate: {angle: [20, 20], border: edge}",
    ],
)
def test_nodata_is_nan_between_steps(steps):
    raster = with_holes()
    floats = np.where(raster == -9999, np.nan, raster).astype("f4")

    def run(keys, image, dtype):
        inputs = f"image: {{kind: image, channels: 2, range: [0, 300], {keys}}}"
        return load(steps, inputs, f"outputs: {{image: {{dtype: {dtype}}}}}")(epoch=0, index=0, image=image)["image"]

    wanted = run("dtype: float32", floats, "float32")
    assert 0 < np.isnan(wanted).mean() < 0.1
    np.testing.assert_allclose(run("dtype: int16, nodata: -9999", raster, "float32"), wanted, atol=1e-4)
    if "normalize" not in steps:
        assert np.array_equal(
            run("dtype: int16, nodata: -9999", raster, "int16"), np.nan_to_num(wanted.round(), nan=-9999)
        )


@pytest.mark.parametrize(
    "step",
    [
        "pad: {size: 50}",
        "rotate: {angle: [30, 30]}",
        "affine: {scale: 0.7}",
        "affine: {scale: 0.7, interpolation: bicubic}",
        "rotate: {angle: [30, 30], interpolation: nearest}",
    ],
)
def test_the_outside_is_missing_too(step):
    inputs = "image: {kind: image, channels: 2, dtype: int16, nodata: -9999}, inside: {kind: mask, fill: 0}"
    out = load(f"{step}, replace nan: {{value: -1, into: valid}}", inputs)(
        image=np.full((30, 40, 2), 7, "i2"), inside=np.ones((30, 40), "u1")
    )
    assert np.array_equal(out["image"][..., 0], np.where(out["valid"], 7, -1))
    assert (out["valid"] <= out["inside"]).all() and out["valid"].sum() > 0.75 * out["inside"].sum()


def test_replace_nan_marks_what_every_field_has():
    depth = noise(30, 40, dtype="f4")
    depth[5, 6] = np.nan
    inputs = "image: {kind: image, channels: 2, dtype: int16, nodata: -9999}, depth: {kind: map}"
    out = load("replace nan: {value: 3, into: valid}", inputs)(image=with_holes(), depth=depth)
    assert (
        np.array_equal(out["valid"], (with_holes() != -9999).all(-1) & ~np.isnan(depth)) and out["valid"].dtype == "u1"
    )
    assert np.array_equal(out["image"], with_holes(nodata=3)) and out["depth"][5, 6] == 3
    with pytest.raises(augspec.ConfigError, match="uint8 does not hold their -9999"):
        load("", inputs, "outputs: {image: {dtype: uint8}}")


def geotiff(path, raster, nodata, **options):
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(path, raster, extratags=tags, photometric="minisblack", planarconfig="contig", **options)


@pytest.mark.parametrize("data", ["", "cache: 1 MB"])
def test_each_geotiff_names_its_own_nodata(tmp_path, data):
    for name, nodata in ("a", 0), ("b", 65535):
        geotiff(tmp_path / f"{name}.tif", with_holes("u2", nodata), nodata)
    pipeline = load(
        "horizontal flip: {p: 1}", "image: {kind: image, channels: 2, dtype: uint16, nodata: tag}", f"data: {{{data}}}"
    )
    (batch,) = pipeline.loader(tmp_path)
    assert np.array_equal(batch["image"][:, :, ::-1], [with_holes("u2", 0), with_holes("u2", 65535)])
    found = pipeline.statistics(tmp_path)["image"]
    np.testing.assert_allclose(found["mean"], np.nanmean(with_holes("f4", np.nan), (0, 1)), rtol=1e-5)
    geotiff(tmp_path / "c.tif", with_holes("u2", 0), None)
    (batch,) = pipeline.loader(tmp_path)
    assert np.array_equal(batch["image"][2, :, ::-1], with_holes("u2", 0))


def test_windows_are_stitched_into_the_original(tmp_path):
    raster = noise(700, 1100, 4, dtype="u2")
    geotiff(tmp_path / "large.tif", raster, 0, tile=(128, 128))
    python(
        (ROOT / "examples/stitch_windows.py").read_text(),
        tmp_path / "large.tif",
        tmp_path / "out.npy",
        "--channels",
        4,
        "--dtype",
        "uint16",
    )
    assert np.array_equal(np.load(tmp_path / "out.npy"), raster)
    (batch,) = augspec.load(CONFIGS / "geotiff-windows.yaml").loader(tmp_path / "large.tif")
    assert np.array_equal(batch["valid"][-1], raster[-512:, -512:].all(-1))


def test_flo_and_pfm(tmp_path):
    flow = np.random.default_rng(0).normal(size=(5, 7, 2)).astype("<f4")
    padded = np.dstack([flow, np.zeros((5, 7), "f4")])[::-1]
    files = {
        "a.flo": b"PIEH" + struct.pack("<2i", 7, 5) + flow.tobytes(),
        "little.pfm": b"PF\n7 5\n-1.0\n" + padded.tobytes(),
        "big.pfm": b"PF\r\n7 5\r\n1\r\n" + padded.astype(">f4").tobytes(),
    }
    pipeline = load("", "flow: {kind: map, holds: flow}")
    for name, content in files.items():
        save(tmp_path / name, content)
        with refused("truncated"):
            pipeline(flow=content[:-5])
    (batch,) = pipeline.loader(tmp_path)
    assert np.array_equal(batch["flow"], [flow] * 3)
    Image.fromarray(flow[..., 0].copy()).save(tmp_path / "by pillow.pfm")
    disparity = load("", "disparity: {kind: map, holds: disparity}")(disparity=tmp_path / "by pillow.pfm")
    assert np.array_equal(disparity["disparity"], flow[..., :1])
