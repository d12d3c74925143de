"""Godot imports the export, draws it and collides with it."""

import math
import re
import shutil

import numpy as np
import pytest
from helpers.export_samples import (
    CELL,
    FLOWER,
    NASTY,
    WATER,
    block_cells,
    blocks,
    hill_heights,
    hills,
    holes,
    tiles_of,
    viewpoints,
)
from helpers.judging import godot
from PIL import Image
from quadterra import core

pytestmark = pytest.mark.outside

KINDS = "hills", "blocks"
# Coarse enough that several depths meet in every view.
SCREEN_ERROR = 300
VIEWS = 16
APPROACH = 30, 3, 1, 0.3, 0.1, 1, 30
"""Heights over the south-west corner, in widths of the terrain."""
PLACES = [(15, 3), (16, 4), (9, 4), *np.random.default_rng(2).integers(0, 56, (80, 2)).tolist()]


def flight(kind):
    (_, _, _), (width, _, top) = tiles_of(kind).root.box
    return [((1, 1, top + share * width), (width / 2, width / 2, 0)) for share in APPROACH]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tmp_path_factory.mktemp("godot")


@pytest.fixture(scope="module")
def seen(project):
    scenes = {"nasty": {"views": [], "rays": []}}
    core.export(core.build(blocks(NASTY), tile_size=64), project / "nasty", format="godot")
    for kind, cell, offset in ("hills", CELL, 1.0001), ("blocks", 1, 0.4):
        core.export(tiles_of(kind), project / kind, format="godot", screen_error=SCREEN_ERROR)
        spots = [((x + offset) * cell, (y + offset) * cell) for x, y in PLACES]
        rays = [((x, y, 1000), (x, y, -10)) for x, y in spots]
        views = [(*view, cell / 4) for view in (*viewpoints(kind, VIEWS), *flight(kind))]
        scenes[kind] = {"views": views, "rays": rays}
    return godot(project, scenes)


@pytest.mark.parametrize("kind", KINDS)
def test_no_background_shows_through(seen, project, kind):
    for number, view in enumerate(viewpoints(kind, VIEWS)):
        picture = np.asarray(Image.open(project / f"{kind}-{number}.png").convert("RGB"))
        assert holes(picture, kind, *view) == 0, number
    assert len(set(seen[kind]["drawn"][:VIEWS])) > VIEWS / 2


@pytest.mark.parametrize("kind", KINDS)
def test_tiles_switch_by_their_errors(seen, project, kind):
    tiles, scene = tiles_of(kind), (project / kind / "terrain.tscn").read_text()
    ranges = dict(re.findall(r'parent="Tile_(\S+)".*\n(?:.+\n)?.*range_begin = (.+)', scene))

    def drawn(tile, eye):
        points = tiles.mesh(tile).positions
        if math.dist(eye, (points.min(0) + points.max(0)) / 2) < float(ranges.get(tile.label, 0)):
            return sum(drawn(child, eye) for child in tiles.children(tile))
        pixels = tile.error / math.dist(eye, np.clip(eye, *tile.box)) * 540 / math.tan(math.pi / 6)
        assert pixels <= SCREEN_ERROR or not tile.children
        return tile.triangle_count

    views = *viewpoints(kind, VIEWS), *flight(kind)
    assert seen[kind]["drawn"] == [drawn(tiles.root, eye) for eye, _ in views]
    far, *_, near, _, far_again = seen[kind]["drawn"][VIEWS:]
    assert far == far_again == tiles.root.triangle_count < near


def test_blocks_have_their_colours(seen, project):
    picture = np.asarray(Image.open(project / "blocks-0.png").convert("RGB")).reshape(-1, 3)
    colors, counts = np.unique(picture[picture[:, 1] > 0], axis=0, return_counts=True)
    # The tops of the grass, in a light of about 1.
    assert colors[counts.argmax()] / 255 == pytest.approx((0.3, 0.65, 0.2), abs=0.1)


def test_import_leaves_the_meshes_alone(seen):
    for kind in KINDS:
        assert len(seen[kind]["tiles"]) == len(tiles_of(kind))
        for tile in seen[kind]["tiles"].values():
            assert not tile["compressed"] and not tile["has_lods"]
            assert tile["has_mipmaps"] == (kind == "hills")


def test_rays_meet_the_heights(seen):
    expected = [hill_heights()[y + 1, x + 1] for x, y in PLACES]
    assert [z for _, _, z in seen["hills"]["hits"]] == pytest.approx(expected, abs=2.01)


def test_rays_pass_water_and_flowers_to_the_ground_under_them(seen):
    columns = [block_cells()[:, y, x] for x, y in PLACES]
    assert {WATER, FLOWER} <= set(np.ravel(columns))
    expected = [np.count_nonzero(~np.isin(column, (0, WATER, FLOWER))) for column in columns]
    assert [z for _, _, z in seen["blocks"]["hits"]] == pytest.approx(expected, abs=1e-3)


def test_names_stay_text(seen):
    expected = re.sub("[\0\x1b\udc80]", "\ufffd", NASTY)
    assert seen["nasty"]["terrain"] == expected
    assert seen["nasty"]["tiles"]["Tile_0_0_0"]["traits"] == [expected, "no_collision"]


def test_a_users_scene_follows_another_export(seen, project, tmp_path):
    shutil.copytree(project / "hills", tmp_path / "terrain")
    (tmp_path / "level").mkdir()
    (tmp_path / "level" / "terrain.tscn").write_text(
        "[gd_scene format=3]\n"
        '[ext_resource type="PackedScene" path="../terrain/terrain.tscn" id="1"]'
        '\n[node name="Level" instance=ExtResource("1")]\n'
    )
    before = {path: path.read_text() for path in tmp_path.glob("terrain/tiles/*.import")}
    terrain = hills()
    terrain.write(core.Rect(2, 2, 5, 5), np.full((3, 3), 550, np.float32))
    tiles = core.build(terrain, tile_size=16, max_error=2, quality="draft")
    core.export(tiles, tmp_path / "terrain", format="godot")
    kept = [path for path in before if path.exists()]
    assert len(before) / 2 < len(kept) < len(before)
    assert all("uid=" in path.read_text() == before[path] for path in kept)
    assert {path.with_suffix("") for path in tmp_path.glob("terrain/tiles/*.import")} == {
        path for path in tmp_path.glob("terrain/tiles/*") if path.suffix != ".import"
    }
    ray = (3 * CELL, 3 * CELL, 1000), (3 * CELL, 3 * CELL, 0)
    (hit,) = godot(tmp_path, {"level": {"views": [], "rays": [ray]}})["level"]["hits"]
    assert hit[2] == pytest.approx(550, abs=2.01)
