"""Cutting a height terrain into the samples that each tile job gets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...settings import BuildSettings
from ...terrain.heights.terrain import HeightTerrain
from ...tree import REGION_LEVEL, Node, Rect
from ..globe import Globe
from ..grid import Grid
from ..runner import digest
from .jobs import TileSamples


@dataclass(eq=False)
class Sampler:
    terrain: HeightTerrain
    settings: BuildSettings
    grid: Grid
    globe: Globe | None = None
    _levels: dict[Node, int | None] = field(default_factory=dict)

    def fingerprint(self, key: Node, level: int, *, materials: bool = False) -> str:
        """Stands for `samples`, and for those of every finer level in the tile's square."""
        rect = self._lattice(key, level)[0]
        channels = None, "detail", *["materials"] * materials
        marks = "".join(self.terrain.fingerprint(rect, level, channel) for channel in channels)
        return f"{self._context}{key}{level} {self.data_level(key)}{marks}"

    @cached_property
    def _context(self) -> str:
        terrain, ratio = self.terrain, self.settings.detail_ratio
        return digest(self.grid, self.globe, terrain.cell_size, terrain.rounding, ratio)

    def span(self, key: Node) -> Rect:
        """A tile's samples of level 0, as far as the terrain goes to the east and north."""
        x0, y0, x1, y1 = self.grid.square(key)
        return Rect(x0, y0, min(x1, self.grid.cells.x1) + 1, min(y1, self.grid.cells.y1) + 1)

    def data_level(self, key: Node) -> int | None:
        """The level of the finest data in a tile's square; None where there is nothing."""
        if key not in self._levels:
            level = self.terrain.finest_level(self.span(key)) if self.grid.holds(key) else None
            # Where the terrain's edge cuts through coarse cells, only a finer level shows the cut.
            square = self.grid.square(key)
            cut = zip(square.overlap(self.grid.cells), square, strict=True)
            edges = [edge for edge, side in cut if edge != side]
            while level and any(edge % (1 << level) for edge in edges):
                level -= 1
            self._levels[key] = level
        return self._levels[key]

    def finest(self, key: Node) -> int | None:
        """The level, its own at most, at which a tile has all that is known of it."""
        level = self.data_level(key)
        return None if level is None else min(level, key.level)

    def is_complete(self, key: Node) -> bool:
        """Does the tile's own level hold all that is known of it?"""
        return self.finest(key) in (None, key.level)

    def samples(self, key: Node, level: int, *, materials: bool = False) -> TileSamples:
        """A tile's square at a level, which may be finer than its own."""
        rect, at, columns, rows = self._lattice(key, level)
        detail = self.terrain.detail_window(rect, level)
        weights = None
        if detail is not None and (detail := detail[at][1:-1, 1:-1]).any():
            weights = 1 + detail * np.float32((self.settings.detail_ratio - 1) / 255)
        return TileSamples(
            self.terrain.window(rect, level)[at],
            columns,
            rows,
            self.terrain.cell_size,
            self.grid.size << key.level - level,
            self.terrain.rounding,
            weights,
            self.materials(key, level) if materials else None,
            self.globe,
            0 < level <= (self.data_level(key) or 0),
        )

    def materials(self, key: Node, level: int) -> np.ndarray | None:
        """Palette indices, laid out as the heights of `samples` are."""
        rect, at, _, _ = self._lattice(key, level)
        indices = self.terrain.material_window(rect, level)
        return None if indices is None else indices[at]

    def shape(self, key: Node) -> tuple[int, int]:
        """The rows and columns of a tile at its own level, without the halo."""
        _, _, columns, rows = self._lattice(key, key.level)
        return len(rows) - 2, len(columns) - 2

    def blocks(self, key: Node) -> Iterator[tuple[Node, int]]:
        """A tile's square in parts of about a region, each with the finest level of its data."""
        level = self.finest(key)
        if level is None:
            return
        if key.level == level or self.grid.size << key.level - level <= 1 << REGION_LEVEL:
            yield key, level
        else:
            for child in key.children():
                yield from self.blocks(child)

    def _lattice(self, key: Node, level: int) -> tuple[Rect, tuple, np.ndarray, np.ndarray]:
        """The window to read, what to take of it, and where its columns and rows lie."""
        grid = self.grid
        square, cells = grid.square(key), grid.cells
        (xs, columns), (ys, rows) = (
            _axis(square[n], square[n + 2], cells[n + 2], grid.anchor[n], grid.size, level)
            for n in (0, 1)
        )
        rect = Rect(int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1)
        whole = rect.shape == (len(ys), len(xs))
        return rect, np.s_[:, :] if whole else np.ix_(ys - ys[0], xs - xs[0]), columns, rows


@lru_cache(maxsize=1024)
def _axis(
    start: int, stop: int, edge: int, anchor: int, size: int, level: int
) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, with a halo: the samples of a level to read, and where each lies.

    The terrain's edge seldom falls on a coarse sample. The first sample past it holds its
    heights, and is put there in place of the nearest one, so that no cell is a sliver.
    """
    step = 1 << level
    past, last = -(-edge // step), (edge + step // 2) // step
    if (last * step - anchor) % (size * step) == 0:
        last = past  # Otherwise the last tile would have no cell at all.
    indices = np.arange(start // step - 1, min(stop // step, last) + 2, dtype=np.int64)
    beyond = indices - last
    return (
        np.where(beyond < 0, indices, past + beyond),
        np.where(beyond < 0, indices * step, edge + beyond * step),
    )
