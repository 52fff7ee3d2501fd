"""The array form of each kernel, shared by PyTorch and JAX. Sequences run along the last axis."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from gramsym.kernels.stencil import Stencil


class Backend(Protocol):
    """What the two frameworks spell differently."""

    xp: Any

    def constant(self, values: Any, like: Any) -> Any:
        """A NumPy array on the device of `like`, in its dtype unless it holds indices."""

    def moveaxis(self, x: Any, source: int, destination: int) -> Any:
        """As in NumPy."""

    def concatenate(self, parts: Sequence[Any], axis: int, /) -> Any:
        """As in NumPy."""

    def pad(self, x: Any, before: int, after: int) -> Any:
        """Zeros at both ends of the last axis."""

    def add_at(self, x: Any, index: Any, size: int) -> Any:
        """``out[..., index[k]] += x[..., k]``, from zeros."""


def _rows(be: Backend, stencil: Stencil, stored: Any, like: Any) -> Any:
    table = be.constant(stored, like)
    if not stencil.skip:
        return table
    head = stencil.head
    same = be.xp.broadcast_to(table[..., head : head + 1], (*table.shape[:-1], stencil.skip))
    return be.concatenate([table[..., :head], same, table[..., head:]], -1)


def _extend(be: Backend, x: Any, before: int, after: int, periodic: bool) -> Any:
    """`x` with `before` more values in front and `after` more behind, or fewer if negative."""
    n = x.shape[-1]
    if after < 0:
        x, after = x[..., : n + after], 0
    if not (before or after):
        return x
    if not periodic:
        return be.pad(x, before, after)
    parts = [x[..., n - before % n :], *[x] * (before // n + 1 + after // n), x[..., : after % n]]
    return be.concatenate(parts, -1)


def _weighted(be: Backend, stencil: Stencil, x: Any, level: int) -> Any:
    if level < 0 or (stencil.periodic and stencil.skip):
        return x
    return x * _rows(be, stencil, stencil.weights, x)[..., level, : x.shape[-1]]


def differences(be: Backend, stencil: Stencil, x: Any, levels: int) -> Any:
    """Δ_levels x."""
    for level in range(levels):
        x = _extend(be, _weighted(be, stencil, x, level - 1), 0, int(stencil.periodic), True)
        x = x[..., 1:] - x[..., :-1]
    return x


def middle(be: Backend, stencil: Stencil, d: Any) -> Any:
    """scale · G d."""
    if stencil.diagonals is None:
        return d
    size, width = stencil.after(stencil.rows, stencil.left), stencil.diagonals.shape[-2]
    after = size + width - 1 - stencil.lower - d.shape[-1]
    d = _extend(be, d, stencil.lower, after, stencil.periodic)
    diagonals = _rows(be, stencil, stencil.diagonals, d)[..., :size] * stencil.scale
    total = diagonals[..., 0, :] * (d[..., :size] if width > 1 else d)
    for m in range(1, width):
        total = total + diagonals[..., m, :] * d[..., m : m + size]
    return total


def finish(be: Backend, stencil: Stencil, d: Any) -> Any:
    """scale · Δ_leftᵀ G d."""
    x = middle(be, stencil, d)
    for level in range(stencil.left - 1, -1, -1):
        x = _extend(be, x, 1, int(not stencil.periodic), stencil.periodic)
        x = _weighted(be, stencil, x[..., :-1] - x[..., 1:], level - 1)
    return x


def product(be: Backend, stencil: Stencil, x: Any) -> Any:
    """The whole map."""
    return finish(be, stencil, differences(be, stencil, x, stencil.right))


def along(be: Backend, axis: int, stage: Any, stencil: Stencil, x: Any, *more: Any) -> Any:
    """One of the stages above along another axis than the last."""
    return be.moveaxis(stage(be, stencil, be.moveaxis(x, axis, -1), *more), -1, axis)


def form(be: Backend, stencil: Stencil, y: Any, x: Any) -> Any:
    """yᵀAx, with the differences taken on both sides."""
    d = differences(be, stencil, x, stencil.right)
    same = y is x and stencil.left == stencil.right
    u = d if same else differences(be, stencil, y, stencil.left)
    return (u * middle(be, stencil, d)).sum(-1)


def spans(gaps: Any, degree: int, levels: int, xp: Any = np) -> list[Any]:
    """For each level, the divisors that turn differences into the derivative's coefficients.

    A zero span belongs to a basis function that vanishes everywhere, so any divisor will do. It
    gets the one from the level below, which keeps every difference invertible.
    """
    count = gaps.shape[-1] - degree
    sums = [gaps[..., degree:]]
    for k in range(degree - 1, -1, -1) if levels else ():
        sums.append(sums[-1] + gaps[..., k : k + count])
    result, below = [], sums[-1]
    for level in range(levels):
        span = sums[-2 - level]
        below = xp.where(span > 0, span, below)
        result.append(below / (degree - level))
    return result


def node_values(gaps: Any, degree: int, first: int, cells: int, node: float) -> list[Any]:
    """The basis functions alive on each of `cells` gaps from `first` on, at a fraction of each."""

    def gap(offset: int) -> Any:
        return gaps[..., first + offset : first + offset + cells]

    back, ahead = [node * gap(0)], [(1 - node) * gap(0)]
    values = [gap(0) * 0 + 1]
    for j in range(1, degree + 1):
        held: Any = 0
        for k in range(j):
            span = back[j - 1 - k] + ahead[k]
            # An empty gap has no weight, so any finite values will do.
            share = values[k] / (span + (span == 0))
            values[k], held = held + ahead[k] * share, back[j - 1 - k] * share
        values.append(held)
        back.append(back[-1] + gap(-j))
        ahead.append(ahead[-1] + gap(j))
    return values


def upper_products(be: Backend, values: Sequence[Sequence[Any]], weights: Sequence[Any]) -> Any:
    """The main and upper diagonals of ``Σ_node weights · values[k] · values[l]`` over cells."""
    degree = len(values[0]) - 1
    diagonals = []
    for m in range(degree + 1):
        total: Any = 0
        for k in range(degree + 1 - m):
            cell = sum(w * v[k] * v[k + m] for v, w in zip(values, weights, strict=True))
            total = total + be.pad(cell, k, degree - k)
        diagonals.append(total)
    return be.xp.stack(diagonals, axis=-2)
