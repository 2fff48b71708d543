"""Crops of Sentinel-2 scenes beside rasterio with Albumentations, a slide beside tifffile, and memory by scene size.

It runs on one core. The files are made here, from a few tiles that repeat. The scenes are hard links to one, so they
lie in the system's cache, but are too many for GDAL's cache of decoded tiles, as a dataset's are.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from timing import BATCH, Contender, calls_per_second

SIDE = 10_980
SCENES = 8
CROP = 256
METRES = {"B04": 10, "B03": 10, "B02": 10, "B08": 10, "B11": 20, "B12": 20}
MEAN, STD = 1800, 1000
CLASSES = 10
BALANCED = {"field": "mask", "ids": "balanced"}
# The side of a tile, and whether it is compressed. The first is what GDAL's driver for COGs writes, but for the codec.
STORAGE = {"deflate, tiles of 512": (512, True), "uncompressed, tiles of 256": (256, False)}


def smooth(rng: Any, side: int, grain: int) -> Any:
    import cv2

    return cv2.resize(rng.random((side // grain,) * 2, "f4"), (side, side), interpolation=cv2.INTER_CUBIC)


def write_raster(path: Path, side: int, metres: int, tiles: list[Any], is_compressed: bool) -> None:
    import imagecodecs
    import tifffile

    tile = len(tiles[0])
    stored: list[Any] = (
        [imagecodecs.zlib_encode(imagecodecs.delta_encode(one)) for one in tiles] if is_compressed else tiles
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        path,
        itertools.islice(itertools.cycle(stored), (-(-side // tile)) ** 2),
        shape=(side, side),
        dtype=tiles[0].dtype,
        tile=(tile, tile),
        compression="zlib" if is_compressed else None,
        predictor=is_compressed,
        extratags=[(33550, "d", 3, (metres, metres, 0), True), (33922, "d", 6, (0, 0, 0, 4e5, 5.6e6, 0), True)],
    )


def write_label(path: Path, side: int, tile: int) -> None:
    import numpy as np

    rng = np.random.default_rng(0)
    tiles = [(smooth(rng, tile, 64).clip(0, 0.999) ** 2 * CLASSES).astype("u1") for _ in range(13)]
    write_raster(path, side, 10, tiles, is_compressed=True)


def write_scenes(root: Path, side: int, tile: int, is_compressed: bool) -> None:
    import numpy as np

    rng = np.random.default_rng(0)
    tiles = [(1000 + 2000 * smooth(rng, tile, 16) + rng.normal(0, 30, (tile, tile))).astype("u2") for _ in range(13)]
    for metres in set(METRES.values()):
        write_raster(root / f"{metres}.original", side * 10 // metres, metres, tiles, is_compressed)
    write_label(root / "label.original", side, tile)
    for folder in ("scenes", "labels"):
        (root / folder).mkdir()
    for scene in range(SCENES):
        (root / f"labels/{scene}.tif").hardlink_to(root / "label.original")
        for band, metres in METRES.items():
            (root / f"scenes/{scene}_{band}.tif").hardlink_to(root / f"{metres}.original")


def batches(config: dict[str, Any], path: Path) -> Contender:
    import augspec

    endless = augspec.load(config, threads=1).loader(path, batch_size=BATCH).repeat()
    return lambda _: next(endless)


def crops(root: Path, containing: Any, has_image: bool = True) -> Contender:
    steps = [{"random crop": {"size": CROP, "containing": containing}}, "rotate 90", "horizontal flip"]
    config: dict[str, Any] = {
        "inputs": {"mask": {"kind": "mask"}},
        "steps": steps,
        "data": {"source": {"mask": "labels"}, "repeats": 8 * BATCH, "shuffle": True},
    }
    if has_image:
        config["inputs"]["image"] = {"kind": "image", "channels": len(METRES), "dtype": "uint16"}
        config["data"]["source"]["image"] = {"path": "scenes", "bands": list(METRES)}
        config["outputs"] = {"image": {"layout": "chw"}}
        steps.append({"normalize": {"mean": MEAN, "std": STD}})
    run = batches(config, root)
    # Until each label has been counted, and under the short form each of its rows of cells.
    for number in range(40 if containing == "mask" else 2):
        run(number)
    return run


def with_rasterio(root: Path) -> Contender:
    """Its files stay open, and it has a list of each class's pixels, as nnU-Net makes one beforehand."""
    import albumentations as A
    import numpy as np
    import rasterio
    from rasterio.enums import Resampling
    from rasterio.windows import Window

    labels = [rasterio.open(root / f"labels/{scene}.tif") for scene in range(SCENES)]
    bands = [[rasterio.open(root / f"scenes/{scene}_{band}.tif") for band in METRES] for scene in range(SCENES)]
    sparse = labels[0].read(1)[::9, ::9]
    places = [9 * np.argwhere(sparse == number) for number in range(1, CLASSES)]
    normalize = A.Normalize(mean=MEAN, std=STD, max_pixel_value=1)
    steps = A.Compose([A.RandomRotate90(p=1), A.HorizontalFlip(), normalize])
    images, masks = np.empty((BATCH, len(METRES), CROP, CROP), "f4"), np.empty((BATCH, CROP, CROP), "u1")
    planes = np.empty((len(METRES), CROP, CROP), "u2")
    rng = np.random.default_rng(0)

    def run(_: int) -> None:
        for i, scene in enumerate(rng.integers(SCENES, size=BATCH)):
            pixels = places[rng.integers(len(places))]
            corner = pixels[rng.integers(len(pixels))] - rng.integers(CROP, size=2)
            top, left = corner.clip(0, labels[0].width - CROP)
            for file, metres, plane in zip(bands[scene], METRES.values(), planes, strict=True):
                window = Window(*(10 / metres * number for number in (left, top, CROP, CROP)))
                file.read(1, window=window, out=plane, resampling=Resampling.bilinear)
            mask = labels[scene].read(1, window=Window(left, top, CROP, CROP))
            done = steps(image=planes.transpose(1, 2, 0), mask=mask)
            images[i], masks[i] = done["image"].transpose(2, 0, 1), done["mask"]

    return run


