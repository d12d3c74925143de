"""The ground object, and putting objects on the ground."""

import math
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy import props
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.tiles.finest import solid_meshes, tiles_in
from ...core.tiles.tileset import Tile, TileSet
from ..data import creating, geometry, sessions
from ..jobs import tasks
from ..preview import ground_object, updating
from ..preview.objects import KEY
from .base import TERRAINS, Dialog, LongOperator

UP = Vector((0, 0, 1))
NUDGE = 1e-6
"""Of a ray's coordinates: one that meets an edge exactly may slip through."""


class AddGround(LongOperator):
    """Keep one ordinary object with the finest surface, for modifiers, snapping and physics"""

    bl_idname, bl_label = "quadterra.ground_object", "Ground Object"
    kinds, needs = TERRAINS, ("built", "Build the terrain first")
    center: props.FloatVectorProperty(
        name="Center", description="Centre the area here", size=2, options={"SKIP_SAVE"}
    )
    size: props.FloatVectorProperty(
        name="Size",
        description="Cover an area of this size, and not the whole site",
        size=2,
        min=0,
        options={"SKIP_SAVE"},
    )

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        yield from updating.build_if_stale(obj, run)
        options = obj.quadterra.ground
        ground, options.object = ground_object.ground_of(obj), None  # No refresh for each setting.
        if min(self.size) > 0:
            options.center, options.size, options.use_area = self.center, self.size, True
        elif not options.use_area:
            low, high = np.reshape(ground_object.area_of(obj), (2, 2))
            options.center, options.size = (low + high) / 2, (high - low) / 2
        options.object = ground = ground or ground_object.add(obj)
        yield from ground_object.refresh(obj, run)
        if warning := ground_object.warning(obj):
            self.report({"WARNING"}, warning)
        view_layer: Any = bpy.context.view_layer
        view_layer.update()
        if ground.name in view_layer.objects:
            creating.select(ground)
        return obj


class DropToGround(Dialog, LongOperator):
    """Put the selected objects on the terrain's finest surface"""

    bl_idname, bl_label = "quadterra.drop_to_ground", "Drop to Ground"
    kinds, needs = TERRAINS, ("built", "Build the terrain first")
    contact: props.EnumProperty(
        name="Contact",
        items=[
            ("ORIGIN", "Origin", "Put each object's origin on the ground"),
            ("BOTTOM", "Bottom", "Put the bottom of each object's box on the ground"),
        ],
        default="BOTTOM",
    )
    align: props.BoolProperty(name="Align to Slope", description="Tilt each object with the ground")
    parent: props.BoolProperty(
        name="Parent to Terrain",
        description="Make objects that have no parent part of the terrain's exports",
    )

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        context: Any = bpy.context
        if not (chosen := _movable(obj, context.view_layer.objects.selected[:])):
            raise QuadTerraError("No object is selected", advice="select those to drop")
        # The first draft is not the ground that will be exported.
        if (shown := sessions.tiles_of(obj)) and shown.settings == creating.FIRST_LOOKS[shown.kind]:
            yield from sessions.rebuild(obj, sessions.settings_of(obj), run)
        yield from updating.build_if_stale(obj, run)
        frame = Matrix(creating.world_matrix(obj).tolist())
        places = {each: frame.inverted_safe() @ each.matrix_world for each in chosen}
        starts = [place.translation for place in places.values()]
        tiles = sessions.tiles_of(obj)
        assert tiles
        tiles = yield from ground_object.stored_tiles(obj, list(_under(tiles, starts)), run)
        hits, under = {}, _under(tiles, starts)
        for done, (tile, numbers) in enumerate(under.items()):
            yield Progress("Finding the ground", done, len(under))
            trees = [
                BVHTree.FromPolygons(mesh.positions.tolist(), mesh.triangles.tolist())
                for mesh in solid_meshes(tiles, sessions.terrain_of(obj), [tile])
            ]
            found = {chosen[n]: _ground_at(trees, starts[n], tile.box.high[2]) for n in numbers}
            hits |= {each: hit for each, hit in found.items() if hit}
        for each, (height, normal) in hits.items():
            if self.parent and not each.parent:
                each.parent, each.matrix_parent_inverse = obj, Matrix()
            each.matrix_world = frame @ self._placed(each, places[each], height, normal)
        if missed := len(chosen) - len(hits):
            self.report({"WARNING"}, f"{missed:,} of {len(chosen):,} have no ground under them")

    def _placed(self, each: Any, place: Any, height: float, normal: Any) -> Any:
        turn, (x, y, _) = place.to_3x3(), place.translation
        if self.align:
            turn = (turn @ UP).rotation_difference(normal).to_matrix() @ turn
        if self.contact == "BOTTOM":
            up = normal if self.align else UP
            lows = (up.dot(turn @ corner) for corner in _box_corners(each))
            height -= min(lows, default=0) / up.z
        return Matrix.Translation((x, y, height)) @ turn.to_4x4()


def _movable(obj: Any, selected: list[Any]) -> list[Any]:
    """A child goes with its parent."""
    own = {obj, ground_object.ground_of(obj)}
    chosen = {each for each in selected if each not in own and KEY not in each and each.is_editable}
    return [each for each in selected if each in chosen and chosen.isdisjoint(_ancestors(each))]


def _ancestors(each: Any) -> Iterator[Any]:
    while each := each.parent:
        yield each


def _box_corners(each: Any) -> list[Any]:
    """In its own frame. An empty has those of the collection that it shows."""
    if each.type in geometry.SHAPED:
        return [Vector(corner) for corner in each.bound_box]
    if not (each.instance_type == "COLLECTION" and (shown := each.instance_collection)):
        return []
    return [
        member.matrix_world @ corner - shown.instance_offset
        for member in shown.all_objects
        for corner in _box_corners(member)
    ]


def _under(tiles: TileSet, points: list[Any]) -> dict[Tile, list[int]]:
    """The finest tiles, each with the numbers of the points over it."""
    xy, found = np.array(points)[:, :2], {}
    for tile in tiles_in(tiles, (*(xy.min(axis=0) - 1), *(xy.max(axis=0) + 1)), math.inf):
        west, south, east, north = tiles.square(tile.key)
        if (is_over := ((xy >= (west, south)) & (xy <= (east, north))).all(axis=1)).any():
            found[tile] = np.flatnonzero(is_over).tolist()
    return found


def _ground_at(trees: list[Any], point: Any, top: float) -> tuple[float, Any] | None:
    """The height and normal of the floor under a point, or of the one over it if it is buried."""
    step = NUDGE * max(abs(point.x), abs(point.y), 100)
    for dx, dy in (0, 0), (step, step / 3), (-step, step / 3), (step / 3, -step):
        start = Vector((point.x + dx, point.y + dy, min(point.z, top + 1)))
        for way in UP, -UP:
            casts = (tree.ray_cast(start, way) for tree in trees)
            hit = min((cast for cast in casts if cast[0]), key=lambda cast: cast[3], default=None)
            if hit and hit[1].z > 0:
                return hit[0].z, hit[1]
    return None
