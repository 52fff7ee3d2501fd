"""A stencil's product and quadratic form in one pass, each value read once and written once.

Four sequences at a time stream through a pipeline of differences, a window for G, and transposed
differences, whose state stays in registers. A lone long sequence is cut into four.

Everything in `run` is one compiled function on purpose: the variant's flags and orders are
constants in it, so that its innermost loop has no branch.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gramsym.kernels.addresses import LINE, address, floats, integers, prefetch
from gramsym.kernels.compiling import Pointer, loop, routine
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
# Words in a route's header and in each of its runs, and the offset of a value past an end.
HEADER, RUN, NOWHERE = 19, 20, -(2**63)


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
def _stream(start: int, offsets: Pointer, spare: int) -> tuple[int, tuple[int, int, int], int]:
    """The address and spread of a run's first vector, and the stride to the next."""
    a = spare if offsets[0] == NOWHERE else start + offsets[0]
    b = spare if offsets[1] == NOWHERE else start + offsets[1]
    c = spare if offsets[2] == NOWHERE else start + offsets[2]
    d = spare if offsets[3] == NOWHERE else start + offsets[3]
    return a, (b - a, c - a, d - a), offsets[4]


@loop
def _add(place: int, value: float) -> None:
    # Written out in `run`, Numba would drop this store as one to a variable that is never read.
    floats(place)[0] += value


@cache
def sweep(variant: Variant) -> int:
    """The routine that carries out `Operands`; its table and route are those of `routes`."""
    fixed, orders = variant.orders is not None, variant.orders or (0,) * 5
    _, split, dense, paired, add, own, *sizes = variant
    x_kind, y_kind, out_kind = (np.dtype(f"f{size or 8}").type(0) for size in sizes)
    writes, other = bool(variant.out), bool(variant.y)

    # fmt: off
    def run(x: int, y: int, out: int, sums: int, table: int, plan: int, scale: float) -> None:
        route = integers(plan)
        left, right, width, lower, symmetric = (
            orders if fixed else (route[0], route[1], route[2], route[3], route[4])
        )
        lanes, group, outers, end, ahead = route[5], route[6], route[7], route[8], route[9]
        # The state is G's window, the differences of x, of the result and of y, and the sum.
        count = width - 1 + right + left * (writes + other) + (own or other)
        held, turns, saved = registers(count + 1), registers(2), registers(max(count, SAVED))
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
            v = differences(v, held, width - 1, right, v_row, onward, split)
            before = held[upper] if own and upper else zero
            first, mirrored = 0 if writes or other else upper, lower * symmetric
            g = window(v, held, first, width, mirrored, row + taps * down, down, along, split)
            # Two sums in turn, so that no addition waits for the one before.
            if own:
                # This position's row has now met the diagonal; what lies before it counts twice.
                turns[0], turns[1] = turns[1] + v * (held[upper - 1] + before if upper else g), turns[0]
            if other:
                u = differences(u, held, count - 1 - left, left, row + (left - 1) * along, onward, split)
                turns[0], turns[1] = turns[1] + u * g, turns[0]
            if writes:
                g = differences(g, held, width - 1 + right, left, row + (left - 2) * down, -down, split)
            return g

        for outer in range(outers):
            for start in range(0, lanes, group):
                begin = place = HEADER
                while begin < end:
                    for due in range(start, min(start + group, lanes), SIZE):
                        # A last vector that is short moves back, and adds nothing twice.
                        at, kept = max(min(due, lanes - SIZE), 0), (due - start) // SIZE * count
                        factor = splat(-scale if left % 2 else scale)
                        if add and at < due:
                            for k in range(SIZE):
                                factor = with_lane(factor, 0.0, k) if at + k < due else factor
                        x_start = x + outer * route[10] + at * route[15]
                        y_start = y + outer * route[11] + at * route[16]
                        out_start = out + outer * route[12] + at * route[17]
                        for k in range(count):
                            held[k] = zero if begin == HEADER else saved[kept + k]

                        place, more = begin, 1
                        while more:
                            this = plan + 8 * place
                            steps, stride, counted = route[place], route[place + 2], route[place + 3]
                            row, more = table + outer * route[14] + route[place + 1], route[place + 4]
                            x_at, x_apart, x_step = _stream(x_start, integers(this + 40), zeros)
                            y_at, y_apart, y_step = _stream(y_start, integers(this + 80), zeros)
                            out_at, out_apart, out_step = _stream(out_start, integers(this + 120), zeros + 8 * SIZE)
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
                                    olds = load_two(out_kind, out_at, out_apart)
                                    g, h = g + olds[0], h + olds[1]
                                if writes:
                                    store_two(out_kind, out_at, out_apart, g, h)
                                x_at, y_at = x_at + 2 * x_step, y_at + 2 * y_step
                                out_at, steps, row = out_at + 2 * out_step, steps - 2, row + 2 * stride
                            for _ in range(steps & 1 if paired else steps):
                                if dense:
                                    prefetch(x_at + ahead)
                                    if writes:
                                        prefetch(out_at + ahead)
                                    if other:
                                        prefetch(y_at + ahead)
                                v = load(x_kind, x_at, None if dense else x_apart)
                                u = load(y_kind, y_at, None if dense else y_apart) if other else v
                                g = factor * advance(v, u, row)
                                if add:
                                    g = g + load(out_kind, out_at, None if dense else out_apart)
                                if writes:
                                    store(out_kind, out_at, None if dense else out_apart, g)
                                x_at, y_at, out_at = x_at + x_step, y_at + y_step, out_at + out_step
                                row += stride
                            if (own or other) and counted:
                                v = turns[0] + turns[1]
                                v = with_lane(v, 0.0, SIZE - 1) if split and counted < SIZE else v
                                held[count - 1] = held[count - 1] + v
                            place += RUN

                        if place < end:
                            for k in range(count):
                                saved[kept + k] = held[k]
                        elif own or other:
                            for k in range(due - at, SIZE if split else min(SIZE, lanes)):
                                total = scale * lane(held[count - 1], k)
                                _add(sums + outer * route[13] + (at + k) * route[18], total)
                    begin = place
    # fmt: on

    return routine(run, "_".join(map(str, (*orders, fixed, *variant[1:]))))
