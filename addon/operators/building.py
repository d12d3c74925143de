"""Making tiles, looking at them, and keeping some as ordinary objects."""

import sys
from typing import Any

from bpy import props

from ...core.settings import BuildSettings
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Steps
from ..data import creating, options, sessions
from ..data.wording import with_labels
from ..jobs import tasks
from ..preview import real
from ..ui.file_summary import brief, tile_count
from .base import TERRAINS, Dialog, LongOperator, Operator

ALL_KINDS = (*TERRAINS, sessions.PREVIEW)


@options.declaring(BuildSettings)
class Build(LongOperator):
    """Make the tiles of every depth. Settings that are not given stay as they were"""

    bl_idname, bl_label = "quadterra.build", "Build"
    kinds = TERRAINS

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        settings = sessions.settings_of(obj, **options.given(BuildSettings, self))
        yield from sessions.rebuild(obj, settings, run)
        options.assign(obj.quadterra.building, settings, self)
        if tiles := sessions.tiles_of(obj):
            for notice in tiles.notices:
                self.report({"WARNING"}, with_labels(notice))
            self.report({"INFO"}, f"Built {tile_count(len(tiles))}, true to {tiles.max_error:g} m")
        return obj


class UpdatePreview(LongOperator):
    """Show the tiles that suit the view now. The window does this by itself"""

    bl_idname, bl_label = "quadterra.update_preview", "Update Preview"
    bl_options = set()
    kinds, needs = ALL_KINDS, ("built", "Build the terrain first")

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        yield from ()
        return obj


class Frame(Operator):
    """Look at the whole terrain, with clipping to suit it"""

    bl_idname, bl_label = "quadterra.frame", "Frame Terrain"
    bl_options = set()
    kinds = ALL_KINDS

    def act(self, context: Any, obj: Any) -> None:
        creating.present(obj)


class Select(Operator):
    """Select this terrain, to work on it or to move it"""

    bl_idname, bl_label = "quadterra.select", "Select Terrain"
    bl_options = {"UNDO"}
    name: props.StringProperty(name="Terrain", description="Select the object of this name")

    def act(self, context: Any, obj: Any) -> None:
        if not sessions.is_terrain(chosen := context.view_layer.objects.get(self.name)):
            raise QuadTerraError(f"The view layer has no terrain named {self.name!r}")
        creating.select(chosen)


class MakeReal(Dialog, LongOperator):
    """Copy tiles to ordinary mesh objects, and hide the terrain"""

    bl_idname, bl_label = "quadterra.make_real", "Make Real"
    kinds, needs = ALL_KINDS, ("built", "Build the terrain first")
    tiles: props.EnumProperty(
        name="Tiles",
        items=[
            ("FINEST", "Finest", "Take the whole terrain in its full detail"),
            ("VIEW", "This View", "Take the tiles that the preview has chosen, in sight or not"),
            ("DEPTH", "One Depth", "Take the whole terrain at one depth"),
        ],
        options={"SKIP_SAVE"},
    )
    depth: props.IntProperty(
        name="Depth", description="Take this depth; 0 is the coarsest", min=0, options={"SKIP_SAVE"}
    )

    def draw(self: Any, context: Any) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "tiles", expand=True)
        if self.tiles == "DEPTH":
            self.layout.prop(self, "depth")
        depth, built = self._depth(), sessions.tiles_of(sessions.active(context))
        if built and depth is not None:
            counts = [tile.triangle_count for tile in built.at_depth(depth)]
            self.layout.label(text=f"{tile_count(len(counts))}, {brief(sum(counts))} triangles")

    def _depth(self) -> int | None:
        """None for the preview's choice."""
        is_given = self.properties.is_property_set("depth") and not self.options.is_invoke
        if self.tiles == "DEPTH" or is_given:
            return self.depth
        return sys.maxsize if self.tiles == "FINEST" else None

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        yield from real.make_real(obj, self._depth(), run)
        creating.hide(obj)
        return obj
