"""What a file's numbers mean: ranges, missing pixels, masks, pages, and files that must line up."""

import io

import augspec
import numpy as np
import pytest
import rasterio
import tifffile
from helpers import cli, column, encoded, load, noise, refused, save
from PIL import Image

DEEP = "image: {kind: image, channels: 1, dtype: uint16"
MASKED = "image: {kind: image}, mask: {kind: mask, fill: 0"
FLOW = "first: {kind: image}, second: {kind: image}, flow: {kind: map, holds: flow}"
pytestmark = pytest.mark.filterwarnings("error::augspec.DataWarning", "ignore::rasterio.errors.NotGeoreferencedWarning")


def geotiff(path, pixels, west=0, mask=None, **keys):
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    about = dict(zip(("count", "height", "width"), bands.shape, strict=True), dtype=bands.dtype, **keys)
    grid = rasterio.Affine(10, 0, west, 0, -10, 5000)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "w", "GTiff", transform=grid, **about) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


def test_uint16_has_no_range_of_its_own():
    with pytest.raises(augspec.ConfigError, match="range: .0, 10000."):
        load("brightness contrast", DEEP + "}")
    pipeline = load("clip: {min: 500, max: 3000}, rescale: {to: [0, 1]}", DEEP + "}")
    assert pipeline(image=np.array([[0, 1750, 4000]], np.uint16))["image"].ravel() == pytest.approx([0, 0.5, 1])


def test_a_row_of_the_preview_has_one_stretch(tmp_path):
    np.save(tmp_path / "tile.npy", np.linspace(500, 1500, 64, dtype=np.uint16).reshape(1, 8, 8, 1))
    text = f"inputs: {{{DEEP}}}}}\nsteps: [gaussian noise: {{std: 0.001}}]"
    pictures = []
    for shift in 0, 400:
        pipeline = augspec.load(text, {"steps.0.mean": [shift, shift]})
        pipeline.preview(tmp_path / "tile.npy", draws=1).save(tmp_path / "page.html")
        assert f"8×8 {500 + shift}..{1500 + shift}" in (tmp_path / "page.html").read_text()
        pipeline.preview(tmp_path / "tile.npy", draws=1).save(tmp_path / "sheet.png")
        pictures.append(np.asarray(Image.open(tmp_path / "sheet.png").convert("L"), float))
    assert (pictures[1] - pictures[0] > 50).sum() > 100 * 100


def test_a_nodata_tag_must_be_answered(tmp_path):
    pixels = np.array([[1, -3.4e38], [2, 3]], np.float32)
    file = geotiff(tmp_path / "a.tif", pixels, nodata=-3.4e38)
    floats = "image: {kind: image, channels: 1, dtype: float32"
    with refused("`nodata: tag`.*`nodata: ignore`"):
        load("", floats + "}")(image=file)
    assert np.array_equal(load("", floats + ", nodata: ignore}")(image=file)["image"][..., 0], pixels)
    assert load("", floats + "}")(image=geotiff(tmp_path / "b.tif", pixels, nodata=0))["image"][0, 0] == 1


@pytest.mark.parametrize("kind", ["mask", "alpha", "padded"])
def test_what_nodata_tag_takes_for_missing(kind, tmp_path):
    pixels, shown = noise(40, 40, 3), np.tril(np.full((40, 40), 255, np.uint8))
    if kind == "alpha":
        file = geotiff(tmp_path / "a.tif", np.dstack([pixels, shown]), photometric="RGB", alpha="YES")
    else:
        file = geotiff(tmp_path / "a.tif", pixels, mask=shown if kind == "mask" else None)
    with rasterio.open(file) as opened:
        valid = np.pad(opened.dataset_mask() > 0, [(0, 0), (2, 0)])
    inputs = "image: {kind: image, nodata: tag}"
    result = load("pad: {padding: [2, 0, 0, 0]}, replace nan: {value: 0, into: valid}", inputs)(image=file)
    assert np.array_equal(result["valid"] > 0, valid)
    assert np.array_equal(result["image"][valid], np.pad(pixels, [(0, 0), (2, 0), (0, 0)])[valid])
    with refused("names no number for missing pixels"):
        load("pad: {padding: [2, 0, 0, 0]}", inputs)(image=file)
    if kind != "padded":
        with refused("names no number for missing pixels"):
            load("", inputs)(image=file)


