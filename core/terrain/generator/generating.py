"""New terrain from a landscape, or from a user's function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...materials.material import Material
from ...settings.generating import GenerateSettings
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ...tree import REGION_SIZE, Rect
from ..fidelity import Fidelity
from ..heights.brush import positions
from ..heights.slopes import slopes
from ..heights.terrain import HeightTerrain
from ..origins import MATERIALS_READ, as_read
from ..storage.regions import check_level
from .landscape import BIOMES, Landscape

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
    width, preset = (settings.size - 1) * settings.cell_size, settings.preset or "island"
    scale = settings.scale or width / {"island": 1, "continents": 4, "mountains": 1.5}[preset]
    landscape = Landscape(
        settings.seed, preset, scale, settings.relief or scale / 8, centre=(width / 2, width / 2)
    )
    terrain = HeightTerrain(name=preset, cell_size=(settings.cell_size, settings.cell_size))
    rect, fidelity = Rect(0, 0, settings.size, settings.size), settings.fidelity or "surface"
    yield from generate_into_steps(
        terrain, function or landscape, rect, 0, Fidelity[fidelity.upper()]
    )
    terrain.defaults[MATERIALS_READ] = as_read(terrain.palette)
    if not function:
        terrain.defaults["generator"] = settings.changed()
    return terrain


@checked
def generate_into(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int = 0,
    fidelity: Fidelity = Fidelity.SURFACE,
) -> None:
    """Write these samples of a level, except where the terrain has better ones."""
    finish(generate_into_steps(terrain, source, rect, level, fidelity))


def generate_into_steps(
    terrain: HeightTerrain,
    source: Source,
    rect: Rect,
    level: int,
    fidelity: Fidelity,
) -> Steps[None]:
    check_level(level)
    parts = rect.bounds.parts(STEP)
    for done, part in enumerate(parts):
        yield Progress("Generating", done, len(parts))
        everywhere = np.ones(part.grown(1).shape, bool)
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
    has_biomes: bool = True,
) -> None:
    """`where` and `lift` have a margin of one sample, from which slopes are taken."""
    around, materials = ground(terrain, source, rect.grown(1), level, fidelity, where)
    around += lift
    inner = rect.within(rect.grown(1))
    heights, where = around[inner], where[inner]
    materials = None if materials is None else materials[inner]
    if isinstance(source, Landscape):
        if has_biomes:
            east, north = slopes(around, tuple(side * 2**level for side in terrain.cell_size))
            slope = np.sqrt(east * east + north * north)[where]
            x, y = points_in_metres(terrain, rect, level, where)
            biomes = source.biomes(x, y, heights[where], slope)
            materials = np.zeros(rect.shape, np.uint16)
            materials[where] = np.take([_slot(terrain, biome) for biome in BIOMES], biomes)
        heights = np.maximum(heights, np.float32(source.sea_level))
    if materials is not None:
        terrain.write_materials(rect, materials, level=level, fidelity=fidelity)
    terrain.write(rect, heights, level=level, fidelity=fidelity)


def _slot(terrain: HeightTerrain, biome: Material) -> int:
    """By name, so that a biome which the user gave another colour keeps it."""
    named = (n for n, material in enumerate(terrain.palette, 1) if material.name == biome.name)
    return next(named, 0) or terrain.palette.push(biome)


def points_in_metres(
    terrain: HeightTerrain, rect: Rect, level: int, where: np.ndarray
) -> list[np.ndarray]:
    axes = zip(np.broadcast_arrays(*positions(rect, level)), terrain.cell_size, strict=True)
    return [axis[where] * side for axis, side in axes]
