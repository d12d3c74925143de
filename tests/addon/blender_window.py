"""Runs in Blender's window, and does with mouse and keys what a new user does.

Arguments after `--`: the extension's zip, and a folder that holds maps/island.tif and gets the
screenshots and result.json.
"""

import hashlib
import importlib
import json
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

ZIP, FOLDER = map(Path, sys.argv[sys.argv.index("--") + 1 :][:2])
PACKAGE = "bl_ext.user_default.quadterra"
result = {"longest_slice": 0.0}


def module(name):
    return importlib.import_module(f"{PACKAGE}.addon.{name}")


def window():
    return bpy.context.window_manager.windows[0]


def area():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind="WINDOW"):
    return next(region for region in area().regions if region.type == kind)


def in_view():
    return bpy.context.temp_override(window=window(), area=area(), region=region())


def terrain():
    return bpy.data.objects["island"]


def shown():
    return sorted(t["quadterra_tile"][:] for t in terrain().children if t.visible_get())


def heights():
    stored = module("data.storage").load(terrain())
    return hashlib.sha256(stored.window(stored.bounds)).hexdigest()


def pause(ticks=3):
    yield from range(ticks)


def until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        yield


def idle():
    for _ in range(2):
        yield from pause(4)
        yield from until(lambda: not module("jobs.tasks").Task.running, "the work to end")


def send(kind, value, place, **modifiers):
    window().event_simulate(kind, value, x=int(place[0]), y=int(place[1]), **modifiers)


def press(key, place, **modifiers):
    send("MOUSEMOVE", "NOTHING", place)
    yield from pause(2)
    for value in "PRESS", "RELEASE":
        send(key, value, place, **modifiers)
        yield


def button(label, across):
    """Where a button of the sidebar is: the pointer goes down it until the button is under it."""
    sidebar = region("UI")
    for y in range(sidebar.y + sidebar.height - 30, sidebar.y, -20):
        place = sidebar.x + sidebar.width * across, y
        send("MOUSEMOVE", "NOTHING", place)
        yield from pause(2)
        with bpy.context.temp_override(window=window(), area=area(), region=sidebar):
            if bpy.ops.ui.copy_python_command_button.poll():
                bpy.ops.ui.copy_python_command_button()
                if label in bpy.context.window_manager.clipboard:
                    return place
    raise AssertionError(f"No button does {label}")


def click(label, across=0.25):
    yield from press("LEFTMOUSE", (yield from button(label, across)))


def middle(east=0, north=0):
    view = region()
    return Vector((view.x + view.width / 2 + east, view.y + view.height / 2 + north))


def drag(start, end, finish=("LEFTMOUSE", "RELEASE"), shot=None, **held):
    send("MOUSEMOVE", "NOTHING", start, **held)
    yield from pause(2)
    send("LEFTMOUSE", "PRESS", start, **held)
    for step in range(1, 9):
        yield
        send("MOUSEMOVE", "NOTHING", start.lerp(end, step / 8), **held)
    if shot:
        yield from screenshot(shot)
    send(*finish, end, **held)
    yield from pause()


def screenshot(name):
    yield from pause(5)
    subprocess.run(["import", "-window", "root", str(FOLDER / f"{name}.png")], check=True)


def unfold(*names):
    """Open these panels, and close the others that can be. Python can only register them again."""
    panels = [cls for cls in module("registration").CLASSES if issubclass(cls, bpy.types.Panel)]
    for cls in reversed(panels):
        bpy.utils.unregister_class(cls)
    renamed = {cls.bl_idname: f"{cls.bl_idname}_x" for cls in panels}
    for cls in panels:
        cls.bl_idname = renamed[cls.bl_idname]
        cls.bl_options = set() if cls.__name__[:-5] in ("Terrain", *names) else {"DEFAULT_CLOSED"}
        if hasattr(cls, "bl_parent_id"):
            cls.bl_parent_id = renamed[cls.bl_parent_id]
        bpy.utils.register_class(cls)
    yield from pause()


def time_slices():
    advance = module("jobs.tasks").Task.advance

    def timed(task):
        start = time.thread_time()
        advance(task)
        result["longest_slice"] = max(result["longest_slice"], time.thread_time() - start)

    module("jobs.tasks").Task.advance = timed


def start():
    yield from press("ESC", (5, 5))
    bpy.context.preferences.view.show_tooltips = False
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    bpy.context.preferences.system.viewport_aa = "OFF"
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    with in_view():
        bpy.ops.extensions.package_install_files(
            filepath=str(ZIP), repo="user_default", enable_on_install=True
        )
    yield from until(lambda: hasattr(bpy.types.Object, "quadterra"), "the extension")
    time_slices()
    area().spaces.active.show_region_ui = True
    yield from pause(5)
    region("UI").active_panel_category = "Terrain"
    area().tag_redraw()
    yield from screenshot("start")


