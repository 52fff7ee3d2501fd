"""The splines of one degree on one knot vector."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramsym.errors import InputError, NotIntegrableError
from gramsym.rationals import Ends, Exact, as_ends, rational, whole
from gramsym.records import Record, remembered
from gramsym.spaces import points as pts
from gramsym.spaces.points import Fine, Floats
from gramsym.tables import check_degree

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Space(Record):
    """Splines ``f = Σ c[j] B_j`` of a given degree on a full knot vector, in SciPy's layout.

    Parameters
    ----------
    degree : int
        The polynomial degree p; a cubic has 3.
    knots : sequence
        n + p + 1 sorted knots for n basis functions, on the domain ``[knots[p], knots[n]]``. They
        may repeat up to p + 1 times. A float stands for its exact binary value.

    Attributes
    ----------
    cells : int
        The number of knot intervals in the domain, empty ones included.
    ends : str or None
        ``"clamped"``, ``"extended"`` or ``"periodic"``; None for other outer knots.
    spacing : Fraction or None
        The width of the cells, if they are exactly equal and `ends` is not None.

    Examples
    --------
    >>> V = Space(degree=2, knots=[0, 0, 0, "1/3", 1, 1, 1])
    >>> V.dim, V.domain
    (4, (0.0, 1.0))
    """

    degree: int
    cells: int
    ends: Ends | None
    spacing: Fraction | None
    # The two ends of a uniform grid; else the breaks, or every knot where `ends` is None.
    _points: NDArray[Any]

    def __init__(self, degree: int, knots: Any) -> None:
        p, points = check_degree(degree), pts.exact_array(knots, "knots")
        if len(points) < 2 * p + 2:
            raise InputError(
                f"{len(points)} knots are too few for degree {p}, which needs {2 * p + 2}. "
                "Pass the full knot vector, or use Space.from_breaks."
            )
        gaps = pts.sorted_gaps(points, "knots")
        cells = len(gaps) - 2 * p
        _require_spread(p, points, gaps, "knots", p)
        ends: Ends | None = None
        if points[0] == points[p] and points[-1] == points[-1 - p]:
            ends = "clamped"
        elif pts.evenly_spaced(points, gaps):
            ends = "extended"
        if ends:
            points, gaps = points[p : p + cells + 1], gaps[p : p + cells]
        self._settle(p, ends, points, gaps)

    @classmethod
    def uniform(
        cls, degree: int, cells: int, ends: str, domain: tuple[Exact, Exact] | None = None
    ) -> Self:
        """Equal cells on `domain`, which is ``(0, cells)`` if omitted.

        `ends` is ``"clamped"`` (end knots repeated p + 1 times), ``"extended"`` (the grid goes on
        p cells past each end) or ``"periodic"`` (one coefficient a cell).

        >>> Space.uniform(degree=3, cells=8, ends="clamped", domain=(0, 1)).dim
        11
        """
        cells = whole(cells, "cells", least=1)
        low, high = as_interval((0, cells) if domain is None else domain, "domain")
        space = cls.__new__(cls)
        space.__dict__.update(
            degree=check_degree(degree),
            cells=cells,
            ends=as_ends(ends),
            spacing=(high - low) / cells,
            _points=np.array([low, high], dtype=object),
        )
        return space

    @classmethod
    def from_breaks(cls, degree: int, breaks: Any, ends: str) -> Self:
        """Cells between sorted `breaks`, which include both ends of the domain and may repeat.

        Extended ends go on with the width of the first and of the last cell.

        >>> Space.from_breaks(degree=1, breaks=[0, 1, 3], ends="extended").knots
        array([-1.,  0.,  1.,  3.,  5.])
        """
        p, points, kind = check_degree(degree), pts.exact_array(breaks, "breaks"), as_ends(ends)
        if len(points) < 2:
            raise InputError(f"breaks has {len(points)} values. Pass at least the two ends.")
        gaps = pts.sorted_gaps(points, "breaks")
        if not gaps.all():
            _require_spread(p, points, gaps, "breaks", 0)
            at_ends = int((gaps > 0).argmax() + (gaps > 0)[::-1].argmax())
            if at_ends > (p if kind == "periodic" else 0):
                raise InputError(
                    f"breaks repeats an end ({points[0]} or {points[-1]}), which collapses a basis "
                    f"function with {kind} ends. Give each end once."
                )
        space = cls.__new__(cls)
        space._settle(p, kind, points, gaps)
        return space

    @classmethod
    def from_scipy(cls, bspline: "BSpline") -> Self:
        """The space of a `scipy.interpolate.BSpline`.

        It is periodic if the spline extrapolates periodically and its knots and coefficients wrap.
        """
        p, knots, c = _parts(bspline)
        space = cls(p, knots)
        if bspline.extrapolate == "periodic" and _wraps(c[: space.dim], p):
            closed = cls.from_breaks(p, knots[p : len(knots) - p], "periodic")
            if closed._has_knots(knots):
                return closed
        return space

    def _settle(self, degree: int, ends: Ends | None, points: NDArray[Any], gaps: Floats) -> None:
        cells = len(gaps) - (0 if ends else 2 * degree)
        spacing = None
        if ends and pts.evenly_spaced(points, gaps):
            points = np.array([Fraction(points[0]), Fraction(points[-1])], dtype=object)
            spacing = (points[1] - points[0]) / cells
        self.__dict__.update(degree=degree, cells=cells, ends=ends, spacing=spacing, _points=points)

    @property
    def periodic(self) -> bool:
        """Whether the splines close up."""
        return self.ends == "periodic"

    @property
    def dim(self) -> int:
        """The number of coefficients."""
        return self.cells if self.periodic else self.cells + self.degree

    @property
    def exact_domain(self) -> tuple[Fraction, Fraction]:
        """The interval that integrals run over."""
        outer = 0 if self.ends else self.degree
        return Fraction(self._points[outer]), Fraction(self._points[-1 - outer])

    @property
    def domain(self) -> tuple[float, float]:
        """`exact_domain` as floats."""
        low, high = self.exact_domain
        return float(low), float(high)

    @property
    def knots(self) -> Floats:
        """The full knot vector as SciPy takes it, each knot rounded once."""
        return self.fine_knots.real.copy()

    @property
    def exact_knots(self) -> tuple[Fraction, ...]:
        """The full knot vector as Fractions."""
        before, after = self._outer_knots()
        inner = range(self.cells + 1 if self.ends else len(self._points))
        return (*before, *map(self._point, inner), *after)

    @remembered
    def fine_knots(self) -> Fine:
        """The full knot vector to twice float64's precision; see `gramsym.spaces.points`."""
        before, after = self._outer_knots()
        if self.spacing:
            inner = pts.fine_grid(self._points[0], self.spacing, self.cells + 1)
        else:
            inner = pts.fine(self._points)
        return np.concatenate([pts.fine(before), inner, pts.fine(after)])

    @remembered
    def gaps(self) -> Floats:
        """The differences of the full knot vector, in units of `spacing` if there is one."""
        gaps = np.ones(self.cells) if self.spacing else pts.sorted_gaps(self._points, "knots")
        if self.ends is None:
            return gaps
        outer = np.zeros((2, self.degree))
        if self.ends != "clamped":
            outer = gaps[np.array(self._outer_cells(), dtype=np.intp)]
        return np.concatenate([outer[0, ::-1], gaps, outer[1]])

    def _point(self, i: int) -> Fraction:
        return Fraction(self._points[0] + i * self.spacing if self.spacing else self._points[i])

    def _outer_cells(self) -> tuple[list[int], list[int]]:
        """The cells whose widths go on past each end, counted outwards."""
        steps = [k * self.periodic % self.cells for k in range(self.degree)]
        low, high = steps, [self.cells - 1 - k for k in steps]
        return (high, low) if self.periodic else (low, high)

    def _outer_knots(self) -> tuple[list[Fraction], list[Fraction]]:
        low, high = self.exact_domain
        if self.ends is None or self.ends == "clamped":
            count = self.degree if self.ends else 0
            return [low] * count, [high] * count
        before, after = (
            accumulate(self._point(i + 1) - self._point(i) for i in side)
            for side in self._outer_cells()
        )
        return [low - d for d in before][::-1], [high + d for d in after]

    @property
    def _simple(self) -> bool:
        """Whether no knot in the domain repeats."""
        return int(np.count_nonzero(self.gaps[self.degree :][: self.cells])) == self.cells

    def require_integrable(self, derivative: int, over: Fine | None = None) -> None:
        """Raise, naming the knot, unless this derivative is square-integrable."""
        p = self.degree
        remedy = "pass piecewise=True for the cell-by-cell integral."
        if derivative <= p and (self.spacing or not derivative or self._simple):
            return
        if derivative <= p:
            knots = self.fine_knots
            values, counts = np.unique(knots, return_counts=True)
            ends = knots[[p, -1 - p]]
            low, high = ends if over is None else over
            inside = (values > low) & (values < high)
            if self.periodic and (low, high) == tuple(ends):
                inside |= values == low
            rough = np.flatnonzero(inside & (counts > p - derivative + 1))
            if not len(rough):
                return
            raise NotIntegrableError(
                f"derivative={derivative} is not square-integrable at knot "
                f"{values[rough[0]].real:.17g} (multiplicity {counts[rough[0]]}, degree {p}). "
                f"Lower the multiplicity to {p - derivative + 1}, or {remedy}"
            )
        knot = self._point(1 if self.ends else p + 1)
        raise NotIntegrableError(
            f"derivative={derivative} is above degree {p}, so it is not square-integrable at knot "
            f"{float(knot):.17g} or any other. Raise the degree to {derivative}, or {remedy}"
        )

    def unrolled(self, c: ArrayLike, axis: int = 0) -> NDArray[Any]:
        """Coefficients as SciPy stores them: a periodic spline repeats its first p."""
        c = np.asarray(c)
        if not -c.ndim <= axis < c.ndim or c.shape[axis] != self.dim:
            raise InputError(
                f"c has shape {c.shape}, but the space has {self.dim} coefficients. "
                f"Put them along axis {axis}, or pass another axis."
            )
        return c.take(np.arange(self.cells + self.degree), axis, mode="wrap")

    def float_knots(self) -> Floats:
        """`knots`, provided that rounding keeps distinct knots apart."""
        knots = self.knots
        merged = (knots[1:] == knots[:-1]) & (self.gaps > 0)
        if merged.any():
            raise InputError(
                f"distinct knots near {knots[merged.argmax()]:.17g} coincide in float64, which "
                "SciPy stores. Subtract a common offset from the knots."
            )
        return knots

    def spline(self, c: ArrayLike, axis: int = 0) -> "BSpline":
        """The `scipy.interpolate.BSpline` with coefficients `c` along `axis`."""
        from scipy.interpolate import BSpline

        extrapolate = "periodic" if self.periodic else True
        return BSpline(self.float_knots(), self.unrolled(c, axis), self.degree, extrapolate, axis)

    def coefficients(self, bspline: "BSpline") -> NDArray[Any]:
        """The coefficients of a SciPy spline that lies in this space, along the spline's axis."""
        p, knots, c = _parts(bspline)
        if p != self.degree or not self._has_knots(knots):
            raise InputError(
                f"the spline (degree {p}, {len(knots)} knots) does not have the knots of {self}. "
                "Use Space.from_scipy for its own space, and gs.transfer to move it."
            )
        if self.periodic and not _wraps(c[: self.cells + p], p):
            raise InputError(
                f"the spline's last {p} coefficients differ from its first {p}, so it is not "
                "periodic. Use Space.from_scipy for its own space."
            )
        return np.moveaxis(c[: self.dim].copy(), 0, bspline.axis)

    def _has_knots(self, knots: Floats) -> bool:
        # SciPy adds up the outer knots of a periodic spline in floats, one rounding a knot.
        own = self.knots
        slack = 4 * (self.degree + 1) * np.spacing(np.abs(own).max())
        return own.shape == knots.shape and bool(np.abs(own - knots).max() <= slack)

    @remembered
    def _outline(self) -> tuple[Any, ...]:
        return self.degree, self.cells, self.periodic, self.spacing, self.exact_domain

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Space) or self._outline != other._outline:
            return self is other
        if self.ends == other.ends:
            return np.array_equal(self._points, other._points)
        return np.array_equal(self.fine_knots, other.fine_knots)

    def __hash__(self) -> int:
        return hash(self._outline)

    def __repr__(self) -> str:
        grid = "uniform" if self.spacing else "non-uniform"
        ends = f", {self.ends}" if self.ends else ""
        low, high = self.domain
        return f"<Space: degree {self.degree}, {self.cells} {grid} cells on [{low}, {high}]{ends}>"


