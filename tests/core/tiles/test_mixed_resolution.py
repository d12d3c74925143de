"""The promises on terrains whose edges cut through coarse data."""

import os
from dataclasses import replace

import numpy as np
import pytest
from helpers.rasters import geotiff, heights, hills, north_up
from quadterra import core
from quadterra.core.support.steps import finish
from quadterra.core.tiles.verifying import verify_steps
from reference.tiles import rasterise, whole_cell_corners


@pytest.mark.parametrize("seed", [*range(int(os.environ.get("MOSAIC_TRIES", 5))), 27])
def test_errors_are_true_to_the_very_edge(tmp_path, seed):
    dice = np.random.default_rng(seed)
    site = geotiff(tmp_path / "site.tif", hills(*dice.integers(12, 30, 2)), north_up(1, 0, 0))
    cell = dice.choice([4, 8, 11])
    west, north = dice.integers(-50, 5), dice.integers(-5, 50)
    rough = 600 + 6 * dice.random((70 // cell, 80 // cell), np.float32)
    far = geotiff(tmp_path / "far.tif", rough, north_up(cell, west, north))
    terrain = core.load(site, far)
    tiles = core.build(
        terrain,
        max_error=0.5,
        tile_size=8,
        textures=False,
        quality=["draft", "compact"][seed % 2],
        seams="locked" if seed % 5 == 4 else "skirt",
    )
    # Coarse tiles may reach a little past the west and the south.
    truth = np.pad(heights(terrain), [(0, 256), (256, 0)], constant_values=np.nan)
    corner = np.array([terrain.bounds.x0 - 256, terrain.bounds.y0 - 256, 0])
    covered = np.zeros(truth.shape, bool)
    for tile in tiles:
        mesh = tiles.mesh(tile)
        z = rasterise(replace(mesh, positions=mesh.positions - corner), truth.shape, 1)
        error = np.fmax.reduce(abs(z - truth), None, initial=0)
        assert error <= min(tile.error, np.inf if tile.children else 0.5) + 1e-4, tile.key
        if not tile.children:
            covered |= ~np.isnan(z)
    assert covered[whole_cell_corners(truth)].all()
    assert finish(verify_steps(tiles, terrain)) == []
