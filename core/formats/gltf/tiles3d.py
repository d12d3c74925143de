"""3D Tiles 1.1: a tileset.json over one .glb per tile."""

import json
from typing import Any

import numpy as np

from ...support.steps import Steps
from ...tiles.globe import Globe
from ...tiles.heights.checks import noted_places
from ...tiles.tileset import Box, Tile, TileSet
from ...tree import Node
from ..output import Writing, facts
from .document import Glb

ENTRY = "tileset.json"
MAX_BRANCH = 64
"""A branch of more tiles than this gets a tileset of its own, which viewers fetch on approach."""
MAX_UNSPLIT = 400
"""The tiles of a tree that is left in one file."""


def write(writing: Writing) -> Steps[bytes]:
    tiles = writing.tiles
    nodes: dict[Node, dict[str, Any]] = {}
    counts: dict[Node, int] = {}
    notes_places = _needs_places(tiles)
    for tile, progress in writing.children_first():
        node = {
            "boundingVolume": {"box": _box(tile.box)},
            "geometricError": tile.error,
            "extras": facts(tile),
        }
        if tile.triangle_count:
            glb = Glb(writing.shadings, writing.settings.quantize)
            glb.add(tile.label, tiles, tile)
            if notes_places and (places := noted_places(tiles, tile)) is not None:
                glb.add_places(places)
            node["content"] = {"uri": writing.add(tile, "glb", glb.content())}
        if tile.children:
            node["children"] = [nodes.pop(key) for key in tile.children]
        counts[tile.key] = 1 + sum(counts[key] for key in tile.children)
        if len(tiles) > MAX_UNSPLIT and counts[tile.key] > MAX_BRANCH and tile is not tiles.root:
            link = {"content": {"uri": writing.add(tile, "json", _tileset(tile, node))}}
            node = {name: node[name] for name in ("boundingVolume", "geometricError")} | link
            counts[tile.key] = 1
        nodes[tile.key] = node
        yield progress

    root = _seen_from_entry(nodes[tiles.root.key])
    if tiles.transform is not None:
        root["transform"] = tiles.transform.T.ravel().tolist()
    return _tileset(tiles.root, root, extras={"quadterra": writing.about()})


def _needs_places(tiles: TileSet) -> bool:
    """Would `verify` be unable to tell from a vertex which sample it is?"""
    if tiles.transform is None or tiles.kind != "heights":
        return False
    return not (tiles.terrain and Globe.of(tiles.terrain, tiles.settings).can_unbend())


def _tileset(tile: Tile, node: dict[str, Any], **more: Any) -> bytes:
    tileset = {
        "asset": {"version": "1.1"},
        # The error of showing nothing. Viewers hide the whole set once this is a few pixels.
        "geometricError": 10 * (float(np.linalg.norm(tile.box.size)) + tile.error),
        "root": {"refine": "REPLACE", **node},
        **more,
    }
    return json.dumps(tileset, separators=(",", ":")).encode()


def _seen_from_entry(node: dict[str, Any]) -> dict[str, Any]:
    if "content" in node:
        node["content"]["uri"] = "tiles/" + node["content"]["uri"]
    for child in node.get("children", ()):
        _seen_from_entry(child)
    return node


def _box(box: Box) -> list[float]:
    # A box with no thickness has no axis there, and viewers cannot cull with it.
    half = np.maximum(box.size / 2, 1e-3)
    return [*box.centre.tolist(), *np.diag(half).ravel().tolist()]
