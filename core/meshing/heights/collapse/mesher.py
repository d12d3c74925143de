"""The compact height mesher: collapse the edges of a draft mesh under the same true bound.

Each pass pairs most vertices with a neighbour (`pairs`). Pair by pair (`independent_sets`), a fan
round one new vertex replaces the triangles of the two, if some height for that vertex keeps every
sample under the fan in tolerance (`fans`). So the bound holds after every step.
"""

from dataclasses import replace

import numpy as np

from ....support.workers import keep_freed_memory
from ..patch import MAX_THINNESS, GridMesh, Patch, spans_sliver
from .fans import MAX_AREA, FanTriangles, gather, lift_range
from .independent_sets import IndependentSet, independent_sets
from .pairs import COLUMN, NEXT, PINNED, PREVIOUS, ROW, Attempts, Pairs, choose_pairs, hashed

MIN_GAIN = 0.06
MAX_SIDE = 1 << 24
"""Columns and rows are held as float32."""


def collapse(patch: Patch, draft: GridMesh, min_gain: float = MIN_GAIN) -> GridMesh:
    """A lighter mesh within the patch's tolerance, with the outline and the holes of `draft`.

    Vertices on those, and the patch's pinned ones, stay as they are. The others may move to
    other samples, and stand above or below them within the tolerance; those between tiles
    slide along their line. The last pass is the first that removes less than the share `min_gain`.
    """
    if not len(draft.triangles) or max(patch.heights.shape) > MAX_SIDE:
        return draft
    keep_freed_memory()
    mesh = _Collapsing(patch, draft)
    while free := np.count_nonzero(mesh.locks != PINNED):
        if mesh.collapse_pass() < min_gain * free:
            break
    columns, rows = mesh.points[:2].astype(np.int32)
    return GridMesh(columns, rows, mesh.points[2].copy(), mesh.corners.T.astype(np.int32, "C"))


