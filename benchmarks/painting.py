"""Soft paint in Blender, over rules and earlier paint, until the scene shows it.

The argument is the size of the map; by default 4097.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import quadterra
from blender import quietly, start_afresh
from layers import CELL, ops, timed
from measuring import heights, table, write_geotiff
from quadterra.addon.data import sessions
from quadterra.addon.operators import strokes
from quadterra.core import Circle, edits, layers


def rows(folder: Path, size: int) -> Iterator[list[str]]:
    start_afresh()
    path = write_geotiff(folder / "map.tif", heights("N42E001.hgt.zip", size) / 15, CELL)
    ops.import_heightmap(filepath=str(path), material_rules="natural")
    obj, middle, brush = bpy.context.object, size // 2, bpy.context.scene.quadterra
    bpy.ops.object.camera_add(location=(middle * CELL, middle * CELL, 900))
    obj.quadterra.preview.camera, obj.quadterra.preview.loading = bpy.context.object, "VISIBLE"
    bpy.context.view_layer.objects.active = obj
    ops.build(quality="DRAFT", max_error=0.5)
    brush.radius, obj.quadterra.active_material = 32 * CELL, 1
    for ground in "rules", "three coats of paint, 1,000 cells wide":
        with strokes.Stroke(obj, "PAINT", brush, False) as stroke:

            def dab(number: int) -> None:
                way = middle + (number - 20) * 10.5
                stroke.move_to(strokes.SurfacePoint((way * CELL, (middle + 9) * CELL, 0)))

            yield [f"{size}²", ground, *timed(dab, 40), "50"]
        with sessions.editing(obj) as terrain:
            assert isinstance(terrain.layers[0], layers.Sculpt)
            for material in 1, 3, 4:
                shape = Circle(middle, middle, 500)
                edits.paint_material(terrain, shape, material, falloff=400, strength=0.5, layer=0)


if __name__ == "__main__":
    quadterra.register()
    with quietly(), TemporaryDirectory() as scratch:
        measured = list(rows(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 4097))
    table(["Map", "Radius 32, over", "Median (slowest), ms", "Of that CPU", "Target"], measured)
    quadterra.unregister()
