"""Heightmap files for tests, written by other programs' libraries."""

import ctypes
import sys
import warnings

import numpy as np
import pytest
import rasterio
import rasterio.shutil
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


DRIVERS = {
    ".img": ("HFA", {}),
    ".bil": ("EHdr", {}),
    ".flt": ("EHdr", {}),
    ".dat": ("ENVI", {}),
    ".nc": ("netCDF", {}),
    ".4.nc": ("netCDF", {"format": "NC4", "compress": "deflate"}),
    ".gpkg": ("GPKG", {}),
    ".jp2": ("JP2OpenJPEG", {"reversible": "yes", "quality": 100}),
    ".ter": ("Terragen", {"minuserpixelvalue": 0, "maxuserpixelvalue": 1000}),
    ".hf2": ("HF2", {}),
    ".bt": ("BT", {}),
    ".grd": ("GS7BG", {}),
    ".6.grd": ("GSBG", {}),
    ".text.grd": ("GSAG", {}),
    ".sdat": ("SAGA", {}),
    ".rst": ("RST", {}),
    ".cub": ("ISIS3", {}),
    ".vic": ("VICAR", {}),
    ".zmap": ("ZMap", {}),
}


def skip_netcdf_under_wine():
    if sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version"):
        pytest.skip("Wine 8 lacks feholdexcept, which the netCDF library calls")


def other_format(path, land):
    """Whole metres, written by GDAL in the format that the name's ending stands for."""
    driver, options = DRIVERS["".join(path.suffixes)]
    land = np.rint(land).astype("i2" if path.suffix in (".jp2", ".bil") else "f4")
    if driver == "netCDF":
        skip_netcdf_under_wine()
    if driver == "Terragen":
        return save(path, land, Affine.scale(10), 'LOCAL_CS["",UNIT["m",1]]', driver, **options)
    if driver == "GS7BG":  # GDAL cannot copy into it.
        return geotiff(path, land, driver=driver)
    with rasterio.MemoryFile() as memory, rasterio.Env(GDAL_PAM_ENABLED="NO"):
        rasterio.shutil.copy(geotiff(memory.name, land), path, driver, **options)
    return path


def pds_label(land, image, more=""):
    """For little-endian floats in a file of their own."""
    rows, columns = land.shape
    return f"""PDS_VERSION_ID = PDS3
RECORD_TYPE = FIXED_LENGTH
RECORD_BYTES = {4 * columns}
^IMAGE = "{image}"
OBJECT = IMAGE
 LINES = {rows}
 LINE_SAMPLES = {columns}
 SAMPLE_TYPE = PC_REAL
 SAMPLE_BITS = 32
 {more}
END_OBJECT = IMAGE
OBJECT = IMAGE_MAP_PROJECTION
 MAP_PROJECTION_TYPE = "SIMPLE CYLINDRICAL"
 A_AXIS_RADIUS = 1737.4 <KM>
 B_AXIS_RADIUS = 1737.4 <KM>
 C_AXIS_RADIUS = 1737.4 <KM>
 MAP_SCALE = 0.1 <KM/PIXEL>
 CENTER_LATITUDE = 0
 CENTER_LONGITUDE = 0
 LINE_PROJECTION_OFFSET = 0
 SAMPLE_PROJECTION_OFFSET = 0
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""
