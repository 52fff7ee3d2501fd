"""A stencil's product and quadratic form in one pass, each value read once and written once.

Four sequences at a time stream through a pipeline of differences, a window for G, and transposed
differences, whose state stays in registers. A lone long sequence is cut into four.

Everything in `run` is one compiled function on purpose: the variant's flags and orders are
constants in it, so that its innermost loop has no branch.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gramsym.kernels.addresses import LINE, address, floats, layout, prefetch, reader
from gramsym.kernels.compiling import loop, routine
from gramsym.kernels.pipeline import differences, window
from gramsym.kernels.vectors import (
    SIZE,
    Vector,
    lane,
    load,
    load_two,
    registers,
    splat,
    store,
    store_two,
    with_lane,
)

# Vectors of pipeline state that are kept between blocks.
SAVED = 512
# The offset of a value past an end.
NOWHERE = -(2**63)

_STRIDES = layout("x y out sums table")
# How a batch is laid out, in bytes. `runs` records of the kind below follow it.
_ROUTE = layout(
    "left right width lower symmetric lanes group outers runs ahead", outer=_STRIDES, gap=_STRIDES
)
# The offsets of a run's first vector, and the stride to the next.
_STREAM = layout("a b c d step")
# Its place and stride in the table, the lanes that count in the sum, and if its block goes on.
RUN = layout("steps row stride counted more", x=_STREAM, y=_STREAM, out=_STREAM)
_route, _run, _ROUTE_BYTES, _RUN_BYTES = reader(_ROUTE), reader(RUN), _ROUTE.itemsize, RUN.itemsize


class Variant(NamedTuple):
    """What the kernel is compiled for."""

    # The stencil's left, right, width, lower and symmetric; None serves any stencil, more slowly.
    orders: tuple[int, ...] | None
    # Whether each sequence is cut into four; and whether lanes, or positions, are neighbours.
    split: bool
    dense: bool
    paired: bool
    add: bool
    # Whether the form is xᵀAx for a symmetric A, which needs no y and half of G.
    own: bool
    # Item sizes; 0 for an array that is not used.
    x: int
    y: int
    out: int


@loop
def _placed(start: int, stream: Any, spare: int) -> tuple[int, tuple[int, int, int], int]:
    """The address, spread and stride of a stream."""
    a = spare if stream.a == NOWHERE else start + stream.a
    b = spare if stream.b == NOWHERE else start + stream.b
    c = spare if stream.c == NOWHERE else start + stream.c
    d = spare if stream.d == NOWHERE else start + stream.d
    return a, (b - a, c - a, d - a), stream.step


@loop
def _add(place: int, value: float) -> None:
    # Written out in `run`, Numba would drop this store as one to a variable that is never read.
    floats(place)[0] += value


@cache
def sweep(variant: Variant) -> int:
    """The routine that carries out `Operands`; see `packing` for its table, and `routes`."""
    fixed, orders = variant.orders is not None, variant.orders or (0,) * 5
    _, split, dense, paired, add, own, *sizes = variant
    x_kind, y_kind, out_kind = (np.dtype(f"f{size or 8}").type(0) for size in sizes)
    writes, other = bool(variant.out), bool(variant.y)

    # fmt: off
    def run(x: int, y: int, out: int, sums: int, table: int, plan: int, scale: float) -> None:
        route = _route(plan)
        given = route.left, route.right, route.width, route.lower, route.symmetric
        left, right, width, lower, symmetric = orders if fixed else given
        lanes, group, ahead = route.lanes, route.group, route.ahead
        # The state is G's window, the differences of x, of the result and of y, and the sum.
        count = width + right + left * (writes + other) + (own or other)
        held, turns, saved = registers(count), registers(2), registers(max(count, SAVED))
        # Zeros to read past an end, and a place for what is written there.
        spare = registers(2)
        spare[0] = spare[1] = zero = splat(0.0)
        zeros, upper = address(spare), width - 1 - lower
        # Bytes in the table from one row to the next and from one step to the next.
        down, taps = 8 * SIZE if split else 8, max(left, right, 1) - 1
        along = down * (taps + width - lower * symmetric)

        def advance(v: Vector, u: Vector, row: int) -> Vector:
            """One step of the pipeline, from x's vector v and y's vector u."""
            onward, v_row = down - along, row + (right + upper - 1) * along
            v = differences(v, held, width, right, v_row, onward, split)
            before = held[upper] if own and upper else zero
            first, mirrored = 0 if writes or other else upper, lower * symmetric
            g = window(v, held, first, width, mirrored, row + taps * down, down, along, split)
            # This position's row has now met the diagonal; what lies before it counts twice.
            weighted = held[upper - 1] + before if own and upper else g
            if other:
                u_row = row + (left - 1) * along
                u = differences(u, held, count - 1 - left, left, u_row, onward, split)
            if own or other:
                # Two sums in turn, so that no addition waits for the one before.
                turns[0], turns[1] = turns[1] + (u if other else v) * weighted, turns[0]
            if writes:
                g_row = row + (left - 2) * down
                g = differences(g, held, width + right, left, g_row, -down, split)
            return g

        def follow(this: Any, outer: int, at: int, factor: Vector) -> Vector:
            """One run of the vector whose first lane is `at`. The result is its part of the sum."""
            by, gap, sink = route.outer, route.gap, zeros + 8 * SIZE
            x_at, x_apart, x_step = _placed(x + outer * by.x + at * gap.x, this.x, zeros)
            y_at, y_apart, y_step = _placed(y + outer * by.y + at * gap.y, this.y, zeros)
            z_at, z_apart, z_step = _placed(out + outer * by.out + at * gap.out, this.out, sink)
            steps, row, stride = this.steps, table + outer * by.table + this.row, this.stride
            turns[0] = turns[1] = zero
            while paired and steps > 1:
                for k in range(0, 2 * along if split and stride else 0, LINE):
                    prefetch(row + 32 * LINE + k)
                vs = load_two(x_kind, x_at, x_apart)
                us = load_two(y_kind, y_at, y_apart) if other else vs
                g = h = zero
                for k in range(2):
                    v, u = (vs[1], us[1]) if k else (vs[0], us[0])
                    g, h = h, factor * advance(v, u, row + k * stride)
                if add:
                    olds = load_two(out_kind, z_at, z_apart)
                    g, h = g + olds[0], h + olds[1]
                if writes:
                    store_two(out_kind, z_at, z_apart, g, h)
                x_at, y_at, z_at = x_at + 2 * x_step, y_at + 2 * y_step, z_at + 2 * z_step
                steps, row = steps - 2, row + 2 * stride
            for _ in range(steps & 1 if paired else steps):
                if dense:
                    prefetch(x_at + ahead)
                if dense and other:
                    prefetch(y_at + ahead)
                if dense and writes:
                    prefetch(z_at + ahead)
                v = load(x_kind, x_at, None if dense else x_apart)
                u = load(y_kind, y_at, None if dense else y_apart) if other else v
                g = factor * advance(v, u, row)
                if add:
                    g = g + load(out_kind, z_at, None if dense else z_apart)
                if writes:
                    store(out_kind, z_at, None if dense else z_apart, g)
                x_at, y_at, z_at, row = x_at + x_step, y_at + y_step, z_at + z_step, row + stride
            return turns[0] + turns[1]

        for outer in range(route.outers):
            for start in range(0, lanes, group):
                begin = index = 0
                while begin < route.runs:
                    for due in range(start, min(start + group, lanes), SIZE):
                        # A last vector that is short moves back, and adds nothing twice.
                        at, kept = max(min(due, lanes - SIZE), 0), (due - start) // SIZE * count
                        factor = splat(-scale if left % 2 else scale)
                        for k in range(due - at if add else 0):
                            factor = with_lane(factor, 0.0, k)
                        for k in range(count):
                            held[k] = saved[kept + k] if begin else zero
                        index, more = begin, 1
                        while more:
                            this = _run(plan + _ROUTE_BYTES + index * _RUN_BYTES)
                            part = follow(this, outer, at, factor)
                            if split and this.counted < SIZE:
                                part = with_lane(part, 0.0, SIZE - 1)
                            if (own or other) and this.counted:
                                held[count - 1] = held[count - 1] + part
                            index, more = index + 1, this.more
                        if index < route.runs:
                            for k in range(count):
                                saved[kept + k] = held[k]
                        elif own or other:
                            place = sums + outer * route.outer.sums + at * route.gap.sums
                            for k in range(due - at, SIZE if split else min(SIZE, lanes)):
                                _add(place + k * route.gap.sums, scale * lane(held[count - 1], k))
                    begin = index
    # fmt: on

    return routine(run, "_".join(map(str, (*orders, fixed, *variant[1:]))))
