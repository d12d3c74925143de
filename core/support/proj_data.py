"""Keeping rasterio from the coordinate database of another program, such as PostGIS or QGIS."""

import os
from importlib.util import find_spec
from pathlib import Path


def prefer_bundled_proj_data() -> None:
    """A wheel of rasterio can read only its own. Conda's has none, and needs the variables."""
    for name in {"PROJ_DATA", "PROJ_LIB"} & os.environ.keys():
        rasterio = find_spec("rasterio")
        if rasterio and Path(rasterio.origin or "").with_name("proj_data").is_dir():
            # rasterio looks in `os.environ`. Programs that a script starts still inherit it.
            os.putenv(name, os.environ.pop(name))
