"""The long work of the operators, from paths and packed terrains to those and plain data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...core.formats import export_steps, settings_for
from ...core.formats.sources.heightmaps import write_heightmap
from ...core.formats.sources.voxel_files import write_voxels
from ...core.formats.sources.weight_maps import write_material_weights
from ...core.layers.scatter import keep_materials
from ...core.materials.palette import Palette
from ...core.settings import BuildSettings, ExportSettings, ReadSettings
from ...core.settings.generating import GenerateSettings, HorizonSettings
from ...core.sources import load_steps, rasters
from ...core.sources.meshes.surfaces import Surface
from ...core.sources.worlds import save_world_steps
from ...core.support.folders import check_folder
from ...core.support.steps import Progress, Steps
from ...core.terrain.base import Terrain
from ...core.terrain.generator.generating import generate_steps
from ...core.terrain.generator.horizon import extend_horizon_steps
from ...core.terrain.heights.terrain import HeightTerrain
from ...core.terrain.origins import MATERIALS_READ, SourceFiles, as_read
from ...core.terrain.stack.refreshing import refresh_steps
from ...core.terrain.voxels.blocky import blocky
from ...core.terrain.voxels.terrain import VoxelTerrain
from ...core.tiles.build import build_steps
from ...core.tiles.finest import Area, FinestSurface, finest_surface
from ...core.tiles.metadata import from_index, to_index
from ...core.tiles.tileset import Tile
from ...core.tiles.transforming import transformed
from .rebuilding import rebuild_steps
from .tile_cache import TileCache
from .transfer import PackedTerrain, pack

T = TypeVar("T")


def load(source: SourceFiles, folder: Path) -> Steps[PackedTerrain]:
    terrain = yield from load_steps(source.paths, source.settings)
    return (yield from pack(terrain, folder))


def changed(
    packed: PackedTerrain, change: Callable[..., Steps[None]], *args: Any
) -> Steps[PackedTerrain]:
    """The terrain after `change(terrain, *args)`."""
    terrain = packed.open()
    yield from change(terrain, *args)
    return (yield from pack(terrain, packed.folder))


def extend_horizon(terrain: Terrain, settings: HorizonSettings) -> Steps[None]:
    """A horizon puts an erosion out of date, which each later build would then run again."""
    yield from extend_horizon_steps(terrain, settings)
    yield from refresh_steps(terrain)


def applied(packed: PackedTerrain, function: Callable[..., Steps[T]], *args: Any) -> Steps[T]:
    return function(packed.open(), *args)


def from_surface(
    convert: Callable[[Surface, int], Steps[tuple[Terrain, np.ndarray]]],
    surface: Surface,
    resolution: int,
    folder: Path,
) -> Steps[tuple[PackedTerrain, np.ndarray]]:
    terrain, origin = yield from convert(surface, resolution)
    return (yield from pack(terrain, folder)), origin


def from_shades(
    shades: np.ndarray, name: str, settings: ReadSettings, folder: Path
) -> Steps[PackedTerrain]:
    low, high = settings.height_range or (0, 1)
    return pack(
        rasters.from_heights(low + shades * (high - low), settings.cell_size, name=name), folder
    )


def describe(source: SourceFiles, kind: str) -> Steps[dict[str, Any]]:
    if kind == "heights":
        return rasters.describe(source.paths, source.settings)
    return (yield from load_steps(source.paths, source.settings)).facts() | {"notices": []}


def with_sources(
    terrain: Terrain,
    sources: list[SourceFiles] | None,
    original: Palette,
    change: Callable[..., Steps[None]],
    *args: Any,
) -> Steps[None]:
    """`change(terrain, *args)`, once the terrain knows its files, which only the .blend keeps.

    Version 1 kept its materials as they were read in `original`.
    """
    terrain.sources = sources
    terrain.defaults.setdefault(MATERIALS_READ, as_read(original))
    return change(terrain, *args)


def remap(terrain: Terrain, palette: Palette, table: np.ndarray) -> Steps[None]:
    yield Progress("Renumbering materials", 0, 1)
    # Indices past the palette's end stay as they are.
    whole = np.r_[table, np.arange(len(table), 1 << 16, dtype=np.int64)].astype(np.uint16)
    keep_materials(terrain, palette)
    terrain.remap_materials(whole)
    terrain.palette = palette


def generate(settings: GenerateSettings, folder: Path) -> Steps[PackedTerrain]:
    terrain = yield from generate_steps(settings)
    return (yield from pack(terrain, folder))


def make_blocky(
    packed: PackedTerrain, cell_height: float | None, name: str
) -> Steps[PackedTerrain]:
    yield Progress("Stacking voxels", 0, 1)
    terrain = blocky(HeightTerrain.check_kind(packed.open()), cell_height=cell_height)
    terrain.name = name
    return (yield from pack(terrain, packed.folder))


def build(
    packed: PackedTerrain,
    settings: BuildSettings,
    cache: TileCache,
    kept: Mapping[str, Any] | None,
) -> Steps[str]:
    """The index of flat tiles, for the scene."""
    flat = replace(settings, placement="local")
    tiles = yield from rebuild_steps(packed.open(), flat, cache, kept)
    cache.note_build(f"Scene {tiles.name}")
    return to_index(replace(tiles, settings=settings))


def ground_surface(
    packed: PackedTerrain, index: str, cache: TileCache, chosen: list[Tile], area: Area
) -> Steps[FinestSurface]:
    return finest_surface(from_index(index, cache), packed.open(), chosen, area)


def export(
    packed: PackedTerrain,
    building: BuildSettings,
    cache: TileCache,
    directory: Path,
    settings: ExportSettings,
    matrix: np.ndarray | None = None,
) -> Steps[dict[str, Any]]:
    """`matrix` is for flat tiles: from the terrain's frame to the scene's, in metres."""
    check_folder(directory, "export")
    terrain = packed.open()
    tiles = yield from build_steps(terrain, settings_for(terrain, building, settings), cache)
    cache.note_build(f"Export {tiles.name}")
    if matrix is not None and tiles.transform is None:
        tiles = transformed(tiles, matrix)
    return (yield from export_steps(tiles, directory, settings))


def write_source(
    packed: PackedTerrain, path: Path, height_range: Any, sources: list[SourceFiles], preset: str
) -> Steps[None]:
    """As a heightmap or a voxel file, whichever the terrain is."""
    yield Progress("Writing", 0, 1)
    terrain = packed.open()
    terrain.sources = sources
    if preset in ("splat", "masks"):
        write_material_weights(terrain, path)
    elif isinstance(terrain, VoxelTerrain) and not preset:
        write_voxels(terrain, path)
    else:
        write_heightmap(terrain, path, height_range=height_range, preset=preset or None)


def save_world(
    all_packed: dict[str, tuple[str, PackedTerrain]], folder: Path, replace: bool
) -> Steps[None]:
    """Each comes with its identity."""
    terrains = {name: packed.open() for name, (_, packed) in all_packed.items()}
    for name, (identity, _) in all_packed.items():
        terrains[name].defaults["identity"] = identity
    return save_world_steps(terrains, folder, replace=replace)


def serve(directory: Path) -> Steps[str]:
    from ...core.viewer import serve_on_thread

    yield Progress("Starting", 0, 1)
    return serve_on_thread(directory.resolve())
