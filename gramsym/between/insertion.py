"""Knot insertion and degree raising: a spline's coefficients in a space that contains it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from gramsym.exact.factors import Entries
from gramsym.operators.rectangular import Sparse
from gramsym.spaces import Space
from gramsym.spaces.points import between, fine


def contains(target: Space, source: Space) -> bool:
    """Whether every spline of `source`, taken on the domain of `target`, lies in `target`."""
    closes = source.periodic and source.exact_domain == target.exact_domain
    if target.degree < source.degree or (target.periodic and not closes):
        return False
    low, high = fine(target.exact_domain)
    knots, counts = np.unique(source.fine_knots, return_counts=True)
    inside = ((knots >= low) if target.periodic else (knots > low)) & (knots < high)
    own = target.fine_knots
    present = own.searchsorted(knots[inside], "right") - own.searchsorted(knots[inside], "left")
    return bool((present >= counts[inside] + target.degree - source.degree).all())


@dataclass(eq=False, repr=False)
class Insertion(Sparse):
    """Row j is the blossom of one polynomial piece of `source` at the inner knots of function j."""

    source: Space
    target: Space
    transposed: bool = False

    def __post_init__(self) -> None:
        values, rows, columns = self._blossoms(
            self.source.fine_knots, self.target.fine_knots, between
        )
        matrix = coo_array((values, (rows, columns)), (self.target.dim, self.source.dim))
        matrix = (matrix.T if self.transposed else matrix).tocsr()
        matrix.eliminate_zeros()
        self._hold(matrix)
        self._describe(matrix.shape[:1], matrix.shape[1:], False, False)

    def _blossoms(
        self, old: NDArray[Any], new: NDArray[Any], gap: Callable[[Any, Any], Any]
    ) -> list[NDArray[Any]]:
        """Values, rows and columns, in whatever arithmetic `gap(low, high)` works."""
        source, target = self.source, self.target
        p, q = source.degree, target.degree
        j = np.arange(target.dim) + q * target.periodic
        # The first piece under each function, for which every term below is a convex combination.
        knots, own = source.fine_knots, target.fine_knots
        first, last = (
            knots.searchsorted(knots[p], "right"),
            knots.searchsorted(min(own[-1 - q], knots[-1 - p])),
        )
        cell = knots.searchsorted(own[np.maximum(j, q)], "right").clip(first, last) - 1
        near = {k: old[cell + k] for k in range(1 - p, p + 1)}
        # sums[m] adds up the recurrence over every choice of m of the knots seen so far.
        sums: list[list[Any]] = [[1]] + [[0] * (m + 1) for m in range(1, p + 1)]
        for seen in range(1, q + 1):
            x = new[j + seen]
            for m in range(min(seen, p), max(p - q + seen, 1) - 1, -1):
                for k, value in enumerate(sums[m - 1]):
                    low, high = near[k + 1 - m], near[k + 1]
                    width = gap(low, high)
                    sums[m][k] = sums[m][k] + value * (gap(x, high) / width)
                    sums[m][k + 1] = sums[m][k + 1] + value * (gap(low, x) / width)
        values = np.array(sums[p]) / math.comb(q, p) if p else np.ones(1, dtype=old.real.dtype)
        columns = (cell - p + np.arange(p + 1)[:, None]) % source.dim
        return [z.ravel() for z in np.broadcast_arrays(values, j % target.dim, columns)]

    def _entries(self) -> Entries:
        old, new = (np.array(space.exact_knots) for space in (self.source, self.target))
        entries: Entries = defaultdict(Fraction)
        for value, i, j in zip(
            *self._blossoms(old, new, lambda low, high: high - low), strict=True
        ):
            entries[(int(j), int(i)) if self.transposed else (int(i), int(j))] += value
        return dict(entries)

    def _flip(self) -> "Insertion":
        return Insertion(self.source, self.target, not self.transposed)

    def _label(self) -> str:
        return "knot insertion" + ", transposed" * self.transposed
