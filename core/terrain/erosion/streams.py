"""Stream power, solved implicitly (Braun and Willett, 2013)."""

import numpy as np

from ..drainage.routing import Drainage


def incised(drainage: Drainage, heights: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Each sample is lowered by `power` times the slope that it is left with.

    The arrays are in the drainage's order. `power` is the law's K dt A^m, in metres.
    """
    kept = drainage.lengths / (drainage.lengths + power)
    own, pull, new = heights * kept, 1 - kept, heights.copy()
    for here, lower, below in drainage.upstream():
        # Streams only cut: the floor of a lake is not drawn up to its outlet.
        np.minimum(new[here], own[here] + pull[here] * new[lower][below], out=new[here])
    return new


def settled(
    drainage: Drainage, supply: np.ndarray, capacity: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """The sediment that each sample keeps: what its stream cannot carry, while it has room."""
    load, kept = supply.astype(np.float64), np.zeros_like(supply)
    for here, lower, below in drainage.downstream():
        np.minimum(np.maximum(load[here] - capacity[here], 0), room[here], out=kept[here])
        load[lower] += np.bincount(below, load[here] - kept[here], lower.stop - lower.start)
    return kept
