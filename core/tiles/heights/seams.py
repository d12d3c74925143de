"""How deep each skirt has to hang: as far as its side rises above any tile of another level."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...meshing.heights import skirts
from ...tree import Rect
from ..globe import Globe
from ..grid import Grid
from .sampling import Sampler

SKIRT_MARGIN = 0.05
"""Of the tile's error: covers the pinholes where a vertex meets a neighbour's edge."""


class RimEdges(NamedTuple):
    """Edges along the sides of one level's tiles. Each array is (k,)."""

    side: np.ndarray
    """Four times the tile's number, plus the side's."""
    line: np.ndarray
    start: np.ndarray
    end: np.ndarray
    start_z: np.ndarray
    end_z: np.ndarray

    def take(self, indices: np.ndarray) -> "RimEdges":
        return RimEdges(*(values.take(indices) for values in self))


def skirt_sizes(
    sampler: Sampler, levels: Sequence[tuple[int, RimEdges]], errors: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(t, 4) depths and leans, 0 where a side faces no other level. `levels` is finest first."""
    grid, globe = sampler.grid, sampler.globe
    rises, longest = np.full((2, 4 * len(errors)), -1.0, np.float64)
    width = max(grid.square(grid.root).shape) + 1
    for side in skirts.SIDES:
        axis = side // 2
        origin = grid.square(grid.root)[1 - axis]

        def along(level: int, edges: RimEdges, side: int, origin: int = origin) -> RimEdges:
            """Those on a side that lie between tiles of a level, with all lines laid end to end."""
            on_line = (edges.line - origin) & ((grid.size << level) - 1) == 0
            edges = edges.take(np.flatnonzero(on_line & (edges.side & 3 == side)))
            shift = (edges.line - origin).astype(np.int64) // grid.size * width
            edges = edges._replace(start=edges.start + shift, end=edges.end + shift)
            return edges.take(edges.start.argsort(kind="stable"))

        coarse = {level: along(level, edges, side ^ 1) for level, edges in levels[1:]}
        fine = dict(levels)
        for low, high in combinations(fine, 2):
            on_line = (fine[low].line - origin) & ((grid.size << high) - 1) == 0
            fine[low] = fine[low].take(np.flatnonzero(on_line & (fine[low].side & 3 == side)))
            _compare(along(high, fine[low], side), coarse[high], rises, longest)

    if globe and globe.is_closed:
        for west, east in _round_the_globe(grid, levels):
            _compare(west, east, rises, longest)

    rises, longest = rises.reshape(-1, 4), longest.reshape(-1, 4)
    faced, leans = longest > 0, np.zeros_like(rises)
    if globe:
        # On the globe a side is a curve, from which two rims part sideways.
        metres = longest * np.repeat(sampler.terrain.cell_size, 2)
        leans = (globe.bends[0] * metres**2 / 8 + 2 * globe.grain) * faced
    margins = SKIRT_MARGIN * errors + 1e-5 * abs(boxes[:, 4]).max(axis=(1, 2))
    return (np.maximum(rises, 0) + margins[:, None] + leans / skirts.MAX_LEAN) * faced, leans


def boxes_with_skirts(
    boxes: np.ndarray, depths: np.ndarray, leans: np.ndarray, globe: Globe | None
) -> np.ndarray:
    """(t, 2, 3) from the (t, 6, 2, 3) of `BlockIndex`, in the arithmetic of `skirts.hems`."""
    depths, leans = (values.astype(np.float32)[..., None] for values in (depths, leans * 1.001))
    low = boxes[:, :4, 0] - leans - depths * boxes[:, 5:, 1]
    high = boxes[:, :4, 1] + leans - depths * boxes[:, 5:, 0]
    whole = (
        np.minimum(low.min(axis=1), boxes[:, 4, 0]),
        np.maximum(high.max(axis=1), boxes[:, 4, 1]),
    )
    return skirts.snapped(np.stack(whole, axis=1), globe.step if globe else 0.0)


def _round_the_globe(
    grid: Grid, levels: Sequence[tuple[int, RimEdges]]
) -> Iterator[tuple[RimEdges, RimEdges]]:
    """The terrain's west and east edges, which are meshed apart, for levels that can meet."""

    def on(edges: RimEdges, side: int, line: int) -> RimEdges:
        edges = edges.take(np.flatnonzero((edges.side & 3 == side) & (edges.line == line)))
        return edges.take(edges.start.argsort(kind="stable"))

    x0, _, x1, _ = grid.cells
    wests = [(level, on(edges, skirts.WEST, x0)) for level, edges in levels]
    easts = [(level, on(edges, skirts.EAST, x1)) for level, edges in levels]
    for (one, west), (other, east) in product(wests, easts):
        # A tile that goes all the way round meets only itself.
        if one == other or len(grid.keys(max(one, other), Rect(x0, 0, x1, 1))) > 1:
            yield west, east


def _compare(one: RimEdges, other: RimEdges, rises: np.ndarray, longest: np.ndarray) -> None:
    """Raise each side's entries by the edges that face each other. Both are in order."""
    if not (len(one.side) and len(other.side)):
        return
    for ours, theirs in (one, other), (other, one):
        # Where two edges overlap, one of them starts within the other.
        theirs = theirs.take(np.searchsorted(theirs.start, ours.start, side="right") - 1)
        overlap = np.flatnonzero((theirs.start <= ours.start) & (ours.start < theirs.end))
        if not len(overlap):
            continue
        ours, theirs = ours.take(overlap), theirs.take(overlap)
        ends = np.stack([ours.start, np.minimum(ours.end, theirs.end)])
        above = _heights(ours, ends) - _heights(theirs, ends)
        length = np.maximum(ours.end - ours.start, theirs.end - theirs.start)
        for side, rise in (ours.side, above.max(axis=0)), (theirs.side, -above.min(axis=0)):
            firsts = np.flatnonzero(np.diff(side, prepend=-1))
            for totals, values in (rises, rise), (longest, length):
                found = np.maximum.reduceat(values, firsts)
                totals[side[firsts]] = np.maximum(totals[side[firsts]], found)


def _heights(edges: RimEdges, places: np.ndarray) -> np.ndarray:
    share = (places - edges.start) / (edges.end - edges.start)
    return edges.start_z * (1 - share) + edges.end_z * share
