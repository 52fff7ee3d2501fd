"""A layer's curvature penalty and its backward pass: 64 × 64 cubic edges in float32."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import peers
import torch
from harness import Case

import gramsym as gs
from gramsym import kan

SAMPLES = 256


def layer(cells: int, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
    """Coefficients, knots, dense Gram matrices, and weighted second derivatives at midpoints."""
    knots = np.float32([peers.uneven(3, cells, "extended", rng).knots for _ in range(64)])
    spaces = [gs.Space(3, row) for row in knots]
    dense = np.float32([gs.gram(space, 2).toarray() for space in spaces])
    sampled = []
    for space in spaces:
        low, high = space.domain
        step = (high - low) / SAMPLES
        x = low + step * (np.arange(SAMPLES) + 0.5)
        sampled.append(np.sqrt(step) * space.spline(np.eye(space.dim))(x, 2).T)
    coef = rng.normal(size=(64, 64, cells + 3)).astype(np.float32)
    return coef, knots[:, None], dense, np.float32(sampled)


def _backward(loss: Any, coef: Any, *constants: Any) -> Any:
    coef.grad = None
    loss(coef, *constants).backward()
    return coef.grad


def _exact(coef: Any, knots: Any) -> Any:
    return kan.edge_energy(coef, knots).sum()


def _dense(coef: Any, matrices: Any) -> Any:
    return ((coef @ matrices) * coef).sum()


def _sampled(coef: Any, basis: Any) -> Any:
    return torch.bmm(coef, basis).square().sum()


def _ready(function: Any, coef: Any) -> Any:
    return jax.block_until_ready(function(coef))


def networks(rng: np.random.Generator) -> Iterator[Case]:
    """`kan.edge_energy` with its gradient, in PyTorch and in JAX."""
    torch.set_num_threads(1)
    for cells, for_torch, for_jax in (5, 1.5, 1), (20, 2, 1), (100, 2, 2):
        arrays = layer(cells, rng)
        coef, knots, dense, sampled = map(torch.tensor, arrays)
        ours = partial(_backward, _exact, coef.requires_grad_(), knots)
        name = f"PyTorch penalty and backward, {cells} cells"
        yield Case(name, ours, {"dense bmm": partial(_backward, _dense, coef, dense)}, for_torch)
        yield Case(name, ours, {"256 samples": partial(_backward, _sampled, coef, sampled)}, 10)
        coef, knots, dense, _ = map(jax.numpy.array, arrays)
        exact, plain = (
            partial(_ready, jax.jit(jax.value_and_grad(lambda c, f=f, t=t: f(c, t))), coef)
            for f, t in ((_exact, knots), (_dense, dense))
        )
        yield Case(
            f"JAX penalty and gradient, {cells} cells", exact, {"dense, jit": plain}, for_jax
        )
