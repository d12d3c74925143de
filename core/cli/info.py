"""quadterra info"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..settings import ReadSettings
from .arguments import add_sources, settings_of
from .output import Report, with_progress

HELP = "Show what QuadTerra reads from a source"


def add_arguments(parser: ArgumentParser) -> None:
    add_sources(parser)


def run(arguments: Namespace) -> Report:
    from ..sources import load_steps

    terrain = with_progress(load_steps(arguments.sources, settings_of(ReadSettings, arguments)))
    facts = terrain.facts()
    lines = (f"{name.replace('_', ' '):<12} {_shown(value)}" for name, value in facts.items())
    return Report(facts, "\n".join(lines), terrain.notices)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(part)}" for name, part in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value))
    return f"{value:.7g}" if isinstance(value, float) else "none" if value is None else str(value)
