"""Hand edits of a height terrain.

Shapes and `falloff` are in cells, heights in metres. An edit fades in over `falloff` cells from
the shape's outline inwards. Each returns the samples of level 0 that it may have changed.
An edit goes into the base, or into the Sculpt `layer` that is given, itself or by its index.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import Path, Rect, Shape
from ...tree.segments import nearest
from ..base import Terrain
from ..fidelity import HAND_EDIT
from ..generator.noise import Noise, smoothstep
from ..stack.layer import TerrainLayer
from ..storage import blends, channels
from ..storage.channels import DETAIL_BITS, MATERIAL_BITS
from ..storage.resampling import blurred, interpolated
from .brush import Brush, Dab, Edit, stroke
from .sculpting import MAX_REACH, Marks, paint_field, paint_layer, sculpt, unsculpt
from .terrain import HeightTerrain

MAX_HEIGHT = 1e9
_RISER = 0.3
"""The share of a terrace's step that is left sloping."""
_noise = lru_cache(4)(Noise)

Which = TerrainLayer | int | None


@checked
def raise_ground(
    terrain: HeightTerrain, shape: Shape, metres: float, *, falloff: float = 0, layer: Which = None
) -> Rect:
    _checked(metres)
    return _lift(terrain, Brush(shape, falloff), lambda _: np.float32(metres), layer)


@checked
def lower_ground(
    terrain: HeightTerrain, shape: Shape, metres: float, *, falloff: float = 0, layer: Which = None
) -> Rect:
    return raise_ground(terrain, shape, -metres, falloff=falloff, layer=layer)


@checked
def roughen(
    terrain: HeightTerrain,
    shape: Shape,
    metres: float,
    *,
    size: float = 16,
    seed: int = 0,
    falloff: float = 0,
    layer: Which = None,
) -> Rect:
    """Add noise of up to about `metres` either way, with bumps about `size` cells wide."""
    _checked(metres)
    if not 1 <= size <= MAX_HEIGHT:
        raise QuadTerraError(f"The size is {size}", "1 cell or more")
    noise, octaves = _noise(seed), int(np.clip(np.log2(size), 1, 4))

    def bumps(dab: Dab) -> np.ndarray:
        x, y = np.broadcast_arrays(*dab.positions)
        return noise.fractal(x / size, y / size, 0, octaves) * np.float32(metres)

    level = max(int(size) >> octaves + 1, 1).bit_length() - 1
    return _lift(terrain, Brush(shape, falloff), bumps, layer, level)


@checked
def flatten(
    terrain: HeightTerrain,
    shape: Shape,
    height: float,
    *,
    falloff: float = 0,
    strength: float = 1,
    layer: Which = None,
) -> Rect:
    """Move the ground towards a height. Holes stay."""
    level = np.float32(float(_checked(height)))
    return _blend(terrain, Brush(shape, falloff, strength), lambda *_: level, layer, level)


@checked
def smooth(
    terrain: HeightTerrain,
    shape: Shape,
    *,
    falloff: float = 0,
    strength: float = 1,
    reach: int = 2,
    layer: Which = None,
) -> Rect:
    """Move each sample towards the mean of those within `reach` cells east and north of it."""
    if reach not in range(1, MAX_REACH + 1):
        raise QuadTerraError(f"The reach is {reach}", f"1 to {MAX_REACH} cells")

    def mean(dab: Dab, _: np.ndarray) -> np.ndarray:
        margin = max(reach >> dab.level, 1)
        return blurred(dab.heights(margin), margin)

    return _blend(terrain, Brush(shape, falloff, strength), mean, layer)


@checked
def terrace(
    terrain: HeightTerrain,
    shape: Shape,
    step: float,
    *,
    falloff: float = 0,
    strength: float = 1,
    layer: Which = None,
) -> Rect:
    """Move the ground towards level treads that are `step` metres apart."""
    if not _checked(step) > 0:
        raise QuadTerraError(f"The step is {step}", "more than 0 m")

    def treads(_: Dab, old: np.ndarray) -> np.ndarray:
        steps, part = np.divmod(old / np.float32(step), 1)
        return (steps + smoothstep((part - 0.5) / _RISER + 0.5)) * np.float32(step)

    return _blend(terrain, Brush(shape, falloff, strength), treads, layer)


