"""Viewports and cameras."""

import time
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Vector

from ...core.tiles.viewing import View

PROGRESS_SECONDS = 0.25
_redrawn = {"at": 0.0}


def of_region(region: Any) -> View:
    data = region.data
    return View(np.array(data.view_matrix), np.array(data.window_matrix), region.height)


def of_camera(camera: Any, depsgraph: Any) -> View:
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
    return View(np.array(matrix), np.array(projection), height)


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
