"""Levels, masks, band files and the georeference of large scenes, against rasterio and tifffile."""

import pickle

import augspec
import numpy as np
import pytest
import rasterio
import remote
import tifffile
from geotiffs import NORTH, WEST, counts, read, write
from helpers import CONFIGS, as_bytes, column, encoded, load, noise, refused, save, write_tar
from PIL import Image
from rasterio.enums import Resampling
from rasterio.transform import Affine, from_origin

data, server = remote.data, remote.server
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


def image(keys="", channels=3, dtype="uint16"):
    return f"image: {{kind: image, channels: {channels}, dtype: {dtype}, {keys}}}"


def floats(path, inputs, steps=""):
    return load(steps, inputs, "outputs: {image: {dtype: float32}}")(image=path)["image"]


def misconfigured(match):
    return pytest.raises(augspec.ConfigError, match=match)


@pytest.mark.parametrize("beside", [False, True], ids=["within", "in an .ovr"])
def test_overviews(beside, tmp_path):
    path = write(tmp_path / "a.tif", counts(203, 301, 3))
    with rasterio.Env(TIFF_USE_OVR=beside), rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], Resampling.average)
    assert (tmp_path / "a.tif.ovr").exists() == beside
    for level in range(3):
        assert np.array_equal(load("", image(f"level: {level}"))(image=path)["image"], read(path, level))
    crop = load("center crop: {size: 20}", image("level: 1"))
    assert np.array_equal(pickle.loads(pickle.dumps(crop))(image=path)["image"], read(path, 1)[41:61, 66:86])
    with refused(r"no level 3, only 0 \(203×301\), 1 \(102×151\), 2 \(51×76\)"):
        load("", image("level: 3"))(image=path)


def test_a_mask_has_levels_and_other_formats_have_none(tmp_path):
    picture, ids = write(tmp_path / "a.tif", counts(90, 70, 3), overviews=[2]), noise(90, 70)
    mask = write(tmp_path / "b.tif", ids, overviews=[2])
    both = load("", image("level: 1") + ", mask: {kind: mask, level: 1}")
    assert np.array_equal(both(image=picture, mask=mask)["mask"], read(mask, 1)[..., 0])
    with refused("no level 1, only level 0"):
        both(image=picture, mask=save(tmp_path / "b.png", ids[::2, ::2]))


def test_a_mask_that_is_smaller_than_its_pyramid(tmp_path):
    picture = write(tmp_path / "a.tif", pixels := counts(80, 64, 3), overviews=[2, 4])
    mask = save(tmp_path / "b.png", ids := noise(20, 16))
    for level, advice in (0, "give its input the `level`"), (1, "`image` has `level: 1` and `mask` has `level: 0`"):
        with refused(advice):
            load("", image(f"level: {level}") + ", mask: {kind: mask}")(image=picture, mask=mask)
    assert load("", image("level: 2") + ", mask: {kind: mask}")(image=picture, mask=mask)["image"].shape == (20, 16, 3)
    related = load("crop: {box: [2, 3, 9, 7]}", "mask: {kind: mask}, " + image("like: mask, scale: 4"))
    found = related(image=picture, mask=mask)
    assert np.array_equal(found["image"], pixels[12:28, 8:36]) and np.array_equal(found["mask"], ids[3:7, 2:9])


@pytest.mark.parametrize("layout", ["SubIFDs", "pages"])
def test_the_levels_of_channels_that_are_pages(layout, tmp_path):
    levels = [counts(5, 128 >> level, 192 >> level, seed=level) for level in range(3)]
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=layout == "SubIFDs") as file:
        for level, planes in enumerate(levels):
            role = {"subfiletype": 1} if level else {"subifds": 2} if layout == "SubIFDs" else {}
            file.write(planes, tile=(32, 32), metadata={"axes": "CYX"}, **role)
    for level, planes in enumerate(levels):
        found = load("", image(f"level: {level}", 5))(image=tmp_path / "a.tif")["image"]
        assert np.array_equal(found, planes.transpose(1, 2, 0))


def slide(path, pixels, **options):
    """As Aperio orders one: the full size, a thumbnail, the levels, a label and a photo of the glass."""
    options |= {"metadata": None, "description": "Aperio Image Library v12.0.0\n|AppMag = 20", "photometric": "rgb"}
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, tile=(64, 64), **options)
        file.write(pixels[::8, ::8], **options)
        for step in (4, 16):
            file.write(pixels[::step, ::step], tile=(64, 64), **options)
        file.write(pixels[::2, ::2], subfiletype=1, **options)
        file.write(pixels[:40, :200], subfiletype=9, **options)
    return path


