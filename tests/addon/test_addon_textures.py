"""Textures in the palette panel, and on the tiles in Blender."""

import json

import bpy
import numpy as np
import pytest
import quadterra
from helpers import blender
from helpers.blender import add_camera, built, rendered, terrain_of
from PIL import Image

ops = blender.ops

RED, BLUE = (200, 40, 30), (30, 60, 190)
HALVES = np.uint8([[RED] * 8 + [BLUE] * 8] * 16)


def painted_plain(ops, folder):
    """Its one material lies everywhere."""
    obj = built(ops, folder, np.zeros((33, 33), np.float32))
    ops.add_material()
    ops.add_rule()
    Image.fromarray(HALVES).save(folder / "halves.png")
    return obj, obj.quadterra.materials[0]


def west_and_east(folder, height=10):
    """The colours at x = 10 and 14, from above."""
    camera = add_camera((12, 12, height))
    camera.data.type, camera.data.ortho_scale = "ORTHO", 8
    return rendered(folder, 16)[4:12, [4, 12], :3].mean(axis=0) * 255


def is_halved(colors):
    return np.abs(colors - [RED, BLUE]).max() < 22


def test_an_image_shows_at_its_size_and_is_kept_in_the_file(ops, tmp_path):
    obj, entry = painted_plain(ops, tmp_path)
    for tile in obj.children:
        tile.data.attributes.new("untouched", "INT", "POINT")
    ops.load_texture(map="color", filepath=str(tmp_path / "halves.png"))
    entry.size, entry.shuffle = 8, False
    assert is_halved(west_and_east(tmp_path))
    # From afar, both are the average of the two in linear light.
    assert np.abs(west_and_east(tmp_path, 2100) - (147, 51, 140)).max() < 8
    assert all("untouched" in tile.data.attributes for tile in obj.children)

    (tmp_path / "halves.png").unlink()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    quadterra.unregister()
    quadterra.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert is_halved(west_and_east(tmp_path))
    ops.export(directory=str(tmp_path / "game"), format="GODOT")
    (albedos,) = tmp_path.glob("game/tiles/albedos.*.png")
    assert np.array_equal(np.asarray(Image.open(albedos))[..., :3], HALVES)

    ops.clear_texture(map="color")
    assert np.ptp(west_and_east(tmp_path), axis=0).max() < 6
    assert not bpy.data.node_groups


def test_a_stroke_keeps_the_look(ops, tmp_path):
    from quadterra.addon.preview.meshes import is_stand_in
    from quadterra.addon.preview.stand_ins import StrokePreview
    from quadterra.core import Rect

    obj, entry = painted_plain(ops, tmp_path)
    ops.load_texture(map="color", filepath=str(tmp_path / "halves.png"))
    entry.size, entry.shuffle = 8, False
    stroke = StrokePreview(obj)
    stroke.redraw([Rect(8, 8, 16, 16)], 0)
    stroke.finish()
    _, tile, _ = blender.hit(12.1, 12.2)
    assert is_stand_in(tile)
    copy = bpy.data.objects.new("copy", tile.data.copy())
    copy.location.z = 1
    bpy.context.scene.collection.objects.link(copy)
    assert is_halved(west_and_east(tmp_path))


def test_images_are_taken_from_a_blender_material(ops, tmp_path):
    from quadterra.core.materials.surfaces import surface_of

    obj, entry = painted_plain(ops, tmp_path)
    source = bpy.data.materials.new("paving")
    if not source.node_tree:
        source.use_nodes = True
    nodes, link = source.node_tree.nodes, source.node_tree.links.new
    surface = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    kinds = "TexCoord", "Mapping", "TexImage", "SeparateColor"
    places, mapping, image, bands = (nodes.new(f"ShaderNode{kind}") for kind in kinds)
    image.image = bpy.data.images.load(str(tmp_path / "halves.png"))
    mapping.inputs["Scale"].default_value = [0.125] * 3
    link(places.outputs["Object"], mapping.inputs[0])
    link(mapping.outputs[0], image.inputs[0])
    link(image.outputs[0], surface.inputs["Base Color"])
    link(image.outputs[0], bands.inputs[0])
    link(bands.outputs[2], surface.inputs["Roughness"])
    entry.material = source
    textures = terrain_of(obj).palette.get(1).textures
    assert textures.size == 8
    assert np.array_equal(surface_of(textures).albedo[..., :3], HALVES)
    assert np.array_equal(surface_of(textures).relief[..., 2], HALVES[..., 2])

    nodes.remove(image)
    surface.inputs["Base Color"].default_value = 0.5, 0, 0, 1
    ops.retake_textures()
    plain = terrain_of(obj).palette.get(1)
    assert not plain.textures and plain.color == pytest.approx((188 / 255, 0, 0, 1), abs=0.003)


def test_a_built_in_set_is_chosen_and_a_bad_file_changes_nothing(ops, tmp_path):
    obj, entry = painted_plain(ops, tmp_path)
    entry.preset = "SNOW"
    assert (entry.label, entry.size, min(entry.color) > 0.85) == ("Material 1", 5, True)
    before, images = terrain_of(obj).palette, len(bpy.data.images)
    (tmp_path / "bad.png").write_bytes(b"no image")
    with pytest.raises(RuntimeError, match=r"bad\.png"):
        ops.load_texture(map="normal", filepath=str(tmp_path / "bad.png"))
    assert (terrain_of(obj).palette, len(bpy.data.images)) == (before, images)
    entry.preset = "NONE"
    assert not terrain_of(obj).palette.get(1).textures


def test_shown_as_of_version_1_is_exported_straight_after_opening(ops, tmp_path):
    from quadterra.addon.data import sessions

    _, entry = painted_plain(ops, tmp_path)
    source = bpy.data.materials.new("red")
    source.diffuse_color = 1, 0, 0, 1
    for node in source.node_tree.nodes if source.node_tree else ():
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Base Color"].default_value = source.diffuse_color
    before = terrain_of(entry.id_data).palette.get(1)
    entry.material = source
    with sessions.editing(entry.id_data) as terrain:
        terrain.palette.set(1, before)
    entry.taken = None  # Version 1 copied nothing.
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    ops.export(directory=str(tmp_path / "out"))
    (material,) = json.loads((tmp_path / "out" / "palette.json").read_text())
    assert material["color"] == pytest.approx([1, 0, 0, 1], abs=0.003)


def test_a_scatter_follows_materials_that_are_renamed_or_removed(ops, tmp_path):
    obj, entry = painted_plain(ops, tmp_path)
    ops.add_material()
    ops.add_layer(kind="SCATTER")
    obj.quadterra.layers[0].settings.materials = "material 1"
    obj.quadterra.layers[0].settings.avoid_materials = "Material 2"
    entry.label = "meadow"
    ops.remove_material()
    (scatter,) = terrain_of(obj).layers
    assert (scatter.materials, scatter.avoid_materials) == ("1", "0")
    assert ops.export(directory=str(tmp_path / "out")) == {"FINISHED"}
