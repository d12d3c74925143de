"""3D Tiles 1.1: a tileset.json over one .glb per tile."""

import json
from typing import Any

import numpy as np

from ...support.steps import Steps
from ...tiles.choosing import switch_distance
from ...tiles.metadata import about, facts
from ...tiles.objects import extents
from ...tiles.scatter.thinning import InstanceGroup
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..instancing import all_levels, finest, switching
from ..output import TileOutput
from .document import Glb
from .models import GltfModels

ENTRY = "tileset.json"
MAX_BRANCH = 64
"""A branch of more tiles than this gets a tileset of its own, which viewers fetch on approach."""
MAX_UNSPLIT = 400
"""The tiles of a tree that is left in one file."""
SCREEN_ERROR = 4.0
"""Viewers choose their own. Instances thin out at their distances for one that has this."""
PART = "part"
"""In the extras of a node that is only a part of one of our tiles."""

Json = dict[str, Any]


def write(output: TileOutput) -> Steps[bytes]:
    tiles, models = output.tiles, GltfModels(output, is_shared=True)
    nodes: dict[Node, dict[str, Any]] = {}
    counts: dict[Node, int] = {}
    for tile, progress in output.children_first():
        node = _node(output, models, tile, [nodes.pop(key) for key in tile.children])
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


def _node(output: TileOutput, models: GltfModels, tile: Tile, children: list[Json]) -> Json:
    """A finest tile with too many instances gets children too: its ground, and their quarters."""
    groups = output.instancer.groups(tile)
    if heavy := {name: group for name, group in groups.items() if group.children}:
        light = {name: group.matrices for name, group in groups.items() if name not in heavy}
        ground = _bare(tile.box, 0, facts(tile) | {PART: True})
        children = [ground | _content(output, models, tile, light, has_ground=True)]
        for name, group in heavy.items():
            children += (_quarter(output, models, tile, name, part) for part in group.children)
    own = switching(tile, groups, SCREEN_ERROR).error
    error = max([own, *(child["geometricError"] for child in children)])
    node = _bare(
        tile.box, error, facts(tile) | ({"error": tile.error} if error > tile.error else {})
    )
    shown = {name: group.matrices for name, group in groups.items()}
    node |= _content(output, models, tile, shown, has_ground=True)
    return node | ({"children": children} if children else {})


def _quarter(
    output: TileOutput, models: GltfModels, tile: Tile, name: str, group: InstanceGroup
) -> Json:
    children = [_quarter(output, models, tile, name, part) for part in group.children]
    matrices = group.matrices if len(group.matrices) else finest(group)
    ends = np.vstack(extents(output.instancer.models[name], all_levels(group))).clip(*tile.box)
    error = group.distance / switch_distance(1, SCREEN_ERROR)
    node = _bare(Box.around(ends), error, {"key": tile.key, "triangles": 0, PART: True})
    node |= _content(output, models, tile, {name: matrices}, has_ground=False)
    return node | ({"children": children} if children else {})


def _bare(box: Box, error: float, extras: Json) -> Json:
    return {"boundingVolume": {"box": _box(box)}, "geometricError": error, "extras": extras}


def _content(
    output: TileOutput,
    models: GltfModels,
    tile: Tile,
    instances: dict[str, np.ndarray],
    *,
    has_ground: bool,
) -> Json:
    glb = Glb(output.tiles, output.settings)
    if has_ground and tile.triangle_count:
        glb.add(tile.label, tile, output.tiles.content(tile))
    models.place(glb, instances)
    return {"content": {"uri": output.add(tile, "glb", glb.content())}} if glb.length else {}


def _tileset(tile: Tile, node: dict[str, Any], **more: Any) -> bytes:
    tileset = {
        "asset": {"version": "1.1"},
        # The error of showing nothing. Viewers hide the whole set once this is a few pixels.
        "geometricError": 10 * (float(np.linalg.norm(tile.box.size)) + node["geometricError"]),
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
