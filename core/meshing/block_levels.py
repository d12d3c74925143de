"""From one level of voxels to the next, whose cells are twice as large.

A coarse cell is opaque if any of its eight children is, else clear if any is, so each level holds
all finer ones and nothing thin is lost. Its children's visible faces elect two materials: their
tops one for its top, and the others one for its sides and bottom. The value of a coarse cell is
`medium << MEDIUM | top << TOP | side`; a material is 0 where nothing shows.
"""

from typing import NamedTuple

import numpy as np

from ..terrain.voxel_runs import BITS, EAST, NORTH, Z_BIAS, Runs, firsts, spans
from .block_faces import CLEAR, OPAQUE, Faces

MEDIUM, TOP, SIDE = 32, 16, 0
_CHILDREN = np.indices((2, 2, 2)).reshape(3, -1).T
_VOTES = 32, 32, 16
"""Of a face across each axis. Materials that showed only at a finer level have one vote."""


class Coarser(NamedTuple):
    cells: Runs
    distance: float
    """How far a point of the coarse solid can be from the finer one, in metres."""


def coarsen(
    media: Runs, faces: list[Faces], earlier: Runs | None, size: tuple[float, ...]
) -> Coarser:
    """From a tile's media and faces, counted from its corner, and the size of its cells.

    The faces' labels are materials. `earlier` is the cells, if they are coarse themselves: their
    materials stand in where no face votes, for the walls that a finer neighbour uncovers.
    """
    keys = _coarse_keys(media.keys)
    is_opaque, to_opaque = _solid(Runs.tidy(media.keys, media.values == OPAQUE), keys, size)
    is_filled, to_filled = is_opaque, 0.0
    if media.values.max() >= CLEAR:
        is_filled, to_filled = _solid(Runs.tidy(media.keys, media.values > 0), keys, size)
    cells = Runs.tidy(keys, np.where(is_opaque, OPAQUE, CLEAR * is_filled).astype("i8") << MEDIUM)
    distance = max(to_opaque, to_filled)

    for field in TOP, SIDE:
        # What lies under water votes too, but the water's surface counts double.
        ballots = [
            (*part[2:], _VOTES[part.axis] * (1 + (media.at(part.starts) >= CLEAR)))
            for part in faces
            if field_of(part) == field
        ]
        if earlier is not None:
            shown = Runs.tidy(earlier.keys, earlier.values >> field & 0xFFFF).intervals()
            ballots.append((*shown, np.ones_like(shown[0])))
        elected, contested = _elect(*map(np.concatenate, zip(*ballots, strict=True)))
        cells = cells.combined(Runs(elected.keys, elected.values << field), np.bitwise_or)
        if contested:
            # A changed colour is an error too, or a flat picture would never be refined.
            distance = max(distance, min(size))
    return Coarser(cells, distance)


def field_of(faces: Faces) -> int:
    """Where in a coarse cell's value the material of these faces is."""
    return TOP if faces.axis == 2 and faces.positive else SIDE


def materials_of(faces: Faces) -> np.ndarray:
    """From labels that are values of coarse cells. A wall where no side showed is like the top."""
    materials = faces.labels >> field_of(faces) & 0xFFFF
    return np.where(materials, materials, faces.labels >> TOP & 0xFFFF)


def weakest(lines: Runs) -> Runs:
    """For lines of columns at even y: the least value among each two by two cells."""
    keys = _coarse_keys(lines.keys)
    values = [lines.at(_doubled(keys) + offset) for offset in (0, 1, EAST, EAST + 1)]
    return Runs.tidy(keys, np.min(values, axis=0))


def _elect(
    starts: np.ndarray, ends: np.ndarray, materials: np.ndarray, votes: np.ndarray
) -> tuple[Runs, bool]:
    """Each coarse cell's material with the most votes, and whether any other had some."""
    starts, ends = _halved(starts), _halved(ends + 1)
    keys = np.sort(np.append(starts, ends))
    keys = keys[firsts(keys)]
    first = np.searchsorted(keys, starts)
    counts = np.ones(len(first), np.int64)
    tall = np.flatnonzero(ends - starts > 1)
    counts[tall] = np.searchsorted(keys, ends[tall]) - first[tall]
    ballots = np.repeat(materials.astype(np.int64) << 16 | votes, counts)
    ballots = np.sort(spans(first, counts) << 32 | ballots)
    candidates = np.flatnonzero(firsts(ballots >> 16))
    totals = np.add.reduceat(ballots & 0xFFFF, candidates)
    cells, names = ballots[candidates] >> 32, ballots[candidates] >> 16 & 0xFFFF
    polls = np.flatnonzero(firsts(cells))
    winners = np.zeros(len(keys), np.int64)
    winners[cells[polls]] = np.maximum.reduceat(totals << 16 | names, polls) & 0xFFFF
    return Runs.tidy(keys, winners), len(polls) < len(candidates)


def _solid(fine: Runs, keys: np.ndarray, size: tuple[float, ...]) -> tuple[np.ndarray, float]:
    """From each coarse key on, is a child solid? And how far can the others be from a solid cell?

    An empty child is measured to its nearest solid sibling, or to the ground below if nearer.
    """
    if not len(fine.keys):
        return np.zeros(len(keys), bool), 0.0
    corners, offsets = _doubled(keys), _CHILDREN @ (EAST, NORTH, 1)
    found = [np.searchsorted(fine.keys, corners + offset, "right") - 1 for offset in offsets]
    solid = np.zeros(len(keys), np.uint8)
    for bit, at in enumerate(found):
        solid |= fine.values[at].view(np.uint8) << bit
    partial = np.flatnonzero((solid > 0) & (solid < 255))
    last = _doubled(keys[partial + 1] - 1)
    distance = 0.0
    for offset, at, reach in zip(offsets, found, _reach(size), strict=True):
        cell, ground = last + offset, fine.keys[at[partial]]
        drop = np.where(cell >> BITS == ground >> BITS, (cell + 1 - ground) * size[2], np.inf)
        drop[at[partial] < 0] = np.inf
        distance = max(distance, np.minimum(reach[solid[partial]], drop).max(initial=0))
    return solid > 0, float(distance)


def _reach(size: tuple[float, ...]) -> np.ndarray:
    """[child, set of solid children as bits]: how far the child is from the nearest of them."""
    apart = np.sqrt((((_CHILDREN[:, None] - _CHILDREN) * size) ** 2).sum(axis=2))
    is_solid = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    return np.where(is_solid, apart[:, None], np.inf).min(axis=2)


def _coarse_keys(keys: np.ndarray) -> np.ndarray:
    """The coarse cells from which the children may be other than below."""
    coarse = np.sort(np.append(_halved(keys), _halved(keys[keys & 1 == 1] + 1)))
    return coarse[firsts(coarse)]


def _halved(keys: np.ndarray) -> np.ndarray:
    return ((keys & ~(1 << BITS | 1 << 2 * BITS)) >> 1) + Z_BIAS // 2


def _doubled(keys: np.ndarray) -> np.ndarray:
    return 2 * keys - Z_BIAS
