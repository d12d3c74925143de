"""Materials as they are listed: a short name, and an icon of their colour."""

from functools import lru_cache
from typing import Any

import bpy.utils.previews

from ...core.materials.material import Material
from ...core.materials.palette import Palette

_SIDE = 16
_icons: list[Any] = []


def short_name(material: Material, index: int) -> str:
    """ "oak log" for "minecraft:oak_log"."""
    space, colon, name = material.name.partition(":")
    if colon and space.isidentifier() and name[:1].islower():
        return name.replace("_", " ")
    return material.name or f"Material {index}"


def icon(material: Material) -> int:
    """Unlike a colour field, it cannot be mistaken for a way to choose what to paint with."""
    (icons,), color = _icons, [round(part, 2) for part in material.color[:3]]
    if (key := str(color)) not in icons:
        icons.new(key).icon_size = _SIDE, _SIDE
        icons[key].icon_pixels_float = [*color, 1] * _SIDE**2
    return icons[key].icon_id


def label(palette: Palette, index: int) -> dict[str, Any]:
    """Keywords for a label or a button."""
    material = palette.get(index)
    return {"text": short_name(material, index), "icon_value": icon(material), "translate": False}


def menu_items(palette: Palette, *others: tuple[str, int]) -> list[tuple[str, str, str, int, int]]:
    """`others` are the names and numbers of choices that are no material."""
    entries = ((short_name(m, n), n, icon(m)) for n, m in enumerate(palette, 1))
    return _kept(*((*other, 0) for other in others), *entries)


@lru_cache(16)
def _kept(*entries: tuple[str, int, int]) -> list[tuple[str, str, str, int, int]]:
    """Blender does not keep the texts of a menu alive."""
    return [(str(number), name, "", picture, number) for name, number, picture in entries]


def register() -> None:
    _icons.append(bpy.utils.previews.new())


def unregister() -> None:
    bpy.utils.previews.remove(_icons.pop())