def drop():
    with in_view():
        bpy.ops.quadterra.import_heightmap(
            "INVOKE_DEFAULT", filepath=str(FOLDER / "maps/island.tif")
        )
    yield from pause(5)


def drop_and_stop():
    yield from drop()
    yield from press("ESC", (5, 5))
    yield from idle()
    yield from drop()
    yield from screenshot("drop")
    for value in "PRESS", "RELEASE":
        send("RET", value, (5, 5))
    yield from until(module("jobs.tasks").modal_task, "the import to start")
    send("ESC", "PRESS", middle())
    yield from idle()
    assert "island" not in bpy.data.objects and not bpy.data.texts, "Esc left something"


def in_browser():
    windows = bpy.context.window_manager.windows
    found = [(w, a) for w in windows for a in w.screen.areas if a.type == "FILE_BROWSER"]
    return found and bpy.context.temp_override(window=found[0][0], area=found[0][1])


def import_and_build():
    yield from click("import_heightmap")
    yield from until(in_browser, "the file browser")
    yield from pause(5)
    with in_browser():
        bpy.context.area.spaces.active.params.directory = bytes(FOLDER / "maps")
        files = next(region for region in bpy.context.area.regions if region.type == "WINDOW")
    yield from pause(20)
    module("ui.file_summary")._latest.update(source=None, lines=[""])
    yield from press("LEFTMOUSE", (files.x + 50, files.y + files.height - 42))
    yield from idle()
    yield from screenshot("import")
    assert "513 × 513" in module("ui.file_summary")._latest["lines"][0], "No facts are shown"
    with in_browser():
        bpy.ops.file.execute()
    yield from until(lambda: "island" in bpy.data.objects, "the terrain")
    yield from idle()
    assert shown(), "The import shows nothing"
    yield from screenshot("first-look")
    draft = sum(len(tile.data.polygons) for tile in terrain().children)
    yield from click("quadterra.build")
    yield from screenshot("building")
    yield from idle()
    assert sum(len(tile.data.polygons) for tile in terrain().children) < draft, "Build did nothing"


def stroke_and_undo():
    before = heights()
    yield from click("RAISE")
    yield from drag(middle(-150, -60), middle(50, -90), ("ESC", "PRESS"))
    send("LEFTMOUSE", "RELEASE", middle())
    yield from idle()
    assert heights() == before, "Esc kept the stroke"
    yield from drag(middle(-60, -210), middle(200, -150), shot="stroke")
    after = heights()
    assert after != before, "The stroke did nothing"
    yield from idle()
    yield from screenshot("stroke-built")
    for wanted, shift in (before, False), (after, True):
        yield from press("Z", middle(), ctrl=True, shift=shift)
        yield from idle()
        assert heights() == wanted, "A stroke is not one undo step"
        state = terrain().quadterra
        assert state.built_from == state.content and shown(), "The tiles did not follow"


def shift_drag():
    def roughness():
        stored = module("data.storage").load(terrain())
        return float((np.diff(stored.window(stored.bounds).astype(float), 2) ** 2).sum())

    place, path = terrain().matrix_world.copy(), (middle(-60, -20), middle(60, 0))
    for ctrl in False, True:
        before = roughness()
        yield from drag(*path, shift=True, ctrl=ctrl)
        yield from idle()
        assert roughness() < before, "Shift did not smooth"
    tasks = module("jobs.tasks")
    busy = tasks.Task((step for step in ()), is_modal=True)
    for shift in False, True:
        yield from drag(*path, shift=shift)
    busy.cancel()
    assert terrain().matrix_world == place, "A drag moved the terrain"


def paint():
    yield from unfold("Brushes", "Palette", "PaletteRules")
    yield from click("add_natural_materials")
    yield from idle()
    terrain().quadterra.active_material = 1
    yield from click("'PAINT'", 0.45)
    yield from drag(middle(-200, 20), middle(0, -20))
    yield from idle()
    yield from screenshot("palette")


