"""A stencil's product and quadratic form in one pass, each value read once and written once.

Four sequences at a time stream through a pipeline of differences, a window for G, and transposed
differences, whose state stays in registers. A lone long sequence is cut into four.

Everything in `run` is one compiled function on purpose: the variant's flags and orders are
constants in it, so that its innermost loop has no branch.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, kernel, loop
from gramsym.kernels.cursors import follow, place
from gramsym.kernels.pipeline import differences, window
from gramsym.kernels.vectors import (
    SIZE,
    Vector,
    address,
    lane,
    load,
    load_two,
    registers,
    splat,
    store,
    store_two,
    with_lane,
)

# A block of positions and lanes is about this many bytes, to stay in the first-level cache. It has
# enough positions to repay saving the pipeline's state, and few enough to sum with little error.
BLOCK, FEWEST, MOST = 16384, 4, 1024
# Vectors of pipeline state that are kept between blocks.
SAVED = 512
SHORT = 9


class Variant(NamedTuple):
    """What a kernel is compiled for."""

    # The stencil's left, right, width, lower and symmetric; None serves any stencil, more slowly.
    orders: tuple[int, ...] | None
    # 1, or 3 for axes (outer, position, lane).
    ndim: int
    # Whether each sequence is cut into four, and whether lanes are neighbours in memory.
    split: bool
    dense: bool
    add: bool
    # The dtypes of x, y and out. A form with y = "x" reuses x's differences.
    x: str
    y: str | None
    out: str | None


@loop
def _block(step: int, gap: int, count: int) -> tuple[int, int]:
    """The positions and lanes of a block, from their strides and the size of the state."""
    vectors = max(min(SAVED // count, BLOCK // (SIZE * abs(gap) + 1)), 1)
    return min(max(BLOCK // (abs(step) + 1), FEWEST), MOST), SIZE * vectors


@cache
def sweep(variant: Variant) -> Callable[..., float]:
    """Write or add ``scale · Ax`` to `out`, and put ``scale · yᵀAx`` in `sums`, or return it.

    `table` and `layout` come from `gramsym.kernels.plans`. Arrays that the variant lacks are None,
    and the others are not empty.
    """
    fixed, orders = variant.orders is not None, variant.orders or (0,) * 5
    line, split, dense, add = variant.ndim == 1, variant.split, variant.dense, variant.add
    writes, own, other = bool(variant.out), variant.y == "x", variant.y not in ("x", None)

    # A short pipeline waits on its scattered stores, so it moves two positions at once.
    short = 2 * orders[0] + orders[2] <= SHORT
    paired = split and short and variant.out == variant.x and not (add or other)

    # fmt: off
    def run(
        x: Any, y: Any, out: Any, sums: Any, table: NDArray[np.float64], layout: tuple[int, ...],
        scale: float,
    ) -> float:
        left, right, width, lower, symmetric = orders if fixed else layout[:5]
        # The state is G's window, the differences of x, of the result and of y, and the sum.
        count = width + right + left * (writes + other) + (own or other)
        held, turns, saved = registers(count), registers(2), registers(max(count, SAVED))
        rows, periodic, first, length, pivot, dropped = layout[5:]
        lag, halo = right + width - 1 - lower, left + right + width - 1
        # Bytes in the table from one row to the next and from one step to the next.
        down, taps = 8 * SIZE if split else 8, max(left, right, 1) - 1 - lower * symmetric
        along = down * (taps + width)
        outers, columns, lanes = (1, len(x), 1) if line else x.shape
        block, group = _block(x.strides[x.ndim // 2], x.strides[-1], count)
        # Zeros to read past an end, and a place for what is written there.
        spare = np.zeros(2 * SIZE)
        zeros, quarter, total = address(spare), length * split, 0.0
        overhang = rows - (SIZE - 1) * quarter

        def advance(v: Vector, u: Vector, row: int) -> Vector:
            """One step of the pipeline, from x's vector v and y's vector u."""
            onward, g_row = down - along, row + taps * down
            v = differences(v, held, width, right, table, row + (lag - 1) * along, onward, split)
            g = window(v, held, width, lower * symmetric, table, g_row, down, along, split)
            if other:
                u_row = row + (left - 1) * along
                u = differences(u, held, count - 1 - left, left, table, u_row, onward, split)
            if own or other:
                # Two sums in turn, so that no addition waits for the one before.
                turns[0], turns[1] = turns[1] + (u if other else held[lower]) * g, turns[0]
            if writes:
                out_row = row + (left - 2) * down
                g = differences(g, held, width + right, left, table, out_row, -down, split)
            return g

        for outer in range(outers):
            origin = address(table) + outer % len(table) * table.strides[0] + (halo - first) * along
            for start in range(0, lanes, group):
                low = first
                while low < length:
                    # A run of steps in which every address moves evenly. Those before 0 warm up.
                    xs = ys = outs = follow(x, outer, low + lag, quarter, columns, periodic, zeros)
                    if other:
                        ys = follow(y, outer, low + left, quarter, rows, periodic, zeros)
                    if writes:
                        size = rows if low >= 0 else 0
                        outs = follow(out, outer, low, quarter, size, 0, zeros + 8 * SIZE)
                    high = low + min(xs.steps, ys.steps, outs.steps, block)
                    for bound in (0, pivot, pivot + dropped, overhang, length):
                        high = min(high, bound) if low < bound else high
                    entry = origin + (low - min(max(low - pivot, 0), dropped)) * along
                    stride = 0 if pivot <= low < pivot + dropped else along

                    for due in range(start, min(start + group, lanes), SIZE):
                        # A last dense vector that is short moves back, and adds nothing twice.
                        at = min(due, lanes - SIZE) if dense else due
                        factor = splat(-scale if left % 2 else scale)
                        if add and at < due:
                            for k in range(SIZE):
                                factor = with_lane(factor, 0.0, k) if at + k < due else factor
                        x_at, x_apart = place(xs, at, lanes)
                        y_at, y_apart = place(ys, at, lanes)
                        out_at, out_apart = place(outs, at, lanes)
                        kept, row = (due - start) // SIZE * count, entry
                        turns[0] = turns[1] = splat(0.0)
                        for k in range(count):
                            held[k] = turns[0] if low == first else saved[kept + k]

                        steps = high - low
                        while paired and steps > 1 and xs.step == outs.step == x.itemsize:
                            two = load_two(x, x_at, x_apart)
                            g = h = factor
                            for k in range(2):
                                v = two[1] if k else two[0]
                                g, h = h, factor * advance(v, v, row + k * stride)
                            store_two(out, out_at, out_apart, g, h)
                            x_at, out_at = x_at + 2 * x.itemsize, out_at + 2 * x.itemsize
                            steps, row = steps - 2, row + 2 * stride
                        for _ in range(steps):
                            v = load(x, x_at, None if dense else x_apart)
                            u = load(y, y_at, None if dense else y_apart) if other else v
                            g = factor * advance(v, u, row)
                            if add:
                                g = g + load(out, out_at, None if dense else out_apart)
                            if writes:
                                store(out, out_at, None if dense else out_apart, g)
                            x_at, y_at, out_at = x_at + xs.step, y_at + ys.step, out_at + outs.step
                            row += stride

                        if (own or other) and low >= 0:
                            v = turns[0] + turns[1]
                            v = with_lane(v, 0.0, SIZE - 1) if low >= overhang else v
                            v = held[count - 1] = held[count - 1] + v
                            total = lane(v, 0)
                            if split:
                                total = (total + lane(v, 1)) + (lane(v, 2) + lane(v, 3))
                            if not line and high == length:
                                for k in range(min(SIZE, lanes - at)):
                                    sums[outer, at + k] = scale * (total if split else lane(v, k))
                        if high < length:
                            for k in range(count):
                                saved[kept + k] = held[k]
                    low = high
        # Reading the array keeps it alive for the addresses into it.
        return float(scale * total + spare[0])
    # fmt: on

    def typed(dtype: str | None) -> Any:
        return "none" if dtype in ("x", None) else array(str(dtype), variant.ndim, "A")

    sums = array("float64", 2, "A") if variant.y and not line else "none"
    arrays = typed(variant.x), typed(variant.y), typed(variant.out), sums, array("float64", 4)
    name = "_".join(map(str, (*orders, fixed, *variant[1:])))
    return kernel(run, *arrays, 11, "float64", variant=name)
