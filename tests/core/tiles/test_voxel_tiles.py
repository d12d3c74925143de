import itertools
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from quadterra.core.materials.material import Material
from quadterra.core.materials.palette import Palette
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.support.steps import finish
from quadterra.core.terrain.storage.spill import Spill
from quadterra.core.terrain.voxels import edits
from quadterra.core.terrain.voxels.cavities import without_cavities
from quadterra.core.terrain.voxels.terrain import VoxelTerrain
from quadterra.core.tiles.build import build
from quadterra.core.tiles.voxels.checks import check_voxels
from quadterra.core.tiles.voxels.sizing import affordable_workers
from quadterra.core.tree import Node
from reference.voxels import (
    DIRT,
    GLASS,
    GRASS,
    STONE,
    WATER,
    blobs,
    distances,
    drawn_faces,
    expected_faces,
    palette,
    t_junctions,
)

ORIGIN = -13, -6, -5


def terrain_of(cells, origin=(0, 0, 0), **fields):
    terrain = VoxelTerrain(palette=palette(), **fields)
    terrain.write(cells, origin)
    return terrain


def faults(tiles, terrain):
    return finish(check_voxels(tiles, terrain))


def hills(size=32):
    z, y, x = np.ogrid[:30, :size, :size]
    tops = np.rint(14 + 5 * np.sin(x / 5) + 4 * np.cos(y / 4))
    return np.select([z >= tops, z >= tops - 1, z >= tops - 3], [0, GRASS, DIRT], STONE)


def opaque_area_vectors(tiles, tile):
    """Corners of the opaque triangles, and twice their area along their normals."""
    mesh = tiles.mesh(tile)
    corners = mesh.positions[mesh.triangles[~tiles.palette.transparent[mesh.materials]]]
    corners = corners.astype(np.float64)
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


@pytest.mark.parametrize(("seed", "quality"), list(enumerate(["draft", "compact"] * 2)))
def test_the_finest_tiles_are_the_source(seed, quality):
    cells = blobs(seed, (6, 13, 19))
    tiles = build(terrain_of(cells, ORIGIN), tile_size=8, quality=quality)
    assert sum((drawn_faces(tiles.mesh(t)) for t in tiles.leaves()), Counter()) == expected_faces(
        cells, ORIGIN
    )
    assert {(t.error, tiles.mesh(t).skirt_count) for t in tiles.leaves()} == {(0, 0)}


@pytest.mark.parametrize("seed", range(4))
def test_compact_neighbours_have_no_t_junctions_between_them(seed):
    tiles = build(terrain_of(blobs(seed, (9, 30, 27)), ORIGIN), tile_size=8)
    for depth in range(tiles.depth_count):
        meshes = [tiles.mesh(tile) for tile in tiles.at_depth(depth)]
        corners = np.concatenate([mesh.positions[mesh.surface] for mesh in meshes]).reshape(-1, 3)
        assert t_junctions(corners, np.arange(len(corners)).reshape(-1, 3)) == 0


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_levels_can_be_seen_through(seed):
    """Each tile's solid is told by its own tops and bottoms. Their union must be wrapped.

    This is exact, so a pixel of background in a viewer is its rounding at a T-junction.
    """
    cells = blobs(seed, (8, 32, 32), materials=3 + seed % 2)
    tiles, random = build(terrain_of(cells), tile_size=8), np.random.default_rng(seed)
    chosen = [tiles.root]
    for share in 1, 0.5:
        chosen = [
            part
            for tile in chosen
            for part in (tiles.children(tile) if random.random() < share else [tile])
        ]
    faces = sum((drawn_faces(tiles.mesh(tile), skirts=True) for tile in chosen), Counter())
    opaque = {face[:5] for face in faces if not tiles.palette.transparent[face[5]]}
    changes = np.zeros((9, 32, 32), int)
    for x, y, z, axis, sign in opaque:
        changes[z + (sign > 0), y, x] -= sign * (axis == 2)
    solid = changes.cumsum(axis=0)[:8] > 0
    assert (solid | (cells == 0) | (cells == WATER)).all()
    assert {face[:5] for face in expected_faces(solid)} <= opaque


