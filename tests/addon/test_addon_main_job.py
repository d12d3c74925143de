"""Import, build and export, as a script calls them."""

import json
import re
import subprocess
import sys
import time

import numpy as np
import pytest
import quadterra
from conftest import ROOT, files
from helpers import blender
from helpers.blender import bpy, built, built_voxels, heights_of, hills, imported, shown, top
from quadterra import core

ops = blender.ops


def test_tiles_are_objects_in_one_collection_per_depth(ops, tmp_path):
    obj = built(ops, tmp_path)
    counts = {c.name: len(c.objects) for c in obj.users_collection[0].children}
    assert counts == {"hills Depth 0": 1, "hills Depth 1": 4, "hills Depth 2": 16}
    assert len(shown(obj)) == 16
    assert not any(tile.data.copy().validate() for tile in obj.children)
    for x, y in np.random.default_rng(0).integers(1, 64, (30, 2)):
        assert top(x + 1e-3, y + 2e-3) == pytest.approx(hills()[64 - y, x], abs=0.06)


def test_objects_hold_the_arrays_that_the_function_gives(ops, tmp_path):
    obj = built(ops, tmp_path, quality="COMPACT", max_error=0.1)
    tiles = core.build(core.load(tmp_path / "hills.npy"), max_error=0.1, tile_size=16)
    for target in obj.children:
        mesh, data = tiles.mesh(tiles.tiles[core.Node(*target["quadterra_tile"])]), target.data
        assert np.array_equal([v.co for v in data.vertices], mesh.positions)
        assert np.array_equal([p.vertices for p in data.polygons], mesh.triangles)
        normals = np.array([n.vector for n in data.corner_normals])[: mesh.surface.size]
        assert np.allclose(normals, mesh.normals[mesh.surface.ravel()], atol=0.02)


@pytest.mark.parametrize("name", ["3dtiles", "quadlod", "x3d", "godot", "glb", "fbx"])
def test_export_writes_what_the_function_writes(ops, tmp_path, name):
    imported(ops, tmp_path, hills(33), cell_size=2.1)
    ops.build(max_error=0.3, tile_size=16, quality="DRAFT")
    ops.export(directory=str(tmp_path / "button"), format=name.upper())
    terrain = core.load(tmp_path / "hills.npy", cell_size=2.1)
    tiles = core.build(terrain, max_error=0.3, tile_size=16, quality="draft")
    core.export(tiles, tmp_path / "script", format=name)
    assert files(tmp_path / "button") == files(tmp_path / "script")


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("WEB", {"compress": True}),
        ("GLOBE", {"compress": True}),
        ("GODOT", {"format": "godot"}),
        ("UNITY", {"format": "fbx", "engine": "unity"}),
        ("UNREAL", {"format": "fbx", "engine": "unreal"}),
    ],
)
def test_a_preset_is_written_and_the_panel_repeats_it(ops, tmp_path, preset, settings):
    imported(ops, tmp_path, hills(9))
    ops.build(location=(45, 7))
    placement = "local" if preset == "WEB" else None
    tiles = core.build(core.load(tmp_path / "hills.npy"), location=(45, 7), placement=placement)
    core.export(tiles, tmp_path / "script", **settings)
    for given in {"directory": str(tmp_path / "button"), "preset": preset}, {}:
        ops.export(**given)
        assert files(tmp_path / "button") == files(tmp_path / "script")


def test_build_keeps_its_settings_and_can_return_to_automatic(ops, tmp_path):
    building = built(ops, tmp_path, max_error=0.7).quadterra.building
    ops.build(textures=False)
    assert (building.use_max_error, building.tile_size, building.quality) == (True, 16, "DRAFT")
    assert building.max_error == pytest.approx(0.7)
    ops.build(use_max_error=False, tile_size=64)
    assert not building.use_max_error
    assert [c.name for c in bpy.data.collections] == ["hills", "hills Depth 0"]
    assert len(bpy.data.meshes) == 1


def test_every_setting_is_a_property(ops):
    from quadterra.core.settings import BuildSettings, ExportSettings, ReadSettings

    kinds = {"import_heightmap": ReadSettings, "build": BuildSettings, "export": ExportSettings}
    for name, kind in kinds.items():
        properties = getattr(ops, name).get_rna_type().properties
        assert {option.name for option in kind.options()} <= set(properties.keys())


def test_voxels_are_exact(ops, tmp_path):
    built_voxels(ops, tmp_path)
    assert (top(11.4, 11.3), top(30.4, 30.3), top(41, 41)) == (8, 4, None)


