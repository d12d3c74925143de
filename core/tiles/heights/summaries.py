"""What coarse tiles know of the samples under them: an envelope, and where something is marked.

Summaries form a quadtree of squares in the store. Each is made from the four under it, so an edit
renews one for each level.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...meshing.heights.envelope import halved_envelope, pooled
from ...support.steps import Steps
from ...tree import Node, Rect
from ..runner import Runner
from ..store import fetch
from .sampling import Sampler
from .tolerances import level_ground

SIDE = 256
"""The cells along a square's side, unless tiles have more."""
VOID, TIGHT, MIXED = 1, 2, 4
"""The marks: a hole, ground whose tolerance is below `max_error`, a border between materials."""


@dataclass(frozen=True, eq=False)
class GroundSummary:
    envelope: np.ndarray
    marks: np.ndarray
    """(rows, columns) uint8: all that is found in the cells round each sample."""


def summarise(fine: GroundSummary) -> GroundSummary:
    return GroundSummary(halved_envelope(fine.envelope), pooled(fine.marks, np.bitwise_or))


@dataclass(eq=False)
class Summaries:
    sampler: Sampler
    runner: Runner
    _names: dict[Node, str] = field(default_factory=dict)

    def make(self, top: int) -> Steps[None]:
        """Those of the levels up to `top`, wherever the data is finer."""
        grid, squares = self.sampler.grid, defaultdict(list)
        waiting = grid.keys(top + self._up)
        while waiting:
            square = waiting.pop()
            level, data = square.level - self._up, self.sampler.data_level(square)
            if data is not None and data < level:
                squares[level].append(square)
                waiting += square.children() if level > 1 else ()
        for level in sorted(squares):
            self._names |= yield from self.runner.run(
                "Summarising",
                summarise,
                squares[level],
                self._finer,
                lambda square: (self.sampler.fingerprint(square),),
            )

    def window(self, rect: Rect, level: int) -> GroundSummary:
        cells = rect.grown(1).at_level(-level).overlap(self.sampler.grid.cells)
        squares = self.sampler.grid.keys(level + self._up, cells) if level else []
        if not any(square in self._names for square in squares):
            return self._exact(rect, level)
        return self._joined(squares, rect, level)

    @property
    def _up(self) -> int:
        """A summary of level 0 would have the square of a tile of this level."""
        return max(SIDE // self.sampler.grid.size, 1).bit_length() - 1

    def _rect(self, square: Node) -> Rect:
        """Its samples, as far as the first one past the terrain's edge."""
        x0, y0, x1, y1 = self.sampler.span(square)
        x0, y0, x1, y1 = Rect(x0, y0, x1 - 1, y1 - 1).at_level(square.level - self._up)
        return Rect(x0, y0, x1 + 1, y1 + 1)

    def _finer(self, square: Node) -> tuple[GroundSummary]:
        (x0, y0, x1, y1), level = self._rect(square), square.level - self._up - 1
        rect = Rect(2 * x0, 2 * y0, 2 * x1 - 1, 2 * y1 - 1)
        if not level:
            return (self._exact(rect, 0),)
        return (self._joined(filter(self.sampler.grid.holds, square.children()), rect, level),)

    def _joined(self, squares: Iterable[Node], rect: Rect, level: int) -> GroundSummary:
        envelope = np.full((2, *rect.shape), np.nan, np.float32)
        marks = np.zeros(rect.shape, np.uint8)
        for square in squares:
            held = self._rect(square)
            if (part := held.overlap(rect)).is_empty:
                continue
            if name := self._names.get(square):
                own = fetch(self.runner.store, name, GroundSummary)
            else:
                own, held = self._exact(part, level), part
            into, taken = part.within(rect), part.within(held)
            for side, combine in enumerate((np.fmin, np.fmax)):
                combine(envelope[side][into], own.envelope[side][taken], out=envelope[side][into])
            marks[into] |= own.marks[taken]
        return GroundSummary(envelope, marks)

    def _exact(self, rect: Rect, level: int) -> GroundSummary:
        """Of samples that have no finer ones between them."""
        terrain = self.sampler.terrain
        around = terrain.window(rect.grown(1), level)
        heights, tight = around[1:-1, 1:-1], level_ground(around)
        void = np.isnan(heights)
        _, _, east, north = self.sampler.grid.cells.at_level(level)
        marks = void * np.uint8(VOID)
        marks[max(north + 1 - rect.y0, 0) :] = marks[:, max(east + 1 - rect.x0, 0) :] = 0
        if (detail := terrain.detail_window(rect, level)) is not None:
            tight |= detail > 0
        if (caps := terrain.tolerance_window(rect, level)) is not None:
            tight |= np.isfinite(caps)
        marks |= tight * np.uint8(TIGHT)
        if (materials := terrain.material_window(rect, level)) is not None:
            for z, m, out in (void, materials, marks), (void.T, materials.T, marks.T):
                differs = ((m[1:] != m[:-1]) & ~(z[1:] | z[:-1])) * np.uint8(MIXED)
                out[1:] |= differs
                out[:-1] |= differs
        return GroundSummary(np.broadcast_to(heights, (2, *heights.shape)), marks)

    def of(self, key: Node, level: int) -> GroundSummary:
        """For a square's samples at a level, without a halo."""
        found: list[GroundSummary] = []

        def read(name: str, rect: Rect, level: int) -> np.ndarray:
            found.extend(() if found else [self.window(rect, level)])
            return np.require(getattr(found[0], name), requirements="W")

        parts = (self.sampler.read(key, level, partial(read, n)) for n in ("envelope", "marks"))
        return GroundSummary(*(part[..., 1:-1, 1:-1] for part in parts))
