"""Scatter against Distribute Points on Faces: python benchmarks/scattering.py [SIDE]

The targets are a million on 4097² in 3 s and 500 MB, and half of Blender's time.
"""

import math
import sys
import time
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
from measuring import heights, table
from quadterra import core
from quadterra.addon.data.arrays import fill_mesh
from quadterra.core.support.steps import finish
from quadterra.core.tiles.runner import Runner
from quadterra.core.tiles.scatter import pattern
from quadterra.core.tiles.scatter.placing import scattered

CELL = 30.0
DENSITY = 1e6 / (4096 * CELL) ** 2
SPACING = 0.6 / math.sqrt(DENSITY)
PEER_DARTS = 1.65
"""Blender throws so many for each point that is left at this spacing."""


def ours(tiles: core.TileSet, terrain: core.HeightTerrain, **settings: float) -> int:
    """From nothing to the matrices of all the finest tiles."""
    pattern._darts.cache_clear()
    terrain = terrain.copy()
    terrain.layers.append(core.layers.Scatter("pine", DENSITY, spacing=SPACING, **settings))
    store = dict(tiles.store)
    tiles = finish(scattered(replace(tiles, store=store), terrain, Runner(store)))
    found = [tiles.instances(tile) for tile in tiles.leaves()]
    return sum(len(matrices) for each in found for matrices in each.values())


def theirs(tiles: core.TileSet) -> tuple[float, int]:
    """Only the points: they have no turn or scale yet."""
    meshes = [tiles.mesh(tile) for tile in tiles.leaves()]
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)])
    faces = np.concatenate([mesh.surface + n for mesh, n in zip(meshes, starts, strict=False)])
    ground = bpy.data.objects.new("ground", bpy.data.meshes.new("ground"))
    fill_mesh(ground.data, np.concatenate([mesh.positions for mesh in meshes]), faces)
    bpy.context.scene.collection.objects.link(ground)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    tree = bpy.data.node_groups.new("points", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "GeometryNodeDistributePointsOnFaces", "GeometryNodePointsToVertices"
    nodes = [tree.nodes.new(kind) for kind in ("NodeGroupInput", *kinds, "NodeGroupOutput")]
    nodes[1].distribute_method = "POISSON"
    nodes[1].inputs["Distance Min"].default_value = SPACING
    nodes[1].inputs["Density Max"].default_value = DENSITY * PEER_DARTS
    for one, other in pairwise(nodes):
        tree.links.new(one.outputs[0], other.inputs[0])
    ground.modifiers.new("points", "NODES").node_group = tree
    start = time.process_time()
    depsgraph.update()
    return time.process_time() - start, len(ground.evaluated_get(depsgraph).data.vertices)


if __name__ == "__main__":
    side = int(sys.argv[1]) if sys.argv[1:] else 4097
    terrain = core.from_heights(heights("N00E010_utm.tif", side), CELL)
    tiles = core.build(terrain, quality="draft", textures=False, max_error=CELL)
    print(f"{sum(tile.triangle_count for tile in tiles.leaves()):,} triangles")
    peer, count = theirs(tiles)
    rows: list[tuple[object, ...]] = [("Blender", count, peer, 1.0, "")]
    for name, settings in ("ours", {}), ("with a slope limit", {"max_slope": 30, "lean": 5}):
        start = time.process_time()
        count = ours(tiles, terrain, **settings)
        seconds = time.process_time() - start
        tracemalloc.start()
        ours(tiles, terrain, **settings)
        rows.append(
            (name, count, seconds, seconds / peer, tracemalloc.get_traced_memory()[1] / 1e6)
        )
        tracemalloc.stop()
    table(("", "points", "CPU s", "ratio", "peak MB"), rows)
