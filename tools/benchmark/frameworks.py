"""Timing and peers in PyTorch and JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import jax
import numpy as np
import peers
import torch
from harness import Work
from scipy import sparse

torch.set_num_threads(1)
jax.config.update("jax_enable_x64", True)

CONVERT = {"NumPy": np.asarray, "PyTorch": torch.as_tensor, "JAX": jax.numpy.asarray}


@dataclass(frozen=True)
class OnHost:
    """A peer that takes NumPy arrays, and whose result goes back to the caller's framework."""

    function: Callable[..., Any]


def bound(function: Any, *arrays: Any) -> Work:
    """A function on its arrays; in JAX, compiled, and with the wait for its result."""
    if isinstance(function, OnHost):
        back = jax.numpy.asarray if isinstance(arrays[0], jax.Array) else np.asarray
        back = torch.as_tensor if isinstance(arrays[0], torch.Tensor) else back
        return lambda: back(function.function(*map(np.asarray, arrays)))
    if not isinstance(arrays[0], jax.Array):
        return partial(function, *arrays)
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arrays))


def copying(c: Any) -> Work:
    """A copy of an array, made by its own framework."""
    if isinstance(c, jax.Array):
        # A compiled function that changes nothing returns its argument.
        return bound(jax.numpy.negative, c)
    return c.clone if isinstance(c, torch.Tensor) else c.copy


def matrices(xp: Any, matrix: Any, like: Any, axis: int) -> dict[str, peers.Product]:
    """A SciPy sparse matrix as a framework's dense matrix, and as PyTorch's sparse one."""
    found = {}
    if max(matrix.shape) <= peers.MAX_DENSE:
        found["dense"] = peers.dense(
            xp.asarray(matrix.toarray(), dtype=like.dtype), like.ndim, axis
        )
    if xp is torch and axis == 0 and like.ndim < 3:
        parts = matrix.indptr, matrix.indices, matrix.data
        stored = torch.sparse_csr_tensor(*map(torch.tensor, parts), matrix.shape).to(like.dtype)
        found["CSR"] = partial(torch.matmul, stored)
    return found


def products(kind: str, dtype: str, matrix: Any, like: Any) -> dict[str, peers.Product]:
    """The ways to apply any sparse matrix along the first axis of arrays shaped as `like`."""
    matrix = sparse.csr_array(matrix, dtype=dtype)
    xp = {"NumPy": np, "PyTorch": torch, "JAX": jax.numpy}[kind]
    found = matrices(xp, matrix, CONVERT[kind](like.astype(dtype)), 0)
    if xp is np:
        return found | {"CSR": matrix.__matmul__}
    # Every row padded to the same length, and its k-th entries taken together.
    counts = np.diff(matrix.indptr)
    k = np.arange(counts.max())[:, None]
    places = np.minimum(matrix.indptr[:-1] + k, matrix.nnz - 1)
    values = (matrix.data[places] * (k < counts)).reshape(*places.shape, *[1] * (like.ndim - 1))
    pairs = list(zip(xp.asarray(values), xp.asarray(matrix.indices[places]), strict=True))
    return found | {"gathered rows": lambda c: reduce(add, (v * c[j] for v, j in pairs))}
