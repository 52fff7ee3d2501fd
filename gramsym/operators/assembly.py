"""The factors of a form that no table covers, by quadrature on its knots."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array

from gramsym.kernels.nodes import fold_kernel, products_kernel
from gramsym.kernels.portable import spans
from gramsym.kernels.stencil import Stencil
from gramsym.operators.forms import Form
from gramsym.operators.quadrature import Pieces, gauss, shared_pieces
from gramsym.spaces import Space
from gramsym.spaces.points import Floats


def _at_nodes(
    rows: Pieces, columns: Pieces, a: int, b: int, weight: tuple[Pieces, Floats] | None = None
) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """Chunk by chunk: both bases at the nodes, and the quadrature weights."""
    degree = rows.degree - a + columns.degree - b
    nodes, shares = gauss(degree + (weight[0].degree if weight else 0))
    for part in rows.chunks():
        left = rows.values(a, nodes, part)
        right = left if columns is rows and a == b else columns.values(b, nodes, part)
        weights = shares[:, None] * rows.width[part]
        if weight:
            pieces, coefficients = weight
            alive = pieces.cell[part] + np.arange(pieces.degree + 1)[:, None]
            values = pieces.values(0, nodes, part)
            weights *= np.einsum("knc,kc->nc", values, coefficients.take(alive, mode="wrap"))
        yield part, left, right, weights


def _cut(form: Form) -> tuple[Pieces, Pieces, tuple[Pieces, Floats] | None]:
    weight = form.weight
    spaces = [form.rows, form.columns, *([weight.space] if weight else [])]
    pieces = shared_pieces(spaces, form.interval)
    columns = pieces[0] if form.columns is form.rows else pieces[1]
    spline = (pieces[2], weight.coefficients.astype(np.float64)) if weight else None
    return pieces[0], columns, spline


def mass_band(
    pieces: Pieces, a: int, b: int, size: int, weight: tuple[Pieces, Floats] | None = None
) -> Floats:
    """The diagonals of G, between the bases of derivatives a and b of one space."""
    band = np.zeros((2 * pieces.degree - a - b + 1, size))
    for part, left, right, weights in _at_nodes(pieces, pieces, a, b, weight):
        products_kernel()(left, right, weights, pieces.cell[part], band, a == b)
    return band


def folded(band: Floats, gaps: Floats, degree: int, a: int, b: int) -> tuple[Floats, Floats, int]:
    """A stencil's `weights`, `diagonals` and `lower`: each side's last divisor goes into G."""
    rows = gaps.reshape(-1, gaps.shape[-1])
    weights = fold_kernel()(rows, degree, a, b, band.reshape(len(rows), *band.shape[-2:]))
    weights = weights.reshape(*gaps.shape[:-1], *weights.shape[1:])
    return weights[..., :-1, :], band, degree - a


def stencil(form: Form) -> Stencil:
    """The stencil of a form on one space."""
    space, a, b = form.rows, form.a, form.b
    pieces, _, weight = _cut(form)
    band = mass_band(pieces, a, b, space.dim, weight)
    factors = folded(band, space.gaps, space.degree, a, b)
    return Stencil(space.dim, space.dim, a, b, *factors, space.periodic, 0, 0, form.scale, a == b)


def differences(space: Space, levels: int) -> tuple[Stencil, Floats]:
    """A space's differences, and the factors that make them the derivative's coefficients."""
    size = space.dim if space.periodic else space.dim - levels
    weights = 1 / np.reshape(
        spans(space.gaps, space.degree, levels), (levels, space.cells + space.degree)
    )
    last = weights[-1, :size] if levels else np.ones(size)
    head = weights[:-1, : space.dim]
    return Stencil(size, space.dim, 0, levels, head, periodic=space.periodic), last


def cross(form: Form) -> tuple[Stencil, csr_array, Stencil]:
    """The factors of ``Δ_aᵀ G Δ_b`` between two spaces."""
    rows, columns, weight = _cut(form)
    left, row_factors = differences(form.rows, form.a)
    right, column_factors = differences(form.columns, form.b)
    blocks = []
    for part, first, second, weights in _at_nodes(rows, columns, form.a, form.b, weight):
        i = (rows.cell[part] + np.arange(len(first))[:, None, None]) % left.rows
        j = (columns.cell[part] + np.arange(len(second))[:, None]) % right.rows
        values = np.einsum("knc,lnc->klc", first * weights, second)
        values *= form.scale * row_factors[i] * column_factors[j]
        blocks.append([z.ravel() for z in np.broadcast_arrays(values, i, j)])
    values, i, j = map(np.concatenate, zip(*blocks, strict=True))
    return left, coo_array((values, (i, j)), (left.rows, right.rows)).tocsr(), right
