"""Writes the first inputs of a fuzz target: seeds.py TARGET FOLDER"""

import io
import json
import struct
import sys
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile
from PIL import Image, PngImagePlugin

ROOT = Path(__file__).parent.parent
EXPECTED = ROOT / "python/tests/expected"
PIXELS = np.arange(8 * 8 * 3, dtype="u1").reshape(8, 8, 3)
STACK = np.arange(4 * 8 * 8, dtype="u2").reshape(4, 8, 8)

YOLO = "3 0.5 0.5 0.25 0.25\n", "1 0.1 0.1 0.9 0.1 0.5 0.9\n", "0 0.5 0.5 0.5 0.5 0.4 0.4 2 0.6 0.6 1\n"
DOTA = "imagesource:a\ngsd:0.1\n1 1 9 1 9 9 1 9 ship 0\n"
VOC = """<annotation><size><width>21</width><height>19</height></size><object><name>a&amp;&#98;</name>
<difficult>0</difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>8</xmax><ymax>9</ymax></bndbox></object></annotation>"""
GML = """<RectifiedGrid srsName="urn:ogc:def:crs:EPSG::32632"><origin><pos>5 9</pos></origin>
<offsetVector>2 0</offsetVector><offsetVector>0 -2</offsetVector></RectifiedGrid>"""
XMP = '<x tiff:Orientation="6"/>'
# The scale, a tie point, an EPSG code, and the number of missing pixels.
GEO_TAGS = [
    (33550, "d", 3, (2, 2, 0)),
    (33922, "d", 6, (0, 0, 0, 5, 9, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1025, 0, 1, 2, 3072, 0, 1, 32632)),
    (42113, "s", 0, "-1"),
]

Seeds = Iterator[bytes | str]


def files(*patterns: str) -> Iterator[bytes]:
    return (path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern)) if path.is_file())


