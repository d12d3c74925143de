"""A page that flies over an export, served to this computer alone."""

import html
import json
import os
import shlex
import shutil
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from string import Template
from threading import Thread
from urllib.parse import unquote, urlsplit

from ..formats.gltf import tiles3d
from ..formats.output import printable
from ..formats.vrml import quadlod, x3d
from ..support.errors import QuadTerraError
from .libraries import CDN, LIBRARIES, import_map

LOOPBACK = "127.0.0.1"

_ENTRIES = {tiles3d.ENTRY: "3dtiles", quadlod.ENTRY: "quadlod", x3d.ENTRY: "x3d"}
"""The format of each."""
_HERE = Path(__file__).parent
# The system's own table is not to be trusted: on Windows it may call JavaScript plain text.
_TYPES = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".json": "application/json",
    ".wasm": "application/wasm",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}


class Viewer(ThreadingHTTPServer):
    """Listens once made. `libraries` is a node_modules folder that stands in for the CDN."""

    request_queue_size = socket.SOMAXCONN
    # On Windows, reuse would let two servers share a port.
    allow_reuse_address = os.name == "posix"

    def __init__(
        self, directory: str | os.PathLike[str], port: int = 0, libraries: Path | None = None
    ) -> None:
        path = Path(directory).resolve()
        self.folder, self.libraries = path.parent if path.name in _ENTRIES else path, libraries
        self.roots = {"export": self.folder, "viewer": _HERE}
        self._entry()
        if libraries:
            self.roots |= {name: libraries / name for name in LIBRARIES}
            if not any((libraries / name).is_dir() for name in LIBRARIES):
                raise QuadTerraError(f"{libraries} holds no library", ", ".join(LIBRARIES))
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            raise QuadTerraError(
                f"Port {port} cannot be used ({error})", advice="choose another"
            ) from None
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}/"

    def server_bind(self) -> None:
        """Without looking up this computer's name, which can take seconds."""
        TCPServer.server_bind(self)

    def page(self) -> bytes:
        """For the export that is in the folder now."""
        entry = self._entry()
        is_x3d = entry != tiles3d.ENTRY
        facts = {
            "entry": f"/export/{entry}",
            "script": "scene.js" if is_x3d else "tiles.js",
            "cdn": "" if self.libraries else CDN,
            "commands": self._commands(_ENTRIES[entry]),
        }
        page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
            title=html.escape(printable(self.folder.name)),
            import_map=json.dumps(import_map(bool(self.libraries), is_x3d)),
            facts=json.dumps(facts).replace("<", "\\u003c"),
        )
        return page.encode()

    def _entry(self) -> str:
        entry = next((name for name in _ENTRIES if (self.folder / name).is_file()), None)
        if not entry:
            raise QuadTerraError(f"{self.folder} holds nothing to view", " or ".join(_ENTRIES))
        return entry

    def _commands(self, format: str) -> dict[str, str]:
        """What the page tells the user to type when something fails."""
        folder = _typed(self.folder)
        libraries = f" --libraries {_typed(self.libraries.resolve())}" if self.libraries else ""
        return {
            "view": f"quadterra view {folder} --port {self.server_address[1]}{libraries}",
            "offline": f"quadterra view {folder} --libraries node_modules",
            "install": "npm install " + " ".join(map("@".join, LIBRARIES.items())),
            "build": f"quadterra build SOURCE --format {format} --out {folder}",
        }

    def file(self, address: str) -> Path | None:
        """None for what is hidden, or outside the served folders, also by way of a link."""
        name, _, rest = unquote(address).removeprefix("/").partition("/")
        with suppress(KeyError, OSError, ValueError, RuntimeError):
            root = self.roots[name].resolve()
            path = (root / rest).resolve()
            if not any(part[0] == "." for part in path.relative_to(root).parts) and path.is_file():
                return path
        return None


def _typed(path: Path) -> str:
    """As one word of this system's shell."""
    text = printable(str(path))
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Viewers drop the tiles that they no longer need.
            super().handle()

    def do_GET(self) -> None:
        assert isinstance(self.server, Viewer)
        address = urlsplit(self.path).path
        # A site can point a name of its own at this address.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif address == "/":
            try:
                page = self.server.page()
            except QuadTerraError as error:
                self.send_error(HTTPStatus.NOT_FOUND, explain=str(error))
            else:
                self._begin("text/html; charset=utf-8", len(page))
                self.wfile.write(page)
        elif path := self.server.file(address):
            with path.open("rb") as file:
                kind = _TYPES.get(path.suffix, "application/octet-stream")
                self._begin(kind, os.fstat(file.fileno()).st_size)
                shutil.copyfileobj(file, self.wfile)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """A line for each tile would drown the terminal."""

    def _begin(self, kind: str, length: int) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()


def serve_on_thread(folder: Path) -> str:
    """For as long as this process lives. Returns the page's address."""
    viewer = Viewer(folder)
    Thread(target=viewer.serve_forever, daemon=True).start()
    return viewer.url
