"""Which reader opens which file, and what its neighbours add."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import QuadTerraError
from ...settings import RasterSettings
from ...terrain.georeference import crs_text, parse_crs
from . import arrays, datasets, exr, images, raw, text
from .grid import Grid
from .sidecars import MATERIAL_MAP_ENDING, georeference_beside, with_notes
from .voids import with_voids_found

OPENERS: dict[str, Callable[[Path, RasterSettings], Grid]] = {
    **dict.fromkeys(datasets.SUFFIXES, images.open_grid),
    **dict.fromkeys((".hgt", ".zip", ".hgt.gz"), arrays.open_srtm),
    **dict.fromkeys(text.SUFFIXES, text.open_grid),
    **dict.fromkeys(raw.TYPES, raw.open_grid),
    ".exr": exr.open_grid,
    ".npy": arrays.open_npy,
}
SUFFIXES = tuple(OPENERS)
MAX_FILES = 1 << 16
# In a folder these are hardly ever heights.
_PASSED_OVER = ".txt", ".csv", MATERIAL_MAP_ENDING
_LARGEST_CELL_IN_DEGREES = 0.01


def takes(path: Path) -> bool:
    return bool(_files_in(path)) if path.is_dir() else path.name.lower().endswith(SUFFIXES)


def files_of(paths: Sequence[Path]) -> list[Path]:
    """With each folder replaced by its heightmaps."""
    files = [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
    if not 0 < len(files) <= MAX_FILES:
        raise QuadTerraError(f"{len(files):,} heightmaps were given", f"1 to {MAX_FILES:,}")
    return list(dict.fromkeys(files))


def open_file(path: Path, settings: RasterSettings) -> Grid:
    """Upright, placed, and with its voids marked, but still in the file's codes."""
    opener = next((OPENERS[s] for s in SUFFIXES if path.name.lower().endswith(s)), None)
    if not opener:
        raise QuadTerraError(f"{path.name} is no heightmap", f"one of {', '.join(SUFFIXES)}")
    if settings.encoding and opener is not images.open_grid:
        raise QuadTerraError(f"{path.name} is not 8-bit RGB", advice="leave out --encoding")
    try:
        if not path.is_file():
            raise QuadTerraError(f"{path} is not a file")
        if not path.stat().st_size:
            raise QuadTerraError(f"{path.name} is empty")
        grid = _placed(with_notes(opener(path, settings), path), path, settings)
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be read ({error.strerror})") from None
    return with_voids_found(grid, settings).upright(settings.row_order)


def _placed(grid: Grid, path: Path, settings: RasterSettings) -> Grid:
    crs = crs_text(parse_crs(settings.crs)) if settings.crs else ""
    own = grid.georeference
    place = georeference_beside(path, own, crs or (own.crs if own else ""))
    if not place:
        if crs:
            raise QuadTerraError(f"{path.name} has no coordinates", advice="leave out --crs")
        return grid
    if crs:
        place = place._replace(crs=crs)
    elif not place.crs and not grid.cell_size:
        a, b, _, d, e, _ = place.transform
        rows, columns = grid.shape
        corners = [place.position(i, j) for i in (0, columns - 1) for j in (0, rows - 1)]
        if all(-180.01 <= x <= 360.01 and abs(y) <= 90.01 for x, y in corners):
            cell = max(map(abs, (a, b, d, e)))
            if cell < _LARGEST_CELL_IN_DEGREES:
                place = place._replace(crs="EPSG:4326")
                grid.note("The coordinates have no system, and were taken as degrees (see --crs).")
            elif cell < 1:
                grid.note("The coordinates were taken as metres; for degrees use --crs EPSG:4326.")
    return replace(grid, georeference=place)


def _files_in(folder: Path) -> list[Path]:
    names = {file.name.lower(): file for file in sorted(folder.glob("*")) if file.is_file()}
    return [
        file
        for name, file in names.items()
        if name.endswith(SUFFIXES) and not name.endswith(_PASSED_OVER) and not name.startswith(".")
        # Archives are often left beside what was unpacked from them.
        if not name.endswith(".zip") or (name.endswith(".hgt.zip") and name[:-4] not in names)
    ]
