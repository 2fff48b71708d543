"""Kinds of fault that users of other libraries have reported. Seeds, resuming and threads are in their own files."""

import io
import struct
import zlib

import augspec
import numpy as np
import pytest
from helpers import GREY, cut_in_half, load, noise, photos, refused, save
from PIL import Image

MASKED = f"{GREY}, mask: {{kind: mask, fill: 255}}"
ONE = {"epoch": 0, "index": 0}


def mask_after(steps, ids):
    return load(steps, MASKED)(image=np.uint8(ids), mask=np.uint8(ids), **ONE)["mask"]


def test_masks_are_never_blended():
    assert mask_after("resize: {size: [1, 2]}", [[2, 2, 9, 9], [2, 2, 9, 9]]).tolist() == [[2, 9]]
    assert mask_after("resize: {size: [1, 2]}", [[0, 1, 2, 3, 4, 5]]).tolist() == [[1, 4]]


def test_nesting_leaves_masks_alone():
    shear, ids = "affine: {shear x: [10, 30], border: edge}", noise(16, 16) // 128 * 7
    nested = mask_after(f"sequence: {{steps: [one of: {{steps: [{shear}]}}]}}", ids)
    assert set(nested.flat) == {0, 7} and np.array_equal(nested, mask_after(shear, ids)) and (nested != ids).any()


def test_masks_get_their_own_fill():
    assert mask_after("affine: {translate x: 0.34}", [[0, 1, 2]]).tolist() == [[255, 0, 1]]
    assert mask_after("pad: {padding: [1, 0, 0, 0]}", [[0, 1, 2]]).tolist() == [[255, 0, 1, 2]]
    assert mask_after("rotate: {angle: 90}", [[0, 1, 2]]).tolist() == [[255, 1, 255]]


@pytest.mark.parametrize("extension", ["png", "gif", "bmp", "tif"])
def test_a_palette_mask_gives_its_indices(extension, tmp_path):
    mask = Image.fromarray(np.uint8([[0, 1, 2]]))
    mask.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    mask.save(path := tmp_path / f"mask.{extension}")
    for given in (path, mask):
        assert load("", "mask: {kind: mask, dtype: uint16}")(mask=given)["mask"].tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("bits", "compression", "pixels"),
    [(1, 0, b"\x60\0\0\0"), (4, 0, b"\x01\x10\0\0"), (8, 1, b"\1\0\2\1\0\1"), (4, 2, b"\2\x01\1\x10\0\1")],
)
def test_packed_and_run_length_bmp(bits, compression, pixels):
    header = struct.pack(
        "<2sI4xIIiiHHII8xI4x", b"BM", 62 + len(pixels), 62, 40, 3, 1, 1, bits, compression, len(pixels), 2
    )
    file = header + bytes([3, 2, 1, 0, 30, 20, 10, 0]) + pixels
    out = load("", "image: {kind: image}, mask: {kind: mask}")(image=file, mask=file)
    assert (out["mask"].tolist(), out["image"].tolist()) == ([[0, 1, 1]], [[[1, 2, 3], [10, 20, 30], [10, 20, 30]]])


def test_a_keypoint_at_the_edge_is_kept_and_pairs_swap():
    flip = load("horizontal flip: {p: 1}", f"{GREY}, points: {{kind: keypoints, flip pairs: [[1, 2]]}}")
    assert flip(image=noise(4, 25), points=[[24.5, 1], [3, 2], [9, 3]])["points"].tolist() == [
        [0.5, 1],
        [16, 3],
        [22, 2],
    ]


def test_a_box_takes_its_label_and_mask_along():
    inputs = f"{GREY}, boxes: {{kind: boxes}}, ids: {{kind: label, of: boxes}}, masks: {{kind: mask, of: boxes}}"
    masks, crop = noise(2, 10, 10), load("crop: {box: [5, 5, 10, 10]}", inputs)
    out = crop(image=noise(10, 10), boxes=[[0, 0, 2, 2], [6, 6, 9, 9]], ids=[4, 8], masks=masks)
    assert (out["boxes"].tolist(), out["ids"].tolist(), out["boxes count"]) == ([[1, 1, 4, 4]], [8], 1)
    assert np.array_equal(out["masks"], masks[1:, 5:, 5:])


