"""A tile set without its content, as JSON: for exports, and for the index that a .blend keeps."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..materials.palette import Palette
from ..settings import BuildSettings
from ..tree import Node
from .scatter.planting import Planting
from .store import Store
from .tileset import Box, Tile, TileSet

_UNPUBLISHED = "workers", "scheduler", "placement"
_VERSION_1_ROW = "key", "box", "error", "triangles", "mesh_key", "textures_key", "skirts"
_OPTIONAL = {field.name: field.default for field in fields(Tile)[5:] if field.name != "children"}


def about(tiles: TileSet) -> dict[str, Any]:
    """What an export says of the whole set."""
    return {
        "name": tiles.name,
        "kind": tiles.kind,
        "max_error": tiles.max_error,
        "origin": tiles.origin,
        "span": tiles.span,
        "building": {n: v for n, v in tiles.settings.changed().items() if n not in _UNPUBLISHED},
        "reading": tiles.reading,
        **({} if tiles.matrix is None else {"matrix": tiles.matrix.tolist()}),
    }


def facts(tile: Tile) -> dict[str, Any]:
    """What an export says of a tile, beyond its box, error and content."""
    traits = {"traits": tile.traits} if tile.traits else {}
    parts = {"parts": len(tile.part_keys)} if tile.part_keys else {}
    return {"key": tile.key, "triangles": tile.triangle_count, **traits, **parts}


def tile_from(facts: Mapping[str, Any], box: Box, mesh_key: str) -> Tile:
    """From `facts` with an "error". It has no children yet."""
    key, count = Node(*map(int, facts["key"])), int(facts["triangles"])
    return Tile(
        key, box, float(facts["error"]), count, mesh_key, traits=tuple(facts.get("traits", ()))
    )


def tileset_from(
    about: Mapping[str, Any], tiles: Iterable[Tile], store: Store, palette: Palette
) -> TileSet:
    """Without a scheduler, for opening a file must not send work to an address in it."""
    by_key = {tile.key: tile for tile in tiles}
    return TileSet(
        {
            key: replace(tile, children=tuple(filter(by_key.__contains__, key.children())))
            for key, tile in by_key.items()
        },
        store,
        about["name"],
        about["kind"],
        palette,
        BuildSettings.among(about["building"] | {"scheduler": None}),
        about["max_error"],
        tuple(about["origin"]),
        tuple(about["span"]),
        matrix=np.array(about["matrix"], float).reshape(4, 4) if "matrix" in about else None,
        plantings=tuple(map(Planting.from_json, about.get("plantings", ()))),
        automatic=about.get("automatic", {}),
        reading=about.get("reading", {}),
        notices=tuple(about.get("notices", ())),
    )


def to_index(tiles: TileSet) -> str:
    """What an export says, and what finds the content in the store again."""
    rows = [
        facts(tile)
        | {"box": tile.box, "error": tile.error, "mesh_key": tile.mesh_key}
        | {name: getattr(tile, name) for name in _OPTIONAL if getattr(tile, name)}
        for tile in tiles
    ]
    own = {"building": vars(tiles.settings), "automatic": tiles.automatic, "notices": tiles.notices}
    own["plantings"] = [planting.to_json() for planting in tiles.plantings]
    return json.dumps(
        about(tiles) | own | {"tiles": rows},
        default=lambda value: value.item() if hasattr(value, "item") else str(value),
    )


def from_index(text: str, store: Store) -> TileSet:
    index, tiles = json.loads(text), []
    if "settings" in index:
        rows = [dict(zip(_VERSION_1_ROW, row, strict=True)) for row in index["tiles"]]
        index |= {"name": "", "building": index["settings"], "tiles": rows}
    for row in index["tiles"]:
        tile = tile_from(row, Box(*map(tuple, row["box"])), row["mesh_key"])
        given = {name: row[name] for name in _OPTIONAL.keys() & row.keys()}
        tiles.append(
            replace(tile, **{n: tuple(v) if _OPTIONAL[n] == () else v for n, v in given.items()})
        )
    return tileset_from(index, tiles, store, Palette())
