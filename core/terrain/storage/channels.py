"""Reading one kind of sample at any level, from regions of every level."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import REGION_SIZE, Node, Rect
from ..fidelity import HAND_EDIT
from .regions import Regions, gather, shaping, square_of
from .resampling import doubled, halved

MATERIAL_BITS = 16
"""The tree "materials" holds a palette index in its low bits, and its fidelity above them."""
MATERIAL_TREES = "materials", "second", "third", "fourth"
"""The others hold what is blended with it, as `blends.py` tells."""
DETAIL_BITS = 8
"""Likewise for "detail", where the bit above says that it was painted."""
EMPTY = {
    "heights": np.float32(np.nan),
    "fidelity": np.uint8(0),
    **dict.fromkeys(MATERIAL_TREES, np.uint32(0)),
    "detail": np.uint16(0),
    "tolerance": np.uint16(0),
}
_LOOSEST = 65_535
"""The tree "tolerance" holds this less the millimetres, so that the tightest is the highest."""


class Channel(NamedTuple):
    tree: str
    given: Callable[[Regions, Rect, int], np.ndarray]
    """The samples as the data at their level and above have them."""
    halve: Callable[[np.ndarray], np.ndarray]
    """(n, m) from (2n + 1, 2m + 1) of the level below, whose first sample is an odd one."""
    unsettled: Callable[[np.ndarray], np.ndarray] | None = None
    """The given samples that thinning may change even without finer data; None for all."""
    name: str = ""
    """Of what is derived from the tree, if that is read in place of its own values."""
    empty: np.ndarray | np.generic | None = None
    """A derived sample where there is none. Its axes come before y and x."""
    finest: int = 0
    """The level from which thinning starts."""
    repeats_edges: bool = False
    """If thinning takes means, which would fade into what lies beyond the bounds."""

    def blank(self, rect: Rect) -> np.ndarray:
        empty = np.asarray(EMPTY[self.tree] if self.empty is None else self.empty)
        return np.full((*empty.shape, *rect.shape), empty[..., None, None], empty.dtype)


def sample(regions: Regions, bounds: Rect, channel: Channel, rect: Rect, level: int) -> np.ndarray:
    """Samples indexed [y, x]. Coarser data is spread, and finer data thinned."""
    if rect.is_empty or level < 0:
        raise QuadTerraError(
            f"The window is {rect} at level {level}", "samples, at level 0 or more"
        )
    reach = bounds.at_level(level).grown(1)

    def is_thinned(node: Node) -> bool:
        # A coarse sample stands in for finer ones just to its west and south, too.
        around = (node.moved(east, north) for east in (0, -1) for north in (0, -1))
        return not square_of(node).overlap(reach).is_empty and any(
            regions.has_finer(other, channel.tree) for other in around
        )

    def thinned(part: Rect) -> np.ndarray:
        samples = channel.blank(part)
        inner = part.overlap(reach)
        if channel.unsettled and not inner.is_empty and regions.levels(channel.tree)[-1] >= level:
            # Around a site, most of a coarse square needs no thinning.
            samples[inner.within(part)] = given = channel.given(regions, inner, level)
            needed = channel.unsettled(given)
            for held in regions.finer_parts(channel.tree, inner, level):
                if not (held := held.overlap(inner)).is_empty:
                    needed[held.within(inner)] = True
            inner = inner.holding(needed)
        if not inner.is_empty:
            x0, y0, x1, y1 = inner.at_level(-1)
            read = _with_edges_repeated if channel.repeats_edges else sample
            finer = read(regions, bounds, channel, Rect(x0 - 1, y0 - 1, x1, y1), level - 1)
            samples[..., *inner.within(part)] = channel.halve(finer)
        return samples

    squares = {Node(level, x, y): square for x, y, square in rect.blocks(REGION_SIZE)}
    if level <= channel.finest or not any(map(is_thinned, squares)):
        return channel.given(regions, rect, level)
    window, name = channel.blank(rect), f"thinned {channel.name or channel.tree}"
    for node, square in squares.items():
        part = square.overlap(rect)
        window[..., *part.within(rect)] = (
            regions.patched(name, node, thinned)[..., *part.within(square)]
            if is_thinned(node)
            else channel.given(regions, part, level)
        )
    return window


def _with_edges_repeated(
    regions: Regions, bounds: Rect, channel: Channel, rect: Rect, level: int
) -> np.ndarray:
    held = shaping(bounds, level)
    if held.is_empty or rect.overlap(held) == rect:
        return sample(regions, bounds, channel, rect, level)
    x, y = (
        np.arange(rect[n], rect[n + 2], dtype=np.int64).clip(held[n], held[n + 2] - 1)
        for n in (0, 1)
    )
    inner = Rect(int(x[0]), int(y[0]), int(x[-1]) + 1, int(y[-1]) + 1)
    return sample(regions, bounds, channel, inner, level).take(x - x[0], -1).take(y - y[0], -2)


def fidelities(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    """uint8 per node, for both kinds of terrain. It may be known outside a terrain's bounds."""
    return sample(regions, Rect(0, 0, 0, 0).grown(1 << 40), FIDELITY, rect, level)


