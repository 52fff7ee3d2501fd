"""Products, energies, solves and assembly in one dimension."""

import ctypes
import ctypes.util
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
from harness import Case, Work
from scipy import fft, linalg, sparse
from scipy.interpolate import BSpline

import gramsym as gs

ENDS = ("periodic", "clamped", "extended")


def _both(name: str, space: gs.Space, r: int, targets: tuple[float, float]) -> Iterator[Case]:
    op, c = gs.gram(space, r), np.random.default_rng(0).normal(size=space.dim)
    found = peers.products(space, r, c)
    name = f"{name}, p={space.degree} r={r} {space.ends} n={space.cells}"
    yield Case(f"Q @ c, {name}", lambda: op @ c, peers.bound(found, c), targets[0], c.copy)
    yield Case(
        f"energy, {name}", partial(op.energy, c), peers.energies(found, c), targets[1], c.copy
    )


def products(rng: np.random.Generator) -> Iterator[Case]:
    """`Q @ c` and `Q.energy(c)` on uniform grids."""
    for p in range(1, 8):
        for k, n in enumerate((10**4, 10**5, 10**6)):
            space = gs.Space.uniform(p, n, ENDS[(p + k) % 3])
            yield from _both("uniform", space, min(p, 2), (2, 3))
    for p, n, ends in zip((1, 3, 7), (97, 8, 64), ENDS, strict=True):
        yield from _both("uniform", gs.Space.uniform(p, n, ends), min(p, 2), (1, 1))


def uneven(rng: np.random.Generator) -> Iterator[Case]:
    """The same on non-uniform knots."""
    for p, r in (1, 1), (3, 0), (3, 2), (5, 3):
        for n in 10**4, 10**6:
            yield from _both("uneven", peers.uneven(p, n, "clamped", rng), r, (2, 2))


def solve_peer(op: gs.Operator, space: gs.Space, b: Any, axis: int = 0) -> dict[str, Work]:
    """A repeated solve by real FFT, banded Cholesky or sparse LU."""
    n = space.dim
    if space.periodic and space.spacing:
        shape = [-1 if k == axis else 1 for k in range(b.ndim)]
        inverse = 1 / fft.rfft(op.tosparse()[[0]].toarray()[0].astype(b.dtype)).real.reshape(shape)
        return {"cached rfft": lambda: fft.irfft(fft.rfft(b, axis=axis) * inverse, n, axis)}
    if space.periodic:
        name, solve = "splu", sparse.linalg.splu(op.tosparse().tocsc().astype(b.dtype)).solve
    else:
        factor = np.asfortranarray(linalg.cholesky_banded(op.tobanded("upper")), b.dtype)
        name = "cho_solve_banded"
        solve = partial(linalg.cho_solve_banded, (factor, False), check_finite=False)
    matrix = type("Inverse", (), {"__matmul__": staticmethod(solve)})()
    return {name: partial(peers.along(matrix, axis), b)}


def solves(rng: np.random.Generator) -> Iterator[Case]:
    """Repeated solves of M + λQ."""
    for n in 4000, 2**16, 10**6:
        for p, lam, kind in (
            (3, 1, 0),
            (3, 1000, 0),
            (5, 10, 0),
            (3, 1, 1),
            (3, 1000, 2),
            (5, 10, 2),
        ):
            space = (
                gs.Space.uniform(p, n, ENDS[kind])
                if kind < 2
                else peers.uneven(p, n, "clamped", rng)
            )
            op, b = gs.gram(space, 0) + lam * gs.gram(space, 2), rng.normal(size=space.dim)
            name = f"{('circulant', 'banded', 'uneven banded')[kind]} solve, p={p} λ={lam}h⁴ n={n}"
            yield Case(name, partial(op.solve, b), solve_peer(op, space, b), 3)
    for ends in ENDS[:2]:
        for n, lam in (1000, 1), (5000, 1), (2000, 10):
            space = gs.Space.uniform(3, n, ends, (0, 1))
            mass, t = gs.gram(space, 0), space.knots
            c = np.ones(n) if space.periodic else 1 + (t[1:-3] + t[2:-2] + t[3:-1]) / 3
            op, b = mass + lam * gs.gram(space, 2), mass @ c
            name = f"stiff solve, {ends} on [0, 1], λ={lam} n={n}"
            yield Case(name, partial(op.solve, b), solve_peer(op, space, b), None, truth=c)


