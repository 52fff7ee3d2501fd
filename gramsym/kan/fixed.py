"""Edge energies for constant knots: assembled once, and run by the fused kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsym.kan.rows import by_row
from gramsym.kernels import portable
from gramsym.kernels.portable import Backend
from gramsym.kernels.stencil import Stencil
from gramsym.operators.assembly import folded, mass_band
from gramsym.operators.base import Array, Operator, Shape
from gramsym.operators.quadrature import Pieces


def stencils(knots: NDArray[np.float64], p: int, r: int) -> Stencil:
    """One map for each row of knots."""
    # All the rows end to end make one long grid, whose cells between the domains are left out.
    gaps, n = np.diff(knots), knots.shape[-1] - p - 1
    alive = gaps > 0
    alive[..., :p] = alive[..., n:] = False
    long = mass_band(Pieces.whole(p, gaps.ravel(), np.flatnonzero(alive) - p), r, r, gaps.size)
    band = np.moveaxis(long.reshape(len(long), *gaps.shape), 0, -2)[..., :n].copy()
    return Stencil(n, n, r, r, *folded(band, gaps, p, r, r), symmetric=True)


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
        return portable.product(be, self.stencil, x, axis)

    def _trace_form(self, be: Backend, y: Array, x: Array, axis: int) -> Array:
        return portable.form(be, self.stencil, y, x, axis)
