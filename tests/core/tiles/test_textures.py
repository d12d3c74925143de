import io

import numpy as np
import pytest
from PIL import Image
from quadterra import core
from quadterra.core.terrain.georeference import Georeference
from quadterra.core.terrain.heights import edits
from reference.tiles import landscape, rasterise

SETTINGS = {"max_error": 3, "tile_size": 32, "quality": "draft"}


def pixels(tiles, tile, name):
    return np.asarray(Image.open(io.BytesIO(tiles.textures(tile)[name].data)).convert("RGB"))


def looked_up(tiles, tile, name, shape):
    """The nearest texel at each sample (row 0 north), and where the tile has one."""
    mesh, image = tiles.mesh(tile), pixels(tiles, tile, name)
    uvs = rasterise(mesh, shape, 1, mesh.uvs)
    held = ~np.isnan(uvs[..., 0])
    columns, rows = (uvs[held] * image.shape[1::-1]).astype(int).T
    return image[rows, columns].astype(float), held


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("seams", ["skirt", "locked"])
def test_normal_maps_give_back_the_sources_normals(seams):
    heights = landscape(1, (65, 60)) / 3
    tiles = core.build(core.from_heights(heights), seams=seams, **SETTINGS | {"max_error": 1})
    south, east = np.gradient(heights.astype(float))
    expected = unit(np.dstack([-east, south, np.ones_like(east)]))
    finest = [tile for tile in tiles if tile.key.level == 0]
    assert len(finest) == 4
    for tile in finest:
        mesh = tiles.mesh(tile)
        texels, held = looked_up(tiles, tile, "normal", heights.shape)
        normal = unit(rasterise(mesh, heights.shape, 1, mesh.normals)[held])
        tangent = rasterise(mesh, heights.shape, 1, mesh.tangents[:, :3])[held]
        tangent = unit(tangent - normal * (tangent * normal).sum(axis=1, keepdims=True))
        x, y, z = (texels / 127.5 - 1).T[..., None]
        shaded = unit(x * tangent + y * np.cross(normal, tangent) + z * normal)
        angles = np.degrees(np.arccos((shaded * expected[held]).sum(axis=1).clip(max=1)))
        assert angles.mean() < 0.7
        assert np.quantile(angles, 0.99) < 4


def painted():
    terrain = core.from_heights(np.zeros((129, 129)))
    red, blue = (terrain.palette.add(core.Material(c)) for c in ((1, 0, 0, 1), (0, 0, 1, 1)))
    edits.paint_material(terrain, terrain.bounds, red)
    edits.paint_material(terrain, core.Rect(101, 7, 102, 10), blue)
    return terrain, terrain.material_window(terrain.bounds)[::-1]


def test_a_speck_of_paint_on_flat_ground_gets_fine_texels():
    terrain, materials = painted()
    tiles = core.build(terrain, **SETTINGS | {"tile_size": 8})
    assert sorted(tile.key.level for tile in tiles.leaves()) == [1] * 4 + [2] * 3 + [3] * 3
    assert tiles.root.error == 8  # The width of its texels.
    for tile in tiles.leaves():
        texels, held = looked_up(tiles, tile, "color", materials.shape)
        assert np.array_equal(
            texels, np.array([0, 255])[np.eye(3, dtype=int)[materials[held] * 2 - 2]]
        )


@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_without_textures_vertices_show_the_materials(quality):
    terrain, materials = painted()
    tiles = core.build(terrain, textures=False, **SETTINGS | {"quality": quality})
    for tile in tiles.leaves():
        mesh = tiles.mesh(tile)
        assert (tiles.textures(tile), mesh.uvs) == ({}, None)
        shown = rasterise(mesh, materials.shape, 1, mesh.vertex_materials[:, None])
        assert np.nanmax(abs(shown - materials)) < 1e-9


def test_a_sharp_image_stays_sharp_on_flat_ground(tmp_path):
    squares = np.random.default_rng(0).integers(0, 2, (130, 130), np.uint8) * 255
    Image.fromarray(np.kron(squares, np.ones((2, 2), np.uint8))).save(tmp_path / "photo.png")
    # Its outer edges lie half a cell beyond the outermost samples.
    (tmp_path / "photo.pgw").write_text("0.25\n0\n0\n-0.25\n999.625\n1064.375\n")
    terrain = core.from_heights(np.zeros((65, 65)))
    terrain.georeference = Georeference("", (1, 0, 1000, 0, 1, 1000))
    tiles = core.build(terrain, drape=tmp_path / "photo.png", **SETTINGS)
    assert len(tiles.leaves()) == 4
    south_east = pixels(tiles, tiles.tiles[core.Node(0, 1, 0)], "color")[::2, ::2, 0]
    assert np.array_equal(south_east > 127, squares[64:, 64:] > 127)


def test_neighbours_show_the_same_colour_on_their_border():
    tiles = core.build(core.from_heights(landscape(2, (65, 65)), cell_size=30), **SETTINGS)
    west, east = (pixels(tiles, tiles.tiles[core.Node(0, x, 1)], "color") for x in (0, 1))
    assert abs(west[:, -1].astype(int) - east[:, 0]).mean() < 3
    assert np.ptp(west[..., 0]) > 40


def test_unpainted_ground_keeps_its_tint():
    terrain = core.from_heights(landscape(2, (33, 33)), cell_size=30)
    before = core.build(terrain, **SETTINGS)
    edits.paint_material(
        terrain, core.Rect(0, 32, 1, 33), terrain.palette.add(core.Material((1, 0, 0)))
    )
    after = core.build(terrain, **SETTINGS)
    old, new = (pixels(tiles, tiles.root, "color").astype(int) for tiles in (before, after))
    assert new[0, 0].tolist() == [255, 0, 0]
    assert abs(new - old).mean() < 3
