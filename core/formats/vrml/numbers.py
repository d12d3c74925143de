"""Arrays as decimal text, many times faster than formatting each number.

A number becomes a row of 4-byte words looked up in tables, padded with NULs that are then dropped.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError

MAX_MAGNITUDE = 1e11
"""With its decimals, a number has to fit 64 bits."""
BATCH = 8192
"""The rows done at once, which fit the cache."""
_DECIMAL_SCALES = np.array([10.0 ** len(str(1 << 24 - max(n, 1))) for n in range(25)])
"""By a float32's binary exponent."""


class _Tables(NamedTuple):
    """Words by value. The second half of each is for where zeros are left out."""

    leading: np.ndarray
    units: np.ndarray
    point: np.ndarray
    trailing: np.ndarray


def to_text(values: np.ndarray, decimals: int = 0, start: bytes = b"\n") -> bytes:
    """(n, k) numbers, rounded to `decimals` (0, 3 or 7).

    `start` comes before each row: up to 3 bytes, or 4 if no number is negative.
    """
    return b"".join(_text(batch, decimals, start) for batch in _batches(values))


def exact_text(values: np.ndarray) -> bytes:
    """(n, k) float32, in few digits that read back as the same. Below 1, within 5e-8 of it."""
    return b"".join(_text(*_shortened(batch), b"\n") for batch in _batches(values))


def picked_text(table: np.ndarray, indices: np.ndarray, decimals: int) -> bytes:
    """`to_text(table[indices])`, writing each row once. Rows may end in spaces."""
    used = np.bincount(indices) > 0
    rows = to_text(table[np.flatnonzero(used)], decimals, b"|\n").split(b"|")[1:]
    padded = np.char.ljust(rows, max(map(len, rows)))
    return padded.take(np.cumsum(used, dtype=np.int64) - 1, mode="clip").take(indices).tobytes()


def _batches(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[first : first + BATCH] for first in range(0, len(values), BATCH))


def _shortened(values: np.ndarray) -> tuple[np.ndarray, int]:
    """The values with the decimals that they need, and the most of those."""
    if not (largest := float(abs(values).max())) < MAX_MAGNITUDE:
        raise QuadTerraError(f"A vertex lies {largest:g} m out", f"under {MAX_MAGNITUDE:g} m")
    if ((whole := values.astype(np.int64)) == values).all():
        return whole, 0
    wide = values.astype(np.float64)
    short = np.rint(wide * 1000) / 1000
    if (enough := short.astype(np.float32) == values).all():
        return short, 3
    # A decimal step no wider than the gap between two float32 names each of them.
    scale = _DECIMAL_SCALES.take(np.frexp(values)[1], mode="clip")
    return np.where(enough, short, np.rint(wide * scale) / scale), 7


def _text(values: np.ndarray, decimals: int, start: bytes) -> bytes:
    tables = _tables()
    scaled = np.rint(values * np.float64(10**decimals)) if decimals else values
    magnitudes: np.ndarray = np.abs(scaled).astype(np.int64)
    words = []
    # From the last decimals to the first digits. Zeros count only once a digit follows them.
    bare = True
    for table in [tables.trailing] * (decimals // 4) + [tables.point] * (decimals > 0):
        magnitudes, digits = _split(magnitudes, len(table) // 2)
        words.append(table.take(digits + len(table) // 2 * bare))
        bare = bare & (digits == 0)
    table = tables.units
    while table is tables.units or magnitudes.any():
        magnitudes, digits = _split(magnitudes, 10_000)
        words.append(table.take(digits + 10_000 * (magnitudes == 0)))
        table = tables.leading
    # The sign is the last byte of the word before the digits.
    gaps = np.array([start] + [b" "] * (values.shape[1] - 1), "S4").view("<u4")
    words.append(gaps + (scaled < 0) * np.uint32(ord("-") << 24))
    return np.stack(words[::-1], axis=2).astype("<u4", copy=False).tobytes().translate(None, b"\0")


def _split(numbers: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    high = numbers // size
    return high, numbers - high * size


@cache
def _tables() -> _Tables:
    groups = [f"{n:04}" for n in range(10_000)]
    points = [f".{n:03}" for n in range(1000)]
    texts = (
        groups + [group.lstrip("0") for group in groups],
        groups + [group.lstrip("0") or "0" for group in groups],
        points + [point.rstrip("0").rstrip(".") for point in points],
        groups + [group.rstrip("0") for group in groups],
    )
    return _Tables(*(np.array(text, "S4").view("<u4") for text in texts))
