"""Arrays as decimal text, many times faster than formatting each number.

A number becomes a row of 4-byte words looked up in tables, padded with NULs that are then dropped.
"""

from functools import cache

import numpy as np

from ..errors import QuadTerraError

MAX_MAGNITUDE = 1e11
"""With its decimals, a number has to fit 64 bits."""
_DECIMAL_SCALES = np.array([10.0 ** len(str(1 << 24 - max(n, 1))) for n in range(25)])
"""By a float32's binary exponent."""


def to_text(values: np.ndarray, decimals: int = 0) -> bytes:
    """(n, k) numbers, a row to a line, rounded to `decimals` (0, 3 or 7) and written short."""
    plain, leading, units, trailing, points, short_points = _tables()
    flat = values.ravel()
    if flat.dtype.kind == "f":
        flat = np.rint(flat * np.float64(10**decimals))
    magnitudes = np.abs(flat).astype(np.int64)
    words = []
    # From the last decimals to the first digits. Zeros count only once a digit follows them.
    bare = np.ones(len(flat), bool)
    for last, size in [(False, 10_000)] * (decimals // 4) + [(True, 1000)] * (decimals > 0):
        magnitudes, digits = _split(magnitudes, size)
        table = np.append(points, short_points) if last else np.append(plain, trailing)
        words.append(table.take(digits + size * bare))
        bare &= digits == 0
    first = units
    while first is units or magnitudes.any():
        magnitudes, digits = _split(magnitudes, 10_000)
        words.append(np.append(plain, first).take(digits + 10_000 * (magnitudes == 0)))
        first = leading
    separators = np.full(values.shape, ord(" "), "<u4")
    separators[:, 0] = ord("\n")
    words.append(separators.ravel() + (flat < 0) * np.uint32(ord("-") << 8))
    return np.stack(words[::-1], axis=1).astype("<u4", copy=False).tobytes().translate(None, b"\0")


def exact_text(values: np.ndarray) -> bytes:
    """(n, k) float32, in few digits that read back as the same. Below 1, within 5e-8 of it."""
    if not (largest := float(abs(values).max(initial=0))) < MAX_MAGNITUDE:
        raise QuadTerraError(f"A vertex lies {largest:g} m out", f"under {MAX_MAGNITUDE:g} m")
    wide = values.astype(np.float64)
    short = np.rint(wide * 1000) / 1000
    enough = short.astype(np.float32) == values
    if enough.all():
        return to_text(short, 3)
    # A decimal step no wider than the gap between two float32 names each of them.
    scale = _DECIMAL_SCALES.take(np.frexp(values)[1], mode="clip")
    return to_text(np.where(enough, short, np.rint(wide * scale) / scale), 7)


def _split(numbers: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    high = numbers // size
    return high, numbers - high * size


@cache
def _tables() -> tuple[np.ndarray, ...]:
    groups = [f"{n:04}" for n in range(10_000)]
    points = [f".{n:03}" for n in range(1000)]
    texts = (
        groups,
        [group.lstrip("0") for group in groups],
        [group.lstrip("0") or "0" for group in groups],
        [group.rstrip("0") for group in groups],
        points,
        [point.rstrip("0").rstrip(".") for point in points],
    )
    return tuple(np.array(text, "S4").view("<u4") for text in texts)
