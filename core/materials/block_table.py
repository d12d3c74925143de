"""What Minecraft's blocks look like and do, by the words in their names.

A phrase matches whole words anywhere in a name, in the singular or the plural, so `oak` covers its
planks, stairs and doors. With `=` in front it matches only the whole name.
"""

# phrase,phrase:RRGGBB[AA], or a biome's tint. The first match decides.
COLORS = """
potted,flower_pot:7c4536 decorated_pot:8a4e3c cauldron,hopper,anvil:464547
=water,bubble_column:water =grass_block,=grass,short_grass,tall_grass,fern,=bush:grass
spruce_leaves:3d5e3d birch_leaves:526d37 cherry_leaves:e5adc2 pale_oak_leaves:757a73
flowering_azalea:70793f azalea:5e772e leaves,=vine:foliage
mangrove_roots:4a3b26 sapling,propagule:4a6f28 seagrass:2f6d10 dried_kelp:323a26 kelp:56822a
lava:d85a12 magma:8e3f1f soul_fire:33c1c5 =fire:e08c28 campfire:8a5f34
barrier,structure_void,=light,moving_piston:ffffff10 nether_portal:590bc0c0
end_portal_frame:5b7861 end_portal,end_gateway:0b0f14
tinted_glass:2c262ec0 glass:d0e8ec50 packed_ice:8db4fa blue_ice:74a7fd ice:91b7fdc0
slime:6fc05bb4 honey:fbb934c0 honeycomb:e5941d cobweb:e4e9ea70 =tripwire:8f8f8f50 snow:f5fafa
sea_lantern:acc7be jack_o_lantern:d69834 soul_lantern,soul_torch,soul_wall_torch:6fd0d4
redstone_torch,redstone_wall_torch:c8321e lantern,torch:f0c060 glowstone:d0a560 shroomlight:f09646
ochre_froglight:f5e9b5 verdant_froglight:d3ead0 froglight,end_rod:ebe0e4 beacon:75dcd7
redstone_lamp:5f361e candle:e2cb9d
deepslate_coal:464647 deepslate_iron:6a635e deepslate_copper:5c5d59 deepslate_gold:73664e
deepslate_redstone:68494a deepslate_lapis:4f5a73 deepslate_diamond:536a6a deepslate_emerald:4e6857
nether_gold,nether_quartz:753f39 coal_ore:696969 iron_ore:88817a copper_ore:7c7d78 gold_ore:91856a
redstone_ore:8c6d6d lapis_ore:6b758d diamond_ore:798d8c emerald_ore:6c8873 ancient_debris:5f4038
raw_iron:a6876b raw_copper:9a694f raw_gold:dda92e oxidized:52a284 weathered:6c996e exposed:a17d67
copper,lightning_rod:c06b4f chain:3b4150 iron_bars:888b87 iron,heavy_weighted:dcdcdc
gold,light_weighted,bell:f6d03d diamond:62ede4 emerald:2acb57 lapis:1e438c coal:101010
netherite:423d3f redstone:af1805 amethyst:8561bf quartz:ebe5de resin:ce5a18
stripped_oak:b19056 stripped_spruce:735934 stripped_birch:c4b076 stripped_jungle:ab8454
stripped_acacia:ae5c3b stripped_dark_oak:483824 stripped_mangrove:77362f stripped_cherry:d79194
stripped_pale_oak:f0e8e6 stripped_crimson:89395a stripped_warped:399693 stripped_bamboo:c1ad50
dark_oak_log,dark_oak_wood:3c2e1a pale_oak_log,pale_oak_wood,creaking_heart:574d4b
oak_log,oak_wood:6d5532 spruce_log,spruce_wood:3a2510 birch_log,birch_wood:d8d7d2
jungle_log,jungle_wood:554319 acacia_log,acacia_wood:676056 mangrove_log,mangrove_wood:534229
cherry_log,cherry_wood:36212c crimson_stem,crimson_hyphae:5c191d warped_stem,warped_hyphae:3a3a4d
crimson_nylium,crimson_roots,crimson_fungus,weeping_vines:821f1f nether_wart:720302
warped_nylium,warped_roots,warped_fungus,warped_wart,twisting_vines,nether_sprouts:1f7b70
=bamboo,bamboo_block:6f901d bamboo:c1ad50 dark_oak:422b14 pale_oak:e3d9d8 oak:a2824e spruce:725430
birch:c0af79 jungle:a07350 acacia:a85a32 mangrove:753630 cherry:e2b2ac crimson:653046 warped:2b6863
red_sandstone,red_sand:ba631d soul_sand,soul_soil:4f3c30 sandstone:d8cb9b sand:dbcfa3 gravel:837f7e
clay:a0a6b3 terracotta:985e43 mud_brick,packed_mud:8b694f mud:3c393c podzol:5b3f18 mycelium:6f6265
dirt_path,grass_path:947a41 farmland:60391a coarse_dirt:77553b dirt:866043
pale_moss,pale_hanging_moss:6a7068 =moss_block,moss_carpet:596d2d mossy:6e765e
red_nether_brick:450709 nether_brick:2c151a netherrack:612626 end_stone:dbde9e purpur:a97da9
chorus:6f4f6f crying_obsidian,respawn_anchor:200a3c obsidian,dragon_egg:0f0a18 ender_chest:2c3e40
dark_prismarine:335b4b prismarine:63a297 blackstone:2f2a31 basalt:4c4c50 deepslate:505052
bedrock:555555 granite:956755 diorite:bcbcbc andesite:888888 tuff:6c6d66 calcite:dfe0dc
dripstone:866b5c cobblestone:767676 smooth_stone:9e9e9e stone:7d7d7d brick:966153 sculk:0c2530
dead_bush,leaf_litter,hanging_roots:7a5530 dry_grass:b99e68 dead:827b77 tube_coral:3157ce
brain_coral:cf5b9f bubble_coral:a51aa2 fire_coral:a3232e horn_coral:d8c742 sponge:c3c04a
red_mushroom:c82e2d brown_mushroom:956f51 mushroom:cbc4b9
poppy,rose_bush,red_tulip:a8402c dandelion,sunflower,wildflowers:d0c038 wither_rose:292c17
cornflower,blue_orchid,pitcher:4f86b0 allium,lilac,peony,spore_blossom:b088b8
pink_tulip,pink_petals,cactus_flower:dca0c0 orange_tulip,torchflower,open_eyeblossom:c88a30
tulip,daisy,azure_bluet,lily_of_the_valley:b8cfa8 eyeblossom:6c6265 lily_pad:208030
melon_stem,pumpkin_stem,carrots,potatoes,beetroots,sugar_cane:6fa040 wheat,hay:b09530 cocoa:9a5b28
pumpkin:c47318 melon:6f911e cactus:557f2b berry_bush,firefly_bush:3c5a34 lichen:70837a
dripleaf,cave_vines,sea_pickle:66802e frogspawn:695a52
bone,skeleton,skull,egg,target,ghast:dcd8c4 head:6f6f5a bee_nest,beehive,scaffolding:bf9a50
chest,barrel,bookshelf,crafting_table,cartography_table,fletching_table,lectern,loom:8f6c3a
composter,ladder,sign,tripwire_hook,daylight_detector:8a6c40 note_block,jukebox:5a3a28
enchanting_table:7a3a48 smithing_table,heavy_core:393a46 spawner,vault:2c3c4a rail:7d6f58
tnt:b5402f cake:eed8c8
furnace,smoker,dispenser,dropper,observer,piston,crafter,stonecutter,grindstone,lever:6b6a68
repeater,comparator,lodestone,brewing_stand,conduit:9a9390 shulker_box:8b608b
command_block:b5886c structure_block,jigsaw,test_block,test_instance_block:584a5a
"""

