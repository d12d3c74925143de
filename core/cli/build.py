"""quadterra build"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..settings import BuildSettings, ExportSettings, ReadSettings
from .arguments import add_settings, add_sources, settings_of
from .eroding import add_erosion, erosion_amount
from .output import Report, table, with_progress

HELP = "Turn a source into a tile set"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="A new folder, or an earlier export"
    )
    add_settings(parser, ExportSettings, "exporting")
    add_settings(parser, BuildSettings, "building")
    add_sources(parser)
    add_erosion(parser)


def run(arguments: Namespace) -> Report:
    from ..formats import build_and_export_steps
    from ..sources import load_steps
    from ..support.folders import check_folder

    reading = settings_of(ReadSettings, arguments)
    building = settings_of(BuildSettings, arguments)
    exporting = settings_of(ExportSettings, arguments)
    erode = erosion_amount(arguments)
    check_folder(arguments.out, "export")
    terrain = with_progress(load_steps(arguments.sources, reading, building.workers, erode))
    result = with_progress(build_and_export_steps(terrain, arguments.out, building, exporting))

    rows = [
        (
            str(r["depth"]),
            f"{r['tiles']:,}",
            f"{r['triangles']:,}",
            f"{r['error']:.4g}",
            f"{r['bytes']:,}",
        )
        for r in result["depths"]
    ]
    rows.append(
        ("all", f"{result['tiles']:,}", f"{result['triangles']:,}", "", f"{result['bytes']:,}")
    )
    origin = "reached" if building.max_triangles else "derived from the data"
    given = not building.max_triangles and result["max_error"] == (building.max_error or 0)
    lines = [
        table([("depth", "tiles", "triangles", "error (m)", "bytes"), *rows]),
        f"Max error: {result['max_error']:g} m" + ("" if given else f", {origin}"),
        f"Wrote {result['entry']}" + (", placed on the globe" * (result["placement"] == "globe")),
    ]
    return Report(result, "\n".join(lines), terrain.notices + result["notices"])
