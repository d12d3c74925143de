"""Changes to a terrain's palette that its cells have to follow."""

import numpy as np

from ...core.materials.palette import Palette
from ...core.support.steps import Progress, Steps
from ...core.terrain.base import Terrain


def without(palette: Palette, index: int) -> tuple[Palette, np.ndarray]:
    """The palette less one entry, and the table from old indices to new."""
    old = np.arange(len(palette) + 1, dtype=np.int64)
    table = np.where(old == index, 0, old - (old > index)).astype(np.uint16)
    return Palette(m for n, m in enumerate(palette, 1) if n != index), table


def remap(terrain: Terrain, palette: Palette, table: np.ndarray) -> Steps[None]:
    yield Progress("Renumbering materials", 0, 1)
    # Indices past the palette's end stay as they are.
    whole = np.r_[table, np.arange(len(table), 1 << 16, dtype=np.int64)].astype(np.uint16)
    terrain.remap_materials(whole)
    terrain.palette = palette
