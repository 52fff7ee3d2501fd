"""The record that both forms of the product read, and its route into the fused kernel."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import Constant
from gramsym.kernels.batches import axes_of
from gramsym.kernels.packing import Frame, packed
from gramsym.kernels.programs import Program
from gramsym.kernels.routes import route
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
    def back(self) -> "Stencil":
        """The transpose of a map with only right differences, and a diagonal G or none."""
        return replace(self, rows=self.columns, columns=self.rows, left=self.right, right=0)

    @remembered
    def finish(self) -> "Stencil":
        """All that follows `start`."""
        return replace(self, columns=self.after(self.columns, self.right), right=0)

    @remembered
    def _frame(self) -> Frame:
        width = 1 if self.diagonals is None else self.diagonals.shape[-2]
        orders = self.left, self.right, width, self.lower, int(self.symmetric)
        return Frame(*orders, self.rows, self.columns, int(self.periodic), self.head, self.skip)

    @remembered
    def _tables(self) -> dict[bool, Constant]:
        return {}

    def _table(self, split: bool) -> Constant:
        if split not in self._tables:
            *batch, count, stored = self.weights.shape
            maps = math.prod(batch)
            diagonals = np.ones((maps, 1, stored)) if self.diagonals is None else self.diagonals
            rows = self.weights.reshape(maps, count, stored), diagonals.reshape(maps, -1, stored)
            self._tables[split] = packed(self._frame, *rows, split)
        return self._tables[split]

    def plan(self, program: Program, on: Operands) -> None:
        """Add the steps for this map. A batch of maps lines up with the axes just before `axis`."""
        x, axis, out, y, sums, scale, add = on
        own = y == x and self.symmetric and self.left == self.right
        maps = (1,) * (axis + 2 - self.weights.ndim) + self.weights.shape[:-2]
        maps += (1,) * (len(x.shape) - axis)
        views = x, None if own else y, out, sums, View.packed(0, 0, maps, 1)
        sizes = x.itemsize, y.itemsize if y and not own else 0, out.itemsize if out else 0
        routine, split, runs, starts = route(
            self._frame, *axes_of(views, axis), sizes, own, bool(add and out)
        )
        constants = self._table(split), runs
        program.add_routine(routine, views[:4], constants, starts, scale * self.scale)


@lru_cache(maxsize=64)
def identity(size: int) -> Stencil:
    """The map that only scales, adds and sums."""
    return Stencil(size, size, 0, 0, np.empty((0, 1)), skip=size - 1)
