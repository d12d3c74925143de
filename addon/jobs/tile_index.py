"""A tile set without its meshes, as the JSON text that a .blend keeps."""

import json

from ...core.materials.palette import Palette
from ...core.settings import BuildSettings
from ...core.tiles.store import Store
from ...core.tiles.tileset import Box, Tile, TileSet
from ...core.tree import Node


def to_text(tiles: TileSet) -> str:
    index = {
        "kind": tiles.kind,
        "settings": vars(tiles.settings),
        "max_error": tiles.max_error,
        "origin": tiles.origin,
        "span": tiles.span,
        "tiles": [
            [t.key, t.box, t.error, t.triangle_count, t.mesh_key, t.textures_key, t.skirts]
            for t in tiles
        ],
    }
    return json.dumps(
        index, default=lambda value: value.item() if hasattr(value, "item") else str(value)
    )


def from_text(text: str, store: Store) -> TileSet:
    """Without a scheduler, for opening a file must not send work to an address in it."""
    index = json.loads(text)
    keys = {Node(*row[0]) for row in index["tiles"]}
    tiles = {}
    for address, (low, high), *facts, skirts in index["tiles"]:
        key = Node(*address)
        children = tuple(child for child in key.children() if child in keys)
        box = Box(tuple(low), tuple(high))
        tiles[key] = Tile(key, box, *facts, children=children, skirts=tuple(skirts))
    return TileSet(
        tiles,
        store,
        "",
        index["kind"],
        Palette(),
        BuildSettings.among(index["settings"] | {"scheduler": None}),
        index["max_error"],
        tuple(index["origin"]),
        tuple(index["span"]),
    )
