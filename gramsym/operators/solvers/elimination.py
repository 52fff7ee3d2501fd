"""Positive definite banded and cyclic-banded systems, eliminated in the basis of differences.

The summed matrix M + λQ has condition about λn⁴, and rounds M away long before that. Here the
unknown at each position is the value with its differences, and each term is a cost on its own
difference, so the terms are never added up. See `gramsym.kernels.recursions`.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from gramsym.kernels.portable import spans
from gramsym.kernels.recursions import factor_kernel, trace_kernel
from gramsym.kernels.states import advance
from gramsym.kernels.substitutions import solve_kernel
from gramsym.operators.banded import Banded
from gramsym.operators.base import Floats
from gramsym.spaces import Space

# Levels a and b, and the main and upper diagonals of the G between them.
Upper: TypeAlias = tuple[int, int, Floats]

# Positions from which repeating factors are looked for, and the unit in which memory is measured.
LONG, STRIDE = 2000, 16
_OPEN = np.empty(0, np.int64), np.empty((2, 0, 0))


def upper_part(term: Banded, weight: float) -> Upper:
    """A term's G, with the divisors that its stencil folds in taken out again."""
    space, a, b, stencil = term.form.rows, term.form.a, term.form.b, term.stencil
    divisors = spans(space.gaps, space.degree, max(a, b))
    upper = stencil.full(stencil.diagonals)[stencil.lower :] * (weight * stencil.scale)
    if a:
        upper *= divisors[a - 1][: space.dim]
    if b:
        upper *= divisors[b - 1][
            (np.arange(len(upper))[:, None] + np.arange(space.dim)) % space.dim
        ]
    return a, b, upper


def chain(space: Space, levels: int, terms: Iterable[Upper]) -> tuple[Floats, Floats]:
    """The `costs` and `spans` of a symmetric sum of terms.

    A periodic space is cut open, with its first p unknowns repeated at the end.
    """
    p, size = space.degree, space.cells + space.degree
    divisors = np.ones((levels, size + p))
    for level, span in enumerate(spans(space.gaps, p, levels)):
        divisors[level, :size] = span
    costs = np.zeros((levels + 1, size, p + 1))
    for a, b, upper in terms:
        upper = upper.take(np.arange(size), axis=1, mode="wrap")
        upper[0] /= 2
        upper[:, size - a :] = 0
        if not levels:
            # The state is a window on the unknowns, and none lies past the end.
            costs[0, :, : len(upper)] += upper.T
            for m in range(1, len(upper)):
                costs[0, size - m :, m] = 0
            continue
        # Horner's rule: the transposed steps bring later unknowns back to the state at j.
        row = np.zeros((p + 1, size))
        for m in range(len(upper) - 1, -1, -1):
            for k in range(b + len(upper) - 1 - m, max(b - 1, 0), -1):
                below = row[k - 1] * divisors[k - 1, m : m + size] if k <= levels else row[k - 1]
                row[k] = row[k] + below if k < levels else below
            row[b, : max(size - b - m, 0)] += upper[m, : max(size - b - m, 0)]
        costs[a] += row.T
    return costs, np.ascontiguousarray(divisors[:, :size].T)


