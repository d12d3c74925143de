"""The finest tiles of an area as one mesh, with what the terrain knows at each place."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..meshing.mesh import NO_MESH, Mesh
from ..support.steps import Progress, Steps
from ..terrain.base import Terrain
from ..terrain.heights.relief import steepness
from ..terrain.stack.maps import EROSION_MAPS
from ..tree import Rect
from .build import tiler_for
from .tileset import Tile, TileSet

MAX_WEIGHTS = 32
"""Only the commonest materials get an attribute."""
_SQUARES = 1 << 16
"""No edge is longer than the side of a square, of which the area has this many."""

Area = tuple[float, float, float, float]
"""West, south, east and north, in metres."""
Values = dict[str | int, np.ndarray]
"""By a map's name or a palette index."""


class FinestSurface(NamedTuple):
    mesh: Mesh
    attributes: dict[str, np.ndarray]
    """float32 for each vertex of heights, and for each triangle of voxels."""


def site_area(terrain: Terrain) -> Area:
    """Without the horizon."""
    rect = Rect(*terrain.defaults.get("site", terrain.cell_rect))
    dx, dy = terrain.cell_size
    return rect.x0 * dx, rect.y0 * dy, rect.x1 * dx, rect.y1 * dy


def tiles_in(tiles: TileSet, area: Area, max_triangles: float) -> list[Tile]:
    """The finest that cover the area with so many triangles, or else the root."""

    def share(tile: Tile) -> float:
        low, high = np.array(tile.box)[:, :2]
        inside = np.minimum(high, area[2:]) - np.maximum(low, area[:2])
        return math.prod(inside / (high - low)) if (inside > 0).all() else 0.0

    chosen = [tiles.root] if share(tiles.root) else []
    while any(tile.children for tile in chosen):
        finer = [t for tile in chosen for t in tiles.children(tile) or [tile] if share(t)]
        if sum(tile.triangle_count * share(tile) for tile in finer) > max_triangles:
            break
        chosen = finer
    return chosen


def solid_meshes(tiles: TileSet, terrain: Terrain, chosen: list[Tile]) -> Iterator[Mesh]:
    """What can be stood on: no skirts, water or flowers."""
    tiles = replace(tiles, palette=terrain.palette, tiler=tiler_for(tiles, terrain))
    for tile in chosen:
        if tiles.kind == "heights":
            yield replace(mesh := tiles.mesh(tile), triangles=mesh.surface)
            continue
        content = tiles.content(tile, collision=True)
        assert content.collision
        drawn, hidden = content.collision
        yield from (
            replace(p.mesh, triangles=drawn[p.name]) for p in content.parts if p.name in drawn
        )
        yield from [hidden] if hidden else ()


def finest_surface(
    tiles: TileSet, terrain: Terrain, chosen: list[Tile], area: Area
) -> Steps[FinestSurface]:
    """The triangles that reach into the area. Those of heights are split to hold the attributes."""
    cell, pieces = max(terrain.cell_size), []
    low, high = np.array(tiles.root.box)[:, :2]
    size = np.minimum(high, area[2:]) - np.maximum(low, area[:2])
    longest = max(math.sqrt(abs(math.prod(size)) / _SQUARES), 1.5 * cell)
    for done, mesh in enumerate(solid_meshes(tiles, terrain, chosen)):
        yield Progress("Joining the ground", min(done, len(chosen)), len(chosen))
        if tiles.kind == "voxels":
            mesh = replace(mesh, triangles=mesh.triangles[_reaches(_corners(mesh), area)])
            pieces.append((_welded(mesh.positions, mesh.triangles)[0], _face_values(mesh)))
        elif len((mesh := _split(mesh, area, longest)).triangles):
            level = min(max(chosen[done].key.level, 0), int(math.log2(longest / cell)))
            pieces.append((mesh, _vertex_values(terrain, mesh.positions, level)))
    if not pieces:
        return FinestSurface(NO_MESH, {})
    starts = np.cumsum([0, *(len(mesh.positions) for mesh, _ in pieces)], dtype=np.int32)
    whole, kept = _welded(
        np.concatenate([mesh.positions for mesh, _ in pieces]),
        np.concatenate(
            [m.triangles + start for (m, _), start in zip(pieces, starts, strict=False)]
        ),
    )
    attributes = _named(terrain, [values for _, values in pieces])
    if tiles.kind == "heights":
        attributes = {name: values.take(kept) for name, values in attributes.items()}
    return FinestSurface(whole, attributes)


