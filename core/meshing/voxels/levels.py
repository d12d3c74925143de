"""From one level of voxels to the next, whose cells are twice as large.

A coarse cell is opaque if any of its eight children is, else clear if any is, so each level holds
all finer ones and nothing thin is lost. It has two materials, each the one that covers most of its
children's visible faces: one for its top, and one for its sides and bottom. Its value is
`medium << MEDIUM | top << TOP | side`; a material is 0 where nothing shows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...terrain.voxels.runs import (
    BITS,
    EAST,
    MASK,
    MAX_Z,
    NORTH,
    Z_BIAS,
    Runs,
    firsts,
    sorted_set,
    spans,
)
from .faces import CLEAR, OPAQUE, Faces

MEDIUM, TOP, SIDE = 32, 16, 0
_CHILDREN = np.indices((2, 2, 2), np.int64).reshape(3, -1).T
_FACE_WEIGHTS = 32, 32, 16
"""Of a face across each axis. Materials that showed only at a finer level weigh 1."""


class ErrorBound(NamedTuple):
    """What is known of the source under the cells of one level."""

    error: float
    """How far a point of the cells can be from the source, in metres."""
    interiors: tuple[Runs, ...]
    """Where the source is opaque, and where filled, across a whole column. Heights count voxels."""


class CoarseCells(NamedTuple):
    cells: Runs
    bound: ErrorBound


def coarsen(
    media: Runs,
    faces: list[Faces],
    earlier: CoarseCells | None,
    voxel_size: tuple[float, ...],
    level: int,
) -> CoarseCells:
    """From the media and faces of a tile of this level, counted from its corner.

    The faces' labels are materials. `earlier` is the cells, if they are coarse themselves: their
    materials stand in where no face shows, for the walls that a finer neighbour uncovers.
    """
    solids = tuple(Runs.tidy(media.keys, s) for s in (media.values == OPAQUE, media.values > 0))
    bound = earlier.bound if earlier else ErrorBound(0.0, solids)
    keys = _coarse_keys(media.keys)
    opaque = filled = _child_masks(solids[0], keys)
    error = _farthest(keys, opaque, bound.interiors[0], bound.error, voxel_size, level)
    if media.values.max() >= CLEAR:
        filled = _child_masks(solids[1], keys)
        error = max(
            error, _farthest(keys, filled, bound.interiors[1], bound.error, voxel_size, level)
        )
    cells = Runs.tidy(keys, np.where(opaque, OPAQUE, CLEAR * (filled > 0)).astype("i8") << MEDIUM)

    for field in TOP, SIDE:
        chosen, is_mixed = _dominant(*_weighted_materials(media, faces, earlier, field))
        cells = cells.combined(Runs(chosen.keys, chosen.values << field), np.bitwise_or)
        if is_mixed:
            # A changed colour is an error too, or a flat picture would never be refined.
            error = max(error, bound.error + min(voxel_size) * (1 << level))
    return CoarseCells(cells, ErrorBound(error, tuple(map(_intersection, bound.interiors))))


def field_of(faces: Faces) -> int:
    """Where in a coarse cell's value the material of these faces is."""
    return TOP if faces.axis == 2 and faces.positive else SIDE


def materials_of(faces: Faces) -> np.ndarray:
    """From labels that are values of coarse cells. A wall where no side showed is like the top."""
    materials = faces.labels >> field_of(faces) & 0xFFFF
    return np.where(materials, materials, faces.labels >> TOP & 0xFFFF)


def min_pooled(lines: Runs) -> Runs:
    """For lines of columns at even y: the least value among each two by two cells."""
    keys = _coarse_keys(lines.keys)
    values = [lines.at(_doubled(keys) + offset) for offset in (0, 1, EAST, EAST + 1)]
    return Runs.tidy(keys, np.min(values, axis=0))


def _weighted_materials(
    media: Runs, faces: list[Faces], earlier: CoarseCells | None, field: int
) -> Iterator[np.ndarray]:
    """Starts and ends of intervals of coarse cells, and for each `material << 16 | weight`."""
    # What lies under water counts too, but the water's surface counts double.
    sources: list[tuple[Any, ...]] = [
        (*part[2:], np.uint8(_FACE_WEIGHTS[part.axis]) << (media.at(part.starts) >= CLEAR))
        for part in faces
        if field_of(part) == field
    ]
    if earlier:
        keys, values = earlier.cells
        sources.append((*Runs.tidy(keys, (values >> field).astype(np.uint16)).intervals(), 1))
    weighted = [
        (_halved(starts), _halved(ends + 1), materials.astype(np.uint32) << 16 | weight)
        for starts, ends, materials, weight in sources
    ]
    return map(np.concatenate, zip(*weighted, strict=True))


