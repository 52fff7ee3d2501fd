"""Where a vector's four values lie in an array, and for how many steps that moves evenly.

The four are one position of four sequences, or of the four quarters of one sequence. Past an end a
cursor wraps round or rests on a spare cell, so that the loop which follows it needs no test.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from gramsym.kernels.compiling import loop
from gramsym.kernels.vectors import address

FOREVER = 2**62


class Cursor(NamedTuple):
    """Addresses and strides in bytes."""

    starts: tuple[int, int, int, int]
    # From one position to the next, and from one sequence to the next.
    step: int
    gap: int
    steps: int


@loop
def _one(
    origin: int, step: int, j: int, size: int, periodic: int, spare: int
) -> tuple[int, int, int]:
    """The address of position j, the stride from it, and the steps before either must change."""
    if periodic and not 0 <= j < size:
        j %= size
    if 0 <= j < size:
        return origin + j * step, step, size - j
    return spare, 0, -j if j < 0 else FOREVER


@loop
def follow(
    z: NDArray[Any], outer: int, j: int, quarter: int, size: int, periodic: int, spare: int
) -> Cursor:
    """At position j of ``z[outer]``'s sequences or, if `quarter` is not 0, of parts that far apart.

    `z` has axes (outer, position, lane), or only the positions.
    """
    origin, stride = address(z) + outer * z.strides[0], z.strides[z.ndim // 2]
    a, step, steps = _one(origin, stride, j, size, periodic, spare)
    if not quarter:
        return Cursor((a, a, a, a), step, 0 if a == spare else z.strides[-1], steps)
    b, b_step, b_steps = _one(origin, stride, j + quarter, size, periodic, spare)
    c, c_step, c_steps = _one(origin, stride, j + 2 * quarter, size, periodic, spare)
    d, d_step, d_steps = _one(origin, stride, j + 3 * quarter, size, periodic, spare)
    together = step == b_step == c_step == d_step
    return Cursor((a, b, c, d), step, 0, min(steps, b_steps, c_steps, d_steps) if together else 1)


@loop
def place(at: Cursor, first: int, lanes: int) -> tuple[int, tuple[int, int, int]]:
    """The address and spread of four sequences from `first` on, repeating the last if need be."""
    most, (a, b, c, d) = lanes - first - 1, at.starts
    spread = (
        b - a + at.gap * min(most, 1),
        c - a + at.gap * min(most, 2),
        d - a + at.gap * min(most, 3),
    )
    return a + first * at.gap, spread
