"""The rows of the Materials panel. They hold no values, but read and write the terrain's."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import bpy
from bpy import props

from ...core.layers.scatter import keep_materials
from ...core.materials.material import Material
from ...core.materials.natural import natural_material
from ...core.materials.textures import PRESETS, TextureSet
from ...core.terrain.heights.rules import MAPS, Rule
from ..preview import stand_ins
from ..ui import swatches
from . import sessions
from .options import as_typed, distance, factor

UNLIMITED = 1e8
"""A rule's height beyond this is no limit."""
_PRESETS = None, *PRESETS
_MAPS = "", *MAPS

# The bpy 4.2 wheel never releases a property's functions, and crashes on leaving if they still
# reach bpy. Python empties only the modules that are alive then, and this keeps ours alive.
_PACKAGE = sys.modules[__name__.rsplit(".", 2)[0]]


def _accessors(shown: Callable[[Material], Any], change: Callable[..., Material]) -> Any:
    def read(item: Any) -> Any:
        return shown(sessions.terrain_of(item.id_data).palette.get(item.position + 1))

    def write(item: Any, value: Any) -> None:
        with sessions.editing(item.id_data) as terrain:
            old = terrain.palette.get(index := item.position + 1)
            if (new := change(old, value)).name != old.name:
                (renamed := terrain.palette.copy()).set(index, new)
                keep_materials(terrain, renamed)
            terrain.palette.set(index, new)
        stand_ins.show_palette(item.id_data)

    return {"get": read, "set": write, "options": set()}


def _of_material(name: str, shown: Callable = lambda v: v, kept: Callable = as_typed) -> Any:
    return _accessors(
        lambda material: shown(getattr(material, name)),
        lambda material, value: replace(material, **{name: kept(value)}),
    )


def _of_textures(name: str, kept: Callable) -> Any:
    def change(material: Material, value: Any) -> Material:
        textures = material.textures and replace(material.textures, **{name: kept(value)})
        return replace(material, textures=textures)

    return _accessors(lambda material: getattr(material.textures or TextureSet, name), change)


def _preset_number(material: Material) -> int:
    return _PRESETS.index(material.textures and material.textures.preset)


def _with_preset(material: Material, number: int) -> Material:
    if name := _PRESETS[number]:
        return replace(natural_material(name), name=material.name, traits=material.traits)
    own = material.textures and replace(material.textures, preset=None)
    return replace(material, textures=own if own and own.images else None)


def _of_rule(name: str, kept: Callable = as_typed) -> Any:
    def write(item: Any, value: Any) -> None:
        with sessions.editing(item.id_data):
            rules = sessions.rules_of(item.id_data)
            rules[item.position] = rules[item.position]._replace(**{name: kept(value)})
        stand_ins.show_palette(item.id_data)

    def read(item: Any) -> Any:
        terrain = sessions.terrain_of(item.id_data)
        value = getattr(sessions.rules_of(item.id_data)[item.position], name)
        if not name.endswith("_height"):
            return value
        # No limit is shown as the terrain's own, from where it can be dragged.
        return (terrain.height_range() or (0, 0))[value > 0] if abs(value) > UNLIMITED else value

    return {"get": read, "set": write, "default": Rule._field_defaults.get(name, 1)}


def _palette_names(item: Any, _context: Any) -> list[Any]:
    return swatches.menu_items(sessions.terrain_of(item.id_data).palette)


def _map_accessors() -> Any:
    own = _of_rule("map", _MAPS.__getitem__)
    return {"get": lambda item: _MAPS.index(own["get"](item)), "set": own["set"]}


def _fading(measure: str, declare: Callable[..., Any]) -> dict[str, Any]:
    texts = {
        "blend": "Fade the material out over this width",
        "noise": "Move the limit here and there by up to about this much",
    }
    return {
        f"{measure}_{name}": declare(
            f"{measure} {name}".title(), text, min=0, **_of_rule(f"{measure}_{name}")
        )
        for name, text in texts.items()
    }


