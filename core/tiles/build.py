"""From a terrain of either kind to its tile set."""

import copy
import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..settings import BuildSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.steps import Steps, finish
from ..support.workers import WorkerPool, keep_freed_memory
from ..terrain.base import Terrain
from ..terrain.stack.refreshing import refresh_steps
from .grid import Grid
from .heights.detail import apply_mask
from .heights.tiler import HeightTiler
from .objects import with_objects
from .runner import Runner
from .scatter.placing import scattered
from .store import Store
from .tiler import Tiler
from .tileset import TileSet, nested
from .voxels.tiler import VoxelTiler

TILERS: dict[str, type[Tiler]] = {"heights": HeightTiler, "voxels": VoxelTiler}
MAX_DEFAULT_WORKERS = 8
LARGE_JOBS = {"draft": 4_000_000, "compact": 400_000}
"""From this many samples on, starting workers pays."""


@checked
def build(terrain: Terrain, *, reuse: TileSet | None = None, **settings: Any) -> TileSet:
    """Make the tile tree. Keywords are those of `BuildSettings`.

    `reuse` is an earlier build: its settings stay unless others are given, and only the tiles
    whose samples changed since are meshed again.
    """
    terrain, store = terrain.copy(), {}
    if reuse:
        mask = {} if reuse.detail_mask is None else {"detail_mask": reuse.detail_mask}
        settings, store = vars(reuse.settings) | mask | settings, dict(reuse.store)
        if reuse.terrain and reuse.terrain.bounds == terrain.bounds:
            terrain.regions.inherit_cache(reuse.terrain.regions)
    mask = None
    if isinstance(settings.get("detail_mask"), np.ndarray):
        finish(apply_mask(terrain, mask := settings.pop("detail_mask").copy()))
    tiles = finish(build_steps(terrain, BuildSettings.of(**settings), store))
    return replace(tiles, detail_mask=mask)


def build_steps(
    terrain: Terrain,
    settings: BuildSettings,
    store: Store | None = None,
    kept: Mapping[str, Any] | None = None,
    refresh: bool = True,
) -> Steps[TileSet]:
    """Results that `store` has are used again. Afterwards it has only those of this build.

    `kept` is the `automatic` of an earlier build with these settings. With it a stroke never
    changes far tiles, but the result is no longer that of a fresh build. Without `refresh`, a layer
    that is out of date keeps the result that it has.
    """
    terrain, automatic = terrain.copy(), copy.deepcopy(dict(kept or {}))
    if refresh:
        yield from refresh_steps(terrain)
    kind = TILERS[terrain.kind]
    nothing = QuadTerraError(f"{terrain.name} has nothing to mesh", f"at least {kind.least_data}")
    if terrain.cell_rect.is_empty or not terrain.regions.levels(terrain.kind):
        raise nothing
    if settings.detail_mask:
        yield from apply_mask(terrain, settings.detail_mask)
    if not (settings.tile_size or automatic.get("tile size")):
        automatic["tile size"] = kind.tile_size(terrain, settings, automatic)
    size = settings.tile_size or automatic["tile size"]
    grid = Grid.of(terrain.cell_rect, size, automatic.get("anchor"))
    automatic["anchor"] = grid.anchor
    tiler = kind(terrain, settings, grid, automatic)
    transform = tiler.transform

    keep_freed_memory()
    with _executor(tiler) as (executor, count):
        store = {} if store is None else store
        runner = Runner(store, executor, tiler.backlog(count), terrain.name)
        tiles, max_error = yield from tiler.build(runner)
    if not tiles:
        raise nothing

    dx, dy = terrain.cell_size
    built = TileSet(
        nested(tiles),
        store,
        terrain.name,
        terrain.kind,
        tiler.palette,
        settings,
        max_error,
        origin=(grid.anchor[0] * dx, grid.anchor[1] * dy),
        span=(grid.size * dx, grid.size * dy),
        transform=transform,
        automatic=automatic,
        reading=terrain.defaults.get("reading", {}),
        notices=tuple(tiler.notices),
        tiler=tiler,
        computed=runner.computed,
    )
    runner.executor = None  # Reading the ground is most of the work, and workers cannot do that.
    built = yield from scattered(built, terrain, runner)
    built = yield from with_objects(built, tiler, runner)
    runner.finish()
    return built


def tiler_for(tiles: TileSet, terrain: Terrain) -> Tiler:
    """On the grid of these tiles, for a terrain as it is now: to check them, or to stand in."""
    x, y = (round(n / cell) for n, cell in zip(tiles.origin, terrain.cell_size, strict=True))
    size = tiles.settings.tile_size or max(round(tiles.span[0] / terrain.cell_size[0]), 1)
    grid = Grid(size, (x, y), terrain.cell_rect, tiles.root.key)
    settings = replace(tiles.settings, placement="local" if tiles.transform is None else "globe")
    return TILERS[terrain.kind](terrain, settings, grid, dict(tiles.automatic))


@contextmanager
def _executor(tiler: Tiler) -> Iterator[tuple[Executor | None, int]]:
    terrain, settings, count = tiler.terrain, tiler.settings, tiler.settings.workers
    if count is None:
        samples = min(len(terrain.regions) << 18, math.prod(terrain.bounds.shape))
        is_large = samples * tiler.sample_cost >= LARGE_JOBS[settings.quality]
        cores = min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS)
        count = tiler.affordable_workers(cores) if is_large else 1
    if settings.scheduler:
        from ..support.cluster import cluster_executor

        with cluster_executor(settings.scheduler) as (executor, count):
            yield executor, count
    elif count == 1:
        yield None, 1
    else:
        with WorkerPool(count, __name__) as pool:
            yield pool, count
