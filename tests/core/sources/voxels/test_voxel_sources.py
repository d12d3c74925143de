import io
import json
import struct
from collections import Counter

import numpy as np
import pytest
from conftest import SHARED
from helpers.voxel_samples import RED_RAMP, model, qubicle, rgb, saved, schematic, vox, voxels_of
from quadterra.core.sources import load
from quadterra.core.sources.voxels.reading import takes
from quadterra.core.support.errors import QuadTerraError

_MANIFEST = SHARED / "data" / "manifest.json"
_FILES = json.loads(_MANIFEST.read_bytes()) if _MANIFEST.exists() else []
FACTS = {entry["file"]: entry["facts"] for entry in _FILES}


def real(*suffixes):
    """Without the data there is still one case, for the fixture to skip or fail."""
    names = [name for name in FACTS if name.endswith(suffixes)]
    return pytest.mark.parametrize("name", names or ["missing"])


def tally(terrain, key):
    counts = Counter()
    for material, count in zip(terrain.palette, terrain.material_counts()[1:], strict=True):
        counts[key(material)] += int(count)
    return +counts


def pal(*colors):
    return struct.pack(f">H{4 * len(colors)}f", len(colors), *np.ravel(colors))


@real(".vox")
def test_real_vox_files_match_the_manifest(data, name):
    terrain, facts = load(data / name), FACTS[name]
    colors = tally(terrain, lambda material: "#" + bytes(rgb(material)).hex())
    assert colors.total() == facts["visible_voxels"]
    assert len(colors) == facts["distinct_rgb_colours_after_overlap_merge"]
    assert terrain.facts()["extent"] == facts["world_extent_xyz"]
    assert terrain.facts()["origin"] == facts["world_min_xyz"]
    if facts["visible_voxels"] == facts["visible_voxels_before_overlap_merge"]:
        assert list(colors.most_common(1)[0]) == facts["commonest_colour"]
    assert bool(tally(terrain, lambda m: m.is_transparent)[True]) == bool(facts["glass_voxels"])
    assert bool(tally(terrain, lambda m: m.emission > 0)[True]) == bool(facts["emit_voxels"])
    assert terrain.notices == []


@real(".qb", ".grd")
def test_real_grids_match_the_manifest(data, name):
    found, facts = load(data / name).facts(), FACTS[name]
    x, up, depth = facts.get("occupied_extent_xyz") or facts["size_xyz"]
    assert (found["voxels"], found["extent"]) == (facts["voxels"], [x, depth, up])
    assert found["materials"] == (
        facts.get("distinct_rgb_colours") or len(facts["material_indices"])
    )


@real(".mca", ".schem")
def test_real_minecraft_files_match_the_manifest(data, name):
    terrain, facts = load(data / name), FACTS[name]
    blocks = tally(terrain, lambda material: material.name)
    assert blocks.total() == facts["non_air_blocks"]
    assert {block: blocks[block] for block, _ in facts["top5"]} == dict(facts["top5"])
    assert terrain.notices == []
    if name.endswith(".mca"):
        (x0, y0, z0), (x1, y1, z1) = facts["world_min_xyz"], facts["world_max_xyz"]
        assert terrain.occupied() == ((x0, -1 - z1, y0), (x1 + 1, -z0, y1 + 1))
        fidelity = terrain.fidelity_window(terrain.bounds)
        assert (fidelity == 5).sum() == 256 * facts["finished_chunks"]
        assert (fidelity > 0).sum() == 256 * facts["chunks_with_blocks"]


def test_the_cubos_car_is_the_same_from_both_files(data):
    def picture(name):
        terrain = load(data / "voxels/cubos_car" / name)
        return np.rint(255 * terrain.palette.colors[terrain.cells(*terrain.occupied())])

    assert np.array_equal(picture("car.grd"), picture("car.qb"))


