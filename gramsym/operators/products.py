"""Products, forms and solves on users' arrays: any framework, dtype and batch shape.

Each function checks its input, splits complex numbers into real parts, and hands those to the
operator's kernels or to a framework's bridge. An array with a layout that has been through the
checks before goes straight to its plan.
"""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramsym.errors import InputError
from gramsym.operators.arrays import cast, framework, locate, parts, working
from gramsym.operators.jobs import Job, planned

if TYPE_CHECKING:
    from gramsym.operators.base import Operator


def _take(values: Any, axis: int, shape: tuple[int, ...], name: str) -> tuple[Any, ...]:
    """The working array, its axis, the dtype of results, the bridge, and whether it came flat."""
    x, dtype, bridge = working(values, name)
    if type(axis) is int and axis >= 0 and x.shape[axis : axis + len(shape)] == shape:
        return x, axis, dtype, bridge, False
    flat = len(shape) > 1 and x.ndim > 0 and x.shape[axis:][: len(shape)] != shape
    if flat and x.shape[axis:][:1] == (math.prod(shape),):
        axis %= x.ndim
        return x.reshape(*x.shape[:axis], *shape, *x.shape[axis + 1 :]), axis, dtype, bridge, True
    return x, locate(x, axis, shape, name), dtype, bridge, False


def _give(z: Any, axis: int, shape: tuple[int, ...], dtype: Any, bridge: Any, flat: bool) -> Any:
    if flat:
        z = z.reshape(*z.shape[:axis], math.prod(shape), *z.shape[axis + len(shape) :])
    return z if z.dtype is dtype else cast(z, dtype, bridge)


def _joined(real: Any, imaginary: Any, bridge: Any) -> Any:
    if bridge:
        return real + 1j * imaginary
    z = np.empty_like(real, np.result_type(real, np.complex64))
    z.real, z.imag = real, imaginary
    return z


def _run(op: "Operator", job: Job, axis: int, bridge: Any, *arrays: Any) -> tuple[Any, Any]:
    call: Any = partial(bridge.run, op, job, axis) if bridge else planned(op, job, axis, *arrays)
    return call(*arrays)  # type: ignore[no-any-return]


def require_square(op: "Operator", what: str) -> None:
    """Raise unless the rows and columns have one shape."""
    if op.row_shape != op.column_shape:
        raise InputError(
            f"{what} needs a square operator, and this one maps shape {op.column_shape} to "
            f"{op.row_shape}. Use inner(c, d) for two splines from different spaces."
        )


def evaluate(op: "Operator", job: Job, c: Any, axis: int) -> Any:
    """Any job on one array."""
    if type(c) is np.ndarray:
        start = axis + c.ndim if axis < 0 else axis
        if call := op._plans.get((job, start, c.shape, c.strides, c.dtype)):
            return call(c)
    elif (bridge := framework(c)) and (values := bridge.lend(c)) is not None:
        total, out = evaluate(op, job, values, axis)
        return bridge.adopt(total), bridge.adopt(out)
    if job != "apply":
        require_square(op, job)
    x, axis, dtype, bridge, flat = _take(c, axis, op.column_shape, "c")
    (total, out), *imaginary = [_run(op, job, axis, bridge, part) for part in parts(x, bridge)]
    if total is not None:
        total = cast(total + imaginary[0][0] if imaginary else total, dtype, bridge)
    if out is not None:
        out = _joined(out, imaginary[0][1], bridge) if imaginary else out
        out = _give(out, axis, op.row_shape, dtype, bridge, flat)
    return total, out


