"""Scatters and objects in every format, read by hand and drawn by the programs that take them."""

import cProfile
import io
import json
import re
import shutil
import struct
import subprocess
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from conftest import files, require
from helpers.export_samples import NASTY
from helpers.judging import Chromium, godot, validate
from numpy.testing import assert_allclose
from PIL import Image
from quadterra import core
from quadterra.core.cli import main
from quadterra.core.formats import instancing
from quadterra.core.layers import ModelMaterial, ModelPart, Objects, Scatter, SceneModel
from quadterra.core.tiles.scatter import thinning
from quadterra.core.tiles.transforming import transformed

CORNERS = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], float)
FACES = [(0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)]
Z_UP = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])
WIDTH = 128


def png(*color):
    Image.new("RGB", (4, 4), color).save(file := io.BytesIO(), "png")
    return file.getvalue()


def pine():
    (part,) = SceneModel.of("pine", CORNERS, FACES).parts
    images = {"color": png(0, 0, 255), "normal": png(128, 128, 255), "surface": png(0, 255, 0)}
    look = ModelMaterial(NASTY, (1, 1, 1, 1), alpha_mode="mask", images=images)
    uvs = part.positions[:, :2] + part.positions[:, 2:] * (0.3, 0.7)
    return SceneModel(NASTY, [ModelPart(part.positions, part.triangles, part.normals, look, uvs)])


def posed(x, y, z, turn=0.0, scale=(1, 1, 1)):
    c, s = np.cos(turn), np.sin(turn)
    return np.array([(c, -s, 0, x), (s, c, 0, y), (0, 0, 1, z), (0, 0, 0, 1)]) * [*scale, 1]


TIPPED = np.array([(0, 0, 1, 9), (0, 1, 0, 90), (-1, 0, 0, 30), (0, 0, 0, 1)]) @ posed(0, 0, 0, 1)
HUTS = [
    posed(20, 30, 12, 2),
    posed(-15, 140, 0, 3, (1, 2, 3)),
    posed(90, 9, 20, 1, (-1, 1, 1)),
    TIPPED,
]


def site(is_flat=False):
    y, x = np.indices((WIDTH + 1, WIDTH + 1))
    terrain = core.from_heights(10 + (not is_flat) * 4 * np.sin(x / 9) * np.cos(y / 7))
    hut = SceneModel.of("hut", CORNERS * 2, FACES, color=(1, 0, 0, 1))
    terrain.layers += [
        Scatter("pine", 0.03, model=pine(), lean=10, full_distance=60),
        Objects([(hut, HUTS)]),
    ]
    return terrain


@cache
def tiles_of(is_flat=False, **settings):
    return core.build(site(is_flat), tile_size=64, max_error=0.1, quality="draft", **settings)


def tips(matrices, scale=1):
    """The four corners of each instance."""
    return (np.array(matrices) @ np.c_[CORNERS * scale, np.ones(4)].T)[:, :3].transpose(0, 2, 1)


def expected(tiles):
    pines = [m for leaf in tiles.leaves() for m in tiles.instances(leaf).get("pine", ())]
    assert len(pines) > 400
    by = np.eye(4) if tiles.matrix is None else tiles.matrix
    return np.vstack([*tips(pines), *tips(by @ HUTS, 2)])


