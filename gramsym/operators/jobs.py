"""The products and forms that an operator can be asked for, on real arrays that are checked.

Every job gives a pair: a form, with one value for each spline, and an array of coefficients. One of
them may be None.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.portable import Backend
from gramsym.kernels.programs import OUT, SUMS, Program, X, Y
from gramsym.kernels.views import Operands, View

if TYPE_CHECKING:
    from gramsym.operators.base import Operator

# Ax; xᵀAx; (A + Aᵀ)x; the last two together; yᵀAx.
Job: TypeAlias = Literal["apply", "energy", "gradient", "energy_and_gradient", "inner"]
Planned: TypeAlias = Callable[..., tuple[Any, Any]]

# Layouts that an operator remembers, so that ever-changing batch sizes do not fill the memory.
MAX_PLANS = 64


def has_form(job: str) -> bool:
    """Whether the job's first result is there."""
    return job in ("energy", "energy_and_gradient", "inner")


def has_array(job: str) -> bool:
    """Whether the job's second result is there."""
    return job not in ("energy", "inner")


def shapes(op: "Operator", shape: tuple[int, ...], axis: int) -> tuple[tuple[int, ...], ...]:
    """The shapes of the two results."""
    before, after = shape[:axis], shape[axis + len(op.column_shape) :]
    return before + after, before + op.row_shape + after


def planned(
    op: "Operator", job: Job, axis: int, x: NDArray[Any], y: NDArray[Any] | None = None
) -> Planned:
    """The job as a function of NumPy arrays with the layouts of `x` and `y`.

    Its third argument, if given, is the array to write to; then it and `x` must be in C order.
    """
    key: tuple[Any, ...] = job, axis, x.shape, x.strides, x.dtype
    if y is not None:
        key += y.shape, y.strides, y.dtype
    if (found := op._plans.get(key)) is None:
        if len(op._plans) >= MAX_PLANS:
            op._plans.clear()
        found = op._plans[key] = _plan(op, job, axis, x, y)
    return found


def _plan(op: "Operator", job: Job, axis: int, x: NDArray[Any], y: NDArray[Any] | None) -> Planned:
    (batch, shape), dtype = shapes(op, x.shape, axis), x.dtype
    sums, writes, program = has_form(job), has_array(job), Program()
    like = shape == x.shape and not x.flags.c_contiguous
    source = View(X, 0, x.shape, x.strides, x.itemsize)
    other = source if y is None else View(Y, 0, y.shape, y.strides, y.itemsize)
    target = View.packed(OUT, 0, shape, x.itemsize)
    if like and writes:
        target = target._replace(strides=np.empty_like(x).strides)
    totals = View.packed(SUMS, 0, (*batch[:axis], *[1] * len(op.row_shape), *batch[axis:]))
    scale = 2.0 if "gradient" in job and op.symmetric else 1.0
    if x.size:
        on = Operands(source, axis, target if writes else None, scale=scale)
        op._plan(program, on._replace(y=other, sums=totals) if sums else on)
        if "gradient" in job and not op.symmetric:
            op.T._plan(program, Operands(source, axis, target, add=True))
    # Terms that cancel can leave a semidefinite form a rounding error below zero.
    least = 0.0 if op.semidefinite and y is None else -math.inf
    run = program.finished(sums * math.prod(batch), 1 / scale, least)
    empty, zeros, single = np.empty, np.zeros, x.itemsize == 4

    def call(x: Any, y: Any = None, out: Any = None) -> tuple[Any, Any]:
        if writes and out is None:
            out = np.empty_like(x) if like else empty(shape, dtype)
        if not sums:
            return run(x, y, out, None), out
        total = zeros(batch)
        run(x, y, out, total)
        return (total.astype(dtype) if single else total)[()], out

    return call


def traced(be: Backend, op: "Operator", job: Job, axis: int, x: Any, y: Any = None) -> Any:
    """The job in a framework's own operations."""
    total = out = None
    if has_form(job):
        total = op._trace_form(be, x if y is None else y, x, axis)
        if op.semidefinite and y is None:
            total = be.at_least_zero(total)
    if has_array(job):
        out = op._trace(be, x, axis)
        if job != "apply":
            out = out + (out if op.symmetric else op.T._trace(be, x, axis))
    return total, out
