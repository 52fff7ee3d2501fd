"""The exact energy of every edge of a layer, each input having its own knots."""

from functools import lru_cache
from typing import Any

import numpy as np

from gramsym.errors import NotIntegrableError
from gramsym.kan.fixed import Edges, stencils
from gramsym.kan.learned import learned_energy
from gramsym.kan.rows import degree_and_batch, faults, require_sound
from gramsym.operators.arrays import cast, working
from gramsym.operators.base import Array, Shape
from gramsym.rationals import whole


def edge_energy(
    coef: Array, knots: Array, derivative: int = 2, *, piecewise: bool = False
) -> Array:
    """``∫ (f^(r))² dx`` of each edge, over its domain ``[knots[p], knots[n]]``.

    The result depends on the knots' values at the time of the call, and is differentiable in them
    if they are learned.

    Parameters
    ----------
    coef : array, shape (..., n)
        NumPy, PyTorch or JAX.
    knots : array, shape (..., n + p + 1)
        The two lengths give the degree p. Faulty rows raise an error; inside a compiled or
        transformed function, where traced knots cannot be looked at, they give NaN.
    derivative : int
        r.
    piecewise : bool
        Integrate cell by cell where the derivative is not square-integrable.

    Examples
    --------
    >>> edge_energy([[0, 1], [0, 3]], [[0, 0, 1, 1], [0, 0, 2, 2]], derivative=1)
    array([1. , 4.5])
    """
    x, dtype, bridge = working(coef, "coef")
    t, _, knot_bridge = working(knots, "knots")
    r = whole(derivative, "derivative")
    if knot_bridge and not bridge:
        bridge = knot_bridge
        x, dtype = bridge.working(bridge.convert(bridge.beside(x, t), t.dtype))
    elif knot_bridge and knot_bridge is not bridge:
        raise TypeError("coef and knots belong to different frameworks. Convert one of them.")
    if bridge and not bridge.fixed(t):
        p, batch = _sizes(tuple(x.shape), tuple(t.shape), r, piecewise)
        x = bridge.xp.broadcast_to(x, (*batch, x.shape[-1]))
        energy = learned_energy(bridge, x, t, p, min(r, p), 0 if piecewise else r)
    else:
        values = knot_bridge.host(t) if knot_bridge else t
        edges = _assembled(values.tobytes(), values.dtype, values.shape, x.shape, r, piecewise)
        if x.shape != edges.full_shape:
            x = (bridge.xp if bridge else np).broadcast_to(x, edges.full_shape)
        p, energy = edges.degree, edges.energy(x, x.ndim - 1)
    return cast(energy if r <= p else energy * 0, dtype, bridge)


def _sizes(coef: Shape, knots: Shape, r: int, piecewise: bool) -> tuple[int, Shape]:
    p, batch = degree_and_batch(coef, knots)
    if r > p and not piecewise:
        raise NotIntegrableError(
            f"derivative={r} is above degree {p}, so it is not square-integrable. "
            f"Pass derivative={p} or lower."
        )
    return p, batch


# Keyed by the knots' values, since a write through `.data` leaves no other trace.
@lru_cache(maxsize=64)
def _assembled(
    data: bytes, dtype: Any, shape: Shape, coef: Shape, r: int, piecewise: bool
) -> Edges:
    p, batch = _sizes(tuple(coef), shape, r, piecewise)
    knots, smooth_to = (
        np.frombuffer(data, dtype).reshape(shape).astype(np.float64),
        r * (not piecewise),
    )
    require_sound(knots, faults(np, knots, p, smooth_to), p, smooth_to)
    return Edges(stencils(knots, p, min(r, p)), p, (*batch, coef[-1]))
