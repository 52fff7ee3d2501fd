"""Products, forms and solves on users' arrays: any framework, dtype and batch shape.

Each function checks its input, splits complex numbers into real parts, and hands those to the
operator's kernels or to a framework's bridge.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramsym.errors import InputError
from gramsym.operators.arrays import cast, locate, parts, working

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


def _by_parts(method: Any, op: "Operator", x: Any, bridge: Any, *options: Any) -> Any:
    """A real linear map of a real or complex array."""
    both = parts(x, bridge)
    z = method(op, both[0], *options)
    return z if len(both) == 1 else z + 1j * method(op, both[1], *options)


def require_square(op: "Operator", what: str) -> None:
    """Raise unless the rows and columns have one shape."""
    if op.row_shape != op.column_shape:
        raise InputError(
            f"{what} needs a square operator, and this one maps shape {op.column_shape} to "
            f"{op.row_shape}. Use inner(c, d) for two splines from different spaces."
        )


def blank(op: "Operator", x: NDArray[Any], axis: int) -> NDArray[Any]:
    """Room for the product with `x`."""
    if op.row_shape == op.column_shape:
        return np.empty_like(x)
    end = axis + len(op.column_shape)
    return np.empty(x.shape[:axis] + op.row_shape + x.shape[end:], x.dtype)


def apply(op: "Operator", c: Any, axis: int) -> Any:
    """`Operator.apply`."""
    x, axis, dtype, bridge, flat = _take(c, axis, op.column_shape, "c")
    if bridge:
        out = _by_parts(bridge.product, op, x, bridge, axis)
    else:
        out = blank(op, x, axis)
        if dtype.kind == "c":
            op._run(x.real, axis, out.real)
            op._run(x.imag, axis, out.imag)
        else:
            op._run(x, axis, out)
    return _give(out, axis, op.row_shape, dtype, bridge, flat)


def _at_least_zero(op: "Operator", total: Any) -> Any:
    """Terms that cancel can leave a semidefinite form a rounding error below zero."""
    if not op.semidefinite:
        return total
    return max(total, 0.0) if type(total) is float else np.maximum(total, 0.0)


def real_energy(op: "Operator", x: NDArray[Any], axis: int) -> Any:
    """The energy of a real NumPy array, in float64."""
    return _at_least_zero(op, op._run(x, axis, None, x))


def energy(op: "Operator", c: Any, axis: int) -> Any:
    """`Operator.energy`."""
    require_square(op, "energy")
    x, axis, dtype, bridge, _ = _take(c, axis, op.column_shape, "c")
    return cast(energy_of(op, x, axis, bridge), dtype, bridge)


def energy_of(op: "Operator", x: Any, axis: int, bridge: Any) -> Any:
    """The energy of a working array, real or complex."""
    method, both = bridge.energy if bridge else real_energy, parts(x, bridge)
    total = method(op, both[0], axis)
    return total if len(both) == 1 else total + method(op, both[1], axis)


def energy_and_slope(
    op: "Operator", x: NDArray[Any], axis: int, out: NDArray[Any], with_energy: bool = True
) -> Any:
    """Write the gradient at a real NumPy array to `out`, and return the energy."""
    scale = 2.0 if op.symmetric else 1.0
    total = op._run(x, axis, out, x if with_energy else None, scale)
    if not op.symmetric:
        op.T._run(x, axis, out, add=True)
    return _at_least_zero(op, total / scale) if with_energy else 0.0


def _with_gradient(op: "Operator", c: Any, axis: int, with_energy: bool) -> tuple[Any, Any]:
    require_square(op, "gradient")
    x, start, dtype, bridge, flat = _take(c, axis, op.column_shape, "c")
    if bridge and not bridge.shares_memory(x):
        forward = apply(op, x, start)
        out = forward + (forward if op.symmetric else apply(op.T, x, start))
        total = energy(op, x, start) if with_energy else None
    else:
        values = bridge.host(x) if bridge else x
        out = np.empty_like(values)
        total = energy_and_slope(op, values.real, start, out.real, with_energy)
        if values.dtype.kind == "c":
            total = total + energy_and_slope(op, values.imag, start, out.imag, with_energy)
        if bridge:
            out = bridge.beside(out, x)
            total = with_energy and bridge.beside(np.asarray(total, values.real.dtype), x)
    total = cast(total, dtype, bridge) if with_energy else None
    return total, _give(out, start, op.row_shape, dtype, bridge, flat)


def gradient(op: "Operator", c: Any, axis: int) -> Any:
    """`Operator.gradient`."""
    return _with_gradient(op, c, axis, False)[1]


def energy_and_gradient(op: "Operator", c: Any, axis: int) -> tuple[Any, Any]:
    """`Operator.energy_and_gradient`."""
    return _with_gradient(op, c, axis, True)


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
    y, _, y_dtype, y_bridge, _ = _take(c, axis, op.row_shape, "c")
    x, axis, dtype, bridge, _ = _take(d, axis, op.column_shape, "d")
    if y_bridge is not bridge:
        raise TypeError(
            f"c is a {type(c).__name__} and d is a {type(d).__name__}. Convert one of them."
        )
    if y.shape != x.shape or y_dtype != dtype:
        y, x, dtype = _matched(op, y, x, (y_dtype, dtype), axis, bridge)

    def form(left: Any, right: Any) -> Any:
        return bridge.form(op, left, right, axis) if bridge else op._run(right, axis, None, left)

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
    x, axis, dtype, bridge, flat = _take(b, axis, op.row_shape, "b")
    method = bridge.solve if bridge else solve_real
    z = _by_parts(method, op, x, bridge, axis, pseudo)
    return _give(z, axis, op.column_shape, dtype, bridge, flat)
