"""Viewports and cameras, and the tiles that suit them."""

import time
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler, Vector

from ...core.tiles.choosing import Chooser
from ...core.tiles.tileset import Tile

MARGIN = 1.3
"""The frustum is this much wider for culling, so that tiles are there before the view turns."""
PROGRESS_SECONDS = 0.25
_redrawn = {"at": 0.0}
_FAR = 1e3
"""In terrain widths: from where an orthographic view is taken to look."""


class View(NamedTuple):
    matrix: np.ndarray
    """(4, 4) from the world to the view, which looks down its -z."""
    projection: np.ndarray
    height: int
    """In pixels."""

    @classmethod
    def of_region(cls, region: Any) -> "View":
        data = region.data
        return cls(np.array(data.view_matrix), np.array(data.window_matrix), region.height)

    @classmethod
    def of_camera(cls, camera: Any, depsgraph: Any) -> "View":
        render, camera = depsgraph.scene_eval.render, camera.evaluated_get(depsgraph)
        projection = camera.calc_matrix_camera(
            depsgraph,
            x=render.resolution_x,
            y=render.resolution_y,
            scale_x=render.pixel_aspect_x,
            scale_y=render.pixel_aspect_y,
        )
        matrix = camera.matrix_world.normalized().inverted_safe()
        height = render.resolution_y * render.resolution_percentage // 100
        return cls(np.array(matrix), np.array(projection), height)


def viewports() -> list[Any]:
    """The main region of each open 3D viewport."""
    manager: Any = bpy.context.window_manager
    return [
        region
        for window in ([] if bpy.app.background else manager.windows)
        for area in window.screen.areas
        if area.type == "VIEW_3D" and window.scene == bpy.context.scene
        for region in area.regions
        if region.type == "WINDOW"
    ]


def redraw() -> None:
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for area in window.screen.areas:
            if area.type in ("VIEW_3D", "FILE_BROWSER"):
                area.tag_redraw()


def show_progress() -> None:
    """Often enough for a progress bar, and seldom enough to leave the processor to the work."""
    if time.monotonic() > _redrawn["at"] + PROGRESS_SECONDS:
        _redrawn["at"] = time.monotonic()
        redraw()


def choose(
    chooser: Chooser, world: Any, view: View, error: float, *, boxes: bool, cull: bool
) -> list[Tile]:
    """`world` is the terrain's matrix, and `error` in pixels."""
    to_view = view.matrix @ np.array(world)
    scales = np.linalg.norm(to_view[:3, :3], axis=0)
    if not abs(np.linalg.det(to_view)) > 0:
        return [chooser.tiles.root]
    to_terrain = np.linalg.inv(to_view)
    eye = to_terrain[:3, 3]
    focal = abs(view.projection[1, 1]) * view.height / 2 * scales.max()
    if view.projection[3, 3]:
        # The error's size on screen is the same at any distance, as it nearly is from far away.
        box = chooser.tiles.root.box
        distance = _FAR * box.size.max()
        eye = box.centre + to_terrain[:3, 2] / np.linalg.norm(to_terrain[:3, 2]) * distance
        focal *= distance
    else:
        focal /= scales.min()
    x, y, _, w = view.projection @ to_view
    planes = MARGIN * w + np.array([x, -x, y, -y]) if cull else None
    if boxes:  # As exported: they do not depend on the screen.
        return chooser.choose(to_terrain[:3, 3], error, switch_boxes=True, planes=planes)
    return chooser.choose(eye, error, focal=focal, planes=planes)


def frame(obj: Any, low: Any, high: Any) -> None:
    """Look at this box of a terrain from the south-west, with clipping and shading to suit it."""
    low, high = (obj.matrix_world @ Vector(corner) for corner in (low, high))
    size = (high - low).length or 1.0
    distance = size + abs(high.z - low.z) / 2
    for space in _spaces():
        space.clip_start, space.clip_end = size / 5000, size * 20
        # Outlines would look like seams between tiles.
        space.shading.color_type, space.shading.show_object_outline = "TEXTURE", False
        if space.shading.type == "SOLID" and space.shading.studio_light == "Default":
            space.shading.studio_light = "outdoor.sl"
        view = space.region_3d
        view.view_perspective = "PERSP"
        view.view_rotation = Euler((1.05, 0, -0.35)).to_quaternion()
        view.view_location, view.view_distance = (low + high) / 2, distance * space.lens / 50


def reach(obj: Any, low: Any, high: Any) -> None:
    """Let the viewports see across this box of a terrain."""
    size = (obj.matrix_world.to_3x3() @ Vector(high - low)).length
    for space in _spaces():
        space.clip_end = max(space.clip_end, 4 * size)


def _spaces() -> list[Any]:
    """The 3D views of every workspace."""
    areas = (area for screen in bpy.data.screens for area in screen.areas)
    return [area.spaces.active for area in areas if area.type == "VIEW_3D"]
