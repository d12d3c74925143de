"""The cells of each level of voxel tiles, made from those of the level below."""

from typing import Any

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.voxels.faces import CLEAR, media_of
from ...meshing.voxels.levels import SIDE, TOP, Fit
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
        self._edges: dict[Node, Runs] = {}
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

    def _edge(self, key: Node) -> Runs:
        """The outermost columns of a tile's share in its parent."""
        if key not in self._edges:
            cells, half = self._tile(key).half, self.grid.size // 2
            assert cells
            frame = [(0, 0, half, 1), (0, half - 1, half, half)]
            frame += [(x, 1, x + 1, half - 1) for x in (0, half - 1)]
            self._edges[key] = Runs.joined([cells.cropped(*box) for box in frame])
        return self._edges[key]

    def window(self, key: Node) -> Window:
        square = self.grid.square(key)
        if key.level:
            (cells, rim, fit), table = self._from_children(key), self._twins
        else:
            cells, table = self.terrain.runs(square.grown(1)), self._media
            rim = fit = None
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
        return Window(self.grid.size, corner, size, key.level, cells, transparent, rim, fit)

    def _from_children(self, key: Node) -> tuple[Runs, Runs, Fit]:
        half, parts, rims, cores = self.grid.size // 2, [], [], []
        window = Rect(0, 0, 2 * half, 2 * half).grown(1)
        for east, north, square in window.blocks(half):
            child = Node(key.level - 1, 2 * key.x + east, 2 * key.y + north)
            if child not in self._results:
                continue
            if child.parent() == key:
                tile = self._tile(child)
                cells, rim, own = tile.half, tile.rim, tile.cores
                assert cells and rim
                cores.append([core.moved(square.x0 * EAST + square.y0 * NORTH) for core in own])
                for side, (axis, positive) in enumerate(SIDES):
                    if (east, north)[axis] == positive:
                        offset = side * NORTH + (east, north)[1 - axis] * half * EAST
                        rims.append(rim.cropped(0, side, half, side + 1).moved(offset))
            else:
                rows, columns = square.overlap(window).within(square)
                cells = self._edge(child).cropped(
                    columns.start, rows.start, columns.stop, rows.stop
                )
            parts.append(cells.moved((square.x0 + 1) * EAST + (square.y0 + 1) * NORTH))
        fit = Fit(self.errors[key], tuple(map(Runs.joined, zip(*cores, strict=True))))
        return Runs.joined(parts), Runs.joined(rims), fit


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
