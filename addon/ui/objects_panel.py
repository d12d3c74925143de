"""Users' objects on the terrain, and the ground object."""

from typing import Any

from ..preview import ground_object
from .base import Panel, note


class ObjectsPanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_objects", "Objects", {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        options, ground = obj.quadterra.ground, ground_object.ground_of(obj)
        layout.operator("quadterra.drop_to_ground", icon="TRIA_DOWN_BAR")
        note(layout, context, "Objects parented to the terrain are exported with it.")
        text = "Select Ground Object" if ground else "Add Ground Object"
        layout.operator("quadterra.ground_object", text=text, icon="MESH_GRID")
        if ground:
            column = layout.column()
            for name in "max_triangles", "use_area", *("center", "size") * options.use_area:
                column.prop(options, name)
            if warning := ground_object.warning(obj):
                note(layout, context, warning, "INFO")
