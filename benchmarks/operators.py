"""Every operator of the add-on: its time in a script, and its longest hold on the window.

The bpy wheel has no window. So the holds are those of the window's own steps and workers, taken
from a loop in place of its timer, with the scene's evaluation and without drawing. Heights are
built as drafts with textures, true to 30 m; an edit's time includes building its tiles again.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import bpy
import numpy as np
import quadterra
from blender import CELL, SOURCE, ops, quietly, start_afresh
from mathutils import Matrix
from measuring import DATA, heights, table, write_geotiff
from quadterra import core
from quadterra.addon.data import arrays, creating, volumes
from quadterra.addon.jobs import tasks
from quadterra.addon.operators import base
from quadterra.addon.operators.strokes import Stroke
from quadterra.addon.preview import stand_ins, updating, views
from quadterra.core.settings import BuildSettings

TARGET = 0.2
TERRAINS = {
    "513²": 513,
    "4097²": 4097,
    "scene_house6.vox": DATA / "voxels" / "scene_house6.vox",
    "Minecraft region": DATA / "voxels" / "mc_1.19.4" / "r.0.0.mca",
}
LARGE = "4097²", "Minecraft region"
DRAFT = BuildSettings(quality="draft", max_error=30)
FEW_TILES = BuildSettings(quality="draft", textures=False, max_error=5000)
LEFT_OUT = {"pick_brush", "pick_material", "set_radius"}
"""They only set up the tool of a window."""

Call = tuple[str, Callable[[], object]]


def call(name: str, variant: str = "", /, **settings: Any) -> Call:
    return f"`{name}` {variant}".strip(), partial(getattr(ops, name), **settings)


def other_ways_in(source: Path, folder: Path) -> Iterator[Call]:
    bpy.ops.wm.read_homefile(use_empty=True)
    yield call("import_export", directory=str(folder / "tiles"))
    yield call("import_world", directory=str(folder / "world"))
    if source.suffix != ".tif":
        yield call("flat_mesh")
        return
    yield call("extend_horizon", "before any build")
    samples = np.load(folder / "heights.npy")
    size, shades = len(samples), (samples - samples.min()) / np.ptp(samples)
    yield call("import_heightmap", "EXR", filepath=str(folder / "heights.exr"), cell_size=CELL)
    yield call("generate", "a quarter of the side", size=size // 4 + 1)
    yield call("regenerate", "that", seed=1)
    yield call("add_layer", "erosion of that", kind="EROSION")
    bpy.context.object.quadterra.layer.settings.seed = 1
    yield call("refresh_layers", "of that")
    yield call("make_blocky", "of that", cell_height=10 * CELL)
    for name, pixels in ("painted", shades), ("level", shades.round()):
        image = bpy.data.images.new(name, size, size, float_buffer=True)
        arrays.set_pixels(image, pixels[..., None].repeat(3, axis=2))
    yield call("from_image", image="painted", cell_size=CELL, height_range=(0, 3000))
    yield call("flat_mesh", image="level")
    grid(samples[::4, ::4])
    yield call("from_object", "a quarter of the side", resolution=size // 4)
    if volumes.module_name():
        yield call("import_volume", "an eighth of the side", filepath=str(folder / "volume.vdb"))


def work(source: Path, folder: Path) -> Iterator[Call]:
    """What is done to one terrain, in an order in which each call has something to do."""
    bpy.ops.wm.read_homefile(use_empty=True)
    is_heights = source.suffix == ".tif"
    yield call("import_heightmap" if is_heights else "import_voxels", filepath=str(source))
    obj = bpy.context.object
    yield call("build", "draft", quality="DRAFT", max_error=DRAFT.max_error * is_heights)
    low, high = creating.extent(obj)
    middle, reach = (low + high) / 2, min(high[0] - low[0], 512 * CELL) / 16
    yield call("frame")
    yield call("select", name=obj.name)
    yield call("update_preview")
    yield call("export", "3D Tiles", directory=str(folder / "tiles"), preset="WEB")
    yield call("open_in_browser")
    yield call("export", "FBX", directory=str(folder / "fbx"), preset="UNITY", lods=1)
    yield call("export_source", filepath=str(folder / ("out.tif" if is_heights else "out.grd")))
    yield call("save_world", directory=str(folder / "world"))
    yield call("reload")
    yield call("edit_source", index=0)
    yield call("add_source", filepath=str(source), fidelity="SURFACE")
    yield call("stroke", brush="RAISE" if is_heights else "CARVE", start=middle, end=middle + reach)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=reach, location=middle)
    yield call("stamp")
    yield call("drop_to_ground")
    yield call("ground_object", center=middle[:2], size=(4 * reach, 4 * reach))
    if is_heights:
        bpy.ops.curve.primitive_bezier_circle_add(radius=reach, location=middle)
        yield call("flatten_along_curve", width=2 * CELL, bank=4 * CELL)
        yield call("add_natural_materials")
        yield from layers_and_textures(folder)
    yield call("add_material")
    yield call("toggle_trait", trait="fire")
    if is_heights:
        yield call("add_rule")
        yield call("move_rule", by=-1)
        yield call("remove_rule")
    yield call("save_palette", filepath=str(folder / "colors.pal"))
    yield call("load_palette", filepath=str(folder / "colors.pal"))
    yield call("remove_material")
    yield call("merge_materials")
    yield call("make_real", depth=1, tiles="DEPTH")


def layers_and_textures(folder: Path) -> Iterator[Call]:
    """The selected object is a curve."""
    yield call("add_layer", "a road", kind="ROAD")
    yield call("duplicate_layer")
    yield call("move_layer", by=-1)
    yield call("clear_layer_mask")
    yield call("remove_layer")
    yield call("bake_down")
    image = bpy.data.images.new("paving", 1024, 1024)
    image.generated_type = "COLOR_GRID"
    image.save(filepath=str(folder / "paving.png"))
    yield call("load_texture", filepath=str(folder / "paving.png"), map="color")
    yield call("retake_textures")
    yield call("clear_texture", map="color")


def grid(samples: np.ndarray) -> None:
    """As the active object."""
    side = len(samples)
    y, x = np.indices(samples.shape) * 4 * CELL
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    obj: Any = bpy.data.objects.new("grid", bpy.data.meshes.new("grid"))
    quads = first + np.array([0, 1, side + 1, side])
    arrays.fill_mesh(obj.data, np.dstack([x, y, samples]).reshape(-1, 3), quads)
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    bpy.context.view_layer.update()


def write_sources(size: int, folder: Path) -> Path:
    np.save(folder / "heights.npy", samples := heights(SOURCE, size))
    core.write_heightmap(core.from_heights(samples), folder / "heights.exr")
    if name := volumes.module_name():
        openvdb, ground = __import__(name), samples[::8, ::8, None]
        volume = openvdb.FloatGrid()
        volume.copyFromArray((np.linspace(0, samples.max(), 64) < ground).astype(np.float32))
        openvdb.write(str(folder / "volume.vdb"), grids=[volume])
    return write_geotiff(folder / "heights.tif", samples, CELL)


def overview(obj: Any) -> views.View:
    """From above, in 1,000 pixels: about what a viewport shows of a new terrain."""
    low, high = creating.extent(obj)
    width = max(high - low)
    eye = obj.matrix_world @ Matrix.Translation((low + high) / 2 + (0, 0, 1.4 * width))
    projection = np.array([[2.8, 0, 0, 0], [0, 2.8, 0, 0], [0, 0, -1, -1], [0, 0, -1, 0]])
    return views.View(np.array(eye.inverted()), projection, 1000)


def in_script(operator: Callable[[], object]) -> float:
    start = time.perf_counter()
    operator()
    return time.perf_counter() - start


def in_window(operator: Callable[[], object]) -> float:
    """The longest of a timer's steps or of a stroke's events, or else the call itself."""
    holds = []

    def execute(self: Any, context: Any) -> set[str]:
        task = tasks.Task(self.steps(self.target(context), tasks.elsewhere))
        while task.is_running:
            holds.append(in_script(lambda: (task.advance(), context.view_layer.update())))
            time.sleep(0.01)
        return {"FINISHED"}

    def event(method: Callable) -> Callable:
        return lambda *args: holds.append(in_script(partial(method, *args)))

    events = {name: event(getattr(Stroke, name)) for name in ("__init__", "move_to", "__exit__")}
    windowed = SimpleNamespace(app=SimpleNamespace(background=False), context=bpy.context)
    with (
        patch.object(base.Operator, "is_watched", True),
        patch.object(base.LongOperator, "execute", execute),
        patch.multiple(Stroke, **events),
        patch.object(stand_ins, "bpy", windowed),
    ):
        whole = in_script(operator)
    return max(holds, default=whole)


def measure(source: Path, timer: Callable, folder: Path) -> Iterator[tuple[str, float]]:
    with patch.dict(creating.FIRST_LOOKS, heights=DRAFT):
        for name, operator in work(source, folder):
            yield name, timer(operator)
    # The first tiles of a large terrain would only repeat the import's.
    few = {"heights": FEW_TILES, "voxels": FEW_TILES} if source.suffix == ".tif" else {}
    with patch.dict(creating.FIRST_LOOKS, few):
        for name, operator in other_ways_in(source, folder):
            yield name, timer(operator)


def rows() -> Iterator[list[str]]:
    cells: dict[str, dict[Any, str]] = defaultdict(dict)
    for title, terrain in TERRAINS.items():
        start_afresh()
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            source = terrain if isinstance(terrain, Path) else write_sources(terrain, folder)
            for name, seconds in measure(source, in_script, folder):
                cells[name][title] = f"{seconds:.2f}"
            # With the tiles still cached, for the workers' time is not asked.
            for name, seconds in measure(source, in_window, folder) if title in LARGE else ():
                held = f"{seconds * 1000:,.0f}"
                cells[name][title, "held"] = f"**{held}**" if seconds > TARGET else held
    timed = {name.split("`")[1] for name in cells} | LEFT_OUT
    if missing := set(dir(ops)) - timed - {"import_volume"}:
        print(f"These operators are not timed: {sorted(missing)}", file=sys.stderr)
    columns = *TERRAINS, *((title, "held") for title in LARGE)
    return ([name, *(row.get(column, "") for column in columns)] for name, row in cells.items())


if __name__ == "__main__":
    quadterra.register()
    with quietly(), patch.object(updating, "followed_view", overview), patch("webbrowser.open"):
        measured = rows()
    scripts = (f"{name} (s)" for name in TERRAINS)
    holds = (f"Longest hold, {name} (ms; target {TARGET * 1000:.0f})" for name in LARGE)
    table(("Operator", *scripts, *holds), measured)
    quadterra.unregister()
