"""Terrain with one height per sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import REGION_SIZE, Node, QuadTree, Rect
from ..base import Terrain
from ..fidelity import HAND_EDIT, Fidelity
from ..storage import blends, channels
from ..storage.changes import apply, changed, filled, uniform
from ..storage.channels import DETAIL_BITS, EMPTY, MATERIAL_BITS
from ..storage.region import Region, in_metres
from ..storage.regions import SQUARE, check_level, shaping, span_of, square_of
from .relief import HOLLOW_LEVEL
from .rules import EROSION_MAPS, Rule, apply_rules


@dataclass(eq=False, kw_only=True)
class HeightTerrain(Terrain):
    """A region may have the trees "heights" with "fidelity", "materials", "detail", "tolerance".

    Until they are edited, heights keep their source's sample type; the array "coding" holds the
    scale and the offset that make metres of them. Rectangles count samples at the level that goes
    with them, and arrays are indexed [y, x], so their row 0 is to the south.
    """

    kind: ClassVar[str] = "heights"

    height_step: float = 0.0
    """The metres between two neighbouring codes of the source; 0 if it is continuous."""
    rounding: float = 0.0
    """The most by which float32, in which windows are given, misses a stored height."""
    rules: list[Rule] = field(default_factory=list)
    """They give a material to the samples that have none of their own."""

    @property
    def cell_rect(self) -> Rect:
        return self.bounds._replace(x1=self.bounds.x1 - 1, y1=self.bounds.y1 - 1)

    def fingerprint(self, rect: Rect, level: int = 0, channel: str | None = None) -> str:
        own = super().fingerprint(rect, level, channel)
        if channel == "materials" and self.rules:
            around = rect.grown(2 << HOLLOW_LEVEL >> level)
            maps = sorted({rule.map for rule in self.rules} & {*EROSION_MAPS})
            read = [self.fingerprint(around, level, name) for name in (None, *maps)]
            return f"{own}{self.rules}{self.cell_size}{read}"
        return own

    @checked
    def write(
        self,
        rect: Rect,
        values: np.ndarray,
        *,
        level: int = 0,
        fidelity: Fidelity = Fidelity.SURFACE,
        valid: np.ndarray | None = None,
        scale: float = 1.0,
        offset: float = 0.0,
    ) -> None:
        """Store the heights `values * scale + offset` where they are `valid` and finite.

        Data of a higher fidelity stays, whatever its level. Finer data of a lower one goes.
        """
        _check(rect, values, level, fidelity)
        self._note_writing(fidelity)
        self.extend(span_of(rect, level))
        for x, y, square in rect.blocks(REGION_SIZE):
            node, part = Node(level, x, y), square.overlap(rect)
            codes = values[part.within(rect)]
            given = np.isfinite(codes)
            if valid is not None:
                given &= valid[part.within(rect)].astype(bool, copy=False)
            if self._holds_better(part, level, fidelity):
                given &= channels.best_fidelity(self.base, part, level) <= fidelity
            if fidelity and given.any():
                self._write_region(node, part, codes, given, fidelity, (scale, offset))
        self.drop_worse(rect, level, fidelity)

    @checked
    def write_materials(
        self,
        rect: Rect,
        materials: np.ndarray,
        *,
        level: int = 0,
        fidelity: Fidelity = Fidelity.SURFACE,
    ) -> None:
        """Store palette indices where they are not 0, and no better ones are."""
        _check(rect, materials, level, fidelity)
        if materials.dtype.kind not in "ui" or materials.min() < 0 or materials.max() > 0xFFFF:
            raise QuadTerraError("A material is no palette index", "whole numbers from 0 to 65535")
        for part in rect.parts(REGION_SIZE):
            self._write_blend(part, blends.pure(materials[part.within(rect)]), level, fidelity)

    @checked
    def write_weights(
        self,
        rect: Rect,
        weights: Mapping[int, np.ndarray],
        *,
        level: int = 0,
        fidelity: Fidelity = Fidelity.SURFACE,
    ) -> None:
        """Store weights as `material_weights` gives them, where no better materials are.

        A sample keeps its four strongest. A sum above 1 is scaled down, and what a sum lacks of 1
        is left to the rules.
        """
        for index, weight in weights.items():
            _check(rect, weight, level, fidelity)
            if index not in range(1, 1 << MATERIAL_BITS):
                raise QuadTerraError(f"The material is {index}", "a palette index from 1 to 65535")
            if not 0 <= weight.min() <= weight.max() <= 1:
                raise QuadTerraError(f"A weight of material {index} is not from 0 to 1")
        for part in rect.parts(REGION_SIZE) if weights else ():
            paint = {int(i): w[part.within(rect)].astype(np.float32) for i, w in weights.items()}
            blend = blends.painted(np.zeros((4, *part.shape), np.uint32), paint, 0)
            self._write_blend(part, blend, level, fidelity)

    def write_detail(self, rect: Rect, detail: np.ndarray) -> None:
        """Store uint8 samples of level 0, as `detail_window` gives them."""
        _check(rect, detail, 0, Fidelity.SURFACE)
        for x, y, square in rect.blocks(REGION_SIZE):
            part = square.overlap(rect)
            amounts = detail[part.within(rect)].astype(np.uint16)
            codes = {"detail": amounts | np.minimum(amounts, 1) << DETAIL_BITS}
            apply(self.base, changed(self.base, Node(0, x, y), part, np.array(True), codes))

    def remap_materials(self, table: np.ndarray) -> None:
        for node, entry in list(self.base.entries.items()):
            if "materials" in entry.leaves:
                blend = blends.remapped(blends.own(self.base, square_of(node), node.level), table)
                trees = {
                    n: QuadTree.from_array(cells) for n, cells in blends.by_tree(blend).items()
                }
                apply(self.base, filled(self.base, node, trees))
        self.rules = [
            rule._replace(material=int(table[rule.material]))
            for rule in self.rules
            if table[rule.material]
        ]
        self._remap_references(table)

    @checked
    def window(self, rect: Rect, level: int = 0) -> np.ndarray:
        """Coarser data is interpolated, finer data thinned."""
        heights = channels.sample(self.regions, self.bounds, channels.HEIGHTS, rect, level)
        # Coarse data may run on past the bounds.
        if (inner := rect.overlap(shaping(self.bounds, level))) != rect:
            rows, columns = (slice(0, 0),) * 2 if inner.is_empty else inner.within(rect)
            heights[: rows.start] = heights[rows.stop :] = np.nan
            heights[:, : columns.start] = heights[:, columns.stop :] = np.nan
        return heights

    @checked
    def material_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        blend = self.material_blend(rect, level)
        return None if blend is None else blend[0].astype(np.uint16)

    @checked
    def material_weights(self, rect: Rect, level: int = 0) -> dict[int, np.ndarray]:
        blend = self.material_blend(rect, level)
        return {} if blend is None else blends.weights_of(blend)

    def detail_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        if self._finest("detail", rect.grown(1).at_level(-level)) is None:
            return None
        detail = channels.sample(self.regions, self.bounds, channels.DETAIL, rect, level).astype(
            "u1"
        )
        return detail if detail.any() else None

    def tolerance_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """float32 metres within which the finest mesh must keep, or inf; None if all are inf."""
        regions = self.regions
        if not any(regions.touching("tolerance", rect.grown(1).at_level(-level), 0)):
            return None
        codes = channels.sample(regions, self.bounds, channels.TOLERANCE, rect, level)
        return channels.tolerance_metres(codes) if codes.any() else None

    def finest_level(self, rect: Rect) -> int | None:
        """The lowest level of data that shapes these samples of level 0; None if there is none.

        Heights and materials count, and their places are known to a chunk of 16 × 16 samples.
        """
        levels = (self._finest(tree, rect) for tree in ("heights", "materials"))
        return min((level for level in levels if level is not None), default=None)

    def height_range(self) -> tuple[float, float] | None:
        ends = [ends for entry in self.regions.entries.values() if (ends := entry.summary.heights)]
        return (min(low for low, _ in ends), max(high for _, high in ends)) if ends else None

    def facts(self) -> dict[str, Any]:
        x0, y0, x1, y1 = self.bounds
        corners = {"NW": (x0, y1 - 1), "NE": (x1 - 1, y1 - 1), "SW": (x0, y0), "SE": (x1 - 1, y0)}
        heights = {n: self.window(Rect(x, y, x + 1, y + 1)).item() for n, (x, y) in corners.items()}
        low, high = self.height_range() or (None, None)
        return {
            "kind": self.kind,
            "width": x1 - x0,
            "height": y1 - y0,
            "cell_size": list(self.cell_size),
            "min": low,
            "max": high,
            "void_cells": self.count_voids(self.bounds),
            "corners": {name: None if np.isnan(z) else z for name, z in heights.items()},
            "crs": (self.georeference and self.georeference.crs) or None,
            "leaves": self.leaf_count,
        }

    def count_voids(self, rect: Rect) -> int:
        """Coarse data is looked at in its own level, and spread only where it has voids."""
        rows, columns = rect.shape
        level = None if rect.is_empty else self._finest("heights", rect)
        if level is None:
            return max(rows, 0) * max(columns, 0)
        if max(rows, columns) >> level <= REGION_SIZE:
            voids = np.isnan(self.window(shaping(rect, level), level))
            if level == 0:
                return int(voids.sum())
            if voids.all() or not voids.any():
                return rows * columns * int(voids.all())
        x0, y0, x1, y1 = rect
        if rows > columns:
            halves = Rect(x0, y0, x1, y0 + rows // 2), Rect(x0, y0 + rows // 2, x1, y1)
        else:
            halves = Rect(x0, y0, x0 + columns // 2, y1), Rect(x0 + columns // 2, y0, x1, y1)
        if rows * columns <= REGION_SIZE**2:
            return int(np.isnan(self.window(rect)).sum())
        return sum(map(self.count_voids, halves))

    def material_blend(self, rect: Rect, level: int) -> np.ndarray | None:
        """The samples' own materials, and those of the rules for the rest."""
        if not self.regions.levels("materials"):
            ruled = apply_rules(self.rules, self, rect, level) if self.rules else None
            return None if ruled is None else blends.blend_of(ruled.items())
        blend = blends.window(self.regions, self.bounds, rect, level)
        if not self.rules:
            return blend
        parts = blends.parts_of(blend)
        if not (left := blends.weight_of(parts, 0)).any():
            return blend
        ruled = apply_rules(self.rules, self, rect, level)
        own = [(indices, weight * (indices != 0)) for indices, weight in parts]
        return blends.blend_of([*((i, weight * left) for i, weight in ruled.items()), *own])

    def _write_blend(self, rect: Rect, blend: np.ndarray, level: int, fidelity: Fidelity) -> None:
        """Within one region."""
        self._note_writing(fidelity)
        old = channels.own(self.base, "materials", rect, level)
        given = blend.any(axis=0) & (old >> MATERIAL_BITS <= fidelity)
        if fidelity and given.any():
            blend[0] |= np.uint32(fidelity << MATERIAL_BITS)
            node = Node(level, rect.x0 // REGION_SIZE, rect.y0 // REGION_SIZE)
            change = changed(self.base, node, rect, given, blends.by_tree(blend))
            apply(self.base, change._replace(cells={}))

    def _note_writing(self, fidelity: Fidelity) -> None:
        """Only hand edits can be told from what the sources gave."""
        if fidelity < HAND_EDIT:
            self.sources = None

    def _finest(self, tree: str, rect: Rect) -> int | None:
        levels = self.regions.levels(tree)
        return next((n for n in levels if self.regions.occupies(tree, shaping(rect, n), n)), None)

    def _holds_better(self, rect: Rect, level: int, fidelity: Fidelity) -> bool:
        return any(
            self.base.entries[node].summary.fidelities[1] > fidelity
            for above in self.base.levels("heights")
            if above >= level
            for node in self.base.touching("heights", rect.at_level(above - level), above)
        )

    def _write_region(
        self,
        node: Node,
        rect: Rect,
        codes: np.ndarray,
        given: np.ndarray,
        fidelity: Fidelity,
        coding: tuple[float, float],
    ) -> None:
        old = self.base.get(node) or Region({})
        inside = rect.within(square_of(node))
        if codes.shape == SQUARE and given.all():
            cells, fidelities = codes, uniform(np.uint8(fidelity))
        elif "heights" not in old.trees or (
            old.trees["heights"].dtype == codes.dtype
            and tuple(old.arrays.get("coding", ())) == coding
        ):
            cells, marks = np.empty(SQUARE, codes.dtype), np.zeros(SQUARE, np.uint8)
            if "heights" in old.trees:
                cells, marks = old.trees["heights"].to_array(), old.trees["fidelity"].to_array()
            np.copyto(cells[inside], codes, where=given)
            marks[inside][given] = fidelity
            # Absent samples repeat a present one: a flat region is one leaf whatever its outline.
            absent = marks == 0
            cells[absent] = cells.flat[np.argmin(absent)]
            fidelities = QuadTree.from_array(marks)
        else:
            self._note_rounding(codes[given], coding)
            metres = in_metres(np.where(given, codes, 0), *coding).astype(np.float32)
            values = {"heights": metres, "fidelity": np.uint8(fidelity)}
            apply(self.base, changed(self.base, node, rect, given, values))
            return
        heights = QuadTree.from_array(cells)
        self._note_rounding(heights.values, coding)
        trees = {**old.trees, "heights": heights, "fidelity": fidelities}
        self.base.put(node, Region(trees, {"coding": np.array(coding, np.float64)}), rect)

    def _note_rounding(self, codes: np.ndarray, coding: tuple[float, float]) -> None:
        if coding == (1, 0) and np.can_cast(codes.dtype, np.float32):
            return
        if codes.dtype.kind in "ui" and int(codes.max()) - int(codes.min()) < codes.size:
            codes = np.arange(int(codes.min()), int(codes.max()) + 1, dtype=np.int64)
        metres = in_metres(codes, *coding)
        self.rounding = max(self.rounding, float(abs(metres - metres.astype(np.float32)).max()))

    def drop_worse(self, rect: Rect, level: int, fidelity: Fidelity) -> None:
        """Remove the finer samples between coarse ones that are all better."""
        for below in self.base.levels("heights"):
            under = rect.grown(1).at_level(below - level)
            for node in list(self.base.touching("heights", under, below)):
                if below >= level or self.base.lowest_fidelity(node) >= fidelity:
                    continue
                part = under.overlap(square_of(node))
                marks = channels.own(self.base, "fidelity", part, below)
                worse = (marks > 0) & (marks < fidelity)
                if worse.any():
                    worse &= marks < channels.fidelity_between(self.base, part, below, level)
                if worse.any():
                    nothing = {name: EMPTY[name] for name in ("heights", "fidelity")}
                    apply(self.base, changed(self.base, node, part, worse, nothing))


def _check(rect: Rect, values: np.ndarray, level: int, fidelity: Fidelity) -> None:
    if values.shape != rect.shape or rect.is_empty:
        raise QuadTerraError(f"The array has the shape {values.shape}", f"that of {rect}")
    check_level(level)
    if fidelity not in list(Fidelity):
        raise QuadTerraError(f"The fidelity is {fidelity!r}", "a member of Fidelity")
