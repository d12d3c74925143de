"""What writers get of a tile, and the index that finds it again."""

import ast
import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from quadterra import core
from quadterra.core.meshing.parts import Shading
from quadterra.core.tiles.content import Part
from quadterra.core.tiles.metadata import from_index, to_index
from quadterra.core.tiles.store import FolderStore

WATER = Shading("water", True, 0.1, 0.0, 0.0, False, (0.0, 0.25, 1.0, 0.5), collides=False)
CORNERS = np.float32([[0, 0, 7.125], [8, 0, 7.125], [0, 8, 7.125]])


@pytest.fixture
def tiles(tmp_path):
    """Each tile has a triangle of water and two instances, as a tiler would give them."""
    built = core.build(core.from_heights(np.indices((17, 17)).prod(axis=0) % 9), tile_size=8)
    store = FolderStore(tmp_path / "store")
    store.update(built.store)
    up = np.float32([[0, 0, 1]] * 3)
    store["water"] = Part(WATER, core.Mesh(CORNERS, np.int32([[0, 1, 2]]), 0.0, up))
    store["trees"] = {"pine": np.stack([np.eye(4), 2 * np.eye(4)])}
    more = {tile.key: replace(tile, part_keys=("water",), instances_key="trees") for tile in built}
    return replace(built, tiles=more, store=store)


def test_content_has_every_part_and_instance(tiles):
    leaf = tiles.leaves()[0]
    content = tiles.content(leaf, collision=True)
    ground, water = content.parts
    assert (ground.name, set(ground.images), water.shading) == (
        "ground",
        {"color", "normal"},
        WATER,
    )
    assert np.array_equal(water.mesh.positions, CORNERS)
    assert tiles.instances(leaf)["pine"][:, 0, 0].tolist() == [1, 2]
    assert list(content.collision.drawn) == ["ground"]
    assert len(content.collision.drawn["ground"]) == leaf.triangle_count - ground.mesh.skirt_count


@pytest.mark.parametrize("format", ["3dtiles", "glb", "godot"])
def test_gltf_takes_a_new_kind_of_part(tiles, tmp_path, format):
    core.export(tiles, tmp_path / "out", format=format)
    data = next((tmp_path / "out").rglob("*.glb")).read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    (water,) = (material for material in document["materials"] if material["name"] == "water")
    assert water["alphaMode"] == "BLEND"
    assert water["pbrMetallicRoughness"]["baseColorFactor"] == pytest.approx(
        [0, 0.0509, 1, 0.5], abs=1e-4
    )


@pytest.mark.parametrize(("format", "suffix"), [("quadlod", "wrl"), ("x3d", "x3d")])
def test_text_formats_take_a_new_kind_of_part(tiles, tmp_path, format, suffix):
    core.export(tiles, tmp_path / "out", format=format)
    text = next((tmp_path / "out/tiles").glob(f"0_0_0.*.{suffix}")).read_text()
    assert text.count("7.125") == 3 and "0 0.25 1" in text


def test_fbx_takes_a_new_kind_of_part(tiles, tmp_path):
    data = Path(core.export(tiles, tmp_path / "out", format="fbx")["entry"]).read_bytes()
    assert b"water\x00\x01Material" in data


def test_the_index_gives_the_tiles_back(tiles):
    back = from_index(to_index(tiles), tiles.store)
    assert (back.tiles, back.settings, back.span) == (tiles.tiles, tiles.settings, tiles.span)
    assert back.automatic == json.loads(json.dumps(tiles.automatic))


def test_an_index_of_version_1_opens():
    box = [[0, 0, 1], [8, 8, 2]]
    rows = [
        [[1, 0, 0], box, 2.0, 9, "a", "b", []],
        [[0, 1, 0], box, 0.5, 7, "c", None, [1, 0, 0, 2]],
    ]
    index = {"kind": "heights", "max_error": 0.5, "origin": [0, 0], "span": [8, 8], "tiles": rows}
    index["settings"] = {"tile_size": 8, "scheduler": "elsewhere"}
    tiles = from_index(json.dumps(index), {})
    (leaf,) = tiles.children(tiles.root)
    assert (leaf.mesh_key, leaf.skirts, leaf.triangle_count) == ("c", (1, 0, 0, 2), 7)
    assert (tiles.root.textures_key, tiles.settings.tile_size) == ("b", 8)
    assert tiles.settings.scheduler is None


@pytest.mark.parametrize("folder", ["gltf", "vrml", "godot", "fbx"])
def test_writers_see_only_the_tile_set(folder):
    hidden = {"terrain", "tiler", "store", "heights", "voxels", "verifying", "sources", "build"}
    for path in (ROOT / "core/formats" / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not hidden & set((node.module or "").split(".")), path
            elif isinstance(node, ast.Attribute):
                assert node.attr not in ("terrain", "tiler", "store"), path
