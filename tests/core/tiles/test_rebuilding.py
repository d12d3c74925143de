"""A build leaves its terrain alone, and a rebuild gives what a fresh build gives, for less."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from quadterra import core
from quadterra.core import Circle, Material, Node, Rect, edits
from quadterra.core.settings import BuildSettings
from quadterra.core.support.steps import finish
from quadterra.core.terrain import stored
from quadterra.core.terrain.storage.region import LazyRegion
from quadterra.core.tiles import runner
from quadterra.core.tiles.build import build_steps
from quadterra.core.tiles.store import FolderStore

QUICK = {"tile_size": 16, "quality": "draft", "workers": 1}


def waves(rows, columns):
    y, x = np.indices((rows, columns))
    return (20 * np.sin(x / 9) * np.cos(y / 7) + x / 5).astype(np.float32)


def painted():
    terrain = core.from_heights(waves(49, 49))
    edits.paint_material(terrain, Circle(20, 20, 9), terrain.palette.push(Material((1, 0, 0))))
    return terrain


def blocks():
    terrain = core.VoxelTerrain(
        palette=core.Palette([Material((1, 0, 0)), Material((0, 0, 1, 0.5))])
    )
    terrain.write(np.random.default_rng(0).integers(0, 3, (4, 40, 40)))
    return terrain


def contents(tiles):
    return {
        tile.key: runner.digest(tile.error, tile.box, tile.traits, tiles.content(tile))
        for tile in tiles
    }


@pytest.mark.parametrize("make", [painted, blocks])
def test_building_and_exporting_leave_the_terrain_as_it_was(make, tmp_path):
    terrain = make()
    before = stored.dump(terrain)[0]
    mask = {"detail_mask": np.ones((2, 2))} if make is painted else {}
    core.export(core.build(terrain, **QUICK, **mask), tmp_path, format="godot")
    assert stored.dump(terrain)[0] == before


def test_automatic_values_follow_the_data_unless_they_are_kept():
    terrain, fresh = (core.from_heights(np.zeros((49, 49))) for _ in range(2))
    flat = core.build(terrain, **QUICK)
    for each in terrain, fresh:
        edits.raise_ground(each, Circle(24, 24, 5), 80, falloff=15)
    # As version 1 stored them.
    terrain.defaults |= {"max_error": 0.001, "tint range": [0, 0], "anchor 16": [-64, -64]}
    wanted = core.build(fresh, **QUICK)
    assert wanted.max_error > 10 * flat.max_error
    assert contents(core.build(terrain, **QUICK)) == contents(wanted)
    assert contents(core.build(terrain, reuse=flat)) == contents(wanted)
    assert (
        finish(build_steps(terrain, flat.settings, kept=flat.automatic)).max_error == flat.max_error
    )


def test_reuse_keeps_the_settings_that_are_not_given_again():
    terrain, mask = painted(), np.eye(2)
    first = core.build(terrain, max_error=3, textures=False, detail_mask=mask, **QUICK)
    again = core.build(terrain, reuse=first)
    assert (again.settings, again.tiles) == (first.settings, first.tiles) and not again.computed
    assert core.build(terrain, reuse=again, max_error=1).settings == replace(
        first.settings, max_error=1
    )


@pytest.mark.parametrize(("make", "textures"), [(painted, True), (painted, False), (blocks, True)])
@pytest.mark.parametrize("change", [{"traits": ("lava",)}, {"color": (0, 1, 0, 1)}])
def test_a_trait_or_a_colour_remeshes_nothing(make, textures, change):
    terrain = make()
    before = core.build(terrain, textures=textures, **QUICK)
    terrain.palette = core.Palette(
        [replace(terrain.palette.get(1), **change), *list(terrain.palette)[1:]]
    )
    after = core.build(terrain, reuse=before)
    assert [tile.mesh_key for tile in after] == [tile.mesh_key for tile in before]
    assert after.root.traits == change.get("traits", ())
    assert contents(after) == contents(core.build(terrain, textures=textures, **QUICK))


def test_other_code_finds_no_old_result(monkeypatch):
    before = core.build(terrain := blocks(), **QUICK)
    monkeypatch.setattr(runner, "code_version", lambda: "mended")
    assert core.build(terrain, reuse=before).computed == before.computed


def test_the_version_of_the_code_follows_its_text(tmp_path, monkeypatch):
    (tmp_path / "meshing").mkdir()
    monkeypatch.setattr(runner, "__file__", str(tmp_path / "tiles/runner.py"))
    versions = set()
    for text in "x = 1", "x = 2", "x = 1":
        (tmp_path / "meshing/mesher.py").write_text(text)
        versions.add(runner.code_version.__wrapped__())
    assert len(versions) == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_window_changes_only_with_its_fingerprint(seed):
    rng, terrain = np.random.default_rng(seed), core.HeightTerrain()
    terrain.write(Rect(500, 500, 524, 524), waves(24, 24), level=2)
    terrain.write(Rect(2048, 2048, 2064, 2064), waves(16, 16))
    terrain.rules = [core.Rule(terrain.palette.push(Material((1, 0, 0))), max_height=5)]
    # Windows that end just short of the place where regions of every level meet.
    windows = [
        (Rect(end - 6, end - 6, end, end), level)
        for level in range(4)
        for end in range((2048 >> level) - 8, (2048 >> level) + 1)
    ]

    def seen():
        copy = pickle.loads(pickle.dumps(terrain))
        readers = {None: copy.window, "materials": copy.material_window}
        return [
            (copy.fingerprint(*window, channel), runner.digest(read(*window)))
            for window in windows
            for channel, read in readers.items()
        ]

    before, changes = seen(), set()
    for level in 0, 2, 1, 0, 3, 2:
        corner = 2048 >> level
        rect = Rect(corner, corner - 4, corner + 3, corner + 3)
        terrain.write(rect, rng.normal(0, 50, rect.shape), level=level)
        after = seen()
        changes |= {(a[0] != b[0], a[1] != b[1]) for a, b in zip(before, after, strict=True)}
        before = after
    assert changes == {(False, False), (True, False), (True, True)}


def test_a_rebuild_of_voxels_reads_no_far_region(tmp_path):
    terrain, reads = blocks(), []
    terrain.write(np.ones((2, 3, 3), np.uint16), (1100, 0, 0))
    settings = BuildSettings(**QUICK)
    finish(build_steps(terrain, settings, FolderStore(tmp_path)))
    terrain.write_points(5, 5, 9, 1)
    far = terrain.regions[Node(0, 2, 0)]
    terrain.regions[Node(0, 2, 0)] = LazyRegion(
        lambda: reads.append(1) or far, far.leaves, far.summary, far.checksum
    )
    after = finish(build_steps(terrain, settings, FolderStore(tmp_path)))
    assert not reads
    assert contents(after) == contents(finish(build_steps(terrain, settings)))
