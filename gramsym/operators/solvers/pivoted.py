"""Any square one-dimensional operator: sparse LU of its rounded entries, then refinement."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from gramsym.operators.base import Floats, Operator
from gramsym.operators.solvers.accuracy import (
    JITTER,
    TOLERANCE,
    Solver,
    ill_conditioned,
    mismatch,
    refine,
    trial_loads,
)


class Pivoted:
    """Refinement of SuperLU's solution, or of the solution by `nearby` if that is given."""

    def __init__(self, op: Operator, nearby: Solver | None = None) -> None:
        self._op, self._nearby = op, nearby
        if nearby is None:
            try:
                self._lu = splu(op.tosparse().tocsc())
            except RuntimeError:
                raise ill_conditioned(math.inf) from None
        # Small corrections prove nothing if the factors have lost a mode altogether, so first see
        # that an error in every mode does die out.
        loads = trial_loads(op)
        with np.errstate(invalid="ignore", over="ignore"):
            # `nearby` loses no mode, and a rough error would only measure the product's rounding.
            rough = np.random.default_rng(0).normal(size=(1, op.shape[0], 1))
            error = nearby.solve(loads[..., 1:]) if nearby else 1 + rough
            sizes = [np.abs(error).max()]
            while len(sizes) == 1 or sizes[-1] > 1e-10 * sizes[0]:
                error -= self._approximate(op.apply(error, 1))
                sizes.append(np.abs(error).max())
                if not sizes[-1] < 0.3 * sizes[-2]:
                    raise ill_conditioned(math.inf)
        self._rate = float(sizes[1] / sizes[0])
        z = self.solve(loads)
        if (change := mismatch(z - self.solve(JITTER * loads) / JITTER, z)) > TOLERANCE:
            raise ill_conditioned(change)

    def _approximate(self, b: Floats) -> Floats:
        if self._nearby:
            return self._nearby.solve(b)
        columns = self._lu.solve(b.transpose(1, 0, 2).reshape(b.shape[1], -1))
        return np.asarray(columns).reshape(b.shape[1], len(b), -1).transpose(1, 0, 2)

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        return refine(self._op, self._approximate, b)

    def logdet(self) -> tuple[float, float]:
        """See `Solver`."""
        if self._nearby or self._rate > 1e-8:
            raise ill_conditioned(self._rate)
        pivots, n = self._lu.U.diagonal(), self._op.shape[0]
        exchanges = csr_array((np.ones(n), (self._lu.perm_r, self._lu.perm_c)))
        parity = (-1) ** (n - connected_components(exchanges)[0])
        return float(parity * np.prod(np.sign(pivots))), float(np.log(np.abs(pivots)).sum())
