"""What a file holds and what it will cost, shown before it is imported."""

import math
import textwrap
from collections.abc import Callable
from typing import Any

from ...core.settings import BuildSettings
from ...core.steps import Steps, finish
from .. import creating, tasks
from ..work import jobs
from ..work.jobs import Source

_QUICK_BYTES = {"heights": 32 << 20, "voxels": 2 << 20}
_latest: dict[str, Any] = {"source": None, "task": None, "lines": []}


def draw(layout: Any, source_of: Callable[[], Source], kind: str, *, wait: bool) -> None:
    """A dialog has to `wait`, because it is not drawn again when the facts arrive."""
    try:
        source = source_of()
        size = sum(path.stat().st_size for path in source.paths if path.is_file())
    except tasks.FAILURES:
        size, source = 0, None
    if not source or not size:
        layout.box().label(text="Choose files, or a folder", icon="INFO")
        return
    if (source, size) != _latest["source"]:
        if _latest["task"]:
            _latest["task"].cancel()
        _latest.update(source=(source, size), lines=[f"{size / 1e6:,.1f} MB on disk"])
        # Drawing may not load the image that reading an EXR takes.
        is_readable = creating.reader_for([source], tasks.elsewhere) is tasks.elsewhere
        if is_readable and wait and size < _QUICK_BYTES[kind]:
            finish(_look(source, kind, tasks.here))
        elif is_readable:
            _latest["task"] = tasks.Task(_look(source, kind, tasks.elsewhere))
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


def length(metres: float) -> str:
    return f"{metres / 1000:,.4g} km" if abs(metres) >= 10_000 else f"{metres:,.4g} m"


def lines_of(facts: dict[str, Any]) -> list[str]:
    """From what `jobs.describe` gives."""
    columns, rows, *layers = facts.get("extent") or (facts["width"], facts["height"])
    side = BuildSettings().tile_size
    tiles = math.ceil((columns - 1) / side) * math.ceil((rows - 1) / side) * 4 // 3
    if layers:
        return [
            f"{columns:,} × {rows:,} × {layers[0]:,} cells",
            f"{facts['voxels']:,} voxels, {facts['materials']:,} materials",
            f"Tiles: about {max(tiles, 1):,}",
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
    return lines + facts["notices"]


def _look(source: Source, kind: str, run: tasks.Run) -> Steps[None]:
    try:
        _latest["lines"] = lines_of((yield from run(jobs.describe, source, kind)))
    except tasks.FAILURES as error:
        _latest["lines"] = [tasks.message(error)]
