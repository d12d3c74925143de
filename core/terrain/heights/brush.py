"""Applying an edit within a shape, at each level that holds data there."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import REGION_SIZE, Node, Path, Points, Polygon, QuadTree, Rect, Shape
from ...tree.shapes import cover_by_depth
from ..fidelity import HAND_EDIT
from ..generator.noise import smoothstep
from ..stack.fields import samples_in
from ..storage import blends, channels
from ..storage.changes import Change, apply, changed, filled, uniform
from ..storage.channels import EMPTY
from ..storage.regions import Regions, square_of
from ..storage.resampling import dilated
from .stencil import Stencil
from .terrain import HeightTerrain

MAX_REGIONS = 1 << 18
_SAMPLES_ACROSS = 64
_SMALL = 192 * 192
_STRIDE = 8


class Dab(NamedTuple):
    """The part of an edit that falls on one region."""

    rect: Rect
    level: int
    weight: np.ndarray
    """float32 [y, x], 0 to 1."""
    regions: Regions
    """The ground as it was before the edit."""

    def heights(self, margin: int = 0) -> np.ndarray:
        return channels.given_heights(self.regions, self.rect.grown(margin), self.level)

    def mixed(self, old: np.ndarray, goal: np.ndarray | np.generic | float) -> np.ndarray:
        """Exact at full weight, so that flat ground merges."""
        return np.where(self.weight == 1, goal, old + (goal - old) * self.weight).astype(np.float32)

    @property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        return positions(self.rect, self.level)


class Edit(NamedTuple):
    tree: str
    values: Callable[[Dab], tuple[np.ndarray | np.generic, np.ndarray | bool]]
    """The new values, and which samples get them if they have a weight."""
    constant: np.ndarray | np.generic | None = None
    """The value at full weight, if it is the same everywhere."""
    needs_ground: bool = False
    """Does `constant` apply only where there is ground already?"""


@dataclass(frozen=True)
class Brush:
    """A shape on the lattice of samples: sample (i, j) is the point (i, j)."""

    shape: Shape
    falloff: float = 0.0
    strength: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.falloff < math.inf:
            raise QuadTerraError(f"The falloff is {self.falloff}", "0 or more cells")
        if not 0 <= self.strength <= 1:
            raise QuadTerraError(f"The strength is {self.strength}", "0 to 1")

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # These two name samples, which the shape knows as cells with centres.
        half = 0.5 * isinstance(self.shape, Rect | Points)
        return self.shape.depth(x + half, y + half)

    def weight(self, rect: Rect, level: int) -> np.ndarray:
        x, y = positions(rect, level)
        if isinstance(self.shape, Path | Polygon):
            # Their depth is dear, and far from the outline that of a sample nearby will do.
            near = self.depth(x[:, ::_STRIDE], y[::_STRIDE])
            depth = near.repeat(_STRIDE, 0).repeat(_STRIDE, 1)[: y.size, : x.size]
            reach = 1.5 * (_STRIDE << level)
            rows, columns = np.nonzero((depth > -reach) & (depth < self.falloff + reach))
            depth[rows, columns] = self.depth(x[0, columns], y[rows, 0])
        else:
            depth = self.depth(x, y)
        ramp = smoothstep(depth / self.falloff) if self.falloff else depth >= 0
        if isinstance(self.shape, Stencil):
            ramp = ramp * self.shape.strength(x, y)
        return ramp.astype(np.float32) * np.float32(self.strength)

    @property
    def level(self) -> int:
        """The coarsest level that still shows the shape well."""
        if isinstance(self.shape, Points):
            return 0
        radius = getattr(self.shape, "radius", None)
        width = min(self.shape.bounds.shape) if radius is None else int(2 * radius)
        return max(width // _SAMPLES_ACROSS, 1).bit_length() - 1


def positions(rect: Rect, level: int) -> tuple[np.ndarray, np.ndarray]:
    """x (1, columns) and y (rows, 1) of a level's samples, in cells."""
    x, y = np.arange(rect.x0, rect.x1, dtype=np.int64), np.arange(rect.y0, rect.y1, dtype=np.int64)
    return x[None] * float(1 << level), y[:, None] * float(1 << level)


def stroke(
    terrain: HeightTerrain, brush: Brush, edit: Edit, limit: Rect, level: int | None = None
) -> Rect:
    """Apply an edit within `limit`. Returns the samples of level 0 that may have changed.

    Finer data than the brush's level changes in place. Coarser data is refined to that level.
    """
    regions, area = terrain.base, brush.shape.bounds.overlap(limit)
    coarsest = max(regions.levels("heights"), default=0)
    base = min(brush.level, coarsest if level is None else level, coarsest)
    finer = {n for tree in ("heights", edit.tree) for n in regions.levels(tree) if n < base}
    changes = []
    for at in sorted({base, *finer}):
        rect = samples_in(area, at)
        for node, is_inside in _reached(regions, brush, edit.tree, rect, at, at < base):
            part = rect.overlap(square_of(node))
            if _can_fill(regions, brush, edit, node, part, is_inside):
                changes.append(_fill(regions, _Placed(brush, node, part), edit, is_inside))
            elif change := _dab(regions, brush, edit, node, part, at < base):
                changes.append(change._replace(cells={}) if len(changes) > 8 else change)
    # Nothing is stored before all is worked out, so every region sees the terrain as it was.
    for change in changes:
        apply(regions, change)
    return area.grown((1 << base) - 1) if changes else Rect(0, 0, 0, 0)


