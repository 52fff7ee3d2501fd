"""Calls from a compiled JAX function back to the fused kernels and the solvers."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from gramsym.operators.base import Operator
from gramsym.operators.jobs import Job, has_array, has_form, planned, shapes
from gramsym.operators.products import solve_real

# With fewer values, the call costs more than the array form.
FEWEST = 2048


def _alone(x: Array) -> bool:
    """Whether `x` is whole on the only device, and that is the host."""
    only_cpu = jax.default_backend() == "cpu" and jax.device_count() == 1
    return only_cpu and jax.typeof(x).sharding.mesh.empty


def pays(*arrays: Array) -> bool:
    """Whether to use the fused kernels on these arrays."""
    if jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        # A function with a callback is never written to it, and would be compiled on every run.
        return False
    size = arrays[0].size
    return type(size) is int and size >= FEWEST and all(map(_alone, arrays))


def _results(x: Any, *_: Any, op: Operator, job: Job, axis: int, array_form: Any) -> list[Any]:
    wanted = zip(shapes(op, x.shape, axis), (has_form(job), has_array(job)), strict=True)
    return [jax.core.ShapedArray(shape, x.dtype) for shape, there in wanted if there]


def _lower(context: Any, *values: Any, op: Operator, job: Job, axis: int, array_form: Any) -> Any:
    count = has_form(job) + has_array(job)

    def callback(_: Any, results: Any, *buffers: Any) -> None:
        x, y = np.asarray(buffers[0]), np.asarray(buffers[1]) if buffers[1:] else None
        out = np.asarray(results[-1]) if has_array(job) else None
        total, _ = planned(op, job, axis, x, y)(x, y, out)
        if total is not None:
            np.asarray(results[0])[...] = total

    def portable(*arrays: Array) -> Any:
        return array_form(op, job, axis, *arrays)[not has_form(job) :][:count]

    # An exported function must run without this process.
    module = context.module_context
    exported = module.lowering_parameters.for_export or tuple(module.platforms) != ("cpu",)
    function = portable if exported else buffer_callback(callback, list(context.avals_out))
    return mlir.lower_fun(function)(context, *values)


def _batch(arrays: Sequence[Array], places: Sequence[Any], *, axis: int, **options: Any) -> Any:
    size = next(x.shape[k] for x, k in zip(arrays, places, strict=True) if k is not None)
    fronted = [batching.bdim_at_front(x, k, size) for x, k in zip(arrays, places, strict=True)]
    results = _FUSED.bind(*fronted, axis=axis + 1, **options)
    return results, [0] * len(results)


def _transpose(cotangents: Sequence[Array], _: Any, *, op: Operator, **options: Any) -> Any:
    return _FUSED.bind(*map(ad.instantiate_zeros, cotangents), op=op.T, **options)


def _eager(*arrays: Array, **options: Any) -> Any:
    with jax.disable_jit(False):
        return jax.jit(partial(_FUSED.bind, **options))(*arrays)


_FUSED = Primitive("gramsym")
_FUSED.multiple_results = True
_FUSED.def_abstract_eval(_results)
_FUSED.def_impl(_eager)
mlir.register_lowering(_FUSED, _lower)
batching.primitive_batchers[_FUSED] = _batch
# Forms are not linear, and must be bound inside a function with its own derivative.
ad.deflinear2(_FUSED, _transpose)


def run(op: Operator, job: Job, axis: int, arrays: Sequence[Array], array_form: Any) -> Any:
    """A job by the fused kernels, or by `array_form` where the function is exported."""
    results = _FUSED.bind(*arrays, op=op, job=job, axis=axis, array_form=array_form)
    return results[0] if has_form(job) else None, results[-1] if has_array(job) else None


def solve(op: Operator, axis: int, pseudo: bool, b: Array) -> Any:
    """A⁻¹b, in float64 on the host."""
    before, after = b.shape[:axis], b.shape[axis + len(op.row_shape) :]
    # JAX differentiates square solves only, so a rectangular one is padded with zeros.
    size, lanes, shared = max(op.shape), math.prod(after), _alone(b)

    def on_host(side: Callable[[], Operator]) -> Callable[[Any, Array], Array]:
        def fill(_: Any, result: Any, x: Any) -> None:
            own, out = side(), np.asarray(result)
            (rows, columns), count = own.shape, math.prod(out.shape[:-2])
            loads = np.asarray(x)[..., :rows, :].reshape(count, *own.row_shape, lanes)
            z = solve_real(own, loads, 1, pseudo)
            out[..., :columns, :] = z.reshape(*out.shape[:-2], columns, lanes)
            out[..., columns:, :] = 0

        def copied(x: Any) -> Any:
            fill(None, out := np.empty(x.shape, x.dtype), x)
            return out

        def call(_: Any, x: Array) -> Any:
            result = jax.ShapeDtypeStruct(x.shape, x.dtype)
            if shared:
                return buffer_callback(fill, result, vmap_method="expand_dims")(x)
            return jax.pure_callback(copied, result, x, vmap_method="expand_dims")

        return call

    loads = b.reshape(math.prod(before), op.shape[0], lanes)
    loads = jax.numpy.pad(loads, [(0, 0), (0, size - op.shape[0]), (0, 0)])
    # The product serves only to differentiate the matrix, which is constant.
    z = jax.lax.custom_linear_solve(lambda x: x, loads, on_host(lambda: op), on_host(lambda: op.T))
    return z[:, : op.shape[1]].reshape(*before, *op.column_shape, *after)
