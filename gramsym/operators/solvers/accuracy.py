"""What a solver promises, and the means by which it finds out whether it can keep the promise."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from gramsym.errors import IllConditionedError
from gramsym.kernels.entries import diagonals
from gramsym.operators.banded import Banded
from gramsym.operators.base import Floats, Operator

# Error estimates are rough, so they must be a tenth of the 1e-8 that is promised.
TOLERANCE = 1e-9
EPSILON = float(np.finfo(np.float64).eps)
# Scaling by this changes every rounding error and nothing else.
JITTER = 1.2345678901234567


class Solver(Protocol):
    """A factorised operator."""

    def solve(self, b: Floats) -> Floats:
        """The solution, in a new array."""

    def logdet(self) -> tuple[float, float]:
        """The determinant's sign and the logarithm of its size."""


def ill_conditioned(error: float) -> IllConditionedError:
    """The refusal to give an answer with this estimated relative error."""
    size = f"an error of about {error:.0e}" if error < 0.1 else "no correct digit"
    return IllConditionedError(
        f"the operator is singular or too ill-conditioned for float64: a solution would have "
        f"{size}. Lower the degree, use clamped ends or add a mass term; or solve exact() in SymPy."
    )


def mismatch(change: Floats, z: Floats) -> float:
    """The largest relative size of `change` over all right-hand sides, NaN ones left out."""
    sizes = np.abs(z).max(axis=1)
    ratios = np.abs(change).max(axis=1) / np.where(sizes > 0, sizes, 1)
    return float(np.max(ratios, initial=0, where=ratios >= 0))


def trial_loads(op: Operator) -> Floats:
    """A smooth right-hand side, which suffers most from rounding, and a rough one."""
    masses = [
        np.abs(diagonals(leaf.stencil).sum(axis=0))
        for _, leaf in op._leaves()
        if isinstance(leaf, Banded) and leaf.form.a == leaf.form.b == 0
    ]
    loads = np.ones((1, op.shape[0], 2))
    loads[0, :, 1] = np.random.default_rng(0).normal(size=op.shape[0])
    return loads * np.sum(masses, axis=0)[:, None] if masses else loads


def refine(op: Operator, approximate: Callable[[Floats], Floats], b: Floats) -> Floats:
    """Correct an approximate solution, with residuals taken by differences, until it settles."""
    with np.errstate(invalid="ignore"):
        z, previous = approximate(b), np.inf
        for _ in range(30):
            step = approximate(b - op.apply(z, 1))
            z += step
            change = mismatch(step, z)
            if change < 1e-13 or change > previous / 2:
                break
            previous = change
    if change > TOLERANCE:
        raise ill_conditioned(change)
    return z
