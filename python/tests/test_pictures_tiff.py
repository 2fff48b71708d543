"""TIFFs over their options, against tifffile, Pillow and the arrays that they were written from."""

import io
import itertools
import struct
import warnings

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import load, noise, refused, save
from PIL import Image
from test_pictures import assert_as_pillow, assert_same, cases, packed, picture, read, saved

DTYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"]
LAYOUTS = {"one strip": {"rowsperstrip": 999}, "strips": {"rowsperstrip": 7}, "tiles": {"tile": (16, 32)}}
BITS, COMPRESSION, PHOTOMETRIC, FILL_ORDER, ORIENTATION, EXTRAS, FORMAT = 258, 259, 262, 266, 274, 338, 339


def written(*pages, bigtiff=False, byteorder="<", **shared):
    """Each page is an array, or an array and its own options."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, bigtiff=bigtiff, byteorder=byteorder) as writer:
        for page in pages:
            array, own = page if isinstance(page, tuple) else (page, {})
            options = {"photometric": "minisblack", "metadata": None, **shared, **own}
            if array.ndim == 3 and options.setdefault("planarconfig", "contig") == "separate":
                array = np.moveaxis(array, 2, 0)
            writer.write(array, **options)
    return file.getvalue()


def by_hand(chunks, shape, tags):
    """For what no library here writes. Numbers are written as LONG, floats as RATIONAL, and no chunk as offset 0."""
    body, offsets = b"", []
    for chunk in chunks:
        offsets.append(8 + len(body) if chunk else 0)
        body += chunk + b"\0" * (len(chunk) % 2)
    places = dict(zip((324, 325) if 322 in tags else (273, 279), (offsets, [len(c) for c in chunks]), strict=True))
    tags = {256: shape[1], 257: shape[0], 277: shape[2], BITS: 8, COMPRESSION: 1, PHOTOMETRIC: 1, **places, **tags}
    entries = b""
    for tag, value in sorted(tags.items()):
        values = np.atleast_1d(value)
        if isinstance(value, bytes):
            kind, count, data = 2, len(value), value
        elif values.dtype.kind == "f":
            kind, count, data = 5, len(values), np.c_[values * 1e4, values * 0 + 1e4].round().astype("<u4").tobytes()
        else:
            kind, count, data = 4, len(values), values.astype("<u4").tobytes()
        entries += struct.pack("<HHI", tag, kind, count)
        entries += data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", 8 + len(body))
        body += data + b"\0" * (len(data) % 2)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", len(tags)) + entries + bytes(4)


def plain(array, tags):
    return by_hand([array.tobytes()], array.shape, {BITS: [8 * array.itemsize] * array.shape[2], **tags})


def values_of(dtype, *shape):
    """Over the dtype's range, as far as float32 holds it."""
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(0, 100, shape).astype(dtype)
    return random.integers(max(np.iinfo(dtype).min, -(2**24)), min(np.iinfo(dtype).max, 2**24), shape, dtype)


def assert_stored(file, array, kind="image", **keys):
    dtype = array.dtype.name if array.dtype.name in ["uint8", "uint16", "int16"] else "float32"
    assert_same(read(file, kind, channels=np.atleast_3d(array).shape[2], dtype=dtype, **keys), array.astype(dtype))


@cases("layout", LAYOUTS)
@cases("bands", ["one", "contig", "separate"])
@cases("dtype", DTYPES)
@cases(
    ("compression", "predictor"),
    [(None, False), ("packbits", False), *itertools.product(["lzw", "zlib", "zstd", "lzma"], [False, True])],
)
def test_compressions_types_and_layouts(compression, predictor, dtype, bands, layout):
    array = values_of(dtype, 37, 45) if bands == "one" else values_of(dtype, 37, 45, 5)
    turn = DTYPES.index(dtype) + list(LAYOUTS).index(layout) + len(bands)
    options = {"byteorder": "<>"[turn % 2], "bigtiff": turn % 4 > 1, "planarconfig": None if bands == "one" else bands}
    predictor = predictor and (2 if array.dtype.kind in "iu" else 3)
    assert_stored(written(array, compression=compression, predictor=predictor, **options, **LAYOUTS[layout]), array)


