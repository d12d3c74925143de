"""The add-on in the bpy wheel: against Decimate, under the brush, and when it is enabled."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
import quadterra
from measuring import DATA, best_time, heights, table, write_geotiff
from quadterra.addon.data import arrays, sessions
from quadterra.addon.operators import strokes
from quadterra.addon.preview import updating, views

SOURCE = "N42E001.hgt.zip"
CELL = 30
ops: Any = bpy.ops.quadterra

Row = tuple[str, str, str]


def start_afresh() -> None:
    """With an empty scene and no cached tile."""
    quadterra.unregister()
    bpy.ops.wm.read_homefile(use_empty=True)
    quadterra.register()


def timed_import(operator: Any, path: Path, repeats: int, **settings: Any) -> float:
    """Seconds until every object is in the evaluated scene."""
    times = []
    for _ in range(repeats):
        start_afresh()
        start = time.perf_counter()
        operator(filepath=str(path))
        ops.build(**settings)
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - start)
    return min(times)


def decimate(samples: np.ndarray, triangles: int) -> float:
    """Seconds for the modifier alone, on a grid that is there already."""
    start_afresh()
    side = len(samples)
    y, x = np.indices(samples.shape) * CELL
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (first + np.array([0, 1, side + 1, 0, side + 1, side])).reshape(-1, 3)
    grid: Any = bpy.data.objects.new("grid", bpy.data.meshes.new("grid"))
    arrays.fill_mesh(grid.data, np.dstack([x, y, samples]).reshape(-1, 3), faces)
    bpy.context.scene.collection.objects.link(grid)
    bpy.context.view_layer.update()
    grid.modifiers.new("Decimate", "DECIMATE").ratio = triangles / len(faces)
    return best_time(bpy.context.view_layer.update, 1)[0]


def against_decimate(folder: Path, **settings: Any) -> Iterator[Row]:
    """Decimate makes as many triangles as our finest tiles have."""
    samples = heights(SOURCE, 1025)
    path, ours = write_geotiff(folder / "small.tif", samples, CELL), {}
    for textures in True, False:
        ours[textures] = timed_import(
            ops.import_heightmap, path, 2, quality="DRAFT", textures=textures, **settings
        )
    tiles = sessions.tiles_of(bpy.context.object)
    theirs = decimate(samples, sum(tile.triangle_count for tile in tiles.leaves()))
    for textures, seconds in ours.items():
        dressed = "with textures" if textures else "without"
        yield (
            f"1025², import and draft build of all depths at {tiles.max_error:g} m, {dressed}",
            "20 times as fast as Decimate",
            f"{seconds:.2f} s, or {theirs / seconds:.1f} times as fast as Decimate",
        )


def house() -> Row:
    seconds = timed_import(ops.import_voxels, DATA / "voxels" / "scene_house6.vox", 3)
    (tile,) = bpy.context.object.children
    measured = f"{seconds:.2f} s, {len(tile.data.polygons):,} triangles"
    return "scene_house6.vox in the scene", "0.55 s, 12,582 triangles", measured


def dabs(folder: Path, size: int, kind: str = "RAISE") -> Row:
    """A stroke across the finest tiles: the edit, the mesh, and the scene's evaluation."""
    path = write_geotiff(folder / "large.tif", heights(SOURCE, size), CELL)
    timed_import(ops.import_heightmap, path, 1, quality="DRAFT")
    obj, brush = bpy.context.object, bpy.context.scene.quadterra
    middle, brush.radius = size * CELL / 2, 32 * CELL
    if kind == "PAINT":
        ops.add_natural_materials()
    bpy.ops.object.camera_add(location=(middle, middle, 12_000))
    obj.quadterra.preview.camera, times = bpy.context.object, []
    with strokes.Stroke(obj, kind, brush, False) as stroke:
        for step in np.linspace(-300, 300, 60) * CELL:
            start = time.perf_counter()
            stroke.move_to(strokes.SurfacePoint((middle + step, middle + step / 3, 0)))
            bpy.context.view_layer.update()
            times.append(time.perf_counter() - start)
    measured = f"{statistics.median(times) * 1000:.0f} ms (slowest {max(times) * 1000:.0f} ms)"
    dab = "A dab of textured paint" if kind == "PAINT" else "A dab"
    return f"{dab} of radius 32 on {size}², without drawing", "50 ms (median)", measured


def choosing(folder: Path) -> Row:
    path = write_geotiff(folder / "many.tif", heights(SOURCE, 513), CELL)
    timed_import(
        ops.import_heightmap, path, 1, quality="DRAFT", tile_size=8, textures=False, max_error=0
    )
    obj = bpy.context.object
    bpy.ops.object.camera_add(location=(0, 0, 3000), rotation=(1.3, 0, -0.8))
    view = views.of_camera(bpy.context.object, bpy.context.evaluated_depsgraph_get())
    seconds, chosen = best_time(
        lambda: updating.for_view(obj, obj.matrix_world, view, 16, cull=True), 9
    )
    name = f"Choosing {len(chosen):,} tiles among {len(sessions.tiles_of(obj)):,}"
    return name, "5 ms", f"{seconds * 1000:.1f} ms"


def enabling(folder: Path) -> Row:
    """In a new process, with bytecode, as from Blender's second start on."""
    code = "import bpy, time; t = time.perf_counter(); import quadterra; quadterra.register()"
    command = [sys.executable, "-c", f"{code}; print(time.perf_counter() - t)"]
    cached = {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    runs = (subprocess.check_output(command, env=os.environ | cached) for _ in range(4))
    return "Enabling", "0.3 s", f"{min(float(run.split()[-1]) for run in runs):.2f} s"


def rows(folder: Path) -> Iterator[Row]:
    yield enabling(folder)
    yield house()
    yield choosing(folder)
    yield from (dabs(folder, size) for size in (1025, 4097))
    yield dabs(folder, 4097, "PAINT")
    yield from against_decimate(folder)
    yield from against_decimate(folder, max_error=50)


@contextmanager
def quietly() -> Iterator[None]:
    """Blender prints each operator's report, which would break the table."""
    output = os.dup(1)
    os.dup2(2, 1)
    yield
    sys.stdout.flush()
    os.dup2(output, 1)


if __name__ == "__main__":
    quadterra.register()
    with quietly(), TemporaryDirectory() as scratch:
        measured = list(rows(Path(scratch)))
    table((f"Blender {bpy.app.version_string}", "Target", "Measured"), measured)
    quadterra.unregister()
