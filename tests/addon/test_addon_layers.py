"""The Layers panel's operators, the objects that layers follow, and the brushes that came along."""

import numpy as np
import pytest
from helpers import blender
from helpers.blender import bpy, built, heights_of, hills, imported, set_brush, terrain_of, top
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core

ops = blender.ops

GROUND = hills()[::-1]
Y, X = np.indices(GROUND.shape)


def selected_curve(points, kind="POLY"):
    data = bpy.data.curves.new("way", "CURVE")
    data.dimensions, data.twist_mode, spline = "3D", "Z_UP", data.splines.new(kind)
    knots = spline.bezier_points if kind == "BEZIER" else spline.points
    knots.add(len(points) - 1)
    for knot, point in zip(knots, points, strict=True):
        knot.co = point if kind == "BEZIER" else (*point, 1)
        if kind == "BEZIER":
            knot.handle_left_type = knot.handle_right_type = "AUTO"
    bpy.context.scene.collection.objects.link(curve := bpy.data.objects.new("way", data))
    bpy.context.view_layer.objects.active = curve
    curve.select_set(True)
    return curve


def titles(obj):
    stored = [layer.title for layer in terrain_of(obj).layers]
    assert [item.name for item in obj.quadterra.layers] == stored
    return stored


def test_a_road_follows_its_curve_and_leaves_no_trace(ops, tmp_path):
    obj = built(ops, tmp_path)
    curve = selected_curve([(0, 10, 30), (64, 10, 30)])
    ops.add_layer(kind="ROAD")
    settings = obj.quadterra.layer.settings
    settings.width, settings.bank_width = 4, 3
    assert (top(30.1, 10.2), settings.width) == (pytest.approx(30, abs=0.05), 4)
    curve.location.y = 40
    ops.update_preview()
    assert top(30.1, 50.2) == pytest.approx(30, abs=0.05)
    assert_array_equal(heights_of(obj)[:40], GROUND[:40])

    curve.name = "renamed"
    obj.quadterra.layer.label = "Main Street"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    obj = bpy.data.objects["hills"]
    bpy.data.objects["renamed"].data.splines[0].points[1].co.z = 62
    ops.save_world(directory=str(tmp_path / "world"))
    world = core.load(tmp_path / "world")
    assert_allclose(world.window(world.bounds)[50], 30 + X[50] / 2, atol=1e-3)
    bpy.data.objects.remove(bpy.data.objects["renamed"])
    ops.update_preview()
    assert (titles(obj), heights_of(obj)[50, 0]) == (["Main Street"], 30)
    ops.remove_layer()
    assert_array_equal(heights_of(obj), GROUND)


@pytest.mark.parametrize("kind", ["POLY", "BEZIER", "NURBS", "NURBS to its ends", "NURBS loop"])
def test_curves_lie_and_tilt_as_blender_has_them(ops, kind):
    from quadterra.addon.data import curves
    from quadterra.core.tree.segments import nearest

    points = [(0, 0, 0), (30, 5, 0), (50, 30, 0), (40, 60, 0), (10, 50, 0)]
    curve = selected_curve(points, kind.split()[0])
    spline = curve.data.splines[0]
    spline.order_u, spline.resolution_u = 4, 24
    spline.use_endpoint_u, spline.use_cyclic_u = "ends" in kind, "loop" in kind
    for point in spline.bezier_points or spline.points:
        point.tilt = 0.2
    line = curves.line_of(spline, np.eye(4), 0.01)
    theirs = np.array([vertex.co for vertex in curve.to_mesh().vertices])
    assert nearest(line[:, :2], *theirs[:, :2].T)[0].max() < 0.02
    assert nearest(np.r_[theirs, theirs[:1]][:, :2], *line[:, :2].T)[0].max() < 0.1

    # A ribbon that is laid flat by a further quarter turn is higher on the side that a tilt lifts.
    for point in spline.bezier_points or spline.points:
        point.tilt += np.pi / 2
    curve.data.extrude = 1
    ribbon = np.array([vertex.co for vertex in curve.to_mesh().vertices])
    high = ribbon[ribbon[:, 2] > 0][2 if kind == "POLY" else 30]
    at = int(nearest(line[:, :2], *high[:2, None])[1][0]) - 1
    (east, north), (x, y) = line[at + 1, :2] - line[at, :2], high[:2] - line[at, :2]
    assert (east * y - north * x) * line[at, 3] > 0


