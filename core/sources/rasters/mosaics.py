"""Many files as one grid: by their coordinates, or by names such as island_x0_y1."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference, parse_crs
from ...tree import Rect
from .alignment import Alignment
from .raster import Codes, Raster, shifted
from .units import cell_size_of, in_metres

Placed = list[tuple[Raster, Rect]]

_TILE_NAME = re.compile(r"(?i)(.*?)[_\- ]?([xy])(-?\d+)[_\- ]?(?!\2)[xy](-?\d+)(\D.*|)")
# Edges are compared between this many tiles and their neighbours.
_COMPARED_TILES = 12


def mosaics(grids: Sequence[Raster], settings: RasterSettings) -> list[Raster]:
    """One grid in metres for each lattice among the files, the finest first."""
    if len(grids) == 1:
        return [in_metres(grids[0], settings)]
    if not all(grid.georeference for grid in grids):
        return [_joined(_by_name(grids, settings), settings)]
    joined = [_joined(placed, settings) for placed in _by_coordinates(_unwrapped(grids))]
    return sorted(
        joined, key=lambda grid: np.prod(cell_size_of(grid, RasterSettings()), dtype=float)
    )


def mosaic_name(path: Path) -> str:
    stem = path.name.split(".")[0] if path.name.lower().endswith((".zip", ".gz")) else path.stem
    tile = _TILE_NAME.fullmatch(stem)
    return path.resolve().name if path.is_dir() else (tile and tile[1]) or stem


def _unwrapped(grids: Sequence[Raster]) -> Sequence[Raster]:
    """Files in degrees on both sides of the 180th meridian meet there, as 179 to 181."""
    places = [grid.georeference for grid in grids if grid.georeference]
    if not all(place.crs and parse_crs(place.crs).is_geographic for place in places):
        return grids
    wests = np.array([place.transform[2] for place in places])
    turns = 360.0 * (wests < 0)
    if np.ptp(wests + turns) >= min(np.ptp(wests), 180) - 1e-6:
        return grids
    return [
        replace(grid, georeference=Georeference(crs, (a, b, c + turn, d, e, f)))
        for grid, (crs, (a, b, c, d, e, f)), turn in zip(grids, places, turns.tolist(), strict=True)
    ]


def _by_coordinates(grids: Sequence[Raster]) -> list[Placed]:
    lattices: list[Placed] = []
    for grid in grids:
        for placed in lattices:
            first = placed[0][0].georeference
            assert first and grid.georeference
            if shift := Alignment(grid.georeference, first).shift(grid.rect):
                placed.append((grid, shifted(grid.rect, *shift)))
                break
        else:
            lattices.append([(grid, grid.rect)])
    for placed in lattices:
        latest = {rect: grid for grid, rect in placed}
        for grid, rect in placed:
            if latest[rect] is not grid and _hides(latest[rect], grid):
                raise QuadTerraError(
                    f"{latest[rect].name} covers all of {grid.name}",
                    advice="give only the files that hold the heights",
                )
    return lattices


def _hides(upper: Raster, lower: Raster) -> bool:
    """Downloads come with masks and hill shades of the same size. A patch is mostly void."""
    known = changed = 0
    for strip in lower.strips():
        above, below = upper.metres(strip), lower.metres(strip)
        known += np.count_nonzero(below == below)
        changed += np.count_nonzero(np.abs(above - below) > 0.01)
    return bool(changed > 0.75 * known)


def _by_name(grids: Sequence[Raster], settings: RasterSettings) -> Placed:
    tiles: dict[tuple[int, int], Raster] = {}
    for grid in grids:
        name = _TILE_NAME.fullmatch(grid.name)
        if not name:
            unplaced = (
                grid if not grid.georeference else next(g for g in grids if not g.georeference)
            )
            raise QuadTerraError(
                f"{unplaced.name} cannot be joined with the other files",
                "coordinates in all of them, or names such as island_x0_y0.png",
            )
        x, y = map(int, name.group(3, 4) if name[2] in "xX" else name.group(4, 3))
        if (other := tiles.setdefault((x, y), grid)) is not grid:
            raise QuadTerraError(f"{other.name} and {grid.name} are the same tile")
    widths = {x: grid.shape[1] for (x, _), grid in tiles.items()}
    heights = {y: grid.shape[0] for (_, y), grid in tiles.items()}
    for (x, y), grid in tiles.items():
        if grid.shape != (heights[y], widths[x]):
            raise QuadTerraError(f"{grid.name} is not of the size of the tiles beside it")

    north, overlap = _arrangement(tiles, settings)
    if overlap >= min(*widths.values(), *heights.values()):
        raise QuadTerraError(f"The tiles cannot share {overlap} rows", advice="see --tile-overlap")
    xs = _starts(widths, overlap)
    ys = _starts({y * north: rows for y, rows in heights.items()}, overlap)
    grids[0].note(
        f"The tiles were joined with y running {'north' if north > 0 else 'south'} and"
        f" {overlap} shared row{'s' * (overlap != 1)} (see --tile-order and --tile-overlap)."
    )
    if missing := len(xs) * len(ys) - len(tiles):
        grids[0].note(f"{missing} of {len(xs)} × {len(ys)} tiles are missing.")
    return [(grid, shifted(grid.rect, xs[x], ys[y * north])) for (x, y), grid in tiles.items()]


def _starts(lengths: dict[int, int], overlap: int) -> dict[int, int]:
    """The first sample of each row or column of tiles, missing ones included."""
    numbers = range(min(lengths), max(lengths) + 1)
    if len(numbers) > 16 * len(lengths):
        raise QuadTerraError("The tiles' names skip most numbers", "x0, x1, x2 and so on")
    steps = [lengths.get(number, max(lengths.values())) - overlap for number in numbers]
    return dict(zip(numbers, np.cumsum([0, *steps[:-1]], dtype=np.int64).tolist(), strict=True))


def _arrangement(tiles: dict[tuple[int, int], Raster], settings: RasterSettings) -> tuple[int, int]:
    """(1 if y runs north or else -1, the rows that neighbours share), from how edges match."""
    edges: dict[tuple[int, int], tuple[np.ndarray, ...]] = {}

    def edge(key: tuple[int, int], side: int) -> np.ndarray:
        """West, south, east or north."""
        if key not in edges:
            codes = tiles[key].read(tiles[key].rect).floats() / max(tiles[key].shades or (0, 1))
            edges[key] = tuple(map(np.array, (codes[:, 0], codes[0], codes[:, -1], codes[-1])))
        return edges[key][side]

    def pairs(east: int, north: int, side: int) -> list[tuple[np.ndarray, np.ndarray]]:
        keys = [(x, y) for x, y in sorted(tiles) if (x + east, y + north) in tiles]
        keys = keys[:: len(keys) // _COMPARED_TILES + 1]
        return [(edge((x, y), side), edge((x + east, y + north), side - 2)) for x, y in keys]

    def mismatch(found: list[tuple[np.ndarray, np.ndarray]]) -> float:
        return sum(float(np.nansum(np.abs(one - other))) for one, other in found)

    if settings.tile_order:
        north = 1 if settings.tile_order == "south-first" else -1
    else:
        north = 1 if mismatch(pairs(0, 1, 3)) < mismatch(pairs(0, 1, 1)) else -1
    if settings.tile_overlap is not None:
        return north, settings.tile_overlap
    meeting = pairs(1, 0, 2) + pairs(0, north, 3)
    if not any(np.fmin.reduce(one) < np.fmax.reduce(one) for one, _ in meeting):
        # Level edges say nothing. Tiles that share a row are as a rule 2**n + 1 wide.
        return north, int(not mismatch(meeting) and next(iter(tiles.values())).shape[1] % 2)
    return north, int(not mismatch(meeting))


def _joined(placed: Placed, settings: RasterSettings) -> Raster:
    """Where files overlap, the later one's valid samples count."""
    is_uniform = (
        len({(g.scale, g.offset, g.shades, g.unit, g.is_elevation) for g, _ in placed}) == 1
    )
    if not is_uniform:
        placed = [(_decoded(in_metres(grid, settings)), rect) for grid, rect in placed]
    ends = np.array([rect for _, rect in placed])
    (x0, y0), (x1, y1) = ends[:, :2].min(axis=0).tolist(), ends[:, 2:].max(axis=0).tolist()
    placed = [(grid, shifted(rect, -x0, -y0)) for grid, rect in placed]

    def read(rect: Rect) -> Codes:
        codes, valid = np.zeros(rect.shape, np.uint8), np.zeros(rect.shape, bool)
        for grid, place in placed:
            if not (part := place.overlap(rect)).is_empty:
                found = grid.read(shifted(part, -place.x0, -place.y0))
                given = True if found.valid is None else found.valid
                codes = codes.astype(np.result_type(codes, found.codes), copy=False)
                np.copyto(codes[part.within(rect)], found.codes, where=given)
                valid[part.within(rect)] |= given
        return Codes(codes, valid)

    first, place = placed[0]
    grid = replace(
        first,
        name=first.name if len(placed) == 1 else "The mosaic",
        shape=(y1 - y0, x1 - x0),
        read=read if len(placed) > 1 else first.read,
        step=min(grid.step for grid, _ in placed),
        georeference=first.georeference and first.georeference.moved(-place.x0, -place.y0),
        parts=tuple(rect for _, rect in placed),
    )
    return in_metres(grid, settings) if is_uniform else grid


def _decoded(grid: Raster) -> Raster:
    def read(rect: Rect) -> Codes:
        metres = grid.metres(rect)
        return Codes(metres).without(np.isnan(metres))

    return replace(grid, read=read, scale=1.0, offset=0.0, step=abs(grid.step * grid.scale))
