"""Everything that the add-on gives to Blender, and takes back."""

from typing import Any

import bpy

from .data import exr, layer_items, palette_items, properties, sessions
from .jobs import tasks
from .operators import (
    building,
    converting,
    editing,
    exporting,
    eyedropper,
    flat,
    grounding,
    importing,
    layers,
    palette,
    radius,
    textures,
)
from .preview import handlers, overlays
from .ui import (
    brushes_panel,
    export_panel,
    layers_panel,
    menus,
    objects_panel,
    palette_panel,
    panels,
    preview_panel,
    scatter_panel,
    swatches,
    tools,
)

_MODULES = (
    *(palette_items, layer_items, properties),
    *(importing, converting, flat, building, editing, radius, layers, palette, textures, exporting),
    *(grounding, eyedropper),
    # The sidebar shows the panels in this order.
    *(menus, panels, layers_panel, brushes_panel, palette_panel, scatter_panel, objects_panel),
    *(export_panel, preview_panel),
)
CLASSES: list[Any] = [
    cls
    for module in _MODULES
    for cls in vars(module).values()
    if isinstance(cls, type) and cls.__module__ == module.__name__
    if "bl_idname" in vars(cls) or issubclass(cls, bpy.types.PropertyGroup)
]
_HOOKED = swatches, properties, exr, menus, tools, handlers, overlays
_commands: list[Any] = []


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for module in _HOOKED:
        module.register()
    # The bpy wheel has no command line.
    if bpy.app.binary_path:
        _commands.append(bpy.utils.register_cli_command("quadterra", _command_line))


def unregister() -> None:
    exporting.stop_serving()
    tasks.shut_down()
    sessions.forget_all()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    for module in reversed(_HOOKED):
        module.unregister()
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)


def _command_line(argv: list[str]) -> int:
    from ..core.cli import main

    return main(argv)