class Elimination:
    """The factors of a chain. `positive` says whether they exist; their accuracy is not checked."""

    def __init__(self, space: Space, costs: Floats, spans: Floats, scales: Sequence[float]) -> None:
        levels, size, width = costs.shape
        self._orders = width - 1, levels - 1
        self._spans, self._size = spans, space.dim
        self._gains, self._ends = np.empty((size, width)), np.zeros((3, width - 1, width - 1))
        factor = factor_kernel(*self._orders)
        self.positive = factor(costs, np.array(scales), spans, self._gains, self._ends)
        long = space.spacing and size > LONG and self.positive
        self._settled = self._settled_run() if long else (0, 0)
        self._memory = self._forgetting() if self._settled[1] - self._settled[0] > LONG else 0
        self._reached, self._seam = _OPEN
        self._closed = self.positive and size > space.dim
        if self._closed:
            self._close()

    def _settled_run(self) -> tuple[int, int]:
        """Where a uniform grid's factors have converged, so that sweeps need not read them."""
        middle = self._size // 2
        gains, spans = self._gains, self._spans
        # Converged factors go on changing by their own rounding errors.
        change, unit = np.abs(gains - gains[middle]), np.abs(np.spacing(gains[middle]))
        noise = change[middle : middle + LONG // 4].max(axis=0)
        moving = (change > np.clip(2 * noise, 2 * unit, 128 * unit)).any(axis=1)
        places = np.flatnonzero(moving | (spans != spans[middle]).any(axis=1))
        head = places[places < middle].max(initial=-1) + 1
        return int(head), int(places[places > middle].min(initial=len(gains)))

    def _forgetting(self) -> int:
        """The steps after which a settled sweep has lost its state; 0 if it takes too many."""
        (p, r), (head, tail) = self._orders, self._settled
        step = np.vstack([np.eye(p), -self._gains[head, :p]])
        advance(step, 1, self._spans[head], (0,) * (r + 1), (0,) * (p + 1))
        step = power = np.linalg.matrix_power(step[:p], STRIDE)
        for memory in range(STRIDE, min((tail - head) // 4, 256 * STRIDE), STRIDE):
            if np.abs(power).max(initial=0) < 1e-19:
                return memory
            power = power @ step
        return 0

    def solve(self, b: Floats, source: int = 0, target: int = 0) -> Floats:
        """See `Solver`, and `solve_kernel` for the levels."""
        out = np.empty_like(b)
        loads, values = (b.T, out.T) if b.shape[2] < min(len(b), 4) else (b, out)
        memory = self._memory if loads.shape[2] == 1 else 0
        kernel = solve_kernel(*self._orders, loads.shape[2] + memory > 1, not (source or target))
        factors = self._spans, self._gains, self._ends[0], self._reached, self._seam
        kernel(loads, values, *factors, source, target, *self._settled, memory)
        return out

    def _close(self) -> None:
        """The correction of rank 2p that joins the two ends of a periodic chain.

        It holds the last state equal to the first, and takes away the cost of the repeated rows.
        Each constraint is a sum of the next level's differences, so nothing cancels in it.
        """
        (p, r), n = self._orders, self._size
        probes, levels = np.zeros((2 * p, n + p)), np.zeros(2 * p, dtype=int)
        for k in range(p):
            levels[k], levels[p + k] = min(k, r), min(k + 1, r)
            probes[k, max(k - r, 0)] = 1
            if k < r:
                probes[p + k, :n] = self._spans[:n, k]
            else:
                probes[p + k, [k - r, n + k - r]] = -1, 1
        responses, coupling = np.empty_like(probes), np.empty((2 * p, 2 * p))
        for k, probe in enumerate(probes):
            for level in range(r + 1):
                response = self.solve(probe[None, :, None], levels[k], level).ravel()
                coupling[levels == level, k] = probes[levels == level] @ response
                if level == 0:
                    responses[k] = response
        scale = np.sqrt(np.abs(coupling.diagonal()))
        link = np.eye(2 * p)
        link[:p, :p] = self._ends[1] * np.outer(scale[:p], scale[:p])
        system = np.diag([1.0] * p + [0.0] * p) - link @ (coupling / np.outer(scale, scale))
        sign, size = np.linalg.slogdet(system)
        self.positive = bool(sign == (-1) ** p)
        if not self.positive:
            return
        repeated = sum(np.log(self._spans[n : n + p - 1 - k, k]).sum() for k in range(r))
        self._seam_logdet = float(size + 2 * np.log(scale[p:]).sum() + 2 * repeated)
        responses /= scale[:, None]
        sizes = np.abs(responses)
        reached = (sizes > 1e-15 * sizes.max(axis=1, keepdims=True)).any(axis=0)[:n]
        self._reached = np.flatnonzero(reached)
        self._responses, self._overhang = responses.take(self._reached, 1), responses[:, n:].copy()
        self._mixing = np.linalg.solve(system, link)
        self._seam = np.array([self._responses.T @ self._mixing, self._responses.T], order="C")

    def logdet(self) -> tuple[float, float]:
        """See `Solver`."""
        (p, r), size = self._orders, len(self._gains)
        total = np.log(self._ends[2].diagonal()).sum() - np.log(self._gains[: size - p, p]).sum()
        total -= 2 * sum(np.log(self._spans[: size - 1 - k, k]).sum() for k in range(r))
        return 1.0, float(total) + (self._seam_logdet if self._closed else 0.0)

    def trace(self, costs: Floats, matrix: Floats) -> float:
        """The trace of the inverse times a level-0 term, given as costs and as upper diagonals."""
        costs = costs[: self._size]
        total = trace_kernel(*self._orders)(costs, self._spans, self._gains, self._ends[0])
        if self._closed:
            n, left = self._size, np.zeros((len(self._mixing), len(self._gains)))
            left[:, self._reached], left[:, n:] = self._responses, self._overhang
            right = self._mixing @ left
            for m, diagonal in enumerate(matrix):
                pairs = np.einsum("ki,ki,i", left[:, :n], right[:, m : m + n], diagonal)
                total += float(pairs) * (2 if m else 1)
        return total
