"""Paths that Blender adjusts as it does its own: on Save As, on Append and under External Data.

It does so only for those of datablocks. So each of ours is the path of a hidden, empty text.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy import props

from ...core.support.errors import QuadTerraError

MARK = "quadterra_path"
LINK = props.PointerProperty(type=bpy.types.Text)
# Older versions take paths that start with // without being told.
OPTIONS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def linked(key: str, subtype: Any = "FILE_PATH", **details: Any) -> Any:
    """The property `key` of a group that also declares `<key>_link` as a `LINK`."""

    def read(holder: Any) -> str:
        if not (text := getattr(holder, f"{key}_link")):
            return holder.get(key, "")  # Where version 1 has it.
        library = text.library
        return bpy.path.abspath(text.filepath, library=library) if library else text.filepath

    def write(holder: Any, path: str) -> None:
        # Always a new text, for a duplicate shares the old one.
        text: Any = bpy.data.texts.new(".QuadTerra path") if path else None
        if text:
            text[MARK], text.filepath, text.use_fake_user = True, path, False
            text.user_clear()
        setattr(holder, f"{key}_link", text)
        holder.pop(key, None)
        holder.id_data.update_tag()

    details["options"] = OPTIONS
    return props.StringProperty(subtype=subtype, get=read, set=write, **details)


def adopt(holder: Any) -> None:
    """Give a text of this file to each path that has none, or a library's."""
    for key in [name for name in holder.__annotations__ if hasattr(holder, f"{name}_link")]:
        text, path = getattr(holder, f"{key}_link"), getattr(holder, key)
        if path and (not text or text.library):
            setattr(holder, key, path)


def path_of(text: str) -> Path:
    if not text:
        raise QuadTerraError("No file or folder was chosen")
    if not text.startswith("//"):
        path = Path(text)
        return path.expanduser() if path.parts[:1] == ("~",) else path.absolute()
    if not bpy.data.filepath:
        found = f"{text} is relative to the .blend, which was never saved"
        raise QuadTerraError(found, advice="save it, or give a full path")
    return Path(os.path.normpath(bpy.path.abspath(text)))


def text_of(path: Path, typed: str = "") -> str:
    """Relative to the .blend if it was typed so, or if the preferences ask for that."""
    preferences: Any = bpy.context.preferences
    if bpy.data.filepath and (typed.startswith("//") or preferences.filepaths.use_relative_paths):
        with suppress(ValueError):  # It is on another drive.
            return bpy.path.relpath(str(path))
    return str(path)
