"""Exports in Chromium, by way of `quadterra view`."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers.export_samples import NASTY, hills, holes, tiles_of, viewpoints
from helpers.judging import shared_chromium
from quadterra import core
from quadterra.core.formats.gltf import tiles3d
from quadterra.core.meshing.parts import Shading

pytestmark = pytest.mark.outside

FAR = (600, -90_000, 60_000), (600, 500, 500)
NEAR = (60, 40, 640), (400, 400, 450)
TINY = 80, 60
"""A window for tests that look at no picture."""
SCREEN_ERROR = 128
"""Coarse enough that several depths meet in a view."""


@pytest.fixture
def chromium():
    return shared_chromium()


def set_error(chromium, pixels):
    chromium.evaluate(f"""error.value = {math.log2(pixels)};
        error.dispatchEvent(new Event("input", {{ bubbles: true }}))""")


def paint_sky_magenta(chromium):
    chromium.evaluate("""
        if (viewer.scene) viewer.redraw(viewer.scene.background.set("magenta"));
        else [...viewer.browser.currentScene.rootNodes]
            .find(node => node.skyColor).skyColor[0] = new viewer.X3D.SFColor(1, 0, 1);
        undefined""")


def fetched(chromium):
    """The keys of the tiles whose files were asked for since the last call."""
    found = (re.search(r"/(\d+)_(\d+)_(\d+)\.", url) for url in chromium.requests())
    return {tuple(map(int, match.groups())) for match in found if match}


def in_switch_boxes(tiles, tile, eye):
    """What the QuadLOD rule shows."""
    west, south, east, north = tiles.square(tile.key)
    reach = tile.error * 540 / math.tan(math.pi / 6) / SCREEN_ERROR
    low, high = (west, south, tile.box.low[2]), (east, north, tile.box.high[2])
    if tile.children and abs(eye - np.clip(eye, low, high)).max() <= reach:
        return set().union(*(in_switch_boxes(tiles, child, eye) for child in tiles.children(tile)))
    return {tile.key}


@pytest.mark.parametrize("format", ["quadlod", "x3d"])
def test_children_load_on_approach_and_go_on_leaving(chromium, tmp_path, format):
    tiles = tiles_of("hills")
    root, near = {tiles.root.key}, in_switch_boxes(tiles, tiles.root, NEAR[0])
    assert len({key.level for key in near}) > 1
    core.export(tiles, tmp_path, format=format, screen_error=SCREEN_ERROR)
    with chromium.viewing(tmp_path, TINY):
        assert chromium.look(*FAR) == fetched(chromium) == root
        for _ in range(2):
            assert chromium.look(*NEAR) == near
            above = {key.at_level(level) for key in near for level in range(key.level, 3)}
            # The second visit fetches them again, because they were unloaded.
            assert fetched(chromium) == above
            assert chromium.look(*FAR) == root
        set_error(chromium, 0.25)
        assert len(chromium.settle()) > 1


@pytest.mark.parametrize("format", ["quadlod", "x3d"])
def test_no_gap_opens_while_children_load(chromium, tmp_path, format):
    tiles = tiles_of("hills")
    core.export(tiles, tmp_path, format=format, screen_error=SCREEN_ERROR)
    with chromium.viewing(tmp_path):
        paint_sky_magenta(chromium)
        chromium.look(*FAR)
        # The last thing that one child needs.
        chromium.hold("**/2_1_1.*.jpg")
        chromium.evaluate(f"viewer.look(...{json.dumps(NEAR)})")
        chromium.wait(
            "performance.getEntriesByType('resource').some(r => /2_0_0.*jpg/.test(r.name))"
        )
        for _ in range(3):
            assert holes(chromium.picture(), "hills", *NEAR) == 0
        assert chromium.evaluate("viewer.shown()") == [list(tiles.root.key)]
        chromium.release()
        assert chromium.settle() == in_switch_boxes(tiles, tiles.root, NEAR[0])


def test_a_disabled_quadlod_is_frozen(chromium, tmp_path):
    tiles = tiles_of("hills", tile_size=64)
    core.export(tiles, tmp_path, format="quadlod", screen_error=SCREEN_ERROR)

    def enable(value):
        chromium.evaluate(f"void (terrain.set_enabled = {json.dumps(value)})")
        chromium.settle()
        assert chromium.evaluate("terrain.enabled_changed") is value
        return chromium.evaluate("terrain.children.length")

    with chromium.viewing(tmp_path, TINY):
        chromium.evaluate("void (terrain = viewer.browser.currentScene.getNamedNode('Terrain'))")
        chromium.look(*FAR)
        assert enable(False) == 1
        chromium.requests()
        assert chromium.look(*NEAR) == {tiles.root.key} and not fetched(chromium)
        assert enable(True) == enable(False) == 4
        assert chromium.look(*FAR) == set(tiles.root.children)
        chromium.evaluate("""void (gone = [...terrain.children]
            .map(child => new WeakRef(child.children[1].geometry.getValue())))""")
        assert enable(True) == 1
        # The renderer holds on to what it drew, until it draws as much again.
        chromium.look(*NEAR)
        chromium.wait("(gc(), gone.every(geometry => !geometry.deref()))")


@pytest.mark.parametrize(
    ("kind", "format", "count", "options"),
    [
        ("hills", "3dtiles", 12, {}),
        ("hills", "3dtiles", 4, {"quantize": True}),
        ("blocks", "3dtiles", 12, {}),
        ("blocks", "3dtiles", 4, {"quantize": True}),
        ("hills", "3dtiles", 4, {"compress": True}),
        ("blocks", "3dtiles", 4, {"compress": True}),
        ("hills", "quadlod", 4, {}),
        ("blocks", "quadlod", 4, {}),
        ("blocks", "x3d", 2, {}),
    ],
)
def test_no_background_shows_through(chromium, tmp_path, monkeypatch, kind, format, count, options):
    monkeypatch.setattr(tiles3d, "MAX_UNSPLIT", 0)
    monkeypatch.setattr(tiles3d, "MAX_BRANCH", 3)
    core.export(tiles_of(kind), tmp_path, format=format, screen_error=400, **options)
    assert not any(holes_in_views(chromium, tmp_path, kind, count, format))


@pytest.mark.parametrize("kind", ["hills", "blocks"])
def test_compressed_tiles_look_like_plain_ones(chromium, tmp_path, kind):
    pictures = []
    for compress in False, True:
        core.export(tiles_of(kind, tile_size=32), tmp_path, compress=compress)
        with chromium.viewing(tmp_path):
            chromium.look(*next(viewpoints(kind, 1)))
            pictures.append(chromium.picture().astype(float))
    assert abs(pictures[0] - pictures[1]).mean() < 2 and pictures[0].std() > 10


def test_without_skirts_it_would(chromium, tmp_path):
    tiles = tiles_of("hills")
    bare = {key: replace(tile, skirts=()) for key, tile in tiles.tiles.items()}
    core.export(replace(tiles, tiles=bare), tmp_path)
    assert any(holes_in_views(chromium, tmp_path, "hills", 6, "3dtiles"))


def test_back_faces_hide_pinholes_only(chromium, tmp_path, monkeypatch):
    monkeypatch.setattr(Shading, "is_double_sided", False)
    core.export(tiles_of("blocks"), tmp_path)
    assert max(holes_in_views(chromium, tmp_path, "blocks", 12, "3dtiles")) < 12


def holes_in_views(chromium, folder, kind, count, format):
    found, mixed = [], 0
    with chromium.viewing(folder):
        paint_sky_magenta(chromium)
        if format == "3dtiles":
            set_error(chromium, 32)
        for view in viewpoints(kind, count):
            mixed += len({level for level, _, _ in chromium.look(*view)}) > 1
            found.append(holes(chromium.picture(), kind, *view))
    assert mixed >= count / 2
    return found


@pytest.mark.parametrize("format", ["3dtiles", "quadlod", "x3d"])
def test_the_panel(chromium, tmp_path, format):
    folder = tmp_path / "<img src=x onerror=alert(1)> & '$title"
    tiles = core.build(hills(NASTY, painted=True), tile_size=64, max_error=6, quality="draft")
    core.export(tiles, folder, format=format)

    def counts():
        shown = chromium.settle()
        texts = chromium.evaluate("[tiles.value, triangles.value]")
        assert texts == [str(len(shown)), f"{sum(tiles.tiles[k].triangle_count for k in shown):,}"]
        return len(shown)

    with chromium.viewing(folder, (300, 300)):
        assert chromium.evaluate("document.querySelector('h1').textContent") == folder.name
        chromium.click("summary")
        set_error(chromium, 0.5)
        assert counts() == 4
        plain = chromium.picture()
        assert 0.05 < (plain[..., 1] > plain[..., 2]).mean() < 0.9, "The first view shows the grass"
        for box in "#tint", "#boxes", "#wireframe":
            for is_on in True, False:
                chromium.click(box)
                chromium.settle()
                assert (chromium.picture() != plain).any() == is_on, box
        chromium.click("#freeze")
        set_error(chromium, 128)
        assert counts() == 4
        chromium.click("#freeze")
        assert counts() == 1