def assert_same_points(found, wanted, within=0.01):
    assert len(found) == len(wanted)
    gaps = np.linalg.norm(np.array(found)[:, None] - wanted, axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < within


def rotated(points, quaternion):
    axis, w = np.array(quaternion[:3]), quaternion[3]
    return points + 2 * np.cross(axis, np.cross(axis, points) + w * points)


def read_gltf(path):
    """Its JSON, and the corners of all its instances with z up."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    document, found = json.loads(data[20 : 20 + length]), [np.zeros((0, 3))]

    def floats(index):
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        address = document["buffers"][view["buffer"]].get("uri")
        buffer = (path.parent / address).read_bytes() if address else data[28 + length :]
        part = buffer[view["byteOffset"] :][: view["byteLength"]]
        return np.frombuffer(part, "<f4").reshape(accessor["count"], -1)

    for node in document["nodes"]:
        names = "translation", "rotation", "scale"
        if many := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
            poses = zip(*(floats(many["attributes"][name.upper()]) for name in names), strict=True)
        else:
            poses = [[node[name] for name in names]] if "rotation" in node else []
        for move, turn, scale in poses:
            assert min(scale) > 0
            (primitive,) = document["meshes"][node["mesh"]]["primitives"]
            points = np.unique(floats(primitive["attributes"]["POSITION"]), axis=0)
            found.append((rotated(points * scale, turn) + move) @ Z_UP.T)
    return document, np.vstack(found)


def finest_points(folder):
    """Of a tileset. On the way, each box is seen to hold what is under it."""

    def walk(node):
        own = read_gltf(folder / node["content"]["uri"])[1]
        below = [walk(child) for child in node.get("children", ())]
        middle, *axes = np.reshape(node["boundingVolume"]["box"], (4, 3))
        assert (abs(np.vstack([own, *below]) - middle) <= np.sum(axes, axis=0) + 0.01).all()
        assert all(c["geometricError"] <= node["geometricError"] for c in node.get("children", ()))
        return np.vstack(below) if below else own

    return walk(json.loads((folder / "tileset.json").read_text())["root"])


@pytest.fixture
def crowded(monkeypatch):
    """As if there were a hundred times as many."""
    monkeypatch.setattr(instancing, "HEAVY", 100)
    monkeypatch.setattr(thinning, "MAX_GROUP", 40)


@pytest.mark.parametrize(
    "matrix", [np.eye(4), posed(5, 6, 7, 1, (-2, 2, 2))], ids=["still", "moved"]
)
@pytest.mark.parametrize("compress", [False, True])
def test_gltf_has_each_in_its_place_and_each_model_once(tmp_path, matrix, compress):
    tiles = transformed(tiles_of(), matrix)
    report = core.export(tiles, tmp_path / "tiles", compress=compress)
    assert_same_points(finest_points(tmp_path / "tiles"), expected(tiles))
    assert (report["instances"], report["notices"]) == (len(expected(tiles)) / 4, [])
    assert (
        len([*tmp_path.glob("tiles/tiles/*.bin")])
        == len([*tmp_path.glob("tiles/tiles/*.png")])
        == 3
    )
    core.export(tiles, tmp_path / "one", format="glb", compress=compress)
    document, points = read_gltf(tmp_path / "one" / "terrain.glb")
    assert_same_points(points, expected(tiles))
    assert len(document["meshes"]) == len(tiles.leaves()) + 3


def test_a_coarse_glb_has_fewer_pines_and_every_object(tmp_path):
    tiles = core.build(site(), tile_size=16, max_error=0.1, quality="draft")
    core.export(tiles, tmp_path, format="glb", depth=0)
    points = read_gltf(tmp_path / "terrain.glb")[1]
    assert len(points) < len(expected(tiles)) / 2
    assert_same_points(points[-16:], np.vstack(tips(HUTS, 2)))


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize("format", ["3dtiles", "quadlod"])
def test_crowded_tiles_are_divided_and_read_back(tmp_path, crowded, is_flat, format):
    core.save_world(site(is_flat), tmp_path / "world")
    line = ["build", tmp_path / "world", "--out", tmp_path / "out", "--format", format]
    assert main([*map(str, line), "--tile-size=64", "--max-error=0.1", "--quality=draft"]) == 0
    assert main(["verify", str(tmp_path / "out"), str(tmp_path / "world")]) == 0
    if format == "3dtiles":
        assert_same_points(finest_points(tmp_path / "out"), expected(tiles_of(is_flat)))
        root = json.loads((tmp_path / "out/tileset.json").read_text())["root"]
        assert len(read_gltf(tmp_path / "out" / root["content"]["uri"])[1]) < 4 * 100


def test_objects_stand_on_the_globe_as_on_the_plane(tmp_path):
    terrain = core.from_heights(np.full((17, 17), 100.0), cell_size=10_000)
    place = posed(150_000, 20_000, 100, 0, (1000,) * 3)
    terrain.layers.append(Objects([(SceneModel.of("mast", CORNERS, FACES), [place])]))
    tiles = core.build(terrain, placement="globe", location=(0, 0), geoid_offset=0, quality="draft")
    (matrix,) = [m for leaf in tiles.leaves() for m in tiles.instances(leaf).get("mast", ())]
    _, north, up, foot = (tiles.transform @ matrix)[:3].T
    radii = np.array([6378137.0, 6378137.0, 6356752.3])
    assert (np.linalg.norm(foot / radii) - 1) * radii[0] == pytest.approx(100, abs=0.5)
    assert_allclose(foot[1:], (70_000, -60_000), atol=10)
    assert_allclose(up / 1000, foot / np.linalg.norm(foot), atol=1e-3)
    assert north[2] == pytest.approx(1000, abs=1)


@pytest.mark.parametrize("format", ["quadlod", "x3d"])
def test_vrml_and_x3d_reuse_one_definition(tmp_path, format):
    tiles = tiles_of()
    report, found = core.export(tiles, tmp_path, format=format), []
    assert any("pine lost its roughness and metal image" in line for line in report["notices"])
    for leaf in tiles.leaves():
        (file,) = [
            f for f in tmp_path.glob(f"tiles/{leaf.label}.*") if f.suffix in (".wrl", ".x3d")
        ]
        text = file.read_text()
        assert len(re.findall("DEF.{1,2}Model0_pine", text)) == 1
        for numbers, model in re.findall(r"translation(.*?)(Model\w+)", text):
            values = np.array(re.findall(r"-?[\d.]+", numbers), float)
            move, axis, (angle,), scale = np.split(values, [3, 6, 7])
            points = CORNERS * scale * (2 if "hut" in model else 1)
            points[:, 0] *= -1 if "mirrored" in model else 1
            found += [*rotated(points, [*axis * np.sin(angle / 2), np.cos(angle / 2)]) + move]
    assert_same_points(found, expected(tiles))
    assert len([*tmp_path.glob("tiles/Model*")]) == 3


@pytest.mark.parametrize(
    ("engine", "to_engine"),
    [("unity", [(-1, 0, 0), (0, 0, 1), (0, -1, 0)]), ("unreal", np.diag([100, -100, 100]))],
)
def test_fbx_has_objects_in_place_and_a_list_for_scatters(tmp_path, engine, to_engine):
    bpy = pytest.importorskip("bpy")
    core.export(tiles_of(), tmp_path, format="fbx", engine=engine, lods=1)
    head, *rows = [line.split(",") for line in (tmp_path / "instances.csv").read_text().split()]
    assert head[:2] == ["model", "x"] and {row[0] for row in rows} == {"Model0_pine"}
    model, poses = CORNERS @ np.transpose(to_engine), np.array(rows)[:, 1:].astype(float)
    listed = np.vstack([rotated(model * pose[7:], pose[3:7]) + pose[:3] for pose in poses])
    assert_same_points(listed @ np.linalg.inv(to_engine).T, expected(tiles_of())[:-16])

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "terrain.fbx"))
    bpy.context.view_layer.update()
    huts = bpy.data.objects["Objects"].children
    points = {(hut.matrix_world @ v.co).to_tuple(3) for hut in huts for v in hut.data.vertices}
    assert_same_points([*points], np.vstack(tips(HUTS, 2)))
    assert len({hut.data for hut in huts}) == 2
    assert len(bpy.data.objects["Model0_pine"].data.polygons) == 4


def test_what_is_left_out_is_named_and_bytes_stay_the_same(tmp_path):
    terrain = site()
    terrain.layers[:] = [Scatter("bare", 0.01)]
    report = core.export(core.build(terrain, quality="draft"), tmp_path / "bare", format="glb")
    assert report["notices"] == ["The scatter bare has no model, so it was left out"]
    assert "extensionsRequired" not in read_gltf(tmp_path / "bare" / "terrain.glb")[0]
    for name in "ab":
        report = core.export(tiles_of(), tmp_path / name, format="godot", collide="pine, oak")
    assert report["notices"] == ["collide names 'oak', which is no scatter or object"]
    assert files(tmp_path / "a" / "tiles") == files(tmp_path / "b" / "tiles")


NEAR, FAR = ((60, 40, 25), (64, 64, 10)), ((64, -900, 900), (64, 64, 10))


def blue_share(picture):
    red, green, blue = np.moveaxis(picture.astype(int), 2, 0)
    return (blue > 2 * np.maximum(red, green) + 20).mean()


@pytest.mark.outside
def test_the_validators_pass(tmp_path, crowded):
    for name, settings in enumerate([{}, {"compress": True}, {"format": "glb"}]):
        core.export(tiles_of(), tmp_path / str(name), **settings)
    core.export(tiles_of(True, location=(46, 8)), tmp_path / "globe")
    assert validate([*tmp_path.glob("*/tileset.json"), *tmp_path.glob("2/*.glb")]) == {}
    require(shutil.which("tovrmlx3d"), "tovrmlx3d")
    core.export(tiles_of(True), tmp_path / "quadlod", format="quadlod")
    for file in (tmp_path / "quadlod").rglob("*.wrl"):
        # It knows a LOD's field only by X3D's name. X_ITE reads that of VRML97, below.
        file.write_bytes(file.read_bytes().replace(b"] level [", b"] children ["))
        assert subprocess.run(["tovrmlx3d", file], capture_output=True, check=True).stderr == b""


@pytest.mark.outside
def test_godot_draws_all_from_near_and_few_from_far_and_bumps_into_them(tmp_path, crowded):
    scenes, trees = {}, {}
    for name, is_flat in ("hilly", False), ("flat", True):
        tiles = tiles_of(is_flat)
        core.export(tiles, tmp_path / name, format="godot", collide="*")
        trees[name] = expected(tiles)[:-16].reshape(-1, 4, 3)
        x, y, _ = trees[name][7, :3].mean(axis=0)
        rays = [((x, y, 99), (x, y, 0)), ((-15.5, 139.5, 99), (-15.5, 139.5, -1))]
        scenes[name] = {"views": [(*NEAR, 0.1), (*FAR, 1)], "rays": rays}
    seen = godot(tmp_path, scenes)
    for name, is_flat in ("hilly", False), ("flat", True):
        tiles, (near, far) = tiles_of(is_flat), seen[name]["drawn"]
        ground = sum(leaf.triangle_count for leaf in tiles.leaves())
        assert (near - ground) / 4 == len(trees[name]) + len(HUTS)
        assert len(HUTS) < (far - tiles.root.triangle_count) / 4 < len(trees[name]) / 4
        assert blue_share(np.asarray(Image.open(tmp_path / f"{name}-0.png"))[..., :3]) > 0.02
        assert seen[name]["models"]["pine"] == re.sub("[\0\x1b\udc80]", "\ufffd", NASTY)
        tree, hut = seen[name]["hits"]
        assert tree[2] > trees[name][7, 0, 2] + 1 and hut[2] > 5


COUNT = """(() => {
    let count = 0;
    viewer.tiles.group.traverseVisible(node => count += node.isInstancedMesh ? node.count : 0);
    return count;
})()"""


@pytest.mark.outside
def test_three_and_x_ite_draw_them(tmp_path, crowded):
    with closing(Chromium()) as chromium:
        for is_flat in False, True:
            core.export(tiles_of(is_flat), tmp_path, compress=is_flat)
            with chromium.viewing(tmp_path, (320, 1080)):
                chromium.look((64, 63.9, 45), (64, 64, 10))
                near, picture = chromium.evaluate(COUNT), chromium.picture()
                chromium.look(*FAR)
                far = chromium.evaluate(COUNT)
            root = json.loads((tmp_path / "tileset.json").read_text())["root"]
            mirrored = 1  # It stands once, as a plain node.
            assert far == len(read_gltf(tmp_path / root["content"]["uri"])[1]) / 4 - mirrored
            assert 2 * far < near and blue_share(picture) > 0.005
        for format in "quadlod", "x3d":
            core.export(tiles_of(True), tmp_path, format=format)
            with chromium.viewing(tmp_path):
                chromium.look(*NEAR)
                assert blue_share(chromium.picture()) > 0.02


@pytest.mark.parametrize("format", ["godot", "3dtiles"])
def test_an_export_makes_no_call_for_each_instance_and_few_bytes(tmp_path, format):
    terrain = core.from_heights(np.zeros((65, 65)), 8)
    terrain.layers.append(Scatter("pine", 0.2, model=SceneModel.of("pine", CORNERS, FACES)))
    tiles = core.build(terrain, quality="draft", textures=False, workers=1)
    core.export(tiles, tmp_path / "first", format=format)  # It imports the writer.
    with cProfile.Profile() as profile:
        core.export(tiles, tmp_path / "second", format=format)
    count = tiles.plantings[0].count
    assert sum(entry.callcount for entry in profile.getstats()) < count
    assert 40 * count < sum(map(len, files(tmp_path / "second").values())) < 150 * count
