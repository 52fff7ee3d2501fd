"""Timing and peers in PyTorch and JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import peers
import torch
from harness import Work

torch.set_num_threads(1)
jax.config.update("jax_enable_x64", True)

CONVERT = {"NumPy": np.asarray, "PyTorch": torch.as_tensor, "JAX": jax.numpy.asarray}


def jitted(function: Callable[..., Any], *arrays: Any) -> Work:
    """A compiled JAX function, and the wait for its result."""
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arrays))


def copying(c: Any) -> Work:
    """A copy of an array, made by its own framework."""
    if isinstance(c, jax.Array):
        # A compiled function that changes nothing returns its argument.
        return jitted(jax.numpy.negative, c)
    return c.clone if isinstance(c, torch.Tensor) else c.copy


def matrices(xp: Any, matrix: Any, like: Any, axis: int) -> dict[str, peers.Product]:
    """A SciPy sparse matrix as a framework's dense matrix, and as PyTorch's sparse one."""
    found = {}
    if max(matrix.shape) <= peers.MAX_DENSE:
        found["dense"] = peers.dense(xp.asarray(matrix.toarray(), dtype=like.dtype), like.ndim, axis)
    if xp is torch and axis == 0 and like.ndim < 3:
        parts = matrix.indptr, matrix.indices, matrix.data
        stored = torch.sparse_csr_tensor(*map(torch.tensor, parts), matrix.shape).to(like.dtype)
        found["CSR"] = partial(torch.matmul, stored)
    return found
