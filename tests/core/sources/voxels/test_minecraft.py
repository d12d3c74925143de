import gzip
import pickle
import weakref
import zlib
from functools import partial
from io import BytesIO

import nbtlib
import numpy as np
import pytest
from helpers.voxel_samples import (
    byte_array,
    game_chunk,
    lz4_blocks,
    nbt_bytes,
    nibble_bytes,
    numbered_chunk,
    region,
    rgb,
    saved,
    voxels_of,
)
from quadterra.core.materials.blocks import block_material
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.fidelity import Fidelity
from quadterra.core.terrain.storage import spill
from quadterra.core.terrain.storage.regions import LazyRegion
from quadterra.core.tiles.runner import digest
from quadterra.core.tree import Rect

FULL = np.zeros((16, 16, 16), int)
STONE = {0: (["minecraft:stone"], FULL)}


def name(material):
    return material.name


@pytest.mark.parametrize("version", [1631, 2230, 2566, 3955])
@pytest.mark.parametrize("count", [2, 17, 70, 600])
def test_blocks_are_unpacked_and_placed_unmirrored(tmp_path, version, count):
    names = ["minecraft:cave_air", *(f"mod:b{n}" for n in range(1, count))]
    cells = np.random.default_rng(count).integers(0, count, (16, 16, 16))
    chunk = game_chunk(-3, 34, {-1: (names, cells), 2: (names, cells[::-1])}, version)
    terrain = load(saved(tmp_path / "r.-1.1.mca", region({(-3, 34): chunk})))
    assert voxels_of(terrain, name) == {
        (x - 48, -1 - (544 + z), up): names[cells[y, z, x]]
        for y, z, x in np.argwhere(cells).tolist()
        for up in (y - 16, 47 - y)
    }
    assert "mod:b1" in terrain.notices[0]
    assert all(material.color[3] == 1 for material in terrain.palette)


@pytest.mark.parametrize("block", ["grass_block", "oak_leaves", "water"])
@pytest.mark.parametrize("version", [1976, 2566, 3955])
def test_the_biome_tints_grass_leaves_and_water(tmp_path, version, block):
    swamp = np.zeros((4, 4, 4), int)
    swamp[:, 0, 1:] = 1
    biomes = {
        1976: np.where(swamp[0].repeat(4, 0).repeat(4, 1), 6, 1),
        2566: np.pad(np.where(swamp, 6, 1), [(4, 56), (0, 0), (0, 0)]),
        3955: (["minecraft:plains", "minecraft:swamp"], swamp),
    }
    chunk = game_chunk(0, 0, {1: ([f"minecraft:{block}"], FULL)}, version, biomes=biomes[version])
    colors = voxels_of(load(saved(tmp_path / "r.0.0.mca", region({(0, 0): chunk}))), rgb)
    plain, murky = colors[0, -1, 16], colors[4, -1, 16]
    assert sum(murky) < sum(plain)
    assert colors == {(x, y, z): murky if x >= 4 and y >= -4 else plain for x, y, z in colors}


