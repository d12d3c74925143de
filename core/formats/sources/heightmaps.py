"""A height terrain as a heightmap again, with its material map. See docs/heightmaps.md."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from ...sources.rasters.raster import MAX_SAMPLES_IN_MEMORY, check_size
from ...sources.rasters.sidecars import (
    MATERIAL_MAP_ENDING,
    SPLAT_MAP_ENDING,
    checksum,
    leftovers,
    notes,
    shaping,
)
from ...sources.rasters.weight_maps import MAX_MASKS
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.folders import write_file
from ...support.images import encode_image
from ...support.steps import finish
from ...terrain.base import Terrain
from ...terrain.georeference import Georeference, parse_crs
from ...terrain.heights.natural_rules import sea_level
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.stack.refreshing import up_to_date
from ...terrain.storage.channels import MATERIAL_TREES
from ...tree import Rect
from .encoding import ENCODERS, coded
from .engines import write_for_engine
from .sidecars import not_ours, notes_file, write_with_sidecars
from .weight_maps import planes_in, splat_files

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
    preset: str | None = None,
) -> list[Path]:
    """Write the format that the suffix names, and return the files written.

    `height_range` is for the 16-bit formats. `level` takes every 2**level-th sample.
    A `preset` writes for an engine's own terrain: "unreal", "unity" or "terrain3d".
    """
    path = Path(path)
    suffix = path.suffix.lower()
    terrain = HeightTerrain.check_kind(terrain)
    if preset and (height_range or level):
        raise QuadTerraError("A preset chooses the height range and the size by itself")
    if preset:
        return write_for_engine(finish(up_to_date(terrain)), path, preset)
    if suffix not in SUFFIXES:
        raise QuadTerraError(f"{path.name} names no heightmap format", ", ".join(SUFFIXES))
    if height_range and suffix not in _CODED_SUFFIXES:
        raise QuadTerraError(f"{path.name} will hold metres", advice="leave out the height range")
    if level not in range(31):
        raise QuadTerraError(f"The level is {level}", "0 to 30")
    rect = terrain.bounds.at_level(level)
    check_size(terrain.name, rect.shape, MAX_SAMPLES_IN_MEMORY, "write it at a higher level")

    terrain = finish(up_to_date(terrain))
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
            heights, coding = coded(heights, height_range, terrain.height_step)
            noted |= coding
        data = ENCODERS[suffix](heights)

    sidecars, before = _material_map(terrain, rect, level, path), notes(path)
    noted |= {"has_material_map": True} if sidecars else {}
    if (sea := sea_level(terrain)) is not None:
        noted["sea_level"] = sea
    if sidecars and (splats := _splat_maps(terrain, rect, level, path)):
        sidecars, noted["has_splat_map"] = splats | sidecars, True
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


def _splat_maps(terrain: HeightTerrain, rect: Rect, level: int, path: Path) -> dict[Path, bytes]:
    """Only where materials blend, which the map of indices cannot tell."""
    is_soft = terrain.regions.levels(MATERIAL_TREES[1]) or any(r.is_soft for r in terrain.rules)
    if not is_soft or len(terrain.palette) > MAX_MASKS:
        return {}
    file = path.with_name(path.stem + SPLAT_MAP_ENDING)
    if file.exists() and "weights" not in notes(file):
        raise not_ours(file)
    planes = planes_in(terrain, rect, level)
    return splat_files(planes, terrain.palette, file) if any(planes) else {}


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
