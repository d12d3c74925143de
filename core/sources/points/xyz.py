"""Lists of x, y and z: a raster if they lie on a grid, or else a point cloud."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.storage.spill import Spill
from ..rasters.raster import MAX_SAMPLES_IN_MEMORY, Raster, check_size
from ..rasters.sidecars import checked_georeference, prj_beside
from ..rasters.text import Text
from ..rasters.units import metres_in
from ..rasters.voids import MARKERS
from .cloud import GROUND, PointChunk, PointCloud
from .columns import count_numbers, delimiter_of, fields_of, find_columns, is_point

# Coordinates are often rounded, so points may miss their place by this part of a cell.
_SLACK = 0.1
_MAX_CELLS_PER_POINT = 50
_PROBED_POINTS = 4096


def read(text: Text, nodata: float | None) -> Raster | PointCloud:
    path = text.path
    start = next((n for n, line in enumerate(text.head) if is_point(line)), None)
    if start is None:
        raise QuadTerraError(
            f"{path.name} holds no heights", "an ESRI grid or lines of x, y and z, in UTF-8"
        )
    delimiter = delimiter_of(text.head[start])
    columns = find_columns(path, text.head[:start], text.head[start], delimiter)
    width = len(fields_of(text.head[start], delimiter))
    places = [column.place for column in columns]
    spill, batches, probes, below = Spill(), [], [], 0
    bounds: list[list[float]] = []
    for first, lines in text.batches(start, delimiter == ","):
        if len(table := _table(text, first, lines, delimiter, places, width)):
            if not (usable := np.abs(table[:, :2]).max(axis=1) < 1e15).all():
                number = sum(count for count, _ in batches) + usable.argmin() + 1
                raise QuadTerraError(f"Point {number} of {path.name} has no usable x or y")
            batches.append((len(table), spill.put(table)))
            probes.append(table[:_PROBED_POINTS].copy())
            bounds += [[end(table[:, axis]) for axis in (0, 1)] for end in (np.min, np.max)]
            below += int(np.sign(np.nan_to_num(table[:, 2])).sum())
    if not batches:
        raise QuadTerraError(f"{path.name} holds no heights")
    (west, south), (east, north) = np.min(bounds, axis=0).tolist(), np.max(bounds, axis=0).tolist()
    if west == east or south == north:
        raise QuadTerraError(f"The points of {path.name} lie on one line", "an area")
    x, y, _ = probes[0].T
    if not columns[0].title and len(x) > 3 and (np.diff(x) == 1).all() and np.ptp(y):
        raise QuadTerraError(
            f"The first column of {path.name} only numbers the points",
            advice="title the columns x, y and z",
        )

    is_degrees = columns[1].title.startswith("lat") and max(-south, north) <= 90
    is_depth = columns[2].title.startswith("depth") and below > 0
    cloud = PointCloud(
        name=path.name,
        count=sum(count for count, _ in batches),
        read=partial(_chunks, batches, MARKERS if nodata is None else (*MARKERS, nodata)),
        bounds=(west, south, east, north),
        scales=(1, 1, -1 if is_depth else 1),
        crs="EPSG:4326" if is_degrees and not prj_beside(path) else "",
        unit=columns[2].unit,
        metres=metres_in(columns[0].unit),
        notices=(f"{path.name} lists depths, so they were turned into heights.",) * is_depth,
    )
    # A long list of scattered points must not come into memory to show that it is no grid.
    if len(batches) > 1 and not _may_be_grid(np.concatenate(probes), cloud):
        return cloud
    return _on_lattice(text, cloud, np.concatenate([batch() for _, batch in batches])) or cloud


def _chunks(
    batches: list[tuple[int, Callable[[], np.ndarray]]],
    voids: tuple[float, ...],
    start: int,
    stop: int,
) -> Iterator[PointChunk]:
    for count, batch in batches:
        if start < count and stop > 0:
            x, y, z = batch()[max(start, 0) : stop].T
            yield PointChunk(
                x, y, z, GROUND * (np.abs(z) < 1e7).astype(np.uint8) * ~np.isin(z, voids)
            )
        start, stop = start - count, stop - count


def _may_be_grid(probes: np.ndarray, cloud: PointCloud) -> bool:
    """Could these be some of the points of a grid? Those share few values of x and of y."""
    columns, rows = (len(np.unique(probes[:, axis].round(9))) for axis in (0, 1))
    return columns * rows <= _MAX_CELLS_PER_POINT * cloud.count


def _on_lattice(text: Text, cloud: PointCloud, points: np.ndarray) -> Raster | None:
    path, (x, y, z) = text.path, points.T
    along = _lattice(x), _lattice(y)
    if not (along[0] and along[1]):
        return None
    (i, west, east), (j, south, north) = along[0], along[1]
    shape = int(j.max()) + 1, int(i.max()) + 1
    if shape[0] * shape[1] > _MAX_CELLS_PER_POINT * len(z):
        return None
    check_size(path.name, shape, MAX_SAMPLES_IN_MEMORY, "save it as a GeoTIFF")
    heights, listed = np.full(shape, np.nan, np.float32), np.zeros(shape, bool)
    with np.errstate(over="ignore"):
        z = z.astype(np.float32)
    heights[j, i], listed[j, i] = z, True
    twice = np.flatnonzero((heights[j, i] != z) & ~np.isnan(z))
    # Scattered points with rounded coordinates lie on a lattice too, but alone or in heaps.
    pairs = np.count_nonzero(listed[1:] & listed[:-1]) + np.count_nonzero(
        listed[:, 1:] & listed[:, :-1]
    )
    if pairs < len(z) / 2 or len(twice) > max(10, len(z) / 100):
        return None
    if len(twice):
        raise QuadTerraError(f"{path.name} has two heights at {x[twice[0]]}, {y[twice[0]]}")

    place = checked_georeference(path, cloud.crs, (east, 0, west, 0, north, south))
    grid = text.grid(heights, place, cloud.unit)
    if cloud.metres not in (None, 1):
        grid = replace(grid, cell_size=(east * cloud.metres, north * cloud.metres))
    grid.notices.extend(cloud.notices)
    if heights.size > len(z):
        grid.note(f"{path.name} lacks {heights.size - len(z):,} points of its grid.")
    return replace(grid, scale=grid.scale * cloud.scales[2])


def _table(
    text: Text, first: int, batch: str, delimiter: str | None, places: list[int], width: int
) -> np.ndarray:
    """(n, 3). Only a batch with something odd in it is read line by line."""
    try:
        # Data frames leave a missing height empty.
        lines = batch.replace(",\n", ",nan\n").split("\n")
        if is_point(lines[0]):
            # Without `usecols`, a number that is cut in two at its thousands is noticed.
            used = places if width > 3 else None
            table = np.loadtxt(lines, float, None, delimiter, usecols=used, ndmin=2, quotechar='"')
            if table.shape[1] == 3:
                return table if used else table[:, places]
    except ValueError:
        pass
    points = []
    for n, line in enumerate(batch.split("\n"), first):
        if re.search(r"\w", line) and not re.match(r"#(?![A-Z/0]+[!?,;\t])|//", line):
            fields = fields_of(line, delimiter)
            if len(fields) <= max(places) or (width == 3 and count_numbers(fields[3:])):
                found = f"Line {n} of {text.path.name} is {line.strip()[:40]!r}"
                raise QuadTerraError(found, "x, y and z")
            points.append([text.number(n, fields[place]) for place in places])
    return np.array(points).reshape(-1, 3)


def _lattice(coordinates: np.ndarray) -> tuple[np.ndarray, float, float] | None:
    """(index of each, first, spacing) of evenly spaced coordinates, of which some may be unused."""
    distinct = np.unique(coordinates)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > gaps.max(initial=0) * 1e-4]
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    usual = gaps[np.abs(gaps - usual) < usual / 2].mean()
    spacing = float(distinct[-1] - distinct[0]) / np.rint(gaps / usual).sum()
    places = (coordinates - distinct[0]) / spacing
    if np.abs(places - np.rint(places)).max() > _SLACK:
        return None
    return np.rint(places).astype(np.int64), float(distinct[0]), float(spacing)
