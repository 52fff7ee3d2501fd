"""A stencil's product and quadratic form in one pass, each value read once and written once.

Four sequences at a time stream through a pipeline of differences, a window for G, and transposed
differences, whose state stays in registers. A lone long sequence is cut into four.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import Pointer, array, kernel, loop, unrolled
from gramsym.kernels.cursors import cursor, place
from gramsym.kernels.vectors import SIZE, Vector, lane, load, registers, splat, store, with_lane

# A block of positions and lanes is about this many bytes, to stay in the first-level cache. It has
# enough positions to repay saving the pipeline's state, and few enough to sum with little error.
BLOCK, FEWEST, MOST = 16384, 4, 1024
# Vectors of pipeline state that are kept between blocks.
SAVED = 512


class Variant(NamedTuple):
    """What a kernel is compiled for."""

    # The stencil's left, right, width and lower. None leaves the loops rolled up, for any stencil.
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
def _coefficient(table: NDArray[np.float64], row: int, stage: int, split: bool) -> Vector:
    return load(table, row + 8 * SIZE * stage, None) if split else load(table, row + 8 * stage, (0, 0, 0))


@unrolled
def _differences(
    v: Vector, held: Pointer, start: int, levels: int, table: NDArray[np.float64], row: int,
    stage: int, split: bool,
) -> Vector:  # fmt: skip
    """Backward differences, weighted in between. ``held[start + k]`` is level k's last input."""
    for k in range(levels):
        v, held[start + k] = v - held[start + k], v
        if k < levels - 1:
            v = v * _coefficient(table, row, stage + k, split)
    return v


