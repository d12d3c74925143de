"""A build takes over the thinned levels of the one before, so that a stroke costs by its area."""

from collections.abc import Hashable, Mapping
from typing import Any

from ...core.settings import BuildSettings
from ...core.support.steps import Steps
from ...core.terrain.base import Terrain
from ...core.terrain.storage.regions import Regions
from ...core.tiles.build import build_steps
from ...core.tiles.store import Store
from ...core.tiles.tileset import TileSet

_last: dict[Hashable, Regions] = {}
"""Of one terrain at most. A job gets its terrain as files, which hold no thinned levels."""


def rebuild_steps(
    terrain: Terrain, settings: BuildSettings, store: Store, kept: Mapping[str, Any] | None
) -> Steps[TileSet]:
    layout = _layout(terrain)
    if layout in _last:
        terrain.regions.inherit_cache(_last[layout])
    forget()
    tiles = yield from build_steps(terrain, settings, store, kept, refresh=False)
    if tiles.terrain and tiles.kind == "heights":
        forget()
        _last[_layout(tiles.terrain)] = tiles.terrain.regions.thinned_only()
    return tiles


def forget() -> None:
    _last.clear()


def _layout(terrain: Terrain) -> Hashable:
    """What shapes thinned samples from afar: the bounds, and any mix of levels."""
    entries = terrain.regions.entries
    coarse = frozenset((node, entry.checksum) for node, entry in entries.items() if node.level)
    trees = coarse and frozenset((node, tree) for node in entries for tree in entries[node].leaves)
    return terrain.kind, terrain.bounds, coarse, trees