def _gsl(breaks: Any, p: int, r: int) -> dict[str, Work]:
    """`gsl_bspline_gram` from GSL 2.8, found through GSL_LIBRARY or on the library path."""
    path = os.environ.get("GSL_LIBRARY") or ctypes.util.find_library("gsl")
    if not path or not hasattr(gsl := ctypes.CDLL(path), "gsl_bspline_gram"):
        print("GSL 2.8 not found; set GSL_LIBRARY to time it", file=sys.stderr)
        return {}
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    for name in (
        "gsl_bspline_alloc",
        "gsl_vector_alloc",
        "gsl_matrix_alloc",
        "gsl_matrix_ptr",
        "gsl_vector_ptr",
    ):
        getattr(gsl, name).restype = pointer
    n = len(breaks) + p - 1
    gsl.gsl_set_error_handler_off()
    if not (work := pointer(gsl.gsl_bspline_alloc(size(p + 1), size(len(breaks))))):
        print(f"GSL cannot allocate its workspace at n={n}", file=sys.stderr)
        return {}
    vector = pointer(gsl.gsl_vector_alloc(size(len(breaks))))
    matrix = pointer(gsl.gsl_matrix_alloc(size(n), size(p + 1)))
    ctypes.memmove(gsl.gsl_vector_ptr(vector, size(0)), breaks.ctypes.data, breaks.nbytes)
    start = gsl.gsl_matrix_ptr(matrix, size(0), size(0))
    band = np.ctypeslib.as_array((ctypes.c_double * (n * (p + 1))).from_address(start))

    def gram() -> Any:
        gsl.gsl_bspline_init_augment(vector, work)
        gsl.gsl_bspline_gram(size(r), matrix, work)
        return band.reshape(n, p + 1).T

    return {"GSL": gram}


def sampled_band(knots: Any, p: int, r: int) -> Any:
    """The lower band from SciPy's design matrix of the derivative's basis at Gauss nodes."""
    nodes, weights = peers.legendre(p - r + 1)
    breaks, n = knots[p : len(knots) - p], len(knots) - p - 1
    half = np.diff(breaks)[:, None] / 2
    x = (breaks[:-1, None] + half * (1 + nodes)).ravel()
    design = BSpline.design_matrix(x, knots[r : len(knots) - r], p - r)
    for k in range(r - 1, -1, -1):
        scale = (p - k) / (knots[p + 1 : n + p - k] - knots[k + 1 : n])
        design = design @ sparse.diags_array(
            [-scale, scale], offsets=[0, 1], shape=(n - k - 1, n - k)
        )
    matrix = design.T @ design.multiply((half * weights).reshape(-1, 1)).tocsr()
    return np.array([np.r_[matrix.diagonal(-k), np.zeros(k)] for k in range(p + 1)])


def assembly(rng: np.random.Generator) -> Iterator[Case]:
    """From non-uniform knots to band storage."""
    for n in 10**3, 3 * 10**4, 10**5:
        for p, r in (3, 2), (3, 0), (5, 2):
            knots = peers.uneven(p, n, "clamped", rng).knots

            def ours(p: int = p, r: int = r, knots: Any = knots) -> Any:
                return gs.gram(gs.Space(p, knots), r).tobanded("lower")

            name = f"assembly, p={p} r={r} n={n}"
            if found := _gsl(knots[p:-p].copy(), p, r):
                yield Case(name, ours, found, 2)
            yield Case(name, ours, {"design_matrix": partial(sampled_band, knots, p, r)}, 13)
