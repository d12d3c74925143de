"""A terrain's tree as a picture."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..materials.biomes import biome_color
from ..meshing.heights.textures import relief_colors
from ..settings.plotting import PlotSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.folders import write_file
from ..support.images import encode_image
from ..terrain.base import Terrain
from ..terrain.fidelity import Fidelity
from ..terrain.heights.slopes import slopes
from ..terrain.queries import nodes_to_render
from ..terrain.storage.regions import MAX_REGION_LEVEL, square_of
from ..tree import Rect

NODES_TO_VIEWER = 6
"""A node is chosen from this many of its own widths away."""
_SMALLEST_OUTLINED = 8
_GREY, _MARKED = (200, 200, 200), (235, 40, 120)
_FIDELITY_COLORS = {
    "grey": _GREY,
    "purple": (140, 100, 190),
    "blue": (80, 140, 220),
    "green": (100, 180, 100),
    "yellow": (240, 205, 70),
    "red": (225, 80, 60),
}
_LEVEL_COLORS = [
    (225, 80, 60),
    (245, 160, 70),
    (240, 220, 90),
    (100, 180, 100),
    (60, 170, 200),
    (90, 90, 190),
    (190, 120, 200),
]


@checked
def plot(terrain: Terrain, path: str | os.PathLike[str], **settings: Any) -> None:
    """Write a PNG file. Keywords are those of `PlotSettings`."""
    if Path(path).suffix.lower() != ".png":
        raise QuadTerraError(f"{Path(path).name} is not a PNG file's name", "one ending in .png")
    write_file(path, encode_image(picture(terrain, PlotSettings.of(**settings)), "png"))


def picture(terrain: Terrain, settings: PlotSettings) -> np.ndarray:
    """(rows, columns, 4) uint8, with north at the top. Voids are transparent."""
    if terrain.bounds.is_empty:
        raise QuadTerraError(f"{terrain.name} is empty")
    level = 0
    while max(terrain.bounds.at_level(level).shape) > settings.pixels:
        level += 1
    rect = terrain.bounds.at_level(level)
    zoom = settings.pixels // max(rect.shape)
    around, materials = terrain.window(rect.grown(1), level), terrain.material_window(rect, level)
    materials = np.zeros(rect.shape, np.uint16) if materials is None else materials
    heights = around[1:-1, 1:-1]
    east, north = slopes(around, tuple(side * 2**level for side in terrain.cell_size))
    steepness = east * east + north * north
    widths = np.zeros(0, np.uint8)
    if settings.outlines or settings.color == "level":
        viewpoint = settings.viewpoint
        widths = (
            _chosen(terrain, rect, level, viewpoint) if viewpoint else _stored(terrain, rect, level)
        )

    if settings.color == "level":
        colors = np.resize(_LEVEL_COLORS, (64, 3))[widths]
    elif settings.color == "fidelity":
        colors = np.array([*_FIDELITY_COLORS.values()])[terrain.fidelity_window(rect, level)]
    elif settings.color == "trait":
        colors = _trait_colors(terrain, settings.trait).take(materials, axis=0, mode="clip")
    else:
        ends = np.fmin.reduce(heights, axis=None), np.fmax.reduce(heights, axis=None)
        colors = relief_colors(heights, steepness, *map(float, np.nan_to_num(ends)))
        if settings.color != "height":
            table = _material_colors(terrain, settings.color == "biome")
            colors = np.where(
                materials[..., None], table.take(materials, axis=0, mode="clip"), colors
            )
    if settings.shading:
        lit = (1 + 0.7 * east - 0.7 * north) / np.sqrt(1 + steepness)
        colors = colors * (0.4 + 0.6 * lit.clip(0))[..., None]
    pixels = np.dstack([colors.clip(0, 255), ~np.isnan(heights) * 255]).astype(np.uint8)
    pixels = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
    if settings.outlines:
        pixels[_outlines(widths, rect, level, zoom), :3] //= 2
    return pixels[::-1]


def legend(color: str) -> str:
    if color == "fidelity":
        return ", ".join(f"{c}: {f.label}" for c, f in zip(_FIDELITY_COLORS, Fidelity, strict=True))
    if color == "level":
        return "Levels 0 to 6, and so on again: red, orange, yellow, green, cyan, blue, violet"
    return ""


def _material_colors(terrain: Terrain, as_biomes: bool) -> np.ndarray:
    table = terrain.palette.colors[:, :3] * 255
    for index, material in enumerate(terrain.palette if as_biomes else (), 1):
        # Blocks, whose names have a namespace, are tinted by their biome already.
        if material.name and ":" not in material.name:
            table[index] = np.multiply(biome_color(material.name)[:3], 255)
    return table


def _trait_colors(terrain: Terrain, trait: str | None) -> np.ndarray:
    known = sorted({name for material in terrain.palette for name in material.traits})
    if trait and trait not in known:
        raise QuadTerraError(f"No material has the trait {trait!r}", " or ".join(known))
    marked = (trait in m.traits if trait else m.traits for m in terrain.palette)
    return np.array([_GREY, *(_MARKED if is_marked else _GREY for is_marked in marked), _GREY])


def _stored(terrain: Terrain, rect: Rect, level: int) -> np.ndarray:
    """The level of the leaf under each sample's south-west corner."""
    levels = np.zeros(rect.shape, np.uint8)
    for at in reversed(terrain.regions.levels(terrain.kind)):
        rows, columns = (
            np.arange(*ends, dtype=np.int64) << level >> at for ends in (rect[1::2], rect[::2])
        )
        for node in terrain.regions.touching(terrain.kind, rect.at_level(at - level), at):
            x0, y0, x1, y1 = square_of(node)
            down, across = (
                slice(*rows.searchsorted([y0, y1])),
                slice(*columns.searchsorted([x0, x1])),
            )
            places, trees = (
                np.ix_(rows[down] - y0, columns[across] - x0),
                terrain.regions[node].trees,
            )
            leaves = trees[terrain.kind].leaf_levels()[places] + np.uint8(at)
            np.copyto(levels[down, across], leaves, where=trees["fidelity"].to_array()[places] > 0)
    return levels


