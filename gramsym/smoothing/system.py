"""The normal equations ``(BᵀWB + λQ) c = BᵀWy``, set up once and solved for any λ in O(n)."""

import math

import numpy as np

from gramsym.kernels.corrections import residual_kernel
from gramsym.kernels.nodes import products_kernel
from gramsym.operators import gram
from gramsym.operators.assembly import mass_band
from gramsym.operators.quadrature import Pieces, shared_pieces
from gramsym.operators.solvers.accuracy import JITTER, TOLERANCE, ill_conditioned, mismatch
from gramsym.operators.solvers.elimination import Elimination, chain
from gramsym.smoothing.data import Data
from gramsym.spaces import Space
from gramsym.spaces.points import Floats

# The degrees of freedom cannot be refined, and are read to few digits.
EDF_TOLERANCE = 1e-4
_NOTHING = np.empty((0, 0))


def _at_points(space: Space, x: Floats) -> Pieces:
    """Each point as a piece of no width."""
    p, knots, unit = space.degree, space.float_knots(), float(space.spacing or 1)
    first, last = knots.searchsorted(knots[p], "right"), knots.searchsorted(knots[-1 - p])
    knot = knots.searchsorted(x, "right").clip(first, last) - 1
    before, after = (x - knots[knot]) / unit, (knots[knot + 1] - x) / unit
    return Pieces(p, space.gaps, knot - p, before, np.zeros(len(x)), after)


class System:
    """A smoothing problem. `natural` says that the knots are the data's and p = 2r − 1."""

    def __init__(self, space: Space, data: Data, derivative: int, natural: bool) -> None:
        self.space, self.data, self.derivative = space, data, derivative
        p, r, size = space.degree, derivative, space.dim
        points = _at_points(space, data.x)
        values = points.values(0, np.zeros(1))
        self._rows = values[:, 0], points.cell, data.weights, data.y
        self._residual, self._loads = residual_kernel(p + 1), np.zeros((1, size, data.y.shape[1]))
        self._residual(*self._rows, np.zeros(self._loads.shape[1:]), self._loads[0])
        band = np.zeros((2 * p + 1, size))
        products_kernel()(values, values, data.weights[None], points.cell, band, True)
        self._misfit = band[p:]

        penalty = mass_band(shared_pieces([space], None)[0], r, r, size)[p - r :]
        penalty *= float(space.spacing or 1) ** (1 - 2 * r)
        if natural:
            # The minimiser's derivatives r to 2r − 2 vanish at both ends. Saying so changes
            # nothing, and keeps the equations regular all the way down to λ = 0.
            penalty[0, : r - 1] *= 1e60
            penalty[0, size - 2 * r + 1 : size - r] *= 1e60
        self._penalty = penalty
        self._chain = chain(space, r, [(0, 0, self._misfit), (r, r, penalty)]) if r else None
        low, high = space.domain
        self.length, self.density = high - low, float(data.weights.sum()) / (high - low)
        self._least = 1e-30 * self.lam(-math.log(space.cells))

    def lam(self, position: float) -> float:
        """The λ that averages over ``exp(position)`` of the domain, in any units of x and w.

        With no derivative there is no averaging, and this only spans the λ that matter.
        """
        if not self.derivative:
            return self.density * math.exp(2 * position + 8)
        return self.density * (self.length * math.exp(position)) ** (2 * self.derivative)

    def _factor(self, lam: float, scale: float = 1.0) -> Elimination:
        if self._chain is None:
            upper = scale * (self._misfit + lam * self._penalty)
            return Elimination(self.space, *chain(self.space, 0, [(0, 0, upper)]), [1.0])
        scales = [scale, *[0.0] * (self.derivative - 1), scale * max(lam, self._least)]
        return Elimination(self.space, *self._chain, scales)

    def _edf(self, factors: Elimination) -> float:
        costs = (self._chain or chain(self.space, 0, [(0, 0, self._misfit)]))[0][0]
        return factors.trace(costs, self._misfit)

    def score(self, lam: float) -> tuple[float, float]:
        """The generalised cross-validation score and the degrees of freedom; NaN if it fails."""
        factors, data = self._factor(lam), self.data
        if not factors.positive:
            return math.nan, math.nan
        misfit = self._residual(*self._rows, factors.solve(self._loads)[0], _NOTHING) + data.scatter
        edf = self._edf(factors)
        spare = data.count - edf
        return (data.count * misfit / spare**2 if spare > 0 else math.nan), edf

    def solve(self, lam: float) -> tuple[Floats, float]:
        """The coefficients and the degrees of freedom, once seen not to depend on rounding."""
        first, second = self._factor(lam), self._factor(lam, JITTER)
        if not (first.positive and second.positive):
            raise ill_conditioned(math.inf)
        c = first.solve(self._loads)
        edf = self._edf(first)
        if not (drift := abs(JITTER * self._edf(second) / edf - 1)) <= EDF_TOLERANCE:
            raise ill_conditioned(drift)
        if self._error(c - JITTER * second.solve(self._loads), c) > TOLERANCE:
            self._refine(c, first, lam)
        return c[0] + self.data.centre, edf

    def _error(self, change: Floats, c: Floats) -> float:
        sizes = np.maximum(np.abs(c), np.abs(self.data.y).max(axis=0))
        return mismatch(change, sizes) if np.isfinite(change).all() else math.inf

    def _refine(self, c: Floats, factors: Elimination, lam: float) -> None:
        """Win back, from the data's own residuals, what forming BᵀWB lost across wide gaps."""
        penalty = gram(self.space, self.derivative)
        for _ in range(10):
            loads = -max(lam, self._least) * penalty.apply(c, axis=1)
            self._residual(*self._rows, c[0], loads[0])
            step = factors.solve(loads)
            c += step
            if (error := self._error(step, c)) <= TOLERANCE:
                return
        raise ill_conditioned(error)
