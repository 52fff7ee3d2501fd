"""A stencil's coefficients in the order that the fused kernel reads them."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import Constant, floats
from gramsym.kernels.compiling import array, kernel
from gramsym.kernels.vectors import SIZE

Floats = NDArray[np.float64]


class Frame(NamedTuple):
    """All of a stencil but its numbers."""

    left: int
    right: int
    width: int
    lower: int
    symmetric: int
    rows: int
    columns: int
    periodic: int
    head: int
    skip: int

    @property
    def halo(self) -> int:
        """The steps that a value spends in the pipeline."""
        return self.left + self.right + self.width - 1

    def steps(self, split: bool) -> tuple[int, int, int]:
        """Their number; and from which, and for how many, every lane sees only equal positions."""
        length = -(-self.rows // SIZE) if split else self.rows
        equal = self.skip - 2 * self.halo - (SIZE - 1) * length * split
        return (length, self.head + self.halo, equal) if equal > 256 else (length, length, 0)

    def table_shape(self, split: bool) -> tuple[int, int, int]:
        """The steps, rows and lanes of one map's table, which begins two halos before step 0.

        The rows are the weights and then the diagonals, of a symmetric G only the upper ones.
        Equal steps are held once. There is one lane, unless a sequence is `split` into four.
        """
        length, _, equal = self.steps(split)
        rows = max(self.left, self.right, 1) - 1 + self.width - self.lower * self.symmetric
        return length - equal + 3 * self.halo, rows, SIZE if split else 1


def packed(frame: Frame, weights: Floats, diagonals: Floats, split: bool) -> Constant:
    """The table of each map. Both arrays have axes (map, row, position)."""
    shape, count = frame.table_shape(split), max(frame.left, frame.right, 1) - 1
    table = Constant(len(weights) * shape[0] * shape[1] * shape[2])
    sizes = *shape, count, *frame.steps(split), frame.halo, frame.head, frame.skip, frame.periodic
    _pack()(weights, diagonals[:, frame.lower * frame.symmetric :], table.address, sizes)
    return table


@cache
def _pack() -> Callable[..., None]:
    def run(weights: Floats, diagonals: Floats, address: int, sizes: Any) -> None:
        steps, rows, lanes, count, length, pivot, equal, halo, head, skip, periodic = sizes
        table, size = floats(address), diagonals.shape[2] + skip
        for m in range(len(weights)):
            for step in range(steps):
                s = step - 2 * halo
                for lane in range(lanes):
                    j = s + equal * (s > pivot) + lane * length
                    j = j % size if periodic else j
                    stored, place = j - min(max(j - head, 0), skip), (m * steps + step) * rows
                    for row in range(rows):
                        value = 0.0
                        if 0 <= j < size and row < count:
                            value = weights[m, row, stored]
                        elif 0 <= j < size:
                            value = diagonals[m, row - count, stored]
                        table[(place + row) * lanes + lane] = value

    rows = array("float64", 3, "A")
    return kernel(run, rows, rows, "int64", 11, variant="pack")
