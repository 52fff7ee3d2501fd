"""One step of each stage of the fused kernel. `held` is the state that a stage carries on."""

from gramsym.kernels.compiling import Pointer, loop, unrolled
from gramsym.kernels.vectors import Vector, load, splat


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
    # Adding minus zero changes nothing, so it compiles to nothing.
    held[width - 1], turn = splat(-0.0), width - 1 - mirrored
    g = held[first] + v * _coefficient(taps + (turn - first) * down + first * along, split)
    # LLVM unrolls only loops that are short and have no branch.
    for k in range(first + 1, turn + 1):
        held[k - 1] = held[k] + v * _coefficient(taps + (turn - k) * down + k * along, split)
    for k in range(turn + 1, width):
        held[k - 1] = held[k] + v * _coefficient(taps + (k - turn) * down + turn * along, split)
    if first:
        held[first - 1] = g
    return g
