"""The small files beside a raster that say where it lies and what its values mean."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import xxhash

from ...settings import ReadSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference, crs_text, parse_crs
from .raster import Raster

MAX_SIDECAR_BYTES = 64 << 20
MATERIAL_MAP_ENDING = "_materials.png"
SPLAT_MAP_ENDING = "_splat.png"
NOTES_KEY = "quadterra_heightmap"
_NOT_SHAPING = "material_rules", "blocky", "block_height"
# Notes that hold only for the file of the noted checksum, if there is one.
_KINDS = {"applied": dict, "outdated": list, "has_layers": bool, "checksum": str}


class Meaning(NamedTuple):
    """Of a band's values."""

    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files in the same folder, in any letter case, that is about this one."""
    found = _first(path, *names)
    return None if found and found.name in notes(path).get("outdated", ()) else found


def leftovers(path: Path) -> list[str]:
    """The names of other programs' files that would describe a raster at this path."""
    names = [path.name + ending for ending in (".aux.xml", ".msk", ".prj")]
    names += [path.stem + ".prj", *_world_files(path)]
    return [found.name for name in names if (found := _first(path, name))]


def corner_georeference(path: Path, crs: str, transform: Sequence[float]) -> Georeference:
    """From GDAL's transform, which counts from the first pixel's outer corner."""
    return checked_georeference(path, crs, transform).moved(0.5, 0.5)


def checked_georeference(path: Path, crs: str, transform: Sequence[float]) -> Georeference:
    a, b, c, d, e, f = map(float, transform)
    if not all(abs(number) < 1e15 for number in transform) or abs(a * e - b * d) < 1e-30:
        raise QuadTerraError(f"{path.name} gives its cells no usable size or position")
    return Georeference(crs, (a, b, c, d, e, f))


def transform_beside(path: Path, own: Georeference | None) -> Georeference | None:
    """In GDAL's order: an .aux.xml, the file itself, a world file."""
    if text := _auxiliary(path, "*").get("GeoTransform"):
        c, a, b, f, d, e = _numbers(path.name + ".aux.xml", text.replace(",", " "))
        return corner_georeference(path, "", (a, b, c, d, e, f))
    if not own and (world := beside(path, *_world_files(path))):
        a, d, b, e, c, f = _numbers(world.name, _text(world).replace(",", "."))
        return checked_georeference(world, "", (a, b, c, d, e, f))
    return own


def crs_beside(path: Path, own: str) -> str:
    """In GDAL's order: an .aux.xml, the file itself, a .prj."""
    name, text = path.name + ".aux.xml", _auxiliary(path, "*").get("SRS")
    if not text:
        if own or not (prj := prj_beside(path)):
            return own
        name, text = prj.name, _text(prj)
    try:
        return crs_text(parse_crs(_arc_info(text) if text.startswith("Projection") else text))
    except QuadTerraError:
        raise QuadTerraError(
            f"{name} holds no coordinate system that can be read",
            "WKT",
            "name the system with --crs",
        ) from None


def prj_beside(path: Path) -> Path | None:
    return beside(path, path.stem + ".prj", path.name + ".prj")


def meaning_beside(path: Path, band: int, own: Meaning) -> Meaning:
    """With what an .aux.xml says of a band, counted from 0, in place of the file's own word."""
    aux = _auxiliary(path, f"PAMRasterBand[@band='{band + 1}']/*")
    try:
        nodata = aux.get("NoDataValue", own.nodata)
        return Meaning(
            None if nodata is None else float(nodata),
            float(aux.get("Scale", own.scale)) or 1.0,
            float(aux.get("Offset", own.offset)),
            aux.get("UnitType", own.unit),
        )
    except ValueError:
        raise QuadTerraError(f"{path.name}.aux.xml is damaged") from None


def notes(path: Path) -> dict[str, Any]:
    """What a writer of ours noted beside a file; empty for a file from elsewhere."""
    sidecar = _first(path, path.name + ".json")
    text = _text(sidecar) if sidecar else ""
    if NOTES_KEY not in text:
        return {}
    try:
        noted = dict(json.loads(text)[NOTES_KEY])
        # The writing was cut short, before or after the file itself was replaced.
        if (old := noted.pop("replacing", None)) and old["checksum"] == checksum(path):
            noted = dict(old["notes"])
        noted |= {key: kind(noted[key]) for key, kind in _KINDS.items() if key in noted}
        noted |= {"sea_level": float(noted["sea_level"])} if "sea_level" in noted else {}
    except (ValueError, TypeError, KeyError, RecursionError):
        raise QuadTerraError(f"{path.name}.json is damaged") from None
    if "checksum" in noted and noted["checksum"] != checksum(path):
        return {key: noted[key] for key in noted.keys() - _KINDS.keys()}
    return noted


