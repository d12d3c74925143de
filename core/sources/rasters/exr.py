"""OpenEXR heightmaps."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from .arrays import array_grid
from .images import check_grey
from .raster import MAX_SAMPLES_IN_MEMORY, Raster, check_size

_MAGIC = b"\x76\x2f\x31\x01"
_DATA_WINDOW = b"dataWindow\0box2i\0\x10\0\0\0"
_HEADER_BYTES = 1 << 20


def load_with_openexr(path: Path) -> np.ndarray:
    import OpenEXR

    try:
        with OpenEXR.File(str(path), separate_channels=True) as file:
            channels = {name: channel.pixels for name, channel in file.channels().items()}
    except (RuntimeError, ValueError, IndexError):
        raise QuadTerraError(f"{path.name} is damaged or cut short") from None
    # Renderers put a layer's name first: "ViewLayer.Combined.R".
    named = {name.rpartition(".")[2]: channels[name] for name in sorted(channels, reverse=True)}
    colors = [name for name in named if name != "A"] or list(named)
    names = ["R", "G", "B"] if named.keys() >= {*"RGB"} else ["Y"] if "Y" in named else colors[-1:]
    planes = [named[name] for name in [*names, "A"] if name in named]
    if not planes or any(
        p is None or p.dtype == object or p.shape != planes[0].shape for p in planes
    ):
        raise QuadTerraError(f"{path.name} holds no plain channel of heights")
    return planes[0][..., None] if len(planes) == 1 else np.stack(planes, axis=-1)


loader: Callable[[Path], np.ndarray] = load_with_openexr
"""Gives (rows, columns, channels), row 0 north: grey or RGB, then alpha if there is any.

The add-on puts Blender's loader here, because the OpenEXR package can crash Blender.
"""


def open_grid(path: Path, settings: RasterSettings) -> Raster:
    _check_header(path)
    pixels = loader(path)
    count = pixels.shape[2]
    if settings.band and settings.band > count:
        raise QuadTerraError(f"{path.name} has no band {settings.band}", f"1 to {count}")
    band = (settings.band or 1) - 1
    hidden = pixels[..., -1] == 0 if count in (2, 4) and band < count - 1 else None
    # Some programs leave a whole alpha channel at 0.
    valid = None if hidden is None or hidden.all() else ~hidden
    if count >= 3 and not settings.band and pixels[..., 1:3].any():
        white = float(np.abs(pixels[..., 0]).max(initial=0, where=np.isfinite(pixels[..., 0])))
        check_grey(path.name, np.moveaxis(pixels[..., :3], -1, 0), valid, white)
    return array_grid(path.name, np.ma.array(pixels[..., band], mask=valid is not None and ~valid))


def _check_header(path: Path) -> None:
    """Both loaders allocate whatever size the header claims."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    windows = [part[:16] for part in header.split(_DATA_WINDOW)[1:]]
    if not header.startswith(_MAGIC) or not windows or len(windows[-1]) < 16:
        raise QuadTerraError(f"{path.name} is not an OpenEXR file")
    most = min(MAX_SAMPLES_IN_MEMORY, (1 << 24) + path.stat().st_size * 4096)
    for window in windows:
        x0, y0, x1, y1 = struct.unpack("<4i", window.ljust(16))
        check_size(path.name, (y1 - y0 + 1, x1 - x0 + 1), most, "save it as a GeoTIFF")
