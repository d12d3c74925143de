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
from .nodes import Graph, Operand, Wire
from .shading import ROLE, packed_image

PREFIX = ".QuadTerra Ground 2"
"""Raise the number when the groups change, or saved files would keep their old ones."""
_X, _Y, _Z, _ONES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (1.0, 1.0, 1.0)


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
def shared_inputs(name: str, picks_one: bool) -> Any:
    """The weights of the projections along x, y and z, and the slow waves of colour.

    Cycles averages many samples, so each may pick one projection by chance, for a third of the
    work. EEVEE needs the same projection in neighbouring pixels, to choose its mipmaps.
    """
    graph, (normal,) = Graph.group(name, normal=tuple)
    sizes = graph.math("ABSOLUTE", normal).split()
    weights = graph.vector(*(graph.math("POWER", n, blending.SIDE_SHARPNESS) for n in sizes))
    weights = weights / graph.math("DOT_PRODUCT", weights, _ONES)
    weights = graph.math("MAXIMUM", weights - blending.SIDE_CUTOFF, 0.0)
    weights = weights / graph.math("DOT_PRODUCT", weights, _ONES)
    if picks_one:
        (x, y, _), chance = weights.split(), graph.node("TexWhiteNoise", _position(graph))[0]
        first, upright = (graph.math("LESS_THAN", chance, limit) for limit in (x, x + y))
        weights = graph.vector(first, upright - first, graph.math("SUBTRACT", 1.0, upright))
    first, *others = (_wave(_position(graph) * rate) for rate in blending.MOTTLE_FREQUENCIES)
    return graph.returning(sides=weights, mottle=sum(others, first) * blending.MOTTLE)


@_shared
def layer(name: str, textures: TextureSet, has_relief: bool, picks_one: bool) -> Any:
    """Adds one material to three running sums. `totals` holds score, roughness and weight."""
    graph, inputs = Graph.group(
        name,
        **{"color": tuple, "roughness": float, "size": float, "shuffle": float, "weight": float},
        **{"sides": tuple, "mottle": tuple, "colors": tuple, "bumps": tuple, "totals": tuple},
    )
    tint, roughness, size, shuffle, weight, shares, mottle, colors, bumps, totals = inputs
    # Waiting for the sums makes Cycles finish one layer before the next, or its stack overflows.
    place = graph.math("MULTIPLY_ADD", totals, 1e-30, _position(graph)) / size
    region = _wave(place * blending.PATCH_FREQUENCY) * (blending.PATCH_STEPS / 2)
    shift = shuffle * tuple(2 * n for n in blending.PATCH_SHIFT)
    even, odd = graph.math("FLOOR", region + 0.5), graph.math("FLOOR", region) + 0.5
    lead = (graph.math("PINGPONG", region, 0.5) - 0.25) * (2 * blending.PATCH_SHARPNESS)
    far = (graph.node("CameraData")[2] / size / blending.LARGE_DISTANCE).clamped()
    shared = even * shift, odd * shift, lead, far * shuffle * blending.LARGE_STRENGTH, shuffle

    def project(right: Operand, up: Operand) -> list[Wire]:
        across = graph.vector(*(graph.math("DOT_PRODUCT", place, way) for way in (right, up)))
        color, height, relief = graph.call(_side(textures, has_relief), across, *shared)
        x, y, rough = relief.split()
        return [color, x * right + y * up, graph.vector(height, rough)]

    x, y, z = shares.split()
    if picks_one:
        color, bump, rest = project(graph.vector(y + z, x), graph.vector(0.0, z, x + y))
    else:
        views = project(_Y, _Z), project(_X, _Z), project(_X, _Y)
        color, bump, rest = (a * x + b * y + c * z for a, b, c in zip(*views, strict=True))
    height, rough, _ = rest.split()
    color *= graph.math("MULTIPLY_ADD", mottle, shuffle, 1.0)
    lift = graph.math("POWER", 2.0**blending.BLEND_BY_HEIGHT, height)
    score = graph.math("POWER", weight * lift, blending.BLEND_SHARPNESS)
    return graph.returning(
        colors=graph.math("MULTIPLY_ADD", color * tint, score, colors),
        bumps=graph.math("MULTIPLY_ADD", bump, score, bumps),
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
    color = (colors - baked * score) * near + baked
    return graph.returning(
        color=graph.math("MINIMUM", color, 1.0),
        roughness=((roughness - score) * near + 1.0).clamped(),
        normal=graph.math("NORMALIZE", bumps * near + normal),
    )


@_shared
def _side(name: str, textures: TextureSet, has_relief: bool) -> Any:
    """One projection: two shifted copies of the images, the higher showing, and a large one."""
    graph, (place, even, odd, lead, far, shuffle) = Graph.group(
        name, place=tuple, even=tuple, odd=tuple, lead=float, far=float, shuffle=float
    )
    surface, places = (
        surface_of(textures),
        (place + even, place + odd, place / blending.LARGE_SCALE),
    )
    image = _image(textures, "albedo")
    colors, heights = zip(*(graph.node("TexImage", p, image=image) for p in places), strict=True)
    share = ((heights[1] - heights[0]) * blending.PATCH_BY_HEIGHT + lead + 0.5).clamped()
    color = graph.mix(colors[0], colors[1], share) / surface.mean_color
    color *= graph.math("MULTIPLY_ADD", colors[2] / surface.mean_color - 1.0, far, 1.0)
    height = graph.mix(heights[0], heights[1], share) - 0.5
    height += (heights[2] - 0.5) * shuffle * blending.LARGE_HEIGHT
    relief = graph.vector(*_Z)
    if has_relief:
        image = _image(textures, "relief")
        first, second, large = (graph.node("TexImage", p, image=image)[0] for p in places)
        middle = 0.5, 0.5, 0.0
        relief = (
            graph.mix(first, second, share) - middle + (large - middle) * graph.vector(far, far)
        )
        relief *= 2.0, 2.0, 1 / surface.mean_roughness
    return graph.returning(color=color, height=height, relief=relief)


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


def _position(graph: Graph) -> Wire:
    return graph.node("NewGeometry")[0]


def _wave(place: Wire) -> Wire:
    return place.graph.call(_waves(), place)[0]


def _image(textures: TextureSet, role: str) -> Any:
    name = f"{PREFIX} {role.title()} {textures.pattern}"
    if image := bpy.data.images.get((name, None)):  # pyright: ignore
        return image
    png = encode_image(getattr(surface_of(textures), role), "png")
    return packed_image(name, Texture(png, "png"), role == "relief")
