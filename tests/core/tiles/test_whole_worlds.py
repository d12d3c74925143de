import numpy as np
import pytest
from helpers.rasters import geotiff, hills, north_up
from quadterra import core
from quadterra.core.cli import main
from quadterra.core.formats.reading.tilesets import read_export

HALF = 20_037_508.34
WORLDS = {
    "degrees": ("EPSG:4326", north_up(10, -180, 90), (18, 36), 6_378_137),
    "Mercator": ("EPSG:3857", north_up(HALF / 16, -HALF, HALF), (32, 32), 6_378_137),
    "the Moon": ("IAU_2015:30100", north_up(10, -180, 90), (18, 36), 1_737_400),
    "Mars": ("IAU_2015:49910", north_up(592_747, -10_669_446, 5_334_723), (18, 36), 3_396_190),
}


@pytest.mark.parametrize("name", WORLDS)
def test_a_whole_world_closes_on_its_own_sphere(tmp_path, name):
    crs, place, shape, radius = WORLDS[name]
    source, out = str(geotiff(tmp_path / "a.tif", hills(*shape), place, crs)), tmp_path / "out"
    assert main(["build", source, "--out", str(out), "--quality", "draft"]) == 0
    assert main(["verify", str(out), source]) == 0
    tiles, _ = read_export(out)
    matrix, meshes = np.array(tiles.transform), [tiles.mesh(t) for t in tiles if not t.children]
    corners = np.concatenate([mesh.positions[mesh.surface.T] for mesh in meshes], axis=1)
    corners = corners @ matrix[:3, :3].T + matrix[:3, 3]
    assert np.linalg.norm(corners, axis=2).max() == pytest.approx(radius + 600, abs=400)
    for longitude in np.radians([176, 179.9, 180.1, 184]):
        way = np.array([np.cos(longitude), np.sin(longitude), 0.3])
        a, b, c = corners[:, corners[0] @ way > 0]
        sides = np.array([np.cross(p, q) @ way for p, q in ((a, b), (b, c), (c, a))])
        assert (sides >= 0).all(axis=0).any()


def world(tmp_path, **settings):
    source = geotiff(tmp_path / "a.tif", hills(18, 36), north_up(10, -180, 90), "EPSG:4326")
    return core.build(core.load(source), placement="globe", tile_size=16, **settings)


def test_no_mix_of_levels_is_open_where_the_world_closes(tmp_path):
    tiles = world(tmp_path)
    matrix = np.array(tiles.transform)
    # The samples lie at the cells' middles, so the world closes at 175° W.
    out = np.array([np.cos(np.radians(185)), np.sin(np.radians(185)), 0])
    east = np.cross([0, 0, 1], out)

    def reach(tile, latitude):
        """Along a ray from the centre, on the seam: the skirt's lower edge and the ground."""
        mesh = tiles.mesh(tile)
        points = mesh.positions @ matrix[:3, :3].T + matrix[:3, 3]
        flat = points @ np.c_[out, [0, 0, 1]]
        on_seam = (abs(points @ east) < 10) & (flat[:, 0] > 0)
        hung = mesh.triangles[len(mesh.surface) :]
        hung = hung[on_seam[hung[:, 0]] & on_seam[hung[:, 2]] & (hung[:, 2] <= mesh.surface.max())]
        way, found = np.array([np.cos(latitude), np.sin(latitude)]), []
        for start, hem, end in hung:
            a, b = flat[start], flat[end]
            along, distance = np.linalg.solve(np.c_[a - b, way], a)
            if 0 <= along <= 1:
                found.append((distance - np.hypot(*b) + np.hypot(*flat[hem]), distance))
        return found

    for latitude in np.radians([-62, -21, 3, 48]):
        met = [span for tile in tiles if tile.key.level < 2 for span in reach(tile, latitude)]
        assert len(met) == 4  # Two levels on either side.
        assert max(low for low, _ in met) < min(top for _, top in met) + 1


def test_cells_that_bend_past_the_error_are_all_kept(tmp_path):
    tiles = world(tmp_path, max_error=300)
    assert sum(len(tiles.mesh(tile).surface) for tile in tiles.leaves()) == 2 * 36 * 17
