"""3D Tiles 1.1: a tileset.json over one .glb per tile."""

import json
from typing import Any

import numpy as np

from ..steps import Steps
from ..tiles.tileset import Box
from ..tree import Node
from .gltf import Glb
from .writing import Writing

ENTRY = "tileset.json"


def write(writing: Writing) -> Steps[bytes]:
    tiles = writing.tiles
    nodes: dict[Node, dict[str, Any]] = {}
    for tile, progress in writing.children_first():
        glb = Glb(writing.shadings)
        glb.add(tile.label, tiles.mesh(tile), tiles.textures(tile))
        node = nodes[tile.key] = {
            "boundingVolume": {"box": _box(tile.box)},
            "geometricError": tile.error,
            "extras": {"key": tile.key, **({"traits": tile.traits} if tile.traits else {})},
        }
        if tile.triangle_count:
            node["content"] = {"uri": "tiles/" + writing.add(tile, "glb", glb.to_bytes())}
        if tile.children:
            node["children"] = [nodes.pop(key) for key in tile.children]
        yield progress

    root = {"refine": "REPLACE", **nodes[tiles.root.key]}
    if tiles.transform is not None:
        root["transform"] = tiles.transform.T.ravel().tolist()
    tileset = {
        "asset": {"version": "1.1"},
        # The error of showing nothing. Viewers hide the whole set once this is a few pixels.
        "geometricError": 10 * (float(np.linalg.norm(tiles.root.box.size)) + tiles.root.error),
        "root": root,
        "extras": {"quadterra": writing.about()},
    }
    return json.dumps(tileset, separators=(",", ":")).encode()


def _box(box: Box) -> list[float]:
    # A box with no thickness has no axis there, and viewers cannot cull with it.
    half = np.maximum(box.size / 2, 1e-3)
    return [*box.centre.tolist(), *np.diag(half).ravel().tolist()]
