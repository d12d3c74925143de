"""From a terrain of either kind to its tile set."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..settings import BuildSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.steps import Steps, finish
from ..support.workers import WorkerPool, keep_freed_memory
from ..terrain.base import Terrain
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.voxels.terrain import VoxelTerrain
from .globe import Globe
from .grid import Grid
from .heights.detail import apply_mask
from .heights.sampling import Sampler
from .heights.tiler import tile_heights
from .runner import Runner
from .store import Store
from .tileset import TileSet, nested
from .voxels.tiler import affordable_workers, tile_palette, tile_voxels

MAX_DEFAULT_WORKERS = 8
LARGE_JOBS = {"draft": 4_000_000, "compact": 400_000}
"""From this many samples on, starting workers pays."""


@checked
def build(terrain: Terrain, *, reuse: TileSet | None = None, **settings: Any) -> TileSet:
    """Make the tile tree. Keywords are those of `BuildSettings`.

    `reuse` is an earlier build: only the tiles whose samples changed since are meshed again.
    """
    mask = settings.get("detail_mask")
    if isinstance(mask, np.ndarray):
        terrain = _snapshot(terrain)
        finish(apply_mask(terrain, settings.pop("detail_mask")))
    store = dict(reuse.store) if reuse else {}
    return finish(build_steps(terrain, BuildSettings.of(**settings), store))


def build_steps(
    terrain: Terrain, settings: BuildSettings, store: Store | None = None
) -> Steps[TileSet]:
    """Results that `store` has are used again. Afterwards it has only those of this build."""
    if settings.max_triangles and (settings.seams == "locked" or terrain.kind != "heights"):
        raise QuadTerraError(
            "A triangle budget needs a heightmap with skirts", advice="give max_error"
        )
    grid = Grid.of(terrain, settings.tile_size) if terrain.regions.levels(terrain.kind) else None
    if grid is None or grid.cells.is_empty:
        raise _nothing_to_mesh(terrain)
    terrain = _snapshot(terrain)
    globe = Globe.of(terrain, settings) if settings.placement == "globe" else None
    transform = globe.transform if globe else None

    keep_freed_memory()
    with _executor(terrain, settings) as (executor, count):
        backlog = 4 * count if terrain.kind == "heights" else count + 1
        runner = Runner({} if store is None else store, executor, backlog)
        if isinstance(terrain, HeightTerrain):
            if settings.detail_mask:
                yield from apply_mask(terrain, settings.detail_mask)
            sampler = Sampler(terrain, settings, grid, globe)
            tiles, max_error = yield from tile_heights(sampler, runner)
        else:
            assert isinstance(terrain, VoxelTerrain)
            tiles, max_error = yield from tile_voxels(terrain, settings, grid, runner)
            transform = globe.tangent_transform() if globe else None
    if not tiles:
        raise _nothing_to_mesh(terrain)
    for unused in runner.store.keys() - runner.used:
        del runner.store[unused]

    dx, dy = terrain.cell_size
    return TileSet(
        nested(tiles),
        runner.store,
        terrain.name,
        terrain.kind,
        terrain.palette if terrain.kind == "heights" else tile_palette(terrain.palette),
        settings,
        max_error,
        origin=(grid.anchor[0] * dx, grid.anchor[1] * dy),
        span=(grid.size * dx, grid.size * dy),
        transform=transform,
        terrain=terrain,
        computed=runner.computed,
    )


def _snapshot(terrain: Terrain) -> Terrain:
    """A copy that later edits leave alone. What the build derives goes to the original too."""
    snapshot = terrain.copy()
    snapshot.defaults, snapshot.notices = terrain.defaults, terrain.notices
    return snapshot


@contextmanager
def _executor(terrain: Terrain, settings: BuildSettings) -> Iterator[tuple[Executor | None, int]]:
    count = settings.workers
    if count is None:
        samples = min(len(terrain.regions) << 18, np.prod(terrain.bounds.shape, dtype=float))
        large = samples * (1 if terrain.kind == "heights" else 4) >= LARGE_JOBS[settings.quality]
        count = min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS) if large else 1
        if large and isinstance(terrain, VoxelTerrain):
            count = min(count, affordable_workers(terrain, settings.tile_size))
    if settings.scheduler:
        from ..support.cluster import cluster_executor

        with cluster_executor(settings.scheduler) as (executor, count):
            yield executor, count
    elif count == 1:
        yield None, 1
    else:
        with WorkerPool(count, __name__) as pool:
            yield pool, count


def _nothing_to_mesh(terrain: Terrain) -> QuadTerraError:
    expected = "three neighbouring samples with heights" if terrain.kind == "heights" else "a voxel"
    return QuadTerraError(f"{terrain.name} has nothing to mesh", f"at least {expected}")
