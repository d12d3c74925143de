"""Applying an edit to the fields of a layer, at each level at which the ground has data."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import REGION_SIZE, Rect
from ..base import Terrain
from ..stack.fields import Field, nodes_among, samples_in
from ..stack.layer import TerrainLayer
from ..storage import blends, channels
from ..storage.regions import Regions, shaping, square_of
from .brush import Brush, Dab

MAX_REACH = 256
"""The most cells around a sample that an edit reads."""
MAX_SAMPLES = 1 << 29
_SCULPTED = "keep", "add", "cover"
_NEGLIGIBLE = 1e-5, 1e-3, 1.0
"""What the eraser leaves of each field is dropped below this."""

Change = Callable[[Dab, list[np.ndarray]], Sequence[np.ndarray]]


class Marks(NamedTuple):
    """At full weight, an edit makes `height * keep + add` of the ground. NaN does nothing."""

    keep: float
    add: Any
    cover: int = 0
    """-1 for a hole, and 1 for ground that is there even where the layers beneath have none."""


def sculpt(
    terrain: Terrain,
    layer: TerrainLayer | int,
    brush: Brush,
    marks_of: Callable[[Dab], Marks],
    level: int | None = None,
) -> Rect:
    def change(dab: Dab, old: list[np.ndarray]) -> Sequence[np.ndarray]:
        keep, add, cover = old
        marks = marks_of(dab)
        is_set = np.isfinite(marks.add) & (dab.weight > 0)
        if marks.cover:
            cover = np.where(is_set, np.float32(marks.cover), cover)
        else:
            is_set &= ~np.isnan(dab.heights())
        if marks.keep:
            return keep, np.where(is_set, add + marks.add * dab.weight, add), cover
        keep = np.where(is_set, dab.mixed(keep, 0), keep)
        return keep, np.where(is_set, dab.mixed(add, marks.add), add), cover

    return _stroke(terrain, _sculpt_index(terrain, layer), _SCULPTED, brush, change, level)


def unsculpt(terrain: Terrain, layer: TerrainLayer | int, brush: Brush) -> Rect:
    def change(dab: Dab, old: list[np.ndarray]) -> Sequence[np.ndarray]:
        new = [dab.mixed(values, blank) for values, blank in zip(old, (1, 0, 0), strict=False)]
        for values, blank, least in zip(new, (1, 0, 0), _NEGLIGIBLE, strict=True):
            values[(dab.weight > 0) & (abs(values - blank) <= least)] = blank
        # Laid ground has nothing to fade into where the layers beneath have none.
        np.copyto(new[2], old[2], where=(old[2] > 0) & (new[0] < 0.5))
        return [*new, *(_faded(dab, share) for share in old[len(new) :])]

    index = _sculpt_index(terrain, layer)
    return _stroke(terrain, index, [*_SCULPTED, *_paint(terrain.layers[index])], brush, change)


def paint_layer(terrain: Terrain, layer: TerrainLayer | int, brush: Brush, material: int) -> Rect:
    def change(dab: Dab, old: list[np.ndarray]) -> Sequence[np.ndarray]:
        return [dab.mixed(old[0], 1), *(_faded(dab, share) for share in old[1:])]

    index = _sculpt_index(terrain, layer)
    others = _paint(terrain.layers[index]).keys() - {material}
    return _stroke(terrain, index, [material, *others], brush, change)


def paint_field(
    terrain: Terrain, layer: TerrainLayer | int, name: str, brush: Brush, value: float
) -> Rect:
    index = terrain.layer_index(layer)
    if name not in (paintable := terrain.layers[index].paintable):
        found = f"{terrain.layers[index].title} has no field {name!r} to paint"
        raise QuadTerraError(found, " or ".join(paintable))
    return _stroke(terrain, index, [name], brush, lambda dab, old: [dab.mixed(old[0], value)])


def _paint(layer: TerrainLayer) -> dict[int, Field]:
    return layer.data.get("paint", {})


def _faded(dab: Dab, share: np.ndarray) -> np.ndarray:
    if not share.any():
        return share
    share = dab.mixed(share, 0)
    return share * (share > blends.LEAST)


def _sculpt_index(terrain: Terrain, layer: TerrainLayer | int) -> int:
    index = terrain.layer_index(layer)
    if not terrain.layers[index].data.keys() >= set(_SCULPTED):
        raise QuadTerraError(f"{terrain.layers[index].title} takes no strokes", "a Sculpt layer")
    return index


def _stroke(
    terrain: Terrain,
    index: int,
    names: Sequence[str | int],
    brush: Brush,
    change: Change,
    level: int | None = None,
) -> Rect:
    """Put a layer with changed fields in the place of the old one. Returns the cells reached.

    A number names the share of that material in the layer's paint.
    """
    layer, ground = terrain.layers[index], terrain.ground(index + 1)
    fields: dict[Any, Any] = {**_paint(layer), **layer.data}
    old = [fields.get(name, Field(0)) for name in names]
    coarsest = max(ground.levels, default=0)
    top = min(brush.level, coarsest if level is None else level, coarsest)
    # Finer samples beside the shape are stored too, or they would follow the coarse ones in it.
    area = brush.shape.bounds.grown((1 << top) - 1).overlap(terrain.bounds)
    if (count := math.prod(area.shape) >> 2 * top) > MAX_SAMPLES and not area.is_empty:
        raise QuadTerraError(f"The shape spans {count:,} samples", f"at most {MAX_SAMPLES:,}")
    regions, new = ground.regions(area.grown(max(MAX_REACH, 1 << top))), list(old)
    held = ground.nodes.union(*(field.entries for field in old))
    for rect, at in _parts(area, top, held, terrain.bounds):
        dab = Dab(rect, at, brush.weight(rect, at), regions)
        where = dab.weight > 0 if at == top else _held(regions, old, rect, at)
        if not where.any():
            continue
        before = [field.given(rect, at) for field in old]
        for n, values in enumerate(change(dab, before)):
            if values is not before[n]:
                # What the coarser levels give anyway is not stored.
                values = np.where(values == new[n].inherited(rect, at), np.nan, values)
                values = np.where(where, values, old[n].own(rect, at)).astype(np.float32)
                new[n] = new[n].written(rect, values, at)
    if all(one.entries == other.entries for one, other in zip(old, new, strict=True)):
        return Rect(0, 0, 0, 0)
    fields |= zip(names, new, strict=True)
    changes = {name: fields[name] for name in names if isinstance(name, str)}
    if len(changes) < len(names):
        painted = sorted(name for name in fields if isinstance(name, int) and fields[name])
        changes["paint"] = {material: fields[material] for material in painted}
    terrain.layers[index] = layer.replace(**changes)
    return area


def _parts(area: Rect, top: int, held: frozenset, bounds: Rect) -> Iterator[tuple[Rect, int]]:
    """From coarse to fine: all of the level `top`, and below it what the regions `held` have."""
    rect = samples_in(area, top).overlap(shaping(bounds, top))
    yield from ((part, top) for part in ([] if rect.is_empty else rect.parts(REGION_SIZE)))
    for at in reversed(range(top)):
        rect = samples_in(area, at)
        yield from ((rect.overlap(square_of(node)), at) for node in nodes_among(held, rect, at))


def _held(regions: Regions, fields: list[Field], rect: Rect, level: int) -> np.ndarray:
    held = channels.own(regions, "fidelity", rect, level) > 0
    for field in fields:
        held |= ~np.isnan(field.own(rect, level))
    return held