def written(write: Callable[[Any], object]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def by_pillow(mode: str, kind: str, **options: Any) -> bytes:
    return written(lambda file: Image.fromarray(PIXELS).convert(mode).save(file, kind, **options))


def tiff(pixels: Any, **options: Any) -> bytes:
    return written(lambda file: tifffile.imwrite(file, pixels, **options))


def pyramid(file: Any, subifds: int) -> None:
    with tifffile.TiffWriter(file) as writer:
        writer.write(PIXELS, tile=(16, 16), subifds=subifds, compression="zlib")
        writer.write(PIXELS[::2, ::2], tile=(16, 16), subfiletype=1, compression="zlib")


def tiffs() -> Iterator[bytes]:
    for compression in "zlib", "packbits", "zstd", "lzma", "jpeg", "webp":
        yield tiff(PIXELS, compression=compression)
    for compression in "tiff_ccitt", "group3", "group4":
        yield by_pillow("1", "TIFF", compression=compression)
    yield by_pillow("1", "TIFF", compression="group3", tiffinfo={292: 1})
    yield by_pillow("YCbCr", "TIFF")
    yield tiff(STACK[0].astype("f4"), extratags=GEO_TAGS, compression="zlib", predictor=3, bigtiff=True, byteorder=">")
    yield tiff(STACK, photometric="minisblack", metadata={"axes": "ZYX"})
    yield tiff(STACK, imagej=True, resolution=(2, 2), metadata={"axes": "ZYX", "spacing": 3, "unit": "um"})
    sizes = {f"PhysicalSize{axis}": 2 for axis in "XYZ"}
    yield tiff(STACK, ome=True, photometric="minisblack", metadata={"axes": "ZYX", "UUID": "0", **sizes})
    yield written(lambda file: pyramid(file, subifds=0))
    yield written(lambda file: pyramid(file, subifds=1))


def pictures() -> Iterator[bytes]:
    """In 8 bits, with each place that an orientation may have."""
    yield from files("python/tests/expected/files/rgb.*", "python/tests/expected/files/palette.*")
    yield from files("python/tests/expected/files/*.webp")
    exif = Image.Exif()
    exif[274] = 6
    for kind in "PNG", "WEBP", "JPEG":
        yield by_pillow("RGB", kind, exif=exif)
    yield by_pillow("RGB", "WEBP", xmp=XMP.encode())
    for mode in "1", "L", "RGB":
        yield by_pillow(mode, "PPM")
    raw = exif.tobytes()
    profile = f"\nexif\n{len(raw)}\n{raw.hex()}\n"
    for key, text in ("Raw profile type exif", profile), ("XML:com.adobe.xmp", XMP):
        (texts := PngImagePlugin.PngInfo()).add_itxt(key, text)
        yield by_pillow("L", "PNG", pnginfo=texts)


def box(name: str, *contents: bytes) -> bytes:
    return struct.pack(">I4s", 8 + sum(map(len, contents)), name.encode()) + b"".join(contents)


def jp2s() -> Seeds:
    start = box("jP  ", b"\r\n\x87\n") + box("jp2h", box("ihdr", struct.pack(">II", 8, 8)))
    geo_jp2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
    yield start + box("uuid", geo_jp2, tiff(STACK[0, :1, :1], extratags=GEO_TAGS))
    yield start + box("asoc", box("asoc", box("xml ", GML.encode())))


def index_tables() -> Seeds:
    """A tar's members, and a mask's census."""
    end = struct.pack("<I", 1)
    parts = b"cls/", b"a", end, end, struct.pack("<QIHH", 512, 1, 0, 0), b"7"
    yield b"".join(struct.pack("<Q", len(part)) + part for part in parts)
    yield struct.pack("<QQqIIqII", 600, 700, 0, 0, 600 * 700 - 9, 1, 4, 9)


def coco(annotation: dict[str, Any]) -> str:
    image = {"id": 1, "file_name": "a.png", "height": 19, "width": 21}
    category = {"id": 3, "name": "cat", "keypoints": ["nose"]}
    return json.dumps({"images": [image], "categories": [category], "annotations": [{"image_id": 1, **annotation}]})


def cocos() -> Iterator[str]:
    shared = {"category_id": 3, "bbox": [1, 2, 3, 4], "iscrowd": 0, "keypoints": [1, 2, 2]}
    runs = [{"size": [19, 21], "counts": counts} for counts in ([40, 5, 354], "X15R;")]
    for segmentation in [[0, 0, 4, 0, 4, 4]], *runs:
        yield coco({**shared, "segmentation": segmentation})


def labelme() -> str:
    shapes = {
        "polygon": [[1, 1], [9, 1], [9, 9]],
        "rectangle": [[2, 2], [8, 8]],
        "circle": [[9, 9], [9, 12]],
        "linestrip": [[6, 6], [9, 9], [9, 12]],
        "point": [[7, 7]],
    }
    listed = [{"label": "cat", "shape_type": kind, "points": points, "group_id": 1} for kind, points in shapes.items()]
    return json.dumps({"shapes": listed, "imageHeight": 19, "imageWidth": 21, "imagePath": "a.png"})


def tables() -> Iterator[tuple[str, bytes | str]]:
    plain = {"image": "images/a.png", "label": "cat", "text": "a, b", "tags": "x;y", "score": 0.5}
    corners = {"x0": 1, "y0": 2, "x1": 5, "y1": 6}
    nested = {"polygons": [[[1, 1], [9, 1], [9, 9]], [[2, 2], [8, 2], [8, 8], [2, 8]]]}
    rows = [{**plain, **corners, **nested, "objects": {"bbox": [[1, 2, 5, 6]]}}] * 3
    text = 'image,label,text,tags,score,x0,y0,x1,y1\nimages/a.png,cat,"a, ""b""",x;y,0.5,1,2,5,6\n'
    yield "a.csv", text
    yield "a.csv", text.encode("utf-16")
    yield "a.tsv", text.replace(",", "\t").replace("x;y", "['x']")
    yield "a.csv", 'image;polygons;objects.bbox\nimages/a.png;"[[1, 1, 9, 1, 9, 9]]";[[1, 2, 5, 6]]\n'
    yield "a.jsonl", "\n".join(json.dumps({**row, "unused": [float("nan"), "\ud800"]}) for row in rows)
    lists = [{name: row[name] for name in ("image", "polygons", "objects")} for row in rows]
    embedded = [{**plain, "image": {"bytes": by_pillow("L", "PNG"), "path": "a.png"}, "label": 1}] * 2
    features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}}}
    named = pa.Table.from_pylist(embedded).replace_schema_metadata({"huggingface": json.dumps(features)})
    for compression, version in ("none", "1.0"), ("snappy", "1.0"), ("lz4", "2.0"), ("zstd", "2.0"), ("gzip", "1.0"):
        for table in pa.Table.from_pylist([plain] * 3), pa.Table.from_pylist(lists), named:
            file = io.BytesIO()
            options = {"use_dictionary": compression != "snappy", "write_statistics": False}
            with pq.ParquetWriter(
                file, table.schema, compression=compression, data_page_version=version, store_schema=False, **options
            ) as writer:
                writer.write_table(table)
                writer.add_key_value_metadata(table.schema.metadata or {})
            yield "a.parquet", file.getvalue()


