"""The tree of height tiles, from the root down to where each tile meets every criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ...support.steps import Progress, Steps
from ...tree import Node
from ..store import fetch
from ..tileset import Box, Tile
from .jobs import HeightTile
from .ladder import round_error
from .levels import LevelMesher, MeshedBlock
from .measuring import tight_error
from .seams import RimEdges, boxes_with_skirts, skirt_sizes
from .summaries import TIGHT, VOID

HOLE_ERROR = 0.25
"""In its own cells: the least error of a tile that has children for its holes alone."""
TIGHTEST = 0.001
"""Metres. No detail mask or cap asks a tile that is this close to the ground for more."""
LIGHT_ROOT = 500
"""Triangles. Unless the tile size is given, levels are added above a heavier root."""


class _Grown(NamedTuple):
    number: int
    """Counts the tiles of all blocks, the empty ones too."""
    name: str
    error: float
    texel_level: int
    is_parent: bool


@dataclass(eq=False)
class TileTree:
    mesher: LevelMesher
    tolerances: Sequence[float] | None
    """By level; without them the triangles are counted."""
    is_hasty: bool
    """For the quick rebuild after a stroke: errors stay true, but are less tight."""
    _grown: dict[Node, _Grown] = field(default_factory=dict)
    _blocks: list[tuple[int, MeshedBlock]] = field(default_factory=list)
    """Each with the number of its first tile."""
    _errors: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.planner, self.runner = self.mesher.planner, self.mesher.runner
        self.sampler = self.planner.sampler

    def grow(self) -> Steps[dict[Node, Tile]]:
        """The tiles, not yet linked."""
        sampler, grown = self.sampler, self._grown
        root, budget = sampler.grid.root, sampler.settings.max_triangles
        yield from self.planner.summaries.make()
        keys = [root]
        while keys:
            if self.tolerances:
                blocks = yield from self.mesher.mesh(keys, self.tolerances[keys[0].level])
            else:
                blocks = yield from self.mesher.mesh_within(keys, budget or 0)
            for block in blocks:
                yield from self._add(block)
            parents = (key for key in keys if key in grown and grown[key].is_parent)
            keys = [child for key in parents for child in key.children()]
        # A coarse tile may reach over the rim of a hole into a square that has no ground at all.
        for key in sorted(key for key, tile in grown.items() if tile.is_parent):
            if not any(child in grown for child in key.children()):
                del grown[key]
        if not grown:
            return {}
        if self.tolerances and sampler.settings.tile_size is None and not self.mesher.is_locked:
            yield from self._lighten_root()
        return (yield from self._finished())

    def _lighten_root(self) -> Steps[None]:
        """Mesh the same square again, at twice the error each time, for as long as that pays."""
        key = root = self.sampler.grid.root
        count = self._blocks[0][1].table.counts[0]
        while count > LIGHT_ROOT and self._grown[key].is_parent:
            tolerance = round_error(2 * self._grown[key].error)
            planner = self.planner.coarser(min(key.level - root.level + 1, 2))
            [block] = yield from LevelMesher(planner, self.runner).mesh([root], tolerance)
            if block.table.counts[0] > count * 0.8:
                return
            key, count = key.parent(), block.table.counts[0]
            yield from self._add(block._replace(keys=[key]))

    def _add(self, block: MeshedBlock) -> Steps[None]:
        first, max_error = len(self._errors), self.planner.max_error
        self._blocks.append((first, block))
        counts, errors = block.table.counts.tolist(), block.table.errors.tolist()
        for n, (key, needs) in enumerate(zip(block.keys, block.needs, strict=True)):
            error, is_finest = errors[n], bool(block.table.finest[n])
            if error != error:
                error = self._measured(key, block.names[n], block.square) + float(
                    block.table.margins[n]
                )
                yield Progress("Measuring", len(self._grown), len(self._grown))
            self._errors.append(error)
            is_parent = key > self.sampler.grid.root
            if not is_finest and (needs.blur or not needs.is_complete):
                is_close = error <= (min(max_error, TIGHTEST) if needs.marks & TIGHT else max_error)
                has_holes = bool(needs.marks & VOID) and self.sampler.settings.seams != "locked"
                is_parent |= has_holes or bool(needs.blur) or not is_close
                if has_holes and error <= max_error:
                    cell = (1 << key.level) * min(self.sampler.terrain.cell_size)
                    error = max(error, HOLE_ERROR * cell)
                error = max(error, needs.blur)
            if counts[n]:
                texels = needs.texel_level(is_finest)
                self._grown[key] = _Grown(first + n, block.names[n], error, texels, is_parent)

    def _measured(self, key: Node, name: str, square: Node) -> float:
        def measure(is_hasty: bool) -> tuple[float, bool]:
            tile = fetch(self.runner.store, name, HeightTile)
            return tight_error(self.sampler, self.runner, key, tile, is_hasty), is_hasty

        mark = name, self.sampler.fingerprint(square)
        error, was_hasty = self.runner.recall(mark, partial(measure, self.is_hasty))
        if was_hasty and not self.is_hasty:
            error, _ = self.runner.recall((*mark, "again"), partial(measure, False))
        return error

    def _finished(self) -> Steps[dict[Node, Tile]]:
        """Hang the skirts, and add colours and traits."""
        settings, grown, root = self.sampler.settings, self._grown, self.sampler.grid.root
        indices = [block.table for _, block in self._blocks]
        counts = np.concatenate([index.counts for index in indices])
        boxes = np.concatenate([index.boxes for index in indices])
        depths = leans = np.zeros((len(counts), 4))
        if settings.seams == "skirt":
            rims = list(self._rims())
            depths, leans = skirt_sizes(self.sampler, rims, np.array(self._errors), boxes)
            edges = sum(np.bincount(own.side, minlength=depths.size) for _, own in rims)
            counts = counts + 2 * (np.reshape(edges, (-1, 4)) * (depths > 0)).sum(axis=1)
        yield Progress("Closing seams", 1, 1)
        boxes = boxes_with_skirts(boxes, depths, leans, self.sampler.globe).tolist()
        counts = counts.tolist()
        hung, leant = (
            [tuple(row) if any(row) else () for row in v.tolist()] for v in (depths, leans)
        )
        colors = {}
        if settings.textures:
            texel_levels = {key: tile.texel_level for key, tile in grown.items() if key <= root}
            colors = yield from self.planner.colorist.bake(texel_levels, self.runner)
            if above := [key for key in grown if key > root]:
                shared = {root: grown[above[0]].texel_level}
                baked = yield from self.planner.colorist.bake(shared, self.runner)
                colors |= dict.fromkeys(above, baked[root])
        traits = self._traits()
        return {
            key: Tile(
                key,
                Box(*map(tuple, boxes[n])),
                error,
                counts[n],
                name,
                colors.get(key),
                traits=traits.get(key, ()),
                skirts=hung[n],
                leans=leant[n],
            )
            for key, (n, name, error, _, _) in grown.items()
        }

    def _rims(self) -> Iterator[tuple[int, RimEdges]]:
        """Level by level, the finest first."""
        for level in sorted({key.level for key in self._grown if key <= self.sampler.grid.root}):
            blocks = [(first, b.table) for first, b in self._blocks if b.keys[0].level == level]
            tile = np.concatenate([index.rims[0] + np.int32(first) for first, index in blocks])
            _, side, *places = np.concatenate([index.rims for _, index in blocks], axis=1)
            z = np.concatenate([index.rim_z for _, index in blocks], axis=1)
            yield level, RimEdges(4 * tile + side, *places, *z)

    def _traits(self) -> dict[Node, tuple[str, ...]]:
        """Of the materials on each tile without children."""
        sampler, found = self.sampler, {}
        palette = sampler.terrain.palette

        def materials_on(key: Node) -> tuple[int, ...]:
            indices = sampler.materials(key, self._grown[key].texel_level)
            return () if indices is None else tuple(np.unique(indices[1:-1, 1:-1]).tolist())

        for key, tile in self._grown.items() if any(m.traits for m in palette) else ():
            if not tile.is_parent:
                mark = (
                    f"materials {key}{tile.texel_level}",
                    sampler.fingerprint(sampler.block_of(key)),
                )
                present = self.runner.recall(mark, partial(materials_on, key))
                found[key] = tuple(sorted({t for n in present for t in palette.get(n).traits}))
        return found
