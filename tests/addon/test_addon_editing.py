"""Brushes, stamps and the palette."""

import numpy as np
import pytest
from helpers import blender
from helpers.blender import (
    bpy,
    built,
    built_voxels,
    heights_of,
    hills,
    set_brush,
    shown,
    terrain_of,
    top,
)
from quadterra import core

ops = blender.ops

GROUND = hills()[::-1]
Y, X = np.indices(GROUND.shape)


@pytest.mark.parametrize("rebuild", [False, True])
def test_height_brushes_show_at_once(ops, tmp_path, rebuild):
    obj = built(ops, tmp_path)
    set_brush(radius=5, strength=1, softness=0.5)
    places = {"RAISE": (16, 16), "LOWER": (48, 16), "FLATTEN": (16, 48), "HOLE": (48, 48)}
    for brush, place in places.items():
        ops.stroke(brush=brush, start=(*place, 40), rebuild=rebuild)
    heights = heights_of(obj)
    far = np.all([np.hypot(X - x, Y - y) > 5 for x, y in places.values()], axis=0)
    assert np.array_equal(heights[far], GROUND[far])
    wanted = GROUND[16, 16] + 0.8, GROUND[16, 48] - 0.8, 40
    assert (heights[16, 16], heights[16, 48], heights[48, 16]) == pytest.approx(wanted)
    seen = [top(x + 1e-3, y + 2e-3) for x, y in places.values()]
    assert seen == [*(pytest.approx(z, abs=0.06) for z in wanted), None]


def test_smoothing_pressure_and_inverting(ops, tmp_path):
    rough = np.random.default_rng(0).random((65, 65), np.float32)
    obj = built(ops, tmp_path, rough, tile_size=64)
    set_brush(radius=10, strength=1, softness=0)
    ops.stroke(brush="SMOOTH", start=(10, 12, 0), end=(50, 12, 0), rebuild=False)
    ops.stroke(brush="RAISE", start=(30, 50, 0), pressure=0.25, invert=True, rebuild=False)
    assert heights_of(obj)[8:16, 10:50].std() < rough.std() / 5
    assert heights_of(obj)[50, 30] == pytest.approx(rough[14, 30] - 0.4, abs=1e-6)


def test_a_small_brush_shows_on_a_plain_of_one_coarse_tile(ops, tmp_path):
    obj = built(ops, tmp_path, np.zeros((129, 129), np.float32))
    assert len(obj.children) == 1
    set_brush(radius=2, strength=1)
    ops.stroke(brush="FLATTEN", start=(37, 37, 3), rebuild=False)
    assert top(37.001, 37.002) == pytest.approx(3, abs=0.02)
    assert sum((16 << level) ** 2 for level in blender.levels(shown(obj))) == 128**2


def test_painted_detail_adds_triangles(ops, tmp_path):
    obj = built(ops, tmp_path, max_error=1, tile_size=64)
    before = len(shown(obj)[0].data.polygons)
    set_brush(radius=20, strength=1)
    ops.stroke(brush="DETAIL", start=(32, 32, 0))
    assert len(shown(obj)[0].data.polygons) > 1.3 * before


@pytest.mark.parametrize("rebuild", [False, True])
def test_voxel_brushes_show_at_once(ops, tmp_path, rebuild):
    obj = built_voxels(ops, tmp_path)
    obj.quadterra.preview.mode, obj.quadterra.active_material = "DEPTH", 1
    set_brush(radius=1)
    for brush, place in ("ADD", (30, 5, 5)), ("CARVE", (5, 30, 3)), ("PAINT_VOXELS", (30, 30, 3)):
        ops.stroke(brush=brush, start=np.add(place, 0.5), rebuild=rebuild)
    ops.stroke(brush="ADD", start=(-20.5, 5.5, 0.5), rebuild=rebuild)
    terrain = terrain_of(obj)
    assert terrain.column(30, 5) == [(0, 4, 1), (4, 7, 2)]
    assert (terrain.column(5, 30), terrain.column(30, 30)) == ([(0, 2, 1)], [(0, 2, 1), (2, 4, 2)])
    if rebuild:
        obj.quadterra.preview.depth = 9
    assert (top(30.4, 5.3), top(5.4, 30.3), top(-20.6, 5.3), top(38.4, 38.3)) == (7, 2, 2, 4)


