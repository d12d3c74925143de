import numpy as np
import pytest
from quadterra import core
from quadterra.core.support.steps import finish
from quadterra.core.terrain.heights import edits
from quadterra.core.tiles.choosing import switch_box
from quadterra.core.tiles.runner import digest
from quadterra.core.tiles.verifying import verify_steps
from reference.tiles import check_promises, landscape, rasterise, section, touching


def build(heights, cell=(1, 1), **settings):
    defaults = {"max_error": 1.0, "tile_size": 16, "quality": "draft", "textures": False}
    return core.build(core.from_heights(heights, cell_size=cell), **defaults | settings)


def contents(tiles):
    def arrays(tile):
        return digest(tiles.mesh(tile))

    return {t.key: (t.error, t.box, tiles.textures(t), arrays(t)) for t in tiles}


@pytest.mark.parametrize("seed", range(24))
def test_promises_hold_at_any_size(seed):
    rng = np.random.default_rng(seed)
    shape = [(65, 65), (66, 34), (35, 67)][seed] if seed < 3 else tuple(rng.integers(2, 72, 2))
    heights = landscape(seed, shape, voids=seed % 4 == 3)
    cell = [(1, 1), (30, 30), (61.7, 92.6)][seed % 3]
    max_error = rng.choice([0.3, 2, 12])
    tiles = build(
        heights,
        cell,
        max_error=max_error,
        tile_size=rng.choice([8, 16]),
        quality=["draft", "compact"][seed % 2],
        seams="locked" if seed % 5 == 4 or seed == 7 else "skirt",
    )
    check_promises(tiles, heights, cell, max_error)
    assert finish(verify_steps(tiles, tiles.terrain)) == []


@pytest.mark.parametrize("quality", ["draft", "compact"])
@pytest.mark.parametrize("voids", [False, True])
def test_locked_seams_need_no_skirts(quality, voids):
    heights = landscape(5, (60, 71), voids)
    tiles = build(heights, seams="locked", quality=quality)
    check_promises(tiles, heights, (1, 1), 1.0)
    assert tiles.depth_count == 4
    assert not any(tiles.mesh(tile).skirt_count for tile in tiles)


@pytest.mark.parametrize(
    "heights",
    [
        np.array([[1.0, 2], [3, 5]]),
        landscape(1, (2, 300)),
        landscape(2, (200, 3)),
        landscape(3, (40, 40)) - 5000,
        np.pad([[900.0]], 20),
    ],
    ids=["2x2", "strip", "upright strip", "below the sea", "spike"],
)
def test_odd_terrain(heights):
    check_promises(build(heights, quality="compact", textures=True), heights, (1, 1), 1.0)


def test_flat_ground_is_one_tile_of_two_triangles():
    tiles = core.build(core.from_heights(np.full((1025, 1025), 7.0)))
    assert [tile.triangle_count for tile in tiles] == [2]


def test_flat_areas_stop_subdividing():
    leaves = {tile.key for tile in build(landscape(0, (129, 129))).leaves()}
    assert (1, 0, 0) in leaves
    assert (0, 7, 7) in leaves


def test_a_small_hole_in_flat_ground_is_cut_and_asks_for_refinement():
    heights = np.zeros((65, 65))
    heights[21, 13] = np.nan
    tiles = build(heights)
    check_promises(tiles, heights, (1, 1), 1.0)
    assert all(tile.error > 0 for tile in tiles if tile.children)


def test_nothing_to_mesh_is_an_error():
    lonely = np.full((9, 9), np.nan)
    for heights in (lonely, np.where(np.eye(9), 1, lonely)):
        with pytest.raises(core.QuadTerraError):
            build(heights)


def test_skirts_are_no_deeper_than_the_gaps():
    tiles = build(landscape(4, (65, 65)))
    places = np.arange(65.0)
    needs = dict.fromkeys(tiles.tiles, 0.0)
    for a, b, axis, line in touching(tiles):
        rise = np.subtract(*(section(tiles.mesh(t), axis, line, places)[1] for t in (a, b)))
        needs[a.key] = max(needs[a.key], np.nanmax(rise))
        needs[b.key] = max(needs[b.key], np.nanmax(-rise))
    assert all(max(t.skirts, default=0) <= needs[t.key] + 0.05 * t.error + 0.01 for t in tiles)
    assert tiles.mesh(tiles.root).skirt_count == 0


def test_skirts_are_upright_and_face_outwards():
    tiles = build(landscape(4, (65, 65)))
    mesh = tiles.mesh(tiles.tiles[core.Node(0, 2, 2)])
    a, b, c = mesh.positions[mesh.triangles[-mesh.skirt_count :]].transpose(1, 0, 2)
    facing = np.cross(b - a, c - a)
    assert not facing[:, 2].any()
    assert ((facing * ((a + b + c) / 3 - (40, 40, 0))).sum(axis=1) > 0).all()


