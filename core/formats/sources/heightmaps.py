"""A height terrain as a heightmap again, with its material map. See docs/heightmaps.md."""

import math
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from ...sources.rasters.raster import MAX_SAMPLES_IN_MEMORY, check_size
from ...sources.rasters.sidecars import MATERIAL_MAP_ENDING, checksum, leftovers, notes, shaping
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.folders import write_file
from ...support.images import encode_image
from ...terrain.base import Terrain
from ...terrain.georeference import Georeference, parse_crs
from ...terrain.heights.terrain import HeightTerrain
from ...tree import Rect
from .sidecars import not_ours, notes_file, write_with_sidecars

_WHITE = 0xFFFF
_TIFF_SUFFIXES = ".tif", ".tiff"
_CODED_SUFFIXES = ".png", ".raw", ".r16"
SUFFIXES = (*_CODED_SUFFIXES, ".r32", ".exr", *_TIFF_SUFFIXES)


@checked
def write_heightmap(
    terrain: Terrain,
    path: str | os.PathLike[str],
    *,
    height_range: tuple[float, float] | None = None,
    level: int = 0,
) -> list[Path]:
    """Write the format that the suffix names, and return the files written.

    `height_range` is for the 16-bit formats. `level` takes every 2**level-th sample.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    terrain = HeightTerrain.check_kind(terrain)
    if suffix not in SUFFIXES:
        raise QuadTerraError(f"{path.name} names no heightmap format", ", ".join(SUFFIXES))
    if height_range and suffix not in _CODED_SUFFIXES:
        raise QuadTerraError(f"{path.name} will hold metres", advice="leave out the height range")
    if level not in range(31):
        raise QuadTerraError(f"The level is {level}", "0 to 30")
    rect = terrain.bounds.at_level(level)
    check_size(terrain.name, rect.shape, MAX_SAMPLES_IN_MEMORY, "write it at a higher level")

    heights = terrain.window(rect, level)[::-1]
    east, north = (side * 2**level for side in terrain.cell_size)
    place = _from_north_west(terrain.georeference, rect, level)
    noted: dict[str, Any] = {"size": rect.shape[::-1], "cell_size": (east, north)}
    if suffix in _TIFF_SUFFIXES:
        place = place or Georeference("", (east, 0, 0, 0, -north, (len(heights) - 1) * north))
        is_true = np.allclose(place.cell_size(*np.divide(noted["size"], 2)), (east, north), 1e-3)
        # Small cells without a system could be taken for degrees.
        if is_true and (place.crs or min(east, north) >= 1):
            noted = {}
        data = _geotiff(heights, place)
    else:
        noted |= place._asdict() if place else {}
        if suffix in _CODED_SUFFIXES:
            heights, coding = _coded(heights, height_range, terrain.height_step)
            noted |= coding
        data = _ENCODERS[suffix](heights)

    sidecars, before = _material_map(terrain, rect, level, path), notes(path)
    noted |= {"has_material_map": True} if sidecars else {}
    if overwritten := _overwritten(terrain, path, before):
        # Other programs write GeoTIFFs that explain themselves. A picture is only painted on.
        noted |= overwritten | (
            {"checksum": xxh3_64_hexdigest(data)} if suffix in _TIFF_SUFFIXES else {}
        )
    final = notes_file(path, noted) if noted or before else {}
    if final:
        # Whenever this is killed, a reader can tell which notes go with the file that it finds.
        replacing = {"checksum": checksum(path), "notes": {"version": 1, **before}}
        sidecars |= notes_file(path, noted | {"replacing": replacing})
    write_with_sidecars(path, data, sidecars)
    for file, content in final.items():
        write_file(file, content)
    return [path, *reversed(sidecars)]


def _material_map(terrain: HeightTerrain, rect: Rect, level: int, path: Path) -> dict[Path, bytes]:
    if (materials := terrain.material_window(rect, level)) is None:
        return {}
    indices = materials[::-1, :, None].astype(np.uint8 if materials.max() < 256 else np.uint16)
    file = path.with_name(path.stem + MATERIAL_MAP_ENDING)
    if file.exists() and "palette" not in notes(file):
        raise not_ours(file)
    return notes_file(file, {"palette": terrain.palette.to_json()}) | {
        file: encode_image(indices, "png")
    }


def _overwritten(terrain: HeightTerrain, path: Path, before: dict[str, Any]) -> dict[str, Any]:
    """Notes on what went with the old file at this path, and must not be applied to the new."""
    # Terrains of version 1 know only the settings of their first source.
    first = shaping(terrain.defaults.get("reading", {})) if terrain.name == path.stem else {}
    applied = before.get("applied", {}) | terrain.defaults.get(f"read {path.name}", first)
    noted = {"applied": path.exists() and applied, "outdated": leftovers(path)}
    own = {file.resolve() for source in terrain.sources or () for file in source.paths}
    noted["has_layers"] = path.resolve() in own and terrain.regions is not terrain.base
    return {key: value for key, value in noted.items() if value}


def _from_north_west(place: Georeference | None, rect: Rect, level: int) -> Georeference | None:
    """For the samples as they lie in a file."""
    if not place:
        return None
    step = 2**level
    a, b, c, d, e, f = place.moved(rect.x0 * step, (rect.y1 - 1) * step).transform
    return Georeference(place.crs, (a * step, 0 - b * step, c, d * step, 0 - e * step, f))


def _coded(
    heights: np.ndarray, height_range: tuple[float, float] | None, source_step: float
) -> tuple[np.ndarray, dict[str, Any]]:
    """uint16, and the notes that undo it. If there are holes, code 0 is kept for them."""
    void = np.isnan(heights)
    first = int(void.any())
    lowest, highest = (
        (0.0, 0.0) if void.all() else (float(np.nanmin(heights)), float(np.nanmax(heights)))
    )
    if height_range:
        low, high = map(float, height_range)
        step = (high - low) / _WHITE
        if not (0 < step < math.inf and low - step / 2 <= lowest and highest <= high + step / 2):
            raise QuadTerraError(
                f"The height range is {low:g} to {high:g}",
                f"one that holds {lowest:g} to {highest:g}",
            )
    else:
        step = (highest - lowest) / (_WHITE - first) or 1 / _WHITE
        if source_step > 0.9999 * step:
            # A whole number of codes to each of the source's, so that unedited heights are exact.
            step = source_step / max(math.floor(source_step / step + 1e-3), 1)
        low = lowest - first * step
        high = low + _WHITE * step
    codes = np.empty(heights.shape, "<u2")
    for rows in np.array_split(
        np.arange(len(heights), dtype=np.int64), heights.size // (1 << 20) + 1
    ):
        scaled = np.clip(np.rint((heights[rows].astype(float) - low) / step), first, _WHITE)
        codes[rows] = np.where(void[rows], 0, scaled)
    return codes, {"height_range": (low, high)} | ({"nodata": 0} if first else {})


def _geotiff(heights: np.ndarray, place: Georeference) -> bytes:
    from rasterio import Affine
    from rasterio.io import MemoryFile

    profile = {
        "crs": parse_crs(place.crs) if place.crs else None,
        "transform": Affine(*place.moved(-0.5, -0.5).transform),
        "dtype": "float32",
        "nodata": math.nan,
    }
    options = {"tiled": True, "compress": "deflate", "predictor": 3, "zlevel": 1}
    with MemoryFile() as file:
        with file.open("GTiff", heights.shape[1], len(heights), 1, **profile, **options) as image:
            image.units = ("metre",)
            image.write(heights, 1)
        return file.read()


def _exr(heights: np.ndarray) -> bytes:
    """One float channel in plain scan lines. The OpenEXR package is not there inside Blender."""
    rows, columns = heights.shape
    window = struct.pack("<4i", 0, 0, columns - 1, rows - 1)
    attributes = {
        b"channels\0chlist": b"Y\0" + struct.pack("<4i", 2, 0, 1, 1) + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
        b"pixelAspectRatio\0float": struct.pack("<f", 1),
        b"screenWindowCenter\0v2f": struct.pack("<2f", 0, 0),
        b"screenWindowWidth\0float": struct.pack("<f", 1),
    }
    header = b"\x76\x2f\x31\x01\x02\0\0\0"
    for name, value in attributes.items():
        header += name + struct.pack("<xi", len(value)) + value
    header += b"\0"
    lines = np.empty(rows, [("y", "<i4"), ("size", "<i4"), ("pixels", "<f4", (columns,))])
    lines["y"], lines["size"], lines["pixels"] = (
        np.arange(rows, dtype=np.int64),
        4 * columns,
        heights,
    )
    offsets = len(header) + 8 * rows + lines.itemsize * np.arange(rows, dtype=np.int64)
    return header + offsets.astype("<u8").tobytes() + lines.tobytes()


_ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    ".png": lambda codes: encode_image(codes[..., None], "png"),
    ".raw": np.ndarray.tobytes,
    ".r16": np.ndarray.tobytes,
    ".r32": lambda heights: heights.astype("<f4", copy=False).tobytes(),
    ".exr": _exr,
}
