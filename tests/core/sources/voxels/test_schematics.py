import gzip
import zipfile
import zlib
from io import BytesIO

import nbtlib
import numpy as np
import pytest
from helpers.voxel_samples import (
    chunk,
    ints,
    litematic,
    mcedit,
    nbt_bytes,
    saved,
    schematic,
    structure,
    vox,
    voxels_of,
)
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError

SHAPE = 3, 5, 7


def blocks_in(path, data):
    return voxels_of(load(saved(path, data)), lambda material: material.name)


def expected(names, cells, east=0, north=0, up=0):
    return {
        (east + x, north + cells.shape[1] - 1 - z, up + y): names[cells[y, z, x]]
        for y, z, x in np.argwhere(cells).tolist()
    }


def random_blocks(count, shape=SHAPE):
    names = ["minecraft:air", *(f"mod:b{n}" for n in range(1, count))]
    return names, np.random.default_rng(count).integers(0, count, shape)


@pytest.mark.parametrize("count", [2, 5, 33, 600, 5000])
def test_a_litematic_is_unpacked_and_placed_unmirrored(tmp_path, count):
    names, cells = random_blocks(count)
    data = litematic(((4, 5, 6), (-7, 3, -5), names, cells))
    assert blocks_in(tmp_path / "a.litematic", data) == expected(names, cells)


def test_a_litematics_regions_keep_their_places(tmp_path):
    names, cells = random_blocks(9)
    # X from -20 to -14, Y from 0 to 2 and Z from 6 to 10; and the other from the origin.
    data = litematic(
        ((-14, 2, 10), (-7, -3, -5), names, cells), ((0, 1, 0), (7, 3, 5), names, cells)
    )
    both = expected(names, cells) | expected(names, cells, 20, 6, 1)
    assert blocks_in(tmp_path / "a.litematic", data) == both


@pytest.mark.parametrize("pack", [bytes, gzip.decompress])
def test_a_structure_packed_or_not(tmp_path, pack):
    names, cells = random_blocks(6)
    assert blocks_in(tmp_path / "a.nbt", pack(structure(names, cells))) == expected(names, cells)


def test_a_structure_with_several_palettes_takes_the_first(tmp_path):
    names, cells = random_blocks(3)
    tags = nbtlib.File.parse(BytesIO(gzip.decompress(structure(names, cells))))
    first = tags.pop("palette")
    tags["palettes"] = nbtlib.List([first, type(first)(reversed(first))])
    assert blocks_in(tmp_path / "a.nbt", nbt_bytes(tags)) == expected(names, cells)


@pytest.mark.parametrize("name", ["a.schematic", "misnamed.schem"])
def test_an_mcedit_schematic(tmp_path, name):
    blocks = {
        (0, 0): "",
        (5, 1): "minecraft:spruce_planks",
        (159, 4): "minecraft:yellow_terracotta",
    }
    blocks |= {(300, 0): "mod:block_300"}
    _, cells = random_blocks(len(blocks))
    data = mcedit(*np.array(list(blocks)).T[:, cells])
    assert blocks_in(tmp_path / name, data) == expected(list(blocks.values()), cells)


@pytest.mark.parametrize("version", [2, 3])
def test_a_sponge_schematic_without_a_version(tmp_path, version):
    names, cells = random_blocks(4)
    data = schematic(version, cells, {name: number for number, name in enumerate(names)})
    tags = nbtlib.File.parse(BytesIO(gzip.decompress(data)))
    del tags.get("Schematic", tags)["Version"]
    assert blocks_in(tmp_path / "a.schem", gzip.compress(nbt_bytes(tags))) == expected(names, cells)


def test_names_from_before_1_13_and_deep_snow(tmp_path):
    def names(states, version):
        cells = np.arange(len(states)).reshape(1, 1, -1)
        found = blocks_in(tmp_path / "a.nbt", structure(states, cells, version))
        return [found[x, 0, 0].removeprefix("minecraft:") for x in range(len(states))]

    wool = '{Name: "minecraft:wool", Properties: {color: "silver"}}'
    old = ["minecraft:grass", "minecraft:snow", wool, "minecraft:stone"]
    assert names(old, 1343) == ["grass_block", "snow_block", "light_gray_wool", "stone"]
    snow = [f'{{Name: "minecraft:snow", Properties: {{layers: "{n}"}}}}' for n in (4, 5)]
    assert names(["minecraft:grass", *snow], 2975) == ["grass", "snow", "snow_block"]


def zipped(name):
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, b"")
    return stream.getvalue()


BEDROCK = b"\n\0\0\3\x0e\0format_version\1\0\0\0\0"
TEARDOWN = vox(chunk(b"SIZE", ints(1, 1, 1)), chunk(b"TDCZ", ints(1, 1, 1), zlib.compress(b"\1")))
UNREAD = {
    "a.mcstructure": (BEDROCK, "Bedrock Edition.*Amulet"),
    "bedrock.nbt": (BEDROCK, "Bedrock Edition.*Amulet"),
    "a.mcworld": (zipped("level.dat"), "Bedrock Edition.*Chunker"),
    "world.zip": (zipped("World/region/r.0.0.mca"), "zipped Minecraft world.*unpack"),
    "a.gox": (b"GOX \2\0\0\0", r"Goxel.*\.vox"),
    "teardown.vox": (TEARDOWN, "Teardown.*vengi"),
    "slab6.vox": (ints(2, 2, 2) + bytes(776), "Slab6.*vengi"),
    "player.nbt": (nbt_bytes({"Health": nbtlib.Float(20)}), "holds no blocks"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_other_formats_are_named_and_not_called_damaged(tmp_path, name):
    data, words = UNREAD[name]
    with pytest.raises(QuadTerraError, match=f"^{name}: .*{words}") as caught:
        load(saved(tmp_path / name, data))
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize("inner", ["", "level.dat"])
def test_a_bedrock_world_is_named(tmp_path, inner):
    for name in "level.dat", "db/000005.ldb":
        saved(tmp_path / name, b"")
    with pytest.raises(QuadTerraError, match=r"Bedrock Edition.*Chunker"):
        load(tmp_path / inner)


def test_a_model_has_no_dimensions(tmp_path):
    with pytest.raises(QuadTerraError, match="has no dimensions"):
        load(saved(tmp_path / "a.nbt", structure(*random_blocks(2))), dimension="the_end")
