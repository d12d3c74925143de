"""One seamless mesh from an array of heights."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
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
    dx, dy = _cell_size(cell_size)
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


def _cell_size(cell_size: Any) -> tuple[float, float]:
    sizes = tuple(cell_size) if np.iterable(cell_size) else (cell_size, cell_size)
    if len(sizes) != 2 or not all(isinstance(s, Real) and 0 < float(s) < math.inf for s in sizes):
        raise QuadTerraError(f"cell_size is {cell_size!r}", "one or two lengths above 0")
    return float(sizes[0]), float(sizes[1])


def _samples(heights: Any) -> tuple[np.ndarray, float, float]:
    """Float32 heights with row 0 south; what that rounded off; what arithmetic may yet lose."""
    try:
        source = np.asanyarray(heights)
    except ValueError:
        raise QuadTerraError("The rows of heights differ in length", "a 2D array") from None
    if source.dtype.kind not in "buif":
        raise QuadTerraError(f"The heights are of type {source.dtype}", "real numbers")
    if source.ndim != 2 or min(source.shape) < 2:
        raise QuadTerraError(f"The heights have the shape {source.shape}", "at least 2 × 2")
    if source.size > MAX_SAMPLES:
        raise QuadTerraError(
            f"There are {source.size:,} heights", f"at most {MAX_SAMPLES:,}", "build tiles instead"
        )
    if isinstance(source, np.ma.MaskedArray):
        source = source.astype(np.result_type(source.dtype, np.float32)).filled(np.nan)
    source = np.asarray(source)[::-1]
    with np.errstate(over="ignore"):
        samples = np.ascontiguousarray(source, np.float32)

    low, high = float(np.fmin.reduce(samples, None)), float(np.fmax.reduce(samples, None))
    if max(-low, high) > MAX_HEIGHT:
        raise QuadTerraError(
            f"The heights run from {low:g} to {high:g}",
            f"metres within ±{MAX_HEIGHT:g}",
            "set nodata samples to NaN",
        )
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
