"""Water in the tiles, judged from its triangles and its images."""

from itertools import product

import numpy as np
import pytest
from helpers.judging import godot, validate
from PIL import Image
from quadterra import core
from quadterra.core.layers import Lake, River, Sea
from quadterra.core.support.images import decode_image
from quadterra.core.support.steps import finish
from quadterra.core.terrain.heights.terrain import HeightTerrain
from quadterra.core.tiles.verifying import verify_steps

BUILD = {"tile_size": 32, "max_error": 0.05, "workers": 1}


def coast(cell=1.0):
    """A slope that rises eastwards out of the sea, with a pit and a river."""
    y, x = np.mgrid[:121, :151]
    heights = (x - 40) / 8 + np.sin(x / 5) * np.sin(y / 7) / 2
    heights -= 8 * np.exp(-((x - 110) ** 2 + (y - 95) ** 2) / 150)
    heights += np.random.default_rng(0).uniform(-0.1, 0.1, x.shape)
    terrain = HeightTerrain(cell_size=(cell, cell))
    terrain.write(core.Rect(0, 0, 151, 121), np.float32(heights))
    line = np.array([(140, 10, 11), (100, 45, 5), (70, 25, 3), (36, 40, 0)]) * (cell, cell, 1)
    river = River(line, width=8 * cell, bank_width=8)
    terrain.layers += Sea(), Lake(110 * cell, 95 * cell, 4.5), river
    return terrain


@pytest.fixture(scope="module")
def built():
    return core.build(coast(), **BUILD)


def waters(tiles, chosen=None):
    parts = ((tile, part) for tile in chosen or tiles for part in tiles.content(tile).parts)
    return {tile.key: part for tile, part in parts if part.name == "water"}


def hits(part, points):
    """For each triangle over each point: the point's number, the height and the alpha."""
    mesh = part.mesh
    corners = mesh.positions[mesh.triangles].astype(float)
    weights = np.linalg.inv(corners * (1, 1, 0) + (0, 0, 1)).transpose(0, 2, 1)
    weights = weights @ np.c_[points, np.ones(len(points))].T
    triangle, point = np.nonzero((weights >= -1e-9).all(axis=1))
    values = np.c_[mesh.positions[:, 2], mesh.uvs][mesh.triangles[triangle]]
    z, u, v = np.einsum("nc,ncv->vn", weights[triangle, :, point], values)
    alphas = decode_image(part.images["color"].data)[..., -1]
    return point, z, alphas[np.int64(v * len(alphas)), np.int64(u * alphas.shape[1])]


def test_the_finest_water_shows_once_where_the_terrain_is_wet(built):
    terrain = built.terrain
    y, x = np.mgrid[:120:2, :150:2].reshape(2, -1)
    surface, ground = (w(terrain.bounds)[y, x] for w in (terrain.water_window, terrain.window))
    found = [hits(p, np.c_[x + 0.003, y + 0.007]) for p in waters(built, built.leaves()).values()]
    point, z, alpha = map(np.concatenate, zip(*found, strict=True))
    assert len(set(point)) == len(point)
    assert set(np.flatnonzero(surface == surface)) <= set(point)
    is_wet = ~np.isnan(surface[point])
    assert np.allclose(z[is_wet], surface[point[is_wet]], atol=0.02)
    assert (z[~is_wet] <= ground[point[~is_wet]] + 0.02).all()
    by_depth = alpha[is_wet][np.argsort((surface - ground)[point[is_wet]])].astype(int)
    assert 0 < by_depth[0] < 64 < 220 < by_depth[-1] < 255
    assert np.diff(by_depth).min() >= 0


def test_water_of_any_two_levels_meets_without_a_crack(built):
    parts, terrain, compared = waters(built), built.terrain, 0
    is_wet = ~np.isnan(terrain.water_window(terrain.bounds))
    for axis, line in product((0, 1), (32, 64, 96)):
        along = np.arange(120)
        both = np.take(is_wet, line, 1 - axis)[:121]
        along = along[both[:-1] & both[1:]] + 0.4
        points = np.c_[np.full(len(along), line), along][:, :: 1 - 2 * axis]
        heights = np.full((len(parts), len(points)), np.nan)
        for row, (key, part) in zip(heights, parts.items(), strict=True):
            if line in built.square(key)[axis::2]:
                point, z, _ = hits(part, points)
                row[point] = z
        assert ((heights == heights).sum(axis=0) >= 2).all()
        assert (np.nanmax(heights, axis=0) - np.nanmin(heights, axis=0) < 1e-4).all()
        compared += len(points)
    assert compared > 100


def test_water_is_light_within_its_box_and_not_solid(built):
    parts = waters(built)
    assert built.root.key in parts
    assert len(parts[0, 0, 2].mesh.triangles) == 2
    for key, part in parts.items():
        tile = built.tiles[key]
        content = built.content(tile, collision=True)
        assert (tile.box.low <= part.mesh.positions).all()
        assert (tile.box.high >= part.mesh.positions).all()
        assert [*content.collision.drawn] == ["ground"]
        assert tile.triangle_count == sum(len(own.mesh.triangles) for own in content.parts)


