"""Changes to a terrain's palette that its cells have to follow."""

import numpy as np

from ...core.materials.palette import Palette
from ...core.support.steps import Progress, Steps
from .transfer import Parcel, pack


def without(palette: Palette, index: int) -> tuple[Palette, np.ndarray]:
    """The palette less one entry, and the table from old indices to new."""
    old = np.arange(len(palette) + 1, dtype=np.int64)
    table = np.where(old == index, 0, old - (old > index)).astype(np.uint16)
    return Palette(m for n, m in enumerate(palette, 1) if n != index), table


def remap(parcel: Parcel, palette: Palette, table: np.ndarray) -> Steps[Parcel]:
    yield Progress("Renumbering materials", 0, 1)
    terrain = parcel.open()
    # Indices past the palette's end stay as they are.
    whole = np.r_[table, np.arange(len(table), 1 << 16, dtype=np.int64)].astype(np.uint16)
    (terrain.remap if terrain.kind == "voxels" else terrain.remap_materials)(whole)
    terrain.palette = palette
    return (yield from pack(terrain, parcel.folder))
