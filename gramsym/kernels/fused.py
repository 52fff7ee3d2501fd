"""A stencil's product and quadratic form in one sweep, tile by tile so that it stays in cache."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels import passes, tiles
from gramsym.kernels.compiling import array, at, kernel, loop
from gramsym.kernels.tiles import Tile

# What a sweep does, as bits: write Ax or add it to the output, and sum xᵀAx or yᵀAx.
WRITE, ADD, ENERGY, INNER = 1, 2, 4, 8

# Values in a tile of one sequence; values and lanes in a tile of several.
LINE, TILE, LANES = 1024, 2048, 64
# Diagonals that one pass holds in registers; any more take a pass each.
UNROLLED = 19


@loop
def _tile_shape(x: NDArray[Any], rows: int, halo: int, steady: int) -> tuple[int, int]:
    """The positions and lanes of a tile, so that passes run along whatever is long and dense."""
    inner = x.shape[2]
    long_rows = abs(x.strides[1]) < abs(x.strides[2]) and rows >= 48
    one_flat_run = 2 * steady > rows and x.strides[1] == inner * x.strides[2]
    if long_rows or (inner < 8 and not one_flat_run):
        lanes, positions = 1, LINE
    else:
        lanes = inner if inner < 2 * LANES else LANES
        positions = (LINE if lanes < 8 else TILE) // lanes
    positions = max(positions, 4 * halo)
    return (rows if rows < 2 * positions else positions), lanes


@cache
def sweep(unrolled: int, source: str, target: str) -> Callable[..., float]:
    """The kernel for one width of G and the dtypes that it reads and writes.

    Arrays have axes (outer, position, lane) and are not empty. `sums`, unless it is, receives the
    form of each sequence; that of a lone sequence is also returned.
    """
    ruler = (0,) * unrolled
    reads_in_place, writes_in_place = source == "float64", target == "float64"

    def run(
        x: NDArray[Any], y: NDArray[Any], out: NDArray[Any], sums: NDArray[np.float64],
        tables: NDArray[np.float64], layout: NDArray[np.int64], scale: float, job: int,
    ) -> float:  # fmt: skip
        rows, left, right, lower, width = layout[0], layout[1], layout[2], layout[3], layout[4]
        periodic, margin, head, tail = layout[5], layout[6], layout[7], layout[8]
        maps, height, pitch = tables.shape
        halo = left + right + width - 1
        block, most = _tile_shape(x, rows, halo, tail - head)
        # An odd number of cache lines, so that the tiles do not compete for cache sets.
        room = ((block + halo) * most + 15) // 16 * 16 + 8
        memory = np.empty(most + 8 + 5 * room)
        totals = at(memory, 0)
        base = at(totals, most + -(np.int64(memory.ctypes.data) // 8 + most) % 8)
        near, middle, far = at(base, 2 * room), at(base, 3 * room), at(base, 4 * room)

        for outer in range(x.shape[0]):
            table = at(tables, outer % maps * height * pitch + margin)
            for lane in range(0, x.shape[2], most):
                lanes = min(most, x.shape[2] - lane)
                tile = Tile(lanes, base, at(base, room), table, pitch, head, tail)
                for i in range(lanes):
                    totals[i] = 0.0
                for low in range(0, rows, block):
                    count = min(block, rows - low)

                    # d = Δ_right x and, for a form, u = Δ_left y.
                    d = u = near
                    for side in range(2 if job & INNER else 1):
                        if side:
                            u, levels, first, span, size = far, left, low, count + left, rows
                        else:
                            levels, first, span = right, low - left - lower, count + halo
                            size = x.shape[1]
                        start, steps = tiles.corner(y if side else x, outer, lane, lanes)
                        values = tile.other if levels else u
                        dense = first >= 0 and first + span <= size and steps == (lanes, 1)
                        if reads_in_place and dense:
                            values = at(start, first * lanes)
                        else:
                            tiles.load(values, start, steps, size, periodic, first, span, lanes)
                        tiles.differences(u, values, first, span, tile, levels, False, 1.0, ruler)
                        u = u if levels else values
                        if not side:
                            d, u = u, at(u, (left + lower) * lanes)

                    steady = head <= low - left and low + count <= tail
                    row = height - width
                    taps = at(table, row * pitch + head)
                    if steady and lanes == 1 and width == unrolled and not job & (WRITE | ADD):
                        d = at(d, left)
                        totals[0] += scale * passes.convolve_and_sum(u, d, count, taps, pitch, ruler)
                        continue

                    # g = G d, which goes straight to the output if it can.
                    end, out_steps = tiles.corner(out, outer, lane, lanes)
                    end = at(end, low * out_steps[0])
                    direct = writes_in_place and job & WRITE > 0 and out_steps == (lanes, 1)
                    result = far if left else middle
                    if writes_in_place and direct:
                        result = end
                    g, factor = middle if left else result, -1.0 if left % 2 else 1.0
                    if width == 1 and left and steady and not job & (ENERGY | INNER):
                        g, factor = d, factor * scale * taps[0]
                    else:
                        tiles.weigh(g, d, low - left, count + left, tile, row, scale, width, ruler)
                    if job & (ENERGY | INNER):
                        passes.add_products(totals, u, at(g, left * lanes), count, lanes)
                    if job & (WRITE | ADD):
                        span = count + left
                        tiles.differences(result, g, low - left, span, tile, left, True, factor, ruler)
                        if not direct:
                            passes.move(end, out_steps, result, (lanes, 1), count, lanes, job & ADD > 0)
                if sums.size:
                    for i in range(lanes):
                        sums[outer, lane + i] = totals[i]
        # Reading through the array also keeps it alive for the pointers into it.
        return float(memory[0])

    tile_types = array(source, 3, "A"), array(source, 3, "A"), array(target, 3, "A")
    others = array("float64", 2, "A"), array("float64", 3), array("int64", 1), "float64", "int64"
    return kernel(run, *tile_types, *others, variant=f"{unrolled}_{source}_{target}")
