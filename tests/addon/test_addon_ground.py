"""The ground object, Drop to Ground, and what users put on tiles."""

from collections import Counter

import numpy as np
import pytest
from helpers import blender
from helpers.blender import add_camera, bpy, built, built_voxels, heights_of, rendered, shown
from numpy.testing import assert_allclose

ops = blender.ops


def added(ops, **area):
    ops.ground_object(**area)
    return bpy.context.object


def points_of(obj):
    return np.array([vertex.co[:] for vertex in obj.data.vertices])


def values(obj, name):
    return np.array([item.value for item in obj.data.attributes[name].data])


def height_on(obj, x, y):
    bpy.context.view_layer.update()
    return obj.ray_cast((x, y, 500), (0, 0, -1))[1].z


def raise_hill(ops, x=32, y=32):
    bpy.context.scene.quadterra.radius = 9
    ops.stroke(brush="RAISE", start=(x, y, 20), rebuild=False)
    ops.update_preview()


def cube(location, size=2):
    bpy.ops.mesh.primitive_cube_add(location=location, size=size)
    return bpy.context.object


def weights_of(obj):
    return np.array(
        [vertex.groups[0].weight if vertex.groups else 0 for vertex in obj.data.vertices]
    )


def paint_ramp(obj):
    group = obj.vertex_groups.new(name="trees")
    for vertex in obj.data.vertices:
        group.add([vertex.index], vertex.co.x / 64, "REPLACE")
    wet = obj.data.color_attributes.new("wet", "FLOAT_COLOR", "POINT")
    for vertex in obj.data.vertices:
        wet.data[vertex.index].color = vertex.co.y / 64, 0, 0, 1


def assert_has_ramp(obj):
    assert [group.name for group in obj.vertex_groups] == ["trees"]
    assert_allclose(weights_of(obj), points_of(obj)[:, 0] / 64, atol=1e-3)
    reds = [item.color[0] for item in obj.data.attributes["wet"].data]
    assert_allclose(reds, points_of(obj)[:, 1] / 64, atol=1e-3)


def test_it_is_one_closed_sheet_on_the_finest_tiles_with_attributes(ops, tmp_path):
    y, x = np.indices((65, 65))
    obj = built(ops, tmp_path, np.float32(np.maximum(x - 32, 0)))
    ops.add_natural_materials()
    ground = added(ops)
    points = points_of(ground)
    assert_allclose(points[:, 2], np.maximum(points[:, 0] - 32, 0), atol=0.051)
    assert sum(face.area * face.normal.z for face in ground.data.polygons) == pytest.approx(64 * 64)
    uses = Counter(edge for face in ground.data.polygons for edge in face.edge_keys)
    open_ends = points[[end for edge, count in uses.items() if count == 1 for end in edge]]
    assert np.isin(open_ends[:, :2], (0, 64)).any(axis=1).all()
    slope = values(ground, "slope")
    assert_allclose(slope[points[:, 0] < 30], 0, atol=0.1)
    assert_allclose(slope[points[:, 0] > 34], 45, atol=0.1)
    assert not values(ground, "flow").any()
    terrain = blender.terrain_of(obj)
    x, y = np.rint(points[:, :2]).astype(int).T
    found = terrain.material_weights(terrain.bounds)
    assert len(found) > 1
    for index, weights in found.items():
        name = f"weight_{terrain.palette.get(index).name}"
        assert_allclose(values(ground, name), weights[y, x])


def test_a_body_lands_on_it_after_a_stroke_a_rebuild_and_a_reload(ops, tmp_path):
    built(ops, tmp_path, np.full((65, 65), 5, np.float32))
    ground = added(ops)
    ground.name = "Floor"
    ground.modifiers.new("Mine", "COLLISION")
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    ground.rigid_body.collision_shape = "MESH"
    paint_ramp(ground)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    brush = bpy.context.scene.quadterra
    brush.use_height, brush.height, brush.radius, brush.strength = True, 12, 20, 1
    brush.softness = 0.2
    ops.stroke(brush="FLATTEN", start=(32, 32, 5))
    ops.build(tile_size=32)

    ground = bpy.data.objects["Floor"]
    assert [modifier.name for modifier in ground.modifiers] == ["Mine"]
    assert_has_ramp(ground)
    level = heights_of(bpy.data.objects["hills"])[32, 32]
    assert level > 8
    body = cube((32, 32, level + 4))
    bpy.ops.rigidbody.object_add()
    for frame in range(1, 80):
        bpy.context.scene.frame_set(frame)
    assert body.matrix_world.translation.z == pytest.approx(level + 1, abs=0.15)


def test_it_keeps_to_its_area_to_the_site_and_to_its_triangles(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=64)
    ground = added(ops, center=(8, 8), size=(10, 6))
    assert_allclose(np.ptp(points_of(ground), axis=0)[:2], (10, 6), atol=3)
    obj.quadterra.ground.use_area = False
    ops.extend_horizon(horizon=100)
    assert_allclose(np.ptp(points_of(ground), axis=0)[:2], 64, atol=3)
    fine = height_on(ground, 23.5, 22)
    assert fine == pytest.approx(20 + 6 + 23.5 / 8, abs=0.1)
    obj.quadterra.ground.max_triangles = 100
    assert 0.1 < abs(height_on(ground, 23.5, 22) - fine) < 20


