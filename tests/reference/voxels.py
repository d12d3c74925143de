"""Brute-force answers about voxels, for tests to compare with."""

from collections import Counter
from itertools import product

import numpy as np
from quadterra.core.materials.material import Material
from quadterra.core.materials.palette import Palette

STONE, DIRT, GRASS, WATER, GLASS, SWAMP = range(1, 7)
SUBSTANCES = {WATER: "water", SWAMP: "water", GLASS: "glass"}


def palette():
    return Palette(
        [
            Material((0.5, 0.5, 0.5, 1)),
            Material((0.4, 0.3, 0.2, 1)),
            Material((0.2, 0.7, 0.2, 1), traits={"random_ticks"}),
            Material((0.1, 0.2, 0.9, 0.6), "water"),
            Material((0.9, 0.9, 0.9, 0.3)),
            Material((0.1, 0.4, 0.5, 0.6), "water@swamp"),
        ]
    )


def blobs(seed, shape=(7, 9, 11), materials=6):
    """Boxes of random materials and of air, with some noise."""
    random = np.random.default_rng(seed)
    cells = np.zeros(shape, np.uint16)
    for _ in range(14):
        box = tuple(slice(*np.sort(random.integers(0, n + 1, 2))) for n in shape)
        cells[box] = random.integers(0, materials + 1)
    noisy = random.random(shape) < random.choice([0, 0.02, 0.4])
    cells[noisy] = random.integers(0, materials + 1, noisy.sum())
    cells[0, 0, 0] = STONE
    return cells


def expected_faces(cells, origin=(0, 0, 0), substances=SUBSTANCES):
    """Counts (x, y, z, axis, sign, material) for each face that shows."""
    padded, faces = np.pad(cells, 1), Counter()
    for cell in np.argwhere(padded.T).tolist():
        own = padded.T[tuple(cell)]
        for axis in range(3):
            for sign in -1, 1:
                beyond = padded.T[tuple(n + sign * (a == axis) for a, n in enumerate(cell))]
                if not beyond or (
                    beyond in substances and substances[beyond] != substances.get(own)
                ):
                    faces[
                        *(n - 1 + o for n, o in zip(cell, origin, strict=True)), axis, sign, own
                    ] += 1
    return faces


def drawn_faces(mesh, size=1, skirts=False):
    """The same for a mesh, by testing one point of each unit square against each triangle."""
    corners = np.rint(mesh.positions[mesh.triangles if skirts else mesh.surface] / size).astype(int)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert (np.count_nonzero(normals, axis=1) == 1).all()
    boxes = np.stack([corners.min(axis=1), corners.max(axis=1) + (normals != 0)], axis=2).tolist()
    squares = [(n, *c) for n, box in enumerate(boxes) for c in product(*(range(*r) for r in box))]
    which, cells = np.array(squares)[:, 0], np.array(squares)[:, 1:]
    corners, normals = corners[which], normals[which]
    points = (cells + np.array([0.4142135, 0.7320508, 0.2360679]))[:, None] - corners
    turns = np.cross(np.roll(corners, -1, 1) - corners, points) * normals[:, None]
    axes, signs = abs(normals).argmax(axis=1), np.sign(normals.sum(axis=1))
    faces = np.column_stack([cells - (normals > 0), axes, signs, mesh.materials[which]])
    return Counter(map(tuple, faces[(turns.sum(axis=2) > 0).all(axis=1)].tolist()))


def t_junctions(positions, triangles):
    """How many lattice points inside an edge are vertices."""
    points = np.rint(positions).astype(int)
    vertices = set(map(tuple, points[np.unique(triangles)].tolist()))
    starts, ends = points[triangles].reshape(-1, 3), points[np.roll(triangles, 1, 1)].reshape(-1, 3)
    steps = np.gcd.reduce(ends - starts, axis=1)
    return sum(
        tuple(start + (end - start) // count * n) in vertices
        for start, end, count in zip(starts, ends, steps, strict=True)
        for n in range(1, count)
    )


def distances(solid, size=(1, 1, 1)):
    """For each cell [z, y, x], how far its farthest corner is from the solid."""

    def around(array):
        return np.lib.stride_tricks.sliding_window_view(array, (2, 2, 2)).max(axis=(3, 4, 5))

    squares = np.where(around(np.pad(solid, 1)), 0, np.inf)
    for length in size:
        places = np.arange(squares.shape[2]) * length
        squares = (squares[..., None] + (places[:, None] - places) ** 2).min(axis=2)
        squares = squares.transpose(2, 0, 1)
    return around(np.sqrt(squares))


def as_drawn(cells, water, undrawn, covering, waterlogged):
    """`cells` [z, y, x] with the small things gone. There is one water; all else is opaque."""
    source = np.pad(cells, 1)
    drawn = source.copy()
    for z, y, x in np.argwhere(np.isin(source, undrawn))[::-1].tolist():
        own, below = source[z, y, x], source[z - 1, y, x]
        beside = *source[z, y, [x - 1, x + 1]], *source[z, [y - 1, y + 1], x]
        drawn[z, y, x] = water * (water in beside or drawn[z + 1, y, x] == water)
        if own in covering and below not in (0, water, *undrawn):
            drawn[z - 1, y, x] = own
    drawn[np.isin(source, waterlogged)] = water
    return drawn[1:-1, 1:-1, 1:-1]


def reached_without_turning_back(rock):
    """The open cells [z, y, x] that a monotone path reaches from the sky, the sides or below."""
    rock = np.pad(rock, 1)
    outside = (rock.cumsum(axis=0) == 0) | (rock[::-1].cumsum(axis=0)[::-1] == 0)
    seen = outside.copy()
    for signs in product((1, -1), repeat=3):
        reached = outside.copy()
        for _, axis in product(range(sum(rock.shape)), range(3)):
            reached |= np.roll(reached, signs[axis], axis) & ~rock
        seen |= reached
    return seen[1:-1, 1:-1, 1:-1]
