"""Lay a stencil's coefficients out for the fused kernel, and pick the kernel's variant."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kernels.fused import Variant, sweep
from gramsym.kernels.vectors import SIZE

if TYPE_CHECKING:
    from gramsym.kernels.stencil import Stencil

# From this many values on, a kernel unrolled for the one stencil repays its compilation.
UNROLL_FROM = 256

# By item size; 0 is no array, and 1 is x again.
_NAMES = {4: "float32", 8: "float64", 0: None, 1: "x"}


def _packed(stencil: "Stencil", split: bool) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """The kernel's `table` and `layout`.

    The table has axes (map, step, row, lane), so that it is read as one stream. Its rows are the
    weights and then the diagonals, of a symmetric G only the upper ones. There is one lane, unless
    a sequence is `split` into four.
    """
    left, right, lower, head, skip = (
        stencil.left,
        stencil.right,
        stencil.lower,
        stencil.head,
        stencil.skip,
    )
    *batch, _, stored = stencil.weights.shape
    diagonals = np.ones((*batch, 1, stored)) if stencil.diagonals is None else stencil.diagonals
    width = diagonals.shape[-2]
    weights = stencil.weights[..., : max(left, right, 1) - 1, :]
    rows = np.concatenate([weights, diagonals[..., lower * stencil.symmetric :, :]], axis=-2)

    lanes, lag, halo = SIZE if split else 1, right + width - 1 - lower, left + right + width - 1
    length, first = (
        -(-stencil.rows // lanes),
        -halo if stencil.periodic or split else -max(lag, left),
    )
    # The steps from `pivot` on at which every stage of every lane sees only equal positions.
    pivot, dropped = head + halo, skip - 2 * halo - (lanes - 1) * length
    pivot, dropped = (pivot, dropped) if dropped > 256 else (length, 0)
    steps = np.arange(first - halo, length - dropped + halo)
    steps[steps > pivot] += dropped
    index = steps[:, None] + length * np.arange(lanes)
    if skip:
        index = index % (stored + skip) if stencil.periodic else index
        index -= np.clip(index - head, 0, skip)
    table = rows.take(index, axis=-1, mode="wrap")
    if not stencil.periodic:
        table[..., (index < 0) | (index >= stored)] = 0
    table = np.ascontiguousarray(table.swapaxes(-2, -3)).reshape(
        -1, len(steps), rows.shape[-2], lanes
    )
    orders = left, right, width, lower, int(stencil.symmetric)
    return table, (*orders, stencil.rows, int(stencil.periodic), first, length, pivot, dropped)


def plan(stencil: "Stencil", key: tuple[int, ...], tables: dict[Any, Any]) -> tuple[Any, ...]:
    """The kernel, table and layout for the arrays that `key` describes; see `Stencil.sweep`."""
    large, ndim, lone, dense, add, *sizes = key
    x, y, out = (_NAMES[size] for size in sizes)
    split = bool(lone and stencil.rows >= UNROLL_FROM)
    if split not in tables:
        tables[split] = _packed(stencil, split)
    table, layout = tables[split]
    flags = split, bool(dense and large), bool(add and out)
    return (
        sweep(Variant(layout[:5] if large else None, ndim, *flags, str(x), y, out)),
        table,
        layout,
    )
