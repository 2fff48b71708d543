"""GeoTIFFs as GDAL writes them."""

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.transform import from_origin

WEST, NORTH = 399_960, 5_600_040


def counts(*shape, seed=0):
    """What a sensor might give."""
    return np.random.default_rng(seed).integers(1, 10_000, shape).astype("u2")


def write(path, pixels, metres=10, overviews=(), mask=None, tags=(), **profile):
    """`pixels` are `[H, W]` or `[H, W, C]`."""
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    count, height, width = bands.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": "EPSG:32632", "transform": from_origin(WEST, NORTH, metres, metres)}
    tiles = {"tiled": True, "blockxsize": 64, "blockysize": 64}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **place | tiles | profile) as file:
        file.update_tags(**dict(tags))
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
        if overviews:
            file.build_overviews(list(overviews), Resampling.nearest)
    return path


def read(path, level=0, **options):
    """`[H, W, C]`"""
    with rasterio.open(path, **({"overview_level": level - 1} if level else {})) as file:
        return file.read(**options).transpose(1, 2, 0)
