"""A dab and a moved point of a road beneath 20 layers, in Blender, until the scene shows them.

The arguments are the sizes of the maps; by default 1025 and 4097.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
import quadterra
from blender import quietly, start_afresh
from measuring import heights, table, write_geotiff
from quadterra.addon.data import curves
from quadterra.addon.operators import strokes
from quadterra.addon.preview import following

CELL = 2
ops: Any = bpy.ops.quadterra


def add_layers(obj: Any, width: float) -> Any:
    """Five each of sculpts, stamps, rivers and roads, all near the middle. Returns a road's curve.

    The lines cross the whole map with a point every 150 m, and follow the ground.
    """
    random, middle = np.random.default_rng(0), width / 2
    image: Any = bpy.data.images.new("stamp", 256, 256, float_buffer=True)
    image.pixels = random.random(4 * 256 * 256) * 0.1 + 0.1
    bpy.context.scene.quadterra.radius, road = 150, None
    for _ in range(5):
        ops.add_layer(kind="SCULPT")
        ops.stroke(brush="RAISE", start=(middle - 300, middle, 0), end=(middle + 300, middle, 0))
        ops.add_layer(kind="STAMP", image="stamp")
        empty = obj.quadterra.layer.object
        empty.location.xy, empty.empty_display_size = middle + random.normal(0, 200, 2), 200
    for kind in ["RIVER"] * 5 + ["ROAD"] * 5:
        along, turn = np.arange(-0.48 * width, 0.48 * width, 150), random.uniform(0, np.pi)
        line = (along + 1j * random.normal(random.normal(0, 150), 25, len(along))) * np.exp(
            1j * turn
        )
        curve = curves.new_curve(kind, np.c_[middle + line.real, middle + line.imag, 0 * along])
        bpy.context.scene.collection.objects.link(curve)
        curve.parent, bpy.context.view_layer.objects.active = obj, curve
        curve.select_set(True)
        ops.add_layer(kind=kind)
        road = road or (curve if kind == "ROAD" else None)
    return road


def timed(step: Callable[[int], object], count: int) -> list[str]:
    walls, cpus = [], []
    for number in range(count):
        wall, cpu = time.perf_counter(), time.process_time()
        step(number)
        bpy.context.view_layer.update()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return [f"{statistics.median(t) * 1000:.0f} ({max(t) * 1000:.0f})" for t in (walls, cpus)]


def rows(folder: Path, size: int) -> Iterator[list[str]]:
    start_afresh()
    path = write_geotiff(folder / "map.tif", heights("N42E001.hgt.zip", size) / 15, CELL)
    ops.import_heightmap(filepath=str(path))
    obj, middle = bpy.context.object, (size - 1) * CELL / 2
    road = add_layers(obj, 2 * middle)
    bpy.ops.object.camera_add(location=(middle, middle, 900))
    obj.quadterra.preview.camera, obj.quadterra.preview.loading = bpy.context.object, "VISIBLE"
    ops.build(quality="DRAFT", max_error=0.5)

    obj.quadterra.active_layer, bpy.context.scene.quadterra.radius = 0, 32 * CELL
    with strokes.Stroke(obj, "RAISE", bpy.context.scene.quadterra, False) as stroke:

        def dab(number: int) -> None:
            way = (number - 20) * 10.5 * CELL
            stroke.move_to(strokes.SurfacePoint((middle + way, middle + way / 3, 0)))

        yield [f"{size}²", "A dab of radius 32 in the lowest layer", *timed(dab, 40), "50"]

    points = road.data.splines[0].bezier_points

    def drag(_: int) -> None:
        points[len(points) // 2].co.x += 3
        bpy.context.view_layer.update()
        following.catch_up(bpy.context.scene)

    yield [f"{size}²", "Moving a point of the lowest road", *timed(drag, 12), "200"]


if __name__ == "__main__":
    quadterra.register()
    with quietly(), TemporaryDirectory() as scratch:
        sizes = map(int, sys.argv[1:] or (1025, 4097))
        measured = [row for size in sizes for row in rows(Path(scratch), size)]
    table(["Map", "With 20 layers", "Median (slowest), ms", "Of that CPU", "Target"], measured)
    quadterra.unregister()
