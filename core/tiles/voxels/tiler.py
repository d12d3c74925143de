"""Cutting voxel terrain into tiles, from the finest level up to the root."""

from dataclasses import replace

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.voxels.faces import CLEAR, media_of
from ...meshing.voxels.levels import SIDE, TOP, Fit
from ...settings import BuildSettings
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...terrain.storage.regions import square_of
from ...terrain.storage.spill import Spill
from ...terrain.voxels.cavities import without_cavities
from ...terrain.voxels.runs import EAST, NORTH, Runs
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import REGION_SIZE, Node, Rect
from ..grid import Grid
from ..runner import Runner
from ..tileset import Box, Tile
from .jobs import CORES, SIDES, Window, share_of, voxel_tile

MAX_EXACT = 1 << 24
"""The cells from the origin beyond which float32 cannot tell them apart."""
WORKER_BYTES = 900_000_000
"""For the default workers together, with their waiting jobs."""

_BYTES_PER_WORKER, _BYTES_PER_RUN = 70_000_000, 150  # Measured on Minecraft worlds.


def tile_voxels(
    terrain: VoxelTerrain, settings: BuildSettings, grid: Grid, runner: Runner
) -> Steps[tuple[dict[Node, Tile], float]]:
    """The tiles, not yet linked, and the error that the finest ones keep to."""
    if (farthest := max(map(abs, terrain.bounds))) > MAX_EXACT:
        raise QuadTerraError(
            f"Voxels lie {farthest:,} cells from the origin",
            f"at most {MAX_EXACT:,}, for exact positions",
        )
    if settings.seams == "locked":
        raise QuadTerraError(
            "Locked seams are for heightmaps",
            advice="leave seams at skirt, which closes voxel tiles with walls",
        )
    if settings.drape or settings.detail_mask:
        raise QuadTerraError("A drape or a detail mask is for heightmaps", advice="leave it out")
    marks, max_error = terrain.marks, settings.max_error or 0.0
    if settings.drop_cavities:
        terrain = yield from without_cavities(terrain, Spill().relieve)
    pyramid = _Pyramid(terrain, grid, runner)
    keys = filled_keys(terrain, grid)
    if not keys:
        return {}, max_error

    # With an error to spare, which tiles need a mesh is known only once the root is reached.
    meshes: dict[Node, str] = {}
    for _ in range(grid.root.level + 1):
        meshes |= yield from pyramid.climb(keys, None if max_error else settings.quality)
        keys = sorted({key.parent() for key in keys})
    if max_error:
        needed = [k for k in meshes if k == grid.root or pyramid.errors[k.parent()] > max_error]
        meshes = yield from runner.run(
            "Meshing", voxel_tile, needed, lambda k: (pyramid.window(k), settings.quality, False)
        )

    tiles = {}
    for key, mesh_key in meshes.items():
        result = runner.store[mesh_key]
        box, triangle_count = Box.around(result["box"]), int(result["count"])
        is_leaf = key.level == 0 or (max_error and pyramid.errors[key] <= max_error)
        traits = marks.traits_in(grid.square(key)) if is_leaf else ()
        tiles[key] = Tile(key, box, pyramid.errors[key], triangle_count, mesh_key, traits=traits)
    return tiles, max_error


def affordable_workers(terrain: VoxelTerrain, tile_size: int) -> int:
    """How many jobs fit WORKER_BYTES at once, judged by the fullest of a few regions."""
    nodes = list(terrain.regions)
    sampled = map(terrain.columns, nodes[:: len(nodes) // 8 + 1])
    runs = max(int(own.table["counts"][own.ids].sum()) for own in sampled)
    runs *= (tile_size / REGION_SIZE) ** 2
    return max(int(WORKER_BYTES / (_BYTES_PER_WORKER + _BYTES_PER_RUN * runs)), 1)


def tile_palette(palette: Palette) -> Palette:
    """The palette that tiles refer to: the terrain's, and opaque twins of transparent materials.

    A coarse cell that holds both sea and seabed is opaque, but looks like the sea.
    """
    twins = [
        replace(material, color=(*material.color[:3], 1.0))
        for material in palette
        if material.is_transparent
    ]
    return Palette([*palette, *twins][:MAX_MATERIALS])


def filled_keys(terrain: VoxelTerrain, grid: Grid) -> list[Node]:
    """The tiles of level 0 that have voxels."""
    keys = set()
    for node in terrain.regions:
        square, ids = square_of(node), terrain.columns(node).ids
        for key in grid.keys(0, square):
            if ids[grid.square(key).overlap(square).within(square)].any():
                keys.add(key)
    return sorted(keys)


class _Pyramid:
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

    def climb(self, keys: list[Node], quality: str | None) -> Steps[dict[Node, str]]:
        """Run the jobs of one level, and keep what the next needs from their neighbours."""
        level, half = keys[0].level, self.grid.size // 2
        has_parent = level < self.grid.root.level
        results = yield from self.runner.run(
            f"Level {level}", voxel_tile, keys, lambda key: (self.window(key), quality, has_parent)
        )
        self._results |= results
        for key, name in results.items():
            self.errors.setdefault(key, 0.0)
            if has_parent:
                result = self.runner.store[name]
                error = float(result["error"])
                self.errors[key.parent()] = max(error, self.errors.get(key.parent(), 0.0))
                cells = share_of(result, "half")
                frame = [(0, 0, half, 1), (0, half - 1, half, half)]
                frame += [(x, 1, x + 1, half - 1) for x in (0, half - 1)]
                self._edges[key] = Runs.joined([cells.cropped(*box) for box in frame])
        return results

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
            if child not in self._edges:
                continue
            if child.parent() == key:
                result = self.runner.store[self._results[child]]
                cells, rim, *own = (share_of(result, name) for name in ("half", "rim", *CORES))
                cores.append([core.moved(square.x0 * EAST + square.y0 * NORTH) for core in own])
                for side, (axis, positive) in enumerate(SIDES):
                    if (east, north)[axis] == positive:
                        offset = side * NORTH + (east, north)[1 - axis] * half * EAST
                        rims.append(rim.cropped(0, side, half, side + 1).moved(offset))
            else:
                rows, columns = square.overlap(window).within(square)
                cells = self._edges[child].cropped(
                    columns.start, rows.start, columns.stop, rows.stop
                )
            parts.append(cells.moved((square.x0 + 1) * EAST + (square.y0 + 1) * NORTH))
        fit = Fit(self.errors[key], tuple(map(Runs.joined, zip(*cores, strict=True))))
        return Runs.joined(parts), Runs.joined(rims), fit


def _twin_indices(palette: Palette) -> np.ndarray:
    """For each transparent material: its twin in `tile_palette`, or without room, a look-alike."""
    colors = palette.colors[palette.transparent, :3]
    twins = len(palette) + 1 + np.arange(len(colors))
    opaque = np.flatnonzero(palette.colors[:, 3] == 1)
    if (homeless := twins > MAX_MATERIALS).any():
        twins[homeless] = np.flatnonzero(palette.transparent)[homeless]
        if len(opaque):
            alike = Palette(map(palette.get, opaque.tolist())).nearest(colors[homeless])
            twins[homeless] = opaque[alike - 1]
    return twins