@cases("channels", [2, 3, 4, 13])
@cases("dtype", ["uint8", "uint16", "float32"])
@cases("byteorder", "<>")
def test_predictors_for_each_band_count(channels, dtype, byteorder):
    array = values_of(dtype, 9, 21, channels)
    assert_stored(written(array, compression="zlib", predictor=True, byteorder=byteorder), array, "map")


@cases("seed", range(12))
def test_mask_in_lzw_tiles_that_it_does_not_fill(seed):
    ids = np.kron(noise(15, 15, seed=seed) % (2 + seed), np.ones((20, 20), "u1"))
    assert_same(read(written(ids, compression="lzw", tile=(256, 256)), "mask"), ids)


def test_lzw_from_before_tiff_6():
    array, digits = noise(5, 7, 1), 0
    for i, code in enumerate([256, *array.ravel().tolist(), 257]):
        digits |= code << 9 * i
    assert_stored(by_hand([digits.to_bytes(42, "little")], array.shape, {COMPRESSION: 5}), array)


def test_min_is_white_masks_and_maps_are_the_stored_numbers():
    one, file = np.arange(16).reshape(4, 4) == 5, io.BytesIO()
    tifffile.imwrite(file, one)
    ids = np.array([[0, 1, 2]], "u1")
    for kind in ["mask", "map"]:
        assert_same(read(file.getvalue(), kind), one)
        assert_same(read(written(ids, photometric="miniswhite"), kind), ids)


def test_wide_min_is_white_is_stored_as_in_pillow_and_warns():
    array = values_of("uint16", 5, 7)
    with pytest.warns(Warning, match="min-is-white"):
        found = load("", "x: {channels: 1, kind: image, dtype: uint16}")(x=written(array, photometric="miniswhite"))
    assert_same(found["x"], array)


@cases("bits", [1, 2, 4, 8])
@cases("photometric", [0, 1, 3])
@cases("fill_order", [1, 2])
@cases("compression", [1, 5, 8, 32773])
def test_depth_photometric_and_fill_order(bits, photometric, fill_order, compression):
    ids = noise(9, 21, 1) >> (8 - bits)
    encode = {1: bytes, 5: imagecodecs.lzw_encode, 8: imagecodecs.zlib_encode, 32773: imagecodecs.packbits_encode}
    data = encode[compression](packed(ids, bits).tobytes())
    tags = {BITS: bits, PHOTOMETRIC: photometric}
    tags |= {320: noise(3 * 2**bits, dtype="u2") * 257} if photometric == 3 else {}
    reference = by_hand([packed(ids, bits).tobytes()], ids.shape, tags)
    data = imagecodecs.bitorder_encode(data) if fill_order == 2 else data
    file = by_hand([data], ids.shape, {**tags, FILL_ORDER: fill_order, COMPRESSION: compression})
    assert_same(read(file), np.asarray(Image.open(io.BytesIO(reference)).convert("RGB")))
    assert_same(read(file, "mask"), tifffile.imread(io.BytesIO(reference)))


@cases("bits", [2, 3, 5, 7, 9, 10, 11, 12, 14, 15, 17, 20, 23])
@cases("channels", [1, 3])
@cases("signed", [False, True])
def test_odd_depths(bits, channels, signed):
    array = np.random.default_rng(0).integers(0, 2**bits, (9, 21, channels)) - signed * 2 ** (bits - 1)
    tags = {BITS: [bits] * channels, FORMAT: [1 + signed] * channels, PHOTOMETRIC: 1 + (channels == 3)}
    file = by_hand([packed(array, bits).tobytes()], array.shape, tags)
    assert_same(read(file, "map", channels=channels), array)
    if bits < 8 and not signed:
        assert_same(read(file, channels=channels), np.round(array * 255 / (2**bits - 1)))


