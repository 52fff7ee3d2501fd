"""Seeded random shapes, degrees, ends, precisions and frameworks, that nobody tuned to."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add
from typing import Any

import frameworks
import jax
import lines
import numpy as np
import peers
import torch
from harness import Case, Work

import gramsym as gs

DRAWS = 72
METHODS = ("apply", "energy", "energy_and_gradient", "inner", "gradient", "solve")
KINDS = ("NumPy", "PyTorch", "NumPy", "JAX")


def _shape(rng: np.random.Generator, p: int, most: float) -> tuple[tuple[int, ...], int]:
    size = int(np.exp(rng.uniform(np.log(8), np.log(most))))
    layout = rng.choice(["line", "line", "narrow", "first", "middle", "last"])
    if layout in ("line", "narrow"):
        batch = () if layout == "line" else (int(rng.integers(2, 5)),)
        return (max(size // int(np.prod(batch)), p + 1), *batch), 0
    n = max(int(size ** rng.uniform(0.3, 0.8)), p + 1)
    rest = max(size // n, 2)
    side = max(int(rest**0.5), 2)
    return {"first": ((n, rest), 0), "middle": ((side, n, side), 1), "last": ((rest, n), 1)}[layout]


def _from_product(method: str, product: Any, axis: int, c: Any, d: Any = None) -> Any:
    """Any method, as one would write it with a product to hand."""
    z = product(c)
    if method in ("apply", "gradient"):
        return z if method == "apply" else 2 * z
    left = d if method == "inner" else c
    total = left @ z if c.ndim == 1 else (left * z).sum(axis)
    return (total, 2 * z) if method == "energy_and_gradient" else total


def _native_products(
    xp: Any, op: gs.Operator, space: gs.Space, like: Any, axis: int
) -> dict[str, Any]:
    """Products that a framework can differentiate: shifted diagonals, and matrices."""
    p, n, matrix = space.degree, space.dim, op.tosparse()
    rows = np.arange(n)
    reach = range(-p, p + 1) if n > 2 * p else range(n)
    shape = [-1 if k == axis else 1 for k in range(like.ndim)]
    bands = {
        k: xp.asarray(matrix[rows, (rows + k) % n].reshape(shape), dtype=like.dtype) for k in reach
    }

    def cut(c: Any, start: int, count: int) -> Any:
        return c[(slice(None),) * axis + (slice(start, start + count),)]

    def sliced(c: Any) -> Any:
        wrapped = xp.concatenate([cut(c, n - p, p), c, cut(c, 0, p)], axis) if p else c
        return reduce(add, (band * cut(wrapped, p + k, n) for k, band in bands.items()))

    found = {"rolled diagonals": lambda c: sum(b * xp.roll(c, -k, axis) for k, b in bands.items())}
    if n > 2 * p:
        found["sliced diagonals"] = sliced
    return found | frameworks.matrices(xp, matrix, like, axis)


def _through_numpy(work: Work, convert: Any) -> Any:
    return convert(work())


def wide(rng: np.random.Generator) -> Iterator[Case]:
    """Every method through every framework, in turn; all else is drawn at random."""
    for draw in range(DRAWS):
        method, kind = METHODS[draw % 6], KINDS[draw // 6 % 4]
        p, ends, even = int(rng.integers(10)), str(rng.choice(lines.ENDS)), rng.random() < 0.6
        r, dtype = int(rng.integers(min(p, 3) + 1)), rng.choice(["float32", "float64"])
        if method == "solve" and ends == "extended":
            p, r = min(p, 4), min(r, p, 4)
        shape, axis = _shape(rng, p, 1e7 if kind == "NumPy" and method != "solve" else 2e6)
        cells = shape[axis] - p * (ends != "periodic")
        space = gs.Space.uniform(p, cells, ends) if even else peers.uneven(p, cells, ends, rng)
        op = gs.gram(space, 0) + gs.gram(space, r) if method == "solve" else gs.gram(space, r)
        plain = rng.normal(size=(2, *shape)).astype(dtype)
        convert = frameworks.CONVERT[kind]
        c, d = map(convert, plain)
        arrays = (d, c) if method == "inner" else (c,)
        call = partial(getattr(op, method), axis=axis)
        ours = frameworks.bound(call, *arrays)

        if method == "solve":
            found = lines.solve_peer(op, space, plain[0], axis)
            works = {name: partial(_through_numpy, work, convert) for name, work in found.items()}
        else:
            if kind == "NumPy":
                found = peers.products(space, r, c, axis)
            else:
                found = _native_products(
                    torch if kind == "PyTorch" else jax.numpy, op, space, c, axis
                )
            works = {
                name: frameworks.bound(partial(_from_product, method, product, axis), *arrays[::-1])
                for name, product in found.items()
            }
        grid = "uniform" if space.spacing else "uneven"
        name = f"{kind} {method}, p={p} r={r} {grid} {ends}, {dtype} {shape} axis {axis}"
        target = 2 if plain[0].size >= 10**4 else 1
        yield Case(name, ours, works, target, frameworks.copying(c), copy_suffices=True)