def test_refusals_name_the_cause_and_change_nothing(ops, tmp_path):
    with pytest.raises(RuntimeError, match="Import or generate a terrain first"):
        ops.build()
    (tmp_path / "bad.tif").write_text("no raster")
    with pytest.raises(RuntimeError, match=r"^Error: bad\.tif"):
        ops.import_heightmap(filepath=str(tmp_path / "bad.tif"))
    assert not (bpy.data.objects or bpy.data.texts or bpy.data.collections)
    obj = built(ops, tmp_path)
    with pytest.raises(RuntimeError, match="tile_size is 100"):
        ops.build(tile_size=100)
    with pytest.raises(RuntimeError, match="did not write"):
        ops.export(directory=str(tmp_path))
    assert (obj.quadterra.building.tile_size, len(obj.children)) == (16, 21)


def test_exr_is_read_by_blender(ops, tmp_path, monkeypatch):
    core.write_heightmap(core.from_heights(hills()), tmp_path / "hills.exr")
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    images = len(bpy.data.images)
    ops.import_heightmap(filepath=str(tmp_path / "hills.exr"))
    assert np.array_equal(heights_of(bpy.context.object), hills()[::-1])
    assert len(bpy.data.images) == images


def test_disabling_leaves_nothing_behind(ops, tmp_path):
    from quadterra.addon.jobs import tasks

    def handlers():
        lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
        found = (f for listed in lists if isinstance(listed, list) for f in listed)
        return [f for f in found if f.__module__.startswith("quadterra")]

    built(ops, tmp_path)
    scratch = tasks.scratch("tiles")
    assert handlers()
    quadterra.unregister()
    try:
        assert not (handlers() or scratch.exists() or hasattr(bpy.types.Object, "quadterra"))
        assert not [name for name in dir(bpy.types) if name.startswith("QUADTERRA")]
    finally:
        quadterra.register()
    ops.export(directory=str(tmp_path / "out"))
    assert json.loads((tmp_path / "out" / "tileset.json").read_text())["root"]["children"]


def test_a_worker_does_the_same_and_can_be_stopped(ops, tmp_path):
    from quadterra.addon.jobs import tasks, work
    from quadterra.core.settings import ReadSettings
    from quadterra.core.support.steps import finish

    def load(name):
        return tasks.elsewhere(
            work.load, work.SourceFiles([tmp_path / name], ReadSettings()), tmp_path
        )

    np.save(tmp_path / "hills.npy", hills())
    terrain = finish(load("hills.npy")).open()
    assert np.array_equal(terrain.window(terrain.bounds), hills()[::-1])
    with pytest.raises(core.QuadTerraError, match="does not exist"):
        finish(load("none.npy"))
    (worker,), task = tasks._workers, tasks.Task(tasks.elsewhere(time.sleep, 60))
    task.advance()
    task.cancel()
    assert worker.process.poll() is not None


def test_a_second_blender_reads_exr(ops, tmp_path):
    from quadterra.addon.data import creating
    from quadterra.addon.jobs import tasks, work
    from quadterra.core.settings import ReadSettings
    from quadterra.core.support.steps import finish

    core.write_heightmap(core.from_heights(hills(9)), tmp_path / "hills.exr")
    source = work.SourceFiles([tmp_path / "hills.exr"], ReadSettings())
    run = creating.reader_for([source], tasks.elsewhere)
    packed = finish(run(work.load, source, tmp_path))
    assert np.array_equal(packed.open().window(core.Rect(0, 0, 9, 9)), hills(9)[::-1])
    assert [bool(worker.blender) for worker in tasks._workers] == [True]


def test_jobs_need_no_bpy():
    modules = "background, work"
    code = f"import sys; from quadterra.addon.jobs import {modules}; print('bpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_script_that_never_disables_it_ends_well(ops):
    code = (
        "import bpy; from quadterra import register; register(); bpy.ops.quadterra.generate(size=9)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_blend_cannot_name_a_scheduler(ops, tmp_path):
    """Opening someone's file must never send work to their address."""
    from quadterra.addon.data import sessions

    obj = built(ops, tmp_path, tile_size=64)
    state = obj.quadterra
    index = json.loads(state.tiles)
    index["building"]["scheduler"] = state.building.scheduler = "not an address"
    state.tiles, state.built = json.dumps(index), "another"
    assert sessions.tiles_of(obj).settings.scheduler is None
    assert sessions.settings_of(obj).scheduler is None


def test_every_icon_exists(ops):
    """Only a window draws the panels, and the bpy wheels have none."""
    known = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()
    code = "".join(path.read_text("utf-8") for path in (ROOT / "addon").rglob("*.py"))
    assert set(re.findall(r'icon="(\w+)"', code)) - set(known) == set()
