"""The command line. Each command is a module with HELP, `add_arguments` and `run`.

Only `run` imports numpy and what builds on it, so that `--help` answers at once.
"""

import argparse
import errno
import json
import os
import sys
from collections.abc import Sequence

from ..support.errors import QuadTerraError
from . import build, generate, info, plot, verify, view
from .arguments import WrongCall, expanded

COMMANDS = {
    "build": build,
    "info": info,
    "verify": verify,
    "generate": generate,
    "plot": plot,
    "view": view,
}


def main(argv: Sequence[str] | None = None) -> int:
    """0 on success, 1 for a refused input or a failed check, 2 for a wrong call."""
    parser = argparse.ArgumentParser(
        "quadterra", description="Turn heightmaps and voxels into nested level-of-detail tile sets."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="Print one JSON object")
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as end:  # Inside Blender, the caller does the exiting.
        _print("", end="")  # Flushes the help.
        return int(end.code or 0)

    if "sources" in arguments:
        arguments.sources = expanded(arguments.sources)
    try:
        report = COMMANDS[arguments.command].run(arguments)
    except (QuadTerraError, OSError, MemoryError) as error:
        message = str(error) or "There is not enough memory."
        print(f"quadterra: {message}", file=sys.stderr)
        if arguments.json:
            _print(json.dumps({"error": message}))
        return 2 if isinstance(error, WrongCall) else 1
    except KeyboardInterrupt:
        print("quadterra: Interrupted.", file=sys.stderr)
        return 130
    for notice in report.notices:
        print(f"Notice: {notice}", file=sys.stderr)
    data = {**report.data, "notices": list(report.notices)}
    _print(json.dumps(data) if arguments.json else report.text)
    return 0 if report.ok else 1


def _print(text: str, end: str = "\n") -> None:
    """A reader such as `head` may have left, which is no failure."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), end=end, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' word for it.
            raise
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
