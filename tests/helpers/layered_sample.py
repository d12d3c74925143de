"""A terrain with all that stored version 2 added. The committed samples were saved from it."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core import Circle, Rect, edits, layers

CORNERS = [(-1, -1, 0), (1, -1, 0), (0, 1, 0), (0, 0, 3)]
FACES = [(0, 1, 3), (1, 2, 3), (2, 0, 3)]


def layered():
    """A plain at 10 m, with a pit, a shore in the east and a cone in the north to erode."""
    y, x = np.mgrid[:65, :65]
    heights = 10 + (8 - np.hypot(x - 12, y - 52)).clip(0) * 2
    heights[40:46, 36:42], heights[:, 60:] = 6, -4
    land = core.from_heights(heights[::-1], name="layered")
    grass = land.palette.push(core.natural_material("grass"))
    paving = land.palette.push(core.textured(core.Material(name="paving"), np.eye(4), size=1.5))
    land.rules.append(core.Rule(grass, height_blend=2))
    shares = {grass: np.full((2, 2), 0.25), paving: np.full((2, 2), 0.75)}
    land.write_weights(Rect(20, 2, 22, 4), shares)

    erosion, sculpt = layers.Erosion(amount=0.5, seed=1, sea_level=0), layers.Sculpt(name="Hill")
    model = layers.SceneModel.of("pine", CORNERS, FACES)
    place = np.eye(4)
    place[:3, 3] = 30, 5, 10
    land.layers += [
        erosion,
        sculpt,
        layers.Stamp([[4, 4], [4, 4]], x=45, y=6, size=6, opacity=0.5),
        layers.Road([(0, 18, 11), (50, 18, 11)], width=4, bank_width=2),
        layers.River([(0, 30, 9), (50, 30, 8)], width=4, bank_width=2),
        layers.Sea(level=0),
        layers.Lake(38, 42, level=8),
        layers.Scatter("pine", density=0.02, seed=3, model=model),
        layers.Objects([(layers.SceneModel.of("tent", CORNERS, FACES), [place])]),
    ]
    layers.refresh(land)
    edits.paint_mask(land, Rect(0, 0, 65, 65), 0, layer=erosion)
    edits.paint_mask(land, Circle(12, 52, 10), 1, layer=erosion)
    edits.raise_ground(land, Rect(4, 4, 8, 8), 5, layer=sculpt)
    return land


def check_layered(land):
    kinds = ["Erosion", "Sculpt", "Stamp", "Road", "River", "Sea", "Lake", "Scatter"]
    assert [type(layer).__name__ for layer in land.layers[:8]] == kinds
    ground, water = land.window(land.bounds), land.water_window(land.bounds)
    spots = ground[5, 5], ground[6, 45], ground[18, 25], ground[30, 25], ground[0, 30]
    assert spots == pytest.approx((15, 12, 11, 6.5, 10), abs=1e-3)
    assert (water[42, 38], water[5, 62], water[30, 25]) == pytest.approx((8, 0, 8.5), abs=1e-3)
    base = land.beneath(0).window(land.bounds)
    assert base[52, 12] == 26 and abs(ground - base)[44:61, 4:21].max() > 1
    assert land.map_window("wear", land.bounds)[44:61, 4:21].max() > 0.5
    assert not land.layers[0].is_stale(land.beneath(0))
    weights = land.material_weights(Rect(20, 2, 21, 3))
    assert {n: w.item() for n, w in weights.items()} == pytest.approx({1: 0.25, 2: 0.75}, abs=0.01)
    assert land.palette.get(land.material_window(land.bounds)[18, 25]).name == "road"
    assert land.palette.get(1).textures.preset == "grass"
    assert land.palette.get(2).textures.size == 1.5
    assert all(image.read() for image in land.palette.images) and land.palette.images
    assert land.rules[0].height_blend == 2
    tiles = core.build(land, quality="draft")
    assert tiles.models["pine"].triangle_count == 3
    assert 30 < sum(len(tiles.instances(tile).get("pine", ())) for tile in tiles.leaves()) < 82
    return tiles