@pytest.mark.parametrize("space", ["ycbcr", "rgb"])
def test_the_levels_of_a_slide(space, tmp_path):
    pixels = np.asarray(Image.fromarray(noise(8, 10, 3)).resize((640, 512), Image.Resampling.BICUBIC))
    subsampling = (2, 2) if space == "ycbcr" else (1, 1)
    options = {"compression": "jpeg", "compressionargs": {"outcolorspace": space}, "subsampling": subsampling}
    path = slide(tmp_path / "a.svs", pixels, **options)
    for level in range(3):
        whole = load("", f"image: {{kind: image, level: {level}}}")(image=path)["image"]
        expected = tifffile.imread(path, level=level)
        assert whole.shape == expected.shape and np.abs(whole.astype(int) - expected).max() <= 4
    part = load("crop: {box: [37, 21, 130, 99]}", "image: {kind: image, level: 1}")(image=path)["image"]
    assert np.array_equal(part, load("", "image: {kind: image, level: 1}")(image=path)["image"][21:99, 37:130])
    with refused(r"only 0 \(512×640\), 1 \(128×160\), 2 \(32×40\);"):
        load("", "image: {kind: image, level: 3}")(image=path)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("kind", ["internal", "beside", "alpha"])
def test_what_gdal_hides_is_missing(kind, level, tmp_path):
    pixels, shown = noise(100, 140, 3), (noise(10, 14, seed=1) > 90).repeat(10, 0).repeat(10, 1)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "internal"):
        if kind == "alpha":
            path = write(tmp_path / "a.tif", np.dstack([pixels, shown * np.uint8(255)]), overviews=[2], alpha="yes")
        else:
            path = write(tmp_path / "a.tif", pixels, overviews=[2], mask=shown)
    assert (tmp_path / "a.tif.msk").exists() == (kind == "beside")
    size = (3, 100 >> level, 140 >> level)
    expected = read(path, indexes=[1, 2, 3], masked=True, out_shape=size).astype("f4").filled(np.nan)
    assert 0.2 < np.isnan(expected).mean() < 0.6
    inputs = image(f"nodata: tag, level: {level}", dtype="uint8")
    assert np.array_equal(floats(path, inputs), expected, equal_nan=True)
    part = floats(path, inputs, "crop: {box: [33, 7, 69, 48]}")
    assert np.array_equal(part, expected[7:48, 33:69], equal_nan=True)


def test_a_mask_beside_a_file_may_have_a_band_for_each_and_must_fit(tmp_path):
    path, shown = write(tmp_path / "a.tif", pixels := counts(40, 50, 2)), noise(40, 50, 2) > 100
    write(tmp_path / "a.tif.msk", shown * np.uint8(255))
    assert np.array_equal(floats(path, image("nodata: tag", 2)), np.where(shown, pixels, np.nan), equal_nan=True)
    assert np.array_equal(floats(path, image("", 2)), pixels)
    write(tmp_path / "a.tif.msk", noise(20, 25))
    with refused(r"a\.tif\.msk: it is 20×25, and its picture 40×50"):
        floats(path, image("nodata: tag", 2))


def test_values_outside_the_range(tmp_path):
    pixels = counts(30, 40, 2) * np.uint16(2)
    pixels[:5] = 65535
    path, keys = write(tmp_path / "a.tif", pixels, nodata=65535), "range: [1000, 10000], nodata: 65535"
    expected = np.where(pixels == 65535, np.nan, pixels.clip(1000, 10000))
    for given in (path, pixels):
        assert np.array_equal(floats(given, image(f"{keys}, outside: clip", 2)), expected, equal_nan=True)
        with refused("outside its range.*`outside: clip`"):
            floats(given, image(keys, 2))
    with misconfigured("no range to clip to"):
        load("", image("outside: clip", dtype="int16"))


METRES = {"B05": 20, "B04": 10, "B01": 60}
BANDS = f"bands: [{', '.join(METRES)}]"


