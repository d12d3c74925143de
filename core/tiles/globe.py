"""A terrain's flat frame bent onto the WGS 84 ellipsoid, or onto that of its own planet or moon.

PROJ places a lattice of points once, and a polynomial through them places the vertices: it is
far quicker, and gives neighbouring tiles the same bits. The result is in the east, north, up
frame at the terrain's middle, so coordinates stay small.
"""

import math
import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ..meshing.heights.normals import unit
from ..settings import BuildSettings
from ..support.errors import QuadTerraError
from ..terrain.base import Terrain
from ..terrain.geoid import geoid_height
from ..terrain.georeference import Georeference, semi_axes
from ..terrain.storage.resampling import interpolated

_RELIEF = 22_000
"""The metres from sea level to the highest ground, which is on Mars."""
_GEOID_SPACING = 1024
"""The metres between the places at which the geoid is looked up."""


@dataclass(frozen=True, eq=False)
class Globe:
    transform: np.ndarray
    """(4, 4) from the bent frame to Earth-centred coordinates."""
    coefficients: np.ndarray
    """(degree + 1, degree + 1, 3): Chebyshev series in x and y for the ellipsoid's surface."""
    middle: tuple[float, float]
    reach: tuple[float, float]
    radii: np.ndarray
    """Of the ellipsoid, along x, y and z."""
    geoid_offset: float | None
    """Of height 0 above the ellipsoid. None follows the geoid."""
    bends: tuple[float, float] = (0.0, 0.0)
    """Per metre, the most curvature that `drop` leaves out: (sideways, upwards)."""

    @classmethod
    def of(cls, terrain: Terrain, settings: BuildSettings) -> "Globe":
        cell = np.array(terrain.cell_size)
        low, high = np.reshape(terrain.cell_rect, (2, 2)) * cell
        middle, reach = (low + high) / 2, (high - low) / 2
        georeference = _located(settings.location, middle, cell) or terrain.georeference
        if not (georeference and georeference.is_on_globe):
            raise QuadTerraError(
                f"{terrain.name} has no place on the globe", advice="give it a location"
            )
        datum = "EPSG:4326" if georeference.is_on_earth else ""
        radii, offset = semi_axes(datum or georeference.crs), settings.geoid_offset
        is_ellipsoidal = terrain.georeference and terrain.georeference.has_ellipsoidal_heights
        if offset is None and (is_ellipsoidal or not datum):
            offset = 0.0
        # The whole world in Mercator needs the last.
        for degree in (3, 5, 8, 12, 18, 27, 40):
            nodes = chebyshev.chebpts2(2 * degree + 1)
            u, v = (axis.ravel() for axis in np.meshgrid(nodes, nodes))
            i, j = ((middle + np.c_[u, v] * reach) / cell).T
            points = georeference.surface_points(i, j, datum)
            transform = _east_north_up(points[len(points) // 2], radii)
            local = (points - transform[:3, 3]) @ transform[:3, :3]
            # On a lattice, least squares go one axis at a time. Rounding hides the last bits,
            # which differ between linear algebra libraries.
            fit = np.linalg.pinv(chebyshev.chebvander(nodes, degree))
            fitted = np.dstack([fit @ a.reshape(len(nodes), -1).T @ fit.T for a in local.T]).round(
                6
            )
            misses = chebyshev.chebval2d(u, v, fitted).T - local
            if abs(misses).max() < max(0.001, reach.max() * 1e-8):
                globe = cls(transform, fitted, tuple(middle), tuple(reach), radii, offset)
                return replace(globe, bends=globe._bends(middle + nodes[:, None] * reach))
        raise QuadTerraError(
            f"{terrain.name} does not lie smoothly on the globe",
            advice="crop it, or use the placement 'local'",
        )

    @property
    def grain(self) -> float:
        """The metres between float32 coordinates at the terrain's rim."""
        return float(max(self.reach)) * 2.0**-23

    @property
    def step(self) -> float:
        """Positions are multiples of this power of two, so that they can be packed as integers."""
        return 2.0 ** (math.frexp(self.grain)[1] - 1)

    @property
    def is_closed(self) -> bool:
        """Is the terrain's west edge its east edge too?"""
        west, east = chebyshev.chebval2d([-1, 1], [0, 0], self.coefficients).T
        return bool(abs(west - east).max() < 1e-6 * self.reach[0])

    @property
    def least_radius(self) -> float:
        """Of curvature, anywhere on the ellipsoid or under its seas."""
        return 0.994 * float(self.radii[2] ** 2 / self.radii[0])

    def tangent_transform(self) -> np.ndarray:
        """(4, 4) that lays the flat frame, unbent, on sea level at the terrain's middle."""
        at = (*np.array(self.middle)[:, None], *np.zeros((2, 1), np.intp))
        x, y, _ = unit(self._series(self._derived(1, 0), *at)[:, 0])
        z = self.drop(*at[:2]).item()
        flat = np.array([[x, -y, 0, 0], [y, x, 0, 0], [0, 0, 1, z], [0, 0, 0, 1]])
        flat[:2, 3] = -flat[:2, :2] @ self.middle
        return self.transform @ flat

    def drop(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """(rows, columns): the z of sea level. Added to heights, it is meshed too."""
        z = self._series(self.coefficients[..., 2:], xs, ys, *np.ogrid[: len(ys), : len(xs)])[0]
        z += self._geoid(xs, ys) if self.geoid_offset is None else self.geoid_offset
        return z

    def place(
        self,
        xs: np.ndarray,
        ys: np.ndarray,
        at: tuple[np.ndarray, np.ndarray],
        dropped: np.ndarray,
        slopes: tuple[np.ndarray, np.ndarray],
    ) -> tuple[np.ndarray, ...]:
        """Positions, normals, tangents and the way up, each (3, n), of the vertices `at`."""
        ground, eastwards, northwards = (
            self._series(self._derived(*orders), xs, ys, *at) for orders in ((0, 0), (1, 0), (0, 1))
        )
        up = self._up(ground)
        # At a pole only the fit's noise points east. The push outweighs it, and turns nothing else.
        eastwards += slopes[0] * up + 1e-4 * np.cross(northwards, up, axis=0)
        northwards += slopes[1] * up
        positions = ground + up * (dropped - ground[2])
        return positions, unit(np.cross(eastwards, northwards, axis=0)), unit(eastwards), up

    def warp(self, length: Any, slope: Any) -> np.ndarray:
        """The most that bending adds to the error of a triangle of this longest edge and slope."""
        sideways, upwards = self.bends
        return length**2 * (upwards / 6 + slope * (sideways / 6 + slope / (4 * self.least_radius)))

    def can_unbend(self) -> bool:
        """Does a point tell which sample it is?

        Not near a pole, where a row of samples is one point, nor across a continent, where
        Newton's method strays and a raster's sides may meet.
        """
        lattice = self.middle + np.linspace(-1, 1, 3)[:, None] * self.reach
        at = np.indices((3, 3), dtype=np.int64).reshape(2, -1)
        east, north = (self._series(self._derived(*n), *lattice.T, *at) for n in ((1, 0), (0, 1)))
        areas = np.linalg.norm(np.cross(east, north, axis=0), axis=0)
        return bool(max(self.reach) < self.least_radius / 6.3 and areas.min() > areas.max() / 2)

    def unbend(self, positions: np.ndarray) -> np.ndarray:
        """(n, 2) x and y of (n, 3) placed points, by Newton's method."""
        each = np.arange(len(positions), dtype=np.int64)
        flat = np.array(self.middle)[:, None].repeat(len(positions), axis=1)
        for _ in range(20):
            ground, *axes = (
                self._series(self._derived(*n), *flat, each, each) for n in ((0, 0), (1, 0), (0, 1))
            )
            frame = np.stack([*axes, self._up(ground)]).T
            step = np.linalg.solve(frame, (positions - ground.T)[..., None])[..., 0].T[:2]
            flat += step.clip(-1e6, 1e6)
            if abs(step).max() < 1e-3:
                return flat.T
        raise QuadTerraError("The tiles do not lie where the source does on the globe")

    def measure(self, positions: np.ndarray, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Placed points' dropped heights, and their distances from the verticals at `flat`."""
        each = np.arange(len(positions), dtype=np.int64)
        ground = self._series(self.coefficients, *flat.T, each, each)
        up, away = self._up(ground), positions.T - ground
        heights = (away * up).sum(axis=0)
        return heights + ground[2], np.linalg.norm(away - heights * up, axis=0)

    def _geoid(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        (xs, columns), (ys, rows) = _posts(xs), _posts(ys)
        at = np.indices((len(ys), len(xs)), dtype=np.int64).reshape(2, -1)
        x, y, z = _turned(
            self.transform[:3, :3], self._up(self._series(self.coefficients, xs, ys, *at))
        )
        metres = geoid_height(
            np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
        )
        # Rounding hides the last bits of the arc tangents, which differ between processors.
        return interpolated(metres.round(3).reshape(len(ys), -1), columns[None], rows[:, None])

    def _derived(self, in_x: int, in_y: int) -> np.ndarray:
        series = chebyshev.chebder(self.coefficients, in_x, 1 / self.reach[0], axis=0)
        return chebyshev.chebder(series, in_y, 1 / self.reach[1], axis=1)

    def _series(
        self, series: np.ndarray, xs: np.ndarray, ys: np.ndarray, *at: np.ndarray
    ) -> np.ndarray:
        """(axes, ...) at (rows, columns). Term by term: a matrix product's bits vary with shape."""
        by_column = chebyshev.chebval((xs - self.middle[0]) / self.reach[0], series)
        by_row = chebyshev.chebvander((ys - self.middle[1]) / self.reach[1], len(by_column) - 1).T
        terms = (
            a.take(at[1], axis=1) * b.take(at[0]) for a, b in zip(by_column, by_row, strict=True)
        )
        return reduce(operator.iadd, terms)

    def _up(self, ground: np.ndarray) -> np.ndarray:
        turn, origin = self.transform[:3, :3], self.transform[:3, 3]
        outward = (_turned(turn, ground) + origin[:, None]) / self.radii[:, None] ** 2
        return unit(_turned(turn.T, outward))

    def _bends(self, lattice: np.ndarray) -> tuple[float, float]:
        at = np.indices((len(lattice),) * 2, dtype=np.int64).reshape(2, -1)
        up = self._up(self._series(self.coefficients, *lattice.T, *at))
        second = [
            self._series(self._derived(*n), *lattice.T, *at) for n in ((2, 0), (1, 1), (0, 2))
        ]
        left = np.array([curve - up * curve[2] for curve in second])
        upwards = (left * up).sum(axis=1)
        sideways = np.linalg.norm(left - upwards[:, None] * up, axis=1)
        # Height stretches every curve.
        most = [(np.maximum(xx, yy) + xy).max() for xx, xy, yy in (sideways, abs(upwards))]
        return float(most[0]), float(most[1] + _RELIEF / self.least_radius**2)


def _turned(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    x, y, z = (matrix[:, axis, None] * vectors[axis] for axis in range(3))
    return x + y + z


def _located(
    location: tuple[float, float] | None, middle: np.ndarray, cell: np.ndarray
) -> Georeference | None:
    if location is None:
        return None
    if abs(location[0]) > 90:
        raise QuadTerraError(f"The latitude is {location[0]}", "-90 to 90", "give it first")
    from rasterio.crs import CRS

    crs = CRS.from_dict(proj="aeqd", lat_0=location[0], lon_0=location[1], datum="WGS84")
    return Georeference(crs.to_wkt(), (cell[0], 0, -middle[0], 0, cell[1], -middle[1]))


def _posts(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The multiples of the geoid's spacing around some places, and where those lie among them."""
    # Binary fractions add up exactly, so a place gives the same bits in every tile.
    steps = np.rint(places / _GEOID_SPACING * 2**20) / 2**20
    before = np.floor(steps)
    posts = np.union1d(before, before + 1)
    return posts * _GEOID_SPACING, np.searchsorted(posts, before) + (steps - before)


def _east_north_up(origin: np.ndarray, radii: np.ndarray) -> np.ndarray:
    up = unit(origin / radii**2)
    longitude = np.arctan2(origin[1], origin[0])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    return np.vstack([np.c_[east, np.cross(up, east), up, origin], [0, 0, 0, 1]])
