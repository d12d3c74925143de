"""The writers, judged by their files, and reading them back."""

import io
import json
import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import files
from helpers.export_samples import (
    CELL,
    FLOWER,
    GLASS,
    NASTY,
    STONE,
    WATER,
    blocks,
    hill_heights,
    hills,
    tiles_of,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from quadterra import core
from quadterra.core.formats import FORMATS
from quadterra.core.formats.gltf import container, tiles3d
from quadterra.core.formats.gltf import facing as pieces
from quadterra.core.formats.reading.tilesets import read_export
from quadterra.core.formats.vrml.environment import AMBIENT, SUN, SUNLIGHT
from quadterra.core.formats.vrml.numbers import exact_text, to_text
from quadterra.core.support.steps import finish
from quadterra.core.tiles.verifying import verify_steps

PLAIN = re.sub("[\0\x1b\udc80]", "\ufffd", NASTY)
WAYS = [{"format": "3dtiles"}, {"format": "3dtiles", "quantize": True}, {"format": "quadlod"}]


def document(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def accessor(path, index):
    data, glb = path.read_bytes(), document(path)
    about = glb["accessors"][index]
    start = 28 + struct.unpack_from("<I", data, 12)[0]
    start += glb["bufferViews"][about["bufferView"]]["byteOffset"]
    dtype = {5123: "<u2", 5125: "<u4", 5126: "<f4"}[about["componentType"]]
    width = 1 if about["type"] == "SCALAR" else 3
    return np.frombuffer(data, dtype, about["count"] * width, start).reshape(-1, 3)


def faces(tiles, tile):
    """Each triangle's corners, whether it is a skirt, and its colour."""
    mesh = tiles.mesh(tile)
    columns = [mesh.positions[mesh.triangles].reshape(-1, 9)]
    columns.append(np.arange(len(mesh.triangles))[:, None] >= len(mesh.surface))
    if mesh.materials is not None:
        columns.append(tiles.palette.colors[mesh.materials])
    if mesh.vertex_materials is not None:
        columns.append(mesh.vertex_materials[mesh.triangles])
    rows = np.hstack(columns)
    return rows[np.lexsort(rows.round(4).T)]


@given(arrays(np.float32, (5, 3), elements=st.floats(-(2.0**36), 2.0**36, width=32)))
def test_text_reads_back_as_the_same_float32(values):
    back = np.array(exact_text(values).split(), np.float32).reshape(-1, 3)
    assert (back == values)[abs(values) >= 1].all() and abs(back - values).max() < 1.2e-7


def test_text_refuses_what_it_cannot_hold():
    with pytest.raises(core.QuadTerraError, match="m out"):
        exact_text(np.float32([[0.1234, 1e12, 0]]))


def test_text_is_exact_at_every_magnitude_and_short():
    rng = np.random.default_rng(0)
    values = (rng.uniform(1, 2, (4000, 27)) * 2.0 ** np.arange(27)).astype(np.float32)
    assert (np.array(exact_text(values).split(), np.float32) == values.ravel()).all()
    assert exact_text(np.float32([[12.3, -1234.5678, 0]])) == b"\n12.3 -1234.5677 0"
    assert to_text(np.array([[0, -1], [10_000, 123_456_789]])) == b"\n0 -1\n10000 123456789"


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("kind", ["hills", "painted", "blocks"])
def test_an_export_reads_back_and_keeps_the_promises(tmp_path, kind, way):
    tiles = {
        "hills": lambda: tiles_of("hills", tile_size=32),
        "painted": lambda: tiles_of("painted", tile_size=64, textures=False),
        "blocks": lambda: core.build(blocks(origin=(-40, -3, -7), size=0.1), tile_size=32),
    }[kind]()
    core.export(tiles, tmp_path, **way)
    back, _ = read_export(tmp_path)
    assert back.palette == tiles.palette and back.tiles.keys() == tiles.tiles.keys()
    for tile, twin in zip(tiles, back, strict=True):
        for name in "error", "triangle_count", "children", "traits":
            assert getattr(twin, name) == getattr(tile, name)
        np.testing.assert_allclose(faces(back, twin), faces(tiles, tile), rtol=0, atol=1e-7)
        if kind == "hills":
            ours, theirs = tiles.mesh(tile), back.mesh(twin)
            np.testing.assert_allclose(theirs.uvs, ours.uvs, atol=1e-5)
            np.testing.assert_allclose(theirs.normals, ours.normals, atol=0.004)
            if way["format"] == "3dtiles":
                assert back.textures(twin) == tiles.textures(tile)
    assert finish(verify_steps(back, tiles.terrain)) == []


def test_quadlod_textures_have_the_relief_lit_into_them(tmp_path):
    terrain = hills()
    terrain.palette.push(core.Material((1, 1, 1)))
    terrain.write_materials(terrain.bounds, np.ones(hill_heights().shape, np.uint16))
    core.export(core.build(terrain, tile_size=128, max_error=50), tmp_path, format="quadlod")
    back, _ = read_export(tmp_path)
    image = np.asarray(Image.open(io.BytesIO(back.textures(back.root)["color"].data)).convert("L"))
    north, east = np.gradient(hill_heights(), CELL)
    normals = np.dstack([-east, -north, np.ones_like(east)])
    facing = normals @ np.negative(SUN) / np.linalg.norm(normals, axis=2)
    expected = 255 * (AMBIENT + SUNLIGHT * facing.clip(0)).clip(max=1)
    assert abs(image[::-1] - expected)[1:-1, 1:-1].max() < 1


@pytest.mark.parametrize("kind", ["hills", "blocks"])
def test_quantizing_saves_a_third_of_the_vertices(tmp_path, kind):
    def vertex_bytes(quantize):
        core.export(tiles_of(kind), tmp_path, format="glb", quantize=quantize)
        views = document(tmp_path / "terrain.glb")["bufferViews"]
        return sum(view["byteLength"] for view in views if view.get("target") == 34962)

    assert vertex_bytes(True) < 2 / 3 * vertex_bytes(False)


@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_large_voxel_tiles_are_cut_into_lighter_pieces(tmp_path, monkeypatch, quality):
    terrain = blocks(origin=(100_000, -70, -9), size=0.5)
    tiles = core.build(terrain, tile_size=32, quality=quality)
    whole = core.export(tiles, tmp_path)["bytes"]
    monkeypatch.setattr(pieces, "VERTICES", 256)
    assert core.export(tiles, tmp_path)["bytes"] < whole
    back, _ = read_export(tmp_path)
    for tile, twin in zip(tiles, back, strict=True):
        np.testing.assert_array_equal(faces(back, twin), faces(tiles, tile))
    path = next(tmp_path.glob(f"tiles/{tiles.root.label}.*"))
    glb = document(path)
    primitives = glb["meshes"][0]["primitives"]
    views = {glb["accessors"][p["attributes"]["NORMAL"]]["bufferView"] for p in primitives}
    assert len(views) < len(primitives)
    for primitive in primitives:
        triangles = accessor(path, primitive["indices"])
        points, normals = (
            accessor(path, primitive["attributes"][n]) for n in ("POSITION", "NORMAL")
        )
        a, b, c = points[triangles.T]
        assert (normals[triangles.T] == np.sign(np.cross(b - a, c - a))).all()


def test_voxels_past_16_bits_stay_exact_when_quantized(tmp_path):
    tiles = core.build(blocks(origin=(32_740, 0, 0)), tile_size=16)
    core.export(tiles, tmp_path, quantize=True)
    assert finish(verify_steps(read_export(tmp_path)[0], tiles.terrain)) == []


def test_a_large_tree_is_split_into_tilesets(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles3d, "MAX_UNSPLIT", 20)
    monkeypatch.setattr(tiles3d, "MAX_BRANCH", 4)
    tiles = tiles_of("hills")
    core.export(tiles, tmp_path)
    assert (tmp_path / "tileset.json").read_text().count("boundingVolume") == 5
    assert len([*tmp_path.glob("tiles/*.json")]) > 4
    back, _ = read_export(tmp_path / "tileset.json")
    assert back.tiles.keys() == tiles.tiles.keys()
    assert finish(verify_steps(back, tiles.terrain)) == []


def test_one_glb_holds_a_depth_or_a_view(tmp_path):
    tiles = tiles_of("hills")

    def keys(**settings):
        core.export(tiles, tmp_path, format="glb", **settings)
        names = [node["name"] for node in document(tmp_path / "terrain.glb")["nodes"]]
        return [core.Node(*map(int, name.split("_"))) for name in names]

    assert keys(depth=0) == keys(viewpoint=(0, 0, 1e6)) == [(3, 0, 0)]
    assert sorted(keys(depth=1)) == [(2, 0, 0), (2, 0, 1), (2, 1, 0), (2, 1, 1)]
    assert len(keys()) == 8 * 7
    near = keys(viewpoint=(10, 10, 520), screen_error=100)
    assert (0, 0, 0) in near and len(near) < 30
    for x, y in np.ndindex(8, 7):
        assert sum(core.Node(0, x, y).at_level(key.level) == key for key in near) == 1


def test_a_glb_that_cannot_be_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_BYTES", 10_000)
    for settings, words in (
        ({"depth": 4}, "at most 3"),
        ({"depth": 0, "viewpoint": (0, 0, 0)}, "one of them"),
        ({}, "4 GB"),
    ):
        with pytest.raises(core.QuadTerraError, match=words):
            core.export(tiles_of("hills"), tmp_path / "out", format="glb", **settings)
    assert not any(tmp_path.iterdir())


def test_glass_blends_and_lamps_glow(tmp_path):
    core.export(tiles_of("blocks"), tmp_path, format="glb")
    materials = document(tmp_path / "terrain.glb")["materials"]
    assert {m["name"] for m in materials if m.get("alphaMode") == "BLEND"} == {
        "transparent",
        "glossy_transparent",
    }
    (lamp,) = (m for m in materials if "emissiveTexture" in m)
    assert lamp["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] == 3


@pytest.mark.parametrize("format", FORMATS)
def test_voxels_that_the_palette_lacks_are_bare_ground(tmp_path, format):
    terrain = core.VoxelTerrain(palette=core.Palette([core.Material((1, 0, 0, 0.5))]))
    terrain.write(np.full((2, 2, 2), 9, np.uint16))
    core.export(core.build(terrain), tmp_path, format=format)
    content = b"".join(files(tmp_path).values())
    assert b"transparent" not in content and b'transparency="0.5"' not in content


def test_water_is_left_out_of_the_collision(tmp_path):
    terrain = core.VoxelTerrain(palette=core.Palette([*blocks().palette][:WATER]))
    terrain.write(np.uint16([1, 1, WATER])[:, None, None])
    core.export(core.build(terrain), tmp_path, format="godot")
    glb = document(next(tmp_path.glob("tiles/0_0_0.*.glb")))
    assert glb["accessors"][glb["meshes"][1]["primitives"][0]["indices"]]["count"] == 6 * 2 * 3


@pytest.mark.parametrize("seed", range(3))
def test_the_collision_closes_what_is_solid_and_nothing_else(tmp_path, seed):
    cells = np.random.default_rng(seed).choice([0, STONE, WATER, GLASS, FLOWER], (4, 16, 16))
    terrain = core.VoxelTerrain(palette=blocks().palette)
    terrain.write(cells.astype(np.uint16), origin=(-8, -8, -2))
    core.export(core.build(terrain, tile_size=8, quality="draft"), tmp_path, format="godot")
    found = set()
    for path in tmp_path.glob("tiles/0_*.glb"):
        for primitive in document(path)["meshes"][1]["primitives"]:
            points = accessor(path, primitive["attributes"]["POSITION"])[:, [1, 2, 0]] * (1, -1, 1)
            # Each is half a rectangle, with its corners as (z, y, x).
            for a, b, c in (
                points[accessor(path, primitive["indices"])].astype(int) + np.r_[2, 8, 8]
            ):
                out = -np.sign(np.cross(b - a, c - a))
                low, size = np.min([a, b, c], axis=0) - (out > 0), np.ptp([a, b, c], axis=0)
                found |= {(*np.add(low, step), *out) for step in np.ndindex(*size + abs(out))}
    solid = {*map(tuple, np.argwhere(np.isin(cells, (STONE, GLASS))))}
    ways = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    assert {
        (*cell, *way) for cell in solid for way in ways if tuple(cell + way) not in solid
    } <= found
    assert {face[:3] for face in found} <= solid


def test_a_tile_of_water_alone_has_no_collision(tmp_path):
    terrain = blocks()
    terrain.write(np.full((3, 32, 32), WATER, np.uint16))
    core.export(core.build(terrain, tile_size=32), tmp_path, format="godot")
    counts = {p.name[:5]: len(document(p)["nodes"]) for p in tmp_path.glob("tiles/*.glb")}
    assert counts == {"1_0_0": 1, "0_0_0": 1, "0_0_1": 2, "0_1_0": 2, "0_1_1": 2}


def test_names_stay_text(tmp_path):
    tiles = core.build(blocks(NASTY), tile_size=32)
    for format in "3dtiles", "quadlod", "x3d", "glb":
        core.export(tiles, tmp_path / format, format=format)
        assert json.loads((tmp_path / format / "palette.json").read_text())[1]["name"] == NASTY
    for format in "3dtiles", "quadlod":
        back, _ = read_export(tmp_path / format)
        assert back.name == NASTY and NASTY in back.root.traits
    assert document(tmp_path / "glb" / "terrain.glb")["scenes"][0]["name"] == PLAIN
    scene = ElementTree.parse(tmp_path / "x3d" / "terrain.x3d")
    assert scene.find(".//WorldInfo").get("title") == PLAIN
    for path in tmp_path.glob("x3d/tiles/*.x3d"):
        tree = ElementTree.parse(path)
        assert NASTY in json.loads(json.loads(tree.find(".//WorldInfo").get("info")))["traits"]
        assert tree.find(".//Script") is None


def test_x3d_holds_the_tiles_exactly(tmp_path):
    tiles = tiles_of("hills", tile_size=64)
    core.export(tiles, tmp_path, format="x3d")
    for tile in tiles:
        (path,) = tmp_path.glob(f"tiles/{tile.label}.*.x3d")
        geometry, mesh = ElementTree.parse(path).find(".//IndexedTriangleSet"), tiles.mesh(tile)
        points = np.float32(geometry.find("Coordinate").get("point").split()).reshape(-1, 3)
        assert (points == mesh.positions).all()
        assert np.int32(geometry.get("index").split()).tolist() == mesh.triangles.ravel().tolist()


def test_formats_replace_each_other_and_repeat_their_bytes(tmp_path):
    tiles = tiles_of("painted", tile_size=64)
    for format in FORMATS:
        for folder in tmp_path / "same", tmp_path / format:
            result = core.export(tiles, folder, format=format)
        assert files(tmp_path / "same") == files(tmp_path / format)
        own = files(folder).items()
        assert result["bytes"] == sum(
            len(data) for name, data in own if name.parts[0] != ".quadterra"
        )


@pytest.mark.parametrize(
    ("format", "compress"), [("3dtiles", False), ("3dtiles", True), ("quadlod", False)]
)
def test_damage_gets_a_sentence(tmp_path, format, compress):
    core.export(tiles_of("blocks", tile_size=32), tmp_path, format=format, compress=compress)
    rng = np.random.default_rng(0)
    for path in tmp_path / FORMATS[format].entry, min(tmp_path.glob("tiles/0_0_0.*")):
        whole = path.read_bytes()
        for length in 0, 20, *rng.integers(len(whole) - 200, size=12):
            path.write_bytes(whole[:length])
            with pytest.raises(core.QuadTerraError, match="is damaged"):
                back, _ = read_export(tmp_path)
                back.mesh(back.tiles[0, 0, 0])
        path.write_bytes(whole)
    path.unlink()
    with pytest.raises(core.QuadTerraError, match=re.escape(path.name)):
        back, _ = read_export(tmp_path)
        back.mesh(back.tiles[0, 0, 0])


def test_arguments_of_the_wrong_kind_get_a_sentence(tmp_path):
    for call in (
        lambda: core.export(hills(), tmp_path),
        lambda: core.export(tiles_of("hills"), None),
        lambda: core.plot(hill_heights(), tmp_path / "a.png"),
        lambda: core.write_heightmap(hills(), tmp_path / "a.png", height_range=5),
    ):
        with pytest.raises(core.QuadTerraError):
            call()
    assert not any(tmp_path.iterdir())
