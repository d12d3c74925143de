"""Nodes and rings against a dictionary of cells."""

from itertools import product

import numpy as np
import pytest
from quadterra import core
from quadterra.core import Fidelity, Node

KINDS = [core.HeightTerrain, core.VoxelTerrain]
SIZE = 32


class Model:
    """Per cell of -16 <= x, y < 16: the top, fidelity and level of the node that it lies in."""

    def __init__(self, kind, seed):
        rng = np.random.default_rng(seed)
        self.terrain = kind()
        self.tops = np.full((SIZE, SIZE), np.nan)
        self.fidelities = np.zeros((SIZE, SIZE), int)
        self.stored = {}
        for level in rng.permutation([0, 0, 1, 2, 2, 3]).tolist():
            fidelity, reach = Fidelity(rng.integers(1, 6)), 16 >> level
            x, y = rng.integers(-reach, reach, (2, reach * reach))
            tops = rng.integers(1, 50, len(x))
            core.write_nodes(self.terrain, level, x, y, tops, material=tops, fidelity=fidelity)
            for east, north, top in zip(x.tolist(), y.tolist(), tops, strict=True):
                self.write(Node(level, east, north), top, fidelity)

    def write(self, node, top, fidelity):
        cells = self.cells(node)
        free = self.fidelities[cells] <= fidelity
        self.tops[cells][free], self.fidelities[cells][free] = top, fidelity
        if all(self.stored.get(node.at_level(n), 0) <= fidelity for n in range(node.level, 4)):
            self.stored = {
                other: had
                for other, had in self.stored.items()
                if had > fidelity or other.level > node.level or other.at_level(node.level) != node
            } | {node: fidelity}

    def cells(self, node):
        level, x, y = node
        return tuple(slice(16 + (n << level), 16 + (n + 1 << level)) for n in (y, x))

    def fidelity(self, node):
        inside = all(-16 <= n << node.level < 16 for n in node[1:])
        return self.fidelities[self.cells(node)].min() if inside else 0

    def is_complete(self, node):
        if self.terrain.kind == "voxels":
            return self.fidelity(node) > 0
        return node in self.stored or (node.level and all(map(self.is_complete, node.children())))


def distances(node, x, y):
    ends = [
        np.array([n, n + 1]) * 2**node.level - at for n, at in zip(node[1:], (x, y), strict=True)
    ]
    return np.hypot(*(np.clip(0, *e) for e in ends)), np.hypot(*(abs(e).max() for e in ends))


def ring(x, y, level, near, far):
    around = range(-(32 >> level), 32 >> level)
    spans = {Node(level, *at): distances(Node(level, *at), x, y) for at in product(around, around)}
    return {node for node, (low, high) in spans.items() if low <= far and high >= near}


def listed(nodes, x, y):
    nodes = [Node(*row) for row in nodes.tolist()]
    assert (np.diff([distances(node, x, y)[0] for node in nodes]) > -1e-9).all()
    assert len(set(nodes)) == len(nodes)
    return set(nodes)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_rings_agree_with_brute_force(kind, seed):
    model, x, y = Model(kind, seed), 3.5, -2
    before = dict(model.terrain.regions.entries)
    for level, near, far in (1, 0, 14), (2, 9, 20):
        nodes = ring(x, y, level, near, far)
        for fidelity in Fidelity.BIOME_ONLY, Fidelity.FEATURES:
            wanted = {node for node in nodes if model.fidelity(node) < fidelity}
            arguments = model.terrain, x, y, level, fidelity, near, far
            assert listed(core.nodes_to_generate(*arguments), x, y) == wanted
            families = {n.parent() for n in wanted if wanted.issuperset(n.parent().children())}
            merged = families | {node for node in wanted if node.parent() not in families}
            assert listed(core.nodes_to_generate(*arguments, coarsest=level + 1), x, y) == merged

        chosen = set()
        for node in nodes:
            above = (node.at_level(n) for n in range(level + 1, 4) if kind is core.HeightTerrain)
            stand_in = next((other for other in above if other in model.stored), node)
            chosen.add(node if model.is_complete(node) else stand_in)
        chosen = {n for n in chosen if not chosen & {n.at_level(k) for k in range(n.level + 1, 4)}}
        for mask in set(Fidelity), {Fidelity.BIOME_ONLY, Fidelity.SURFACE, Fidelity.SERVER}:
            found = core.nodes_to_render(model.terrain, x, y, level, mask, near, far)
            assert listed(found, x, y) == {n for n in chosen if model.fidelity(n) in mask}
    assert model.terrain.regions.entries == before


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_look_up_agrees_with_brute_force(kind, seed):
    model = Model(kind, seed)
    for level, (x, y) in product(range(4), product(range(-2, 2), repeat=2)):
        node = Node(level, x, y)
        found, tops = core.look_up(model.terrain, node), model.tops[model.cells(node)]
        assert (found is None) == np.isnan(tops).all()
        if found:
            assert found.fidelity == model.fidelity(node)
            if kind is core.VoxelTerrain:
                assert (found.top, found.bottom, found.material) == (np.nanmax(tops), 0, found.top)
            elif level == 0 and node in model.stored:
                assert found.top == found.bottom == found.height == found.material == tops.item()
    assert core.look_up(model.terrain, Node(9, 5, 5)) is None


def test_a_parent_keeps_its_childrens_peak_and_pit():
    heights = np.random.default_rng(0).normal(0, 99, (1100, 1100)).astype(np.float32)
    terrain = core.from_heights(heights[::-1])
    for level, fidelity in (3, Fidelity.SURFACE), (10, Fidelity.SURFACE), (11, Fidelity.NONE):
        square = heights[: 2**level, : 2**level]
        expected = square.max(), square.min(), square[0, 0], 0, fidelity
        assert core.look_up(terrain, Node(level, 0, 0)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_four_nodes_at_once_are_the_same_as_one_at_a_time(kind):
    together, apart = kind(), kind()
    x, y, tops = [-2, -2, -1, -1], [6, 7, 6, 7], [3, 9, 4, 5]
    core.write_nodes(together, 8, x, y, tops, material=1)
    for node in zip(x, y, tops, strict=True):
        core.write_nodes(apart, 8, *node, material=1)
    for node in Node(9, -1, 3), *Node(9, -1, 3).children():
        assert core.look_up(together, node) == core.look_up(apart, node)
    assert core.look_up(together, Node(9, -1, 3)).top == 9


def test_a_ring_of_too_many_nodes_is_refused():
    with pytest.raises(core.QuadTerraError, match="higher level"):
        core.nodes_to_generate(core.HeightTerrain(), 0, 0, 0, Fidelity.SURFACE, 0, 1e6)
