"""Choose λ by generalised cross-validation, searching over the bandwidth that λ stands for."""

import math

from scipy.optimize import minimize_scalar

from gramsym.errors import IllConditionedError
from gramsym.smoothing.system import System
from gramsym.spaces.points import Floats

# In the logarithm of the bandwidth. The score can have several minima, so all of it is scanned.
STEP = 0.9


def cross_validate(system: System) -> tuple[float, Floats, float]:
    """The best λ that float64 can solve for, with its coefficients and degrees of freedom."""
    space = system.space

    def lam(position: float) -> float:
        width = system.length * math.exp(position)
        return (
            system.lam(width) if system.derivative else system.density * math.exp(2 * position + 8)
        )

    def score(position: float) -> float:
        value = system.score(lam(position))[0]
        return math.inf if math.isnan(value) else value

    # From a polynomial fit down to interpolation.
    gaps = space.gaps[space.gaps > 0] * float(space.spacing or 1)
    lowest = math.log(0.01 * gaps.min() / system.length) - 8 * (not system.derivative)
    most = 0.99 * min(system.data.distinct, space.dim)
    scanned: list[tuple[float, float]] = []
    position, edf = STEP, 0.0
    while position > lowest and edf < most:
        previous, (value, edf) = edf, system.score(lam(position))
        if math.isnan(value) or edf < previous - 1e-6:
            break
        scanned.append((value, position))
        position -= STEP

    while True:
        best = min(scanned, key=lambda pair: pair[0], default=(0.0, STEP))[1]
        if len(scanned) > 1:
            bounds = max(best - STEP, scanned[-1][1]), min(best + STEP, STEP)
            found = minimize_scalar(score, bounds=bounds, options={"xatol": 2e-3})
            best = found.x if found.fun < min(scanned)[0] else best
        try:
            return lam(best), *system.solve(lam(best))
        except IllConditionedError:
            if len(scanned) < 2:
                raise
            scanned.pop()
