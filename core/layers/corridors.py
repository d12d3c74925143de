"""What roads and rivers share: a line of stations, and a bed with banks along it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..settings.base import setting
from ..support.arguments import as_type
from ..support.errors import QuadTerraError
from ..terrain.generator.noise import smoothstep
from ..terrain.heights.edits import MAX_HEIGHT
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.patches import Effect, Ground, Place, RegionPatch
from ..terrain.storage.regions import square_of
from ..tree import REGION_SIZE, Node, Rect
from ..tree.splines import divisions

MAX_STATIONS = 1 << 20
MAX_TILT = math.radians(60)
_BLOCK, _KEPT_BLOCKS = 128, 512
"""A region is worked out in squares, of which a change to the line leaves most as they were."""
_KEPT_PLANS, _PLAN_SAMPLES = 32, 1 << 18
"""So many squares' plans are kept, if they measure no more samples than this, at 9 bytes each."""
_FADING = 0.4
"""The outer share of a bank's width, over which it gives way to the ground."""


class Section(NamedTuple):
    """A cut across a corridor. Lengths are in metres from its middle line."""

    painted: float
    level: float
    """The bed and its shoulders reach this far, and the banks begin."""
    reach: float
    cut: float
    """The rise of the banks per metre, like `fill`."""
    fill: float
    material: int
    tolerance: float
    depth: float = 0.0
    floor: float = 0.0
    """A channel has its full depth this far out, and rises to `rim` where the paint ends."""
    rim: float = 0.0


@dataclass(frozen=True, eq=False)
class Corridor(TerrainLayer, abstract=True):
    follows = "curve"

    points: ArrayLike = field(repr=False)
    """Rows of x, y and z in metres, and optionally the tilt in radians, which lifts the left."""
    width: float = setting(8.0, "Set the width", low=0.01, high=1e5, unit="m")
    _: KW_ONLY
    follow_ground: bool = setting(False, "Take the height from the ground, not from the curve")
    smoothing: float = setting(
        60.0, "Even out the ground's height over this length", low=0, high=1e5, unit="m"
    )
    bank_width: float = setting(
        40.0, "Let the banks reach this far at most", low=0, high=1e4, unit="m"
    )

    def __post_init__(self) -> None:
        points = as_type(np.ndarray, self.points, "points")
        if points.shape[1:] not in ((3,), (4,)) or len(points) < 2:
            found = f"The points have the shape {points.shape}"
            raise QuadTerraError(found, "two or more rows of x, y, z")
        if not (worst := abs(points).max()) <= MAX_HEIGHT:
            raise QuadTerraError(f"A coordinate is {worst}", f"at most {MAX_HEIGHT:g} m either way")
        object.__setattr__(self, "points", points.astype(np.float64, copy=False))
        super().__post_init__()

    def stations(self, ground: Ground) -> np.ndarray:
        """(n, 4): x, y, height and tilt, close enough to be joined by straight lines."""
        points = np.asarray(self.points)
        points = np.pad(points, ((0, 0), (0, 4 - points.shape[1])))
        stations = _divided(points, max(4 * max(ground.cell_size), self.width / 2))
        if self.follow_ground:
            along, heights = _distances(stations), ground.heights_at(stations[:, :2])
            if (known := ~np.isnan(heights)).any():
                heights = np.interp(along, along[known], heights[known])
                for _ in range(2):
                    heights = _running_mean(along, heights, self.smoothing / 2)
                # Rounded, so that a change leaves the far stations the same to the last bit.
                stations[:, 2] = heights.round(4)
        return stations

    def section(self, ground: Ground) -> Section:
        raise NotImplementedError

    def patches(self, ground: Ground) -> Iterator[RegionPatch]:
        section, stations = self.section(ground), self.stations(ground)
        segments = np.stack([stations[:-1], stations[1:]], axis=1)
        boxes = _boxes(segments, section.reach, ground.cell_size)
        boxes = boxes.clip(ground.bounds[:2] * 2, ground.bounds[2:] * 2)
        inside = (boxes[:, :2] < boxes[:, 2:]).all(axis=1)
        segments, boxes = segments[inside], boxes[inside]
        squares = (boxes - (0, 0, 1, 1)) // REGION_SIZE
        nodes = {
            Node(0, x, y)
            for x0, y0, x1, y1 in set(map(tuple, squares.tolist()))
            for x in range(x0, x1 + 1)
            for y in range(y0, y1 + 1)
        }
        also = ("tolerance", "materials") if section.material else ("tolerance",)
        for node in sorted(nodes):
            near = ((squares[:, :2] <= node[1:]) & (node[1:] <= squares[:, 2:])).all(axis=1)
            ends = *boxes[near, :2].min(axis=0).tolist(), *boxes[near, 2:].max(axis=0).tolist()
            place = Place(node, Rect(*ends).overlap(square_of(node)), ground.cell_size)
            if ground.over(place.rect, 0):
                yield place.patch(_corridor, segments[near], section, also=also)


