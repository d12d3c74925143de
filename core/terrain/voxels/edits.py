"""Inserting, removing and painting voxels. A cell belongs to a solid when its centre does.

An edit leaves columns of a higher fidelity alone, and gives its own to those that it changes.
"""

import math
from collections.abc import Callable, Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import CHUNK_LEVEL, REGION_LEVEL, REGION_SIZE, Circle, Node, Rect, Shape
from ..fidelity import HAND_EDIT, Fidelity
from ..storage.regions import Entry, Region, square_of
from .columns import Columns, numbered
from .drawn import DrawRules
from .limits import check_materials, check_range
from .runs import MAX_Z, Runs, stamped
from .terrain import VoxelTerrain

MAX_REGIONS = 1 << 16
"""How many regions one insertion may touch: a square of 131,072 cells a side."""
MAX_RADIUS = 4096
"""Of a sphere, whose every column is a different one."""


class Prism(NamedTuple):
    """A shape on the ground, between two heights. Without them, whole columns."""

    ground: Shape
    bottom: float = -MAX_Z
    top: float = MAX_Z

    @property
    def reach(self) -> tuple[float, float]:
        return self.bottom, self.top

    def heights(self, x: np.ndarray, y: np.ndarray) -> tuple[ArrayLike, ArrayLike]:
        """For these columns, the first cell and the one past the last."""
        return np.ceil(self.bottom - 0.5), np.ceil(self.top - 0.5)


class Sphere(NamedTuple):
    x: float
    y: float
    z: float
    radius: float

    @property
    def ground(self) -> Shape:
        return Circle(self.x, self.y, self.radius)

    @property
    def reach(self) -> tuple[float, float]:
        return self.z - self.radius, self.z + self.radius

    def heights(self, x: np.ndarray, y: np.ndarray) -> tuple[ArrayLike, ArrayLike]:
        left = self.radius**2 - (x + 0.5 - self.x) ** 2 - (y + 0.5 - self.y) ** 2
        reach = np.sqrt(np.maximum(left, 0))
        return np.ceil(self.z - reach - 0.5), np.floor(self.z + reach - 0.5) + 1


