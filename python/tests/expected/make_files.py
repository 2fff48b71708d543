"""Writes small files of every format into files/, and into files.npz what Pillow or tifffile reads from them.

It also saves some Albumentations pipelines, with their results. Run it with the `peers` dependency group installed.
"""

import json
from pathlib import Path

import albumentations as A
import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageOps

HERE = Path(__file__).parent
rng, expected = np.random.default_rng(0), {}
y, x = np.mgrid[:19, :21]
RGB = np.dstack([x * 12, y * 13, (x + y) * 6]).astype("u1")
picture = Image.fromarray(RGB)
turned = Image.Exif()
turned[0x0112] = 6

for name, (image, options) in {
    "rgb.jpg": (picture, {}),
    "grey.jpg": (picture.convert("L"), {}),
    "progressive.jpg": (picture, {"progressive": True}),
    "cmyk.jpg": (picture.convert("CMYK"), {}),
    "turned.jpg": (picture, {"exif": turned}),
    "rgb.png": (picture, {}),
    "bilevel.png": (picture.convert("1"), {}),
    "palette.png": (picture.quantize(13), {"bits": 4}),
    "alpha.png": (Image.fromarray(np.dstack([RGB, RGB[..., 0]])), {}),
    "grey-alpha.png": (picture.convert("LA"), {}),
    "lossless.webp": (picture, {"lossless": True}),
    "lossy.webp": (picture, {}),
    "rgb.bmp": (picture, {}),
    "palette.bmp": (picture.quantize(13), {}),
    "palette.gif": (picture.quantize(13), {}),
    "palette.tif": (picture.quantize(13), {}),
    "bilevel.tif": (picture.convert("1"), {}),
    "cmyk.tif": (picture.convert("CMYK"), {"compression": "tiff_lzw"}),
}.items():
    image.save(HERE / "files" / name, **options)
    expected[name] = np.asarray(ImageOps.exif_transpose(Image.open(HERE / "files" / name)).convert("RGB"))
inks = 255 - np.asarray(picture.convert("CMYK"))
(HERE / "files/ycck.jpg").write_bytes(
    imagecodecs.jpeg8_encode(inks, colorspace="CMYK", outcolorspace="YCCK", subsampling="444")
)
expected["ycck.jpg"] = np.asarray(Image.open(HERE / "files/ycck.jpg").convert("RGB"))

wide = rng.integers(0, 65536, (19, 21, 6), "u2") // np.uint16(4099) * np.uint16(4099)
(HERE / "files/wide.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(wide[..., :3])))
np.save(HERE / "files/fortran.npy", np.asfortranarray(RGB))
expected |= {"wide.png": wide[..., :3], "fortran.npy": RGB}
for name, (array, options) in {
    "planar-tiled.tif": (wide, {"planarconfig": "separate", "tile": (16, 16), "compression": "zlib"}),
    "lzw-predictor.tif": (wide.view("i2"), {"compression": "lzw", "predictor": True, "byteorder": ">"}),
    "big-floats.tif": (wide[..., :2].astype("f4") / 7, {"bigtiff": True, "compression": "zlib", "predictor": True}),
    "rgb-and-more.tif": (wide, {"photometric": "rgb", "extrasamples": [0, 0, 0], "compression": "zlib"}),
}.items():
    options = {"photometric": "minisblack", "planarconfig": "contig"} | options
    tifffile.imwrite(HERE / "files" / name, np.moveaxis(array, 2, 0) if "tile" in options else array, **options)
    expected[name] = array

for name, steps in {
    "letterbox": [A.LongestMaxSize(31), A.PadIfNeeded(32, 36, fill=114), A.HorizontalFlip(p=1), A.Normalize()],
    "turn": [A.Rotate((20, 20), border_mode=4, p=1), A.Transpose(p=1), A.Crop(1, 2, 15, 17)],
    "affine": [A.Affine(scale=1.2, rotate=(25, 25), border_mode=1, p=1)],
    "shear-x": [A.Affine(shear={"x": (15, 15), "y": (0, 0)}, border_mode=1, p=1)],
    "shear-y": [A.Affine(shear={"x": (0, 0), "y": (15, 15)}, border_mode=1, p=1)],
    "shift-scale-rotate": [A.ShiftScaleRotate((0, 0), (0.1, 0.1), (15, 15), border_mode=1, p=1)],
    "colours": [
        A.RandomBrightnessContrast((0.1, 0.1), (0.2, 0.2), p=1),
        A.RandomGamma((120, 120), p=1),
        A.InvertImg(p=1),
    ],
    "levels": [A.Posterize(5, p=1), A.Solarize((0.6, 0.6), p=1), A.MedianBlur((3, 3), p=1), A.Blur((5, 5), p=1)],
    "hsv": [A.HueSaturationValue((10, 10), (20, 20), (-10, -10), p=1), A.ToGray(p=1), A.Resize(12, 30)],
}.items():
    (HERE / f"albumentations/{name}.json").write_text(json.dumps(A.to_dict(A.Compose(steps))) + "\n")
    expected[f"albumentations/{name}"] = A.Compose(steps)(image=RGB)["image"]
np.savez_compressed(HERE / "files.npz", **expected)