def _chosen(terrain: Terrain, rect: Rect, level: int, viewpoint: tuple[float, float]) -> np.ndarray:
    """The level of the node that a viewer gets at each sample."""
    x, y = np.divide(viewpoint, terrain.cell_size).tolist()
    levels = np.zeros(rect.shape, np.uint8)
    farthest = np.hypot(*abs(np.reshape(terrain.bounds, (2, 2)) - (x, y)).max(axis=0))
    top = min(int(farthest / NODES_TO_VIEWER).bit_length(), MAX_REGION_LEVEL)
    for at in reversed(range(min(level, top), top + 1)):
        # Whole families, so that the finer ring ends on the coarser ring's edges.
        nodes = nodes_to_render(terrain, x, y, at, list(Fidelity), 0, NODES_TO_VIEWER << at + 1)
        for width, east, north in nodes.tolist():
            square = Rect(east, north, east + 1, north + 1)
            square = square.at_level(1).at_level(-1) if width == at else square
            if not (part := square.at_level(level - width).overlap(rect)).is_empty:
                levels[part.within(rect)] = width
    return levels


def _outlines(levels: np.ndarray, rect: Rect, level: int, zoom: int) -> np.ndarray:
    """The pixels on the west and south sides of nodes, and where their size changes."""
    up = (levels.astype(np.int64) - level).repeat(zoom, axis=0).repeat(zoom, axis=1)
    widths = np.where(up >= 0, zoom << up.clip(0), 1)
    x = np.arange(rect.x0 * zoom, rect.x1 * zoom, dtype=np.int64)
    y = np.arange(rect.y0 * zoom, rect.y1 * zoom, dtype=np.int64)[:, None]
    large = widths >= _SMALLEST_OUTLINED
    after_large = np.zeros_like(large)
    after_large[1:] = large[:-1]
    after_large[:, 1:] |= large[:, :-1]
    return np.where(large, (x % widths == 0) | (y % widths == 0), after_large)
