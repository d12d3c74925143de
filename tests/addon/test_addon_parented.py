"""Objects that are parented to a terrain go out with it."""

import json

import numpy as np
from helpers import blender
from helpers.blender import bpy, built
from quadterra.core.cli import main

ops = blender.ops


def child(parent, name, data, location=(0, 0, 0), **fields):
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    made.parent, made.location = parent, location
    for key, value in fields.items():
        setattr(made, key, value)
    return made


def mesh(name, height):
    data = bpy.data.meshes.new(name)
    data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 2, height)], [], [(0, 1, 2)])
    return data


def triangles_in_scene():
    """The corners of each mesh of one triangle, instances too."""
    return sorted(
        sorted(
            tuple(np.round(each.matrix_world @ v.co, 2) + 0.0) for v in each.object.data.vertices
        )
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.type == "MESH" and len(each.object.data.vertices) == 3
        if not each.object.original.hide_render
    )


def village(ops, folder):
    obj, tree = built(ops, folder, tile_size=32), mesh("tree", 5)
    obj.location, obj.rotation_euler.z = (100, 0, 3), 0.5
    for number in range(30):
        made = child(
            obj, f"tree {number}", tree, (2 * number, 9, 20), rotation_euler=(0, 0, number)
        )
    made.modifiers.new("Same", "TRIANGULATE")
    house = child(obj, "house", mesh("house", 9), (30, 30, 25), scale=(-1, 2, 1))
    child(house, "chimney", mesh("chimney", 1), (0, 0, 9))
    child(obj, "lamp", bpy.data.lights.new("lamp", "POINT"))
    child(obj, "guide", mesh("guide", 3), hide_render=True)
    well = bpy.data.collections.new("well")
    well.objects.link(bpy.data.objects.new("well", mesh("well", 2)))
    child(obj, "a well", None, (5, 50, 22), instance_type="COLLECTION", instance_collection=well)
    house.data.materials.append(material := bpy.data.materials.new("marble"))
    if not material.node_tree:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    material.node_tree.links.new(nodes.new("ShaderNodeTexNoise").outputs[1], shader.inputs[0])
    ops.ground_object()
    return obj


def assert_alike(found, wanted):
    assert len(found) == len(wanted) == 33
    gaps = abs(np.sum(found, axis=1)[:, None] - np.sum(wanted, axis=1)).max(axis=2)
    assert gaps.min(axis=0).max() < 0.05


def test_they_are_in_place_and_what_is_lost_is_named(ops, tmp_path, capfd):
    village(ops, tmp_path)
    wanted = triangles_in_scene()
    bpy.data.objects["tree 3"].hide_viewport = True
    ops.export(directory=str(tmp_path / "out"), format="GLB")
    said = capfd.readouterr().out
    assert "light objects: lamp" in said and "Noise Texture node" in said and "33 objects" in said
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "out" / "terrain.glb"))
    assert_alike(triangles_in_scene(), wanted)
    assert sum(len(data.vertices) == 3 for data in bpy.data.meshes) == 4


def test_a_saved_world_keeps_them_for_the_command_line_and_for_blender(ops, tmp_path, capfd):
    obj = village(ops, tmp_path)
    obj.location, obj.rotation_euler.z = (0, 0, 0), 0
    wanted = triangles_in_scene()
    ops.save_world(directory=str(world := tmp_path / "world"))
    assert not blender.terrain_of(obj).layers
    capfd.readouterr()
    assert main(["build", str(world), "--out", str(tmp_path / "out"), "--json"]) == 0
    report = json.loads(capfd.readouterr().out)
    assert report["instances"] == 33 and "lamp" in " ".join(report["notices"])
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.import_world(filepath=str(world))
    assert_alike(triangles_in_scene(), wanted)
    assert not blender.terrain_of(bpy.context.object).layers
