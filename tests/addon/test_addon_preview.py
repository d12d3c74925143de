"""Which tiles are shown, loaded and rendered."""

import math

import numpy as np
import pytest
from helpers import blender
from helpers.blender import add_camera, bpy, built, built_voxels, hills, levels, shown, top

ops = blender.ops


def following(ops, tmp_path, location, **settings):
    obj = built(ops, tmp_path)
    obj.quadterra.preview.cull = False
    obj.quadterra.preview.camera = camera = add_camera(location)
    for name, value in settings.items():
        setattr(obj.quadterra.preview, name, value)
    return obj, camera


def area(tiles):
    return sum((16 << level) ** 2 for level in levels(tiles))


def test_tiles_switch_as_the_camera_moves_and_freeze(ops, tmp_path):
    obj, camera = following(ops, tmp_path, (32, 32, 5000))
    assert levels(shown(obj)) == [2]
    seen = set()
    for height in np.geomspace(3000, 30, 25):
        camera.location = 2, 2, height
        ops.update_preview()
        assert area(shown(obj)) == 64**2
        seen.add(len(shown(obj)))
    assert len(seen) >= 3 and levels(shown(obj))[0] == 0
    near, obj.quadterra.preview.freeze = shown(obj), True
    camera.location.z = 5000
    ops.update_preview()
    assert shown(obj) == near


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_the_root_gives_way_where_its_error_covers_the_pixels(ops, tmp_path, kind, scale):
    from quadterra.addon.data import sessions

    obj, camera = following(ops, tmp_path, (32 * scale, 32 * scale, 9000))
    obj.scale, camera.data.type, root = (scale,) * 3, kind, sessions.tiles_of(obj).root
    # 1920 pixels across a sensor of 36 mm behind a lens of 50 mm; 4 pixels are allowed.
    width = root.error * scale * 1920 / 4
    for factor, is_refined in (1.02, False), (0.98, True):
        camera.data.ortho_scale = width * factor
        camera.location.z = root.box.high[2] * scale + width * factor * 50 / 36
        ops.update_preview()
        assert (len(shown(obj)) > 1) == is_refined


def test_culling_hides_what_is_behind(ops, tmp_path):
    _, camera = following(ops, tmp_path, (40, 32, 30), cull=True, screen_error=0.1)
    camera.rotation_euler = math.pi / 2, 0, -math.pi / 2
    ops.update_preview()
    assert top(60, 33) and not top(10, 33)


def test_switch_boxes_load_and_unload(ops, tmp_path):
    obj, camera = following(ops, tmp_path, (32, 32, 5000), mode="BOXES", loading="VISIBLE")
    assert (len(obj.children), len(bpy.data.meshes), len(bpy.data.materials)) == (1, 1, 1)
    camera.location = 2, 2, 25
    bpy.context.scene.frame_set(2)
    assert area(shown(obj)) == 64**2 and levels(shown(obj))[0] == 0
    camera.location.z = 5000
    ops.update_preview()
    assert (len(obj.children), len(bpy.data.meshes), len(bpy.data.materials)) == (1, 1, 1)


@pytest.mark.parametrize("loading", ["ALL", "VISIBLE"])
def test_tiles_follow_an_animated_camera(ops, tmp_path, loading):
    obj, camera = following(ops, tmp_path, (0, 0, 0), loading=loading, screen_error=0.1)
    for frame, height in enumerate([1e7, 60, 1e7, 60], 1):
        camera.location = 32, 32, height
        camera.keyframe_insert("location", frame=frame)
    for frame, wanted in enumerate([[2], [0] * 16] * 2, 1):
        bpy.context.scene.frame_set(frame)
        assert levels(shown(obj)) == wanted


def test_a_large_terrain_loads_only_what_it_shows(ops, tmp_path, monkeypatch):
    monkeypatch.setattr("quadterra.addon.preview.updating.RESIDENT_TILES", 10)
    assert levels(built(ops, tmp_path).children) == [2]


@pytest.mark.parametrize("loading", ["ALL", "VISIBLE"])
def test_each_frame_renders_the_tiles_of_its_camera(ops, tmp_path, loading):
    obj = built(ops, tmp_path)
    preview = obj.quadterra.preview
    preview.loading, preview.render_error, camera = loading, 0.1, add_camera((0, 0, 0))
    for frame, place in enumerate([(32, 32, 5000), (8, 8, 40), (32, 32, 5000)], 1):
        camera.location = place
        camera.keyframe_insert("location", frame=frame)
    scene, frames = blender.prepare_render(tmp_path, 16), []
    scene.frame_end, scene.render.filepath = 3, str(tmp_path / "frame#")

    def note(*_):
        frames.append([tile for tile in obj.children if not tile.hide_render])
        frames[-1] = levels(frames[-1])[0], area(frames[-1])

    bpy.app.handlers.render_post.append(note)
    bpy.ops.render.render(animation=True)
    bpy.app.handlers.render_post.remove(note)
    assert frames == [(2, 64**2), (0, 64**2), (2, 64**2)]
    assert blender.read_image(tmp_path / "frame2.png")[..., 3].min() == 1


def test_motion_blur_keeps_one_choice_for_the_whole_frame(ops, tmp_path):
    obj = built(ops, tmp_path)
    obj.quadterra.preview.render_error, camera = 0.1, add_camera((0, 0, 0))
    for frame, height in enumerate([9000, 40, 9000]):
        camera.location = 8, 8, height
        camera.keyframe_insert("location", frame=frame)
    scene, moments = blender.prepare_render(tmp_path, 16), []
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 2

    def note(_, depsgraph):
        if depsgraph.mode == "RENDER":
            moments.append(levels(tile for tile in obj.children if not tile.hide_render))

    bpy.app.handlers.frame_change_post.append(note)
    bpy.ops.render.render()
    bpy.app.handlers.frame_change_post.remove(note)
    assert len(moments) > 2 and moments[0][0] == 0 and moments == moments[:1] * len(moments)