def as_interval(value: Any, name: str) -> tuple[Fraction, Fraction]:
    """Two exact numbers, the lower one first."""
    if isinstance(value, str) or not hasattr(value, "__len__"):
        raise TypeError(f"{name}={value!r} is not a pair. Pass (low, high).")
    if len(value) != 2:
        raise InputError(f"{name} has {len(value)} values. Pass (low, high).")
    low, high = rational(value[0], f"{name}[0]"), rational(value[1], f"{name}[1]")
    pts.require_float_range(max(-low, high), name)
    if low >= high:
        raise InputError(f"{name}=({value[0]}, {value[1]}) is empty. Pass low < high.")
    return low, high


def _require_spread(p: int, points: NDArray[Any], gaps: Floats, name: str, outer: int) -> None:
    hint = "If they were distinct before rounding to float32, pass float64 or subtract an offset."
    if points[outer] == points[-1 - outer]:
        raise InputError(
            f"{name}[{outer}] to {name}[{len(gaps) - outer}] all equal {points[outer]}, so the "
            f"domain is empty. Spread them out. {hint}"
        )
    collapsed = points[p + 1 :] == points[: max(len(points) - p - 1, 0)]
    if np.count_nonzero(collapsed):
        i = int(collapsed.argmax())
        raise InputError(
            f"{name}[{i}] to {name}[{i + p + 1}] all equal {points[i]}, which collapses a basis "
            f"function. At degree {p}, repeat a knot at most {p + 1} times. {hint}"
        )


def _parts(bspline: "BSpline") -> tuple[int, Floats, NDArray[Any]]:
    from scipy.interpolate import BSpline

    if not isinstance(bspline, BSpline):
        raise TypeError(
            f"got a {type(bspline).__name__}. Pass a scipy.interpolate.BSpline; "
            "a (t, c, k) tuple becomes one with BSpline(*tck)."
        )
    return bspline.k, bspline.t, bspline.c


def _wraps(c: NDArray[Any], degree: int) -> bool:
    """Whether the last p coefficients repeat the first, up to the round-off of a fit."""
    mismatch = np.abs(c[len(c) - degree :] - c[:degree]).max(initial=0)
    return bool(mismatch <= 1e-12 * np.abs(c).max(initial=0))
