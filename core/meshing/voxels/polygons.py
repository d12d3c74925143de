"""Triangles for the polygons of block faces, with no vertices but the corners of polygons.

The method is the decomposition into monotone mountains (Seidel 1991). From each vertex a ray runs
along the row, to the right just below its line and to the left just above it. The vertices whose
rays hit one edge form a mountain on that edge. Each ray gives one triangle: its vertex, and on
either side the next one of the mountain that is nearer to the edge.
"""

from collections.abc import Iterator

import numpy as np

from ...terrain.voxels.runs import firsts, sorted_set, spans, unpack
from .faces import ROW, Sheet, from_sheet, to_sheet, transposed


def corners(sheets: list[Sheet]) -> np.ndarray:
    """The corners of all polygons of one label, as sorted keys of `Runs`."""
    found = [np.zeros(0, np.int64)]
    for sheet in sheets:
        for ends in sheet.starts, sheet.ends:
            above = np.searchsorted(ends, ends + ROW).clip(max=len(ends) - 1)
            goes_on = (ends[above] == ends + ROW) & (sheet.labels[above] == sheet.labels)
            begins = np.ones(len(ends), bool)
            begins[above[goes_on]] = False
            found.append(from_sheet(np.append(ends[begins], ends[~goes_on] + ROW), sheet.axis))
    return sorted_set(*found)


def triangulate(
    sheets: list[Sheet], vertices: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of (triangles, labels). Every vertex that touches a polygon is part of it."""
    for axis, (by_row, by_place) in enumerate(_orders(vertices)):
        keys = to_sheet(vertices, axis)
        keys, across = keys[by_row], transposed(keys[by_place])
        for sheet in sheets:
            if sheet.axis != axis or not len(sheet.starts):
                continue
            for rightwards in True, False:
                shift, hits = (ROW, sheet.ends) if rightwards else (1, sheet.starts)
                low, high = (
                    np.searchsorted(keys, end + shift) for end in (sheet.starts, sheet.ends)
                )
                lit = np.flatnonzero(high > low)
                edges = np.searchsorted(across, transposed(hits[lit]), "right") - 1
                ordered = np.sort(edges << 32 | lit)
                lit = ordered & 0xFFFFFFFF
                counts = (high - low)[lit]
                edges, strips = np.repeat(ordered >> 32, counts), np.repeat(lit, counts)
                rays = spans(low[lit], counts)
                before, after = _nearer(edges, np.abs(hits[strips] + shift - keys[rays]))
                own = by_row[rays]
                first = np.where(before < 0, by_place[edges], own[before])
                last = np.where(after < 0, by_place[edges + 1], own[after])
                ring = (first, own, last) if rightwards == sheet.is_mirrored else (last, own, first)
                yield np.stack(ring, axis=1), sheet.labels[strips]


def _orders(vertices: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each axis, how to sort the vertices as keys of its sheets, and as transposed ones."""
    # A stable sort of 16 bits is a radix sort: four times as fast as sorting the keys.
    x, y, z = (n - n.min(initial=0) for n in unpack(vertices))
    x, y, z = (n.astype(np.min_scalar_type(n.max(initial=0))) for n in (x, y, z))

    def by(digits: np.ndarray, order: np.ndarray) -> np.ndarray:
        return order[np.argsort(digits[order], kind="stable")]

    yxz = np.arange(len(vertices), dtype=np.int64)
    xyz, zyx = by(x, yxz), by(z, yxz)
    return [(xyz, by(x, zyx)), (yxz, by(y, zyx)), (zyx, by(z, xyz))]


def _nearer(edges: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each ray, the last one before it that is no longer, and the first shorter one after it.

    Both hit the same edge; -1 stands for the edge's own end.
    """
    opens = firsts(edges)
    places = np.arange(len(edges), dtype=np.int64)
    before = np.where(opens, -1, places - 1)
    after = np.where(np.roll(opens, -1), -1, places + 1)
    for links, too_long in (before, np.greater), (after, np.greater_equal):
        moving = np.flatnonzero(links >= 0)
        while len(moving):
            moving = moving[too_long(lengths[links[moving]], lengths[moving])]
            links[moving] = links[links[moving]]
            moving = moving[links[moving] >= 0]
    return before, after
