"""Heights from bare arrays: in memory, in .npy files and in SRTM tiles."""

import gzip
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference
from ...tree import Rect
from .raster import Codes, Raster, array_reader, shades_of

# (rows, columns) by size. Tiles beyond 50° of latitude can be half as wide.
_SRTM_SHAPES = {2 * r * c: (r, c) for r, c in [(1201,) * 2, (3601,) * 2, (3601, 1801), (7201,) * 2]}
_SRTM_NAME = re.compile(r"([NS])(\d\d)_?([EW])(\d\d\d)", re.IGNORECASE)
_SRTM_VOID = -32768


def array_grid(name: str, heights: np.ndarray) -> Raster:
    """Numbers of any type are metres, unless a height range is given."""
    if heights.ndim != 2 or heights.dtype.kind not in "iuf" or heights.itemsize > 8:
        raise QuadTerraError(
            f"{name} is an array of {heights.dtype} with the shape {heights.shape}",
            "rows and columns of numbers",
        )
    valid = ~np.ma.getmaskarray(heights) if np.ma.is_masked(heights) else None
    return Raster(
        name=name,
        shape=(heights.shape[0], heights.shape[1]),
        read=array_reader(np.asarray(heights), valid),
        step=float(heights.dtype.kind != "f"),
        shades=shades_of(heights.dtype),
    )


def mapped_grid(name: str, mapping: Callable[[], np.ndarray]) -> Raster:
    """From a file that is mapped anew for each window, so that its pages leave memory again."""

    def read(rect: Rect) -> Codes:
        return array_reader(mapping())(rect).viewed(np.array)

    return replace(array_grid(name, mapping()), read=read)


def map_npy(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise QuadTerraError(f"{path.name} is not a whole array of numbers ({error})") from None


def open_npy(path: Path, _settings: RasterSettings) -> Raster:
    def mapping() -> np.ndarray:
        """Raster libraries give a single band an axis of its own."""
        array = map_npy(path)
        return array.squeeze() if array.ndim == 3 else array

    return mapped_grid(path.name, mapping)


def open_srtm(path: Path, _settings: RasterSettings) -> Raster:
    """Big-endian metres. Only its name says where a tile lies: the south-west sample."""
    name, data = _unpacked(path)
    shape = _SRTM_SHAPES.get(len(data))
    if not shape:
        raise QuadTerraError(
            f"{path.name} is not a whole SRTM tile", "1201² or 3601² samples of two bytes"
        )
    corner = _SRTM_NAME.search(name) or _SRTM_NAME.search(path.name)
    if not corner:
        raise QuadTerraError(
            f"{path.name} does not say where it lies", "a name such as N42E001.hgt", "rename it"
        )
    south = float(corner[2]) * (-1 if corner[1] in "Ss" else 1)
    west = float(corner[4]) * (-1 if corner[3] in "Ww" else 1)
    transform = 1 / (shape[1] - 1), 0.0, west, 0.0, -1 / (shape[0] - 1), south + 1
    # A folder of tiles must not be in memory all at once.
    held: list[bytes] = []

    def read(rect: Rect) -> Codes:
        data = held.pop() if held else _unpacked(path)[1]
        if rect.y1 < shape[0]:
            held.append(data)
        samples = array_reader(np.frombuffer(data, ">i2").reshape(shape))(rect)
        return samples.without(samples.codes == _SRTM_VOID)

    place = Georeference("EPSG:4326", transform)
    return Raster(name=path.name, shape=shape, read=read, step=1, georeference=place)


def _unpacked(path: Path) -> tuple[str, bytes]:
    """An SRTM tile's own name and bytes."""
    most = max(_SRTM_SHAPES) + 1
    try:
        if path.suffix.lower() != ".zip":
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                return path.name, file.read(most)
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if re.search(r"(?i)(^|/)[^./][^/]*\.hgt$", n)]
            if len(names) != 1:
                raise QuadTerraError(
                    f"{path.name} is an archive of {len(names)} .hgt files",
                    "one",
                    "unpack it first",
                )
            if archive.getinfo(names[0]).compress_type > zipfile.ZIP_DEFLATED:
                raise QuadTerraError(f"{path.name} is not deflated", advice="unpack it first")
            with archive.open(names[0]) as file:
                return Path(names[0]).name, file.read(most)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise QuadTerraError(f"{path.name} cannot be unpacked ({error})") from None