def _corners(mesh: Mesh) -> np.ndarray:
    return mesh.positions.take(mesh.triangles, axis=0)


def _reaches(corners: np.ndarray, area: Area) -> np.ndarray:
    a, b, c = corners[..., :2].transpose(1, 0, 2)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    # A wall on the area's border belongs to it.
    is_wall = (low == high) & (low <= area[2:]) & (high >= area[:2])
    return (is_wall | (low < area[2:]) & (high > area[:2])).all(axis=1)


def _split(mesh: Mesh, area: Area, longest: float) -> Mesh:
    """Both triangles at a long edge halve it sooner or later, so no crack opens."""
    corners = _corners(mesh)
    done: list[np.ndarray] = [np.zeros((0, 3, 3), np.float32)]
    while len(corners := corners[_reaches(corners, area)]):
        edges = (np.roll(corners, -1, axis=1) - corners)[..., :2]
        lengths = np.hypot(edges[..., 0], edges[..., 1])
        is_long = (lengths > longest).any(axis=1)
        done.append(corners[~is_long])
        rows, first = np.flatnonzero(is_long), lengths[is_long].argmax(axis=1)
        a, b, c = (corners[rows, (first + step) % 3] for step in range(3))
        middle = (a + b) / 2
        corners = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    points = np.concatenate(done).reshape(-1, 3)
    return _welded(points, np.arange(len(points), dtype=np.int32).reshape(-1, 3))[0]


def _welded(points: np.ndarray, triangles: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """With one vertex at each place in use, and which of `points` those are."""
    used = np.flatnonzero(np.bincount(triangles.ravel()))
    x, y, z = (points.take(used, axis=0) + np.float32(0)).view(np.uint32).astype(np.int64).T
    columns = np.unique(y << 32 | x, return_inverse=True)[1].astype(np.int64)
    _, first, inverse = np.unique(columns << 32 | z, return_index=True, return_inverse=True)
    numbers = np.zeros(len(points), np.int32)
    numbers[used] = inverse
    return Mesh(points[used[first]], numbers.take(triangles), 0.0), used[first]


def _vertex_values(terrain: Terrain, points: np.ndarray, level: int) -> Values:
    samples = np.rint(points[:, :2] / terrain.cell_size / 2**level).astype(np.int64)
    rect = Rect.around(samples)
    x, y = (samples - rect[:2]).T
    maps = {name: terrain.map_window(name, rect, level) for name in EROSION_MAPS}
    windows = {"slope": steepness(terrain, rect, level).mean, **maps}
    both = (*windows.items(), *terrain.material_weights(rect, level).items())
    return {name: np.nan_to_num(window[y, x]) for name, window in both}


def _face_values(mesh: Mesh) -> Values:
    a, b, c = _corners(mesh).transpose(1, 0, 2)
    found: Values = {"slope": 90 - 90 * np.sign(np.cross(b - a, c - a)[:, 2])}
    if mesh.vertex_materials is not None:
        indices = mesh.vertex_materials.take(mesh.triangles[:, 0])
        found |= {index: indices == index for index in np.unique(indices).tolist() if index}
    return found


def _named(terrain: Terrain, pieces: list[Values]) -> dict[str, np.ndarray]:
    """A small palette has all its attributes, so that none comes and goes with an edit."""
    amounts = np.zeros(len(terrain.palette) + 1)
    for piece in pieces:
        for index in filter(piece.__contains__, range(len(amounts))):
            amounts[index] += piece[index].sum()
    names: dict[str, str | int] = {name: name for name in ("slope", *EROSION_MAPS)}
    for index in sorted((np.argsort(-amounts[1:], kind="stable")[:MAX_WEIGHTS] + 1).tolist()):
        # Blender keeps 63 bytes of a name.
        label = terrain.palette.get(index).name.encode(errors="replace")[:48]
        name = f"weight_{label.decode(errors='ignore') or index}"
        names[f"{name}_{index}" if name in names else name] = index
    return {
        name: np.concatenate([p.get(key, 0 * p["slope"]) for p in pieces], dtype=np.float32)
        for name, key in names.items()
    }
