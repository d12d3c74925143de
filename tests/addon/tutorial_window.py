"""Runs in Blender's window, and follows docs/tutorial.md with mouse and keys.

Its arguments are those of blender_window.py. The folder gets game/terrain, world and island.blend.
"""

import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

sys.path.append(str(Path(__file__).parent))
import blender_window as ui
from blender_window import FOLDER, click, middle, pause, press, result, send, terrain

HILL = (1590, 1060), (1690, 1090)
ROAD = (1660, 770), (1520, 765), (1370, 770), (1290, 640)
MOVED_BEND = 1370, 815
LAKE = (1420, 915), (1490, 900)
RIVER = (1365, 1170), (1400, 1080), (1375, 1010), (1415, 935)
HOUSE = 1500, 800


def stored():
    return ui.module("data.storage").load(terrain())


def height(place):
    ground = stored()
    return float(ground.ground(len(ground.layers)).heights_at(np.array([place], float))[0])


def on_screen(place):
    view = ui.region()
    point = location_3d_to_region_2d(view, view.data, (*place, height(place)))
    return point + Vector((view.x, view.y))


def look(place, distance, tilt=0.0, turn=0.0):
    view = ui.area().spaces.active.region_3d
    view.view_location, view.view_distance = (*place, height(place)), distance
    view.view_rotation = Euler((tilt, 0, turn)).to_quaternion()
    view.view_perspective = "PERSP" if tilt else "ORTHO"
    yield from pause()


def settled():
    yield from ui.idle()
    yield from ui.until(lambda: not ui.module("data.sessions").is_stale(terrain()), "the tiles")


def choose(menu, label):
    """By its label, which is typed into the menu's search."""
    send("MOUSEMOVE", "NOTHING", middle())
    yield
    with ui.in_view():
        bpy.ops.wm.call_menu(name=f"QUADTERRA_MT_{menu}")
    yield from press("SPACE", middle())
    for letter in label:
        send(letter.upper(), "PRESS", middle(), unicode=letter)
        send(letter.upper(), "RELEASE", middle())
    yield from press("RET", middle())


def add_layer(label):
    yield from choose("add_layer", label)
    yield from settled()
    assert terrain().quadterra.layer.name == label, f"{label} was not added"


def confirm(operator, **typed):
    """Open a dialog with these values, and press Enter."""
    with ui.in_view():
        operator("INVOKE_DEFAULT", True, **typed)
    yield from pause(5)
    for value in "PRESS", "RELEASE":
        send("RET", value, (5, 5))
    yield from ui.idle()


def stroke(brush, radius, start, end):
    with ui.in_view():
        bpy.ops.quadterra.pick_brush(brush=brush)
    bpy.context.scene.quadterra.radius = radius
    yield from ui.drag(on_screen(start), on_screen(end))
    yield from settled()


def move_points(places):
    """Tab, then click each point, press G, move it and click."""
    curve = bpy.context.view_layer.objects.active
    yield from press("TAB", middle())
    for number, place in places:
        start, end = on_screen(curve.data.splines[0].bezier_points[number].co.xy), on_screen(place)
        yield from press("LEFTMOUSE", start)
        yield from press("G", start)
        yield from press("LEFTMOUSE", end)
        yield from pause()
        arrived = curve.data.splines[0].bezier_points[number].co.xy
        assert (arrived - Vector(place)).length < 5, f"Point {number} is at {arrived}"
    yield from press("TAB", middle())
    yield from settled()


def put_cursor(place):
    yield from press("RIGHTMOUSE", on_screen(place), shift=True)
    assert (bpy.context.scene.cursor.location.xy - Vector(place)).length < 5


def generate():
    yield from confirm(bpy.ops.quadterra.generate, cell_size=4)
    yield from ui.until(lambda: "island" in bpy.data.objects, "the island")
    yield from press("NUMPAD_7", middle())
    yield from look((1540, 900), 900)


def sculpt():
    before = height(HILL[0])
    yield from stroke("RAISE", 100, *HILL)
    assert height(HILL[0]) > before + 5


def erode():
    before = ui.heights()
    yield from add_layer("Erosion")
    assert ui.heights() != before


def road():
    yield from add_layer("Road")
    yield from move_points(enumerate(ROAD[::-1]))


def move_road():
    def is_road(place):
        ground, (x, y) = stored(), np.int32(place) // 4
        return ground.tolerance_window(ground.bounds)[y, x] < 0.1

    assert is_road(ROAD[2]) and not is_road(MOVED_BEND)
    yield from move_points([(1, MOVED_BEND)])
    assert is_road(MOVED_BEND) and not is_road(ROAD[2])


def lake():
    yield from stroke("LOWER", 70, *LAKE)
    yield from put_cursor(np.mean(LAKE, axis=0))
    yield from add_layer("Lake")
    result["lake"] = list(bpy.context.view_layer.objects.active.location)


def river():
    yield from add_layer("River")
    yield from move_points(enumerate(RIVER))


