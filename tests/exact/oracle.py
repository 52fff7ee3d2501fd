"""Gram matrices by Gauss quadrature of SciPy's B-splines, as expected values."""

import numpy as np
from scipy.interpolate import BSpline


def sampled_gram(rows, columns, pair, interval, weight=None):
    """Each of `rows` and `columns` is (degree, knots); `weight` is (degree, knots, values)."""
    low, high = map(float, interval)
    knots = np.array([*rows[1], *columns[1], *(weight[1] if weight else ()), low, high], float)
    breaks = np.unique(knots.clip(low, high))
    nodes, weights = np.polynomial.legendre.leggauss(rows[0] + columns[0] + 3)
    half = np.diff(breaks)[:, None] / 2
    x, w = (breaks[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()
    if weight:
        w = w * BSpline(np.array(weight[1], float), np.array(weight[2], float), weight[0])(x)

    def design(degree, knots, operator):
        basis = BSpline(np.array(knots, float), np.eye(len(knots) - degree - 1), degree)
        terms = (float(v) * basis(x, nu=k) for k, v in operator.terms if k <= degree)
        return sum(terms, 0 * basis(x))

    return design(*rows, pair[0]).T * w @ design(*columns, pair[1])


def uniform_gram(degree, pair, cells, ends, h=1.0):
    """The matrix on a uniform grid with spacing h."""
    knots = np.arange(-degree, cells + degree + 1)
    basis = degree, h * (knots.clip(0, cells) if ends == "clamped" else knots)
    matrix = sampled_gram(basis, basis, pair, (0, h * cells))
    if ends != "periodic":
        return matrix
    fold = np.eye(cells)[np.arange(cells + degree) % cells]
    return fold.T @ matrix @ fold


def dense(entries, shape):
    """Exact entries as floats."""
    matrix = np.zeros(shape)
    for place, value in entries.items():
        matrix[place] = value
    return matrix


def assert_close(found, expected, tolerance=1e-12):
    """Agreement relative to the largest expected value, or to 1 if that is smaller."""
    assert np.shape(found) == np.shape(expected)
    assert np.abs(found - expected).max() <= tolerance * max(np.abs(expected).max(), 1)