@pytest.mark.parametrize(("nodata", "shift", "wanted"), [(65535, 60000, 65534), (0, -60000, 1), (9000, 999.7, 8999)])
def test_valid_pixels_stay_off_the_nodata_value(nodata, shift, wanted):
    pipeline = load(f"gaussian noise: {{std: 0.001, mean: [{shift}, {shift}]}}", DEEP + f", nodata: {nodata}}}")
    assert pipeline(image=np.array([[nodata, 8000]], np.uint16))["image"].ravel().tolist() == [nodata, wanted]


def test_what_an_own_step_does_to_holes_and_units():
    in_bytes = augspec.step(lambda image: image, name="bytes", dtype="uint8")
    pipeline = load("bytes", "image: {kind: image, channels: 1, dtype: float32, range: [0, 1]}", steps=[in_bytes])
    assert np.array_equal(pipeline(image=np.float32([[np.nan, 1]]))["image"].ravel(), [np.nan, 1], equal_nan=True)
    fractions = augspec.step(lambda image: image / 4000, name="fractions")
    with refused("as fractions.*`returns`"):
        load("fractions", DEEP + "}", steps=[fractions])(image=np.uint16([[1000, 3000]]))
    assert load("fractions", DEEP + "}", steps=[fractions])(image=np.uint16([[0, 1]]))["image"].max() == 0


def test_flow_that_a_step_exposes_is_missing():
    fields = {"first": noise(9, 9, 3), "second": noise(9, 9, 3), "flow": np.ones((9, 9, 2), np.float32)}
    flow = load("rotate: {angle: [45, 45]}", FLOW)(**fields)["flow"]
    assert np.isnan(flow[0, 0]).all()
    assert np.hypot(*flow[4, 4]) == pytest.approx(2**0.5)
    with pytest.raises(augspec.ConfigError, match="moves `second` and not `first`"):
        load("affine: {angle: [5, 9], fields: second}", FLOW)


@pytest.mark.parametrize(("turn", "size"), [(3, (4, 6)), (6, (4, 4))])
def test_a_turn_that_the_sizes_do_not_show(turn, size):
    exif = Image.Exif()
    exif[274] = turn
    fields = {"image": encoded(noise(*size, 3), "JPEG", exif=exif), "mask": encoded(noise(*size))}
    with refused("EXIF orientation.*`exif: apply`.*`exif: ignore`"):
        load("", MASKED + "}")(**fields)
    upright, stored = (load("", MASKED + "}", f"data: {{exif: {word}}}")(**fields) for word in ("apply", "ignore"))
    assert np.array_equal(upright["image"], np.rot90(stored["image"], 2 if turn == 3 else -1))
    exif[274] = 6
    with refused("turned by its EXIF"):
        load("", MASKED + "}")(image=encoded(noise(4, 6, 3), "JPEG", exif=exif), mask=noise(4, 6))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_mask_that_was_saved_as_jpeg(dtype):
    y, x = np.mgrid[:32, :32]
    disc = np.hypot(y - 16, x - 16) < 10
    fields = {"image": noise(32, 32, 3), "mask": encoded(np.dstack([disc] * 3).astype("u1") * 255, "JPEG")}
    with refused("`threshold: 128`"):
        load("", MASKED + "}")(**fields)
    pipeline = load("horizontal flip: {p: 1}", MASKED + f", dtype: {dtype}, threshold: 128}}")
    assert np.array_equal(pipeline(**fields)["mask"], disc[:, ::-1])
    levels = np.array([[0, 127, 128, np.iinfo(dtype).max]], dtype)
    assert pipeline(image=noise(1, 4, 3), mask=levels)["mask"].tolist() == [[1, 1, 0, 0]]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP"])
