"""Least-squares solutions of least norm for singular one-dimensional operators."""

import math

import numpy as np

from gramsym.operators.arrays import require_room
from gramsym.operators.base import Floats, Operator
from gramsym.operators.solvers.accuracy import EPSILON, TOLERANCE, ill_conditioned, mismatch
from gramsym.operators.solvers.definite import eliminate


def project(null: Floats, z: Floats) -> Floats:
    """`z` without its part along the orthonormal columns of `null`."""
    return z - null @ (null.T @ z)


class Shifted:
    """For a semidefinite Q, iterate ``z ← (Q + εI)⁻¹(b + εz)`` away from the null space.

    With ε far below the least positive eigenvalue, each step gains several digits.
    """

    def __init__(self, op: Operator, null: Floats) -> None:
        self._null = null
        z = project(null, np.random.default_rng(0).normal(size=(1, op.shape[0], 1)))
        self._shift, self._solver = math.inf, None
        # Inverse iteration brings the Rayleigh quotient down to that eigenvalue.
        while (quotient := float(op.energy(z.ravel()) / np.sum(z * z))) < 1e3 * self._shift:
            self._shift = 1e-4 * quotient
            solver, error = eliminate(op, self._shift)
            if solver is None or error > TOLERANCE:
                raise ill_conditioned(error)
            self._solver = solver
            for _ in range(3):
                z = project(null, solver.solve(z / np.abs(z).max()))

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        assert self._solver is not None
        with np.errstate(invalid="ignore"):
            z = step = project(self._null, self._solver.solve(project(self._null, b)))
            for _ in range(20):
                step = project(self._null, self._solver.solve(self._shift * step))
                z = z + step
                if (change := mismatch(step, z)) < 1e-13:
                    return z
        raise ill_conditioned(change)


class Truncated:
    """The dense pseudo-inverse, cut off at the operator's exact rank."""

    def __init__(self, op: Operator, nullity: int) -> None:
        require_room(op.shape, "pseudo=True on this operator", "Use scipy.sparse.linalg.lsqr.")
        rank = op.shape[1] - nullity
        left, values, right = np.linalg.svd(op.toarray(), full_matrices=False)
        if rank and not EPSILON * values[0] < TOLERANCE * values[rank - 1]:
            raise ill_conditioned(EPSILON * values[0] / max(values[rank - 1], 1e-300))
        self._inverse = right[:rank].T / values[:rank] @ left[:, :rank].T

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        return np.asarray(self._inverse @ b)
