"""Exact B-spline Gram matrices: the smoothness ∫(f^(r))² of a spline as a quadratic form cᵀQc."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramsym.derivatives import D, Derivative
from gramsym.errors import (
    GramsymError,
    IllConditionedError,
    InputError,
    LimitError,
    NotIntegrableError,
    SingularError,
    VerificationError,
)

__version__ = "0.1.0"

# Looked up on first use, so that importing the package loads no heavy dependency.
_HOMES = {
    "Table": "tables",
    "table": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gramsym' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"gramsym.{_HOMES[name]}"), name)
    return value
