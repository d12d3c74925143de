"""The temporary folder stays small, and may vanish."""

import shutil

from helpers import blender
from helpers.blender import built, hills, top

ops = blender.ops


def contents(name):
    from quadterra.addon.jobs.scratch import scratch

    return set(scratch(name).iterdir())


def test_strokes_leave_no_files_behind_and_spare_other_terrains(ops, tmp_path, monkeypatch):
    from quadterra.addon.jobs import tile_cache

    monkeypatch.setattr(tile_cache, "SPARE_BYTES", 0)
    built(ops, tmp_path, hills(17) + 50)
    others, counts = contents("tiles"), []
    built(ops, tmp_path, hills(17))
    for _ in range(6):
        ops.stroke(brush="RAISE", start=(8, 8, 20))
        counts.append((len(contents("regions")), len(contents("tiles"))))
    assert len(set(counts[1:])) == 1
    assert others <= contents("tiles")


def test_a_cleaned_temporary_folder_stops_nothing(ops, tmp_path):
    from quadterra.addon.data import sessions
    from quadterra.addon.jobs import scratch, tasks
    from quadterra.core.support.steps import finish

    obj = built(ops, tmp_path, hills(17))
    before = top(8, 8)
    for step in (
        lambda: finish(sessions.rebuild(obj, sessions.settings_of(obj), tasks.elsewhere)),
        lambda: finish(sessions.rebuild(obj, sessions.settings_of(obj), tasks.elsewhere)),
        lambda: ops.stroke(brush="RAISE", start=(8, 8, 20)),
        lambda: ops.export(directory=str(tmp_path / "out")),
    ):
        shutil.rmtree(scratch.scratch("tiles").parent)
        step()
    assert top(8, 8) > before and (tmp_path / "out/tileset.json").exists()