@cases("compression", ["group3", "group4", "tiff_ccitt"])
@cases("tags", [{}, {292: 1}, {292: 4}, {292: 5}, {FILL_ORDER: 2}, {PHOTOMETRIC: 0}, {278: 5}], ids=str)
@cases("cell", [1, 9, 700])
def test_fax(compression, tags, cell):
    bits = np.kron(noise(23, 13) > 127, np.ones((2, cell), bool))
    bits[10], bits[11], bits[20] = True, False, np.roll(bits[21], 2)
    tags = {tag: value for tag, value in tags.items() if tag != 292 or compression == "group3"}
    assert_as_pillow(saved(Image.fromarray(bits), "TIFF", compression=compression, tiffinfo=tags), [1])


@cases("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "RGBX", "CMYK"])
@cases("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "zstd", "lzma"])
def test_written_by_pillow(mode, compression):
    counts = [1, 3] if mode == "RGBX" else [1, 2, 3, 4]
    assert_as_pillow(saved(picture(mode), "TIFF", compression=compression, strip_size=200), counts)


def smooth(channels):
    return np.asarray(Image.fromarray(noise(3, 3, 3)).resize((75, 53), Image.BICUBIC).convert(channels))


@cases("mode", ["L", "RGB", "YCbCr", "CMYK"])
@cases("strip_size", [2000, 1 << 16])
def test_jpeg_with_tables(mode, strip_size):
    source = Image.fromarray(smooth("RGB")).convert(mode)
    assert_as_pillow(saved(source, "TIFF", compression="jpeg", strip_size=strip_size), [3], tolerance=4)


@cases("layout", [{"rowsperstrip": 16}, {"tile": (32, 48)}], ids=str)
@cases("subsampling", [(1, 1), (2, 1), (2, 2)])
def test_jpeg_subsampled(layout, subsampling):
    file = written(smooth("RGB"), photometric="rgb", compression="jpeg", subsampling=subsampling, **layout)
    assert_same(read(file), tifffile.imread(io.BytesIO(file)), tolerance=4)


@cases(("channels", "planarconfig"), [(3, "contig"), (4, "contig"), (3, "separate"), (5, "separate")])
def test_jpeg_of_plain_bands(channels, planarconfig):
    array = np.dstack([smooth("RGB")] * 2)[..., :channels]
    file = written(array, compression="jpeg", planarconfig=planarconfig, tile=(32, 48))
    stored = tifffile.imread(io.BytesIO(file))
    assert_same(read(file, channels=channels), stored if planarconfig == "contig" else np.dstack(stored), tolerance=2)


@cases("layout", LAYOUTS)
@cases("channels", [3, 4])
@cases("lossless", [False, True])
def test_webp(layout, channels, lossless):
    array = noise(37, 45, channels)
    array[:20, :, 3:] = 255
    options = {"compression": "webp", "compressionargs": {"lossless": lossless, "level": 80}, **LAYOUTS[layout]}
    file = written(array, photometric="rgb", **options)
    assert_stored(file, tifffile.imread(io.BytesIO(file)))


@cases("tags", [{}, {529: [0.2126, 0.7152, 0.0722]}, {532: [16.0, 235, 128, 240, 128, 240]}], ids=str)
def test_ycbcr(tags):
    array = noise(9, 21, 3) // 2 + 64
    tags = {BITS: [8] * 3, PHOTOMETRIC: 6, COMPRESSION: 8, 530: [1, 1], **tags}
    assert_as_pillow(by_hand([imagecodecs.zlib_encode(array.tobytes())], array.shape, tags), [3], tolerance=3)


@cases("planarconfig", ["contig", "separate"])
@cases(("photometric", "channels"), [("minisblack", 2), ("rgb", 4)])
@cases("alpha", ["assocalpha", "unassalpha"])
def test_grey_and_rgb_with_alpha(planarconfig, photometric, channels, alpha):
    array = noise(19, 27, channels)
    array[0, :, -1] |= 1
    array[0, 0], array[0, 1, -1] = 0, 255
    array[1:, :, :-1] = np.minimum(array[1:, :, :-1], array[1:, :, -1:])
    file = written(array, photometric=photometric, extrasamples=[alpha], planarconfig=planarconfig)
    mode = {2: "LA", 4: "RGBA"}[channels]
    stored = Image.frombytes(mode[:-1] + "a" if alpha == "assocalpha" else mode, (27, 19), array.tobytes())
    for count, wanted in enumerate(["L", "LA", "RGB", "RGBA"], 1):
        assert_same(read(file, channels=count), np.asarray(stored.convert(mode).convert(wanted)))
    if (photometric, planarconfig) == ("rgb", "contig"):
        assert_as_pillow(file)
    assert_stored(file, array, "map")


def test_wide_palette():
    ids, colours = values_of("uint16", 9, 21), values_of("uint16", 3, 65536)
    file = written(ids, photometric="palette", colormap=colours)
    assert_same(read(file, "mask", dtype="uint16"), ids)
    assert_same(read(file), colours.T[ids] >> 8)


@cases("turn", range(1, 9))
def test_orientation(turn):
    assert_as_pillow(saved(picture("RGB"), "TIFF", compression="tiff_lzw", tiffinfo={ORIENTATION: turn}), [3])


@cases(
    ("dtype", "nodata"),
    [("u1", None), ("u1", "255"), ("i2", "-9999"), ("f4", "nan"), ("f4", "-3.4028234663852886e+38")],
)
@cases("compression", [1, 8])
def test_sparse_tiles_are_zeros_or_nodata(dtype, nodata, compression):
    array = values_of(dtype, 16, 32, 1)
    array[:, :16] = float(nodata or 0)
    tile = array[:, 16:].tobytes()
    tags = {BITS: 8 * array.itemsize, FORMAT: "uif".index(dtype[0]) + 1, COMPRESSION: compression, 322: 16, 323: 16}
    tags |= {42113: nodata.encode() + b"\0"} if nodata else {}
    file = by_hand([b"", imagecodecs.zlib_encode(tile) if compression == 8 else tile], array.shape, tags)
    assert_stored(file, array, nodata="ignore")


def flat(value, size=8):
    return np.full((size, size), value, "u1")


def read_anew(file, keys):
    """The first pixel, and the warnings, which a pipeline gives only once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pixel = np.ravel(load("", f"x: {{{keys}}}")(x=file)["x"][0, 0]).tolist()
    return pixel, ["pages" in str(warning.message) for warning in caught]


def test_three_pages_are_three_channels_where_file_or_config_says_so():
    file = written(flat(5), flat(15), flat(25))
    assert read_anew(file, "kind: image") == ([5, 5, 5], [True])
    assert read_anew(written(np.stack([flat(5), flat(15), flat(25)])[None], metadata={}), "kind: image") == (
        [5, 15, 25],
        [],
    )
    assert read_anew(file, "kind: map, channels: 3, pages: channels") == ([5, 15, 25], [])
    assert read_anew(file, "kind: image, pages: first") == ([5, 5, 5], [])


def test_another_count_of_pages_warns():
    file = written(flat(5), flat(15))
    assert read_anew(file, "kind: image") == ([5, 5, 5], [True])
    assert read_anew(file, "kind: mask") == ([5], [True])
    assert read_anew(written(flat(5), flat(15, 9), flat(25)), "kind: image") == ([5, 5, 5], [True])
    assert read_anew(written(flat(5), flat(15).astype("u2"), flat(25)), "kind: image") == ([5, 5, 5], [True])
    with refused("2 pages with 2 channels in all, and not 3"):
        read(file, pages="channels")


def test_overviews_thumbnails_and_masks_are_no_pages():
    overview, mask = (flat(1, 4), {"subfiletype": 1}), (flat(1) > 0, {"subfiletype": 4, "photometric": "mask"})
    assert read_anew(written(flat(5), overview, mask), "kind: image") == ([5, 5, 5], [])
    assert read_anew(written(flat(5), flat(1, 4), flat(1, 2)), "kind: image") == ([5, 5, 5], [])
    mixed = written(overview, flat(5), mask, flat(15), overview, flat(25))
    assert read_anew(mixed, "kind: image, pages: channels") == ([5, 15, 25], [])
    assert read_anew(written(overview), "kind: mask") == ([1], [])


def test_a_stack_with_one_directory_warns():
    file = io.BytesIO()
    tifffile.imwrite(file, np.stack([flat(5), flat(15), flat(25)]), imagej=True, truncate=True)
    assert read_anew(file.getvalue(), "kind: image") == ([5, 5, 5], [True])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@cases("encode", [written, npy])
@cases("stored", ["int8", "uint32", "int32", "uint64", "int64", "float16", "float64"])
@cases(("kind", "dtype"), [*itertools.product(["image", "map"], ["uint8", "int16", "float32"]), ("mask", "uint8")])
def test_other_dtypes_load_as_declared(encode, stored, kind, dtype):
    array = noise(5, 7) // 2
    found = read(encode(array.astype(stored)), kind, dtype=dtype, **({} if kind == "mask" else {"channels": 1}))
    assert found.dtype == dtype
    assert_same(found, array)


@cases("encode", [written, npy])
@cases(
    ("value", "kind", "dtype", "message"),
    [
        (np.float64(1e39), "map", "float32", "1e39 does not fit float32"),
        (np.float64(0.5), "image", "uint8", "0.5 does not fit uint8.*dtype: float32"),
        (np.float64("nan"), "mask", "int32", "NaN does not fit int32"),
        (np.int8(-1), "image", "uint8", "-1 does not fit uint8.*dtype: int16"),
        (np.int32(70000), "mask", "uint16", "70000 does not fit uint16.*dtype: int32"),
        (np.uint32(2**24 + 1), "map", "float32", "16777217 does not fit float32"),
        (np.uint16(3), "image", "uint8", "dtype: uint16"),
    ],
)
def test_a_value_that_the_dtype_cannot_hold_is_an_error(encode, value, kind, dtype, message):
    with refused(message):
        read(encode(np.full((2, 2), value)), kind, dtype=dtype, **({} if kind == "mask" else {"channels": 1}))


@cases(
    ("channels", "tags", "name"),
    [
        (1, {COMPRESSION: 6}, "old-style JPEG"),
        (1, {COMPRESSION: 34887}, "LERC"),
        (1, {COMPRESSION: 50002}, "JPEG XL"),
        (1, {COMPRESSION: 34712}, "JPEG 2000"),
        (1, {COMPRESSION: 7, BITS: 12}, "BitsPerSample is 12, with JPEG"),
        (1, {COMPRESSION: 8, 317: 34892}, "Predictor"),
        (1, {FORMAT: 6, BITS: 64}, "SampleFormat is complex"),
        (1, {FORMAT: 3, BITS: 24}, "BitsPerSample is 24"),
        (1, {PHOTOMETRIC: 32803}, "colour filter array"),
        (1, {32997: 4}, "ImageDepth"),
        (2, {COMPRESSION: 7}, "SamplesPerPixel is 2, with interleaved JPEG"),
        (2, {PHOTOMETRIC: 3, EXTRAS: 2}, "palette"),
        (3, {BITS: [5, 6, 5]}, "BitsPerSample"),
        (3, {FORMAT: [1, 2, 1]}, "SampleFormat"),
        (3, {PHOTOMETRIC: 8}, "Lab"),
        (3, {PHOTOMETRIC: 6, 530: [2, 2]}, "YCbCrSubSampling"),
        (4, {PHOTOMETRIC: 5, 332: 2}, "InkSet"),
        (5, {PHOTOMETRIC: 5, EXTRAS: 2}, "CMYK"),
    ],
    ids=str,
)
def test_what_is_not_read_is_named(channels, tags, name):
    with refused(name) as caught:
        read(plain(noise(8, 8, channels), tags))
    assert "damaged" not in str(caught.value)


def window(file, keys, top, left, height, width):
    step = f"crop: {{box: [{left}, {top}, {left + width}, {top + height}]}}"
    return load(step, f"x: {{{keys}}}")(x=file)["x"]


BANDS = "kind: map, channels: 3"
SCENES = {
    "plain rows": lambda: (written(values_of("float32", 90, 1100, 3)), BANDS),
    "plain planes": lambda: (written(values_of("float64", 40, 1500, 3), planarconfig="separate", byteorder=">"), BANDS),
    "deflated strip": lambda: (written(values_of("int32", 300, 290, 3), compression="zlib", rowsperstrip=300), BANDS),
    "lzw tiles": lambda: (
        written(noise(300, 290, 4), photometric="rgb", compression="lzw", predictor=2, tile=(64, 48)),
        "kind: image",
    ),
    "float tiles": lambda: (
        written(values_of("float32", 170, 190, 3), compression="zstd", predictor=3, tile=(32, 32)),
        BANDS,
    ),
    "pages": lambda: (written(*noise(3, 300, 310), compression="packbits", rowsperstrip=11), "kind: image"),
    "jpeg": lambda: (written(smooth("RGB"), photometric="rgb", compression="jpeg", tile=(16, 32)), "kind: image"),
    "bits": lambda: (written(noise(100, 131) > 99, tile=(16, 16)), "kind: mask, dtype: int64"),
    "fax": lambda: (saved(picture("1", (70, 90)), "TIFF", compression="group4"), "kind: image"),
    "palette": lambda: (saved(picture("P", (70, 90)), "TIFF"), "kind: image"),
    "turned": lambda: (plain(noise(70, 90, 1), {ORIENTATION: 6}), "kind: mask"),
}


@cases("scene", SCENES)
def test_windows_equal_the_whole(scene, tmp_path):
    (file, keys), random = SCENES[scene](), np.random.default_rng(0)
    whole, path = load("", f"x: {{{keys}}}")(x=file)["x"], save(tmp_path / "a.tif", file)
    for source in [file, path] * 8:
        (top, bottom), (left, right) = (sorted(random.choice(side + 1, 2, replace=False)) for side in whole.shape[:2])
        assert_same(window(source, keys, top, left, bottom - top, right - left), whole[top:bottom, left:right])


def test_a_scene_past_the_memory_limit_gives_windows(tmp_path):
    tile = values_of("uint16", 256, 256, 13)
    tags = {BITS: [16] * 13, COMPRESSION: 8, 322: 256, 323: 256}
    chunks = [imagecodecs.zlib_encode(tile.tobytes()) if i == 29 else b"" for i in range(28 * 28)]
    path, keys = (
        save(tmp_path / "a.tif", by_hand(chunks, (7168, 7168, 13), tags)),
        "kind: image, channels: 13, dtype: uint16",
    )
    assert_same(window(path, keys, 250, 256, 100, 90), np.pad(tile[:94, :90], [(6, 0), (0, 0), (0, 0)]))
    with refused("AUGSPEC_MAX_IMAGE"):
        read(path, channels=13, dtype="uint16")


def test_damage_counts_under_the_window_and_truncation_anywhere():
    array = noise(64, 64)
    file = bytearray(written(array, compression="zlib", tile=(32, 32)))
    with refused("truncated"):
        window(bytes(file[:-9]), "kind: mask", 0, 0, 8, 8)
    file[-99] ^= 1
    assert_same(window(bytes(file), "kind: mask", 0, 0, 8, 8), array[:8, :8])
    with refused("row 32, column 32"):
        read(bytes(file), "mask")


def test_packed_samples_that_readers_disagree_on_are_refused():
    with refused("24"):
        read(by_hand([bytes([0, 0, 0, 1, 0, 0, 2, 0, 0])], (1, 3, 1), {BITS: 24}), "map", channels=1)
    packed = by_hand([imagecodecs.zlib_encode(bytes([0, 16, 1]))], (1, 2, 1), {BITS: 12, COMPRESSION: 8, 317: 2})
    with refused("[Pp]redictor"):
        read(packed, "map", channels=1)
