"""What is drawn over the tiles in viewports: tints and boxes. It changes nothing in the file."""

import time
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...core.materials.colors import to_linear
from ...core.tiles.build import tiler_for
from ...core.tiles.choosing import switch_box
from ...core.tiles.tileset import Box, TileSet
from ...core.tree import Node
from ..data import arrays, sessions
from ..jobs import tasks
from . import shading, tints
from .meshes import SHAPE, is_stand_in
from .objects import TileObjects

OPACITY = 0.4
NEARER = 0.998
"""A tint is drawn at this share of its tile's distance from the eye, so that it wins."""
_CORNERS = np.indices((2, 2, 2), dtype=np.int64).reshape(3, -1).T
_EDGES = [n for a in range(8) for bit in (1, 2, 4) if not a & bit for n in (a, a | bit)]
_handles: list[Any] = []


def box_lines(box: Box) -> np.ndarray:
    """(24, 3): the ends of its edges."""
    return np.array(box, np.float32)[_CORNERS[_EDGES], (0, 1, 2)]


def _draw() -> None:
    context: Any = bpy.context
    if not sessions.is_any_shown() or not context.space_data.overlay.show_overlays:
        return
    matrices: Any = gpu.matrix
    for obj in sessions.terrains(context.scene):
        session, preview = sessions.session_of(obj), obj.quadterra.preview
        if not session.chooser or not session.shown:
            continue
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.blend_set("ALPHA")
        if preview.tint != "NONE":
            with matrices.push_pop():
                matrices.load_matrix(_nearer(context) @ obj.matrix_world)
                _draw_tints(obj, session.chooser.tiles, session)
        with matrices.push_pop():
            matrices.multiply_matrix(obj.matrix_world)
            _draw_boxes(preview, session.chooser.tiles, session.shown)
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")


def _nearer(context: Any) -> Any:
    view = context.region_data
    if view.is_perspective:
        return Matrix.Scale(NEARER, 4) @ view.view_matrix
    return Matrix.Translation((0, 0, view.view_distance * (1 - NEARER))) @ view.view_matrix


def _draw_boxes(preview: Any, tiles: TileSet, shown: set[Node]) -> None:
    boxes: list[tuple[Node, Box]] = []
    if preview.show_boxes:
        boxes += [(key, tiles.tiles[key].box) for key in shown & tiles.tiles.keys()]
    if preview.show_switch_boxes:
        near = (shown | {key.parent() for key in shown}) & tiles.tiles.keys()
        switching = [tiles.tiles[key] for key in near if tiles.tiles[key].children]
        boxes += [(t.key, switch_box(tiles, t, preview.screen_error)) for t in switching]
    shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
    for level in {key.level for key, _ in boxes}:
        lines: Any = np.vstack([box_lines(box) for key, box in boxes if key.level == level])
        shader.uniform_float("color", (*tints.depth_color(tiles.root.key.level - level), 1))
        batch_for_shader(shader, "LINES", {"pos": lines}).draw(shader)


def _draw_tints(obj: Any, tiles: TileSet, session: sessions.Session) -> None:
    """Tints that are not ready within a slice of time follow in the next frames."""
    shader: Any = gpu.shader.from_builtin("IMAGE")
    state, by_key, kept = obj.quadterra, TileObjects(obj).by_key, session.notes.get("tints", {})
    deadline = time.perf_counter() + tasks.SLICE_SECONDS
    session.notes["tints"] = drawn = {}
    for key in (session.shown or set()) & by_key.keys():
        mesh = by_key[key].data
        if session.is_editing and is_stand_in(by_key[key]):
            continue
        mark = key, mesh.get(SHAPE), state.content, state.preview.tint, state.preview.trait
        if mark not in kept and time.perf_counter() > deadline:
            session.notes["unfinished"] = True
        elif len(mesh.polygons):
            batch, texture = drawn[mark] = kept.get(mark) or _tint(obj, tiles, key, mesh, shader)
            shader.uniform_sampler("image", texture)
            batch.draw(shader)


def _tint(obj: Any, tiles: TileSet, key: Node, mesh: Any, shader: Any) -> tuple[Any, Any]:
    preview = obj.quadterra.preview
    positions, triangles = arrays.positions_of(mesh), arrays.triangles_of(mesh)
    tiler = tiler_for(tiles, sessions.terrain_of(obj)) if obj.quadterra.header else None
    if preview.tint == "DEPTH" or not tiler:
        pixels = np.array([[[*tints.depth_color(tiles.root.key.level - key.level), 1]]]) * 255
        uvs = np.zeros((len(positions), 2))
    elif preview.tint == "TRAIT" and tiler.vertex_step:  # Blocks have sides, too.
        pixels = shading.palette_pixels(tints.trait_colors(tiler.palette, preview.trait))
        positions, uvs = positions[triangles.ravel()], arrays.uvs_of(mesh)
        triangles = np.arange(len(uvs), dtype=np.int32).reshape(-1, 3)
    else:
        terrain, (rect, level) = tiler.terrain, tiler.lattice(key)
        pixels = tints.from_above(terrain, rect, level, preview.tint, preview.trait)
        samples = positions[:, :2] / terrain.cell_size / 2**level - rect[:2]
        uvs = (samples + 0.5 * (not tiler.vertex_step)) / rect.shape[::-1]
    rgba = np.dstack([to_linear(pixels[..., :3] / 255), np.full(pixels.shape[:2], OPACITY, "f4")])
    data = gpu.types.Buffer("FLOAT", rgba.size, rgba.ravel())  # pyright: ignore
    content: Any = {"pos": positions, "texCoord": np.ascontiguousarray(uvs, np.float32)}
    return (
        batch_for_shader(shader, "TRIS", content, indices=triangles),  # pyright: ignore
        gpu.types.GPUTexture(rgba.shape[1::-1], format="RGBA16F", data=data),  # pyright: ignore
    )


def register() -> None:
    if not bpy.app.background:
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
