"""Voxel files in, voxel terrain out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...materials.palette import Palette
from ...materials.traits import UNDRAWN
from ...settings import RasterSettings, ReadSettings
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.base import Terrain
from ...terrain.fidelity import Fidelity
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import REGION_LEVEL, REGION_SIZE, Rect
from .. import rasters
from . import SUFFIXES, grids, qubicle, vox
from .binary import reading
from .minecraft import schematics
from .minecraft.folders import is_world
from .minecraft.world import read_worlds
from .model import Model, VoxelBatch, grid_voxels
from .unread import refusal, unread_format

MAX_MODEL_REGIONS = 1024

_MODELS: dict[str, Callable[[Path, ReadSettings], Model]] = {
    ".vox": vox.read,
    ".qb": qubicle.read,
    ".grd": grids.read_grd,
    ".npy": grids.read_npy,
    **dict.fromkeys((".schem", ".schematic", ".litematic", ".nbt"), schematics.read),
}

_SHARED = "cell_size", "crop"
_BATCH_POINTS = 1 << 22
_BATCH_CELLS = 1 << 25


def takes(path: Path) -> bool:
    if unread_format(path):  # Also any folder with a level.dat.
        return True
    if path.is_dir():
        # A folder of heightmaps stays that, though a world may lie somewhere under it.
        has_regions = (path / "region").is_dir() or any(path.glob("*.mc[ar]"))
        return (has_regions or not rasters.takes(path)) and is_world(path)
    suffix = path.suffix.lower()
    if suffix == ".grd":
        return grids.is_cubos(path)
    return grids.holds_voxels(path) if suffix == ".npy" else suffix in SUFFIXES


def read(
    paths: Sequence[Path], settings: ReadSettings, workers: int | None = None
) -> Steps[Terrain]:
    """Minecraft regions come first, then the other files in order. A later voxel wins."""
    size = settings.cell_size or 1.0
    terrain = VoxelTerrain(name=_name(paths[0]), cell_size=(size, size))
    models = [path for path in paths if path.suffix.lower() in _MODELS and not path.is_dir()]
    worlds = [path for path in paths if path not in models]
    cropped = settings.crop or settings.crop_height
    if cropped and not worlds:
        raise QuadTerraError(f"{paths[0].name} cannot be cropped", "a Minecraft world or region")
    if settings.dimension and not worlds:
        raise QuadTerraError(f"{paths[0].name} has no dimensions", advice="leave the dimension out")
    for path in worlds:
        if not is_world(path) and (key := unread_format(path)):
            error = refusal(key)
            raise QuadTerraError(f"{path.name}: {error.found}", advice=error.advice)

    yield from read_worlds(worlds, settings, terrain, workers)
    # A model must show in a world, even in its finished chunks.
    fidelity = Fidelity.SERVER if worlds else Fidelity.SURFACE
    for path in models:
        with reading(path):
            model = _MODELS[path.suffix.lower()](path, settings)
            yield from _place(model, terrain, fidelity, f"Reading {path.name}")
        terrain.notices += [f"{path.name}: {notice}." for notice in model.notices]
    for option in RasterSettings.options():
        if option.name not in _SHARED and getattr(settings, option.name) != option.default:
            terrain.notices.append(f"{option.name} is for heightmaps, and was ignored.")
    if settings.palette and not {path.suffix.lower() for path in models} & {".grd", ".npy"}:
        terrain.notices.append("palette is for .grd and .npy files, and was ignored.")
    if terrain.bounds.is_empty:
        advice = "check the crop, which is in the game's block coordinates" if cropped else ""
        why = f" ({terrain.notices[0].rstrip('.')})" if worlds and terrain.notices else ""
        raise QuadTerraError(f"{paths[0].name} holds no visible voxels{why}", advice=advice)
    if models and settings.similarity < 1:
        terrain.palette, table = terrain.palette.merge_similar(settings.similarity)
        terrain.remap(table)
    if settings.draw_small_blocks:
        materials = (replace(m, traits=m.traits - {UNDRAWN}) for m in terrain.palette)
        terrain.palette = Palette(materials)
    return terrain


def _name(path: Path) -> str:
    path = path.absolute()
    return (
        path.parent.name if path.name == "level.dat" else path.name if path.is_dir() else path.stem
    )


def _place(model: Model, terrain: VoxelTerrain, fidelity: Fidelity, stage: str) -> Steps[None]:
    is_first = not len(terrain.palette)
    if is_first:
        terrain.palette = model.palette
    table = None if is_first else terrain.palette.merge(model.palette)

    voxels = model.voxels
    if isinstance(voxels, np.ndarray) and is_first:
        parts = _parts(voxels)
        for done, part in enumerate(parts):
            yield Progress(stage, done, len(parts))
            cells = voxels[:, *part.within(Rect(0, 0, 0, 0))].astype(np.uint16)
            terrain.write(cells, (part.x0, part.y0, 0), fidelity)
        return
    # As points, so that the model's air leaves earlier voxels alone.
    regions = set()
    batches = _batches(grid_voxels(voxels) if isinstance(voxels, np.ndarray) else voxels)
    for done, (x, y, z, materials) in enumerate(batches):
        yield Progress(stage, done, done + 1)
        keys = ((y >> REGION_LEVEL).astype(np.int64) << 32) + (x >> REGION_LEVEL)
        regions.update(keys[np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))].tolist())
        if len(regions) > MAX_MODEL_REGIONS:
            raise QuadTerraError(
                f"The scene is scattered over {len(regions):,} or more regions of 512 × 512 cells",
                f"at most {MAX_MODEL_REGIONS:,}",
            )
        terrain.write_points(x, y, z, materials if table is None else table[materials], fidelity)


def _parts(grid: np.ndarray) -> list[Rect]:
    """Squares of whole columns, each within one region and of a bounded volume."""
    height, north, east = grid.shape
    side = REGION_SIZE
    while min(side, north) * min(side, east) * height > _BATCH_CELLS:
        side //= 2
    whole = Rect(0, 0, east, north)
    return whole.parts(side) if grid.size else []


def _batches(parts: Iterable[VoxelBatch]) -> Iterator[VoxelBatch]:
    """Each write encodes its regions again, so small parts go together."""
    batch, count = [], 0
    for part in parts:
        batch.append(part)
        count += len(part.x)
        if count >= _BATCH_POINTS:
            yield VoxelBatch(*map(np.concatenate, zip(*batch, strict=True)))
            batch, count = [], 0
    if count:
        yield VoxelBatch(*map(np.concatenate, zip(*batch, strict=True)))
