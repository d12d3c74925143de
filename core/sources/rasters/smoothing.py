"""Inventing heights smoothly: in voids, around a source's edge, and between terraces."""

import numpy as np

from ...terrain.generator.noise import smoothstep

_FADE_WIDTH = 3
FADE_REACH = 6
"""`faded` takes no account of what is farther away than this times 2**depth."""


def filled(heights: np.ndarray, sweeps: int = 8) -> np.ndarray:
    """With a membrane stretched over each patch of NaN. Some sample must be known."""
    # Twice the sweeps on a quarter of the samples: coarse levels converge at little cost.
    levels = range(max(heights.shape).bit_length() + 1)
    return _pushed(heights, [sweeps << min(n, 5) for n in levels])


def faded(values: np.ndarray, depth: int) -> np.ndarray:
    """With NaN replaced by the known values nearby, dying away over 3 * 2**depth samples."""
    width, sweeps = _FADE_WIDTH << depth, [2] * (depth + 1)
    distances = np.where(np.isnan(values), np.float32(width), np.float32(0))
    for _ in range(4):
        steps = np.arange(distances.shape[1], dtype=np.float32)
        distances = np.rot90(np.minimum.accumulate(distances - steps, axis=1) + steps)
    means = _pushed(values, sweeps) / np.maximum(_pushed(values * 0 + 1, sweeps), 1e-20)
    return means * smoothstep(1 - distances / width)


def deterraced(codes: np.ndarray, step: float) -> np.ndarray:
    """A smooth surface that rounds to the same codes. NaN stays, and takes no part."""
    void = np.isnan(codes)
    if void.all():
        return codes
    codes = filled(codes)
    # Just under a half, so that rounding gives the codes back.
    slack = np.where(void, np.inf, 0.499 * step).astype(codes.dtype)
    smooth = _taut(codes, codes - slack, codes + slack)
    smooth[void] = np.nan
    return smooth


def _pushed(values: np.ndarray, sweeps: list[int]) -> np.ndarray:
    """Pull-push (Gortler and others, "The Lumigraph", 1996), with sweeps for each level."""
    void = np.isnan(values)
    if not void.any():
        return values
    guess = _doubled(_pushed(_halved(values), sweeps[1:]), values.shape) if sweeps[1:] else 0
    padded = np.pad(np.where(void, guess, values), 1, "edge")
    flat, width = padded.ravel(), padded.shape[1]
    places = np.flatnonzero(np.pad(void, 1)) - width
    for _ in range(sweeps[0]):
        beside = flat[width - 1 :].take(places) + flat[width + 1 :].take(places)
        flat[width:][places] = (beside + (flat.take(places) + flat[2 * width :].take(places))) / 4
        padded[[0, -1]], padded[:, [0, -1]] = padded[[1, -2]], padded[:, [1, -2]]
    return padded[1:-1, 1:-1]


def _taut(codes: np.ndarray, low: np.ndarray, high: np.ndarray, depth: int = 4) -> np.ndarray:
    """Blur within bounds, coarse levels first so that wide terraces go too."""
    smooth = codes
    if depth and min(codes.shape) > 8:
        coarse = _halved(codes)
        # Only terraces follow the coarse level: it would flatten detail that the codes do have.
        level = _blurred(np.abs(_blurred(codes) - codes)) < (high - low) / 8
        wide = _doubled(_taut(coarse, _halved(low), _halved(high), depth - 1), codes.shape)
        smooth = np.where(level, wide, codes)
    for _ in range(3):
        smooth = np.clip(_blurred(smooth), low, high)
    return smooth


def _blurred(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, 1, "reflect", reflect_type="odd")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _halved(values: np.ndarray) -> np.ndarray:
    """The mean of what is known in each square of four."""
    values = np.pad(values, [(0, length % 2) for length in values.shape], "edge")
    known = ~np.isnan(values)
    sums, counts = (
        (part[::2, ::2] + part[1::2, ::2]) + (part[::2, 1::2] + part[1::2, 1::2])
        for part in (np.where(known, values, 0), known.view(np.uint8))
    )
    with np.errstate(invalid="ignore"):
        return sums / counts


def _doubled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bilinear, between the middles of squares of four."""
    padded = np.pad(values, 1, "edge")
    rows = np.empty((2 * len(values), padded.shape[1]), values.dtype)
    near = 0.75 * padded[1:-1]
    rows[::2], rows[1::2] = near + 0.25 * padded[:-2], near + 0.25 * padded[2:]
    fine = np.empty((len(rows), 2 * values.shape[1]), values.dtype)
    near = 0.75 * rows[:, 1:-1]
    fine[:, ::2], fine[:, 1::2] = near + 0.25 * rows[:, :-2], near + 0.25 * rows[:, 2:]
    return fine[: shape[0], : shape[1]]
