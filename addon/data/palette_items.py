"""The rows of the palette panel. They hold no values, but read and write the terrain's."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import bpy
from bpy import props

from ...core.materials.material import Material
from ...core.materials.natural import natural_material
from ...core.materials.textures import PRESETS, TextureSet
from ...core.terrain.heights.rules import Rule
from ..preview import stand_ins
from . import sessions
from .options import as_typed, distance, factor

UNLIMITED = 1e8
"""A rule's height beyond this is no limit."""
_PRESETS = None, *PRESETS

# The bpy 4.2 wheel never releases a property's functions, and crashes on leaving if they still
# reach bpy. Python empties only the modules that are alive then, and this keeps ours alive.
_PACKAGE = sys.modules[__name__.rsplit(".", 2)[0]]


def _accessors(shown: Callable[[Material], Any], change: Callable[..., Material]) -> Any:
    def read(item: Any) -> Any:
        return shown(sessions.terrain_of(item.id_data).palette.get(item.position + 1))

    def write(item: Any, value: Any) -> None:
        with sessions.editing(item.id_data) as terrain:
            material = terrain.palette.get(item.position + 1)
            terrain.palette.set(item.position + 1, change(material, value))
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
        # No limit is shown as the terrain's own, from where it can be dragged.
        return (terrain.height_range() or (0, 0))[value > 0] if abs(value) > UNLIMITED else value

    return {"get": read, "set": write, "default": Rule._field_defaults.get(name, 1)}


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
        description="Set the colour and the opacity",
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
        name="Traits",
        description="List what a game should know of this material, with commas between",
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
    min_height: distance("Above", "Start at this height", **_of_rule("min_height"))
    max_height: distance("Below", "End at this height", **_of_rule("max_height"))
    min_slope: props.FloatProperty(
        name="Steeper Than",
        description="Start at this slope, in degrees",
        min=0,
        max=90,
        **_of_rule("min_slope"),
    )
    max_slope: props.FloatProperty(
        name="Flatter Than",
        description="End at this slope, in degrees",
        min=0,
        max=90,
        **_of_rule("max_slope"),
    )
