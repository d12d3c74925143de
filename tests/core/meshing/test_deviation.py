import numpy as np
import pytest
from quadterra.core.meshing.heights.deviation import triangle_errors
from quadterra.core.tree import scanlines
from quadterra.core.tree.scanlines import triangle_spans


def random_triangles(rng, count, low, high):
    x, y = rng.integers(low, high, (2, 3, count))
    clockwise = (x[1] - x[0]) * (y[2] - y[0]) < (y[1] - y[0]) * (x[2] - x[0])
    x[:, clockwise], y[:, clockwise] = x[::-1, clockwise], y[::-1, clockwise]
    return x, y


def barycentric(x, y, shape):
    """(3, rows, columns) integer weights of one triangle's corners, and where it covers."""
    row, column = np.indices(shape, np.int64)
    shares = np.array(
        [
            (x[b] - column) * (y[c] - row) - (y[b] - row) * (x[c] - column)
            for b, c in ((1, 2), (2, 0), (0, 1))
        ]
    )
    return shares, (shares >= 0).all(axis=0) & (shares.sum(axis=0) > 0)


@pytest.mark.parametrize("batch", [16, scanlines.BATCH])
@pytest.mark.parametrize("reach", [(0, 4), (-5, 30), (-3_000_000, 3_000_000)])
def test_errors_match_a_test_of_every_sample(monkeypatch, batch, reach):
    monkeypatch.setattr(scanlines, "BATCH", batch)
    rng = np.random.default_rng(1)
    heights = rng.normal(4000, 30, (19, 23)).astype(np.float32)
    heights[rng.random(heights.shape) < 0.2] = np.nan
    weights = rng.uniform(1, 3, heights.shape).astype(np.float32)
    x, y = random_triangles(rng, 300, *reach)
    z = rng.normal(4000, 30, x.shape).astype(np.float32)
    expected = []
    for i in range(300):
        shares, inside = barycentric(x[:, i], y[:, i], heights.shape)
        plane = z[:, i].astype(float) @ shares[:, inside] / shares[:, inside].sum(axis=0)
        expected.append(np.nanmax([0, *(abs(heights[inside] - plane) * weights[inside])]))
    assert triangle_errors(heights, x, y, z, weights) == pytest.approx(expected, rel=1e-6)


def test_spans_cover_each_sample_of_a_triangle_once():
    x, y = random_triangles(np.random.default_rng(2), 500, -6, 20)
    covered = np.zeros((500, 12, 15), int)
    for spans in triangle_spans(x, y, (12, 15)):
        np.add.at(covered, spans.samples(), 1)
    assert (covered == [barycentric(x[:, i], y[:, i], (12, 15))[1] for i in range(500)]).all()


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_open_triangles_share_no_sample_and_miss_none(jitter):
    lattice = np.indices((7, 7)) * 3.0 - 2
    y, x = (lattice + np.random.default_rng(4).uniform(-jitter, jitter, (2, 7, 7))).reshape(2, -1)
    cells = np.arange(49).reshape(7, 7)[:-1, :-1].ravel()
    corners = np.hstack([cells + np.c_[[0, 1, 8]], cells + np.c_[[0, 7, 8]]])
    covered = np.zeros((12, 15), int)
    for spans in triangle_spans(x[corners], y[corners], covered.shape, closed=False):
        np.add.at(covered, spans.samples()[1:], 1)
    assert (covered == 1).all()


def test_a_plane_is_off_by_exactly_nothing():
    row, column = np.indices((300, 300))
    heights = (8000 + 0.25 * row - 3 * column).astype(np.float32)
    x, y = random_triangles(np.random.default_rng(3), 50, 0, 300)
    assert not triangle_errors(heights, x, y, heights[y, x]).any()


def test_no_triangles():
    none = np.zeros((3, 0), int)
    assert triangle_errors(np.zeros((2, 2), np.float32), none, none, none).shape == (0,)