# As wool and as terracotta.
DYES = {
    "white": (0xE4E7E8, 0xD1B2A1),
    "light_gray": (0x8A8A82, 0x876A61),
    "gray": (0x3C4144, 0x392A23),
    "black": (0x121317, 0x251610),
    "brown": (0x6C4325, 0x4D3323),
    "red": (0x9B2522, 0x8F3D2E),
    "orange": (0xEB6F0D, 0xA15325),
    "yellow": (0xF5BE21, 0xBA8523),
    "lime": (0x6AB319, 0x677534),
    "green": (0x50671E, 0x4C532A),
    "cyan": (0x15838E, 0x565B5B),
    "light_blue": (0x33A2D3, 0x716C89),
    "blue": (0x323598, 0x4A3B5B),
    "purple": (0x7227A8, 0x764656),
    "magenta": (0xB63DAE, 0x95586C),
    "pink": (0xE580A2, 0xA14E4E),
}
DYED = "wool carpet concrete terracotta stained_glass bed banner candle shulker_box"

EMITTING = """
lava =fire soul_fire lantern torch glowstone shroomlight froglight end_rod beacon nether_portal
campfire conduit crying_obsidian
"""
METALLIC = "iron_block gold_block =copper_block waxed_copper_block netherite_block"

_PLANTS = """
sapling propagule =wheat carrots potatoes beetroots melon_stem pumpkin_stem sugar_cane =nether_wart
berry_bush vine =kelp =red_mushroom =brown_mushroom crop
"""