@pytest.mark.parametrize(
    "entries",
    [
        '["minecraft:dirt", "minecraft:oak_log"]',
        '[{"": "minecraft:dirt"}, {id: "minecraft:oak_log", properties: {axis: "x"}}]',
    ],
)
def test_the_newest_forms_of_a_sections_palette(tmp_path, entries):
    chunk = game_chunk(0, 0, {0: (["a", "b"], np.indices(FULL.shape)[0] // 8)})
    tags = nbtlib.File.parse(BytesIO(chunk))
    tags["sections"][0]["block_states"]["palette"] = nbtlib.parse_nbt(entries)
    blocks = voxels_of(load(saved(tmp_path / "r.0.0.mca", region({(0, 0): nbt_bytes(tags)}))), name)
    assert (blocks[0, -1, 7], blocks[0, -1, 8]) == ("minecraft:dirt", "minecraft:oak_log")


def test_the_status_gives_the_fidelity_and_worse_never_replaces_better(tmp_path):
    statuses = {
        "minecraft:noise": Fidelity.BIOME_ONLY_SIMULATE_HEIGHT,
        "carvers": Fidelity.SURFACE,
        "minecraft:initialize_light": Fidelity.FEATURES,
        "postprocessed": Fidelity.SERVER,
        "minecraft:full": Fidelity.SERVER,
        "biomes": Fidelity.BIOME_ONLY,
    }
    chunks = {(x, 0): game_chunk(x, 0, STONE, status=s) for x, s in enumerate(statuses)}
    first = saved(tmp_path / "a/r.0.0.mca", region(chunks))
    assert load(first).fidelity_window(Rect(0, -1, 96, 0))[0, ::16].tolist() == [*statuses.values()]

    dirt = {0: (["minecraft:dirt"], FULL)}
    chunks = {(x, 0): game_chunk(x, 0, dirt, status="surface") for x in range(6)}
    both = voxels_of(load(first, saved(tmp_path / "b/r.0.0.mca", region(chunks))), name)
    assert "".join(both[16 * x, -1, 0][10] for x in range(6)) == "ddsssd"


@pytest.fixture
def world(tmp_path):
    for x, z in (0, 0), (-1, 0), (-1, -1):
        chunks = {(x, z): game_chunk(x, z, STONE)}
        saved(tmp_path / f"My World/region/r.{x}.{z}.mca", region(chunks))
    saved(tmp_path / "My World/region/r.5.5.mca", b"")
    saved(tmp_path / "My World/level.dat", b"")
    for stray in "._r.0.0.mca", "r.0.0 copy.mca":
        saved(tmp_path / "My World/region" / stray, b"not a region")
    saved(tmp_path / "My World/entities/r.0.0.mca", region({(0, 0): nbt_bytes({})}))
    return tmp_path / "My World"


@pytest.mark.parametrize("inner", ["", "region", "level.dat"])
def test_a_world_is_read_from_any_of_its_paths(world, inner):
    terrain = load(world / inner)
    assert terrain.occupied() == ((-16, -16, 0), (16, 16, 16))
    assert terrain.facts()["voxels"] == 3 * 4096


def test_a_large_world_waits_in_a_scratch_file(world, monkeypatch):
    expected = voxels_of(load(world))
    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    terrain = load(world)
    assert all(isinstance(entry, LazyRegion) for entry in terrain.regions.entries.values())
    assert voxels_of(terrain) == voxels_of(pickle.loads(pickle.dumps(terrain))) == expected


def test_workers_read_the_same_arrays(tmp_path):
    names = ["minecraft:air", *(f"mod:b{n}" for n in range(400))]
    for x in range(3):
        random = np.random.default_rng(x)
        sections = {0: (random.permutation(names)[:200], random.integers(0, 200, FULL.shape))}
        saved(tmp_path / f"r.{x}.0.mca", region({(0, 0): game_chunk(0, 0, sections)}))
    saved(tmp_path / "r.3.0.mca", b"")
    saved(tmp_path / "r.4.0.mca", region({(0, 0): game_chunk(0, 0, {})}))
    one, two = (load(tmp_path, workers=count) for count in (1, 2))
    assert (one.palette, one.notices, one.bounds) == (two.palette, two.notices, two.bounds)
    assert voxels_of(one) == voxels_of(two)
    for node, own in one.regions.items():
        assert digest(own.arrays) == digest(two.regions[node].arrays)

    saved(tmp_path / "r.3.0.mca", b"short")
    with pytest.raises(QuadTerraError, match=r"r\.3\.0\.mca: .*cut short"):
        load(tmp_path, workers=2)


def test_only_a_few_large_regions_are_kept_after_reading(world, monkeypatch):
    for x in range(1, 5):
        saved(world / f"region/r.{x}.0.mca", region({(0, 0): game_chunk(0, 0, STONE)}))
    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    monkeypatch.setattr("quadterra.core.terrain.storage.region.RECENT_BYTES", 0)
    read = [weakref.ref(own) for own in load(world).regions.values()]
    assert [bool(own()) for own in read] == [False] * 3 + [True] * 4


def test_similar_blocks_merge_on_request(tmp_path):
    names = ["minecraft:stone", "minecraft:stone_bricks", "minecraft:andesite", "minecraft:sand"]
    chunk = game_chunk(0, 0, {0: (names, np.indices(FULL.shape)[0] // 4)})
    path = saved(tmp_path / "r.0.0.mca", region({(0, 0): chunk}))
    assert len(load(path).column(0, -1)) == 4
    assert load(path, similarity=0.95).column(0, -1) == [(0, 12, 1), (12, 16, 2)]


def test_a_crop_is_in_the_games_coordinates_and_opens_no_other_region(world):
    saved(world / "region/r.9.9.mca", b"damaged")
    expected = {(x, -1 - z, y) for x in range(-2, 4) for z in range(1, 6) for y in (3, 4)}
    assert set(voxels_of(load(world, crop=(-2, 1, 3, 5), crop_height=(3, 4)))) == expected
    assert set(voxels_of(load(world, crop=(3, 5, -2, 1), crop_height=(3, 4)))) == expected
    with pytest.raises(QuadTerraError, match="check the crop"):
        load(world, crop=(100, 100, 200, 200))


def test_every_way_to_store_a_chunk(tmp_path):
    chunk = game_chunk(1, 2, STONE)
    saved(tmp_path / "c.1.2.mcc", zlib.compress(chunk))
    packers = [(1, gzip.compress), (3, bytes), (130, lambda _: b"")]
    for method, pack in *packers, (4, lz4_blocks), (4, partial(lz4_blocks, size=64)):
        data = region({(1, 2): chunk}, method, pack)
        assert load(saved(tmp_path / "r.0.0.mca", data)).occupied() == ((16, -48, 0), (32, -32, 16))


def test_the_samples_lz4_is_that_of_java():
    head, end = b"LZ4Block\x16\3\0\0\0\3\0\0\0\x22\xb2\x4c\x0d", b"LZ4Block\x16" + bytes(12)
    assert lz4_blocks(b"abc") == head + b"abc" + end  # As lz4-java 1.8.0 wrote it.


def test_a_renamed_region_lies_where_its_chunks_say(tmp_path):
    path = saved(tmp_path / "copy.mca", region({(33, -1): game_chunk(33, -1, STONE)}))
    assert load(path).occupied() == ((528, 0, 0), (544, 16, 16))


def test_a_folder_of_entities_is_named(world):
    with pytest.raises(QuadTerraError, match="region folder"):
        load(world / "entities")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_broken_chunk_costs_that_chunk_and_a_notice(world, workers):
    whole = region({(x, 0): game_chunk(x, 0, STONE) for x in range(3)})
    start = 3 * 4096
    for cause, (at, new) in {
        "it is empty": (start, bytes(4096)),
        "cannot be unpacked": (start + 5, b"junk"),
        "cut short": (start, b"\x7f"),
        "wrong header": (start + 4, b"\4"),
        "c.1.0.mcc is missing": (start + 4, b"\x82"),
        "lies in its place": (4, whole[:4]),
        "gives it no place": (4, b"\xff" * 4),
    }.items():
        saved(world / "region/r.0.0.mca", whole[:at] + new + whole[at + len(new) :])
        terrain = load(world, workers=workers)
        (notice,) = terrain.notices
        assert notice.startswith("r.0.0.mca: Left out chunk 1, 0 (") and cause in notice
        assert [len(terrain.column(16 * x, -1)) for x in range(3)] == [1, 0, 1]
        if workers > 1:
            break


@pytest.mark.parametrize("size", [3 * 4096, 3 * 4096 + 2, 4 * 4096 + 50])
def test_a_region_that_is_cut_short_refuses_the_world(world, size):
    whole = region({(x, 0): game_chunk(x, 0, STONE) for x in range(3)})
    saved(world / "region/r.0.0.mca", whole[:size])
    with pytest.raises(QuadTerraError, match=r"r\.0\.0\.mca: .*cut short"):
        load(world)


def test_numbered_chunks_mix_with_newer_ones(tmp_path):
    blocks = {(0, 0): "", (1, 3): "minecraft:diorite", (2, 0): "minecraft:grass_block"}
    blocks |= {(35, 14): "minecraft:red_wool", (17, 6): "minecraft:birch_log"}
    blocks |= {(251, 3): "minecraft:light_blue_concrete", (255, 0): "minecraft:structure_block"}
    blocks |= {
        (78, 0): "minecraft:snow",
        (78, 7): "minecraft:snow_block",
        (700, 1): "mod:block_700",
    }
    cells = np.random.default_rng(0).integers(0, len(blocks), FULL.shape)
    numbers, data = np.array(list(blocks)).T[:, cells]
    chunks = {(0, 0): numbered_chunk(0, 0, {2: (numbers, data)}), (1, 0): game_chunk(1, 0, STONE)}
    chunks[2, 0] = numbered_chunk(2, 0, {0: (FULL + 2, FULL)}, biome=134, populated=0)
    terrain = load(saved(tmp_path / "r.0.0.mca", region(chunks)))
    names = list(blocks.values())
    assert {cell: n for cell, n in voxels_of(terrain, name).items() if cell[0] < 16} == {
        (x, -1 - z, 32 + y): names[cells[y, z, x]] for y, z, x in np.argwhere(cells).tolist()
    }
    fidelities = terrain.fidelity_window(Rect(0, -1, 48, 0))[0, ::16].tolist()
    assert fidelities == [Fidelity.SERVER, Fidelity.SERVER, Fidelity.SURFACE]
    assert voxels_of(terrain)[32, -1, 0] == block_material("minecraft:grass_block", "swamp")


def test_a_world_of_mcregion_files(tmp_path):
    numbers, data = np.zeros((2, 16, 16, 128), int)
    numbers[3, 5, 70], data[3, 5, 70] = 35, 11
    level = nbtlib.Compound(xPos=nbtlib.Int(0), zPos=nbtlib.Int(0))
    level.update(Blocks=byte_array(numbers), Data=nibble_bytes(data))
    saved(tmp_path / "region/r.0.0.mcr", region({(0, 0): nbt_bytes({"Level": level})}))
    assert voxels_of(load(tmp_path), name) == {(3, -6, 70): "minecraft:blue_wool"}
    saved(tmp_path / "region/r.0.0.mca", region({(0, 0): game_chunk(0, 0, STONE)}))
    assert load(tmp_path).facts()["voxels"] == 4096


def with_chunks(folder, count):
    chunks = {(x, 0): game_chunk(x, 0, STONE) for x in range(count)}
    saved(folder / "region/r.0.0.mca", region(chunks))


@pytest.mark.parametrize(
    "folders",
    [
        ["", "DIM-1", "DIM1", "dimensions/mod/deep/caves"],
        ["map/World", "map/World/DIM-1", "map/World/DIM1", "map/World/dimensions/mod/deep/caves"],
        ["world", "world_nether/DIM-1", "world_the_end/DIM1", "world/dimensions/mod/deep/caves"],
        [f"dimensions/minecraft/{name}" for name in ("overworld", "the_nether", "the_end")]
        + ["dimensions/mod/deep/caves"],
    ],
)
def test_the_dimension_is_chosen(tmp_path, folders):
    for count, folder in enumerate(folders, 1):
        with_chunks(tmp_path / folder, count)
    with_chunks(tmp_path / folders[0] / "backups/old", 9)
    names = {None: 1, "overworld": 1, "the_nether": 2, "minecraft:the_nether": 2, "Nether": 2}
    for dimension, count in (names | {"the_end": 3, "mod:deep/caves": 4}).items():
        terrain = load(tmp_path, dimension=dimension)
        assert terrain.bounds.x1 == 16 * count
        assert ("the_nether" in " ".join(terrain.notices)) == (dimension is None)
    with pytest.raises(QuadTerraError, match=r"no dimension 'moon'.*'the_end' or 'the_nether'"):
        load(tmp_path, dimension="moon")
    assert load(tmp_path / folders[1], dimension="the_nether").bounds.x1 == 32
    with pytest.raises(QuadTerraError, match="no dimension 'the_nether'"):
        load(tmp_path / folders[0] / "region/r.0.0.mca", dimension="the_nether")


def test_a_lone_dimension_is_found_and_several_worlds_are_named(tmp_path):
    with_chunks(tmp_path / "a/dimensions/minecraft/worlds/x/y", 2)
    assert load(tmp_path / "a").bounds.x1 == 32
    for world in "One", "Two":
        with_chunks(tmp_path / "saves" / world, 1)
    with pytest.raises(QuadTerraError, match=r"several worlds \(One, Two\)"):
        load(tmp_path / "saves")
