import copy
import json
import pickle
import struct

import numpy as np
import pytest
from helpers.voxel_samples import rgb, saved
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from quadterra.core.materials.biomes import biome_color
from quadterra.core.materials.blocks import block_material, is_known
from quadterra.core.materials.colors import to_linear, to_srgb
from quadterra.core.materials.material import EMPTY, Material
from quadterra.core.materials.palette import Palette
from quadterra.core.sources.palettes import load_palette
from quadterra.core.support.errors import QuadTerraError

RED, BLUE, BLACK = Material((1, 0, 0, 1)), Material((0, 0, 1, 1)), Material((0, 0, 0, 1))


def test_get_set_and_push():
    palette = Palette()
    assert (palette.push(RED), palette.push(RED)) == (1, 2)
    palette.set(5, BLUE)
    assert list(palette) == [RED, RED, EMPTY, EMPTY, BLUE]
    assert [palette.get(index) for index in (0, 5, 6, -1)] == [EMPTY, BLUE, EMPTY, EMPTY]
    for index in 0, 65_536:
        with pytest.raises(QuadTerraError):
            palette.set(index, RED)


def test_a_dark_colour_never_becomes_air():
    palette = Palette([EMPTY, Material((1, 1, 1, 1))])
    assert palette.find(BLACK) == 2
    assert palette.add(BLACK, similarity=0.7) == 1
    assert palette.get(1) == BLACK


@pytest.mark.parametrize(
    "change",
    [
        {"traits": {"fire"}},
        {"roughness": 0},
        {"metalness": 1},
        {"emission": 1},
        {"color": (1, 0, 0, 0.99)},
    ],
)
def test_other_traits_or_shading_never_merge(change):
    assert Palette([RED]).add(Material(**{"color": RED.color, **change}), similarity=0) == 2


codes = st.tuples(*[st.integers(0, 4)] * 3)


@given(st.lists(st.none() | codes, max_size=8), st.lists(codes, max_size=20), st.integers(0, 16))
def test_merging_follows_the_definition(slots, added, reach):
    def palette_of(colors):
        return Palette(Material(np.divide(color, 4)) if color else EMPTY for color in colors)

    palette, expected = palette_of(slots), [0]
    for color in added:
        apart = [(np.abs(np.subtract(color, s)).sum(), n) for n, s in enumerate(slots) if s]
        distance, slot = min(apart, default=(99, 0))
        if distance > reach:
            slot = [*slots, None].index(None)
            slots[slot : slot + 1] = [color]
        expected.append(slot + 1)
    table = palette.merge(palette_of(added), similarity=1 - reach / 16)
    assert palette == palette_of(slots)
    assert table.tolist() == expected


@pytest.mark.parametrize("size", [1, 5, 3000])
@pytest.mark.parametrize("channels", [3, 4])
def test_nearest_is_the_lowest_of_the_most_similar(size, channels):
    random = np.random.default_rng(size)
    known = random.integers(1, 52, (size, 4)) * 5
    colors = random.integers(0, 256, (40, 50, channels), np.uint8)
    full = np.pad(colors, [(0, 0), (0, 0), (0, 4 - channels)], constant_values=255).astype("i2")
    expected = np.array(
        [np.abs(row[:, None] - known).sum(axis=2).argmin(axis=1) + 1 for row in full]
    )
    palette = Palette(map(Material, known / 255))
    assert np.array_equal(palette.nearest(colors), expected)
    assert np.array_equal(palette.nearest(colors / 255), expected)
    assert palette.find(Material(full[0, 0] / 255)) == expected[0, 0]


def test_a_full_palette_is_an_error_and_a_failed_merge_changes_nothing():
    palette = Palette([RED] * 65_534)
    with pytest.raises(QuadTerraError, match="65,535"):
        palette.merge(Palette([BLUE, BLACK]))
    assert (len(palette), palette.add(BLACK), palette.add(RED)) == (65_534, 65_535, 1)
    for grow in palette.add, palette.push:
        with pytest.raises(QuadTerraError, match="65,535"):
            grow(BLUE)


def test_merge_similar_gives_a_new_palette_and_the_table():
    palette = Palette([RED, BLUE, EMPTY, Material((0.98, 0, 0, 1))])
    merged, table = palette.merge_similar(0.99)
    assert (list(merged), table.tolist(), len(palette)) == ([RED, BLUE], [0, 1, 2, 0, 1], 4)


def test_copies_are_whole_and_independent():
    palette = Palette([Material((0.1, 0.2, 0.3, 0.4), "é", 0.5, 0.6, 7, {"a", "b"}), EMPTY])
    stored = Palette.from_json(json.loads(json.dumps(palette.to_json())))
    for twin in copy.deepcopy(palette), pickle.loads(pickle.dumps(palette)), stored:
        assert twin == palette
        assert twin.transparent.tolist() == [False, True, False]
        assert twin.add(RED) == 2
        assert (twin.colors[2].tolist(), palette.get(2)) == ([1, 0, 0, 1], EMPTY)


