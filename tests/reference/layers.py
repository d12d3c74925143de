"""Layers worked out on whole arrays in float64, with none of the code under test."""

import numpy as np


def weight(shape, x, y, radius, falloff, strength=1.0):
    north, east = np.indices(shape)
    depth = radius - np.hypot(east - x, north - y)
    t = np.clip(depth / falloff, 0, 1) if falloff else (depth >= 0) * 1.0
    return t * t * (3 - 2 * t) * strength


def sculpted(ground, strokes):
    """Each stroke is (what, x, y, radius, falloff, metres)."""
    heights = ground.copy()
    for what, x, y, radius, falloff, metres in strokes:
        share = weight(ground.shape, x, y, radius, falloff)
        if what == "raise":
            heights += share * metres
        elif what == "flatten":
            heights += share * (metres - heights)
        elif what == "hole":
            heights[share > 0] = np.nan
        else:
            heights[share > 0] = ground[share > 0]
    return heights


def straight_road(ground, cell, start, end, level, slope, bank):
    """A road at one height, whose bed and shoulders reach `level` metres from its middle."""
    north, east = np.indices(ground.shape) * cell
    way = np.subtract(end[:2], start[:2])
    t = np.clip(((east - start[0]) * way[0] + (north - start[1]) * way[1]) / (way @ way), 0, 1)
    beyond = np.hypot(east - start[0] - t * way[0], north - start[1] - t * way[1]) - level
    room = np.maximum(beyond, 0) * np.tan(np.radians(slope))
    fade = np.clip((bank - beyond) / (0.4 * bank), 0, 1)
    goal = np.clip(ground, start[2] - room, start[2] + room)
    return ground + (goal - ground) * fade * fade * (3 - 2 * fade)


def block(ground, cell, x, y, side, metres):
    north, east = np.indices(ground.shape) * cell
    return ground + metres * (np.maximum(abs(east - x), abs(north - y)) <= side / 2)
