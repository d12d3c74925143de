"""Minecraft's files and plants in Blender."""

from fnmatch import fnmatch

import numpy as np
from helpers import blender
from helpers.blender import bpy, shown, terrain_of
from helpers.voxel_samples import game_chunk, litematic, region, saved

ops = blender.ops
NAMES = ["minecraft:air", "minecraft:dirt", "minecraft:poppy"]


def test_the_dialog_lists_every_kind_of_file(ops):
    patterns = ops.import_voxels.get_rna_type().properties["filter_glob"].default.split(";")
    for name in "a.litematic", "a.schematic", "a.nbt", "r.0.0.mcr", "level.dat":
        assert any(fnmatch(name, pattern) for pattern in patterns), name


def test_a_flower_is_a_cube_only_without_its_trait(ops, tmp_path):
    def top():
        ops.build()
        return max(vertex.co.z for tile in shown(obj) for vertex in tile.data.vertices)

    data = litematic(((0, 0, 0), (1, 2, 1), NAMES, np.array([1, 2])))
    ops.import_voxels(filepath=str(saved(tmp_path / "a.litematic", data)))
    obj = bpy.context.object
    assert (top(), terrain_of(obj).facts()["voxels"]) == (1, 2)
    obj.quadterra.materials[1].traits = "no_collision"
    assert top() == 2


def test_a_dimension_is_imported_and_reloaded(ops, tmp_path):
    for height, folder in enumerate(("region", "DIM-1/region")):
        chunk = game_chunk(0, 0, {height: (NAMES[1:2], np.zeros(4096, int))})
        saved(tmp_path / folder / "r.0.0.mca", region({(0, 0): chunk}))
    ops.import_voxels(directory=str(tmp_path), dimension="the_nether")
    ops.reload()
    assert terrain_of(bpy.context.object).column(0, -1) == [(16, 32, 1)]
