"""Promises 1 and 2 for height tiles, from their triangles alone."""

from typing import NamedTuple

import numpy as np

from ...meshing.heights.skirts import MAX_LEAN, SIDES, overhangs, profile
from ...meshing.mesh import Mesh
from ...support.steps import Progress, Steps
from ...tree import Node
from ..globe import Globe
from ..tileset import TileSet, facing
from .measuring import measure
from .sampling import Sampler


class Side(NamedTuple):
    top: np.ndarray
    """The surface's profile along the side."""
    bottom: np.ndarray
    """That of the skirt's lower edge, or of the surface where it has none."""
    vertices: dict[int, bytes]
    """Position and normal, by place along the side."""


def check_heights(tiles: TileSet, sampler: Sampler) -> Steps[list[str]]:
    terrain, grid, globe = sampler.terrain, sampler.grid, sampler.globe
    size, cell = grid.size, np.array(terrain.cell_size)
    if not np.allclose(tiles.span, size * cell):
        return [f"The source's cells are {cell[0]:g} m wide, the tiles' {tiles.span[0] / size:g} m"]
    if grid.square(grid.root).overlap(grid.cells) != grid.cells:
        return ["The source reaches beyond the tiles"]
    if globe and not np.allclose(globe.transform, np.array(tiles.transform), rtol=0, atol=1e-3):
        return ["The tiles do not lie where the source does on the globe"]
    # What float32, and text, can blur.
    rounding = 1e-6 + 2.0**-21 * max(np.abs(terrain.height_range() or 0))
    rounding += 2.0**-21 * max(globe.reach) if globe else tiles.rounding

    faults, sides = [], {}
    for tile in tiles:
        mesh = tiles.mesh(tile)
        places, z, misses = on_grid(mesh, tiles.places(tile), cell, globe)
        if not misses.max() <= 0.05 * cell.min() + rounding:
            return [f"Tile {tile.label} has vertices off the source's grid"]
        allowed = tile.error if tile.children else min(tile.error, tiles.max_error)
        x, y, top = (values.take(mesh.surface.T) for values in (*places, z))
        error = measure(sampler, tile.key, x, y, top)
        if error > allowed + rounding:
            faults.append(
                f"Tile {tile.label} is {error:.6g} m from the source, past {allowed:.6g} m"
            )
        sides[tile.key] = _sides(mesh, places, z, sampler, tile.key)
        if tile.children:
            bare = [key for key in tile.key.children() if key not in tile.children]
            faults += [f"Tile {tile.label} lacks a child" for k in bare if _ground_area(sampler, k)]
        elif _area(places, mesh.surface) != _ground_area(sampler, tile.key):
            faults.append(f"Tile {tile.label} does not cover exactly the ground under it")
        yield Progress("Checking tiles", len(sides), len(tiles))
    return faults + _check_seams(tiles, sides, rounding)


def on_grid(
    mesh: Mesh, places: np.ndarray | None, cell: np.ndarray, globe: Globe | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vertices' (2, n) columns and rows, their heights, and the metres they are off those."""
    positions = mesh.positions
    if places is None:
        places = ((globe.unbend(positions) if globe else positions[:, :2]) / cell).round()
    z, misses = positions[:, 2], abs(positions[:, :2] - places * cell)
    if globe:
        # A skirt may lean. Its triangles are (top, hem, next hem) and (top, next hem, next top).
        first, hem, last = mesh.triangles[len(mesh.surface) :].T
        top = np.where(last > mesh.surface.max(initial=0), first, last)
        places = places.copy()
        places[hem] = places[top]
        z, misses = globe.measure(positions, places * cell)
        misses[hem] -= MAX_LEAN * (z[top] - z[hem])
    return places.astype(np.int32).T, z, misses


def _check_seams(tiles: TileSet, sides: dict[Node, list[Side]], rounding: float) -> list[str]:
    faults = []
    for tile in tiles:
        for side, step in SIDES.items():
            if (key := tile.key.moved(*step)) in sides:
                ours, theirs = sides[tile.key][side], sides[key][side ^ 1]
                if any(
                    theirs.vertices.get(place) != vertex and _covers(theirs.top, place)
                    for place, vertex in ours.vertices.items()
                ):
                    other = tiles.tiles[key].label
                    faults.append(f"Tile {tile.label} has border vertices that {other} lacks")
    for key, side, other in facing(sides):
        ours, theirs = sides[key][side], sides[other][side ^ 1]
        gap = max(overhangs(ours.bottom, theirs.top)[0], overhangs(theirs.bottom, ours.top)[0])
        if gap > rounding:
            labels = " and ".join(tiles.tiles[one].label for one in (key, other))
            faults.append(f"A gap of {gap:.3g} m opens between tiles {labels}")
    return faults


def _covers(line: np.ndarray, place: int) -> bool:
    return bool(line.size) and not np.isnan(np.interp(place, *line, left=np.nan, right=np.nan))


def _sides(
    mesh: Mesh, places: np.ndarray, z: np.ndarray, sampler: Sampler, key: Node
) -> list[Side]:
    x0, y0, x1, y1 = sampler.grid.square(key)
    assert mesh.normals is not None
    all_edges = mesh.surface[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    found = []
    for side, line in enumerate((y0, y1, x0, x1)):
        along, on = places[side // 2], places[1 - side // 2] == line
        edges = all_edges[on[all_edges[:, 0]] & on[all_edges[:, 1]]]
        # A stretch is closed down to the lower edge of its skirt only if both triangles are there.
        skirt = mesh.triangles[len(mesh.surface) :]
        skirt = skirt[on[skirt].all(axis=1) & (np.ptp(along[skirt], axis=1) > 0)]
        lowest = {}
        if len(skirt) >= 2 * len(edges):
            for vertex in sorted(np.unique(skirt).tolist(), key=z.__getitem__, reverse=True):
                lowest[along[vertex]] = z[vertex]
        hem = np.array([lowest.get(along[vertex], z[vertex]) for vertex in edges.ravel()])
        vertices = {
            int(along[v]): mesh.positions[v].tobytes() + mesh.normals[v].tobytes()
            for v in np.unique(edges)
        }
        found.append(Side(profile(along[edges], z[edges]), profile(along[edges], hem), vertices))
    return found


def _area(places: np.ndarray, triangles: np.ndarray) -> int:
    """In halves of a cell. Flipped and overlapping triangles make it too large."""
    x, y = places.astype(np.int64)[:, triangles.T]
    return int(abs((x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])).sum())


def _ground_area(sampler: Sampler, key: Node) -> int:
    """In halves of a cell: a cell with four heights is whole, one with three a half."""
    area = 0
    for part in sampler.sources(key, sampler.lattice(key.level)):
        samples = sampler.samples(*part)
        valid = (~np.isnan(samples.heights[1:-1, 1:-1])).view(np.uint8)
        corners = valid[1:, 1:] + valid[1:, :-1] + valid[:-1, 1:] + valid[:-1, :-1]
        halves = np.maximum(corners, 2).astype(np.int64) - 2
        area += int(np.diff(samples.rows[1:-1]) @ halves @ np.diff(samples.columns[1:-1]))
    return area
