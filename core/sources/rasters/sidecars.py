"""The small files beside a raster that say where it lies and what its values mean."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference, crs_text, parse_crs
from .raster import Raster

MAX_SIDECAR_BYTES = 64 << 20
MATERIAL_MAP_ENDING = "_materials.png"
NOTES_KEY = "quadterra_heightmap"


class Meaning(NamedTuple):
    """Of a band's values."""

    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files in the same folder, in any letter case."""
    files = _listing(path.parent.absolute(), path.parent.stat().st_mtime_ns)
    for name in names:
        for found in path.with_name(name), files.get(name.lower()):
            if found and found.is_file():
                return found
    return None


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
    suffix = path.suffix[1:]
    endings = suffix[:1] + suffix[-1:] + "w", suffix + "w", "wld"
    if not own and (world := beside(path, *(f"{path.stem}.{ending}" for ending in endings))):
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
    """What `write_heightmap` noted beside a file; empty for a file from elsewhere."""
    sidecar = beside(path, path.name + ".json")
    text = _text(sidecar) if sidecar else ""
    if NOTES_KEY not in text:
        return {}
    try:
        return dict(json.loads(text)[NOTES_KEY])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise QuadTerraError(f"{path.name}.json is damaged") from None


def noted_material_map(path: Path) -> Path | None:
    """The material map that was written with a heightmap, if it is still there."""
    has_map = notes(path).get("has_material_map")
    return beside(path, path.stem + MATERIAL_MAP_ENDING) if has_map else None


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
