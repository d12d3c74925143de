"""The numbers of the ground shader, which Blender's nodes and Godot's code both take from here.

docs/textures.md tells the method.
"""

from .palette import Palette

MAX_LAYERS = 16
"""The textured materials of one tile. Any weaker ones show their baked colour."""

SIDE_SHARPNESS = 8.0
"""The power of the normal that weighs the three projections."""
SIDE_CUTOFF = 0.04
"""A projection that weighs less is left out."""

PATCH_FREQUENCY = 0.9
PATCH_STEPS = 3.2
"""An image is shifted anew wherever a wave, times this, passes a whole number (Quilez 2015)."""
PATCH_SHIFT = 0.381, 0.237, 0.0
PATCH_SHARPNESS = 5.0
PATCH_BY_HEIGHT = 1.5

BLEND_SHARPNESS = 5.0
BLEND_BY_HEIGHT = 3.0
"""The doublings of a material's weight from its lowest texel to its highest."""

LARGE_SCALE = 8.3
"""A copy that is this much larger gives shape to distant ground, and patches to wide blends."""
LARGE_STRENGTH = 0.75
LARGE_DISTANCE = 11.0
"""In images' widths: where it reaches that strength."""
LARGE_HEIGHT = 0.8

WAVE_TURN = 0.83, 0.47, 0.61
WAVE_SECOND_TURN = -0.37, 0.71, 0.53
WAVE_WARP = 1.4
MOTTLE_FREQUENCIES = 0.011, 0.047, 0.19
"""In radians to the metre. Slow waves of light and hue keep wide areas from looking flat."""
MOTTLE = 0.17, 0.14, 0.11

MIRRORED = 0.04
"""The share of light that smooth ground mirrors head on. Rough ground shades its own glints."""
FADE_START = 0.4
"""Of `fade_distance`."""


def fade_distance(palette: Palette) -> float:
    """The metres from which only the baked colour shows."""
    return 250 * max([4.0, *(m.textures.size for m in palette if m.textures)])
