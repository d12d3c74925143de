"""Meshing the height tiles of one level, block by block, so that neighbours share their borders."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from ...meshing.heights import borders
from ...meshing.heights.draft import with_ancestors
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...tree import Node
from ..runner import Runner, digest, keys_in
from ..store import fetch
from .jobs import BlockIndex, Survey, mesh_block, survey_block
from .planning import Planner, TileNeeds

MAX_LOCKED_CELLS = 8192
_AROUND: list[tuple[int, int]] = list(product((-1, 0, 1), (-1, 0, 1)))


class MeshedBlock(NamedTuple):
    """Its lists, and the arrays of its table, have an entry for each of the `keys`."""

    square: Node
    keys: list[Node]
    names: list[str]
    """In the store."""
    table: BlockIndex
    needs: list[TileNeeds]

    @property
    def weights(self) -> np.ndarray:
        """Triangles, with a skirt on every side."""
        return self.table.counts + 2 * np.bincount(self.table.rims[0], minlength=len(self.keys))


@dataclass(eq=False)
class LevelMesher:
    planner: Planner
    runner: Runner
    _locked: dict[Node, str] = field(default_factory=dict)
    """With locked seams, the surveys of all the finest blocks."""

    @property
    def is_locked(self) -> bool:
        return self.planner.sampler.settings.seams == "locked"

    def mesh(self, keys: Collection[Node], tolerance: float) -> Steps[list[MeshedBlock]]:
        """Tiles of one level, without skirts."""
        planner, store = self.planner, self.runner.store
        sampler, level = planner.sampler, next(iter(keys)).level
        settings, is_locked = sampler.settings, self.is_locked
        blocks = self._blocks(keys)
        if is_locked and not self._locked:
            yield from self._survey_finest()
        surveys = yield from self._survey(blocks, level, tolerance)

        def wanted(square: Node) -> list[int]:
            count = 1 << square.level - level
            return [key.y % count * count + key.x % count for key in blocks[square]]

        def arguments(square: Node) -> tuple:
            surveyed = fetch(store, surveys[square], Survey)
            needed, edges = surveyed.needed, self._outline(square, surveys)
            if is_locked:
                needed, edges = self._locked_lines(square, level, needed)
            agreed = Survey(needed, edges, surveyed.tolerances, surveyed.finest)
            block, needs = planner.block(square, level), planner.needs(square, level)
            levels = [needs[n].texel_level(surveyed.finest.flat[n]) for n in wanted(square)]
            options = np.array(wanted(square), np.intp), settings.quality, is_locked
            return block, agreed, *options, *planner.texel_arguments(block, square, levels)

        def fingerprint(square: Node) -> tuple | None:
            near = "".join(surveys.get(square.moved(*step), "-") for step in _AROUND)
            # Most blocks beside a changed one keep their outline, and need not be read again.
            outline = self.runner.recall((near,), lambda: digest(self._outline(square, surveys)))
            options = f"{outline}{surveys[square]}{wanted(square)}{settings.quality}"
            options += str([*self._locked.values()])
            return options, planner.fingerprint(square, level)

        stage = f"Meshing depth {sampler.grid.root.level - level}"
        names = yield from self.runner.run(
            stage, mesh_block, blocks, arguments, fingerprint, lambda square: len(blocks[square])
        )
        return [
            MeshedBlock(
                square,
                tiles,
                keys_in(names[square], len(tiles)),
                fetch(store, names[square], BlockIndex),
                [*map(planner.needs(square, level).__getitem__, wanted(square))],
            )
            for square, tiles in blocks.items()
        ]

    def mesh_within(self, keys: list[Node], budget: int) -> Steps[list[MeshedBlock]]:
        """As `mesh`, at about the least tolerance at which no tile has more triangles."""
        sampler = self.planner.sampler
        low, high = sampler.terrain.height_range() or (0, 0)
        widest = 4 * (high - low) + 1e4
        heaviest, tolerance = [keys[len(keys) // 2]], self.planner.max_error

        def weigh(blocks: list[MeshedBlock]) -> dict[Node, int]:
            weights = (b.table.counts if keys == [sampler.grid.root] else b.weights for b in blocks)
            tiles = (key for block in blocks for key in block.keys)
            return dict(zip(tiles, np.concatenate(list(weights)).tolist(), strict=True))

        def fits(trial: float) -> Steps[bool]:
            return max(weigh((yield from self.mesh(heaviest, trial))).values()) <= budget

        while True:
            if not (yield from fits(tolerance)):
                loose, tight = widest, max(tolerance, widest * 1e-9)
                while loose > 1.02 * tight:
                    trial = math.sqrt(loose * tight)
                    loose, tight = (trial, tight) if (yield from fits(trial)) else (loose, trial)
                tolerance = loose
            blocks = yield from self.mesh(keys, tolerance)
            weights = weigh(blocks)
            heaviest = [max(weights, key=weights.__getitem__)]
            if weights[heaviest[0]] <= budget:
                return blocks
            if tolerance >= widest:
                raise QuadTerraError(
                    f"A tile needs {weights[heaviest[0]]:,} triangles for its outline, holes and"
                    " materials alone",
                    f"at most {budget:,}",
                    "raise max_triangles, lower tile_size or fill the holes",
                )
            # Among its neighbours a tile may weigh a little more than alone.
            tolerance = max(tolerance * 1.03, widest * 1e-9)

    def _blocks(self, keys: Iterable[Node]) -> dict[Node, list[Node]]:
        """The tiles of each block. Near ones come together, so that regions are decoded once."""
        sampler, blocks = self.planner.sampler, defaultdict(list)
        up = None
        for key in keys:
            up = sampler.block_of(key).level if up is None else up
            blocks[key.at_level(up)].append(key)
        order = sorted(blocks, key=lambda key: int(f"{key.x:b}", 4) + 2 * int(f"{key.y:b}", 4))
        return {square: blocks[square] for square in order if sampler.finest(square) is not None}

    def _survey(
        self, squares: Collection[Node], level: int, tolerance: float
    ) -> Steps[dict[Node, str]]:
        planner = self.planner
        return self.runner.run(
            f"Surveying depth {planner.sampler.grid.root.level - level}",
            survey_block,
            squares,
            lambda square: planner.survey_arguments(square, level, tolerance),
            lambda square: (planner.fingerprint(square, level), tolerance),
        )

    def _outline(self, square: Node, surveys: Mapping[Node, str]) -> np.ndarray:
        near = {step: surveys.get(square.moved(*step)) for step in _AROUND}
        store = self.runner.store
        return borders.agreed({s: fetch(store, n, Survey).edges for s, n in near.items() if n})

    def _survey_finest(self) -> Steps[None]:
        grid = self.planner.sampler.grid
        if max(grid.cells.shape) > MAX_LOCKED_CELLS:
            raise QuadTerraError(
                f"The terrain is {max(grid.cells.shape):,} cells across",
                f"at most {MAX_LOCKED_CELLS:,} for locked seams",
                "use skirts, or crop it",
            )
        # Coarser tiles hold the void to the west and the south, and the vertices of its rim.
        cells = grid.cells._replace(x0=grid.square(grid.root).x0, y0=grid.square(grid.root).y0)
        squares = grid.keys(self.planner.sampler.block_of(Node(0, 0, 0)).level, cells)
        self._locked = yield from self._survey(squares, 0, self.planner.max_error)

    def _locked_lines(
        self, square: Node, level: int, packed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A block's packed vertices and outline, with the finest level's on its tiles' sides."""
        grid = self.planner.sampler.grid
        whole, step = grid.square(square), grid.size << level
        finest = np.zeros(np.add(whole.shape, 1), bool)
        for part, name in self._locked.items():
            if part.at_level(square.level) == square:
                rect = grid.square(part)
                own = fetch(self.runner.store, name, Survey).needed
                own = np.unpackbits(own, axis=1, count=len(own)).view(bool)
                own = with_ancestors(borders.with_edges(own, self._outline(part, self._locked)))
                finest[rect._replace(x1=rect.x1 + 1, y1=rect.y1 + 1).within(whole)] |= own
        lines = np.zeros_like(finest)
        lines[::step], lines[:, ::step] = finest[::step], finest[:, ::step]
        return packed | np.packbits(lines, axis=1), borders.edges(lines)
