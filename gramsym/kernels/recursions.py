"""Symmetric elimination of a chain of states, and the trace of its inverse.

See `gramsym.kernels.states` for the chain. The cost at position j is
``2 Σ_a scales[a] s[a] (costs[a, j] · s)``.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.compiling import array, at, kernel, local, loop
from gramsym.kernels.states import advance, pull_back

Floats = NDArray[np.float64]


@cache
def factor_kernel(p: int, r: int) -> Callable[[Floats, Floats, Floats, Floats, Floats], bool]:
    """Eliminate the free numbers from last to first; return whether every pivot is positive.

    ``gains[j]`` receives the p multipliers and the inverse pivot; the last p positions have no free
    number. ``ends`` receives the inverse of the first state's matrix, the matrix of the last p
    positions, and on its diagonal the first state's pivots.
    """
    state, levels = (0,) * (p + 1), (0,) * (r + 1)

    def run(costs: Floats, scales: Floats, spans: Floats, gains: Floats, ends: Floats) -> bool:
        n, w = len(gains), p + 1
        h, gain = local(state, state), local(state, (0,))
        for i in range(w * w):
            h[i] = 0.0
        positive = True
        for j in range(n - 1, -1, -1):
            span = at(spans, j * r)
            for k in range(p):
                pull_back(at(h, k * w), 1, span, 0.0, levels, state)
            for k in range(w):
                pull_back(at(h, k), w, span, 0.0, levels, state)
            for a in range(r + 1):
                if scales[a]:
                    cost = at(costs, (a * n + j) * w)
                    for k in range(w):
                        h[a * w + k] += scales[a] * cost[k]
                        h[k * w + a] += scales[a] * cost[k]
            free = j < n - p
            positive &= h[w * w - 1] > 0 or not free
            inverse = 1 / h[w * w - 1] if free else 0.0
            for k in range(p):
                gain[k] = h[k * w + p] * inverse
                at(gains, j * w)[k] = gain[k]
            at(gains, j * w)[p] = inverse
            for k in range(p):
                for m in range(p):
                    if m >= k:
                        h[k * w + m] -= gain[k] * h[m * w + p]
                        h[m * w + k] = h[k * w + m]
            if j == n - p or j == 0:
                for k in range(p):
                    for m in range(p):
                        if j == n - p:
                            ends[1, k, m] = h[k * w + m]
                        ends[0, k, m] = h[k * w + m]
        return _invert(ends[0], ends[2]) and positive

    matrix = array("float64", 2)
    arguments = array("float64", 3), array("float64", 1), matrix, matrix, array("float64", 3)
    return kernel(run, *arguments, variant=f"{p}_{r}")


@loop
def _invert(matrix: Floats, pivots: Floats) -> bool:
    """Gauss–Jordan in place. With no row exchanges, the scale of each unknown is immaterial."""
    size, positive = len(matrix), True
    for k in range(size - 1, -1, -1):
        pivot = pivots[k, k] = matrix[k, k]
        positive &= pivot > 0
        matrix[k, k] = 1.0
        for m in range(size):
            matrix[k, m] /= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for m in range(size):
                    matrix[i, m] -= factor * matrix[k, m]
    return positive


@cache
def trace_kernel(p: int, r: int) -> Callable[[Floats, Floats, Floats, Floats], float]:
    """The trace of the inverse times some level-0 costs, by carrying the states' covariance."""
    state, levels = (0,) * (p + 1), (0,) * (r + 1)

    def run(costs: Floats, spans: Floats, gains: Floats, first: Floats) -> float:
        w, total = p + 1, 0.0
        c = local(state, state)
        for k in range(p):
            for m in range(p):
                c[k * w + m] = first[k, m]
        for j in range(len(costs)):
            gain, span, cost = at(gains, j * w), at(spans, j * r), at(costs, j * w)
            variance = gain[p]
            for k in range(p):
                cross = 0.0
                for m in range(p):
                    cross -= c[k * w + m] * gain[m]
                c[k * w + p] = c[p * w + k] = cross
                variance -= gain[k] * cross
            c[w * w - 1] = variance
            share = 0.0
            for k in range(w):
                share += c[k] * cost[k]
            total += share
            for k in range(w):
                advance(at(c, k), w, span, levels, state)
            for k in range(p):
                advance(at(c, k * w), 1, span, levels, state)
            for k in range(p):
                for m in range(p):
                    if m > k:
                        c[m * w + k] = c[k * w + m]
        return 2 * total

    matrix = array("float64", 2)
    return kernel(run, matrix, matrix, matrix, matrix, variant=f"{p}_{r}")
