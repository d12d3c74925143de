"""FBX, judged by Blender's importer and by ufbx."""

import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import files
from helpers.export_samples import NASTY, blocks, tiles_of
from helpers.judging import JUDGES
from PIL import Image
from quadterra import core


def exported(tiles, folder, **settings):
    core.export(tiles, folder, format="fbx", **settings)
    return json.loads((folder / "terrain.json").read_text())["chains"]


def in_blender(folder):
    bpy = pytest.importorskip("bpy")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(folder / "terrain.fbx"))
    return bpy.data


def in_ufbx(folder):
    command = [sys.executable, JUDGES / "read_fbx.py", folder / "terrain.fbx"]
    return json.loads(subprocess.check_output(command))


def at_corners(one):
    """Positions and normals in the scene, and UVs, each (m, 3, 2 or 3)."""
    matrix, mesh = np.array(one.matrix_world), one.data
    points = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])
    normals = np.array([loop.vector for loop in mesh.corner_normals])
    return (
        (points @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 3, 3),
        (normals @ np.array(one.matrix_world.to_quaternion().to_matrix()).T).reshape(-1, 3, 3),
        np.reshape([uv.vector for uv in mesh.uv_layers[0].uv], (-1, 3, 2)),
    )


def under(tiles, tile, steps):
    if not (steps and tile.children):
        return [tile]
    return [t for child in tiles.children(tile) for t in under(tiles, child, steps - 1)]


def joined(tiles, level, name):
    """With every skirt, which is what closes the seams to the other chains' levels."""
    return np.vstack([getattr(mesh, name)[mesh.triangles] for mesh in map(tiles.mesh, level)])


@pytest.mark.parametrize("engine", ["unity", "unreal"])
def test_each_level_of_a_chain_is_its_tiles_in_place(tmp_path, engine):
    tiles = tiles_of("hills", tile_size=32)
    chains = exported(tiles, tmp_path, engine=engine, lods=2)
    tops = tiles.at_depth(tiles.depth_count - 2)
    assert len(tops) > 1 and [c["name"] for c in chains] == [f"Tile_{t.label}" for t in tops]
    data = in_blender(tmp_path)
    for number, lod in enumerate(chains[-1]["lods"]):
        level = under(tiles, tops[-1], 1 - number)
        one = data.objects[f"Tile_{tops[-1].label}_LOD{number}"]
        assert one.parent.name == chains[-1]["name"]
        points, normals, uvs = at_corners(one)
        np.testing.assert_allclose(points, joined(tiles, level, "positions"), atol=1e-3)
        np.testing.assert_allclose(uvs * (1, -1) + (0, 1), joined(tiles, level, "uvs"), atol=1e-6)
        assert np.quantile(abs(normals - joined(tiles, level, "normals")), 0.9) < 1e-3
        assert (lod["triangles"], lod["error"]) == (len(points), max(t.error for t in level))
        slots = np.arange(len(level)).repeat([tile.triangle_count for tile in level])
        assert [face.material_index for face in one.data.polygons] == slots.tolist()
        assert all(face.use_smooth for face in one.data.polygons)
        assert [m.name for m in one.data.materials] == [f"ground_{tile.label}" for tile in level]
    nodes = [node for material in data.materials for node in material.node_tree.nodes]
    assert "REPEAT" not in {node.extension for node in nodes if node.type == "TEX_IMAGE"}
    assert all(image.size[0] > 1 for image in data.images) and len(data.images) > 2


@pytest.mark.parametrize(
    ("engine", "up", "metres", "group"),
    [("unity", "POSITIVE_Y", 1, "EMPTY"), ("unreal", "POSITIVE_Z", 0.01, "LOD_GROUP")],
)
def test_ufbx_finds_the_engines_axes_unit_and_groups(tmp_path, engine, up, metres, group):
    tiles = tiles_of("hills", tile_size=32)
    chain = exported(tiles, tmp_path, engine=engine, lods=2)[0]
    scene = in_ufbx(tmp_path)
    assert (scene["up"], scene["metres"], scene["warnings"]) == (up, metres, [])
    names = [f"{chain['name']}_LOD{number}" for number in range(2)]
    assert scene["nodes"][chain["name"]] == {"kind": group, "children": names}

    level = under(tiles, tiles.at_depth(tiles.depth_count - 2)[0], 1)
    mesh = scene["meshes"][names[0]]
    for name, scale in ("positions", 1 / metres), ("normals", 1):
        x, y, z = joined(tiles, level, name).reshape(-1, 3).T.astype(float)
        expected = np.c_[x, z, -y] if engine == "unity" else np.c_[x, y, z]
        np.testing.assert_allclose(mesh[name], expected * scale, rtol=1e-12)
    assert mesh["smooth"] == [True] * chain["lods"][0]["triangles"]

    ours = tiles.textures(level[0])
    theirs = scene["materials"][f"ground_{level[0].label}"]
    assert (tmp_path / theirs["DiffuseColor"]).read_bytes() == ours["color"].data
    (tmp_path / "ours.png").write_bytes(ours["normal"].data)
    given, found = (np.array(Image.open(tmp_path / n)) for n in ("ours.png", theirs["NormalMap"]))
    if engine == "unreal":
        given[..., 1] = 255 - given[..., 1]
    assert (given == found).all()


def test_blocks_are_flat_and_show_their_colours(tmp_path):
    tiles = core.build(blocks(NASTY), tile_size=64)
    chain = exported(tiles, tmp_path, lods=1)[0]
    assert NASTY in chain["traits"]
    scene = in_ufbx(tmp_path)
    smooth = scene["meshes"][chain["name"] + "_LOD0"]["smooth"]
    assert smooth == [False] * chain["lods"][0]["triangles"]
    assert scene["materials"]["glowing_opaque"].keys() == {"DiffuseColor", "EmissiveColor"}

    one = in_blender(tmp_path).objects[chain["name"] + "_LOD0"]
    image = np.asarray(Image.open(tmp_path / scene["materials"]["opaque"]["DiffuseColor"]))[::-1]
    points, normals, uvs = at_corners(one)
    u, v = (uvs[:, 0] * len(image)).astype(int).T
    a, b, c = points.transpose(1, 0, 2)
    facing = np.sign(np.cross(b - a, c - a).round(3))
    assert abs(normals - facing[:, None]).max() < 1e-3
    shaders = [m.node_tree.nodes["Principled BSDF"] for m in one.data.materials]
    alphas = np.array([shader.inputs["Alpha"].default_value for shader in shaders])
    own = alphas[[face.material_index for face in one.data.polygons]]
    assert ((own < 1) == (image[v, u, 3] < 255)).all()

    def faces(triangles, colors):
        return sorted(np.c_[triangles.reshape(-1, 9).round(), colors].tolist())

    mesh = tiles.mesh(tiles.leaves()[0])
    assert faces(points, image[v, u]) == faces(
        mesh.positions[mesh.triangles], (tiles.palette.colors[mesh.materials] * 255).round()
    )


def test_the_command_needs_no_blender_and_repeats_the_bytes(tmp_path):
    np.save(tmp_path / "land.npy", np.random.default_rng(0).random((20, 20)))
    core.export(core.build(core.load(tmp_path / "land.npy")), tmp_path / "here", format="fbx")
    code = "import sys; sys.modules['bpy'] = None; from quadterra.core.cli import main; main()"
    arguments = "build", "land.npy", "--format", "fbx", "--out", "there"
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, cwd=tmp_path)
    assert files(tmp_path / "here") == files(tmp_path / "there")
