"""One step of each stage of the fused kernel. `held` is the state that a stage carries on."""

from gramsym.kernels.compiling import Pointer, loop, unrolled
from gramsym.kernels.vectors import Vector, load


@loop
def _coefficient(place: int, split: bool) -> Vector:
    """The quarters of one sequence each have their own; four sequences share one."""
    return load(0.0, place, None) if split else load(0.0, place, (0, 0, 0))


@unrolled
def differences(
    v: Vector, held: Pointer, start: int, levels: int, weight: int, onward: int, split: bool
) -> Vector:
    """Backward differences, with weights in between that lie `onward` bytes apart.

    ``held[start + k]`` is level k's last input.
    """
    for k in range(levels):
        v, held[start + k] = v - held[start + k], v
        if k < levels - 1:
            v = v * _coefficient(weight + k * onward, split)
    return v


@unrolled
def window(
    v: Vector, held: Pointer, first: int, width: int, mirrored: int, taps: int, down: int,
    along: int, split: bool,
) -> Vector:  # fmt: skip
    """Add `v` times a column of G to the rows that it reaches, and return the one now complete.

    ``held[k]`` is the sum so far of the row k steps ahead, so no product waits for another. Rows
    before `first` are left out. The lowest `mirrored` diagonals are read from the upper ones.
    """
    g = v
    for k in range(first, width):
        place = abs(width - 1 - k - mirrored) * down + min(k, width - 1 - mirrored) * along
        total = v * _coefficient(taps + place, split)
        if k < width - 1:
            total = total + held[k]
        if k > first:
            held[k - 1] = total
        else:
            g = total
    if first:
        held[first - 1] = g
    return g
