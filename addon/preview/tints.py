"""The colours that overlays lay over tiles."""

import colorsys
import copy

import numpy as np

from ...core.formats.plot import picture
from ...core.materials.palette import Palette
from ...core.settings.plotting import PlotSettings
from ...core.terrain.base import Terrain
from ...core.tree import Rect

MARKED, UNMARKED = (235, 40, 120, 255), (90, 90, 90, 255)


def depth_color(depth: int) -> tuple[float, float, float]:
    """Neighbouring depths differ much."""
    return colorsys.hsv_to_rgb((0.6 + 0.382 * depth) % 1, 0.75, 1)


def trait_colors(palette: Palette, trait: str) -> np.ndarray:
    """(len + 1, 4) uint8 by index. With no trait named, any counts."""
    marked = [False, *(trait in m.traits if trait else bool(m.traits) for m in palette)]
    return np.array([UNMARKED, MARKED], np.uint8)[np.array(marked, np.intp)]


def from_above(terrain: Terrain, rect: Rect, level: int, tint: str, trait: str) -> np.ndarray:
    """(rows, columns, 4) uint8, row 0 to the south, stretching over these samples of a level."""
    if tint == "TRAIT":
        indices = terrain.material_window(rect, level)
        indices = np.zeros((1, 1), np.intp) if indices is None else indices
        return trait_colors(terrain.palette, trait).take(indices, axis=0, mode="clip")
    if tint == "DETAIL":
        detail = terrain.detail_window(rect, level)
        share = np.zeros((1, 1, 1)) if detail is None else detail[..., None] / 255
        return (UNMARKED + np.subtract(MARKED, UNMARKED) * share).astype(np.uint8)
    part = copy.copy(terrain)
    part.bounds = rect.at_level(-level)
    is_nodes = tint == "NODES"
    settings = PlotSettings(
        color="level" if is_nodes else "fidelity",
        pixels=max(*rect.shape, 32) * (2 if is_nodes else 1),
        outlines=is_nodes,
        shading=False,
    )
    return picture(part, settings)[::-1]
