"""CesiumJS draws a real export in its true place."""

import json
import re
from contextlib import closing, contextmanager

import numpy as np
import pytest
import rasterio
from conftest import ROOT
from helpers.export_samples import blocks
from helpers.judging import JUDGES, MODULES, Chromium, served
from quadterra import core

pytestmark = pytest.mark.outside

SIZE = 300
MANUAL = ROOT / "docs" / "3d-tiles.md"


@contextmanager
def in_cesium(tiles, folder, compress):
    core.export(tiles, folder, compress=compress)
    with closing(Chromium()) as chromium, served(folder) as server:
        cesium = MODULES / "cesium" / "Build" / "Cesium"
        server.roots |= {"judges": JUDGES, "cesium": cesium, "park": folder}
        chromium.open(server.url + "judges/cesium.html", SIZE, SIZE)
        chromium.wait("window.look")
        (snippet,) = re.findall(r"```js\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
        chromium.evaluate(f"load({json.dumps(snippet)})")
        yield chromium
        assert chromium.problems() == []


@pytest.mark.parametrize("compress", [False, True])
def test_the_park_is_in_colorado_with_its_heights_and_colours(data, tmp_path, compress):
    terrain = core.load(data / "heightmaps" / "rmnp-dem.tif")
    drape = data / "heightmaps" / "rmnp-rgb.tif"
    tiles = core.build(terrain, drape=drape, tile_size=64, quality="draft")
    with in_cesium(tiles, tmp_path, compress) as chromium:
        assert chromium.evaluate("look(-105.7, 40.35, 2e6, -90)") == 1
        assert chromium.evaluate("look(-105.7, 40.35, 25_000, -90)") > 4
        picture = chromium.picture()
        pixels = np.random.default_rng(0).integers(20, SIZE - 20, (60, 2))
        places = np.array(chromium.evaluate(f"{pixels.tolist()}.map(placeUnder)"))
        # Towards the horizon, Cesium's defaults would allow 24 pixels more.
        chromium.evaluate("look(-105.7, 40.17, 3300, -2)")
        assert 0 < chromium.evaluate("worstError()") <= 2

    def sampled(name):
        with rasterio.open(data / "heightmaps" / name) as file:
            return np.array([*file.sample(places[:, :2])], float)

    assert abs(places[:, :2] - (-105.7, 40.35)).max() < 0.2
    # The nearest sample of cells 300 m wide, on mountains that span 2000 m.
    sea_level = -12.4
    misses = places[:, 2] - sea_level - sampled("rmnp-dem.tif")[:, 0]
    assert np.median(abs(misses)) < 30 and abs(misses.mean()) < 15
    shown = picture[pixels[:, 1], pixels[:, 0]].mean(axis=1)
    assert np.corrcoef(shown, sampled("rmnp-rgb.tif").mean(axis=1))[0, 1] > 0.8


def test_compressed_blocks_look_like_plain_ones(tmp_path):
    tiles, pictures = core.build(blocks(size=0.7), location=(40, -105), geoid_offset=0), []
    for compress in False, True:
        with in_cesium(tiles, tmp_path, compress) as chromium:
            chromium.evaluate("look(-105, 39.9997, 45, -50)")
            pictures.append(chromium.picture().astype(float))
    assert abs(pictures[0] - pictures[1]).mean() < 1
    assert (pictures[0].argmax(axis=2) == 1).mean() > 0.2
