"""One function draws each natural material. No shape is large enough to be known again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .canvas import SIDE, Canvas, Color, blurred, mixed, ramp, wrapped_pixels


class Drawing(NamedTuple):
    color: np.ndarray
    """(3, SIDE, SIDE) sRGB from 0 to 255. The material's colour sets its average."""
    height: np.ndarray
    """In pixels."""
    roughness: np.ndarray
    """About 1. The material's roughness sets its average."""


def grass(canvas: Canvas) -> Drawing:
    tufts, dryness = canvas.noise(90, 30), canvas.noise(420, 50)
    color = ramp(0.5 + 0.2 * canvas.noise(40, 3), (40, 44, 22), (72, 66, 38)).reshape(3, -1)
    height = np.zeros(SIDE * SIDE, np.float32)
    # Blades lean away from the middle of their tuft. Later ones lie higher, and get more light.
    leans = [np.roll(tufts, 3, axis) - np.roll(tufts, -3, axis) for axis in (0, 1)]
    for layer, count in enumerate((22000, 17000, 12000, 7000)):
        x, y = canvas.places(count, tufts * (0.12 * layer))
        down, right = (lean[y, x] * 0.9 + canvas.each(count, -1, 1) for lean in leans)
        along = np.linspace(0, 1, 30, dtype=np.float32)
        angle = np.arctan2(down, right)[:, None] + canvas.each(count, -0.5, 0.5)[:, None] * along
        reach, dx, dy = canvas.each(count, 12, 30)[:, None] * along, np.cos(angle), np.sin(angle)
        kind = 0.36 + 0.11 * dryness[y, x] + canvas.each(count, -0.22, 0.22)
        kind = np.where(canvas.each(count) < 0.06, canvas.each(count, 0.75, 1), kind)
        tones = ramp(kind, (62, 104, 46), (92, 128, 52), (128, 146, 66), (186, 172, 112))
        rise = (layer + canvas.each(count))[:, None] / 4
        light = 0.56 + 0.36 * rise + 0.26 * along
        for side, shade in (1 - along**3, 0.88), (0, 1.0):
            xs, ys = x[:, None] + reach * dx - side * dy, y[:, None] + reach * dy + side * dx
            pixels = wrapped_pixels(xs + SIDE, ys + SIDE)
            height[pixels] = 3 * rise + 2 * along
            for band, tone in zip(color, tones, strict=True):
                band[pixels] = tone[:, None] * (light * shade)
    height = blurred(height.reshape(SIDE, SIDE), 1) * 1.1 + 1.3 * tufts
    color = color.reshape(3, SIDE, SIDE) * (1 + 0.045 * tufts)
    return Drawing(color, height, 1.1 - 0.04 * height)


def rock(canvas: Canvas) -> Drawing:
    x = canvas.x + 9 * canvas.noise(300, 8, 1.7)
    y = canvas.y + 7 * canvas.noise(400, 8, 1.8)
    height = 3.2 * canvas.noise(400, 3, 1.75) + 1.1 * canvas.noise(70, 5, 1.3, stretch=7)
    tone, cracks = 0.07 * canvas.noise(350, 3, 1.0), np.zeros((SIDE, SIDE), np.float32)
    # Blocks, slabs and chips: each is a tilted plane, and only some of their joints are open.
    for columns, rows, depth in (5, 8, 24.0), (13, 25, 8.0), (41, 59, 2.4):
        cells, count = canvas.cells(columns, rows, x, y), columns * rows
        east, south, lift = (canvas.each(count, -1, 1).take(cells.number) for _ in range(3))
        bevel = np.minimum(cells.edge * 9, 1)
        opening = (0.35 + 0.55 * canvas.noise(1400 / columns, 400 / columns)).clip(0, 1)
        plane = 1.5 * east * cells.x + south * cells.y + 0.35 * lift
        height += depth * (plane * bevel + 0.3 * opening * bevel)
        tone += 0.065 * lift * bevel
        cracks += opening * np.maximum(1 - cells.edge * (330 / rows + 3), 0) * (depth / 24) ** 0.5
        x, y = x + 22 * lift, y + 22 * east  # Joints end at those of the larger blocks.
    hollow = ((height - blurred(height, 4)) / 5).clip(-1, 0.7)
    streaks = canvas.noise(160, 8, 1.1, stretch=6).T
    color = ramp(0.5 + tone + 0.04 * streaks, (78, 76, 76), (122, 117, 110), (172, 163, 148))
    color = mixed(color, (140, 116, 90), 0.16 * canvas.noise(330, 12, 1.3, stretch=2))
    lichen = canvas.noise(200, 4, 0.9) + hollow - 1.55
    color = mixed(color, (150, 152, 118), (1.5 * lichen).clip(0, 0.6))
    color *= (1 + 0.24 * hollow + 0.04 * canvas.noise(6, 2)) * (1 - 0.5 * cracks.clip(0, 1))
    return Drawing(color, height, 1 - 0.1 * hollow)


