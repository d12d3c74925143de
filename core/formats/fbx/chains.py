"""The tree as chains, for engines whose LOD groups swap one mesh for one mesh."""

from typing import Any, NamedTuple

from ...tiles.choosing import switch_distance
from ...tiles.tileset import Tile, TileSet


class Chain(NamedTuple):
    tile: Tile
    levels: list[list[Tile]]
    """From the finest to the tile itself: the tiles that cover its square."""

    @property
    def name(self) -> str:
        return f"Tile_{self.tile.label}"

    def describe(self, screen_error: float) -> dict[str, Any]:
        """For each level its error, and from how far off the chain's box it is good enough."""
        errors = [max(tile.error for tile in level) for level in self.levels]
        lods = [
            {
                "triangles": sum(tile.triangle_count for tile in level),
                "error": error,
                "distance": switch_distance(error, screen_error) if number else 0.0,
            }
            for number, (level, error) in enumerate(zip(self.levels, errors, strict=True))
        ]
        return {"name": self.name, "traits": self.tile.traits, "lods": lods}


def chains(tiles: TileSet, length: int) -> list[Chain]:
    """Chains of up to `length` levels that cover the terrain once."""
    first = max(tiles.depth_count - length, 0)
    found = []
    for tile in tiles.at_depth(first):
        levels = [[tile]]
        while any(member.children for member in levels[0]):
            levels.insert(
                0, [t for member in levels[0] for t in tiles.children(member) or [member]]
            )
        found.append(Chain(tile, levels))
    return found
