"""Blender properties made from the settings' declarations, and their values read back."""

import zlib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy import props

from ...core.settings import Option, Settings
from ...core.terrain.fidelity import Fidelity
from . import paths
from .wording import title

S = TypeVar("S", bound=Settings)
C = TypeVar("C", bound=type)

AUTOMATIC = "AUTO"
_LARGEST = 2**31 - 1
_WORKED_OUT = "feature_size", "sea_level", "full_distance", "height_range", "band"
"""Settings that QuadTerra chooses when they are not given, although their help names no default."""


def declaring(kind: type[Settings], *, remembered: bool = False) -> Callable[[C], C]:
    """Give a class a property for each setting.

    A number that may be left to QuadTerra has a switch, `use_<name>`. An operator forgets its
    values after each call, unless they are `remembered`, as presets need.
    """

    def decorate(cls: C) -> C:
        flags = {"SKIP_SAVE"} if issubclass(cls, bpy.types.Operator) and not remembered else set()
        declared = {}
        for option in kind.options():
            declared |= _properties(option, flags, issubclass(cls, bpy.types.PropertyGroup))
        cls.__annotations__ = declared | vars(cls).get("__annotations__", {})
        return cls

    return decorate


def live(
    declared: Iterable[Option], read: Callable[[Any, str], Any], write: Callable[..., None]
) -> dict[str, Any]:
    """Properties that only call `read(holder, name)` and `write(holder, name, value)`."""
    found = {}
    for option in declared:
        found |= (made := _properties(option, set(), False))
        for name, access in _accessors(option, made, read, write).items():
            found[name] = made[name].function(**made[name].keywords, **access)
    return found


def _accessors(option: Option, made: dict[str, Any], read: Callable, write: Callable) -> Any:
    name, start = option.name, made[option.name].keywords.get("default")
    numbers = {c: _number(c) for c in option.choices if option.type is str}
    exact = as_typed if option.type is float else option.type

    def get(holder: Any) -> Any:
        value = read(holder, name)
        return numbers.get(value, 0) if numbers else start if value is None else value

    def put(holder: Any, value: Any) -> None:
        if numbers:
            value = next((choice for choice in numbers if numbers[choice] == value), None)
        else:
            value = tuple(map(exact, value)) if option.parts else exact(value)
        write(holder, name, value)

    switch = {
        "get": lambda holder: read(holder, name) is not None,
        "set": lambda holder, is_on: write(holder, name, get(holder) if is_on else None),
    }
    return {name: {"get": get, "set": put}} | (
        {f"use_{name}": switch} if _has_switch(option) else {}
    )


def given(kind: type[Settings], holder: Any) -> dict[str, Any]:
    """The settings that were set on an operator or a property group."""
    found, is_set = {}, getattr(holder, "properties", holder).is_property_set
    for option in kind.options():
        switch = f"use_{option.name}"
        if _has_switch(option) and is_set(switch):
            found[option.name] = _value(option, holder) if getattr(holder, switch) else None
        elif is_set(option.name):
            found[option.name] = _value(option, holder)
    return found


def settings_of(kind: type[S], holder: Any) -> S:
    return kind(**given(kind, holder))


def assign(holder: Any, settings: Settings, operator: Any = None) -> None:
    """`operator` has the paths as they were typed."""
    for option in settings.options():
        value = getattr(settings, option.name)
        if _has_switch(option):
            setattr(holder, f"use_{option.name}", value is not None)
            if value is None:
                continue
        elif option.type is str and option.choices:
            value = _identifier(value or AUTOMATIC)
        elif option.type in (str, Path):
            # A path that means the same stays as it was typed, which may be relative.
            if _value(option, holder) == value:
                continue
            if isinstance(value, Path):
                value = paths.text_of(value, getattr(operator, option.name, ""))
            value = value or ""
        setattr(holder, option.name, value)


def copy(kind: type[Settings], source: Any, target: Any) -> None:
    """From one holder to another, whether or not the values go together."""
    for option in kind.options():
        for name in [option.name, f"use_{option.name}"][: 1 + _has_switch(option)]:
            setattr(target, name, getattr(source, name))


