"""Heightmap files for tests, written by other programs' libraries."""

import warnings

import numpy as np
import rasterio
from rasterio import Affine

UTM = "EPSG:32632"


def hills(rows, columns, seed=0):
    """float32 metres with no symmetry, row 0 north."""
    y, x = np.mgrid[:rows, :columns]
    rough = np.random.default_rng(seed).random((rows, columns))
    return (500 + 200 * np.sin(x / 23) * np.cos(y / 17 + 1) + x / 2 + rough).astype(np.float32)


def north_up(cell=10, west=400_000, north=5_000_000):
    return Affine(cell, 0, west, 0, -cell, north)


def save(path, bands, transform=None, crs=None, driver="GTiff", then=None, **options):
    """`bands` is (rows, columns) or (bands, rows, columns). `then` gets the open file."""
    bands = bands[None] if bands.ndim == 2 else bands
    count, rows, columns = bands.shape
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", driver, columns, rows, count, crs, transform, bands.dtype, **options
        ) as file,
    ):
        if then:
            then(file)
        file.write(bands)
    return path


def geotiff(path, bands, transform=None, crs=UTM, **options):
    return save(path, bands, transform or north_up(), crs, **options)


def heights(terrain):
    """Row 0 north, as in a file."""
    return terrain.window(terrain.bounds)[::-1]


def notices(terrain):
    return " ".join(terrain.notices)
