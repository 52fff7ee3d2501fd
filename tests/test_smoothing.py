"""Smoothing splines against SciPy's cubic and against dense least squares."""

import numpy as np
import pytest
from oracles import assert_close, basis, quadrature
from scipy.interpolate import make_interp_spline, make_smoothing_spline

import gramsym as gs


def sample(count, seed=0):
    rng = np.random.default_rng(seed)
    x = (np.arange(count) + rng.uniform(0, 0.8, count)) * 6 / count
    return x, np.sin(2 * x) + rng.normal(size=count) / 5, rng.uniform(0.5, 2, count)


def dense(space, x, y, w, lam, r):
    """Fitted values and degrees of freedom from a QR factorisation of the stacked problem."""
    low, high = space.domain
    design = basis(space, low + (x - low) % (high - low) if space.periodic else x)
    values, vectors = np.linalg.eigh(quadrature(space, r))
    values[: min(r, 1) if space.periodic else r] = 0
    root = np.sqrt(lam * values)[:, None] * vectors.T
    top = np.linalg.qr(np.vstack([np.sqrt(w)[:, None] * design, root]))[0][: len(x)]
    return top @ (top.T @ (np.sqrt(w) * y)) / np.sqrt(w), (top**2).sum()


@pytest.mark.parametrize("lam", [1e-6, 0.01, 10])
def test_matches_scipys_cubic(lam):
    x, y, w = sample(60)
    grid = np.linspace(x[0], x[-1], 300)
    assert_close(
        gs.smooth(x, y, lam, weights=w).spline(grid),
        make_smoothing_spline(x, y, w, lam)(grid),
        1e-9,
    )


@pytest.mark.parametrize("period", [None, 4.1])
@pytest.mark.parametrize(("degree", "r"), [(1, 0), (1, 1), (2, 1), (2, 2), (3, 2), (5, 2), (5, 3)])
def test_any_degree_with_ties_in_any_order(degree, r, period):
    x, y, w = sample(40)
    x = np.random.default_rng(0).permutation(np.round(x * 4) / 4)
    fit = gs.smooth(x, y, 0.03, degree, r, w, period)
    fitted, edf = dense(fit.space, x, y, w, 0.03, r)
    assert (fit.spline.k, fit.lam, fit.space.periodic) == (degree, 0.03, bool(period))
    assert_close(fit.spline(x), fitted, 1e-8)
    assert fit.edf == pytest.approx(edf, rel=1e-8)


@pytest.mark.parametrize("ends", ["clamped", "extended", "periodic"])
@pytest.mark.parametrize("cells", [3, 70])
def test_a_given_space(cells, ends):
    x, y, w = sample(40)
    space = gs.Space.uniform(4, cells, ends, (-1, 6))
    fit = gs.smooth(x, y, 0.03, weights=w, space=space)
    fitted, edf = dense(space, x, y, w, 0.03, 2)
    assert_close(fit.spline(x), fitted, 1e-9)
    assert fit.edf == pytest.approx(edf, rel=1e-9)


@pytest.mark.parametrize("options", [{}, {"period": 2 * np.pi}, {"degree": 1, "derivative": 1}])
def test_cross_validation_finds_the_least_score(options):
    x, y, w = sample(50)
    x[1::5] = x[::5]
    fit = gs.smooth(x, y, weights=w, **options)

    def score(lam):
        fitted, edf = dense(fit.space, x, y, w, lam, options.get("derivative", 2))
        return w @ (y - fitted) ** 2 / (len(x) - edf) ** 2

    assert score(fit.lam) <= min(map(score, np.logspace(-7, 3, 80))) * (1 + 1e-6)


@pytest.mark.parametrize(("unit", "offset"), [(1e-3, 0), (1e30, 0), (1e-30, 0), (1024, 1.7e9)])
def test_units_and_offset_of_x_do_not_matter(unit, offset):
    x, y, _ = sample(200)
    x = np.round(x * 1024) / 1024
    plain, moved = gs.smooth(x, y), gs.smooth(unit * x + offset, y)
    assert_close(moved.spline(unit * x + offset), plain.spline(x), 1e-8)
    assert moved.lam == pytest.approx(plain.lam * unit**3, rel=1e-6)


@pytest.mark.parametrize("lam", [1e6, 1e20, None])
def test_a_line_stays_a_line(lam):
    x = np.random.default_rng(0).uniform(size=2000)
    assert_close(gs.smooth(x, 2 - 3 * x, lam).spline(x), 2 - 3 * x, 1e-8)


