"""Cutting voxel terrain into tiles, from the finest level up to the root."""

from dataclasses import replace

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.mesh import NO_MESH, Mesh
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...terrain.storage.regions import square_of
from ...terrain.storage.spill import Spill
from ...terrain.voxels.cavities import without_cavities
from ...terrain.voxels.marks import marks_file
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import REGION_SIZE, Node
from ..grid import Grid
from ..runner import Runner
from ..store import fetch
from ..tiler import Tiler
from ..tileset import Tile, TileSet
from .checks import check_voxels
from .collision import hidden_faces
from .jobs import VoxelTile, voxel_tile
from .pyramid import Pyramid

MAX_EXACT = 1 << 24
"""The cells from the origin beyond which float32 cannot tell them apart."""
WORKER_BYTES = 900_000_000
"""For the default workers together, with their waiting jobs."""

_BYTES_PER_WORKER, _BYTES_PER_RUN = 70_000_000, 150  # Measured on Minecraft worlds.


class VoxelTiler(Tiler[VoxelTerrain]):
    least_data, sample_cost, has_coarse_stand_ins = "a voxel", 4, False

    def build(self, runner: Runner) -> Steps[tuple[dict[Node, Tile], float]]:
        self._refuse_misfits()
        terrain, settings, grid = self.terrain, self.settings, self.grid
        max_error, is_marked = settings.max_error or 0.0, any(m.traits for m in terrain.palette)
        if settings.drop_cavities:
            terrain = yield from without_cavities(terrain, Spill().relieve)
        pyramid, keys = Pyramid(terrain, grid, runner), filled_keys(terrain, grid)
        if not keys:
            return {}, max_error

        # With an error to spare, which tiles need a mesh is known only once the root is reached.
        meshes: dict[Node, str] = {}
        for _ in range(grid.root.level + 1):
            meshes |= yield from pyramid.climb(keys, None if max_error else settings.quality)
            keys = sorted({key.parent() for key in keys})
        errors = pyramid.errors
        if max_error:
            needed = [key for key in meshes if key == grid.root or errors[key.parent()] > max_error]
            meshes = yield from pyramid.run("Meshing", needed, settings.quality, False)

        tiles = {}
        for key, mesh_key in meshes.items():
            made = fetch(runner.store, mesh_key, VoxelTile)
            assert made.box
            is_leaf = key.level == 0 or (max_error and errors[key] <= max_error)
            traits = self.terrain.marks.traits_in(grid.square(key)) if is_leaf and is_marked else ()
            tiles[key] = Tile(key, made.box, errors[key], made.count, mesh_key, traits=traits)
        return tiles, max_error

    def check(self, tiles: TileSet) -> Steps[list[str]]:
        return check_voxels(tiles, self.terrain)

    def stand_in(self, key: Node) -> Mesh:
        window, size = Pyramid(self.terrain, self.grid, Runner()).window(key), self.grid.size
        is_filled = len(window.cells.cropped(1, 1, size + 1, size + 1).keys)
        return voxel_tile(window, "draft", False).mesh if is_filled else NO_MESH

    def hidden_collision(self, key: Node, passable: np.ndarray) -> Mesh | None:
        return hidden_faces(self.terrain, self.grid.square(key), passable)

    def attachments(self, traits: tuple[str, ...]) -> dict[str, bytes]:
        return {"marks.json": marks_file(self.terrain)} if traits else {}

    @property
    def transform(self) -> np.ndarray | None:
        return self.globe and self.globe.tangent_transform()

    @property
    def palette(self) -> Palette:
        return tile_palette(self.terrain.palette)

    @property
    def vertex_step(self) -> tuple[float, float, float]:
        return self.terrain.voxel_size

    def affordable_workers(self, wanted: int) -> int:
        return min(wanted, affordable_workers(self.terrain, self.grid.size))

    def backlog(self, workers: int) -> int:
        return workers + 1

    def _refuse_misfits(self) -> None:
        if (farthest := max(map(abs, self.terrain.bounds))) > MAX_EXACT:
            raise QuadTerraError(
                f"Voxels lie {farthest:,} cells from the origin",
                f"at most {MAX_EXACT:,}, for exact positions",
            )
        if self.settings.seams == "locked":
            raise QuadTerraError(
                "Locked seams are for heightmaps",
                advice="leave seams at skirt, which closes voxel tiles with walls",
            )
        if self.settings.max_triangles:
            raise QuadTerraError("A triangle budget needs a heightmap", advice="give max_error")
        if self.settings.drape:
            raise QuadTerraError("A drape is for heightmaps", advice="leave it out")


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
        for key in grid.keys(0, square.overlap(grid.cells)):
            if ids[grid.square(key).overlap(square).within(square)].any():
                keys.add(key)
    return sorted(keys)
