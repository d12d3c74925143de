"""Making undo safe after the timer has changed the file.

Blender's undo keeps each datablock that is the same in both steps, even if it was changed since
the later one. It would then point at the tiles, materials and regions that the undo frees. So after
such a change, one undo reads everything again, which is what it does while Global Undo is off.
"""

from dataclasses import dataclass
from typing import Any

import bpy
from bpy.app.handlers import persistent


@dataclass
class _UndoState:
    has_changes: bool = False
    scene: int = 0
    """Its address, while Global Undo is off for one step."""
    was_dirty: bool = False


_state = _UndoState()


def note_change() -> None:
    """Datablocks were linked or removed, perhaps outside any undo step."""
    _state.has_changes = True


@persistent
def _before(*_: object) -> None:
    context: Any = bpy.context
    if _state.has_changes and context.preferences.edit.use_global_undo:
        _state.scene, _state.was_dirty = context.scene.as_pointer(), context.preferences.is_dirty
        context.preferences.edit.use_global_undo = False


@persistent
def _after(*_: object) -> None:
    context: Any = bpy.context
    if _state.scene:
        context.preferences.edit.use_global_undo = True
        context.preferences.is_dirty = _state.was_dirty
        # A step of Edit Mode reads nothing again, and leaves the scene where it was.
        _state.has_changes, _state.scene = context.scene.as_pointer() == _state.scene, 0


HANDLERS = [
    *((f"{event}_pre", _before) for event in ("undo", "redo")),
    *((f"{event}_post", _after) for event in ("undo", "redo")),
]
