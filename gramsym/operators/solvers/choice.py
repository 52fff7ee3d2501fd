"""Choose an operator's solver from its structure; users set nothing."""

from typing import Any

from gramsym.errors import IllConditionedError, InputError, SingularError
from gramsym.operators.base import Operator
from gramsym.operators.kronecker import Kronecker
from gramsym.operators.nulls import is_singular, null_space
from gramsym.operators.solvers import polished
from gramsym.operators.solvers.accuracy import TOLERANCE, Solver
from gramsym.operators.solvers.definite import banded_terms, eliminate, plain_mass
from gramsym.operators.solvers.diagonalised import Diagonalised
from gramsym.operators.solvers.fourier import Fourier, is_circulant
from gramsym.operators.solvers.pivoted import Pivoted
from gramsym.operators.solvers.pseudo import Shifted, Truncated
from gramsym.operators.solvers.separable import Separable


def choose(op: Operator, pseudo: bool) -> Any:
    """A solver that is accurate on this operator; or raise."""
    if mass := plain_mass(op):
        return mass
    if isinstance(op, Kronecker) and len(op.terms) == 1 and op.expanded and not is_circulant(op):
        return Separable(op, pseudo)
    if pseudo:
        return _least_squares(op)
    if op.row_shape != op.column_shape:
        raise InputError(
            f"the operator is {op.shape[0]}×{op.shape[1]}, so it has no inverse. "
            "Pass pseudo=True for the least-squares solution."
        )
    if is_singular(op):
        raise SingularError(
            "the operator is singular: see null_space(). Add a mass term, gs.gram(V, 0), or pass "
            "pseudo=True for the least-squares solution of least norm."
        )
    if is_circulant(op):
        return _circulant(op)
    return Diagonalised(op) if isinstance(op, Kronecker) else _line(op)


def _circulant(op: Operator) -> Solver:
    fourier = Fourier(op)
    values = fourier.eigenvalues
    # The recursion is the faster, where the seam's reach is short and it is as good as the FFT.
    if op.semidefinite and banded_terms(op) and values.max() < 1e12 * values.min():
        solver, error = eliminate(op)
        if solver and error < 1e-13:
            return solver
    return fourier


def _line(op: Operator) -> Solver:
    if op.symmetric and banded_terms(op):
        solver, error = eliminate(op)
        if solver and error <= TOLERANCE:
            return solver
        if solver and error <= polished.MAX_ERROR and op.shape[0] <= polished.MAX_SIZE:
            return polished.Polished(op, solver)
    try:
        return Pivoted(op)
    except IllConditionedError:
        # Rounding has lost the small terms. The symmetric part may be close enough to refine from.
        if op.symmetric or not banded_terms(symmetric := (op + op.T) / 2):
            raise
        nearby, error = eliminate(symmetric)
        if nearby is None or error > polished.MAX_ERROR:
            raise
        return Pivoted(op, nearby)


def _least_squares(op: Operator) -> Any:
    if is_circulant(op):
        return Fourier(op)
    null = null_space(op)
    if not null.size and op.row_shape == op.column_shape:
        return op._solver()
    if op.semidefinite and null.shape[1] < op.shape[1]:
        if isinstance(op, Kronecker):
            return Diagonalised(op, null)
        if banded_terms(op):
            return Shifted(op, null)
    return Truncated(op, null.shape[1])
