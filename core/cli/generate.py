"""quadterra generate"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..settings import ReadSettings
from ..settings.generating import GenerateSettings, HorizonSettings
from ..support.errors import QuadTerraError
from .arguments import WrongCall, add_settings, settings_of
from .output import Report, with_progress

HELP = "Make a new terrain, or surround an existing one with a horizon"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", type=Path, metavar="SOURCE", help="The site to put a horizon around"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="PATH",
        help="Write this heightmap (such as .tif, .png, .exr or .raw), or else a world's folder",
    )
    parser.add_argument(
        "--replace", action="store_true", help="Save over a world's dimension of the same name"
    )
    # The groups share some options.
    parser.conflict_handler = "resolve"
    add_settings(parser, ReadSettings, "reading")
    add_settings(parser, HorizonSettings, "horizon")
    add_settings(parser, GenerateSettings, "generating")


def run(arguments: Namespace) -> Report:
    from ..formats.sources import heightmaps
    from ..sources import load_steps, worlds
    from ..support.folders import check_folder
    from ..terrain.base import Terrain
    from ..terrain.generator.generating import generate_steps
    from ..terrain.generator.horizon import extend_horizon_steps

    out, sources = arguments.out, arguments.sources
    is_heightmap = out.suffix.lower() in heightmaps.SUFFIXES
    has_horizon = bool(sources) or "horizon" in arguments
    if sources and "size" in arguments:
        raise WrongCall("--size is for a new terrain", advice="leave it out, or the source")
    if is_heightmap and has_horizon:
        raise WrongCall(f"{out.name} could not keep a horizon coarse", "a folder, for a world")
    horizon = settings_of(HorizonSettings, arguments)
    if not is_heightmap:
        check_folder(out, "world")

    terrain: Terrain
    if sources:
        terrain = with_progress(load_steps(sources, settings_of(ReadSettings, arguments)))
    else:
        terrain = with_progress(generate_steps(settings_of(GenerateSettings, arguments)))
        terrain.name, horizon = out.resolve().stem, replace(horizon, fidelity=None)
    is_source = any(
        worlds.takes(p) and worlds.folder_of(p) == worlds.folder_of(out) for p in sources
    )
    is_taken = not is_heightmap and worlds.takes(out) and terrain.name in worlds.open_world(out)
    if is_taken and not (is_source or arguments.replace):
        raise QuadTerraError(
            f"The world {out} already holds {terrain.name!r}",
            advice="choose another folder, or pass --replace",
        )
    if has_horizon:
        with_progress(extend_horizon_steps(terrain, horizon))
    if is_heightmap:
        files = heightmaps.write_heightmap(terrain, out)
    else:
        with_progress(worlds.save_world_steps(terrain, out, replace=True))
        files = [out]

    rows, columns = terrain.bounds.shape
    east, north = (columns - 1) * terrain.cell_size[0], (rows - 1) * terrain.cell_size[1]
    data = {"files": [*map(str, files)], "extent": [east, north], "leaves": terrain.leaf_count}
    text = f"Wrote {', '.join(map(str, files))}: {east:,.0f} × {north:,.0f} m"
    return Report(data, text, terrain.notices)
