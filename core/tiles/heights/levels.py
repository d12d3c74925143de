"""Meshing height tiles of one level so that neighbours share their borders."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from ...meshing.heights import borders
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...tree import Node, Rect
from ..runner import Runner
from ..store import fetch
from .jobs import HeightTile, Survey, mesh_tile, survey_tile
from .sampling import Sampler

MAX_LOCKED_CELLS = 8192
_AROUND: list[tuple[int, int]] = list(product((-1, 0, 1), (-1, 0, 1)))


@dataclass(eq=False)
class LevelMesher:
    sampler: Sampler
    runner: Runner
    max_error: float
    _locked: dict[Node, np.ndarray] = field(default_factory=dict)
    """With locked seams, the outlines of all the finest tiles."""

    def mesh(self, keys: Collection[Node], tolerance: float) -> Steps[dict[Node, str]]:
        """The store's key for each tile of a level, without skirts."""
        settings = self.sampler.settings
        if settings.seams == "locked":
            surveys, outlines = yield from self._locked_borders(keys, tolerance)
        else:
            surveys, outlines = yield from self._borders(keys, tolerance)

        def options(key: Node) -> tuple:
            # Between coarse samples, only the draft's edges follow the interpolated ground.
            interpolated = self.sampler.is_complete(key) and self.sampler.data_level(key) != 0
            compact = settings.quality == "compact" and not interpolated
            return outlines[key], compact, self.sampler.shape(key) if settings.textures else None

        def arguments(key: Node) -> tuple:
            needed = fetch(self.runner.store, surveys[key], Survey).needed
            return *self._inputs(key, tolerance), needed, *options(key)

        # A survey's key stands for the same inputs.
        return (
            yield from self.runner.run(
                self._stage("Meshing", keys),
                mesh_tile,
                keys,
                arguments,
                lambda key: (surveys[key], *options(key)),
            )
        )

    def mesh_within(self, keys: list[Node], budget: int) -> Steps[dict[Node, str]]:
        """As `mesh`, at about the least tolerance at which no tile has more triangles."""
        low, high = self.sampler.terrain.height_range() or (0, 0)
        widest = 4 * (high - low) + 1e4
        heaviest, tolerance = keys[len(keys) // 2], self.max_error
        while True:
            if self._weigh((yield from self.mesh([heaviest], tolerance)))[heaviest] > budget:
                fits, fails = widest, max(tolerance, widest * 1e-9)
                while fits > 1.02 * fails:
                    trial = math.sqrt(fits * fails)
                    weight = self._weigh((yield from self.mesh([heaviest], trial)))[heaviest]
                    fits, fails = (trial, fails) if weight <= budget else (fits, trial)
                tolerance = fits
            meshes = yield from self.mesh(keys, tolerance)
            weights = self._weigh(meshes)
            heaviest = max(weights, key=weights.__getitem__)
            if weights[heaviest] <= budget:
                return meshes
            if tolerance == widest:
                raise QuadTerraError(
                    f"A tile needs {weights[heaviest]:,} triangles for its outline, holes and"
                    " materials alone",
                    f"at most {budget:,}",
                    "raise max_triangles, lower tile_size or fill the holes",
                )

    def _weigh(self, meshes: Mapping[Node, str]) -> dict[Node, int]:
        """Triangles, with a skirt on each side that has a neighbour."""
        weights = {}
        for key, name in meshes.items():
            made = fetch(self.runner.store, name, HeightTile)
            skirts = 2 * sum(len(rim.edges) for rim in made.rims)
            weights[key] = made.count + skirts * (key != self.sampler.grid.root)
        return weights

    def _inputs(self, key: Node, tolerance: float, read: Callable | None = None) -> tuple:
        """`read` takes the place of `Sampler.samples`."""
        settings = self.sampler.settings
        locked = settings.seams == "locked"
        strict = key.level == 0 if locked else self.sampler.is_complete(key)
        if settings.max_triangles:
            strict = False
        elif strict or (locked and (self.sampler.is_complete(key) or tolerance < self.max_error)):
            tolerance = self.max_error
        level = 0 if locked else key.level
        samples = (read or self.sampler.samples)(key, level, materials=not settings.textures)
        return samples, tolerance, strict

    def _survey(self, keys: Collection[Node], tolerance: float) -> Steps[dict[Node, str]]:
        return self.runner.run(
            self._stage("Surveying", keys),
            survey_tile,
            keys,
            lambda key: self._inputs(key, tolerance),
            lambda key: self._inputs(key, tolerance, self.sampler.fingerprint),
        )

    def _borders(
        self, keys: Collection[Node], tolerance: float
    ) -> Steps[tuple[dict[Node, str], dict[Node, np.ndarray]]]:
        # Neighbours count whether or not they become tiles, so that a border depends only on
        # the samples near it.
        near = {key.moved(*step) for key in keys for step in _AROUND}
        grid = self.sampler.grid
        if self.sampler.settings.seams == "locked":
            # Coarser tiles hold the void to the west and the south, and the vertices of its rim.
            grid = replace(grid, cells=Rect(*grid.square(grid.root)[:2], *grid.cells[2:]))
        surveys = yield from self._survey(in_z_order(filter(grid.holds, near)), tolerance)
        edges = {key: fetch(self.runner.store, name, Survey).edges for key, name in surveys.items()}
        return surveys, {
            key: borders.agreed(
                {s: edges[key.moved(*s)] for s in _AROUND if key.moved(*s) in edges}
            )
            for key in keys
        }

    def _locked_borders(
        self, keys: Collection[Node], tolerance: float
    ) -> Steps[tuple[dict[Node, str], dict[Node, np.ndarray]]]:
        """Every level is meshed from the finest samples, inside the finest tiles' outlines."""
        grid = self.sampler.grid
        if max(grid.cells.shape) > MAX_LOCKED_CELLS:
            raise QuadTerraError(
                f"The terrain is {max(grid.cells.shape):,} cells across",
                f"at most {MAX_LOCKED_CELLS:,} for locked seams",
                "use skirts, or crop it",
            )
        if not self._locked:
            _, self._locked = yield from self._borders(grid.keys(0), self.max_error)
        outlines = {}
        for key in keys:
            count = 1 << key.level
            outlines[key] = outline = np.zeros((4, grid.size * count + 1), bool)
            for n in range(count):
                for side, (x, y) in enumerate([(n, 0), (n, count - 1), (0, n), (count - 1, n)]):
                    part = self._locked.get(Node(0, key.x * count + x, key.y * count + y))
                    if part is not None:
                        outline[side, n * grid.size : (n + 1) * grid.size + 1] |= part[side]
        return (yield from self._survey(keys, tolerance)), outlines

    def _stage(self, verb: str, keys: Collection[Node]) -> str:
        return f"{verb} depth {self.sampler.grid.root.level - next(iter(keys)).level}"


def in_z_order(keys: Iterable[Node]) -> list[Node]:
    """Near tiles together, so that the regions under them are decoded once."""
    return sorted(keys, key=lambda key: int(f"{key.x:b}", 4) + 2 * int(f"{key.y:b}", 4))