@checked
def add_ground(terrain: HeightTerrain, shape: Shape, height: float, *, layer: Which = None) -> Rect:
    """Make level ground, also in holes. In the base, it may lie past the terrain's edge."""
    level = np.float32(float(_checked(height)))
    if layer is not None:
        return sculpt(terrain, layer, Brush(shape), lambda _: Marks(0, level, 1))
    edit = Edit("heights", lambda _: (level, True), level)
    touched = stroke(terrain, Brush(shape), edit, shape.bounds)
    if not touched.is_empty:
        terrain.extend(shape.bounds)
    return touched


@checked
def cut_hole(terrain: HeightTerrain, shape: Shape, *, layer: Which = None) -> Rect:
    if layer is not None:
        return sculpt(terrain, layer, Brush(shape), lambda _: Marks(1, 0, -1))
    void = np.float32(np.nan)
    edit = Edit("heights", lambda _: (void, True), void)
    return stroke(terrain, Brush(shape), edit, terrain.bounds)


@checked
def erase(
    terrain: HeightTerrain,
    shape: Shape,
    *,
    layer: TerrainLayer | int,
    falloff: float = 0,
    strength: float = 1,
) -> Rect:
    """Take back a Sculpt layer's strokes, paint and holes, so that the ground beneath it shows."""
    return unsculpt(terrain, layer, Brush(shape, falloff, strength))


@checked
def paint_mask(
    terrain: Terrain,
    shape: Shape,
    value: float,
    *,
    layer: TerrainLayer | int,
    field: str = "mask",
    falloff: float = 0,
    strength: float = 1,
) -> Rect:
    """Say how much of a layer shows, from 0 to 1. Some kinds have a further `field` to paint."""
    if not 0 <= value <= 1:
        raise QuadTerraError(f"The value is {value}", "0 to 1")
    return paint_field(terrain, layer, field, Brush(shape, falloff, strength), value)


@checked
def paint_material(
    terrain: HeightTerrain,
    shape: Shape,
    material: int,
    *,
    falloff: float = 0,
    strength: float = 1,
    layer: Which = None,
) -> Rect:
    """Blend a palette index in by the brush's weight. 0 leaves the ground to the rules again."""
    if material not in range(1 << MATERIAL_BITS):
        raise QuadTerraError(f"The material is {material}", "a palette index from 0 to 65535")
    brush, material = Brush(shape, falloff, strength), int(material)
    if layer is not None:
        return paint_layer(terrain, layer, brush, material)
    if not material and not terrain.base.levels("materials"):
        return Rect(0, 0, 0, 0)

    def blended(dab: Dab) -> tuple[np.ndarray, np.ndarray]:
        old = blends.given(dab.regions, dab.rect, dab.level)
        return blends.painted(old, {material: dab.weight}, HAND_EDIT), dab.weight > blends.LEAST

    whole = blends.pure(np.uint32(HAND_EDIT << MATERIAL_BITS | material))
    return stroke(terrain, brush, Edit("materials", blended, whole), terrain.bounds)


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
    has_coarse = any(terrain.base.levels("detail"))

    def coded(amount: np.ndarray) -> np.ndarray:
        amount = np.rint(amount).astype(np.uint16)
        return amount | np.where(has_coarse | (amount > 0), 1 << DETAIL_BITS, 0).astype(np.uint16)

    def blended(dab: Dab) -> tuple[np.ndarray, bool]:
        old = channels.DETAIL.given(dab.regions, dab.rect, dab.level).astype(np.uint8)
        return coded(old + (np.float32(255 * detail) - old) * dab.weight), True

    edit = Edit("detail", blended, coded(np.array([255 * detail]))[0])
    return stroke(terrain, Brush(shape, falloff, strength), edit, terrain.bounds)


