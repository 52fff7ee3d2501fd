"""JAX arrays: the array form, compiled once for each operator and axis."""

import math
import sys
from collections.abc import Callable, Hashable
from typing import Any
from typing import cast as assume

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from gramsym.kernels.portable import Backend
from gramsym.operators.base import Operator
from gramsym.operators.products import solve_real

xp = jnp
is_complex = jnp.iscomplexobj
moveaxis, concatenate = jnp.moveaxis, jnp.concatenate

_SELF = assume(Backend, sys.modules[__name__])


def working(x: Array) -> tuple[Array, Any]:
    """`x` in at least single precision, and the dtype of results."""
    dtype = x.dtype if jnp.issubdtype(x.dtype, jnp.inexact) else jnp.result_type(float)
    return convert(x, dtype if dtype.itemsize >= 4 else jnp.float32), dtype


def convert(x: Array, dtype: Any) -> Array:
    """`x` in another dtype."""
    return x if x.dtype == dtype else x.astype(dtype)


def cast(x: Array, dtype: Any) -> Array:
    """See `gramsym.operators.arrays.cast`."""
    return x if dtype.kind == "c" else convert(x, dtype)


def at_least_zero(x: Array) -> Array:
    """`x` with negative values raised to 0, and its derivatives as they were."""
    return x - jnp.minimum(jax.lax.stop_gradient(x), 0)


def readable(x: Array) -> bool:
    """Whether `x` has values that can be looked at now."""
    return not isinstance(x, jax.core.Tracer)


fixed = readable


def host(x: Array) -> NDArray[Any]:
    """The values of a readable array."""
    return np.asarray(x)


def shares_memory(x: Array) -> bool:
    """Whether NumPy can stand in for the framework on `x`: never, or sharding would be lost."""
    return False


def constant(values: Any, like: Array) -> Array:
    """See `Backend`. Nothing is cached: an array made while tracing must not outlive the trace."""
    return jnp.asarray(values, like.dtype if values.dtype.kind == "f" else None)


def beside(values: Any, like: Array) -> Array:
    """An array on the device of `like`, in its own dtype."""
    return jnp.asarray(values)


def pad(x: Array, before: int, after: int, axis: int = -1) -> Array:
    """See `Backend`."""
    return jnp.pad(x, [(before, after) if k == axis % x.ndim else (0, 0) for k in range(x.ndim)])


def add_at(x: Array, index: Array, size: int) -> Array:
    """See `Backend`."""
    return jnp.zeros_like(x, shape=(*x.shape[:-1], size)).at[..., index].add(x)


def _jitted(op: Operator, key: Hashable, function: Callable[..., Any]) -> Any:
    if key not in op._kept:
        op._kept[key] = jax.jit(function)
    return op._kept[key]


def product(op: Operator, x: Array, axis: int) -> Any:
    """Ax for a real array."""
    return _jitted(op, ("product", axis), lambda x: op._trace(_SELF, x, axis))(x)


def form(op: Operator, y: Array, x: Array, axis: int) -> Any:
    """yᵀAx for real arrays."""
    return _jitted(op, ("form", axis), lambda y, x: op._trace_form(_SELF, y, x, axis))(y, x)


def energy(op: Operator, x: Array, axis: int) -> Any:
    """xᵀAx for a real array, not negative if A is semidefinite."""

    def plain(x: Array) -> Any:
        total = op._trace_form(_SELF, x, x, axis)
        return jnp.maximum(total, 0) if op.semidefinite else total

    def tangent(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Any, Any]:
        # XLA fuses the known gradient far better than the one that it would work out.
        slope = op._trace(_SELF, primals[0], axis)
        slope += slope if op.symmetric else op.T._trace(_SELF, primals[0], axis)
        return plain(*primals), (slope * tangents[0]).sum(
            tuple(range(axis, axis + len(op.row_shape)))
        )

    def value(x: Array) -> Any:
        function = jax.custom_jvp(plain)
        function.defjvp(tangent)
        return function(x)

    return _jitted(op, ("energy", axis), value)(x)


def solve(op: Operator, b: Array, axis: int, pseudo: bool) -> Any:
    """A⁻¹b for a real array. It runs on the host, in float64."""
    op._solver(pseudo)  # Raise here, where the error keeps its type.
    before, after = b.shape[:axis], b.shape[axis + len(op.row_shape) :]
    # JAX differentiates square solves only, so a rectangular one is padded with zeros.
    size = max(op.shape)

    def on_host(transposed: bool) -> Callable[[Any, Array], Array]:
        def callback(x: NDArray[Any]) -> NDArray[Any]:
            side = op.T if transposed else op
            loads = np.asarray(x)[..., : side.shape[0]].reshape(-1, *side.row_shape)
            out = np.zeros((len(loads), size), x.dtype)
            out[:, : side.shape[1]] = solve_real(side, loads, 1, pseudo).reshape(-1, side.shape[1])
            return out.reshape(x.shape)

        def call(_: Any, x: Array) -> Any:
            result = jax.ShapeDtypeStruct(x.shape, x.dtype)
            return jax.pure_callback(callback, result, x, vmap_method="expand_dims")

        return call

    def run(rows: Array) -> Any:
        # The product serves only to differentiate the matrix, which is constant.
        return jax.lax.custom_linear_solve(lambda x: x, rows, on_host(False), on_host(True))

    rows = b.reshape(math.prod(before), op.shape[0], math.prod(after)).swapaxes(1, 2)
    z = _jitted(op, ("solve", pseudo), run)(pad(rows, 0, size - op.shape[0]))
    return z[..., : op.shape[1]].swapaxes(1, 2).reshape(*before, *op.column_shape, *after)
