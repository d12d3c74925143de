"""What one dab leaves for the next never changes a result."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core.layers import corridors
from quadterra.core.terrain import stored
from quadterra.core.terrain.stack import results

WHOLE = core.Rect(0, 0, 257, 257)


def shown(terrain):
    return terrain.window(WHOLE).tobytes(), terrain.material_blend(WHOLE, 0).tobytes()


@pytest.mark.parametrize("seed", range(2))
def test_dabs_give_what_a_reopened_terrain_does(seed, monkeypatch):
    random = np.random.default_rng(seed)
    terrain = core.from_heights(random.random((257, 257)) * 9, 2, material_rules="natural")
    terrain.layers.append(core.layers.Sculpt())
    points = np.c_[random.uniform(0, 512, (4, 3)), random.normal(0, 0.1 * seed, 4)]
    terrain.layers.append(core.layers.Road(points, follow_ground=True))
    for material in 1, 2, 3:
        coat = core.Circle(128, 128, 120)
        core.edits.paint_material(terrain, coat, material, falloff=90, strength=0.5, layer=0)
    for material in 1, 3, 0, 0, 2:
        shown(terrain)
        dab = core.Circle(*random.integers(70, 180, 2).tolist(), 20)
        core.edits.paint_material(terrain, dab, material, falloff=15, strength=0.7, layer=0)
        core.edits.raise_ground(terrain, dab, 3, falloff=15, layer=0)
    quick = shown(terrain)

    monkeypatch.setattr(results, "_FEW_SAMPLES", 1 << 30)
    monkeypatch.setattr(corridors, "_kept_plan", lambda *_: None)
    monkeypatch.setattr(corridors, "_limits", corridors._limits.__wrapped__)
    monkeypatch.setattr("quadterra.core.terrain.stack.patches._patches", {})
    header, blobs = stored.dump(terrain)
    assert shown(stored.restore(header, lambda key: blobs[key]())) == quick
