"""Erosion from coarse to fine (after Tzathas and others, and Schott and others, both 2024).

The coarse grids follow from the feature size and not from the samples, so the same land gets the
same large valleys however finely it is sampled.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...settings.eroding import ErosionSettings
from ...support.arguments import as_type
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ..heights.arrays import checked_cell_size, checked_heights, in_float32
from ..heights.edits import MAX_HEIGHT
from .grids import Shape, patched, resampled
from .sea import sea_of
from .weathering import Weathering

MAX_SAMPLES = 4500**2
_CELLS_IN_A_FEATURE = 6
# For each grid from the coarsest, at an amount of 0.5. The last holds for all finer ones.
_ROUGHNESS = 0.7, 0.7, 0.5, 0.4
_CARVING = 1.6, 1.7, 1.5, 1.2, 0.8, 0.6
_WASHING = 0.0, 0.0, 0.16, 0.12, 0.0


class ErodedLand(NamedTuple):
    """float32 arrays like the source, which is `heights + wear - deposit`."""

    heights: np.ndarray
    flow: np.ndarray
    """The square metres that drain through each sample."""
    wear: np.ndarray
    """The metres of rock that were taken away."""
    deposit: np.ndarray
    """The metres of sediment and scree that lie on what is left."""


def erode_heights(
    heights: ArrayLike,
    cell_size: float | tuple[float, float] = 1.0,
    *,
    mask: ArrayLike | None = None,
    **settings: Any,
) -> ErodedLand:
    """Carve valleys into a heightmap. Keywords are the settings of `layers.Erosion`.

    `heights` is (rows, columns) metres of any real type, row 0 to the north; NaN and masked
    samples are holes. `cell_size` is metres, one number or (x, y). `mask` is like `heights`, and
    fades the change from 0 to 1.
    """
    chosen, sides = ErosionSettings.of(**settings), checked_cell_size(cell_size)
    source = checked_heights(heights, MAX_SAMPLES, "use an Erosion layer instead")
    source = in_float32(source, MAX_HEIGHT)[0]
    share = None if mask is None else _checked_mask(mask, source.shape)
    sea = sea_of(source) if chosen.sea_level is None else chosen.sea_level
    land = ErodedLand(*(a[::-1].copy() for a in finish(erode_steps(source, sides, chosen, sea))))
    if share is None:
        return land
    source = source[::-1]
    faded = np.where(share == 1, land.heights, source + (land.heights - source) * share)
    return ErodedLand(faded, land.flow, land.wear * share, land.deposit * share)


def erode_steps(
    source: np.ndarray, cell_size: tuple[float, float], settings: ErosionSettings, sea_level: float
) -> Steps[ErodedLand]:
    """`source` is float32 [y, x]. In its voids the heights stay NaN, and the maps are 0."""
    voids = np.isnan(source)
    if voids.all() or min(source.shape) < 3:
        return ErodedLand(source.copy(), *(np.zeros_like(source) for _ in range(3)))
    # Holes are eroded as if they had ground, or their rims would be left standing.
    whole, extent = patched(source), np.multiply(cell_size, np.subtract(source.shape, 1)[::-1])
    spacing = feature_size(source.shape, cell_size, settings) / _CELLS_IN_A_FEATURE
    shapes = _shapes(source.shape, extent, spacing)
    # Features that are finer than the samples fade away.
    amount = 2 * settings.amount * min(spacing / min(cell_size), 1)
    done, total = 0, sum(math.prod(shape) for shape in shapes)
    land = None
    for index, shape in enumerate(shapes):
        east, north = (extent / np.subtract(shape, 1)[::-1]).tolist()
        seed = settings.seed * 32 + index
        land = Weathering(resampled(whole, shape), (east, north), sea_level, seed, land)
        for share in _weathered(land, index, amount, shape == shapes[-1]):
            yield Progress("Eroding", done + int(share * math.prod(shape)), total)
        done += math.prod(shape)
    assert land
    return _finished(land, voids, min(10 * settings.amount, 1))


def feature_size(shape: Shape, cell_size: tuple[float, float], settings: ErosionSettings) -> float:
    """In metres. Real valleys are seldom more than 1.5 km apart, however wide the land."""
    cell = math.sqrt(cell_size[0] * cell_size[1])
    width = cell * math.sqrt(max((shape[0] - 1) * (shape[1] - 1), 1))
    return settings.feature_size or min(max(width / 6, 6 * cell), max(1500, 24 * cell))


def _shapes(shape: Shape, extent: np.ndarray, spacing: float) -> list[Shape]:
    """Grids of square cells, each twice as fine as the last, and then the source's own."""
    shapes, cells = [], np.maximum(np.rint(extent[::-1] / spacing), 4)
    while (fitting := np.minimum(cells + 1, shape)).prod(dtype=float) * 1.7 < math.prod(shape):
        shapes.append(tuple(int(n) for n in fitting))
        cells *= 2
    return [*shapes, shape]


def _weathered(land: Weathering, index: int, amount: float, is_last: bool) -> Iterator[float]:
    """Yields the share that is done. Large grids take fewer, longer steps."""
    roughness, carving, washing = (
        table[min(index, len(table) - 1)] * amount for table in (_ROUGHNESS, _CARVING, _WASHING)
    )
    if is_last and index < 2:
        washing = max(_WASHING) * amount
    elif index > 2 and land.source.size > 1 << 19:
        washing = 0  # The floors of the smaller valleys are not worth a third of the time.
    steps = min(max(round(700 / land.source.size**0.37), 4), 24)
    total = steps * (2 if washing else 1)
    if not amount:
        return
    yield 0
    land.roughen(roughness / max(amount, 1))
    for step in range(steps):
        yield step / total
        land.carve(carving / steps)
        land.crumble(min(amount, 1))
    land.sink(2 * roughness if index == 1 else 0)
    for step in range(steps, total):
        yield step / total
        land.wash(washing / steps)
    land.hold_shores()


def _finished(land: Weathering, voids: np.ndarray, silting: float) -> ErodedLand:
    """With the hollows that are left silted up by this share."""
    drainage, area = land.drained(voids)
    heights = drainage.gridded(drainage.filled(drainage.ordered(land.heights)))
    if silting < 1:
        heights = land.heights + (heights - land.heights) * silting
    rock = np.minimum(land.heights - land.sediment - land.scree, land.source)
    flow = drainage.gridded(area) * (land.cell_size[0] * land.cell_size[1])
    maps = flow, land.source - rock, heights - rock
    for values in maps:
        values[voids | land.sea] = 0
    heights[voids] = np.nan
    return ErodedLand(heights, *maps)


def _checked_mask(mask: ArrayLike, shape: Shape) -> np.ndarray:
    share = as_type(np.ndarray, mask, "mask")
    if share.shape != shape:
        raise QuadTerraError(f"The mask has the shape {share.shape}", f"{shape}, like the heights")
    if not ((share >= 0) & (share <= 1)).all():
        raise QuadTerraError(f"The mask runs from {share.min()} to {share.max()}", "0 to 1")
    return share.astype(np.float32)
