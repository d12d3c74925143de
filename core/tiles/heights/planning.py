"""What each tile of a block has to do, and the inputs of the block's jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ...tree import Node
from .blocks import TileBlock
from .coloring import Colorist
from .sampling import Sampler
from .summaries import MIXED, VOID, Summaries
from .tolerances import Demands, in_tiles


class TileNeeds(NamedTuple):
    marks: int
    """All those of its summary."""
    is_complete: bool
    """Does the tile's own level hold all that is known of it?"""
    may_be_last: bool
    """Could it do without children, if it were meshed to `max_error`?"""
    blur: float
    """The error that its colours call for, if it has children."""
    coarse_texels: int
    """The level of its textures then."""
    fine_texels: int
    """And otherwise."""

    def texel_level(self, is_finest: bool) -> int:
        return self.fine_texels if is_finest else self.coarse_texels


@dataclass(eq=False)
class Planner:
    sampler: Sampler
    summaries: Summaries
    colorist: Colorist
    max_error: float
    light_tile: int
    """A tile whose draft has fewer vertices than this at `max_error` is not split."""
    _needs: dict[tuple[Node, int], list[TileNeeds]] = field(default_factory=dict)

    def fingerprint(self, square: Node, level: int) -> str:
        """Stands for all that this class gives for a block."""
        settings = self.sampler.settings
        options = settings.textures, bool(settings.max_triangles), self.max_error, self.light_tile
        needs = [tuple(needs) for needs in self.needs(square, level)] if self.colorist.drape else ""
        levels = level, self.sampler.lattice(level)
        return f"{self.sampler.fingerprint(square)}{levels}{options}{needs}"

    def coarser(self, levels: int) -> "Planner":
        """One that meshes on coarser lattices."""
        return replace(self, sampler=replace(self.sampler, coarser=levels), _needs={})

    def needs(self, square: Node, level: int) -> list[TileNeeds]:
        """For all of a block's tiles, row by row."""
        if (square, level) not in self._needs:

            def find() -> tuple[tuple, ...]:
                return tuple(map(tuple, self._find_needs(square, level)))

            # An image and its sidecars have no checksum.
            if level == 0 or self.colorist.drape:
                found = find()
            else:
                found = self.summaries.runner.recall((self.fingerprint(square, level),), find)
            self._needs[square, level] = [TileNeeds(*needs) for needs in found]
        return self._needs[square, level]

    def block(self, square: Node, level: int) -> TileBlock:
        sampler, lattice = self.sampler, self.sampler.lattice(level)
        terrain, settings = sampler.terrain, sampler.settings
        has_own = settings.seams != "locked" and level > lattice
        caps = (
            None
            if settings.max_triangles
            else sampler.read(square, lattice, terrain.tolerance_window)
        )
        detail = sampler.read(square, lattice, terrain.detail_window)
        envelope = sampler.read(square, lattice, self.summaries.envelope) if lattice else None
        return TileBlock(
            sampler.samples(square, lattice),
            sampler.samples(square, level) if has_own else None,
            sampler.grid.size << level - lattice,
            None if envelope is None else np.ascontiguousarray(envelope[:, 1:-1, 1:-1]),
            Demands(detail, settings.detail_ratio, caps),
            None if settings.textures else sampler.materials(square, lattice),
            self._complete(square, level),
            self.max_error,
        )

    def survey_arguments(self, square: Node, level: int, tolerance: float) -> tuple:
        """With a triangle budget, no tile is held to `max_error`."""
        needs, shape = self.needs(square, level), (1 << square.level - level,) * 2
        is_bound = not self.sampler.settings.max_triangles
        tolerances = np.reshape([max(tolerance, tile.blur) for tile in needs], shape)
        finest = np.reshape(
            [is_bound and tile.is_complete and not tile.blur for tile in needs], shape
        )
        budgets = np.reshape(
            [is_bound * tile.may_be_last * self.light_tile for tile in needs], shape
        )
        return self.block(square, level), tolerances, finest, budgets

    def texel_arguments(self, block: TileBlock, square: Node, levels: Sequence[int]) -> tuple:
        """For tiles with textures of these levels: their samples' sizes, and those yet lacking."""
        sampler = self.sampler
        if not sampler.settings.textures:
            return ([0] * len(levels),)
        sizes = {at: sampler.grid.size << square.level - at for at in sorted(levels)}
        held = block.lattice.size, block.own and block.own.size
        more = (sampler.samples(square, at) for at, size in sizes.items() if size not in held)
        return [sizes[at] for at in levels], *more

    def _complete(self, square: Node, level: int) -> np.ndarray:
        sampler, count = self.sampler, 1 << square.level - level
        if level == 0 or sampler.settings.seams == "locked":
            return np.full((count + 2, count + 2), level == 0, bool)
        if sampler.terrain.regions.levels("heights")[-1] < level:
            return np.zeros((count + 2, count + 2), bool)
        first = Node(level, square.x * count, square.y * count)
        ring = range(-1, count + 1)
        return np.array([[sampler.finest(first.moved(x, y)) == level for x in ring] for y in ring])

    def _find_needs(self, square: Node, level: int) -> list[TileNeeds]:
        count, complete = 1 << square.level - level, self._complete(square, level)
        if level == 0 or (complete[1:-1, 1:-1].all() and not self.colorist.drape):
            return [TileNeeds(0, True, False, 0.0, level, level)] * count**2
        sampler, colorist, lattice = self.sampler, self.colorist, self.sampler.lattice(level)
        marks = sampler.read(square, max(lattice, 1), self.summaries.marks)
        assert marks is not None
        size = sampler.grid.size << level - max(lattice, 1)
        marks = in_tiles(marks[1:-1, 1:-1], size, count, np.bitwise_or)
        found = []
        for y, x in product(range(count), repeat=2):
            key = Node(level, square.x * count + x, square.y * count + y)
            if (finest := sampler.finest(key)) is None:
                found.append(TileNeeds(0, False, False, 0.0, level, level))
                continue
            own, is_mixed = int(marks[y, x]), bool(marks[y, x] & MIXED)
            # From level 2 on, tiles are shown so near that their own samples would blur the relief.
            coarse = colorist.texel_level(key, (is_mixed or level > 1) and not sampler.coarser)
            fine = (
                max(finest, lattice) if sampler.settings.textures and not colorist.drape else coarse
            )
            may_be_last = not (lattice or own & VOID or sampler.settings.seams == "locked")
            may_be_last = may_be_last and not colorist.blur(key, fine, is_mixed)
            blur = colorist.blur(key, coarse, is_mixed)
            found.append(
                TileNeeds(own, bool(complete[y + 1, x + 1]), may_be_last, blur, coarse, fine)
            )
        return found
