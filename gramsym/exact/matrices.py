"""Exact Gram matrices on any rational knots."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import sympy
from sympy.polys.matrices import DomainMatrix

from gramsym.derivatives import Pair
from gramsym.exact.factors import Entries
from gramsym.exact.pieces import (
    Scaled,
    cleared,
    combined,
    cox_de_boor,
    differentiated,
    product_integrals,
)


@dataclass(frozen=True)
class Basis:
    """The B-splines of one degree on a full knot vector, in SciPy's order."""

    degree: int
    knots: tuple[Fraction, ...]

    def around(self, x: Fraction) -> tuple[int, tuple[Fraction, ...]]:
        """The first B-spline that lives just right of x, and the 2p nearest knots less x."""
        first = bisect_right(self.knots, x) - 1 - self.degree
        return first, tuple(t - x for t in self.knots[first + 1 : first + 1 + 2 * self.degree])


def cell_pieces(knots: Sequence[Fraction], width: Fraction) -> Scaled:
    """The pieces on [0, width], from the 2p knots around it."""
    return cox_de_boor(knots, [(width, Fraction(0))] * (len(knots) // 2))


def integrate(
    rows: Basis,
    columns: Basis,
    pair: Pair,
    interval: tuple[Fraction, Fraction],
    weight: tuple[Basis, Sequence[Fraction]] | None = None,
) -> Entries:
    """The non-zero ∫ (pair[0] B_i)(pair[1] C_j) w dx over the interval, cell by cell.

    The interval must lie inside the domain of each basis. `weight` is a basis and coefficients.

    >>> from gramsym import D
    >>> hats = Basis(1, tuple(map(Fraction, [0, 0, 2, 2])))
    >>> integrate(hats, hats, (D, D), (Fraction(0), Fraction(2)))[0, 1]
    Fraction(-1, 2)
    """
    low, high = interval
    scale, values = weight or (Basis(0, interval), [Fraction(1)])
    breaks = {t for basis in (rows, columns, scale) for t in basis.knots if low < t < high}
    entries: Entries = defaultdict(Fraction)
    previous = None
    for start, stop in pairwise(sorted(breaks | {low, high})):
        (i0, row_knots), (j0, column_knots) = rows.around(start), columns.around(start)
        k0, weight_knots = scale.around(start)
        local_values = tuple(values[k0 : k0 + scale.degree + 1])
        cell = (Fraction(stop - start), row_knots, column_knots, weight_knots, local_values)
        # A run of congruent cells, as on a uniform grid, is integrated once.
        if cell != previous:
            previous, block = cell, _cell_integrals(pair, *cell).fractions()
        for i, row in enumerate(block, i0):
            for j, value in enumerate(row, j0):
                entries[i, j] += value
    return {place: value for place, value in entries.items() if value}


def _cell_integrals(
    pair: Pair,
    width: Fraction,
    row_knots: Sequence[Fraction],
    column_knots: Sequence[Fraction],
    weight_knots: Sequence[Fraction],
    weight_values: Sequence[Fraction],
) -> Scaled:
    left = cell_pieces(row_knots, width)
    right = left if column_knots == row_knots else cell_pieces(column_knots, width)
    scale = cell_pieces(weight_knots, width)
    numerators, common = cleared(weight_values)
    return product_integrals(
        differentiated(left, pair[0], width),
        differentiated(right, pair[1], width),
        Scaled([combined(scale.rows, numerators)], scale.factor * width / common),
    )


def _domain_matrix(entries: Entries, shape: tuple[int, int]) -> Any:
    rows: dict[int, dict[int, Any]] = {}
    for (i, j), value in entries.items():
        if value:
            rows.setdefault(i, {})[j] = sympy.QQ(value.numerator, value.denominator)
    return DomainMatrix(rows, shape, sympy.QQ)


def to_matrix(entries: Entries, shape: tuple[int, int]) -> Any:
    """The entries as a `sympy.Matrix` of rationals."""
    return _domain_matrix(entries, shape).to_Matrix()


def null_vectors(entries: Entries, shape: tuple[int, int]) -> list[list[Fraction]]:
    """A basis of the vectors that the matrix sends to zero."""
    vectors = _domain_matrix(entries, shape).nullspace().to_list()
    return [[Fraction(int(v.numerator), int(v.denominator)) for v in row] for row in vectors]
