"""The exact energy of every edge of a layer, each input having its own knots."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.errors import NotIntegrableError
from gramsym.kan.rows import by_row, degree_and_batch, faults, in_float64, row_space
from gramsym.kernels import portable
from gramsym.kernels.portable import Backend
from gramsym.kernels.stencil import Stencil
from gramsym.operators.arrays import cast, parts, working
from gramsym.operators.assembly import folded, mass_band
from gramsym.operators.base import Array, Operator, Shape
from gramsym.operators.products import energy_of
from gramsym.operators.quadrature import Pieces, gauss
from gramsym.rationals import whole
from gramsym.records import untraced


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
        energy = _learned(bridge, x, t, p, min(r, p), 0 if piecewise else r)
    else:
        values = knot_bridge.host(t) if knot_bridge else t
        edges = _assembled(values.tobytes(), values.dtype, values.shape, x.shape, r, piecewise)
        if x.shape != edges.full_shape:
            x = (bridge.xp if bridge else np).broadcast_to(x, edges.full_shape)
        p, energy = edges.degree, energy_of(edges, x, x.ndim - 1, bridge)
    return cast(energy if r <= p else energy * 0, dtype, bridge)


def _sizes(coef: Shape, knots: Shape, r: int, piecewise: bool) -> tuple[int, Shape]:
    p, batch = degree_and_batch(coef, knots)
    if r > p and not piecewise:
        raise NotIntegrableError(
            f"derivative={r} is above degree {p}, so it is not square-integrable. "
            f"Pass derivative={p} or lower."
        )
    return p, batch


def _require_sound(knots: NDArray[np.float64], bad: NDArray[Any], p: int, smooth_to: int) -> None:
    for row in np.flatnonzero(bad):
        row_space(knots, int(row), p, smooth_to)


# Keyed by the knots' values, since a write through `.data` leaves no other trace.
@lru_cache(maxsize=64)
def _assembled(
    data: bytes, dtype: Any, shape: Shape, coef: Shape, r: int, piecewise: bool
) -> "Edges":
    p, batch = _sizes(tuple(coef), shape, r, piecewise)
    knots, smooth_to = (
        np.frombuffer(data, dtype).reshape(shape).astype(np.float64),
        r * (not piecewise),
    )
    _require_sound(knots, faults(np, knots, p, smooth_to), p, smooth_to)
    # All the rows end to end make one long grid, whose cells between the domains are left out.
    gaps, n, r = np.diff(knots), coef[-1], min(r, p)
    alive = gaps > 0
    alive[..., :p] = alive[..., n:] = False
    long = mass_band(Pieces.whole(p, gaps.ravel(), np.flatnonzero(alive) - p), r, r, gaps.size)
    band = np.moveaxis(long.reshape(len(long), *gaps.shape), 0, -2)[..., :n].copy()
    return Edges(Stencil(n, n, r, r, *folded(band, gaps, p, r, r), symmetric=True), p, (*batch, n))


def _learned(bridge: Any, x: Array, knots: Array, p: int, r: int, smooth_to: int) -> Array:
    """The same assembly and energy in a framework's own operations."""
    xp, real = bridge.xp, parts(x, bridge)[0]
    t = bridge.beside(knots, real)
    bad = faults(xp, t, p, smooth_to)
    if bridge.readable(t) and bad.any():
        _require_sound(in_float64(t, bridge), bridge.host(bad), p, smooth_to)
    gaps, n = bridge.constant(t[..., 1:] - t[..., :-1], real), x.shape[-1]
    nodes, shares = _rule(2 * (p - r))
    values = [portable.node_values(gaps, p - r, p, n - p, node) for node in nodes]
    upper = portable.upper_products(bridge, values, [share * gaps[..., p:n] for share in shares])
    divisors = portable.spans(gaps, p, r, xp)
    stencil = Stencil(n, n, r, r, xp.stack([1 / span for span in divisors] or [gaps], -2), upper)
    total = sum(_half_form(bridge, stencil, part) for part in parts(x, bridge))
    return xp.where(bad, xp.nan, bridge.at_least_zero(total))


@untraced
def _rule(degree: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    nodes, shares = gauss(degree)
    return tuple(nodes.tolist()), tuple(shares.tolist())


def _half_form(be: Backend, stencil: Stencil, x: Array) -> Array:
    """The energy for a stencil that holds G's upper half, with no divisor folded into it."""
    d = portable.differences(be, stencil, x, stencil.right)
    if stencil.right:
        d = d * stencil.weights[..., -1, : d.shape[-1]]
    return (d * (2 * portable.middle(be, stencil, d) - stencil.diagonals[..., 0, :] * d)).sum(-1)


@dataclass(eq=False, repr=False)
class Edges(Operator):
    """One Gram matrix for each knot row, acting along the last axis."""

    stencil: Stencil
    degree: int
    full_shape: Shape

    def __post_init__(self) -> None:
        self._describe((self.stencil.rows,), (self.stencil.rows,), True, True)
        self._order, self._groups = by_row(self.full_shape[:-1], self.stencil.weights.shape[:-2])
        self._sorted = [self.full_shape[axis] for axis in self._order[:-1]]
        self._back = np.argsort(self._order[:-1]).tolist()

    def _tiles(self, z: NDArray[Any]) -> NDArray[Any]:
        return z.transpose(self._order).reshape(*self._groups, z.shape[-1]).swapaxes(1, 2)

    def _run(
        self, x: NDArray[Any], axis: int, out: NDArray[Any] | None = None,
        y: NDArray[Any] | None = None, scale: float = 1.0, add: bool = False,
    ) -> Any:  # fmt: skip
        source, target = self._tiles(x), None if out is None else self._tiles(out)
        other = source if y is x else None if y is None else self._tiles(y)
        sums = None if y is None else np.empty(self._groups)
        stencil = self.stencil.triangle if out is None and y is x else self.stencil
        if x.size:
            stencil.sweep(source, other, target, sums, scale, add)
        if x.ndim > 3 and out is not None and target is not None:
            # Merging several batch axes may have made a copy.
            out.transpose(self._order)[...] = target.swapaxes(1, 2).reshape(
                *self._sorted, x.shape[-1]
            )
        return None if sums is None else sums.reshape(self._sorted).transpose(self._back)

    def _trace(self, be: Backend, x: Array, axis: int) -> Array:
        return portable.product(be, self.stencil, x)

    def _trace_form(self, be: Backend, y: Array, x: Array, axis: int) -> Array:
        return portable.form(be, self.stencil, y, x)
