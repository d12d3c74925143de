import struct

import numpy as np
import pytest
from helpers.voxel_samples import rgb, voxels_of
from quadterra.core.formats.sources.voxel_files import write_voxels
from quadterra.core.materials.material import Material
from quadterra.core.materials.palette import Palette
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.voxels.terrain import VoxelTerrain


def terrain_of(materials, x, y, z, indices):
    terrain = VoxelTerrain(palette=Palette(materials))
    terrain.write_points(x, y, z, indices)
    return terrain


def test_a_vox_file_keeps_places_and_shading_across_models(tmp_path):
    materials = [
        Material((0, 0, 0, 1)),
        Material((0.2, 0.4, 1, 0.5), roughness=0.25),
        Material((1, 0.8, 0, 1), metalness=1),
        Material((1, 0.8, 0, 1), roughness=0.125),
        Material((1, 1, 1, 1), emission=3),
        Material((1, 0, 1, 0.75), metalness=0.5, emission=0.25),
    ]
    random = np.random.default_rng(3)
    x, y, z = random.integers(-300, 300, (3, 5000))
    terrain = terrain_of(materials, x, y, z, random.integers(1, 7, 5000))
    write_voxels(terrain, tmp_path / "a.vox")
    assert voxels_of(load(tmp_path / "a.vox")) == voxels_of(terrain)


def test_a_far_terrain_moves_into_magicavoxels_world_if_it_fits(tmp_path):
    terrain = terrain_of([Material((1, 1, 1))], [5000, 5003], [0, 3000], 7, 1)
    write_voxels(terrain, tmp_path / "a.vox")
    assert set(voxels_of(load(tmp_path / "a.vox"))) == {(-2, 0, 7), (1, 3000, 7)}


def test_a_vox_file_takes_255_colours_from_a_larger_palette_and_no_more(tmp_path):
    materials = [Material((n % 256 / 255, n // 256 / 255, 0)) for n in range(1000)]
    terrain = terrain_of(materials, np.arange(255), 0, 0, np.arange(700, 955))
    write_voxels(terrain, tmp_path / "a.vox")
    assert voxels_of(load(tmp_path / "a.vox"), rgb) == voxels_of(terrain, rgb)
    before = (tmp_path / "a.vox").read_bytes()
    terrain.write_points(0, 1, 0, 1)
    with pytest.raises(QuadTerraError, match="256 colours"):
        write_voxels(terrain, tmp_path / "a.vox")
    assert (tmp_path / "a.vox").read_bytes() == before


def test_a_grd_file_has_the_cubos_layout(tmp_path):
    materials = [Material((n / 4, 0, 0)) for n in range(4)]
    terrain = terrain_of(materials, [5, 6, 5, 5], [1, 1, 1, 0], [-2, -2, -1, -2], [1, 2, 3, 4])
    write_voxels(terrain, tmp_path / "a.grd")
    expected = struct.pack(">3I8H", 2, 2, 2, 1, 2, 3, 0, 4, 0, 0, 0)
    assert (tmp_path / "a.grd").read_bytes() == expected
    assert load(tmp_path / "a.grd").palette == terrain.palette


def test_a_grd_file_replaces_no_palette_but_its_own(tmp_path):
    red, green = Material((1, 0, 0)), Material((0, 1, 0))
    theirs = Palette([red, green]).to_bytes()
    (tmp_path / "main.pal").write_bytes(theirs)
    with pytest.raises(QuadTerraError, match=r"main\.pal was not written by QuadTerra"):
        write_voxels(terrain_of([green], 0, 0, 0, 1), tmp_path / "main.grd")
    assert not (tmp_path / "main.grd").exists()
    write_voxels(terrain_of([red], 0, 0, 0, 1), tmp_path / "main.grd")
    assert (tmp_path / "main.pal").read_bytes() == theirs

    for material in red, green:
        write_voxels(terrain_of([material], 0, 0, 0, 1), tmp_path / "a.grd")
        assert load(tmp_path / "a.grd").palette == Palette([material])
    (tmp_path / "a.pal").write_bytes(theirs)
    with pytest.raises(QuadTerraError, match="not written by QuadTerra"):
        write_voxels(terrain_of([green], 0, 0, 0, 1), tmp_path / "a.grd")


def test_the_cubos_car_is_written_back_byte_for_byte(data, tmp_path):
    car = data / "voxels/cubos_car"
    write_voxels(load(car / "car.grd"), tmp_path / "car.grd")
    assert (tmp_path / "car.grd").read_bytes() == (car / "car.grd").read_bytes()
    assert (tmp_path / "car.pal").read_bytes() == (car / "main.pal").read_bytes()


def test_nothing_is_written_for_an_empty_terrain_or_another_suffix(tmp_path):
    with pytest.raises(QuadTerraError, match="no voxels"):
        write_voxels(VoxelTerrain(), tmp_path / "a.vox")
    with pytest.raises(QuadTerraError, match=r"\.vox or \.grd"):
        write_voxels(terrain_of([], 0, 0, 0, 1), tmp_path / "a.qb")
    assert not list(tmp_path.iterdir())
