"""The smoothing spline, as users call it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gramsym.errors import IllConditionedError, InputError
from gramsym.rationals import Exact, rational, whole
from gramsym.smoothing.data import observations, pool, wrap
from gramsym.smoothing.search import cross_validate
from gramsym.smoothing.system import System
from gramsym.spaces import Space
from gramsym.spaces.points import Floats

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


@dataclass(frozen=True, eq=False)
class Fit:
    """What `smooth` returns.

    Attributes
    ----------
    spline : scipy.interpolate.BSpline
        The fitted function.
    lam : float
        The penalty's weight, as given or as chosen.
    edf : float
        The effective degrees of freedom: the trace of the matrix that takes y to the fitted values.
    space : Space
        The space that the spline lies in.
    """

    spline: "BSpline"
    lam: float
    edf: float
    space: Space


def smooth(
    x: ArrayLike,
    y: ArrayLike,
    lam: Exact | None = None,
    degree: int = 3,
    derivative: int = 2,
    weights: ArrayLike | None = None,
    period: Exact | None = None,
    space: Space | None = None,
) -> Fit:
    """The spline that minimises ``Σ w (y − f(x))² + lam ∫ (f^(r))² dx``, in the data's own units.

    Parameters
    ----------
    x : array, shape (n,)
        In any order, ties allowed.
    y : array, shape (n, ...)
        Further axes are columns, which share one `lam`.
    lam : float, optional
        If omitted, it minimises the generalised cross-validation score ``n RSS / (n − edf)²``.
    degree, derivative : int
        p and r. With p = 2r − 1 the result is the best among all functions, not only splines.
    weights : array, shape (n,), optional
        Not negative; a point of weight 0 is left out of the fit.
    period : float, optional
        Fit a periodic function; the integral is over one period.
    space : Space, optional
        Where to look for f; it sets the degree and any period. By default there is a knot at each
        distinct x.

    Examples
    --------
    >>> fit = smooth([0, 1, 2, 3], [0, 2, 1, 3], lam=1e12)  # the least-squares line
    >>> fit.spline([0, 3]).round(6), round(fit.edf, 6)
    (array([0.3, 2.7]), 2.0)
    """
    r = whole(derivative, "derivative")
    points, values, masses = observations(x, y, weights)
    penalty = None if lam is None else float(rational(lam, "lam"))
    if penalty is not None and penalty < 0:
        raise InputError(f"lam={lam} is negative. Pass 0 or more, or None to have it chosen.")
    points, end = _place(points, period, space)
    data = pool(points, values, masses, centred=r > 0)
    needed = 2 if end is not None else max(r + 1, 2)
    if data.distinct < needed:
        raise InputError(
            f"there are {data.distinct} distinct x with a positive weight, and derivative={r} "
            f"needs {needed}. Pass more points, or lower the derivative."
        )
    natural = space is None and end is None and degree == 2 * r - 1
    if space is None:
        breaks = data.x if end is None else np.append(data.x, end)
        space = Space.from_breaks(degree, breaks, "clamped" if end is None else "periodic")
    if r > space.degree:
        raise InputError(f"derivative={r} is above degree {space.degree}. Pass degree={2 * r - 1}.")
    space.require_integrable(r)

    try:
        penalty, c, edf = _best_effort(System(space, data, r, natural), penalty)
    except IllConditionedError as error:
        raise IllConditionedError(
            f"float64 cannot determine the {space.dim} coefficients at lam={lam}. Raise lam, lower "
            "the degree, pass a space with fewer knots, or fit distant clusters of x separately."
        ) from error
    return Fit(space.spline(c.reshape(space.dim, *values.shape[1:])), penalty, edf, space)


def _best_effort(system: System, lam: float | None) -> tuple[float, Floats, float]:
    """By the normal equations if they hold, which is much the faster; else by rotations."""
    try:
        return cross_validate(system) if lam is None else (lam, *system.solve(lam))
    except IllConditionedError:
        if system.careful or system.space.periodic:
            raise
        system.careful = True
        return _best_effort(system, lam)


def _place(x: Floats, period: Any, space: Space | None) -> tuple[Floats, float | None]:
    """`x` within the domain, and the domain's upper end if it is periodic."""
    length = None if period is None else float(rational(period, "period"))
    if length is not None and length <= 0:
        raise InputError(f"period={period} is not positive. Pass the length of one cycle.")
    if space is None:
        low = float(x.min())
        return (x, None) if length is None else (wrap(x, low, length), low + length)
    if not isinstance(space, Space):
        raise TypeError(f"space is a {type(space).__name__}. Pass a one-dimensional Space.")
    low, high = space.domain
    if length is not None and not (space.periodic and np.isclose(length, high - low, 1e-12, 0)):
        raise InputError(f"period={period} is not the period of {space}. Pass only one of them.")
    if space.periodic:
        return wrap(x, low, high - low), high
    outside = (x < low) | (x > high)
    if outside.any():
        place = int(outside.argmax())
        raise InputError(
            f"x[{place}] = {x[place]} is outside the domain [{low}, {high}]. Pass a wider space."
        )
    return x, None
