"""Neighbouring pairs change each other's fans, so pairs collapse in independent sets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .fans import gather
from .pairs import NEXT, PREVIOUS, Pairs

SETS = 5
"""The few pairs that find no place in these wait for the next pass."""


class IndependentSet(NamedTuple):
    """Pairs that share no triangle, and the edges, counter-clockwise, that surround each."""

    pairs: np.ndarray
    """(k,) indices"""
    fan: np.ndarray
    """(m,) rising: which of the k each edge belongs to."""
    a: np.ndarray
    """(m,) vertices"""
    b: np.ndarray


def independent_sets(pairs: Pairs, corners: np.ndarray, vertices: int) -> Iterator[IndependentSet]:
    """Sort the pairs, and the triangles of (3, m) `corners` that they touch, into sets."""
    count = len(pairs.kept)
    # The smallest type, because numpy sorts up to 16 bits in linear time.
    pair_of = np.full(vertices, count, np.min_scalar_type(count))
    pair_of[pairs.kept] = pair_of[pairs.dropped] = np.arange(count, dtype=np.intp)
    own = gather(pair_of, corners)
    own, after, before = own.ravel(), own[NEXT].ravel(), own[PREVIOUS].ravel()

    meet = np.flatnonzero((own < after) & (after < count))
    colour = _colours(gather(own, meet).astype(np.intp), gather(after, meet).astype(np.intp), count)
    # Within a set, pairs go in the order of their vertices, which keeps memory reads close.
    order = pair_of.take(np.flatnonzero(np.bincount(pairs.kept, minlength=1))).astype(np.intp)
    order = order.take(colour.take(order).argsort(kind="stable"))
    place = np.empty(count, own.dtype)
    place[order] = np.arange(count, dtype=np.intp)

    # The two triangles that hold both vertices of a pair vanish.
    in_fan = np.flatnonzero((own < count) & (own != after) & (own != before))
    fan = place.take(gather(own, in_fan))
    by_fan = fan.argsort(kind="stable")
    in_fan, fan = gather(in_fan, by_fan), gather(fan, by_fan).astype(np.intp)
    a = corners.take(in_fan + corners.shape[1], mode="wrap")
    b = corners.take(in_fan - corners.shape[1], mode="wrap")

    cuts = np.searchsorted(colour.take(order), np.arange(SETS + 1, dtype=np.intp))
    for (first, last), (start, stop) in zip(
        pairwise(cuts), pairwise(np.searchsorted(fan, cuts)), strict=True
    ):
        if first < last:
            yield IndependentSet(
                order[first:last], fan[start:stop] - first, a[start:stop], b[start:stop]
            )


def _colours(better: np.ndarray, worse: np.ndarray, count: int) -> np.ndarray:
    """(count,) uint8: sets that differ for each two neighbours, or SETS for none.

    Each set is two steps of Luby's "A simple parallel algorithm for the maximal independent set
    problem" (1986).
    """
    colour, waiting = np.zeros(count, np.uint8), np.ones(count, bool)
    for _ in range(SETS):
        first = waiting.copy()
        first[worse] = False
        second = waiting ^ first
        second[worse.compress(gather(first, better))] = False
        second[worse.compress(gather(second, better))] = False
        waiting ^= first | second
        colour += waiting
        left = np.flatnonzero(gather(waiting, better) & gather(waiting, worse))
        better, worse = gather(better, left), gather(worse, left)
    return colour
