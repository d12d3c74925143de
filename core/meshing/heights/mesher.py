"""One seamless mesh from an array of heights."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.heights.arrays import checked_cell_size, checked_heights, in_float32
from ..mesh import Mesh
from .collapse.blocks import collapse_in_blocks
from .deviation import measured_error
from .draft import mesh_draft
from .patch import Patch
from .rtin import MAX_HEIGHT

QUALITIES = ("draft", "compact")
MAX_SAMPLES = 1 << 30
ROUNDING = 2.0**-21
"""The share of the relief that float32 arithmetic may misjudge an error by."""


def mesh_heights(
    heights: np.ndarray,
    max_error: float,
    quality: str = "draft",
    cell_size: float | tuple[float, float] = 1.0,
) -> Mesh:
    """Triangulate a heightmap so that no sample is more than `max_error` from the mesh.

    `heights` is (rows, columns) metres of any real type, row 0 to the north; NaN and masked
    samples are holes. `cell_size` is metres, one number or (x, y). The south-west sample is at
    x = y = 0. The mesh's `error` is measured. It exceeds `max_error` only where that is less
    than float32 positions can hold of the heights. "compact" gives about a third of the triangles
    of "draft", and its inner vertices may stand off the surface, within the error.
    """
    if not isinstance(max_error, Real) or not max_error >= 0:
        raise QuadTerraError(f"max_error is {max_error!r}", "a number of metres, 0 or more")
    if quality not in QUALITIES:
        raise QuadTerraError(f"quality is {quality!r}", " or ".join(QUALITIES))
    dx, dy = checked_cell_size(cell_size)
    samples, rounded, slack = _samples(heights)
    xs, ys = (
        np.arange(n, dtype=np.float64) * d
        for n, d in zip(samples.shape[::-1], (dx, dy), strict=True)
    )
    allowed = max(float(max_error) - rounded, 0.0)
    patch = Patch(samples, xs, ys, max(allowed - slack, 0.0))

    grid, error = mesh_draft(patch)
    if quality == "compact":
        grid = collapse_in_blocks(patch, grid)
        error = measured_error(patch, grid)

    positions = np.empty((len(grid.z), 3), np.float32)
    positions[:, 0] = xs.astype(np.float32).take(grid.columns)
    positions[:, 1] = ys.astype(np.float32).take(grid.rows)
    positions[:, 2] = grid.z
    error = min(error + slack if error else 0.0, allowed) + rounded
    return Mesh(positions, grid.triangles, min(error, max(float(max_error), rounded)))


def _samples(heights: Any) -> tuple[np.ndarray, float, float]:
    """Float32 heights with row 0 south; what that rounded off; what arithmetic may yet lose."""
    source = checked_heights(heights, MAX_SAMPLES, "build tiles instead")
    samples, low, high = in_float32(source, MAX_HEIGHT)
    if math.isnan(low):
        return samples, 0.0, 0.0
    rounded = 0.0
    if not np.can_cast(source.dtype, np.float32):
        rounded = float(np.fmax.reduce(np.abs(source - samples), None))
    # The meshers' sums are exact on whole numbers of 16 bits, and ties there are common.
    exact = high - low < 1 << 16 and (source.dtype.kind != "f" or _whole(samples))
    return samples, rounded, 0.0 if exact else (high - low) * ROUNDING


def _whole(samples: np.ndarray) -> bool:
    bands = np.array_split(samples, -(-samples.size // (1 << 17)))
    return not any((np.floor(band) < band).any() for band in bands)
