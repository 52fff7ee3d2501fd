"""Choose λ by generalised cross-validation, searching over the bandwidth that λ stands for."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from gramsym.errors import IllConditionedError
from gramsym.operators.solvers.accuracy import ill_conditioned
from gramsym.smoothing.system import System
from gramsym.spaces.points import Floats

# In the logarithm of the bandwidth. The score can have several minima, so all of it is scanned.
STEP = 0.9


class Trial(NamedTuple):
    """The score at one position: the logarithm of the bandwidth over the domain's length."""

    score: float
    position: float
    edf: float


def _scan(system: System, narrowest: float) -> list[Trial]:
    """From a polynomial fit down to interpolation, or for as long as float64 holds."""
    most = 0.99 * min(system.data.distinct, system.space.dim)
    trials: list[Trial] = []
    position, edf = STEP, 0.0
    while position > narrowest and edf < most:
        previous, (score, edf) = edf, system.score(system.lam(position))
        if math.isnan(score) or edf < previous - 1e-6:
            break
        trials.append(Trial(score, position, edf))
        position -= STEP
    return trials


def _least(system: System, trials: list[Trial]) -> float:
    """The position of the least score, between the best trial's neighbours."""

    def score(position: float) -> float:
        value = system.score(system.lam(position))[0]
        return max(trials).score if math.isnan(value) else value

    best = min(trials)
    bounds = max(best.position - STEP, trials[-1].position), min(best.position + STEP, STEP)
    found = minimize_scalar(score, bounds=bounds, options={"xatol": 2e-3})
    return float(found.x if found.fun < best.score else best.position)


def cross_validate(system: System) -> tuple[float, Floats, float]:
    """The best λ, with its coefficients and degrees of freedom."""
    space = system.space
    cells = space.gaps[space.gaps > 0] * (space.unit / system.length)
    trials = _scan(system, math.log(0.01 * cells.min()) - 8 * (not system.derivative))
    while trials:
        # A search that rounding cut short must have come near interpolation, or far past its best.
        last, half = trials[-1], min(system.data.distinct, space.dim) / 2
        past = last.edf >= min(half, 4 * min(trials).edf + 10)
        if not past and last.position > math.log(3 * np.median(cells)):
            break
        lam = system.lam(_least(system, trials))
        try:
            return lam, *system.solve(lam)
        except IllConditionedError:
            if not (system.careful or space.periodic):
                raise
            trials.pop()
    raise ill_conditioned(math.inf)