def test_a_map_has_a_palettes_indices(format):
    picture = Image.fromarray(np.uint8([[0, 1, 2]]))
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    picture.save(file := io.BytesIO(), format)
    assert load("", "depth: {kind: map}")(depth=file.getvalue())["depth"].ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("mode", ["1", "L"])
def test_the_pages_of_a_document_are_no_colours(mode, tmp_path):
    first, *others = (Image.fromarray(noise(8, 8, seed=seed)).convert(mode) for seed in range(3))
    first.save(tmp_path / "fax.tif", save_all=True, append_images=others)
    with pytest.warns(augspec.DataWarning, match="only its first page"):
        assert np.array_equal(load("")(image=tmp_path / "fax.tif")["image"], first.convert("RGB"))


@pytest.mark.parametrize(
    ("axes", "keys"), [("ZCYX", {"ome": True}), ("CZYX", {"ome": True}), ("ZCYX", {"imagej": True}), ("CZYX", {})]
)
def test_the_planes_of_a_stack_are_frames(axes, keys, tmp_path):
    planes = noise(3, 2, 5, 6, dtype="u2")
    stored = planes if axes == "ZCYX" else planes.swapaxes(0, 1)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", metadata={"axes": axes}, **keys)
    inputs = "image: {kind: image, channels: 2, dtype: uint16, frames: any, pages: frames}"
    assert np.array_equal(load("", inputs)(image=tmp_path / "a.tif")["image"], planes.transpose(0, 2, 3, 1))


def test_a_band_that_is_lacking_is_no_alpha(tmp_path):
    with refused("1 channel and not 4"):
        load("", "image: {kind: image, channels: 4, dtype: uint16}")(
            image=geotiff(tmp_path / "a.tif", noise(4, 4, dtype="u2"))
        )


def test_frames_go_with_their_own_masks_and_dates(tmp_path):
    for folder, numbers in ("images", (1, 2, 3)), ("masks", (1, 3, 4)):
        for number in numbers:
            save(tmp_path / folder / f"frame_{number}.png", noise(4, 4))
    clips = load("", "image: {kind: image, frames: any}, mask: {kind: mask, frames: any}")
    with refused("frame 2 of `image` would go with frame 3 of `mask`"):
        clips(image=tmp_path / "images", mask=tmp_path / "masks")
    dated = load(
        "sample frames: {count: 4, stride: 2}", "image: {kind: image, frames: 12}, date: {kind: label, frames: 12}"
    )
    days = np.arange(12, dtype=np.uint8) * 10
    result = dated(image=np.broadcast_to(days[:, None, None, None], (12, 2, 2, 3)), date=days)
    assert result["date"].tolist() == result["image"][:, 0, 0, 0].tolist()


@pytest.mark.parametrize("is_fine_first", [False, True])
def test_the_source_matrix_leads_to_the_source_path(is_fine_first, tmp_path):
    inputs = ["coarse: {kind: image}", "fine: {kind: image, like: coarse, scale: 6}"][:: -1 if is_fine_first else 1]
    data = {
        "coarse": [save(tmp_path / "coarse.png", noise(4, 5, 3))],
        "fine": [save(tmp_path / "fine.png", noise(24, 30, 3))],
    }
    batch = next(iter(load("", ", ".join(inputs), "keep: [fine]\ndata: {metadata: [path, size, matrix]}").loader(data)))
    width, height = Image.open(batch["source path"][0]).size
    assert batch["source matrix"][0] @ [30, 24, 1] == pytest.approx([width, height, 1])
    assert column([batch], "source size") == [[height, width]]


def test_geotiffs_on_other_grids_are_no_pair(tmp_path):
    image = geotiff(tmp_path / "image.tif", noise(8, 8, 3))
    assert load("", MASKED + "}")(image=image, mask=geotiff(tmp_path / "mask.tif", noise(8, 8)))["mask"].shape == (8, 8)
    with refused("one grid"):
        load("", MASKED + "}")(image=image, mask=geotiff(tmp_path / "mask.tif", noise(8, 8), west=10))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_is_whole_by_its_data_and_not_by_its_end_marker(progressive):
    file = encoded(noise(64, 80, 3), "JPEG", progressive=progressive)
    assert np.array_equal(load("")(image=file[:-2])["image"], load("")(image=file)["image"])
    for share in np.linspace(0.2, 0.99, 40):
        for end in b"", b"\xff\xd9":
            with refused("truncated"):
                load("")(image=file[: int(len(file) * share)] + end)


