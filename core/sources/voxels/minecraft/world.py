"""Many Minecraft region files as one terrain, read side by side where that pays."""

import os
from functools import partial
from pathlib import Path

from ....settings import ReadSettings
from ....support.steps import Progress, Steps, finish
from ....support.workers import WorkerPool
from ....terrain.storage.regions import Regions
from ....terrain.storage.spill import Spill
from ....terrain.voxels.columns import Columns
from ....terrain.voxels.terrain import VoxelTerrain
from ..binary import reading
from .block_palette import BlockPalette
from .folders import OVERWORLD, dimensions, named_region, region_files
from .regions import CHUNKS, is_wanted, read_chunks

MAX_DEFAULT_WORKERS = 4
LARGE_BYTES = 4 << 20
"""From region files of this size together on, starting workers pays."""

_BATCH_CELLS = 1 << 23
_LISTED_CHUNKS = 5


def read_worlds(
    paths: list[Path], settings: ReadSettings, terrain: VoxelTerrain, workers: int | None
) -> Steps[None]:
    """Fill an empty terrain. It gets the same arrays with any number of workers."""
    files = [file for path in paths for file in region_files(path, settings.dimension)]
    files = [file for file in files if is_wanted(file, settings)]
    blocks, spill = BlockPalette(settings.similarity), Spill()
    terrain.palette = blocks.palette
    if (count := _worker_count(files, settings, workers)) > 1:
        with WorkerPool(count, __name__) as pool:
            yield Progress("Reading regions", 0, len(files))
            results = pool.map(partial(_read_alone, settings=settings), files)
            for done, (regions, own, notices) in enumerate(results, 1):
                terrain.notices += notices
                table = blocks.merge(own)
                for node, region in regions.items():
                    terrain.put(node, Columns(region).renumbered(table))
                spill.relieve(terrain.regions, regions)
                yield Progress("Reading regions", done, len(files))
    else:
        for number, file in enumerate(files):
            earlier = set(terrain.regions)
            for stage, done, total in _read_file(file, settings, blocks, terrain):
                yield Progress(stage, number * total + done, len(files) * total)
            spill.relieve(terrain.regions, sorted(terrain.regions.entries.keys() - earlier))
    terrain.notices += [f"{notice}." for notice in blocks.notices()]
    for path in () if settings.dimension else paths:
        if len(names := dimensions(path).keys()) > 1:
            others = " or ".join(sorted(names - {OVERWORLD}))
            terrain.notices.append(f"Took the Overworld. The dimension may also be {others}.")


def _worker_count(files: list[Path], settings: ReadSettings, workers: int | None) -> int:
    """Files are read apart only if each has its own ground, and each block its own material."""
    places = set(map(named_region, files)) - {None}
    if len(places) < len(files) or settings.similarity < 1:
        return 1
    if workers is None:
        is_large = sum(file.stat().st_size for file in files if file.is_file()) >= LARGE_BYTES
        workers = min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS) if is_large else 1
    return min(workers, len(files))


def _read_alone(file: Path, settings: ReadSettings) -> tuple[Regions, BlockPalette, list[str]]:
    terrain, blocks = VoxelTerrain(), BlockPalette()
    finish(_read_file(file, settings, blocks, terrain))
    return terrain.regions, blocks, terrain.notices


def _read_file(
    file: Path, settings: ReadSettings, blocks: BlockPalette, terrain: VoxelTerrain
) -> Steps[None]:
    with reading(file):
        batch, cells, broken = [], 0, []
        for slot, chunk in read_chunks(file, settings, blocks, broken):
            batch.append(chunk)
            cells += chunk[0].size
            if cells > _BATCH_CELLS:
                terrain.write_chunks(batch)
                batch, cells = [], 0
            yield Progress("Reading chunks", slot, CHUNKS)
        terrain.write_chunks(batch)
    if broken:
        listed, more = ", ".join(broken[:_LISTED_CHUNKS]), len(broken) - _LISTED_CHUNKS
        rest = f" and {more:,} more that cannot be read" if more > 0 else ""
        terrain.notices.append(f"{file.name}: Left out {listed}{rest}.")
