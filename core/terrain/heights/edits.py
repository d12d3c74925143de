"""Hand edits of a height terrain.

Shapes and `falloff` are in cells, heights in metres. An edit fades in over `falloff` cells from
the shape's outline inwards. Each returns the samples of level 0 that it may have changed.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import Path, Rect, Shape
from ...tree.segments import nearest
from ..fidelity import HAND_EDIT
from ..generator.noise import white
from ..storage import channels
from ..storage.channels import DETAIL_BITS, MATERIAL_BITS
from ..storage.resampling import blurred, interpolated
from .brush import Brush, Dab, Effect, stroke
from .terrain import HeightTerrain

MAX_HEIGHT = 1e9


@checked
def raise_ground(
    terrain: HeightTerrain, shape: Shape, metres: float, *, falloff: float = 0
) -> Rect:
    _checked(metres)
    return _blend(terrain, Brush(shape, falloff), lambda _, heights: heights + metres)


@checked
def lower_ground(
    terrain: HeightTerrain, shape: Shape, metres: float, *, falloff: float = 0
) -> Rect:
    return raise_ground(terrain, shape, -metres, falloff=falloff)


@checked
def flatten(
    terrain: HeightTerrain, shape: Shape, height: float, *, falloff: float = 0, strength: float = 1
) -> Rect:
    """Move the ground towards a height. Holes stay."""
    level = np.float32(float(_checked(height)))
    return _blend(terrain, Brush(shape, falloff, strength), lambda *_: level, constant=level)


@checked
def smooth(
    terrain: HeightTerrain,
    shape: Shape,
    *,
    falloff: float = 0,
    strength: float = 1,
    reach: int = 2,
) -> Rect:
    """Move each sample towards the mean of those within `reach` cells east and north of it."""
    if reach not in range(1, 257):
        raise QuadTerraError(f"The reach is {reach}", "1 to 256 cells")

    def mean(dab: Dab, _: np.ndarray) -> np.ndarray:
        margin = max(reach >> dab.level, 1)
        around = channels.given_heights(terrain.regions, dab.rect.grown(margin), dab.level)
        return blurred(around, margin)

    return _blend(terrain, Brush(shape, falloff, strength), mean)


@checked
def add_ground(terrain: HeightTerrain, shape: Shape, height: float) -> Rect:
    """Make level ground, also in holes and past the terrain's edge."""
    level = np.float32(float(_checked(height)))
    effect = Effect("heights", lambda _: (level, True), level)
    touched = stroke(terrain, Brush(shape), effect, shape.bounds)
    if not touched.is_empty:
        terrain.extend(shape.bounds)
    return touched


@checked
def cut_hole(terrain: HeightTerrain, shape: Shape) -> Rect:
    void = np.float32(np.nan)
    effect = Effect("heights", lambda _: (void, True), void)
    return stroke(terrain, Brush(shape), effect, terrain.bounds)


@checked
def paint_material(
    terrain: HeightTerrain, shape: Shape, material: int, *, falloff: float = 0, strength: float = 1
) -> Rect:
    """Paint a palette index, in specks where the brush is weak. 0 leaves it to the rules again."""
    if material not in range(1 << MATERIAL_BITS):
        raise QuadTerraError(f"The material is {material}", "a palette index from 0 to 65535")
    is_needed = material or any(terrain.regions.levels("materials"))
    code = np.uint32(HAND_EDIT << MATERIAL_BITS | material if is_needed else 0)

    def specks(dab: Dab) -> tuple[np.generic, np.ndarray]:
        return code, dab.weight > white(*dab.positions, material)

    effect = Effect("materials", specks, code)
    return stroke(terrain, Brush(shape, falloff, strength), effect, terrain.bounds)


