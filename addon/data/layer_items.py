"""The rows of the Layers panel. They read and write the terrain's layers, and hold only the objects
that these follow. Each kind of layer gets its properties from its declaration."""

from collections import Counter
from typing import Any

import bpy
from bpy import props

from ...core.layers import TerrainLayer
from ...core.layers.managing import unused_name
from ...core.settings import Option
from ..preview import following
from ..ui import swatches
from . import geometry, options, scattering, sessions

COMMON = [option.name for option in TerrainLayer.options()]


def layer_of(holder: Any) -> TerrainLayer:
    return sessions.terrain_of(holder.id_data).layers[holder.position]


def _read(holder: Any, name: str) -> Any:
    return getattr(layer_of(holder), name, None)


def _write(holder: Any, name: str, value: Any) -> None:
    with following.changing(obj := holder.id_data) as terrain:
        layer = layer_of(holder).replace(**{name: value})
        if layer.follows != "model":  # No setting bears on a model, which is slow to read.
            layer = following.followed(obj, obj.quadterra.layers[holder.position], layer)
        terrain.layers[holder.position] = layer


def _rename(item: Any, name: str) -> None:
    with sessions.editing(item.id_data) as terrain:
        layer = terrain.layers[item.position]
        others = [other for n, other in enumerate(terrain.layers) if n != item.position]
        item.name = unused_name(name.strip() or type(layer).__name__, others)
        terrain.layers[item.position] = layer.replace(name=item.name)


def _material_menu(option: Option) -> Any:
    """The setting by name. It is None in a layer that brings a material of its own."""
    name, own = option.name, 1 << 16
    others = [("None", 0), ("Automatic", own)][: 1 + (option.default is None)]

    def items(holder: Any, _: Any) -> Any:
        return swatches.menu_items(sessions.terrain_of(holder.id_data).palette, *others)

    return props.EnumProperty(
        name="Material",
        description="Paint the ground with this material",
        items=items,
        get=lambda holder: own if (index := _read(holder, name)) is None else index,
        set=lambda holder, index: _write(holder, name, None if index == own else index),
        options=set(),
    )


def _settings_group(kind: type[TerrainLayer]) -> type:
    own = [option for option in kind.options() if option.name not in COMMON]
    declared = {"position": props.IntProperty(), **options.live(own, _read, _write)}
    declared |= {f"{o.name}_name": _material_menu(o) for o in own if o.unit == "material"}
    members = {"__annotations__": declared, "__module__": __name__}
    return type(f"QuadTerra{kind.__name__}Settings", (bpy.types.PropertyGroup,), members)


_GROUPS = {name.lower(): _settings_group(kind) for name, kind in TerrainLayer.kinds.items()}
globals().update({group.__name__: group for group in _GROUPS.values()})  # To be registered.


def _can_follow(item: Any, obj: Any) -> bool:
    if layer_of(item).follows == "model" and not scattering.can_be_scattered(obj):
        return False
    is_curved = layer_of(item).follows == "curve"
    return obj.type == "CURVE" if is_curved else obj.type in (*geometry.SHAPED, "EMPTY")


def _with_settings(cls: type) -> type:
    shared = [option for option in TerrainLayer.options() if option.name != "name"]
    cls.__annotations__ = (
        cls.__annotations__
        | options.live(shared, _read, _write)
        | {name: props.PointerProperty(type=group) for name, group in _GROUPS.items()}
    )
    return cls


def _note_followed(item: Any, _: Any) -> None:
    following.note(item.collection or item.object)


@_with_settings
class LayerItem(bpy.types.PropertyGroup):
    """Its name is the layer's title."""

    position: props.IntProperty()
    label: props.StringProperty(
        name="Name",
        description="Name this layer",
        get=lambda item: layer_of(item).title,
        set=_rename,
        options=set(),
    )
    object: props.PointerProperty(
        type=bpy.types.Object,
        name="Follows",
        description="Take the layer's shape from this object, and keep up with it",
        poll=_can_follow,
        update=_note_followed,
    )
    collection: props.PointerProperty(
        type=bpy.types.Collection,
        name="Collection",
        description="Scatter the objects of this collection, and not the one object",
        update=_note_followed,
    )
    spline: props.IntProperty(
        name="Spline",
        description="Follow this one of the curve's splines",
        min=0,
        update=_note_followed,
    )
    seen: props.StringProperty(description="A checksum of the mesh that the layer last followed")

    @property
    def settings(self) -> Any:
        """Those of its kind."""
        return getattr(self, type(layer_of(self)).__name__.lower())


def list_layers(items: Any, layers: list[dict[str, Any]]) -> None:
    """Give each stored layer its row. A row stays with the layer that has its title."""
    titles = [layer["settings"]["name"] or layer["kind"] for layer in layers]
    surplus = Counter(item.name for item in items) - Counter(titles)
    for index in reversed(range(len(items))):
        if surplus[name := items[index].name]:
            surplus[name] -= 1
            items.remove(index)
    for position, (title, layer) in enumerate(zip(titles, layers, strict=True)):
        found = next((n for n in range(position, len(items)) if items[n].name == title), len(items))
        if found == len(items):
            items.add().name = title
        if found != position:
            items.move(found, position)
        item = items[position]
        item.position = getattr(item, layer["kind"].lower()).position = position