class _Collapsing:
    """A mesh on its way from draft to compact."""

    def __init__(self, patch: Patch, draft: GridMesh) -> None:
        weights = None if patch.weights is None else np.ascontiguousarray(patch.weights)
        self.patch = replace(patch, heights=np.ascontiguousarray(patch.heights), weights=weights)
        self.shifts = _shifts(patch.xs), _shifts(patch.ys)
        height, width = patch.ys[1] - patch.ys[0], patch.xs[1] - patch.xs[0]
        self.aspect = float(height / width) * patch.squeeze
        self.unit = min(max(patch.tolerance, float(np.ptp(draft.z)) * 1e-6, 1e-20), 1e20)
        """The tolerance, as far as costs measured in it stay within float32."""

        self.points: np.ndarray = self._points(draft.columns, draft.rows, draft.z)
        self.corners: np.ndarray = draft.triangles.T.astype(np.intp, order="C")
        self.locks: np.ndarray = _on_boundary(self.corners, len(draft.z)) * np.uint8(PINNED)
        if patch.pinned is not None:
            self.locks[patch.pinned[draft.rows, draft.columns]] = PINNED
        if patch.tile_size:
            self.locks[draft.columns % patch.tile_size == 0] |= COLUMN
            self.locks[draft.rows % patch.tile_size == 0] |= ROW
        self.attempts = Attempts(len(draft.z))

    def collapse_pass(self) -> int:
        """Try one edge at most vertices. Returns how many collapsed."""
        scaled = self.points[:3] / np.array([[1], [1], [self.unit]], np.float32)
        pairs = choose_pairs(scaled, self.corners, self.locks, self.attempts)
        merged = np.zeros(len(pairs.kept), bool)
        for group in independent_sets(pairs, self.corners, len(self.locks)):
            merged[group.pairs] = self._merge(Pairs(*(p.take(group.pairs) for p in pairs)), group)
        self._weld(pairs.kept.compress(merged), pairs.dropped.compress(merged))
        return int(np.count_nonzero(merged))

    def _points(self, columns: np.ndarray, rows: np.ndarray, z: np.ndarray) -> np.ndarray:
        """(5, n) float32: column, row, metres, and the shifts of that column and row."""
        east, north = self.shifts
        return np.array([columns, rows, z, east.take(columns), north.take(rows)], np.float32)

    def _merge(self, pairs: Pairs, group: IndependentSet) -> np.ndarray:
        """Move both vertices of each pair to its centre, where the fan fits. Returns (k,) bool."""
        heights = self.patch.heights
        columns = np.minimum(np.maximum(pairs.column, 0), heights.shape[1] - 1)
        rows = np.minimum(np.maximum(pairs.row, 0), heights.shape[0] - 1)
        samples = rows * heights.shape[1] + columns
        ground = heights.take(samples)
        centres = self._points(columns, rows, ground)

        valid, triangles = self._fan_triangles(centres, group)
        least, most = lift_range(self.patch, samples, triangles)
        # The middle of the range leaves the most room for the neighbours' collapses.
        middle = ground + (least + most) / 2
        pinned = self.locks.take(pairs.kept) == PINNED
        centres[2] = np.where(pinned, self.points[2].take(pairs.kept), middle)
        lift = centres[2] - ground
        fits = valid & (least <= lift) & (lift <= most)

        moved = np.array([pairs.kept, pairs.dropped]).compress(fits, axis=1)
        self.points[:, moved] = centres.compress(fits, axis=1)[:, None]
        return fits

    def _fan_triangles(
        self, centres: np.ndarray, group: IndependentSet
    ) -> tuple[np.ndarray, FanTriangles]:
        """(k,) bool: the fans with no flipped, thin or huge triangle; and their triangles."""
        centre = gather(centres, group.fan)
        a, b = gather(self.points, group.a), gather(self.points, group.b)
        a -= centre
        b -= centre
        # An edge that collapsed in an earlier set has both its ends in one place.
        real = (a[0] != b[0]) | (a[1] != b[1])
        area = a[0] * b[1] - a[1] * b[0]
        (ax, ay), (bx, by) = a[:2] + a[3:], b[:2] + b[3:]
        # A little short of the limit, which rounded positions would otherwise cross.
        bad = spans_sliver(ax, ay * self.aspect, bx, by * self.aspect, 0.99 * MAX_THINNESS)
        bad |= (area <= 0) | (area > MAX_AREA)
        valid = np.ones(centres.shape[1], bool)
        valid[group.fan.compress(real & bad)] = False
        live = np.flatnonzero(real & gather(valid, group.fan))
        return valid, FanTriangles(
            gather(group.fan, live), gather(a[:3], live), gather(b[:3], live)
        )

    def _weld(self, kept: np.ndarray, dropped: np.ndarray) -> None:
        """Make one vertex of each two, and remove the triangles that held both."""
        stays = np.ones(len(self.locks), bool)
        stays[dropped] = False
        numbers = np.cumsum(stays, dtype=np.intp) - 1
        numbers[dropped] = numbers.take(kept)
        a, b, c = corners = gather(numbers, self.corners)
        self.corners = corners.compress((a != b) & (b != c) & (c != a), axis=1)
        self.points, self.locks = self.points.compress(stays, axis=1), self.locks.compress(stays)


def _shifts(places: np.ndarray) -> np.ndarray:
    """How many cells each column, or row, lies from where even spacing would put it."""
    return (places - places[0]) / (places[1] - places[0]) - np.arange(len(places), dtype=np.intp)


def _on_boundary(corners: np.ndarray, vertices: int) -> np.ndarray:
    """(n,) bool. Round an inner vertex, each neighbour comes once after it and once before.

    So hashes of them cancel, which takes a third of the time of sorting the edges.
    """
    labels = gather(hashed(np.arange(vertices, dtype=np.uint32)).astype(np.float64), corners)
    return np.bincount(corners.ravel(), (labels[NEXT] - labels[PREVIOUS]).ravel(), vertices) != 0
