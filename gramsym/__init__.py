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

if TYPE_CHECKING:
    from gramsym.between import area, distance, transfer
    from gramsym.operators import Operator, gram, kron
    from gramsym.smoothing import Fit, smooth
    from gramsym.spaces import Space, TensorSpace
    from gramsym.tables import Table, table

__version__ = "0.2.0"

__all__ = [
    "D",
    "Derivative",
    "Fit",
    "GramsymError",
    "IllConditionedError",
    "InputError",
    "LimitError",
    "NotIntegrableError",
    "Operator",
    "SingularError",
    "Space",
    "Table",
    "TensorSpace",
    "VerificationError",
    "area",
    "distance",
    "gram",
    "kron",
    "smooth",
    "table",
    "transfer",
]

# Imported on first use, so that importing the package loads no heavy dependency.
_HOMES = {
    "between": ("area", "distance", "transfer"),
    "operators": ("Operator", "gram", "kron"),
    "smoothing": ("Fit", "smooth"),
    "spaces": ("Space", "TensorSpace"),
    "tables": ("Table", "table"),
}


def __getattr__(name: str) -> Any:
    if name == "kan":
        return import_module("gramsym.kan")
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"gramsym.{home}"), name)
            return value
    raise AttributeError(f"module 'gramsym' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "kan"]
