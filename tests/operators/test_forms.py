"""Forms on any knots: floats against `exact()` against quadrature."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ENDS, assert_close, floats, knotted_spaces, quadrature, squares, uneven

import gramsym as gs

derivatives = st.one_of(st.integers(0, 3), st.sampled_from([gs.D**2 + 4, 1 - gs.D / 3]))


@settings(max_examples=150)
@given(
    knotted_spaces(),
    st.one_of(derivatives, st.tuples(derivatives, derivatives)),
    st.none() | knotted_spaces(),
    st.none() | st.sampled_from([(0, 1), (0.3, 2.5), (Fraction(1, 3), 4)]),
    st.none() | knotted_spaces(degrees=(0, 2)),
)
def test_every_option_together(space, derivative, other, over, weight_space):
    rng = np.random.default_rng(0)
    weight = weight_space and (weight_space, rng.integers(-1, 6, weight_space.dim))
    options = {"other": other, "over": over, "weight": weight}
    op = gs.gram(space, derivative, piecewise=True, **options)
    expected = quadrature(space, derivative, **options)
    scale = max(np.abs(expected).max(), 1)
    c, d = rng.normal(size=op.shape[0]), rng.normal(size=op.shape[1])
    assert_close(floats(op.exact()), expected, scale=scale)
    assert_close(op.toarray(), expected, scale=scale)
    assert_close(op @ d, expected @ d, scale=scale)
    assert_close(op.T @ c, expected.T @ c, scale=scale)
    assert_close(op.inner(c, d), c @ expected @ d, scale=10 * scale)


@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("shape", [(), (3,), (70,)])
def test_long_uneven_grids(ends, shape):
    space = uneven(4, 4500, ends)
    op, x = gs.gram(space, (3, 2)), np.linspace(0, 1, 4501)
    c, d = np.random.default_rng(0).normal(size=(2, space.dim, *shape))
    assert_close(op @ c, op.tosparse() @ c)
    breaks, (u, w) = space.knots[4:-4], np.polynomial.legendre.leggauss(3)
    x = (breaks[:-1, None] + np.diff(breaks)[:, None] * (1 + u) / 2).ravel()
    products = space.spline(c)(x, 3) * space.spline(d)(x, 2)
    weights = np.outer(np.diff(breaks), w / 2).ravel()
    assert_close(op.inner(c, d), weights @ products, 1e-11, (weights @ np.abs(products)).max())


def test_uniform_spaces_with_other_options():
    space, other = (
        gs.Space.uniform(3, 7, "periodic", (0, 1)),
        gs.Space.uniform(2, 3, "extended", (0, 1)),
    )
    for options in {"other": other}, {"over": (0.1, 0.6)}, {"weight": (other, [1, 2, 3, 4, 5])}:
        assert_close(
            gs.gram(space, (2, 1), **options).toarray(), quadrature(space, (2, 1), **options)
        )


def test_repeated_knot():
    mass = gs.gram(gs.Space.from_breaks(3, [0, 1, 1, 2], "clamped"), 0)
    row = [Fraction(v) for v in ["9/280", "11/140", "8/35", "1/7", "1/70", "1/280"]]
    assert list(mass.exact()[2, :]) == row
    assert_close(mass.toarray()[2], np.array(row, float), 1e-15)


@pytest.mark.parametrize(
    ("space", "words"),
    [
        (gs.Space.uniform(1, 4, "clamped"), "above degree 1"),
        (gs.Space.from_breaks(3, [0, 1, 1, 1, 2], "clamped"), r"knot 1 \(multiplicity 3"),
        (gs.Space.from_breaks(3, [0, 0, 1, 2, 2], "periodic"), r"knot 0 \(multiplicity 3"),
    ],
)
def test_derivative_above_the_smoothness(space, words):
    with pytest.raises(gs.NotIntegrableError, match=words):
        gs.gram(space, 2)
    assert_close(gs.gram(space, 2, piecewise=True).toarray(), quadrature(space, 2))


def test_a_rough_knot_outside_the_interval_does_not_matter():
    space = gs.Space.from_breaks(3, [0, 1, 1, 1, 2], "clamped")
    assert_close(gs.gram(space, 2, over=(0, 1)).toarray(), quadrature(space, 2, over=(0, 1)))


@pytest.mark.parametrize("breaks", [range(9), [0, 1, 50, 51, 900]])
@pytest.mark.parametrize("offset", [1.7e9, 1_700_000_000_000_000_000, Fraction(10**20, 3)])
def test_timestamps_as_knots(breaks, offset):
    near, far = (gs.Space.from_breaks(3, [t + x for x in breaks], "clamped") for t in (0, offset))
    assert gs.gram(far, 2).exact() == gs.gram(near, 2).exact()
    assert np.array_equal(gs.gram(far, 2).toarray(), gs.gram(near, 2).toarray())
    part = gs.gram(far, 2, over=(offset + 1, offset + 7))
    assert_close(part.toarray(), quadrature(near, 2, over=(1, 7)))


def test_close_knots():
    space = gs.Space.from_breaks(3, [0, *(0.5 + k * 1e-6 for k in range(4)), 1], "clamped")
    assert gs.gram(space, 2).energy(squares(space)) == pytest.approx(4, rel=1e-9)


def test_an_operators_energy_is_never_negative():
    space = gs.Space.uniform(7, 400, "periodic", (0, 2 * np.pi))
    waves = np.sin(2 * np.linspace(0, 2 * np.pi, 400, endpoint=False)[:, None] + np.arange(20))
    energies = gs.gram(space, gs.D**2 + 4).energy(waves)
    assert energies.min() >= 0
    assert energies.max() < 1e-12


def test_over_takes_the_domain_as_floats():
    space = gs.Space.uniform(2, 3, "clamped", ("0.1", "1/3"))
    assert gs.gram(space, 1, over=space.domain).exact() == gs.gram(space, 1).exact()


V = gs.Space.uniform(3, 4, "clamped")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"over": (1, 5)}, gs.InputError, "not inside the domain"),
        ({"over": (2, 1)}, gs.InputError, "empty"),
        ({"other": gs.Space.uniform(3, 2, "clamped")}, gs.InputError, "not inside the domain"),
        ({"other": [0, 1]}, TypeError, "Pass Spaces"),
        ({"weight": (V, [1, 2])}, gs.InputError, "2 coefficients"),
        ({"weight": (V, [np.nan] * 7)}, gs.InputError, "nan"),
        ({"weight": np.ones(7)}, TypeError, "space, coefficients"),
        ({"derivative": -1}, gs.InputError, "too small"),
        ({"derivative": 1.5}, TypeError, "float"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        gs.gram(V, **options)