def new_house():
    """What the reader models: walls, a roof, a door and windows."""
    gable = [(-3.5, 0), (3.5, 0), (3.5, 3.5), (0, 6.3), (-3.5, 3.5)]
    eaves = [(-4.2, 2.95), (0, 6.3), (4.2, 2.95), (4.2, 3.2), (0, 6.6), (-4.2, 3.2)]
    pane = [(-3.55, 1.4), (3.55, 1.4), (3.55, 2.6), (-3.55, 2.6)]
    door = [(-0.6, 0), (0.6, 0), (0.6, 2.5), (-0.6, 2.5)]
    prisms = [(gable, -5.5, 5.5, 0), (eaves, -6, 6, 1), (door, -5.55, 5.55, 2)]
    prisms += [(pane, x - 0.6, x + 0.6, 2) for x in (-3.3, 0, 3.3)]
    points, faces, slots = [], [], []
    for outline, west, east, slot in prisms:
        first, count = len(points), len(outline)
        points += [(x, y, z) for x in (west, east) for y, z in outline]
        ring = list(range(first, first + count))
        faces += [ring[::-1], [n + count for n in ring]]
        faces += [
            (a, b, b + count, a + count) for a, b in zip(ring, np.roll(ring, -1), strict=True)
        ]
        slots += [slot] * (count + 2)
    mesh = bpy.data.meshes.new("House")
    mesh.from_pydata(points, [], faces)
    mesh.polygons.foreach_set("material_index", slots)
    for color in (0.7, 0.65, 0.55, 1), (0.3, 0.06, 0.03, 1), (0.03, 0.03, 0.04, 1):
        mesh.materials.append(material := bpy.data.materials.new("House"))
        material.use_nodes, material.diffuse_color = True, color
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = color
    with ui.in_view():
        bpy.ops.mesh.primitive_cube_add()
    made = bpy.context.view_layer.objects.active
    made.name, made.data = "House", mesh
    return made


def house():
    yield from stroke("FLATTEN", 25, HOUSE, np.add(HOUSE, (6, 0)))
    yield from put_cursor(HOUSE)
    ui.area().spaces.active.show_object_viewport_mesh = True
    made = new_house()
    yield from confirm(bpy.ops.quadterra.drop_to_ground, parent=True)
    assert made.parent == terrain()
    assert ui.module("data.sessions").tiles_of(terrain()).settings.quality != "draft"
    result["house"] = list(made.location)


def trees():
    yield from press("A", middle(), alt=True)
    ui.area().spaces.active.show_object_viewport_mesh = False
    yield from ui.unfold("Scatter")
    yield from click("SCATTER")
    yield from settled()
    settings = terrain().quadterra.layer.settings
    settings.density, settings.materials = 0.03, "forest"
    yield from settled()
    yield from stroke("MASK", 80, HOUSE, np.add(HOUSE, (6, 0)))
    with ui.in_view():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def export():
    yield from choose("export", "Godot")
    yield from ui.until(ui.in_browser, "the file browser")
    yield from pause(5)
    (folder := FOLDER / "game" / "terrain").mkdir(parents=True)
    with ui.in_browser():
        bpy.context.area.spaces.active.params.directory = bytes(folder)
    yield from pause(5)
    with ui.in_browser():
        bpy.context.area.spaces.active.active_operator.collide = "*"
        bpy.ops.file.execute()
    yield from ui.idle()
    assert (folder / "terrain.tscn").exists()
    assert not ui.module("operators.layers").stale_layers(terrain())


def save_world():
    with ui.in_view():
        bpy.ops.quadterra.save_world(directory=str(FOLDER / "world"))
    yield from ui.idle()


def save():
    with ui.in_view():
        bpy.ops.wm.save_mainfile(filepath=str(FOLDER / "island.blend"))
    yield from ui.unfold("Layers", "Export")
    terrain().quadterra.active_layer = terrain().quadterra.layers.find("Road")
    yield from look((1450, 900), 480, 1.15, 0.9)
    yield from ui.idle()
    ui.area().spaces.active.show_object_viewport_mesh = True
    yield from ui.screenshot("island")


def cpu_seconds():
    """Of Blender's main thread, and of its workers. Its other threads draw without a GPU."""
    processes = [worker.process.pid for worker in ui.module("jobs.tasks")._workers]
    ticks = [Path(f"/proc/{pid}/stat").read_text().split()[13:17] for pid in processes]
    return np.array([time.thread_time(), np.array(ticks, int).sum() / 100 + sum(os.times()[2:4])])


def script():
    yield from ui.start()
    space, bpy.context.preferences.system.use_region_overlap = ui.area().spaces.active, False
    # Without a GPU, drawing these would take most of the time.
    space.show_object_viewport_mesh = space.show_gizmo = False
    space.overlay.show_floor = space.overlay.show_ortho_grid = False
    space.overlay.show_axis_x = space.overlay.show_axis_y = False
    land = generate, sculpt, erode, road, move_road, lake, river
    for step in *land, house, trees, export, save_world, save:
        began, before = time.monotonic(), cpu_seconds()
        yield from step()
        window, workers = cpu_seconds() - before
        cpu = f"CPU: {window:4.1f} s in the window, {workers:4.1f} s in workers"
        print(f"Step {step.__name__:<10} {time.monotonic() - began:5.1f} s; {cpu}", flush=True)


if __name__ == "__main__":
    ui.run(script())