def fly():
    yield from unfold("Preview", "Overlays", "Depths")
    preview, view = terrain().quadterra.preview, area().spaces.active.region_3d
    with in_view():
        bpy.ops.quadterra.build(tile_size=64)
    distance, preview.tint, preview.show_boxes = view.view_distance, "DEPTH", True
    view.view_distance, preview.screen_error, preview.cull = distance * 12, 16, False
    yield from idle()
    far = shown()
    view.view_distance = distance
    for _ in range(6):
        yield from press("WHEELUPMOUSE", middle())
    yield from idle()
    near = shown()
    assert len(far) == 1 and near[0][0] < far[0][0], f"The tiles went from {far} to {near}"
    preview.freeze, view.view_distance = True, distance
    yield from idle()
    assert shown() == near, "Freeze did not hold"
    yield from screenshot("preview")
    preview.freeze = preview.show_boxes = False
    preview.cull = preview.show_switch_boxes = True
    for preview.tint in "FIDELITY", "NODES", "TRAIT", "NONE":
        yield from idle()
        yield from screenshot(f"tint-{preview.tint.lower()}")


def noting_thread(function, threads):
    def noting(*arguments):
        threads.add(threading.current_thread())
        return function(*arguments)

    return noting


def render():
    """A still and an animation, with tiles that have to be loaded."""
    scene, preview = bpy.context.scene, terrain().quadterra.preview
    preview.depth, preview.mode, preview.loading = 0, "DEPTH", "VISIBLE"
    yield from idle()
    preview.freeze, preview.mode = True, "ERROR"
    scene.camera.location, scene.camera.rotation_euler = (4000, 4000, 4000), (0, 0, 0)
    scene.camera.data.clip_end, scene.render.engine = 1e5, "BLENDER_WORKBENCH"
    scene.display.render_aa = "OFF"
    scene.render.resolution_percentage, preview.render_error, rendered = 10, 0.1, []
    bpy.context.preferences.view.render_display_type = "NONE"
    bpy.app.handlers.render_post.append(
        lambda *_: rendered.append(sum(not tile.hide_render for tile in terrain().children))
    )
    filler, threads = module("preview.meshes").Filler, set()
    filler.fill = noting_thread(filler.fill, threads)
    yield from idle()
    assert len(terrain().children) == 1
    yield from press("F12", middle())
    yield from until(lambda: rendered and not bpy.app.is_job_running("RENDER"), "the render")
    assert rendered[0] >= 16, rendered
    assert threads == {threading.main_thread()}, "Data was changed from the render's thread"
    scene.render.use_lock_interface, scene.frame_end = True, 2
    scene.render.filepath = str(FOLDER / "frame#")
    for frame, height in (1, 1e7), (2, 4000):
        scene.camera.location.z = height
        scene.camera.keyframe_insert("location", frame=frame)
    yield from press("F12", middle(), ctrl=True)
    yield from until(lambda: rendered[2:] and not bpy.app.is_job_running("RENDER"), "the frames")
    assert rendered[1:] == [1, rendered[0]], rendered
    preview.freeze, preview.loading = False, "AUTO"
    yield from idle()
    before = shown()
    yield from press("H", middle(), alt=True)
    yield from idle()
    assert shown() == before, "Reveal Hidden shows all depths at once"


def export():
    yield from unfold("Sources", "Export", "OtherExports")
    terrain().quadterra.directory = str(FOLDER / "tiles")
    yield from click("again=True")
    yield from idle()
    assert (FOLDER / "tiles" / "tileset.json").exists(), "Export wrote nothing"
    yield from screenshot("export")


def in_japanese():
    view = bpy.context.preferences.view
    view.language, view.use_translate_new_dataname = "ja_JP", True
    assert bpy.app.translations.pgettext("Color") != "Color"
    yield from unfold("Build", "Brushes", "Palette")
    with in_view():
        bpy.ops.quadterra.generate(size=65, cell_size=128)
        bpy.ops.quadterra.build()
        bpy.ops.quadterra.make_blocky()
        bpy.ops.quadterra.build()
    terrain().hide_set(True)
    yield from idle()
    blocky = bpy.context.view_layer.objects.active
    before, blocky.quadterra.active_material = blocky.quadterra.content, 2
    yield from unfold("Brushes", "Palette")
    yield from click("'ADD'")
    yield from drag(middle(-100, 0), middle(50, 0))
    assert blocky.quadterra.content != before, "No voxels were added"
    yield from idle()
    blocky.quadterra.active_material = 0
    yield from press("X", middle(50, 0), shift=True)
    assert blocky.quadterra.active_material == 2, "The eyedropper missed the new voxels"
    yield from screenshot("voxels")


