"""The record that both forms of the product read, and its route into the fused kernel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.layout import as_tile, three_axes
from gramsym.kernels.plans import UNROLL_FROM, plan
from gramsym.kernels.vectors import SIZE
from gramsym.records import Record, remembered


@dataclass(frozen=True, eq=False)
class Stencil(Record):
    """The map ``scale · Δ_leftᵀ G Δ_right`` along one axis.

    Δ_k takes k differences, and after each but the last multiplies by a row of `weights`. Row i of
    G holds ``diagonals[m, i]`` at column ``i + m − lower``; without diagonals G is the identity.
    Beyond its ends a sequence wraps round, or is zero, as are the diagonals that would reach there.

    Position `head` of both arrays stands for ``skip + 1`` equal positions, whose weights are 1. So
    a uniform grid takes the same memory at any size. Leading axes, if any, hold one map for each
    member of a batch. `symmetric` is said of G.
    """

    rows: int
    columns: int
    left: int
    right: int
    weights: Any
    diagonals: Any = None
    lower: int = 0
    periodic: bool = False
    head: int = 0
    skip: int = 0
    scale: float = 1.0
    symmetric: bool = False

    def after(self, size: int, differences: int) -> int:
        """The length of a sequence once differences are taken."""
        return size if self.periodic else size - differences

    def full(self, stored: NDArray[np.float64]) -> NDArray[np.float64]:
        """`weights` or `diagonals` with every position written out."""
        if not self.skip:
            return stored
        counts = np.ones(stored.shape[-1], dtype=np.intp)
        counts[self.head] += self.skip
        return np.repeat(stored, counts, axis=-1)

    @remembered
    def start(self) -> "Stencil":
        """Δ_right alone."""
        rows = self.after(self.columns, self.right)
        return replace(self, rows=rows, left=0, diagonals=None, lower=0, scale=1.0, symmetric=False)

    @remembered
    def finish(self) -> "Stencil":
        """All that follows `start`."""
        return replace(self, columns=self.after(self.columns, self.right), right=0)

    @remembered
    def triangle(self) -> "Stencil":
        """For a symmetric map, one with the same quadratic form and half the diagonals."""
        upper = self.diagonals[..., self.lower :, :].copy()
        upper[..., 1:, :] *= 2
        return replace(self, diagonals=upper, lower=0, symmetric=False)

    @remembered
    def _plans(self) -> dict[Any, Any]:
        return {}

    def _plan(self, key: tuple[int, ...]) -> tuple[Any, ...]:
        made = self._plans[key] = plan(self, key, self._plans)
        return made

    def sweep(
        self, x: NDArray[Any], y: NDArray[Any] | None, out: NDArray[Any] | None,
        sums: NDArray[np.float64] | None, scale: float, add: bool,
    ) -> Any:  # fmt: skip
        """`run` on one sequence, or on axes (outer, position, lane) with a map for each outer."""
        own = y is x and self.left == self.right
        lanes = 1 if x.ndim == 1 else x.shape[2]
        dense = (
            lanes >= SIZE
            and x.strides[2] == x.itemsize
            and (out is None or out.strides[2] == out.itemsize)
            and (y is None or y.strides[2] == y.itemsize)
        )
        sizes = (
            x.itemsize,
            0 if y is None else own or y.itemsize,
            0 if out is None else out.itemsize,
        )
        key = x.size >= UNROLL_FROM, x.ndim, lanes == 1, dense, add, *sizes
        kernel, table, layout = self._plans.get(key) or self._plan(key)
        return kernel(x, None if own else y, out, sums, table, layout, scale * self.scale)

    def line(self, product: bool) -> tuple[Any, ...]:
        """The kernel, table and layout for one float64 sequence's product, or else its form."""
        return self._plan((self.columns >= UNROLL_FROM, 1, 1, 0, 0, 8, not product, 8 * product))

    def run(
        self, x: NDArray[Any], axis: int, out: NDArray[Any] | None = None,
        y: NDArray[Any] | None = None, scale: float = 1.0, add: bool = False,
    ) -> Any:  # fmt: skip
        """Write or add ``scale · Ax`` to `out`, and return ``scale · yᵀAx`` in float64.

        Either may be left out. The arrays are float32 or float64 with the same batch axes, and
        `out` shares no memory with the others.
        """
        if x.ndim == 1:
            return self.sweep(x, y, out, None, scale, add)
        if x.size and (x.ndim == 2 or (x.ndim == 3 and axis and x.shape[3 - axis] >= 4 * SIZE)):
            # The commonest batches need no merging of axes.
            tile = as_tile(x, axis)
            sums = None if y is None else np.empty(tile.shape[::2])
            other = tile if y is x else as_tile(y, axis)
            self.sweep(tile, other, as_tile(out, axis), sums, scale, add)
            return sums if sums is None or x.ndim == 3 else sums[0]
        sums = None if y is None else np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        for tile, other, target, total in three_axes(axis, x, y, out, sums) if x.size else ():
            row = None if total is None else total[:, 0]
            self.sweep(tile, tile if y is x else other, target, row, scale, add)
        return None if sums is None else sums.squeeze(axis)
