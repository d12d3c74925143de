"""The cells of each level of voxel tiles, made from those of the level below."""

from typing import Any

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.voxels.faces import CLEAR, media_of
from ...meshing.voxels.levels import SIDE, TOP, ErrorBound
from ...support.steps import Steps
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
        self._results: dict[Node, str] = {}
        self._media = media_of(terrain.palette)
        self._transparent = np.flatnonzero(self._media >= CLEAR)
        self._twins = np.zeros(1 << 16, np.int64)
        self._twins[self._transparent] = _twin_indices(terrain.palette)
        looks = self._transparent, self._media[self._transparent], self._twins[self._transparent]
        self._context = digest(grid, terrain.voxel_size, looks)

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
        """Run the jobs of one level, and note what the next needs of them."""
        level = keys[0].level
        results = yield from self.run(f"Level {level}", keys, quality, level < self.grid.root.level)
        self._results |= results
        for key in results:
            self.errors.setdefault(key, 0.0)
            self.errors[key.parent()] = max(self._tile(key).error, self.errors.get(key.parent(), 0))
        return results

    def _tile(self, key: Node) -> VoxelTile:
        return fetch(self.runner.store, self._results[key], VoxelTile)

    def _fingerprint(self, key: Node) -> Any:
        if not key.level:
            return self.terrain.fingerprint(self.grid.square(key).grown(1))
        first = Node(key.level - 1, 2 * key.x, 2 * key.y)
        return [self._results.get(first.moved(x, y)) for x in range(-1, 3) for y in range(-1, 3)]

    def window(self, key: Node) -> Window:
        square = self.grid.square(key)
        if key.level:
            (cells, outside, bound), table = self._from_children(key), self._twins
        else:
            cells, table = self.terrain.runs(square.grown(1)), self._media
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
        corner = (square.x0 >> key.level) - 1, (square.y0 >> key.level) - 1
        size, transparent = self.terrain.voxel_size, np.stack([transparent, meanings])
        return Window(self.grid.size, corner, size, key.level, cells, transparent, outside, bound)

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

        x, y = 2 * half * key.x, 2 * half * key.y
        cells = Runs.stitched(Rect(x, y, x + 2 * half, y + 2 * half).grown(1), half, share)
        bound = ErrorBound(self.errors[key], tuple(map(Runs.joined, zip(*interiors, strict=True))))
        return cells, Runs.joined(outsides), bound


def _twin_indices(palette: Palette) -> np.ndarray:
    """For each transparent material: its opaque twin, or without room for one, a look-alike."""
    colors = palette.colors[palette.transparent, :3]
    twins = len(palette) + 1 + np.arange(len(colors))
    opaque = np.flatnonzero(palette.colors[:, 3] == 1)
    if (homeless := twins > MAX_MATERIALS).any():
        twins[homeless] = np.flatnonzero(palette.transparent)[homeless]
        if len(opaque):
            alike = Palette(map(palette.get, opaque.tolist())).nearest(colors[homeless])
            twins[homeless] = opaque[alike - 1]
    return twins
