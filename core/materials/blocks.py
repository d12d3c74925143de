"""The material of a Minecraft block."""

import zlib
from dataclasses import replace
from functools import cache, lru_cache

from . import block_table as table
from .biomes import biome
from .colors import from_hex
from .material import EMPTY, Material
from .traits import DRAWING_TRAITS, NO_COLLISION

AIR = {"minecraft:air", "minecraft:cave_air", "minecraft:void_air"}

# The game multiplies a tint by a grey texture: its mean brightness, and its opacity.
_TINTED = {"grass": (0.7, 1.0), "foliage": (0.6, 1.0), "water": (0.85, 0.7)}
# No faces are drawn between transparent materials whose names agree up to the "@".
_NAMES = {"minecraft:bubble_column": "minecraft:water@bubble_column"}


def block_material(block: str, biome_name: str = "plains") -> Material:
    """For a name such as "minecraft:oak_stairs". An unknown block gets a colour of its own."""
    if block in AIR:
        return EMPTY
    code = _color_code(block) or f"{zlib.crc32(block.encode()) & 0x7F7F7F | 0x404040:06x}"
    if code in _TINTED:
        brightness, alpha = _TINTED[code]
        tint = from_hex(getattr(biome(biome_name), code))
        red, green, blue = (round(part * brightness * 255) / 255 for part in tint)
    else:
        red, green, blue = from_hex(int(code[:6], 16))
        alpha = int(code[6:] or "ff", 16) / 255
    words = _words(block)
    metallic = _has(words, table.METALLIC) and "_raw_" not in words
    return Material(
        (red, green, blue, alpha),
        name=_NAMES.get(block, block),
        roughness=0.2 if alpha < 1 else 0.5 if metallic else Material.roughness,
        metalness=0.5 if metallic else 0,
        emission=1 if _has(words, table.EMITTING) else 0,
        traits=_traits(block),
    )


def with_drawing_traits(material: Material, is_merged: bool) -> Material:
    """For a block of a terrain that was stored before there were such traits.

    If similar materials were merged, one that is named for a carpet may stand for wool too.
    """
    if ":" not in material.name or (is_merged and NO_COLLISION not in material.traits):
        return material
    added = _traits(material.name).intersection(DRAWING_TRAITS)
    return replace(material, traits=material.traits | added)


def is_known(block: str) -> bool:
    """A mod's block never is, though a word in its name may give it a likely colour."""
    return block in AIR or (block.startswith("minecraft:") and bool(_color_code(block)))


def is_tinted(block: str) -> bool:
    """Does its colour depend on the biome?"""
    return _color_code(block) in _TINTED


def _traits(block: str) -> frozenset[str]:
    words = _words(block)
    return frozenset(
        trait
        for trait, (giving, taking) in table.TRAITS.items()
        if _has(words, giving) and not _has(words, taking)
    )


@lru_cache(maxsize=4096)
def _color_code(block: str) -> str:
    words = _words(block)
    if _has(words, table.DYED):
        for dye, (bright, baked) in table.DYES.items():
            if words.startswith(f"=_{dye}_"):
                color = baked if words == f"=_{dye}_terracotta_=" else bright
                return f"{color:06x}" + ("80" if _has(words, "stained_glass") else "")
    return next((code for phrase, code in _color_rules() if phrase in words), "")


@cache
def _color_rules() -> list[tuple[str, str]]:
    rules = (rule.split(":") for rule in table.COLORS.split())
    return [(phrase, code) for names, code in rules for phrase in _phrases(names.replace(",", " "))]


def _words(name: str) -> str:
    """The form in which phrases are substrings: "=_stone_brick_=" for "minecraft:stone_bricks"."""
    return f"=_{name.rpartition(':')[2]}_=".replace("s_", "_")


@cache
def _phrases(text: str) -> list[str]:
    return [_words(p[1:]) if p[0] == "=" else _words(p).strip("=") for p in text.split()]


def _has(words: str, phrases: str) -> bool:
    return any(phrase in words for phrase in _phrases(phrases))
