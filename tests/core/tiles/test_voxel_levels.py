"""Coarse voxel tiles are light: they leave out unseen caves, and go on until the root is small."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from quadterra import core
from quadterra.core.meshing.voxels.visibility import MARGIN, unseen_gaps
from quadterra.core.support.steps import finish
from quadterra.core.terrain.voxels.runs import Runs
from quadterra.core.tiles.voxels.checks import check_voxels
from reference.voxels import (
    DIRT,
    STONE,
    WATER,
    drawn_faces,
    expected_faces,
    palette,
    reached_without_turning_back,
)


def terrain_of(cells, origin=(0, 0, 0)):
    terrain = core.VoxelTerrain(palette=palette())
    terrain.write(cells, origin)
    return terrain


def faces_at(tiles, level):
    own = [tiles.mesh(tile) for tile in tiles if tile.key.level == level]
    return sum((drawn_faces(mesh, size=1 << level) for mesh in own), Counter())


def doubled(cells):
    return cells.repeat(2, axis=0).repeat(2, axis=1).repeat(2, axis=2)


@pytest.mark.parametrize("seed", range(6))
def test_a_gap_is_unseen_when_no_line_of_sight_can_reach_it(seed):
    random = np.random.default_rng(seed)
    rock = random.random((9, 12, 14)) < 0.6
    unseen = unseen_gaps(Runs.from_cells(rock, (MARGIN, MARGIN, 0)).mapped(np.array([False, True])))
    unseen, seen = unseen.to_cells(rock.shape), reached_without_turning_back(rock)
    for _ in rock:  # A gap that is seen in part is kept whole.
        seen[1:] |= seen[:-1] & ~rock[1:]
        seen[:-1] |= seen[1:] & ~rock[:-1]
    assert unseen.any() and (unseen == ~(rock | seen)).all()

    # True rays, out of each unseen cell: each meets rock before it leaves.
    starts = np.argwhere(unseen).repeat(20, axis=0)
    starts, steps = starts + random.random(starts.shape), random.normal(size=starts.shape)
    times = ((np.arange(-1, 16)[:, None, None] - starts) / steps).transpose(1, 0, 2)
    times = np.sort(times.reshape(len(starts), -1).clip(min=0), axis=1)
    points = starts[:, None] + (times[:, 1:] + times[:, :-1])[..., None] / 2 * steps[:, None]
    passed = np.floor(points).astype(np.int64).clip(-1, rock.shape)
    assert np.pad(rock, (0, 1))[*passed.T].any(axis=0).all()


def winding_cave():
    """A tunnel goes east from the west face, then north, then back west across a tile's border."""
    seen = np.full((4, 16, 16), STONE)
    seen[1, 2, :12] = seen[1, 2:6, 11] = 0
    whole = seen.copy()
    whole[1, 5, 4:11] = 0
    whole[1:3, 12, 5:10] = WATER
    return whole, seen


def test_coarse_tiles_keep_the_caves_that_show_and_the_finest_keep_all():
    whole, seen = winding_cave()
    terrain = terrain_of(doubled(whole))
    tiles = core.build(terrain, tile_size=8)
    assert faces_at(tiles, 1) == expected_faces(seen)
    assert faces_at(tiles, 0) == expected_faces(doubled(whole))
    assert finish(check_voxels(tiles, terrain)) == []
    # A viewer in the cave gets it, although the coarse cells fit the rock exactly.
    for place in (11, 11, 3), (13, 25, 3):
        assert {tile.key.level for tile in core.Chooser(tiles).choose(place)} == {0}
    sure = {key: replace(tile, error=0.0) for key, tile in tiles.tiles.items()}
    assert "leaves caves out" in " ".join(finish(check_voxels(replace(tiles, tiles=sure), terrain)))


def test_a_cave_ends_in_a_wall_where_a_coarse_tile_has_filled_it():
    tiles = core.build(terrain_of(doubled(winding_cave()[0])), tile_size=8)
    west = drawn_faces(tiles.mesh(tiles.tiles[core.Node(1, 0, 0)]), size=2, skirts=True)
    assert west[7, 5, 1, 0, 1, STONE] == 1


def test_tiles_without_children_keep_their_caves():
    whole, _ = winding_cave()
    terrain = terrain_of(doubled(whole))
    tiles = core.build(terrain, tile_size=8, max_error=0.5)
    assert faces_at(tiles, 1) == expected_faces(whole)
    assert finish(check_voxels(tiles, terrain)) == []


def test_caves_are_judged_alike_across_blocks_and_after_an_edit():
    terrain, edits = terrain_of(np.full((8, 12, 700), STONE), (-6, 3, 0)), core.voxel_edits
    edits.remove(terrain, edits.box((480, 8, 2), (540, 12, 6)))
    sealed = core.build(terrain, tile_size=128)
    edits.remove(terrain, edits.box((482, 8, 2), (486, 12, 8)))
    opened = core.build(terrain, reuse=sealed)
    assert opened.tiles == core.build(terrain, tile_size=128).tiles
    assert finish(check_voxels(opened, terrain)) == []
    floors = [sum(f[2:5] == (0, 2, 1) for f in faces_at(tiles, 1)) for tiles in (sealed, opened)]
    assert floors == [0, 30 * 2]


def test_levels_go_on_until_the_root_is_light(monkeypatch):
    monkeypatch.setattr("quadterra.core.tiles.voxels.tiler.MAX_ROOT_TRIANGLES", 100)
    terrain = terrain_of(np.random.default_rng(0).integers(0, 3, (9, 14, 14)), (-3, 6, -4))
    tiles = core.build(terrain, tile_size=16)
    counts = [tile.triangle_count for tile in tiles]
    assert len(counts) > 2 and counts[0] < 100 <= counts[1]
    assert finish(check_voxels(tiles, terrain)) == []


def test_verify_compares_materials():
    cells = np.full((4, 16, 16), STONE)
    terrain = terrain_of(cells)
    tiles = core.build(terrain, tile_size=8)
    terrain.write_points(3, 3, 3, DIRT)
    assert finish(check_voxels(tiles, terrain)) == [
        "Tile (0, 0, 0) does not have exactly the materials of the source."
    ]
    terrain = terrain_of(cells)
    terrain.palette.set(STONE, core.Material((0.5, 0.5, 0.6)))
    coarse, *finest = finish(check_voxels(tiles, terrain))
    assert "a material that is not in their cells" in coarse and len(finest) == 4


def test_buried_detail_does_not_hide_the_detail_that_shows():
    random, cells = np.random.default_rng(0), np.zeros((40, 160, 160), np.uint16)
    cells[:, :42, :42] = STONE
    cells[1:-1, 1:41, 1:41] = random.choice([STONE, DIRT], (38, 40, 40))
    assert len(core.build(terrain_of(cells)).leaves()) == 1
    cells[:3, 50:, 50:] = random.integers(0, 3, (3, 110, 110))
    assert 5_000 < max(tile.triangle_count for tile in core.build(terrain_of(cells))) < 65_000


def test_a_minecraft_world_gets_light_tiles_by_default(data):
    tiles = core.build(core.load(data / "voxels/mc_1.19.4"), workers=1)
    assert 5_000 < max(tile.triangle_count for tile in tiles) <= 65_000
    assert tiles.root.triangle_count < 20_000
