"""Filling tile objects: with the tiles of a build, or with stand-ins for edited ones."""

from functools import cached_property
from typing import Any

import numpy as np

from ...core.materials.palette import Palette
from ...core.meshing.heights.quads import grid_quads
from ...core.meshing.mesh import Mesh
from ...core.tiles.build import tiler_for
from ...core.tiles.runner import digest
from ...core.tiles.tiler import Tiler
from ...core.tiles.tileset import Tile, TileSet
from ...core.tree import Node
from ..data import arrays, painting, sessions, undoing
from . import shading
from .ground import LOOK, GroundMaterials
from .water import fill_water, holds_water

SHAPE, SKIN = "quadterra_shape", "quadterra_skin"
"""On a mesh: what its geometry and its textures were made from."""
STAND_IN = "stand-in"


class Filler:
    """Holds Blender data, so it must not outlive an undo."""

    def __init__(self, obj: Any, tiles: TileSet) -> None:
        self.obj, self.tiles = obj, tiles
        self.terrain = sessions.terrain_of(obj) if obj.quadterra.header else None
        entries = obj.quadterra.materials if tiles.kind == "voxels" else ()
        self.custom = {entry.position + 1: entry.material for entry in entries if entry.material}
        """The user's own materials for blocks, by palette index."""

    @cached_property
    def tiler(self) -> Tiler:
        return tiler_for(self.tiles, sessions.terrain_of(self.obj))

    def holds(self, target: Any, tile: Tile) -> bool:
        return self._holds_ground(target, tile) and holds_water(target, tile)

    def _holds_ground(self, target: Any, tile: Tile) -> bool:
        marks = target and (target.data.get(SHAPE), target.data.get(SKIN))
        return marks == (self._shape(tile), self._skin(tile))

    def can_fill(self, tile: Tile) -> bool:
        """The cache does not outlast Blender."""
        return not self.terrain or all(key in self.tiles.store for key in tile.store_keys)

    def fill(self, target: Any, tile: Tile) -> None:
        fill_water(target, tile, self.tiles)
        if self._holds_ground(target, tile):
            return
        data, textures = target.data, self.tiles.textures(tile)
        if data.get(SHAPE) != self._shape(tile):
            self._set_geometry(target, self.tiles.mesh(tile), bool(textures))
        ground = textures and self._ground.of_tile(target.name, textures, self.tiles.splat(tile))
        self._set_materials(data, ground)
        data[SHAPE], data[SKIN] = self._shape(tile), self._skin(tile)

    def fill_stand_in(self, target: Any, key: Node) -> None:
        data, stand_in = target.data, self.tiler.stand_in(key)
        if isinstance(stand_in, Mesh):
            self._set_geometry(target, stand_in, False)
            self._set_materials(data, None)
            data[SHAPE] = data[SKIN] = STAND_IN
            return
        points = stand_in.points
        void = np.isnan(points[..., 2])
        shape = f"{STAND_IN} {digest(void)}"
        if data.get(SHAPE) == shape:
            arrays.move_vertices(data, points[grid_quads(void)[1]] if void.any() else points)
        else:
            quads, used, uvs = grid_quads(void)
            with painting.keeping_paint(target, from_above=True):
                arrays.fill_mesh(data, points[used], quads, smooth=True, uvs=uvs)
        earlier = data.materials[0] if data.get(SKIN) == STAND_IN else None
        self._set_materials(data, self._ground.of_stand_in(target.name, stand_in, earlier))
        data[SHAPE], data[SKIN] = shape, STAND_IN

    def recolor(self, target: Any, key: Node) -> None:
        """Show the palette's colours in a baked texture, until the build bakes it again."""
        data = target.data
        if self.tiles.settings.drape or not data.materials or data.get(SKIN) == STAND_IN:
            return
        if (material := data.materials[0]) and LOOK in material:
            stand_in = self.tiler.stand_in(key)
            assert not isinstance(stand_in, Mesh)
            self._set_materials(data, self._ground.repainted(material, stand_in))
            data[SKIN] = ""

    def paint_palette(self) -> None:
        """If the terrain has materials that show its palette, and they are out of date."""
        notes = sessions.session_of(self.obj).notes
        materials = shading.palette_materials(self.obj, create=False)
        painted = self._palette, [material.session_uid for material in materials]
        if materials and notes.get("palette") != painted:
            shading.paint_palette(materials, self._palette)
            notes["palette"] = self._palette.copy(), painted[1]

    @cached_property
    def _palette(self) -> Palette:
        return self.tiler.palette if self.terrain else self.tiles.palette

    @cached_property
    def _ground(self) -> GroundMaterials:
        return GroundMaterials(self._palette)

    @cached_property
    def _slots(self) -> np.ndarray:
        """By palette index: opaque, transparent, and then the user's materials."""
        slots = self._palette.transparent.astype(np.int32)
        slots[list(self.custom)] = 2 + np.arange(len(self.custom), dtype=np.int64)
        return slots

    @cached_property
    def _slots_mark(self) -> str:
        special = np.flatnonzero(self._slots)
        return digest(special, self._slots[special].tolist()) if len(special) else ""

    def _shape(self, tile: Tile) -> str:
        return f"{tile.mesh_key} {tile.skirts} {self._slots_mark} "

    def _skin(self, tile: Tile) -> str:
        # A duplicate of the terrain needs materials of its own.
        look = f"{tile.textures_key}{self._ground.mark}" if tile.textures_key else self.obj.name
        return f"{tile.mesh_key} {look} {self._custom_names}"

    @cached_property
    def _custom_names(self) -> list[str]:
        return [material.name_full for material in self.custom.values()]

    def _set_geometry(self, target: Any, mesh: Mesh, is_textured: bool) -> None:
        indices = _indices(mesh)
        if is_textured and mesh.uvs is not None:
            uvs = (mesh.uvs * np.array([1, -1], np.float32) + np.array([0, 1], np.float32)).take(
                mesh.triangles, axis=0
            )
        else:
            uvs = shading.palette_uvs(indices).repeat(3, axis=0)
        has_slots = self._slots_mark and mesh.materials is not None
        slots = self._slots.take(indices, mode="clip") if has_slots else None
        shape = mesh.positions, mesh.triangles, mesh.normals
        with painting.keeping_paint(target, from_above=self.tiles.kind == "heights"):
            arrays.fill_mesh(target.data, *shape, uvs=uvs, slots=slots)

    def _set_materials(self, data: Any, ground: Any) -> None:
        materials = [ground] if ground else [*self._plain_materials, *self.custom.values()]
        undoing.note_change()
        # Clearing the list would clear the faces' slots too.
        for slot, material in enumerate(materials):
            if slot >= len(data.materials):
                data.materials.append(material)
            elif data.materials[slot] != material:
                data.materials[slot] = material
        while len(data.materials) > len(materials):
            data.materials.pop()

    @cached_property
    def _plain_materials(self) -> list[Any]:
        materials = shading.palette_materials(self.obj)
        self.paint_palette()
        return materials


def _indices(mesh: Mesh) -> np.ndarray:
    """The palette index of each triangle."""
    if mesh.materials is not None:
        return mesh.materials
    if mesh.vertex_materials is not None:
        return np.sort(mesh.vertex_materials.take(mesh.triangles), axis=1)[:, 1]
    return np.zeros(len(mesh.triangles), np.uint16)


def empty(target: Any) -> None:
    """Free a tile's geometry, where its object cannot be removed."""
    if not painting.is_painted(target) and target.data.pop(SHAPE, None):
        target.data.clear_geometry()


def is_stand_in(target: Any) -> bool:
    return target.data.get(SKIN) == STAND_IN
