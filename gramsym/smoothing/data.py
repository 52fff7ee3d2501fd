"""Check the observations, sort them and pool their ties."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gramsym.errors import InputError
from gramsym.spaces.points import Floats


def finite(values: Any, name: str) -> Floats:
    """Real, finite values in contiguous float64, as the kernels take them."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Drop those points.")
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} has dtype {array.dtype}. Pass real numbers.")
    floats = np.asarray(array, np.float64, order="C")
    if not np.isfinite(floats).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(floats)))[0]
        raise InputError(
            f"{name}{place.tolist()} is {np.atleast_1d(floats)[tuple(place)]}. "
            "Drop that point, or give it a finite value."
        )
    return floats


@dataclass(frozen=True)
class Data:
    """Observations pooled at each distinct x, which changes the objective only by `scatter`."""

    x: Floats
    # Weighted means less `centre`, one column for each component.
    y: Floats
    centre: Floats
    weights: Floats
    scatter: float
    # Observations, and distinct x, with a positive weight.
    count: int
    distinct: int


def observations(x: Any, y: Any, weights: Any) -> tuple[Floats, Floats, Floats]:
    """The three inputs as arrays of one length."""
    x, y = finite(x, "x"), finite(y, "y")
    if x.ndim != 1 or not len(x):
        raise InputError(f"x has shape {x.shape}. Pass a one-dimensional list of points.")
    if y.shape[:1] != x.shape or not y.size:
        raise InputError(f"x has {len(x)} points but y has shape {y.shape}. Give y a row for each.")
    if weights is None:
        return x, y, np.ones(len(x))
    weights = finite(weights, "weights")
    if weights.shape != x.shape:
        raise InputError(
            f"weights has shape {weights.shape}. Pass one for each of {len(x)} points."
        )
    if weights.min() < 0:
        place = int(weights.argmin())
        raise InputError(f"weights[{place}] is {weights[place]}. Pass weights of 0 or more.")
    return x, y, weights


def wrap(x: Floats, low: float, period: float) -> Floats:
    """`x` moved by whole periods into ``[low, low + period)``; points there already stay put."""
    high = low + period
    moved = np.where((x >= low) & (x < high), x, low + np.mod(x - low, period))
    return np.where(moved < high, moved, low)


def pool(x: Floats, y: Floats, weights: Floats, centred: bool) -> Data:
    """Sort, and replace tied points by their weighted mean with the sum of their weights."""
    y = y.reshape(len(x), -1)
    centre = y[weights.argmax()] * centred
    y, count, scatter = y - centre, int(np.count_nonzero(weights)), 0.0
    if not (x[1:] > x[:-1]).all():
        order = x.argsort()
        x, y, weights = x[order], y[order], weights[order]
        starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
        if len(starts) < len(x):
            totals = np.add.reduceat(weights, starts)
            means = (
                np.add.reduceat(weights[:, None] * y, starts) / (totals + (totals == 0))[:, None]
            )
            deviations = y - means.repeat(np.diff(starts, append=len(x)), axis=0)
            scatter = float(np.einsum("i,ij,ij", weights, deviations, deviations))
            x, y, weights = x[starts], means, totals
    return Data(x, y, centre, weights, scatter, count, int(np.count_nonzero(weights)))
