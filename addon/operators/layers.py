"""The buttons of the Layers panel."""

import zlib
from typing import Any

import bpy
from bpy import props

from ...core.layers import Field, TerrainLayer, managing
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Steps
from ...core.terrain.base import Terrain
from ...core.terrain.stack import refreshing
from ..data import creating, sessions
from ..data.new_layers import adopt, new_layers
from ..jobs import tasks
from ..preview import following
from .base import TERRAINS, LongOperator, Operator, Outcome, image_property

KINDS = {name.upper(): kind for name, kind in TerrainLayer.kinds.items() if name != "Objects"}
"""Those that can be added. In Blender, objects are parented to the terrain."""
_SOME = "layers", "Add a layer first"


def tooltip(kind: type) -> str:
    return (kind.__doc__ or "").partition("\n")[0].rstrip(".")


class AddLayer(Operator):
    """Add a layer. A road, river, stamp or scatter follows the selected object, or gets one"""

    bl_idname, bl_label = "quadterra.add_layer", "Add Layer"
    bl_options = {"UNDO"}
    kinds = TERRAINS
    kind: props.EnumProperty(
        name="Kind",
        items=[
            (name, kind.__name__, tooltip(kind), zlib.crc32(name.encode()) >> 8)
            for name, kind in KINDS.items()
        ],
        default="SCULPT",
    )
    image: image_property("Stamp this image, whose white is highest")
    asks: props.BoolProperty(description="Ask for an image", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return tooltip(KINDS[properties.kind])

    def invoke(self, context: Any, event: Any) -> Outcome:
        if self.asks:
            return context.window_manager.invoke_props_dialog(self)
        return self.execute(context)

    def draw(self: Any, context: Any) -> None:
        self.layout.prop(self, "image")

    def act(self, context: Any, obj: Any) -> None:
        kind, state = KINDS[self.kind], obj.quadterra
        if state.kind not in kind.terrain_kinds:
            found = f"{obj.name} is made of {state.kind}"
            raise QuadTerraError(found, f"{' or '.join(kind.terrain_kinds)} for a {kind.__name__}")
        is_remembered = self.properties.is_property_set("image", ghost=False)
        added = new_layers(kind, obj, self.image if self.asks or is_remembered else "")
        with following.changing(obj) as terrain:
            first = managing.place_for(kind, terrain)
            for place, (layer, _, _) in enumerate(added, first):
                name = managing.unused_name(layer.title, terrain.layers)
                terrain.layers.insert(place, layer.replace(name=name))
                if layer.default_material:  # So that it stays when the entry is renamed.
                    index = layer.material_in(terrain.palette)
                    terrain.layers[place] = terrain.layers[place].replace(material=index)
        for item, new in zip(state.layers[first:], added, strict=False):
            item.object, item.spline = new.follows, new.spline
        state.active_layer = first + len(added) - 1
        if refreshing.is_stale(terrain, state.active_layer):
            operators: Any = bpy.ops
            operators.quadterra.refresh_layers(
                "INVOKE_DEFAULT" if self.is_watched else "EXEC_DEFAULT"
            )
        else:
            self.catch_up(obj)


class ChangesLayers(Operator):
    """A subclass has `change`."""

    bl_options = {"UNDO"}
    kinds, needs = TERRAINS, _SOME

    def change(self, terrain: Terrain, index: int, state: Any) -> int:
        """Returns the index of the layer that is then active."""
        raise NotImplementedError

    def act(self, context: Any, obj: Any) -> None:
        state = obj.quadterra
        with following.changing(obj) as terrain:
            active = self.change(terrain, state.layer.position, state)
        state.active_layer = max(min(active, len(state.layers) - 1), 0)
        self.catch_up(obj)


class RemoveLayer(ChangesLayers):
    """Delete the active layer. The object that it follows stays"""

    bl_idname, bl_label = "quadterra.remove_layer", "Delete Layer"

    def change(self, terrain: Terrain, index: int, state: Any) -> int:
        del terrain.layers[index]
        state.layers.remove(index)
        return index - 1


class MoveLayer(ChangesLayers):
    """Move the active layer. A layer works on the result of those beneath it"""

    bl_idname, bl_label = "quadterra.move_layer", "Move Layer"
    by: props.IntProperty(name="By", description="Move it this many places up", default=1)

    def change(self, terrain: Terrain, index: int, state: Any) -> int:
        place = min(max(index + self.by, 0), len(terrain.layers) - 1)
        terrain.layers.insert(place, terrain.layers.pop(index))
        state.layers.move(index, place)
        return place


class DuplicateLayer(ChangesLayers):
    """Put a copy above the active layer, with a copy of the object that it follows"""

    bl_idname, bl_label = "quadterra.duplicate_layer", "Duplicate Layer"

    def change(self, terrain: Terrain, index: int, state: Any) -> int:
        name = managing.unused_name(terrain.layers[index].title, terrain.layers)
        terrain.layers[index + 1] = managing.duplicate(terrain, index).replace(name=name)
        twin, item = state.layers.add(), state.layers[index]
        twin.name, twin.spline = name, item.spline
        if terrain.layers[index].follows == "model":
            twin.object, twin.collection = item.object, item.collection
        elif original := item.object:
            twin.object = copy = original.copy()
            copy.data = original.data and original.data.copy()
            if original.parent == state.id_data:
                adopt(copy, state.id_data)
            else:
                bpy.context.scene.collection.objects.link(copy)
        return index + 1


class ClearLayerMask(ChangesLayers):
    """Take back all that the Mask brush painted on the active layer"""

    bl_idname, bl_label = "quadterra.clear_layer_mask", "Clear Mask"

    def change(self, terrain: Terrain, index: int, state: Any) -> int:
        layer = terrain.layers[index]
        blank = {name: Field(getattr(layer, name).default) for name in layer.paintable}
        terrain.layers[index] = layer.replace(**blank)
        return index


class BakeLayers(LongOperator):
    """Make the active layer and the visible ones beneath it part of the base, for good"""

    bl_idname, bl_label = "quadterra.bake_down", "Bake Down"
    kinds, needs = ("heights",), _SOME

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        index = obj.quadterra.layer.position
        yield from creating.change_terrain(obj, run, managing.bake_down_steps, index)
        obj.quadterra.active_layer = 0
        return obj


class RefreshLayers(LongOperator):
    """Run the layers again whose results are out of date"""

    bl_idname, bl_label = "quadterra.refresh_layers", "Run Again"
    kinds, needs = TERRAINS, _SOME

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        return creating.change_terrain(obj, run, refreshing.refresh_steps)


def stale_layers(obj: Any) -> list[int]:
    notes, terrain = sessions.session_of(obj).notes, sessions.terrain_of(obj)
    if notes.get("stale layers", [None])[0] != obj.quadterra.content:
        stale = [n for n in range(len(terrain.layers)) if refreshing.is_stale(terrain, n)]
        notes["stale layers"] = obj.quadterra.content, stale
    return notes["stale layers"][1]