def own(regions: Regions, tree: str, rect: Rect, level: int) -> np.ndarray:
    """Only what is stored at this level."""
    return gather(rect, level, lambda node: regions.cells(node, tree, EMPTY[tree]))


def has_coarser(regions: Regions, tree: str, rect: Rect, level: int) -> bool:
    return any(
        regions.occupies(tree, rect.at_level(above - level).grown(1), above)
        for above in regions.levels(tree)
        if above > level
    )


def given_heights(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    heights = own(regions, "heights", rect, level)
    if max(regions.levels("heights"), default=0) <= level:
        return heights
    gap = rect.holding(np.isnan(heights))
    if not gap.is_empty and has_coarser(regions, "heights", gap, level):
        x0, y0, x1, y1 = gap
        around = Rect(x0 >> 2 << 1, y0 >> 2 << 1, (x1 >> 1) + 1, (y1 >> 1) + 1)
        finer = doubled(given_heights(regions, around, level + 1))[gap.within(around.at_level(-1))]
        absent = own(regions, "fidelity", gap, level) == 0
        np.copyto(heights[gap.within(rect)], finer, where=absent)
    return heights


def spread(
    regions: Regions, tree: str, rect: Rect, level: int, above: int, lean: tuple[float, float]
) -> np.ndarray:
    """For each sample, the one stored at a level above of the node that it lies in.

    A `lean` (east, north) of 0.5 picks the nearest coarse sample instead, and 1 the next.
    """
    up = above - level
    east, north = (int(part * ((1 << up) - 1) + 0.5) for part in lean)
    x = np.arange(rect.x0, rect.x1, dtype=np.int64) + east >> up
    y = np.arange(rect.y0, rect.y1, dtype=np.int64) + north >> up
    around = Rect(int(x[0]), int(y[0]), int(x[-1]) + 1, int(y[-1]) + 1)
    return own(regions, tree, around, above).take(x - x[0], axis=1).take(y - y[0], axis=0)


def fidelity_between(regions: Regions, rect: Rect, level: int, above: int) -> np.ndarray:
    """The lowest fidelity among the samples of a level above from which each is interpolated."""
    if above == level:
        return own(regions, "fidelity", rect, level)
    leans = (0, 0), (0, 1), (1, 0), (1, 1)
    return np.min([spread(regions, "fidelity", rect, level, above, lean) for lean in leans], 0)


def best_fidelity(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    """Of each sample's own height, or of one that a level above gives it."""
    levels = {level, *(above for above in regions.levels("heights") if above > level)}
    return np.max([fidelity_between(regions, rect, level, above) for above in levels], 0)


def tolerance_codes(metres: np.ndarray | float) -> np.ndarray:
    """0 for infinity."""
    return (_LOOSEST - np.minimum(np.rint(np.multiply(metres, 1000)), _LOOSEST)).astype(np.uint16)


def tolerance_metres(codes: np.ndarray) -> np.ndarray:
    return np.where(codes, (_LOOSEST - codes) / np.float32(1000), np.inf).astype(np.float32)


def _highest(
    tree: str, lean: float, ignored_bits: int, regions: Regions, rect: Rect, level: int
) -> np.ndarray:
    """The highest value among the levels from this one up; on a tie the finest."""
    samples = own(regions, tree, rect, level)
    for above in regions.levels(tree):
        if above > level and regions.occupies(tree, rect.at_level(above - level).grown(1), above):
            coarser = spread(regions, tree, rect, level, above, (lean, lean))
            np.copyto(samples, coarser, where=coarser >> ignored_bits > samples >> ignored_bits)
    return samples


def _halved_materials(fine: np.ndarray) -> np.ndarray:
    """A source's materials reach as far as its heights do, but paint does not grow."""
    coarse = fine[1::2, 1::2]
    if coarse.all():
        return coarse
    sources = np.where(fine >> MATERIAL_BITS < HAND_EDIT, fine, 0)
    return np.where(coarse, coarse, halved(sources, np.logical_not))


def _halved_detail(fine: np.ndarray) -> np.ndarray:
    rows = np.maximum(np.maximum(fine[:-1:2], fine[1::2]), fine[2::2])
    return np.maximum(np.maximum(rows[:, :-1:2], rows[:, 1::2]), rows[:, 2::2])


def _halved_fidelity(fine: np.ndarray) -> np.ndarray:
    rows = np.minimum(fine[1::2], fine[2::2])
    return np.minimum(rows[:, 1::2], rows[:, 2::2])


HEIGHTS = Channel("heights", given_heights, halved, np.isnan)
MATERIALS = Channel(
    "materials", partial(_highest, "materials", 0.5, MATERIAL_BITS), _halved_materials
)
DETAIL = Channel("detail", partial(_highest, "detail", 0.5, DETAIL_BITS), _halved_detail)
TOLERANCE = Channel("tolerance", partial(_highest, "tolerance", 0.5, 0), _halved_detail)
node_materials = partial(_highest, "materials", 0.0, MATERIAL_BITS)
FIDELITY = Channel(
    "fidelity",
    partial(_highest, "fidelity", 0.0, 0),
    _halved_fidelity,
    lambda given: np.zeros(given.shape, bool),
)
"""Per node: a node has the fidelity of one that it lies in, or the lowest of its children's."""
