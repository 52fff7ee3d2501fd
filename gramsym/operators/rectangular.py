"""Operators between two spaces, whose rows follow the other space's knots and not a diagonal."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gramsym.exact.factors import Entries
from gramsym.kernels import portable
from gramsym.kernels.portable import Backend
from gramsym.kernels.programs import Program
from gramsym.kernels.stencil import Stencil
from gramsym.kernels.views import Operands, View
from gramsym.operators import assembly
from gramsym.operators.banded import difference_matrix
from gramsym.operators.base import BY_HANDLE, Array, Operator
from gramsym.operators.forms import Form
from gramsym.records import untraced


@untraced
def _prepare_triples(handle: int) -> None:
    op: Any = BY_HANDLE[handle]
    if "triples" not in op._kept:
        entries = op._matrix.tocoo()
        op._kept["triples"] = (
            entries.data,
            entries.row.astype(np.int64),
            entries.col.astype(np.int64),
        )


class Sparse(Operator):
    """An operator held as a CSR matrix."""

    def _hold(self, matrix: csr_array) -> None:
        self._matrix, self._size = matrix, matrix.shape[0]

    def _plan(self, program: Program, on: Operands) -> None:
        program.add_function(self._product, on)

    def _product(self, x: NDArray[Any], axis: int) -> NDArray[Any]:
        if x.ndim == 1:
            return np.asarray(self._matrix @ x)
        front = np.moveaxis(x, axis, 0)
        product = self._matrix @ front.reshape(len(front), x.size // len(front))
        return np.moveaxis(np.reshape(product, (self._size, *front.shape[1:])), 0, axis)

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        _prepare_triples(self._handle)
        values, rows, columns = (be.constant(array, x) for array in self._kept["triples"])
        terms = values * be.moveaxis(x, axis, -1)[..., columns]
        return be.moveaxis(be.add_at(terms, rows, self._size), -1, axis)

    def tosparse(self) -> csr_array:
        """See `Operator.tosparse`."""
        return self._matrix.copy()


@dataclass(eq=False, repr=False)
class Stored(Sparse):
    """A matrix with no exact counterpart."""

    matrix: csr_array

    def __post_init__(self) -> None:
        self._hold(self.matrix)
        self._describe(self.matrix.shape[:1], self.matrix.shape[1:], False, False)

    def _flip(self) -> "Stored":
        return Stored(self.matrix.T.tocsr())


def _through(program: Program, stencil: Stencil, x: View, axis: int) -> View:
    """`x` after a stencil's differences, if it takes any."""
    if not stencil.right:
        return x
    out = program.scratch(x.resized(axis, stencil.rows))
    stencil.plan(program, Operands(x, axis, out))
    return out


class Differenced(Sparse):
    """Differences, then a CSR matrix."""

    _right: Stencil

    def _plan(self, program: Program, on: Operands) -> None:
        top = program.top
        super()._plan(program, on._replace(x=_through(program, self._right, on.x, on.axis)))
        program.top = top

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        return super()._trace(be, portable.product(be, self._right, x, axis), axis)

    def tosparse(self) -> csr_array:
        """See `Operator.tosparse`."""
        return csr_array(self._matrix @ difference_matrix(self._right))


@dataclass(eq=False, repr=False)
class Cross(Differenced):
    """One form between two spaces: differences on each side of a sparse G."""

    form: Form

    def __post_init__(self) -> None:
        left, middle, self._right = assembly.cross(self.form)
        self._hold(middle)
        self._left = left
        self._back = replace(left, rows=left.columns, columns=left.rows, left=left.right, right=0)
        self._describe((self.form.rows.dim,), (self.form.columns.dim,), False, False)

    def _plan(self, program: Program, on: Operands) -> None:
        if not self.form.a:
            super()._plan(program, on)
            return
        top, g = program.top, program.scratch(on.x.resized(on.axis, self._size))
        super()._plan(program, Operands(on.x, on.axis, g))
        self._back.plan(program, on._replace(x=g))
        program.top = top

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        return portable.product(be, self._back, super()._trace(be, x, axis), axis)

    def _trace_form(self, be: Backend, y: Array, x: Array, axis: int) -> Array:
        u = portable.product(be, self._left, y, axis)
        return (u * super()._trace(be, x, axis)).sum(axis)

    def _flip(self) -> "Cross":
        return Cross(self.form.transposed())

    def _entries(self) -> Entries:
        return self.form.entries()

    def _identity(self) -> Hashable:
        return self.form

    def _label(self) -> str:
        return f"{self.form} between two spaces"

    def tosparse(self) -> csr_array:
        """See `Operator.tosparse`."""
        return csr_array(difference_matrix(self._left).T @ super().tosparse())