def _divided(points: np.ndarray, step: float) -> np.ndarray:
    """Each stretch by itself, so that moving a point moves no station beyond its neighbours."""
    counts = np.ceil(np.hypot(*np.diff(points[:, :2], axis=0).T) / step).clip(1)
    if counts.sum() > MAX_STATIONS:
        found = f"The line is {_distances(points)[-1]:,.0f} m long"
        raise QuadTerraError(found, f"at most {MAX_STATIONS * step:,.0f} m")
    first, share = divisions(counts)
    between = points[first] + np.diff(points, axis=0)[first] * share[:, None]
    return np.concatenate([between, points[-1:]])


def _distances(points: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T), dtype=np.float64)]


def _running_mean(along: np.ndarray, heights: np.ndarray, span: float) -> np.ndarray:
    """The span shrinks towards the ends, so that they stay on the ground."""
    steps = np.diff(along)
    areas = np.r_[0, np.cumsum(steps * (heights[:-1] + heights[1:]) / 2, dtype=np.float64)]

    def area_to(ends: np.ndarray) -> np.ndarray:
        last = np.searchsorted(along, ends, "right").clip(1) - 1
        mean = (heights[last] + np.interp(ends, along, heights)) / 2
        return areas[last] + (ends - along[last]) * mean

    half = np.minimum(np.minimum(along, along[-1] - along), span / 2)
    means = (area_to(along + half) - area_to(along - half)) / np.maximum(2 * half, 1e-9)
    return np.where(half > 1e-3, means, heights)


def _boxes(segments: np.ndarray, reach: float, cell_size: tuple[float, float]) -> np.ndarray:
    """(n, 4): for each segment, the `Rect` of the samples within reach."""
    low = np.ceil((segments[..., :2].min(axis=1) - reach) / cell_size)
    high = np.floor((segments[..., :2].max(axis=1) + reach) / cell_size) + 1
    return np.hstack([low, high]).astype(np.int64)


def _corridor(place: Place, segments: np.ndarray, section: Section) -> Effect:
    rect, boxes = place.rect, _boxes(segments, section.reach, place.cell_size)
    limits = np.empty((3, *rect.shape), np.float32)
    where = np.zeros(rect.shape, bool)
    for _, _, square in rect.blocks(_BLOCK):
        near = ((boxes[:, :2] < square[2:]) & (boxes[:, 2:] > square[:2])).all(axis=1)
        if near.any():
            ends = *boxes[near, :2].min(axis=0).tolist(), *boxes[near, 2:].max(axis=0).tolist()
            part = Rect(*ends).overlap(square).overlap(rect)
            block = place._replace(rect=part)
            rows, columns = part.within(rect)
            limits[:, rows, columns] = found = _limits(block, segments[near].tobytes(), section)
            where[rows, columns] = found[0] <= section.reach
    distance, low, high = (array[where] for array in limits)
    is_level = distance <= section.level
    fading = max((section.reach - section.level) * _FADING, 1e-6)
    cell = max(place.cell_size)
    return Effect(
        where,
        low=low,
        high=high,
        weight=np.where(is_level, 1, smoothstep((section.reach - distance) / fading)).astype("f4"),
        paint={section.material: ((section.painted - distance) / (2 * cell) + 0.5).clip(0, 1)},
        tolerance=np.where(is_level, np.float32(section.tolerance), np.float32(np.inf)),
    )


