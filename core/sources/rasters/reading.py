"""From heightmaps to a terrain, or into one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...layers import Sea
from ...settings import ReadSettings
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ...terrain.fidelity import Fidelity
from ...terrain.georeference import Georeference
from ...terrain.heights.terrain import HeightTerrain
from ...tree import Rect
from ..points.cloud import PointCloud
from ..points.gridding import gridded
from ..rules import parse_rules
from .alignment import UNPLACED, Alignment
from .arrays import array_grid
from .files import files_of, open_file
from .layering import write_layer
from .material_maps import write_material_map
from .mosaics import mosaic_name
from .notices import note_shades, note_steps, note_voids, step_in
from .raster import MAX_SAMPLES_IN_MEMORY, Raster, array_reader, check_size, shifted
from .sidecars import noted_material_map, notes, shaping, without_applied
from .smoothing import deterraced
from .source import RasterSource
from .storing import store
from .units import cell_size_of
from .voids import close_voids, with_voids_found

Paths = Sequence[str | os.PathLike[str]]

_DESCRIBED_SAMPLES = 1 << 22


def read(paths: Paths, settings: ReadSettings) -> Steps[HeightTerrain]:
    """Files and folders as one terrain, whose cells are those of the finest."""
    source, used = yield from _opened(paths, settings)
    terrain = yield from _terrain(source, mosaic_name(Path(paths[0])), used)
    _remember(terrain, paths, settings)
    sea = notes(Path(paths[0])).get("sea_level") if len(paths) == 1 else None
    if sea is not None and not used.height_range:
        terrain.layers.append(Sea(level=sea * used.exaggeration))
    return terrain


@checked
def from_heights(
    heights: ArrayLike,
    cell_size: float | tuple[float, float] | None = None,
    *,
    name: str = "terrain",
    **settings: Any,
) -> HeightTerrain:
    """A terrain from a 2D array whose row 0 is north. Keywords are those of `ReadSettings`."""
    sides = cell_size if isinstance(cell_size, tuple) else [cell_size]
    east, north = (ReadSettings(cell_size=sides[n]).cell_size or 1.0 for n in (0, -1))
    chosen = ReadSettings.of(**settings)
    if chosen.blocky:
        raise QuadTerraError("from_heights gives heights", advice="pass them to core.blocky")
    if chosen.crs or chosen.encoding:
        raise QuadTerraError("An array has no coordinates or colours", advice="load a file")
    grid = replace(array_grid(name, np.asanyarray(heights)), cell_size=(east, north))
    source = RasterSource([with_voids_found(grid, chosen).upright(chosen.row_order)], chosen)
    return finish(_terrain(source, name, chosen))


def describe(paths: Paths, settings: ReadSettings | None = None) -> dict[str, Any]:
    """What `read` would give, without building it; of several resolutions, the finest.

    Unless "is_exact", "min" and "max" come from a part of the rows. Unless "is_metres", the source
    has only shades, and wants a height range.
    """
    source, settings = finish(_opened(paths, settings or ReadSettings()))
    grid = source.grids[0]
    strips = list(grid.strips())
    is_exact = grid.shape[0] * grid.shape[1] <= _DESCRIBED_SAMPLES
    if not is_exact:
        strips = strips[:: len(strips) // 8 + 1]
        rows = max(_DESCRIBED_SAMPLES // sum(strip.shape[1] for strip in strips), 1)
        strips = [strip._replace(y0=max(strip.y0, strip.y1 - rows)) for strip in strips]
    ends = []
    for strip in strips:
        codes, valid = grid.read(strip)
        if (known := codes if valid is None else codes[valid]).size:
            ends += [float(code) * grid.scale + grid.offset for code in (known.min(), known.max())]
    return {
        "width": grid.shape[1],
        "height": grid.shape[0],
        "cell_size": list(cell_size_of(grid, settings)),
        "min": min(ends, default=None),
        "max": max(ends, default=None),
        "is_exact": is_exact,
        "is_metres": grid.is_elevation,
        "crs": (grid.georeference and grid.georeference.crs) or None,
        "notices": source.notices,
    }


def layer(
    terrain: HeightTerrain, paths: Paths, settings: ReadSettings, fidelity: Fidelity
) -> Steps[None]:
    """Without coordinates on both sides, the source's south-west sample goes to (0, 0)."""
    _remember(terrain, paths, settings)
    source, settings = yield from _opened(paths, settings, terrain.cell_size)
    written = []
    for grid in source.grids:
        if grid.georeference and terrain.georeference:
            alignment = Alignment(grid.georeference, terrain.georeference)
        else:
            east, north = np.divide(cell_size_of(grid, settings), terrain.cell_size).tolist()
            alignment = Alignment(Georeference("", (east, 0, 0, 0, north, 0)), UNPLACED)
            if grid.georeference or terrain.georeference:
                grid.note(f"{grid.name} and the terrain do not both have coordinates to go by.")
        grid = _deterraced(grid, settings)
        steps = write_layer(terrain, grid, alignment, fidelity, yields=bool(written))
        written.append((yield from steps))
    rect, level = written[0]
    frame = rect.at_level(-level).overlap(terrain.bounds)
    if frame.shape == source.grids[0].shape:
        frame = shifted(source.frame, *frame[:2])
    yield from _complete(terrain, source, written, frame, settings, fidelity)


