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
from conftest import ROOT, enable_extension, require, run_blender
from helpers import voxel_samples as voxels
from helpers.judging import MODULES, get, interruptible
from helpers.points import las, scattered
from helpers.rasters import geotiff, hills, north_up
from quadterra.core.cli import main

pytestmark = pytest.mark.outside

PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, *languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.DOTALL | re.M)
    return [text for named, text in found if named in languages]


def commands(page):
    """Ours, from the blocks that are marked as `sh` or not at all."""
    text = "".join(blocks(page, "sh", "")).replace("\\\n", "")
    return re.findall(r"^ *((?:quadterra|blender) .*)", text, re.MULTILINE)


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
    las(folder / "survey.laz", *scattered(5000, 50), crs="EPSG:32632")
    tower = [(1, 1, z, 1) for z in range(4)]
    voxels.saved(folder / "castle.vox", voxels.vox(voxels.model((4, 4, 4), tower)))
    section = ["minecraft:stone", "minecraft:air"], np.indices((16, 16, 16))[0] // 8
    region = voxels.region({(0, 0): voxels.game_chunk(0, 0, {4: section})})
    voxels.saved(folder / "saves/My World/region/r.0.0.mca", region)
    (folder / "script.py").write_text("import bpy\nbpy.ops.quadterra.generate(size=65)\n")
    return folder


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
            enable_extension(request.getfixturevalue("extension"), tmp_path)
            run_blender(tmp_path, *shlex.split(line, comments=True)[1:])
        else:
            run_in_shell(line, tmp_path)
    if script := "\n".join(blocks(page, "python")):
        if "import bpy" in script:
            pytest.importorskip("bpy")
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
