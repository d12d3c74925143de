"""The viewer's camera, moved as a user moves it."""

import math

import numpy as np
import pytest
from helpers.export_samples import wood
from helpers.judging import shared_chromium
from quadterra import core

pytestmark = pytest.mark.outside

CELL, SEA = 30.0, 130.0
WIDTH = 32 * CELL


@pytest.fixture
def chromium():
    return shared_chromium()


def valley_height(x):
    """It runs north, with a sea in its bottom."""
    return 100 + 0.5 * abs(x - WIDTH / 2)


def export_valley(folder, format, **settings):
    heights = np.tile(valley_height(np.arange(33) * CELL), (33, 1))
    terrain = core.from_heights(heights, cell_size=CELL)
    terrain.layers.append(core.layers.Sea(level=SEA))
    tiles = core.build(terrain, max_error=0.01, quality="draft", **settings)
    core.export(tiles, folder, format=format)
    return tiles


def eye(chromium):
    chromium.settle()
    x, y, z = chromium.evaluate("viewer.camera.position.toArray()")
    return np.array([x, -z, y])


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        ("3dtiles", {}),
        ("3dtiles", {"placement": "globe", "location": (40, -105), "geoid_offset": 0}),
        ("quadlod", {}),
        ("x3d", {}),
    ],
    ids=["flat", "globe", "quadlod", "x3d"],
)
def test_the_camera_stays_above_ground_and_water(chromium, tmp_path, format, settings):
    box = export_valley(tmp_path, format, **settings).root.box
    corner = np.array([*box.low[:2], box.low[2] - 100])

    def look(start, target):
        chromium.look(corner + start, corner + target)

    def clearance():
        x, _, z = eye(chromium) - corner
        return z - max(valley_height(np.clip(x, 0, WIDTH)), SEA)

    with chromium.viewing(tmp_path, (160, 120)):
        overview = eye(chromium)
        for x in 200, WIDTH / 2, -50:
            look((x, 400, 0), (x, 500, 0))
            assert clearance() == pytest.approx(1.7, abs=0.5)

        look((300, 400, 240), (480, 400, SEA))
        chromium.drag("right", (80, 100), (80, 20))
        assert clearance() == pytest.approx(1.7, abs=0.5)
        assert chromium.evaluate("-viewer.camera.matrixWorld.elements[9]") < 0.2, "Not to the sky"

        look((300, 400, 195), (290, 400, 190))
        chromium.press("w")
        chromium.wait(f"viewer.camera.position.x < {corner[0] + 285}")
        chromium.lift("w")
        assert clearance() == pytest.approx(1.7, abs=0.5)

        look((600, 400, 400), (700, 500, 200))
        chromium.wheel(80, 70, -100_000)
        chromium.wait(f"viewer.camera.position.y < {corner[2] + 390}")
        assert 1 < clearance() < 5

        chromium.press("Home")
        assert eye(chromium) == pytest.approx(overview)
        chromium.wheel(80, 70, 1_000_000)
        chromium.wait(f"viewer.camera.position.y > {overview[2] + 1}")
        farther = math.dist(eye(chromium), box.centre) / math.dist(overview, box.centre)
        assert farther == pytest.approx(4, abs=0.01)

        # Nothing is drawn, nor even asked for, at rest.
        asked = chromium.evaluate("""new Promise(done => {
            let count = 0;
            const ask = requestAnimationFrame;
            window.requestAnimationFrame = call => (count++, ask(call));
            setTimeout(() => done(count), 300);
        })""")
        assert asked == 0


def test_the_camera_may_stand_in_a_cave(chromium, tmp_path):
    cells = np.ones((12, 8, 8), np.uint16)
    cells[3:8, :6, 2:6] = 0
    terrain = core.VoxelTerrain(palette=core.Palette([core.Material((0.5, 0.5, 0.5), "stone")]))
    terrain.write(cells)
    core.export(core.build(terrain), tmp_path, quantize=True)
    with chromium.viewing(tmp_path, (160, 120)):
        for x, z, lifted in (4, 5, 5), (4, 1, 3), (1, 5, 12):
            chromium.look((x, 3.3, z), (x, 8, z))
            assert eye(chromium)[2] == pytest.approx(lifted, abs=0.2)


@pytest.mark.parametrize("format", ["3dtiles", "quadlod"])
def test_the_camera_does_not_climb_trees(chromium, tmp_path, format):
    core.export(wood(), tmp_path, format=format)
    with chromium.viewing(tmp_path, (160, 120)):
        chromium.look((8, 8, -5), (8, 16, -5))
        assert 0 < eye(chromium)[2] < 2


@pytest.mark.parametrize("format", ["3dtiles", "quadlod"])
def test_on_a_phone(chromium, tmp_path, format):
    export_valley(tmp_path, format)
    chromium.touchScreen(True)
    with chromium.viewing(tmp_path, (390, 720)):
        picture = chromium.picture().astype(int)
        rows, columns = np.nonzero(abs(picture - picture[0, 0]).sum(axis=2) > 20)
        assert 0 < columns.min() < 40 and 350 < columns.max() < 389
        assert rows.min() > 50 and rows.max() < 719

        assert chromium.evaluate("controls.offsetHeight") < 45
        chromium.click("summary")
        words = chromium.evaluate("controls.innerText")
        assert "Pinch" in words and "right-drag" not in words
        chromium.click("summary")

        overview = eye(chromium)
        chromium.touch(*([(195 - gap, 360), (195 + gap, 360)] for gap in (20, 50, 90)))
        assert eye(chromium)[2] < 0.95 * overview[2]
        chromium.click("#overview")
        assert eye(chromium) == pytest.approx(overview)
