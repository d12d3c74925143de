"""Windows, with numpy 1 and its 32-bit integers, builds what this machine builds."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, SHARED, require

WINDOWS = SHARED / "tools" / "windows-python"
SOURCES = ["heightmaps/denali.tif", "voxels/scene_tentcity.vox", "voxels/mc_1.21.1/r.0.0.mca"]
SCRIPT = """
import json, sys
import numpy as np
from quadterra import core
terrain = core.load(sys.argv[1], workers=1)
tiles = core.build(terrain, workers=1)
arrays = {"facts": json.dumps(terrain.facts(), default=int)}
for tile in tiles:
    mesh = tiles.mesh(tile)
    arrays[f"{tile.label} error"] = tile.error
    for name in "positions", "triangles":
        arrays[f"{tile.label} {name}"] = getattr(mesh, name)
np.savez(sys.argv[2], **arrays)
"""


@pytest.mark.outside
@pytest.mark.parametrize("source", SOURCES)
def test_the_same_tiles_as_here(source, data, tmp_path):
    require(WINDOWS.exists() and os.geteuid() == 0, "../shared/tools/windows-python, run as root,")
    has_dependencies = subprocess.run([WINDOWS, "-c", "import rasterio"]).returncode == 0
    require(has_dependencies, "What `windows-python --install .` installs")
    (tmp_path / "quadterra").symlink_to(ROOT)
    (tmp_path / "build.py").write_text(SCRIPT)
    for python, name in (WINDOWS, "there"), (sys.executable, "here"):
        command = [python, "build.py", os.path.relpath(data / source, tmp_path), name]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=600)
    with np.load(tmp_path / "here.npz") as here, np.load(tmp_path / "there.npz") as there:
        assert len(here) > 3 and list(there) == list(here)
        for name in here:
            np.testing.assert_array_equal(there[name], here[name], name, strict=True)
