"""The normal equations ``(BᵀWB + λQ) c = BᵀWy``, set up once and solved for any λ in O(n)."""

import math

import numpy as np
from scipy.linalg import cholesky_banded

from gramsym.kernels.nodes import products_kernel
from gramsym.kernels.residuals import residual_kernel
from gramsym.kernels.rotations import rotations_kernel
from gramsym.operators.assembly import mass_band
from gramsym.operators.quadrature import Pieces, shared_pieces
from gramsym.operators.solvers.accuracy import JITTER, TOLERANCE, ill_conditioned, mismatch
from gramsym.operators.solvers.elimination import Elimination, chain
from gramsym.records import remembered
from gramsym.smoothing.data import Data
from gramsym.spaces import Space
from gramsym.spaces.points import Floats, gaps_holding

# The degrees of freedom lose digits sooner than the coefficients, and are read to fewer.
EDF_SLACK = 100
_NOTHING = np.empty((0, 0))


def _at_points(space: Space, x: Floats) -> Pieces:
    """Each point as a piece of no width."""
    p, knots, unit = space.degree, space.float_knots(), space.unit
    knot = gaps_holding(knots, knots[p], knots[-1 - p], x)
    before, after = (x - knots[knot]) / unit, (knots[knot + 1] - x) / unit
    return Pieces(p, space.gaps, knot - p, before, np.zeros(len(x)), after)


class System:
    """A smoothing problem. `natural` says that the knots are the data's and p = 2r − 1."""

    def __init__(self, space: Space, data: Data, derivative: int, natural: bool) -> None:
        self.space, self.data, self.derivative = space, data, derivative
        # Whether to use rotations, which do not square the condition; open ends only.
        self.careful = False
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
        penalty *= space.unit ** (1 - 2 * r)
        if natural:
            # The minimiser's derivatives r to 2r − 2 vanish at both ends. Saying so changes
            # nothing, and keeps the equations regular all the way down to λ = 0.
            penalty[0, : r - 1] *= 1e60
            penalty[0, size - 2 * r + 1 : size - r] *= 1e60
        self._penalty = penalty
        # With no derivative the penalty shares the data's level, so each λ adds it afresh.
        terms = [(0, 0, self._misfit), (r, r, penalty)] if r else [(0, 0, self._misfit)]
        self._costs, self._spans = chain(space, r, terms)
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
        if not self.derivative:
            upper = scale * (self._misfit + lam * self._penalty)
            return Elimination(self.space, *chain(self.space, 0, [(0, 0, upper)]), [1.0])
        scales = [scale, *[0.0] * (self.derivative - 1), scale * max(lam, self._least)]
        return Elimination(self.space, self._costs, self._spans, scales)

    def _by_elimination(self, lam: float, scale: float) -> tuple[Floats, float]:
        factors = self._factor(lam, scale)
        if not factors.positive:
            return self._loads * math.nan, math.nan
        loads = self._loads if scale == 1 else scale * self._loads
        return factors.solve(loads), scale * factors.trace(self._costs[0], self._misfit)

    def _by_rotations(self, lam: float, scale: float) -> tuple[Floats, float]:
        (values, first, weights, y), c = self._rows, np.empty_like(self._loads)
        penalty = self._root * math.sqrt(scale * max(lam, self._least))
        kernel = rotations_kernel(self.space.degree, self.derivative)
        return c, kernel(values, first, np.sqrt(scale * weights), y, penalty, self._spans, c[0])

    @remembered
    def _root(self) -> Floats:
        """The rows of G's Cholesky factor."""
        root, size = np.zeros_like(self._penalty), self.space.dim - self.derivative
        try:
            root[:size, :size] = cholesky_banded(self._penalty[:size, :size], lower=True)
        except np.linalg.LinAlgError:
            raise ill_conditioned(math.inf) from None
        return root

    def _fit(self, lam: float, scale: float = 1.0) -> tuple[Floats, float]:
        """The coefficients and the degrees of freedom, with all weights and λ times `scale`."""
        return (self._by_rotations if self.careful else self._by_elimination)(lam, scale)

    def score(self, lam: float) -> tuple[float, float]:
        """The generalised cross-validation score and the degrees of freedom; NaN if it fails."""
        (c, edf), data = self._fit(lam), self.data
        misfit = self._residual(*self._rows, c[0], _NOTHING) + data.scatter
        return (
            data.count * misfit / (data.count - edf) ** 2 if edf < data.count else math.nan
        ), edf

    def solve(self, lam: float) -> tuple[Floats, float]:
        """The coefficients and the degrees of freedom, once seen not to depend on rounding."""
        (c, edf), (again, edf_again) = self._fit(lam), self._fit(lam, JITTER)
        if not (np.isfinite(c).all() and np.isfinite(again).all()):
            raise ill_conditioned(math.inf)
        sizes = np.maximum(np.abs(c), np.abs(self.data.y).max(axis=0))
        error = max(mismatch(c - again, sizes), abs(edf_again / edf - 1) / EDF_SLACK)
        if not error <= TOLERANCE:
            raise ill_conditioned(error)
        return c[0] + self.data.centre, edf