def test_a_file_that_is_not_read_is_called_what_it_is(tmp_path):
    dicom = b"II*\0\x08\0\0\0".ljust(128, b"\0") + b"DICM" + bytes(64)
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 4, 3), photometric="ycbcr", subsampling=(1, 1))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        tiff.pages[0].tags["YCbCrSubSampling"].overwrite((2, 1))
    files = {"DICOM": dicom, "AVIF": b"\0\0\0\x20ftypavif" + bytes(32), "2×1": (tmp_path / "a.tif").read_bytes()[:-16]}
    for cause, file in files.items():
        with refused(cause) as caught:
            load("")(image=save(tmp_path / "a.jpg", file))
        assert caught.value.kind == ("damaged" if cause == "AVIF" else "unsupported")


def test_pictures_of_8_and_16_bits_in_one_folder(tmp_path):
    save(tmp_path / "a.png", np.uint8([[0, 255]]))
    save(tmp_path / "b.png", np.uint16([[0, 65535]]))
    with refused("dtype: uint16"):
        list(load("", "image: {kind: image, channels: 1}").loader(tmp_path))
    assert column(load("", DEEP + "}").loader(tmp_path), "image") == [[[[0], [65535]]]] * 2


def test_views_of_two_sizes_are_a_list(tmp_path):
    text = "steps: [views: {from: image, into: views, each: [[center crop: {size: 8}], [center crop: {size: 4}]]}]\n"
    config = save(tmp_path / "a.yaml", text + "outputs: {views: {stack: false}}")
    np.save(tmp_path / "a.npy", pixels := noise(2, 8, 8, 3))
    for place, (large, small) in enumerate(next(iter(augspec.load(config).loader(tmp_path / "a.npy")))["views"]):
        assert np.array_equal(large, pixels[place])
        assert np.array_equal(small, pixels[place, 2:6, 2:6])
    cli("run", config, tmp_path / "a.npy", "--output", tmp_path / "out")
    assert np.array_equal(np.load(tmp_path / "out/batch-000000.npz")["views/1/1"], pixels[1, 2:6, 2:6])


def test_other_masks_that_hold_no_ids(tmp_path):
    shape = np.uint8(np.tri(32) * 255)
    tifffile.imwrite(tmp_path / "a.tif", shape, compression="jpeg")
    Image.fromarray(shape).save(tmp_path / "a.jpg")
    for lossy in tmp_path / "a.tif", Image.open(tmp_path / "a.jpg"):
        with refused("threshold: 128"):
            load("", "mask: {kind: mask}")(mask=lossy)
        assert np.array_equal(load("", "mask: {kind: mask, threshold: 128}")(mask=lossy)["mask"], shape // 255)
    Image.fromarray(np.dstack([0 * shape, shape])).save(tmp_path / "a.png")
    with refused("only its transparency"):
        load("", "mask: {kind: mask}")(mask=tmp_path / "a.png")


def test_a_nodata_that_is_nearly_the_tags(tmp_path):
    lowest = np.finfo("f4").min
    tifffile.imwrite(tmp_path / "a.tif", np.float32([[1, lowest]]), extratags=[(42113, "s", 0, str(lowest), True)])
    with refused("not quite that"):
        load("", "x: {kind: map, nodata: -3.4e38}")(x=tmp_path / "a.tif")


def test_fractions_are_no_means_of_uint16():
    with pytest.raises(augspec.ConfigError, match="these means are for values in 0..1"):
        load("normalize: {mean: 0.485, std: 0.229}", "image: {kind: image, dtype: uint16}")


def test_flow_moves_with_its_pictures():
    inputs = "a: {kind: image}, b: {kind: image}, flow: {kind: map, holds: flow}"
    with pytest.raises(augspec.ConfigError, match="moves the pictures and not `flow`"):
        load("horizontal flip: {fields: [a, b]}", inputs)
