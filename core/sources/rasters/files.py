"""Which reader opens which file, and what its neighbours add."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import crs_text, parse_crs
from ..points import las, xyz
from ..points.cloud import PointCloud
from . import arrays, drivers, esri, exr, images, raw
from .datasets import UNKNOWN, Dataset
from .packed import Unpacked, inner_name
from .raster import Raster
from .sidecars import (
    MATERIAL_MAP_ENDING,
    SPLAT_MAP_ENDING,
    crs_beside,
    transform_beside,
    with_notes,
)
from .text import Text
from .voids import with_voids_found

Opener = Callable[[Path, RasterSettings], Raster | PointCloud]


def _open_text(path: Path, settings: RasterSettings) -> Raster | PointCloud:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = Text(path, file)
        return esri.read(text) if esri.keywords(text) else xyz.read(text, settings.nodata_value)


# What only a name can tell. GDAL tells the rest from the content.
_BY_NAME: dict[str, Opener] = {
    **dict.fromkeys((".hgt", ".zip", ".hgt.gz"), arrays.open_srtm),
    **dict.fromkeys((".asc", ".xyz", ".csv", ".txt"), _open_text),
    **dict.fromkeys((".las", ".laz"), las.open_cloud),
    **dict.fromkeys(raw.TYPES, raw.open_grid),
    ".exr": exr.open_grid,
    ".npy": arrays.open_npy,
}
_KNOWN = (*_BY_NAME, *drivers.SUFFIXES)
SUFFIXES = (*(suffix for suffix in _KNOWN if suffix != ".hgt.gz"), ".gz", ".hfz", ".lbl")
"""The usual ones. A file of any other name is read too, if its content tells its format."""
MAX_FILES = 1 << 16
_SPLAT_MAPS = [SPLAT_MAP_ENDING.replace(".", f"{n}.") for n in ("", *range(1, 17))]
# In a folder these are hardly ever heights.
_PASSED_OVER = ".txt", ".csv", MATERIAL_MAP_ENDING, *_SPLAT_MAPS
# Beside other heightmaps, these are their outlines or a text.
_SELDOM_HEIGHTS = ".gpkg", ".rst"
_LARGEST_CELL_IN_DEGREES = 0.01


def takes(path: Path) -> bool:
    if path.is_dir():
        return bool(_files_in(path))
    try:
        return path.name.lower().endswith(SUFFIXES) or esri.begins(path) or bool(Dataset(path))
    except QuadTerraError as error:
        # Reading it says what else is wrong.
        return not error.found.endswith(UNKNOWN)


def files_of(paths: Sequence[Path]) -> list[Path]:
    """With each folder replaced by its heightmaps."""
    files = [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
    if not 0 < len(files) <= MAX_FILES:
        raise QuadTerraError(f"{len(files):,} heightmaps were given", f"1 to {MAX_FILES:,}")
    return list(dict.fromkeys(files))


def open_file(path: Path, settings: RasterSettings) -> Raster | PointCloud:
    """A raster is upright, placed, and has its voids marked, but is still in the file's codes."""
    try:
        if not path.is_file():
            raise QuadTerraError(f"{path} is not a file")
        if not path.stat().st_size:
            raise QuadTerraError(f"{path.name} is empty")
        if inner_name(path) != path.name.lower() and not inner_name(path).endswith(".hgt"):
            return _open_packed(path, settings)
        opener = _opener(path)
        if settings.encoding and opener is not images.open_grid:
            raise QuadTerraError(f"{path.name} is not 8-bit RGB", advice="leave out --encoding")
        if isinstance(found := opener(path, settings), PointCloud):
            return replace(found, crs=_crs(path, found.crs, settings))
        grid = _placed(with_notes(found, path), path, settings)
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be read ({error.strerror})") from None
    return with_voids_found(grid, settings).upright(settings.row_order)


def _opener(path: Path) -> Opener:
    named = next((_BY_NAME[end] for end in _BY_NAME if path.name.lower().endswith(end)), None)
    if named and not (named is raw.open_grid and drivers.header_of(path)):
        return named
    # GDAL reads these too, but takes a word that is no number for 0.
    return _open_text if esri.begins(path) else images.open_grid


def _open_packed(path: Path, settings: RasterSettings) -> Raster | PointCloud:
    unpacked = Unpacked(path)
    found = open_file(unpacked.path, settings)
    unpacked.read = found.read
    return replace(found, read=lambda *where: unpacked.read(*where))


def _crs(path: Path, own: str, settings: RasterSettings) -> str:
    return crs_text(parse_crs(settings.crs)) if settings.crs else crs_beside(path, own)


def _placed(grid: Raster, path: Path, settings: RasterSettings) -> Raster:
    place = transform_beside(path, grid.georeference)
    if not place:
        if settings.crs:
            raise QuadTerraError(f"{path.name} has no coordinates", advice="leave out --crs")
        return grid
    crs = _crs(path, grid.georeference.crs if grid.georeference else "", settings)
    a, b, _, d, e, _ = place.transform
    cell, (rows, columns) = max(map(abs, (a, b, d, e))), grid.shape
    corners = [place.position(i, j) for i in (0, columns - 1) for j in (0, rows - 1)]
    if crs and parse_crs(crs).is_geographic:
        # Some systems count in grads.
        if (latitude := max(abs(y) for _, y in corners)) > 101:
            raise QuadTerraError(
                f"{path.name} is said to be in degrees, but reaches the latitude {latitude:.10g}",
                advice="name its true system with --crs",
            )
    elif not (crs or grid.cell_size) and all(
        -180.01 <= x <= 360.01 and abs(y) <= 90.01 for x, y in corners
    ):
        if cell < _LARGEST_CELL_IN_DEGREES:
            crs = "EPSG:4326"
            grid.note("The coordinates have no system, and were taken as degrees (see --crs).")
        elif cell < 1:
            grid.note("The coordinates were taken as metres; for degrees use --crs EPSG:4326.")
    return replace(grid, georeference=place._replace(crs=crs))


def _files_in(folder: Path) -> list[Path]:
    names = {file.name.lower(): file for file in sorted(folder.glob("*")) if file.is_file()}
    files = [
        file
        for name, file in names.items()
        if inner_name(file).endswith(_KNOWN) and not name.startswith(".")
        if not inner_name(file).endswith(_PASSED_OVER)
        # Archives are often left beside what was unpacked from them.
        if not name.endswith(".zip") or (name.endswith(".hgt.zip") and name[:-4] not in names)
        if inner_name(file) == name or inner_name(file) not in names
    ]
    return [file for file in files if file.suffix.lower() not in _SELDOM_HEIGHTS] or files
