"""quadterra plot"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ..settings import ReadSettings
from ..settings.plotting import PlotSettings
from ..support.errors import QuadTerraError
from .arguments import add_settings, add_sources, settings_of
from .output import Report, with_progress

HELP = "Draw a terrain and its tree as a picture"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="PNG", help="Write this file")
    add_sources(parser)
    add_settings(parser, PlotSettings, "drawing")


def run(arguments: Namespace) -> Report:
    from ..formats.plot import legend, plot
    from ..sources import load_steps

    settings, out = settings_of(PlotSettings, arguments), arguments.out
    if out.exists() and any(path.exists() and out.samefile(path) for path in arguments.sources):
        raise QuadTerraError(f"{out} is a source", advice="choose another name for the picture")
    terrain = with_progress(load_steps(arguments.sources, settings_of(ReadSettings, arguments)))
    plot(terrain, out, **asdict(settings))
    text = f"Wrote {out}\n{legend(settings.color)}".strip()
    return Report({"out": str(out), "leaves": terrain.leaf_count}, text, terrain.notices)
