"""Rules that make ground look like land: those of "natural", and those of generated terrain."""

from dataclasses import replace

import numpy as np

from ...materials.colors import from_hex
from ...materials.material import Material
from ...materials.natural import natural_material
from ...materials.palette import Palette
from ...materials.textures import PRESETS
from ..base import Terrain
from .rules import Rule
from .terrain import HeightTerrain

_GENERATED = "generated rules"
_FLAT_SEA = 0.02
"""Where this share of the ground lies at its very lowest, that is the surface of a sea."""


def _tinted(preset: str, name: str, color: int) -> Material:
    return replace(natural_material(preset), color=(*from_hex(color), 1.0), name=name)


NAMED = {
    material.name: material
    for material in (
        *map(natural_material, PRESETS),
        _tinted("grass", "dry grass", 0x7F8446),
        _tinted("grass", "forest", 0x435C30),
        _tinted("sand", "seabed", 0x8C8668),
        Material((0.2, 0.38, 0.55, 1), "water"),
    )
}


def slot(palette: Palette, name: str) -> int:
    """By name, so that a material which the user gave another look keeps it."""
    named = (n for n, material in enumerate(palette, 1) if material.name.lower() == name)
    return next(named, 0) or palette.push(NAMED[name])


def sea_level(terrain: Terrain) -> float | None:
    """That of its lowest Sea layer, shown or not."""
    seas = (layer.settings["level"] for layer in terrain.layers if type(layer).__name__ == "Sea")
    return min(seas, default=None)


def natural_rules(terrain: HeightTerrain) -> list[Rule]:
    """Grass, sand along the shore, snow on the top quarter, and rock where it is steep."""
    low, high = terrain.height_range() or (0, 0)
    palette, sea = terrain.palette, sea_level(terrain)
    if sea is None and low < -10 < 10 < high:
        sea = 0.0
    rules, floor = [Rule(slot(palette, "grass"))], low if sea is None else sea
    grain = _rounded(max(Rule(0).noise_size, 8 * max(terrain.cell_size)))
    if (relief := high - floor) > 0:
        shore = 0.03 * relief if sea is None else _beach(relief)
        rules.append(_below(slot(palette, "sand"), floor + shore, shore / 2, grain))
        rules.append(_above(slot(palette, "snow"), floor + 0.75 * relief, relief / 25, grain))
    rules.append(
        Rule(slot(palette, "rock"), min_slope=32, slope_blend=8, slope_noise=4, noise_size=grain)
    )
    if sea is None and high > low and -10 <= low <= 1 and _is_flat_at(terrain, low):
        rules.append(Rule(slot(palette, "water"), max_height=low + 0.01))
    return rules


def add_natural_rules(terrain: HeightTerrain) -> None:
    """Beneath the user's own rules, and in place of the generator's."""
    own = _own_rules(terrain)
    terrain.rules = [rule for rule in natural_rules(terrain) if rule not in own] + own


def set_generated_rules(
    terrain: HeightTerrain, base: float, relief: float, scale: float, has_sea: bool
) -> None:
    """Beneath the user's own rules, and in place of those for an earlier landscape."""

    def rule(name: str, **limits: float) -> Rule:
        return Rule(slot(terrain.palette, name))._replace(**limits)

    def patches(name: str, share: float, size: float, **limits: float) -> Rule:
        noise = {"min_map": 1 - share, "map_blend": 0.45, "noise_size": _rounded(size)}
        return rule(name, **noise, **limits)._replace(map="patches")

    grain, beach = _rounded(scale / 60), _beach(relief)
    tree_line = _rounded(base + 0.4 * relief)
    rules = [
        rule("grass"),
        patches("dry grass", 0.38, scale / 9),
        patches(
            "forest", 0.42, scale / 16, max_height=tree_line, height_blend=_rounded(relief / 5)
        ),
        _above(slot(terrain.palette, "dry grass"), base + 0.45 * relief, relief / 6, grain),
        rule("dirt", min_slope=36, slope_blend=8, slope_noise=5, noise_size=grain),
    ]
    if has_sea:
        rules.append(_below(slot(terrain.palette, "sand"), base + beach, beach / 2, grain))
        rules.append(_below(slot(terrain.palette, "seabed"), base - 2 * beach, 3 * beach, grain))
    rules.append(_above(slot(terrain.palette, "snow"), base + 0.66 * relief, relief / 14, grain))
    rules.append(rule("rock", min_slope=41, slope_blend=8, slope_noise=4, noise_size=grain))
    terrain.rules = rules + _own_rules(terrain)
    terrain.defaults[_GENERATED] = [list(rule[1:]) for rule in rules]


def has_generated_rules(terrain: HeightTerrain) -> bool:
    """Are they all there, with the limits that the generator gave them?"""
    made, held = terrain.defaults.get(_GENERATED, []), [list(rule[1:]) for rule in terrain.rules]
    return bool(made) and held[: len(made)] == made


def _own_rules(terrain: HeightTerrain) -> list[Rule]:
    """It forgets which were the generator's."""
    made = terrain.defaults.pop(_GENERATED, [])
    return [rule for rule in terrain.rules if list(rule[1:]) not in made]


def _beach(relief: float) -> float:
    """The metres above the sea to which sand reaches."""
    return min(max(relief / 100, 1.5), 4, relief / 10)


def _above(material: int, height: float, blend: float, grain: float) -> Rule:
    fading = {"height_blend": _rounded(blend), "height_noise": _rounded(blend / 2)}
    return Rule(material, min_height=_rounded(height), noise_size=grain)._replace(**fading)


def _below(material: int, height: float, blend: float, grain: float) -> Rule:
    rule = _above(material, height, blend, grain)
    return rule._replace(min_height=Rule(0).min_height, max_height=rule.min_height)


def _rounded(metres: float) -> float:
    return float(f"{metres:.5g}")


def _is_flat_at(terrain: HeightTerrain, height: float) -> bool:
    level = (max(terrain.bounds.shape) >> 8).bit_length()
    heights = terrain.window(terrain.bounds.at_level(level), level)
    return int(np.count_nonzero(heights == np.float32(height))) >= _FLAT_SEA * heights.size
