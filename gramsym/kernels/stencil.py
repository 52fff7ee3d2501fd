"""The record that both forms of the product read, and its route into the fused kernel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import Constant
from gramsym.kernels.programs import Program
from gramsym.kernels.routes import Axis, Frame, route
from gramsym.kernels.vectors import SIZE
from gramsym.kernels.views import Operands, View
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
    def _frame(self) -> Frame:
        width = 1 if self.diagonals is None else self.diagonals.shape[-2]
        orders = self.left, self.right, width, self.lower, int(self.symmetric)
        return Frame(*orders, self.rows, self.columns, self.periodic, self.head, self.skip)

    @remembered
    def _tables(self) -> dict[bool, Constant]:
        return {}

    def _table(self, split: bool) -> Constant:
        """The fused kernel's coefficients, with axes (map, step, row, lane) so that they stream.

        The rows are the weights and then the diagonals, of a symmetric G only the upper ones.
        There is one lane, unless a sequence is `split` into four.
        """
        if split not in self._tables:
            *batch, _, stored = self.weights.shape
            diagonals = np.ones((*batch, 1, stored)) if self.diagonals is None else self.diagonals
            weights = self.weights[..., : max(self.left, self.right, 1) - 1, :]
            rows = np.concatenate([weights, diagonals[..., self.lower * self.symmetric :, :]], -2)
            halo, (length, pivot, equal) = self._frame.halo, self._frame.steps(split)
            steps = np.arange(-2 * halo, length - equal + halo)
            steps[pivot + 2 * halo + 1 :] += equal
            index = steps[:, None] + length * np.arange(SIZE if split else 1)
            if self.skip:
                index = index % (stored + self.skip) if self.periodic else index
                index -= np.clip(index - self.head, 0, self.skip)
            table = rows.take(index, axis=-1, mode="wrap")
            if not self.periodic:
                table[..., (index < 0) | (index >= stored)] = 0
            self._tables[split] = Constant(table.swapaxes(-2, -3))
        return self._tables[split]

    def plan(self, program: Program, on: Operands) -> None:
        """Add the steps for this map. A batch of maps lines up with the axes just before `axis`."""
        x, axis, out, y, sums, scale, add = on
        own = y == x and self.symmetric and self.left == self.right
        maps = (1,) * (axis + 2 - self.weights.ndim) + self.weights.shape[:-2]
        maps += (1,) * (len(x.shape) - axis)
        views = x, None if own else y, out, sums, View.packed(0, 0, maps, 1)
        strides = [
            [s * (n > 1) for s, n in zip(v.strides, v.shape, strict=True)] if v else [0] * len(maps)
            for v in views
        ]
        axes = list(map(Axis, x.shape, zip(*strides, strict=True)))
        along, sizes = axes.pop(axis), tuple(v.itemsize if v else 0 for v in views[:3])
        routine, split, runs, starts = route(
            self._frame, along, tuple(axes), sizes, own, bool(add and out)
        )
        table = self._table(split)
        for start in starts:
            places = []
            for view, offset in zip(views[:4], start, strict=False):
                places += (view.slot, view.offset + offset) if view else (0, 0)
            program.add_routine(routine, places, (table, runs), start[4], scale * self.scale)
