import numpy as np
import pytest
from helpers.rasters import geotiff, hills, north_up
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
