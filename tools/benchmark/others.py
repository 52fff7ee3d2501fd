"""The remaining operations, each from scratch, so that set-up and first call are in the time."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import lines
import numpy as np
import peers
import sympy
from harness import Case
from scipy import linalg
from scipy.interpolate import BSpline, make_lsq_spline
from scipy.sparse.linalg import cg
from sympy.core.cache import clear_cache

import gramsym as gs
from gramsym import kan

_gauss = partial(peers.gauss, 3)


def _projected(t: Any, c: Any, u: Any) -> Any:
    x, w = _gauss(t, u)
    return make_lsq_spline(x, BSpline(t, c, 3)(x), u, 3, np.sqrt(w), method="norm-eq").c


def _line(n: int, rng: np.random.Generator) -> Iterator[Case]:
    t, u = (peers.uneven(3, cells, "clamped", rng).knots for cells in (n, n // 2))
    t, u, c, d = t / t[-1], u / u[-1], rng.normal(size=n + 3), rng.normal(size=n // 2 + 3)
    finer, target = np.sort(np.r_[t, (t[3:-4] + t[4:-3]) / 2]), 2 if n >= 10**4 else 1
    space = partial(gs.Space, 3)

    for name, new in ("projection", u), ("knot insertion", finer):
        peer = {"make_lsq_spline": partial(_projected, t, c, new)}
        yield Case(
            f"{name}, n={n}", lambda new=new: gs.transfer(space(t), space(new)) @ c, peer, target
        )

    def sampled_distance() -> Any:
        x, w = _gauss(t, u)
        return np.sqrt(w @ (BSpline(t, c, 3)(x) - BSpline(u, d, 3)(x)) ** 2)

    def sampled_energy() -> Any:
        x, w = _gauss(t)
        return w @ BSpline(t, c, 3)(x, 2) ** 2

    ring, points = gs.Space.uniform(3, n, "periodic"), rng.normal(size=(n, 2))
    curve, knots = ring.spline(points), ring.knots

    def sampled_area() -> Any:
        x, w = _gauss(knots)
        return w @ (curve(x)[:, 0] * curve(x, 1)[:, 1])

    def factorised() -> Any:
        return 2 * np.log(linalg.cholesky_banded(lines.sampled_band(t, 3, 0), lower=True)[0]).sum()

    for name, ours, peer in (
        ("distance", lambda: gs.distance(space(t), c, space(u), d), sampled_distance),
        ("first energy on new knots", lambda: gs.gram(space(t), 2).energy(c), sampled_energy),
        ("area", lambda: gs.area(gs.Space.uniform(3, n, "periodic"), points), sampled_area),
        ("logdet", lambda: gs.gram(space(t), 0).logdet(), factorised),
    ):
        yield Case(f"{name}, n={n}", ours, {"BSpline at Gauss nodes": peer}, target)


def _exports(n: int, rng: np.random.Generator) -> Iterator[Case]:
    t, target = peers.uneven(3, n, "clamped", rng).knots, 2 if n >= 10**4 else 1

    def sampled() -> Any:
        x, w = _gauss(t)
        design = BSpline.design_matrix(x, t, 3)
        return (design.T @ design.multiply(w[:, None]).tocsr()).tocsr()

    peer = {"design_matrix": lambda: sampled().diagonal()}
    yield Case(
        f"tosparse, n={n}", lambda: gs.gram(gs.Space(3, t)).tosparse().diagonal(), peer, target
    )
    if n < 10**4:
        peer = {"design_matrix": lambda: sampled().toarray()}
        yield Case(f"toarray, n={n}", lambda: gs.gram(gs.Space(3, t)).toarray(), peer, target)


def _exact() -> Case:
    knots, x = [0, 0, 0, 1, 3, 3, 3], sympy.Symbol("x")

    def piecewise() -> Any:
        clear_cache()
        basis = sympy.bspline_basis_set(2, knots, x)
        products = ([sympy.piecewise_fold(f * g) for f in basis] for g in basis)
        return [[sympy.integrate(each, (x, 0, 3)) for each in row] for row in products]

    peer = {"SymPy's Piecewise": piecewise}
    return Case("exact, 2 quadratic cells", lambda: gs.gram(gs.Space(2, knots)).exact(), peer, 2)


def others(rng: np.random.Generator) -> Iterator[Case]:
    """Transfers, measures, exports, spectra, tensor solves and regridding."""
    for n in 100, 10**5:
        yield from _line(n, rng)
        yield from _exports(n, rng)
    yield _exact()

    op = gs.gram(peers.uneven(3, 1000, "clamped", rng), 1)
    band, dense = op.tobanded("upper"), op.toarray()
    peer = {"eigvals_banded": partial(linalg.eigvals_banded, band)}
    yield Case("eigenvalues, n=1000", op.eigenvalues, peer, 1)
    peer = {"scipy.linalg.null_space": lambda: np.abs(linalg.null_space(dense))}
    yield Case("null_space, n=1000", lambda: np.abs(op.null_space()), peer, 1)

    space = gs.TensorSpace(*[gs.Space.uniform(3, 125, "clamped")] * 2)
    for r in 1, 2:
        system, b = gs.gram(space, 0) + 10 * gs.gram(space, r), rng.normal(size=space.dim)
        matrix = system.tosparse()
        peer = {"CSR + cg": lambda m=matrix, b=b: cg(m, b, rtol=1e-11)[0]}
        yield Case(f"repeated tensor solve, 128², r={r}", partial(system.solve, b), peer, 2)

    knots = np.array([peers.uneven(3, 20, "extended", rng).knots for _ in range(64)])
    coef, halves = rng.normal(size=(64, 64, 23)), (knots[:, 3:-4] + knots[:, 4:-3]) / 2
    moved = [gs.Space.uniform(3, 30, "extended", (t[3], t[-4])).knots for t in knots]
    for name, new in ("40 cells", np.sort(np.c_[knots, halves])), ("30 others", np.array(moved)):

        def by_rows(new: Any = new) -> Any:
            rows = zip(knots, coef, new, strict=True)
            return np.array([_projected(t, c.T, u).T for t, c, u in rows])

        ours = partial(kan.regrid, coef, knots[:, None], new[:, None])
        yield Case(f"regrid 64 × 64 edges, 20 to {name}", ours, {"make_lsq_spline": by_rows}, 2)
