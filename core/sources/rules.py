"""Height and slope rules as text: "grass, sand below 5, #777777 steeper 35"."""

import math
import re

from ..materials.material import Material
from ..materials.natural import natural_material
from ..materials.palette import Palette
from ..materials.textures import PRESETS
from ..support.errors import QuadTerraError
from ..terrain.heights.rules import Rule
from ..terrain.heights.terrain import HeightTerrain

_NAMED = {name: natural_material(name) for name in PRESETS}
_NAMED["water"] = Material((0.2, 0.38, 0.55, 1), "water")
_LIMITS = {
    "above": "min_height",
    "below": "max_height",
    "steeper": "min_slope",
    "flatter": "max_slope",
}
_LIMIT = re.compile(rf"\s+({'|'.join(_LIMITS)})\s+(\S+)", re.IGNORECASE)


def parse_rules(text: str, terrain: HeightTerrain) -> list[Rule]:
    """The materials that the rules name are added to the terrain's palette."""
    if text.strip().lower() == "natural":
        text = _natural(*terrain.height_range() or (0, 0))
    return [_rule(part.strip(), terrain.palette) for part in text.split(",") if part.strip()]


def _natural(low: float, high: float) -> str:
    shore, snow_line = (f"{low + share * (high - low):.4g}" for share in (0.03, 0.75))
    by_height = f"sand below {shore}, snow above {snow_line}," if high > low else ""
    return f"grass, {by_height} rock steeper 32"


def _rule(text: str, palette: Palette) -> Rule:
    name, *rest = _LIMIT.split(text)
    try:
        pairs = zip(rest[::3], rest[1::3], strict=True)
        limits = {_LIMITS[word.lower()]: float(number) for word, number in pairs}
        if any(rest[2::3]) or not all(map(math.isfinite, limits.values())):
            raise ValueError
    except ValueError:
        expected = f"a material, then any of {', '.join(_LIMITS)}, each with a number"
        raise QuadTerraError(f"A rule is {text!r}", expected) from None
    rule = Rule(_index(name, palette), **limits)
    if rule.min_height > rule.max_height or not 0 <= rule.min_slope <= rule.max_slope <= 90:
        raise QuadTerraError(f"The rule {text!r} holds nowhere", "metres, and 0 to 90 degrees")
    return rule


def _index(name: str, palette: Palette) -> int:
    names = [material.name.lower() for material in palette]
    name = name.lower()
    if name in names:
        return names.index(name) + 1
    if name in _NAMED:
        return palette.push(_NAMED[name])
    if re.fullmatch("#[0-9a-f]{6}", name):
        red, green, blue = (part / 255 for part in bytes.fromhex(name[1:]))
        return palette.push(Material((red, green, blue, 1), name))
    if re.fullmatch("[0-9]{1,5}", name) and not palette.get(int(name)).is_empty:
        return int(name)
    raise QuadTerraError(
        f"There is no material {name!r}",
        f"{', '.join(_NAMED)}, a colour such as #5a8f3c, or a name or index in the palette",
    )
