"""The errors of coarse height tiles, measured at every sample of the source under them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ...support.steps import Steps
from ...tree import Node
from ..runner import Runner
from ..store import fetch
from .jobs import HeightTile, measure_block
from .sampling import Sampler


def measure(
    sampler: Sampler, runner: Runner, meshes: Mapping[Node, str]
) -> Steps[dict[Node, np.ndarray]]:
    """Each tile's (plain, weighted) error. A block of the source is read once for all depths."""
    users: defaultdict[tuple[Node, int], list[Node]] = defaultdict(list)
    blocks = dict(sampler.blocks(sampler.grid.root))
    for key in meshes:
        around = (key.at_level(level) for level in range(key.level, sampler.grid.root.level + 1))
        outer = next((node for node in around if node in blocks), None)
        for block in [(outer, blocks[outer])] if outer else sampler.blocks(key):
            users[block].append(key)

    @lru_cache(maxsize=32)
    def corners(key: Node) -> tuple[np.ndarray, ...]:
        made = fetch(runner.store, meshes[key], HeightTile)
        assert made.places is not None and made.z is not None
        x, y, z = (values.take(made.mesh.triangles.T) for values in (*made.places, made.z))
        return x, y, z, x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)

    def arguments(block: tuple[Node, int]) -> tuple:
        square, level = sampler.grid.square(block[0]), block[1]
        parts = []
        for key in users[block]:
            x, y, z, west, south, east, north = corners(key)
            near = (east >= square.x0) & (west <= square.x1)
            near &= (north >= square.y0) & (south <= square.y1)
            x, y, z = (values.compress(near, axis=1) for values in (x, y, z))
            parts.append((-((square.x0 - x) >> level), -((square.y0 - y) >> level), z))
        return sampler.samples(*block), parts

    def fingerprint(block: tuple[Node, int]) -> tuple:
        return sampler.fingerprint(*block), [meshes[key] for key in users[block]]

    names = yield from runner.run("Measuring", measure_block, list(users), arguments, fingerprint)
    errors = {key: np.zeros(2) for key in meshes}
    for block, name in names.items():
        for key, pair in zip(users[block], fetch(runner.store, name, np.ndarray), strict=True):
            np.maximum(errors[key], pair, out=errors[key])
    return errors
