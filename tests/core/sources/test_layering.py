"""Further sources in a voxel terrain, rules as text, and images on a terrain that has grown."""

import numpy as np
import pytest
from helpers.voxel_samples import game_chunk, region, saved, schematic, voxels_of
from numpy.testing import assert_array_equal
from PIL import Image
from quadterra import core
from quadterra.core import voxel_edits as edits
from quadterra.core.cli import main
from quadterra.core.sources.rasters import Drape


def name(material):
    return material.name.removeprefix("minecraft:")


def world(path, block, xs=(0,), status="full"):
    sections = {0: ([f"minecraft:{block}"], np.zeros((16, 16, 16), int))}
    return saved(path, region({(x, 0): game_chunk(x, 0, sections, status=status) for x in xs}))


def test_importing_finished_chunks_again_keeps_hand_edits(tmp_path):
    path = tmp_path / "r.0.0.mca"
    terrain = core.load(world(path, "stone", (0, 1, 2)))
    gold = terrain.palette.add(core.Material((1, 0.8, 0, 1), "gold"))
    edits.insert(terrain, edits.Cells(1, -1, 20), gold)
    edits.remove(terrain, edits.Prism(core.Rect(2, -1, 3, 0)))
    edits.paint(terrain, edits.box((3, -1, 15), (4, 0, 16)), gold)
    terrain.remap(np.arange(len(terrain.palette) + 1))
    before = voxels_of(terrain, name)
    core.save_world(terrain, tmp_path / "saved")
    terrain = core.load(tmp_path / "saved")

    core.add_source(terrain, world(path, "sand", (0, 1, 2), "surface"))
    assert voxels_of(terrain, name) == before
    for _ in range(2):
        core.add_source(terrain, world(path, "dirt", (0, 2)))
        assert voxels_of(terrain, name) == {
            (x, y, z): old if (y == -1 and 1 <= x <= 3) or 16 <= x < 32 else "dirt"
            for (x, y, z), old in before.items()
        }
        assert len(terrain.palette) == 4


def test_a_model_replaces_the_columns_within_its_bounds(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3, 600), int))
    terrain = core.load(tmp_path / "a.npy")
    edits.remove(terrain, edits.Cells(0, 0, 1))
    cells = np.zeros((2, 3, 600), int)
    cells[0, :, :520:3] = 1
    np.save(tmp_path / "a.npy", cells)
    core.add_source(terrain, tmp_path / "a.npy", fidelity=core.Fidelity.SERVER)
    cells[:, :, 520:] = 1
    assert_array_equal(terrain.cells((0, 0, 0), (600, 3, 2)), cells)

    np.save(tmp_path / "b.npy", np.ones((4, 4)))
    with pytest.raises(core.QuadTerraError, match="holds heights"):
        core.add_source(terrain, tmp_path / "b.npy")


def test_a_model_read_with_a_world_shows_in_its_finished_chunks(tmp_path):
    stone = {0: (["minecraft:stone"], np.zeros((16, 16, 16), int))}
    ground = saved(tmp_path / "r.0.-1.mca", region({(0, -1): game_chunk(0, -1, stone)}))
    post = saved(tmp_path / "a.schem", schematic(2, np.zeros((20, 1, 1), int), {"dirt": 0}))
    terrain = core.load(ground, post, exaggeration=2)
    assert [voxels_of(terrain, name)[0, 0, z] for z in (0, 19)] == ["dirt", "dirt"]
    assert terrain.notices == ["exaggeration is for heightmaps, and was ignored."]


def test_rules_as_text(tmp_path):
    ramp = np.tile(np.r_[np.arange(20) / 2, 10 + np.arange(20) * 2], (3, 1))
    np.save(tmp_path / "a.npy", ramp)
    core.save_world(core.load(tmp_path / "a.npy"), tmp_path / "world")
    text = "Grass, sand below 1.5, #102030 steeper 60, snow above 40 flatter 80,"
    expected = ["sand"] * 4 + ["grass"] * 17 + ["#102030"] * 14 + ["snow"] * 5
    for source in "a.npy", "world":
        terrain = core.load(tmp_path / source, material_rules=text)
        row = terrain.material_window(terrain.bounds)[1]
        assert [terrain.palette.get(index).name for index in row] == expected
    assert terrain.palette.get(3).color == (16 / 255, 32 / 255, 48 / 255, 1)

    source, out = str(tmp_path / "a.npy"), str(tmp_path / "out")
    assert main(["build", source, "--out", out, "--material-rules", "natural", "--blocky"]) == 0
    assert "snow" in (tmp_path / "out/palette.json").read_text()
    assert main(["verify", out, source]) == 0


@pytest.mark.parametrize(
    "text", ["moss", "7", "rock steeper", "rock above x", "rock above 1 m", "rock above 2 below 1"]
)
def test_a_bad_rule_is_named(text):
    with pytest.raises(core.QuadTerraError, match=text):
        core.from_heights(np.eye(3), material_rules=text)


def test_an_image_without_coordinates_stays_put_under_a_crop_and_a_horizon(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    land = np.add.outer(np.arange(40.0), np.arange(50))
    cropped, wide = core.from_heights(land, crop=(10, 5, 30, 25)), core.from_heights(land)
    core.extend_horizon(wide, horizon=100)
    for terrain, (x, y) in (cropped, (10, 5)), (wide, (0, 0)):
        seen = Drape(tmp_path / "a.png", terrain).window(range(20), range(20))
        assert_array_equal(seen[..., :3], pixels[::-1][y : y + 20, x : x + 20])
