import json

import numpy as np
import pytest
from PIL import Image
from quadterra import core
from quadterra.core import Circle, Fidelity, Rect, edits
from quadterra.core.cli import main
from quadterra.core.settings.generating import HorizonSettings
from quadterra.core.terrain.generator.horizon import extend_horizon_steps
from quadterra.core.terrain.heights.natural_rules import add_natural_rules

equal = np.testing.assert_array_equal


def everything(terrain):
    return terrain.window(terrain.bounds)


def named(terrain, rect, level=0):
    names = np.array(["", *(material.name for material in terrain.palette)])
    return names[terrain.material_window(rect, level)]


def hillside():
    y, x = np.indices((90, 70))
    return (900 + 0.2 * x + 6 * np.sin(x / 9) * np.cos(y / 7)).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_an_island_has_a_summit_beaches_and_a_seabed_all_round(seed):
    terrain = core.generate(seed=seed, size=129, cell_size=64)
    heights, names = everything(terrain), named(terrain, terrain.bounds)
    assert max(heights[[0, -1]].max(), heights[:, [0, -1]].max()) < -10
    assert [(type(layer), layer.level) for layer in terrain.layers] == [(core.layers.Sea, 0)]
    assert 0.2 < (heights > 0).mean() < 0.6
    assert 600 < heights.max() < 1400
    assert set(names[heights < -30]) == {"seabed"}
    assert (names[abs(heights) < 1] == "sand").mean() > 0.9
    assert {"grass", "forest", "rock", "snow"} <= set(names[heights > 10])


def test_the_sea_comes_and_goes_with_the_preset_unless_it_was_changed():
    terrain = core.generate(size=33)
    terrain.layers.append(sculpt := core.layers.Sculpt())
    core.regenerate(terrain, preset="mountains")
    assert terrain.layers == [sculpt]
    core.regenerate(terrain, preset="island")
    assert [type(layer) for layer in terrain.layers] == [core.layers.Sculpt, core.layers.Sea]
    terrain.layers[1] = terrain.layers[1].replace(level=300)
    core.regenerate(terrain, preset="mountains")
    assert terrain.layers[1].level == 300


def test_a_new_cliff_turns_to_rock_and_the_rules_follow_a_new_relief():
    terrain = core.generate(size=65)
    edits.raise_ground(terrain, Rect(0, 0, 9, 9), 60)
    assert named(terrain, Rect(8, 4, 9, 5)).item() == "rock"
    terrain.rules.append(own := core.Rule(1, 1e4))
    core.regenerate(terrain, relief=500)
    assert terrain.rules == [*core.generate(size=65, relief=500).rules, own]
    add_natural_rules(terrain)
    assert terrain.rules[4:] == [own]
    heights, names = everything(terrain), named(terrain, terrain.bounds)
    assert set(names[heights < 0]) <= {"sand", "rock"}
    assert set(names[heights > 10]) == {"grass", "rock", "snow"}


@pytest.mark.parametrize("has_seabed", [True, False])
def test_a_horizon_continues_an_islands_sea_and_land(has_seabed):
    terrain = core.generate(size=65)
    if not has_seabed:
        terrain = core.from_heights(everything(terrain).clip(0), cell_size=16)
    add_natural_rules(terrain)
    site = terrain.bounds
    core.extend_horizon(terrain, horizon=8000)
    near = terrain.window(site.grown(3))
    assert abs(np.diff(near[:5], axis=0)).max() < 3
    assert near[0].max() < -1 if has_seabed else not near[0].any()
    rect = terrain.bounds.at_level(4)
    heights, names = terrain.window(rect, 4), named(terrain, rect, 4)
    assert 0.1 < (heights > 0).mean() < 0.9
    assert np.isin(names[heights > 8], ["grass", "rock", "snow"]).mean() > 0.95
    assert heights.min() < -5 if has_seabed else (names[heights == 0] == "water").mean() > 0.95


def test_a_seed_gives_the_same_land_in_any_pieces_and_about_the_same_at_any_level():
    landscape, rect = core.Landscape(5, "mountains"), Rect(-40, -40, 40, 40)
    whole, pieces, coarse, other = (core.HeightTerrain(cell_size=(8, 8)) for _ in range(4))
    core.generate_into(whole, landscape, rect)
    core.generate_into(other, core.Landscape(6, "mountains"), rect)
    core.generate_into(coarse, landscape, rect.at_level(3), 3)
    for piece in Rect(-40, -40, 7, 40), Rect(7, -40, 40, 40):
        core.generate_into(pieces, landscape, piece)
    equal(everything(pieces), everything(whole))
    equal(pieces.material_window(rect), whole.material_window(rect))
    assert abs(everything(other) - everything(whole)).max() > 20
    assert abs(coarse.window(rect.at_level(3), 3) - everything(whole)[::8, ::8]).max() < 20


def test_each_fidelity_adds_to_the_last():
    names = "biome_only", "biome_only_simulate_height", "surface", "features"
    terrains = [core.generate(size=65, cell_size=4, scale=8000, fidelity=name) for name in names]
    flat, rough, surface, _ = map(everything, terrains)
    assert np.ptp(flat) == 0
    assert 0 < abs(surface - rough).max() < 10
    assert [t.fidelity_window(t.bounds).min() for t in terrains] == [1, 2, 3, 4]
    bare, wooded = (core.Landscape().ground(np.arange(3000.0), 0.0, 1, f) for f in (3, 4))
    assert 1 < (wooded - bare).max() < 20


