"""From one level of voxels to the next, whose cells are twice as large.

A coarse cell is opaque if any of its eight children is, else clear if any is, so each level holds
all finer ones and nothing thin is lost. Its material is elected by its children's visible faces.
The value of a coarse cell is `medium << 16 | material`; the material is 0 where nothing shows.
"""

from typing import NamedTuple

import numpy as np

from ..terrain.voxel_runs import BITS, EAST, NORTH, Z_BIAS, Runs, firsts, spans
from .block_faces import CLEAR, OPAQUE, Faces

_CHILDREN = np.indices((2, 2, 2)).reshape(3, -1).T
_TOP_VOTES = 32
"""A top outvotes all sides in its cell, since land is mostly seen from above."""


class Coarser(NamedTuple):
    cells: Runs
    distance: float
    """How far a point of the coarse solid can be from the finer one, in metres."""


def coarsen(
    media: Runs, faces: list[Faces], shown: Runs | None, size: tuple[float, ...]
) -> Coarser:
    """From a tile's media and faces, counted from its corner, and the size of its cells.

    `shown` holds materials that showed at a finer level. They stand in where no face votes, for
    the walls that a finer neighbour uncovers.
    """
    keys = _coarse_keys(media.keys)
    opaque, filled = np.zeros((2, len(keys)), np.uint8)
    corner = _doubled(keys)
    for bit, offset in enumerate(_CHILDREN @ (EAST, NORTH, 1)):
        medium = media.at(corner + offset)
        opaque |= (medium == OPAQUE).view(np.uint8) << bit
        filled |= (medium != 0).view(np.uint8) << bit
    reach = _reach(size)
    distance = max(reach[opaque].max(), reach[filled].max())
    coarse = Runs.tidy(keys, np.where(opaque, OPAQUE, np.where(filled, CLEAR, 0)).astype(np.int32))

    ballots = []
    for part in faces:
        votes = np.full(len(part.starts), _TOP_VOTES if part.axis == 2 and part.positive else 1)
        # What lies under water votes too, but the water's surface counts double.
        votes <<= media.at(part.starts) >= CLEAR
        ballots.append((part.starts, part.ends, part.labels, 16 * votes))
    if shown is not None:
        starts, ends, materials = shown.intervals()
        ballots.append((starts, ends, materials, np.ones(len(starts), np.int64)))
    elected, contested = _elect(*map(np.concatenate, zip(*ballots, strict=True)))
    if contested:
        # A changed colour is an error too, or a flat picture would never be refined.
        distance = max(distance, min(size))
    return Coarser(coarse.combined(elected, lambda medium, m: medium << 16 | m), float(distance))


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
    winners = np.zeros(len(keys), np.int32)
    winners[cells[polls]] = np.maximum.reduceat(totals << 16 | names, polls) & 0xFFFF
    return Runs.tidy(keys, winners), len(polls) < len(candidates)


def _reach(size: tuple[float, ...]) -> np.ndarray:
    """For each set of filled children, as bits: the farthest that another child is from them."""
    apart = np.sqrt((((_CHILDREN[:, None] - _CHILDREN) * size) ** 2).sum(axis=2))
    is_filled = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    reach = np.where(is_filled[:, None], apart, np.inf).min(axis=2).max(axis=1)
    reach[0] = 0
    return reach


def _coarse_keys(keys: np.ndarray) -> np.ndarray:
    """The coarse cells from which the children may be other than below."""
    coarse = np.sort(np.append(_halved(keys), _halved(keys[keys & 1 == 1] + 1)))
    return coarse[firsts(coarse)]


def _halved(keys: np.ndarray) -> np.ndarray:
    return ((keys & ~(1 << BITS | 1 << 2 * BITS)) >> 1) + Z_BIAS // 2


def _doubled(keys: np.ndarray) -> np.ndarray:
    return 2 * keys - Z_BIAS
