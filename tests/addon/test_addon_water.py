"""Water in Blender: adding a lake, its objects, and a render."""

import bpy
import numpy as np
from helpers import blender
from mathutils import Vector
from quadterra import core

ops = blender.ops


def shown_water():
    return [
        o
        for o in bpy.data.objects
        if o.name.endswith(" Water") and o.visible_get() and o.data.polygons
    ]


def test_a_lake_is_added_at_the_cursor_and_follows_its_empty(ops, tmp_path):
    y, x = np.mgrid[:65, :65]
    core.save_world(core.from_heights(np.minimum(np.hypot(x - 20, y - 32) / 2, 8)), tmp_path / "w")
    ops.import_world(filepath=str(tmp_path / "w" / "world.json"))
    terrain, scene = bpy.context.object, bpy.context.scene
    ops.build(tile_size=16, max_error=0.05)
    blender.add_camera(terrain.matrix_world @ Vector((20, 32, 60)))
    dry = blender.rendered(tmp_path, 16)

    scene.cursor.location = terrain.matrix_world @ Vector((24, 30, 0))
    bpy.context.view_layer.objects.active = terrain
    ops.add_layer(kind="LAKE")
    empty = terrain.quadterra.layers[0].object
    assert empty.location[:] == (24, 30, 8)
    empty.location.z = 6
    bpy.context.view_layer.update()
    bpy.context.view_layer.objects.active = terrain
    ops.build()
    assert {v.co.z for water in shown_water() for v in water.data.vertices} == {6}
    for water in (o for o in bpy.data.objects if o.name.endswith(" Water")):
        assert water.visible_get() == water.parent.visible_get()

    wet = blender.rendered(tmp_path, 16)
    assert wet[8, 8, 2] > wet[8, 8, 1] > wet[8, 8, 0] + 0.1
    assert np.allclose(wet[[0, -1], -1], dry[[0, -1], -1], atol=0.05)

    ops.make_real()
    assert any(
        o.name.endswith(" Water") for o in bpy.data.collections[f"{terrain.name} Real"].objects
    )
    bpy.data.batch_remove(bpy.data.collections[f"{terrain.name} Real"].objects[:])
    bpy.context.view_layer.objects.active = terrain
    ops.remove_layer()
    ops.build()
    assert not shown_water()
