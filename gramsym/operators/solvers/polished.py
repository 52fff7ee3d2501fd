"""Small systems just past float64's reach, refined with residuals in exact arithmetic."""

from fractions import Fraction
from typing import Any

import numpy as np

from gramsym.operators.base import Floats, Operator
from gramsym.operators.solvers.accuracy import Solver, ill_conditioned, mismatch

MAX_SIZE = 100
# Past this, the rounding of the right-hand side alone leaves the solution too few digits.
MAX_ERROR = 1e-6

_exact: Any = np.frompyfunc(Fraction, 1, 1)


class Polished:
    """The few basis functions of a short extended grid are nearly dependent from degree 5 on."""

    def __init__(self, op: Operator, rough: Solver) -> None:
        self._entries, self._rough, self.logdet = op._entries(), rough, rough.logdet

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        finite = np.isfinite(b).all(axis=1, keepdims=True)
        residual, z = _exact(np.where(finite, b, 0)), np.zeros(b.shape, dtype=object)
        for _ in range(8):
            step = self._rough.solve(residual.astype(np.float64))
            exact_step = _exact(step)
            z += exact_step
            if (change := mismatch(step, z.astype(np.float64))) < 1e-11:
                return np.where(finite, z.astype(np.float64), np.nan)
            for (i, j), value in self._entries.items():
                residual[:, i] -= value * exact_step[:, j]
        raise ill_conditioned(change)
