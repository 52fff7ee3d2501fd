"""Set up an elimination for an operator on one space, and measure how far it can be trusted."""

import numpy as np

from gramsym.kernels.entries import diagonals
from gramsym.operators.banded import Banded
from gramsym.operators.base import Operator
from gramsym.operators.solvers.accuracy import JITTER, mismatch, trial_loads
from gramsym.operators.solvers.elimination import Elimination, Upper, chain, upper_part

# Up to this ratio of the whole diagonal to the mass terms' diagonal, the terms are simply added.
MILD = 100
# A condition that leaves eleven digits.
MAX_CONDITION = 1e5


def banded_terms(op: Operator) -> list[tuple[float, Banded]]:
    """The operator's terms if they are all forms on one space, else none."""
    leaves = op._leaves()
    terms = [(float(weight), leaf) for weight, leaf in leaves if isinstance(leaf, Banded)]
    one_space = all(leaf.form.rows == terms[0][1].form.rows for _, leaf in terms)
    return terms if one_space and len(terms) == len(leaves) else []


def plain_mass(op: Operator) -> Elimination | None:
    """The factors of a mass matrix with open ends, if its condition shows them to be accurate.

    The matrix is totally positive, so the signs of its inverse alternate, and one solve gives
    ``|M⁻¹| |M| 1``, which bounds the error. That is quicker than the trials of `eliminate`.
    """
    if not (isinstance(op, Banded) and op.form.plain and op.form.a == op.form.b == 0):
        return None
    space = op.form.rows
    if space.periodic:
        return None
    band = diagonals(op.stencil)
    factors = Elimination(space, *chain(space, 0, [(0, 0, band[space.degree :])]), [1.0])
    sums = band.sum(axis=0)
    sums[::2] *= -1
    accurate = factors.positive and np.abs(factors.solve(sums[None, :, None])).max() < MAX_CONDITION
    return factors if accurate else None


def eliminate(op: Operator, shift: float = 0.0) -> tuple[Elimination | None, float]:
    """The better elimination of a symmetric ``op + shift · I``, and its estimated error.

    The estimate is the change in two trial solutions when every rounding error changes.
    """
    terms = banded_terms(op)
    space = terms[0][1].form.rows
    top = max(max(leaf.form.a, leaf.form.b) for _, leaf in terms)
    loads = trial_loads(op)
    bands = [diagonals(leaf.stencil)[space.degree :] for _, leaf in terms]

    def attempt(levels: int, scale: float) -> Elimination:
        uppers: list[Upper] = [(0, 0, np.full((1, space.dim), scale * shift))] if shift else []
        for (weight, leaf), band in zip(terms, bands, strict=True):
            if levels:
                uppers.append(upper_part(leaf, scale * weight))
            else:
                uppers.append((0, 0, scale * weight * band))
        return Elimination(space, *chain(space, levels, uppers), [1.0] * (levels + 1))

    mass, whole = np.full((2, space.dim), shift)
    for (weight, leaf), band in zip(terms, bands, strict=True):
        diagonal = np.abs(weight * band[0])
        whole += diagonal
        mass += 0 if leaf.form.a + leaf.form.b else diagonal
    # Past 1e7, adding the terms can round the mass away in both attempts alike.
    choices = (0, top) if (whole <= MILD * mass).all() else (top, 0)
    choices = choices if (whole <= 1e7 * mass).all() else (top, top)
    best, least = None, np.inf
    for levels in dict.fromkeys(choices):
        first, second = attempt(levels, 1.0), attempt(levels, JITTER)
        if first.positive and second.positive:
            with np.errstate(invalid="ignore", over="ignore"):
                z = first.solve(loads)
                error = mismatch(z - JITTER * second.solve(loads), z)
            if error < least and np.isfinite(z).all():
                best, least = first, error
        if least < 1e-11:
            break
    return best, least