def test_buried_borders_have_no_walls():
    tiles = build(terrain_of(np.full((40, 32, 32), STONE)), tile_size=8)
    assert {tiles.mesh(tile).skirt_count for tile in tiles} == {0}


def errors_and_distances(cells, size, bottom=0):
    """Of each coarse tile: its error, and how far its cells' voxel corners are from the source."""
    terrain = terrain_of(cells, (0, 0, bottom), cell_size=size[:2], cell_height=size[2])
    tiles = build(terrain, tile_size=8, quality="draft")
    solids = cells > 0, (cells > 0) & (cells < WATER)
    fields = [(solid, distances(solid, size)) for solid in solids]
    for tile in tiles:
        level, x, y = tile.key
        own = np.s_[:, y * 8 << level : (y + 1) * 8 << level, x * 8 << level : (x + 1) * 8 << level]
        blocks = -1, 1 << level, 8, 1 << level, 8, 1 << level
        farthest = max(
            (
                far[own].reshape(blocks) * solid[own].reshape(blocks).any((1, 3, 5), keepdims=True)
            ).max()
            for solid, far in fields
        )
        if level:
            yield tile.error, farthest


SIZES = [(1.0, 1.0, 1.0), (0.3, 2.0, 0.7), (30.0, 30.0, 1.0)]


@pytest.mark.parametrize("seed", range(12))
def test_coarse_errors_are_true(seed):
    cells = blobs(seed, (16, 32, 32))
    cells[-1, -1, -1] = STONE
    if seed % 2:  # Without colours, whose error could hide a fault.
        cells = np.where(cells >= WATER, WATER * (seed % 4 == 1), cells > 0)
    for error, farthest in errors_and_distances(cells, SIZES[seed % 3], bottom=-8):
        assert error >= farthest - 1e-9


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("upside_down", [False, True])
def test_coarse_errors_are_tight_on_gentle_ground(size, upside_down):
    z, y, x = np.ogrid[:32, :64, :64]
    cells = (z < 16 + 2 * np.sin(x / 15) + 2 * np.cos(y / 11)).astype(int)
    *_, (error, farthest) = sorted(errors_and_distances(cells[:: 1 - 2 * upside_down], size))
    assert farthest - 1e-9 <= error <= 1.1 * farthest


def test_a_lone_voxels_error_is_the_diagonal():
    terrain = terrain_of(np.full((1, 1, 1), STONE))
    terrain.write_points(63, 63, 1_000_000, STONE)
    assert build(terrain, tile_size=8).root.error == pytest.approx(7 * 3**0.5)


def test_locked_seams_are_refused():
    with pytest.raises(QuadTerraError, match="Locked seams are for heightmaps"):
        build(terrain_of(hills()), seams="locked")


def test_a_flat_error_is_the_rise_of_the_top():
    tiles = build(terrain_of(np.full((5, 32, 32), STONE)), tile_size=8)
    assert [tiles.at_depth(depth)[0].error for depth in range(3)] == [3, 1, 0]


def test_grass_stays_grass_and_a_mast_stays():
    terrain = terrain_of(hills(64))
    edits.insert(terrain, edits.box((21, 37, 0), (22, 38, 90)), STONE)
    tiles = build(terrain, tile_size=8)
    faces = drawn_faces(tiles.mesh(tiles.root), size=8)
    tops = Counter(face[5] for face in faces if face[3:5] == (2, 1))
    assert tops == {GRASS: 63, STONE: 1}
    assert tiles.mesh(tiles.root).positions[:, 2].max() >= 90


def test_tops_and_sides_keep_their_own_materials():
    cells = np.full((16, 32, 32), DIRT)
    cells[-1, 1:-1, 1:-1] = GRASS
    tiles = build(terrain_of(cells), tile_size=8)
    faces = drawn_faces(tiles.mesh(tiles.root), size=4)
    assert {face[5] for face in faces if face[3] < 2} == {DIRT}
    assert {face[5] for face in faces if face[3:5] == (2, 1) and 0 < face[0] == face[1] < 7} == {
        GRASS
    }


