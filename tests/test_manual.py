"""Each page's commands and Python blocks run, in a folder of stand-ins for the files they name.

The README's commands install the package: test_project.py runs the first, and .ci/run the second.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import voxel_samples as voxels
from conftest import ROOT, require
from judging import MODULES, get, interruptible
from quadterra.core.cli import main
from rasters import geotiff, hills, north_up
from test_extension import archive, run_blender  # noqa: F401

pytestmark = pytest.mark.outside

PAGES = sorted((ROOT / "docs").glob("*.md"))
INSTALLERS = "python ", "pip ", "npm ", ".venv/"


def blocks(page, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.DOTALL | re.M)
    return [text for named, text in found if named == language]


def commands(page):
    """The lines of `sh` blocks. No other kind of block may hide one of ours."""
    assert not re.search("^ *(quadterra|blender) ", "".join(blocks(page, "")), re.M), (
        "Mark it as sh"
    )
    lines = map(str.strip, "".join(blocks(page, "sh")).replace("\\\n", "").splitlines())
    return [line for line in lines if line and not line.startswith(("#", *INSTALLERS))]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    assert main(["generate", "--out", str(folder / "island.tif")]) == 0
    heights = hills(64, 64)
    geotiff(folder / "dem.tif", heights)
    geotiff(folder / "site.tif", heights, north_up(100))
    geotiff(folder / "photo.tif", np.uint8([heights % 256] * 3))
    (folder / "dem").mkdir()
    for row, column in np.ndindex(2, 2):
        place = north_up(10, 400_000 + 320 * column, 5_000_000 - 320 * row)
        quarter = heights.reshape(2, 32, 2, 32)[row, :, column]
        geotiff(folder / "dem" / f"{row}_{column}.tif", quarter, place)
    (hills(1009, 2017) * 30).astype("<u2").tofile(folder / "terrain.raw")
    tower = [(1, 1, z, 1) for z in range(4)]
    voxels.saved(folder / "castle.vox", voxels.vox(voxels.model((4, 4, 4), tower)))
    section = ["minecraft:air", "minecraft:stone"], np.indices((16, 16, 16))[0] < 5
    region = voxels.region({(0, 0): voxels.game_chunk(0, 0, {4: (section[0], section[1] * 1)})})
    voxels.saved(folder / "saves/My World/region/r.0.0.mca", region)
    (folder / "script.py").write_text("import bpy\nbpy.ops.quadterra.generate(size=65)\n")
    return folder


@pytest.fixture(scope="module")
def extension(archive, tmp_path_factory):  # noqa: F811
    """Blender's user folder, with the extension enabled."""
    folder = tmp_path_factory.mktemp("blender")
    shutil.copy(archive, folder / "extension.zip")
    install = "-c", "extension", "install-file", "-r", "user_default", "-e", "extension.zip"
    run_blender(folder, *install)
    return folder / "user"


def run_in_blender(line, folder, extension):
    shutil.copytree(extension, folder / "user", copy_function=os.link, dirs_exist_ok=True)
    run_blender(folder, *shlex.split(line, comments=True)[1:])
    shutil.rmtree(folder / "user")


def run_in_shell(line, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path, "BROWSER": "true"}}
    if not line.startswith("quadterra view "):
        subprocess.run(["bash", "-ec", line], check=True, **options)
        return
    if "node_modules" in line:
        require(MODULES.is_dir(), MODULES)
        (folder / "node_modules").symlink_to(MODULES)
    with interruptible(["bash", "-c", f"exec {line}"], **options) as process:
        status, page = get(re.search(r"http\S+", process.stdout.readline())[0])
    assert (status, process.returncode) == (200, 0) and b"/export/" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, stand_ins, tmp_path, request):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    for line in commands(page):
        if line.startswith("blender "):
            run_in_blender(line, tmp_path, request.getfixturevalue("extension"))
        else:
            run_in_shell(line, tmp_path)
    if script := "\n".join(blocks(page, "python")):
        if "import bpy" in script:
            pytest.importorskip("bpy")
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
