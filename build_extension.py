"""Make the Blender extension: a zip for each platform, with the wheels that it needs."""

import argparse
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

ROOT = Path(__file__).resolve().parent
MANIFEST = "blender_manifest.toml"
PYTHONS = "3.11", "3.13"
PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_15_0_arm64"],
    "macos-x64": ["macosx_15_0_x86_64"],
}
"""Blender's name for each, and pip's."""
REQUIREMENTS = [
    "rasterio==1.4.4",  # The last for the numpy 1 of Blender 4.
    "nbtlib==2.0.4",
    "DracoPy==2.2.0",
    "laspy",
    "lazrs",
    "lz4",
    "xxhash",
    "filelock",
    "tqdm",
    "colorama",  # pip cannot tell that Windows wants it.
]
"""What is bundled, with all that it needs. pyproject.toml has the same for pip."""


def build(platform: str, folder: Path) -> Path:
    manifest = (ROOT / MANIFEST).read_text("utf-8")
    target = folder / "quadterra-{version}-{}.zip".format(platform, **tomllib.loads(manifest))
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        wheels = download(platform, Path(scratch))
        listed = json.dumps([f"./{name}" for name in wheels], indent=2)
        added = f'platforms = ["{platform}"]\nwheels = {listed}\n'
        with ZipFile(Path(scratch, target.name), "w") as archive:
            archive.writestr(_entry(MANIFEST), added + manifest)
            for name, path in (sources() | wheels).items():
                archive.writestr(_entry(name), path.read_bytes())
        return Path(shutil.move(Path(scratch, target.name), target))


def sources() -> dict[str, Path]:
    """By their names in the zip."""
    paths = [ROOT / "__init__.py", ROOT / "LICENSE"]
    paths += sorted(path for package in ("addon", "core") for path in (ROOT / package).rglob("*.*"))
    return {p.relative_to(ROOT).as_posix(): p for p in paths if "__pycache__" not in p.parts}


def download(platform: str, folder: Path) -> dict[str, Path]:
    """By their names in the zip. Both Pythons get one version of each, and numpy is Blender's."""
    tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
    wanted, names = REQUIREMENTS, {}
    for python in PYTHONS:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", *tags]
        command += [f"--python-version={python}", f"--dest={folder}", *wanted]
        subprocess.run(command, check=True)
        # Blender 4.2.0 ignores a wheel's Python, and takes the name that sorts last. A build
        # number puts those for later Pythons first.
        build_number = [] if python == PYTHONS[0] else ["0"]
        for path in sorted(set(folder.glob("*.whl")) - set(folder.glob("numpy-*"))):
            parts = path.name.split("-")
            names.setdefault(path, "-".join([*parts[:2], *build_number, *parts[-3:]]))
        wanted = ["--no-deps", *("==".join(path.name.split("-")[:2]) for path in names)]
    return {f"wheels/{name}": path for path, name in names.items()}


def _entry(name: str) -> ZipInfo:
    """With no date, so that the same files make the same zip."""
    entry = ZipInfo(name)
    entry.external_attr = 0o644 << 16
    if not name.endswith(".whl"):
        entry.compress_type = ZIP_DEFLATED
    return entry


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    for platform in arguments.platform or PLATFORMS:
        print(build(platform, arguments.out))
