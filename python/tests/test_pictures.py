"""PNG, JPEG, WebP, BMP, GIF and PNM files over their options, against Pillow."""

import functools
import io
import itertools
import struct
import zlib

import numpy as np
import pytest
from helpers import load, noise, refused
from PIL import Image, ImageOps

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
cases = pytest.mark.parametrize


@functools.cache
def pipeline_for(keys):
    return load("", f"x: {{{keys}}}", threads=1)


def read(file, kind="image", **keys):
    return pipeline_for(", ".join(f"{key}: {value}" for key, value in {"kind": kind, **keys}.items()))(x=file)["x"]


def assert_same(found, expected, tolerance=0):
    found, expected = np.atleast_3d(found), np.atleast_3d(expected)
    assert found.shape == expected.shape
    if tolerance:
        assert np.abs(found.astype(int) - expected).max() <= tolerance
    else:
        np.testing.assert_array_equal(found, expected)


def shown(file, channels):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert(MODES[channels]))


def assert_as_pillow(file, counts=(1, 2, 3, 4), tolerance=0):
    for channels in counts:
        assert_same(read(file, channels=channels), shown(file, channels), tolerance)


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def picture(mode, size=(19, 27)):
    colours = Image.fromarray(noise(*size, 4))
    return colours.convert("RGB").quantize(13) if mode == "P" else colours.convert(mode)


def packed(values, bits):
    """Each row from its high bit, padded to whole bytes."""
    digits = values.reshape(len(values), -1, 1).astype("i8") >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(values), -1).astype("u1"), axis=1)


def png_chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def png(values, bits, colour_type, before=b"", after=b"", interlaced=False):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    parts = [values[y::down, x::across] for y, x, down, across in passes] if interlaced else [values]
    rows = b"".join(b"\0" + row.tobytes() for part in parts for row in packed(part, bits))
    header = struct.pack(">IIBBBBB", values.shape[1], len(values), bits, colour_type, 0, 0, interlaced)
    chunks = [png_chunk(b"IHDR", header), before, png_chunk(b"IDAT", zlib.compress(rows)), after]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks) + png_chunk(b"IEND", b"")


@cases("interlaced", [False, True])
@cases("transparent", [False, True])
@cases(("colour_type", "bits"), [*itertools.product([0, 3], [1, 2, 4, 8]), (2, 8), (4, 8), (6, 8)])
def test_png(colour_type, bits, transparent, interlaced):
    values = noise(19, 27, {2: 3, 4: 2, 6: 4}.get(colour_type, 1)) >> (8 - bits)
    values[0, :2] = [[0], [2**bits - 1]]
    chunks = png_chunk(b"PLTE", noise(2**bits, 3).tobytes()) if colour_type == 3 else b""
    if transparent and colour_type < 4:
        key = values[3, 4] if bits == 8 else values[0, 0]
        chunks += png_chunk(b"tRNS", b"\x80\0" if colour_type == 3 else key.astype(">u2").tobytes())
    # For grey with alpha, Pillow gives the transparent colour its red for its grey.
    counts = [1, 3, 4] if transparent and colour_type == 2 else [1, 2, 3, 4]
    assert_as_pillow(png(values, bits, colour_type, chunks, interlaced=interlaced), counts)


@cases(("bits", "channels"), [(1, 1), (2, 1), (4, 1), (16, 1), (16, 3)])
def test_png_colour_key_is_a_stored_value(bits, channels):
    values = (
        noise(9, 11, channels, dtype="u2") * 251 % 2**bits if bits < 16 else noise(9, 11, channels, dtype="u2") * 251
    )
    key, dtype = values.max(axis=(0, 1)), np.dtype("u2" if bits == 16 else "u1")
    values[2, 3] = key
    file = png(values, bits, channels - 1, png_chunk(b"tRNS", key.astype(">u2").tobytes()))
    assert_same(read(file, channels=4, dtype=dtype)[..., 3], (values != key).any(axis=2) * np.iinfo(dtype).max)


@cases("mode", ["1", "L", "P", "RGB", "RGBA"])
@cases("width", [1, 27, 32])
def test_bmp_by_pillow(mode, width):
    assert_as_pillow(saved(picture(mode, (19, width)), "BMP"))


