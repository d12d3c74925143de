"""The colours of biomes, by their Minecraft names."""

from functools import lru_cache
from typing import NamedTuple

from .colors import from_hex


class Biome(NamedTuple):
    """Colours as 0xRRGGBB in sRGB."""

    ground: int
    """The biome as a whole, seen from far above."""
    grass: int = 0x91BD59
    foliage: int = 0x77AB2F
    water: int = 0x3F76E4


# The first word that a biome's name contains decides, so that variants, renamed biomes and those
# of mods look like their relatives.
_BY_WORD = {
    "frozen_ocean": Biome(0x8FA9D8, 0x80B497, 0x60A17B, 0x3938C9),
    "cold_ocean": Biome(0x2C4A9A, 0x8EB971, 0x71A74D, 0x3D57D6),
    "lukewarm_ocean": Biome(0x2F7FC0, 0x8EB971, 0x71A74D, 0x45ADF2),
    "warm_ocean": Biome(0x35A5C8, 0x8EB971, 0x71A74D, 0x43D5EE),
    "deep_ocean": Biome(0x1F4280, 0x8EB971, 0x71A74D),
    "ocean": Biome(0x2D5FA8, 0x8EB971, 0x71A74D),
    "frozen_river": Biome(0xA0B8EC, 0x80B497, 0x60A17B, 0x3938C9),
    "river": Biome(0x3C74C4, 0x8EB971, 0x71A74D),
    "snowy_taiga": Biome(0xB4C8BE, 0x80B497, 0x60A17B, 0x3D57D6),
    "mangrove": Biome(0x4C6B33, 0x6A7039, 0x8DB127, 0x3A7A6A),
    "swamp": Biome(0x4F6139, 0x6A7039, 0x6A7039, 0x617B64),
    "cherry": Biome(0xDDAAC4, 0xB6DB61, 0xB6DB61, 0x5DB7EF),
    "pale_garden": Biome(0x80877B, 0x778272, 0x878D76, 0x76889D),
    **dict.fromkeys(
        ("snow", "frozen", "ice", "jagged", "grove"), Biome(0xF0F4F8, 0x80B497, 0x60A17B)
    ),
    **dict.fromkeys(("badlands", "mesa"), Biome(0xB5622C, 0x90814D, 0x9E814D)),
    "desert": Biome(0xDBC78E, 0xBFB755, 0xAEA42A),
    "savanna": Biome(0xA9A254, 0xBFB755, 0xAEA42A),
    "jungle": Biome(0x2F7D1E, 0x59C93C, 0x30BB0B),
    "mushroom": Biome(0x7A6A73, 0x55C93F, 0x2BBB0F),
    "dark_forest": Biome(0x2F5220, 0x507A32, 0x59AE30),
    "birch": Biome(0x5E8C45, 0x88BB67, 0x6BA941),
    "taiga": Biome(0x3B5F45, 0x86B783, 0x68A464),
    "stony_peaks": Biome(0x8C8A86, 0x9ABE4B, 0x82AC1E),
    **dict.fromkeys(("windswept", "mountain", "ston"), Biome(0x7D8478, 0x8AB689, 0x6DA36B)),
    "meadow": Biome(0x74A560, 0x83BB6D, 0x63A948, 0x0E4ECF),
    "crimson": Biome(0x8A2222, 0xBFB755, 0xAEA42A),
    "warped": Biome(0x2B7268, 0xBFB755, 0xAEA42A),
    **dict.fromkeys(("nether", "soul", "basalt"), Biome(0x62302C, 0xBFB755, 0xAEA42A)),
    **dict.fromkeys(("the_end", "end_"), Biome(0xDBDE9E, 0x8EB971, 0x71A74D)),
    **dict.fromkeys(("forest", "wooded"), Biome(0x3F7430, 0x79C05A, 0x59AE30)),
    "tundra": Biome(0x9AA58C, 0x80B497, 0x60A17B),
    "beach": Biome(0xE0D5A6),
}
_PLAINS = Biome(0x7FA650)


@lru_cache(maxsize=1024)
def biome(name: str) -> Biome:
    """A biome's colours. An unknown one has those of the plains."""
    name = name.rpartition(":")[2]
    return next((colors for word, colors in _BY_WORD.items() if word in name), _PLAINS)


def biome_color(name: str) -> tuple[float, float, float, float]:
    """The sRGB colour and alpha of a biome on a map, such as "desert" or "minecraft:taiga"."""
    return *from_hex(biome(name).ground), 1.0