@pytest.mark.parametrize("seed", range(6))
def test_every_coarse_face_and_wall_has_a_material(seed):
    tiles = build(terrain_of(blobs(seed, (19, 30, 37)), ORIGIN), tile_size=8, quality="draft")
    assert all(tiles.mesh(tile).materials.all() for tile in tiles)


def test_a_shallow_sea_stays_blue():
    cells = np.full((3, 32, 32), STONE)
    cells[2] = WATER
    tiles = build(terrain_of(cells), tile_size=8)
    faces = drawn_faces(tiles.mesh(tiles.root), size=4)
    (top,) = {tiles.palette.get(face[5]).color for face in faces if face[3:5] == (2, 1)}
    assert top == (*palette().get(WATER).color[:3], 1)


def test_a_full_palette_lends_a_similar_colour_to_the_sea():
    terrain = terrain_of(np.array([STONE, WATER]).reshape(2, 1, 1) * np.ones((2, 16, 16), int))
    terrain.palette.set(65_535, Material((0.1, 0.2, 0.8, 1)))
    tiles = build(terrain, tile_size=8)
    assert tiles.mesh(tiles.root).materials.max() == 65_535


def test_a_flat_picture_has_an_error():
    cells = np.broadcast_to(1 + np.indices((16, 16)).sum(axis=0) % 2, (2, 16, 16))
    assert build(terrain_of(cells), tile_size=8).root.error == 1


def test_max_error_stops_early():
    terrain = terrain_of(hills())
    tiles = build(terrain, tile_size=8, max_error=2)
    assert {tile.key.level for tile in tiles.leaves()} == {1}
    assert max(tile.error for tile in tiles.leaves()) <= 2 < tiles.root.error
    assert tiles.root.traits == ("random_ticks",)
    assert faults(tiles, terrain) == []


def test_an_edit_meshes_only_its_own_tiles():
    terrain = terrain_of(hills(64))
    before = build(terrain, tile_size=16)
    edits.insert(terrain, edits.Sphere(8, 8, 22, 3), terrain.palette.push(Material((1, 0, 0, 0.5))))
    after, whole = build(terrain, tile_size=16, reuse=before), build(terrain, tile_size=16)
    changed = {tile.key for tile in after if tile.mesh_key != before.tiles[tile.key].mesh_key}
    assert changed == {Node(level, 0, 0) for level in range(3)}
    assert after.tiles == whole.tiles


def test_tiles_of_many_runs_get_fewer_workers():
    plain, layered = VoxelTerrain(), VoxelTerrain()
    edits.insert(plain, edits.box((0, 0, 0), (512, 512, 40)), STONE)
    layered.write(np.broadcast_to(1 + np.arange(20)[:, None, None] % 2, (20, 512, 512)))
    assert [affordable_workers(layered, size) for size in (256, 1024)] == [3, 1]
    assert affordable_workers(plain, 256) >= 8


def test_far_models_and_tall_towers_cost_little():
    terrain = VoxelTerrain(palette=palette())
    terrain.write_points([0, 100_000], [0, -70_000], [-900_000, 900_000], GRASS)
    edits.insert(terrain, edits.box((5, 5, -500_000), (7, 7, 500_000)), GLASS)
    tiles = build(terrain, workers=1)
    assert sum(tile.triangle_count for tile in tiles.leaves()) == 36
    assert len(pickle.dumps(tiles.store)) < 1.5e5
    assert faults(tiles, terrain) == []


@pytest.mark.parametrize("seed", range(5))
def test_only_sealed_cavities_are_filled(seed, monkeypatch):
    monkeypatch.setattr("quadterra.core.terrain.storage.spill.RESIDENT_BYTES", 0)
    random = np.random.default_rng(seed)
    cells = random.choice([0, WATER, STONE], (7, 14, 14), p=[0.25, 0.08, 0.67])
    passable = np.pad(cells != STONE, 1, constant_values=True)
    reached = np.pad(np.zeros(cells.shape, bool), 1, constant_values=True)
    for _, axis, step in itertools.product(range(60), range(3), (-1, 1)):
        reached |= np.roll(reached, step, axis) & passable
    filled = finish(without_cavities(terrain_of(cells, (-7, -7, 0)), Spill().relieve))
    expected = np.where(reached[1:-1, 1:-1, 1:-1], cells, STONE)
    assert (expected != cells).any()
    assert (filled.cells((-7, -7, 0), (7, 7, 7)) == expected).all()