def write_bands(folder, name="{scene}_{band}.tif", scenes="ab", size=(120, 180), **profile):
    """Returns each scene's bands as rasterio resamples them."""
    expected = []
    for seed, scene in enumerate(scenes):
        planes = []
        for band, metres in METRES.items():
            pixels = counts(*(side * 10 // metres for side in size), seed=seed + metres)
            if "nodata" in profile:
                pixels[4:9, 6:11] = profile["nodata"]
            path = write(folder / name.format(scene=scene, band=band), pixels, metres, **profile)
            planes.append(read(path, out_shape=size, resampling=Resampling.bilinear))
        expected.append(np.dstack(planes))
    return np.stack(expected)


def assert_resampled(found, expected):
    """GDAL's sums have other rounding errors."""
    difference = np.abs(found.astype(int) - expected)
    assert difference.max() <= 1 and difference.mean() < 0.02 and not difference[..., 1].any()


@pytest.mark.parametrize(
    ("name", "keys"),
    [("{scene}_{band}.tif", ""), ("{scene}/{band}.tif", ""), ("{scene}.{band}_v2.tif", ", suffix: _v2")],
)
def test_bands_in_a_folder(name, keys, tmp_path):
    expected = write_bands(tmp_path / "scenes", name)
    write(tmp_path / "scenes" / name.format(scene="a", band="B11"), counts(3, 3))
    for seed, scene in enumerate("ab"):
        write(tmp_path / f"labels/{scene}.tif", noise(120, 180, seed=seed))
    inputs = image() + ", mask: {kind: mask}"
    rest = f"data: {{source: {{image: {{path: scenes, {BANDS}{keys}}}, mask: labels}}, metadata: [matrix]}}"
    (whole,) = load("", inputs, rest).loader(tmp_path)
    assert_resampled(whole["image"], expected)
    assert np.array_equal(whole["mask"][1], noise(120, 180, seed=1))
    loader = load("random crop: {size: [17, 23]}", inputs, rest).loader(tmp_path)
    for batch in [batch for _ in range(10) for batch in loader]:
        for scene, crop, matrix in zip(whole["image"], batch["image"], batch["source matrix"], strict=True):
            x, y = matrix[:2, 2].astype(int)
            assert np.array_equal(crop, scene[y : y + 17, x : x + 23])


def test_bands_in_columns_and_in_a_tar(tmp_path):
    expected = write_bands(tmp_path / "files")
    rows = [",".join(f"files/{scene}_{band}.tif" for band in sorted(METRES)) for scene in "ab"]
    table = save(tmp_path / "table.csv", "\n".join([",".join(sorted(METRES)), *rows]))
    pipeline = load("", image(), f"data: {{source: {{image: {{{BANDS}}}}}}}")
    assert_resampled(next(iter(pipeline.loader(table)))["image"], expected)
    assert_resampled(next(iter(pipeline.loader(tmp_path / "files")))["image"], expected)
    members = [(path.name.replace("_", "."), path.read_bytes()) for path in sorted(tmp_path.glob("files/*"))]
    in_tar = load("", image(), "data: {source: {image: {bands: [B05.tif, B04.tif, B01.tif]}}}")
    assert_resampled(next(iter(in_tar.loader(write_tar(tmp_path / "a.tar", members))))["image"], expected)
    save(table, table.read_text().replace("files/b_B01.tif", ""))
    with refused("`B01`: the sample has no file for this band"):
        list(pipeline.loader(table))


def test_bands_without_a_georeference_or_a_lazy_format(tmp_path):
    coarse, fine = noise(10, 15), noise(30, 45)
    save(tmp_path / "a_red.png", fine), save(tmp_path / "a_infrared.png", coarse)
    (batch,) = load("", image("", 2, "uint8"), "data: {source: {image: {bands: [red, infrared]}}}").loader(tmp_path)
    enlarged = np.asarray(Image.fromarray(coarse.astype("f4")).resize((45, 30), Image.Resampling.BILINEAR))
    assert np.array_equal(batch["image"][0], np.dstack([fine, enlarged.round()]))
    as_map = load("", "m: {kind: map, channels: 2}", "data: {source: {m: {bands: [red, infrared]}}}")
    assert np.array_equal(next(iter(as_map.loader(tmp_path)))["m"][0, ..., 1], coarse.repeat(3, 0).repeat(3, 1))


def test_missing_pixels_of_a_band_do_not_bleed(tmp_path):
    write_bands(tmp_path, nodata=65535)
    (batch,) = load("", image("nodata: tag"), f"data: {{source: {{image: {{{BANDS}}}}}}}").loader(tmp_path)
    coarse = read(tmp_path / "a_B01.tif")[..., 0]
    valid = coarse != 65535
    sums, weights = (
        np.asarray(Image.fromarray(each.astype("f4")).resize((180, 120), Image.Resampling.BILINEAR))
        for each in (coarse * valid, valid)
    )
    expected = np.where(valid.repeat(6, 0).repeat(6, 1), sums / weights.clip(1e-6), 65535)
    assert np.abs(batch["image"][0, ..., 2] - expected).max() < 0.51 and (expected == 65535).sum() == 900


def test_bands_that_a_reader_opens(tmp_path):
    """Sentinel-2's own files are JPEG 2000."""
    expected = write_bands(tmp_path / "tiff", scenes="a")
    for path in tmp_path.glob("tiff/*"):
        save(tmp_path / f"scenes/{path.stem}.jp2", read(path)[..., 0])
    write(tmp_path / "labels/a.tif", noise(120, 180))
    keys = f"source: {{image: {{path: scenes, {BANDS}}}, mask: labels}}, metadata: [georeference]"
    pipeline = load("crop: {box: [31, 7, 90, 50]}", image() + ", mask: {kind: mask}", f"data: {{{keys}}}")
    (batch,) = pipeline.loader(tmp_path)
    assert_resampled(batch["image"], expected[:, 7:50, 31:90])
    assert (batch["source transform"][0] @ [0, 0, 1]).tolist() == [WEST + 310, NORTH - 70, 1]


def test_a_member_of_a_tar_has_no_files_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.tif.msk", np.zeros((8, 8), "u1"))
    tar = write_tar(tmp_path / "a.tar", [("a.tif", write(tmp_path / "a.tif", counts(8, 8, 3)).read_bytes())])
    rest = "data: {source: {image: tif}}\noutputs: {image: {dtype: float32}}"
    (batch,) = load("", image("nodata: tag"), rest, readers={".mine": np.load}).loader(tar)
    assert np.array_equal(batch["image"][0], counts(8, 8, 3))


def test_bands_whose_pixels_are_points(tmp_path):
    """Landsat's panchromatic band has the centres of the others' pixels, and one between each two."""
    coarse = counts(20, 30)
    write(tmp_path / "a_B4.tif", coarse, transform=from_origin(WEST - 15, NORTH + 15, 30, 30))
    write(tmp_path / "a_B8.tif", counts(39, 59), transform=from_origin(WEST - 7.5, NORTH + 7.5, 15, 15))
    (batch,) = load("", image("", 2), "data: {source: {image: {bands: [B4, B8]}}}").loader(tmp_path)
    assert np.array_equal(batch["image"][0, ::2, ::2, 0], coarse)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no partner for the band `B01`"),
        (lambda path: path.write_bytes(path.read_bytes()[:1000]), r"`b_B01\.tif`: it is truncated"),
        (lambda path: write(path, counts(20, 30, 3), 60), r"`b_B01\.tif`: it has 3 bands"),
        (lambda path: write(path, noise(20, 30), 60), "it is uint8, and not uint16"),
        (lambda path: write(path, counts(20, 30), 50), "it spans .* on the map"),
        (lambda path: write(path, counts(20, 30), 60, crs="EPSG:32633"), "EPSG:32633, and `b_B04.tif` in EPSG:32632"),
        (lambda path: tifffile.imwrite(path, counts(30, 20)), "another shape"),
    ],
)
def test_bands_that_do_not_fit(spoil, message, tmp_path):
    write_bands(tmp_path)
    spoil(tmp_path / "b_B01.tif")
    rest = f"data: {{source: {{image: {{{BANDS}}}}}}}"
    with refused(message):
        list(load("", image(), rest).loader(tmp_path))
    with pytest.warns(UserWarning, match=message):
        assert column(
            load("", image(), rest.replace("source", "on error: skip, source")).loader(tmp_path), "index"
        ) == [0]


