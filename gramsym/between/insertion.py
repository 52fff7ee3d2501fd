"""Knot insertion and degree raising: a spline's coefficients in a space that contains it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.exact.factors import Entries
from gramsym.kernels.ragged import Ragged
from gramsym.operators.rectangular import Sparse
from gramsym.spaces import Space
from gramsym.spaces.points import between, gaps_holding


def contains(target: Space, source: Space) -> bool:
    """Whether every spline of `source`, taken on the domain of `target`, lies in `target`."""
    raised = target.degree - source.degree
    closes = source.periodic and source.exact_domain == target.exact_domain
    if raised < 0 or (target.periodic and not closes):
        return False
    (low, high), knots, own = target.fine_domain, source.fine_knots, target.fine_knots
    first = knots.searchsorted(low, "left" if target.periodic else "right")
    inside = knots[first : knots.searchsorted(high)]
    if len(inside) > len(own):
        return False
    # The k-th copy of a knot needs `raised` more than k copies of it.
    copies = np.arange(len(inside)) - inside.searchsorted(inside) + raised
    return bool((own.take(own.searchsorted(inside) + copies, mode="clip") == inside).all())


def _length(low: Any, high: Any) -> Any:
    return high - low


@dataclass(eq=False, repr=False)
class Insertion(Sparse):
    """Row j is the blossom of one polynomial piece of `source` at the inner knots of function j."""

    source: Space
    target: Space

    def __post_init__(self) -> None:
        old, new = self.source.fine_knots, self.target.fine_knots
        if old.imag.any() or new.imag.any():
            self._hold(None, self._blossoms(old, new, between), None)
        else:
            self._hold(None, self._blossoms(old.real, new.real), None)

    def _blossoms(
        self, old: NDArray[Any], new: NDArray[Any], gap: Callable[[Any, Any], Any] = _length
    ) -> Ragged:
        """The matrix, in whatever arithmetic `gap(low, high)` works."""
        source, target = self.source, self.target
        p, q, own = source.degree, target.degree, target.fine_knots
        # A periodic function is taken in its copy that begins inside the domain.
        j = np.arange(target.dim)
        j = (j - q) % target.dim + q if target.periodic else j
        # The first piece under each function, for which every term below is a convex combination.
        low, high = source.fine_domain
        high = min(high, target.fine_domain[1])
        cell = gaps_holding(source.fine_knots, low, high, own[np.maximum(j, q)])
        near = old[cell + np.arange(1 - p, p + 1)[:, None]]
        # sums[m] adds up the recurrence over every choice of m of the knots seen so far.
        kind = old.real.dtype
        sums = [np.zeros((m + 1, len(j)), kind) for m in range(p + 1)]
        sums[0] += 1
        for seen in range(1, q + 1):
            ahead = gap(new[j + seen], near)
            for m in range(min(seen, p), max(p - q + seen, 1) - 1, -1):
                rising, falling = ahead[p - m : p], ahead[p : p + m]
                width = gap(near[p - m : p], near[p : p + m])
                sums[m][:-1] += sums[m - 1] * (falling / width)
                sums[m][1:] -= sums[m - 1] * (rising / width)
        values = sums[p] / math.comb(q, p) if 0 < p < q else sums[p]
        return Ragged((target.dim, source.dim), cell - p, values)

    def _entries(self) -> Entries:
        old, new = (np.array(space.exact_knots) for space in (self.source, self.target))
        entries: Entries = defaultdict(Fraction)
        triples = self._blossoms(old, new).triples()
        for value, i, j in zip(*triples, strict=True):
            entries[int(i), int(j)] += value
        return dict(entries)

    def _label(self) -> str:
        return "knot insertion"