def shard() -> bytes:
    members = {"png": by_pillow("L", "PNG"), "cls": b"3", "txt": b"a cat", "json": b'{"score": 0.5}'}
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for extension, contents in members.items():
            member = tarfile.TarInfo(f"0.{extension}")
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    # Without the zeros that fill its last record.
    return file.getvalue()[: 1024 * (len(members) + 1)]


def dataset_files() -> Iterator[tuple[str, bytes | str]]:
    yield from tables()
    yield "a.tar", shard()
    yield "a.npy", written(lambda file: np.save(file, PIXELS[None]))
    yield "a.npz", written(lambda file: np.savez(file, image=PIXELS[None]))
    yield "a.npz", written(lambda file: np.savez_compressed(file, image=PIXELS[None]))
    yield from (("coco.json", text) for text in cocos())
    segment = {"id": 0xFFFFFF, "category_id": 3, "bbox": [0, 0, 21, 19], "iscrowd": 0}
    yield "panoptic.json", coco({"file_name": "a.png", "segments_info": [segment]})
    yield "labelme/a.json", labelme()
    yield from (("yolo/a.txt", text) for text in YOLO)
    yield "voc/a.xml", VOC
    yield "dota/a.txt", DOTA
    yield "classes.txt", "images\npanoptic\nshards\n"
    yield "data.yaml", "names:\n  0: images\n  1: panoptic\n  2: shards\n"
    yield "images/only.txt", "a\n"
    yield from (("images/b.png", picture) for picture in pictures())
    yield "shards/.augspec-index", (EXPECTED / "index_format_1/a.index").read_bytes()
    yield "CACHED", struct.pack("<QQ", 2, 0) + b"{}"
    yield from (("URL", url) for url in ("data/shards/{0..0}.tar", "data/**/[0-9].{tar,t*}"))
    yield "NAMES", "a/R10m/x_B04_10m.png\na/R20m/x_B08_20m.png\n"
    yield "NAMES", "cat/clip/2.png\ncat/clip/010.png\n"
    yield "STATE", json.dumps({"epoch": 1, "batch": 1, "round": 0, "batch_size": 2, "world_size": 1})


def as_bytes(seed: bytes | str) -> bytes:
    return seed.encode() if isinstance(seed, str) else seed


def datasets() -> Seeds:
    return (f"{name}\n".encode() + as_bytes(contents) for name, contents in dataset_files())


