"""What a voxel terrain can be given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...materials.palette import MAX_MATERIALS
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from .runs import MAX_Z

MAX_XY = 1 << 27
"""How far from the origin a column may lie."""


def checked_cells(cells: ArrayLike) -> np.ndarray:
    cells = np.asarray(cells)
    if cells.ndim != 3:
        raise QuadTerraError(f"The voxel array has the shape {cells.shape}", "[z, y, x]")
    check_materials(cells)
    return cells


def check_materials(materials: np.ndarray) -> None:
    if materials.dtype.kind not in "biu":
        raise QuadTerraError(f"The materials are of the type {materials.dtype}", "whole numbers")
    if not np.can_cast(materials.dtype, np.uint16):
        for end in materials.min(initial=0), materials.max(initial=0):
            if not 0 <= end <= MAX_MATERIALS:
                raise QuadTerraError(f"A voxel has the material {end}", f"0 to {MAX_MATERIALS:,}")


def check_range(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> None:
    for name, values, limit in ("x", x, MAX_XY), ("y", y, MAX_XY), ("z", z, MAX_Z):
        low, high = np.asarray(values).min(), np.asarray(values).max()
        if not -limit <= low <= high <= limit:
            end = high if high > limit else low
            raise QuadTerraError(f"Voxels reach {name} = {end}", f"-{limit:,} to {limit:,}")


@checked
def checked_sizes(cell_size: float | tuple[float, float], cell_height: float | None) -> Any:
    sides = cell_size if isinstance(cell_size, tuple) else (cell_size, cell_size)
    if not all(0 < n < np.inf for n in (*sides, cell_height) if n is not None):
        raise QuadTerraError(f"Cells are {sides} wide and {cell_height} high", "lengths above 0")
    return sides, cell_height


def alike(*arrays: ArrayLike) -> Sequence[np.ndarray]:
    try:
        return np.broadcast_arrays(*arrays)
    except ValueError:
        raise QuadTerraError("The coordinates and values differ in their lengths") from None
