"""What seas, lakes and rivers share, and the one surface that they make together."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...settings.base import setting
from ...tree import Rect
from .layer import TerrainLayer
from .maps import field_token
from .patches import token_checksum

if TYPE_CHECKING:
    from ..base import Terrain

WATER_COLOR = 0.05, 0.27, 0.38


class WaterBody:
    """Where a layer has water, if the ground there is lower."""

    is_level = True
    notice = ""
    """What the user should know of how it came out."""

    def surface(self, columns: np.ndarray, rows: np.ndarray, spread: float) -> np.ndarray:
        """float32 metres [row, column] at rising places in cells of level 0; NaN outside it.

        With `spread`, it is carried on for at least so many cells past its outline.
        """
        raise NotImplementedError

    def token(self, rect: Rect) -> Hashable:
        """Stands for its surface over these samples of level 0. None if it has none there."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WaterLayer(TerrainLayer, abstract=True):
    color: tuple[float, float, float] = setting(
        WATER_COLOR,
        "Give deep water this colour",
        low=0,
        high=1,
        parts=("RED", "GREEN", "BLUE"),
        unit="color",
    )
    clarity: float = setting(
        6.0, "Let the bed show down to about this depth", low=0.01, high=1e4, unit="m"
    )

    def body(self, terrain: "Terrain", index: int) -> WaterBody | None:
        """Its water, as the layer with this index."""
        raise NotImplementedError


class Flood(NamedTuple):
    """The water over some samples. Arrays are [row, column]."""

    surface: np.ndarray
    """float32 metres at the wet samples and at their neighbours; NaN elsewhere."""
    is_wet: np.ndarray
    owner: np.ndarray
    """int16: the index of the body whose surface it is."""


class Waters:
    """The visible water of a terrain as it is now. Where bodies overlap, the highest counts."""

    def __init__(self, terrain: "Terrain", kind: type[WaterLayer] = WaterLayer) -> None:
        self.terrain = terrain
        self.bodies: list[tuple[WaterLayer, WaterBody]] = [
            (layer, body)
            for index, layer in enumerate(terrain.layers)
            if isinstance(layer, kind) and layer.visible and layer.opacity
            if (body := layer.body(terrain, index))
        ]

    @property
    def notices(self) -> list[str]:
        return [f"{layer.title} {body.notice}" for layer, body in self.bodies if body.notice]

    def near(self, rect: Rect, level: int) -> list[int]:
        """The indices of the bodies that may reach these samples."""
        around = rect.grown(2).at_level(-level)
        return [n for n, (_, body) in enumerate(self.bodies) if body.token(around) is not None]

    def fingerprint(self, rect: Rect, level: int) -> str:
        """Of all that shapes and colours the water there, but for the ground."""
        around = rect.grown(2).at_level(-level)
        tokens = (
            (token, layer.color, layer.clarity, layer.opacity, field_token(layer.mask, rect, level))
            for layer, body in self.bodies
            if (token := body.token(around)) is not None
        )
        return token_checksum(tuple(tokens))

    def window(self, rect: Rect, level: int) -> np.ndarray | None:
        """As `Terrain.water_window`."""
        if not self.near(rect, level):
            return None
        flood = self.flood_over(rect, level)
        return np.where(flood.is_wet, flood.surface, np.nan) if flood.is_wet.any() else None

    def flood_over(self, rect: Rect, level: int) -> Flood:
        columns, rows = (np.arange(rect[n], rect[n + 2], dtype=np.int64) << level for n in (0, 1))
        fields = {n: self.bodies[n][0].mask for n in self.near(rect, level)}
        masks = {n: mask.window(rect, level) if mask else None for n, mask in fields.items()}
        return self.flood(self.terrain.window(rect, level), columns, rows, level, masks)

    def flood(
        self,
        ground: np.ndarray,
        columns: np.ndarray,
        rows: np.ndarray,
        level: int,
        masks: Mapping[int, np.ndarray | None],
    ) -> Flood:
        """Over samples of a level, which lie at these places in cells of level 0.

        `masks` has an entry for each body that is near: its layer's mask, if one is painted.
        """
        surface, beside = (np.full_like(ground, -np.inf, np.float32) for _ in range(2))
        owner, neighbour = (np.zeros_like(ground, np.int16) for _ in range(2))
        for n, mask in masks.items():
            layer, body = self.bodies[n]
            is_wet = body.surface(columns, rows, 0) > ground
            is_wet &= (layer.mask.default if mask is None else mask) >= 0.5
            if not is_wet.any():
                continue
            own = body.surface(columns, rows, 2.5 * 2**level)
            for where, top, whose in (is_wet, surface, owner), (grown(is_wet), beside, neighbour):
                is_higher = where & (own >= top)
                np.copyto(top, own, where=is_higher)
                whose[is_higher] = n
        is_wet = surface > -np.inf
        beside[beside == -np.inf] = np.nan
        return Flood(np.where(is_wet, surface, beside), is_wet, np.where(is_wet, owner, neighbour))


def grown(marks: np.ndarray) -> np.ndarray:
    """With the eight neighbours of each true sample."""
    marks = marks.copy()
    for lines in marks, marks.T:
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return marks
