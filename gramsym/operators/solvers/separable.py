"""A single Kronecker product, solved one axis at a time."""

import math

import numpy as np

from gramsym.operators.base import Floats
from gramsym.operators.kronecker import Kronecker
from gramsym.operators.products import solve_real
from gramsym.operators.solvers.accuracy import EPSILON, TOLERANCE, ill_conditioned, trial_loads


class Separable:
    """``(A ⊗ B)⁻¹ = A⁻¹ ⊗ B⁻¹``, and the same for pseudo-inverses."""

    def __init__(self, op: Kronecker, pseudo: bool) -> None:
        weight, self._factors = op.terms[0]
        self._weight, self._shape, self._pseudo = float(weight), op.row_shape, pseudo
        # Each axis amplifies the rounding errors that the axes before it have left.
        error = EPSILON / 2
        for factor in self._factors:
            smooth, rough = np.abs(factor._solver(pseudo).solve(trial_loads(factor)))[0].max(axis=0)
            error *= 1.0 if pseudo else max(rough / smooth / 3, 1.0)
        if error > 10 * TOLERANCE:
            raise ill_conditioned(error)

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        z = b.reshape(len(b), *self._shape, -1)
        for axis, factor in enumerate(self._factors, 1):
            z = solve_real(factor, z, axis, self._pseudo)
        if self._weight != 1:
            z /= self._weight
        return z.reshape(len(b), -1, b.shape[2])

    def logdet(self) -> tuple[float, float]:
        """See `Solver`."""
        size = math.prod(self._shape)
        sign, total = float(np.sign(self._weight)) ** size, size * math.log(abs(self._weight))
        for factor in self._factors:
            (own_sign, own), copies = factor._solver().logdet(), size // factor.shape[0]
            sign, total = sign * own_sign**copies, total + copies * own
        return sign, total
