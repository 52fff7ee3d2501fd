"""Expected values from SciPy's B-splines and mpmath, and strategies for spaces."""

from fractions import Fraction

import mpmath
import numpy as np
from hypothesis import strategies as st
from scipy.interpolate import BSpline

import gramsym as gs

ENDS = ("clamped", "extended", "periodic")


def basis(space, x, derivative=0):
    """Every basis function at x, one a column; `derivative` may be an operator."""
    count = len(space.knots) - space.degree - 1
    spline = BSpline(space.knots, np.eye(space.dim)[np.arange(count) % space.dim], space.degree)
    terms = getattr(derivative, "terms", [(derivative, 1)])
    # Older SciPy writes out of bounds when asked for a derivative above the degree.
    return sum((float(w) * spline(x, nu=k) for k, w in terms if k <= space.degree), 0 * spline(x))


def nodes(spaces, over=None, count=None):
    low, high = map(float, over or spaces[0].domain)
    breaks = np.unique(np.concatenate([space.knots for space in spaces]).clip(low, high))
    breaks = np.union1d(breaks, [low, high])
    x, w = np.polynomial.legendre.leggauss(count or sum(s.degree for s in spaces) + 1)
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + x)).ravel(), (half * w).ravel()


def quadrature(space, derivative, other=None, over=None, weight=None):
    a, b = derivative if isinstance(derivative, tuple) else (derivative, derivative)
    other = other or space
    x, w = nodes([space, other, *(weight[:1] if weight else [])], over)
    if weight:
        w = w * (basis(weight[0], x) @ np.array(weight[1], float))
    return basis(space, x, a).T @ (w[:, None] * basis(other, x, b))


def greville(space):
    t, p = space.knots, space.degree
    return np.array([t[j + 1 : j + p + 1].mean() for j in range(space.dim)])


def squares(space):
    """The coefficients of x², by its blossom."""
    t, p = space.knots, space.degree
    windows = np.array([t[j + 1 : j + p + 1] for j in range(space.dim)])
    return (windows.sum(1) ** 2 - (windows**2).sum(1)) / (p * (p - 1))


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


def precise(matrix):
    return mpmath.matrix([[mpmath.mpf(v.p) / v.q for v in row] for row in matrix.tolist()])


def precise_solve(op, b):
    with mpmath.workdps(80):
        return np.array(mpmath.lu_solve(precise(op.exact()), mpmath.matrix(list(b))), dtype=float)


def assert_close(got, expected, tolerance=1e-12, scale=None):
    """Equal shapes, and no entry off by more than `tolerance` of the largest."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape
    scale = np.abs(expected).max(initial=0) if scale is None else scale
    assert np.abs(got - expected).max(initial=0) <= tolerance * scale


def uneven(degree, cells, ends, seed=0):
    """A space on [0, 1] whose cells differ in width by up to five times."""
    breaks = np.r_[0, np.random.default_rng(seed).uniform(0.2, 1, cells).cumsum()]
    return gs.Space.from_breaks(degree, breaks / breaks[-1], ends)


@st.composite
def uniform_spaces(draw, degrees=(0, 5), cells=(1, 24)):
    count = draw(st.integers(*cells))
    spacing = draw(st.sampled_from([1, Fraction(1, 8), 0.3, 7]))
    ends = draw(st.sampled_from(ENDS))
    return gs.Space.uniform(draw(st.integers(*degrees)), count, ends, (0, count * spacing))


@st.composite
def knotted_spaces(draw, degrees=(0, 4)):
    """Spaces on [0, 4] with uneven and repeated knots, at multiples of 1/8."""
    degree = draw(st.integers(*degrees))
    inner = draw(st.dictionaries(st.integers(1, 31), st.integers(1, degree + 1), max_size=5))
    breaks = [0, *sorted(k / 8 for k, count in inner.items() for _ in range(count)), 4]
    ends = draw(st.sampled_from([*ENDS, None]))
    if ends:
        return gs.Space.from_breaks(degree, breaks, ends)
    outer = np.cumsum(draw(st.lists(st.integers(1, 4), min_size=degree, max_size=degree))) / 2
    return gs.Space(degree, [*-outer[::-1], *breaks, *4 + outer])