def bmp(data, bits, header_len=40, compression=0, masks=(), palette=b"", height=6, width=7):
    if header_len == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        fields = (header_len, width, height, 1, bits, compression, len(data), 0, 0, len(palette) // 4, 0)
        header = struct.pack(f"<IiiHHIIiiII{len(masks)}I", *fields, *masks).ljust(header_len, b"\0")
    start = 14 + len(header) + len(palette)
    return b"BM" + struct.pack("<III", start + len(data), 0, start) + header + palette + data


@cases("height", [6, -6])
@cases(
    ("bits", "header_len", "masks"),
    [
        *itertools.product([1, 4, 8, 16, 24, 32], [40, 108, 124], [()]),
        *itertools.product([16], [40, 124], [(0xF800, 0x7E0, 0x1F), (0x7C00, 0x3E0, 0x1F)]),
        *itertools.product([32], [40, 52, 124], [(0xFF0000, 0xFF00, 0xFF)]),
        *itertools.product(
            [32], [56, 108, 124], [(0xFF0000, 0xFF00, 0xFF, 0xFF << 24), (0xFF, 0xFF00, 0xFF0000, 0xFF << 24)]
        ),
    ],
)
def test_bmp_headers(bits, header_len, masks, height):
    data, palette = noise(6, (7 * bits + 31) // 32 * 4).tobytes(), noise(2**bits, 4).tobytes() if bits <= 8 else b""
    # Pillow truncates where it widens 5 or 6 bits to 8, and augspec rounds.
    assert_as_pillow(bmp(data, bits, header_len, 3 * bool(masks), masks, palette, height), tolerance=int(bits == 16))


@cases("bits", [1, 4, 8, 24])
def test_bmp_of_os2(bits):
    palette = noise(2**bits, 3).tobytes() if bits <= 8 else b""
    assert_as_pillow(bmp(noise(6, (7 * bits + 31) // 32 * 4).tobytes(), bits, 12, palette=palette))


@cases(("bits", "row"), [(8, [3, 9, 0, 4, 1, 2, 3, 4]), (4, [3, 0x9A, 0, 4, 0x12, 0x34]), (8, [3, 9])])
def test_bmp_run_lengths(bits, row):
    file = bmp(bytes([*row, 0, 0] * 6 + [0, 1]), bits, compression=8 // bits, palette=noise(16, 4).tobytes())
    assert_as_pillow(file)
    assert_same(read(file, "mask"), np.asarray(Image.open(io.BytesIO(file))))


@cases("mode", ["1", "L", "P"])
@cases("options", [{}, {"interlace": False}, {"transparency": 0}, {"transparency": 5}, {"optimize": False}], ids=str)
@cases("frames", [1, 2])
def test_gif(mode, options, frames):
    more = [picture(mode).rotate(180)] * (frames - 1)
    assert_as_pillow(saved(picture(mode), "GIF", save_all=True, append_images=more, **options))


@cases("options", [{}, {"transparency": 5}], ids=str)
def test_gif_frame_inside_a_larger_screen(options):
    file = bytearray(saved(picture("P"), "GIF", **options))
    file[6:10] = struct.pack("<HH", 40, 30)
    at = file.index(b",\0\0\0\0\x1b\0")
    file[at + 1 : at + 5] = struct.pack("<HH", 3, 2)
    assert_as_pillow(bytes(file))


@cases("mode", ["L", "RGB", "RGBA"])
@cases(
    "options", [{"lossless": True}, {"lossless": True, "exact": True}, {"quality": 30}, {"alpha_quality": 20}], ids=str
)
@cases("frames", [1, 2])
def test_webp(mode, options, frames):
    more = [picture(mode).rotate(180)] * (frames - 1)
    assert_as_pillow(saved(picture(mode), "WEBP", save_all=True, append_images=more, **options))


def pnm(values, white, plain, gap=b"\n"):
    number = (1 if white is None else 2 if values.shape[2] == 1 else 3) + 3 * (not plain)
    words = [f"P{number}", values.shape[1], len(values), *([white] if white else [])]
    header = gap.join(str(word).encode() for word in words) + b"\n"
    if plain:
        return header + gap.join(b"%d" % value for value in values.ravel())
    return header + packed(values, 1 if white is None else 8 if white < 256 else 16).tobytes()


@cases("gap", [b" ", b"\r\n", b"\n# 1 2\n\t"])
@cases("plain", [False, True])
@cases(("channels", "white"), [(1, None), *itertools.product([1, 3], [1, 6, 100, 255, 256, 4095, 65535])])
def test_ppm_pgm_and_pbm(channels, white, plain, gap):
    values = np.random.default_rng(0).integers(0, (white or 1) + 1, (5, 11, channels))
    file = pnm(values, white, plain, gap)
    if white is None or white < 256:
        assert_as_pillow(file)
    else:
        # Pillow keeps 16 bits only in grey.
        bands = [np.asarray(Image.open(io.BytesIO(pnm(values[..., [i]], white, plain)))) for i in range(channels)]
        assert_same(read(file, channels=channels, dtype="uint16"), np.dstack(bands))
    if channels == 1:
        assert_same(read(file, "mask", dtype="int32"), values if white else 1 - values)


@cases(
    "file",
    [b"P5 4 4 255\n123", b"P2 2 2 9\n1 2 3      ", b"P2 1 1 9\n10", b"P6 99999999 99999999 255\n", b"P5 1 1 0\n0"],
)
def test_broken_pnm(file):
    with refused("PGM"):
        read(file)


TYPES = {
    "short": (3, "H"),
    "long": (4, "I"),
    "signed": (8, "h"),
    "byte": (1, "B"),
    "float": (11, "f"),
    "ratio": (5, "I"),
}


def exif(turn, order="<", number_type="short"):
    code, letter = TYPES[number_type]
    value = struct.pack(order + letter, 26 if number_type == "ratio" else turn).ljust(4, b"\0")
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIHHHI", 42, 8, 1, 274, code, 1)
    return start + value + struct.pack(order + "III", 0, 2 * turn, 2)


def in_jpeg(*segments, gap=b""):
    file = saved(picture("L"), "JPEG")
    return file[:20] + b"".join(gap + b"\xff\xe1" + struct.pack(">H", len(s) + 2) + s for s in segments) + file[20:]


def in_webp(name, content, flags):
    chunks = b"VP8X" + struct.pack("<II", 10, flags) + b"\x1a\0\0\x12\0\0"
    chunks += saved(picture("L"), "WEBP", lossless=True)[12:]
    chunks += name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)
    return b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WEBP" + chunks


def in_png(name, content, where="before"):
    return png(noise(19, 27, 1), 8, 0, **{where: png_chunk(name, content)})


def raw_profile(block):
    return b"\nexif\n%8d\n" % (len(block) + 6) + (PREFIX + block).hex("\n", 36).encode() + b"\n"


PREFIX, PROFILE, ADOBE = b"Exif\0\0", b"Raw profile type exif\0", b"http://ns.adobe.com/xap/1.0/\0"
EXIF_PLACES = {
    "jpeg": lambda block: in_jpeg(PREFIX + block),
    "jpeg, prefix twice": lambda block: in_jpeg(PREFIX * 2 + block),
    "jpeg, two segments": lambda block: in_jpeg(PREFIX + block[:12], PREFIX + block[12:]),
    "jpeg, after fill bytes": lambda block: in_jpeg(PREFIX + block, gap=b"\xff\xff"),
    "jpeg, against xmp": lambda block: in_jpeg(ADOBE + b'tiff:Orientation="3"', PREFIX + block),
    "webp": lambda block: in_webp(b"EXIF", block, 8),
    "webp, prefix": lambda block: in_webp(b"EXIF", PREFIX + block, 8),
    "webp, unannounced": lambda block: in_webp(b"EXIF", block, 0),
    "png": lambda block: in_png(b"eXIf", block),
    "png, prefix": lambda block: in_png(b"eXIf", PREFIX + block),
    "png, after the data": lambda block: in_png(b"eXIf", block, "after"),
    "png, text": lambda block: in_png(b"tEXt", b"exif\0" + block),
    "png, profile": lambda block: in_png(b"tEXt", PROFILE + raw_profile(block), "after"),
    "png, deflated profile": lambda block: in_png(b"zTXt", PROFILE + b"\0" + zlib.compress(raw_profile(block))),
    "png, international profile": lambda block: in_png(
        b"iTXt", PROFILE + b"\1\0en\0\0" + zlib.compress(raw_profile(block))
    ),
}
XMP_PLACES = {
    "jpeg": lambda text: in_jpeg(ADOBE + text),
    "jpeg, silent exif": lambda text: in_jpeg(PREFIX + b"II*\0\x08" + bytes(9), ADOBE + text),
    "webp": lambda text: in_webp(b"XMP ", text, 4),
    "png": lambda text: in_png(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + text),
    "png, text": lambda text: in_png(b"tEXt", b"XML:com.adobe.xmp\0" + text, "after"),
    "tiff": lambda text: saved(picture("L"), "TIFF", compression="tiff_lzw", tiffinfo={700: text}),
}


@cases("place", EXIF_PLACES)
@cases(
    ("turn", "order", "number_type"),
    [*itertools.product(range(10), "<", ["short"]), *itertools.product([6], "<>", TYPES)],
)
def test_exif_orientation(place, turn, order, number_type):
    assert_as_pillow(EXIF_PLACES[place](exif(turn, order, number_type)), [1], tolerance=2 * ("jpeg" in place))


@cases("turn", range(2, 9))
@cases("mode", ["RGB", "L"])
def test_a_crop_of_a_turned_jpeg_is_that_of_pillow_s_turn(turn, mode):
    stored = Image.fromarray(noise(150, 211, 3)).convert(mode)
    turned = saved(stored, "JPEG", exif=PREFIX + exif(turn, "<", "short"))
    inputs = f"image: {{kind: image, channels: {len(mode)}}}"
    as_stored = Image.fromarray(load("", inputs)(image=saved(stored, "JPEG"))["image"].squeeze())
    as_stored.getexif()[274] = turn
    expected = np.atleast_3d(ImageOps.exif_transpose(as_stored))
    assert np.array_equal(
        load("crop: {box: [9, 35, 147, 122]}", inputs)(image=turned)["image"], expected[35:122, 9:147]
    )


PHOTOGRAPHS = {
    "baseline": ("RGB", "JPEG", {"quality": 98, "optimize": True}),
    "grey": ("L", "JPEG", {"quality": 100}),
    "progressive 4:2:0": ("RGB", "JPEG", {"progressive": True, "quality": 90}),
    "progressive 4:2:2": ("RGB", "JPEG", {"progressive": True, "quality": 20, "subsampling": 1}),
    "progressive 4:4:4": ("RGB", "JPEG", {"progressive": True, "quality": 92, "subsampling": 0}),
    "progressive with restarts": ("RGB", "JPEG", {"progressive": True, "restart_marker_blocks": 7}),
    "progressive grey": ("L", "JPEG", {"progressive": True, "quality": 95}),
    "WebP": ("RGB", "WEBP", {"quality": 70}),
    "WebP with alpha": ("RGBA", "WEBP", {"quality": 70, "alpha_quality": 50}),
}


def photograph(kind, turn=1):
    mode, format, options = PHOTOGRAPHS[kind]
    pixels = noise(181, 233, 4).copy()
    pixels[40:100, :150] = 200
    return saved(Image.fromarray(pixels).convert(mode), format, exif=PREFIX + exif(turn, "<", "short"), **options)


@cases("kind", PHOTOGRAPHS)
@cases(("turn", "channels"), [(1, 1), (1, 3), (1, 4), (3, 3), (6, 3), (8, 1)])
def test_what_is_decoded_under_a_crop_is_that_part_of_pillow_s_picture(kind, turn, channels):
    file = photograph(kind, turn)
    expected = shown(file, channels)
    height, width = expected.shape[:2]
    for box in [
        (0, 0, width, height),
        (9, 35, 147, 122),
        (16, 32, 17, 33),
        (31, 2, width - 1, 64),
        (100, 99, width, height),
    ]:
        left, top, right, bottom = box
        crop = load(f"crop: {{box: {list(box)}}}", f"image: {{kind: image, channels: {channels}}}", threads=1)
        assert_same(crop(image=file)["image"], expected[top:bottom, left:right])


@cases("kind", [kind for kind in PHOTOGRAPHS if kind.startswith("progressive")])
def test_a_progressive_jpeg_cut_in_its_last_scan_is_refused_whatever_the_crop(kind):
    file = photograph(kind)
    for end in b"", b"\xff\xd9":
        with refused("truncated"):
            load("crop: {box: [0, 0, 4, 4]}")(image=file[:-40] + end)


def test_other_channels_are_refused_before_a_part_is_decoded():
    with refused("other channels"):
        load("crop: {box: [0, 0, 4, 4]}", "image: {kind: image, other channels: reject}")(image=photograph("grey"))


def test_a_mask_in_a_lossy_webp_with_metadata_is_refused():
    with refused("lossy compression"):
        read(saved(Image.new("L", (9, 8), 3), "WEBP", exif=PREFIX + exif(1, "<", "short")), "mask")


@cases("turn", [1, 6])
def test_a_jpeg_among_pictures_of_16_bits_has_their_white(turn):
    file = saved(Image.new("RGB", (9, 8), "white"), "JPEG", exif=PREFIX + exif(turn, "<", "short"))
    assert (load("", "image: {kind: image, dtype: uint16}")(image=file)["image"] == 65535).all()


@cases("place", XMP_PLACES)
@cases("text", [b'<a tiff:Orientation="6"/>', b"<tiff:Orientation>3</tiff:Orientation>", b'<a tiff:Orientation="9"/>'])
def test_xmp_orientation(place, text):
    assert_as_pillow(XMP_PLACES[place](text), [1], tolerance=2 * ("jpeg" in place))


def test_webp_whose_exif_has_the_jpeg_prefix_is_turned():
    file = EXIF_PLACES["webp, prefix"](exif(6))
    assert_same(read(file, channels=1), np.rot90(np.asarray(picture("L")), -1))
    assert load("", rest="data: {exif: ignore}")(image=file)["image"].shape == (19, 27, 3)
