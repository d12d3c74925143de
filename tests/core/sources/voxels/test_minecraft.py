import gzip
import pickle
import weakref
import zlib
from functools import partial
from io import BytesIO

import nbtlib
import numpy as np
import pytest
from helpers.voxel_samples import game_chunk, lz4_blocks, nbt_bytes, region, rgb, saved, voxels_of
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.fidelity import Fidelity
from quadterra.core.terrain.storage import regions, spill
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
    monkeypatch.setattr(regions, "RECENT_BYTES", 0)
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


def test_a_bedrock_world_is_named(tmp_path):
    for name in "level.dat", "db/000005.ldb":
        saved(tmp_path / name, b"")
    with pytest.raises(QuadTerraError, match="Bedrock Edition, expected Java"):
        load(tmp_path)


def test_a_renamed_region_lies_where_its_chunks_say(tmp_path):
    path = saved(tmp_path / "copy.mca", region({(33, -1): game_chunk(33, -1, STONE)}))
    assert load(path).occupied() == ((528, 0, 0), (544, 16, 16))


def test_what_cannot_be_read_is_named(world):
    with pytest.raises(QuadTerraError, match="region folder"):
        load(world / "entities")
    chunk = game_chunk(0, 0, STONE)
    for cause, data in {
        r"before Minecraft 1\.13": region({(0, 0): game_chunk(0, 0, STONE, version=1343)}),
        "wrong header": region({(0, 0): chunk}, method=4),
        r"c\.0\.0\.mcc is missing": region({(0, 0): chunk}, method=130),
        "lies in its place": region({(0, 0): game_chunk(1, 0, STONE)}),
    }.items():
        saved(world / "region/r.0.0.mca", data)
        with pytest.raises(QuadTerraError, match=rf"r\.0\.0\.mca: chunk 0, 0: .*{cause}"):
            load(world)
