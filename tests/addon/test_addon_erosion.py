"""Erosion from the Layers panel."""

from helpers import blender
from helpers.blender import bpy, built, heights_of, terrain_of
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.addon.operators.layers import stale_layers
from quadterra.core.cli import main

ops = blender.ops


def test_erosion_runs_when_added_asked_or_exported_and_is_saved(ops, tmp_path):
    obj = built(ops, tmp_path)
    source = heights_of(obj)[::-1]
    ops.add_layer(kind="EROSION")
    first = heights_of(obj)
    assert_allclose(first[::-1], core.erode_heights(source).heights, atol=1e-4)
    flow = terrain_of(obj).map_window("flow", terrain_of(obj).bounds)

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    obj = bpy.data.objects["hills"]
    assert not stale_layers(obj) and flow.max() > 0.5
    assert_array_equal(terrain_of(obj).map_window("flow", terrain_of(obj).bounds), flow)

    obj.quadterra.layer.settings.amount = 1
    ops.update_preview()
    assert stale_layers(obj) == [0]
    assert_array_equal(heights_of(obj), first)
    ops.export(directory=str(tmp_path / "tiles"))
    ops.refresh_layers()
    assert not stale_layers(obj)
    assert_allclose(heights_of(obj)[::-1], core.erode_heights(source, amount=1).heights, atol=1e-4)
    ops.save_world(directory=str(tmp_path / "world"))
    assert main(["verify", str(tmp_path / "tiles"), str(tmp_path / "world")]) == 0


def test_a_hollow_that_is_dug_after_erosion_is_not_silted_up(ops, tmp_path):
    obj = built(ops, tmp_path)
    dig = {"brush": "LOWER", "start": (30, 30, 0), "end": (34, 30, 0)}
    ops.stroke(**dig)
    ops.add_layer(kind="EROSION")
    ops.stroke(**dig)
    assert [item.name for item in obj.quadterra.layers][1] == "Erosion" and not stale_layers(obj)
    assert obj.quadterra.active_layer == 2

    obj.quadterra.active_layer = 0
    ops.stroke(**dig)
    assert stale_layers(obj) == [1] and len(obj.quadterra.layers) == 3


def test_a_horizon_leaves_no_erosion_out_of_date(ops, tmp_path):
    obj = built(ops, tmp_path)
    ops.add_layer(kind="EROSION")
    site, eroded = terrain_of(obj).bounds, heights_of(obj)
    ops.extend_horizon(horizon=50)
    assert not stale_layers(obj)
    assert_allclose(terrain_of(obj).window(site), eroded, atol=1e-3)


def test_erosion_goes_beneath_a_road_which_keeps_its_curve(ops, tmp_path):
    obj = built(ops, tmp_path)
    ops.add_layer(kind="ROAD")
    curve = obj.quadterra.layers[0].object
    ops.add_layer(kind="EROSION")
    assert [type(layer).__name__ for layer in terrain_of(obj).layers] == ["Erosion", "Road"]
    assert [row.object for row in obj.quadterra.layers] == [None, curve]
    assert obj.quadterra.active_layer == 0 and not stale_layers(obj)
