"""Blocks from before Minecraft 1.13, when they were numbered, under today's names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

NAMED_VERSION = 1451
"""The data version of 17w47a, on the way to 1.13, which gave blocks today's names."""

_WOODS = "oak,spruce,birch,jungle,acacia,dark_oak,oak,oak"
_SLABS = "stone,sandstone,oak,cobblestone,brick,stone_brick,nether_brick,quartz"
_DYES = "white,orange,magenta,light_blue,yellow,lime,pink,gray,light_gray,cyan,purple,blue,brown"
_DYES += ",green,red,black"

# From 0 to 255. The block's data chooses among kinds, in a cycle; what follows "+" ends each.
_BLOCKS = f"""
air stone,granite,polished_granite,diorite,polished_diorite,andesite,polished_andesite grass_block
dirt,coarse_dirt,podzol cobblestone {_WOODS}+planks {_WOODS}+sapling bedrock water water lava lava
sand,red_sand gravel gold_ore iron_ore coal_ore oak,spruce,birch,jungle+log
oak,spruce,birch,jungle+leaves sponge,wet_sponge glass lapis_ore lapis_block dispenser
sandstone,chiseled_sandstone,cut_sandstone note_block red_bed powered_rail detector_rail
sticky_piston cobweb dead_bush,short_grass,fern dead_bush piston piston_head {_DYES}+wool
moving_piston dandelion
poppy,blue_orchid,allium,azure_bluet,red_tulip,orange_tulip,white_tulip,pink_tulip,oxeye_daisy
brown_mushroom red_mushroom gold_block iron_block {_SLABS}+slab {_SLABS}+slab bricks tnt bookshelf
mossy_cobblestone obsidian torch fire spawner oak_stairs chest redstone_wire diamond_ore
diamond_block crafting_table wheat farmland furnace furnace oak_sign oak_door ladder rail
cobblestone_stairs oak_wall_sign lever stone_pressure_plate iron_door oak_pressure_plate
redstone_ore redstone_ore redstone_torch redstone_torch stone_button
{"snow," * 4}{"snow_block," * 3}snow_block ice snow_block cactus clay sugar_cane jukebox oak_fence
carved_pumpkin netherrack soul_sand glowstone nether_portal jack_o_lantern cake repeater repeater
{_DYES}+stained_glass oak_trapdoor infested_stone,infested_cobblestone,infested_stone_bricks
stone,mossy_stone,cracked_stone,chiseled_stone+bricks
{"brown_mushroom_block," * 10}mushroom_stem{",brown_mushroom_block" * 4},mushroom_stem
{"red_mushroom_block," * 10}mushroom_stem{",red_mushroom_block" * 4},mushroom_stem
iron_bars glass_pane melon pumpkin_stem melon_stem vine oak_fence_gate brick_stairs
stone_brick_stairs mycelium lily_pad nether_bricks nether_brick_fence nether_brick_stairs
nether_wart enchanting_table brewing_stand cauldron end_portal end_portal_frame end_stone
dragon_egg redstone_lamp redstone_lamp {_WOODS}+slab {_WOODS}+slab cocoa sandstone_stairs
emerald_ore ender_chest tripwire_hook tripwire emerald_block spruce_stairs birch_stairs
jungle_stairs command_block beacon cobblestone,mossy_cobblestone+wall flower_pot carrots potatoes
oak_button skeleton_skull anvil trapped_chest light_weighted_pressure_plate
heavy_weighted_pressure_plate comparator comparator daylight_detector redstone_block
nether_quartz_ore hopper quartz_block quartz_stairs activator_rail dropper {_DYES}+terracotta
{_DYES}+stained_glass_pane acacia,dark_oak+leaves acacia,dark_oak+log acacia_stairs dark_oak_stairs
slime_block barrier iron_trapdoor prismarine,prismarine_bricks,dark_prismarine sea_lantern
hay_block {_DYES}+carpet terracotta coal_block packed_ice
sunflower,lilac,tall_grass,large_fern,rose_bush,peony{",tall_grass" * 10} white_banner
white_wall_banner daylight_detector red,chiseled_red,cut_red+sandstone red_sandstone_stairs
red_sandstone_slab red_sandstone_slab spruce_fence_gate birch_fence_gate jungle_fence_gate
dark_oak_fence_gate acacia_fence_gate spruce_fence birch_fence jungle_fence dark_oak_fence
acacia_fence spruce_door birch_door jungle_door acacia_door dark_oak_door end_rod chorus_plant
chorus_flower purpur_block purpur_pillar purpur_stairs purpur_slab purpur_slab end_stone_bricks
beetroots dirt_path end_gateway repeating_command_block chain_command_block frosted_ice magma_block
nether_wart_block red_nether_bricks bone_block structure_void observer
{" ".join(f"{dye}_shulker_box" for dye in _DYES.split(","))}
{" ".join(f"{dye}_glazed_terracotta" for dye in _DYES.split(","))}
{_DYES}+concrete {_DYES}+concrete_powder block_253 block_254 structure_block
""".split()