class Cells(NamedTuple):
    """A batch of single cells."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike


Solid = Prism | Sphere | Cells
"""Quoted in signatures, so that a plain tuple is not taken for whichever has its length."""


@checked
def box(low: tuple[float, float, int], high: tuple[float, float, int]) -> Prism:
    """The cells low <= cell < high."""
    return Prism(Rect._make((*low[:2], *high[:2])), low[2], high[2])


@checked
def insert(
    terrain: VoxelTerrain, solid: "Solid", material: int, fidelity: Fidelity = HAND_EDIT
) -> None:
    """Fill a solid with a material, whatever was there."""
    _edit(terrain, solid, material, fidelity, only_filled=False)


@checked
def remove(terrain: VoxelTerrain, solid: "Solid", fidelity: Fidelity = HAND_EDIT) -> None:
    _edit(terrain, solid, 0, fidelity, only_filled=True)


@checked
def paint(
    terrain: VoxelTerrain, solid: "Solid", material: int, fidelity: Fidelity = HAND_EDIT
) -> None:
    """Give a material to the voxels in a solid. Empty cells and undrawn plants stay so."""
    _edit(terrain, solid, material, fidelity, only_filled=True)


def _edit(
    terrain: VoxelTerrain, solid: Solid, material: int, fidelity: Fidelity, only_filled: bool
) -> None:
    if not isinstance(solid, Solid):
        raise QuadTerraError(f"The solid is {solid}", "a box, Sphere, Prism or Cells")
    if isinstance(solid, Cells):
        terrain.write_points(
            *solid, material, fidelity, only_filled=only_filled, by_hand=fidelity == HAND_EDIT
        )
        return
    check_materials(np.array(material))
    numbers = solid[1:] if isinstance(solid, Prism) else solid
    if not all(isinstance(n, Real) and math.isfinite(n) for n in numbers):
        raise QuadTerraError(f"The solid is {solid}", "finite numbers")
    if isinstance(solid, Prism) and not isinstance(solid.ground, Shape):
        raise QuadTerraError(f"The prism stands on {solid.ground}", "a shape such as a Rect")
    if isinstance(solid, Sphere) and solid.radius > MAX_RADIUS:
        raise QuadTerraError(f"The sphere's radius is {solid.radius}", f"at most {MAX_RADIUS:,}")
    if not fidelity:
        return
    if not only_filled:
        x0, y0, x1, y1 = solid.ground.bounds
        check_range([x0, x1], [y0, y1], solid.reach)

    stamp = DrawRules.of(terrain.palette).painted if only_filled else stamped
    # Regions that were alike and lie wholly in a prism stay alike, so its inside costs nothing.
    alike: dict[Entry | None, Region | None] = {}
    for node, is_inside in list(_regions(terrain, solid.ground, only_filled)):
        old, is_shared = terrain.regions.entries.get(node), is_inside and isinstance(solid, Prism)
        if is_shared and old in alike:
            region = alike[old]
        else:
            region = _edited(terrain.columns(node), node, solid, material, fidelity, stamp)
            if is_shared:
                alike[old] = region
        if region:
            terrain.put(node, region)


def _edited(
    columns: Columns,
    node: Node,
    solid: Prism | Sphere,
    material: int,
    fidelity: Fidelity,
    stamp: Callable[[Runs, Runs], Runs],
) -> Region | None:
    """The region after the edit; None if it is unchanged."""
    square = square_of(node)
    places = _places(solid.ground, square)
    places = places[columns.fidelity.ravel()[places] <= fidelity]
    old = columns.ids.ravel()[places]
    if isinstance(solid, Prism):
        ids, numbers = columns.distinct(old)
    else:
        ids, numbers = old, np.arange(len(old), dtype=np.int64)
    heights = solid.heights(square.x0 + places % REGION_SIZE, square.y0 + (places >> REGION_LEVEL))
    starts, ends = (
        numbered(len(ids)) + np.clip(z, -MAX_Z, MAX_Z).astype(np.int64) for z in heights
    )
    brush = Runs.from_intervals(starts, np.maximum(starts, ends), material + 1)
    table, new = columns.with_columns(stamp(columns.runs(ids), brush), len(ids))
    changed = new[numbers] != old
    if not changed.any():
        return None
    return columns.region_with(
        table, places[changed], new[numbers[changed]], fidelity, fidelity == HAND_EDIT
    )


def _regions(terrain: VoxelTerrain, shape: Shape, only_old: bool) -> Iterator[tuple[Node, bool]]:
    """The regions that a shape touches, and whether it holds them wholly."""
    if only_old:
        x, y = np.array([node[1:] for node in terrain.regions], np.int64).reshape(-1, 2).T
    else:
        bounds = shape.bounds
        top = max(int(max(bounds.shape)).bit_length(), REGION_LEVEL)
        x, y = np.array([block[:2] for block in bounds.blocks(1 << top)], np.int64).reshape(-1, 2).T
        for level in range(top, REGION_LEVEL, -1):
            touched, _ = shape.cover(x << level, y << level, 1 << level)
            x = (2 * x[touched, None] + (0, 1, 0, 1)).ravel()
            y = (2 * y[touched, None] + (0, 0, 1, 1)).ravel()
            if len(x) > 2 * MAX_REGIONS:
                break
    touched, inside = shape.cover(x << REGION_LEVEL, y << REGION_LEVEL, REGION_SIZE)
    if not only_old and (len(x) > 2 * MAX_REGIONS or touched.sum() > MAX_REGIONS):
        raise QuadTerraError("The solid is too wide", f"at most {MAX_REGIONS:,} regions under it")
    for east, north, is_inside in zip(x[touched], y[touched], inside[touched], strict=True):
        yield Node(0, int(east), int(north)), is_inside


def _places(shape: Shape, square: Rect) -> np.ndarray:
    """A shape's places in a region. Single cells are tested only in the chunks on its outline."""
    side = 1 << CHUNK_LEVEL
    y, x = np.indices((REGION_SIZE // side,) * 2, dtype=np.int64).reshape(2, -1) * side
    touched, inside = shape.cover(square.x0 + x, square.y0 + y, side)
    within = (
        np.arange(side, dtype=np.int64)[:, None] * REGION_SIZE + np.arange(side, dtype=np.int64)
    ).ravel()
    whole, part = (
        ((y * REGION_SIZE + x)[chunks, None] + within).ravel()
        for chunks in (inside, touched & ~inside)
    )
    _, inside = shape.cover(square.x0 + part % REGION_SIZE, square.y0 + (part >> REGION_LEVEL), 1)
    return np.append(whole, part[inside])
