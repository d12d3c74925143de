"""Erosion against fastscapelib, and how it grows: python benchmarks/erosion.py [SIDE...]

The targets are 0.5 of its step with sink routing, and 0.15 of its 50 steps for the default.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator

import fastscapelib as fs
import numpy as np
from measuring import heights, table
from quadterra import core
from quadterra.core.terrain.drainage.routing import Drainage
from quadterra.core.terrain.erosion.streams import incised

CELL, SIDE, STEPS = 30.0, 1025, 50
ERODIBILITY, YEARS = 1e-4, 1000.0


def cpu_time(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def own_step(ground: np.ndarray) -> np.ndarray:
    drainage = Drainage(ground, (CELL, CELL))
    power = ERODIBILITY * YEARS * np.sqrt(drainage.accumulated(np.full(ground.size, CELL**2)))
    return drainage.gridded(incised(drainage, drainage.ordered(ground), power))


def compared(name: str, source: np.ndarray) -> tuple[object, ...]:
    grid = fs.RasterGrid([SIDE, SIDE], [CELL, CELL], fs.NodeStatus.FIXED_VALUE)
    graph = fs.FlowGraph(grid, [fs.SingleFlowRouter(), fs.MSTSinkResolver()])
    eroder, ground = fs.SPLEroder(graph, ERODIBILITY, 0.5, 1.0, 1e-5), source.copy()

    def peer_step() -> None:
        graph.update_routes(ground)
        ground[:] -= eroder.erode(ground, graph.accumulate(1.0), YEARS)

    peer = [cpu_time(peer_step) for _ in range(STEPS)]
    step = min(cpu_time(lambda: own_step(source)) for _ in range(3))
    whole = cpu_time(lambda: core.erode_heights(source, CELL))
    return name, peer[0], step, step / peer[0], sum(peer), whole, whole / sum(peer)


def growth(sides: list[int]) -> Iterator[tuple[object, ...]]:
    for side in sides:
        source = heights("N00E010_utm.tif", side)
        seconds = cpu_time(lambda source=source: core.erode_heights(source, CELL))
        tracemalloc.start()
        core.erode_heights(source, CELL)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield side, seconds, seconds / side**2 * 1e6, peak / side**2


if __name__ == "__main__":
    if len(sys.argv) == 1:
        real = heights("N00E010_utm.tif", SIDE) + np.random.default_rng(0).random((SIDE, SIDE))
        header = "ground", "their step", "ours", "ratio", "their 50", "our default", "ratio"
        table(header, [compared("N00E010", real)])
    sides = [int(side) for side in sys.argv[1:]] or [513, 1025]
    table(("side", "CPU s", "µs a sample", "peak bytes a sample"), growth(sides))
