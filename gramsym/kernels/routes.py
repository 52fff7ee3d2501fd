"""The order in which the fused kernel visits a batch, as a table of addresses.

A vector holds one position of four sequences, or of the four quarters of one. Its steps are cut
into *runs*, in each of which every address moves evenly, so that the kernel's loop needs no test.
Runs are grouped into *blocks*, which stay in cache while one vector after another goes through.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.addresses import LINE, Constant
from gramsym.kernels.batches import Axis, arrange
from gramsym.kernels.fused import NOWHERE, RUN, SAVED, Variant, sweep
from gramsym.kernels.packing import Frame
from gramsym.kernels.vectors import SIZE

# From this many values on, or a quarter as many steps, a kernel unrolled for the one stencil repays
# its compilation.
UNROLL_FROM = 256
# Bytes of the first-level cache that a block may fill, and after which its sets repeat.
BLOCK, PAGE = 16384, 4096


class Route(NamedTuple):
    """One call of `routine` for each row of `starts`, offsets in x, y, out, sums and table."""

    routine: int
    split: bool
    runs: Constant
    starts: list[list[int]]


@lru_cache(maxsize=256)
def route(
    frame: Frame, along: Axis, batch: tuple[Axis, ...], sizes: tuple[int, ...], own: bool, add: bool
) -> Route:
    """Strides are those of x, y, out and sums, then the number of maps; see `Variant` for sizes."""
    long = frame.rows >= max(UNROLL_FROM, 8 * frame.halo)
    lanes, outer, starts = arrange(batch, 5, 3 if long else 2)
    values = along.length * math.prod(axis.length for axis in batch)
    large = values >= UNROLL_FROM or along.length >= UNROLL_FROM // SIZE
    split, dense = (
        long and lanes.length == 1,
        large and lanes.length >= SIZE and lanes.adjacent(sizes),
    )
    paired = large and not dense and along.adjacent(sizes)
    variant = Variant(frame[:5] if large else None, split, dense, paired, add, own, *sizes)

    gap, state = abs(lanes.strides[0]), frame.halo + frame.left + 2
    group = SIZE * max(min(SAVED // state, BLOCK // (SIZE * gap + 1)), 1)
    block, ahead = _block(frame, variant, along.strides[0], lanes.length)
    runs, map_size = (
        _runs(frame, variant, along, lanes, block),
        8 * math.prod(frame.table_shape(split)),
    )
    header = [*frame[:5], lanes.length, group, outer.length, len(runs), ahead]
    header += [*outer.strides[:4], outer.strides[4] * map_size, *lanes.strides]
    for start in starts:
        start[4] *= map_size
    return Route(
        sweep(variant), split, Constant.of(np.concatenate([header, runs.view(np.int64)])), starts
    )


def _block(frame: Frame, variant: Variant, step: int, lanes: int) -> tuple[int, int]:
    """The positions in a block, and how many bytes ahead of a dense vector to fetch memory."""
    if lanes <= SIZE:
        # One vector comes back to no memory, so its blocks serve only to keep sums accurate.
        summed = variant.own or variant.y
        return max(1024, 2 * math.isqrt(frame.rows)) if summed else frame.rows, 32 * step
    if abs(step) >= PAGE:
        # Long rows are followed side by side, and few at a time if they compete for the same sets.
        return max(8, frame.halo) if step % PAGE == 0 else 16, 2 * LINE
    block = min(max(BLOCK // 2 // (abs(step) + 1), 32), 1024)
    return block, 2 * LINE if step % (PAGE // 8) == 0 else block * step


def _runs(frame: Frame, variant: Variant, along: Axis, lanes: Axis, block: int) -> NDArray[Any]:
    """The `RUN` records."""
    split, upper = variant.split, frame.width - 1 - frame.lower
    length, pivot, equal = frame.steps(split)
    # Step s writes position s, and reads this far ahead of it.
    leads, sizes = (frame.right + upper, frame.left, 0), (frame.columns, frame.rows, frame.rows)
    # The pipeline warms up before step 0. From rest, beyond an open end, nothing need be left out.
    warm, quarter, early = frame.periodic or split, length * split, upper * variant.own
    first = -frame.halo if warm else -max(leads[0], leads[1] * bool(variant.y))
    last, overhang = length - (0 if variant.out else early), frame.rows - (SIZE - 1) * quarter
    blocks = range(block, last - block // 2, block)
    cuts = {first, last, *blocks, *((pivot, pivot + equal) if equal else ())}
    if warm and (variant.own or variant.y):
        cuts |= {-early, overhang - early, length - early}
    wraps = frame.periodic, frame.periodic, False
    for lead, size, wrap, used in zip(leads, sizes, wraps, variant[-3:], strict=True):
        enters, leaves = -lead, size - lead - (SIZE - 1) * quarter
        if used:
            cuts |= {enters, leaves}
        if used and wrap:
            cuts.update(range(first + (enters - first) % size, last, size))
        elif used and split:
            # One quarter rests past an end while the others move.
            cuts.update(range(first, enters), range(leaves, last))
    bounds = np.array(sorted(cut for cut in cuts if first <= cut <= last))
    s = bounds[:-1]

    runs, step_bytes = np.zeros(len(s), RUN), 8 * math.prod(frame.table_shape(split)[1:])
    runs["steps"] = bounds[1:] - s
    runs["row"] = (s + 2 * frame.halo - np.clip(s - pivot, 0, equal)) * step_bytes
    runs["stride"] = ((s < pivot) | (s >= pivot + equal)) * step_bytes
    counted = (s >= -early) & (s < length - early) if warm else 1
    runs["counted"] = counted * (SIZE - (s >= overhang - early))
    runs["more"][:-1] = ~np.isin(s[1:], blocks)

    # Axes (run, array, lane), for the three streams that end each record.
    streams, lane = runs.view(np.int64).reshape(len(s), -1, SIZE + 1)[:, -3:], np.arange(SIZE)
    j, ends = s[:, None, None] + np.array(leads)[:, None] + quarter * lane, np.array(sizes)[:, None]
    if frame.periodic:
        j[:, :2] %= ends[:2]
    inside = (j >= 0) & (j < ends)
    inside[s < 0, 2] = False
    steps, gaps = (np.array(axis.strides[:3])[:, None] for axis in (along, lanes))
    offsets = j * steps + np.minimum(lane, lanes.length - 1) * gaps
    streams[..., :SIZE] = np.where(inside, offsets, NOWHERE)
    streams[..., SIZE] = inside[..., 0] * steps[:, 0]
    return runs
