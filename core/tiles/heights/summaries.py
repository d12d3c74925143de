"""What coarse tiles know of the samples under them: some of them, an envelope, and marks.

Summaries form a quadtree of squares in the store. Each is made from the four under it, so an edit
renews one for each level.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from ...meshing.heights.envelope import halved_envelope, pooled
from ...support.steps import Steps
from ...terrain.storage.resampling import halved
from ...tree import Node, Rect
from ..runner import Runner
from ..store import fetch
from .sampling import Sampler
from .tolerances import level_ground

SIDE = 256
"""The cells along a square's side, unless tiles have more."""
VOID, TIGHT, MIXED = 1, 2, 4
"""The marks: a hole, ground whose tolerance is below `max_error`, a change of materials."""
_JOINS: dict[str, tuple[np.generic, list[np.ufunc]]] = {
    "heights": (np.float32(np.nan), [np.fmax]),
    "envelope": (np.float32(np.nan), [np.fmin, np.fmax]),
    "marks": (np.uint8(0), [np.bitwise_or]),
}


@dataclass(frozen=True, eq=False)
class GroundSummary:
    heights: np.ndarray
    """(rows, columns): thinned, as the terrain's own windows are."""
    envelope: np.ndarray
    marks: np.ndarray
    """(rows, columns) uint8: all that is found in the cells round each sample."""


def summarise(fine: GroundSummary) -> GroundSummary:
    heights = halved(np.pad(fine.heights, 1, constant_values=np.nan))
    return GroundSummary(heights, halved_envelope(fine.envelope), pooled(fine.marks, np.bitwise_or))


@dataclass(eq=False)
class Summaries:
    sampler: Sampler
    runner: Runner
    _names: dict[Node, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._fetch = lru_cache(16)(partial(fetch, self.runner.store, kind=GroundSummary))

    def make(self) -> Steps[None]:
        """Those of every level, wherever the data is finer."""
        grid, squares = self.sampler.grid, defaultdict(list)
        waiting = grid.keys(grid.root.level + self._up)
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

    def heights(self, rect: Rect, level: int) -> np.ndarray:
        """As the terrain's window, which would have to read all the samples under it."""
        return self._joined(self._squares(rect, level), rect, level, "heights")

    def envelope(self, rect: Rect, level: int) -> np.ndarray:
        return self._joined(self._squares(rect, level), rect, level, "envelope")

    def marks(self, rect: Rect, level: int) -> np.ndarray:
        return self._joined(self._squares(rect, level), rect, level, "marks")

    def _squares(self, rect: Rect, level: int) -> list[Node]:
        grid = self.sampler.grid
        return (
            grid.keys(level + self._up, rect.grown(1).at_level(-level).overlap(grid.cells))
            if level
            else []
        )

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
        below = [*filter(self.sampler.grid.holds, square.children())] if level else []
        return (GroundSummary(*(self._joined(below, rect, level, name) for name in _JOINS)),)

    def _joined(self, squares: list[Node], rect: Rect, level: int, name: str) -> np.ndarray:
        """A field of the summaries, from squares that share the samples on their sides."""
        if not any(square in self._names for square in squares):
            return self._exact(rect, level, name)
        empty, joins = _JOINS[name]
        whole = np.full((len(joins), *rect.shape), empty, empty.dtype)
        for square in squares:
            held = self._rect(square)
            if (part := held.overlap(rect)).is_empty:
                continue
            if square in self._names:
                own = getattr(self._fetch(self._names[square]), name)
            else:
                own, held = self._exact(part, level, name), part
            for layer, values, join in zip(whole, own.reshape(-1, *held.shape), joins, strict=True):
                into = layer[part.within(rect)]
                join(into, values[part.within(held)], out=into)
        return whole if len(joins) > 1 else whole[0]

    def _exact(self, rect: Rect, level: int, name: str) -> np.ndarray:
        """The same of samples that have no finer ones between them."""
        if name == "marks":
            return self._marks(rect, level)
        heights = self.sampler.terrain.window(rect, level)
        return heights if name == "heights" else np.stack([heights, heights])

    def _marks(self, rect: Rect, level: int) -> np.ndarray:
        terrain = self.sampler.terrain
        around = terrain.window(rect.grown(1), level)
        void, tight = np.isnan(around[1:-1, 1:-1]), level_ground(around)
        _, _, east, north = self.sampler.grid.cells.at_level(level)
        marks = void * np.uint8(VOID)
        marks[max(north + 1 - rect.y0, 0) :] = marks[:, max(east + 1 - rect.x0, 0) :] = 0
        if (detail := terrain.detail_window(rect, level)) is not None:
            tight |= detail > 0
        if (caps := terrain.tolerance_window(rect, level)) is not None:
            tight |= np.isfinite(caps)
        marks |= tight * np.uint8(TIGHT)
        if (blend := terrain.material_blend(rect, level)) is not None:
            blend[0] = blend[0].astype(np.uint16)  # Without the fidelity.
            for z, m, out in (void, blend, marks), (void.T, blend.swapaxes(1, 2), marks.T):
                differs = (m[:, 1:] != m[:, :-1]).any(axis=0) & ~(z[1:] | z[:-1])
                differs = differs * np.uint8(MIXED)
                out[1:] |= differs
                out[:-1] |= differs
        return marks
