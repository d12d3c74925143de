"""The traits that QuadTerra gives to materials. Any other string is a trait of the user's."""

ORIGINAL_TRAITS = (
    "contact_damage",
    "random_ticks",
    "circuit",
    "plate",
    "block_entity",
    "fire",
    "spawner",
    "rail",
)
"""In the order of their bits in the section marks."""

NO_COLLISION = "no_collision"
"""Water, plants and whatever else a player walks through."""