@lru_cache(_KEPT_BLOCKS)
def _limits(place: Place, line: bytes, section: Section) -> np.ndarray:
    """float32 (3, y, x): the distance from some segments, and the lowest and highest ground.

    The bed follows the nearest segment. The banks keep to their slope from every segment, so they
    meet without a step inside a bend.
    """
    rect, (xs, ys), segments = place.rect, place.metres, np.frombuffer(line).reshape(-1, 2, 4)
    distance, low, high = limits = np.full((3, *rect.shape), np.inf, np.float32)
    bed, low[:] = np.zeros(rect.shape, np.float32), -np.inf
    course = place, segments[..., :2].tobytes(), section
    nearest, swaths = _kept_plan(*course) or _plan(*course)
    for (start, end), swath in zip(segments.tolist(), swaths, strict=True):
        inside, along, beyond, is_nearest = swath
        east, north, rise, twist = (b - a for a, b in zip(start, end, strict=True))
        height = along * rise + (start[2] + section.rim)
        if start[3] or twist:
            x, y = _offsets(xs, ys, inside, start)
            length = math.sqrt(max(east * east + north * north, 1e-12))
            left = ((y * east - x * north) / length).clip(-section.level, section.level)
            height += left * np.tan((along * twist + start[3]).clip(-MAX_TILT, MAX_TILT))
        np.copyto(bed[inside], height, where=is_nearest)
        np.minimum(high[inside], height + beyond * section.cut, out=high[inside])
        np.maximum(low[inside], height - beyond * section.fill, out=low[inside])
    distance[:] = nearest

    if section.depth:
        wall = (section.painted - distance) / max(section.painted - section.floor, 1e-6)
        bed -= (section.depth + section.rim) * smoothstep(wall)
    # Between the legs of a hairpin, no slope may be steep enough: the banks meet halfway.
    clashes, is_level = low > high, distance <= section.level
    limits[1:, clashes] = (low[clashes] + high[clashes]) / 2
    limits[1:, is_level] = bed[is_level]
    return limits


class _Swath(NamedTuple):
    """The samples within reach of one segment, as seen from above."""

    inside: tuple[slice, slice]
    along: np.ndarray
    """From 0 at its start to 1 at its end."""
    beyond: np.ndarray
    """Metres past the shoulder."""
    is_nearest: np.ndarray
    """Of the segments so far."""


def _plan(place: Place, course: bytes, section: Section) -> tuple[np.ndarray, Iterable[_Swath]]:
    """The distance from the line, which is complete once each segment's swath has been taken."""
    rect, (xs, ys), segments = place.rect, place.metres, np.frombuffer(course).reshape(-1, 2, 2)
    distance = np.full(rect.shape, np.inf, np.float32)

    def swath(start: list[float], end: list[float], box: list[int]) -> _Swath:
        inside = np.s_[box[1] : box[3], box[0] : box[2]]
        east, north = end[0] - start[0], end[1] - start[1]
        x, y = _offsets(xs, ys, inside, start)
        squared = max(east * east + north * north, 1e-12)
        along = np.minimum(np.maximum(x * (east / squared) + y * (north / squared), 0), 1)
        apart = np.sqrt((x - along * east) ** 2 + (y - along * north) ** 2)
        is_nearest = apart < distance[inside]
        np.minimum(distance[inside], apart, out=distance[inside])
        return _Swath(inside, along, np.maximum(apart - section.level, 0), is_nearest)

    boxes = _boxes_in(place, course, section).tolist()
    return distance, map(swath, segments[:, 0].tolist(), segments[:, 1].tolist(), boxes)


@lru_cache(_KEPT_PLANS)
def _kept_plan(
    place: Place, course: bytes, section: Section
) -> tuple[np.ndarray, list[_Swath]] | None:
    """A dab beneath a line changes only its heights, and so leaves its plan as it was."""
    x0, y0, x1, y1 = _boxes_in(place, course, section).T
    if (x1 - x0) @ (y1 - y0) > _PLAN_SAMPLES:
        return None
    distance, swaths = _plan(place, course, section)
    return distance, list(swaths)


def _boxes_in(place: Place, course: bytes, section: Section) -> np.ndarray:
    """Cut to a place, and counted from its corner."""
    boxes = _boxes(np.frombuffer(course).reshape(-1, 2, 2), section.reach, place.cell_size)
    return boxes.clip(place.rect[:2] * 2, place.rect[2:] * 2) - place.rect[:2] * 2


def _offsets(
    xs: np.ndarray, ys: np.ndarray, inside: tuple[slice, slice], start: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    return (xs[:, inside[1]] - start[0]).astype("f4"), (ys[inside[0]] - start[1]).astype("f4")
