"""How a sample was made. A write never replaces data of a higher fidelity."""

from enum import IntEnum


class Fidelity(IntEnum):
    NONE = 0
    BIOME_ONLY = 1
    BIOME_ONLY_SIMULATE_HEIGHT = 2
    SURFACE = 3
    FEATURES = 4
    SERVER = 5
