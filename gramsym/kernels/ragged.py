"""A matrix whose rows each hold one stretch of columns, at any place, and its product."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import Constant, floats, integers, layout, reader
from gramsym.kernels.batches import Axis, arrange, axes_of
from gramsym.kernels.compiling import routine
from gramsym.kernels.programs import Program
from gramsym.kernels.vectors import SIZE, load, splat, store, with_lane
from gramsym.kernels.views import Operands, View

# Up to this width, a kernel unrolled for it repays its compilation.
UNROLL_TO = 8

_STRIDES = layout("step gap outer")
_matrix = reader(layout("rows columns count width first values starts"))
_batch = reader(layout("lanes block outers add", x=_STRIDES, out=_STRIDES))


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
    # A few rows stay in cache while all their lanes go through, unless each lane is a stretch.
    across = lanes.length > SIZE and abs(lanes.strides[0]) < abs(along.strides[0])
    strides = [axis.strides[k] for k in (0, 2) for axis in (along, lanes, outer)]
    header = Constant.of([lanes.length, 16 if across else 4096, outer.length, add, *strides])
    lone = lanes.length == 1 and along.adjacent((sizes[0], 0, sizes[1]))
    return _product(sizes, width, transposed, dense, lone), header, starts


@cache
def _product(sizes: tuple[int, int], fixed: int, transposed: bool, dense: bool, lone: bool) -> int:
    x_kind, out_kind = (np.dtype(f"f{size}").type(0) for size in sizes)

    # fmt: off
    def run(x: int, y: int, out: int, sums: int, matrix: int, plan: int, scale: float) -> None:
        words, batch, zero = _matrix(matrix), _batch(plan), splat(0.0)
        rows, columns, count, width = words.rows, words.columns, words.count, fixed or words.width
        first, values, starts = integers(words.first), floats(words.values), integers(words.starts)
        lanes, block, add = 1 if lone else batch.lanes, batch.block, batch.add
        x_step, out_step = sizes if lone else (batch.x.step, batch.out.step)
        x_gap, out_gap = batch.x.gap, batch.out.gap
        step, onward = out_step if transposed else x_step, count if width else 1
        for outer in range(batch.outers):
            # Negative rows stand for the columns of `out`, which are cleared first.
            low = -columns if transposed and not add else 0
            while low < count:
                lap = low - low % rows if low >= 0 else 0
                high, adds = min(low + block, lap + rows if low >= 0 else 0, count), add or lap > 0
                for due in range(0, lanes, SIZE):
                    # A short last vector moves back if it is dense, and adds nothing twice.
                    at, factor = min(due, lanes - SIZE) if dense else due, splat(scale)
                    for k in range(due - at if transposed or adds else 0):
                        factor = with_lane(factor, 0.0, k)
                    b, c, d = min(lanes - at - 1, 1), min(lanes - at - 1, 2), min(lanes - at - 1, 3)
                    x_apart = None if dense else (b * x_gap, c * x_gap, d * x_gap)
                    out_apart = None if dense else (b * out_gap, c * out_gap, d * out_gap)
                    x_at = x + outer * batch.x.outer + at * x_gap
                    out_at = out + outer * batch.out.outer + at * out_gap
                    start = out_at if transposed else x_at
                    for j in range(columns + low, columns + min(high, 0) if transposed else 0):
                        store(out_kind, out_at + j * out_step, out_apart, zero)
                    for i in range(max(low, 0), high):
                        j, entry = first[i], i if width else starts[i]
                        length, total = width or starts[i + 1] - entry, zero
                        if transposed:
                            total = factor * load(x_kind, x_at + (i - lap) * x_step, x_apart)
                        place, wraps = start + j * step, j + length > columns
                        for k in range(length):
                            if wraps:
                                place = start + (j + k) % columns * step
                            value = splat(values[entry + k * onward])
                            if transposed:
                                old = load(out_kind, place, out_apart)
                                store(out_kind, place, out_apart, old + value * total)
                            else:
                                total = total + value * load(x_kind, place, x_apart)
                            place += step
                        if not transposed:
                            total, place = factor * total, out_at + (i - lap) * out_step
                            if adds:
                                total = total + load(out_kind, place, out_apart)
                            store(out_kind, place, out_apart, total)
                low = high
    # fmt: on

    return routine(run, "_".join(map(str, ("ragged", *sizes, fixed, transposed, dense, lone))))
