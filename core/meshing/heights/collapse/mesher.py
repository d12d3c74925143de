"""The compact height mesher: collapse the edges of a draft mesh under the same true bound.

Each pass pairs most vertices with a neighbour (`collapse_pairs`). Pair by pair (`collapse_turns`),
a fan round one new vertex replaces the triangles of the two, if some height for that vertex keeps
every sample under the fan in tolerance (`collapse_fans`). So the bound holds after every step.
"""

from dataclasses import replace

import numpy as np

from ....support.workers import keep_freed_memory
from ..patch import MAX_THINNESS, GridMesh, Patch, spans_sliver
from .fans import MAX_AREA, Blades, gather, leeway
from .independent_sets import Turn, turns
from .pairs import NEXT, PREVIOUS, Attempts, Pairs, choose_pairs, scrambled

MIN_GAIN = 0.06
MAX_SIDE = 1 << 24
"""Columns and rows are held as float32."""


def collapse(patch: Patch, draft: GridMesh, min_gain: float = MIN_GAIN) -> GridMesh:
    """A lighter mesh within the patch's tolerance, with the outline and the holes of `draft`.

    Vertices on those, and the patch's pinned ones, stay as they are. The others may move to
    other samples, and stand above or below them within the tolerance. The last pass is the
    first that removes less than the share `min_gain` of them.
    """
    if not len(draft.triangles) or max(patch.heights.shape) > MAX_SIDE:
        return draft
    keep_freed_memory()
    mesh = _Collapsing(patch, draft)
    while free := np.count_nonzero(~mesh.pinned):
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
        self.pinned: np.ndarray = _on_boundary(self.corners, len(draft.z))
        if patch.pinned is not None:
            self.pinned |= patch.pinned[draft.rows, draft.columns]
        self.attempts = Attempts(len(draft.z))

    def collapse_pass(self) -> int:
        """Try one edge at most vertices. Returns how many collapsed."""
        scaled = self.points[:3] / np.array([[1], [1], [self.unit]], np.float32)
        pairs = choose_pairs(scaled, self.corners, self.pinned, self.attempts)
        merged = np.zeros(len(pairs.kept), bool)
        for turn in turns(pairs, self.corners, len(self.pinned)):
            merged[turn.pairs] = self._merge(Pairs(*(p.take(turn.pairs) for p in pairs)), turn)
        self._weld(pairs.kept.compress(merged), pairs.dropped.compress(merged))
        return int(np.count_nonzero(merged))

    def _points(self, columns: np.ndarray, rows: np.ndarray, z: np.ndarray) -> np.ndarray:
        """(5, n) float32: column, row, metres, and the shifts of that column and row."""
        east, north = self.shifts
        return np.array([columns, rows, z, east.take(columns), north.take(rows)], np.float32)

    def _merge(self, pairs: Pairs, turn: Turn) -> np.ndarray:
        """Move both vertices of each pair to its hub, where the fan fits. Returns (k,) bool."""
        heights = self.patch.heights
        columns = np.minimum(np.maximum(pairs.column, 0), heights.shape[1] - 1)
        rows = np.minimum(np.maximum(pairs.row, 0), heights.shape[0] - 1)
        samples = rows * heights.shape[1] + columns
        ground = heights.take(samples)
        hubs = self._points(columns, rows, ground)

        shapely, blades = self._blades(hubs, turn)
        least, most = leeway(self.patch, samples, blades)
        # The middle of the leeway leaves the most room for the neighbours' collapses.
        middle = ground + (least + most) / 2
        hubs[2] = np.where(self.pinned.take(pairs.kept), self.points[2].take(pairs.kept), middle)
        lift = hubs[2] - ground
        fits = shapely & (least <= lift) & (lift <= most)

        moved = np.array([pairs.kept, pairs.dropped]).compress(fits, axis=1)
        self.points[:, moved] = hubs.compress(fits, axis=1)[:, None]
        return fits

    def _blades(self, hubs: np.ndarray, turn: Turn) -> tuple[np.ndarray, Blades]:
        """(k,) bool: the fans with no flipped, thin or huge blade; and the blades of those."""
        hub = gather(hubs, turn.fan)
        a, b = gather(self.points, turn.a), gather(self.points, turn.b)
        a -= hub
        b -= hub
        # An edge that collapsed in an earlier turn has both its ends in one place.
        real = (a[0] != b[0]) | (a[1] != b[1])
        area = a[0] * b[1] - a[1] * b[0]
        (ax, ay), (bx, by) = a[:2] + a[3:], b[:2] + b[3:]
        # A little short of the limit, which rounded positions would otherwise cross.
        bad = spans_sliver(ax, ay * self.aspect, bx, by * self.aspect, 0.99 * MAX_THINNESS)
        bad |= (area <= 0) | (area > MAX_AREA)
        shapely = np.ones(hubs.shape[1], bool)
        shapely[turn.fan.compress(real & bad)] = False
        live = np.flatnonzero(real & gather(shapely, turn.fan))
        return shapely, Blades(gather(turn.fan, live), gather(a[:3], live), gather(b[:3], live))

    def _weld(self, kept: np.ndarray, dropped: np.ndarray) -> None:
        """Make one vertex of each two, and remove the triangles that held both."""
        stays = np.ones(len(self.pinned), bool)
        stays[dropped] = False
        numbers = np.cumsum(stays) - 1
        numbers[dropped] = numbers.take(kept)
        a, b, c = corners = gather(numbers, self.corners)
        self.corners = corners.compress((a != b) & (b != c) & (c != a), axis=1)
        self.points, self.pinned = self.points.compress(stays, axis=1), self.pinned.compress(stays)


def _shifts(places: np.ndarray) -> np.ndarray:
    """How many cells each column, or row, lies from where even spacing would put it."""
    return (places - places[0]) / (places[1] - places[0]) - np.arange(len(places))


def _on_boundary(corners: np.ndarray, vertices: int) -> np.ndarray:
    """(n,) bool. Round an inner vertex, each neighbour comes once after it and once before."""
    labels = gather(scrambled(np.arange(vertices)).astype(np.float64), corners)
    return np.bincount(corners.ravel(), (labels[NEXT] - labels[PREVIOUS]).ravel(), vertices) != 0
