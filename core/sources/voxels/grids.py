"""Grids of palette indices, whose colours are in another file: Cubos .grd and NumPy .npy."""

import colorsys
import math
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ...errors import QuadTerraError
from ...materials.material import Material
from ...materials.palette import MAX_MATERIALS, Palette
from ...settings import ReadSettings
from ..palettes import load_palette
from .binary import Cursor, damaged
from .model import Model, check_grid, from_y_up


def read_grd(path: Path, settings: ReadSettings) -> Model:
    with path.open("rb") as file:
        east, up, south = Cursor(file.read(12)).unpack(">3I")
    check_grid(east, up, south)
    size, due = path.stat().st_size, 12 + 2 * east * up * south
    if size != due:
        raise damaged(f"{size:,} bytes where {east} × {up} × {south} cells take {due:,}")
    cells = np.memmap(path, ">u2", "r", 12, (south, up, east))
    # A Cubos project shares one palette between its grids.
    beside = _namesakes(path) or sorted(path.parent.glob("*.[pP][aA][lL]"))
    return _colored(from_y_up(cells.transpose(1, 0, 2)), settings.palette, beside)


def read_npy(path: Path, settings: ReadSettings) -> Model:
    cells = _mapped(path)
    check_grid(*cells.shape[::-1])
    if cells.dtype.kind not in "buif":
        raise QuadTerraError(f"The array holds {cells.dtype}", "integers or booleans")
    return _colored(cells, settings.palette, _namesakes(path))


def holds_voxels(path: Path) -> bool:
    """Is this .npy file a 3D array that is neither a colour picture nor one band of heights?"""
    try:
        cells = _mapped(path)
    except (QuadTerraError, OSError):
        return False
    if cells.ndim != 3:
        return False
    picture = cells.dtype == np.uint8 and cells.shape[2] in (3, 4) and min(cells.shape[:2]) > 16
    return not picture and not (cells.dtype.kind == "f" and 1 in cells.shape)


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError, TypeError) as error:
        raise damaged(str(error)) from None


def _namesakes(path: Path) -> list[Path]:
    return [p for p in map(path.with_suffix, (".pal", ".PAL")) if p.is_file()][:1]


def _colored(cells: np.ndarray, chosen: Path | None, beside: list[Path]) -> Model:
    used = _used(cells)
    if not chosen and not beside:
        palette = Palette(map(_stand_in, range(1, used.max(initial=0) + 1)))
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


def _stand_in(index: int) -> Material:
    """Steps of the golden ratio keep neighbouring indices far apart in hue."""
    hue = (0.3 + (index - 1) * (math.sqrt(5) - 1) / 2) % 1
    return Material((*colorsys.hsv_to_rgb(hue, 0.5, 0.7 + index % 3 / 10), 1.0))