def test_normals_are_the_sources():
    heights = landscape(6, (40, 50))
    tiles = build(heights, (2, 3))
    dy, dx = np.gradient(heights[::-1].astype(float), 3, 2)
    normals = np.dstack([-dx, -dy, np.ones_like(dx)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    for mesh in (tiles.mesh(tile) for tile in tiles if tile.key.level == 0):
        vertices = np.unique(mesh.surface)
        columns, rows = (mesh.positions[vertices, :2] / (2, 3)).astype(int).T
        assert np.allclose(mesh.normals[vertices], normals[rows, columns], atol=1e-4)


def test_negative_coordinates():
    heights = landscape(8, (50, 45))
    terrain = core.HeightTerrain()
    terrain.write(core.Rect(-23, -37, 22, 13), heights[::-1])
    tiles = core.build(terrain, max_error=0.5, tile_size=8, quality="draft")
    found = np.full(heights.shape, np.nan)
    for mesh in map(tiles.mesh, tiles.leaves()):
        moved = core.Mesh(mesh.positions + np.float32([23, 37, 0]), mesh.surface, 0)
        found = np.fmax(found, abs(rasterise(moved, heights.shape, 1) - heights))
    assert found.max() <= 0.5
    assert finish(verify_steps(tiles, terrain)) == []


@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_coarse_data_stays_coarse_and_keeps_the_bound(quality):
    terrain = core.HeightTerrain()
    terrain.write(core.Rect(0, 0, 33, 33), landscape(1, (33, 33)), level=2, fidelity=2)
    terrain.write(core.Rect(0, 0, 16, 16), landscape(2, (16, 16)))
    tiles = core.build(terrain, max_error=0.5, tile_size=8, quality=quality, textures=False)
    check_promises(tiles, terrain.window(terrain.bounds)[::-1], (1, 1), 0.5)
    assert tiles.tiles[core.Node(2, 3, 3)].children == ()


def test_same_bytes_with_any_number_of_workers():
    heights = landscape(9, (70, 60), voids=True)
    one, two = (build(heights, workers=n, quality="compact", textures=True) for n in (1, 2))
    assert contents(one) == contents(two)


def test_an_edit_meshes_only_its_own_tiles():
    terrain = core.from_heights(landscape(3, (129, 129)))
    settings = {"tile_size": 16, "quality": "draft"}
    before = core.build(terrain, **settings)
    edits.raise_ground(terrain, core.Circle(104, 104, 3), 9)
    after = core.build(terrain, reuse=before, **settings)
    assert 1 <= after.computed["mesh_block"] <= after.depth_count
    assert contents(after) == contents(core.build(terrain, **settings)) != contents(before)


@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_triangle_budget(quality):
    heights = landscape(2, (65, 65))
    tiles = build(heights, max_error=None, max_triangles=300, tile_size=32, quality=quality)
    assert 240 < max(tile.triangle_count for tile in tiles) <= 300
    assert tiles.max_error == max(tile.error for tile in tiles.leaves()) > 0
    check_promises(tiles, heights, (1, 1), tiles.max_error)


def test_a_budget_that_holes_exceed_is_refused():
    heights = np.where(np.random.default_rng(0).random((33, 33)) < 0.1, np.nan, 0)
    with pytest.raises(core.QuadTerraError, match="holes"):
        build(heights, max_error=None, max_triangles=64, tile_size=32)


@pytest.mark.parametrize("as_image", [False, True])
@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_detail_mask(as_image, quality, tmp_path):
    from PIL import Image

    heights, mask = landscape(7, (65, 65)), np.zeros((65, 65))
    mask[9:12, 20:] = 1
    Image.fromarray(np.uint8(mask * 255)).save(tmp_path / "road.png")
    given = tmp_path / "road.png" if as_image else mask
    tiles = build(heights, max_error=8, detail_mask=given, detail_ratio=16, quality=quality)
    off = np.fmax.reduce(
        [abs(rasterise(tiles.mesh(t), (65, 65), 1) - heights) for t in tiles.leaves()]
    )
    assert off[mask > 0].max() <= 0.5
    assert 2 < off.max() <= 8


def test_the_default_error_suits_the_data_and_follows_it():
    terrain = core.from_heights(landscape(1, (100, 100)))
    error = core.build(terrain, quality="draft").max_error
    assert 0.05 < error < 1
    edits.raise_ground(terrain, core.Circle(50, 50, 30), 900, falloff=20)
    assert core.build(terrain, quality="draft").max_error > 10 * error


@pytest.mark.parametrize("boxes", [False, True])
def test_chosen_tiles_match_a_walk_down_the_tree(boxes):
    tiles = build(landscape(0, (100, 90)), tile_size=8)
    chooser, rng = core.Chooser(tiles), np.random.default_rng(0)

    def walk(tile, eye):
        low, high = switch_box(tiles, tile, 400) if boxes else tile.box
        away = np.linalg.norm(eye - np.clip(eye, low, high))
        near = away == 0 if boxes else tile.error * 935.3074 / max(away, 1e-9) >= 400
        if tile.children and near:
            return {key for child in tiles.children(tile) for key in walk(child, eye)}
        return {tile.key}

    for eye in rng.uniform((-50, -50, 280), (150, 150, 380), (20, 3)):
        chosen = chooser.choose(eye, 400, switch_boxes=boxes)
        assert {tile.key for tile in chosen} == walk(tiles.root, eye)
        east = chooser.choose(eye, 400, switch_boxes=boxes, planes=np.array([[1, 0, 0, -50]]))
        assert east == [tile for tile in chosen if tile.box.high[0] >= 50]
