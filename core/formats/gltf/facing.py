"""A large part of a block mesh as pieces that each face one way.

Such a piece can count its vertices in 16 bits, and all of them can share their normals.
"""

from dataclasses import replace

import numpy as np

from ...tiles.content import Part

VERTICES = 1 << 15
"""A piece ends with the plane that takes it past this many."""
_BITS = 12


def pieces(part: Part) -> list[Part]:
    """The largest first. A piece's normals are one row, broadcast."""
    mesh = part.mesh
    if not part.shading.is_faceted or len(mesh.positions) < VERTICES // 2:
        return [part]
    assert mesh.normals is not None and mesh.vertex_materials is not None
    if np.count_nonzero(mesh.normals) > len(mesh.normals):  # The blocks were turned.
        return [part]
    owners = _owners(mesh.positions, mesh.normals)
    triangle_owners = owners.take(mesh.triangles[:, 0])
    numbers, found = np.empty(len(owners), np.int32), []
    for vertices, triangles in zip(_grouped(owners), _grouped(triangle_owners), strict=True):
        numbers[vertices] = np.arange(len(vertices), dtype=np.int32)
        piece = replace(
            mesh,
            positions=mesh.positions.take(vertices, axis=0),
            triangles=numbers.take(mesh.triangles.take(triangles, axis=0)),
            normals=np.broadcast_to(mesh.normals[vertices[0]], (len(vertices), 3)),
            vertex_materials=mesh.vertex_materials.take(vertices),
            skirt_count=int(np.count_nonzero(triangles >= len(mesh.surface))),
        )
        found.append(replace(part, mesh=piece))
    return sorted(found, key=lambda piece: -len(piece.mesh.positions))


def _owners(positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Each vertex's piece. Faces of different planes share no vertex, so planes stay whole."""
    slots = np.empty(len(positions), np.uint16)
    for batch in (slice(first, first + VERTICES) for first in range(0, len(slots), VERTICES)):
        x, y, z = (positions[batch] * normals[batch]).T
        facings = (normals[batch] @ np.array([1, 2, 3], np.float32) + 3).astype(np.uint16)
        # A hash of the plane's distance from the origin. Adding 0 turns -0 into 0.
        planes = (x + y + z + 0).view(np.uint32) * np.uint32(2654435761) >> 32 - _BITS
        slots[batch] = facings << _BITS | planes
    counts = np.bincount(slots, minlength=7 << _BITS).reshape(7, -1)
    table = (counts.cumsum(axis=1, dtype=np.int64) - counts) // VERTICES * 7 + np.arange(
        7, dtype=np.int64
    )[:, None]
    return table.astype(np.min_scalar_type(table.max())).take(slots)


def _grouped(owners: np.ndarray) -> list[np.ndarray]:
    counts = np.bincount(owners)
    return np.split(
        np.argsort(owners, kind="stable"), counts[counts > 0].cumsum(dtype=np.int64)[:-1]
    )