def test_the_panels_buttons_and_undo(ops, tmp_path):
    obj = imported(ops, tmp_path)
    bpy.ops.ed.undo_push()
    states = []

    def step():
        bpy.ops.ed.undo_push()
        states.append((titles(obj), heights_of(obj)))
        return states[-1][1]

    set_brush(radius=9, strength=1)
    ops.add_layer(kind="RIVER")
    river = step()
    assert (river < GROUND - 1).any() and obj.quadterra.layer.object.parent == obj
    ops.stroke(brush="RAISE", start=(5, 5, 0))
    hill = step()
    assert titles(obj) == ["Sculpt", "River"] and obj.quadterra.active_layer == 0
    ops.move_layer(by=1)
    lift = step() - river
    assert obj.quadterra.layers[0].object.type == "CURVE" and not obj.quadterra.layer.object
    ops.duplicate_layer()
    obj.quadterra.layer.opacity = 0.5
    assert_allclose(step(), river + 1.5 * lift, atol=1e-4)
    obj.quadterra.layers["Sculpt"].visible = False
    assert_allclose(faded := step(), river + 0.5 * lift, atol=1e-4)
    ops.bake_down()
    assert_array_equal(step(), faded)
    assert titles(obj) == ["Sculpt"] and (hill != river).any()

    for names, heights in reversed(states[:-1]):
        bpy.ops.ed.undo()
        obj = bpy.data.objects["hills"]
        assert titles(obj) == names
        assert_array_equal(heights_of(obj), heights)


def test_undo_takes_back_what_followed_a_curve_after_the_last_step(ops, tmp_path):
    imported(ops, tmp_path)
    curve = selected_curve([(0, 10, 30), (64, 10, 30)])
    ops.add_layer(kind="ROAD")
    before = heights_of(bpy.data.objects["hills"])
    for _ in range(3):
        bpy.ops.ed.undo_push()
    curve.location.y = 40
    bpy.ops.ed.undo_push()
    ops.move_layer(by=0)  # Like the timer, it catches up and makes no step.
    bpy.ops.ed.undo()
    assert_array_equal(heights_of(bpy.data.objects["hills"]), before)
    assert bpy.context.preferences.edit.use_global_undo


def test_stamps_follow_an_object_or_hold_an_image(ops, tmp_path):
    obj = imported(ops, tmp_path)
    with pytest.raises(RuntimeError, match="needs a shape"):
        ops.add_layer(kind="STAMP")
    bpy.ops.mesh.primitive_cube_add(location=(20, 30, 25), scale=(4, 6, 25))
    cube = bpy.context.object
    ops.add_layer(kind="STAMP")
    cube.location.x = 40
    ops.duplicate_layer()
    inside = (abs(X - 40) <= 4) & (abs(Y - 30) <= 6)
    assert_allclose(heights_of(obj), np.where(inside, 50, GROUND))
    assert obj.quadterra.layer.object not in (None, cube)
    ops.remove_layer()
    obj.quadterra.layer.settings.mode = "LOWER"
    assert_allclose(heights_of(obj), np.where(inside, 0, GROUND))
    ops.remove_layer()

    image = bpy.data.images.new("slope", 2, 2, float_buffer=True)
    image.pixels = np.repeat([[0, 0, 0, 1], [1, 1, 1, 1]], 2, axis=0).ravel()
    ops.add_layer(kind="STAMP", image="slope")
    empty, settings = obj.quadterra.layer.object, obj.quadterra.layer.settings
    empty.location, empty.empty_display_size = (20, 30, 0), 10
    empty.rotation_euler.z = -np.pi / 2
    bpy.data.images.remove(image)
    settings.height, settings.falloff = 20, 0
    ops.move_layer(by=0)
    assert_allclose((heights_of(obj) - GROUND)[30, [9, 15, 25, 31]], [0, 5, 15, 0], atol=1e-3)


