"""What every operator does, checked against its exact matrix."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zoo
from oracles import assert_close
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg, eigsh

import gramsym as gs


def draw(shape, *batch):
    return np.random.default_rng(len(batch)).normal(size=(*shape, *batch))


@pytest.mark.parametrize("name", zoo.ALL)
def test_dense_equivalence_and_adjoint(name):
    op, matrix = zoo.with_matrix(name)
    c, d = draw(op.column_shape, 3), np.flip(draw(op.row_shape, 3))
    flat_c, flat_d = c.reshape(-1, 3), d.reshape(-1, 3)
    assert_close(op.toarray(), matrix)
    assert_close(op @ c, (matrix @ flat_c).reshape(d.shape))
    assert_close(op.T @ d, (matrix.T @ flat_d).reshape(c.shape))
    assert_close(op @ flat_c, matrix @ flat_c)
    assert_close(flat_d.T @ op, flat_d.T @ matrix)
    assert_close(op.inner(d, c), (flat_d * (matrix @ flat_c)).sum(0))
    assert_close(op.apply(np.moveaxis(c, -1, 0), axis=1), np.moveaxis(op @ c, -1, 0))
    assert op.T.exact() == op.exact().T
    assert op.symmetric == (op.exact() == op.exact().T)
    assert (op @ c.astype("f4")).dtype == np.float32
    assert op.apply(draw(op.column_shape, 0)).shape == (*op.row_shape, 0)


@pytest.mark.parametrize("name", zoo.SQUARE)
def test_energy_and_gradient(name):
    op, matrix = zoo.with_matrix(name)
    c = draw(op.column_shape, 2)
    flat = c.reshape(-1, 2)
    scale = np.abs(matrix).max() * len(flat)
    energy, gradient = op.energy_and_gradient(c)
    assert_close([energy, op.energy(c)], [(flat * (matrix @ flat)).sum(0)] * 2, scale=scale)
    assert_close(gradient, ((matrix + matrix.T) @ flat).reshape(c.shape), scale=scale)


@pytest.mark.parametrize("name", zoo.REGULAR)
@pytest.mark.parametrize("batch", [(), (2,), (37,)])
def test_solve_inverts_apply(name, batch):
    op, _ = zoo.with_matrix(name)
    c = draw(op.column_shape, *batch)
    assert_close(op.solve(op @ c), c, 1e-8)
    assert_close(op.solve(op @ (1j * c), pseudo=True), 1j * c, 1e-8)
    if batch:
        assert_close(op.solve(np.moveaxis(op @ c, -1, 0), axis=1), np.moveaxis(c, -1, 0), 1e-8)
    assert op.solve(c.astype("f4")).dtype == np.float32


@pytest.mark.parametrize("name", zoo.SINGULAR + zoo.RECTANGULAR)
def test_least_squares_where_there_is_no_inverse(name):
    op, matrix = zoo.with_matrix(name)
    b = draw(op.row_shape, 2)
    with pytest.raises(gs.SingularError if name in zoo.SINGULAR else gs.InputError):
        op.solve(b)
    expected = np.linalg.pinv(matrix, 1e-12) @ b.reshape(-1, 2)
    assert_close(op.solve(b, pseudo=True), expected.reshape(*op.column_shape, 2), 1e-9)


@pytest.mark.parametrize("name", zoo.ALL)
def test_null_space(name):
    op, matrix = zoo.with_matrix(name)
    null, expected = op.null_space(), linalg.null_space(matrix, 1e-13)
    assert_close(null.T @ null, np.eye(expected.shape[1]))
    assert_close(null @ null.T, expected @ expected.T, 1e-9, scale=1)


@pytest.mark.parametrize("name", zoo.SQUARE)
def test_eigenvalues_and_logdet(name):
    op, matrix = zoo.with_matrix(name)
    values, expected = op.eigenvalues(), np.linalg.eigvals(matrix)
    gaps = np.abs(values[:, None] - expected)
    assert len(values) == len(expected)
    assert max(gaps.min(0).max(), gaps.min(1).max()) <= 1e-10 * np.abs(expected).max()
    assert np.array_equal(values, np.sort(values))
    sign, size = np.linalg.slogdet(matrix)
    if name in zoo.SINGULAR:
        assert op.logdet() == -np.inf
    elif sign > 0:
        assert op.logdet() == pytest.approx(size, rel=1e-10)
    else:
        with pytest.raises(gs.InputError, match="negative"):
            op.logdet()


@pytest.mark.parametrize("name", zoo.ALL)
def test_pickles_after_use_and_is_shared_between_threads(name):
    used, matrix = zoo.with_matrix(name)
    c = draw(used.column_shape)
    expected = used.solve(used @ c, pseudo=True)
    op = copy.deepcopy(pickle.loads(pickle.dumps(used)))
    assert_close(op.toarray(), matrix)
    assert repr(op) == repr(used)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: op.solve(op @ c, pseudo=True), range(16)):
            assert_close(result, expected)


@pytest.mark.parametrize("name", ["uneven banded", "unsymmetric banded", "operator"])
def test_band_storage_is_what_scipy_takes(name):
    op, matrix = zoo.with_matrix(name)
    b, band = draw(op.row_shape), op.tobanded()
    expected = np.linalg.solve(matrix, b)
    assert_close(linalg.solve_banded((3, 3), band, b), expected, 1e-10)
    if op.symmetric:
        assert_close(linalg.solveh_banded(op.tobanded("upper"), b), expected, 1e-10)
        assert_close(linalg.solveh_banded(op.tobanded("lower"), b, lower=True), expected, 1e-10)
    else:
        with pytest.raises(gs.InputError, match="not symmetric"):
            op.tobanded("upper")


def test_corners_do_not_fit_band_storage():
    with pytest.raises(gs.InputError, match="corners"):
        zoo.fresh("circulant").tobanded()


@pytest.mark.parametrize("name", ["banded", "cyclic", "mass and membrane"])
def test_is_a_linear_operator(name):
    op, matrix = zoo.with_matrix(name)
    b = draw(op.shape[:1])
    assert isinstance(op, LinearOperator)
    assert_close(cg(op, b, rtol=1e-13)[0], np.linalg.solve(matrix, b), 1e-9)
    assert_close(eigsh(op, 2, v0=b)[0], np.linalg.eigvalsh(matrix)[-2:], 1e-10)
    assert_close((op @ op).matvec(b), matrix @ matrix @ b)
    with pytest.raises(TypeError, match="sparse"):
        op @ op.tosparse()


def test_algebra():
    mass, stiff = gs.gram(zoo.LINE, 0), gs.gram(zoo.LINE, (1, 2))
    total = sum([np.float64(2) * mass, -stiff / 3, mass * "1/7" - stiff.T])
    assert total.exact() == mass.exact() * 15 / 7 - stiff.exact() / 3 - stiff.exact().T
    assert (stiff + stiff.T).symmetric
    with pytest.raises(gs.InputError, match="cannot add"):
        mass + gs.gram(zoo.RING, 0)
    with pytest.raises(gs.InputError, match="not finite"):
        np.nan * mass
    with pytest.raises(TypeError):
        mass + 1.0


@pytest.mark.parametrize("export", ["toarray", "exact", "eigenvalues"])
def test_dense_exports_past_the_limit_are_refused(export):
    with pytest.raises(gs.LimitError, match="limit"):
        getattr(gs.gram(gs.Space.uniform(3, 10**9, "clamped"), 2), export)()