@pytest.mark.parametrize("coded", [0, 1])
@pytest.mark.parametrize("right_handed", [0, 1])
@pytest.mark.parametrize("blue_first", [0, 1])
def test_qubicle_matrices_are_placed_unmirrored(tmp_path, coded, right_handed, blue_first):
    random = np.random.default_rng(1)
    # Invisible colours and run lengths that look like the flags 2 and 6.
    colors = np.array([(2, 0, 0, 0), (6, 0, 0, 0), (9, 8, 7, 255), (0, 0, 0, 3)], np.uint8)
    matrices, expected = [], {}
    for position in (-3, 1, -2), (0, 0, 1):
        picks = random.integers(0, 4, 200).repeat(random.choice([1, 2, 6], 200))
        cells = colors[picks[:210].reshape(5, 6, 7)]
        matrices.append((position, cells))
        for z, y, x in np.argwhere(cells[..., 3]):
            east, up, depth = np.add((x, y, z), position)
            color = tuple(cells[z, y, x, :3].tolist())
            north = -1 - depth if right_handed else depth
            expected[east, north, up] = color[::-1] if blue_first else color
    path = saved(tmp_path / "a.qb", qubicle(matrices, blue_first, right_handed, coded, masks=1))
    assert voxels_of(load(path), rgb) == expected


def test_more_qubicle_colours_than_a_palette_holds_are_merged_with_a_notice(tmp_path):
    cells = np.full((2, 256, 256, 4), 255, np.uint8)
    cells[..., :3] = np.moveaxis(np.indices((2, 256, 256)), 0, -1)
    header = qubicle([((0, 0, 0), cells[:0])])[:-16] + struct.pack("<4i", 2, 0, 0, 0)
    terrain = load(saved(tmp_path / "a.qb", header + cells.tobytes()))
    found = np.rint(255 * terrain.palette.colors[terrain.cells((0, 0, 0), (256, 2, 256))])
    assert np.abs(found - cells.transpose(1, 0, 2, 3)).max() == 1
    assert "131,072 colours" in terrain.notices[0]


def test_a_cubos_grid_has_y_up_and_finds_its_palette(tmp_path):
    path = saved(tmp_path / "a.grd", struct.pack(">3I8H", 2, 2, 2, 1, 2, 3, 0, 4, 0, 0, 0))
    assert "made up" in load(path).notices[0]
    saved(tmp_path / "main.pal", pal(*[(n / 255, 0, 0, 1) for n in (1, 2, 3, 4)]))
    expected = {(0, 1, 0): 1, (1, 1, 0): 2, (0, 1, 1): 3, (0, 0, 0): 4}
    assert voxels_of(load(path), lambda material: rgb(material)[0]) == expected

    saved(tmp_path / "short.pal", pal((1, 1, 1, 1)))
    with pytest.raises(QuadTerraError, match="Several palettes"):
        load(path)
    with pytest.raises(QuadTerraError, match=r"Material 2 is not in short\.pal"):
        load(path, palette=tmp_path / "short.pal")
    saved(tmp_path / "a.pal", pal(*[(0, 1, 0, 1)] * 4))
    assert set(voxels_of(load(path), rgb).values()) == {(0, 255, 0)}


