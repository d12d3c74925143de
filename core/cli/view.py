"""quadterra view"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from .output import Report

HELP = "Fly over an export in the browser"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "directory", type=Path, metavar="DIR", help="A 3D Tiles, QuadLOD or X3D export"
    )
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="Listen here (default: any free port)"
    )
    parser.add_argument(
        "--libraries",
        type=Path,
        metavar="DIR",
        help="Take the page's libraries from this node_modules folder, not from the internet",
    )
    parser.add_argument("--no-open", action="store_true", help="Only print the address")


def run(arguments: Namespace) -> Report:
    import webbrowser
    from threading import Thread

    from ..viewer import Viewer

    with Viewer(arguments.directory, arguments.port, arguments.libraries) as viewer:
        stream = sys.stderr if arguments.json else sys.stdout
        with suppress(KeyboardInterrupt):
            print(f"Showing the export at {viewer.url} until Ctrl-C", file=stream, flush=True)
            if not arguments.no_open:
                # Some browsers return only when they are closed.
                Thread(target=webbrowser.open, args=[viewer.url], daemon=True).start()
            viewer.serve_forever()
    return Report({"url": viewer.url}, "Stopped.")
