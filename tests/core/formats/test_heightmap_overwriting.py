import shutil

import numpy as np
import pytest
from conftest import files
from helpers.rasters import geotiff, heights, hills, notices, save
from numpy.testing import assert_allclose
from quadterra import core
from quadterra.core.formats.sources import heightmaps, sidecars
from quadterra.core.support.folders import write_file

LAND = hills(20, 30)
AUX = """<PAMDataset><GeoTransform>0, 7, 0, 0, 0, -7</GeoTransform><PAMRasterBand band="1">
<Scale>0.5</Scale><Offset>100</Offset><UnitType>ft</UnitType></PAMRasterBand></PAMDataset>"""


def source(path):
    if path.suffix == ".tif":
        return geotiff(path, LAND)
    return save(path, (LAND * 50).astype("u2"), driver="PNG")


def test_neither_a_failure_nor_a_kill_gives_an_image_the_wrong_range(tmp_path, monkeypatch):
    path, copies = tmp_path / "out/a.png", []
    core.write_heightmap(core.from_heights(LAND), path)
    before, new = files(path.parent), core.from_heights(LAND[::-1] + 340, material_rules="grass")
    new.write_materials(new.bounds, np.ones(LAND.shape, np.uint16))

    def failing(file, data):
        if file == path:
            raise core.QuadTerraError("The disk is full")
        write_file(file, data)

    monkeypatch.setattr(sidecars, "write_file", failing)
    with pytest.raises(core.QuadTerraError, match="full"):
        core.write_heightmap(new, path)
    assert files(path.parent) == before

    def copying(file, data):
        write_file(file, data)
        copies.append(shutil.copytree(path.parent, tmp_path / str(len(copies))))

    for module in sidecars, heightmaps:
        monkeypatch.setattr(module, "write_file", copying)
    core.write_heightmap(new, path)
    assert len(copies) == 5
    for folder in copies:
        is_new = (folder / "a.png").read_bytes() == path.read_bytes()
        expected = LAND[::-1] + 340 if is_new else LAND
        assert_allclose(heights(core.load(folder / "a.png")), expected, atol=0.01)


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"exaggeration": 2},
        {"height_unit": "feet", "crop": (20, -99, 150, 0)},
        {"height_range": (5, 90)},
    ],
)
def test_nothing_is_applied_twice_to_a_heightmap_written_over_its_source(tmp_path, name, settings):
    path, aux = source(tmp_path / name), tmp_path / f"{name}.aux.xml"
    aux.write_text(AUX)
    first = terrain = core.load(path, **settings)
    for again in settings, {}, settings:
        core.write_heightmap(terrain, path)
        terrain = core.load(path, **again)
        assert_allclose(heights(terrain), heights(first), atol=0.1)
        assert terrain.georeference == first.georeference
    assert aux.read_text() == AUX
    assert ("not done again" in notices(terrain)) == bool(settings)


def test_other_files_are_exaggerated_as_asked(tmp_path):
    terrain = core.load(source(tmp_path / "a.tif"), exaggeration=2)
    for name in "b.tif", "b.tif", "a.tif":
        core.write_heightmap(terrain, tmp_path / name)
    assert_allclose(heights(core.load(tmp_path / "b.tif", exaggeration=2)), 4 * LAND)
    geotiff(tmp_path / "a.tif", LAND + 1)
    assert_allclose(heights(core.load(tmp_path / "a.tif", exaggeration=2)), 2 * (LAND + 1))
