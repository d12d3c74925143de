"""Cutting voxel terrain into tiles, from the finest level up to the root."""

import math
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.mesh import NO_MESH, Mesh
from ...settings import BuildSettings
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...terrain.storage.regions import square_of
from ...terrain.storage.spill import Spill
from ...terrain.voxels.cavities import without_cavities
from ...terrain.voxels.marks import marks_file
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Node
from ..grid import Grid
from ..runner import Runner
from ..store import fetch
from ..tiler import Tiler
from ..tileset import Tile, TileSet
from .checks import check_voxels
from .collision import hidden_faces
from .jobs import VoxelTile, voxel_tile
from .pyramid import Pyramid
from .sizing import affordable_workers, fitting_tile_size

MAX_EXACT = 1 << 24
"""The cells from the origin beyond which float32 cannot tell them apart."""
MAX_ROOT_TRIANGLES = 20_000
"""While the root has this many, it gets a parent."""


class VoxelTiler(Tiler[VoxelTerrain]):
    least_data, sample_cost, has_coarse_stand_ins = "a voxel", 4, False

    @classmethod
    def tile_size(cls, terrain: VoxelTerrain, settings: BuildSettings, automatic: Any) -> int:
        return fitting_tile_size(terrain, settings.quality)

    def build(self, runner: Runner) -> Steps[tuple[dict[Node, Tile], float]]:
        self._refuse_misfits()
        terrain, max_error = self.terrain, self.settings.max_error or 0.0
        if self.settings.drop_cavities:
            terrain = yield from without_cavities(terrain, Spill().relieve)
        pyramid = Pyramid(terrain, self.grid, runner)
        meshes = yield from self._meshes(
            pyramid, filled_keys(terrain, self.grid, runner), max_error
        )
        tiles, is_marked = {}, any(material.traits for material in terrain.palette)
        marks = self.terrain.marks if is_marked else None
        for key, mesh_key in meshes.items():
            made, error = fetch(runner.store, mesh_key, VoxelTile), pyramid.errors.get(key, 0.0)
            assert made.box
            is_leaf = key.level == 0 or (max_error and error <= max_error)
            traits = marks.traits_in(self.grid.square(key)) if is_leaf and marks else ()
            if made.has_filled_caves:  # With no error, a viewer in the cave would never refine it.
                error = max(error, min(terrain.voxel_size) * 2 ** (key.level - 1))
            tiles[key] = Tile(key, made.box, error, made.count, mesh_key, traits=traits)
        return tiles, max_error

    def _meshes(
        self, pyramid: Pyramid, keys: list[Node], max_error: float
    ) -> Steps[dict[Node, str]]:
        """From the finest level up, until one light tile holds all."""
        quality, errors, meshes = self.settings.quality, pyramid.errors, {}
        while keys:
            level = keys[0].level
            # A tile without children must keep its caves, and its neighbours must agree with it.
            if level and not (max_error and min(errors[key] for key in keys) <= max_error):
                yield from pyramid.find_caves(keys)
            is_top = level >= self.grid.root.level
            if is_top:
                top = yield from pyramid.run(f"Level {level}", keys, quality, False)
                root = fetch(pyramid.runner.store, top[keys[0]], VoxelTile)
                meshes |= {} if root.is_empty else top
                if root.count < MAX_ROOT_TRIANGLES:
                    break
            # With an error to spare, which tiles need a mesh is known only at the root.
            done = yield from pyramid.climb(keys, None if max_error or is_top else quality)
            meshes, keys = done | meshes, sorted({key.parent() for key in done})
        if not max_error:
            return meshes
        needed = [key for key in meshes if errors.get(key.parent(), math.inf) > max_error]
        return (yield from pyramid.run("Meshing", needed, quality, False))

    def check(self, tiles: TileSet) -> Steps[list[str]]:
        return check_voxels(tiles, self.terrain)

    def stand_in(self, key: Node) -> Mesh:
        window = Pyramid(self.terrain, self.grid, Runner()).window(key)
        tile = voxel_tile(window, "draft", False)
        return NO_MESH if tile.is_empty else tile.mesh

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


def filled_keys(terrain: VoxelTerrain, grid: Grid, runner: Runner) -> list[Node]:
    """The tiles of level 0 that have voxels."""

    def are_filled(node: Node, keys: list[Node]) -> tuple[bool, ...]:
        square, ids = square_of(node), terrain.columns(node).ids
        return tuple(bool(ids[grid.square(k).overlap(square).within(square)].any()) for k in keys)

    filled = set()
    for node, entry in terrain.regions.entries.items():
        keys = grid.keys(0, square_of(node).overlap(grid.cells))
        found = runner.recall((grid, node, entry.checksum), partial(are_filled, node, keys))
        filled.update(compress(keys, found))
    return sorted(filled)
