"""An endless, seeded landscape: continents, ridges cut by gullies, and a seabed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...settings.generating import LandscapeSettings
from ...support.errors import QuadTerraError
from ..fidelity import Fidelity
from .noise import Noise, smoothstep

_BATCH = 1 << 14
_GULLY_OCTAVES = {Fidelity.BIOME_ONLY_SIMULATE_HEIGHT: 4, Fidelity.SURFACE: 9}


@dataclass(frozen=True)
class Landscape:
    """Positions and heights are in metres."""

    seed: int = 0
    preset: str = "island"
    scale: float = 8000.0
    """The width of the island with its sea, and about that of a mountain range."""
    relief: float = 800.0
    """About the height of the highest peaks above `base`."""
    base: float = 0.0
    """The level of the sea, or of the valleys where there is none."""
    centre: tuple[float, float] = (0.0, 0.0)
    """Where the island lies."""

    def __post_init__(self) -> None:
        LandscapeSettings(seed=self.seed, preset=self.preset)
        if not (self.scale > 0 and self.relief > 0):
            raise QuadTerraError(
                f"The scale is {self.scale} and the relief {self.relief}", "lengths"
            )

    @property
    def sea_level(self) -> float:
        return -np.inf if self.preset == "mountains" else self.base

    def ground(
        self, x: np.ndarray, y: np.ndarray, spacing: float, fidelity: Fidelity = Fidelity.SURFACE
    ) -> np.ndarray:
        """The land and the sea's floor, without what samples this far apart could not show."""

        def heights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return self._heights(x, y, spacing / self.scale, fidelity)

        return self.base + self.relief * self._in_batches(heights, x, y)

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.seed)

    def _in_batches(
        self, field: Callable[[np.ndarray, np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """A field of positions in units of `scale`, in pieces that fit the processor's cache."""
        x, y = np.broadcast_arrays(x, y)
        values, x, y = np.empty(x.shape, np.float32), x.ravel(), y.ravel()
        x, y = (x - self.centre[0]) / self.scale, (y - self.centre[1]) / self.scale
        for start in range(0, x.size, _BATCH):
            batch = slice(start, start + _BATCH)
            values.ravel()[batch] = field(x[batch], y[batch])
        return values

    def _wetness(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return 0.55 * self.noise.fractal(x * 1.7, y * 1.7, 30, 2)

    def _land(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Negative at sea, and about 1 far inland."""
        if self.preset == "island":
            reach = (x * x + y * y).astype(np.float32)
            coast = 0.42 * self.noise.fractal(x * 3.6, y * 3.6, 1, 3)
            return 1 - np.sqrt(reach + 0.002) / 0.36 + coast * smoothstep(1.6 - reach / 0.16)
        land = self.noise.fractal(x * 0.7, y * 0.7, 1, 4)
        return 0.75 + 0.3 * land if self.preset == "mountains" else 0.15 + land

    def _massif(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The smooth shape that the gullies are cut into."""
        land, waves = self._land(x, y), self.noise.smooth(x * 2.6, y * 2.6, 10)
        ridges = np.maximum(1.1 - np.sqrt(waves * waves + 0.012), 0)
        peaks = 0.8 + 0.3 * self.noise.smooth(x * 6.5, y * 6.5, 11)
        if self.preset == "island":
            # Whatever the seed, a summit.
            ridges += (1.05 - ridges) * 0.7 * smoothstep(2.2 * land - 1)
        inland = smoothstep((land + 0.05) / 1.05)
        # The shallows go on as the shore does, and drop to a level floor, which merges.
        out = np.clip(land / -0.3, 0, 1)
        plain = 0.13 * np.clip(land, -0.3, 1) * (1 - out) * (1 - out) - 0.08 * smoothstep(out)
        return plain + 0.85 * inland * (0.15 + 0.85 * ridges * ridges) * peaks

    def _heights(
        self, x: np.ndarray, y: np.ndarray, spacing: float, fidelity: Fidelity
    ) -> np.ndarray:
        heights = self._massif(x, y)
        if fidelity <= Fidelity.BIOME_ONLY:
            return np.minimum(heights, 0.01)
        step = 0.002
        east = (self._massif(x + step, y) - heights) / step
        north = (self._massif(x, y + step) - heights) / step
        # Gullies run down the slope. Each octave follows the slopes that the last one made, so
        # they branch, and spares its crests and floors, so those stay sharp.
        depth = 0.012 + 0.05 * smoothstep(heights * 3.5)
        if self.preset != "mountains":
            depth *= smoothstep(heights * 30 + 1.6)  # Past the shallows, the seabed is smooth.
        share = smoothstep(np.sqrt(east * east + north * north) / 2.2)
        crest, frequency = np.clip(heights * 2.6 - 1, -1, 1), 11.0
        for octave in range(_GULLY_OCTAVES[min(fidelity, Fidelity.SURFACE)]):
            if (shown := min(0.5 / (frequency * spacing) - 1, 1)) <= 0:
                break
            # The constant keeps gullies from pinching together where the ground is level.
            slope = np.sqrt(east * east + north * north + 0.4)
            across, along = -north / slope, east / slope
            wave, turn = self.noise.stripes(x * frequency, y * frequency, across, along, octave)
            crest += (0.7 * wave - crest) * share
            heights += shown * depth * (crest + 0.2)
            push = np.clip(turn * 4, -1, 1) * depth * (-4.0 * frequency)
            east, north = east + push * across, north + push * along
            share = (1 - (1 - share) ** 2) * smoothstep(abs(turn) * 2.2 + 0.15)
            depth, frequency = depth * 0.47, frequency * 2
        if fidelity >= Fidelity.FEATURES and spacing < 0.002:
            crowns = abs(self.noise.smooth(x * 300, y * 300, 50))
            wooded = smoothstep(8 * self._wetness(x, y)) * smoothstep(40 * heights - 1)
            heights += 0.015 * crowns * wooded * smoothstep(4 - 10 * heights)
        return heights
