"""Gram matrices as matrix-free operators. Their structure chooses their solver."""

from gramsym.operators.base import Operator
from gramsym.operators.grams import gram, kron

__all__ = ["Operator", "gram", "kron"]
