"""Arrays into and out of Blender, in bulk."""

from typing import Any

import bpy
import numpy as np

_FIELDS = {"FLOAT_VECTOR": "vector", "FLOAT2": "vector"} | dict.fromkeys(
    ("FLOAT", "INT", "BOOLEAN"), "value"
)
_FIELDS |= dict.fromkeys(("FLOAT_COLOR", "BYTE_COLOR"), "color")
_FIELDS |= {"FLOAT4X4": "value", "FLOAT_COLOR": "color"}
_TYPES = {"INT": np.int32, "BOOLEAN": bool}
_HAS_FREE_NORMALS = bpy.app.version >= (4, 5)


def fill_mesh(
    mesh: Any,
    positions: np.ndarray,
    faces: np.ndarray,
    normals: np.ndarray | None = None,
    *,
    smooth: bool = False,
    uvs: np.ndarray | None = None,
    slots: np.ndarray | None = None,
) -> None:
    """Replace a mesh's geometry. `faces` is (m, 3 or 4), `uvs` (corners, 2) and `slots` (m,)."""
    mesh.clear_geometry()
    if not len(faces):
        return
    mesh.vertices.add(len(positions))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    _write(mesh, "position", "FLOAT_VECTOR", "POINT", positions)
    _write(mesh, ".corner_vert", "INT", "CORNER", faces)
    mesh.polygons.foreach_set(
        "loop_start", np.arange(0, faces.size, faces.shape[1], dtype=np.int32)
    )
    mesh.update(calc_edges=True)
    if not smooth and normals is None:
        # `shade_flat` takes one face at a time.
        _write(mesh, "sharp_face", "BOOLEAN", "FACE", np.ones(len(faces), bool))
    if uvs is not None:
        mesh.uv_layers.new(name="UVMap", do_init=False)
        _write(mesh, "UVMap", "FLOAT2", "CORNER", uvs)
    if slots is not None and slots.any():
        _write(mesh, "material_index", "INT", "FACE", slots)
    if normals is not None and _HAS_FREE_NORMALS:
        _write(mesh, "custom_normal", "FLOAT_VECTOR", "POINT", normals)
    elif normals is not None:
        mesh.normals_split_custom_set_from_vertices(normals.tolist())


def fill_points(mesh: Any, name: str, matrices: np.ndarray) -> None:
    """Replace a mesh's geometry by a vertex for each of (n, 4, 4), which it has as an attribute."""
    mesh.clear_geometry()
    if len(matrices):
        mesh.vertices.add(len(matrices))
        _write(mesh, "position", "FLOAT_VECTOR", "POINT", matrices[:, :3, 3])
        _write(mesh, name, "FLOAT4X4", "POINT", matrices.swapaxes(1, 2))
        # A shader's random number for an instance stays the same while others come and go.
        x, y = matrices[:, :2, 3].astype(np.float32).view(np.int32).T
        _write(mesh, "id", "INT", "POINT", (x >> 4) * np.int32(92821) ^ y >> 4)
    mesh.update()


def set_colors(mesh: Any, name: str, colors: np.ndarray) -> None:
    _write(mesh, name, "FLOAT_COLOR", "POINT", colors)


def move_vertices(mesh: Any, positions: np.ndarray) -> None:
    _write(mesh, "position", "FLOAT_VECTOR", "POINT", positions)
    mesh.update()


def set_attribute(
    mesh: Any, name: str, domain: str, values: np.ndarray, kind: str = "FLOAT"
) -> None:
    if len(values):
        _write(mesh, name, kind, domain, values)


def attribute_of(mesh: Any, name: str) -> np.ndarray:
    """(n, 1) floats or (n, 4) colours. A mesh without geometry has none."""
    is_color = name in mesh.color_attributes
    return _attribute(mesh, name, np.float32, 4 if is_color else 1, 0)


def positions_of(mesh: Any) -> np.ndarray:
    return _attribute(mesh, "position", np.float32, 3, len(mesh.vertices))


def triangles_of(mesh: Any) -> np.ndarray:
    vertices = _attribute(mesh, ".corner_vert", np.int32, 1, len(mesh.loops))
    return vertices.take(_read(mesh.loop_triangles, "loops", np.uint32, 3))


def slots_of(mesh: Any) -> np.ndarray:
    """The material slot of each of `triangles_of`."""
    slots = _attribute(mesh, "material_index", np.int32, 1, len(mesh.polygons))
    return slots.take(_read(mesh.loop_triangle_polygons, "value", np.int32, 1)[:, 0])


def corners_of(mesh: Any) -> np.ndarray:
    """(triangles, 3, 12) float32: position, normal, UV and linear colour, which may be white."""
    vertices = _attribute(mesh, ".corner_vert", np.int32, 1, len(mesh.loops))[:, 0]
    corners = np.ones((len(vertices), 12), np.float32)
    corners[:, :3] = positions_of(mesh).take(vertices, axis=0)
    corners[:, 3:6] = _read(mesh.corner_normals, "vector", np.float32, 3)
    if layer := next((layer for layer in mesh.uv_layers if layer.active_render), None):
        corners[:, 6:8] = _read(layer.uv, "vector", np.float32, 2)
    if painted := mesh.color_attributes:
        chosen = painted[max(painted.render_color_index, 0)]
        colors = _read(chosen.data, "color", np.float32, 4)
        corners[:, 8:] = colors.take(vertices, axis=0) if chosen.domain == "POINT" else colors
    return corners.take(_read(mesh.loop_triangles, "loops", np.uint32, 3), axis=0)


def uvs_of(mesh: Any) -> np.ndarray:
    """(corners, 2)"""
    return _read(mesh.uv_layers[0].uv, "vector", np.float32, 2)


def pixels_of(image: Any) -> np.ndarray:
    """(rows, columns, channels) float32, with row 0 at the bottom."""
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def set_pixels(image: Any, pixels: np.ndarray) -> None:
    """`pixels` is (rows, columns, 3 or 4), uint8 or from 0 to 1, with row 0 at the bottom."""
    rgba = np.ones((*pixels.shape[:2], 4), np.float32)
    rgba[..., : pixels.shape[2]] = pixels / np.float32(255 if pixels.dtype == np.uint8 else 1)
    if tuple(image.size) != rgba.shape[1::-1]:
        image.scale(*rgba.shape[1::-1])
    image.pixels.foreach_set(rgba.ravel())
    image.update()
    image.update_tag()


def _write(mesh: Any, name: str, kind: str, domain: str, values: np.ndarray) -> None:
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, domain)
    flat = np.ascontiguousarray(values, _TYPES.get(kind, np.float32)).ravel()
    # Blender copies a buffer whole only if it is writable.
    attribute.data.foreach_set(_FIELDS[kind], np.require(flat, requirements="W"))


def _attribute(mesh: Any, name: str, dtype: type, width: int, count: int) -> np.ndarray:
    """Blender copies an attribute whole, but a vertex's or a face's properties one by one."""
    if attribute := mesh.attributes.get(name):
        return _read(attribute.data, _FIELDS[attribute.data_type], dtype, width)
    return np.zeros((count, width), dtype)


def _read(items: Any, field: str, dtype: type, width: int) -> np.ndarray:
    values = np.empty((len(items), width), dtype)
    items.foreach_get(field, values.ravel())
    return values
