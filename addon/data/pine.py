"""The tree that a scatter starts with, until the user has chosen another."""

import math

import numpy as np

from ...core.layers.models import ModelMaterial, ModelPart, SceneModel
from ...core.support.images import encode_image

HEIGHT, RADIUS, LOWEST_BOUGH = 13.0, 3.2, 3.2
BOUGHS = 64
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
PIXELS = 128


def pine() -> SceneModel:
    angles = np.arange(6, dtype=np.float64) * math.tau / 6
    points = [*np.c_[0.3 * np.cos(angles), 0.3 * np.sin(angles), [-0.5] * 6], (0, 0, HEIGHT - 1)]
    fan = [(n, (n + 1) % 6, 6) for n in range(6)]
    trunk = SceneModel.of("Bark", points, fan, color=(0.09, 0.055, 0.035, 1))
    return SceneModel("Pine", (*trunk.parts, _crown()))


def _crown() -> ModelPart:
    """A spiral of drooping kites, each folded along its twig."""
    random, numbers = np.random.default_rng(0), np.arange(BOUGHS, dtype=np.int32)
    down = ((numbers / (BOUGHS - 1)) ** 0.85)[:, None]
    lengths = (0.5 + (RADIUS - 0.5) * down) * random.uniform(0.8, 1.1, down.shape)
    # The root, the right corner, the tip and the left corner, in lengths.
    out, across, drop = np.array([(0, 0, 0), (0.68, -0.36, 0.5), (1, 0, 0.48), (0.68, 0.36, 0.5)]).T
    heading = np.exp(1j * GOLDEN_ANGLE * numbers)[:, None]
    plan = heading * lengths * (out + 1j * across)
    heights = HEIGHT - (HEIGHT - LOWEST_BOUGH) * down - lengths * drop * (2.2 - 1.2 * down**0.3)
    positions = np.stack([plan.real, plan.imag, heights], axis=-1).reshape(-1, 3)
    # Lit as one cone, or the crown would glitter.
    normals = np.c_[0.6 * np.real(heading), 0.6 * np.imag(heading), np.full(BOUGHS, 0.8)]
    normals = normals.repeat(4, axis=0)
    triangles = (4 * numbers[:, None, None] + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    uvs = np.tile(np.c_[0.5 + across / 0.72, out], (BOUGHS, 1))
    images = {"color": encode_image(_bough(random), "png")}
    needles = ModelMaterial("Needles", (1, 1, 1, 1), 1, alpha_mode="mask", images=images)
    return ModelPart(positions, triangles, normals, needles, uvs)


def _bough(random: np.random.Generator) -> np.ndarray:
    """RGBA, with the root at the top: shoots that slant away from a twig, and pale outwards."""
    out, across = np.mgrid[0 : 1 : PIXELS * 1j, -1 : 1 : PIXELS * 1j]
    to_edge = abs(across) / np.maximum(np.minimum(out / 0.68, (1 - out) / 0.32), 0.01)
    shoot = abs(np.sin(40 * (out - 0.25 * abs(across)) + (across > 0)))
    grain = random.uniform(-1, 1, out.shape)
    is_solid = to_edge + 0.12 * grain < 0.35 + 0.6 * shoot
    # No bough shows these corners. If they were clear, mipmaps would strip far trees bare.
    is_solid |= to_edge > 1.12
    light = (0.5 + 0.55 * out) * (0.75 + 0.3 * shoot + 0.15 * grain)
    return np.dstack([light[..., None] * (78, 108, 58), 255 * is_solid]).astype(np.uint8)
