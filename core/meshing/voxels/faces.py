"""Which faces of voxels show, and how they join into strips.

A cell's medium is EMPTY, OPAQUE, or a higher number for each transparent substance. A face shows
where the cell beyond it is neither opaque nor of the same medium.
"""

from typing import NamedTuple

import numpy as np

from ...materials.palette import Palette
from ...terrain.voxels.runs import BITS, EAST, MASK, NORTH, Runs, pack, spans

EMPTY, OPAQUE, CLEAR = 0, 1, 2
STEPS = EAST, NORTH, 1
ROW = 1 << BITS
"""What the next row adds to the key of a strip."""
SHEET_AXES = (0, 1, 2), (1, 0, 2), (2, 1, 0)
"""For faces across x, y and z: the axis that counts planes, rows, and cells along a row."""
_SHIFTS = BITS, 2 * BITS, 0


class Faces(NamedTuple):
    """The cells, as intervals of keys of `Runs`, whose face in one direction shows."""

    axis: int
    positive: bool
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    """Faces merge where these are equal. The low 16 bits are the material."""

    def where(self, mask: np.ndarray) -> "Faces":
        kept = np.flatnonzero(mask)
        return Faces(self.axis, self.positive, *(a[kept] for a in self[2:]))


class Sheet(NamedTuple):
    """The faces of one direction as the longest strips, sorted. A key packs plane, row, place."""

    axis: int
    positive: bool
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, faces: Faces) -> "Sheet":
        starts = to_sheet(faces.starts, faces.axis)
        order = np.argsort(starts)
        starts, labels = starts[order] + faces.positive * NORTH, faces.labels[order]
        ends = starts + (faces.ends - faces.starts)[order]
        cuts = group_bounds(starts, (starts[1:] != ends[:-1]) | (labels[1:] != labels[:-1]))
        first = cuts[:-1]
        return cls(faces.axis, faces.positive, starts[first], ends[cuts[1:] - 1], labels[first])

    @property
    def is_mirrored(self) -> bool:
        """Seen from outside, do rows stack to the right of the direction along them?"""
        return self.positive == (self.axis == 0)


def group_bounds(items: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """Where each group of items starts, and the last ends. `breaks` lie between the items."""
    return np.flatnonzero(np.r_[True, breaks, True][: len(items) + 1])


def to_sheet(keys: np.ndarray, axis: int) -> np.ndarray:
    """Keys of `Runs` as keys of the sheets across an axis."""
    if axis == 1:
        return keys
    plane, row, place = (keys >> _SHIFTS[n] & MASK for n in SHEET_AXES[axis])
    return plane << 2 * BITS | row << BITS | place


def from_sheet(keys: np.ndarray, axis: int) -> np.ndarray:
    plane, row, place = (_SHIFTS[n] for n in SHEET_AXES[axis])
    return keys >> 2 * BITS << plane | (keys >> BITS & MASK) << row | (keys & MASK) << place


def transposed(keys: np.ndarray) -> np.ndarray:
    """Keys of a sheet with row and place swapped."""
    return keys + ((keys & MASK) - (keys >> BITS & MASK)) * (ROW - 1)


def media_of(palette: Palette) -> np.ndarray:
    """The medium of each of the 65,536 indices. Tints of one substance share their name up to @."""
    media = np.full(1 << 16, OPAQUE, np.int32)
    media[0] = EMPTY
    substances: dict[str | int, int] = {}
    for index in np.flatnonzero(palette.transparent).tolist():
        substance = palette.get(index).name.partition("@")[0] or index
        media[index] = substances.setdefault(substance, CLEAR + len(substances))
    return media


def shows(own: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    return (own != EMPTY) & (beyond != OPAQUE) & (own != beyond)


def faces_of_runs(runs: Runs, media: Runs) -> list[Faces]:
    """The six directions' faces, from the materials and the media of the same cells."""
    found = []
    for axis, step in enumerate(STEPS[:2]):
        keys, near, far = media.beside(media.moved(-step))
        for positive, shown in (False, shows(far, near)), (True, shows(near, far)):
            at, offset = np.flatnonzero(shown), 0 if positive else step
            found.append(
                Faces(axis, positive, *cut(runs, keys[at] + offset, keys[at + 1] + offset))
            )
    above, below = media.values, np.roll(media.values, 1)
    for positive, shown in (False, shows(above, below)), (True, shows(below, above)):
        cells = media.keys[shown] - positive
        found.append(Faces(2, positive, cells, cells + 1, runs.at(cells)))
    return found


def faces_of_cells(cells: np.ndarray, media: np.ndarray | None) -> list[Faces]:
    """The same for an array [z, y, x] and a table of media; None if all materials are opaque."""
    # One empty layer on the far side of each axis is also the near side of the next row.
    padded = np.zeros(np.add(cells.shape, (2, 1, 1)), bool if media is None else media.dtype)
    if media is None:
        np.not_equal(cells, 0, out=padded[1:-1, :-1, :-1])
    else:
        padded[1:-1, :-1, :-1] = media[cells]
    line, rows, columns = padded.ravel(), cells.shape[1] + 1, cells.shape[2] + 1
    materials = np.ascontiguousarray(cells).ravel()
    found = []
    for axis, stride in enumerate((1, columns, rows * columns)):
        changes = np.flatnonzero(line[stride:] != line[:-stride])
        near, far = line[changes], line[changes + stride]
        sides = (far, near) if media is None else (shows(far, near), shows(near, far))
        for positive, shown in zip((False, True), sides, strict=True):
            places = changes[np.flatnonzero(shown)] + (0 if positive else stride) - rows * columns
            row = places // columns
            z = row // rows
            keys = pack(places - row * columns, row - z * rows, z)
            labels = materials[places - row - z * (columns - 1)]
            found.append(Faces(axis, positive, keys, keys + 1, labels))
    return found


def cut(
    runs: Runs, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Intervals of filled cells, cut where the runs change: starts, ends and values."""
    first = np.searchsorted(runs.keys, starts, "right") - 1
    counts = np.searchsorted(runs.keys, ends) - first
    pieces = spans(first, counts)
    return (
        np.maximum(runs.keys[pieces], np.repeat(starts, counts)),
        np.minimum(runs.keys[pieces + 1], np.repeat(ends, counts)),
        runs.values[pieces],
    )