def draw(layout: Any, holder: Any, kind: type[Settings], names: Iterable[str]) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    by_name = {option.name: option for option in kind.options()}
    for name in names:
        option = by_name[name]
        if not _has_switch(option):
            layout.prop(holder, f"{name}_choice" if option.type is int and option.choices else name)
            continue
        row, is_set = layout.row(align=True, heading=title(name)), getattr(holder, f"use_{name}")
        if "(default" in option.help or name in _WORKED_OUT:
            row.prop(holder, f"use_{name}", text="Automatic", invert_checkbox=True)
            if is_set and not option.parts:
                layout.prop(holder, name, text=" ")
        else:
            row.prop(holder, f"use_{name}", text="")
            if not is_set:
                row.label(text="Off")
            elif not option.parts:
                row.prop(holder, name, text="")
        if is_set and option.parts:
            column = layout.column(align=True)
            for index, part in enumerate(option.parts):
                column.prop(holder, name, index=index, text=part.title())


def others(kind: type[Settings], shown: Collection[str]) -> list[str]:
    """The settings that a layout does not name, so that a new one appears by itself."""
    return [option.name for option in kind.options() if option.name not in shown]


def factor(name: str, description: str, **more: Any) -> Any:
    return props.FloatProperty(
        name=name, description=description, min=0, max=1, subtype="FACTOR", **more
    )


def distance(name: str, description: str, **more: Any) -> Any:
    return props.FloatProperty(name=name, description=description, unit="LENGTH", **more)


def as_typed(number: float) -> float:
    """0.1 for the 0.10000000149 that Blender keeps of it."""
    return float(str(np.float32(number)))


def _properties(option: Option, flags: set[Any], is_stored: bool) -> dict[str, Any]:
    name, default = option.name, option.default
    common: dict[str, Any] = {"name": title(name), "description": option.help, "options": flags}
    if option.type is bool:
        return {name: props.BoolProperty(default=default, **common)}
    if option.type is Path and is_stored:
        return {name: paths.linked(name, **common), f"{name}_link": paths.LINK}
    if option.type is Path:
        common["options"] = flags | paths.OPTIONS
        return {name: props.StringProperty(subtype="FILE_PATH", **common)}
    if option.type is str and not option.choices:
        return {name: props.StringProperty(default=default or "", **common)}
    if option.type is str:
        items = [(AUTOMATIC, "Automatic", "", 0)] * (default is None)
        items += [(_identifier(c), *_words(name, c), _number(c)) for c in option.choices]
        chosen = _identifier(default or AUTOMATIC)
        return {name: props.EnumProperty(items=items, default=chosen, **common)}

    declared = {name: _number_property(option, common)}
    if _has_switch(option):
        declared[f"use_{name}"] = props.BoolProperty(**common)
    elif option.choices:
        declared[f"{name}_choice"] = props.EnumProperty(
            items=[(str(choice), str(choice), "", choice) for choice in option.choices],
            get=lambda holder: getattr(holder, name),
            set=lambda holder, value: setattr(holder, name, value),
            **common,
        )
    return declared


def _number_property(option: Option, common: dict[str, Any]) -> Any:
    largest = _LARGEST if option.type is int else 3.4028235e38
    low, high = (option.type(np.clip(end, -largest, largest)) for end in (option.low, option.high))
    details = {"min": low, "max": high, **common}
    if option.type is float:
        details |= {"precision": 3, "unit": "LENGTH" if option.unit == "m" else "NONE"}
    if option.unit == "color":
        details["subtype"] = "COLOR_GAMMA"
    start = option.type(np.clip(1, low, high))
    if not option.parts:
        details["default"] = start if option.default is None else option.default
        return (props.IntProperty if option.type is int else props.FloatProperty)(**details)
    kind: Any = props.IntVectorProperty if option.type is int else props.FloatVectorProperty
    start = [option.type(np.clip(0, low, high))] * len(option.parts)
    if option.parts == ("LOW", "HIGH"):
        start[1] = option.type(100)
    return kind(size=len(option.parts), **details | {"default": option.default or start})


def _value(option: Option, holder: Any) -> Any:
    value = getattr(holder, option.name)
    if option.type is Path:
        return paths.path_of(value) if value else None
    if option.type is str:
        choices = {_identifier(choice): choice for choice in option.choices}
        return choices.get(value) if choices else value or option.default
    exact = as_typed if option.type is float else option.type
    return tuple(map(exact, value)) if option.parts else exact(value)


def _has_switch(option: Option) -> bool:
    return option.default is None and option.type in (int, float)


def _identifier(choice: str) -> str:
    return choice.upper().replace("-", "_")


def _words(name: str, choice: str) -> tuple[str, str]:
    if name == "fidelity":
        return Fidelity[choice.upper()].label, Fidelity[choice.upper()].explanation
    return title(choice), ""


def _number(choice: str) -> int:
    """What a .blend stores of a choice. It stays the same when others are added."""
    return zlib.crc32(choice.encode()) >> 8 | 1
