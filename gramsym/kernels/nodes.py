"""The Cox–de Boor recurrence at the nodes of many intervals at once, and sums of its products."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, at, kernel, loop

Floats = NDArray[np.float64]
Fine = NDArray[np.complex128]
Indices = NDArray[np.int64]

# Intervals that go through the recurrence together.
BLOCK = 128


@cache
def values_kernel() -> Callable[
    [Floats, int, Indices, Floats, Floats, Floats, Floats, Floats], None
]:
    """``values[k, node, c]`` becomes the k-th basis function of `degree` alive on interval c.

    The interval lies in the gap numbered ``cell[c]``, ``before[c]`` from its start and ``after[c]``
    from its end. `nodes` are symmetric fractions of ``width[c]``. Only positive numbers are added.
    """

    def run(
        gaps: Floats, degree: int, cell: Indices, before: Floats, width: Floats, after: Floats,
        nodes: Floats, values: Floats,
    ) -> None:  # fmt: skip
        total, points = len(cell), len(nodes)
        reach = np.empty((2 * degree + 1, BLOCK))
        for low in range(0, total, BLOCK):
            count = min(BLOCK, total - low)
            size = at(width, low)
            for j in range(degree):
                back, ahead = at(reach, j * BLOCK), at(reach, (degree + j) * BLOCK)
                for c in range(count):
                    i = cell[low + c]
                    back[c] = back[c - BLOCK] + gaps[i - j] if j else before[low + c]
                    ahead[c] = ahead[c - BLOCK] + gaps[i + j] if j else after[low + c]
            for node in range(points):
                first = at(values, node * total + low)
                for c in range(count):
                    first[c] = 1.0
            inverse = at(reach, 2 * degree * BLOCK)
            for j in range(1, degree + 1):
                for k in range(j - 1, -1, -1):
                    back, ahead = at(reach, (j - 1 - k) * BLOCK), at(reach, (degree + k) * BLOCK)
                    for c in range(count):
                        inverse[c] = 1 / (back[c] + size[c] + ahead[c])
                    for node in range(points):
                        u, v = nodes[node], nodes[points - 1 - node]
                        this = at(values, (k * points + node) * total + low)
                        following = at(this, points * total)
                        for c in range(count):
                            share = this[c] * inverse[c]
                            held = following[c] if k < j - 1 else 0.0
                            following[c] = held + (back[c] + u * size[c]) * share
                            this[c] = (ahead[c] + v * size[c]) * share

    floats = array("float64", 1)
    return kernel(run, floats, "int64", array("int64", 1), *[floats] * 4, array("float64", 3))


@cache
def products_kernel() -> Callable[[Floats, Floats, Floats, Indices, Floats, bool], None]:
    """Add ``Σ_node weights · rows[k] · columns[l]`` to row ``first[c] + k`` of a band.

    Rows past the last wrap round. With `symmetric`, both halves get the very same sums.
    """

    def run(
        rows: Floats,
        columns: Floats,
        weights: Floats,
        first: Indices,
        band: Floats,
        symmetric: bool,
    ) -> None:
        lower, n = len(rows) - 1, band.shape[1]
        points, total = weights.shape
        sums = np.empty(BLOCK)
        for low in range(0, total, BLOCK):
            count, start = min(BLOCK, total - low), first[low]
            in_line = start + count + lower <= n
            for c in range(count):
                in_line &= first[low + c] == start + c
            for k in range(len(rows)):
                for l in range(k if symmetric else 0, len(columns)):  # noqa: E741
                    for node in range(points):
                        a = at(rows, (k * points + node) * total + low)
                        b = at(columns, (l * points + node) * total + low)
                        w = at(weights, node * total + low)
                        for c in range(count):
                            sums[c] = (sums[c] if node else 0.0) + w[c] * a[c] * b[c]
                    for side in range(2 if symmetric and l > k else 1):
                        row, column = (l, k) if side else (k, l)
                        diagonal = at(band, (lower + column - row) * n)
                        stretch = at(diagonal, start + row)
                        for c in range(count if in_line else 0):
                            stretch[c] += sums[c]
                        for c in range(0 if in_line else count):
                            i = first[low + c] + row
                            diagonal[i if i < n else i % n] += sums[c]

    values, matrix = array("float64", 3), array("float64", 2)
    return kernel(run, values, values, matrix, array("int64", 1), matrix, "boolean")


@cache
def fold_kernel() -> Callable[[Floats, int, int, int, Floats], Floats]:
    """The inverse spans of each row of `gaps`, with each side's last one multiplied into `band`.

    This is the fused form of `gramsym.kernels.portable.spans`. `band` has axes (row, diagonal,
    position), and the result (row, level, position).
    """

    def run(gaps: Floats, degree: int, a: int, b: int, band: Floats) -> Floats:
        (maps, width, n), levels = band.shape, max(a, b)
        weights, sums = np.empty((maps, levels, n)), np.empty((levels + 1, n))
        for row in range(maps if levels else 0):
            # sums[k] is the support of each function less its first k gaps.
            for k in range(degree, -1, -1):
                target, above = at(sums, min(k, levels) * n), at(sums, min(k + 1, levels) * n)
                gap = at(gaps, row * gaps.shape[1] + k)
                for i in range(n):
                    target[i] = gap[i] + (above[i] if k < degree else 0.0)
            for level in range(levels):
                span, below = at(sums, (level + 1) * n), at(sums, level * n)
                weight = at(weights, (row * levels + level) * n)
                for i in range(n):
                    span[i] = span[i] if span[i] > 0 else below[i]
                    weight[i] = (degree - level) / span[i]
            for m in range(width):
                diagonal, shift = at(band, (row * width + m) * n), (m - degree + a) % n
                left = at(weights, (row * levels + a - 1) * n)
                right = at(weights, (row * levels + b - 1) * n)
                for i in range(n if a else 0):
                    diagonal[i] *= left[i]
                for i in range(n - shift if b else 0):
                    diagonal[i] *= right[i + shift]
                for i in range(n - shift, n if b else 0):
                    diagonal[i] *= right[i + shift - n]
        return weights

    return kernel(run, array("float64", 2), "int64", "int64", "int64", array("float64", 3))


@cache
def pieces_kernel() -> Callable[[Fine, Fine, complex, complex, float, Indices, Floats], int]:
    """Cut ``[low, high]`` at sorted `points`, which include `knots`, and place each piece.

    The result is their number. `gaps` receives the gap that holds each, and `lengths`, in units of
    `unit`, its distance from the gap's start, its width, and its distance from the gap's end.
    Points are as in `gramsym.spaces.points`, and one of them is `high` or beyond.
    """

    def run(
        points: Fine, knots: Fine, low: complex, high: complex, unit: float, gaps: Indices,
        lengths: Floats,
    ) -> int:  # fmt: skip
        count = gap = 0
        for i in range(len(points)):
            end = points[i] if _below(points[i], high) else high
            if _below(low, end):
                while not _below(low, knots[gap + 1]):
                    gap += 1
                gaps[count], edges = gap, (knots[gap], low, end, knots[gap + 1])
                for k in range(3):
                    length = edges[k + 1] - edges[k]
                    lengths[k, count] = (length.real + length.imag) / unit
                count, low = count + 1, end
        return count

    fine = array("complex128", 1)
    results = array("int64", 1), array("float64", 2)
    return kernel(
        run, fine, fine, "complex128", "complex128", "float64", *results, variant="pieces"
    )


@loop
def _below(a: complex, b: complex) -> bool:
    return a.real < b.real or (a.real == b.real and a.imag < b.imag)
