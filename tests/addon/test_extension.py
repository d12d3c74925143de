"""The built zip, in a real Blender."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from conftest import ROOT, enable_extension, require, run_blender
from helpers.blender import bpy
from quadterra import core


def test_the_manifest_and_the_package_have_one_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (manifest["id"], manifest["version"]) == (project["name"], project["version"])


def test_each_dependency_that_blender_lacks_is_bundled():
    def names(requirements):
        return {re.split(r"[^\w-]", requirement)[0].lower() for requirement in requirements}

    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bundled = runpy.run_path(str(ROOT / "build_extension.py"))["REQUIREMENTS"]
    assert names(needed) - names(bundled) == {"numpy", "openexr"}


@pytest.mark.outside
def test_blender_accepts_the_zip(archive):
    require(bpy, "bpy")
    validator = Path(bpy.__file__).parents[2] / "addons_core" / "bl_pkg" / "cli" / "blender_ext.py"
    subprocess.run([sys.executable, validator, "validate", archive], check=True)
    wheels = [Path(name).name for name in ZipFile(archive).namelist() if name.endswith(".whl")]
    packages = {name.split("-")[0].lower() for name in wheels}
    assert {"rasterio", "dracopy", "nbtlib", "filelock", "tqdm"} <= packages
    assert not {"numpy", "openexr"} & packages
    assert [name.split("-")[-3] for name in wheels if "rasterio" in name] == ["cp311", "cp313"]
    # Blender 4.2.0 has only this to choose by, and runs Python 3.11.
    manager = runpy.run_path(str(next(Path(bpy.__file__).parents[2].rglob("wheel_manager.py"))))
    taken = set(wheels) - manager["wheel_list_deduplicate_as_skip_set"]([("", wheels)])
    assert len(taken) == len(packages) and not [name for name in taken if "cp313" in name]


@pytest.mark.outside
def test_scripts_and_the_command_line(extension, tmp_path, data):
    enable_extension(extension, tmp_path)
    exr, schematic = (
        data / "heightmaps/dem_shackridge_200m_256x256.exr",
        data / "voxels/sponge-v3.schem",
    )
    script = f"""
import bpy
bpy.ops.quadterra.import_voxels(filepath={str(schematic)!r})
bpy.ops.quadterra.export(directory="voxels", format="GODOT")
bpy.ops.quadterra.import_heightmap(filepath={str(exr)!r}, cell_size=2)
bpy.ops.quadterra.build(max_error=0.5, tile_size=64, workers=2)
bpy.ops.quadterra.export(directory="script", preset="WEB")
"""
    run_blender(tmp_path, "--background", "--python-exit-code", "1", "--python-expr", script)
    assert (tmp_path / "voxels" / "terrain.tscn").exists()
    output = run_blender(tmp_path, "-c", "quadterra", "verify", "script", exr, "--json")
    assert json.loads(output)
    run_blender(tmp_path, "-c", "quadterra", "build", exr, "--out", "fbx", "--format", "fbx")
    assert list((tmp_path / "fbx").rglob("*.fbx"))


@pytest.mark.outside
def test_a_new_user_in_the_window(archive, tmp_path):
    """The screenshots stay in the test's folder."""
    island = core.generate()
    bare = core.from_heights(island.window(island.bounds)[::-1], island.cell_size)
    core.write_heightmap(bare, tmp_path / "maps" / "island.tif")
    shutil.copy(archive, tmp_path / "extension.zip")
    shutil.copy(ROOT / "tests" / "addon" / "blender_window.py", tmp_path)
    arguments = "--enable-event-simulate", "--python", "blender_window.py", "--"
    run_blender(tmp_path, "--gui", *arguments, tmp_path / "extension.zip", tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert not result["error"], result["error"]