def test_a_box_may_overshoot_by_rounding_only():
    pipeline = load("", f"{GREY}, boxes: {{kind: boxes, normalized: true}}")
    assert pipeline(image=noise(9, 9), boxes=[[0, 0, 1, 1.00000002]])["boxes"].tolist() == [[0, 0, 1, 1]]
    with refused("box 1 of `boxes`"):
        pipeline(image=noise(9, 9), boxes=[[0, 0, 1, 1], [0, 0, 1, 1.2]])


@pytest.mark.parametrize("bands", [10, 192])
def test_every_band_is_filled(bands):
    image, shift = (
        noise(4, 8, bands),
        load("affine: {translate x: 0.25, fill: 114}", f"image: {{kind: image, channels: {bands}}}"),
    )
    shifted = shift(image=image)["image"]
    assert (shifted[:, :2] == 114).all() and np.array_equal(shifted[:, 2:], image[:, :6])


def test_the_declared_range_rules():
    def neutral(white):
        inputs = f"image: {{kind: image, channels: 1, dtype: float32, range: [0, {white}]}}"
        return load("brightness contrast: {brightness: 0, contrast: 0}", inputs)(image=np.float32([[0, 100, 200]]))

    assert neutral(255)["image"].ravel().tolist() == [0, 100, 200]
    with refused("outside its range"):
        neutral(1)


def test_gamma_below_black_is_black():
    darken = load(
        "brightness contrast: {brightness: -0.5}, gaussian noise: {std: 0, mean: -1}, gamma: {gamma: 1.2}, rescale: {to: [0, 1]}",
        GREY,
    )
    assert darken(image=np.uint8([[0]]))["image"].item() == 0


@pytest.mark.parametrize("size", [3, 1])
@pytest.mark.parametrize("step", ["mixup", "cutmix", "mosaic: {size: 8}"])
def test_mixed_labels_follow_the_pixels(step, size):
    images = np.repeat(np.eye(3, dtype="u1")[:size] * 255, 64, 0).reshape(size, 8, 8, 3)
    pipeline = load(f"{step}, rescale: {{to: [0, 1]}}", "image: {kind: image}, label: {kind: label, classes: 3}")
    for epoch in range(8):
        out = pipeline.batch(image=images, label=range(size), epoch=epoch, index=range(size))
        assert np.allclose(out["label"].sum(1), 1) and np.allclose(out["label"], out["image"].mean((1, 2)), atol=1e-5)


@pytest.mark.parametrize(("antialias", "wanted"), [("true", [118, 118]), ("false", [0, 0])])
def test_antialiasing(antialias, wanted):
    resize = load(f"resize: {{size: [1, 2], antialias: {antialias}}}", GREY)
    assert resize(image=np.uint8([[255, 0, 0, 255, 255, 0, 0, 255]]))["image"].ravel().tolist() == wanted


