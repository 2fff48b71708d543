"""The values and the georeference of JPEG 2000, and Sentinel-2's layouts, against GDAL."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from geotiffs import NORTH, WEST, counts, read, write
from helpers import encoded, load, noise, refused, save
from PIL import Image
from rasterio.transform import Affine, from_origin

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
ONLY_GML, ONLY_GEOTIFF = {"GeoJP2": "NO"}, {"GMLJP2": "NO"}


def jp2(path, pixels, metres=10, options=(), **profile):
    tiff = write(path.with_suffix(".tif"), pixels, metres, **profile)
    rasterio.shutil.copy(tiff, path, driver="JP2OpenJPEG", QUALITY=100, REVERSIBLE="YES", **dict(options))
    tiff.unlink()
    return path


def image(channels=1, dtype="uint16"):
    return f"image: {{kind: image, channels: {channels}, dtype: {dtype}}}"


@pytest.mark.parametrize("codec", ["JP2", "J2K"])
@pytest.mark.parametrize(
    ("dtype", "bits"),
    [("uint8", bits) for bits in (1, 4, 7, 8)]
    + [("uint16", bits) for bits in (9, 12, 15, 16)]
    + [("int16", bits) for bits in (9, 12, 16)],
)
def test_one_band_has_its_stored_values(dtype, bits, codec, tmp_path):
    low = -(1 << bits - 1) if dtype == "int16" else 0
    stored = np.linspace(low, low + (1 << bits) - 1, 40 * 50).round().reshape(40, 50).astype(dtype)
    path = jp2(tmp_path / f"a.{codec.lower()}", stored, options={"NBITS": bits, "CODEC": codec})
    assert np.array_equal(read(path)[..., 0], stored)
    assert np.array_equal(load("", f"mask: {{kind: mask, dtype: {dtype}}}")(mask=path)["mask"], stored)
    assert np.array_equal(load("", "depth: {kind: map}")(depth=path)["depth"][..., 0], stored)
    # An image of fewer than 8 bits has uint8's white, as in a PNG.
    shown = np.round(stored * (255 / stored.max())) if bits < 8 else stored
    part = load("crop: {box: [3, 5, 47, 31]}", image(1, dtype))(image=path)["image"]
    assert np.array_equal(part[..., 0], shown[5:31, 3:47])


@pytest.mark.parametrize("photometric", ["RGB", "MINISBLACK"])
def test_three_bands_of_uint8(photometric, tmp_path):
    path = jp2(tmp_path / "a.jp2", noise(20, 30, 3), photometric=photometric)
    assert np.array_equal(load("")(image=path)["image"], noise(20, 30, 3))


@pytest.mark.parametrize(
    ("bands", "dtype", "told"),
    [(count, "u2", f"{count} bands of 16 bits") for count in (2, 3, 4, 5)]
    + [(5, "u1", "5 bands of 8 bits"), (1, "i4", "1 band of 24 bits with a sign")],
)
def test_what_pillow_would_change_is_refused(bands, dtype, told, tmp_path):
    path = jp2(tmp_path / "a.jp2", noise(20, 30, bands, dtype=dtype), options={"NBITS": 24} if dtype == "i4" else {})
    with refused(f"{told}.*gdal_translate"):
        load("", image(bands))(image=path)


@pytest.mark.filterwarnings("error")
def test_the_limit_on_sizes_is_ours(monkeypatch):
    file = encoded(noise(20, 30), "JPEG2000")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    pipeline = load("center crop: {size: 8}", image(1, "uint8"))
    assert np.array_equal(pipeline(image=file)["image"][..., 0], noise(20, 30)[6:14, 11:19])
    at = file.index(b"ihdr") + 4
    with refused("AUGSPEC_MAX_IMAGE"):
        pipeline(image=file[:at] + (100_000).to_bytes(4, "big") * 2 + file[at + 8 :])


@pytest.mark.parametrize("length", [30, 90, 110, 300])
def test_a_truncated_file(length):
    with refused("read as JPEG 2000.*(truncated|broken)"):
        load("")(image=encoded(noise(20, 30, 3), "JPEG2000")[:length])


DEGREES = {"crs": "EPSG:4326", "transform": Affine(1e-3, 0, 8.5, 0, -2e-3, 50.1)}


@pytest.mark.parametrize(
    ("options", "profile"),
    [
        (ONLY_GML, {}),
        (ONLY_GML, DEGREES),
        (ONLY_GML, {"crs": "EPSG:3035"}),
        (ONLY_GEOTIFF, {}),
        (ONLY_GEOTIFF, DEGREES),
        (ONLY_GEOTIFF, {"tags": {"AREA_OR_POINT": "Point"}}),
        (ONLY_GEOTIFF, {"transform": Affine(10, 2, WEST, 3, -10, NORTH)}),
        ({"GEOBOXES_AFTER_JP2C": "YES"}, {}),
    ],
)
def test_the_georeference(options, profile, tmp_path):
    path = jp2(tmp_path / "a.jp2", counts(20, 30), options=options, **profile)
    (batch,) = load("crop: {box: [3, 5, 20, 15]}", image(), "data: {metadata: [georeference]}").loader(path)
    with rasterio.open(path) as file:
        expected = np.reshape(file.transform * Affine.translation(3, 5), (3, 3))
    np.testing.assert_allclose(batch["source transform"][0], expected, rtol=1e-12, atol=1e-12)
    assert batch["source crs"] == [profile.get("crs", "EPSG:32632")]


def scenes(bands, folder):
    rest = f"data: {{source: {{image: {{path: scenes, bands: [{bands}]}}, mask: labels}}}}"
    return list(load("", image(bands.count(",") + 1) + ", mask: {kind: mask}", rest).loader(folder))


@pytest.mark.parametrize("options", [ONLY_GML, ONLY_GEOTIFF])
def test_bands_and_labels_must_lie_on_one_grid(options, tmp_path):
    jp2(tmp_path / "scenes/a_B04.jp2", counts(20, 30), options=options)
    jp2(tmp_path / "scenes/a_B05.jp2", counts(10, 15), 20, options)
    jp2(tmp_path / "scenes/a_B11.jp2", counts(8, 12), 20, options)
    write(label := tmp_path / "labels/a.tif", noise(20, 30))
    assert scenes("B04, B05", tmp_path)[0]["image"].shape == (1, 20, 30, 2)
    with refused("a_B11.jp2`: it spans"):
        scenes("B04, B11", tmp_path)
    write(label, noise(20, 30), transform=from_origin(WEST + 100_000, NORTH, 10, 10))
    with refused("`image` spans .* and `mask` spans"):
        scenes("B04, B05", tmp_path)
    write(label, noise(20, 30), crs="EPSG:32633")
    with refused("`image` lies in EPSG:32632 and `mask` in EPSG:32633"):
        scenes("B04, B05", tmp_path)


@pytest.mark.parametrize(
    "name", ["R{metres}m/{scene}_{band}_{metres}m", "{scene}_{band}_{metres}m", "{scene}/R{metres}m/{band}"]
)
def test_each_band_of_level_2a_comes_from_its_finest_file(name, tmp_path):
    for number, scene in enumerate("ab"):
        write(tmp_path / f"labels/{scene}.tif", np.full((12, 18), number, "u1"))
        for band, metres in ("B04", 10), ("B04", 20), ("B04", 60), ("B05", 20), ("B05", 60):
            path = tmp_path / f"scenes/{name.format(scene=scene, band=band, metres=metres)}.jp2"
            jp2(path, np.full((120 // metres, 180 // metres), metres + number, "u2"), metres)
    (batch,) = scenes("B05, B04", tmp_path)
    assert batch["image"][:, 7, 7].tolist() == [[20, 10], [21, 11]] and batch["mask"][:, 0, 0].tolist() == [0, 1]
    if name.endswith("m"):
        assert scenes("B05_60m, B04_10m", tmp_path)[0]["image"][:, 7, 7].tolist() == [[60, 10], [61, 11]]


def test_names_that_do_not_pair_are_shown(tmp_path):
    save(tmp_path / "scenes/fine/a_B04.jp2", counts(8, 8))
    save(tmp_path / "scenes/coarse/a_B05.jp2", counts(4, 4))
    write(tmp_path / "labels/a.tif", noise(8, 8))
    with refused("no file whose name ends in `B11`.*such as `coarse/a_B05.jp2`; add it, or correct `bands`"):
        scenes("B04, B11", tmp_path)
    with refused("`fine/a_B04.jp2` for `B04`.*list their paths in a table"):
        scenes("B04, B05", tmp_path)
