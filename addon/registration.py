"""Everything that the add-on gives to Blender, and takes back."""

from typing import Any

import bpy

from . import fbx
from .data import exr, palette_items, properties, sessions, storage
from .jobs import tasks
from .operators import building, converting, editing, exporting, flat, importing, palette
from .preview import handlers, overlays
from .ui import menus, palette_panel, panels, preview_panel, tools

_OPERATORS = importing, converting, flat, building, editing, palette, exporting
CLASSES = [
    *palette_items.CLASSES,
    *properties.CLASSES,
    *(cls for module in _OPERATORS for cls in module.CLASSES),
    *menus.CLASSES,
    *panels.FIRST,
    *palette_panel.CLASSES,
    *preview_panel.CLASSES,
    *panels.LAST,
]
_HOOKED = properties, storage, exr, fbx, menus, tools, handlers, overlays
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
