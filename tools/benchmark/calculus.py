"""Repeated work between two spaces and on two axes, on random shapes through each framework."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import frameworks
import lines
import numpy as np
import peers
from harness import Case
from scipy import linalg, sparse
from scipy.interpolate import BSpline

import gramsym as gs

DRAWS = 36
# A name, gramsym's function, the peers' functions, and the arrays that all of them take.
Drawn = tuple[str, Any, dict[str, Any], list[Any]]


def _space(p: int, cells: int, ends: str, rng: np.random.Generator) -> gs.Space:
    breaks = np.r_[0, rng.uniform(0.5, 1.5, cells).cumsum()]
    return gs.Space.from_breaks(p, breaks / breaks[-1], ends)


def _curve(rng: np.random.Generator, ends: str, components: int = 0) -> tuple[gs.Space, Any]:
    p, cells = int(rng.integers(1, 6)), int(np.exp(rng.uniform(np.log(8), np.log(2e5))))
    space = _space(p, cells, ends, rng)
    batch = [components] if components else [[], [3], [32]][rng.integers(3 if cells < 3e4 else 2)]
    return space, rng.normal(size=(space.dim, *batch))


def _insertion(rng: np.random.Generator, products: Any) -> Drawn:
    source, c = _curve(rng, ends := str(rng.choice(lines.ENDS)))
    breaks = source.knots[source.degree : -source.degree]
    finer = np.sort(np.r_[breaks, (breaks[1:] + breaks[:-1]) / 2])
    op = gs.transfer(source, gs.Space.from_breaks(source.degree, finer, ends))
    return f"knot insertion, p={source.degree} {ends}", op.apply, products(op.tosparse(), c), [c]


def _cross(rng: np.random.Generator, products: Any) -> Drawn:
    source, c = _curve(rng, ends := str(rng.choice(lines.ENDS)))
    r = int(rng.integers(2))
    op = gs.gram(_space(3, source.cells // 2, ends, rng), r, other=source)
    name = f"two-space product, p={source.degree} r={r} {ends}"
    return name, op.apply, products(op.tosparse(), c), [c]


def _projection(rng: np.random.Generator, products: Any) -> Drawn:
    source, c = _curve(rng, "clamped")
    target = _space(3, source.cells // 2, "clamped", rng)
    factor = np.asfortranarray(linalg.cholesky_banded(gs.gram(target).tobanded("upper")))
    matrix = gs.gram(target, other=source).tosparse()

    def on_host(z: Any) -> Any:
        return linalg.cho_solve_banded((factor, False), matrix @ z, check_finite=False)

    found = {"CSR + cho_solve_banded": frameworks.OnHost(on_host)}
    return f"projection, p={source.degree}", gs.transfer(source, target).apply, found, [c]


def _distance(rng: np.random.Generator, products: Any) -> Drawn:
    first, c = _curve(rng, "clamped")
    second = _space(first.degree, first.cells // 2, "clamped", rng)
    d, p = rng.normal(size=(second.dim, *c.shape[1:])), first.degree
    x, w = peers.gauss(p, first.knots, second.knots)
    roots = sparse.diags_array(np.sqrt(w))
    left, right = (
        products(roots @ BSpline.design_matrix(x, s.knots, p), c) for s in (first, second)
    )
    found = {
        f"{name} at Gauss nodes": lambda u, v, f=f, g=right[name]: ((f(u) - g(v)) ** 2).sum() ** 0.5
        for name, f in left.items()
        if name in right
    }
    return f"distance, p={p}", lambda u, v: gs.distance(first, u, second, v), found, [c, d]


def _area(rng: np.random.Generator, products: Any) -> Drawn:
    ring, points = _curve(rng, "periodic", 2)
    found = products(gs.gram(ring, (0, 1)).tosparse(), points[:, 0])
    found = {name: lambda z, f=f: z[:, 0] @ f(z[:, 1]) for name, f in found.items()}
    return f"area, p={ring.degree}", partial(gs.area, ring), found, [points]


def _surface(rng: np.random.Generator, products: Any) -> Drawn:
    p, r, ends = int(rng.integers(2, 6)), int(rng.integers(3)), str(rng.choice(lines.ENDS))
    axes = [
        gs.Space.uniform(p, int(n), ends) for n in np.exp(rng.uniform(np.log(6), np.log(900), 2))
    ]
    op, c = gs.gram(gs.TensorSpace(*axes), r), rng.normal(size=[axis.dim for axis in axes])
    weights = [1, 1] if r == 1 else [1, 2, 1][: r + 1]
    down = [products(2 * w * gs.gram(axes[0], k).tosparse(), c) for k, w in enumerate(weights)]
    across = [products(gs.gram(axes[1], r - k).tosparse(), c.T) for k in range(r + 1)]

    def by_axes(name: str, z: Any) -> Any:
        first, *rest = (f[name](g[name](z.T).T) for f, g in zip(down, across, strict=True))
        gradient = sum(rest, first)
        return (z * gradient).sum() / 2, gradient

    found = {f"{name} on each axis": partial(by_axes, name) for name in down[0]}
    return f"surface energy and gradient, p={p} r={r} {ends}", op.energy_and_gradient, found, [c]


def calculus(rng: np.random.Generator) -> Iterator[Case]:
    """Each operation through each framework, in turn."""
    makers = _insertion, _cross, _projection, _distance, _area, _surface
    for draw in range(DRAWS):
        kind, dtype = list(frameworks.CONVERT)[draw // 6 % 3], rng.choice(["float32", "float64"])
        name, ours, found, arrays = makers[draw % 6](rng, partial(frameworks.products, kind, dtype))
        arrays = [frameworks.CONVERT[kind](array.astype(dtype)) for array in arrays]
        works = {peer: frameworks.bound(f, *arrays) for peer, f in found.items()}
        name, c = f"{kind} {name}, {dtype} {tuple(arrays[0].shape)}", arrays[0]
        target = 2 if np.prod(c.shape) >= 10**4 else 1
        yield Case(
            name,
            frameworks.bound(ours, *arrays),
            works,
            target,
            frameworks.copying(c),
            copy_suffices=True,
        )
