"""A tile set in figures."""

from collections.abc import Mapping
from typing import Any

from ..tree import Node
from .tileset import TileSet


def summarise(tiles: TileSet, sizes: Mapping[Node, int] | None = None) -> dict[str, Any]:
    """Totals, and for each depth its tiles, triangles, largest error and, given `sizes`, bytes."""
    depths: list[dict[str, Any]] = [
        {"depth": depth, "tiles": 0, "triangles": 0, "error": 0.0, "bytes": 0}
        for depth in range(tiles.depth_count)
    ]
    for tile in tiles.tiles.values():
        row = depths[tiles.depth(tile)]
        row["tiles"] += 1
        row["triangles"] += tile.triangle_count
        row["error"] = max(row["error"], tile.error)
        row["bytes"] += sizes.get(tile.key, 0) if sizes else 0
    return {
        "kind": tiles.kind,
        "placement": "local" if tiles.transform is None else "globe",
        "max_error": tiles.max_error,
        "tiles": len(tiles),
        "triangles": sum(row["triangles"] for row in depths),
        "depths": depths,
        "notices": list(tiles.notices),
    }