def test_bands_that_the_config_gets_wrong(tmp_path):
    rest = f"data: {{source: {{image: {{{BANDS}}}}}}}"
    with misconfigured("has 4 channels, but this lists 3"):
        load("", image("", 4), rest)
    with misconfigured("`bands` is for an image or a map"):
        load("", "image: {kind: mask}", rest)
    write_bands(tmp_path)
    with refused("whose name ends in `B09`"):
        load("", image(), rest.replace("B01", "B09")).loader(tmp_path)


def test_a_split_does_not_depend_on_the_bands(tmp_path):
    write_bands(tmp_path, scenes="abcdefgh", size=(6, 6))

    def scenes(band):
        keys = f"source: {{image: {{bands: [{band}]}}}}, split: [0%, 50%], metadata: [path]"
        return [path[0] for path in column(load("", image("", 1), f"data: {{{keys}}}").loader(tmp_path), "source path")]

    assert scenes("B04") == scenes("B05") == scenes("B01")


def test_a_crop_takes_only_its_part_of_each_band(server):
    folder = server.root / "own/scenes"
    for band, side in (("B04", 2200), ("B05", 1100)):
        write(folder / f"a_{band}.tif", counts(side, side), 22_000 // side)
    pipeline = load("random crop: {size: 64}", image("", 2), "data: {source: {image: {bands: [B04, B05]}}}")
    assert as_bytes(pipeline.loader("s3://own/scenes")) == as_bytes(pipeline.loader(folder))
    assert server.sent() < (folder / "a_B05.tif").stat().st_size / 3


def places(size):
    """A picture whose pixels tell their column and row."""
    return np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0]))).astype("f4") + 0.5


