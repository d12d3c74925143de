"""Which tiles are shown, what is drawn over them, and the build in figures."""

from typing import Any

from ...core.formats.plot import legend
from ...core.tiles.summary import summarise
from ..data import sessions
from ..operators.building import ALL_KINDS
from .base import Panel, note
from .file_summary import brief, length, tile_count


class PreviewPanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_preview", "Preview", {"DEFAULT_CLOSED"}
    kinds = ALL_KINDS

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        preview, tiles, column = obj.quadterra.preview, sessions.tiles_of(obj), layout.column()
        column.prop(preview, "mode")
        moving = "screen_error", "render_error", "camera", "cull", "freeze"
        for name in ("depth",) if preview.mode == "DEPTH" else moving:
            column.prop(preview, name)
        column.prop(preview, "loading")
        if tiles:
            shown = (sessions.session_of(obj).shown or set()) & tiles.tiles.keys()
            triangles = sum(tiles.tiles[key].triangle_count for key in shown)
            layout.label(text=f"Shown: {tile_count(len(shown))}, {brief(triangles)} triangles")
        if obj.quadterra.kind == sessions.PREVIEW:  # It has no Export panel.
            layout.operator("quadterra.make_real", icon="OUTLINER_OB_MESH")


class OverlaysPanel(Panel):
    bl_idname, bl_label, bl_parent_id = "QUADTERRA_PT_overlays", "Overlays", PreviewPanel.bl_idname
    kinds = ALL_KINDS

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        preview, column = obj.quadterra.preview, layout.column()
        column.prop(preview, "tint")
        if preview.tint == "TRAIT":
            column.prop(preview, "trait", placeholder="Any")
        elif preview.tint in ("FIDELITY", "NODES"):
            note(column, context, legend("level" if preview.tint == "NODES" else "fidelity"))
        column.prop(preview, "show_boxes")
        column.prop(preview, "show_switch_boxes")


class DepthsPanel(Panel):
    bl_idname, bl_label, bl_parent_id = "QUADTERRA_PT_depths", "Depths", PreviewPanel.bl_idname
    kinds = ALL_KINDS

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        if not (tiles := sessions.tiles_of(obj)):
            return
        rows = [
            (str(r["depth"]), f"{r['tiles']:,}", brief(r["triangles"]), length(r["error"]))
            for r in summarise(tiles)["depths"]
        ]
        table = layout.row(align=True)
        for cells in zip(("Depth", "Tiles", "Triangles", "Error"), *rows, strict=True):
            column = table.column(align=True)
            column.alignment = "RIGHT"
            for cell in cells:
                column.label(text=cell)
