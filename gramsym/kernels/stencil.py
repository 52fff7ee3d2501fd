"""The record that both forms of the product read, and its route into the fused kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.fused import ADD, ENERGY, INNER, UNROLLED, WRITE, sweep
from gramsym.kernels.layout import three_axes
from gramsym.records import Record, remembered

NO_SUMS = np.empty((0, 0))
_NAMES = {4: "float32", 8: "float64"}


@dataclass(frozen=True, eq=False)
class Stencil(Record):
    """The map ``scale · Δ_leftᵀ G Δ_right`` along one axis.

    Δ_k takes k differences, and after each but the last multiplies by a row of `weights`. Row i of
    G holds ``diagonals[m, i]`` at column ``i + m − lower``; without diagonals G is the identity.
    Beyond its ends a sequence wraps round, or is zero, as are the diagonals that would reach there.

    Position `head` of both arrays stands for ``skip + 1`` equal positions, whose weights are 1. So
    a uniform grid takes the same memory at any size. Leading axes, if any, hold one map for each
    member of a batch.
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
        return replace(self, rows=rows, left=0, diagonals=None, lower=0, scale=1.0)

    @remembered
    def finish(self) -> "Stencil":
        """All that follows `start`."""
        return replace(self, columns=self.after(self.columns, self.right), right=0)

    @remembered
    def triangle(self) -> "Stencil":
        """For a symmetric map, one with the same quadratic form and half the diagonals."""
        upper = self.diagonals[..., self.lower :, :].copy()
        upper[..., 1:, :] *= 2
        return replace(self, diagonals=upper, lower=0)

    @remembered
    def packed(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The `tables` and `layout` that kernels take: weights, then diagonals, with margins."""
        *batch, _, stored = self.weights.shape
        diagonals = np.ones((*batch, 1, stored)) if self.diagonals is None else self.diagonals
        width = diagonals.shape[-2]
        margin = self.left + self.right + width
        rows = np.concatenate([self.weights, diagonals], axis=-2)
        tables = rows.take(np.arange(-margin, stored + margin), axis=-1, mode="wrap")
        head, tail = (self.head, self.head + self.skip + 1) if self.skip else (0, 0)
        if not self.periodic:
            tables[..., :margin] = tables[..., -margin:] = 0
        elif stored == 1:
            head, tail = -margin, self.rows + margin
        sizes = self.rows, self.left, self.right, self.lower, width, self.periodic
        layout = np.array([*sizes, margin, head, tail], dtype=np.int64)
        return tables.reshape(-1, *tables.shape[-2:]), layout

    @remembered
    def _kernels(self) -> dict[tuple[int, int], Callable[..., float]]:
        return {}

    def sweep(
        self, x: NDArray[Any], y: NDArray[Any] | None, out: NDArray[Any] | None,
        sums: NDArray[np.float64], scale: float, add: bool,
    ) -> float:  # fmt: skip
        """`run` on arrays with axes (outer, position, lane); outer also runs through the maps."""
        job = 0 if out is None else ADD if add else WRITE
        if y is not None:
            job |= ENERGY if y is x and self.left == self.right else INNER
        if out is None:
            out = x
        tables, layout = self.packed
        key = x.itemsize, out.itemsize
        kernel = self._kernels.get(key)
        if kernel is None:
            unrolled = min(int(layout[4]), UNROLLED)
            kernel = self._kernels[key] = sweep(unrolled, _NAMES[key[0]], _NAMES[key[1]])
        return kernel(x, x if y is None else y, out, sums, tables, layout, scale * self.scale, job)

    def run(
        self, x: NDArray[Any], axis: int, out: NDArray[Any] | None = None,
        y: NDArray[Any] | None = None, scale: float = 1.0, add: bool = False,
    ) -> Any:  # fmt: skip
        """Write or add ``scale · Ax`` to `out`, and return ``scale · yᵀAx`` in float64.

        Either may be left out. The arrays are aligned float32 or float64 with the same batch axes,
        `y` has the dtype of `x`, and `out` shares no memory with them.
        """
        if x.ndim == 1:
            tile = x[None, :, None]
            other = tile if y is x else y if y is None else y[None, :, None]
            target = out if out is None else out[None, :, None]
            return self.sweep(tile, other, target, NO_SUMS, scale, add)
        sums = None if y is None else np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        given = [x if a is None else a for a in (x, y, out, sums)]
        for tile, other, target, total in three_axes(axis, *given) if x.size else ():
            self.sweep(
                tile,
                tile if y is x else y if y is None else other,
                out if out is None else target,
                NO_SUMS if y is None else total[:, 0],
                scale,
                add,
            )
        return None if sums is None else sums.squeeze(axis)
