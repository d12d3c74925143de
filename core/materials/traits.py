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

UNDRAWN = "undrawn"
"""Too small for a cube, like a flower. It is drawn as air, or as the water above or beside it."""
COVERING = "covering"
"""Of something undrawn, like snow or a carpet: the opaque voxel under it is drawn in its colour."""
WATERLOGGED = "waterlogged"
"""Of something undrawn, like kelp: it is drawn as water even where none touches it."""
DRAWING_TRAITS = UNDRAWN, COVERING, WATERLOGGED
