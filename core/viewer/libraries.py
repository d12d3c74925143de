"""The JavaScript libraries of the viewer's page, pinned by version and by hash."""

from pathlib import Path

LIBRARIES = {"three": "0.188.0", "3d-tiles-renderer": "0.5.3", "x_ite": "15.0.1"}
CDN = "https://cdn.jsdelivr.net/npm/"

_IMPORTS = {
    "three": "three/build/three.module.js",
    "three/addons/": "three/examples/jsm/",
    "3d-tiles-renderer": "3d-tiles-renderer/build/index.js",
    "x_ite": "x_ite/dist/x_ite.min.mjs",
}


def pins() -> dict[str, str]:
    """The SHA-256, in base 64, of each file that the page loads, by its path in node_modules."""
    lines = Path(__file__).with_name("pins.txt").read_text("ascii").splitlines()
    return {path: digest for digest, path in map(str.split, lines)}


def import_map(is_local: bool, has_x_ite: bool) -> dict[str, dict[str, str]]:
    """A browser refuses a file that does not have its hash."""

    def address(path: str) -> str:
        name, _, rest = path.partition("/")
        return f"/{path}" if is_local else f"{CDN}{name}@{LIBRARIES[name]}/{rest}"

    return {
        "imports": {name: address(path) for name, path in _IMPORTS.items()},
        "integrity": {
            address(path): f"sha256-{digest}"
            for path, digest in pins().items()
            if has_x_ite or not path.startswith("x_ite/")
        },
    }
