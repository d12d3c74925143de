"""A further source in a terrain of either kind."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..settings import ReadSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.steps import Progress, Steps, finish
from ..terrain.base import Terrain
from ..terrain.fidelity import Fidelity
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.storage.regions import SQUARE, square_of
from ..terrain.storage.spill import Spill
from ..terrain.voxels.terrain import VoxelTerrain
from . import load_steps, paths_of, rasters, reader_of, worlds
from .voxels.minecraft.regions import region_files


@checked
def add_source(
    terrain: Terrain,
    *sources: str | os.PathLike[str],
    fidelity: Fidelity = Fidelity.SURFACE,
    **settings: Any,
) -> None:
    """Write files into a terrain of their kind. Keywords are those of `ReadSettings`."""
    finish(add_source_steps(terrain, sources, ReadSettings.of(**settings), fidelity))


def add_source_steps(
    terrain: Terrain,
    sources: Sequence[str | os.PathLike[str]],
    settings: ReadSettings,
    fidelity: Fidelity = Fidelity.SURFACE,
) -> Steps[None]:
    """Better data and edited voxel columns stay. The terrain changes only in the last step."""
    if not fidelity:
        raise QuadTerraError("The fidelity is NONE", "a higher one")
    paths, draft = paths_of(sources), terrain.beneath(0)
    if isinstance(draft, HeightTerrain):
        if other := next((p for p in paths if reader_of(p) is not rasters.read), None):
            raise QuadTerraError(f"{other.name} is no heightmap", "heightmaps to add to heights")
        yield from rasters.layer(draft, paths, settings, fidelity)
    elif isinstance(draft, VoxelTerrain):
        yield from _layer_voxels(draft, paths, settings, fidelity)
    terrain.rebase(draft)


def _layer_voxels(
    terrain: VoxelTerrain, paths: list[Path], settings: ReadSettings, fidelity: Fidelity
) -> Steps[None]:
    source = yield from load_steps(paths, settings)
    if not isinstance(source, VoxelTerrain):
        raise QuadTerraError(f"{paths[0].name} holds heights", "voxels to add to voxels")
    has_fidelities = any(worlds.takes(path) or region_files(path) for path in paths)
    table, spill = _indices(terrain, source), Spill()
    for done, node in enumerate(source.regions):
        yield Progress("Layering", done, len(source.regions))
        old, new, square = terrain.columns(node), source.columns(node), square_of(node)
        given = new.fidelity
        if not has_fidelities:
            # A model's empty columns count too, or what was erased from it would stay.
            given = np.zeros(SQUARE, np.uint8)
            given[square.overlap(source.bounds).within(square)] = fidelity
        places = np.flatnonzero((given > 0) & (given >= old.fidelity) & ~old.edited)
        ids, numbers = new.distinct(new.ids.ravel()[places])
        runs = new.runs(ids).mapped(table)
        edited = new.edited.ravel()[places]
        terrain.put(node, old.replaced(places, numbers, runs, given.ravel()[places], edited))
        spill.relieve(terrain.regions, {node} & terrain.regions.entries.keys())
    terrain.notices = list(dict.fromkeys(terrain.notices + source.notices))


def _indices(terrain: VoxelTerrain, source: VoxelTerrain) -> np.ndarray:
    """The terrain's index for each of the source's. Blocks that only look alike stay apart."""
    known = {material: index for index, material in enumerate(terrain.palette, 1)}
    counts = source.material_counts()
    table = np.zeros(len(counts), np.uint16)
    for index in np.flatnonzero(counts).tolist():
        material = source.palette.get(index)
        is_same = terrain.palette.get(index) == material
        table[index] = index if is_same else known.get(material) or terrain.palette.push(material)
    return table
