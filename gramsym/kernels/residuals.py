"""The misfit of a spline at data points."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, at, kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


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