def test_a_far_tile_shows_the_river_that_it_is_too_coarse_to_hold():
    terrain = coast()
    tiles = core.build(terrain, tile_size=32, max_error=0.05, workers=1)
    del terrain.layers[:2]
    terrain.layers[0] = terrain.layers[0].replace(water=False)
    dry = core.build(terrain, reuse=tiles)
    root, wet = tiles.root, tiles.terrain.water_window(terrain.bounds)
    y, x = np.nonzero(wet - terrain.window(terrain.bounds) > 0.1)
    point, z, _ = hits(tiles.content(root).parts[0], np.c_[x, y])
    is_buried = z > wet[y, x][point] + 0.02
    x, y = x[point[is_buried]], y[point[is_buried]]
    ours, bare = (decode_image(t.textures(t.root)["color"].data)[::-1] for t in (tiles, dry))
    at = np.rint(np.array([y / 120, x / 150]).T * np.subtract(ours.shape[:2], 1)).astype(int).T
    blueness = (ours.astype(int) - bare)[at[0], at[1]] @ (-1, 0, 1)
    assert len(blueness) > 20 and np.median(blueness) > 5


def test_changing_water_meshes_no_ground(built):
    terrain = built.terrain.copy()
    terrain.layers[:2] = Sea(1), Lake(110, 95, 99)
    again = core.build(terrain, reuse=built)
    assert {*again.computed} == {"water_tiles", "paint_shoals"}
    assert [(t.mesh_key, t.error) for t in again] == [(t.mesh_key, t.error) for t in built]
    assert "filled to its rim" in again.notices[0]
    assert not core.build(terrain, reuse=again).computed


def test_on_the_globe_the_sea_is_curved_and_closed():
    terrain = coast(300.0)
    del terrain.layers[1:]
    tiles = core.build(terrain, **BUILD, placement="globe", location=(0, 0), geoid_offset=0)
    parts = waters(tiles)
    for part in parts.values():
        middles = part.mesh.positions[part.mesh.triangles].mean(axis=1, dtype=float)
        world = middles @ tiles.transform[:3, :3].T + tiles.transform[:3, 3]
        above = (np.linalg.norm(world / (6378137, 6378137, 6356752.3), axis=1) - 1) * 6378137
        assert -1.5 * 300 * 8 / 200 < above.min() <= above.max() < 0.02
    fine, coarse = (parts[key].mesh.positions for key in ((0, 0, 1), (1, 0, 1)))
    border = fine[fine[:, 1] > fine[:, 1].max() - 20]
    other = coarse[coarse[:, 1] < coarse[:, 1].min() + 20]
    other = other[np.argsort(other[:, 0])]
    assert len(border) > 2
    for axis in 1, 2:
        assert np.allclose(
            np.interp(border[:, 0], *other.T[[0, axis]]), border[:, axis], atol=0.005
        )


@pytest.mark.parametrize("settings", [{}, {"compress": True}, {"format": "quadlod"}])
def test_water_is_read_back_and_verify_passes_over_it(built, tmp_path, settings):
    core.export(built, tmp_path, **settings)
    tiles, _ = core.read_export(tmp_path)
    ours, theirs = waters(built), waters(tiles)
    assert ours.keys() == theirs.keys()
    for key, part in ours.items():
        one, other = (np.unique(p.mesh.positions, axis=0) for p in (part, theirs[key]))
        assert np.allclose(one, other, rtol=0, atol=1e-6)
        one, other = (decode_image(p.images["color"].data) for p in (part, theirs[key]))
        assert np.array_equal(one[..., 3], other[..., 3])
    assert not finish(verify_steps(tiles, built.terrain))


@pytest.mark.parametrize(
    ("format", "file", "mark"),
    [
        ("glb", "*.glb", b'"BLEND"'),
        ("godot", "*.tscn", b'surface_material_override/1 = SubResource("Water_'),
        ("fbx", "*.fbx", b"Water_Tile"),
        ("x3d", "tiles/*.x3d", b'<Collision enabled="false">'),
    ],
)
def test_the_other_formats_have_water(built, tmp_path, format, file, mark):
    core.export(built, tmp_path, format=format)
    assert any(mark in path.read_bytes() for path in tmp_path.glob(file))


@pytest.mark.outside
def test_the_validators_accept_water(built, tmp_path):
    for name in "quantize", "compress":
        core.export(built, tmp_path / name, **{name: True})
    core.export(built, tmp_path / "one", format="glb")
    assert validate([*tmp_path.glob("*/tileset.json"), *tmp_path.glob("one/*.glb")]) == {}


@pytest.mark.outside
def test_godot_draws_water_and_lets_a_ray_through(built, tmp_path):
    core.export(built, tmp_path / "coast", format="godot")
    plan = {"views": [((10, 89, 12), (10, 90, 0), 1)], "rays": [((10, 90, 9), (10, 90, -9))]}
    [hit] = godot(tmp_path, {"coast": plan}, size="64x48")["coast"]["hits"]
    assert hit[2] == pytest.approx(built.terrain.window(core.Rect(10, 90, 11, 91)).item(), abs=0.06)
    red, _, blue = Image.open(tmp_path / "coast-0.png").getpixel((32, 24))[:3]
    assert blue > red + 40
