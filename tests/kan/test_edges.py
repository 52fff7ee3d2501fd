"""Edge energies and regridding on arrays."""

import numpy as np
import pytest
from oracles import assert_close, basis, nodes, quadrature
from scipy.interpolate import BSpline

import gramsym as gs
from gramsym import kan


def layer(degree=3, n=9, inputs=4, outputs=4):
    rng = np.random.default_rng(0)
    knots = rng.uniform(0.1, 1, (inputs, n + degree + 1)).cumsum(1)
    return rng.normal(size=(inputs, outputs, n)), knots


def reference(coef, knots, r):
    degree = knots.shape[-1] - coef.shape[-1] - 1
    matrices = [quadrature(gs.Space(degree, row), r) for row in knots]
    return np.einsum("ioa,iab,iob->io", coef, matrices, coef)


def whole_line(coef, knots, x):
    count = len(knots) - coef.shape[-1]
    elements = [
        BSpline.basis_element(knots[j : j + count + 1], False) for j in range(coef.shape[-1])
    ]
    return coef @ np.nan_to_num([element(x) for element in elements])


@pytest.mark.parametrize(("degree", "r"), [(0, 0), (1, 1), (3, 0), (3, 2), (3, 3), (5, 2)])
@pytest.mark.parametrize(("n", "outputs"), [(9, 4), (9, 70), (60, 4)])
def test_each_input_has_its_own_knots(degree, r, n, outputs):
    coef, knots = layer(degree, n, outputs=outputs)
    expected = reference(coef, knots, r)
    assert_close(kan.edge_energy(coef, knots[:, None], r), expected)
    assert_close(kan.edge_energy(coef.swapaxes(0, 1).copy(), knots, r), expected.T)
    assert_close(kan.edge_energy(coef, knots[0], r)[0], expected[0])
    assert_close(kan.edge_energy(coef[0, 0], knots, r)[0], expected[0, 0])
    each = np.repeat(knots[:, None], outputs, 1)
    assert_close(kan.edge_energy(coef, each, r), expected)


def test_faulty_rows_are_named():
    coef, knots = layer(inputs=2)
    knots[1] = 0.5
    with pytest.raises(gs.InputError, match=r"row 1.*domain is empty"):
        kan.edge_energy(coef, knots[:, None])
    coef, knots = layer(inputs=2)
    knots[1, 5:8] = knots[1, 5]
    with pytest.raises(gs.NotIntegrableError, match=r"row 1.*multiplicity 3"):
        kan.edge_energy(coef, knots[:, None])
    assert_close(kan.edge_energy(coef, knots[:, None], piecewise=True), reference(coef, knots, 2))
    with pytest.raises(gs.InputError, match="do not broadcast"):
        kan.edge_energy(coef, knots)
    with pytest.raises(gs.InputError, match=r"n \+ p \+ 1"):
        kan.edge_energy(coef, knots[:, None, :8])
    with pytest.raises(gs.NotIntegrableError, match="above degree"):
        kan.edge_energy(coef, knots[:, None], 4)


def test_regrid_to_more_knots_changes_nothing_on_the_whole_line():
    coef, knots = layer()
    new = np.sort(np.c_[knots, (knots[:, 3:9] + knots[:, 4:10]) / 2])
    moved, x = kan.regrid(coef, knots[:, None], new[:, None]), np.linspace(-1, 10, 300)
    assert_close(kan.regrid(coef.swapaxes(0, 1), knots, new), moved.swapaxes(0, 1))
    for i in range(4):
        assert_close(whole_line(moved[i], new[i], x), whole_line(coef[i], knots[i], x))


@pytest.mark.parametrize("span", [(2, 5), (-3, 12)])
def test_regrid_projects_onto_any_knots(span):
    coef, knots = layer()
    target = gs.Space.uniform(3, 7, "extended", span)
    moved = kan.regrid(coef, knots[:, None], target.knots)
    for i in range(4):
        x, w = nodes([target, gs.Space(3, knots[i])])
        residual = moved[i] @ basis(target, x).T - whole_line(coef[i], knots[i], x)
        assert np.abs((residual * w) @ basis(target, x)).max() < 1e-12


@pytest.mark.parametrize("r", [0, 1, 2, 3])
def test_torch_gradients_reach_learned_knots(r):
    torch = pytest.importorskip("torch")
    arrays = layer(n=6, inputs=2, outputs=2)
    coef, knots = (torch.tensor(z, requires_grad=True) for z in arrays)
    assert_close(kan.edge_energy(coef, knots[:, None], r).detach(), reference(*arrays, r))
    assert torch.autograd.gradcheck(lambda c, t: kan.edge_energy(c, t[:, None], r), (coef, knots))
    for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
        assert check(lambda c: kan.edge_energy(c, knots.detach()[:, None], r), coef)
        assert check(lambda c: kan.edge_energy(c, knots.detach(), r), coef)
    with pytest.raises(gs.InputError, match="row 0"):
        kan.edge_energy(coef, knots.flip(1)[:, None], r)


def test_torch_transforms_and_compilation():
    torch = pytest.importorskip("torch")
    arrays = layer()
    (coef, knots), expected = map(torch.tensor, arrays), reference(*arrays, 2)
    assert_close(torch.func.vmap(kan.edge_energy)(coef, knots), expected)
    torch.compiler.reset()
    compiled = torch.compile(kan.edge_energy, fullgraph=True, backend="aot_eager")
    assert_close(compiled(coef, knots[:, None]), expected)
    knots[1] = 0
    assert compiled(coef, knots[:, None]).isnan().any(1).tolist() == [False, True, False, False]


def test_jax_with_constant_and_traced_knots():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    coef, knots = layer()
    expected, c, t = (
        reference(coef, knots, 2),
        jax.numpy.array(coef),
        jax.numpy.array(knots)[:, None],
    )
    assert_close(jax.jit(kan.edge_energy)(c, t), expected)
    assert_close(jax.jit(lambda z: kan.edge_energy(z, t))(c), expected)
    for_c, for_t = jax.jit(jax.grad(lambda *z: kan.edge_energy(*z).sum(), (0, 1)))(c, t)
    assert_close(jax.grad(lambda z: kan.edge_energy(z, t).sum())(c), for_c)
    # The energy is homogeneous: of degree 2 in the coefficients, and −3 in the knots.
    assert_close([(for_c * c).sum(), (for_t * t).sum()], expected.sum() * np.array([2, -3]), 1e-10)
    assert_close(kan.regrid(c, t, t), coef)


def test_an_ensemble_of_large_jax_layers_keeps_each_input_with_its_knots():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    coef, knots = layer(outputs=70)
    matrices = np.array([quadrature(gs.Space(3, row), 2) for row in knots])
    members = np.stack([coef, -2 * coef], axis=2)

    def loss(c):
        return kan.edge_energy(c, knots[:, None]).sum()

    energies, slopes = jax.jit(jax.vmap(jax.value_and_grad(loss), 2))(members)
    assert_close(energies, np.array([1, 4]) * reference(coef, knots, 2).sum())
    assert_close(slopes, [2 * coef @ matrices, -4 * coef @ matrices])


def test_regrid_shares_an_operator_only_between_equal_rows():
    coef, knots = layer()
    knots[1], new = knots[0], np.tile(np.linspace(1, 5, 12), (4, 1))
    knots[2], new[2] = knots[0], new[2] + 0.1
    each = [kan.regrid(*row) for row in zip(coef, knots, new, strict=True)]
    assert_close(kan.regrid(coef, knots[:, None], new[:, None]), each)
