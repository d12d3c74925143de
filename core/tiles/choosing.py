"""Which tiles to show from a viewpoint."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..support.arguments import Vector, checked
from .tileset import Box, Tile, TileSet

FOCAL_PIXELS = 1080 / (2 * math.tan(math.radians(30)))
"""Of the screen that stored distances are meant for: 1080 pixels and 60 degrees high."""


def switch_distance(error: float, screen_error: float, focal: float = FOCAL_PIXELS) -> float:
    """Nearer than this, an error in metres covers more than `screen_error` pixels."""
    return error * focal / screen_error


def square_box(tiles: TileSet, tile: Tile) -> Box:
    """A tile's box widened to its whole square, so that its quarters hold the children."""
    if tiles.matrix is not None:
        return tile.box
    west, south, east, north = tiles.square(tile.key)
    corners = [(west, south, tile.box.low[2]), (east, north, tile.box.high[2]), *tile.box]
    return Box.around(np.array(corners))


def switch_box(tiles: TileSet, tile: Tile, screen_error: float) -> Box:
    """QuadLOD shows a tile's children while the viewer is in this box."""
    low, high = np.array(square_box(tiles, tile))
    reach = switch_distance(tile.error, screen_error)
    return Box.around(np.array([low - reach, high + reach]))


@dataclass(eq=False)
class Chooser:
    """A tile set laid out in arrays, for choosing many times."""

    tiles: TileSet

    @checked
    def choose(
        self,
        viewpoint: Vector,
        screen_error: float = 4.0,
        *,
        focal: float = FOCAL_PIXELS,
        switch_boxes: bool = False,
        planes: np.ndarray | None = None,
    ) -> list[Tile]:
        """Tiles that cover the terrain once, each within `screen_error` pixels if any can be.

        `switch_boxes` refines as QuadLOD does. With `planes`, (k, 4) as ax + by + cz + d >= 0
        inside, tiles wholly outside one of them are left out.
        """
        low, high = self._squares if switch_boxes else self._boxes
        away = np.maximum(np.maximum(low - viewpoint, viewpoint - high), 0)
        distance = away.max(axis=1) if switch_boxes else np.sqrt((away * away).sum(axis=1))
        refined = distance <= self._reach * switch_distance(1, screen_error, focal)
        # Boxes nest and errors shrink, so the ancestors of a refined tile are refined too.
        shown = np.flatnonzero(np.append(refined, True)[self._parents] & ~refined)
        if planes is not None:
            low, high = self._boxes[:, shown, None]
            farthest = (np.where(planes[:, :3] > 0, high, low) * planes[:, :3]).sum(axis=2)
            shown = shown[(farthest + planes[:, 3] >= 0).all(axis=1)]
        return [self._listed[index] for index in shown]

    @cached_property
    def _listed(self) -> list[Tile]:
        return list(self.tiles)

    @cached_property
    def _parents(self) -> np.ndarray:
        index = {tile.key: n for n, tile in enumerate(self._listed)}
        return np.array([index.get(tile.key.parent(), -1) for tile in self._listed])

    @cached_property
    def _reach(self) -> np.ndarray:
        return np.array([tile.error if tile.children else -1.0 for tile in self._listed])

    @cached_property
    def _boxes(self) -> np.ndarray:
        return np.array([tile.box for tile in self._listed]).transpose(1, 0, 2)

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.array([square_box(self.tiles, tile) for tile in self._listed]).transpose(1, 0, 2)