def test_a_render_between_the_steps_of_other_work_doubles_no_tile(ops, tmp_path):
    from quadterra.addon.jobs import tasks
    from quadterra.addon.preview import updating

    errors = {"screen_error": 0.1, "render_error": 0.1}
    obj, camera = following(ops, tmp_path, (32, 32, 1e7), loading="VISIBLE", **errors)
    ops.update_preview()
    camera.location.z = 60
    steps = updating.update(obj, tasks.here)
    next(steps)
    blender.rendered(tmp_path, 16)
    list(steps)
    assert levels(obj.children) == [0] * 16 + [2] and area(shown(obj)) == 64**2


def test_applying_the_transform_leaves_all_depths_in_line(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=32)
    obj.scale, obj.location = (2, 2, 3), (10, 0, 5)
    bpy.ops.object.transform_apply()
    ops.build(tile_size=8)
    assert len(obj.children) > 5
    wanted = [[2, 0, 0, 10], [0, 2, 0, 0], [0, 0, 3, 5], [0, 0, 0, 1]]
    bpy.context.view_layer.update()
    assert all(np.allclose(part.matrix_world, wanted) for part in (obj, *obj.children))


def test_a_render_shows_the_finer_tiles_themselves(ops, tmp_path):
    heights = np.zeros((65, 65), np.float32)
    heights[33, 31] = 30
    obj = built(ops, tmp_path, heights)
    obj.quadterra.preview.loading = "VISIBLE"
    add_camera((31, 21, 15), (math.pi / 2, 0, 0))
    assert levels(obj.children) == [2]
    assert blender.rendered(tmp_path)[16, 16, 3] == 1


def test_textures_are_shown_the_right_way_round(ops, tmp_path):
    from PIL import Image

    quarters = np.uint8([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (120, 120, 120)]])
    Image.fromarray(quarters.repeat(32, 0).repeat(32, 1)).save(tmp_path / "photo.png")
    built(ops, tmp_path, np.zeros((65, 65), np.float32), drape=str(tmp_path / "photo.png"))
    add_camera((32, 32, 88))
    assert np.allclose(blender.rendered(tmp_path)[24::-16, 8::16, :3], quarters / 255, atol=0.07)


def test_make_real_leaves_ordinary_objects(ops, tmp_path):
    obj = built(ops, tmp_path)
    ops.make_real(tiles="DEPTH", depth=1)
    real, ground = bpy.data.collections["hills Real"].objects[:], top(30.1, 30.2)
    assert len(real) == 4 and not shown(obj) and all(tile.hide_render for tile in obj.children)
    assert not any(tile.parent or tile.keys() or tile.data.keys() for tile in real)
    ops.stroke(brush="RAISE", start=(30, 30, 0))
    assert top(30.1, 30.2) == ground == pytest.approx(hills()[34, 30], abs=1)
    assert real[0].data.materials[0].node_tree.nodes.active.image.packed_file


@pytest.mark.parametrize("name", ["3DTILES", "QUADLOD"])
@pytest.mark.parametrize("make", [built, built_voxels])
def test_an_export_is_previewed(ops, tmp_path, make, name):
    make(ops, tmp_path)
    ground = top(11.4, 11.3)
    add_camera((12, 12, 45))
    picture = blender.rendered(tmp_path)
    ops.export(directory=str(tmp_path / "out"), format=name)
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.import_export(directory=str(tmp_path / "out"))
    obj = bpy.context.object
    assert levels(obj.children) == [2]
    obj.quadterra.preview.depth, obj.quadterra.preview.mode = 2, "DEPTH"
    assert top(11.4, 11.3) == pytest.approx(ground, abs=0.01)
    add_camera((12, 12, 45))
    # QuadLOD's textures have sunlight in them.
    assert abs(blender.rendered(tmp_path) - picture).mean() < (0.1 if name == "QUADLOD" else 0.02)


def test_tints(ops, tmp_path):
    from quadterra.addon.preview import tints
    from quadterra.core import Rect

    obj = built(ops, tmp_path)
    ops.add_material()
    obj.quadterra.materials[0].traits = "wet"
    bpy.context.scene.quadterra.strength = 1
    for brush in "PAINT", "DETAIL", "FLATTEN":
        ops.stroke(brush=brush, start=(48, 16, 20), rebuild=False)
    for tint in "TRAIT", "DETAIL", "FIDELITY":
        pixels = tints.from_above(blender.terrain_of(obj), Rect(32, 0, 65, 65), 0, tint, "wet")
        y, x = np.nonzero((pixels != pixels[0, 0]).any(axis=2))
        assert (x.mean(), y.mean()) == pytest.approx((16, 16), abs=1)


def test_tiles_switch_around_an_edit_while_it_is_built(ops, tmp_path):
    from quadterra.addon.preview import updating
    from quadterra.core.support.steps import Progress

    def endless(*_):
        while True:
            yield Progress("Waiting", 0, 1)

    obj, camera = following(ops, tmp_path, (8, 8, 30), loading="VISIBLE")
    ops.stroke(brush="HOLE", start=(8, 8, 0), rebuild=False)
    steps, counts = updating.update(obj, endless), []
    for place in (32, 32, 5000), (56, 56, 40):
        camera.location = place
        for _ in range(25):
            next(steps)
            assert area(shown(obj)) == 64**2 and top(8.1, 8.2) is None
        counts.append(len(shown(obj)))
    assert counts[0] == 7 < counts[1]