def test_a_stroke_that_is_abandoned_or_refused_changes_nothing(ops, tmp_path):
    from quadterra.addon.data import sessions
    from quadterra.addon.operators import strokes

    obj = built(ops, tmp_path)
    ground = top(30.1, 30.2)
    stroke = strokes.Stroke(obj, "HOLE", bpy.context.scene.quadterra, False)
    stroke.move_to(strokes.SurfacePoint((30, 30, 0)))
    assert top(30.1, 30.2) is None
    stroke.abandon()
    ops.update_preview()
    assert top(30.1, 30.2) == ground
    for brush, cause in ("PAINT", "palette is empty"), ("ADD", "made of heights"):
        with pytest.raises(RuntimeError, match=cause):
            ops.stroke(brush=brush, start=(30, 30, 0))
    assert np.array_equal(sessions.terrain_of(obj).window(core.Rect(0, 0, 65, 65)), GROUND)


@pytest.mark.parametrize(("mode", "level"), [("RAISE", 50), ("LOWER", 0), ("REPLACE", 50)])
def test_stamping_a_box(ops, tmp_path, mode, level):
    obj = built(ops, tmp_path, tile_size=64)
    bpy.ops.mesh.primitive_cube_add(location=(20, 30, 25), scale=(4, 6, 25))
    ops.stamp(mode=mode)
    inside = (abs(X - 20) <= 4) & (abs(Y - 30) <= 6)
    assert np.allclose(heights_of(obj), np.where(inside, level, GROUND))


def test_stamping_voxels(ops, tmp_path):
    obj = built_voxels(ops, tmp_path)
    bpy.ops.mesh.primitive_cube_add(location=(30, 30, 2), scale=(3, 2, 1))
    ops.stamp(mode="LOWER")
    assert terrain_of(obj).facts()["voxels"] == 40 * 40 * 4 + 64 - 6 * 4 * 2
    assert terrain_of(obj).column(27, 28) == [(0, 1, 1), (3, 4, 1)]


def test_flattening_along_a_curve(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=64)
    curve = bpy.data.curves.new("road", "CURVE")
    curve.dimensions, curve.bevel_depth = "3D", 2
    for y in 10, 40:
        points = curve.splines.new("POLY").points
        points.add(1)
        points[0].co, points[1].co = (0, y, 10, 1), (64, y, 42, 1)
    bpy.context.scene.collection.objects.link(road := bpy.data.objects.new("road", curve))
    bpy.context.view_layer.objects.active = road
    ops.flatten_along_curve(width=4, bank=3)
    heights, away = heights_of(obj), np.minimum(abs(Y - 10), abs(Y - 40))
    assert np.allclose(heights[away <= 2], 10 + X[away <= 2] / 2, atol=1e-3)
    assert np.array_equal(heights[away > 5], GROUND[away > 5])


@pytest.mark.parametrize("kind", ["voxels", "textured", "untextured"])
def test_a_colour_changes_without_remeshing(ops, tmp_path, kind):
    if kind == "voxels":
        obj = built_voxels(ops, tmp_path)
    else:
        obj = built(ops, tmp_path, np.zeros((65, 65), np.float32), textures=kind == "textured")
        ops.add_natural_materials()
    for tile in obj.children:
        tile.data.attributes.new("untouched", "INT", "POINT")
    obj.quadterra.materials[0].color = 0.8, 0.2, 0.4, 1
    _, tile, face = blender.hit(30.4, 30.3)
    u, v = tile.data.uv_layers[0].uv[tile.data.polygons[face].loop_start].vector
    image = tile.data.materials[0].node_tree.nodes.active.image
    pixels = np.reshape(image.pixels[:], (image.size[1], image.size[0], 4))
    seen = pixels[int(v * image.size[1]), int(u * image.size[0]), :3]
    assert np.allclose(seen, (0.8, 0.2, 0.4), atol=0.01)
    blender.add_camera((30, 30, 20))
    picture = blender.rendered(tmp_path)[..., :3]
    # Of a material with textures, the colour is the average.
    seen = picture.mean(axis=(0, 1)) if kind == "textured" else picture[16, 16]
    assert np.allclose(seen, (0.8, 0.2, 0.4), atol=0.08)
    assert all("untouched" in tile.data.attributes for tile in obj.children)


def test_an_entry_can_be_a_blender_material(ops, tmp_path):
    def material_at(x, y):
        _, tile, face = blender.hit(x, y)
        return tile.data.materials[tile.data.polygons[face].material_index]

    own = bpy.data.materials.new("brick")
    obj = built_voxels(ops, tmp_path)
    obj.quadterra.materials[1].material = own
    assert material_at(11.4, 11.3) == own != material_at(30.4, 30.3)
    ops.remove_material()
    assert obj.quadterra.materials[0].material == material_at(11.4, 11.3) == own
    assert top(30.4, 30.3) is None


