"""Command-line options, made from the settings' declarations."""

import glob
import os
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, TypeVar

from ..settings import ReadSettings, Settings
from ..support.errors import QuadTerraError

S = TypeVar("S", bound=Settings)


class WrongCall(QuadTerraError):
    """An option's value is not allowed."""


def add_settings(parser: ArgumentParser, kind: type[Settings], title: str) -> None:
    """An option that is not given is absent from the parsed arguments."""
    group = parser.add_argument_group(title)
    for option in kind.options():
        shown = "" if option.default in (None, False) else f" (default: {option.default})"
        details: dict[str, Any] = {"action": BooleanOptionalAction}
        if option.type is not bool:
            word = "FILE" if option.type is Path else "TEXT" if option.type is str else "N"
            details = {
                "type": option.type,
                "choices": option.choices or None,
                "nargs": len(option.parts) or None,
                "metavar": option.parts
                or (None if option.choices else option.unit.upper() or word),
            }
        flag = "--" + option.name.replace("_", "-")
        described = (option.help + shown).replace("%", "%%")
        group.add_argument(flag, default=SUPPRESS, help=described, **details)


def add_sources(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        type=Path,
        metavar="SOURCE",
        help="Heightmaps, voxel files or a folder",
    )
    add_settings(parser, ReadSettings, "reading")


def expanded(sources: list[Path]) -> list[Path]:
    """Windows leaves ~, * and ? to the program. A name that matches nothing stays as it is."""
    paths = []
    for source in sources:
        pattern = os.path.expanduser(source).replace("[", "[[]")  # noqa: PTH111
        found = [] if os.path.lexists(source) else sorted(glob.glob(pattern))  # noqa: PTH207
        paths += map(Path, found or [source])
    return paths


def settings_of(kind: type[S], arguments: Namespace, **defaults: Any) -> S:
    try:
        return kind.among(defaults | vars(arguments))
    except QuadTerraError as error:
        raise WrongCall(*error.args) from None
