"""Stencils and entries of uniform grids, from the exact tables.

A short *model* grid has the same ends as any longer one, which only repeats its middle row.
"""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from gramsym.exact.factors import Entries, middle_factor, spans, unit_knots
from gramsym.kernels.stencil import Stencil
from gramsym.operators.forms import Form
from gramsym.spaces.points import Floats
from gramsym.tables import table


def _model_cells(degree: int) -> int:
    return 3 * degree + 2


def _band(entries: Entries, lower: int, width: int, size: int) -> Floats:
    band = np.zeros((width, size))
    for (i, j), value in entries.items():
        if value:
            band[j - i + lower, i] = value
    return band


@lru_cache(maxsize=256)
def _model(p: int, a: int, b: int, cells: int, ends: str) -> Stencil:
    """The stencil of a model grid at unit spacing; a periodic one keeps just its one row."""
    clamped, size = ends == "clamped", cells + p
    entries = table(p, (a, b)).entries(cells, "clamped" if clamped else "extended")
    knots = unit_knots(p, cells, clamped)
    divisors = [spans(p, knots, level) for level in range(max(a, b))]
    middle = {
        (i, j): value / (divisors[a - 1][i] if a else 1) / (divisors[b - 1][j] if b else 1)
        for (i, j), value in middle_factor(entries, p, knots, a, b).items()
    }
    diagonals = _band(middle, p - a, 2 * p - a - b + 1, size)
    weights = np.ones((max(a, b, 1) - 1, size))
    for row, exact in zip(weights, divisors, strict=False):
        row[: len(exact)] = [1 / span for span in exact]

    keep, head, skip = np.arange(size), 0, 0
    if cells == _model_cells(p):
        rows, centre = np.concatenate([weights, diagonals]), (size - a) // 2
        unlike = np.flatnonzero((rows != rows[:, centre, None]).any(axis=0))
        head = int(unlike[unlike < centre].max(initial=-1)) + 1
        skip = int(unlike[unlike > centre].min(initial=size)) - head - 1
        keep = np.delete(keep, np.s_[head : head + skip])
        if ends == "periodic":
            keep, head, skip = np.array([centre]), 0, size - 1
    weights, diagonals = weights.take(keep, axis=1), diagonals.take(keep, axis=1)
    return Stencil(size, size, a, b, weights, diagonals, p - a, ends == "periodic", head, skip)


def stencil(form: Form) -> Stencil:
    """The stencil of a tabulated form."""
    space = form.rows
    cells = _model_cells(space.degree)
    cells = cells if space.periodic else min(cells, space.cells)
    model = _model(space.degree, form.a, form.b, cells, space.ends)
    skip = model.skip + space.dim - model.rows
    return replace(model, rows=space.dim, columns=space.dim, skip=skip, scale=form.scale)


def band(form: Form) -> Floats:
    """``band[k, i]`` is the entry in row i and column ``i + k − p``, correctly rounded.

    Where a periodic grid is shorter than the stencil, one diagonal holds each wrapped sum.
    """
    space, p, scale = form.rows, form.rows.degree, form.exact_scale
    assert space.ends is not None
    cells = min(space.cells, _model_cells(p))
    size = space.dim - space.cells + cells
    entries: dict[tuple[int, int], Fraction] = {}
    for (i, j), value in table(p, (form.a, form.b)).entries(cells, space.ends).items():
        entries[i, i - p + (j - i + p) % size if space.periodic else j] = scale * value
    counts = np.ones(size, dtype=np.intp)
    counts[size // 2] += space.dim - size
    return np.repeat(_band(entries, p, 2 * p + 1, size), counts, axis=1)
