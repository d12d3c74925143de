"""Grids of any fineness over one rectangle, whose outer samples lie on its edges."""

import numpy as np

from ..generator.noise import smoothstep, white
from ..storage.resampling import interpolated

Shape = tuple[int, ...]


def resampled(
    values: np.ndarray, shape: Shape, shift: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """Bilinear, in float32. `shift` moves where each is taken, by columns and rows of `values`."""
    if values.shape == shape and shift is None:
        return values
    y, x = (np.linspace(0, n - 1, m) for n, m in zip(values.shape, shape, strict=True))
    result = np.empty(shape, np.float32)
    step = max((1 << 16) // shape[1], 1)
    for band in (slice(row, row + step) for row in range(0, shape[0], step)):
        east, north = (shift[0][band], shift[1][band]) if shift else (0, 0)
        result[band] = interpolated(values, x[None] + east, y[band, None] + north)
    return result


def softened(values: np.ndarray, times: int = 1) -> np.ndarray:
    """Blurred with the weights 1, 2, 1 each way."""
    for _ in range(times):
        wide = np.pad(values, 1, "edge")
        wide = wide[:-1] + wide[1:]
        wide = wide[:-1] + wide[1:]
        wide = wide[:, :-1] + wide[:, 1:]
        values = (wide[:, :-1] + wide[:, 1:]) / 16
    return values


def broad(values: np.ndarray, halvings: int) -> np.ndarray:
    """Without what is narrower than about 2 ** halvings samples."""
    if not halvings:
        return softened(values)
    coarse = broad(softened(values)[::2, ::2], halvings - 1)
    return softened(resampled(coarse, values.shape))


def patched(heights: np.ndarray) -> np.ndarray:
    """With smooth ground in the place of NaN. Some must be numbers."""
    voids = np.isnan(heights)
    if not voids.any():
        return heights
    if max(heights.shape) <= 2:
        return np.where(voids, np.nanmean(heights), heights)
    sums, counts = (
        softened(a)[::2, ::2] for a in (np.nan_to_num(heights), (~voids).astype(np.float32))
    )
    coarse = patched(sums / np.where(counts > 0, counts, np.float32(np.nan)))
    result = np.where(voids, resampled(coarse, heights.shape), heights)
    for _ in range(3):
        np.copyto(result, softened(result), where=voids)
    return result


def speckle(shape: Shape, seed: int) -> np.ndarray:
    """From -1 to 1, unrelated between samples."""
    y, x = (np.arange(n, dtype=np.int64) for n in shape)
    return white(x[None], y[:, None], seed) * 2 - 1


def waves(shape: Shape, width: int, seed: int) -> np.ndarray:
    """From -1 to 1, changing over about `width` samples."""
    coarse = speckle(tuple(n // width + 2 for n in shape), seed)
    return softened(resampled(coarse, shape))


def envelope(values: np.ndarray, reach: int) -> np.ndarray:
    """A smooth surface that is nowhere below them."""
    for _ in range(reach):
        wide = np.pad(values, 1, "edge")
        wide = np.maximum(np.maximum(wide[:-2], wide[2:]), wide[1:-1])
        values = np.maximum(np.maximum(wide[:, :-2], wide[:, 2:]), wide[:, 1:-1])
    return softened(values, reach)


def inland(shape: Shape, width: float) -> np.ndarray:
    """0 on the edges, and 1 from this many samples in."""
    y, x = (smoothstep(np.arange(n, dtype=np.float32) / width) for n in shape)
    return (y * y[::-1])[:, None] * (x * x[::-1])
