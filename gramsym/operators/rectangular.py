"""Operators between two spaces, whose rows follow the other space's knots and not a diagonal."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from scipy.sparse import coo_array, csr_array

from gramsym.exact.factors import Entries
from gramsym.kernels import portable
from gramsym.kernels.portable import Backend
from gramsym.kernels.programs import Program
from gramsym.kernels.ragged import Ragged
from gramsym.kernels.stencil import Stencil, identity
from gramsym.kernels.views import Operands
from gramsym.operators import assembly
from gramsym.operators.banded import difference_matrix
from gramsym.operators.base import BY_HANDLE, Array, Operator
from gramsym.operators.forms import Form
from gramsym.records import untraced


@untraced
def _prepare_trace(handle: str) -> None:
    op: Any = BY_HANDLE[handle]
    if "trace" not in op._kept:
        op._kept["trace"] = op._triples(), op._left and op._left.back


class Sparse(Operator):
    """``LᵀGR``, for a ragged matrix G or its transpose, and differences L and R, if any."""

    def _hold(
        self, left: Stencil | None, middle: Ragged, right: Stencil | None, transposed: bool = False
    ) -> None:
        self._left, self._middle, self._right, self._transposed = left, middle, right, transposed
        self._inner = middle.shape[::-1] if transposed else middle.shape
        rows = left.columns if left else self._inner[0]
        self._describe((rows,), (right.columns if right else self._inner[1],), False, False)

    def _plan(self, program: Program, on: Operands) -> None:
        top, axis = program.top, on.axis
        if self._right:
            d = program.scratch(on.x.resized(axis, self._inner[1]))
            self._right.plan(program, Operands(on.x, axis, d))
            on = on._replace(x=d)
        if on.out and not (self._left or on.y or (self._transposed and on.out.itemsize < 8)):
            self._middle.plan(program, on, self._transposed)
        else:
            g = program.scratch(on.x.resized(axis, self._inner[0]))
            self._middle.plan(program, Operands(on.x, axis, g), self._transposed)
            last = self._left.back if self._left else identity(self.shape[0])
            last.plan(program, on._replace(x=g))
        program.top = top

    def _triples(self) -> tuple[Any, ...]:
        values, rows, columns = self._middle.triples()
        return (values, columns, rows) if self._transposed else (values, rows, columns)

    def _trace_middle(self, be: Backend, x: Array, axis: int) -> Array:
        _prepare_trace(self._handle)
        values, rows, columns = (be.constant(array, x) for array in self._kept["trace"][0])
        d = portable.product(be, self._right, x, axis) if self._right else x
        terms = values * be.moveaxis(d, axis, -1)[..., columns]
        return be.moveaxis(be.add_at(terms, rows, self._inner[0]), -1, axis)

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        g = self._trace_middle(be, x, axis)
        return portable.product(be, self._kept["trace"][1], g, axis) if self._left else g

    def _trace_form(self, be: Backend, y: Array, x: Array, axis: int) -> Array:
        u = portable.product(be, self._left, y, axis) if self._left else y
        return (u * self._trace_middle(be, x, axis)).sum(axis)

    def _flip(self) -> Operator:
        return Transposed(self)

    def tosparse(self) -> csr_array:
        """See `Operator.tosparse`."""
        values, *places = self._triples()
        matrix = coo_array((values, places), self._inner).tocsr()
        matrix = matrix @ difference_matrix(self._right) if self._right else matrix
        return csr_array(difference_matrix(self._left).T @ matrix if self._left else matrix)


@dataclass(eq=False, repr=False)
class Transposed(Sparse):
    """The transpose of another, on the same arrays."""

    original: Sparse

    def __post_init__(self) -> None:
        self._hold(self.original._right, self.original._middle, self.original._left, True)

    def _flip(self) -> Operator:
        return self.original

    def _entries(self) -> Entries:
        return {(j, i): value for (i, j), value in self.original._entries().items()}

    def _label(self) -> str:
        return f"{self.original._label()}, transposed"


@dataclass(eq=False, repr=False)
class Cross(Sparse):
    """One form between two spaces."""

    form: Form

    def __post_init__(self) -> None:
        self._hold(*assembly.cross(self.form))

    def _flip(self) -> "Cross":
        return Cross(self.form.transposed())

    def _entries(self) -> Entries:
        return self.form.entries()

    def _identity(self) -> Hashable:
        return self.form

    def _label(self) -> str:
        return f"{self.form} between two spaces"
