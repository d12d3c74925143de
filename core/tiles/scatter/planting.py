"""A scatter as a build leaves it: its places by block, from which any tile takes its instances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...tree import Rect
from ..store import Store, fetch
from .habitat import RANKS, Spots
from .standing import Pose


@dataclass(frozen=True, eq=False)
class Planting:
    layer: int
    """Its index among the terrain's layers."""
    names: tuple[str, ...]
    """Of its models in the tile set."""
    pose: Pose
    full_distance: float
    cell_size: tuple[float, float]
    block_size: int
    blocks: dict[tuple[int, int], str]
    """The store's key for the `Spots` of each block that has any."""
    count: int

    def keys_in(self, cells: Rect) -> Iterator[tuple[tuple[int, int], str]]:
        """The blocks that these cells touch."""
        x0, y0, x1, y1 = cells.at_level(self.block_size.bit_length() - 1)
        if (x1 - x0) * (y1 - y0) > len(self.blocks):
            touched = (at for at in self.blocks if x0 <= at[0] < x1 and y0 <= at[1] < y1)
        else:
            touched = ((x, y) for x in range(x0, x1) for y in range(y0, y1))
        return ((at, self.blocks[at]) for at in touched if at in self.blocks)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"blocks": list(self.blocks.items())}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Planting":
        revived: dict[str, Any] = {name: tuple(data[name]) for name in ("names", "cell_size")}
        blocks = {(x, y): key for (x, y), key in data["blocks"]}
        revived |= {"pose": Pose(*data["pose"]), "blocks": blocks}
        return cls(**data | revived)

    def spots(self, store: Store, cells: Rect, share: float) -> tuple[np.ndarray, np.ndarray]:
        """This share of the places in some cells, (2, n) in order of rank, and their ids."""
        (x0, y0, x1, y1), found = cells, []
        for block, key in self.keys_in(cells):
            spots = fetch(store, key, Spots)
            corner = np.array(block, np.float64)[:, None] * self.block_size
            x, y = places = spots.places[:, : np.searchsorted(spots.ranks, share * RANKS)] + corner
            inside = np.flatnonzero((x >= x0) & (x < x1) & (y >= y0) & (y < y1))
            found.append((places.take(inside, axis=1), spots.ranks[inside], spots.ids[inside]))
        if not found:
            return np.zeros((2, 0)), np.zeros(0, np.uint32)
        places, ranks, ids = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
        order = np.argsort(ranks, kind="stable")
        return places.take(order, axis=1), ids[order]

    def cells(self, square: tuple[float, float, float, float]) -> Rect:
        (west, south, east, north), (dx, dy) = square, self.cell_size
        return Rect(round(west / dx), round(south / dy), round(east / dx), round(north / dy))
