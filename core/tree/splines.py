"""Points along curves. A row may have further columns, such as a tilt, which come along."""

import numpy as np

LEAST_STEPS, MOST_STEPS = 4, 256
"""Between two control points."""


def bezier(points: np.ndarray, left: np.ndarray, right: np.ndarray, error: float) -> np.ndarray:
    """Through `points`, which have handles on each side, and never `error` off the curve."""
    hulls = np.stack([points[:-1], right[:-1], left[1:], points[1:]], axis=1)
    span, t = divisions(_steps(np.diff(hulls, 2, axis=1) * 6, error))
    weights = np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)
    return np.concatenate([np.einsum("nk,nkc->nc", weights, hulls[span]), points[-1:]])


def nurbs(
    points: np.ndarray, weights: np.ndarray, order: int, is_clamped: bool, error: float
) -> np.ndarray:
    """With uniform knots, by de Boor's algorithm. A clamped one reaches its end points."""
    count, degree = len(points), min(order, len(points)) - 1
    knots = np.arange(count + degree + 1, dtype=np.float64)
    knots = knots.clip(degree, count) if is_clamped else knots
    bends = np.diff(np.pad(points, ((1, 1), (0, 0)), "edge"), 2, axis=0) * degree**2
    bends = np.lib.stride_tricks.sliding_window_view(bends, degree + 1, axis=0)
    span, t = divisions(_steps(bends.swapaxes(1, 2), error))
    span, t = np.append(span, span[-1]), np.append(t, 1)
    at, weighted = span + degree + t, np.c_[points, np.ones(count)] * weights[:, None]
    rows = [weighted[span + n] for n in range(degree + 1)]
    for depth in range(1, degree + 1):
        for n in range(degree, depth - 1, -1):
            start, end = knots[span + n], knots[span + n + degree + 1 - depth]
            rows[n] = (
                rows[n - 1] + (rows[n] - rows[n - 1]) * ((at - start) / (end - start))[:, None]
            )
    return rows[-1][:, :-1] / rows[-1][:, -1:]


def _steps(bends: np.ndarray, error: float) -> np.ndarray:
    """For each stretch, from (stretches, n, columns) bounds on its second derivative."""
    most = np.linalg.norm(bends[..., :3], axis=2).max(axis=1)
    return np.ceil(np.sqrt(most / (8 * error))).clip(LEAST_STEPS, MOST_STEPS)


def divisions(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each stretch cut into so many steps: each step's stretch, and its start from 0 to 1."""
    span = np.arange(len(counts), dtype=np.int64).repeat(counts.astype(np.int64))
    steps = np.arange(len(span), dtype=np.int64) - np.searchsorted(span, span)
    return span, steps / counts[span]
