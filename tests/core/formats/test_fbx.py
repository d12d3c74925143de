"""FBX, judged by parsing it and by importing it again."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers.export_samples import NASTY, blocks, tiles_of
from PIL import Image
from quadterra import core

bpy = pytest.importorskip("bpy")

from quadterra.addon import fbx  # noqa: E402
from quadterra.addon.data import arrays  # noqa: E402


@pytest.fixture(autouse=True)
def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    before = fbx.FORMATS["fbx"]
    fbx.register()
    yield
    fbx.FORMATS["fbx"] = before


def exported(tiles, folder, **settings):
    core.export(tiles, folder, format="fbx", **settings)
    return json.loads((folder / "terrain.json").read_text())["chains"]


def imported(path):
    bpy.ops.import_scene.fbx(filepath=str(path))
    return {one.name: one for one in bpy.context.selected_objects}


def corners(one):
    """(m, 3, 3) in the scene."""
    matrix = np.array(one.matrix_world)
    points = arrays.positions_of(one.data) @ matrix[:3, :3].T + matrix[:3, 3]
    return points[arrays.triangles_of(one.data)]


def under(tiles, tile, steps):
    if not (steps and tile.children):
        return [tile]
    return [t for child in tiles.children(tile) for t in under(tiles, child, steps - 1)]


@pytest.mark.parametrize("engine", ["unity", "unreal"])
def test_each_level_of_a_chain_is_its_tiles_in_place(tmp_path, engine):
    tiles = tiles_of("hills")
    chains = exported(tiles, tmp_path, engine=engine)
    assert [chain["file"] for chain in chains] == [
        f"tiles/Tile_{tile.label}.fbx" for tile in tiles.at_depth(1)
    ]
    top = tiles.at_depth(1)[-1]
    objects = imported(tmp_path / chains[-1]["file"])
    for number, lod in enumerate(chains[-1]["lods"]):
        level = under(tiles, top, 2 - number)
        meshes = [tiles.mesh(tile) for tile in level]
        one = objects[f"Tile_{top.label}_LOD{number}"]
        # With every skirt, which is what closes the seams to the other chains' levels.
        expected = np.vstack([mesh.positions[mesh.triangles] for mesh in meshes])
        np.testing.assert_allclose(corners(one), expected, atol=1e-3)
        assert (lod["triangles"], lod["error"]) == (len(expected), max(t.error for t in level))
        normals = np.array([loop.vector for loop in one.data.corner_normals])
        turn = np.array(one.matrix_world.to_quaternion().to_matrix())
        given = np.vstack([mesh.normals[mesh.surface.ravel()] for mesh in meshes[:1]])
        assert np.median(abs(normals[: len(given)] @ turn.T - given)) < 1e-3
        slots = np.arange(len(level)).repeat([len(mesh.triangles) for mesh in meshes])
        assert [face.material_index for face in one.data.polygons] == slots.tolist()
        names = [f"ground_{tile.label}" for tile in level]
        assert [material.name for material in one.data.materials] == names
        uvs = np.vstack([mesh.uvs[mesh.triangles.ravel()] for mesh in meshes])
        np.testing.assert_allclose(arrays.uvs_of(one.data), uvs * (1, -1) + (0, 1), atol=1e-6)
    nodes = [node for material in bpy.data.materials for node in material.node_tree.nodes]
    assert "REPEAT" not in {node.extension for node in nodes if node.type == "TEX_IMAGE"}
    assert all(image.size[0] > 1 for image in bpy.data.images) and len(bpy.data.images) > 2


@pytest.mark.parametrize(
    ("engine", "up", "unit", "kinds"),
    [("unity", 1, 100, []), ("unreal", 2, 1, [b"LodGroup"])],
)
def test_the_file_has_its_engines_axes_unit_and_group(tmp_path, engine, up, unit, kinds):
    from io_scene_fbx import parse_fbx

    def named(element, name):
        return [child for child in element.elems if child.id == name]

    tiles = tiles_of("hills")
    root, _ = parse_fbx.parse(str(tmp_path / exported(tiles, tmp_path, engine=engine)[0]["file"]))
    (properties,) = named(named(root, b"GlobalSettings")[0], b"Properties70")
    values = {one.props[0]: one.props[-1] for one in properties.elems}
    assert (values[b"UpAxis"], values[b"UnitScaleFactor"]) == (up, unit)
    (objects,) = named(root, b"Objects")
    assert [one.props[2] for one in named(objects, b"NodeAttribute")] == kinds
    for model in named(objects, b"Model"):
        for one in named(model, b"Properties70")[0].elems:
            if one.props[0].startswith(b"Lcl"):
                assert one.props[-3:] == pytest.approx([b"Scal" in one.props[0]] * 3, abs=1e-4)
    points = np.reshape(named(named(objects, b"Geometry")[-1], b"Vertices")[0].props[0], (-1, 3))
    x, y, z = tiles.mesh(tiles.at_depth(1)[0]).positions.T
    expected = np.c_[x, z, -y] if engine == "unity" else np.c_[x, y, z] * 100
    np.testing.assert_allclose(points, expected, rtol=1e-6, atol=1e-3)


def test_blocks_show_their_colours(tmp_path):
    tiles = core.build(blocks(NASTY), tile_size=64)
    (chain,) = exported(tiles, tmp_path)
    assert NASTY in chain["traits"]
    (one,) = imported(tmp_path / chain["file"]).values()
    image = np.asarray(Image.open(tmp_path / "tiles" / "palette.png"))
    u, v = (arrays.uvs_of(one.data)[::3] * len(image)).astype(int).T
    mesh = tiles.mesh(tiles.root)
    a, b, c = corners(one).transpose(1, 0, 2)
    facing = np.sign(np.cross(b - a, c - a).round(3)).repeat(3, axis=0)
    turn = np.array(one.matrix_world.to_quaternion().to_matrix())
    normals = np.array([loop.vector for loop in one.data.corner_normals]) @ turn.T
    np.testing.assert_allclose(normals, facing, atol=1e-3)
    names = np.array([material.name for material in one.data.materials])
    shadings = names[[face.material_index for face in one.data.polygons]]
    assert (np.char.endswith(shadings, "transparent") == (image[::-1][v, u, 3] < 255)).all()

    def faces(triangles, colors):
        return sorted(np.c_[triangles.reshape(-1, 9).round(), colors].tolist())

    assert faces(corners(one), image[::-1][v, u]) == faces(
        mesh.positions[mesh.triangles], (tiles.palette.colors[mesh.materials] * 255).round()
    )


def test_the_scene_neither_changes_nor_matters(tmp_path):
    tiles = tiles_of("painted", textures=False)
    name = exported(tiles, tmp_path / "a", lods=8)[0]["file"]
    assert not (bpy.data.objects or bpy.data.meshes or bpy.data.materials or bpy.data.images)
    assert len(bpy.data.scenes) == 1
    assert len(imported(tmp_path / "a" / name)) == tiles.depth_count
    scene = bpy.context.scene
    scene.name, scene.render.fps, scene.unit_settings.scale_length = "Mine", 60, 0.01
    scene.world = bpy.data.worlds.new("Red")
    scene.world.color = 1, 0, 0
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "private.blend"))
    exported(tiles, tmp_path / "b", lods=8)
    assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_outside_blender_the_command_says_how(tmp_path):
    command = [sys.executable, "-m", "quadterra", "build", "x.tif", "--format", "fbx", "--out", "o"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 1 and "blender -c quadterra" in run.stderr
    assert not any(tmp_path.iterdir())