# Structures and Litematica's files of that time hold names. {} is the kind, from the properties.
_RENAMINGS = """
grass:grass_block tallgrass:short_grass deadbush:dead_bush double_plant:tall_grass
yellow_flower:dandelion red_flower:poppy waterlily:lily_pad reeds:sugar_cane web:cobweb
snow:snow_block snow_layer:snow flowing_water:water flowing_lava:lava stonebrick:stone_bricks
hardened_clay:terracotta stained_hardened_clay:{}_terracotta wool:{}_wool carpet:{}_carpet
concrete:{}_concrete concrete_powder:{}_concrete_powder stained_glass:{}_stained_glass
stained_glass_pane:{}_stained_glass_pane planks:{}_planks log:{}_log log2:{}_log
leaves:{}_leaves leaves2:{}_leaves wooden_slab:{}_slab double_wooden_slab:{}_slab
stone_slab:{}_slab double_stone_slab:{}_slab stone:{} dirt:{} sand:{} fence:oak_fence
fence_gate:oak_fence_gate wooden_door:oak_door trapdoor:oak_trapdoor bed:red_bed
wooden_button:oak_button wooden_pressure_plate:oak_pressure_plate portal:nether_portal
lit_pumpkin:jack_o_lantern noteblock:note_block quartz_ore:nether_quartz_ore
end_bricks:end_stone_bricks
"""
_RENAMED = {old: new for old, _, new in (pair.partition(":") for pair in _RENAMINGS.split())}


def numbered_blocks(codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """From uint16 `number << 4 | data`: the names that occur, and uint16 indices into them."""
    is_used = np.zeros(1 << 16, bool)
    is_used[codes] = True
    used = np.flatnonzero(is_used)
    indices = np.zeros(1 << 16, np.uint16)
    indices[used] = np.arange(len(used), dtype=np.uint16)
    return [_name(*divmod(code, 16)) for code in used.tolist()], indices[codes]


def nibbles(tag: Any) -> np.ndarray:
    """The halves of an array's bytes, the low one first."""
    data = unsigned(tag)
    return np.stack([data & 15, data >> 4], axis=1).ravel()


def unsigned(tag: Any) -> np.ndarray:
    return np.asarray(tag).astype(np.int8, casting="equiv").view(np.uint8).astype(np.uint16)


def renamed(name: str, properties: Mapping[str, Any]) -> str:
    if (pattern := _RENAMED.get(short := name.removeprefix("minecraft:"))) is None:
        return name
    kind = str(properties.get("color") or properties.get("variant") or short)
    return "minecraft:" + pattern.format("light_gray" if kind == "silver" else kind)


def _name(number: int, data: int) -> str:
    if number >= len(_BLOCKS):
        return f"mod:block_{number}"
    choices, _, ending = _BLOCKS[number].partition("+")
    kinds = choices.split(",")
    return f"minecraft:{kinds[data % len(kinds)]}_{ending}".removesuffix("_")