def _degrees(name: str, description: str, **options: Any) -> Any:
    return props.FloatProperty(name=name, description=description, max=90, **options)


def _share(name: str, description: str, **options: Any) -> Any:
    return props.FloatProperty(name=name, description=description, max=1, **options)


def _visible_color(color: Any) -> tuple[float, ...]:
    """With no opacity at all, voxels of this material would count as absent."""
    return (*map(as_typed, color[:3]), max(as_typed(color[3]), 0.01))


def _traits(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split(","))))


class MaterialItem(bpy.types.PropertyGroup):
    position: props.IntProperty(description="One less than the palette index")
    original: props.StringProperty(description="The material before any edit, as JSON")
    label: props.StringProperty(
        name="Name", description="Name this material", **_of_material("name", kept=str)
    )
    color: props.FloatVectorProperty(
        name="Color",
        description="Change this material's colour and opacity everywhere on the terrain",
        subtype="COLOR_GAMMA",
        size=4,
        min=0,
        max=1,
        **_of_material("color", kept=_visible_color),
    )
    roughness: factor("Roughness", "Make it glossy (0) or matt (1)", **_of_material("roughness"))
    metalness: factor("Metallic", "Make voxels look like metal", **_of_material("metalness"))
    emission: props.FloatProperty(
        name="Emission",
        description="Make voxels give off their colour times this",
        min=0,
        max=1e6,
        **_of_material("emission"),
    )
    traits: props.StringProperty(
        name="Tags",
        description="List words for your game to read, such as no_collision, with commas between",
        **_of_material("traits", lambda traits: ", ".join(sorted(traits)), _traits),
    )
    preset: props.EnumProperty(
        name="Built-In",
        description="Use textures that come with QuadTerra",
        items=[(str(name).upper(), str(name).title(), "") for name in _PRESETS],
        **_accessors(_preset_number, _with_preset),
    )
    size: distance(
        "Size",
        "Set the width of ground that an image covers",
        min=0.001,
        **_of_textures("size", as_typed),
    )
    shuffle: props.BoolProperty(
        name="Hide Repetition",
        description="Shift the images from patch to patch. Turn it off for paving",
        **_of_textures("shuffle", bool),
    )
    taken: props.PointerProperty(
        type=bpy.types.Material, description="The last one whose images were copied"
    )
    material: props.PointerProperty(
        type=bpy.types.Material,
        name="Blender Material",
        description="Show this material on voxels, or copy its images for a heightmap",
        update=lambda item, _: stand_ins.show_materials(item.id_data),
    )


class RuleItem(bpy.types.PropertyGroup):
    position: props.IntProperty()
    material: props.IntProperty(
        name="Material",
        description="Give this entry of the palette to the ground within the limits",
        min=1,
        max=65535,
        **_of_rule("material", int),
    )
    material_name: props.EnumProperty(
        name="Material",
        description="Give this material to the ground within the limits",
        items=_palette_names,
        **_of_rule("material", int),
    )
    min_height: distance("Above", "Start at this height", **_of_rule("min_height"))
    max_height: distance("Below", "End at this height", **_of_rule("max_height"))
    min_slope: _degrees(
        "Steeper Than", "Start at this slope, in degrees", min=0, **_of_rule("min_slope")
    )
    max_slope: _degrees(
        "Flatter Than", "End at this slope, in degrees", min=0, **_of_rule("max_slope")
    )
    map: props.EnumProperty(
        name="Map",
        description="Keep to where this is strong. Flow, wear and deposit need an Erosion layer",
        items=[(name.upper() or "NONE", name.title() or "None", "") for name in _MAPS],
        **_map_accessors(),
    )
    min_map: factor("At Least", "Start at this value of the map", **_of_rule("min_map"))
    noise_size: distance(
        "Noise Size", "Set the width of a patch of noise", min=0.01, **_of_rule("noise_size")
    )


for _measure, _declare in {"height": distance, "slope": _degrees, "map": _share}.items():
    RuleItem.__annotations__ |= _fading(_measure, _declare)
