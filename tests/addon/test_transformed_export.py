"""A flat export lies where the scene shows the terrain."""

import json

import numpy as np
import pytest
from helpers import blender
from helpers.blender import bpy, built, built_voxels, hills
from quadterra import core
from quadterra.core.support.steps import finish
from quadterra.core.tiles.verifying import verify_steps

ops = blender.ops

POSES = {
    "moved": ((900, -40, 7), (0, 0, 0), (1, 1, 1)),
    "turned and stretched": ((100, 50, -20), (0.2, 0.1, 0.7), (2, 3, 5)),
    "mirrored": ((0, 0, 0), (0, 0, 0), (-1, 1, 0.5)),
}


def posed(obj, pose):
    """The matrix from the terrain's frame to the export's."""
    obj.location, obj.rotation_euler, obj.scale = POSES[pose]
    bpy.context.scene.unit_settings.scale_length = 0.5
    return np.diag([0.5, 0.5, 0.5, 1]) @ np.array(obj.matrix_basis)


def apply(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def volume(mesh):
    """Between the surface and its lowest point. It is negative for one that is inside out."""
    a, b, c = mesh.positions[mesh.surface].transpose(1, 0, 2).astype(float)
    return np.cross(b - a, c - a)[:, 2] @ ((a + b + c)[:, 2] / 3 - mesh.positions[:, 2].min()) / 2


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("name", ["3DTILES", "QUADLOD"])
@pytest.mark.parametrize("kind", ["heights", "voxels"])
def test_it_reads_back_in_place_and_verifies(ops, tmp_path, kind, name, pose):
    obj = built(ops, tmp_path, hills(33)) if kind == "heights" else built_voxels(ops, tmp_path)
    ops.export(directory=str(tmp_path / "plain"), format=name)
    matrix = posed(obj, pose)
    ops.export(directory=str(tmp_path / "posed"), format=name, quantize=True)
    plain, moved = (core.read_export(tmp_path / folder)[0] for folder in ("plain", "posed"))
    scales = np.abs(POSES[pose][2]) / 2
    for old, new in zip(plain, moved, strict=True):
        before, after = plain.mesh(old), moved.mesh(new)
        assert np.allclose(after.positions, apply(matrix, before.positions), atol=1e-3)
        assert volume(after) > 0
        if kind == "heights":  # Normals stay square to what they were square to.
            east = np.cross(before.normals, (0, 1, 0)) @ matrix[:3, :3].T
            assert abs((east * after.normals).sum(axis=1)).max() < 0.05
        stretch = scales[2] if kind == "heights" else scales.max()
        assert new.error == pytest.approx(old.error * stretch, rel=1e-5)
    source = blender.terrain_of(obj)
    assert finish(verify_steps(moved, source)) == []
    if kind == "heights":
        core.edits.raise_ground(source, core.Circle(9, 9, 2), 0.2)
    else:
        core.voxel_edits.remove(source, core.voxel_edits.Cells([9], [9], [3]))
    assert finish(verify_steps(moved, source))


@pytest.mark.parametrize("name", ["GLB", "GODOT", "FBX"])
@pytest.mark.parametrize("kind", ["heights", "voxels"])
def test_blenders_importers_find_it_in_place(ops, tmp_path, kind, name):
    def imported(folder):
        bpy.ops.wm.read_homefile(use_empty=True)
        for file in sorted(folder.rglob("*.fbx" if name == "FBX" else "*.glb")):
            (bpy.ops.import_scene.fbx if name == "FBX" else bpy.ops.import_scene.gltf)(
                filepath=str(file)
            )
        meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
        return np.array([obj.matrix_world @ v.co for obj in meshes for v in obj.data.vertices])

    obj = built(ops, tmp_path, hills(17)) if kind == "heights" else built_voxels(ops, tmp_path)
    ops.export(directory=str(tmp_path / "plain"), format=name)
    matrix = posed(obj, "turned and stretched")
    ops.export(directory=str(tmp_path / "posed"), format=name)
    expected, found = apply(matrix, imported(tmp_path / "plain")), imported(tmp_path / "posed")
    gaps = np.linalg.norm(expected[:, None] - found, axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-3


def test_switch_boxes_of_x3d_reach_as_far_as_the_scaled_error_asks(ops, tmp_path):
    from xml.etree import ElementTree

    posed(built(ops, tmp_path, hills(33)), "turned and stretched")
    ops.export(directory=str(tmp_path / "x3d"), format="X3D", screen_error=2)
    ops.export(directory=str(tmp_path / "tiles"))
    root = core.read_export(tmp_path / "tiles")[0].root
    (file,) = (tmp_path / "x3d" / "tiles").glob("1_0_0.*.x3d")
    sensor = ElementTree.parse(file).find(".//ProximitySensor")
    reach = root.error * 540 * 3**0.5 / 2
    assert np.allclose(np.array(sensor.get("center").split(), float), root.box.centre)
    assert np.allclose(np.array(sensor.get("size").split(), float), root.box.size + 2 * reach)


def test_the_globe_takes_no_transform_and_no_scale_is_refused(ops, tmp_path):
    obj = built(ops, tmp_path, hills(17), location=(8, 47))
    texts = []
    for obj.location.x in 0, 500:
        ops.export(directory=str(tmp_path / "out"))
        texts.append(json.loads((tmp_path / "out" / "tileset.json").read_text()))
    assert texts[0] == texts[1]
    obj.scale.z = 0
    with pytest.raises(RuntimeError, match="scaled to nothing"):
        ops.export(directory=str(tmp_path / "out"), format="GLB")


def test_large_turned_blocks_keep_each_faces_normal(ops, tmp_path, monkeypatch):
    monkeypatch.setattr("quadterra.core.formats.gltf.facing.VERTICES", 4)
    built_voxels(ops, tmp_path).rotation_euler.z = 0.2
    ops.export(directory=str(tmp_path / "out"), format="GLB")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "out" / "terrain.glb"))
    assert bpy.data.meshes
    for mesh in bpy.data.meshes:
        for face in mesh.polygons:
            assert face.normal.dot(mesh.corner_normals[face.loop_start].vector) > 0.999


def test_a_preview_of_the_export_lies_on_the_terrain(ops, tmp_path):
    obj = built(ops, tmp_path, hills(17))
    posed(obj, "moved")
    ops.export(directory=str(tmp_path / "out"))
    bpy.ops.object.delete()
    ops.import_export(directory=str(tmp_path / "out"))
    preview = bpy.context.object
    bpy.context.view_layer.update()
    (tile,) = blender.shown(preview)
    points = np.array([tile.matrix_world @ vertex.co for vertex in tile.data.vertices])
    assert np.allclose([points.min(axis=0)[:2], points.max(axis=0)[:2]], [(900, -40), (916, -24)])


@pytest.mark.parametrize("way", ["disabled", "applied"])
def test_a_transform_that_blender_keeps_elsewhere(ops, tmp_path, way):
    obj = built(ops, tmp_path, hills(17))
    obj.location.x = 100
    if way == "applied":
        bpy.ops.object.transform_apply()
    else:
        obj.parent = bpy.data.objects.new("parent", None)
        obj.location.x, obj.parent.location.x = 60, 40
        obj.users_collection[0].hide_viewport = True
    ops.export(directory=str(tmp_path / "out"))
    assert core.read_export(tmp_path / "out")[0].root.box.low[0] == pytest.approx(100)
