"""3D Tiles 1.1: a tileset.json over one .glb per tile."""

import json
from typing import Any

import numpy as np

from ...support.steps import Steps
from ...tiles.metadata import about, facts
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..output import TileOutput
from .document import Glb

ENTRY = "tileset.json"
MAX_BRANCH = 64
"""A branch of more tiles than this gets a tileset of its own, which viewers fetch on approach."""
MAX_UNSPLIT = 400
"""The tiles of a tree that is left in one file."""


def write(output: TileOutput) -> Steps[bytes]:
    tiles = output.tiles
    nodes: dict[Node, dict[str, Any]] = {}
    counts: dict[Node, int] = {}
    for tile, progress in output.children_first():
        node = {
            "boundingVolume": {"box": _box(tile.box)},
            "geometricError": tile.error,
            "extras": facts(tile),
        }
        if tile.triangle_count:
            glb = Glb(tiles, output.settings)
            glb.add(tile.label, tile, tiles.content(tile))
            node["content"] = {"uri": output.add(tile, "glb", glb.content())}
        if tile.children:
            node["children"] = [nodes.pop(key) for key in tile.children]
        counts[tile.key] = 1 + sum(counts[key] for key in tile.children)
        if len(tiles) > MAX_UNSPLIT and counts[tile.key] > MAX_BRANCH and tile is not tiles.root:
            link = {"content": {"uri": output.add(tile, "json", _tileset(tile, node))}}
            node = {name: node[name] for name in ("boundingVolume", "geometricError")} | link
            counts[tile.key] = 1
        nodes[tile.key] = node
        yield progress

    root = _seen_from_entry(nodes[tiles.root.key])
    if tiles.transform is not None:
        root["transform"] = tiles.transform.T.ravel().tolist()
    return _tileset(
        tiles.root, root, extras={"quadterra": about(tiles) | {"files": output.attached}}
    )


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
