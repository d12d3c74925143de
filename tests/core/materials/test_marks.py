import json

import numpy as np
from quadterra.core.materials.marks import SectionMarks
from quadterra.core.materials.material import Material
from quadterra.core.materials.palette import Palette
from quadterra.core.terrain.voxels import edits
from quadterra.core.terrain.voxels.marks import cells_with, marks_file
from quadterra.core.terrain.voxels.terrain import VoxelTerrain
from quadterra.core.tree import Rect

STONE, LAVA, RAIL, GOLD = 1, 2, 3, 4


def palette():
    traits = [], ["contact_damage", "fire"], ["rail"], ["ore"]
    return Palette(Material((1, 1, 1, 1), traits=frozenset(names)) for names in traits)


def scattered():
    random, terrain = np.random.default_rng(0), VoxelTerrain(palette=palette())
    terrain.write_points(*random.integers(-70, 70, (3, 200)), random.integers(1, 5, 200))
    edits.insert(terrain, edits.box((10, 10, -100), (20, 11, 700)), GOLD)
    return terrain


def sections_in_file(terrain, trait):
    return {
        (x, y, lowest + bit)
        for x, y, lowest, mask in json.loads(marks_file(terrain))["traits"][trait]
        for bit in range(4 * len(mask))
        if int(mask, 16) >> bit & 1
    }


def sections_with(terrain, material):
    *cells, materials = terrain.points()
    return set(map(tuple, (np.transpose(cells)[materials == material] // 16).tolist()))


def test_noting_and_forgetting():
    marks = SectionMarks(palette())
    assert marks.traits[0] == "contact_damage"
    assert marks.traits[7:] == ("rail", "ore")
    marks.note_chunk((2, -1), {0: [STONE, LAVA], 3: [RAIL, LAVA], 70: [LAVA]})
    assert marks.sections_of((2, -1), "fire") == 1 << 70 | 0b1001
    marks.note_block(32, -1, 16, RAIL)
    marks.note_block(32, -1, 48, 0)
    assert marks.sections_of((2, -1), "rail") == 0b1010
    marks.note_chunk((2, -1), {1: [RAIL]})
    assert (marks.sections_of((2, -1), "rail"), marks.is_empty("fire")) == (0b10, True)
    marks.forget_chunk((2, -1))
    assert (marks.chunk_count("rail"), marks.sections_of((2, -1), "unknown")) == (0, 0)


def test_sections_below_zero_lower_the_floor():
    marks = SectionMarks(palette())
    marks.note_block(0, 0, 0, RAIL)
    marks.note_block(0, 0, -17, RAIL)
    assert (marks.floor, marks.sections_of((0, 0), "rail")) == (-2, 0b101)


def test_chunks_are_sorted_again_only_after_a_gain_or_loss():
    marks = SectionMarks(palette())
    for chunk in (1, 0), (0, 5), (0, -3):
        marks.note_chunk(chunk, {0: [RAIL]})
    order = marks.ordered_chunks("rail")
    assert order == ((0, -3), (0, 5), (1, 0))
    marks.note_chunk((0, 5), {4: [RAIL]})
    assert marks.ordered_chunks("rail") is order
    marks.forget_chunk((0, 5))
    assert marks.ordered_chunks("rail") == ((0, -3), (1, 0))
    assert marks.traits_in(Rect(16, 0, 17, 1)) == ("rail",)
    assert marks.traits_in(Rect(-99, 0, 16, 99)) == ()


def test_traits_of_materials():
    marks = SectionMarks(palette())
    assert marks.traits_of(LAVA) == {"contact_damage", "fire"}
    assert [marks.is_marked(m) for m in (0, STONE, GOLD, 99)] == [False, False, True, False]


def test_marks_follow_edits_and_the_palette():
    terrain = scattered()
    assert sections_in_file(terrain, "ore") == sections_with(terrain, GOLD)
    edits.paint(terrain, edits.Sphere(0, 0, 0, 50), RAIL)
    assert sections_in_file(terrain, "ore") == sections_with(terrain, GOLD)
    assert sections_in_file(terrain, "rail") == sections_with(terrain, RAIL)
    terrain.palette.set(STONE, Material((1, 1, 1, 1), traits={"spawner"}))
    assert sections_in_file(terrain, "spawner") == sections_with(terrain, STONE)


def test_a_search_finds_every_cell_and_info_counts_them():
    terrain = scattered()
    *cells, materials = terrain.points()
    gold = np.transpose(cells)[materials == GOLD]
    assert sorted(np.transpose(cells_with(terrain, "ore")).tolist()) == sorted(gold.tolist())
    assert len(cells_with(terrain, "spawner")[0]) == 0
    chunks = {section[:2] for section in sections_with(terrain, GOLD)}
    assert terrain.facts()["traits"]["ore"] == {"voxels": len(gold), "chunks": len(chunks)}
    assert "spawner" not in terrain.facts()["traits"]
