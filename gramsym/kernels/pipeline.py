"""One step of each stage of the fused kernel. `held` is the state that a stage carries on."""

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import Pointer, loop, unrolled
from gramsym.kernels.vectors import Vector, load


@loop
def _coefficient(table: NDArray[np.float64], place: int, split: bool) -> Vector:
    """The quarters of one sequence each have their own; four sequences share one."""
    return load(table, place, None) if split else load(table, place, (0, 0, 0))


@unrolled
def differences(
    v: Vector, held: Pointer, start: int, levels: int, table: NDArray[np.float64], weight: int,
    onward: int, split: bool,
) -> Vector:  # fmt: skip
    """Backward differences, with weights in between that lie `onward` bytes apart.

    ``held[start + k]`` is level k's last input.
    """
    for k in range(levels):
        v, held[start + k] = v - held[start + k], v
        if k < levels - 1:
            v = v * _coefficient(table, weight + k * onward, split)
    return v


@unrolled
def window(
    v: Vector, held: Pointer, width: int, mirrored: int, table: NDArray[np.float64], taps: int,
    down: int, along: int, split: bool,
) -> Vector:  # fmt: skip
    """Slide `v` into ``held[:width]``, and multiply that by a row of G.

    The first `mirrored` taps are not stored: each stood above the diagonal some steps earlier.
    """
    g = v
    for m in range(width):
        held[m] = held[m + 1] if m < width - 1 else v
        back = max(mirrored - m, 0)
        term = held[m] * _coefficient(table, taps + (m + 2 * back) * down - back * along, split)
        g = g + term if m else term
    return g
