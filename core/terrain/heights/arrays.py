"""Heightmaps that a program hands over as plain arrays."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError


def checked_cell_size(cell_size: Any) -> tuple[float, float]:
    sizes = tuple(cell_size) if np.iterable(cell_size) else (cell_size, cell_size)
    if len(sizes) != 2 or not all(isinstance(s, Real) and 0 < float(s) < math.inf for s in sizes):
        raise QuadTerraError(f"cell_size is {cell_size!r}", "one or two lengths above 0")
    return float(sizes[0]), float(sizes[1])


def checked_heights(heights: Any, most: int, advice: str) -> np.ndarray:
    """With row 0 to the south, and NaN where masked. `advice` is for more than `most` samples."""
    try:
        source = np.asanyarray(heights)
    except ValueError:
        raise QuadTerraError("The rows of heights differ in length", "a 2D array") from None
    if source.dtype.kind not in "buif":
        raise QuadTerraError(f"The heights are of type {source.dtype}", "real numbers")
    if source.ndim != 2 or min(source.shape) < 2:
        raise QuadTerraError(f"The heights have the shape {source.shape}", "at least 2 × 2")
    if source.size > most:
        raise QuadTerraError(f"There are {source.size:,} heights", f"at most {most:,}", advice)
    if isinstance(source, np.ma.MaskedArray):
        source = np.ma.filled(source.astype(np.result_type(source.dtype, np.float32)), np.nan)
    return np.asarray(source)[::-1]


def in_float32(source: np.ndarray, limit: float) -> tuple[np.ndarray, float, float]:
    """With the lowest and the highest, which must be within the limit either way."""
    with np.errstate(over="ignore"):
        samples = np.ascontiguousarray(source, np.float32)
    low, high = float(np.fmin.reduce(samples, None)), float(np.fmax.reduce(samples, None))
    if max(-low, high) > limit:
        raise QuadTerraError(
            f"The heights run from {low:g} to {high:g}",
            f"metres within ±{limit:g}",
            "set nodata samples to NaN",
        )
    return samples, low, high