def test_it_is_not_drawn_twice_and_hides_nothing(ops, tmp_path):
    built(ops, tmp_path)
    add_camera((32, 32, 90))
    before = rendered(tmp_path)
    added(ops)
    change = rendered(tmp_path) - before
    assert abs(change.mean()) < 0.002 and abs(change[..., 3]).max() < 0.01


def test_voxels_have_their_weights_on_faces(ops, tmp_path):
    built_voxels(ops, tmp_path)
    ground = added(ops)
    assert [height_on(ground, *place) for place in ((2.5, 2.2), (12.5, 12.2))] == [4, 8]
    name = [a.name for a in ground.data.attributes if a.name.startswith("weight_")][1]
    areas = np.array([face.area for face in ground.data.polygons])
    assert areas @ values(ground, name) == 5 * 16


def test_a_stroke_keeps_what_was_painted_on_a_tile(ops, tmp_path):
    obj = built(ops, tmp_path)
    tile = next(t for t in shown(obj) if t["quadterra_tile"][:] == (0, 1, 1))
    paint_ramp(tile)
    before = points_of(tile)[:, 2].max()
    raise_hill(ops, 24, 24)
    assert points_of(tile)[:, 2].max() > before
    assert_has_ramp(tile)
    assert tile.data.materials[0] and len(bpy.data.scenes) == 1


def test_objects_drop_onto_a_moved_terrain(ops, tmp_path):
    obj = built(ops, tmp_path, np.float32(np.indices((65, 65))[1] / 2))
    obj.location = 100, 0, 7
    high, buried, outside = cube((110, 8, 90)), cube((132, 16, -9)), cube((0, 0, 0))
    for each in high, buried:
        each.select_set(True)
    ops.drop_to_ground(parent=True)
    bpy.context.view_layer.update()
    heights = [each.matrix_world.translation.z for each in (high, buried, outside)]
    assert heights == pytest.approx([13, 24, 0], abs=0.051)
    assert (high.parent, outside.parent) == (obj, None)
    ops.drop_to_ground(contact="ORIGIN", align=True)
    bpy.context.view_layer.update()
    assert_allclose(high.matrix_world.col[2][:3], np.array([-1, 0, 2]) / 5**0.5, atol=0.01)
    assert high.matrix_world.translation.z == pytest.approx(12, abs=0.051)


def strewn_on(ground, attribute):
    """A separate object, whose vertices Geometry Nodes spread where the attribute is high."""
    tree = bpy.data.node_groups.new("strew", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = "ObjectInfo", "InputNamedAttribute", "DistributePointsOnFaces", "PointsToVertices"
    source, weight, spread, vertices = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    source.inputs["Object"].default_value, weight.inputs["Name"].default_value = ground, attribute
    tree.links.new(source.outputs["Geometry"], spread.inputs["Mesh"])
    tree.links.new(weight.outputs["Attribute"], spread.inputs["Density"])
    tree.links.new(spread.outputs["Points"], vertices.inputs["Points"])
    tree.links.new(vertices.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    obj = cube((0, 0, 0))
    obj.modifiers.new("strew", "NODES").node_group = tree
    return obj


def test_nodes_shrinkwrap_and_rays_follow_a_stroke_a_tile_size_and_undo(ops, tmp_path):
    built(ops, tmp_path, np.float32(20 + np.maximum(np.indices((65, 65))[1] - 48, 0)))
    ops.add_natural_materials()
    ground = added(ops)
    strewn_on(ground, "weight_rock").name = "strewn"
    bpy.ops.mesh.primitive_grid_add(size=20, location=(24, 32, 0))
    bpy.context.object.name = "sheet"
    wrap = bpy.context.object.modifiers.new("wrap", "SHRINKWRAP")
    wrap.target, wrap.wrap_method, wrap.use_project_z = ground, "PROJECT", True
    wrap.offset = 1  # Out of the rays' way.
    ops.select(name="hills")

    def check(has_hill):
        heights = heights_of(bpy.data.objects["hills"])
        assert (heights[32, 24] > 25) == has_hill
        depsgraph = bpy.context.evaluated_depsgraph_get()
        strewn, sheet = (
            points_of(bpy.data.objects[name].evaluated_get(depsgraph))
            for name in ("strewn", "sheet")
        )
        x, y = np.rint(sheet[:, :2] + (24, 32)).astype(int).T
        assert_allclose(abs(sheet[:, 2] - heights[y, x]), 1, atol=0.051)
        x, y = np.rint(strewn[:, :2]).astype(int).T
        assert_allclose(strewn[:, 2], heights[y, x], atol=2)
        on_hill, on_cliff = np.hypot(x - 24, y - 32) < 14, x > 44
        assert (on_hill | on_cliff).all() and on_cliff.sum() > 500
        assert (on_hill.sum() > 50) == has_hill
        assert blender.top(24, 32) == pytest.approx(heights[32, 24], abs=0.051)
        assert height_on(bpy.data.objects["hills Ground"], 24, 32) == pytest.approx(
            heights[32, 24], abs=0.051
        )

    check(has_hill=False)
    bpy.ops.ed.undo_push()
    blender.set_brush(use_height=True, height=30, radius=9, strength=1, softness=0.8)
    ops.stroke(brush="FLATTEN", start=(24, 32, 20))
    bpy.ops.ed.undo_push()
    check(has_hill=True)
    ops.build(tile_size=32)
    bpy.ops.ed.undo_push()
    check(has_hill=True)
    for step, has_hill in ("undo", True), ("undo", False), ("redo", True):
        getattr(bpy.ops.ed, step)()
        check(has_hill)