_SMALL = f"""
{_PLANTS} =fire soul_fire =grass short_grass tall_grass dry_grass fern bush seagrass kelp_plant
poppy dandelion sunflower wildflowers wither_rose cornflower orchid pitcher allium lilac peony
blossom eyeblossom tulip daisy azure_bluet lily_of_the_valley petals torchflower cactus_flower
leaf_litter lichen hanging_roots hanging_moss crimson_roots warped_roots fungus sprouts
small_dripleaf coral sculk_vein frogspawn torch rail button lever pressure_plate tripwire
redstone_wire sign banner cobweb =snow structure_void =light big_dripleaf_stem
"""

# trait: (phrases that give it, phrases that take it away again)
TRAITS = {
    "contact_damage": ("lava magma", ""),
    "random_ticks": (
        f"""{_PLANTS} =grass_block mycelium nylium farmland leaves cactus =bamboo cocoa
        chorus_flower budding_amethyst""",
        "potted",
    ),
    "circuit": (
        """redstone repeater comparator lever button observer piston dispenser dropper hopper
        daylight_detector target note_block sculk_sensor crafter bulb""",
        "ore",
    ),
    "plate": ("pressure_plate tripwire", ""),
    "block_entity": (
        """chest barrel shulker_box furnace smoker hopper dispenser dropper crafter brewing_stand
        beacon conduit enchanting_table lectern jukebox sign banner bed bell campfire beehive
        bee_nest comparator daylight_detector spawner vault skull head command_block jigsaw
        structure_block chiseled_bookshelf shelf decorated_pot suspicious sculk_sensor
        sculk_catalyst sculk_shrieker creaking_heart =end_portal end_gateway moving_piston""",
        "piston_head",
    ),
    "fire": ("=fire soul_fire campfire", ""),
    "spawner": ("spawner", ""),
    "rail": ("rail", ""),
    "no_collision": (
        f"""{_SMALL} =water bubble_column =lava powder_snow nether_portal =end_portal
        end_gateway""",
        "potted coral_block cauldron wall_hanging_sign",
    ),
    "undrawn": (
        f"""{_SMALL} carpet ladder lily_pad sea_pickle candle potted flower_pot amethyst_bud
        amethyst_cluster repeater comparator resin_clump""",
        # Mods name whole blocks after flowers.
        "cake block casing log wood planks leaves bricks stairs slab",
    ),
    "covering": ("=snow carpet", "block"),
    "waterlogged": ("=kelp kelp_plant seagrass coral", "dead block"),
}
