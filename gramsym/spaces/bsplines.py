"""Read SciPy's `BSpline` objects, whose periodic ones carry a little round-off."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramsym.spaces.points import Floats

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


def parts(bspline: "BSpline") -> tuple[int, Floats, NDArray[Any]]:
    """The degree, the knots, and the coefficients along axis 0."""
    from scipy.interpolate import BSpline

    if not isinstance(bspline, BSpline):
        raise TypeError(
            f"got a {type(bspline).__name__}. Pass a scipy.interpolate.BSpline; "
            "a (t, c, k) tuple becomes one with BSpline(*tck)."
        )
    return bspline.k, bspline.t, bspline.c


def wraps(c: NDArray[Any], degree: int) -> bool:
    """Whether the last p coefficients repeat the first, up to the round-off of a fit."""
    mismatch = np.abs(c[len(c) - degree :] - c[:degree]).max(initial=0)
    return bool(mismatch <= 1e-12 * np.abs(c).max(initial=0))


def same_knots(own: Floats, knots: Floats, degree: int) -> bool:
    """Equal, but for the one rounding that SciPy makes for each outer knot of a periodic spline."""
    slack = 4 * (degree + 1) * np.spacing(np.abs(own).max())
    return own.shape == knots.shape and bool(np.abs(own - knots).max() <= slack)
