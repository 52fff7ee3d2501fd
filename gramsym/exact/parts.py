"""The parts of a table on the unit grid, and what follows from them without SymPy."""

import os
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, TypeAlias

from gramsym.derivatives import Pair
from gramsym.errors import InputError, LimitError, NotIntegrableError
from gramsym.exact import factors
from gramsym.rationals import Ends, as_ends, whole

Matrix: TypeAlias = tuple[tuple[Fraction, ...], ...]

BOUNDED_ENDS: tuple[Ends, ...] = ("clamped", "extended")
MAX_DEGREE = 256
LIMIT_VARIABLE = "GRAMSYM_MAX_DEGREE"


def check_degree(degree: Any) -> int:
    """The degree as an int, if it is within the limit.

    >>> check_degree(3)
    3
    """
    number = whole(degree, "degree")
    setting = os.environ.get(LIMIT_VARIABLE, "").strip() or str(MAX_DEGREE)
    if not setting.isdecimal():
        raise InputError(f"{LIMIT_VARIABLE}={setting!r} is not a whole number. Set it like 300.")
    if number > int(setting):
        raise LimitError(
            f"degree={number} is past the limit of {setting}, as exact arithmetic grows steeply "
            f"with the degree. Set the environment variable {LIMIT_VARIABLE}={number} to lift it."
        )
    return number


def check_integrable(degree: int, pair: Pair, piecewise: bool) -> None:
    """Refuse a derivative above the degree, unless the cell-by-cell integral is asked for."""
    highest = max(side.highest for side in pair)
    if highest > degree and not piecewise:
        raise NotIntegrableError(
            f"derivative={highest} is not square-integrable at any knot (degree {degree}). Raise "
            f"the degree to {highest}, or pass piecewise=True for the cell-by-cell integral."
        )


def mirror_sign(pair: Pair) -> int | None:
    """The sign that reversing x puts on the matrix, or None if it changes more than the sign."""
    parities = [{power % 2 for power, _ in side.terms} for side in pair]
    if any(len(parity) > 1 for parity in parities):
        return None
    return -1 if sum(map(sum, parities)) % 2 else 1


class Parts(ABC):
    """Taps, cell matrix and boundary rows of ∫ (pair[0] B_i)(pair[1] B_j), from any source."""

    degree: int
    pair: Pair

    @property
    @abstractmethod
    def taps(self) -> tuple[Fraction, ...]:
        """``Q[i, i + k]`` away from the ends, for each k in `offsets`."""

    @property
    @abstractmethod
    def cell(self) -> Matrix:
        """The integrals over one cell, between the p + 1 B-splines that live on it."""

    @abstractmethod
    def boundary_rows(self, ends: str) -> Matrix:
        """The leading rows of a long grid's matrix, up to the last that differs from the taps."""

    @abstractmethod
    def mirrored(self) -> "Parts":
        """The parts for the operators seen with x reversed."""

    @property
    def offsets(self) -> range:
        """The offsets k of the taps, −p to p."""
        return range(-self.degree, self.degree + 1)

    def right_rows(self, ends: str) -> Matrix:
        """The boundary rows of the right end, counted from the last row and the last column."""
        sign = mirror_sign(self.pair)
        if sign is None:
            return self.mirrored().boundary_rows(ends)
        rows = self.boundary_rows(ends)
        return rows if sign > 0 else tuple(tuple(-value for value in row) for row in rows)

    def entries(self, cells: int, ends: str) -> factors.Entries:
        """The non-zero entries of the exact matrix on [0, cells] with unit spacing.

        Examples
        --------
        >>> import gramsym as gs
        >>> gs.table(3, 2).entries(2, "periodic")[0, 1]
        Fraction(-8, 3)
        """
        cells, kind, degree = whole(cells, "cells", 1), as_ends(ends), self.degree
        if kind == "periodic":
            stencil = list(zip(self.offsets, self.taps, strict=True))
            unwrapped = {(i, i + k): tap for i in range(cells) for k, tap in stencil}
            entries = factors.wrapped(unwrapped, (cells, cells))
        elif cells >= (3 * degree if kind == "clamped" else degree):
            left, right = self.boundary_rows(kind), self.right_rows(kind)
            entries = factors.from_rows(self.taps, left, right, cells + degree)
        elif kind == "extended":
            entries = factors.from_cell(self.cell, cells)
        else:
            from gramsym.exact.matrices import Basis, integrate

            basis = Basis(degree, tuple(map(Fraction, factors.unit_knots(degree, cells, True))))
            entries = integrate(basis, basis, self.pair, (Fraction(0), Fraction(cells)))
        return {place: value for place, value in entries.items() if value}
