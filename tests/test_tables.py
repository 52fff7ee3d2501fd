import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F
from math import factorial

import numpy as np
import pytest
import sympy
from exact.oracle import assert_close, dense, uniform_gram
from hypothesis import given
from hypothesis import strategies as st

import gramsym as gs
from gramsym import D
from gramsym.exact.derivation import Derivation
from gramsym.tables import check_degree

SIDES = st.integers(0, 4) | st.sampled_from([D**2 + 4, D - "1/2", D**3 - D])


def fractions(text):
    return [F(word) for word in text.split()]


def first_row(entries, size):
    return [entries.get((0, j), 0) for j in range(size)]


def test_cubic_curvature():
    table = gs.table(degree=3, derivative=2)
    assert table.offsets == range(-3, 4)
    assert list(table.taps) == fractions("1/6 0 -3/2 8/3 -3/2 0 1/6")


def test_taps_match_sympy_piecewise_integration():
    x = sympy.Symbol("x")
    spline = sympy.bspline_basis(2, (0, 1, 2, 3), 0, x)
    expected = [
        sympy.integrate(sympy.piecewise_fold(spline * spline.diff(x).subs(x, x - k)), (x, 0, 3))
        for k in range(-2, 3)
    ]
    assert list(gs.table(2, (0, 1)).taps) == expected


@given(st.integers(0, 9), SIDES, SIDES, st.integers(1, 30), st.sampled_from(range(3)))
def test_entries_match_scipy(degree, a, b, cells, kind):
    ends, table = ("clamped", "extended", "periodic")[kind], gs.table(degree, (a, b), True)
    expected = uniform_gram(degree, table.pair, cells, ends)
    assert_close(dense(table.entries(cells, ends), expected.shape), expected)


@pytest.mark.parametrize("ends", ["clamped", "extended"])
@pytest.mark.parametrize("derivative", [2, (0, 1), D + 2])
def test_every_size_around_where_the_ends_meet(ends, derivative):
    table = gs.table(4, derivative)
    for cells in range(1, 15):
        expected = uniform_gram(4, table.pair, cells, ends)
        assert_close(dense(table.entries(cells, ends), expected.shape), expected)


@pytest.mark.parametrize(
    ("cells", "ends", "row"),
    [
        (1, "periodic", "0"),
        (2, "periodic", "8/3 -8/3"),
        (4, "periodic", "8/3 -4/3 0 -4/3"),
        (8, "periodic", "8/3 -3/2 0 1/6 0 1/6 0 -3/2"),
        (1, "clamped", "12 -18 0 6"),
    ],
)
def test_short_grids(cells, ends, row):
    assert first_row(gs.table(3, 2).entries(cells, ends), len(row.split())) == fractions(row)


def test_high_degree_on_one_cell():
    entries = gs.table(7, 0).entries(1, "clamped")
    assert (entries[0, 7], sum(entries.values())) == (F(1, 51480), 1)


def test_the_integral_stops_at_the_domain():
    assert sum(i * v * j for (i, j), v in gs.table(3, 2).entries(5, "extended").items()) == 0


def test_high_degree_taps():
    taps = gs.table(60, 0).taps
    assert (taps[0], sum(taps)) == (F(1, factorial(121)), 1)


def test_taps_are_rounded_once():
    assert gs.table(10, 0).to_numpy()[0] == 1.9572941063391263e-20
    # Just above a float32 tie, which float64 would round onto the tie.
    table = gs.table(0, (0, D**0 * (1 + F(1, 2**24) + F(1, 2**80))))
    assert table.to_numpy(np.float32)[0] == np.nextafter(np.float32(1), np.float32(2))
    with pytest.raises(TypeError, match="int64"):
        table.to_numpy(np.int64)


@pytest.mark.parametrize("derivative", [2, (0, 1), (D + 1, 2)])
def test_the_symbol_gives_the_periodic_eigenvalues(derivative):
    table, omega = gs.table(3, derivative), 2 * sympy.pi * 3 / 10
    wave = np.exp(1j * float(omega) * np.arange(10))
    expected = uniform_gram(3, table.pair, 10, "periodic") @ wave
    assert_close(complex(table.symbol(omega)) * wave, expected)


@pytest.mark.parametrize("degree", range(8))
def test_shipped_tables_equal_derived_ones(degree):
    table = gs.table(degree, (0, 1) if degree % 2 else degree // 2)
    fresh = Derivation(degree, table.pair)
    assert (table.taps, table.cell) == (fresh.taps, fresh.cell)
    for ends in "clamped", "extended":
        assert table.boundary_rows(ends) == fresh.boundary_rows(ends)
        assert table.right_rows(ends) == fresh.mirrored().boundary_rows(ends)


def test_a_shipped_table_loads_nothing_heavy():
    script = (
        "import sys, gramsym as gs; t = gs.table(7, 3); t.cell, t.to_numpy()\n"
        "t.entries(21, 'clamped'), t.entries(1, 'extended'), t.entries(1, 'periodic')\n"
        "print(*{'sympy', 'mpmath', 'jinja2', 'scipy', 'numba'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_tables_are_cached_and_pickle():
    table = gs.table(3, D**2 + 4)
    assert gs.table(np.int64(3), [D**2 + 4, 4 + D * D]) is table
    assert pickle.loads(pickle.dumps(table)) is table


def test_threads_share_one_table():
    table = gs.table(11, (2, 5))
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(table.boundary_rows, ["clamped"] * 8))
    assert found == {Derivation(11, table.pair).boundary_rows("clamped")}


def test_a_derivative_above_the_degree_needs_piecewise():
    with pytest.raises(gs.NotIntegrableError, match="piecewise=True"):
        gs.table(1, 2)
    assert gs.table(1, 2, piecewise=True).taps == (0, 0, 0)
    assert gs.table(1, D**2 + 1, piecewise=True).taps == (F(1, 6), F(2, 3), F(1, 6))


def test_the_degree_limit_can_be_lifted(monkeypatch):
    with pytest.raises(gs.LimitError, match="GRAMSYM_MAX_DEGREE=257"):
        gs.table(257, 0)
    monkeypatch.setenv("GRAMSYM_MAX_DEGREE", "257")
    assert check_degree(257) == 257
    monkeypatch.setenv("GRAMSYM_MAX_DEGREE", "lots")
    with pytest.raises(gs.InputError, match="lots"):
        check_degree(3)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: gs.table(-1, 0), ValueError),
        (lambda: gs.table(3.0, 0), TypeError),
        (lambda: gs.table(3, "2"), TypeError),
        (lambda: gs.table(3, (1, 2, 3)), ValueError),
        (lambda: gs.table(3, 2).boundary_rows("periodic"), ValueError),
        (lambda: gs.table(3, 2).entries(0, "clamped"), ValueError),
        (lambda: gs.table(3, 2).emit("fortran"), ValueError),
    ],
)
def test_bad_input(call, error):
    with pytest.raises(error, match="Pass"):
        call()
