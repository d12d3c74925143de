"""Plants, snow and carpets stay in a terrain, and are no cubes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers.voxel_samples import game_chunk, region, saved
from quadterra import core
from quadterra.core.materials.blocks import block_material
from quadterra.core.materials.traits import DRAWING_TRAITS
from quadterra.core.support.steps import finish
from quadterra.core.terrain import stored
from quadterra.core.tiles.voxels.checks import check_voxels
from reference.voxels import as_drawn, blobs, drawn_faces, expected_faces

NAMES = ["stone", "water", "poppy", "kelp_plant", "snow", "red_carpet"]
STONE, WATER, POPPY, KELP, SNOW, CARPET = range(1, 7)


def terrain_of(cells, origin=(0, 0, 0)):
    palette = core.Palette(block_material(f"minecraft:{name}") for name in NAMES)
    terrain = core.VoxelTerrain(palette=palette)
    terrain.write(np.asarray(cells), origin)
    return terrain


def columns(*stacks):
    """Side by side along x, with an empty column between each two."""
    cells = np.zeros((max(map(len, stacks)), 1, 2 * len(stacks)), int)
    for x, stack in enumerate(stacks):
        cells[: len(stack), 0, 2 * x] = stack
    return cells


def finest_faces(tiles):
    return sum((drawn_faces(tiles.mesh(tile)) for tile in tiles.leaves()), Counter())


@pytest.mark.parametrize("seed", range(6))
def test_tiles_and_meshes_show_the_ground_and_the_water(seed):
    cells, origin = blobs(seed, (6, 11, 13)), (-5, -3, -2)
    drawn = as_drawn(cells, WATER, [POPPY, KELP, SNOW, CARPET], [SNOW, CARPET], [KELP])
    terrain, substances = terrain_of(cells, origin), {WATER: "water"}
    tiles = core.build(terrain, tile_size=8)
    assert finest_faces(tiles) == expected_faces(drawn, origin, substances)
    assert finish(check_voxels(tiles, terrain)) == []
    mesh = core.mesh_voxels(cells, palette=terrain.palette)
    assert drawn_faces(mesh) == expected_faces(drawn, substances=substances)
    assert (
        terrain.material_counts()[1:].tolist() == np.bincount(cells.ravel(), None, 7)[1:].tolist()
    )


def test_kelp_takes_the_tint_of_its_own_sea():
    terrain = terrain_of(np.full((3, 3, 3), STONE))
    swamp = terrain.palette.push(block_material("minecraft:water", "swamp"))
    sea = np.full((2, 3, 3), KELP)
    sea[:, ::2, ::2] = swamp
    terrain.write(sea)
    assert {face[5] for face in finest_faces(core.build(terrain))} == {swamp}


def test_a_tile_of_flowers_alone_is_left_out():
    terrain = terrain_of(columns([STONE]))
    terrain.write_points(20, 0, 0, POPPY)
    tiles = core.build(terrain, tile_size=8)
    assert len(tiles.leaves()) == 1
    assert finish(check_voxels(tiles, terrain)) == []
    for width in 1, 20:
        with pytest.raises(core.QuadTerraError, match="nothing to mesh"):
            core.build(terrain_of(np.full((1, 1, width), POPPY)), tile_size=8)


def test_a_player_stands_on_snowy_ground_and_sinks_through_kelp():
    cells = columns([STONE, SNOW], [STONE, POPPY], [STONE, KELP, KELP], [STONE, CARPET])
    tiles = core.build(terrain_of(cells))
    content = tiles.content(tiles.root, collision=True)
    solid = [part.mesh.positions[content.collision.drawn[part.name]] for part in content.parts]
    assert content.collision.hidden is None
    assert len(np.concatenate(solid)) == 4 * 12 and np.concatenate(solid)[..., 2].max() == 1


def test_rays_and_the_surface_pass_what_is_undrawn():
    terrain = terrain_of(columns([STONE, POPPY, POPPY], [STONE, SNOW], [STONE, KELP], [POPPY]))
    hits = [core.cast_voxel_ray(terrain, (x + 0.5, 0.5, 9), (0, 0, -1)) for x in (0, 2, 4, 6)]
    found = [hit and (hit.position[2], hit.material) for hit in hits]
    assert found == [(1, STONE), (1, STONE), (2, KELP), None]
    tops, _, materials = terrain.surface(core.Rect(0, 0, 8, 1))
    assert tops[0, :6:2].tolist() == [1, 1, 2]
    assert materials[0, ::2].tolist() == [STONE, SNOW, WATER, 0]
    assert terrain.occupied() == ((0, 0, 0), (7, 1, 3))
    terrain.palette.set(POPPY, replace(terrain.palette.get(POPPY), traits=()))
    assert terrain.surface(core.Rect(0, 0, 1, 1))[0].item() == 3


def test_paint_spares_flowers_and_clears_snow():
    edits = core.voxel_edits
    everything = edits.box((0, 0, 0), (4, 1, 2)), edits.Cells(*np.indices((4, 1, 2)).reshape(3, -1))
    for solid in everything:
        terrain = terrain_of(columns([STONE, POPPY], [STONE, SNOW]))
        edits.paint(terrain, solid, gold := terrain.palette.push(core.Material((1, 1, 0))))
        assert (
            terrain.cells((0, 0, 0), (4, 1, 2)).tolist() == columns([gold, POPPY], [gold]).tolist()
        )
        edits.remove(terrain, solid)
        assert terrain.occupied() is None


def test_small_blocks_are_cubes_on_request(tmp_path):
    names, layers = ["minecraft:air", "minecraft:dirt", "minecraft:fern"], [1, 2] + [0] * 14
    chunk = game_chunk(0, 0, {0: (names, np.repeat(layers, 256))})
    path = saved(tmp_path / "r.0.0.mca", region({(0, 0): chunk}))
    for draws, height in (False, 1), (True, 2):
        terrain = core.load(path, draw_small_blocks=draws)
        assert core.build(terrain).root.box.high[2] == height
        assert len(core.cells_with(terrain, "no_collision")[0]) == 256


@pytest.mark.parametrize("reading", [{}, {"similarity": 0.9}])
def test_a_terrain_of_version_1_gets_the_traits(reading):
    terrain = terrain_of(columns([STONE, POPPY]))
    today = terrain.palette
    terrain.palette = core.Palette(replace(m, traits=m.traits - {*DRAWING_TRAITS}) for m in today)
    terrain.defaults["reading"] = reading
    header, blobs = stored.dump(terrain)

    def palette_of(version):
        fields = {name: value for name, value in header.items() if name != "checksum"}
        sealed = stored.seal(fields | {"version": version})
        return list(stored.restore(sealed, lambda checksum: blobs[checksum]()).palette)

    # A carpet that was merged may stand for wool.
    assert palette_of(1) == [*list(today)[:-1], (terrain.palette if reading else today).get(CARPET)]
    assert palette_of(2) == list(terrain.palette)
