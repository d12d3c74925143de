"""New terrain from a landscape, or from a user's function."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from ...settings.generating import GenerateSettings
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ...tree import REGION_SIZE, Rect
from ..fidelity import Fidelity
from ..heights.brush import positions
from ..heights.natural_rules import sea_level, set_generated_rules, slot
from ..heights.terrain import HeightTerrain
from ..origins import MATERIALS_READ, as_read
from ..storage.regions import check_level
from .landscape import Landscape

Function = Callable[[np.ndarray, np.ndarray], Any]
"""From arrays of x and y in metres: heights, or a pair of heights and palette indices."""
Source = Landscape | Function

STEP = REGION_SIZE // 2


@checked
def generate(function: Source | None = None, **settings: Any) -> HeightTerrain:
    """A square of new terrain. Keywords are those of `GenerateSettings`."""
    return finish(generate_steps(GenerateSettings.of(**settings), function))


def generate_steps(
    settings: GenerateSettings, function: Source | None = None
) -> Steps[HeightTerrain]:
    landscape = landscape_of(settings)
    terrain = HeightTerrain(
        name=landscape.preset, cell_size=(settings.cell_size, settings.cell_size)
    )
    rect, fidelity = Rect(0, 0, settings.size, settings.size), settings.fidelity or "surface"
    yield from generate_into_steps(
        terrain, function or landscape, rect, 0, Fidelity[fidelity.upper()]
    )
    terrain.defaults[MATERIALS_READ] = as_read(terrain.palette)
    if not function:
        terrain.defaults["generator"] = settings.changed()
    return terrain


def landscape_of(settings: GenerateSettings) -> Landscape:
    width, preset = (settings.size - 1) * settings.cell_size, settings.preset or "island"
    scale = settings.scale or width / {"island": 1, "continents": 4, "mountains": 1.5}[preset]
    return Landscape(
        settings.seed, preset, scale, settings.relief or scale / 8, centre=(width / 2, width / 2)
    )


@checked
def generate_into(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int = 0,
    fidelity: Fidelity = Fidelity.SURFACE,
) -> None:
    """Write these samples of a level, except where the terrain has better ones.

    A `Landscape` brings its rules to a terrain that has none, and its sea to an empty one.
    """
    finish(generate_into_steps(terrain, source, rect, level, fidelity))


def generate_into_steps(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int,
    fidelity: Fidelity,
) -> Steps[None]:
    check_level(level)
    if isinstance(source, Landscape):
        if terrain.bounds.is_empty:
            set_sea(terrain, source)
        if not terrain.rules:
            set_rules(terrain, source)
    parts = rect.bounds.parts(STEP)
    for done, part in enumerate(parts):
        yield Progress("Generating", done, len(parts))
        everywhere = np.ones(part.shape, bool)
        write_generated(terrain, source, part, level, fidelity, everywhere)


def ground(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int,
    fidelity: Fidelity,
    where: np.ndarray,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Heights [y, x], NaN outside `where`, and materials if a function gives some."""
    x, y = points_in_metres(terrain, rect, level, where)
    heights, materials = np.full(rect.shape, np.nan, np.float32), None
    if isinstance(source, Landscape):
        heights[where] = source.ground(x, y, max(terrain.cell_size) * 2**level, fidelity)
        return heights, None
    answer = source(x, y)
    try:
        if isinstance(answer, tuple):
            answer, indices = answer
            materials = np.zeros(rect.shape, np.asarray(indices).dtype)
            materials[where] = indices
        heights[where] = np.asarray(answer) + 0.0
    except (ValueError, TypeError) as error:
        raise QuadTerraError(
            f"The function's answer does not fit ({error})",
            "a height for each point, or a pair of heights and materials",
        ) from None
    return heights, materials


def write_generated(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int,
    fidelity: Fidelity,
    where: np.ndarray,
    lift: np.ndarray | float = 0.0,
    flat_sea: float = -np.inf,
) -> None:
    """Ground below `flat_sea` is raised to it, as in a heightmap that shows a sea's surface."""
    heights, materials = ground(terrain, source, rect, level, fidelity, where)
    heights += lift
    if (is_sea := heights <= flat_sea).any():
        heights[is_sea] = flat_sea
        water = slot(terrain.palette, "water") if terrain.rules else 0
        if water and all(rule.material != water for rule in terrain.rules):
            materials = is_sea * np.uint16(water)
    if materials is not None:
        terrain.write_materials(rect, materials, level=level, fidelity=fidelity)
    terrain.write(rect, heights, level=level, fidelity=fidelity)


def set_rules(terrain: HeightTerrain, landscape: Landscape) -> None:
    has_sea = landscape.sea_level > -np.inf
    set_generated_rules(terrain, landscape.base, landscape.relief, landscape.scale, has_sea)


def set_sea(terrain: HeightTerrain, landscape: Landscape) -> None:
    """Add a Sea layer if the landscape has a sea and the terrain has none."""
    if landscape.sea_level > -np.inf and sea_level(terrain) is None:
        layers = import_module("...layers", __package__)  # They come after this package.
        terrain.layers.append(layers.Sea(level=landscape.sea_level))


def points_in_metres(
    terrain: HeightTerrain, rect: Rect, level: int, where: np.ndarray
) -> list[np.ndarray]:
    axes = zip(np.broadcast_arrays(*positions(rect, level)), terrain.cell_size, strict=True)
    return [axis[where] * side for axis, side in axes]
