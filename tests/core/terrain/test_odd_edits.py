"""Edits with odd shapes, and on the wrong kind of terrain."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core import voxel_edits as edits


@pytest.mark.parametrize(
    "call",
    [
        lambda _, voxels: core.edits.cut_hole(voxels, core.Circle(1, 1, 2)),
        lambda _, voxels: core.edits.paint_material(voxels, core.Circle(1, 1, 2), 1),
        lambda _, voxels: core.cast_ray(voxels, (1, 1, 9), (0, 0, -1)),
        lambda _, voxels: core.blocky(voxels),
        lambda heights, _: edits.insert(heights, edits.Cells(1, 1, 1), 1),
        lambda heights, _: core.cast_voxel_ray(heights, (1, 1, 9), (0, 0, -1)),
        lambda heights, _: core.cells_with(heights, "hot"),
    ],
)
def test_the_other_kind_of_terrain_is_refused(call):
    voxels = core.VoxelTerrain()
    voxels.write(np.ones((2, 3, 3), int))
    with pytest.raises(core.QuadTerraError, match=r"is made of|Terrain, expected a"):
        call(core.from_heights(np.eye(3)), voxels)


def test_a_rectangle_of_fractions_holds_the_cells_whose_centres_it_does():
    heights, voxels = core.from_heights(np.zeros((2, 6))), core.VoxelTerrain()
    core.edits.raise_ground(heights, core.Rect(0.7, 0.0, 3.6, 9.0), 1)
    edits.insert(voxels, edits.box((0.7, 0, 0), (3.6, 1, 1)), 1)
    assert heights.window(heights.bounds)[0].tolist() == [0, 1, 1, 1, 0, 0]
    assert voxels.points()[0].tolist() == [1, 2, 3]


def test_a_long_road_fades_by_the_true_distance():
    terrain = core.from_heights(np.zeros((150, 150)))
    road = core.Path([(-40, -40), (200, 200)], 30)
    core.edits.raise_ground(terrain, road, 1, falloff=5)
    y, x = np.indices((150, 150))
    ramp = np.clip((30 - abs(x - y) / 2**0.5) / 5, 0, 1)
    assert abs(terrain.window(terrain.bounds) - ramp**2 * (3 - 2 * ramp)).max() < 1e-5
