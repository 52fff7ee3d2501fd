"""Spline spaces: knots, domains and their validation."""

from gramsym.spaces.space import Space
from gramsym.spaces.tensor import TensorSpace

__all__ = ["Space", "TensorSpace"]