def test_a_users_function_gives_heights_and_materials():
    terrain = core.generate(lambda x, y: (x - 2 * y, 1 + (x > 4)), size=5, cell_size=2)
    y, x = np.indices((5, 5)) * 2
    equal(everything(terrain), x - 2 * y)
    equal(terrain.material_window(terrain.bounds), 1 + (x > 4))
    for wrong in (lambda x, y: x[:3], lambda x, y: None):
        with pytest.raises(core.QuadTerraError, match="function"):
            core.generate(wrong, size=5)


@pytest.mark.parametrize("case", ["whole", "ragged", "function"])
def test_a_horizon_meets_the_site_and_leaves_it_alone(case):
    heights = hillside()
    if case == "ragged":
        heights[np.add(*np.indices(heights.shape)) < 30] = np.nan
    terrain = core.from_heights(heights, cell_size=2)
    if case == "ragged":
        edits.cut_hole(terrain, Circle(40, 40, 6))
    site, before = terrain.bounds, everything(terrain)
    known = terrain.fidelity_window(site) > 0
    function = (lambda x, y: 700 + 0 * x) if case == "function" else None
    core.extend_horizon(terrain, function, horizon=3000, ring_width=24)

    equal(terrain.window(site)[known], before[known])
    assert terrain.bounds.overlap(site.grown(1500)) == site.grown(1500)
    assert terrain.facts()["void_cells"] == np.isnan(before[known]).sum()
    for margin, steepest in (2, 2.5), (300, 4):
        around = terrain.window(site.grown(margin))
        assert max(np.nanmax(abs(np.diff(around, axis=axis))) for axis in (0, 1)) < steepest
    assert [terrain.finest_level(Rect(x, 0, x + 1, 1)) for x in (-10, -150, -1400)] == [0, 3, 6]
    assert terrain.leaf_count < 40_000
    assert terrain.material_window(site) is None


def test_a_second_horizon_replaces_the_first_and_a_cancelled_one_changes_nothing():
    once, twice = core.from_heights(hillside()), core.from_heights(hillside())
    steps = extend_horizon_steps(twice, HorizonSettings(horizon=200))
    stages = [next(steps).stage for _ in range(9)]
    steps.close()
    assert stages == sorted(stages)
    equal(everything(twice), hillside()[::-1])
    core.extend_horizon(twice, horizon=400, seed=1)
    for terrain in once, twice:
        core.extend_horizon(terrain, horizon=100)
    equal(everything(twice), everything(once))
    assert once.fidelity_window(Rect(-9, 0, -8, 1)).item() == Fidelity.BIOME_ONLY_SIMULATE_HEIGHT


def test_the_command_writes_a_heightmap_or_a_world(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["generate", "--out", "a.tif", "--size", "65"]) == 0
    equal(everything(core.load("a.tif")), everything(core.generate(size=65)))
    assert [layer.level for layer in core.load("a.tif").layers] == [0]
    capsys.readouterr()
    assert main(["generate", "a.tif", "--out", "w", "--horizon", "900", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["extent"][0] >= 1024 + 1800
    assert main(["generate", "a.tif", "--out", "w"]) == 1
    assert main(["generate", "w", "--out", "w", "--horizon", "99"]) == 0
    assert main(["generate", "w", "--out", "b.tif"]) == 2
    assert main(["plot", "w", "--out", "w.png", "--viewpoint", "0", "0", "--pixels", "99"]) == 0
    assert Image.open("w.png").mode == "RGBA"


def drawn(terrain, folder, **settings):
    core.plot(terrain, folder / "plot.png", **{"shading": False, "pixels": 64} | settings)
    return np.array(Image.open(folder / "plot.png"))[::-1]


@pytest.mark.parametrize("kind", [core.HeightTerrain, core.VoxelTerrain])
def test_a_plot_shows_nodes_materials_traits_and_fidelity(kind, tmp_path):
    terrain = kind()
    terrain.palette.push(core.Material((1, 0, 0, 1), "desert", traits=frozenset({"fire"})))
    terrain.palette.push(core.Material((0, 0, 1, 1)))
    y, x = np.indices((64, 64))
    corner = (x < 16) & (y < 16)
    for cells, top, fidelity in (corner, 1, Fidelity.SERVER), (~corner, 2, Fidelity.SURFACE):
        core.write_nodes(terrain, 0, x[cells], y[cells], top, material=top, fidelity=fidelity)
    plain = drawn(terrain, tmp_path, outlines=False)
    equal(plain, np.where(corner[..., None], [255, 0, 0, 255], [0, 0, 255, 255]))
    width = np.where((x < 32) & (y < 32), 16, 32)
    equal((drawn(terrain, tmp_path) != plain).any(axis=2), (x % width == 0) | (y % width == 0))
    for color, marked in {
        "biome": corner,
        "trait": corner,
        "fidelity": corner,
        "level": width == 16,
    }.items():
        pixels = drawn(terrain, tmp_path, color=color, outlines=False)
        equal((pixels == pixels[0, 0]).all(axis=2), marked)
    near = drawn(terrain, tmp_path, color="level", viewpoint=(0, 0), outlines=False)
    assert len(np.unique(near[0], axis=0)) == 4