@pytest.mark.parametrize(("exif", "wanted"), [("apply", [[4, 1], [5, 2], [6, 3]]), ("ignore", [[1, 2, 3], [4, 5, 6]])])
def test_exif(exif, wanted, tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    path = save(tmp_path / "a.png", np.uint8([[1, 2, 3], [4, 5, 6]]), exif=tags)
    assert load("", GREY, f"data: {{exif: {exif}}}")(image=path)["image"][..., 0].tolist() == wanted


def test_cmyk(tmp_path):
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(path := tmp_path / "a.jpg")
    assert np.abs(load("")(image=path)["image"].astype(int) - [255, 0, 0]).max() <= 2


@pytest.mark.parametrize("step", ["random crop: {size: 9}", "random crop: {size: 9, shared: true}"])
@pytest.mark.parametrize("broken", [0, 1])
def test_a_broken_jpeg_changes_no_other_sample(step, broken, tmp_path):
    def batch(on_error):
        return next(iter(load(step, rest=f"data: {{on error: {on_error}}}").loader(tmp_path)))

    photos(tmp_path, 3, "jpg", (64, 64))
    whole = batch("fail")["image"]
    cut_in_half(tmp_path / f"00{broken}.jpg")
    with refused(f"00{broken}.jpg"):
        batch("fail")
    with pytest.warns(augspec.DataWarning, match=f"00{broken}.jpg"):
        assert np.array_equal(batch("skip")["image"], np.delete(whole, broken, 0))


def test_an_unknown_key_is_named():
    with pytest.raises(augspec.ConfigError, match="always_apply"):
        load("horizontal flip: {always_apply: true}")


def test_an_interlaced_png_owes_nothing_to_the_file_before_it():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    # The rows of Adam7's seven passes over 64×64 black bits, each with its filter byte.
    rows = bytes(
        sum(
            height * (1 + width // 8)
            for height, width in [(8, 8), (8, 8), (8, 16), (16, 16), (16, 32), (32, 32), (32, 64)]
        )
    )
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 1, 0, 0, 0, 1))
    black = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    Image.new("L", (64, 64), 255).save(white := io.BytesIO(), "PNG")
    pipeline = load("", GREY, threads=1)
    assert [pipeline(image=file)["image"].max() for file in (white.getvalue(), black)] == [255, 0]


def test_a_box_takes_its_keypoints_along():
    inputs = f"{GREY}, boxes: {{kind: boxes}}, pose: {{kind: keypoints, of: boxes, flip pairs: [[0, 1]]}}"
    pipeline = load("crop: {box: [10, 0, 20, 10]}, horizontal flip: {p: 1}", inputs)
    poses = [[[1, 1, 2], [2, 2, 2]], [[12, 3, 2], [8, 4, 2]]]
    out = pipeline.batch(image=noise(2, 10, 20), boxes=[[[0, 0, 5, 5], [8, 2, 15, 6]], []], pose=[poses, []])
    assert (out["pose"][0].tolist(), out["pose count"].tolist()) == ([[[12, 4, 0], [8, 3, 2]]], [1, 0])
    assert pipeline.preview()._repr_png_().startswith(b"\x89PNG")


def test_remap_merges_no_ids_and_keeps_the_fill():
    assert mask_after("pad: {padding: [1, 0, 0, 0]}, remap: {from: [], to: [], shift: -1}", [[1, 2]]).tolist() == [
        [255, 0, 1]
    ]
    with refused("id 0 to -1"):
        mask_after("remap: {from: [], to: [], shift: -1}", [[0, 1, 2]])


def test_an_expanding_quarter_turn_is_exact():
    image = noise(2, 3, 1)
    assert np.array_equal(load("rotate: {angle: 90, expand: true}", GREY)(image=image)["image"], np.rot90(image))


@pytest.mark.parametrize("step", ["instance normalize", "auto contrast", "color jitter: {contrast: [0.3, 0.3]}"])
def test_points_take_the_statistics_of_src(step):
    crop, image = "cropping: {dest size: 8, subsample: {N: 3}}", noise(8, 8, 1) // 2 + 20
    before, after = (load(steps, GREY)(image=image, **ONE) for steps in (crop, f"{crop}, {step}"))
    line = np.polyfit(before["src"].ravel(), after["src"].ravel(), 1)
    assert np.allclose(after["sampled"], np.polyval(line, before["sampled"]), atol=0.01)


def test_a_keypoint_that_a_lens_hides_is_not_visible():
    lens = load("optical distortion: {distortion: -0.5}", f"{GREY}, points: {{kind: keypoints}}")
    points = lens(image=noise(75, 75), points=[[9, 9, 2], [37.5, 37.5, 2]])["points"]
    assert points[0, 2] == 0 and points[1].tolist() == [37.5, 37.5, 2]
