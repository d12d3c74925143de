"""What the sidebar's panels share."""

from typing import Any, ClassVar

import bpy

from ..data import sessions
from ..jobs import tasks
from ..operators.base import TERRAINS
from .file_summary import paragraph


class Panel(bpy.types.Panel):
    """A subclass has `show`, for the active terrain."""

    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Terrain"
    kinds: ClassVar[tuple[str, ...]] = TERRAINS

    @classmethod
    def poll(cls, context: Any) -> bool:
        obj = sessions.active(context)
        return bool(obj) and obj.quadterra.kind in cls.kinds

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        raise NotImplementedError

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.enabled = not tasks.modal_task()
        try:
            self.show(layout, context, sessions.active(context))
        except tasks.FAILURES as error:
            note(layout, context, tasks.message(error), "ERROR")


def folded(layout: Any, owner: str, title: str) -> Any:
    """The column of a sub-panel that starts closed; None while it is closed."""
    header, body = layout.panel(f"quadterra {owner} {title}", default_closed=True)
    header.label(text=title)
    return body and body.column()


def note(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Text wrapped to the sidebar's width."""
    pixels = context.region.width / context.preferences.system.ui_scale - 62 - 22 * (icon != "NONE")
    paragraph(layout, text, max(int(pixels / 5.9), 12), icon)