@cache
def sweep(variant: Variant) -> Callable[..., float]:
    """Write or add ``scale · Ax`` to `out`, and put ``scale · yᵀAx`` in `sums`, or return it.

    `table` and `layout` are those of `Stencil.packed`. Arrays that the variant lacks are None, and
    the others are not empty.
    """
    fixed, orders = variant.orders is not None, variant.orders or (0, 0, 0, 0)
    line, split, dense, add = variant.ndim == 1, variant.split, variant.dense, variant.add
    writes, own, other = bool(variant.out), variant.y == "x", variant.y not in ("x", None)

    def run(
        x: Any, y: Any, out: Any, sums: Any, table: NDArray[np.float64], layout: tuple[int, ...],
        scale: float,
    ) -> float:  # fmt: skip
        left, right, width, lower = orders if fixed else layout[:4]
        # The state is G's window, the differences of x, of the result and of y, and the sum.
        count = width + right + left * (writes + other) + (own or other)
        taps, lefts = max(right - 1, 0), max(left - 1, 0)
        held, saved = registers(count), registers(max(count, SAVED))
        rows, periodic, first, length, pivot, dropped = layout[4:]
        outers, columns, lanes = (1, len(x), 1) if line else x.shape
        strides = (0, x.strides[0], 0) if line else x.strides
        # Zeros to read past an end, and a place for what is written there.
        spare = np.zeros(2 * SIZE)
        zeros, quarter, total = np.int64(spare.ctypes.data), length * split, 0.0
        group = SIZE * max(min(SAVED // count, BLOCK // (SIZE * abs(strides[2]) + 1)), 1)
        block = min(max(BLOCK // (abs(strides[1]) + 1), FEWEST), MOST)

        for outer in range(outers):
            for start in range(0, lanes, group):
                low = first
                while low < length:
                    # A run of steps in which every address moves evenly.
                    origin = np.int64(x.ctypes.data) + outer * strides[0]
                    ahead = low + right + width - 1 - lower
                    source = second = target = cursor(origin, strides, ahead, quarter, columns, periodic, zeros)
                    if other:
                        along = (0, y.strides[0], 0) if line else y.strides
                        origin = np.int64(y.ctypes.data) + outer * along[0]
                        second = cursor(origin, along, low + left, quarter, rows, periodic, zeros)
                    if writes:
                        along = (0, out.strides[0], 0) if line else out.strides
                        origin = np.int64(out.ctypes.data) + outer * along[0]
                        size = rows if low >= 0 else 0
                        target = cursor(origin, along, low, quarter * (low >= 0), size, 0, zeros + 8 * SIZE)
                    overhang = rows - (SIZE - 1) * quarter
                    high = low + min(source.steps, second.steps, target.steps, block)
                    for bound in (0, pivot, pivot + dropped, overhang, length):
                        high = min(high, bound) if low < bound else high
                    steady, skipped = pivot <= low < pivot + dropped, min(max(low - pivot, 0), dropped)
                    stride = 0 if steady else table.strides[1]
                    entry = np.int64(table.ctypes.data) + outer % len(table) * table.strides[0]
                    entry += (low - first - skipped) * table.strides[1]

                    for own_lane in range(start, min(start + group, lanes), SIZE):
                        # A last dense vector that is short moves back, and adds nothing twice.
                        at = min(own_lane, lanes - SIZE) if dense else own_lane
                        factor = splat(-scale if left % 2 else scale)
                        if add and at < own_lane:
                            for k in range(SIZE):
                                factor = with_lane(factor, 0.0, k) if at + k < own_lane else factor
                        x_at, x_spread = place(source, at, lanes)
                        y_at, y_spread = place(second, at, lanes)
                        out_at, out_spread = place(target, at, lanes)
                        kept, row = (own_lane - start) // SIZE * count, entry
                        even = odd = splat(0.0)
                        for k in range(count):
                            held[k] = even if low == first else saved[kept + k]

                        for _ in range(high - low):
                            v = load(x, x_at, None) if dense else load(x, x_at, x_spread)
                            v = _differences(v, held, width, right, table, row, 0, split)
                            for m in range(width):
                                held[m] = held[m + 1] if m < width - 1 else v
                            g = held[0] * _coefficient(table, row, taps, split)
                            for m in range(1, width):
                                g = g + held[m] * _coefficient(table, row, taps + m, split)
                            if other:
                                u = load(y, y_at, None) if dense else load(y, y_at, y_spread)
                                u = _differences(u, held, count - 1 - left, left, table, row, taps + width + lefts, split)
                                even, odd = odd + u * g, even
                            if own:
                                even, odd = odd + held[lower] * g, even
                            if writes:
                                g = factor * _differences(g, held, width + right, left, table, row, taps + width, split)
                                if dense:
                                    store(out, out_at, None, g + load(out, out_at, None) if add else g)
                                else:
                                    g = g + load(out, out_at, out_spread) if add else g
                                    store(out, out_at, out_spread, g)
                            x_at, y_at, out_at = x_at + source.step, y_at + second.step, out_at + target.step
                            row += stride

                        if (own or other) and low >= 0:
                            v = with_lane(even + odd, 0.0, SIZE - 1) if low >= overhang else even + odd
                            v = held[count - 1] = held[count - 1] + v
                            total = lane(v, 0)
                            if split:
                                total = (total + lane(v, 1)) + (lane(v, 2) + lane(v, 3))
                            if not line and high == length:
                                for k in range(SIZE):
                                    if at + k < lanes:
                                        sums[outer, at + k] = scale * (total if split else lane(v, k))
                        if high < length:
                            for k in range(count):
                                saved[kept + k] = held[k]
                    low = high
        # Reading the array keeps it alive for the addresses into it.
        return float(scale * total + spare[0])

    def typed(dtype: str | None) -> Any:
        return "none" if dtype in ("x", None) else array(str(dtype), variant.ndim, "A")

    sums = array("float64", 2, "A") if variant.y and not line else "none"
    arrays = typed(variant.x), typed(variant.y), typed(variant.out), sums, array("float64", 4)
    name = "_".join(map(str, (*orders, fixed, *variant[1:])))
    return kernel(run, *arrays, 10, "float64", variant=name)
