"""Eigenvalues and determinants."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from gramsym.errors import IllConditionedError, InputError, LimitError, SingularError
from gramsym.operators.base import Floats, Operator
from gramsym.operators.kronecker import Kronecker
from gramsym.operators.products import require_square
from gramsym.operators.solvers.accuracy import EPSILON
from gramsym.operators.solvers.definite import banded_terms
from gramsym.operators.solvers.fourier import is_circulant, spectrum

MAX_DENSE = 5000
# Eigenvalues above this fraction of the largest come out with eight digits.
TRUSTED = 1e-7


def eigenvalues(op: Operator) -> NDArray[Any]:
    """`Operator.eigenvalues`."""
    require_square(op, "eigenvalues")
    if is_circulant(op):
        return np.sort(spectrum(op)[0], axis=None)
    if isinstance(op, Kronecker) and len(op.terms) == 1:
        weight, factors = op.terms[0]
        values = float(weight) * reduce(np.multiply.outer, map(eigenvalues, factors))
        return np.sort(values.real if op.symmetric else values, axis=None)
    if op.shape[0] > MAX_DENSE:
        raise LimitError(
            f"all {op.shape[0]} eigenvalues need a dense matrix, and the limit is {MAX_DENSE}. "
            "Use logdet(), or scipy.sparse.linalg.eigsh for a few of them."
        )
    if not op.symmetric:
        return np.sort(linalg.eigvals(op.toarray()))
    terms = banded_terms(op)
    if terms and not terms[0][1].form.rows.periodic:
        values = linalg.eigvals_banded(op.tobanded("upper")[-op.shape[0] :])
    else:
        values = linalg.eigvalsh(op.toarray())
    return _sharpen(op, values) if op.semidefinite else np.asarray(values)


def _sharpen(op: Operator, values: Floats) -> Floats:
    """Zero the null eigenvalues, and take the small ones from the inverse, where they are large."""
    if values[0] > TRUSTED * values[-1]:
        return values
    nullity = op.null_space().shape[1]
    values[:nullity] = 0
    rest = values[nullity:]
    if len(rest) and rest[0] <= TRUSTED * rest[-1]:
        inverse = op.solve(np.eye(len(values)), pseudo=True)
        flipped = linalg.eigvalsh(inverse)[::-1][: len(rest)]
        merits = rest / rest[-1], flipped / flipped[0]
        error = EPSILON / max(np.maximum(*merits).min(), EPSILON)
        if error > 1e-6:
            raise IllConditionedError(
                f"the eigenvalues span too many decades for float64: some would be off by "
                f"{error:.0e}. Use logdet(), or fewer cells."
            )
        better = merits[1] > merits[0]
        rest[better] = 1 / flipped[better]
    return np.sort(values)


def logdet(op: Operator) -> float:
    """`Operator.logdet`."""
    require_square(op, "logdet")
    try:
        sign, size = op._solver().logdet()
    except SingularError:
        return -math.inf
    if sign < 0:
        raise InputError(
            f"the determinant is negative, -exp({size:.17g}), so it has no real logarithm. "
            "Check the signs of the terms."
        )
    return float(size)