def _opened(
    paths: Paths, settings: ReadSettings, cell_size: tuple[float, float] | None = None
) -> Steps[tuple[RasterSource, ReadSettings]]:
    """With the settings that are left to apply. `cell_size` is for the files that have none."""
    files, grids, clouds = files_of([Path(path) for path in paths]), [], []
    settings, notices = without_applied(settings, files[0]) if len(files) == 1 else (settings, [])
    for done, file in enumerate(files):
        yield Progress("Opening", done, len(files))
        grid = open_file(file, settings)
        if isinstance(grid, PointCloud):
            clouds.append(grid)
        else:
            is_sized = grid.cell_size or grid.georeference
            grids.append(grid if is_sized else replace(grid, cell_size=cell_size))
    if clouds:
        grids.append((yield from gridded(clouds, settings)))
    grids[0].notices.extend(notices)
    material_map = noted_material_map(files[0]) if len(files) == 1 else None
    return RasterSource(grids, settings, material_map), settings


def _remember(terrain: HeightTerrain, paths: Paths, settings: ReadSettings) -> None:
    """For `write_heightmap`, should it write over this source."""
    if len(paths) == 1 and (applied := shaping(settings.changed())):
        terrain.defaults[f"read {Path(paths[0]).name}"] = applied


def _terrain(source: RasterSource, name: str, settings: ReadSettings) -> Steps[HeightTerrain]:
    finest, *coarser = (_deterraced(grid, settings) for grid in source.grids)
    if min(finest.shape) < 2:
        rows, columns = finest.shape
        raise QuadTerraError(f"{finest.name} has {columns} × {rows} samples", "at least 2 × 2")
    terrain = HeightTerrain(
        name=name,
        cell_size=cell_size_of(finest, settings),
        bounds=finest.rect,
        georeference=finest.georeference,
        height_step=abs(finest.step * finest.scale),
    )
    count = yield from store(terrain, finest, Fidelity.SURFACE)
    note_shades(terrain, finest, settings)
    note_steps(terrain, finest, settings)
    if count and not coarser:
        note_voids(finest, count, settings)
    written = [(finest.rect, 0)]
    for grid in coarser:
        assert grid.georeference and finest.georeference
        alignment = Alignment(grid.georeference, finest.georeference)
        steps = write_layer(terrain, grid, alignment, Fidelity.SURFACE, yields=True)
        written.append((yield from steps))
    frame = terrain.bounds if coarser else source.frame
    if frame != terrain.bounds:
        terrain.defaults["frame"] = list(frame)
    yield from _complete(terrain, source, written, frame, settings, Fidelity.SURFACE)
    return terrain


def _complete(
    terrain: HeightTerrain,
    source: RasterSource,
    written: list[tuple[Rect, int]],
    frame: Rect,
    settings: ReadSettings,
    fidelity: Fidelity,
) -> Steps[None]:
    """Voids, materials and notices. `frame` is what an image without coordinates covers."""
    for rect, level in reversed(written):
        yield from close_voids(terrain, rect, level, settings, fidelity)
    from ..palettes import load_palette  # It reads images through this package.

    palette = load_palette(settings.palette) if settings.palette else None
    if path := settings.material_map or source.material_map:
        holds = settings.material_map_holds if settings.material_map else None
        yield from write_material_map(terrain, path, palette, frame, written, fidelity, holds)
    elif palette and not len(terrain.palette):
        terrain.palette = palette
    if settings.material_rules:
        terrain.rules = parse_rules(settings.material_rules, terrain)
    if not terrain.height_range():
        source.grids[0].note("Every sample is missing, so there is no ground.")
    terrain.notices = list(dict.fromkeys(terrain.notices + source.notices))


def _deterraced(grid: Raster, settings: ReadSettings) -> Raster:
    if not settings.deterrace:
        return grid
    check_size(grid.name, grid.shape, MAX_SAMPLES_IN_MEMORY, "use --crop, or leave out --deterrace")
    codes = grid.read(grid.rect).floats()
    smooth = deterraced(codes, max(step_in(codes[:: len(codes) // 512 + 1]), grid.step))
    return replace(grid, read=array_reader(smooth, ~np.isnan(smooth)), step=0.0)
