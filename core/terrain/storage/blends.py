"""Up to four materials in a sample, as uint32 (4, ...): one plane for each of `MATERIAL_TREES`.

Each plane has a palette index in its low bits, and the strongest comes first. Above that, the
first has the sample's fidelity and the others have their weights, so a pure sample is a plain
code and three zeros. The index 0 is the share that is left to the rules.
"""

import math
from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from ...tree import Rect
from . import channels
from .channels import MATERIAL_BITS, MATERIAL_TREES
from .regions import Regions
from .resampling import dilated, tent_halved

FULL = 255 * 16
"""A sample's weights add up to this, so that those of an 8-bit image are exact."""
LEAST = 0.5 / FULL
"""A weight below this is none."""
_BATCH = 1 << 15
"""Samples that fit the processor's cache."""
_INDEX = np.uint32(0xFFFF)

Part = tuple[np.ndarray | int, np.ndarray]
"""A palette index, or one for each sample, and float32 weights."""


def pure(codes: np.ndarray | np.uint32) -> np.ndarray:
    blend = np.zeros((4, *np.shape(codes)), np.uint32)
    blend[0] = codes
    return blend


def by_tree(blend: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(MATERIAL_TREES, blend, strict=True))


def parts_of(blend: np.ndarray) -> list[Part]:
    """Without the planes that nothing uses."""
    lesser = [
        (plane & _INDEX, (plane >> MATERIAL_BITS).astype(np.float32) / np.float32(FULL))
        for plane in blend[1:]
        if plane.any()
    ]
    first = np.float32(FULL) - (blend[1:] >> MATERIAL_BITS).sum(0, np.uint32).astype(np.float32)
    return [(blend[0] & _INDEX, first / np.float32(FULL)), *lesser]


