"""Changes to a terrain's palette that its cells have to follow."""

from typing import Any

import numpy as np

from ...core.materials.material import Material
from ...core.materials.palette import Palette
from ...core.steps import Progress, Steps
from ...core.terrain.rules import Rule
from .parcels import Parcel, pack

NATURAL = [
    Material((0.38, 0.5, 0.28, 1), "grass"),
    Material((0.8, 0.74, 0.55, 1), "sand"),
    Material((0.93, 0.94, 0.96, 1), "snow"),
    Material((0.48, 0.45, 0.42, 1), "rock"),
]


def without(palette: Palette, index: int) -> tuple[Palette, np.ndarray]:
    """The palette less one entry, and the table from old indices to new."""
    old = np.arange(len(palette) + 1)
    table = np.where(old == index, 0, old - (old > index)).astype(np.uint16)
    return Palette(m for n, m in enumerate(palette, 1) if n != index), table


def remap(parcel: Parcel, palette: Palette, table: np.ndarray) -> Steps[Parcel]:
    yield Progress("Renumbering materials", 0, 1)
    terrain = parcel.open()
    # Indices past the palette's end stay as they are.
    whole = np.r_[table, np.arange(len(table), 1 << 16)].astype(np.uint16)
    (terrain.remap if terrain.kind == "voxels" else terrain.remap_materials)(whole)
    terrain.palette = palette
    return (yield from pack(terrain, parcel.folder))


def add_natural(terrain: Any) -> None:
    """Grass, with sand low down, snow high up and rock on slopes."""
    low, high = terrain.height_range() or (0, 0)
    grass, sand, snow, rock = map(terrain.palette.add, NATURAL)
    shore, snow_line = (float(f"{low + share * (high - low):.4g}") for share in (0.03, 0.75))
    terrain.rules[:0] = [
        Rule(grass),
        Rule(sand, max_height=shore),
        Rule(snow, min_height=snow_line),
        Rule(rock, min_slope=32),
    ][:: 1 if high > low else 3]
