"""A matrix whose rows each hold one stretch of columns, at any place, and its product."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import Constant, floats, integers
from gramsym.kernels.batches import Axis, arrange, axes_of
from gramsym.kernels.compiling import routine
from gramsym.kernels.programs import Program
from gramsym.kernels.vectors import SIZE, load, splat, store, with_lane
from gramsym.kernels.views import Operands, View

# Up to this width, a kernel unrolled for it repays its compilation.
UNROLL_TO = 8


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row i begins in column ``first[i]``. Rows and columns past `shape` wrap round, and add up.

    Its entries are ``values[starts[i] : starts[i + 1]]``, or ``values[:, i]`` with no `starts`.
    The arrays are in C order.
    """

    shape: tuple[int, int]
    first: NDArray[np.int64]
    values: NDArray[np.float64]
    starts: NDArray[np.int64] | None = None

    def triples(self) -> tuple[NDArray[Any], ...]:
        """Each entry's value, row and column."""
        rows = np.arange(len(self.first))
        if self.starts is None:
            rows, along = np.broadcast_arrays(rows, np.arange(len(self.values))[:, None])
        else:
            rows = rows.repeat(np.diff(self.starts))
            along = np.arange(len(rows)) - self.starts[rows]
        kept, columns = self.values != 0, self.first[rows] + along
        return self.values[kept], rows[kept] % self.shape[0], columns[kept] % self.shape[1]

    def plan(self, program: Program, on: Operands, transposed: bool) -> None:
        """Add the steps for a product with no form. A transposed one is summed in `out`."""
        assert on.out
        width = len(self.values) if self.starts is None else 0
        arrays = self.first, self.values, self.first if self.starts is None else self.starts
        words = [*self.shape, len(self.first), width, *(array.ctypes.data for array in arrays)]
        views: tuple[View | None, ...] = on.x, None, on.out, None
        flags = (on.x.itemsize, on.out.itemsize), width * (width <= UNROLL_TO), transposed, on.add
        kernel, header, starts = _route(*axes_of((*views, None), on.axis), *flags)
        program.add_routine(kernel, views, (Constant.of(words, self), header), starts, on.scale)


@lru_cache(maxsize=256)
def _route(
    along: Axis, batch: tuple[Axis, ...], sizes: tuple[int, int], width: int, transposed: bool,
    add: bool,
) -> tuple[int, Constant, list[list[int]]]:  # fmt: skip
    lanes, outer, starts = arrange(batch, 5, 2)
    dense = lanes.length >= SIZE and lanes.adjacent((sizes[0], 0, sizes[1]))
    # Memory is read in its own order: all lanes of a row, or all rows of a few lanes.
    group = lanes.length if abs(lanes.strides[0]) < abs(along.strides[0]) else SIZE
    strides = [axis.strides[k] for k in (0, 2) for axis in (along, lanes, outer)]
    header = Constant.of([lanes.length, group, outer.length, add, *strides])
    return _product(sizes, width, transposed, dense, lanes.length == 1), header, starts


@cache
def _product(sizes: tuple[int, int], fixed: int, transposed: bool, dense: bool, lone: bool) -> int:
    x_kind, out_kind = (np.dtype(f"f{size}").type(0) for size in sizes)

    # fmt: off
    def run(x: int, y: int, out: int, sums: int, matrix: int, plan: int, scale: float) -> None:
        words, route = integers(matrix), integers(plan)
        rows, columns, count, width = words[0], words[1], words[2], fixed or words[3]
        first, values, starts = integers(words[4]), floats(words[5]), integers(words[6])
        lanes, group, add = 1 if lone else route[0], 1 if lone else route[1], route[3]
        x_step, x_gap, out_step, out_gap = route[4], route[5], route[7], route[8]
        for outer in range(route[2]):
            for start in range(0, lanes, group):
                # Negative numbers stand for the columns of `out`, which are cleared first.
                for i in range(-columns if transposed and not add else 0, count):
                    row = i % rows if i >= rows else i
                    for due in range(start, min(start + group, lanes), SIZE):
                        # A short last vector moves back if it is dense, and adds nothing twice.
                        at, factor = min(due, lanes - SIZE) if dense else due, splat(scale)
                        adds = transposed or add or i >= rows
                        for k in range(due - at if adds else 0):
                            factor = with_lane(factor, 0.0, k)
                        b, c, d = min(lanes - at - 1, 1), min(lanes - at - 1, 2), min(lanes - at - 1, 3)
                        x_apart, out_apart = (b * x_gap, c * x_gap, d * x_gap), (b * out_gap, c * out_gap, d * out_gap)
                        x_at, out_at = x + outer * route[6] + at * x_gap, out + outer * route[9] + at * out_gap
                        total = splat(0.0)
                        if i < 0:
                            store(out_kind, out_at + (i + columns) * out_step, None if dense else out_apart, total)
                            continue
                        j, entry = first[i], i if width else starts[i]
                        j = j % columns if j >= columns else j
                        if transposed:
                            total = factor * load(x_kind, x_at + row * x_step, None if dense else x_apart)
                        for _ in range(width or starts[i + 1] - entry):
                            value = splat(values[entry])
                            if transposed:
                                old = load(out_kind, out_at + j * out_step, None if dense else out_apart)
                                store(out_kind, out_at + j * out_step, None if dense else out_apart, old + value * total)
                            else:
                                total = total + value * load(x_kind, x_at + j * x_step, None if dense else x_apart)
                            j, entry = j + 1 if j + 1 < columns else 0, entry + (count if width else 1)
                        if not transposed:
                            total, place = factor * total, out_at + row * out_step
                            if adds:
                                total = total + load(out_kind, place, None if dense else out_apart)
                            store(out_kind, place, None if dense else out_apart, total)
    # fmt: on

    return routine(run, "_".join(map(str, ("ragged", *sizes, fixed, transposed, dense, lone))))
