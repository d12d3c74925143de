"""The ground shader as node groups. core/formats/godot/ground.gdshader is its twin.

A group is named after all that it is made from and never changed, so all terrains share them.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import bpy

from ...core.materials import blending
from ...core.materials.surfaces import surface_of
from ...core.materials.textures import TextureSet
from ...core.support.images import encode_image
from ...core.tiles.content import Texture
from .nodes import Graph, Wire
from .shading import ROLE, packed_image

PREFIX = ".QuadTerra Ground 1"
"""Raise the number when the groups change, or saved files would keep their old ones."""
_ONES = 1.0, 1.0, 1.0


def _shared(make: Callable[..., Any]) -> Callable[..., Any]:
    """`make` gets the name that its other arguments lead to, unless the file has that group."""

    @wraps(make)
    def find(*arguments: Any) -> Any:
        words = (a.pattern if isinstance(a, TextureSet) else f"{a:d}" for a in arguments)
        name = " ".join([PREFIX, make.__name__.strip("_").title(), *words])
        if not (group := bpy.data.node_groups.get((name, None))):  # pyright: ignore
            group = make(name, *arguments)
            group[ROLE] = "ground"
        return group

    return find


@_shared
def sides(name: str) -> Any:
    """The weights of the projections along x, y and z."""
    graph, (normal,) = Graph.group(name, normal=tuple)
    sizes = graph.math("ABSOLUTE", normal).split()
    weights = graph.vector(*(graph.math("POWER", n, blending.SIDE_SHARPNESS) for n in sizes))
    weights = weights / graph.math("DOT_PRODUCT", weights, _ONES)
    weights = graph.math("MAXIMUM", weights - blending.SIDE_CUTOFF, 0.0)
    return graph.returning(sides=weights / graph.math("DOT_PRODUCT", weights, _ONES))


@_shared
def layer(name: str, textures: TextureSet, has_relief: bool) -> Any:
    """Adds one material to three running sums. `totals` holds score, roughness and weight."""
    graph, inputs = Graph.group(
        name,
        **{"color": tuple, "roughness": float, "size": float, "shuffle": float, "seed": float},
        **{"weight": float, "sides": tuple, "colors": tuple, "bumps": tuple, "totals": tuple},
    )
    tint, roughness, size, shuffle, seed, weight, shares, colors, bumps, totals = inputs
    # Waiting for the sums makes Cycles finish one layer before the next, or its stack overflows.
    position = graph.node("NewGeometry")[0] + totals * 1e-30
    place = position / size
    patch = _wave(place * blending.PATCH_FREQUENCY) * (blending.PATCH_STEPS / 2)
    even, odd = graph.math("FLOOR", patch + 0.5), graph.math("FLOOR", patch) + 0.5
    shifts = [step * shuffle * tuple(2 * n for n in blending.PATCH_SHIFT) for step in (even, odd)]
    odd_share = graph.math("PINGPONG", patch, 0.5) * 2.0

    x, y, z = place.split()
    side, sums = _side(textures, has_relief), []
    for axes, share in zip(("yz", "xz", "xy"), shares.split(), strict=True):
        across = graph.vector(*({"x": x, "y": y, "z": z}[axis] for axis in axes))
        color, height, relief = graph.call(side, across, *shifts, odd_share)
        right, up, rough = relief.split()
        slopes = dict(zip(axes, (right, up), strict=True))
        bump = graph.vector(*(slopes.get(axis, 0.0) for axis in "xyz"))
        own = color, bump, graph.vector(height, rough)
        sums = [
            graph.math("MULTIPLY_ADD", v, share, sums[n] if sums else 0.0)
            for n, v in enumerate(own)
        ]
    color, bump, (height, rough, _) = sums[0], sums[1], sums[2].split()

    lift = _wave(position * blending.BLEND_FREQUENCY + seed) * blending.BLEND_BY_WAVE
    lift = graph.math("POWER", 2.0, (height - 0.5) * blending.BLEND_BY_HEIGHT + lift)
    score = graph.math("POWER", weight * lift, blending.BLEND_SHARPNESS)
    color = color * tint / surface_of(textures).mean_color
    return graph.returning(
        colors=color * score + colors,
        bumps=bump * score + bumps,
        totals=graph.vector(score, rough * roughness * score, weight) + totals,
    )


@_shared
def finish(name: str) -> Any:
    """Gives the rest of the weight to the baked colour, and fades to that with distance."""
    graph, (baked, normal, fade, colors, bumps, totals) = Graph.group(
        name, baked=tuple, normal=tuple, fade=float, colors=tuple, bumps=tuple, totals=tuple
    )
    score, roughness, weight = totals.split()
    rest = graph.math("SUBTRACT", 1.0, weight).clamped()
    whole = score + graph.math("POWER", rest, blending.BLEND_SHARPNESS)
    far = graph.node("CameraData")[2] / fade
    near = (graph.math("SUBTRACT", 1.0, far) / (1 - blending.FADE_START)).clamped() / whole
    position = graph.node("NewGeometry")[0]
    first, *others = (_wave(position * frequency) for frequency in blending.MOTTLE_FREQUENCIES)
    mottle = sum(others, first) * blending.MOTTLE + 1.0
    color = (colors * mottle - baked * score) * near + baked
    return graph.returning(
        color=graph.math("MINIMUM", color, 1.0),
        roughness=((roughness - score) * near + 1.0).clamped(),
        normal=graph.math("NORMALIZE", bumps * near + normal),
    )


@_shared
def _side(name: str, textures: TextureSet, has_relief: bool) -> Any:
    """One projection: two shifted copies of the images, of which the higher shows."""
    graph, (place, even, odd, share) = Graph.group(
        name, place=tuple, even=tuple, odd=tuple, share=float
    )
    places, albedo = (place + even, place + odd), _image(textures, "albedo")
    (color, height), (other, rival) = (graph.node("TexImage", p, image=albedo) for p in places)
    lead = (share - 0.5) * blending.PATCH_SHARPNESS + (rival - height) * blending.PATCH_BY_HEIGHT
    share = (lead + 0.5).clamped()
    if has_relief:
        image, mean = _image(textures, "relief"), surface_of(textures).mean_roughness
        relief = graph.mix(*(graph.node("TexImage", p, image=image)[0] for p in places), share)
        relief = graph.math("MULTIPLY_ADD", relief, (2.0, 2.0, 1 / mean), (-1.0, -1.0, 0.0))
    else:
        relief = graph.vector(0.0, 0.0, 1.0)
    return graph.returning(
        color=graph.mix(color, other, share), height=graph.mix(height, rival, share), relief=relief
    )


@_shared
def _waves(name: str) -> Any:
    """From -1 to 1. Unlike Blender's noise, any shader language gives the same."""
    graph, (place,) = Graph.group(name, place=tuple)
    warp = 0.0
    for turn in blending.WAVE_TURN, blending.WAVE_SECOND_TURN:
        warp = graph.math("SINE", graph.math("CROSS_PRODUCT", place, turn) + warp)
        warp *= blending.WAVE_WARP
    waves = graph.math("SINE", place + warp)
    return graph.returning(wave=graph.math("DOT_PRODUCT", waves, (1 / 3, 1 / 3, 1 / 3)))


def _wave(place: Wire) -> Wire:
    return place.graph.call(_waves(), place)[0]


def _image(textures: TextureSet, role: str) -> Any:
    name = f"{PREFIX} {role.title()} {textures.pattern}"
    if image := bpy.data.images.get((name, None)):  # pyright: ignore
        return image
    png = encode_image(getattr(surface_of(textures), role), "png")
    return packed_image(name, Texture(png, "png"), role == "relief")
