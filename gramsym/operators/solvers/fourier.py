"""Circulant operators in any dimension, through eigenvalues that are known in closed form."""

import math
from collections.abc import Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy import fft

from gramsym.operators.banded import Banded
from gramsym.operators.base import Floats, Operator
from gramsym.operators.kronecker import Kronecker, Term
from gramsym.operators.solvers.accuracy import EPSILON, TOLERANCE, ill_conditioned


def separable_terms(op: Operator) -> Sequence[Term]:
    """The operator as a sum of products with one factor for each axis, none of them a sum."""
    return op.expanded if isinstance(op, Kronecker) else [(w, (f,)) for w, f in op._leaves()]


def is_circulant(op: Operator) -> bool:
    """Whether every factor of every term is a uniform form with periodic ends."""
    factors = [factor for _, factors in separable_terms(op) for factor in factors]
    return bool(factors) and all(
        isinstance(f, Banded) and f.form.uniform and f.form.rows.periodic for f in factors
    )


@cache
def _mass_symbol(order: int) -> Polynomial:
    """``Σ_k (sin x / (x + πk))^order`` as a polynomial in cos x; no coefficient is negative."""
    symbol, y = Polynomial([1.0]), Polynomial([0.0, 1.0])
    for m in range(2, order):
        symbol = y * symbol + (1 - y**2) * symbol.deriv() / m
    return symbol


def _symbol(factor: Any) -> NDArray[Any]:
    """One form's eigenvalues in FFT order, each to full relative precision."""
    form, n = factor.form, factor.shape[0]
    k = np.arange(n)
    k = np.where(2 * k > n, k - n, k)
    # Both as sines, so that they are exactly 0 where they should be.
    sine, cosine = np.sin(np.pi * k / n), np.sin(np.pi * (n - 2 * np.abs(k)) / (2 * n))
    mass = _mass_symbol(2 * form.rows.degree + 2 - form.a - form.b)(cosine)
    phase = (1, 1j, -1, -1j)[(form.b - form.a) % 4]
    return np.asarray(phase * form.scale * (2 * sine) ** (form.a + form.b) * mass)


def spectrum(op: Operator) -> tuple[NDArray[Any], Floats]:
    """The eigenvalues in FFT order, and the sizes of the terms that were added to make each."""
    total: Any = 0
    sizes: Any = 0
    for weight, factors in separable_terms(op):
        term = float(weight) * reduce(np.multiply.outer, map(_symbol, factors))
        total, sizes = total + term, sizes + np.abs(term)
    return (total.real if op.symmetric else total), sizes


class Fourier:
    """Division by the eigenvalues, leaving out those that vanish by structure."""

    def __init__(self, op: Operator) -> None:
        self.eigenvalues, sizes = spectrum(op)
        self.null = sizes == 0
        moduli = np.where(self.null, np.inf, np.abs(self.eigenvalues))
        if not moduli.all():
            raise ill_conditioned(math.inf)
        if not self.null.all():
            # The FFT spreads rounding errors over all frequencies. That spoils the solution where
            # rough modes are amplified far more than the smoothest ones.
            smoothest = moduli[(slice(0, 2),) * moduli.ndim].min()
            spread = smoothest / moduli.min() if smoothest < np.inf else 1.0
            error = EPSILON * max(spread, (sizes / moduli).max())
            if error > TOLERANCE:
                raise ill_conditioned(error)
        self._shape = op.row_shape
        half = np.where(self.null, np.inf, self.eigenvalues)[..., : op.row_shape[-1] // 2 + 1]
        self._inverse = (1 / half).astype(complex)[..., None]
        axes = range(1, len(self._shape) + 1)
        self._forth = partial(fft.rfftn, axes=axes)
        self._back = partial(fft.irfftn, s=self._shape, axes=axes)
        if len(axes) == 1:
            # Checking their arguments takes those two longer than a short transform.
            self._forth = partial(fft.rfft, axis=1)
            self._back = partial(fft.irfft, n=op.shape[0], axis=1)

    def solve(self, b: Floats) -> Floats:
        """See `Solver`."""
        modes = self._forth(b.reshape(len(b), *self._shape, -1))
        with np.errstate(invalid="ignore"):
            modes *= self._inverse
        return np.asarray(self._back(modes, overwrite_x=True)).reshape(b.shape)

    def logdet(self) -> tuple[float, float]:
        """See `Solver`."""
        moduli = np.abs(self.eigenvalues)
        return float(np.sign(np.prod(self.eigenvalues / moduli).real)), float(np.log(moduli).sum())