def blend_of(parts: Iterable[Part], fidelity: np.ndarray | int = 0) -> np.ndarray:
    """The four strongest, scaled to a whole. In a tie, the lower index wins, unless it is 0."""
    parts = list(parts)
    shape = parts[0][1].shape
    blend = np.empty((4, *shape), np.uint32)
    step = max(_BATCH // math.prod(shape[1:]), 1)
    for start in range(0, shape[0], step):
        rows = slice(start, start + step)
        batch = [(i[rows] if isinstance(i, np.ndarray) else i, w[rows]) for i, w in parts]
        blend[:, rows] = _strongest(_without_repeats(batch))
    blend[0] |= np.asarray(fidelity, np.uint32) << MATERIAL_BITS
    return blend


def _strongest(parts: list[Part]) -> np.ndarray:
    keys = np.zeros((4, *parts[0][1].shape), np.uint32)
    for count, (index, weight) in enumerate(parts, 1):
        key = np.rint(weight * FULL).astype(np.uint32) << MATERIAL_BITS | _reversed(index)
        for held in keys[:count]:
            weaker = np.minimum(held, key)
            np.maximum(held, key, out=held)
            key = weaker
    weights, used = keys >> MATERIAL_BITS, min(len(parts), 4)
    total = weights.sum(0, np.uint32)
    # Rounded down, so that the first stays the strongest.
    scale = np.float32(FULL) / np.maximum(total, 1).astype(np.float32)
    for key, weight in zip(keys[1:used], weights[1:used], strict=True):
        weight = (weight.astype(np.float32) * scale).astype(np.uint32)
        key[...] = (weight << MATERIAL_BITS | _reversed(key)) * (weight > 0)
    keys[0] = _reversed(keys[0]) * (total > 0)
    return keys


def weight_of(parts: list[Part], index: int) -> np.ndarray:
    return reduce(np.add, (weight * (indices == index) for indices, weight in parts))


def weights_of(blend: np.ndarray) -> dict[int, np.ndarray]:
    """float32 from 0 to 1 for each palette index that occurs, in order."""
    parts = parts_of(blend)
    return {index: weight_of(parts, index) for index in _indices(blend) if index}


def painted(blend: np.ndarray, paint: Mapping[int, np.ndarray], fidelity: int) -> np.ndarray:
    """With these shares of palette indices laid over it. They add up to at most 1."""
    showing = np.maximum(1 - sum(paint.values()), 0)
    old = [(index, weight * showing) for index, weight in parts_of(blend)]
    return blend_of([*old, *paint.items()], fidelity)


def remapped(blend: np.ndarray, table: np.ndarray) -> np.ndarray:
    """With each index i turned into table[i]. A sample that is left with none is empty."""
    table = np.asarray(table, np.uint32)
    parts = [(table.take(index, mode="clip"), weight) for index, weight in parts_of(blend)]
    blend = blend_of(parts, blend[0] >> MATERIAL_BITS)
    return blend * ((blend[0] & _INDEX | blend[1]) != 0)


def own(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    """Only what is stored at this level."""
    return np.stack([channels.own(regions, tree, rect, level) for tree in MATERIAL_TREES])


def given(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    """That of the highest fidelity among the levels from this one up; on a tie the finest."""
    blend = own(regions, rect, level)
    for above in regions.levels("materials"):
        around = rect.at_level(above - level).grown(1)
        if above > level and regions.occupies("materials", around, above):
            coarser = np.stack(
                [
                    channels.spread(regions, tree, rect, level, above, (0.5, 0.5))
                    for tree in MATERIAL_TREES
                ]
            )
            np.copyto(blend, coarser, where=coarser[0] >> MATERIAL_BITS > blend[0] >> MATERIAL_BITS)
    return blend


def window(regions: Regions, bounds: Rect, rect: Rect, level: int) -> np.ndarray:
    if regions.levels(MATERIAL_TREES[1]):
        return channels.sample(regions, bounds, _BLENDS, rect, level)
    return pure(channels.sample(regions, bounds, channels.MATERIALS, rect, level))


def _reversed(index: np.ndarray | int) -> np.ndarray:
    """Its own inverse, on the low bits."""
    return np.asarray((0x10000 - (index & 0xFFFF)) & 0xFFFF, np.uint32)


def _indices(blend: np.ndarray) -> list[int]:
    used = [plane.ravel() & _INDEX for plane in blend if plane.any()]
    return sorted(
        {index for plane in used for index in np.flatnonzero(np.bincount(plane)).tolist()}
    )


def _without_repeats(parts: Iterable[Part]) -> list[Part]:
    """Where parts have the same index, the first gets the weight of all."""
    distinct: list[Part] = []
    for index, weight in parts:
        for n, (earlier, held) in enumerate(distinct):
            if (same := index == earlier) is not False and np.any(same):
                moved = weight * same
                distinct[n], weight = (earlier, held + moved), weight - moved
        distinct.append((index, weight))
    return distinct


def _halved(fine: np.ndarray) -> np.ndarray:
    """Soft paint is averaged, so that a road stays a line. Pure samples are picked, as ever."""
    coarse = pure(channels.MATERIALS.halve(fine[0]))
    is_soft = dilated(fine[1] != 0, 1)[::2, ::2]
    if not is_soft.any():
        return coarse
    x0, y0, x1, y1 = Rect(0, 0, *is_soft.shape[::-1]).holding(is_soft)
    inside, fine = np.s_[y0:y1, x0:x1], fine[:, 2 * y0 : 2 * y1 + 1, 2 * x0 : 2 * x1 + 1]
    is_soft, parts = is_soft[inside], parts_of(fine)
    indices = sorted({0, *_indices(fine)})
    means = [(index, tent_halved(weight_of(parts, index))[is_soft]) for index in indices]
    fidelity = channels.DETAIL.halve(fine[0] >> MATERIAL_BITS)[is_soft]
    coarse[:, y0:y1, x0:x1][:, is_soft] = blend_of(means, fidelity)
    return coarse


_BLENDS = channels.Channel(
    "materials", given, _halved, name="blends", empty=pure(np.uint32(0)), repeats_edges=True
)
