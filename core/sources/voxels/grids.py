"""Grids of palette indices, whose colours are in another file: Cubos .grd and NumPy .npy."""

import re
from pathlib import Path

import numpy as np

from ...materials.material import made_up
from ...materials.palette import MAX_MATERIALS, Palette
from ...settings import ReadSettings
from ...support.errors import QuadTerraError
from ..palettes import load_palette
from ..rasters.arrays import map_npy
from .binary import Cursor, damaged
from .model import Model, check_grid, from_y_up

_HEIGHT_GRID = re.compile(rb"[\s!-~]{3}|\x89HDF|\xef\xbb\xbf|\xff\xfe")
"""How the .grd files of ESRI, Surfer and GMT start. That of Cubos starts with a small number."""


def is_cubos(path: Path) -> bool:
    with path.open("rb") as file:
        return not _HEIGHT_GRID.match(file.read(4))


def read_grd(path: Path, settings: ReadSettings) -> Model:
    with path.open("rb") as file:
        header = file.read(12)
    east, up, south = Cursor(header).unpack(">3I")
    check_grid(east, up, south)
    size, due = path.stat().st_size, 12 + 2 * east * up * south
    if size != due:
        raise damaged(f"{size:,} bytes where {east} × {up} × {south} cells take {due:,}")
    cells = np.memmap(path, ">u2", "r", 12, (south, up, east))
    # A Cubos project shares one palette between its grids.
    beside = _namesakes(path) or sorted(path.parent.glob("*.[pP][aA][lL]"))
    return _colored(from_y_up(cells.transpose(1, 0, 2)), settings.palette, beside)


def read_npy(path: Path, settings: ReadSettings) -> Model:
    cells = map_npy(path)
    check_grid(*cells.shape[::-1])
    if cells.dtype.kind not in "buif":
        raise QuadTerraError(f"The array holds {cells.dtype}", "integers or booleans")
    return _colored(cells, settings.palette, _namesakes(path))


def holds_voxels(path: Path) -> bool:
    """Is this .npy file a 3D array that is neither a colour picture nor one band of heights?"""
    try:
        cells = map_npy(path)
    except (QuadTerraError, OSError):
        return False
    if cells.ndim != 3:
        return False
    picture = cells.dtype == np.uint8 and cells.shape[2] in (3, 4) and min(cells.shape[:2]) > 16
    if picture or 1 not in cells.shape:
        return not picture
    return cells.dtype.kind != "f" and not _is_band(path, cells)


def _is_band(path: Path, cells: np.ndarray) -> bool:
    """One layer of whole numbers is heights, unless they could well be palette indices."""
    if sorted(cells.shape)[1] < 2 or cells.dtype.kind not in "ui" or _namesakes(path):
        return False
    return not 0 <= cells.min() <= cells.max() <= 255


def _namesakes(path: Path) -> list[Path]:
    return [p for p in map(path.with_suffix, (".pal", ".PAL")) if p.is_file()][:1]


def _colored(cells: np.ndarray, chosen: Path | None, beside: list[Path]) -> Model:
    used = _used(cells)
    if not chosen and not beside:
        palette = Palette(map(made_up, range(1, used.max(initial=0) + 1)))
        return Model(palette, cells, ["Found no palette, so the colours are made up"])
    if not chosen and len(beside) > 1:
        names = ", ".join(path.name for path in beside)
        raise QuadTerraError(f"Several palettes lie beside it ({names})", advice="set palette")
    source = chosen or beside[0]
    palette = load_palette(source)
    for index in used.tolist():
        if palette.get(index).is_empty:
            raise QuadTerraError(
                f"Material {index} is not in {source.name}", advice="set palette to the right file"
            )
    return Model(palette, cells)


def _used(cells: np.ndarray) -> np.ndarray:
    """The indices that occur, without 0."""
    seen = np.zeros(MAX_MATERIALS + 1, bool)
    for part in np.nditer(cells, ["external_loop", "buffered", "zerosize_ok"], buffersize=1 << 20):
        values = np.asarray(part)
        in_range = 0 <= float(values.min()) <= float(values.max()) <= MAX_MATERIALS
        if not in_range or (values.dtype.kind == "f" and (values % 1).any()):
            raise QuadTerraError(
                f"The array holds values from {values.min()} to {values.max()}",
                f"whole numbers from 0 (empty) to {MAX_MATERIALS:,}",
            )
        seen[values.astype(np.intp)] = True
    return np.flatnonzero(seen[1:]) + 1