def compare_crops(scratch: Path, side: int, seconds: float) -> None:
    print("| Crops/s | Plain | Short form | Balanced | Most cost | rasterio | Ratio |\n|---|--:|--:|--:|--:|--:|--:|")
    for number, (name, (tile, is_compressed)) in enumerate(STORAGE.items()):
        write_scenes(root := scratch / str(number), side, tile, is_compressed)
        for has_image in (True, False):
            field = {"plain": crops(root, None, has_image), "balanced": crops(root, BALANCED, has_image)}
            # The short form differs only in how it reads the label.
            field |= {"rasterio": with_rasterio(root)} if has_image else {"short": crops(root, "mask", False)}
            rates = {key: rate * BATCH for key, rate in calls_per_second(field, seconds=seconds).items()}
            cost = rates["plain"] / min(rates["balanced"], rates.get("short", rates["balanced"]))
            cells = [f"{rates[key]:,.0f}" if key in rates else "" for key in ("plain", "short", "balanced", "rasterio")]
            ratio = f"{rates['balanced'] / rates['rasterio']:.2f}×" if has_image else ""
            row = f"Six bands and a label: {name}" if has_image else f"The label alone: deflate, tiles of {tile}"
            print("|", " | ".join([row, *cells[:3], f"{cost:.2f}×", cells[3], ratio]), "|", flush=True)


def write_slide(path: Path, side: int, space: str) -> None:
    import imagecodecs
    import numpy as np
    import tifffile

    rng = np.random.default_rng(0)
    subsampling = (2, 2) if space == "ycbcr" else (1, 1)
    tiles: list[Any] = []
    for _ in range(13):
        stains = np.dstack([smooth(rng, 256, grain) for grain in (4, 16)]).clip(0, 1)
        pixels = (255 * np.exp(-stains @ [[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]])).astype("u1")
        tiles.append(imagecodecs.jpeg8_encode(pixels, 80, outcolorspace=space, subsampling=subsampling))
    with tifffile.TiffWriter(path) as file:
        for level in range(3):
            own = side >> 2 * level
            file.write(
                itertools.islice(itertools.cycle(tiles), (-(-own // 256)) ** 2),
                shape=(own, own, 3),
                dtype="u1",
                tile=(256, 256),
                photometric=space,
                compression="jpeg",
                compressionargs={"outcolorspace": space},
                subsampling=subsampling,
                subfiletype=level > 0,
                metadata=None,
            )


def level_readers(path: Path) -> dict[str, Contender]:
    import augspec
    import numpy as np
    import tifffile

    pipeline = augspec.load({"inputs": {"image": {"kind": "image", "level": 1}}, "steps": []}, threads=1)
    field: dict[str, Any] = {
        "augspec": lambda _: pipeline(image=path)["image"],
        "tifffile": lambda _: tifffile.imread(path, level=1, maxworkers=1),
    }
    assert np.abs(field["augspec"](0).astype("i2") - field["tifffile"](0)).mean() < 1
    return field


def compare_slides(scratch: Path, side: int, seconds: float) -> None:
    print(f"\n| Level 1 of a slide, {side // 4}², in Mpixels/s | augspec | tifffile | Ratio |\n|---|--:|--:|--:|")
    for name, space in {"JPEG tiles in YCbCr, 4:2:0": "ycbcr", "JPEG tiles in RGB, as Aperio's": "rgb"}.items():
        write_slide(path := scratch / f"{space}.tif", side, space)
        rates = calls_per_second(level_readers(path), seconds=seconds)
        ours, theirs = (rates[key] * (side // 4) ** 2 / 1e6 for key in ("augspec", "tifffile"))
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f}× |", flush=True)


def peak_memory(root: str) -> None:
    """Prints the MiB of a process that chooses windows, and takes balanced crops of the whole."""
    import augspec

    inputs = {"inputs": {"mask": {"kind": "mask"}}}
    windows = {"size": CROP, "where": {"field": "mask", "min": 0.5}}
    next(iter(augspec.load(inputs | {"steps": [], "data": {"windows": windows}}, threads=1).loader(Path(root))))
    crops(Path(root), BALANCED, has_image=False)
    print(int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024)


def compare_memory(scratch: Path, side: int) -> None:
    print("\n| A label of | Its pixels, MiB | Peak memory, MiB |\n|---|--:|--:|")
    for own in (side, 2 * side, 4 * side):
        write_label((root := scratch / f"memory{own}") / "labels/a.tif", own, 512)
        command = [sys.executable, "-c", "import scenes, sys; scenes.peak_memory(sys.argv[1])", str(root)]
        peak = subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"| {own}² | {own * own >> 20:,} | {peak.strip()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["crops", "slides", "memory"], help="default: all")
    parser.add_argument("--side", type=int, default=SIDE, help="of a scene, in pixels")
    parser.add_argument("--seconds", type=float, default=2, help="a contender's turn, of which it has five")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-1:])
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", OMP_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part in (None, "crops"):
            compare_crops(Path(scratch), arguments.side, arguments.seconds)
        if arguments.part in (None, "slides"):
            compare_slides(Path(scratch), arguments.side, arguments.seconds)
        if arguments.part in (None, "memory"):
            compare_memory(Path(scratch), arguments.side // 2)


if __name__ == "__main__":
    main()