def test_rules_traits_merging_and_files(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=64)
    state = obj.quadterra
    for color in (1, 0, 0, 1), (0, 0, 1, 1), (0, 0, 0.99, 1):
        ops.add_material()
        state.materials[-1].color = color
    ops.add_rule()
    state.rules[0].min_height = 25
    ops.merge_materials(similarity=0.99)
    terrain = terrain_of(obj)
    assert np.array_equal(terrain.material_window(terrain.bounds), (GROUND >= 25) * 2)
    state.materials[1].traits = "wet, cold"
    ops.toggle_trait(trait="fire")
    assert terrain_of(obj).palette.get(2).traits == {"wet", "cold", "fire"}

    ops.save_palette(filepath=str(tmp_path / "a.pal"))
    assert (tmp_path / "a.pal").read_bytes() == b"\0\2" + np.array(
        [1, 0, 0, 1, 0, 0, 1, 1], ">f4"
    ).tobytes()
    state.materials[1].color = 1, 1, 1, 1
    ops.load_palette(filepath=str(tmp_path / "a.pal"))
    assert (state.materials[1].color[:], state.materials[1].traits) == (
        (0, 0, 1, 1),
        "cold, fire, wet",
    )
    state.active_material = 0
    ops.add_rule()
    ops.move_rule(by=-1)
    assert [rule.material for rule in state.rules] == [1, 2]
    ops.remove_rule()
    assert [rule.material for rule in state.rules] == [2]


def test_a_stand_in_has_the_colours_of_the_tile_that_follows(ops, tmp_path):
    def colors():
        (tile,) = shown(obj)
        return np.array(tile.data.materials[0].node_tree.nodes.active.image.pixels[:])

    obj = built(ops, tmp_path, tile_size=64)
    ops.add_material()
    set_brush(radius=10)
    ops.stroke(brush="PAINT", start=(20, 40, 0), rebuild=False)
    at_once = colors()
    ops.update_preview()
    assert np.quantile(abs(at_once - colors()), 0.95) < 0.005


def test_smoothing_voxels_follows_the_majority_within_the_ball(ops, tmp_path):
    obj = built_voxels(ops, tmp_path)
    box = (4, 4, -2), (20, 20, 14)
    before = terrain_of(obj).cells(*box)
    set_brush(radius=4)
    ops.stroke(brush="SMOOTH_VOXELS", start=(10.5, 11.5, 5.5), rebuild=False)
    expected = before > 0
    for z, y, x in np.ndindex(before.shape):
        if (x - 6) ** 2 + (y - 7) ** 2 + (z - 7) ** 2 <= 16:
            expected[z, y, x] = (before[z - 1 : z + 2, y - 1 : y + 2, x - 1 : x + 2] > 0).sum() > 13
    after = terrain_of(obj).cells(*box)
    assert np.array_equal(after > 0, expected) and (after != before).any()
    assert np.array_equal(after[expected & (before > 0)], before[expected & (before > 0)])


def test_only_the_rebuild_after_a_stroke_keeps_the_automatic_error(ops, tmp_path):
    from quadterra.addon.data import sessions

    obj = blender.imported(ops, tmp_path, np.zeros((65, 65), np.float32))
    ops.build(tile_size=16, quality="DRAFT")
    flat = sessions.tiles_of(obj).max_error
    with sessions.editing(obj) as terrain:
        core.edits.raise_ground(terrain, core.Circle(30, 30, 5), 80, falloff=20)
    ops.update_preview()
    assert not sessions.is_stale(obj) and sessions.tiles_of(obj).max_error == flat
    fresh = core.build(terrain_of(obj), tile_size=16, quality="draft").max_error
    ops.export(directory=str(tmp_path / "out"))
    assert core.read_export(tmp_path / "out")[0].max_error == fresh > 10 * flat
    ops.build()
    assert sessions.tiles_of(obj).max_error == fresh


def test_a_rule_is_edited_by_name_and_written_for_an_engine(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=64)
    ops.add_natural_materials()
    ops.add_rule()
    rule = obj.quadterra.rules[-1]
    rule.material_name = "4"
    rule.map, rule.min_map, rule.map_blend, rule.height_noise = "HOLLOWS", 0.25, 0.1, 3
    assert bpy.types.UILayout.enum_item_name(rule, "material_name", rule.material_name) == "rock"
    made = terrain_of(obj).rules[-1]
    assert (made.material, made.map, made.min_map, made.map_blend) == (4, "hollows", 0.25, 0.1)
    assert (rule.map, rule.height_noise) == ("HOLLOWS", 3)
    ops.export_source(filepath=str(tmp_path / "a.raw"), preset="UNITY")
    core.write_heightmap(terrain_of(obj), tmp_path / "b.raw", preset="unity")
    for ending in ".raw", "_splat1.png":
        assert (tmp_path / f"a{ending}").read_bytes() == (tmp_path / f"b{ending}").read_bytes()
    ops.export_source(filepath=str(tmp_path / "masks"), preset="MASKS")
    assert (tmp_path / "masks" / "grass.png").exists()