def _reached(
    regions: Regions, brush: Brush, tree: str, rect: Rect, level: int, only_existing: bool
) -> Iterator[tuple[Node, bool]]:
    """The regions that the brush touches, and whether it has its full weight all over them."""
    if rect.is_empty:
        return
    if only_existing:
        nodes = sorted({n for t in ("heights", tree) for n in regions.touching(t, rect, level)})
    elif isinstance(brush.shape, Points):
        pairs = np.unique(brush.shape.x // REGION_SIZE + 1j * (brush.shape.y // REGION_SIZE))
        nodes = [Node(0, int(pair.real), int(pair.imag)) for pair in pairs]
        nodes = [node for node in nodes if not rect.overlap(square_of(node)).is_empty]
    elif (count := math.prod(rect.shape) // REGION_SIZE**2) > MAX_REGIONS:
        raise QuadTerraError(f"The shape spans {count:,} regions", f"at most {MAX_REGIONS:,}")
    else:
        nodes = [Node(level, x, y) for x, y, _ in rect.blocks(REGION_SIZE)]
    if isinstance(brush.shape, Points) or not nodes:
        yield from ((node, False) for node in nodes)
        return
    _, x, y = (np.array(nodes).T + 0.5) * (REGION_SIZE << level)
    reach = 0.7072 * (REGION_SIZE << level)
    for node, depth in zip(nodes, brush.depth(x, y).tolist(), strict=True):
        if depth >= -reach:
            square = square_of(node)
            yield node, depth >= reach + brush.falloff and square.overlap(rect) == square


def _dab(
    regions: Regions, brush: Brush, edit: Edit, node: Node, rect: Rect, only_existing: bool
) -> Change | None:
    weight = brush.weight(rect, node.level)
    where = weight > 0
    if only_existing:
        held = channels.own(regions, "fidelity", rect, node.level) > 0
        if edit.tree != "heights":
            held |= channels.own(regions, edit.tree, rect, node.level) > 0
        where &= held
    if edit.tree != "heights" and node.level:
        # Coarse paint would blur the fine paint's outline.
        where &= dilated(~_has_finer_ground(regions, rect.grown(1), node.level), 1)
    if not where.any():
        return None
    value, chosen = edit.values(Dab(rect, node.level, weight, regions))
    where &= chosen
    return changed(regions, node, rect, where, _by_tree(edit, value)) if where.any() else None


def _has_finer_ground(regions: Regions, rect: Rect, level: int) -> np.ndarray:
    found = np.zeros(rect.shape, bool)
    for below in (below for below in regions.levels("heights") if below < level):
        up = level - below
        for node in regions.touching("heights", rect.at_level(-up), below):
            square = square_of(node)
            if not (part := samples_in(square, up).overlap(rect)).is_empty:
                marks = regions.cells(node, "fidelity", EMPTY["fidelity"])
                found[part.within(rect)] |= (
                    marks[part.at_level(-up).within(square)][:: 1 << up, :: 1 << up] > 0
                )
    return found


def _can_fill(
    regions: Regions, brush: Brush, edit: Edit, node: Node, rect: Rect, is_inside: bool
) -> bool:
    if edit.constant is None or brush.strength < 1 or math.prod(rect.shape) < _SMALL:
        return False
    if isinstance(brush.shape, Points | Stencil) or (brush.falloff and not is_inside):
        return False
    if not edit.needs_ground:
        return True
    is_complete = node in regions and regions.entries[node].summary.fidelities[0] > 0
    return is_complete and not np.isnan(regions[node].trees["heights"].values).any()


class _Placed(NamedTuple):
    """A brush as a shape in the cells of a region's trees."""

    brush: Brush
    node: Node
    rect: Rect

    @property
    def bounds(self) -> Rect:
        x, y, _, _ = square_of(self.node)
        return Rect(self.rect.x0 - x, self.rect.y0 - y, self.rect.x1 - x, self.rect.y1 - y)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        west, south, _, _ = square_of(self.node)
        step = 1 << self.node.level
        depth = self.brush.depth((x + west - 0.5) * step, (y + south - 0.5) * step)
        return np.minimum(depth / step, self.bounds.depth(x, y))

    cover = cover_by_depth


def _fill(regions: Regions, shape: _Placed, edit: Edit, is_inside: bool) -> Change:
    """By the outline, never decoding a region that the shape covers."""
    node, trees = shape.node, {}
    for name, value in _by_tree(edit, edit.constant).items():
        trees[name] = uniform(value if is_inside else EMPTY[name])
        if is_inside:
            continue
        if node in regions and name in (old := regions[node]).trees:
            is_coded = name == "heights" and "coding" in old.arrays
            cells = regions.cells(node, name, EMPTY[name]) if is_coded else None
            trees[name] = (
                copy.copy(old.trees[name]) if cells is None else QuadTree.from_array(cells)
            )
        trees[name].fill(shape, value)
    return filled(regions, node, trees)


def _by_tree(edit: Edit, value: Any) -> Mapping[str, Any]:
    if edit.tree == "heights":
        return {"heights": value, "fidelity": np.uint8(HAND_EDIT)}
    return blends.by_tree(value) if edit.tree == "materials" else {edit.tree: value}
