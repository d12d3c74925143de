"""Terrain with one height per sample."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..tree import REGION_SIZE, Node, QuadTree, Rect
from .base import Terrain
from .fidelity import Fidelity
from .regions import Region, gather, square_of
from .resampling import doubled, halved

_SQUARE = REGION_SIZE, REGION_SIZE
_VOID = np.broadcast_to(np.float32(np.nan), _SQUARE)


@dataclass(eq=False, kw_only=True)
class HeightTerrain(Terrain):
    """Each region has the trees "heights" and "fidelity", and may have "materials" and "detail".

    Heights keep their source's sample type; the array "coding" holds the scale and the offset
    that make metres of them. Rectangles count samples at the level that goes with them, and
    arrays are indexed [y, x], so their row 0 is to the south.
    """

    kind: ClassVar[str] = "heights"

    height_step: float = 0.0
    """The metres between two neighbouring codes of the source; 0 if it is continuous."""
    rounding: float = 0.0
    """The most by which float32, in which windows are given, misses a stored height."""

    def write(
        self,
        rect: Rect,
        values: np.ndarray,
        *,
        level: int = 0,
        fidelity: Fidelity = Fidelity.SURFACE,
        valid: np.ndarray | None = None,
        scale: float = 1.0,
        offset: float = 0.0,
    ) -> None:
        """Store the heights `values * scale + offset`, where `valid` and not below fidelity."""
        span = Rect(*(n << level for n in rect[:2]), *((n - 1 << level) + 1 for n in rect[2:]))
        self.bounds = span if self.bounds.is_empty else self.bounds.union(span)
        for x, y, square in rect.blocks(REGION_SIZE):
            shared = square.overlap(rect)
            given = np.zeros(_SQUARE, bool)
            given[shared.within(square)] = True if valid is None else valid[shared.within(rect)]
            if given.any():
                codes = np.empty(_SQUARE, values.dtype)
                codes[shared.within(square)] = values[shared.within(rect)]
                self._write_region(Node(level, x, y), codes, given, fidelity, (scale, offset))

    def window(self, rect: Rect, level: int = 0) -> np.ndarray:
        """float32 metres, NaN where void. Coarser data is interpolated, finer data thinned."""
        return gather(rect, level, self._block)

    def material_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """uint16 palette indices, 0 where there is none; None if the terrain has no materials."""
        return None

    def detail_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """uint8, 255 where the error is to be tightest; None if no detail is painted there."""
        return None

    def finest_level(self, rect: Rect) -> int | None:
        """The lowest level of data that shapes these samples of level 0; None if there is none."""
        touching = (
            node.level
            for node in self.regions
            if not Rect(*(n << node.level for n in square_of(node))).overlap(rect).is_empty
        )
        return next(touching, None)

    def height_range(self) -> tuple[float, float] | None:
        """The lowest and the highest sample; None if all is void."""
        ends = np.array([region.arrays["range"] for region in self.regions.values()])
        return (float(ends.min()), float(ends.max())) if len(ends) else None

    def facts(self) -> dict[str, Any]:
        x0, y0, x1, y1 = self.bounds
        corners = {"NW": (x0, y1 - 1), "NE": (x1 - 1, y1 - 1), "SW": (x0, y0), "SE": (x1 - 1, y0)}
        heights = {n: self.window(Rect(x, y, x + 1, y + 1)).item() for n, (x, y) in corners.items()}
        squares = (square.overlap(self.bounds) for _, _, square in self.bounds.blocks(REGION_SIZE))
        low, high = self.height_range() or (None, None)
        return {
            "kind": self.kind,
            "width": x1 - x0,
            "height": y1 - y0,
            "cell_size": list(self.cell_size),
            "min": low,
            "max": high,
            "void_cells": sum(int(np.isnan(self.window(square)).sum()) for square in squares),
            "corners": {name: None if np.isnan(z) else z for name, z in heights.items()},
            "crs": self.georeference.crs if self.georeference else None,
            "leaves": self.leaf_count,
        }

    def _write_region(
        self,
        node: Node,
        codes: np.ndarray,
        given: np.ndarray,
        fidelity: Fidelity,
        coding: tuple[float, float],
    ) -> None:
        old = self.regions.get(node)
        fidelities = given * np.uint8(fidelity)
        if old:
            old_fidelities = old.trees["fidelity"].to_array()
            given = given & (old_fidelities <= fidelity)
            fidelities = np.where(given, fidelities, old_fidelities)
            old_codes, old_coding = old.trees["heights"].to_array(), tuple(old.arrays["coding"])
            if (old_codes.dtype, old_coding) != (codes.dtype, coding):
                codes[~given] = 0
                codes, old_codes = _metres(codes, coding), _metres(old_codes, old_coding)
                coding = 1.0, 0.0
            codes = np.where(given, codes, old_codes)
        # Absent samples repeat a present one, so that a flat region is one leaf whatever its outline.
        absent = fidelities == Fidelity.NONE
        codes[absent] = codes.flat[np.argmin(absent)]
        heights = QuadTree.from_array(codes)
        metres = _metres(heights.values, coding)
        self.rounding = max(self.rounding, float(np.nanmax(abs(metres - metres.astype("f4")))))
        self.regions[node] = Region(
            {
                **(old.trees if old else {}),
                "heights": heights,
                "fidelity": QuadTree.from_array(fidelities),
            },
            {"coding": np.array(coding), "range": np.array([np.nanmin(metres), np.nanmax(metres)])},
        )

    def _block(self, node: Node) -> np.ndarray:
        """A region's square as meshers see it."""
        # A coarse sample stands in for finer ones just to its west and south, too.
        around = (node.moved(east, north) for east in (0, -1) for north in (0, -1))
        if any(map(self.regions.has_finer, around)):
            return self.regions.derived("thinned", node, self._thinned)
        return self._given(node)

    def _thinned(self, node: Node) -> np.ndarray:
        x0, y0, x1, y1 = square_of(node)
        return halved(self.window(Rect(2 * x0 - 1, 2 * y0 - 1, 2 * x1, 2 * y1), node.level - 1))

    def _given(self, node: Node) -> np.ndarray:
        """A region's square from the data at its level and above."""
        top = max((other.level for other in self.regions.entries), default=0)
        if node not in self.regions and node.level >= top:
            return _VOID
        return self.regions.derived("given", node, lambda node: self._decoded(node, top))

    def _decoded(self, node: Node, top: int) -> np.ndarray:
        heights = _VOID
        if node.level < top:
            x0, y0, x1, y1 = (n // 2 for n in square_of(node))
            coarser = gather(Rect(x0, y0, x1 + 1, y1 + 1), node.level + 1, self._given)
            heights = doubled(coarser)[:-1, :-1]
        if region := self.regions.get(node):
            own = _metres(region.trees["heights"].to_array(), tuple(region.arrays["coding"]))
            heights = np.where(region.trees["fidelity"].to_array(), own.astype("f4"), heights)
        return heights


def _metres(codes: np.ndarray, coding: tuple[float, ...]) -> np.ndarray:
    scale, offset = coding
    return codes if (scale, offset) == (1, 0) else codes.astype(np.float64) * scale + offset