@checked
def paint_detail(
    terrain: HeightTerrain,
    shape: Shape,
    detail: float = 1,
    *,
    falloff: float = 0,
    strength: float = 1,
) -> Rect:
    """Ask for a tighter error: from 0, the build's own, to 1, that over its `detail_ratio`."""
    if not 0 <= detail <= 1:
        raise QuadTerraError(f"The detail is {detail}", "0 to 1")
    has_coarse = any(terrain.regions.levels("detail"))

    def coded(amount: np.ndarray) -> np.ndarray:
        amount = np.rint(amount).astype(np.uint16)
        return amount | np.where(has_coarse | (amount > 0), 1 << DETAIL_BITS, 0).astype(np.uint16)

    def blended(dab: Dab) -> tuple[np.ndarray, bool]:
        old = channels.DETAIL.given(terrain.regions, dab.rect, dab.level).astype(np.uint8)
        return coded(old + (np.float32(255 * detail) - old) * dab.weight), True

    effect = Effect("detail", blended, coded(np.array([255 * detail]))[0])
    return stroke(terrain, Brush(shape, falloff, strength), effect, terrain.bounds)


@checked
def stamp(
    terrain: HeightTerrain,
    rect: Rect,
    heights: ArrayLike,
    *,
    mode: str = "replace",
    falloff: float = 0,
    strength: float = 1,
) -> Rect:
    """Stretch heights [y, x] over `rect`, to "replace", "add" to, "raise" or "lower" the ground.

    Row 0 is to the south. NaN leaves the ground alone.
    """
    rect, heights = rect.bounds, np.asarray(heights, np.float32)
    _checked(heights[~np.isnan(heights)])
    if heights.ndim != 2 or not heights.size:
        raise QuadTerraError(f"The stamp has the shape {heights.shape}", "rows and columns")
    modes = {"replace": lambda _, new: new, "add": np.add, "raise": np.maximum, "lower": np.minimum}
    if mode not in modes:
        raise QuadTerraError(f"The mode is {mode!r}", "one of " + ", ".join(modes))
    north, east = np.subtract(heights.shape, 1) / np.maximum(np.subtract(rect.shape, 1), 1)

    def stamped(dab: Dab, old: np.ndarray) -> np.ndarray:
        x, y = dab.positions
        return modes[mode](old, interpolated(heights, (x - rect.x0) * east, (y - rect.y0) * north))

    level = max(int(1 / max(east, north, 1e-6)), 1).bit_length() - 1
    brush = Brush(rect, falloff, strength)
    return _blend(terrain, brush, stamped, level=min(level, brush.level))


@checked
def flatten_path(
    terrain: HeightTerrain,
    points: ArrayLike,
    radius: float,
    *,
    falloff: float = 0,
    strength: float = 1,
) -> Rect:
    """Level a road or a river bed along points (n, 3): x and y in cells, and the height there."""
    points = np.asarray(points, np.float64)
    if points.shape[1:] != (3,):
        raise QuadTerraError(f"The points have the shape {points.shape}", "rows of x, y, height")
    path, heights = Path(points[:, :2], radius), _checked(points[:, 2])

    def bed(dab: Dab, old: np.ndarray) -> np.ndarray:
        near, target = dab.weight > 0, old.copy()
        x, y = (axis[near] for axis in np.broadcast_arrays(*dab.positions))
        target[near] = np.interp(nearest(path.points, x, y)[1], np.arange(len(heights)), heights)
        return target

    return _blend(terrain, Brush(path, falloff, strength), bed)


def _blend(
    terrain: HeightTerrain,
    brush: Brush,
    target: Callable[[Dab, np.ndarray], np.ndarray | np.generic],
    constant: np.generic | None = None,
    level: int | None = None,
) -> Rect:
    """Move the ground towards a target by the brush's weight."""

    def values(dab: Dab) -> tuple[np.ndarray, np.ndarray]:
        old = channels.given_heights(terrain.regions, dab.rect, dab.level)
        goal = target(dab, old)
        # Exact at full weight, so that flat ground merges.
        new = np.where(dab.weight == 1, goal, old + (goal - old) * dab.weight).astype(np.float32)
        return new, ~np.isnan(old + new)

    return stroke(terrain, brush, Effect("heights", values, constant, True), terrain.bounds, level)


def _checked(metres: ArrayLike) -> np.ndarray:
    metres = np.asarray(metres, np.float64)
    if not (worst := abs(metres).max(initial=0)) <= MAX_HEIGHT:
        raise QuadTerraError(f"A height is {worst}", f"at most {MAX_HEIGHT:g} m either way")
    return metres
