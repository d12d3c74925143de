"""What a file holds and what it will cost, shown before it is imported."""

import math
import textwrap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import bpy

from ...core.support.steps import Steps
from ...core.terrain.origins import SourceFiles
from ..data import creating
from ..data.wording import with_labels
from ..jobs import tasks, work

_latest: dict[str, Any] = {"source": None, "task": None, "lines": [], "dialog": None}


def draw(layout: Any, source_of: Callable[[], SourceFiles], kind: str) -> None:
    _latest["dialog"] = bpy.context.region_popup
    try:
        source = source_of()
        files = [path.stat() for path in source.paths if path.is_file()]
    except tasks.FAILURES:
        files, source = [], None
    if not source or not files:
        layout.box().label(text="Choose files, or a folder", icon="INFO")
        return
    if (seen := (source, [file.st_mtime_ns for file in files])) != _latest["source"]:
        if _latest["task"]:
            _latest["task"].cancel()
        size = sum(file.st_size for file in files)
        _latest.update(source=seen, lines=[f"{size / 1e6:,.1f} MB on disk"])
        _latest["task"] = tasks.Task(_look(source, kind))
    column = layout.box().column(align=True)
    for line in _latest["lines"]:
        paragraph(column, line)


def paragraph(layout: Any, text: str, width: int = 40, icon: str = "NONE") -> None:
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, width)):
        column.label(
            text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False
        )


def tile_count(count: int) -> str:
    return f"{count:,} tile{'s' * (count != 1)}"


def brief(count: int) -> str:
    return f"{count / 1e6:.3g} M" if count >= 1e6 else f"{count:,}"


def length(metres: float) -> str:
    return f"{metres / 1000:,.4g} km" if abs(metres) >= 10_000 else f"{metres:,.4g} m"


def lines_of(facts: dict[str, Any]) -> list[str]:
    """From what `jobs.describe` gives."""
    columns, rows, *layers = facts.get("extent") or (facts["width"], facts["height"])
    side = 256  # A build chooses its own from the data.
    tiles = math.ceil((columns - 1) / side) * math.ceil((rows - 1) / side) * 4 // 3
    if layers:
        return [
            f"{columns:,} × {rows:,} × {layers[0]:,} cells",
            f"{facts['voxels']:,} voxels, {facts['materials']:,} materials",
        ]
    east, north = facts["cell_size"]
    lines = [
        f"{columns:,} × {rows:,} samples, {length(east)} apart",
        f"{length((columns - 1) * east)} × {length((rows - 1) * north)}",
    ]
    if facts["min"] is not None:
        about = "" if facts["is_exact"] else "about "
        lines.append(f"Heights {about}{length(facts['min'])} to {length(facts['max'])}")
    lines.append(f"Tiles: about {tiles:,}. Memory: {math.ceil(columns * rows * 4e-6):,} MB")
    if facts["crs"] and "[" not in facts["crs"]:
        lines.append(facts["crs"])
    return [*lines, *map(with_labels, facts["notices"])]


def _look(source: SourceFiles, kind: str) -> Steps[None]:
    try:
        run = creating.reader_for([source], tasks.elsewhere)
        _latest["lines"] = lines_of((yield from run(work.describe, source, kind)))
    except tasks.FAILURES as error:
        _latest["lines"] = [tasks.message(error)]
    if dialog := _latest["dialog"]:
        # Only by refusing a dialog that was closed does Blender tell of that.
        context: Any = bpy.context
        with suppress(TypeError), context.temp_override(region=dialog):
            dialog.tag_refresh_ui()