@pytest.mark.parametrize("lam", [0, 1e-18])
def test_no_penalty_gives_the_natural_interpolant(lam):
    x, y, _ = sample(30)
    grid, fit = np.linspace(x[0], x[-1], 200), gs.smooth(x, y, lam)
    assert_close(fit.spline(grid), make_interp_spline(x, y, bc_type="natural")(grid), 1e-9)
    assert fit.edf == pytest.approx(30)


@pytest.mark.parametrize("period", [None, 6.3])
def test_nearly_tied_points_act_as_tied(period):
    x, y, _ = sample(120)
    tied = np.repeat(x[::6], 6)
    near = tied + np.tile(np.arange(6), 20) * 1e-13
    assert_close(*(gs.smooth(t, y, 0.01, period=period).spline(x[:-5]) for t in (near, tied)), 1e-9)


def test_two_distant_clusters():
    x, y, _ = sample(40)
    x[20:] += 1e5
    fit, line = gs.smooth(x, y, 1e30), np.polynomial.Polynomial.fit(x, y, 1)
    assert_close(fit.spline(x), line(x), 1e-9)
    assert_close(gs.smooth(-x, y, 1.0).spline(-x), gs.smooth(x, y, 1.0).spline(x), 1e-9)


def test_a_search_that_rounding_cuts_short_raises():
    x, y, _ = sample(200)
    x[100:] += 1e9
    with pytest.raises(gs.IllConditionedError, match="clusters"):
        gs.smooth(x, y)


@pytest.mark.parametrize("seed", range(5))
def test_high_degrees_on_very_uneven_points(seed):
    x = np.random.default_rng(seed).normal(size=40) ** 3
    hat = gs.smooth(x, np.eye(40), 1e-6, degree=4)
    assert hat.edf == pytest.approx(np.trace(hat.spline(x)), rel=1e-7)
    noisy = np.tanh(x) + np.random.default_rng(9).normal(size=40) / 50
    fit, mirrored = (gs.smooth(sign * x, noisy, degree=5) for sign in (1, -1))
    assert_close(fit.spline(x), mirrored.spline(-x), 1e-7)


def test_strided_and_read_only_input():
    x, y, w = sample(30)
    table = np.c_[x, y, w]
    table.flags.writeable = False
    expected = make_smoothing_spline(x, y, w, 0.1)(x)
    assert_close(gs.smooth(table[:, 0], table[:, 1], 0.1, weights=table[:, 2]).spline(x), expected)


def test_columns_and_zero_weights():
    x, y, w = sample(30)
    w[[0, 7]] = 0
    columns = np.stack([y, 1e8 + y**2], axis=1)
    fit, kept = gs.smooth(x, columns, 0.1, weights=w), w > 0
    for got, column in zip(fit.spline(x[kept]).T, columns[kept].T, strict=True):
        assert_close(got, gs.smooth(x[kept], column, 0.1, weights=w[kept]).spline(x[kept]))


def test_a_large_sample_recovers_the_signal():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 200_000)
    fit = gs.smooth(x, np.sin(2 * x) + rng.normal(size=len(x)) / 5)
    assert 15 < fit.edf < 80
    assert np.abs(fit.spline(x) - np.sin(2 * x)).mean() < 0.004


X = np.arange(6.0)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"y": [0, 1, np.nan, 3, 4, 5]}, gs.InputError, r"y\[2\] is nan"),
        ({"x": [0, 1, 2, 3, np.inf, 5]}, gs.InputError, r"x\[4\] is inf"),
        ({"weights": [1, 1, 1, -1, 1, 1]}, gs.InputError, r"weights\[3\]"),
        ({"weights": np.zeros(6)}, gs.InputError, "0 distinct"),
        ({"x": [1, 1, 1, 2, 2, 2]}, gs.InputError, "2 distinct"),
        ({"y": X[:5]}, gs.InputError, "a row for each"),
        ({"y": 1j * X}, TypeError, "real"),
        ({"lam": -1}, gs.InputError, "negative"),
        ({"lam": np.nan}, gs.InputError, "not finite"),
        ({"period": 0}, gs.InputError, "not positive"),
        ({"degree": 1}, gs.InputError, "above degree"),
        ({"space": gs.Space.uniform(3, 4, "clamped")}, gs.InputError, r"x\[5\] = 5.0 is outside"),
        (
            {"space": gs.Space.uniform(3, 9, "clamped"), "period": 9},
            gs.InputError,
            "not the period",
        ),
        (
            {"space": gs.Space.uniform(3, 9, "clamped"), "lam": 0},
            gs.IllConditionedError,
            "Raise lam",
        ),
    ],
)
def test_bad_input(options, error, words):
    with pytest.raises(error, match=words):
        gs.smooth(**{"x": X, "y": X**2, **options})