def test_drop_cavities():
    cells = np.full((5, 5, 20), STONE)
    cells[2, 2, 2:18] = 0
    tiles = build(terrain_of(cells), tile_size=8, drop_cavities=True)
    faces = sum((drawn_faces(tiles.mesh(tile)) for tile in tiles.leaves()), Counter())
    assert faces == expected_faces(np.full((5, 5, 20), STONE))
    assert faults(tiles, terrain_of(cells)) == []


@pytest.mark.parametrize("seed", range(8))
def test_the_checks_pass_good_tiles(seed):
    terrain = terrain_of(blobs(seed, (19, 30, 37)), ORIGIN, cell_size=(0.1, 0.3 + seed))
    assert (
        faults(build(terrain, tile_size=8, quality=["draft", "compact"][seed % 2]), terrain) == []
    )


def test_the_checks_name_each_kind_of_damage():
    terrain = terrain_of(hills())
    tiles = build(terrain, tile_size=8)

    def damaged(key, arrays=lambda arrays: {}, **fields):
        tile = tiles.tiles[key]
        made = tiles.store[tile.mesh_key]
        mesh = replace(made.mesh, **arrays(vars(made.mesh)))
        store = {**tiles.store, "x": replace(made, mesh=mesh)}
        changed = {**tiles.tiles, key: replace(tile, mesh_key="x", **fields)}
        return " ".join(faults(replace(tiles, store=store, tiles=changed), terrain))

    leaf, coarse = Node(0, 1, 1), Node(1, 0, 0)
    assert "faces of the source" in damaged(leaf, lambda a: {"triangles": a["triangles"][1:]})
    assert "faces of the source" in damaged(leaf, lambda a: {"triangles": a["triangles"][:, ::-1]})
    assert "faces of the" in damaged(leaf, lambda a: {"positions": a["positions"] + (0, 0, 1)})
    assert "not corners" in damaged(leaf, lambda a: {"positions": a["positions"] + 0.1})
    assert "walls" in damaged(
        coarse, lambda a: {"triangles": a["triangles"][:-2], "skirt_count": a["skirt_count"] - 2}
    )
    assert "farther from the source" in damaged(coarse, error=0.9)
    assert "lacks its child" in damaged(coarse, children=(leaf,))
    assert "among the finest" in damaged(coarse, children=())
    terrain.write_points(500, 0, 0, STONE)
    assert "outside the root" in damaged(leaf)


@pytest.mark.parametrize("name", ["axes.vox", "cloud.vox", "study.vox", "mc_1.21.1/r.0.0.mca"])
def test_real_files_enclose_their_opaque_volume(data, name):
    terrain = load(data / "voxels" / name)
    tiles = build(terrain, workers=1)
    materials = terrain.points()[3]
    volume = 0
    for tile in tiles.leaves():
        corners, areas = opaque_area_vectors(tiles, tile)
        volume += (corners[:, 0] * areas).sum()
    is_solid = [False, *(not (m.is_transparent or "undrawn" in m.traits) for m in terrain.palette)]
    assert volume == 6 * np.count_nonzero(np.take(is_solid, materials))
    assert faults(tiles, terrain) == []


def test_house6_is_as_small_as_the_best_importer_makes_it(data):
    (tile,) = build(load(data / "voxels/scene_house6.vox"))
    assert tile.triangle_count <= 12_582


def test_materials_beyond_the_palette_are_opaque():
    terrain = terrain_of(np.full((2, 9, 9), 900))
    terrain.palette = Palette()
    tiles = build(terrain, tile_size=8)
    assert {*tiles.mesh(tiles.root).materials.tolist()} == {900}
