"""True error bounds for every diamond of a right-triangulated irregular network (RTIN).

Evans, Kirkpatrick and Townsend, "Right-triangulated irregular networks" (2001). Each vertex is
the midpoint of a hypotenuse, and its *diamond* is the two triangles that share that hypotenuse.
At spacing h, *sides* have a hypotenuse of 2h along an axis, and *centres* a diagonal of a square
of 2h. The children of a centre are the four sides round it; those of a side, the four nearest
centres at spacing h / 2.

The error at the midpoint is a lower bound on a diamond's error; that plus its children's bound
is an upper one. Only where the tolerance lies between the two are the samples looked at.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from .deviation import triangle_errors
from .patch import Patch, too_thin

VOID = np.float32(2.0**100)
"""Stands in for void samples: flat among themselves, and beyond any tolerance from the rest."""
MAX_HEIGHT = 1e15
BATCH = 1 << 16
"""Samples compared at once, so that the temporaries stay in the cache."""


def spacings(size: int) -> Iterator[int]:
    """1, 2, 4 ... size / 2"""
    return (1 << level for level in range(size.bit_length() - 1))


def inherit_sides(values: np.ndarray, h: int) -> None:
    """Raise each side at spacing h >= 2 to the maximum of its children, in place."""
    lattice, centres = values[::h, ::h], values[h // 2 :: h, h // 2 :: h]
    for sides, children in ((lattice, centres), (lattice.T, centres.T)):
        sides = sides[::2, 1::2]
        pairs = np.maximum(children[:, ::2], children[:, 1::2])
        np.maximum(sides[:-1], pairs[::2], out=sides[:-1])
        np.maximum(sides[1:], pairs[1::2], out=sides[1:])


def inherit_centres(values: np.ndarray, h: int) -> None:
    """Raise each centre at spacing h to the maximum of its children, in place."""
    lattice = values[::h, ::h]
    along, across, centres = lattice[::2, 1::2], lattice[1::2, ::2], lattice[1::2, 1::2]
    children = np.maximum(along[:-1], along[1:])
    np.maximum(children, across[:, :-1], out=children)
    np.maximum(children, across[:, 1:], out=children)
    np.maximum(centres, children, out=centres)


class Diamonds:
    """The bounds of a patch, laid on as many squares of `size` cells as cover it.

    Vertices past the patch's east or north edge stand on that edge.
    """

    def __init__(self, patch: Patch, size: int) -> None:
        self.patch = patch
        self.north, self.east = (count - 1 for count in patch.heights.shape)
        self.partial = bool(self.north % size or self.east % size)
        self.limit = _round_down(min(patch.tolerance, 2 * MAX_HEIGHT))
        self.weights = None if patch.weights is None else np.ascontiguousarray(patch.weights)
        self.heights = np.ascontiguousarray(patch.heights)
        self.bounds = np.zeros(self._covering(size), np.float32)
        """Metres. Above `limit` where the diamond, or any below it, has to be split."""
        self.heaviest = None
        """The largest weight in each diamond."""

        if self.weights is not None:
            self.heaviest, self.lightest = np.zeros_like(self.bounds), self.weights.min()
            self.heaviest[: self.north + 1, : self.east + 1] = self.weights
        if patch.pinned is not None:
            self.bounds[: self.north + 1, : self.east + 1][patch.pinned] = np.inf
        if np.isnan(self.heights.min()):
            void = np.isnan(self.heights)
            self.heights = np.where(void, VOID, self.heights)
            self._split_shores(void)
        for h in spacings(size):
            self._bound_level(h)

    def _covering(self, step: int) -> tuple[int, int]:
        return -(-self.north // step) * step + 1, -(-self.east // step) * step + 1

    def _split_shores(self, void: np.ndarray) -> None:
        """Split the smallest diamonds that are partly void; their ancestors follow."""
        rows, columns = self._covering(2)
        ring = np.pad(void, ((1, rows - self.north), (1, columns - self.east)), mode="edge")
        middle = ring[1:-1, 1:-1]
        shore = (middle != ring[:-2, 1:-1]) | (middle != ring[2:, 1:-1])
        shore |= (middle != ring[1:-1, :-2]) | (middle != ring[1:-1, 2:])
        shore[::2, ::2] = shore[1::2, 1::2] = False
        self.bounds[:rows, :columns][shore] = np.inf

    def _bound_level(self, h: int) -> None:
        rows, columns = self._covering(2 * h)
        nested = [a[:rows, :columns] for a in (self.bounds, self.heaviest) if a is not None]
        lattice = nested[0][::h, ::h]
        z = self.heights[::h, ::h]
        if z.shape != lattice.shape:  # Diamonds that reach the zeros are measured another way.
            z = np.zeros(lattice.shape, np.float32)
            z[: self.north // h + 1, : self.east // h + 1] = self.heights[::h, ::h]

        # Arithmetic is several times quicker on packed arrays than on every other sample.
        ends = z[::2, ::2].copy()
        for values in nested if h > 1 else ():
            inherit_sides(values, h)
        offset = _midpoint_error(z[::2, 1::2], ends[:, :-1], ends[:, 1:])
        for x, y in self._settle(lattice[::2, 1::2], offset, h, 0, h):
            self._measure(x, y, h, 0)
        offset = _midpoint_error(z[1::2, ::2], ends[:-1], ends[1:])
        for x, y in self._settle(lattice[1::2, ::2], offset, 0, h, h):
            self._measure(x, y, 0, h)

        for values in nested:
            inherit_centres(values, h)
        rising = _rising(rows // (2 * h), columns // (2 * h))
        south = np.where(rising, ends[:-1, :-1], ends[:-1, 1:])
        north = np.where(rising, ends[1:, 1:], ends[1:, :-1])
        for x, y in self._settle(
            lattice[1::2, 1::2], _midpoint_error(z[1::2, 1::2], south, north), h, h, h
        ):
            falls = ((x ^ y) & (2 * h)).astype(bool)
            self._measure(x[~falls], y[~falls], h, h)
            self._measure(x[falls], y[falls], -h, h)

    def _settle(
        self, bounds: np.ndarray, offset: np.ndarray, x0: int, y0: int, h: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Add `offset` to the children's `bounds`; yield the columns and rows still undecided."""
        inherited, least = bounds.copy(), offset
        if self.heaviest is not None:
            weights = self.heaviest[y0 :: 2 * h, x0 :: 2 * h][: len(offset), : offset.shape[1]]
            least, offset = offset * self.lightest, offset * weights
        undecided = np.maximum(inherited, least) <= self.limit
        if self.partial:
            # A diamond cut by the edge has another shape, so its midpoint says nothing.
            cut_rows = (self.north - y0 + h) // (2 * h) if self.north % (2 * h) else len(offset)
            cut_columns = (
                (self.east - x0 + h) // (2 * h) if self.east % (2 * h) else offset.shape[1]
            )
            cuts = np.s_[cut_rows:], np.s_[:, cut_columns:]
        else:
            cuts = ()
        for cut in cuts:
            offset[cut] = 0
        offset += inherited
        bounds[...] = offset
        undecided &= offset > self.limit
        for cut in cuts:
            undecided[cut] = inherited[cut] <= self.limit
        found = np.flatnonzero(undecided)
        if len(found):
            rows, columns = np.divmod(found, undecided.shape[1])
            yield columns * (2 * h) + x0, rows * (2 * h) + y0

    def _measure(self, x: np.ndarray, y: np.ndarray, dx: int, dy: int) -> None:
        """Store the true errors of the diamonds whose hypotenuses end at (x ± dx, y ± dy)."""
        h = max(dx, dy)
        if self.partial:
            cut = (x + h > self.east) | (y + h > self.north)
            if cut.any():
                self.bounds[y[cut], x[cut]] = self._cut_errors(x[cut], y[cut], dx, dy)
                x, y = x[~cut], y[~cut]
        step = max(1, BATCH // (4 * h * h))
        for start in range(0, len(x), step):
            xs, ys = x[start : start + step], y[start : start + step]
            self.bounds[ys, xs] = self._whole_errors(xs, ys, dx, dy)

    def _whole_errors(self, x: np.ndarray, y: np.ndarray, dx: int, dy: int) -> np.ndarray:
        """(n,) errors of diamonds whose halves are whole or, along the outline, absent."""
        width = self.east + 1
        flat, middle = self.heights.ravel(), y * width + x
        along, across = dy * width + dx, dx * width - dy
        offset_x, offset_y, to_end, to_apex = _half_diamond(dx, dy)
        # The halves are mirror images through the midpoint; the long axis goes last in memory.
        sign = np.array([[1], [-1]])
        start = flat.take(middle - sign * along)
        end = start[::-1] - start
        apex = flat.take(middle + sign * across, mode="clip") - start
        if len(offset_x) > len(x):
            axis, each, sample = 2, np.s_[:, :, None], np.s_[..., None, :]
        else:
            axis, each, sample = 1, np.s_[:, None, :], np.s_[..., :, None]
        at = (sign * (offset_y * width + offset_x))[sample] + middle[None][each]
        off = flat.take(at, mode="clip").astype(to_end.dtype, copy=False)
        off -= start[each]
        off -= end[each] * to_end[sample]
        off -= apex[each] * to_apex[sample]
        np.abs(off, out=off)
        if self.weights is not None:
            off *= self.weights.take(at, mode="clip")
        errors = off.max(axis=axis)
        if not dx:
            errors[0, x == 0] = errors[1, x == self.east] = 0
        if not dy:
            errors[0, y == self.north] = errors[1, y == 0] = 0
        return np.maximum(errors[0], errors[1])

    def _cut_errors(self, x: np.ndarray, y: np.ndarray, dx: int, dy: int) -> np.ndarray:
        """(n,) errors of diamonds with corners moved onto the edge; infinite for slivers."""
        columns = np.array([[-dx, dx], [dx, -dx], [-dy, dy]])[:, :, None] + x
        rows = np.array([[-dy, dy], [dy, -dy], [dx, -dx]])[:, :, None] + y
        columns = np.clip(columns, 0, self.east).reshape(3, -1)
        rows = np.clip(rows, 0, self.north).reshape(3, -1)
        real = (columns.min(0) < columns.max(0)) & (rows.min(0) < rows.max(0))
        thin = real & too_thin(self.patch.xs[columns], self.patch.ys[rows] * self.patch.squeeze)
        errors = np.where(thin, np.inf, 0)
        real &= ~thin
        if real.any():
            columns, rows = columns[:, real], rows[:, real]
            z = self.heights[rows, columns]
            errors[real] = triangle_errors(self.heights, columns, rows, z, self.weights)
        return errors.reshape(2, -1).max(axis=0)


def _round_down(value: float) -> np.float32:
    nearest = np.float32(value)
    return nearest if float(nearest) <= value else np.nextafter(nearest, np.float32(0))


def _midpoint_error(middle: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far `middle` is from halfway. Differences first: they are exact for near heights."""
    middle = middle.copy()
    offset = middle - start
    middle -= end
    offset += middle
    np.abs(offset, out=offset)
    offset *= np.float32(0.5)
    return offset


def _rising(rows: int, columns: int) -> np.ndarray:
    """(rows, columns) bool: the squares whose diagonal runs from south-west to north-east."""
    return np.equal.outer(*(np.arange(count, dtype=np.intp) % 2 for count in (rows, columns)))


def _half_diamond(dx: int, dy: int) -> tuple[np.ndarray, ...]:
    """The samples of the triangle (-dx, -dy), (dx, dy), (-dy, dx) other than its corners.

    Returns their x, their y and their shares of the second and third corners, each (k,).
    """
    return (_small_half_diamond if max(dx, dy) <= 128 else _list_half_diamond)(dx, dy)


def _list_half_diamond(dx: int, dy: int) -> tuple[np.ndarray, ...]:
    h, unit = max(dx, dy), dx * dx + dy * dy
    y, x = np.mgrid[-h : h + 1, -h : h + 1]
    along, across = x * dx + y * dy, y * dx - x * dy
    inside = (across >= 0) & (abs(along) + across <= unit) & (abs(along) < unit) & (across < unit)
    along, across = along[inside] / unit, across[inside] / unit
    # Up to here, 16-bit heights times these shares are exact in float32.
    kind = np.float32 if h <= 32 else np.float64
    return x[inside], y[inside], ((1 + along - across) / 2).astype(kind), across.astype(kind)


_small_half_diamond = lru_cache(maxsize=None)(_list_half_diamond)
