from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quadterra.core.meshing.flat import mesh_tree
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.tree import Circle, Path, Points, Polygon, QuadTree, Rect


def fewest_leaves(cells):
    if (cells == cells.flat[0]).all():
        return 1
    halves = (slice(len(cells) // 2), slice(len(cells) // 2, None))
    return sum(fewest_leaves(cells[rows, columns]) for rows in halves for columns in halves)


@given(st.integers(0, 5), st.integers(0, 3), st.integers(0, 99))
def test_an_array_comes_back_from_the_smallest_tree(level, blockiness, seed):
    cells = np.random.default_rng(seed).integers(0, 2, (2**level,) * 2)
    cells = cells.repeat(2**blockiness, 0).repeat(2**blockiness, 1)
    tree = QuadTree.from_array(cells)
    np.testing.assert_array_equal(tree.to_array(), cells)
    assert tree.leaf_count == fewest_leaves(cells)


halves = st.integers(-10, 80).map(lambda n: n / 2)
whole = st.integers(-5, 40)
shapes = st.builds(Circle, halves, halves, halves) | st.builds(Rect, whole, whole, whole, whole)


@given(st.lists(st.tuples(shapes, st.integers(0, 2)), max_size=8))
def test_fills_agree_with_a_plain_array(fills):
    tree, cells = QuadTree(level=5), np.zeros((32, 32), int)
    y, x = np.indices(cells.shape) + 0.5
    for shape, value in fills:
        tree.fill(shape, value)
        if isinstance(shape, Rect):
            cells[(x > shape.x0) & (x < shape.x1) & (y > shape.y0) & (y < shape.y1)] = value
        elif shape.radius >= 0:
            cells[(x - shape.x) ** 2 + (y - shape.y) ** 2 <= shape.radius**2] = value
        np.testing.assert_array_equal(tree.to_array(), cells)
        assert tree.leaf_count == fewest_leaves(cells)


def test_leaves_tile_the_square():
    cells = np.random.default_rng(0).integers(0, 9, (16, 16)) // 8
    painted = np.full_like(cells, -1)
    for level, xs, ys, values in QuadTree.from_array(cells).leaves():
        for x, y, value in zip(xs, ys, values, strict=True):
            painted[y : y + 2**level, x : x + 2**level] = value
    np.testing.assert_array_equal(painted, cells)


def test_nan_merges_with_nan():
    assert QuadTree.from_array(np.full((8, 8), np.nan, np.float32)).leaf_count == 1


def test_a_value_that_does_not_fit_is_refused():
    with pytest.raises(QuadTerraError, match="300"):
        QuadTree(2, np.uint8).fill(Rect(0, 0, 1, 1), 300)


@pytest.mark.parametrize("seed", range(12))
def test_an_update_gives_the_tree_of_the_whole_array(seed):
    rng = np.random.default_rng(seed)
    cells = np.zeros((256, 256), np.int16)
    tree = QuadTree.from_array(cells)
    for _ in range(40):
        grid = int(rng.choice([1, 32, 64, 64]))
        x0, y0 = (rng.integers(0, 256 // grid, 2) * grid).tolist()
        x1, y1 = (min(n + grid * int(rng.integers(1, 128 // grid + 1)), 256) for n in (x0, y0))
        shape = (y1 - y0, x1 - x0) if rng.random() < 0.15 else ()
        cells[y0:y1, x0:x1] = rng.random(shape) < 0.25
        tree = tree.updated(cells, Rect(x0, y0, x1, y1))
        for name, array in QuadTree.from_array(cells).to_arrays("").items():
            np.testing.assert_array_equal(tree.to_arrays("")[name], array)


def distance_to_line(line, x, y):
    points, line = x + 1j * y, line[:, 0] + 1j * line[:, 1]
    along = (((points - a) / (b - a)).real.clip(0, 1) * (b - a) + a for a, b in pairwise(line))
    return np.min([abs(points - foot) for foot in along], axis=0)


@given(st.integers(0, 999), st.sampled_from([3, 5, 200]))
def test_polygons_and_paths_agree_with_a_plain_array(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 64, 2) + rng.normal(0, 50 / count**0.5, (count, 2)).cumsum(axis=0)
    y, x = np.indices((64, 64)) + 0.5
    turns = np.stack([cx - x + 1j * (cy - y) for cx, cy in corners])
    winding = np.rint(np.angle(np.roll(turns, 1, axis=0) / turns).sum(axis=0) / (2 * np.pi))
    cells = np.where(distance_to_line(corners, x, y) <= 2.5, 2, winding % 2)
    tree = QuadTree(level=6)
    tree.fill(Polygon(corners), 1)
    tree.fill(Path(corners, 2.5), 2)
    np.testing.assert_array_equal(tree.to_array(), cells)
    assert tree.leaf_count == fewest_leaves(cells)


@given(st.integers(0, 999), st.sampled_from([0, 1, 50, 3000]))
def test_points_go_in_as_one_batch_and_the_later_wins(seed, count):
    x, y, values = np.random.default_rng(seed).integers([-2, -2, 0], [18, 18, 2], (count, 3)).T
    tree, cells = QuadTree(level=4, value=1), np.ones((20, 20), int)
    tree.fill(Points(x, y), values)
    for column, row, value in zip(x, y, values, strict=True):
        cells[row, column] = value
    np.testing.assert_array_equal(tree.to_array(), cells[:16, :16])
    assert tree.leaf_count == fewest_leaves(cells[:16, :16])


def test_a_flat_mesh_has_two_triangles_a_leaf_and_each_value_its_area():
    cells = np.random.default_rng(1).integers(0, 30, (32, 32)) // 28
    cells[:16, :8] = 7
    tree = QuadTree.from_array(cells)
    mesh = mesh_tree(tree, cell_size=0.5)
    assert len(mesh.triangles) == 2 * np.count_nonzero(tree.values)
    a, b, c = mesh.positions[mesh.triangles].transpose(1, 0, 2)
    areas = np.bincount(mesh.materials, np.cross(b - a, c - a)[:, 2] / 2)
    np.testing.assert_array_equal(areas[1:], np.bincount(cells.ravel())[1:] / 4)
    x, y, _ = ((a + b + c) / 3 * 2).astype(int).T
    np.testing.assert_array_equal(cells[y, x], mesh.materials)
    assert len(mesh_tree(QuadTree(20)).triangles) == 0