def scatter_and_ground():
    """An error in a panel is printed, which fails the test."""
    scene, preferences, frames = bpy.context.scene, bpy.context.preferences, []
    preferences.view.language, preferences.view.render_display_type = "en_US", "NONE"
    for other in module("data.sessions").terrains(scene):
        other.hide_render = True
        other.hide_set(True)
    with in_view():
        bpy.ops.quadterra.generate(size=65, cell_size=4)
        bpy.ops.quadterra.build()
        bpy.ops.quadterra.add_layer(kind="SCATTER")
        bpy.ops.quadterra.ground_object()
        bpy.ops.quadterra.frame()
    module("ui.scatter_panel").folded = lambda layout, *_: layout.column()
    for panels in ("Scatter",), ("Palette", "Textures"), ("Objects",):
        yield from unfold(*panels)
        yield from idle()
        yield from screenshot(panels[-1].lower())
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert sum(each.is_instance for each in instances) > 100, "The scatter is not drawn"
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 10
    bpy.app.handlers.render_post.append(lambda *_: frames.append(1))
    yield from press("F12", middle())
    yield from until(lambda: frames and not bpy.app.is_job_running("RENDER"), "the render")


def disable():
    tick, workers = module("preview.handlers").tick, list(module("jobs.tasks")._workers)
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    yield from pause()
    assert not bpy.app.timers.is_registered(tick), "The timer is still there"
    assert workers and all(worker.process.poll() is not None for worker in workers)


def layers_and_their_brushes():
    def ground():
        stored = module("data.storage").load(terrain())
        return stored.window(stored.bounds)

    def settled():
        yield from until(lambda: not module("data.sessions").is_stale(terrain()), "the tiles")
        yield from idle()

    brush, before = bpy.context.scene.quadterra, heights()
    yield from unfold("Brushes", "Layers", "Export")
    with in_view():
        bpy.context.region_data.view_perspective = "PERSP"
        bpy.ops.quadterra.frame()
        bpy.ops.quadterra.add_layer("INVOKE_DEFAULT", True, kind="ROAD")
    yield from settled()
    laid = heights()
    assert laid != before, "The road did nothing"
    with in_view():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")
    for key in "TAB", "A", "G":
        yield from press(key, middle())
    for step in range(1, 6):
        send("MOUSEMOVE", "NOTHING", middle(0, -12 * step))
        yield from pause(3)
    assert heights() != laid, "The road does not follow a drag"
    yield from screenshot("road-drag")
    for key in "RET", "TAB":
        yield from press(key, middle(0, -60))
    yield from settled()
    moved = heights()
    yield from screenshot("layers")

    with in_view():
        bpy.ops.wm.tool_set_by_id(name="quadterra.raise")
    yield from button("again=True", 0.25)  # Export is on the screen, under a road and a brush.
    radius = brush.radius
    yield from press("F", middle())
    yield from press("LEFTMOUSE", middle(20))
    assert brush.radius > radius and heights() == moved, "F did not set the radius"
    brush.airbrush, low = True, ground()
    send("LEFTMOUSE", "PRESS", middle(20))
    yield from pause(30)
    send("LEFTMOUSE", "RELEASE", middle(20))
    yield from settled()
    assert np.nanmax(ground() - low) > 0.16 * brush.radius, "The airbrush made one dab at most"
    brush.airbrush, brush.softness, whole = False, 0, ~np.isnan(ground())
    for tool, place in ("hole", middle(-90, -40)), ("erase", middle(-90, -40)):
        with in_view():
            bpy.ops.wm.tool_set_by_id(name=f"quadterra.{tool}")
        yield from press("LEFTMOUSE", place)
        yield from settled()
        assert np.isnan(ground()[whole]).any() == (tool == "hole"), f"The {tool} brush failed"
        brush.radius *= 1.2
    for _ in range(12):
        if heights() != before:
            yield from press("Z", middle(), ctrl=True)
            yield from idle()
    assert heights() == before, "Undo left something of the layers"


def script():
    parts = start, drop_and_stop, import_and_build, stroke_and_undo, shift_drag, paint, fly
    parts += render, export, layers_and_their_brushes, in_japanese, scatter_and_ground, disable
    for part in parts:
        began = time.monotonic()
        yield from part()
        result[part.__name__] = round(time.monotonic() - began, 1)


def run(steps):
    def step():
        try:
            next(steps)
            return 0.02
        except StopIteration:
            result["error"] = None
        except Exception:
            result["error"] = traceback.format_exc()
            subprocess.run(["import", "-window", "root", str(FOLDER / "failure.png")], check=False)
        (FOLDER / "result.json").write_text(json.dumps(result, indent=1))
        with bpy.context.temp_override(window=window()):
            bpy.context.preferences.view.use_save_prompt = False
            bpy.ops.wm.quit_blender()
        return None

    bpy.app.timers.register(step, first_interval=1, persistent=True)


if __name__ == "__main__":
    run(script())
