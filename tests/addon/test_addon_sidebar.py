"""What the sidebar says, and its tools for voxels."""

import re

import numpy as np
import pytest
from conftest import ROOT
from helpers import blender
from helpers import voxel_samples as voxels
from helpers.blender import bpy, built, built_voxels, set_brush, terrain_of
from quadterra import core

ops = blender.ops


def cells_of(obj):
    return terrain_of(obj).cells((0, 0, 0), (40, 40, 12))


def test_a_box_keeps_only_its_last_size_and_the_eyedropper_finds_it(ops, tmp_path):
    from quadterra.addon.operators.strokes import Stroke, SurfacePoint

    obj = built_voxels(ops, tmp_path)
    wanted, obj.quadterra.active_material = cells_of(obj), 1
    set_brush(thickness=3)
    with Stroke(obj, "BOX", bpy.context.scene.quadterra, inverted=False) as stroke:
        for x, y in (20.5, 20.5), (35.5, 35.5), (24.5, 18.5):
            stroke.move_to(SurfacePoint((x, y, 4), (0, 0, 1)))
    wanted[4:7, 18:21, 20:25] = 2
    assert np.array_equal(cells_of(obj), wanted)

    set_brush(thickness=1)
    ops.stroke(brush="BOX", start=(1.5, 2.5, 3.5), end=(5.5, 3.5, 2.5), invert=True)
    wanted[2:4, 2:4, 1:6] = 0
    assert np.array_equal(cells_of(obj), wanted)

    for height, index in (1.5, 1), (5.5, 2):
        ops.pick_material(location=(22.5, 19.5, height))
        assert obj.quadterra.paint == index
    with pytest.raises(RuntimeError, match="no material at that place"):
        ops.pick_material(location=(22.5, 19.5, 30))


def test_a_road_takes_its_material_by_name_and_the_eyedropper_finds_the_seabed(ops):
    ops.generate(size=33)
    obj = bpy.context.object
    ops.add_layer(kind="ROAD")
    obj.quadterra.layer.settings.material_name = "2"
    assert terrain_of(obj).layers[-1].material == 2
    ops.pick_material(location=(0, 0, 0))
    assert terrain_of(obj).palette.get(obj.quadterra.paint).name == "seabed"


def test_the_list_has_short_names_and_only_the_colours_in_use(ops, tmp_path):
    from quadterra.addon.ui import palette_panel, swatches

    cells = [(0, 0, 0, 7), (1, 0, 0, 200)]
    voxels.saved(tmp_path / "two.vox", voxels.vox(voxels.model((2, 1, 1), cells)))
    ops.import_voxels(filepath=str(tmp_path / "two.vox"))
    ops.add_material()
    assert set(range(1, 257)) - palette_panel.unused_colors(bpy.context.object) == {7, 200, 256}
    for name, shown in ("minecraft:oak_log", "oak log"), ("Wall: old", "Wall: old"):
        assert swatches.short_name(core.Material((1, 1, 1, 1), name), 1) == shown


def test_messages_name_fields_and_no_options_of_the_command_line(ops):
    from quadterra.addon.data.wording import with_labels

    assert with_labels("a--crs.tif: use --crop, or --nodata constant (see --raw-size).") == (
        'a--crs.tif: use "Crop", or "Missing Data: Constant" (see "RAW Size").'
    )
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "core/sources").rglob("*.py"))
    flags = set(re.findall(r"(?<=[ (])--[a-z-]+", sources))
    assert flags and not [flag for flag in flags if "--" in with_labels(flag)]


def test_tiles_are_named_by_depth_and_make_real_takes_the_finest(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=32)
    for size in 16, 32:
        ops.build(tile_size=size)
        for tile in obj.children:
            depth = tile.users_collection[0].name.removeprefix("hills Depth ")
            assert re.fullmatch(rf"hills {depth}_\d+_\d+", tile.name)
    ops.make_real()
    names = {real.name for real in bpy.data.collections["hills Real"].objects}
    assert names == {f"hills Real 1_{x}_{y}" for x, y in np.ndindex(2, 2)}
