"""Scatters in Blender: the models that they follow, and the instances that are drawn."""

import numpy as np
import pytest
from helpers import blender
from helpers.blender import add_camera, bpy, built, rendered, terrain_of, top
from numpy.testing import assert_allclose
from quadterra import core
from quadterra.core.support.images import decode_image

ops = blender.ops


def cube(name="rock", color=(1, 0, 0, 1), **placing):
    bpy.ops.mesh.primitive_cube_add(**{"size": 1, "location": (500, 0, 0)} | placing)
    obj, material = bpy.context.object, bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = color
    inputs["Emission Strength"].default_value = 1
    obj.name = name
    obj.data.materials.append(material)
    return obj


def drawn():
    """The matrix and the number of vertices of each instance that Blender draws."""
    found = [
        (np.array(each.matrix_world), len(each.object.data.vertices))
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.object.type == "MESH"
    ]
    return np.reshape([matrix for matrix, _ in found], (-1, 4, 4)), {count for _, count in found}


def test_instances_follow_the_ground_and_their_object_and_outlast_it(ops, tmp_path):
    obj, rock = built(ops, tmp_path), cube()
    rock.scale = 1, 1, 3
    ops.add_layer(kind="SCATTER")
    settings = obj.quadterra.layer.settings
    settings.density, settings.max_slope, settings.min_scale, settings.max_scale = 0.05, 90, 1, 1
    ops.update_preview()
    matrices, _ = drawn()
    assert len(matrices) == pytest.approx(0.05 * 64**2, rel=0.15)
    assert_allclose(np.linalg.norm(matrices[:, :3, :3], axis=1), [(1, 1, 3)] * len(matrices), 1e-5)
    obj.quadterra.layer.visible = False
    ops.update_preview()
    assert not len(drawn()[0])
    assert_allclose([top(x, y) for x, y in matrices[:20, :2, 3]], matrices[:20, 2, 3], atol=1e-3)

    obj.quadterra.layer.visible = True
    rock.modifiers.new("round", "SUBSURF").levels = 1
    rock.data.materials[0].node_tree.nodes["Principled BSDF"].inputs[0].default_value[1] = 0.5
    ops.update_preview()
    assert drawn()[1] == {26}
    revision = obj.quadterra.revision
    rock.location.x += 7
    ops.update_preview()
    assert obj.quadterra.revision == revision

    bpy.data.objects.remove(rock)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    ops.update_preview()
    assert_allclose(drawn()[0][:, :3, 3], matrices[:, :3, 3], atol=1e-4)
    ops.save_world(directory=str(tmp_path / "world"))
    (part,) = core.open_world(tmp_path / "world")["hills"].layers[0].models[0].parts
    assert (len(part.triangles), part.material.color) == (48, (1, 0.5, 0, 1))
    assert np.ptp(part.positions, axis=0) / np.ptp(part.positions[:, 0]) == pytest.approx([1, 1, 3])
    ops.remove_layer()
    assert not [o for o in bpy.data.objects if "rock" in o.name] and not len(drawn()[0])


def test_a_hidden_collection_with_children_and_cut_out_leaves(ops, tmp_path):
    obj, kinds = built(ops, tmp_path), bpy.data.collections.new("kinds")
    bpy.context.scene.collection.children.link(kinds)
    trunk, crown, rock = cube("trunk"), cube("crown", location=(0, 0, 2)), cube()
    crown.parent, tree = trunk, crown.data.materials[0].node_tree
    for socket, pixels in (
        ("Base Color", [0, 1, 0, 1] * 2),
        ("Alpha", [0, 0, 0, 1, 1, 1, 1, 1]),
    ):
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = bpy.data.images.new(socket, 2, 1)
        node.image.pixels = pixels
        tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs[socket])
    ops.add_layer(kind="SCATTER")
    for member in trunk, crown, rock:
        member.users_collection[0].objects.unlink(member)
        kinds.objects.link(member)
    bpy.context.view_layer.layer_collection.children["kinds"].exclude = True
    obj.quadterra.layer.collection = kinds
    ops.update_preview()
    models = terrain_of(obj).layers[0].models
    assert [model.name for model in models] == ["rock", "trunk"]
    assert_allclose(models[1].box, [(-0.5, -0.5, -0.5), (0.5, 0.5, 2.5)])
    leaves = models[1].parts[1].material
    assert leaves.alpha_mode == "mask"
    assert decode_image(leaves.images["color"]).tolist() == [[[0, 255, 0, 0], [0, 255, 0, 255]]]
    count = len(drawn()[0])
    kinds.objects.unlink(rock)
    ops.update_preview()
    assert [model.name for model in terrain_of(obj).layers[0].models] == ["trunk"]
    assert len(drawn()[0]) > count > 10
    count = len(drawn()[0])
    obj.quadterra.layer.collection = obj.quadterra.layer.object = None
    ops.update_preview()
    assert len(drawn()[0]) == count // 2
    assert bpy.data.materials["crown.001"].node_tree.nodes["Image Texture"].image.size[:] == (2, 1)


def test_a_render_shows_all_near_its_camera_and_thins_the_rest(ops, tmp_path):
    obj = built(ops, tmp_path, np.zeros((513, 513)))
    cube(color=(1, 0, 1, 1)).hide_render = True
    ops.add_layer(kind="SCATTER")
    settings = obj.quadterra.layer.settings
    settings.density, settings.full_distance = 0.2, 30
    add_camera((20, 20, 12))
    pixels = rendered(tmp_path)
    assert 0.1 < (pixels[..., 0] > 2 * pixels[..., 1]).mean() < 0.6
    points = np.array([vertex.co for vertex in bpy.data.objects["hills rock"].data.vertices])
    assert len(points) < 0.5 * 0.2 * 512**2
    assert (points[:, :2] < 40).all(axis=1).sum() == pytest.approx(0.2 * 40**2, rel=0.12)


def test_with_nothing_selected_it_makes_a_tree_and_leaves_with_its_terrain(ops, tmp_path):
    obj = built(ops, tmp_path)
    ops.add_layer(kind="SCATTER")
    assert obj.quadterra.layer.object.name == "Pine" and len(drawn()[0]) > 5
    bpy.data.objects.remove(obj)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert not len(drawn()[0])
