import numpy as np
import pytest
from quadterra.core.meshing.voxels.mesher import mesh_voxels
from quadterra.core.support.errors import QuadTerraError
from reference.voxels import blobs, drawn_faces, expected_faces, palette, t_junctions

QUALITIES = pytest.mark.parametrize("quality", ["draft", "compact"])


@QUALITIES
@pytest.mark.parametrize("seed", range(6))
def test_each_face_that_shows_is_drawn_once(quality, seed):
    cells = blobs(seed)
    assert drawn_faces(mesh_voxels(cells, quality)) == expected_faces(cells, substances={})
    assert drawn_faces(mesh_voxels(cells, quality, palette=palette())) == expected_faces(cells)


@pytest.mark.parametrize("seed", range(12))
def test_compact_has_no_t_junctions(seed):
    mesh = mesh_voxels(blobs(seed, (9, 14, 12)), "compact", palette=palette())
    assert t_junctions(mesh.positions, mesh.triangles) == 0


@QUALITIES
def test_a_box_is_twelve_triangles(quality):
    mesh = mesh_voxels(np.ones((3, 40, 500), bool), quality)
    assert len(mesh.triangles) == 12
    assert mesh.positions.max(axis=0).tolist() == [500, 40, 3]
    assert (mesh.positions.dtype, mesh.error) == (np.float32, 0)


def test_compact_uses_only_the_corners_of_a_frame():
    cells = np.ones((2, 9, 9), np.uint8)
    cells[:, 2:5, 3:8] = 0
    mesh = mesh_voxels(cells, "compact")
    # A torus with 16 vertices has 32 triangles.
    assert (len(mesh.positions), len(mesh.triangles)) == (16, 32)


@QUALITIES
@pytest.mark.parametrize("shape", [(2, 3, 4), (0, 3, 4), (2, 0, 0)])
def test_nothing_gives_an_empty_mesh(quality, shape):
    mesh = mesh_voxels(np.zeros(shape, int), quality)
    assert mesh.positions.shape == mesh.triangles.shape == (0, 3)


@pytest.mark.parametrize(
    ("cells", "quality"),
    [([[1]], "draft"), ([[[0.5]]], "draft"), ([[[-1]]], "draft"), ([[[1]]], "best")],
)
def test_bad_input_is_refused(cells, quality):
    with pytest.raises(QuadTerraError):
        mesh_voxels(cells, quality)
