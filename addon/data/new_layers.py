"""New layers, with the objects that they follow, placed where the user is looking."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...core.layers import Lake, Stamp, TerrainLayer
from ...core.sources.meshes.stamping import footprint
from ...core.support.errors import QuadTerraError
from ...core.support.steps import finish
from ...core.terrain.heights.edits import MAX_HEIGHT
from ...core.terrain.picking import pick
from ..preview import following, views
from . import curves, geometry, images, scattering, sessions
from .models import object_from
from .pine import pine


class NewLayer(NamedTuple):
    layer: TerrainLayer
    follows: Any = None
    spline: int = 0


def new_layers(kind: type[TerrainLayer], obj: Any, image: str) -> list[NewLayer]:
    """The selected object is followed if it suits the kind; otherwise one is made."""
    active = bpy.context.view_layer.objects.active
    chosen = active if active and active.select_get() and not sessions.is_terrain(active) else None
    if kind.follows:
        return STARTERS[kind.follows](kind, obj, chosen, image)
    return [NewLayer(kind())]


def site(obj: Any) -> tuple[np.ndarray, float]:
    """A point (3,) of the ground in the middle of the view, and a width that suits the view."""
    terrain = sessions.terrain_of(obj)
    low, high = np.reshape(terrain.defaults.get("frame") or terrain.cell_rect, (2, 2))
    middle, width = (low + high) / 2 * terrain.cell_size, min((high - low) * terrain.cell_size) / 3
    if viewports := [] if bpy.app.background else views.viewports():
        camera = obj.matrix_world.inverted_safe() @ viewports[0].data.view_matrix.inverted()
        eye, heading = camera.translation, camera.to_3x3() @ Vector((0, 0, -1))
        if hit := pick(terrain, eye[:], heading[:]):
            distance = (Vector(hit.position) - eye).length
            width = min(max(distance / 2, 16 * max(terrain.cell_size)), width)
            return np.array(hit.position), width
    return _on_ground(obj, middle[None])[0], width


def _on_ground(obj: Any, points: np.ndarray) -> np.ndarray:
    terrain = sessions.terrain_of(obj)
    return np.c_[points, np.nan_to_num(terrain.ground(len(terrain.layers)).heights_at(points))]


def adopt(child: Any, obj: Any) -> Any:
    """Put a new object beside the terrain, as its child, and select it."""
    context: Any = bpy.context
    obj.users_collection[0].objects.link(child)
    child.parent, child.show_in_front, child.hide_render = obj, True, True
    context.view_layer.update()
    for other in context.view_layer.objects.selected[:]:
        other.select_set(False)
    if child.visible_get():
        child.select_set(True)
        context.view_layer.objects.active = child
    return child


def _along_curve(kind: Any, obj: Any, chosen: Any, _image: str) -> list[NewLayer]:
    followed = [item.object for item in obj.quadterra.layers]
    curve = chosen if chosen and chosen.type == "CURVE" and chosen not in followed else None
    is_drawn = False
    if curve:  # One that was drawn on the floor says nothing of heights.
        heights = following.line_of(curve, curves.spline_numbers(curve)[0], obj)[:, 2]
        is_drawn = bool(abs(heights).max() > 1e-3)
    else:
        middle, width = site(obj)
        bends = np.array([(-0.5, 0), (-0.17, 0.07), (0.17, -0.07), (0.5, 0)])
        points = _on_ground(obj, middle[:2] + width * bends)
        curve = adopt(curves.new_curve(kind.__name__, points), obj)
    return [
        NewLayer(kind(following.line_of(curve, n, obj), follow_ground=not is_drawn), curve, n)
        for n in curves.spline_numbers(curve)
    ]


def _stamp(_kind: Any, obj: Any, chosen: Any, image: str) -> list[NewLayer]:
    if image:
        shades = finish(images.shades_of(images.image_named(image)))[::-1]
        (x, y, z), width = site(obj)
        rows, columns = shades.shape
        size = width, width * rows / columns
        empty = bpy.data.objects.new(image, None)
        empty.empty_display_type, empty.empty_display_size = "CUBE", width / 2
        empty.location, empty.scale = (x, y, z), (1, rows / columns, 0.1)
        height, falloff = (float(f"{width * share:.2g}") for share in (0.2, 0.15))
        layer = Stamp(shades, x, y, size, z=z, height=height, falloff=falloff, name=image)
        return [NewLayer(layer, adopt(empty, obj))]
    if not chosen or chosen.type not in geometry.SHAPED:
        raise QuadTerraError("A stamp needs a shape", advice="select a mesh, or choose an image")
    corners, _ = geometry.surface_of(chosen, obj.matrix_world.inverted_safe()).triangles()
    placing = finish(footprint(sessions.terrain_of(obj), corners, "raise", following.LIVE_PIXELS))
    return [NewLayer(Stamp(**placing, mode="raise", name=chosen.name), chosen)]


def _lake(_kind: Any, obj: Any, chosen: Any, _image: str) -> list[NewLayer]:
    """At the selected empty, or else full to its rim at the 3D cursor or the middle of the view."""
    if chosen and chosen.type == "EMPTY" and chosen not in [i.object for i in obj.quadterra.layers]:
        return [NewLayer(Lake(*following.frame_of(chosen, obj)[:3, 3].tolist()), chosen)]
    terrain, (middle, width) = sessions.terrain_of(obj), site(obj)
    if any(cursor := bpy.context.scene.cursor.location):
        middle = _on_ground(obj, np.array([obj.matrix_world.inverted_safe() @ cursor])[:, :2])[0]
    x, y, z = middle.tolist()
    full = Lake(x, y, MAX_HEIGHT).body(terrain, len(terrain.layers))
    empty = bpy.data.objects.new("Lake", None)
    empty.empty_display_type, empty.empty_display_size = "SPHERE", width / 50
    empty.location = x, y, full.level if full.holds.any() else z + 1
    return [NewLayer(Lake(*empty.location), adopt(empty, obj))]


def _scatter(_kind: Any, obj: Any, chosen: Any, _image: str) -> list[NewLayer]:
    terrain = sessions.terrain_of(obj)
    if not chosen or not scattering.is_model(chosen):
        chosen = object_from(pine())
        chosen.location = site(obj)[0]
        adopt(chosen, obj).show_in_front = False
    return [NewLayer(scattering.new_scatter(terrain, chosen), chosen)]


STARTERS: dict[str, Callable[[Any, Any, Any, str], list[NewLayer]]] = {
    "curve": _along_curve,
    "object": _stamp,
    "point": _lake,
    "model": _scatter,
}
"""By a kind's `follows`: from the kind, the terrain's object, the selected one and an image."""
