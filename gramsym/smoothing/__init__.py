"""Smoothing splines of any degree, at a cost linear in the data."""

from gramsym.smoothing.fit import Fit, smooth

__all__ = ["Fit", "smooth"]
