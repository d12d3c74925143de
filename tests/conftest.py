import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
SHARED = (ROOT.parent / "shared").resolve()
BLENDER = SHARED / "tools" / "real-blender"


def require(present, what):
    """Skip for want of something outside the project, except in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not here")


@pytest.fixture(scope="session")
def data():
    """The folder of real heightmaps and voxel files."""
    require((SHARED / "data").is_dir(), "../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The extension's zip."""
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, ROOT / "build_extension.py", "--platform=linux-x64", "--out", folder]
    subprocess.run(command, check=True)
    (path,) = folder.iterdir()
    return path


@pytest.fixture(scope="session")
def extension(archive, tmp_path_factory):
    """A user's folder of the real Blender, with the zip installed."""
    folder = tmp_path_factory.mktemp("blender")
    shutil.copy(archive, folder / "extension.zip")
    install = "-c", "extension", "install-file", "-r", "user_default", "-e", "extension.zip"
    run_blender(folder, *install)
    return folder / "user"


def enable_extension(extension, folder):
    """For `run_blender` in this folder."""
    if not (folder / "user").exists():
        shutil.copytree(extension, folder / "user", copy_function=os.link)


def run_blender(folder, *arguments):
    """It sees only the working directory and /tmp."""
    require(BLENDER.exists() and os.geteuid() == 0, "../shared/tools/real-blender, run as root,")
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder / "user")}
    done = subprocess.run(
        [BLENDER, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "Traceback" not in done.stdout + done.stderr, done
    return done.stdout


def files(path):
    """The content of each file under a folder."""
    return {f.relative_to(path): f.read_bytes() for f in path.rglob("*") if f.is_file()}
