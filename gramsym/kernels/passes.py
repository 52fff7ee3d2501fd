"""Single passes over a tile: consecutive positions of `lanes` sequences, position by position.

Each is a flat loop that LLVM vectorises. Where the coefficients are the same throughout it runs
over the whole tile; where they vary it runs along the lanes, or along the one sequence.
"""

from gramsym.kernels.compiling import Pointer, Ruler, at, local, loop, reduction


@loop
def subtract(out: Pointer, x: Pointer, count: int, lanes: int, weight: float) -> None:
    ahead = at(x, lanes)
    for i in range(count):
        out[i] = weight * (ahead[i] - x[i])


@loop
def subtract_twice(out: Pointer, x: Pointer, count: int, lanes: int, weight: float) -> None:
    ahead, beyond = at(x, lanes), at(x, 2 * lanes)
    for i in range(count):
        out[i] = weight * ((beyond[i] - ahead[i]) - (ahead[i] - x[i]))


@loop
def subtract_varying(out: Pointer, x: Pointer, count: int, weights: Pointer) -> None:
    for i in range(count):
        out[i] = weights[i] * (x[i + 1] - x[i])


@loop
def convolve(
    out: Pointer, x: Pointer, count: int, lanes: int, taps: Pointer, pitch: int, scale: float,
    width: int, ruler: Ruler,
) -> None:  # fmt: skip
    held = local(ruler, (0,))
    for m in range(len(ruler)):
        held[m] = scale * taps[m * pitch]
    for i in range(count):
        total = held[0] * x[i]
        for m in range(1, len(ruler)):
            total += held[m] * x[i + m * lanes]
        out[i] = total
    for m in range(len(ruler), width):
        tap = scale * taps[m * pitch]
        for i in range(count):
            out[i] += tap * x[i + m * lanes]


@loop
def convolve_varying(
    out: Pointer, x: Pointer, count: int, taps: Pointer, pitch: int, scale: float, width: int,
    ruler: Ruler,
) -> None:  # fmt: skip
    for i in range(count):
        total = taps[i] * x[i]
        for m in range(1, len(ruler)):
            total += taps[m * pitch + i] * x[i + m]
        out[i] = scale * total
    for m in range(len(ruler), width):
        for i in range(count):
            out[i] += scale * taps[m * pitch + i] * x[i + m]


@reduction
def convolve_and_sum(
    y: Pointer, x: Pointer, count: int, taps: Pointer, pitch: int, ruler: Ruler
) -> float:
    total = 0.0
    for i in range(count):
        row = taps[0] * x[i]
        for m in range(1, len(ruler)):
            row += taps[m * pitch] * x[i + m]
        total += row * y[i]
    return total


@reduction
def add_products(sums: Pointer, x: Pointer, y: Pointer, positions: int, lanes: int) -> None:
    if lanes == 1:
        total = 0.0
        for i in range(positions):
            total += x[i] * y[i]
        sums[0] += total
        return
    for j in range(positions):
        for i in range(lanes):
            sums[i] += x[j * lanes + i] * y[j * lanes + i]


@loop
def move(
    out: Pointer, out_steps: tuple[int, int], x: Pointer, steps: tuple[int, int], positions: int,
    lanes: int, add: bool,
) -> None:  # fmt: skip
    """Copy or add a tile between two layouts, each given by its position and lane strides."""
    if steps == out_steps == (lanes, 1):
        positions, lanes = 1, positions * lanes
    elif lanes == 1:
        positions, lanes = 1, positions
        steps, out_steps = (0, steps[0]), (0, out_steps[0])
    for j in range(positions):
        target, source = at(out, j * out_steps[0]), at(x, j * steps[0])
        if steps[1] != 1 or out_steps[1] != 1:
            for i in range(lanes):
                before = target[i * out_steps[1]] if add else 0.0
                target[i * out_steps[1]] = before + source[i * steps[1]]
        elif add:
            for i in range(lanes):
                target[i] += source[i]
        else:
            for i in range(lanes):
                target[i] = source[i]
