"""The stages of a stencil on one tile, each made of passes."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from gramsym.kernels import passes
from gramsym.kernels.compiling import Pointer, Ruler, at, loop


class Tile(NamedTuple):
    """What every stage needs to know."""

    lanes: int
    # Two tiles of scratch memory.
    spare: Pointer
    other: Pointer
    # Position 0 of the first row of coefficients, and the distance between rows.
    table: Pointer
    pitch: int
    # The positions that all share the coefficients of the first of them.
    head: int
    tail: int


@loop
def corner(x: NDArray[Any], outer: int, lane: int, lanes: int) -> tuple[Pointer, tuple[int, int]]:
    """Where some lanes start, and their position and lane strides."""
    size = x.itemsize
    start = at(x, (outer * x.strides[0] + lane * x.strides[2]) // size)
    return start, (x.strides[1] // size, x.strides[2] // size if lanes > 1 else 1)


@loop
def load(
    out: Pointer, x: Pointer, steps: tuple[int, int], size: int, periodic: int, first: int,
    count: int, lanes: int,
) -> None:  # fmt: skip
    """Copy positions into a tile; those past an end wrap round or are zero."""
    done = 0
    while done < count:
        j = (first + done) % size if periodic else first + done
        target = at(out, done * lanes)
        if 0 <= j < size:
            run = min(count - done, size - j)
            passes.move(target, (lanes, 1), at(x, j * steps[0]), steps, run, lanes, False)
        else:
            run = min(count - done, -j) if j < 0 else count - done
            for i in range(run * lanes):
                target[i] = 0.0
        done += run


@loop
def weigh(
    out: Pointer, x: Pointer, first: int, count: int, tile: Tile, row: int, scale: float,
    width: int, ruler: Ruler,
) -> None:  # fmt: skip
    """Multiply by G, whose diagonals start at `row`; at width 0, take a weighted difference."""
    lanes, _, _, table, pitch, head, tail = tile
    done = 0
    while done < count:
        j, run = first + done, count - done
        steady = head <= j < tail
        if steady:
            run = min(run, tail - j)
        elif lanes > 1:
            run = 1
        elif j < head:
            run = min(run, head - j)
        taps = at(table, row * pitch + j - max(min(j, tail - 1) - head, 0))
        target, source, size = at(out, done * lanes), at(x, done * lanes), run * lanes
        if steady or lanes > 1:
            if width:
                passes.convolve(target, source, size, lanes, taps, pitch, scale, width, ruler)
            else:
                passes.subtract(target, source, size, lanes, taps[0])
        elif width:
            passes.convolve_varying(target, source, size, taps, pitch, scale, width, ruler)
        else:
            passes.subtract_varying(target, source, size, taps)
        done += run


@loop
def differences(
    out: Pointer, x: Pointer, first: int, count: int, tile: Tile, levels: int, transposed: bool,
    scale: float, ruler: Ruler,
) -> None:  # fmt: skip
    """Δ, or its transpose up to sign, of `count` positions. `x` may be `tile.other`."""
    lanes, spare, other, _, _, head, tail = tile
    steady = head <= first and first + count <= tail
    remaining = levels
    while remaining:
        step = 2 if steady and remaining > 1 else 1
        remaining, count = remaining - step, count - step
        target, weight = (spare, 1.0) if remaining else (out, scale)
        if step == 2:
            passes.subtract_twice(target, x, count * lanes, lanes, weight)
        elif not remaining:
            passes.subtract(target, x, count * lanes, lanes, weight)
        else:
            taken = levels - remaining
            row, j = (remaining - 1, first + taken) if transposed else (taken - 1, first)
            weigh(target, x, j, count, tile, row, 1.0, 0, ruler)
        x, spare, other = target, other, spare