def sand(canvas: Canvas) -> Drawing:
    phase = (canvas.y * 23 + canvas.x * 8) * np.float32(2 * np.pi / SIDE)
    phase = phase + 1.7 * canvas.noise(420, 110, 1.5) + 0.16 * canvas.noise(60, 14)
    ripples = np.sin(phase + 0.55 * np.cos(phase))
    ripples *= (0.62 + 0.3 * canvas.noise(380, 120)).clip(0.05, 1.1)
    grain, patches = canvas.noise(5, 1.5, 0), canvas.noise(380, 14, 1.1)
    height = 1.8 * ripples + 1.6 * canvas.noise(330, 16, 1.9) + 0.12 * grain
    tone = 0.5 + 0.06 * ripples + 0.04 * patches + 0.1 * grain
    color = ramp(tone, (158, 140, 108), (198, 180, 140), (226, 212, 178))
    for count, radius in (1500, 1.8), (90, 5.0):
        kinds = (96, 86, 76), (160, 138, 110), (238, 230, 214)
        color, height = _strewn(color, height, canvas.stones(count, radius, -patches), kinds, 0.1)
    return Drawing(color, height, 1 + 0.04 * grain)


def snow(canvas: Canvas) -> Drawing:
    drifts, grain = canvas.noise(400, 30, 2.1, stretch=1.6), canvas.noise(6, 1.5, 0)
    # The wind cuts the drifts into low steps.
    steps = 1.1 * canvas.noise(300, 9, 1.9, stretch=2.5)
    steps = np.floor(steps) + (steps % 1) ** 4
    crust = (0.5 + 0.4 * canvas.noise(350, 90)).clip(0, 1)
    height = 5 * drifts + 1.7 * steps * crust + 0.3 * canvas.noise(40, 5, 1.3) + 0.06 * grain
    tone = 0.6 + 0.1 * (height - blurred(height, 5)) + 0.04 * drifts + 0.07 * grain
    color = ramp(tone, (208, 217, 232), (231, 235, 242), (243, 244, 246))
    return Drawing(color, height, 1.1 - 0.2 * crust - 0.5 * (grain > 2))


def dirt(canvas: Canvas) -> Drawing:
    damp, grain = canvas.noise(400, 20, 1.2), canvas.noise(7, 1.5, 0.3)
    clods = np.abs(canvas.noise(70, 7, 1.4)) * (0.75 + 0.25 * damp).clip(0.2, 1.3)
    height = 3 * canvas.noise(300, 20, 1.8) + 1.7 * clods + 0.18 * grain
    tone = 0.42 - 0.055 * damp + 0.085 * clods + 0.08 * grain
    color = ramp(tone, (72, 54, 40), (117, 92, 68), (160, 134, 102))
    kinds = (92, 74, 58), (128, 104, 80), (134, 124, 112), (168, 152, 128)
    for count, radius in (7000, 2.6), (1100, 6.0), (70, 15.0):
        color, height = _strewn(color, height, canvas.stones(count, radius, damp / 3), kinds, 0.35)
    return Drawing(color * (1 + 0.025 * grain), height, 1 - 0.03 * damp)


def road(canvas: Canvas) -> Drawing:
    wear, grain = canvas.noise(420, 14, 1.15), canvas.noise(5, 1.5, 0)
    height = 0.9 * canvas.noise(300, 30, 1.8) + 0.14 * grain
    color = ramp(0.5 + 0.06 * wear + 0.13 * grain, (58, 56, 55), (86, 83, 79), (118, 113, 105))
    kinds = (62, 61, 62), (92, 89, 86), (112, 104, 94), (146, 140, 130)
    for count, radius in (42000, 2.2), (3500, 3.8):
        color, height = _strewn(color, height, canvas.stones(count, radius, wear / 6), kinds, 0.2)
    x, y = (place + 8 * canvas.noise(220, 6, 1.6) for place in (canvas.x, canvas.y))
    opening = (0.8 * canvas.noise(450, 150) - 0.45).clip(0, 1)
    cracks = opening * np.maximum(1 - canvas.cells(5, 5, x, y).edge * 55, 0)
    color *= (1 + 0.02 * wear) * (1 - 0.55 * cracks)
    return Drawing(color, height - 2 * cracks, 1 + 0.03 * wear + 0.04 * grain)


def _strewn(
    color: np.ndarray,
    height: np.ndarray,
    stones: tuple[np.ndarray, np.ndarray],
    kinds: tuple[Color, ...],
    shadow: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The colour and the height with these stones on top, each darkening the ground around it."""
    rise, kind = stones
    shaded = color * (1 - shadow * np.minimum(blurred(rise, 2), 1))
    return mixed(shaded, ramp(kind, *kinds), rise * 1.5), height + 0.55 * rise


DRAWINGS: dict[str, Callable[[Canvas], Drawing]] = {
    draw.__name__: draw for draw in (grass, rock, sand, snow, dirt, road)
}
