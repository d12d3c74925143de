"""From a file's codes and coordinates to metres."""

import math
import re
from dataclasses import replace

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import crs_text, parse_crs, semi_axes
from .raster import Raster

_US_FOOT = 1200 / 3937
_UNITS = {
    r"m|met(er|re)s?": 1.0,
    r"ft|f(oo|ee)t|international f(oo|ee)t": 0.3048,
    r"us.?(survey.?)?f(oo|ee)?t|f(oo|ee)?t.?us": _US_FOOT,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"km|kilomet(er|re)s?": 1000.0,
}
# An image without a height range is this many times as wide as white is high.
_WIDTH_PER_HEIGHT = 8


def cell_size_of(grid: Raster, settings: RasterSettings) -> tuple[float, float]:
    """The metres on the ground between samples, in the middle of the grid."""
    if settings.cell_size:
        return settings.cell_size, settings.cell_size
    if grid.cell_size or not grid.georeference:
        return grid.cell_size or (1.0, 1.0)
    a, b, _, d, e, _ = grid.georeference.transform
    if abs(turn := math.degrees(math.atan2(d, a))) > 1e-6:
        grid.note(f"The grid's rows run {turn:.4g}° north of east; in a flat frame they run east.")
    if abs(a * b + d * e) > 1e-3 * abs(a * e - b * d):
        grid.note("The grid is sheared; in a flat frame its cells are rectangles.")
    size = grid.georeference.cell_size((grid.shape[1] - 1) / 2, (grid.shape[0] - 1) / 2)
    if not all(1e-9 < side < 1e9 for side in size):
        raise QuadTerraError(f"{grid.name} has cells of {size[0]:g} m", advice="give --cell-size")
    return size


def in_metres(grid: Raster, settings: RasterSettings) -> Raster:
    """With the scale and the offset that make heights in metres of its codes."""
    if settings.height_range and grid.shades and not _holds_elevations(grid):
        grid = grid.spanning(*settings.height_range)
    elif grid.is_elevation or settings.height_unit:
        if settings.height_range:
            grid.note("The source holds true heights, so the height range was not used.")
        grid = _from_surface(_upright(_times(grid, _height_unit(grid, settings))))
    else:
        width = np.multiply(grid.shape[::-1], cell_size_of(grid, settings)).max()
        high = float(f"{width / _WIDTH_PER_HEIGHT:.2g}")
        grid.note(f"Black to white was taken as 0 to {high:g} m; set it with --height-range.")
        grid = grid.spanning(0, high)
    if not abs(grid.scale) + abs(grid.offset) < 1e12:
        raise QuadTerraError(f"{grid.name} has the scale {grid.scale:g} and offset {grid.offset:g}")
    return _times(grid, settings.exaggeration)


def metres_in(unit: str) -> float | None:
    return next((metres for name, metres in _UNITS.items() if re.fullmatch(name, unit)), None)


def _times(grid: Raster, factor: float) -> Raster:
    return replace(grid, scale=grid.scale * factor, offset=grid.offset * factor)


def _holds_elevations(grid: Raster) -> bool:
    """Is this a georeferenced raster of floats that are plainly not shades from 0 to 1?"""
    if grid.step or not grid.georeference:
        return False
    return any((np.abs(grid.read(strip).floats()) > 2).any() for strip in grid.strips())


def _height_unit(grid: Raster, settings: RasterSettings) -> float:
    name = settings.height_unit or grid.unit.strip().lower()
    if metres := metres_in(name):
        return metres
    if name:
        grid.note(f"The unit of height {name[:40]!r} is unknown (see --height-unit).")
    text = grid.georeference.crs if grid.georeference else ""
    if not text or text == "EPSG:4326":
        return 1.0
    crs = parse_crs(text)
    if vertical := re.search(r'VERT_CS\[.*UNIT\["[^"]*",([\d.]+)', crs.to_wkt()):
        return float(vertical[1])
    unit = crs.units_factor[1]
    if crs.is_geographic or not math.isclose(unit, _US_FOOT, rel_tol=1e-3):
        return 1.0
    grid.note("Heights were taken as feet, like the coordinates; if not, use --height-unit metres.")
    return unit


def _from_surface(grid: Raster) -> Raster:
    """Planetary models may count from the body's centre, by an offset of its radius."""
    place = grid.georeference
    radius = semi_axes(place.crs)[0] if place and place.crs and grid.offset else 0
    is_radius = math.isclose(grid.offset, radius, rel_tol=0.01)
    return replace(grid, offset=grid.offset - float(radius)) if is_radius else grid


def _upright(grid: Raster) -> Raster:
    """Depths become heights, and the coordinate system loses the axis that said otherwise."""
    place = grid.georeference
    wkt = parse_crs(place.crs).to_wkt() if place and place.crs else ""
    flat = re.match(r'COMPD_CS\["[^"]*",(.*),VERT_CS\[.*AXIS\["[^"]*",DOWN', wkt)
    if not (place and flat):
        return grid
    grid.note("The coordinate system counts depths, so they were turned into heights.")
    return replace(_times(grid, -1), georeference=place._replace(crs=crs_text(parse_crs(flat[1]))))
