"""Batches of knot rows: their degree, their faults, and the coefficients that each row serves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.errors import InputError
from gramsym.spaces import Space


def degree_and_batch(coef: tuple[int, ...], knots: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The degree that the two lengths imply, and the shape that the other axes broadcast to."""
    shapes = f"coef has shape {tuple(coef)} and knots has {tuple(knots)}"
    degree = knots[-1] - coef[-1] - 1 if coef and knots else -1
    if degree < 0 or degree >= coef[-1]:
        raise InputError(
            f"{shapes}. Along the last axis, n coefficients of degree p take n + p + 1 knots, "
            "with n above p."
        )
    batch, own = tuple(coef[:-1]), tuple(knots[:-1])
    batch = (1,) * (len(own) - len(batch)) + batch
    pairs = list(zip(batch, (1,) * (len(batch) - len(own)) + own, strict=True))
    if any(1 != m != n != 1 for m, n in pairs):
        raise InputError(
            f"{shapes}, which do not broadcast. For coef (in, out, n) pass knots[:, None, :]."
        )
    return degree, tuple(m if n == 1 else n for m, n in pairs)


def faults(xp: Any, knots: Any, degree: int, derivative: int) -> Any:
    """Which rows make no space, or have a knot where the derivative is not square-integrable."""
    size = knots.shape[-1]
    low, high = knots[..., degree, None], knots[..., size - 1 - degree, None]
    good = xp.isfinite(knots).all(-1) & (knots[..., 1:] >= knots[..., :-1]).all(-1)
    good = good & (knots[..., degree + 1 :] > knots[..., : size - degree - 1]).all(-1)
    run = degree - derivative + 1
    first, last = knots[..., : size - run], knots[..., run:]
    return ~(good & (low < high).all(-1)) | ((first == last) & (first > low) & (last < high)).any(
        -1
    )


def row_space(knots: NDArray[Any], row: int, degree: int, derivative: int = 0) -> Space:
    """The space of one row, counted in C order; an error names the row."""
    try:
        space = Space(degree, knots.reshape(-1, knots.shape[-1])[row])
        space.require_integrable(derivative)
    except InputError as error:
        raise type(error)(f"knot row {row}: {error}") from None
    return space


def by_row(batch: tuple[int, ...], own: tuple[int, ...]) -> tuple[list[int], tuple[int, int]]:
    """An order of axes with those that the knots vary along first, and the two groups' sizes."""
    padded = (1,) * (len(batch) - len(own)) + own
    order = sorted(range(len(batch)), key=lambda axis: padded[axis] == 1)
    shared = math.prod(n for n, m in zip(batch, padded, strict=True) if m == 1)
    return [*order, len(batch)], (math.prod(own), shared)


def in_float64(knots: Any, bridge: Any) -> NDArray[np.float64]:
    """The values of readable knots."""
    return np.asarray(bridge.host(knots) if bridge else knots, np.float64)


def require_sound(knots: NDArray[np.float64], bad: NDArray[Any], p: int, smooth_to: int) -> None:
    """Raise the error of the first row that `faults` marks."""
    for row in np.flatnonzero(bad):
        row_space(knots, int(row), p, smooth_to)
