"""Which caves cannot be seen from outside.

A gap is a column's stretch between two opaque runs, and every other open cell is outside. A
straight line passes through cells in a staircase that never turns back along any axis. So a gap
that no such staircase reaches from outside is on no line of sight, from any direction.
"""

from itertools import product

import numpy as np

from ...terrain.voxels.cavities import OUTSIDE, ROCK, gaps, labelled
from ...terrain.voxels.runs import EAST, MASK, NORTH, Runs, sorted_set, spans

BLOCK, MARGIN = 256, 64
"""Gaps are judged in squares of BLOCK columns. Beyond MARGIN around one, all counts as outside."""


def unseen_gaps(rock: Runs) -> Runs:
    """From where a block with its margin is opaque. The answer counts from the block's corner."""
    starts, ends = gaps(rock)
    is_seen = np.zeros(len(starts) + ROCK + 1, bool)
    if len(starts):
        labels = labelled(rock, starts, ends)
        for pair in product(*(_openings(labels, step) for step in (EAST, NORTH))):
            openings = np.concatenate(pair, axis=1)
            sources, targets, lows, highs = openings[:, np.argsort(openings[0], kind="stable")]
            counts = np.bincount(sources, minlength=len(is_seen))
            for heights in (lows, highs), (MASK - highs, MASK - lows):  # Downwards, and upwards.
                is_seen |= _reached(counts, targets, *heights)
    unseen = np.flatnonzero(~is_seen[ROCK + 1 :])
    found = Runs.from_intervals(starts[unseen], ends[unseen], True)
    far = MARGIN + BLOCK
    return found.cropped(MARGIN, MARGIN, far, far).moved(-MARGIN * (EAST + NORTH))


def _openings(labels: Runs, step: int) -> tuple[np.ndarray, np.ndarray]:
    """(4, n) along a step, and against it: the gap left, the gap entered, the bottom and top."""
    keys, near, far = labels.beside(labels.moved(-step))
    at = np.flatnonzero((near != ROCK) & (far != ROCK) & ((near != OUTSIDE) | (far != OUTSIDE)))
    forward = np.stack([near[at], far[at], keys[at] & MASK, keys[at + 1] & MASK])
    return forward, forward[[1, 0, 2, 3]]


def _reached(
    counts: np.ndarray, targets: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    """The gaps that a path from outside enters if it never climbs. Each has `counts` openings."""
    first = np.cumsum(counts, dtype=np.int64) - counts
    highest = np.zeros(len(counts), np.int64)
    highest[OUTSIDE], front = MASK, np.array([OUTSIDE], np.int64)
    while len(front):
        openings = spans(first[front], counts[front])
        heights = np.minimum(np.repeat(highest[front], counts[front]), highs[openings])
        entered = targets[openings]
        higher = np.flatnonzero(heights > np.maximum(lows[openings], highest[entered]))
        np.maximum.at(highest, entered[higher], heights[higher])
        front = sorted_set(entered[higher])
    return highest > 0
