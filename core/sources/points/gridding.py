"""Point clouds as one raster, with cells that suit their density."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.georeference import Georeference, parse_crs
from ...tree import Rect
from ..rasters.raster import MAX_SAMPLES, Raster, check_size, shifted
from .cloud import GROUND, NOISE, Bounds, PointCloud
from .lattice import PointLattice, Tally
from .surface import surface

_POINTS_PER_CELL = 2
_ROUND_SIZES = 1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10
# Gaps are filled up to the wider of these, so also under a house.
_GAP_METRES, _GAP_SPACINGS = 30, 16
_MAX_REACH = 96
_MAX_CELLS_PER_POINT = 256
_FREE_CELLS = 1 << 24
# With less ground than this, a cloud counts as unclassified.
_LEAST_GROUND = 0.002
_PROBES, _PROBED_POINTS = 6, 20_000
_READINGS = 8
# The factor by which the density may differ from the guess.
_TOLERATED = 2.5
_FARTHEST = 1e12
_LARGEST_SPACING_IN_DEGREES = 0.001


def gridded(clouds: Sequence[PointCloud], settings: RasterSettings) -> Steps[Raster]:
    """Headers and a few probes give a guess. Only if it was far off are the files read again."""
    gridding = _Gridding(_alike(clouds), settings)
    for _ in range(_READINGS):
        yield from gridding.read()
        if not gridding.correct_guess():
            return gridding.raster()
    raise QuadTerraError(f"{gridding.name} has no even density", advice="give --cell-size")


class _Gridding:
    def __init__(self, clouds: list[PointCloud], settings: RasterSettings) -> None:
        self.clouds, self.settings = clouds, settings
        self.name = clouds[0].name if len(clouds) == 1 else "The point cloud"
        self._guess(_ground_share(clouds))

    def _guess(self, ground_share: float) -> None:
        self.is_top = self.settings.surface == "top" or ground_share < _LEAST_GROUND
        count = sum(cloud.count for cloud in self.clouds) * (1 if self.is_top else ground_share)
        self.density = count / sum(_area(cloud.bounds) for cloud in self.clouds)
        """Of the points that are used, in the units of their coordinates."""

    def read(self) -> Steps[None]:
        self.crs, (east, north) = _units(self.clouds[0], self.density)
        natural = math.sqrt(_POINTS_PER_CELL * east * north / self.density)
        self.size = size = self.settings.cell_size or _rounded(natural)
        self.cells = PointLattice((size / east, size / north))
        gap = max(_GAP_METRES, _GAP_SPACINGS * natural)
        self.reach = min(math.ceil(gap / size / 2), _MAX_REACH)
        self.windows = self._windows()
        self.tallies: dict[int, Tally] = {}
        done, total = 0, sum(self.clouds[n].count for n in self.windows)
        for n, window in self.windows.items():
            for tally in self.cells.add(self.clouds[n], window, self.is_top):
                self.tallies[n] = tally
                yield Progress("Gridding points", done + tally.read, total)
            done += self.clouds[n].count

    def correct_guess(self) -> bool:
        """By what the reading found. Was the guess too far off?"""
        kept, ground, read = map(sum, zip(*(t[:3] for t in self.tallies.values()), strict=True))
        was_top, guess, missed = self.is_top, self.density, False
        for n, tally in self.tallies.items():
            if tally.bounds:
                claimed = self.cells.rect_of(self.clouds[n].bounds).grown(1)
                missed |= claimed.union(self.cells.rect_of(tally.bounds)) != claimed
                self.clouds[n] = replace(self.clouds[n], bounds=tally.bounds)
        self._guess(ground / read)
        if missed or self.is_top != was_top:
            return True
        if not kept:
            advice = "check the crop" if self.settings.crop else ""
            raise QuadTerraError(f"{self.name} has no points to use", advice=advice)
        if self.settings.cell_size:
            return False
        # A corridor or a coast covers only a part of its bounds.
        area = sum(_area(self.clouds[n].bounds) for n in self.tallies)
        self.density = kept / min(self.cells.covered() * math.prod(self.cells.spacing), area)
        return not 1 / _TOLERATED < self.density / guess < _TOLERATED

    def raster(self) -> Raster:
        found = [(tally.bounds, self.windows[n]) for n, tally in self.tallies.items()]
        parts = [self.cells.rect_of(bounds).overlap(window) for bounds, window in found if bounds]
        parts = [part for part in parts if not part.is_empty]
        whole, (east, north) = reduce(Rect.union, parts), self.cells.spacing
        parts = [part.grown(self.reach).overlap(whole) for part in parts]
        return Raster(
            name=self.name,
            shape=whole.shape,
            read=partial(surface, self.cells, whole, self.reach),
            unit=self.clouds[0].unit,
            georeference=Georeference(self.crs, (east, 0, 0, 0, north, 0)).moved(*whole[:2]),
            cell_size=(self.size, self.size),
            parts=tuple(shifted(part, -whole.x0, -whole.y0) for part in parts),
            notices=list(self._notices()),
        )

    def _notices(self) -> Iterator[str]:
        yield from (notice for cloud in self.clouds for notice in cloud.notices)
        kind = "points" if self.is_top else "ground points"
        kept = sum(tally.kept for tally in self.tallies.values())
        yield f"{kept:,} {kind} were gridded in cells of {self.size:g} m (see --cell-size)."
        if self.crs != self.clouds[0].crs:
            yield "The coordinates have no system, and were taken as degrees (see --crs)."
        if self.is_top and self.settings.surface != "top":
            yield "No points are classified as ground, so any trees and buildings are included."
        for n, tally in self.tallies.items():
            if not tally.bounds:
                yield f"{self.clouds[n].name} has no {kind}."

    def _windows(self) -> dict[int, Rect]:
        """The cells of each cloud by its index, without those that a crop has no use for."""
        windows = dict(enumerate(self.cells.rect_of(c.bounds).grown(1) for c in self.clouds))
        crop = self.settings.crop
        if crop and max(map(abs, crop)) < _FARTHEST:
            wanted = self.cells.rect_of(crop).grown(2 * self.reach + 2)
            cut = {n: part for n in windows if not (part := windows[n].overlap(wanted)).is_empty}
            # A crop that misses them all is refused later, in the same words as for a raster.
            windows = cut or windows
        for n, window in windows.items():
            most = min(max(_MAX_CELLS_PER_POINT * self.clouds[n].count, _FREE_CELLS), MAX_SAMPLES)
            advice = "leave out stray points with --crop, or give a larger --cell-size"
            check_size(f"The grid of {self.clouds[n].name}", window.shape, most, advice)
        return windows


def _alike(clouds: Sequence[PointCloud]) -> list[PointCloud]:
    """Those that have points, with bounds that can be used."""
    first = clouds[0]
    for cloud in clouds:
        is_same = cloud.crs == first.crs or (
            cloud.crs and first.crs and parse_crs(cloud.crs) == parse_crs(first.crs)
        )
        if not is_same or (cloud.unit, cloud.metres) != (first.unit, first.metres):
            raise QuadTerraError(
                f"{first.name} and {cloud.name} differ in their coordinate system or units",
                advice="import one and add the other as a source, or name the system with --crs",
            )
    if not any(cloud.count for cloud in clouds):
        raise QuadTerraError(f"{first.name} holds no points")
    return [_bounded(cloud) for cloud in clouds if cloud.count]


def _bounded(cloud: PointCloud) -> PointCloud:
    west, south, east, north = cloud.bounds
    if not (west < east and south < north and max(map(abs, cloud.bounds)) < _FARTHEST):
        ends = [(f(c.x), f(c.y)) for c in cloud.read(0, cloud.count) for f in (np.min, np.max)]
        ends = np.array(ends, np.float64) * cloud.scales[:2] + cloud.offsets[:2]
        cloud = replace(cloud, bounds=(*ends.min(axis=0).tolist(), *ends.max(axis=0).tolist()))
    return cloud


def _area(bounds: Bounds) -> float:
    west, south, east, north = bounds
    if not all(abs(end) < _FARTHEST for end in bounds):
        raise QuadTerraError(f"Points lie as far out as {max(map(abs, bounds)):g}")
    return max((east - west) * (north - south), 1e-20)


def _ground_share(clouds: Sequence[PointCloud]) -> float:
    ground = others = 0
    for n in range(_PROBES):
        cloud = clouds[n * len(clouds) // _PROBES]
        start = cloud.count * n // _PROBES
        for chunk in cloud.read(start, min(start + _PROBED_POINTS, cloud.count)):
            ground += np.count_nonzero(chunk.kinds == GROUND)
            others += np.count_nonzero(chunk.kinds != NOISE)
    return ground / max(others, 1)


def _units(cloud: PointCloud, density: float) -> tuple[str, tuple[float, float]]:
    """The coordinate system, and the metres in one of its units east and north."""
    crs, (west, south, east, north) = cloud.crs, cloud.bounds
    is_degrees = -180 <= west <= east <= 360 and -90 <= south <= north <= 90
    if not crs and cloud.metres:
        return crs, (cloud.metres, cloud.metres)
    if not crs and is_degrees and density**-0.5 < _LARGEST_SPACING_IN_DEGREES:
        crs = "EPSG:4326"
    if crs and parse_crs(crs).is_geographic and not is_degrees:
        found = f"{cloud.name} is said to be in degrees, but reaches {east:.10g}, {north:.10g}"
        raise QuadTerraError(found, advice="name its true system with --crs")
    return crs, Georeference(crs, (1, 0, 0, 0, 1, 0)).cell_size(
        (west + east) / 2, (south + north) / 2
    )


def _rounded(size: float) -> float:
    decade = 10.0 ** math.floor(math.log10(size))
    return float(f"{next(n * decade for n in _ROUND_SIZES if n * decade > 0.95 * size):.2g}")