def test_pal_bytes_are_the_cubos_layout():
    data = struct.pack(">H12f", 3, 0.1, 0.2, 0.3, 1, 0, 0, 0, 0, 1, 1, 1, 0.5)
    palette = Palette([Material((0.1, 0.2, 0.3, 1)), EMPTY, Material((1, 1, 1, 0.5))])
    assert palette.to_bytes() == Palette.from_bytes(data).to_bytes() == data
    assert Palette.from_bytes(data).add(palette.get(1)) == 1


@pytest.mark.parametrize("color", [(255, 0, 0, 255), (np.nan, 0, 0, 1), (1, 1)])
def test_a_wrong_colour_is_refused(color):
    with pytest.raises(QuadTerraError):
        Material(color)


def test_srgb_and_linear():
    assert to_linear([0, 0.04, 0.5, 1]) == pytest.approx([0, 0.003096, 0.214041, 1], abs=1e-6)
    assert np.rint(255 * to_srgb(to_linear(np.arange(256) / 255))).tolist() == list(range(256))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_gimp_palettes(tmp_path, encoding, newline):
    text = "GIMP Palette\nName: A\nColumns: 2\n#\n255   0  10\tDark rosé\n\n  0 0 0\n"
    path = saved(tmp_path / "a.gpl", text.replace("\n", newline).encode(encoding))
    assert list(load_palette(path)) == [Material((1, 0, 10 / 255, 1), "Dark rosé"), BLACK]
    saved(path, b"GIMP Palette\nChannels: RGBA\n0 0 0 0 None\n0 0 255 51 7")
    assert list(load_palette(path)) == [EMPTY, Material((0, 0, 1, 0.2), "7")]
    with pytest.raises(QuadTerraError, match="Line 2"):
        load_palette(saved(path, b"GIMP Palette\n1 2 300"))


def test_image_palettes(tmp_path):
    def colors(image):
        image.save(tmp_path / "a.png")
        return list(map(rgb, load_palette(tmp_path / "a.png")))

    strip = np.array([[(9, 0, 0), (1, 2, 3), (9, 0, 0)]], np.uint8)
    assert colors(Image.fromarray(strip)) == [(9, 0, 0), (1, 2, 3), (9, 0, 0)]
    assert colors(Image.fromarray(strip.repeat(8, 0).repeat(8, 1))) == [(9, 0, 0), (1, 2, 3)]
    assert colors(Image.fromarray(strip[:, :2, 0])) == [(9, 9, 9), (1, 1, 1)]
    assert colors(Image.fromarray(np.array([[(5, 5, 5, 0)], [(1, 2, 3, 9)]], "u1"))) == [(1, 2, 3)]
    indexed = Image.new("P", (2, 2))
    indexed.putpalette([4, 5, 6, 7, 8, 9])
    assert colors(indexed) == [(4, 5, 6), (7, 8, 9)]


def test_blocks_have_their_traits():
    expected = {
        "stone": "",
        "redstone_ore": "",
        "fire_coral_block": "",
        "potted_oak_sapling": "undrawn",
        "bedrock": "",
        "magma_block": "contact_damage",
        "lava": "contact_damage no_collision",
        "wheat": "random_ticks no_collision undrawn",
        "hopper": "circuit block_entity",
        "oak_pressure_plate": "plate no_collision undrawn",
        "soul_fire": "fire no_collision undrawn",
        "spawner": "spawner block_entity",
        "powered_rail": "rail no_collision undrawn",
        "snow": "no_collision undrawn covering",
        "snow_block": "",
        "red_carpet": "undrawn covering",
        "kelp_plant": "no_collision undrawn waterlogged",
        "dried_kelp_block": "",
        "candle_cake": "",
        "water": "no_collision",
    }
    found = {block: block_material(f"minecraft:{block}").traits for block in expected}
    assert found == {block: set(traits.split()) for block, traits in expected.items()}


def test_blocks_take_the_colour_of_what_they_are_made_of():
    def color(block):
        return block_material(f"minecraft:{block}").color

    assert color("oak_stairs") == color("oak_planks") != color("dark_oak_planks")
    assert color("light_blue_wool") == color("light_blue_carpet") != color("blue_wool")
    assert color("red_stained_glass")[3] < 1 == color("red_sand")[3]
    assert block_material("minecraft:void_air") == EMPTY
    assert not is_known("minecraft:unobtainium") and color("unobtainium")[3] == 1


def test_biome_colours():
    strongest = [np.argmax(biome_color(name)[:3]) for name in ("desert", "mod:old_forest", "ocean")]
    assert strongest == [0, 1, 2]