def _dominant(starts: np.ndarray, ends: np.ndarray, weighted: np.ndarray) -> tuple[Runs, bool]:
    """Each coarse cell's heaviest material, and whether any cell had several."""
    keys = sorted_set(starts, ends)
    first = np.searchsorted(keys, starts)
    counts = np.ones(len(first), np.int64)
    tall = np.flatnonzero(ends - starts > 1)
    counts[tall] = np.searchsorted(keys, ends[tall]) - first[tall]
    weighted = spans(first, counts) << 32 | np.repeat(weighted, counts)
    weighted.sort()
    candidates = np.flatnonzero(firsts(weighted >> 16))
    totals = np.add.reduceat(weighted & 0xFFFF, candidates)
    cells, materials = weighted[candidates] >> 32, weighted[candidates] >> 16 & 0xFFFF
    cell_starts = np.flatnonzero(firsts(cells))
    heaviest = np.zeros(len(keys), np.int64)
    heaviest[cells[cell_starts]] = (
        np.maximum.reduceat(totals << 16 | materials, cell_starts) & 0xFFFF
    )
    return Runs.tidy(keys, heaviest), len(cell_starts) < len(candidates)


def _child_masks(solid: Runs, keys: np.ndarray) -> np.ndarray:
    """From each coarse key on, which children are solid: a bit for each of _CHILDREN."""
    bits, corners = np.zeros(len(keys), np.uint8), _doubled(keys)
    changes = np.append(solid.keys, -1)
    for bit, offset in enumerate(_CHILDREN[::2] @ (EAST, NORTH, 1)):
        # A cell is solid after an odd number of changes.
        passed = np.searchsorted(solid.keys, corners + offset, "right")
        lower = passed.astype(np.uint8) & 1
        upper = lower ^ (changes[passed] == corners + (offset + 1))
        bits |= (lower | upper << 1) << 2 * bit
    return bits


def _farthest(
    keys: np.ndarray,
    children: np.ndarray,
    interior: Runs,
    error: float,
    voxel_size: tuple[float, ...],
    level: int,
) -> float:
    """How far a point of the coarse solid can be from the source, if its children are `error`.

    An empty child has two ways there: through a solid sibling, or straight down or up.
    """
    partial = np.flatnonzero((children > 0) & (children < 255))
    children, farthest = children[partial], error
    changes = np.concatenate([[-1], interior.keys, [-1]])
    reaches = _sibling_distances(np.multiply(voxel_size, 1 << level)) + error
    for offset, reach in zip(_CHILDREN @ (EAST, NORTH, 1), reaches, strict=True):
        chosen = np.flatnonzero((reach > farthest)[children])
        first, last = (_doubled(keys[partial[chosen] + n] - n) + offset for n in (0, 1))
        bottom, top = ((key & MASK) - Z_BIAS << level for key in (first, last + 1))
        floor = (first & ~MASK) + Z_BIAS
        at = np.searchsorted(interior.keys, floor + bottom.clip(-MAX_Z - 1, MAX_Z + 1), "right")
        below, above = changes[at], changes[at + 1]
        down = np.where(below >> BITS == first >> BITS, top - (below - floor), np.inf)
        up = np.where(above >> BITS == first >> BITS, above - floor - bottom, np.inf)
        straight = np.minimum(down, up) * voxel_size[2]
        farthest = np.minimum(reach[children[chosen]], straight).max(initial=farthest)
    return float(farthest)


def _intersection(interior: Runs) -> Runs:
    """What each two by two columns all hold, as one column."""
    keys = (interior.keys & ~(MASK | EAST | NORTH)) >> 1 | interior.keys & MASK
    starts, ends = np.sort(keys[::2]), np.sort(keys[1::2])
    # Four intervals overlap where one starts before the third before it has ended.
    shared = np.flatnonzero(starts[3:] < ends[:-3])
    return Runs.from_intervals(starts[shared + 3], ends[shared], True)


def _sibling_distances(size: np.ndarray) -> np.ndarray:
    """[child, set of solid children as bits]: how far the child is from the nearest of them."""
    apart = np.sqrt((((_CHILDREN[:, None] - _CHILDREN) * size) ** 2).sum(axis=2))
    is_solid = (np.arange(256, dtype=np.int64)[:, None] >> np.r_[:8] & 1).astype(bool)
    return np.where(is_solid, apart[:, None], np.inf).min(axis=2)


def _coarse_keys(keys: np.ndarray) -> np.ndarray:
    """The coarse cells from which the children may be other than below."""
    return sorted_set(_halved(keys), _halved(keys[keys & 1 == 1] + 1))


def _halved(keys: np.ndarray) -> np.ndarray:
    return ((keys & ~(1 << BITS | 1 << 2 * BITS)) >> 1) + Z_BIAS // 2


def _doubled(keys: np.ndarray) -> np.ndarray:
    return 2 * keys - Z_BIAS
