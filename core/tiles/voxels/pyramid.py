"""The cells of each level of voxel tiles, made from those of the level below."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.voxels.faces import CLEAR, media_of
from ...meshing.voxels.levels import SIDE, TOP, ErrorBound
from ...meshing.voxels.visibility import BLOCK, MARGIN, unseen_gaps
from ...support.steps import Steps
from ...terrain.voxels.drawn import DrawRules
from ...terrain.voxels.runs import EAST, NORTH, Runs
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Node, Rect
from ..grid import Grid
from ..runner import Runner, digest
from ..store import fetch
from .jobs import SIDES, VoxelTile, Window, voxel_tile


class Pyramid:
    """Makes each tile's window: from the terrain, or from what its children's jobs left."""

    def __init__(self, terrain: VoxelTerrain, grid: Grid, runner: Runner) -> None:
        self.terrain, self.grid, self.runner = terrain, grid, runner
        self.errors: dict[Node, float] = {}
        """Of the coarse tiles whose children have been climbed."""
        self._results: dict[Node, str] = {}
        self._media = media_of(terrain.palette)
        self._transparent = np.flatnonzero(self._media >= CLEAR)
        self._twins = np.zeros(1 << 16, np.int64)
        self._twins[self._transparent] = _twin_indices(terrain.palette)
        self._rules = DrawRules.of(terrain.palette)
        self._unseen: dict[Node, str] = {}
        looks = self._transparent, self._media[self._transparent], self._twins[self._transparent]
        self._context = digest(grid, terrain.voxel_size, looks, self._rules)

    def run(
        self, stage: str, keys: list[Node], quality: str | None, has_parent: bool
    ) -> Steps[dict[Node, str]]:
        return self.runner.run(
            stage,
            voxel_tile,
            keys,
            lambda key: (self.window(key), quality, has_parent),
            lambda key: (self._context, key, self._fingerprint(key), quality, has_parent),
        )

    def climb(self, keys: list[Node], quality: str | None) -> Steps[dict[Node, str]]:
        """Run the jobs of one level, and note what the next needs. Empty tiles are left out."""
        results = yield from self.run(f"Level {keys[0].level}", keys, quality, True)
        for key, name in results.items():
            if not (tile := fetch(self.runner.store, name, VoxelTile)).is_empty:
                self._results[key] = name
                self.errors[key.parent()] = max(tile.error, self.errors.get(key.parent(), 0.0))
        return {key: name for key, name in results.items() if key in self._results}

    def find_caves(self, keys: list[Node]) -> Steps[None]:
        """From now on these tiles, all of one coarse level, draw their unseen caves as rock."""
        level, half = keys[0].level, self.grid.size // 2
        blocks = {Node(level, *at[:2]) for key in keys for at in self._cells(key).blocks(BLOCK)}

        def around(block: Node) -> Rect:
            x, y = block.x * BLOCK, block.y * BLOCK
            return Rect(x, y, x + BLOCK, y + BLOCK).grown(MARGIN)

        def rock(x: int, y: int) -> Runs | None:
            child = Node(level - 1, x, y)
            return self._tile(child).parent_rock if child in self._results else None

        self._unseen |= yield from self.runner.run(
            "Finding caves",
            unseen_gaps,
            sorted(blocks),
            lambda block: (Runs.stitched(around(block), half, rock),),
            lambda block: (self._context, block, self._under(around(block), level)),
        )

    def _cells(self, key: Node) -> Rect:
        """A tile's own, counted from the grid's anchor."""
        size = self.grid.size
        return Rect(key.x * size, key.y * size, (key.x + 1) * size, (key.y + 1) * size)

    def _under(self, cells: Rect, level: int) -> list[str | None]:
        """The results that these cells of a level are made from."""
        shares = cells.blocks(self.grid.size // 2)
        return [self._results.get(Node(level - 1, x, y)) for x, y, _ in shares]

    def _tile(self, key: Node) -> VoxelTile:
        return fetch(self.runner.store, self._results[key], VoxelTile)

    def _fingerprint(self, key: Node) -> Any:
        if not key.level:
            return self.terrain.fingerprint(self.grid.square(key).grown(2))
        cells = self._cells(key).grown(1)
        unseen = [self._unseen.get(Node(key.level, x, y)) for x, y, _ in cells.blocks(BLOCK)]
        return self._under(cells, key.level), unseen

    def window(self, key: Node) -> Window:
        square = self.grid.square(key)
        if key.level:
            (cells, outside, bound), table = self._from_children(key), self._twins
        else:
            cells, table = self.terrain.drawn_runs(square.grown(1), self._rules), self._media
            outside = bound = None
        # Only the materials at hand, so that a change elsewhere in the palette changes no job.
        is_present = np.zeros(1 << 16, bool)
        if len(self._transparent):
            for field in (TOP, SIDE) if key.level else (0,):
                is_present[cells.values >> field & 0xFFFF] = True
        transparent = self._transparent[is_present[self._transparent]]
        meanings = table[transparent]
        if not key.level:
            _, first, same = np.unique(meanings, True, True)
            meanings = CLEAR + first[same]
        size, transparent = self.terrain.voxel_size, np.stack([transparent, meanings])
        window = Window(self.grid.size, square[:2], size, key.level, cells, transparent)
        return replace(window, outside=outside, bound=bound, unseen=self._caves(key))

    def _caves(self, key: Node) -> Runs:
        def block(x: int, y: int) -> Runs | None:
            name = self._unseen.get(Node(key.level, x, y))
            return fetch(self.runner.store, name, Runs) if name else None

        return Runs.stitched(self._cells(key).grown(1), BLOCK, block)

    def _from_children(self, key: Node) -> tuple[Runs, Runs, ErrorBound]:
        half, outsides, interiors = self.grid.size // 2, [], []
        for child in filter(self._results.__contains__, key.children()):
            tile, place = self._tile(child), (child.x % 2, child.y % 2)
            assert tile.outside
            corner = half * (place[0] * EAST + place[1] * NORTH)
            interiors.append([interior.moved(corner) for interior in tile.interiors])
            for side, (axis, positive) in enumerate(SIDES):
                if place[axis] == positive:
                    offset = side * NORTH + place[1 - axis] * half * EAST
                    outsides.append(tile.outside.cropped(0, side, half, side + 1).moved(offset))

        def share(x: int, y: int) -> Runs | None:
            child = Node(key.level - 1, x, y)
            return self._tile(child).parent_cells if child in self._results else None

        cells = Runs.stitched(self._cells(key).grown(1), half, share)
        bound = ErrorBound(self.errors[key], tuple(map(Runs.joined, zip(*interiors, strict=True))))
        return cells, Runs.joined(outsides), bound


def _twin_indices(palette: Palette) -> np.ndarray:
    """For each transparent material: its opaque twin, or without room for one, a look-alike."""
    colors = palette.colors[palette.transparent, :3]
    twins = len(palette) + 1 + np.arange(len(colors), dtype=np.int64)
    opaque = np.flatnonzero(palette.colors[:, 3] == 1)
    if (homeless := twins > MAX_MATERIALS).any():
        twins[homeless] = np.flatnonzero(palette.transparent)[homeless]
        if len(opaque):
            alike = Palette(map(palette.get, opaque.tolist())).nearest(colors[homeless])
            twins[homeless] = opaque[alike - 1]
    return twins
