"""Flat tiles moved, turned and scaled as their object is in a scene, and brought back again."""

from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

import numpy as np

from ..meshing.mesh import Mesh
from ..support import matrices
from ..support.errors import QuadTerraError
from .content import Collision, TileContent
from .scatter.thinning import InstanceGroup
from .tileset import Box, Tile, TileSet


def transformed(tiles: TileSet, matrix: np.ndarray) -> TileSet:
    """With the (4, 4) matrix in their vertices, boxes and errors, which suits every viewer."""
    if np.array_equal(matrix, np.eye(4)):
        return tiles
    if not (np.isfinite(matrix).all() and np.linalg.cond(matrix[:3, :3]) < 1e7):
        raise QuadTerraError(f"{tiles.name} is scaled to nothing", advice="give it a scale")
    return _moved_tiles(tiles, matrix, _stretch(tiles, matrix), matrix=matrix)


def untransformed(tiles: TileSet) -> TileSet:
    """In the terrain's own frame, but for the rounding of their vertices."""
    if tiles.matrix is None:
        return tiles
    inverse = np.linalg.inv(tiles.matrix)
    rounding = 2.0**-21 * np.abs(tiles.root.box).max() * np.linalg.norm(inverse[:3, :3], 2)
    stretch = 1 / _stretch(tiles, tiles.matrix)
    return _moved_tiles(tiles, inverse, stretch, matrix=None, rounding=float(rounding))


@dataclass(frozen=True, eq=False, kw_only=True)
class _MovedTiles(TileSet):
    original: TileSet
    by: np.ndarray

    def content(self, tile: Tile, *, collision: bool = False) -> TileContent:
        own = self.original.content(self.original.tiles[tile.key], collision=collision)
        solid = own.collision and Collision(
            {name: _wound(drawn, self.by) for name, drawn in own.collision.drawn.items()},
            own.collision.hidden and _moved_mesh(own.collision.hidden, self.by),
        )
        parts = tuple(replace(part, mesh=_moved_mesh(part.mesh, self.by)) for part in own.parts)
        return replace(own, parts=parts, collision=solid)

    def mesh(self, tile: Tile) -> Mesh:
        mesh = self.original.mesh(self.original.tiles[tile.key])
        return replace(_moved_mesh(mesh, self.by), error=tile.error)

    def instances(self, tile: Tile) -> dict[str, np.ndarray]:
        own = self.original.instances(self.original.tiles[tile.key])
        return {name: self.by @ places for name, places in own.items()}

    def instance_groups(self, tile: Tile) -> dict[str, InstanceGroup]:
        groups = self.original.instance_groups(self.original.tiles[tile.key])
        return {name: group.moved(self.by) for name, group in groups.items()}

    @property
    def vertex_step(self) -> None:
        return None


def _moved_tiles(tiles: TileSet, by: np.ndarray, stretch: float, **changes: Any) -> TileSet:
    def moved(tile: Tile) -> Tile:
        corners = np.array(list(product(*np.transpose(tile.box))))
        return replace(tile, box=Box.around(_points(corners, by)), error=tile.error * stretch)

    values: dict[str, Any] = {field.name: getattr(tiles, field.name) for field in fields(TileSet)}
    values.update(
        changes, tiles={t.key: moved(t) for t in tiles}, max_error=tiles.max_error * stretch
    )
    return _MovedTiles(**values, original=tiles, by=by)


def _stretch(tiles: TileSet, matrix: np.ndarray) -> float:
    """The most by which an error grows. That of heights is vertical."""
    return float(np.linalg.norm(matrix[:3, 2 if tiles.kind == "heights" else slice(3)], 2))


def _moved_mesh(mesh: Mesh, by: np.ndarray) -> Mesh:
    linear, normals, tangents = by[:3, :3], mesh.normals, mesh.tangents
    if normals is not None:
        normals = _directions(normals, np.linalg.inv(linear).T)
    if tangents is not None:
        sides = tangents[:, 3] * np.float32(np.sign(np.linalg.det(linear)))
        tangents = np.c_[_directions(tangents, linear), sides]
    positions, triangles = _points(mesh.positions, by), _wound(mesh.triangles, by)
    return replace(
        mesh, positions=positions, triangles=triangles, normals=normals, tangents=tangents
    )


def _points(points: np.ndarray, by: np.ndarray) -> np.ndarray:
    return matrices.moved(points, by).astype(np.float32)


def _directions(vectors: np.ndarray, by: np.ndarray) -> np.ndarray:
    turned = _times(vectors, by)
    return (turned / np.linalg.norm(turned, axis=1, keepdims=True)).astype(np.float32)


def _times(vectors: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Term by term, since a matrix product may round a shared vertex differently in two tiles."""
    return np.sum([vectors[:, axis, None] * by[:3, axis] for axis in range(3)], axis=0)


def _wound(triangles: np.ndarray, by: np.ndarray) -> np.ndarray:
    """A mirror would turn them inside out."""
    return triangles.take([0, 2, 1], axis=1) if np.linalg.det(by) < 0 else triangles