def checksum(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # pyright: ignore


def shaping(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of some settings whose effect a written heightmap holds, as JSON gives them back."""
    kept = {name: value for name, value in settings.items() if name not in _NOT_SHAPING}
    return json.loads(json.dumps(kept))


def without_applied(settings: ReadSettings, path: Path) -> tuple[ReadSettings, list[str]]:
    """A heightmap written over its source holds what the import's settings did. With a notice."""
    applied, given = notes(path).get("applied", {}), shaping(settings.changed())
    same = {name for name in applied.keys() & given.keys() if applied[name] == given[name]}
    spent = {option.name: option.default for option in settings.options() if option.name in same}
    notice = f"{path.name} was written with {', '.join(spent)} applied, so that was not done again."
    return replace(settings, **spent), [notice] if spent else []


def noted_material_map(path: Path) -> Path | None:
    """The material map that was written with a heightmap, if it is still there."""
    endings = {"has_splat_map": SPLAT_MAP_ENDING, "has_material_map": MATERIAL_MAP_ENDING}
    noted = notes(path)
    return beside(path, *(path.stem + ending for key, ending in endings.items() if noted.get(key)))


def with_notes(grid: Raster, path: Path) -> Raster:
    """A grid that `write_heightmap` wrote, as it was before."""
    noted = notes(path)
    if "size" not in noted:
        return grid
    if noted["size"] != list(grid.shape[::-1]):
        grid.note(f"{path.name}.json describes a file of another size, and was ignored.")
        return grid
    try:
        east, north = map(float, noted["cell_size"])
        low, high = map(float, noted.get("height_range", (0, 1)))
        if not (0 < east < math.inf and 0 < north < math.inf and math.isfinite(high - low)):
            raise ValueError
        grid = replace(grid, cell_size=(east, north), is_elevation=True)
        if "height_range" in noted:
            grid = grid.spanning(low, high)
        if "transform" in noted:
            place = checked_georeference(path, str(noted["crs"]), noted["transform"])
            grid = replace(grid, georeference=place, unit="metres")
        void, read = float(noted.get("nodata", math.nan)), grid.read
    except (ValueError, TypeError, KeyError):
        raise QuadTerraError(f"{path.name}.json is damaged") from None
    return replace(grid, read=lambda rect: (found := read(rect)).without(found.codes == void))


def _first(path: Path, *names: str) -> Path | None:
    if not path.parent.is_dir():
        return None
    files = _listing(path.parent.absolute(), path.parent.stat().st_mtime_ns)
    for name in names:
        for found in path.with_name(name), files.get(name.lower()):
            if found and found.is_file():
                return found
    return None


def _world_files(path: Path) -> list[str]:
    suffix = path.suffix[1:]
    return [f"{path.stem}.{end}" for end in (suffix[:1] + suffix[-1:] + "w", suffix + "w", "wld")]


def _auxiliary(path: Path, where: str) -> dict[str, str]:
    """The texts of some elements of the .aux.xml that GDAL, QGIS and ArcGIS keep."""
    aux = beside(path, path.name + ".aux.xml")
    if not aux:
        return {}
    try:
        items = ElementTree.fromstring(_text(aux)).findall(where)
    except ElementTree.ParseError as error:
        raise QuadTerraError(f"{aux.name} is damaged ({error})") from None
    return {item.tag: item.text for item in items if item.text and item.text.strip()}


@lru_cache(maxsize=4)
def _arc_info(text: str) -> str:
    """WKT, or "", of the keywords that ArcGIS writes. GDAL reads them only beside a grid."""
    from rasterio.io import MemoryFile

    cell = b"ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 2\n0\n"
    with (
        MemoryFile(text.encode(), dirname="quadterra", filename="cell.prj"),
        MemoryFile(cell, dirname="quadterra", filename="cell.asc") as file,
        file.open(driver="AAIGrid") as grid,
    ):
        return grid.crs.to_wkt() if grid.crs else ""


@lru_cache(maxsize=4)
def _listing(folder: Path, _changed: int) -> dict[str, Path]:
    return {file.name.lower(): file for file in sorted(folder.glob("*"))}


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_SIDECAR_BYTES:
        raise QuadTerraError(f"{path.name} is too large", f"at most {MAX_SIDECAR_BYTES:,} bytes")
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be read ({error.strerror})") from None


def _numbers(name: str, text: str) -> list[float]:
    try:
        a, b, c, d, e, f = map(float, text.split())
    except ValueError:
        raise QuadTerraError(f"{name} holds no transform", "six numbers") from None
    return [a, b, c, d, e, f]
