"""Small products that would spend longer in NumPy's dispatch than in their arithmetic."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, at, kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@cache
def low_rank_kernel() -> Callable[[Floats, Floats, Indices, Floats, Floats], None]:
    """``z[:, rows] += left.T @ (right @ b[:, rows])``, for axes (outer, position, lane)."""

    def run(b: Floats, z: Floats, rows: Indices, left: Floats, right: Floats) -> None:
        taken, change = np.empty(len(rows)), np.empty(len(rows))
        for outer in range(b.shape[0]):
            for lane in range(b.shape[2]):
                for i in range(len(rows)):
                    taken[i], change[i] = b[outer, np.uint64(rows[i]), lane], 0.0
                for k in range(len(right)):
                    share = 0.0
                    for i in range(len(rows)):
                        share += right[k, i] * taken[i]
                    for i in range(len(rows)):
                        change[i] += left[k, i] * share
                for i in range(len(rows)):
                    z[outer, np.uint64(rows[i]), lane] += change[i]

    tiles, matrix = array("float64", 3, "A"), array("float64", 2)
    return kernel(run, tiles, tiles, array("int64", 1), matrix, matrix, reorders_sums=True)


@cache
def residual_kernel(
    width: int,
) -> Callable[[Floats, Indices, Floats, Floats, Floats, Floats], float]:
    """``Σ w (y − Bc)²``; and BᵀW(y − Bc) is added to `loads`, unless that is empty.

    Row i of B holds ``values[k, i]`` in column ``first[i] + k``, which wraps round.
    """

    def run(
        values: Floats, first: Indices, w: Floats, y: Floats, c: Floats, loads: Floats
    ) -> float:
        (size, columns), count, total = c.shape, len(first), 0.0
        for column in range(columns):
            own, target = at(c, column), at(loads, column)
            for i in range(count):
                wraps, gap = first[i] + width > size, y[i, column]
                for k in range(width):
                    j = (first[i] + k) % size if wraps else first[i] + k
                    gap -= values[k, i] * own[j * columns]
                total += w[i] * gap * gap
                for k in range(width if loads.size else 0):
                    j = (first[i] + k) % size if wraps else first[i] + k
                    target[j * columns] += values[k, i] * w[i] * gap
        return total

    matrix, any_order = array("float64", 2), array("float64", 2, "A")
    arguments = matrix, array("int64", 1), array("float64", 1, "A"), any_order, matrix, matrix
    return kernel(run, *arguments, variant=width)
