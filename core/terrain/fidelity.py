"""How a sample was made. A write never replaces data of a higher fidelity."""

from enum import IntEnum


class Fidelity(IntEnum):
    NONE = 0
    BIOME_ONLY = 1
    BIOME_ONLY_SIMULATE_HEIGHT = 2
    SURFACE = 3
    FEATURES = 4
    SERVER = 5

    @property
    def label(self) -> str:
        """A plain name, for an interface."""
        return _WORDS[self][0]

    @property
    def explanation(self) -> str:
        return _WORDS[self][1]


HAND_EDIT = Fidelity.SERVER

_WORDS = [
    ("Empty", "Nothing is known here yet, so anything replaces it"),
    ("Colour Only", "Flat land or sea in the colour of its biome"),
    ("Rough Guess", "The broad shape of the land, good enough for a far horizon"),
    ("Ground", "The real shape of the ground, as from an ordinary heightmap"),
    ("Detailed", "The ground and what stands on it, as from a survey; it replaces ordinary data"),
    ("Final", "Hand edits and finished chunks, which only other final data replaces"),
]
