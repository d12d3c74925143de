"""A job's build takes over the thinned levels of the one before."""

import numpy as np
import pytest
from quadterra import core
from quadterra.addon.jobs import rebuilding
from quadterra.core.settings import BuildSettings
from quadterra.core.support.steps import finish
from quadterra.core.terrain import stored
from quadterra.core.tiles.build import build_steps

SETTINGS = BuildSettings(max_error=30, quality="draft", workers=1, tile_size=128)


def reopened(terrain):
    header, blobs = stored.dump(terrain)
    return stored.restore(header, lambda key: blobs[key]())


@pytest.mark.parametrize("layer", [{}, {"layer": 0}])
def test_a_rebuild_thins_only_near_a_dab_and_gives_the_same_tiles(layer):
    heights = np.random.default_rng(0).random((130, 2600)).cumsum(axis=0) * 4
    terrain = core.from_heights(heights, 5, material_rules="natural")
    if layer:
        terrain.layers.append(core.layers.Sculpt())
    core.edits.paint_material(terrain, core.Circle(2300, 60, 50), 1, falloff=40, **layer)
    store = {}
    first = finish(rebuilding.rebuild_steps(reopened(terrain), SETTINGS, store, None))

    core.edits.raise_ground(terrain, core.Circle(505, 60, 20), 40, falloff=10, **layer)
    core.edits.paint_material(terrain, core.Circle(505, 60, 20), 2, falloff=10, **layer)
    core.edits.cut_hole(terrain, core.Circle(510, 20, 5), **layer)
    second = finish(rebuilding.rebuild_steps(reopened(terrain), SETTINGS, store, first.automatic))
    rebuilding.forget()

    fresh = finish(build_steps(reopened(terrain), SETTINGS, {}, first.automatic))
    assert store.keys() == fresh.store.keys()  # Each is the hash of a job's inputs.
    far = "thinned blends", core.Node(1, 2, 0)
    assert second.terrain.regions._cache[far][0] is first.terrain.regions._cache[far][0]
