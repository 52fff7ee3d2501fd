"""The two sweeps that solve with the factors of `gramsym.kernels.recursions`.

Each step waits for the one before, so a vector takes four right-hand sides at once. A lone one is
cut into four instead, where its factors repeat and forget a state within `memory` steps: each
quarter starts that far early, and arrives with the state that it would have been handed.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import LINE, address, prefetch
from gramsym.kernels.compiling import Pointer, array, at, kernel, loop
from gramsym.kernels.states import advance, pull_back
from gramsym.kernels.vectors import SIZE, lane, load, registers, splat, store, with_lane

Floats = NDArray[np.float64]

# The legs of a sweep that is cut into four.
BEFORE, EARLY, QUARTERS, AFTER = range(4)


@loop
def _leg(leg: int, start: int, quarter: int, memory: int, n: int) -> tuple[int, int, Any]:
    """Its first step, the one after its last, and how many steps the other lanes are ahead."""
    if leg == EARLY:
        return start + quarter - memory, start + quarter, (0, quarter, 2 * quarter)
    if leg == QUARTERS:
        return start, start + quarter, (quarter, 2 * quarter, 3 * quarter)
    if leg == AFTER:
        return start + SIZE * quarter, n, (0, 0, 0)
    return 0, start if quarter else n, (0, 0, 0)


@loop
def _hand_over(leg: int, v: Pointer, kept: Pointer, count: int) -> None:
    """The first quarter takes the true state, and the last one gives it back."""
    for k in range(count):
        if leg == EARLY:
            kept[k], v[k] = v[k], splat(0.0)
        elif leg == QUARTERS:
            v[k] = with_lane(v[k], lane(kept[k], 0), 0)
        elif leg == AFTER:
            v[k] = splat(lane(v[k], SIZE - 1))


@loop
def _spread(z: Floats, first: int, ahead: Any, sign: int, wide: bool) -> tuple[int, int, int]:
    """Bytes to the other lanes from number `first`; past the last lane, that one repeats."""
    most, step, gap = z.shape[2] - first - 1, sign * z.strides[1], z.strides[2]
    if not wide:
        return 0, 0, 0
    return (
        ahead[0] * step + min(most, 1) * gap,
        ahead[1] * step + min(most, 2) * gap,
        ahead[2] * step + min(most, 3) * gap,
    )


@cache
def solve_kernel(p: int, r: int, wide: bool, plain: bool) -> Callable[..., None]:
    """Sweep back, then forth, and add ``seam[0] @ (seam[1].T @ b[rows])`` to those rows.

    Arrays have axes (outer, position, lane). `b` loads state number `source`, and `out` reads
    number `target`; a plain kernel takes both to be 0. Positions from `head` to `tail` share their
    factors. A kernel that is not wide has one lane, and `memory` is 0 unless there is one to cut.
    """
    state, levels = (0,) * (p + 1), (0,) * (r + 1)

    # fmt: off
    def run(
        b: Floats, out: Floats, spans: Floats, gains: Floats, first: Floats,
        rows: NDArray[np.int64], seam: Floats, source: int, target: int, head: int, tail: int,
        memory: int,
    ) -> None:
        v, kept, span, zero = registers(p + 1), registers(2 * p + 1), registers(r + 1), splat(0.0)
        (outers, n, lanes), source, target = b.shape, source * (not plain), target * (not plain)
        quarter, legs = ((tail - head) // SIZE, 4) if wide and memory else (0, 1)
        b_step, out_step = b.strides[1], out.strides[1]
        for outer in range(outers):
            for i in range(0, lanes, SIZE):
                b_at = address(b) + outer * b.strides[0] + i * b.strides[2]
                out_at = address(out) + outer * out.strides[0] + i * out.strides[2]
                for k in range(p + 1):
                    v[k] = zero
                for leg in range(legs):
                    low, high, ahead = _leg(leg, n - tail, quarter, memory, n)
                    b_apart = _spread(b, i, ahead, -1, wide)
                    out_apart = _spread(out, i, ahead, -1, wide)
                    _hand_over(leg, v, kept, p)
                    for j in range(n - 1 - low, n - 1 - high, -1):
                        row = head if head <= j < tail else j
                        gain = at(gains, row * (p + 1))
                        prefetch(address(gain) - 32 * LINE)
                        for k in range(r):
                            span[k] = splat(at(spans, row * r)[k])
                        pull_back(v, 1, span, zero, levels, state)
                        for k in range(r + 1):
                            if k == source:
                                value = load(0.0, b_at + j * b_step, b_apart)
                                v[k] = v[k] + value if r else value
                        for k in range(p):
                            v[k] = v[k] - splat(gain[k]) * v[p]
                        if leg != EARLY:
                            store(0.0, out_at + j * out_step, out_apart, splat(gain[p]) * v[p])
                for k in range(p):
                    kept[k] = zero
                    for m in range(p):
                        kept[k] = kept[k] + splat(first[k, m]) * v[m]
                for k in range(p):
                    v[k] = kept[k]
                for leg in range(legs):
                    low, high, ahead = _leg(leg, head, quarter, memory, n)
                    out_apart = _spread(out, i, ahead, 1, wide)
                    _hand_over(leg, v, kept, p)
                    for j in range(low, high):
                        row = head if head <= j < tail else j
                        gain = at(gains, row * (p + 1))
                        prefetch(address(gain) + 32 * LINE)
                        for k in range(r):
                            span[k] = splat(at(spans, row * r)[k])
                        v[p] = load(0.0, out_at + j * out_step, out_apart)
                        for k in range(p):
                            v[p] = v[p] - splat(gain[k]) * v[k]
                        value = v[0]
                        for k in range(1, r + 1):
                            value = v[k] if k == target else value
                        if leg != EARLY:
                            store(0.0, out_at + j * out_step, out_apart, value)
                        advance(v, 1, span, levels, state)

                b_apart = _spread(b, i, (0, 0, 0), 0, wide)
                out_apart = _spread(out, i, (0, 0, 0), 0, wide)
                for k in range(2 * p):
                    kept[k] = zero
                for m in range(len(rows)):
                    value = load(0.0, b_at + rows[m] * b_step, b_apart)
                    right = at(seam, (len(rows) + m) * 2 * p)
                    for k in range(2 * p):
                        kept[k] = kept[k] + splat(right[k]) * value
                for m in range(len(rows)):
                    value, place, left = zero, out_at + rows[m] * out_step, at(seam, m * 2 * p)
                    for k in range(2 * p):
                        value = value + splat(left[k]) * kept[k]
                    store(0.0, place, out_apart, value + load(0.0, place, out_apart))
    # fmt: on

    tiles, matrix = array("float64", 3, "A"), array("float64", 2)
    arguments = tiles, tiles, matrix, matrix, matrix, array("int64", 1), array("float64", 3)
    return kernel(run, *arguments, *["int64"] * 5, variant=f"{p}_{r}_{wide}_{plain}")
