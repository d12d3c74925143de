import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quadterra.core.errors import QuadTerraError
from quadterra.core.tree import Circle, QuadTree, Rect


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
