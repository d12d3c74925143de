"""Materials, the palette, traits, section marks, and the colours of biomes and blocks."""