@pytest.mark.parametrize("dtype", [bool, "u1", ">u2", "i8", "f2", "f4"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_is_read_as_it_is(tmp_path, dtype, order):
    cells = np.random.default_rng(2).integers(0, 5, (3, 4, 600)).astype(dtype, order=order)
    np.save(tmp_path / "a.npy", cells)
    terrain = load(tmp_path / "a.npy", cell_size=0.5)
    assert np.array_equal(terrain.cells((0, 0, 0), (600, 4, 3)), cells)
    assert terrain.voxel_size == (0.5, 0.5, 0.5)
    assert len(set(terrain.palette)) == cells.max()


@pytest.mark.parametrize("value", [-1, 65_536, 0.5, np.nan, np.inf, 0, 1j])
def test_an_array_of_other_values_is_refused(tmp_path, value):
    np.save(tmp_path / "a.npy", np.full((2, 2, 2), value))
    with pytest.raises(QuadTerraError, match=r"a\.npy"):
        load(tmp_path / "a.npy")


@pytest.mark.parametrize("array", [np.ones((9, 9)), np.ones((1, 9, 9)), np.ones((20, 20, 3), "u1")])
def test_heights_and_pictures_are_not_taken_for_voxels(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert not takes(tmp_path / "a.npy")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_schematics_have_long_numbers_biomes_and_unknown_blocks(tmp_path, version):
    names = {0: "air", 5: "minecraft:oak_stairs[half=top]", 200: "stone", 20_000: "mod:widget"}
    names[127] = "minecraft:grass_block[snowy=false]"
    random = np.random.default_rng(version)
    cells, biomes = random.choice(list(names), (3, 4, 5)), random.integers(0, 2, (4, 5))
    tints = (biomes, {"minecraft:swamp": 0, "minecraft:jungle": 1}) if version > 1 else None
    data = schematic(version, cells, {name: number for number, name in names.items()}, tints)
    terrain = load(saved(tmp_path / "a.schem", data))
    short = {5: "oak_stairs", 200: "stone", 20_000: "widget", 127: "grass_block"}
    assert voxels_of(terrain, lambda material: material.name.split(":")[1]) == {
        (x, 3 - z, y): short[cells[y, z, x]] for y, z, x in np.argwhere(cells)
    }
    assert terrain.notices == ["a.schem: Guessed the colours of unknown blocks: mod:widget."]
    colors = voxels_of(terrain, rgb)
    if tints:
        grass = {(biomes[z, x], colors[x, 3 - z, y][1]) for y, z, x in np.argwhere(cells == 127)}
        (_, swamp), (_, jungle) = sorted(grass)
        assert swamp < jungle


def test_a_number_may_lie_across_two_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("quadterra.core.sources.voxels.minecraft.sponge._BATCH", 7)
    cells = np.random.default_rng(0).choice([0, 300, 20_000], (4, 4, 4))
    data = schematic(2, cells, {"air": 0, "stone": 300, "dirt": 20_000})
    found = load(saved(tmp_path / "a.schem", data)).cells((0, 0, 0), (4, 4, 4))
    assert np.array_equal(np.array([0, 300, 20_000])[found], cells[:, ::-1])


def test_several_files_keep_their_colours_and_each_others_voxels(tmp_path):
    first = saved(tmp_path / "a.vox", vox(model((1, 1, 3), [(0, 0, 0, 7), (0, 0, 2, 8)]), RED_RAMP))
    stream = io.BytesIO()
    np.save(stream, np.array([[[1]], [[0]], [[1]]]))
    saved(tmp_path / "b.pal", pal((0, 0, 1, 1)))
    assert voxels_of(load(first, saved(tmp_path / "b.npy", stream.getvalue())), rgb) == {
        (0, 0, -1): (7, 0, 0),
        (0, 0, 0): (0, 0, 255),
        (0, 0, 1): (8, 0, 0),
        (0, 0, 2): (0, 0, 255),
    }


def test_similar_materials_merge_into_one_run(tmp_path):
    column = model((1, 1, 4), [(0, 0, z, 1 + z) for z in range(4)])
    path = saved(tmp_path / "ein Turm 塔.VOX", vox(column, RED_RAMP))
    assert len(load(path).column(0, 0)) == 4
    assert load(path, similarity=0.99).column(0, 0) == [(-2, 2, 1)]


def test_a_grid_of_heights_is_not_taken_for_one_of_cubos(tmp_path):
    for start in b"DSAA\n2 2", b"ncols 2", b"\xef\xbb\xbfNCOLS", b"CDF\1", b"\x89HDF":
        assert not takes(saved(tmp_path / "dem.grd", start + bytes(20)))


def test_a_palette_that_colours_nothing_is_noticed(tmp_path):
    path = saved(tmp_path / "a.qb", qubicle([((0, 0, 0), np.full((1, 1, 1, 4), 255, "u1"))]))
    assert "palette is for" in load(path, palette=tmp_path / "a.pal").notices[0]
