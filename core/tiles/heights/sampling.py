"""Cutting a height terrain into the samples that jobs get."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...settings import BuildSettings
from ...terrain.heights.terrain import HeightTerrain
from ...tree import REGION_LEVEL, REGION_SIZE, Node, Rect
from ..globe import Globe
from ..grid import Grid
from ..runner import digest
from .samples import TileSamples

BLOCK_CELLS = 512
"""Tiles are meshed together in squares of about this many cells, which suits numpy."""
MAX_BLOCK_LEVELS = 3
FINER_LEVELS = {128: 2, 256: 2, 512: 1, 1024: 0, 2048: 0}
"""By tile size: a tile is meshed on samples up to this many levels finer than its own; else 3.
Drafts, which are denser and are wanted soon, go one level down."""
_CHANNELS = None, "detail", "materials", "tolerance"


@dataclass(eq=False)
class Sampler:
    terrain: HeightTerrain
    settings: BuildSettings
    grid: Grid
    globe: Globe | None = None
    thinned: Callable[[Rect, int], np.ndarray] | None = None
    """Takes the place of the terrain's window."""
    coarser: int = 0
    """The levels by which lattices are coarser than usual."""
    _levels: dict[Node, int | None] = field(default_factory=dict)
    _fingerprints: dict[Node, str] = field(default_factory=dict)

    @cached_property
    def top(self) -> Node:
        """The lowest tile that holds all the terrain. Those above it are only lighter."""
        key = self.grid.root
        while key.level and len(held := [*filter(self.grid.holds, key.children())]) == 1:
            key = held[0]
        return key

    def lattice(self, level: int) -> int:
        """The level of the samples on which the vertices of a level's tiles stand."""
        if self.settings.seams == "locked":
            return 0
        level, finer = min(level, self.top.level), FINER_LEVELS.get(self.grid.size, 3)
        stored = self.terrain.regions.levels("heights")
        if stored and stored[0] < level <= stored[-1]:
            # Round a site, most tiles of this level have no finer data to read.
            tiles = (
                self._finest_regions
                * (REGION_SIZE << stored[0]) ** 2
                / (self.grid.size << level) ** 2
            )
            finer = finer if tiles >= 32 else min(finer, tiles >= 2)
        if self.settings.quality == "draft":
            finer = min(finer, 1)
        return min(max(level - finer, 0) + self.coarser, level)

    @cached_property
    def _finest_regions(self) -> int:
        levels = [node.level for node in self.terrain.regions.entries]
        return levels.count(self.terrain.regions.levels("heights")[0])

    def block_of(self, key: Node) -> Node:
        """The square whose tiles of this one's level are meshed together."""
        fitting = BLOCK_CELLS // (self.grid.size << key.level - self.lattice(key.level))
        up = min(fitting.bit_length() - 1, MAX_BLOCK_LEVELS, self.grid.root.level - key.level)
        return key.at_level(key.level + max(up, 0))

    def fingerprint(self, key: Node) -> str:
        """Stands for all that can be read in a square, at its level and at every finer one."""
        if key not in self._fingerprints:
            rect = self.grid.square(key).at_level(key.level).grown(2)
            marks = "".join(self.terrain.fingerprint(rect, key.level, c) for c in _CHANNELS)
            self._fingerprints[key] = f"{self._context}{key}{marks}"
        return self._fingerprints[key]

    @cached_property
    def _context(self) -> str:
        terrain, settings = self.terrain, self.settings
        read = terrain.cell_size, terrain.rounding, terrain.height_step
        return digest(self.grid, self.globe, read, settings.detail_ratio, settings.seams)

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

    def samples(self, key: Node, level: int) -> TileSamples:
        """A square at its own level or a finer one."""
        _, _, columns, rows = self._lattice(key, level)
        terrain, size = self.terrain, self.grid.size << key.level - level
        heights = self.read(key, level, self.thinned or terrain.window)
        assert heights is not None
        return TileSamples(
            heights, columns, rows, terrain.cell_size, size, terrain.rounding, self.globe
        )

    def materials(self, key: Node, level: int) -> np.ndarray | None:
        return self.read(key, level, self.terrain.material_window)

    def read(
        self, key: Node, level: int, window: Callable[[Rect, int], np.ndarray | None]
    ) -> np.ndarray | None:
        """What a window gives, (..., rows, columns), laid out as the heights of `samples` are."""
        rect, skipped, _, _ = self._lattice(key, level)
        values = window(rect, level)
        for axis, index in zip((-1, -2), skipped, strict=True):
            if values is not None and index:
                # The lines beside one that is left out take its ground where they have none.
                lines = np.moveaxis(values, axis, 0)
                beside = lines[index - 1 : index + 2]
                np.copyto(beside, lines[index].copy(), where=beside != beside)
                values = np.delete(values, index, axis)
        return values

    def shape(self, key: Node, level: int) -> tuple[int, int]:
        """That of `samples`, without the halo."""
        _, _, columns, rows = self._lattice(key, level)
        return len(rows) - 2, len(columns) - 2

    def sources(self, key: Node, coarsest: int) -> Iterator[tuple[Node, int]]:
        """A square in parts of about a region, each with the level of its data or `coarsest`."""
        level = self.finest(key)
        if level is None:
            return
        level = min(level, coarsest)
        if key.level == level or self.grid.size << key.level - level <= 1 << REGION_LEVEL:
            yield key, level
        else:
            for child in key.children():
                yield from self.sources(child, coarsest)

    def _lattice(self, key: Node, level: int) -> tuple[Rect, list[int], np.ndarray, np.ndarray]:
        """The window, a column and a row of it to skip (0 for none), and where the others lie."""
        grid = self.grid
        square, cells = grid.square(key), grid.cells
        (xs, columns), (ys, rows) = (
            _axis(square[n], square[n + 2], cells[n + 2], grid.anchor[n], grid.size, level)
            for n in (0, 1)
        )
        rect = Rect(int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1)
        gaps = (np.flatnonzero(np.diff(indices) > 1) + 1 for indices in (xs, ys))
        return rect, [int(gap.max(initial=0)) for gap in gaps], columns, rows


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