def test_the_newer_brushes(ops, tmp_path):
    obj = imported(ops, tmp_path, X.astype(np.float32) / 2)
    slope = heights_of(obj)

    def stroked(brush, start=(30, 30, 15), **keywords):
        ops.stroke(brush=brush, start=start, **keywords)
        heights = heights_of(obj)
        ops.remove_layer()
        return heights

    set_brush(radius=10, strength=1, softness=0, step=5, use_height=True, height=3)
    assert stroked("FLATTEN")[30, 30] == 3
    assert stroked("TERRACE")[30, 27:34].tolist() == [15] * 7
    assert 0.02 < (stroked("NOISE") - slope)[25:35, 25:35].std() < 0.4
    ramp = stroked("RAMP", (30, 10, 0), end=(30, 50, 20))
    assert_allclose(ramp[10:51, 25], np.arange(41) / 2, atol=1e-4)

    image = bpy.data.images.new("half", 2, 2, float_buffer=True)
    image.pixels = np.repeat([[0, 0, 0, 1], [1, 1, 1, 1]], 2, axis=0).ravel()
    set_brush(alpha=image)
    assert_allclose((stroked("RAISE") - slope)[[20, 30, 40], 22], [0, 0.8, 1.6], atol=1e-4)
    set_brush(alpha=None)

    ops.stroke(brush="RAISE", start=(30, 30, 0))
    ops.stroke(brush="HOLE", start=(30, 30, 0))
    assert np.isnan(heights_of(obj)[30, 30])
    ops.stroke(brush="MASK", start=(30, 30, 0))
    assert_array_equal(heights_of(obj), slope)
    ops.clear_layer_mask()
    assert np.isnan(heights_of(obj)[30, 30])
    ops.stroke(brush="ERASE", start=(30, 30, 0))
    assert_array_equal(heights_of(obj), slope)
    assert len(obj.quadterra.regions) == 1


def test_the_base_stays_editable_beneath_the_layers(ops, tmp_path):
    ops.generate(seed=1, size=33, preset="MOUNTAINS")
    obj, before = bpy.context.object, heights_of(bpy.context.object)
    set_brush(radius=90)
    ops.stroke(brush="RAISE", start=(200, 200, 0))
    lift = heights_of(obj) - before
    ops.regenerate(seed=2)
    other = core.generate(seed=2, size=33, preset="mountains")
    assert_allclose(heights_of(obj), other.window(other.bounds) + lift, atol=1e-3)

    np.save(tmp_path / "patch.npy", np.full((5, 5), 21, np.float32))
    ops.add_source(filepath=str(tmp_path / "patch.npy"))
    revision = obj.quadterra.content
    ops.reload()
    assert obj.quadterra.content == revision
    ops.edit_source(index=0, exaggeration=2)
    ops.regenerate(seed=3)
    assert heights_of(obj)[2, 2] == 42

    core.write_heightmap(core.from_heights(hills()), path := str(tmp_path / "hills.tif"))
    ops.import_heightmap(filepath=path)
    obj = bpy.context.object
    ops.edit_source(cell_size=3)
    ops.stroke(brush="RAISE", start=(90, 90, 0))
    before = heights_of(obj)
    ops.export_source(filepath=path)
    ops.reload()
    assert terrain_of(obj).cell_size == (3, 3)
    assert_array_equal(heights_of(obj), before)