def _matched(
    op: "Operator", y: Any, x: Any, dtypes: Any, axis: int, bridge: Any
) -> tuple[Any, ...]:
    """Both sides of a form with one batch shape and one dtype, and the dtype of results."""
    xp, end = bridge.xp if bridge else np, axis + len(op.column_shape)
    batches = [(*z.shape[:axis], *z.shape[end:]) for z in (y, x)]
    if y.ndim != x.ndim or any(1 != m != n != 1 for m, n in zip(*batches, strict=True)):
        raise InputError(
            f"c has shape {tuple(y.shape)} and d has {tuple(x.shape)}. Give them the same batch "
            "axes, of equal length or of length 1."
        )
    if y.dtype != x.dtype:
        common = xp.promote_types(y.dtype, x.dtype)
        y, x = (bridge.convert(z, common) if bridge else z.astype(common) for z in (y, x))
    if batches[0] != batches[1]:
        batch = [m if n == 1 else n for m, n in zip(*batches, strict=True)]
        y, x = (
            xp.broadcast_to(z, (*batch[:axis], *z.shape[axis:end], *batch[axis:])) for z in (y, x)
        )
    return y, x, dtypes[0] if dtypes[0] == dtypes[1] else xp.promote_types(*dtypes)


def inner(op: "Operator", c: Any, d: Any, axis: int) -> Any:
    """`Operator.inner`."""
    if type(c) is type(d) is np.ndarray:
        start = axis + d.ndim if axis < 0 else axis
        key = "inner", start, d.shape, d.strides, d.dtype, c.shape, c.strides, c.dtype
        if call := op._plans.get(key):
            return call(d, c)[0]
    elif type(c) is type(d) and (bridge := framework(c)):
        left, right = bridge.lend(c), bridge.lend(d)
        if left is not None and right is not None:
            return bridge.adopt(inner(op, left, right, axis))
    y, _, y_dtype, y_bridge, _ = _take(c, axis, op.row_shape, "c")
    x, axis, dtype, bridge, _ = _take(d, axis, op.column_shape, "d")
    if y_bridge is not bridge:
        raise TypeError(
            f"c is a {type(c).__name__} and d is a {type(d).__name__}. Convert one of them."
        )
    if y.shape != x.shape or y_dtype != dtype:
        y, x, dtype = _matched(op, y, x, (y_dtype, dtype), axis, bridge)

    def form(left: Any, right: Any) -> Any:
        return _run(op, "inner", axis, bridge, right, left)[0]

    if len(parts(x, bridge)) == 1:
        return cast(form(y, x), dtype, bridge)
    real = form(y.real, x.real) + form(y.imag, x.imag)
    return cast(real + 1j * (form(y.real, x.imag) - form(y.imag, x.real)), dtype, bridge)


def solve_real(op: "Operator", b: NDArray[Any], axis: int, pseudo: bool) -> NDArray[Any]:
    """The solution for a real NumPy array, in its dtype."""
    solver = op._solver(pseudo)
    if b.ndim == 1 and b.dtype == np.float64:
        return solver.solve(b[None, :, None]).ravel()  # type: ignore[no-any-return]
    before, after = b.shape[:axis], b.shape[axis + len(op.row_shape) :]
    shape = before + op.column_shape + after
    if not b.size:
        return np.empty(shape, b.dtype)
    loads = b.astype(np.float64, copy=False).reshape(math.prod(before), op.shape[0], -1)
    return np.asarray(solver.solve(loads).reshape(shape), b.dtype)


def solve(op: "Operator", b: Any, axis: int, pseudo: bool) -> Any:
    """`Operator.solve`."""
    if type(b) is not np.ndarray and (bridge := framework(b)):
        values = bridge.lend(b)
        if values is not None:
            return bridge.adopt(solve(op, values, axis, pseudo))
    x, axis, dtype, bridge, flat = _take(b, axis, op.row_shape, "b")
    method, both = bridge.solve if bridge else solve_real, parts(x, bridge)
    z = method(op, both[0], axis, pseudo)
    if len(both) > 1:
        z = _joined(z, method(op, both[1], axis, pseudo), bridge)
    return _give(z, axis, op.column_shape, dtype, bridge, flat)
