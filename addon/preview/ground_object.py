"""One ordinary object with a terrain's finest surface, which stays through every rebuild."""

from typing import Any

import bpy
import numpy as np

from ...core.support.steps import Steps
from ...core.terrain.base import Terrain
from ...core.tiles.finest import Area, FinestSurface, site_area, tiles_in
from ...core.tiles.runner import digest
from ...core.tiles.tileset import Tile, TileSet
from ...core.tree import Rect
from ..data import arrays, painting, sessions, undoing
from ..jobs import tasks, work
from . import shading

MARK = "quadterra_ground"
"""On the mesh, what it was made from. Its material has it too."""
SINK = 1.0
"""In Cycles, a clear surface hides another in the same place. So ours is drawn this far below."""


def ground_of(obj: Any) -> Any:
    """One that was deleted or unparented is no longer the terrain's."""
    ground = obj.quadterra.ground.object
    return ground if ground and ground.parent == obj and ground.users_collection else None


def add(obj: Any) -> Any:
    """It is empty until `refresh`."""
    ground: Any = bpy.data.objects.new(name := f"{obj.name} Ground", bpy.data.meshes.new(name))
    ground.parent = obj
    ground.lock_location = ground.lock_rotation = ground.lock_scale = True, True, True
    ground.data.materials.append(_unseen_material())
    obj.users_collection[0].objects.link(ground)
    return ground


def refresh(obj: Any, run: tasks.Run) -> Steps[None]:
    """An edit outside its tiles leaves it, and so a simulation's cache, alone."""
    ground, tiles, notes = ground_of(obj), sessions.tiles_of(obj), sessions.session_of(obj).notes
    if not (ground and tiles) or ground.mode != "OBJECT" or sessions.is_stale(obj):
        return
    options, terrain = obj.quadterra.ground, sessions.terrain_of(obj)
    area = area_of(obj)
    if notes.get(MARK) == (seen := (obj.quadterra.built, area, options.values_now())):
        return
    chosen = tiles_in(tiles, area, options.max_triangles)
    if ground.data.get(MARK) != _mark(terrain, chosen, area):
        tiles = yield from stored_tiles(obj, chosen, run)
        chosen = tiles_in(tiles, area, options.max_triangles)
        mark, packed = _mark(terrain, chosen, area), (yield from sessions.pack_terrain(obj))
        index, cache = obj.quadterra.tiles, tasks.tile_cache()
        surface = yield from run(work.ground_surface, packed, index, cache, chosen, area)
        if ground.mode != "OBJECT":
            return
        _fill(ground, surface, tiles.kind == "heights")
        ground.data[MARK] = mark
    coarse = [tile.error for tile in chosen if tile.children]
    notes[MARK], notes["ground error"] = seen, max(coarse, default=None)


def warning(obj: Any) -> str:
    ground, error = ground_of(obj), sessions.session_of(obj).notes.get("ground error")
    if ground and not ground.data.polygons:
        return "The ground object's area holds no ground"
    if ground and error is not None:
        return (
            f"The area has too many triangles, so the ground object may be {error:.2g} m off. "
            "Choose a smaller area, or raise Max Triangles"
        )
    return ""


def area_of(obj: Any) -> Area:
    options = obj.quadterra.ground
    if not options.use_area:
        return site_area(sessions.terrain_of(obj))
    (x, y), (east, north) = options.center, np.divide(options.size, 2).tolist()
    return x - east, y - north, x + east, y + north


def stored_tiles(obj: Any, wanted: list[Tile], run: tasks.Run) -> Steps[TileSet]:
    """Built again if the cache, which does not outlast Blender, lacks one of these."""
    tiles = sessions.tiles_of(obj)
    assert tiles
    if not all(key in tiles.store for tile in wanted for key in tile.store_keys):
        yield from sessions.rebuild(obj, tiles.settings, run, tiles.automatic)
    return sessions.tiles_of(obj) or tiles


def _mark(terrain: Terrain, chosen: list[Tile], area: Area) -> str:
    rect = Rect.around(np.reshape(area, (2, 2)) / terrain.cell_size).overlap(terrain.bounds)
    maps = [terrain.fingerprint(rect, 0, name) for name in ("materials", "flow")]
    names = [material.name for material in terrain.palette]
    return digest([tile.mesh_key for tile in chosen], area, maps, names)


def _fill(ground: Any, surface: FinestSurface, is_heights: bool) -> None:
    undoing.note_change()
    if ground.data.users > 1:
        ground.data = ground.data.copy()
    with painting.keeping_paint(ground, from_above=is_heights):
        mesh = surface.mesh
        arrays.fill_mesh(ground.data, mesh.positions, mesh.triangles, smooth=is_heights)
    for name, values in surface.attributes.items():
        # A vertex group of the user's may have the name.
        if name not in ground.vertex_groups:
            arrays.set_attribute(ground.data, name, "POINT" if is_heights else "FACE", values)


def _unseen_material() -> Any:
    """The tiles draw the ground. Hiding the object would also hide what its modifiers add."""
    if known := next((m for m in bpy.data.materials if MARK in m and not m.library), None):
        return known
    material, surface = shading.new_material("Unseen Ground", "")
    del material[shading.ROLE]
    material[MARK], material.diffuse_color[3] = True, 0
    material.displacement_method = "DISPLACEMENT"
    tree = material.node_tree
    output = surface.outputs[0].links[0].to_node
    tree.nodes.remove(surface)
    clear, sink = map(tree.nodes.new, ("ShaderNodeBsdfTransparent", "ShaderNodeDisplacement"))
    sink.inputs["Height"].default_value, sink.inputs["Midlevel"].default_value = 0, SINK
    sink.location.y -= 150
    tree.links.new(clear.outputs[0], output.inputs["Surface"])
    tree.links.new(sink.outputs[0], output.inputs["Displacement"])
    return material
