"""The base of a terrain: made from its sources alone, whatever the order in which they came."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..layers import Sea, TerrainLayer
from ..settings import ReadSettings
from ..settings.generating import GenerateSettings, HorizonSettings, LandscapeSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.steps import Steps, finish
from ..terrain.base import Terrain
from ..terrain.fidelity import Fidelity
from ..terrain.generator.generating import generate_steps, landscape_of, set_rules, set_sea
from ..terrain.generator.horizon import extend_horizon_steps
from ..terrain.heights.natural_rules import has_generated_rules, sea_level
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.origins import SourceFiles
from ..terrain.voxels.terrain import VoxelTerrain
from . import load_steps, paths_of, rasters, reader_of
from .merging import bare_ground, merge_heights, merge_voxels
from .rasters.sidecars import notes
from .rules import parse_rules

MAX_REREAD = 16
"""With more sources than this, a further one is laid over their result, as reading all is slow."""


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
    """Better data and hand edits stay. The terrain changes only in the last step."""
    if not fidelity:
        raise QuadTerraError("The fidelity is NONE", "a higher one")
    paths, draft = paths_of(sources), terrain.beneath(0)
    readers = [reader_of(path) for path in paths]
    new, known = SourceFiles(paths, settings, fidelity).stamped(), list(draft.sources or ())
    if isinstance(draft, VoxelTerrain):
        yield from merge_voxels(draft, new)
    else:
        draft = HeightTerrain.check_kind(draft)
        if other := [p for p, r in zip(paths, readers, strict=True) if r is not rasters.read]:
            raise QuadTerraError(f"{other[0].name} is no heightmap", "heightmaps to add to heights")
        new = new._replace(settings=replace(settings, material_rules=None))
        if (
            draft.sources is None
            or len(known) >= MAX_REREAD
            or not all(s.is_as_read for s in known)
        ):
            # Only `reload` may take away what a file held before.
            draft.foundation, known = (yield from bare_ground(draft)), []
        yield from _remake(draft, _with(known, new), terrain)
        if settings.material_rules:
            draft.rules = parse_rules(settings.material_rules, draft)
    draft.sources = _with(known, new)
    terrain.rebase(draft)


@checked
def reload(terrain: Terrain) -> None:
    """Make the base again from `terrain.sources`. Hand edits, the palette and the layers stay."""
    finish(reload_steps(terrain))


def reload_steps(terrain: Terrain) -> Steps[None]:
    if not terrain.sources:
        raise QuadTerraError(f"{terrain.name} knows of no files", advice="use add_source")
    draft, sources = terrain.beneath(0), [source.stamped() for source in terrain.sources]
    if isinstance(draft, VoxelTerrain):
        for source in sources:
            yield from merge_voxels(draft, source)
    else:
        yield from _remake(HeightTerrain.check_kind(draft), sources, terrain)
    draft.sources = sources
    terrain.rebase(draft)


@checked
def regenerate(terrain: HeightTerrain, **settings: Any) -> None:
    """Make generated land again, with other `LandscapeSettings`. The layers follow."""
    if "fidelity" in LandscapeSettings.of(**settings).changed():
        raise QuadTerraError(
            "The fidelity of generated land stays", "seed, preset, scale or relief"
        )
    finish(regenerate_steps(terrain, settings))


def regenerate_steps(terrain: HeightTerrain, changes: dict[str, Any]) -> Steps[None]:
    if "generator" not in terrain.defaults:
        raise QuadTerraError(f"{terrain.name} was not made by the generator")
    draft, settings = (
        terrain.beneath(0),
        GenerateSettings(**terrain.defaults["generator"] | changes),
    )
    old, new = (
        landscape_of(GenerateSettings(**terrain.defaults["generator"])),
        landscape_of(settings),
    )
    draft.defaults["generator"], draft.foundation = settings.changed(), None
    if has_generated_rules(draft):
        set_rules(draft, new)
    layered = terrain.copy()
    layered.layers[:] = terrain.layers
    if new.sea_level < old.sea_level:  # A sea that was given another level is the user's own.
        layered.layers[:] = [layer for layer in terrain.layers if not _is_sea(layer, old.sea_level)]
    yield from _remake(draft, terrain.sources or [], layered)
    draft.sources = terrain.sources
    terrain.rebase(draft)
    terrain.layers[:] = layered.layers
    if new.sea_level > old.sea_level:
        set_sea(terrain, new)


def _is_sea(layer: TerrainLayer, level: float) -> bool:
    return isinstance(layer, Sea) and layer.level == level


def _with(known: list[SourceFiles], new: SourceFiles) -> list[SourceFiles]:
    def holds(source: SourceFiles) -> bool:
        is_alike = _how(source) == _how(new)
        return is_alike and set(new.paths) <= {path.resolve() for path in source.paths}

    return known if any(map(holds, known)) else [*known, new]


def _how(source: SourceFiles) -> tuple[Fidelity, ReadSettings]:
    """Rules are the terrain's once they are read."""
    return source.fidelity, replace(source.settings, material_rules=None)


