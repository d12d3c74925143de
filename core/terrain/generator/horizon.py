"""Surrounding a site with generated land, in rings that get coarser with distance."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...settings.generating import HorizonSettings
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ...tree import REGION_SIZE, Rect
from ..base import Terrain
from ..fidelity import HAND_EDIT, Fidelity
from ..heights.natural_rules import sea_level
from ..heights.terrain import HeightTerrain
from ..storage.changes import apply, changed
from ..storage.channels import EMPTY, MATERIAL_BITS, given_heights, own
from ..storage.regions import MAX_REGION_LEVEL, shaping, span_of, square_of
from ..storage.resampling import dilated
from .generating import Source, ground, set_rules, write_generated
from .landscape import Landscape
from .surroundings import Mirrored, surroundings

_SWEEPS = 12


@checked
def extend_horizon(terrain: Terrain, function: Source | None = None, **settings: Any) -> None:
    """Add a horizon, in place of any earlier one. Keywords are those of `HorizonSettings`."""
    finish(extend_horizon_steps(terrain, HorizonSettings.of(**settings), function))


def extend_horizon_steps(
    terrain: Terrain,
    settings: HorizonSettings,
    function: Source | None = None,
    sea: float | None = None,
) -> Steps[None]:
    """The terrain changes only in the last step. `sea` stands in for a Sea layer's level."""
    terrain = HeightTerrain.check_kind(terrain)
    fidelity = Fidelity[(settings.fidelity or "biome_only_simulate_height").upper()]
    site = better_than(terrain, fidelity)
    if not site.height_range():
        raise QuadTerraError(
            f"{terrain.name} has no ground above the fidelity {fidelity.name.lower()}",
            advice="choose a lower fidelity for the horizon",
        )
    levels = site.regions.levels("heights")
    width = settings.ring_width or min(max((max(site.bounds.shape) >> levels[-1]) // 32, 48), 128)
    east, north = (math.ceil(settings.horizon / side) for side in site.cell_size)
    top = max((max(east, north) - 1) // width, 0).bit_length()
    top = max(top, levels[-1])
    if top > MAX_REGION_LEVEL - 2:
        most = (width << MAX_REGION_LEVEL - 2) * min(site.cell_size)
        raise QuadTerraError(f"The horizon is {settings.horizon:g} m away", f"at most {most:g} m")
    x0, y0, x1, y1 = site.bounds
    whole = span_of(shaping(Rect(x0 - east, y0 - north, x1 + east, y1 + north), top), top)

    sea = sea_level(terrain) if sea is None else sea
    source = function or surroundings(site, settings, sea)
    # Without a Sea layer, the site shows only the surface of its sea, and so does the horizon.
    flat_sea = source.sea_level if isinstance(source, Landscape) and sea is None else -np.inf
    lifts = HeightTerrain()
    if not isinstance(source, Mirrored):
        lifts = yield from _lifts(site, source, fidelity, whole, top, flat_sea)
    wider = site.copy()
    # Rules, and the tint of a terrain without materials, reach the horizon by themselves.
    if isinstance(source, Landscape) and not site.rules and _has_own_materials(site):
        set_rules(wider, source)
    for level in range(levels[0], top + 1):
        # The first two rings are long, and only have to lead away from the edge.
        reach = max(width >> max(levels[0] + 2 - level, 0), _SWEEPS)
        parts = list(_near(site, whole, level, None if level == top else reach))
        for done, rect in enumerate(parts):
            yield Progress(f"Generating ring {level - levels[0] + 1}", done, len(parts))
            known = ~np.isnan(site.window(rect.grown(reach), level))
            where = ~known[reach:-reach, reach:-reach]
            if level < top:
                where &= dilated(known, reach)
            if where.any():
                used = rect.holding(where)
                rect, where = used, where[used.within(rect)]
                lift = np.nan_to_num(given_heights(lifts.regions, rect, level))
                write_generated(wider, source, rect, level, fidelity, where, lift, flat_sea)
    terrain.defaults.setdefault("frame", list(site.bounds))
    terrain.defaults["site"] = list(site.cell_rect)  # What a scatter covers.
    terrain.defaults["horizon"] = settings.changed()  # To be made again when the site changes.
    if function:
        del terrain.defaults["horizon"]
        terrain.sources = None
    terrain.base, terrain.bounds, terrain.palette = wider.base, wider.bounds, wider.palette
    terrain.rules = wider.rules


def _has_own_materials(site: HeightTerrain) -> bool:
    """Did some come with the ground, rather than by hand?"""
    return any(
        np.isin(
            site.regions[node].trees["materials"].values >> MATERIAL_BITS, range(1, HAND_EDIT)
        ).any()
        for node, entry in site.regions.entries.items()
        if "materials" in entry.leaves
    )


def _middle(rect: Rect) -> Rect:
    x, y = (rect.x0 + rect.x1) // 2, (rect.y0 + rect.y1) // 2
    return Rect(x, y, x + 1, y + 1)


def _near(site: HeightTerrain, whole: Rect, level: int, reach: int | None) -> Iterator[Rect]:
    """Nearest first, the parts of a level within `reach` samples of data that is as fine."""
    area = shaping(whole, level)
    if reach is not None:
        area = area.overlap(site.bounds.at_level(level).grown(reach + 1))
    parts = area.parts(REGION_SIZE)
    middle = _middle(area)[:2]
    for part in sorted(parts, key=lambda part: math.dist(_middle(part)[:2], middle)):
        finest = 0 if reach is None else site.finest_level(part.grown(reach).at_level(-level))
        if finest is not None and finest <= level:
            yield part


def _lifts(
    site: HeightTerrain, source: Source, fidelity: Fidelity, whole: Rect, top: int, flat_sea: float
) -> Steps[HeightTerrain]:
    """What to add to the generated land so that it meets the site, dying away with distance.

    From coarse to fine, the mismatch along the edge spreads a few samples outwards.
    """
    lifts, finest = HeightTerrain(), site.regions.levels("heights")[0]
    for level in reversed(range(finest, top + 3)):
        coarser = lifts.regions.copy()
        parts = list(_near(site, whole.grown(_SWEEPS << level), level, _SWEEPS))
        for done, rect in enumerate(parts):
            yield Progress("Meeting the edge", done, len(parts))
            around = rect.grown(_SWEEPS + 2)
            heights = site.window(around, level)
            known = ~np.isnan(heights)
            edge = known & dilated(np.pad(~known, 2), 2)
            if not edge.any():
                continue
            made, _ = ground(site, source, around, level, fidelity, edge)
            if isinstance(source, Landscape):
                # The floor under a flat sea may lie at any depth.
                floor = np.minimum(made, source.base - 0.1 * source.relief)
                heights = np.where(heights <= flat_sea, floor, heights)
            lift = np.nan_to_num(
                np.where(edge, heights - made, given_heights(coarser, around, level))
            )
            free = ~known & dilated(np.pad(edge, _SWEEPS), _SWEEPS)
            free[[0, -1]] = free[:, [0, -1]] = False
            flat, places, row = lift.ravel(), np.flatnonzero(free), around.shape[1]
            for _ in range(_SWEEPS):
                flat[places] = sum(flat[places + step] for step in (-1, 1, -row, row)) / 4
            inside = rect.within(around)
            lifts.write(rect, lift[inside], level=level, valid=(free | edge)[inside])
    return lifts


def better_than(terrain: HeightTerrain, fidelity: Fidelity) -> HeightTerrain:
    """The base without the data of this fidelity or less, and with bounds to match."""
    site = terrain.beneath(0)
    regions = site.regions
    held = [node for node, entry in regions.entries.items() if "fidelity" in entry.leaves]
    if all(regions.lowest_fidelity(node) > fidelity for node in held):
        return site
    site.bounds = Rect(0, 0, 0, 0)
    for node in list(regions):
        square = square_of(node)
        marks = own(regions, "fidelity", square, node.level)
        painted = own(regions, "materials", square, node.level) >> MATERIAL_BITS
        for tiers, trees in (marks, ("heights", "fidelity")), (painted, ("materials",)):
            if (worse := (tiers > 0) & (tiers <= fidelity)).any():
                apply(regions, changed(regions, node, square, worse, {n: EMPTY[n] for n in trees}))
        if (marks > fidelity).any():
            site.extend(span_of(square.holding(marks > fidelity), node.level))
    return site
