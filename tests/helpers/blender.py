"""A real, empty Blender with the add-on enabled, and plain ways to look at its scene."""

import sys

import numpy as np
import pytest
import quadterra
from conftest import require

try:
    import bpy
except ImportError:
    bpy = None

# pytest never releases a fixture. As in addon/palette_items.py, bpy 4.2 then needs this to leave.
_MODULE = sys.modules[__name__]


@pytest.fixture
def ops():
    require(bpy, "bpy")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    quadterra.register()
    yield bpy.ops.quadterra
    quadterra.unregister()


def hills(size=65):
    """Row 0 is north."""
    y, x = np.indices((size, size))[:, ::-1]
    return (20 + 6 * np.sin(x / 5) * np.cos(y / 7) + x / 8).astype(np.float32)


def imported(ops, folder, heights=None, name="hills", **settings):
    np.save(folder / f"{name}.npy", hills() if heights is None else heights)
    ops.import_heightmap(filepath=str(folder / f"{name}.npy"), **settings)
    return bpy.context.object


def built(ops, folder, heights=None, **settings):
    """Three depths, within 5 cm."""
    obj = imported(ops, folder, heights)
    ops.build(**{"max_error": 0.05, "tile_size": 16, "quality": "DRAFT"} | settings)
    return obj


def built_voxels(ops, folder, **settings):
    """A slab of 40 × 40 × 4 of material 1, with a block of material 2 on it."""
    cells = np.zeros((8, 40, 40), np.uint16)
    cells[:4], cells[4:8, 10:14, 10:14] = 1, 2
    np.save(folder / "slab.npy", cells)
    ops.import_voxels(filepath=str(folder / "slab.npy"))
    ops.build(**{"tile_size": 16} | settings)
    return bpy.context.object


def set_brush(**settings):
    for name, value in settings.items():
        setattr(bpy.context.scene.quadterra, name, value)


def terrain_of(obj):
    from quadterra.addon.data import storage

    return storage.load(obj)


def heights_of(obj):
    """As stored in the .blend, indexed [y, x]."""
    terrain = terrain_of(obj)
    return terrain.window(terrain.bounds)


def shown(obj):
    return [tile for tile in obj.children if tile.visible_get()]


def levels(tiles):
    return sorted(tile["quadterra_tile"][0] for tile in tiles)


def hit(x, y):
    """What Blender's own ray finds under a point of the world: height, object and face."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    found, place, _, face, obj, _ = bpy.context.scene.ray_cast(depsgraph, (x, y, 500), (0, 0, -1))
    return (place.z, obj, face) if found else (None, None, None)


def top(x, y):
    return hit(x, y)[0]


def add_camera(location, rotation=(0, 0, 0)):
    bpy.ops.object.camera_add(location=location, rotation=rotation)
    bpy.context.scene.camera = camera = bpy.context.object
    camera.data.clip_end = 1e6
    return camera


def rendered(folder, size=32):
    """(size, size, 4) sRGB with row 0 at the bottom, lit evenly by a white sky."""
    scene = prepare_render(folder, size)
    bpy.ops.render.render(write_still=True)
    return read_image(scene.render.filepath)


def prepare_render(folder, size):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
    scene.render.resolution_x = scene.render.resolution_y = size
    scene.render.film_transparent, scene.render.filepath = True, str(folder / "render.png")
    scene.view_settings.view_transform = "Standard"
    if not scene.world:
        scene.world = bpy.data.worlds.new("sky")
        scene.world.color = 1, 1, 1
        for node in scene.world.node_tree.nodes if scene.world.node_tree else ():
            if node.type == "BACKGROUND":
                node.inputs[0].default_value = 1, 1, 1, 1
    return scene


def read_image(path):
    image = bpy.data.images.load(str(path))
    pixels = np.reshape(image.pixels[:], (image.size[1], image.size[0], 4))
    bpy.data.images.remove(image)
    return pixels
