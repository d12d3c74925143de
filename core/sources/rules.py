"""Rules as text: "grass, sand below 5 blend 2, #777777 steeper 35 noise 5, dirt flow 0.4"."""

import math
import re
from typing import Any

from ..materials.material import Material
from ..materials.palette import Palette
from ..support.errors import QuadTerraError
from ..terrain.heights.natural_rules import NAMED, natural_rules, slot
from ..terrain.heights.rules import MAPS, Rule
from ..terrain.heights.terrain import HeightTerrain

_LIMITS = {
    "above": "min_height",
    "below": "max_height",
    "steeper": "min_slope",
    "flatter": "max_slope",
    **dict.fromkeys(MAPS, "min_map"),
}
_FADING = "blend", "noise"
_WORDS = *_LIMITS, *_FADING, "size"
# A material's name may hold the newer words too, so those count only before a number.
_WORD = re.compile(
    rf"\s+(above|below|steeper|flatter|(?:{'|'.join(_WORDS)})(?=\s+[-+.\d]))\s+(\S+)", re.IGNORECASE
)


def parse_rules(text: str, terrain: HeightTerrain) -> list[Rule]:
    """The materials that the rules name are added to the terrain's palette."""
    rules = []
    for part in filter(None, map(str.strip, text.split(","))):
        is_natural = part.lower() == "natural"
        rules += natural_rules(terrain) if is_natural else [_rule(part, terrain.palette)]
    return rules


def _rule(text: str, palette: Palette) -> Rule:
    name, *rest = _WORD.split(text)
    try:
        numbers = [float(number) for number in rest[1::3]]
        if any(rest[2::3]) or not all(map(math.isfinite, numbers)):
            raise ValueError
    except ValueError:
        expected = f"a material, then any of {', '.join(_WORDS)}, each with a number"
        raise QuadTerraError(f"A rule is {text!r}", expected) from None
    fields: dict[str, Any] = {}
    measure = ""
    for word, number in zip(map(str.lower, rest[::3]), numbers, strict=True):
        if word in MAPS and fields.setdefault("map", word) != word:
            raise QuadTerraError(f"The rule {text!r} has two maps", "one for each rule")
        if word in _LIMITS:
            fields[_LIMITS[word]], measure = number, _LIMITS[word].partition("_")[2]
        elif not measure:
            raise QuadTerraError(f"The rule {text!r} has {word} before any limit", "it after one")
        else:
            fields[f"{measure}_{word}" if word in _FADING else "noise_size"] = number
    rule = Rule(0, **fields).check()
    if rule.min_height > rule.max_height or not 0 <= rule.min_slope <= rule.max_slope <= 90:
        raise QuadTerraError(f"The rule {text!r} holds nowhere", "metres, and 0 to 90 degrees")
    if not 0 <= rule.min_map <= 1:
        raise QuadTerraError(f"The rule {text!r} asks {rule.min_map:g} of a map", "0 to 1")
    return rule._replace(material=_index(name, palette))


def _index(name: str, palette: Palette) -> int:
    name = name.lower()
    if name in NAMED or any(material.name.lower() == name for material in palette):
        return slot(palette, name)
    if re.fullmatch("#[0-9a-f]{6}", name):
        red, green, blue = (part / 255 for part in bytes.fromhex(name[1:]))
        return palette.push(Material((red, green, blue, 1), name))
    if re.fullmatch("[0-9]{1,5}", name) and not palette.get(int(name)).is_empty:
        return int(name)
    raise QuadTerraError(
        f"There is no material {name!r}",
        f"{', '.join(NAMED)}, a colour such as #5a8f3c, or a name or index in the palette",
    )
