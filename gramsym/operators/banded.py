"""One form on one space: banded, or cyclic-banded with periodic ends, and circulant if uniform."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gramsym.errors import InputError
from gramsym.exact.factors import Entries
from gramsym.kernels import portable
from gramsym.kernels.entries import diagonals
from gramsym.kernels.portable import Backend
from gramsym.kernels.programs import Program
from gramsym.kernels.stencil import Stencil
from gramsym.kernels.views import Operands
from gramsym.operators import assembly, tabulated
from gramsym.operators.base import Array, Floats, Operator
from gramsym.operators.forms import Form


class OnStencil(Operator):
    """An operator whose products are those of one stencil."""

    stencil: Stencil

    def _plan(self, program: Program, on: Operands) -> None:
        self.stencil.plan(program, on)

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        return portable.product(be, self.stencil, x, axis)

    def _trace_form(self, be: Backend, y: Array, x: Array, axis: int) -> Array:
        return portable.form(be, self.stencil, y, x, axis)


@dataclass(eq=False, repr=False)
class Banded(OnStencil):
    """``DₐᵀGD_b``, applied differences first: rounded taps would not annihilate constants."""

    form: Form

    def __post_init__(self) -> None:
        form = self.form
        self.stencil = tabulated.stencil(form) if form.uniform else assembly.stencil(form)
        symmetric = form.a == form.b
        positive = form.weight is None or bool((form.weight.coefficients >= 0).all())
        self._describe((form.rows.dim,), (form.rows.dim,), symmetric, symmetric and positive)

    def _flip(self) -> "Banded":
        return Banded(self.form.transposed())

    def _entries(self) -> Entries:
        return self.form.entries()

    def _identity(self) -> Hashable:
        return self.form

    def _label(self) -> str:
        return str(self.form)

    def band(self) -> Floats:
        """``band[k, i]`` is the entry in row i and column ``i + k − p``, before wrapping."""
        return tabulated.band(self.form) if self.form.tabulated else diagonals(self.stencil)

    def _diagonals(self) -> Floats:
        if self.form.rows.periodic:
            raise InputError(
                "periodic ends put entries in the corners, which band storage cannot hold. "
                "Use solve(), or tosparse()."
            )
        transposed: Banded = self.T
        return transposed.band()

    def tosparse(self) -> csr_array:
        """See `Operator.tosparse`."""
        matrix = band_matrix(self.band(), self.form.rows.degree, self.shape)
        # The two triangles are rounded along different routes.
        return (matrix + matrix.T) / 2 if self.symmetric and not self.form.tabulated else matrix


def band_matrix(band: Floats, lower: int, shape: tuple[int, int]) -> csr_array:
    """The matrix whose row i holds ``band[k, i]`` in column ``i + k − lower``, wrapping round."""
    columns = (np.arange(shape[0])[:, None] + np.arange(-lower, len(band) - lower)) % shape[1]
    starts = np.arange(0, columns.size + 1, len(band))
    matrix = csr_array((band[:, : shape[0]].T.flatten(), columns.ravel(), starts), shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def difference_matrix(stencil: Stencil) -> csr_array:
    """A stencil with nothing but differences on the right and a diagonal G, as a matrix."""
    return band_matrix(diagonals(stencil), 0, (stencil.rows, stencil.columns))