def readers() -> Seeds:
    yield from (*pictures(), *tiffs(), *jp2s(), *index_tables(), *cocos(), *YOLO, VOC, DOTA)
    yield from files("python/tests/expected/files/*", "python/tests/expected/volumes/*")
    yield from files("python/tests/stored/*/loader-state.json")
    yield b"P2 # plain\n2 2 1000\n0 1 999 1000\n"
    yield written(lambda file: np.save(file, STACK))
    yield b"PIEH" + struct.pack("<ii", 2, 2) + bytes(32)
    yield b"Pf\n2 2\n-1.0\n" + bytes(16)


def described() -> Seeds:
    """Other libraries' pipelines, as the Python package hands them over."""

    def v2(name: str, **keys: Any) -> dict[str, Any]:
        return {"__class_fullname__": f"torchvision.transforms.v2.{name}", **keys}

    transforms = [
        v2("RandomResizedCrop", size=[8, 8], scale=[0.5, 1], ratio=[0.75, 1.3], interpolation="bicubic"),
        v2("RandomAffine", degrees=[-9, 9], translate=[0.1, 0.1], scale=[1, 2], shear=[1, 2], fill=0),
        v2("ColorJitter", brightness=[0.5, 1.5], hue=[-0.1, 0.1]),
        v2("Pad", padding=[1, 2], padding_mode="reflect"),
        v2("RandAugment", num_ops=2, magnitude=9, num_magnitude_bins=31),
        v2("GaussianBlur", kernel_size=[3, 3], sigma=[0.1, 2]),
    ]
    for transform in transforms:
        composed = v2("Compose", transforms=[transform, v2("ToTensor"), v2("Normalize", mean=[0.5], std=[0.5])])
        yield json.dumps({"library": "torchvision", "version": "0.20.0", "transform": composed})
    processors = {
        "ViT": {"size": {"height": 8, "width": 8}, "resample": 2, "image_mean": [0.5] * 3},
        "CLIP": {"size": {"shortest_edge": 8}, "crop_size": 6},
        "ConvNext": {"size": 8, "crop_pct": 0.875},
        "Detr": {"size": {"shortest_edge": 8, "longest_edge": 16}, "do_pad": True},
    }
    for name, keys in processors.items():
        processor = {"image_processor_type": f"{name}ImageProcessor", **keys}
        yield json.dumps({"library": "transformers", "transform": processor, "inputs": {"mask": {"kind": "mask"}}})


def config() -> Seeds:
    yield from files("configs/*", "tests/diagnostics/*.yaml", "python/tests/expected/albumentations/*")
    yield from files("python/tests/stored/*/run/manifest.json")
    yield from described()
    yield from ("steps.resize.size=[4, $side]", "steps.1.steps.gamma.p=0.5", "variables.side=3")
    yield "variables: {a: 2}\nsteps: [resize: {size: $(a * (3 + 1) / 2 - 1)}]"
    yield "dataset: {image_size: 8, train: {random crop: true, shuffle: 3, masking: {size: 4, min: 0.1, max: -1}}}"


def editor() -> Seeds:
    """Two bytes at the end choose a place in the text and a control of the studio."""
    texts = [text for text in files("configs/*", "tests/diagnostics/*.yaml") if len(text) < 600]
    texts += [b'{"steps": [{"gamma": {"p": 0.5}}]}', b"steps:\r\n  - gamma: {p: 0.5}  # \xc3\xa9\r\nset: {seed: 1}\r\n"]
    return (text + bytes([number, 8 + number % 8]) for number, text in enumerate(texts))


def jpeg() -> Seeds:
    """Four bytes at the end choose a rectangle."""
    return (file + b"@@~~" for file in files("python/tests/expected/files/*.jpg"))


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    makers = {"config": config, "datasets": datasets, "editor": editor, "jpeg": jpeg, "readers": readers}
    for number, seed in enumerate(makers[target]() if target in makers else []):
        Path(folder, f"seed-{number}").write_bytes(as_bytes(seed))
