"""A heightmap as blocky terrain, with layers of materials under the surface."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...materials.material import Material
from ...materials.palette import Palette
from ...materials.traits import NO_COLLISION
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps, finish
from ...tree import REGION_SIZE, Node
from ..fidelity import Fidelity
from ..heights.terrain import HeightTerrain
from ..stack.refreshing import up_to_date
from ..stack.water import WaterLayer, Waters
from .columns import BLANK, Columns, numbered
from .limits import check_range
from .runs import Runs
from .terrain import VoxelTerrain

MAX_COLUMNS = 1 << 30
WATER_OPACITY = 0.7


class Layer(NamedTuple):
    material: Material
    thickness: int = 1
    """In voxels. The last layer reaches the bottom, and is at least this thick."""


SOIL = (
    Layer(Material((0.38, 0.58, 0.25, 1), "grass"), 1),
    Layer(Material((0.52, 0.38, 0.26, 1), "dirt"), 3),
    Layer(Material((0.5, 0.5, 0.5, 1), "stone"), 1),
)


@checked
def blocky(
    heights: HeightTerrain, layers: Sequence[Layer] = SOIL, cell_height: float | None = None
) -> VoxelTerrain:
    """One column per sample, as high as the nearest whole voxel. Layers are listed from the top.

    Voxels are cubes unless `cell_height` is given. The heightmap's own materials, where it has
    any, take the place of the first layer's. Seas, lakes and rivers become voxels of water.
    """
    return finish(blocky_steps(heights, layers, cell_height))


def blocky_steps(
    heights: HeightTerrain, layers: Sequence[Layer] = SOIL, cell_height: float | None = None
) -> Steps[VoxelTerrain]:
    HeightTerrain.check_kind(heights)
    if not layers or not all(thickness >= 1 and thickness % 1 == 0 for _, thickness in layers):
        raise QuadTerraError("The layers are missing or too thin", "at least one voxel each")
    if (count := math.prod(heights.bounds.shape)) > MAX_COLUMNS:
        raise QuadTerraError(f"The heightmap has {count:,} samples", f"at most {MAX_COLUMNS:,}")
    heights = yield from up_to_date(heights)
    if not (ends := heights.height_range()):
        raise QuadTerraError("The heightmap is void")
    terrain = VoxelTerrain(
        name=heights.name,
        cell_size=heights.cell_size,
        cell_height=cell_height,
        palette=heights.palette.copy(),
        georeference=heights.georeference,
        notices=heights.notices.copy(),
    )
    others = (each for each in heights.layers if not isinstance(each, WaterLayer))
    if left := [each.title for each in others if each.visible and not each.shapes_ground]:
        terrain.notices.append(f"The blocks are only ground and water, without {', '.join(left)}")
    materials, waters = _indices(terrain.palette, layers), Waters(heights)
    depths = np.cumsum([0, *(int(thickness) for _, thickness in layers)], dtype=np.int64)
    lowest, highest = np.divide(ends, terrain.voxel_size[2])
    lowest -= bool(waters.bodies)  # A bed may sink by a voxel.
    check_range(0, 0, [lowest - depths[-1] - 1, highest + 1])
    floor = math.floor(lowest) - depths[-1]

    squares = list(heights.bounds.blocks(REGION_SIZE))
    for done, (x, y, square) in enumerate(squares):
        yield Progress("Stacking blocks", done, len(squares))
        tops = _in_voxels(heights.window(square), terrain)
        if not len(places := np.flatnonzero(np.isfinite(tops))):
            continue
        cover = heights.material_window(square)
        cover = 0 if cover is None else cover.ravel()[places]
        tops, flood, water = tops[places].astype(np.int64), 0, 0
        if (surface := waters.window(square, 0)) is not None:
            levels = _in_voxels(surface, terrain)[places]
            tops = np.fmin(tops, levels - 1).astype(np.int64)  # Shallow water keeps one voxel.
            levels = np.fmax(levels, tops)
            check_range(0, 0, [levels.max() + 1])
            flood, water = levels.astype(np.int64) - tops, terrain.palette.add(_water(waters))
        kinds, numbers = np.unique(tops << 40 | flood << 16 | cover, return_inverse=True)
        tops, flood, cover = kinds >> 40, kinds >> 16 & 0xFFFFFF, kinds & 0xFFFF
        bases = numbered(len(kinds))[:, None]
        keys = bases + np.c_[tops[:, None] - depths[::-1], tops + np.maximum(flood, 1)]
        keys[:, :1] = bases + floor
        values = np.tile(np.array([*materials[::-1], 0, 0], np.uint16), (len(kinds), 1))
        values[:, -3] = np.where(cover, cover, materials[0])
        values[flood > 0, -2] = water
        runs = Runs.tidy(keys.ravel(), values.ravel())
        terrain.put(Node(0, x, y), Columns(BLANK).replaced(places, numbers, runs, Fidelity.SURFACE))
    return terrain


def _indices(palette: Palette, layers: Sequence[Layer]) -> list[int]:
    """The terrain's own grass, dirt and stone stand in for those of `SOIL`."""
    own = {m.name.lower(): n for n, m in enumerate(palette, 1)} if layers is SOIL else {}
    return [own.get(material.name) or palette.add(material) for material, _ in layers]


def _water(waters: Waters) -> Material:
    """One for all bodies, in the colour of the first."""
    color = *waters.bodies[0][0].color, WATER_OPACITY
    return Material(color, "water", roughness=0.1, traits=frozenset([NO_COLLISION]))


def _in_voxels(metres: np.ndarray, terrain: VoxelTerrain) -> np.ndarray:
    return np.floor(metres.ravel() / np.float64(terrain.voxel_size[2]) + 0.5)
