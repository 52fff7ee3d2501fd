"""A stencil multiplied out into the diagonals of its matrix."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, at, kernel
from gramsym.kernels.stencil import Stencil


def diagonals(stencil: Stencil) -> NDArray[np.float64]:
    """``band[k, i]`` is the entry in row i and column ``i + k − lower − left``, before wrapping."""
    weights, middle = stencil.full(stencil.weights), stencil.full(stencil.diagonals)
    sizes = stencil.left, stencil.right, stencil.lower
    return _multiply_out()(np.ascontiguousarray(weights), middle, *sizes, stencil.scale)


@cache
def _multiply_out() -> Callable[..., NDArray[np.float64]]:
    def run(
        weights: NDArray[np.float64], middle: NDArray[np.float64], left: int, right: int,
        lower: int, scale: float,
    ) -> NDArray[np.float64]:  # fmt: skip
        # Shifts wrap round; without periodic ends, only zeros do.
        width, n = middle.shape
        band = np.zeros((left + width + right, n))
        for m in range(width):
            for i in range(n):
                band[left + m, i] = scale * middle[m, i]
        for level in range(right - 1, -1, -1):
            width += 1
            for m in range(width - 1, -1, -1):
                row, before = at(band, (left + m) * n), at(band, (left + m - 1) * n)
                for i in range(n):
                    row[i] = (before[i] if m else 0.0) - row[i]
                if level:
                    shift, weight = (m - lower) % n, at(weights, (level - 1) * n)
                    for i in range(n - shift):
                        row[i] *= weight[i + shift]
                    for i in range(n - shift, n):
                        row[i] *= weight[i + shift - n]
        for level in range(left - 1, -1, -1):
            for m in range(level, len(band)):
                row, after, last = at(band, m * n), at(band, (m + 1) * n), m == len(band) - 1
                row[0] = (0.0 if last else after[n - 1]) - row[0]
                for i in range(1, n):
                    row[i] = (0.0 if last else after[i - 1]) - row[i]
                if level:
                    weight = at(weights, (level - 1) * n)
                    for i in range(n):
                        row[i] *= weight[i]
        return band

    matrices = array("float64", 2), array("float64", 2, "A")
    return kernel(run, *matrices, "int64", "int64", "int64", "float64")
