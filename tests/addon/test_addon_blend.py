"""The terrain behaves like Blender's own data."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import quadterra
from conftest import ROOT
from helpers import blender
from helpers.blender import (
    bpy,
    built,
    built_voxels,
    heights_of,
    hills,
    imported,
    shown,
    terrain_of,
    top,
)
from PIL import Image
from quadterra import core
from quadterra.core.support.steps import finish

ops = blender.ops

VERSION_1 = ROOT / "tests" / "samples" / "version1.blend"


def reopen(path):
    """As in a new Blender, which has no cache."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    quadterra.unregister()
    quadterra.register()
    bpy.ops.wm.open_mainfile(filepath=str(path))


def append(path, kind, name):
    bpy.ops.wm.append(directory=f"{path}/{kind}/", filename=name)


def linked(path, kind="Collection"):
    """Save the scene as a library, and link its terrain into a new file."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{path}/{kind}/", filename="hills", instance_collections=False)
    return bpy.data.objects["hills"]


def test_it_survives_reopening_without_its_source(ops, tmp_path):
    obj = built(ops, tmp_path)
    ops.stroke(brush="RAISE", start=(30, 30, 0))
    ops.add_material()
    obj.quadterra.materials[0].label = "moss"
    edited, ground = heights_of(obj), top(30.1, 30.2)
    (tmp_path / "hills.npy").unlink()
    reopen(tmp_path / "a.blend")
    obj = bpy.data.objects["hills"]
    assert np.array_equal(heights_of(obj), edited)
    assert (top(30.1, 30.2), obj.quadterra.materials[0].label) == (ground, "moss")
    ops.export(directory=str(tmp_path / "out"))
    about = json.loads((tmp_path / "out" / "tileset.json").read_text())["extras"]["quadterra"]
    assert about["max_error"] == 0.05


def test_unloaded_tiles_return_after_reopening(ops, tmp_path):
    preview = built(ops, tmp_path).quadterra.preview
    preview.loading = "VISIBLE"
    reopen(tmp_path / "a.blend")
    obj = bpy.data.objects["hills"]
    assert len(obj.children) == 1
    obj.quadterra.preview.depth, obj.quadterra.preview.mode = 2, "DEPTH"
    assert top(20.001, 20.002) == pytest.approx(hills()[44, 20], abs=0.06)


def test_undo_and_redo(ops, tmp_path):
    built(ops, tmp_path)
    bpy.ops.ed.undo_push()
    ops.stroke(brush="RAISE", start=(30, 30, 0))
    raised = top(30.1, 30.2)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert np.array_equal(heights_of(bpy.data.objects["hills"]), hills()[::-1])
    assert top(30.1, 30.2) < raised - 0.05
    bpy.ops.ed.redo()
    assert top(30.1, 30.2) == raised
    bpy.ops.ed.undo()
    ops.stroke(brush="RAISE", start=(5, 5, 0))
    assert heights_of(bpy.data.objects["hills"])[30, 30] == hills()[34, 30]


def test_an_edit_replaces_only_its_own_region(ops, tmp_path):
    built(ops, tmp_path, np.arange(1200, dtype=np.float32).reshape(2, 600), tile_size=1024)
    ops.stroke(brush="RAISE", start=(20, 0, 0))
    before = {text.name for text in bpy.data.texts if not text.filepath}
    ops.stroke(brush="RAISE", start=(20, 0, 0))
    after = {text.name for text in bpy.data.texts if not text.filepath}
    assert (len(before), len(after), len(before & after)) == (3, 3, 2)


def test_a_duplicate_is_its_own_terrain(ops, tmp_path):
    first = built_voxels(ops, tmp_path)
    bpy.ops.object.duplicate()
    second = bpy.context.object
    second.name, second.location.x = "twin", 100
    bpy.context.view_layer.update()
    bpy.context.scene.quadterra.radius = 2
    ops.stroke(brush="CARVE", start=(130.5, 30.5, 3.5))
    assert (top(30.4, 30.3), top(130.4, 30.3), top(111.4, 11.3)) == (4, 1, 8)
    second.quadterra.materials[0].color = 1, 0, 0, 1
    assert tuple(first.quadterra.materials[0].color) != (1, 0, 0, 1)
    assert shown(first)[0].data.materials[0] != shown(second)[0].data.materials[0]


def test_a_moved_scaled_and_renamed_terrain_is_edited_in_place(ops, tmp_path):
    obj = built(ops, tmp_path)
    obj.name, obj.location, obj.scale = "other", (100, 0, 5), (2, 2, 2)
    bpy.context.view_layer.update()
    bpy.context.scene.quadterra.radius = 8
    ops.stroke(brush="RAISE", start=(140, 60, 0))
    y, x = np.nonzero(heights_of(obj) != hills()[::-1])
    assert (x.min(), x.max(), y.min(), y.max()) == (17, 23, 27, 33)
    assert top(140.001, 60.002) == pytest.approx(5 + 2 * heights_of(obj)[30, 20], abs=0.12)


@pytest.mark.parametrize("kind", ["Object", "Collection"])
def test_appending(ops, tmp_path, kind):
    built(ops, tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    append(tmp_path / "a.blend", kind, "hills")
    ops.stroke(brush="RAISE", start=(5, 5, 0))
    obj = bpy.data.objects["hills"]
    assert len(obj.children) == 21
    assert top(40.001, 40.002) == pytest.approx(hills()[24, 40], abs=0.06)


def test_deleting_the_terrain_deletes_its_data(ops, tmp_path):
    built(ops, tmp_path)
    bpy.ops.object.delete()
    reopen(tmp_path / "a.blend")
    data = bpy.data
    assert not (data.objects or data.meshes or data.materials or data.images or data.texts)


def test_a_later_version_and_damage_are_named(ops, tmp_path):
    state = built(ops, tmp_path).quadterra
    header = state.header
    state.header, state.revision = json.dumps(json.loads(header) | {"version": 99}), "later"
    with pytest.raises(RuntimeError, match="version 99"):
        ops.build()
    state.header = header
    state.regions[0].block = None
    bpy.data.batch_remove(bpy.data.texts[:])
    reopen(tmp_path / "a.blend")
    with pytest.raises(RuntimeError, match="is missing"):
        ops.build()


def test_a_file_of_version_1(ops, tmp_path):
    """Blender 4.2 wrote it: 17² heights x + 2y with a hole and rules, and a cube of 4³ voxels."""
    with bpy.data.libraries.load(str(VERSION_1)) as (_, wanted):
        wanted.collections = ["slope", "cube"]
    for collection in wanted.collections:
        bpy.context.scene.collection.children.link(collection)
    slope, cube = bpy.data.objects["slope"], bpy.data.objects["cube"]
    y, x = np.indices((17, 17))
    expected = np.where(np.hypot(x - 8, y - 8) <= 1.5, np.nan, x + 2 * y)
    assert np.array_equal(heights_of(slope), expected, equal_nan=True)
    assert [entry.label for entry in slope.quadterra.materials] == ["grass", "sand", "snow", "rock"]
    assert (len(slope.quadterra.rules), slope.quadterra.building.quality) == (4, "DRAFT")
    assert terrain_of(cube).facts()["voxels"] == 64
    for obj in slope, cube:
        ops.select(name=obj.name)
        ops.stroke(brush="RAISE" if obj == slope else "CARVE", start=(99, 99, 0))
        ops.export(directory=str(tmp_path / obj.name))
    assert not slope.quadterra.building.use_geoid_offset
    assert slope.quadterra.building.is_property_set("use_geoid_offset")
    assert (top(12.25, 2.5), top(-8.4, 1.3)) == (pytest.approx(17.25, abs=0.02), 4)
    assert not re.search(rb"/(tmp|work|home|root)/", VERSION_1.read_bytes())


def test_a_full_copy_of_the_scene_has_its_own_tiles(ops, tmp_path):
    first = built(ops, tmp_path)
    bpy.ops.scene.new(type="FULL_COPY")
    second = bpy.context.scene.objects["hills.001"]
    ops.stroke(brush="HOLE", start=(30, 30, 0))
    assert (top(30.1, 30.2), len(second.children), len(bpy.context.scene.objects)) == (None, 21, 22)
    bpy.context.window.scene = first.users_scene[0]
    assert top(30.1, 30.2) == pytest.approx(hills()[34, 30], abs=0.3)


@pytest.mark.parametrize("way", ["imported again", "made local"])
def test_a_local_terrain_outlives_a_library_with_the_same_ground(ops, tmp_path, way):
    imported(ops, tmp_path)
    linked(tmp_path / "library.blend", "Object").select_set(True)
    if way == "made local":
        bpy.ops.object.make_local(type="SELECT_OBJECT")
    else:
        imported(ops, tmp_path)
    (tmp_path / "library.blend").unlink()
    reopen(tmp_path / "a.blend")
    assert np.array_equal(heights_of(bpy.data.objects["hills", None]), hills()[::-1])


def test_linked_terrains_and_overrides_are_not_edited(ops, tmp_path):
    imported(ops, tmp_path)
    collection = linked(tmp_path / "library.blend").users_collection[0]
    with pytest.raises(RuntimeError, match="linked terrain local first"):
        ops.add_material()
    scene, view_layer = bpy.context.scene, bpy.context.view_layer
    collection.override_hierarchy_create(scene, view_layer, do_fully_editable=True)
    view_layer.objects.active = bpy.data.objects["hills", None]
    with pytest.raises(RuntimeError, match="linked terrain local first"):
        ops.add_material()


@pytest.mark.parametrize("is_stopped", [False, True])
def test_saving_and_purging_at_every_step_of_an_import(ops, tmp_path, is_stopped):
    from quadterra.addon.data import creating
    from quadterra.addon.jobs import tasks
    from quadterra.addon.jobs.transfer import pack

    heights = np.arange(2200, dtype=np.float32).reshape(2, 1100)
    steps = creating.add_terrain(finish(pack(core.from_heights(heights), tmp_path)), tasks.here)
    for progress in steps:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        bpy.data.orphans_purge()
        if is_stopped and progress == ("Storing", 2, 3):
            break
    if is_stopped:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
        assert not (bpy.data.texts or bpy.data.objects)
    else:
        assert np.array_equal(heights_of(bpy.context.object), heights[::-1])


def test_relative_paths_need_a_saved_file_and_move_with_it(ops, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imported(ops, tmp_path).quadterra.directory = "//tiles"
    with pytest.raises(RuntimeError, match="never saved"):
        ops.export()
    assert not (tmp_path / "tiles").exists()
    (tmp_path / "a").mkdir()
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a" / "photo.png")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a" / "map.blend"))
    bpy.context.object.quadterra.building.drape = "//photo.png"
    ops.build(quality="DRAFT")
    bpy.ops.wm.save_mainfile()
    (tmp_path / "a").rename(tmp_path / "b")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "b" / "map.blend"))
    ops.stroke(brush="HOLE", start=(30, 30, 0))
    assert top(30.1, 30.2) is None
    ops.export()
    assert (tmp_path / "b" / "tiles" / "tileset.json").exists()


def project(ops, folder, typed):
    """A saved file whose source, material map, drape and export lie beside it."""
    folder.mkdir()
    np.save(folder / "hills.npy", hills(9))
    Image.new("RGB", (9, 9), "red").save(folder / "photo.png")
    bpy.context.preferences.filepaths.use_relative_paths = typed != "relative"
    if typed != "before saving":
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "map.blend"))
    start = "//" if typed == "relative" else f"{folder}/"
    ops.import_heightmap(filepath=f"{start}hills.npy", material_map=f"{start}photo.png")
    ops.build(drape=f"{start}photo.png", quality="DRAFT")
    ops.export(directory=f"{start}tiles")
    bpy.context.preferences.filepaths.use_relative_paths = True
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "map.blend"), relative_remap=True)


def paths_of(obj):
    state, (source,) = obj.quadterra, obj.quadterra.sources
    texts = source.files[0].path, source.companions[0].path, state.building.drape, state.directory
    return [Path(bpy.path.abspath(text)).resolve() for text in texts]


def paths_in(folder):
    return [folder / name for name in ("hills.npy", "photo.png", "photo.png", "tiles")]


@pytest.mark.parametrize("typed", ["relative", "in full", "before saving"])
def test_a_copied_project_uses_its_own_files(ops, tmp_path, typed):
    project(ops, tmp_path / "a", typed)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    shutil.rmtree(tmp_path / "a")
    np.save(tmp_path / "b" / "hills.npy", hills(9) + 5)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "b" / "map.blend"))
    assert paths_of(bpy.data.objects["hills"]) == paths_in(tmp_path / "b")
    ops.reload()
    ops.export()
    assert np.array_equal(heights_of(bpy.data.objects["hills"]), hills(9)[::-1] + 5)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("way", ["save as", "copy", "no remap", "absolute", "append", "make local"])
def test_paths_are_adjusted_as_blenders_own(ops, tmp_path, way):
    project(ops, tmp_path / "a", "relative")
    bpy.data.images.load("//photo.png").use_fake_user = True
    (tmp_path / "b").mkdir()
    file = str(tmp_path / "b" / "other.blend")
    if way == "absolute":
        bpy.ops.file.make_paths_absolute()
    elif way == "append":
        bpy.ops.wm.read_homefile(use_empty=True)
        append(tmp_path / "a" / "map.blend", "Object", "hills")
    elif way == "make local":
        linked(tmp_path / "a" / "map.blend", "Object").select_set(True)
        bpy.ops.object.make_local(type="SELECT_OBJECT")
    remap = way not in ("no remap", "absolute")
    bpy.ops.wm.save_as_mainfile(filepath=file, copy=way == "copy", relative_remap=remap)
    (tmp_path / "a" / "map.blend").unlink()
    bpy.ops.wm.open_mainfile(filepath=file)
    found = paths_of(bpy.data.objects["hills", None])
    assert found == paths_in(tmp_path / ("b" if way == "no remap" else "a"))
    if own := bpy.data.images.get("photo.png"):
        assert found[1] == Path(bpy.path.abspath(own.filepath)).resolve()
    if way == "save as":
        assert bpy.ops.file.pack_all() == {"FINISHED"}


def test_the_paths_of_version_1_are_taken_up(ops, tmp_path):
    state = imported(ops, tmp_path).quadterra
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "map.blend"))
    state["directory"] = "//tiles"
    assert state.directory == "//tiles"
    (tmp_path / "b").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "b" / "map.blend"))
    assert state.directory == "//../tiles"


@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_duplicate_has_no_folder_to_export_to(ops, tmp_path, is_reopened):
    imported(ops, tmp_path, hills(9))
    ops.export(directory=str(tmp_path / "out"))
    bpy.ops.object.duplicate()
    bpy.context.object.name = "a twin"
    if is_reopened:
        reopen(tmp_path / "a.blend")
    with pytest.raises(RuntimeError, match="No file or folder"):
        ops.export()
    ops.select(name="hills")
    assert ops.export() == {"FINISHED"}


def test_save_world_tells_a_terrain_from_its_namesake(ops, tmp_path):
    def save_edited(**more):
        ops.stroke(brush="RAISE", start=(4, 4, 0))
        ops.save_world(directory=str(tmp_path / "world"), **more)
        saved = core.load(tmp_path / "world")
        assert np.array_equal(saved.window(saved.bounds), heights_of(bpy.context.object))

    imported(ops, tmp_path, hills(9))
    save_edited()
    save_edited()
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.import_world(directory=str(tmp_path / "world"))
    save_edited()
    bpy.ops.wm.read_homefile(use_empty=True)
    imported(ops, tmp_path, hills(9))
    with pytest.raises(RuntimeError, match="another terrain named 'hills'"):
        save_edited()
    save_edited(replace=True)


def test_a_terrain_that_a_script_deleted_does_not_render(ops, tmp_path):
    obj = built(ops, tmp_path, hills(17))
    blender.add_camera((8, 8, 40))
    assert blender.rendered(tmp_path, 8)[..., 3].any()
    bpy.data.objects.remove(obj)
    assert not blender.rendered(tmp_path, 8)[..., 3].any()


@pytest.mark.parametrize("chosen", ["first", "second"])
def test_a_stamp_goes_to_the_terrain_that_was_used_last(ops, tmp_path, chosen):
    terrains = {name: imported(ops, tmp_path, name=name) for name in ("first", "second")}
    bpy.context.view_layer.objects.active = terrains[chosen]
    ops.add_material()
    terrains[chosen].name = "renamed"
    bpy.ops.mesh.primitive_cube_add(location=(20, 30, 99))
    ops.stamp()
    assert [name for name, obj in terrains.items() if heights_of(obj).max() == 100] == [chosen]


def test_undo_returns_to_each_state_of_a_random_session(ops, tmp_path):
    def terrains():
        return [obj for obj in bpy.context.scene.objects if obj.quadterra.kind]

    def state():
        return {o.name: (heights_of(o).tobytes(), terrain_of(o).palette) for o in terrains()}

    random = np.random.default_rng(1)
    actions = [
        lambda: ops.stroke(brush="RAISE", start=(random.random() * 16, 9, 0)),
        lambda: append(tmp_path / "library.blend", "Collection", "hills"),
        lambda: len(terrains()) > 1 and bpy.ops.object.delete(),
        lambda: bpy.data.orphans_purge(do_recursive=True),
        lambda: bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend")),
        bpy.ops.object.duplicate,
        ops.add_material,
        ops.reload,
    ]
    built(ops, tmp_path, hills(17))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    states = []
    for number in random.permutation(3 * len(actions)) % len(actions):
        bpy.ops.ed.undo_push()
        states.append(state())
        ops.select(name=terrains()[random.integers(len(terrains()))].name)
        actions[number]()
    bpy.ops.ed.undo_push()
    for before in reversed(states):
        bpy.ops.ed.undo()
        assert state() == before