@pytest.mark.parametrize(
    "profile",
    [
        {},
        {"tags": {"AREA_OR_POINT": "Point"}},
        {"crs": "EPSG:4326", "transform": Affine(1e-4, 2e-5, 8.5, 3e-5, -1e-4, 50.1)},
    ],
    ids=["north up", "points", "turned"],
)
@pytest.mark.parametrize(("level", "windows"), [(0, "null"), (1, "null"), (0, "{size: 100, stride: 90}")])
def test_the_georeference_of_a_turned_crop(profile, level, windows, tmp_path):
    path = write(tmp_path / "a.tif", places((200, 300)), **profile)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2], Resampling.average)
        to_map, crs = file.transform, file.crs.to_string()
    steps = "random crop: {size: 60}, rotate: {angle: [10, 80]}, center crop: {size: 30}, horizontal flip: {p: 1}"
    rest = f"data: {{metadata: [georeference], windows: {windows}}}"
    (batch,) = load(steps, image(f"level: {level}", 2, "float32"), rest).loader(path)
    assert list(batch) == ["image", "source transform", "source crs", "index"]
    assert set(batch["source crs"]) == {crs}
    for crop, transform in zip(batch["image"], batch["source transform"], strict=True):
        found = ~to_map * (Affine(*transform[:2].flatten()) * places((30, 30)).astype("f8").transpose(2, 0, 1))
        assert np.abs(np.dstack(found) - crop).max() < 0.01 and transform[2].tolist() == [0, 0, 1]


def test_the_georeference_of_bands_and_views(tmp_path):
    write_bands(tmp_path, scenes="a")
    rest = f"data: {{source: {{image: {{{BANDS}}}}}, metadata: [georeference, matrix, window], windows: {{size: 60}}}}"
    (batch,) = load("views: {count: 2, into: crops, steps: [{resize: {size: 30}}]}", image(), rest).loader(tmp_path)
    with rasterio.open(tmp_path / "a_B04.tif") as file:
        for (x, y, _, _), transforms in zip(batch["source window"], batch["source transform"], strict=True):
            expected = file.window_transform(rasterio.windows.Window(x, y, 60, 60)) * Affine.scale(2)
            assert transforms.tolist() == [np.reshape(expected, (3, 3)).tolist()] * 2
    assert batch["source matrix"].shape == (6, 2, 3, 3)


def test_the_georeference_of_a_file_that_is_turned_upright(tmp_path):
    tags = [(274, "H", 1, 6), (33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, WEST, NORTH, 0))]
    tifffile.imwrite(tmp_path / "a.tif", places((4, 6)), planarconfig="contig", extratags=tags)
    with pytest.warns(UserWarning, match="names no EPSG code"):
        (batch,) = load("", image("", 2, "float32"), "data: {metadata: [georeference]}").loader(tmp_path)
    assert batch["image"].shape == (1, 6, 4, 2) and batch["source crs"] == [""]
    column, row = batch["image"][0, 5, 1]
    assert (batch["source transform"][0] @ [1.5, 5.5, 1]).tolist() == [WEST + 10 * column, NORTH - 10 * row, 1]


def test_a_georeference_needs_a_geotiff_and_a_way_back(tmp_path):
    save(tmp_path / "a.png", encoded(noise(8, 8, 3)))
    with refused(r"a\.png.*none of its files is a GeoTIFF"):
        list(load("", rest="data: {metadata: [georeference]}").loader(tmp_path))
    with misconfigured("after `elastic` no matrix leads back"):
        load("elastic", rest="data: {metadata: [georeference]}")


def test_the_recipe_for_sentinel_2(tmp_path):
    bands = ["B04", "B03", "B02", "B08", "B05", "B06", "B07", "B8A", "B11", "B12"]
    for place, band in enumerate(bands):
        metres = 10 if place < 4 else 20
        write(tmp_path / f"scenes/T32_{band}.tif", np.full((6000 // metres,) * 2, 1800 + 1000 * place, "u2"), metres)
    write(tmp_path / "labels/T32.tif", np.pad(np.uint8([[7]]), [(590, 9), (3, 596)]))
    (batch,) = augspec.load(CONFIGS / "sentinel-2.yaml", {"data.repeats": 8}).loader(tmp_path)
    assert batch["image"][3, :, 9, 9] == pytest.approx([*range(9), 8.2], abs=1e-5)
    assert 0 < batch["mask"].sum() // 7 < 8