def _remake(
    terrain: HeightTerrain, sources: Sequence[SourceFiles], layered: Terrain
) -> Steps[None]:
    """Lay the sources, the worst first, on what came before them; then put the edits back."""
    results = [s for s in sources if layered.layers and notes(s.paths[0]).get("has_layers")]
    if results:  # The terrain was written over them, and would get its layers twice.
        sources = [source for source in sources if source not in results]
        terrain.foundation = yield from bare_ground(terrain)
    groups, fresh = _grouped(sources, bool(terrain.georeference)), None
    fidelities = {source.fidelity for source in sources}
    if not terrain.foundation and "generator" in terrain.defaults:
        fresh = yield from generate_steps(GenerateSettings(**terrain.defaults["generator"]))
        fidelities.add(Fidelity[terrain.defaults["generator"].get("fidelity", "surface").upper()])
    elif not terrain.foundation:
        fresh = yield from _first(terrain, groups[0])
    if not fresh:
        terrain.foundation = terrain.foundation or (yield from bare_ground(terrain))
        fresh = HeightTerrain.check_kind(terrain.foundation).copy()
    for group in sorted(filter(None, groups), key=lambda group: group[0].fidelity):
        yield from _lay(fresh, group)
    if (yield from merge_heights(terrain, fresh, fidelities)) and "horizon" in terrain.defaults:
        settings = HorizonSettings(**terrain.defaults["horizon"])
        yield from extend_horizon_steps(terrain, settings, sea=sea_level(layered))


def _grouped(sources: Sequence[SourceFiles], has_coordinates: bool) -> list[list[SourceFiles]]:
    """Those that can be read as one mosaic, and so meet without a seam."""
    groups: dict[object, list[SourceFiles]] = {}
    for number, source in enumerate(sources):
        is_plain = not (source.settings.material_map or any(map(notes, source.paths)))
        groups.setdefault(_how(source) if has_coordinates and is_plain else number, []).append(
            source
        )
    return list(groups.values())


def _first(terrain: HeightTerrain, group: list[SourceFiles]) -> Steps[HeightTerrain | None]:
    """Read the source that gave the terrain its cells, and take what was read out of its group.

    None if its cells now lie elsewhere, where the edits and the layers would not fit.
    """
    fidelity, settings = _how(group[0])
    for count in sorted({len(group), 1} if fidelity == Fidelity.SURFACE else (), reverse=True):
        try:
            fresh = yield from load_steps(_paths(group[:count]), settings)
        except QuadTerraError:
            if count == 1:
                raise
            continue
        fresh = HeightTerrain.check_kind(fresh)
        has_same_samples = list(fresh.bounds) == terrain.defaults.get("frame", list(terrain.bounds))
        is_aligned = fresh.cell_size == terrain.cell_size or has_same_samples
        if fresh.georeference == terrain.georeference and is_aligned:
            terrain.cell_size = fresh.cell_size
            del group[:count]
            return fresh
    return None


def _lay(fresh: HeightTerrain, group: list[SourceFiles]) -> Steps[None]:
    fidelity, settings = _how(group[0])
    if len(group) > 1:
        with suppress(QuadTerraError):  # They make no mosaic, as when one covers another.
            yield from rasters.layer(joint := fresh.copy(), _paths(group), settings, fidelity)
            return fresh.rebase(joint)
    for source in group:
        yield from rasters.layer(fresh, source.paths, settings, fidelity)


def _paths(group: list[SourceFiles]) -> list[Path]:
    return list(dict.fromkeys(path for source in group for path in source.paths))
