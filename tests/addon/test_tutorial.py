"""docs/tutorial.md, from an empty Blender window to a walk in Godot."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, run_blender
from helpers.judging import JUDGES, run_godot
from PIL import Image
from quadterra import core

START = 1560, 770
HALF_A_CAPSULE, DEFAULT_ERROR = 1, 1


def picture(game, name):
    return np.asarray(Image.open(game / f"{name}.png").convert("RGB"), float)


@pytest.mark.outside
def test_the_tutorial_ends_with_a_walk_on_the_island(archive, tmp_path, monkeypatch):
    """With -s it prints the time of each step. The pictures stay in the test's folder."""
    monkeypatch.setenv("REAL_BLENDER_SCREEN", "1100x800x24")
    shutil.copy(archive, tmp_path / "extension.zip")
    for script in "blender_window.py", "tutorial_window.py":
        shutil.copy(Path(__file__).with_name(script), tmp_path)
    arguments = "--enable-event-simulate", "--python", "tutorial_window.py", "--"
    print(run_blender(tmp_path, "--gui", *arguments, tmp_path / "extension.zip", tmp_path))
    made = json.loads((tmp_path / "result.json").read_text())
    assert not made["error"], made["error"]
    walk(tmp_path / "game", core.load(tmp_path / "world"), made["house"], made["lake"])


def walk(game, island, house, lake):
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    (game / "player.gd").write_text(re.findall(r"```gdscript\n(.*?)```", page, re.DOTALL)[0])
    shutil.copy(JUDGES / "main.tscn", game)
    above = {"house": house, "lake": lake, "sea": (1900, 600, 0)}
    views = {name: [(x, y - 1, z + 20), (x, y, z)] for name, (x, y, z) in above.items()}
    (game / "views.json").write_text(json.dumps(views))
    seen = run_godot(game, "walk.gd", "160x120", "--fixed-fps", "60")

    places = np.array([seen["landed"], seen["walked"]])
    ground = island.ground(len(island.layers)).heights_at(places[:, :2])
    on_the_road, in_the_woods = abs(places[:, 2] - HALF_A_CAPSULE - ground)
    assert on_the_road < 0.1 and in_the_woods < DEFAULT_ERROR + 0.2
    assert places[0, :2] == pytest.approx(START, abs=1) and places[1, 1] > START[1] + 20
    assert seen["models"]["House"] == 1 and seen["models"]["Pine"] > 1000
    red, green, _ = picture(game, "house")[62:72, 70:90].mean(axis=(0, 1))
    assert red > 1.5 * green, "The roof is red"
    for water in "lake", "sea":
        red, _, blue = picture(game, water)[50:70, 70:90].mean(axis=(0, 1))
        assert blue > 1.3 * red, f"The {water} is blue"