@checked
def stamp(
    terrain: HeightTerrain,
    rect: Rect,
    heights: ArrayLike,
    *,
    mode: str = "replace",
    falloff: float = 0,
    strength: float = 1,
    layer: Which = None,
) -> Rect:
    """Stretch heights [y, x] over `rect`, to "replace", "add" to, "raise" or "lower" the ground.

    Row 0 is to the south. NaN leaves the ground alone.
    """
    rect, heights = rect.bounds, np.asarray(heights, np.float32)
    _checked(heights[~np.isnan(heights)])
    if heights.ndim != 2 or not heights.size:
        raise QuadTerraError(f"The stamp has the shape {heights.shape}", "rows and columns")
    if mode not in (modes := ("replace", "add", "raise", "lower")):
        raise QuadTerraError(f"The mode is {mode!r}", "one of " + ", ".join(modes))
    north, east = np.subtract(heights.shape, 1) / np.maximum(np.subtract(rect.shape, 1), 1)

    def stretched(dab: Dab) -> np.ndarray:
        x, y = dab.positions
        return interpolated(heights, (x - rect.x0) * east, (y - rect.y0) * north)

    def stamped(dab: Dab, old: np.ndarray) -> np.ndarray:
        new = stretched(dab)
        if mode != "replace":
            new[new <= old if mode == "raise" else new >= old] = np.nan
        return new

    level = max(int(1 / max(east, north, 1e-6)), 1).bit_length() - 1
    brush = Brush(rect, falloff, strength)
    if mode == "add":
        return _lift(terrain, brush, stretched, layer, level)
    return _blend(terrain, brush, stamped, layer, level=level)


@checked
def flatten_path(
    terrain: HeightTerrain,
    points: ArrayLike,
    radius: float,
    *,
    falloff: float = 0,
    strength: float = 1,
    layer: Which = None,
) -> Rect:
    """Level a road or a river bed along points (n, 3): x and y in cells, and the height there."""
    points = np.asarray(points, np.float64)
    if points.shape[1:] != (3,):
        raise QuadTerraError(f"The points have the shape {points.shape}", "rows of x, y, height")
    path, heights = Path(points[:, :2], radius), _checked(points[:, 2])

    def bed(dab: Dab, old: np.ndarray) -> np.ndarray:
        near, target = dab.weight > 0, old.copy()
        x, y = (axis[near] for axis in np.broadcast_arrays(*dab.positions))
        target[near] = np.interp(
            nearest(path.points, x, y)[1], np.arange(len(heights), dtype=np.int64), heights
        )
        return target

    return _blend(terrain, Brush(path, falloff, strength), bed, layer)


def _lift(
    terrain: HeightTerrain,
    brush: Brush,
    metres: Callable[[Dab], np.ndarray | np.generic],
    layer: Which,
    level: int | None = None,
) -> Rect:
    """Add to the ground by the brush's weight."""
    if layer is None:
        return _blend(terrain, brush, lambda dab, old: old + metres(dab), None, level=level)
    return sculpt(terrain, layer, brush, lambda dab: Marks(1, metres(dab)), level)


def _blend(
    terrain: HeightTerrain,
    brush: Brush,
    target: Callable[[Dab, np.ndarray], np.ndarray | np.generic],
    layer: Which,
    constant: np.generic | None = None,
    level: int | None = None,
) -> Rect:
    """Move the ground towards a target by the brush's weight. NaN leaves it alone."""
    if layer is not None:
        return sculpt(terrain, layer, brush, lambda d: Marks(0, target(d, d.heights())), level)

    def values(dab: Dab) -> tuple[np.ndarray, np.ndarray]:
        old = dab.heights()
        new = dab.mixed(old, target(dab, old))
        return new, ~np.isnan(old + new)

    return stroke(terrain, brush, Edit("heights", values, constant, True), terrain.bounds, level)


def _checked(metres: ArrayLike) -> np.ndarray:
    metres = np.asarray(metres, np.float64)
    if not (worst := abs(metres).max(initial=0)) <= MAX_HEIGHT:
        raise QuadTerraError(f"A height is {worst}", f"at most {MAX_HEIGHT:g} m either way")
    return metres
