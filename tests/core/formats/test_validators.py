"""The formats' own validators find nothing to say."""

import shutil
import subprocess

import pytest
from conftest import require
from helpers.export_samples import NASTY, blocks, hill_heights, hills, tiles_of
from helpers.judging import validate
from helpers.rasters import geotiff, north_up
from quadterra import core
from quadterra.core.formats.gltf import facing, tiles3d

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    pole = tmp_path_factory.mktemp("pole") / "pole.tif"
    geotiff(pole, hill_heights()[:9, :9], north_up(1, 0, 90.5), "EPSG:4326")
    heights = {"tile_size": 64, "max_error": 10, "quality": "draft"}
    return {
        "textured": core.build(hills(NASTY), **heights),
        "bare": core.build(hills(), textures=False, **heights),
        "painted": core.build(hills(NASTY, painted=True), textures=False, **heights),
        "globe": core.build(hills(), placement="globe", location=(46.5, 8), **heights),
        "pole": core.build(core.load(pole), placement="globe", **heights),
        "blocks": core.build(blocks(NASTY, origin=(-70, -9, -5), size=0.1), tile_size=32),
    }


def test_3d_tiles_and_gltf(samples, tmp_path, monkeypatch):
    for name, tiles in samples.items():
        for way in {}, {"quantize": True}, {"compress": True}:
            core.export(tiles, tmp_path / " ".join([name, *way]), **way)
            core.export(tiles, tmp_path / " ".join([name, *way, "glb"]), format="glb", **way)
    core.export(samples["blocks"], tmp_path / "godot", format="godot")
    monkeypatch.setattr(facing, "VERTICES", 256)
    for quantize in False, True:
        core.export(
            samples["blocks"], tmp_path / f"cut {quantize}", quantize=quantize, format="glb"
        )
    monkeypatch.setattr(tiles3d, "MAX_UNSPLIT", 0)
    monkeypatch.setattr(tiles3d, "MAX_BRANCH", 3)
    core.export(tiles_of("hills", max_error=10), tmp_path / "split")
    assert len([*tmp_path.glob("split/tiles/*.json")]) > 4
    assert validate([*tmp_path.glob("*/tileset.json"), *tmp_path.rglob("*.glb")]) == {}


def test_the_validators_can_tell(samples, tmp_path):
    core.export(samples["bare"], tmp_path)
    tile = next(tmp_path.glob("tiles/*.glb"))
    tile.write_bytes(tile.read_bytes().replace(b'"VEC3"', b'"VEC2"'))
    assert len(validate([tmp_path / "tileset.json", tile])) == 2


@pytest.mark.parametrize("name", ["textured", "bare", "painted", "blocks"])
def test_vrml_syntax(samples, tmp_path, name):
    require(shutil.which("tovrmlx3d"), "tovrmlx3d")
    core.export(samples[name], tmp_path, format="quadlod")
    for file in tmp_path.rglob("*.wrl"):
        run = subprocess.run(["tovrmlx3d", file], capture_output=True, check=True)
        assert run.stderr == b"", file.name
