"""Move every edge of a layer to new knots, with no samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.between import transfer
from gramsym.errors import InputError
from gramsym.kan.rows import by_row, degree_and_batch, in_float64, row_space
from gramsym.operators.arrays import cast, working
from gramsym.operators.base import Array
from gramsym.spaces import Space


def regrid(coef: Array, knots: Array, new_knots: Array) -> Array:
    """The coefficients of each edge on `new_knots`, at the same degree.

    It is the L² projection, over the new domain, of ``Σ coef[j] B_j`` as a network evaluates it:
    on the whole line, and zero past the outer knots. If the new knots include the old ones, the
    function does not change anywhere. The result is differentiable in `coef`; knots are constants.

    Examples
    --------
    >>> regrid([0, 4], [0, 0, 1, 1], [0, 0, 0.25, 1, 1])
    array([0., 1., 4.])
    """
    x, dtype, bridge = working(coef, "coef")
    old, new = _values(knots, "knots"), _values(new_knots, "new_knots")
    p, _ = degree_and_batch(x.shape, old.shape)
    try:
        own = np.broadcast_shapes(old.shape[:-1], new.shape[:-1])
    except ValueError:
        raise InputError(
            f"knots has shape {old.shape} and new_knots has {new.shape}, which do not broadcast. "
            "Give them the same rows."
        ) from None
    old, new = (np.broadcast_to(t, (*own, t.shape[-1])).copy() for t in (old, new))
    _, batch = degree_and_batch(x.shape, old.shape)
    xp, n = bridge.xp if bridge else np, x.shape[-1]
    moveaxis = (bridge or np).moveaxis
    order, groups = by_row(batch, own)
    last = list(range(len(order)))
    rows = moveaxis(xp.broadcast_to(x, (*batch, n)), order, last).reshape(*groups, n)
    both, moved = np.concatenate([old, new], -1).reshape(len(rows), -1), []
    for row, c in enumerate(rows):
        # A new model's rows all have the same knots, and so share one operator.
        if not row or both[row].tobytes() != both[row - 1].tobytes():
            target = row_space(new, row, p)
            source, before = _on_whole_line(row_space(old, row, p), target)
            op, after = transfer(source, target), source.dim - n - before
        if before or after:
            c = bridge.pad(c, before, after) if bridge else np.pad(c, [(0, 0), (before, after)])
        moved.append(op.apply(c, -1))
    shape = (*(batch[k] for k in order[:-1]), new.shape[-1] - p - 1)
    return cast(moveaxis(xp.stack(moved).reshape(shape), last, order), dtype, bridge)


def _values(knots: Any, name: str) -> NDArray[np.float64]:
    t, _, bridge = working(knots, name)
    if bridge and not bridge.readable(t):
        raise InputError(f"{name} is being traced. Change grids outside compiled functions.")
    return np.atleast_1d(in_float64(t, bridge))


def _on_whole_line(space: Space, target: Space) -> tuple[Space, int]:
    """A space whose domain covers the target's, and how many basis functions it adds in front."""
    (low, high), (start, end) = space.domain, target.domain
    if low <= start and end <= high:
        return space, 0
    knots, count = space.knots, space.degree + 1
    reach = knots[-1] - knots[0]
    before = [min(knots[0], start) - reach] * count if start < low else []
    after = [max(knots[-1], end) + reach] * count if end > high else []
    return Space(space.degree, np.concatenate([before, knots, after])), len(before)
