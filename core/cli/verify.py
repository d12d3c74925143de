"""quadterra verify"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..settings import ReadSettings
from .arguments import add_sources, settings_of
from .eroding import add_erosion, erosion_amount
from .output import Report, with_progress

HELP = "Check an export's errors, seams and boxes against its source"
SHOWN_FAULTS = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="A 3D Tiles or QuadLOD export")
    add_sources(parser)
    add_erosion(parser)


def run(arguments: Namespace) -> Report:
    from ..formats.reading.tilesets import read_export
    from ..sources import load_steps
    from ..terrain.stack.refreshing import refresh_steps
    from ..tiles.verifying import verify_steps

    tiles, reading = read_export(arguments.directory)
    settings = settings_of(ReadSettings, arguments, **reading)
    terrain = with_progress(
        load_steps(arguments.sources, settings, erode=erosion_amount(arguments))
    )
    with_progress(refresh_steps(terrain))
    faults = with_progress(verify_steps(tiles, terrain))
    lines = [f"{fault}." for fault in faults[:SHOWN_FAULTS]]
    lines.append(
        f"Faults found: {len(faults):,}."
        if faults
        else f"All {len(tiles):,} tiles hold: errors, seams and boxes."
    )
    data = {"ok": not faults, "tiles": len(tiles), "max_error": tiles.max_error, "faults": faults}
    return Report(data, "\n".join(lines), ok=not faults)
