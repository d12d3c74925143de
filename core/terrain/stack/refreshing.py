"""Running again the layers whose stored results are out of date."""

from typing import TypeVar

from ...support.steps import Steps
from ..base import Terrain
from .layer import TerrainLayer

AnyTerrain = TypeVar("AnyTerrain", bound=Terrain)


def is_stale(terrain: Terrain, index: int) -> bool:
    layer = terrain.layers[index]
    stores_a_result = type(layer).is_stale is not TerrainLayer.is_stale
    return layer.visible and stores_a_result and layer.is_stale(terrain.beneath(index))


def refresh_steps(terrain: Terrain) -> Steps[None]:
    for index, layer in enumerate(terrain.layers):
        if is_stale(terrain, index):
            terrain.layers[index] = yield from layer.refreshed(terrain.beneath(index))


def up_to_date(terrain: AnyTerrain) -> Steps[AnyTerrain]:
    """What every export starts from, so that all show the same ground. `terrain` stays as it is."""
    if terrain.layers:
        yield from refresh_steps(terrain := terrain.copy())
    return terrain
