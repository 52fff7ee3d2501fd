"""The fastest ways to the same results without gramsym. Set-up is never timed."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import ndimage

import gramsym as gs

Product = Callable[[Any], Any]
MAX_DENSE = 2000
# Finding a rule takes longer than using it on a short grid, and gramsym keeps its own too.
legendre = cache(np.polynomial.legendre.leggauss)


def uneven(degree: int, cells: int, ends: str, rng: np.random.Generator) -> gs.Space:
    """A space whose cells have widths between 0.5 and 1.5."""
    return gs.Space.from_breaks(degree, np.r_[0, rng.uniform(0.5, 1.5, cells).cumsum()], ends)


def gauss(degree: int, *knots: Any) -> tuple[Any, Any]:
    """Nodes and weights for products of splines, on each cell that their knot vectors share."""
    breaks = np.unique(np.concatenate([t[degree : len(t) - degree] for t in knots]))
    nodes, weights = legendre(degree + 1)
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def along(matrix: Any, axis: int) -> Product:
    """A matrix applied along an axis."""

    def product(c: Any) -> Any:
        if c.ndim < 3 and axis == 0:
            return matrix @ c
        front = np.moveaxis(c, axis, 0)
        flat = matrix @ front.reshape(len(front), math.prod(front.shape[1:]))
        return np.moveaxis(flat.reshape(len(flat), *front.shape[1:]), 0, axis)

    return product


def dense(matrix: Any, ndim: int, axis: int) -> Product:
    """A dense matrix of any framework, along one of the last two axes."""
    if ndim > 1 and axis == ndim - 1:
        transposed = matrix.T
        return lambda c: c @ transposed
    return matrix.__matmul__


def products(space: gs.Space, derivative: int, c: Any, axis: int = 0) -> dict[str, Product]:
    """Matrix products, and on a uniform grid convolutions with their ends put right."""
    p, n = space.degree, space.dim
    matrix = gs.gram(space, derivative).tosparse().astype(c.dtype)
    found = {"CSR": along(matrix, axis)}
    if n <= MAX_DENSE:
        found["dense"] = dense(matrix.toarray(), c.ndim, axis)
    if n > 2 * p:
        found["DIA"] = along(matrix.todia(), axis)
    if not space.spacing or n <= 6 * p:
        return found
    taps, edge = matrix[[n // 2], n // 2 - p : n // 2 + p + 1].toarray()[0], 2 * p
    if space.periodic:
        found["correlate1d"] = lambda c: ndimage.correlate1d(c, taps, axis, mode="wrap")
    rows = np.r_[:edge, n - edge : n]
    columns = np.r_[: 3 * p, n - 3 * p : n]
    corners = along(matrix[rows][:, columns].toarray(), axis)
    place = (slice(None),) * axis + (rows,)

    def mended(convolve: Product) -> Product:
        def product(c: Any) -> Any:
            out = convolve(c)
            out[place] = corners(c.take(columns, axis))
            return out

        return product

    found.setdefault("correlate1d", mended(lambda c: ndimage.correlate1d(c, taps, axis)))
    if c.ndim == 1:
        found["convolve"] = mended(lambda c: np.convolve(c, taps, "same"))
    return found


def bound(found: dict[str, Product], c: Any) -> dict[str, Callable[[], Any]]:
    """Each product, on `c`."""
    return {name: lambda f=f: f(c) for name, f in found.items()}


def energies(found: dict[str, Product], c: Any, axis: int = 0) -> dict[str, Callable[[], Any]]:
    """Each product followed by a dot product."""
    letters = "abc"[: c.ndim]
    spec = f"{letters},{letters}->{letters.replace(letters[axis], '')}"
    dot = np.dot if c.ndim == 1 else lambda a, b: np.einsum(spec, a, b)
    return {f"{name} + dot": lambda f=f: dot(c, f(c)) for name, f in found.items()}
